/* Makes one mistake after another, and succeeds if each gets its status. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define GIVES(call, wanted) gives(call, wanted, __LINE__)
#define OK(call) GIVES(call, CL_SUCCESS)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void gives(cl_int got, cl_int wanted, int line) {
    if (got != wanted) {
        fprintf(stderr, "line %d: the status is %d, not %d\n", line, got, wanted);
        exit(1);
    }
}

static cl_program source(const char *text) { return clCreateProgramWithSource(context, 1, &text, NULL, NULL); }

static void with_kernels(cl_mem buffer) {
    cl_int status;
    int n = 2;
    size_t global = 10, local = 4;
    cl_program program = source("kernel void scale(global int *a, int n) { a[get_global_id(0)] *= n; }");
    GIVES(clBuildProgram(source("kernel void f() { missing = 1; }"), 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    clCreateKernel(program, "sc\033[2J\nale", &status);
    GIVES(status, CL_INVALID_KERNEL_NAME);
    cl_kernel kernel = clCreateKernel(program, "scale", NULL);
    for (int round = 0; round < 3; round++) GIVES(clSetKernelArg(kernel, 1, 8, &global), CL_INVALID_ARG_SIZE);
    GIVES(clSetKernelArg(kernel, 1, 2, &n), CL_INVALID_ARG_SIZE);
    GIVES(clSetKernelArg(kernel, 2, sizeof n, &n), CL_INVALID_ARG_INDEX);
    GIVES(clSetKernelArg(kernel, 0, sizeof queue, &queue), CL_INVALID_MEM_OBJECT);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    GIVES(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
    OK(clSetKernelArg(kernel, 1, sizeof n, &n));
    GIVES(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
}

static void with_buffers(cl_mem buffer) {
    cl_int status;
    char host[64];
    size_t origin[] = {0, 0, 0}, region[] = {8, 2, 1};
    clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 64, NULL, &status);
    GIVES(status, CL_INVALID_VALUE);
    GIVES(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 60, 8, host, 0, NULL, NULL), CL_INVALID_VALUE);
    GIVES(clEnqueueCopyBuffer(queue, buffer, NULL, 0, 0, 8, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    GIVES(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 4, 0, host, 0, NULL, NULL), CL_INVALID_VALUE);
    GIVES(clGetMemObjectInfo(buffer, CL_MEM_SIZE, 4, host, NULL), CL_INVALID_VALUE);
    /* The driver asks whether it is an image, which is no mistake of the program's. */
    OK(clGetMemObjectInfo(buffer, CL_MEM_TYPE, sizeof host, host, NULL));
    OK(clReleaseMemObject(buffer));
    GIVES(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
    clCreatePipe(context, 0, 4, 4, NULL, &status);
    GIVES(status, CL_INVALID_OPERATION);
}

static void with_events(void) {
    cl_event events[] = {clCreateUserEvent(context, NULL), NULL};
    GIVES(clEnqueueMarkerWithWaitList(queue, 2, events, NULL), CL_INVALID_EVENT_WAIT_LIST);
    /* The marker fails, but its call does not. */
    OK(clEnqueueMarkerWithWaitList(queue, 1, events, NULL));
    OK(clSetUserEventStatus(events[0], -100));
    OK(clFinish(queue));
    GIVES(clWaitForEvents(1, events), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

int main(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    GIVES(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), CL_DEVICE_NOT_FOUND);
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
    with_kernels(buffer);
    with_buffers(buffer);
    with_events();
    return 0;
}
