/* The host program of ordinary.rs. It takes requests on standard input and answers on standard
 * output. A number is 64 bits, and a string is its length and then its bytes. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) check(call, #call)

enum request { PREPARE, LAUNCH, READ_BUFFERS };
enum argument { VALUE, LOCAL, INPUT, OUTPUT };
enum { MOST_BUFFERS = 32, PAGE_BYTES = 4096 };

struct string {
    size_t length;
    char *bytes;
};

struct buffer {
    cl_mem handle;
    struct string before;
    int is_output;
    char *own_memory;
};

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static size_t dimensions, grid[3], group[3], buffer_count;
static struct buffer buffers[MOST_BUFFERS];
/* How far into a page of the program's own memory each buffer begins. If negative, the driver allocates. */
static int offset;

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s gives %d\n", what, status);
        exit(1);
    }
}

static char *allocate(size_t bytes) {
    void *memory = NULL;
    OK(posix_memalign(&memory, PAGE_BYTES, bytes));
    return memory;
}

static uint64_t read_number(void) {
    uint64_t number;
    if (fread(&number, sizeof number, 1, stdin) != 1) exit(0);
    return number;
}

static struct string read_string(void) {
    size_t length = read_number();
    char *bytes = allocate(length + 1);
    OK(fread(bytes, 1, length, stdin) != length);
    bytes[length] = 0;
    return (struct string){length, bytes};
}

static void write_number(uint64_t number) {
    fwrite(&number, sizeof number, 1, stdout);
}

static uint64_t nanoseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void build(void) {
    struct string name = read_string(), source = read_string();
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source.bytes, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    if (kernel) OK(clReleaseKernel(kernel));
    kernel = clCreateKernel(program, name.bytes, &status);
    OK(status);
    OK(clReleaseProgram(program));
    free(name.bytes);
    free(source.bytes);
}

static cl_mem add_buffer(struct string before, int is_output) {
    cl_int status;
    OK(buffer_count == MOST_BUFFERS);
    struct buffer *buffer = &buffers[buffer_count++];
    *buffer = (struct buffer){.before = before, .is_output = is_output};
    if (offset < 0) {
        buffer->handle = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, before.length, before.bytes, &status);
    } else {
        buffer->own_memory = allocate(offset + before.length);
        void *start = memcpy(buffer->own_memory + offset, before.bytes, before.length);
        buffer->handle = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, before.length, start, &status);
    }
    OK(status);
    return buffer->handle;
}

static void set_argument(cl_uint index) {
    enum argument kind = read_number();
    if (kind == LOCAL) {
        OK(clSetKernelArg(kernel, index, read_number(), NULL));
        return;
    }
    struct string contents = read_string();
    if (kind == VALUE) {
        OK(clSetKernelArg(kernel, index, contents.length, contents.bytes));
        free(contents.bytes);
    } else {
        cl_mem handle = add_buffer(contents, kind == OUTPUT);
        OK(clSetKernelArg(kernel, index, sizeof handle, &handle));
    }
}

static void prepare(void) {
    while (buffer_count > 0) {
        struct buffer *buffer = &buffers[--buffer_count];
        OK(clReleaseMemObject(buffer->handle));
        free(buffer->before.bytes);
        free(buffer->own_memory);
    }
    build();
    dimensions = read_number();
    for (size_t i = 0; i < dimensions; i++) {
        grid[i] = read_number();
        group[i] = read_number();
    }
    for (size_t i = 0, count = read_number(); i < count; i++) set_argument(i);
}

/* Restores the outputs and launches once. Answers with the processor time and the wall time. */
static void launch(void) {
    for (size_t i = 0; i < buffer_count; i++) {
        struct string before = buffers[i].before;
        if (!buffers[i].is_output) continue;
        OK(clEnqueueWriteBuffer(queue, buffers[i].handle, CL_TRUE, 0, before.length, before.bytes, 0, NULL, NULL));
    }
    uint64_t processor = nanoseconds(CLOCK_PROCESS_CPUTIME_ID), wall = nanoseconds(CLOCK_MONOTONIC);
    OK(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, grid, group, 0, NULL, NULL));
    OK(clFinish(queue));
    wall = nanoseconds(CLOCK_MONOTONIC) - wall;
    write_number(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - processor);
    write_number(wall);
}

static void read_buffers(void) {
    for (size_t i = 0; i < buffer_count; i++) {
        size_t length = buffers[i].before.length;
        char *bytes = allocate(length);
        OK(clEnqueueReadBuffer(queue, buffers[i].handle, CL_TRUE, 0, length, bytes, 0, NULL, NULL));
        fwrite(bytes, 1, length, stdout);
        free(bytes);
    }
}

/* Keeps the process, and the threads that its driver will start, on the first `count` of its cores. */
static void keep_to_cores(int count) {
    cpu_set_t cores;
    OK(sched_getaffinity(0, sizeof cores, &cores));
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores) && count-- <= 0) CPU_CLR(core, &cores);
    }
    OK(sched_setaffinity(0, sizeof cores, &cores));
}

/* Takes the number of cores and the buffers' offset. */
int main(int count, char **arguments) {
    cl_platform_id platform;
    cl_device_id device;
    OK(count != 3);
    keep_to_cores(atoi(arguments[1]));
    offset = atoi(arguments[2]);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    for (;;) {
        enum request request = read_number();
        if (request == PREPARE) prepare();
        if (request == LAUNCH) launch();
        if (request == READ_BUFFERS) read_buffers();
        fflush(stdout);
    }
}
