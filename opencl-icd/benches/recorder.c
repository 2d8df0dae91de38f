/* A library for LD_PRELOAD that stores one launch of each kernel of an OpenCL program, for the
 * benchmark `ordinary` to replay. docs/performance.md has the commands.
 *
 * RECORD_LAUNCHES is the start of the files' paths. Of a kernel's n launches it keeps the one whose
 * number is the greatest power of two up to n / 2: the first and the last are seldom typical. A
 * later launch that changes no buffer is passed over, since any driver would get it right.
 *
 * The program must use OpenCL from one thread, build from source, and pass no images or samplers. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include "description.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK(call) check(call, #call)
/* The loader's function that this library hides. */
#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { LARGEST_VALUE_BYTES = 1024 };

struct argument {
    size_t size;
    int is_local;
    cl_mem buffer;
    char value[LARGEST_VALUE_BYTES];
};

/* A `cl_kernel` with the arguments that it has been given. */
struct instance {
    struct instance *next;
    cl_kernel handle;
    struct argument arguments[MOST_ARGUMENTS];
};

/* All instances that have the same name, source and options. */
struct kernel {
    struct kernel *next;
    char *name, *source, *options;
    char path[PATH_MAX], next_path[PATH_MAX];
    uint64_t launches;
};

struct buffer {
    struct buffer *next;
    cl_mem handle;
};

struct range {
    cl_uint dimensions;
    const size_t *offset, *grid, *group;
};

static struct instance *instances;
static struct kernel *kernels;
static struct buffer *buffers;

static void check(int status, const char *what) {
    if (status != 0) {
        fprintf(stderr, "recorder: %s gives %d\n", what, status);
        exit(1);
    }
}

static void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes);
    OK(memory == NULL);
    return memory;
}

static cl_mem remember(cl_mem handle) {
    struct buffer *buffer = allocate(sizeof *buffer);
    *buffer = (struct buffer){buffers, handle};
    buffers = buffer;
    return handle;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    return remember(REAL(clCreateBuffer)(context, flags, size, host, status));
}

cl_mem clCreateSubBuffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type, const void *part, cl_int *status) {
    return remember(REAL(clCreateSubBuffer)(whole, flags, type, part, status));
}

static struct instance *instance_of(cl_kernel handle) {
    for (struct instance *it = instances; it; it = it->next) {
        if (it->handle == handle) return it;
    }
    struct instance *instance = allocate(sizeof *instance);
    instance->next = instances;
    instance->handle = handle;
    return instances = instance;
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    cl_int status = REAL(clSetKernelArg)(handle, index, size, value);
    if (status != CL_SUCCESS) return status;
    OK(index >= MOST_ARGUMENTS || (value && size > LARGEST_VALUE_BYTES));
    struct argument *argument = &instance_of(handle)->arguments[index];
    *argument = (struct argument){.size = size, .is_local = !value};
    if (!value) return status;
    memcpy(argument->value, value, size);
    for (const struct buffer *it = buffers; it && size == sizeof(cl_mem); it = it->next) {
        if (memcmp(value, &it->handle, size) == 0) argument->buffer = it->handle;
    }
    return status;
}

/* Asks for a string by one of the `clGet...Info` functions. */
#define ASK_STRING(string, function, ...)                  \
    do {                                                   \
        size_t size = 0;                                   \
        OK(function(__VA_ARGS__, 0, NULL, &size));         \
        string = allocate(size + 1);                       \
        OK(function(__VA_ARGS__, size + 1, string, NULL)); \
    } while (0)

static struct kernel *kernel_of(cl_kernel handle, cl_command_queue queue) {
    cl_program program;
    cl_device_id device;
    struct kernel *kernel = allocate(sizeof *kernel);
    OK(clGetKernelInfo(handle, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
    ASK_STRING(kernel->name, clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME);
    ASK_STRING(kernel->source, clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    ASK_STRING(kernel->options, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
    int namesakes = 0;
    for (struct kernel *it = kernels; it; it = it->next) {
        if (strcmp(it->name, kernel->name) != 0) continue;
        if (strcmp(it->source, kernel->source) == 0 && strcmp(it->options, kernel->options) == 0) {
            free(kernel->name);
            free(kernel->source);
            free(kernel->options);
            free(kernel);
            return it;
        }
        namesakes++;
    }
    const char *start = getenv("RECORD_LAUNCHES");
    OK(start == NULL && "RECORD_LAUNCHES is not set");
    char number[16] = "";
    if (namesakes > 0) snprintf(number, sizeof number, ".%d", namesakes + 1);
    snprintf(kernel->path, PATH_MAX, "%s%s%s.launch", start, kernel->name, number);
    snprintf(kernel->next_path, PATH_MAX, "%s%s%s.next", start, kernel->name, number);
    kernel->next = kernels;
    return kernels = kernel;
}

static void write_number(FILE *file, uint64_t number) {
    OK(fwrite(&number, sizeof number, 1, file) != 1);
}

static void write_bytes(FILE *file, const char *bytes, size_t length) {
    write_number(file, length);
    OK(fwrite(bytes, 1, length, file) != length);
}

static void write_string(FILE *file, const char *string) {
    write_bytes(file, string, strlen(string));
}

static size_t size_of(cl_mem buffer) {
    size_t size = 0;
    OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
    return size;
}

static char *contents_of(cl_mem buffer, cl_command_queue queue) {
    char *bytes = allocate(size_of(buffer));
    OK(clFinish(queue));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size_of(buffer), bytes, 0, NULL, NULL));
    return bytes;
}

static void write_kernel(FILE *file, const struct kernel *kernel, struct range range) {
    char folder[PATH_MAX];
    OK(getcwd(folder, sizeof folder) == NULL);
    write_string(file, FORMAT);
    write_string(file, kernel->name);
    write_string(file, kernel->source);
    write_string(file, kernel->options);
    write_string(file, folder);
    write_number(file, range.dimensions);
    for (cl_uint i = 0; i < range.dimensions; i++) {
        write_number(file, range.offset ? range.offset[i] : 0);
        write_number(file, range.grid[i]);
        write_number(file, range.group ? range.group[i] : 0);
    }
}

/* Tells whether the argument is a buffer that the launch has changed. */
static int write_argument(FILE *file, const struct argument *arguments, cl_uint index, const char *before,
                          cl_command_queue queue) {
    const struct argument *argument = &arguments[index];
    if (argument->is_local) {
        write_number(file, LOCAL);
        write_number(file, argument->size);
        return 0;
    }
    if (!argument->buffer) {
        write_number(file, VALUE);
        write_bytes(file, argument->value, argument->size);
        return 0;
    }
    for (cl_uint earlier = 0; earlier < index; earlier++) {
        if (arguments[earlier].buffer != argument->buffer) continue;
        write_number(file, ALIAS);
        write_number(file, earlier);
        return 0;
    }
    char *after = contents_of(argument->buffer, queue);
    int has_changed = memcmp(before, after, size_of(argument->buffer)) != 0;
    free(after);
    write_number(file, has_changed ? OUTPUT : INPUT);
    write_bytes(file, before, size_of(argument->buffer));
    return has_changed;
}

/* Stores the launch that has just been enqueued, and lets the one stored before it become the kernel's. */
static void store(const struct kernel *kernel, struct range range, const struct argument *arguments, cl_uint count,
                  char *const *before, cl_command_queue queue) {
    int is_first = kernel->launches == 1, has_changed = 0;
    if (access(kernel->next_path, F_OK) == 0 && !is_first) OK(rename(kernel->next_path, kernel->path));
    FILE *file = fopen(is_first ? kernel->path : kernel->next_path, "wb");
    if (!file) {
        perror(kernel->path);
        exit(1);
    }
    write_kernel(file, kernel, range);
    write_number(file, count);
    for (cl_uint i = 0; i < count; i++) has_changed |= write_argument(file, arguments, i, before[i], queue);
    OK(fclose(file));
    if (is_first || !has_changed) remove(kernel->next_path);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const size_t *offset,
                              const size_t *grid, const size_t *group, cl_uint waits, const cl_event *wait_list,
                              cl_event *event) {
    struct kernel *kernel = kernel_of(handle, queue);
    const struct argument *arguments = instance_of(handle)->arguments;
    int is_stored = (kernel->launches & (kernel->launches + 1)) == 0;
    char *before[MOST_ARGUMENTS] = {NULL};
    cl_uint count = 0;
    OK(clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    OK(count > MOST_ARGUMENTS);
    if (is_stored && waits > 0) OK(clWaitForEvents(waits, wait_list));
    for (cl_uint i = 0; i < count && is_stored; i++) {
        if (arguments[i].buffer) before[i] = contents_of(arguments[i].buffer, queue);
    }
    cl_int status = REAL(clEnqueueNDRangeKernel)(queue, handle, dimensions, offset, grid, group, waits, wait_list, event);
    if (status == CL_SUCCESS) {
        kernel->launches++;
        if (is_stored) store(kernel, (struct range){dimensions, offset, grid, group}, arguments, count, before, queue);
    }
    for (cl_uint i = 0; i < count; i++) free(before[i]);
    return status;
}

__attribute__((destructor)) static void remove_late_launches(void) {
    for (const struct kernel *it = kernels; it; it = it->next) remove(it->next_path);
}
