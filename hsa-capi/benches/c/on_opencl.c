/* Runs the workloads on the first OpenCL device: PROGRAM NAME SCALE SOURCE */
#define CL_TARGET_OPENCL_VERSION 120
#include "workloads.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) succeed(call, __LINE__)

static const char *source;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem output;

static void succeed(cl_int status, int line) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s:%d: OpenCL status %d\n", __FILE__, line, status);
        exit(1);
    }
}

void *new_buffer(size_t bytes) { return malloc(bytes); }

void prepare(const struct workload *work) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    OK(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    OK(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    OK(status);
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    kernel = clCreateKernel(program, work->name, &status);
    OK(status);
    for (int i = 0; i < work->buffer_count; i++) {
        output = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, work->bytes[i], work->buffers[i], &status);
        OK(status);
        OK(clSetKernelArg(kernel, i, sizeof output, &output));
    }
    for (int i = 0; i < work->scalar_count; i++) {
        OK(clSetKernelArg(kernel, work->buffer_count + i, sizeof(cl_uint), &work->scalars[i]));
    }
}

void run_and_wait(const struct workload *work) {
    size_t grid[] = {work->grid[0], work->grid[1]}, group[] = {work->group[0], work->group[1]};
    OK(clEnqueueNDRangeKernel(queue, kernel, work->dimensions, NULL, grid, group, 0, NULL, NULL));
    OK(clFinish(queue));
}

void fetch_output(const struct workload *work) {
    int last = work->buffer_count - 1;
    OK(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, work->bytes[last], work->buffers[last], 0, NULL, NULL));
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s NAME SCALE SOURCE\n", argv[0]);
        return 2;
    }
    source = argv[3];
    measure(argv[1], atoi(argv[2]));
}
