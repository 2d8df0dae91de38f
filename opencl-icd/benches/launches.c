/* The host program of the benchmark `ordinary` and of the test `random_kernels`. It takes requests on
 * standard input and answers on standard output, in numbers and strings as in description.h. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include "description.h"

#include <CL/cl.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OK(call) check(call, #call)

enum request { PREPARE, LAUNCH, READ_BUFFERS };
enum { PAGE_BYTES = 4096 };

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

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static size_t dimensions, origin[3], grid[3], group[3], argument_count;
/* By argument. Those that are no buffer of their own have no handle. */
static struct buffer buffers[MOST_ARGUMENTS];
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

static void expect(int holds, const char *problem) {
    if (!holds) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static uint64_t read_number(FILE *file) {
    uint64_t number;
    expect(fread(&number, sizeof number, 1, file) == 1, "the description ends too soon");
    return number;
}

static struct string read_string(FILE *file) {
    size_t length = read_number(file);
    expect(length < UINT32_MAX, "this is no description of a launch");
    char *bytes = allocate(length + 1);
    expect(fread(bytes, 1, length, file) == length, "the description ends too soon");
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

static void print_log(cl_program program) {
    static char log[1 << 16];
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fputs(log, stderr);
}

static void build(FILE *file) {
    char *format = read_string(file).bytes;
    expect(strcmp(format, FORMAT) == 0, "this is no description of a launch, or one of another version");
    char *name = read_string(file).bytes, *source = read_string(file).bytes;
    char *options = read_string(file).bytes, *folder = read_string(file).bytes;
    /* The folder matters only to a source that includes files, whose build will then say what it misses. */
    if (chdir(folder) != 0) perror(folder);
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, NULL, NULL);
    cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    if (status != CL_SUCCESS) print_log(program);
    check(status, "clBuildProgram");
    if (kernel) OK(clReleaseKernel(kernel));
    kernel = clCreateKernel(program, name, &status);
    check(status, "clCreateKernel");
    OK(clReleaseProgram(program));
    free(format);
    free(name);
    free(source);
    free(options);
    free(folder);
}

static struct buffer new_buffer(struct string before, int is_output) {
    cl_int status;
    struct buffer buffer = {.before = before, .is_output = is_output};
    if (offset < 0) {
        buffer.handle = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, before.length, before.bytes, &status);
    } else {
        buffer.own_memory = allocate(offset + before.length);
        void *start = memcpy(buffer.own_memory + offset, before.bytes, before.length);
        buffer.handle = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, before.length, start, &status);
    }
    check(status, "clCreateBuffer");
    return buffer;
}

static void set_argument(FILE *file, cl_uint index) {
    uint64_t kind = read_number(file);
    if (kind == VALUE) {
        struct string value = read_string(file);
        OK(clSetKernelArg(kernel, index, value.length, value.bytes));
        free(value.bytes);
    } else if (kind == LOCAL) {
        OK(clSetKernelArg(kernel, index, read_number(file), NULL));
    } else if (kind == ALIAS) {
        uint64_t earlier = read_number(file);
        expect(earlier < index && buffers[earlier].handle, "an alias is of no earlier buffer");
        OK(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[earlier].handle));
    } else {
        expect(kind == INPUT || kind == OUTPUT, "an argument is of no known kind");
        buffers[index] = new_buffer(read_string(file), kind == OUTPUT);
        OK(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[index].handle));
    }
}

/* The description comes as one string, so that a damaged one cannot run into the next request. */
static void prepare(void) {
    for (struct buffer *buffer = buffers; buffer < buffers + argument_count; buffer++) {
        if (buffer->handle) OK(clReleaseMemObject(buffer->handle));
        free(buffer->before.bytes);
        free(buffer->own_memory);
        *buffer = (struct buffer){NULL};
    }
    struct string description = read_string(stdin);
    FILE *file = fmemopen(description.bytes, description.length, "r");
    expect(file != NULL, "the description cannot be read");
    build(file);
    dimensions = read_number(file);
    expect(dimensions <= 3, "there are too many dimensions");
    for (size_t i = 0; i < dimensions; i++) {
        origin[i] = read_number(file);
        grid[i] = read_number(file);
        group[i] = read_number(file);
    }
    argument_count = read_number(file);
    expect(argument_count <= MOST_ARGUMENTS, "there are too many arguments");
    for (size_t i = 0; i < argument_count; i++) set_argument(file, i);
    fclose(file);
    free(description.bytes);
}

/* Restores the outputs and launches once. Answers with the processor time and the wall time. */
static void launch(void) {
    for (size_t i = 0; i < argument_count; i++) {
        struct string before = buffers[i].before;
        if (!buffers[i].is_output) continue;
        OK(clEnqueueWriteBuffer(queue, buffers[i].handle, CL_TRUE, 0, before.length, before.bytes, 0, NULL, NULL));
    }
    uint64_t processor = nanoseconds(CLOCK_PROCESS_CPUTIME_ID), wall = nanoseconds(CLOCK_MONOTONIC);
    OK(clEnqueueNDRangeKernel(queue, kernel, dimensions, origin, grid, group[0] ? group : NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    wall = nanoseconds(CLOCK_MONOTONIC) - wall;
    write_number(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - processor);
    write_number(wall);
}

/* Answers with the number of arguments and a string for each, which is empty unless it is a buffer. */
static void read_buffers(void) {
    write_number(argument_count);
    for (size_t i = 0; i < argument_count; i++) {
        size_t length = buffers[i].before.length;
        write_number(length);
        if (!buffers[i].handle) continue;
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
    OK(count != 3);
    keep_to_cores(atoi(arguments[1]));
    offset = atoi(arguments[2]);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    for (uint64_t request; fread(&request, sizeof request, 1, stdin) == 1;) {
        if (request == PREPARE) prepare();
        if (request == LAUNCH) launch();
        if (request == READ_BUFFERS) read_buffers();
        fflush(stdout);
    }
    return 0;
}
