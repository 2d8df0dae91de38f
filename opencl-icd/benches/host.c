/* The host program of beside_pocl.rs. It prints times in microseconds. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) check(call, #call)

enum { LAUNCHES = 20001, BUFFER_BYTES = 1 << 20, LOCAL_BYTES = 4096, LARGEST_VALUE_BYTES = 128 };

static cl_context context;
static cl_command_queue queue;

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s gives %d\n", what, status);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static cl_kernel build(const char *source) {
    cl_kernel kernel;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
    OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    return kernel;
}

/* Gives every pointer the same memory, and every value the largest size that it takes. All are zeros. */
static void set_arguments(cl_kernel kernel, cl_mem buffer) {
    static const char zeros[LARGEST_VALUE_BYTES];
    cl_uint count;
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (cl_uint i = 0; i < count; i++) {
        cl_kernel_arg_address_qualifier space;
        OK(clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL));
        if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
            OK(clSetKernelArg(kernel, i, LOCAL_BYTES, NULL));
        } else if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE) {
            OK(clSetKernelArg(kernel, i, sizeof buffer, &buffer));
        } else {
            size_t bytes = sizeof zeros;
            while (bytes > 0 && clSetKernelArg(kernel, i, bytes, zeros) != CL_SUCCESS) bytes--;
        }
    }
}

static void first_result(const char *source, cl_mem buffer) {
    double start = now();
    size_t group[3];
    int result;
    cl_kernel kernel = build(source);
    OK(clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof group, group, NULL));
    if (group[0] == 0) memcpy(group, (size_t[]){16, 1, 1}, sizeof group);
    set_arguments(kernel, buffer);
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, group, group, 0, NULL, &event));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, &result, 1, &event, NULL));
    printf("%f\n", now() - start);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median time from enqueuing a tiny kernel until `clFinish` returns. */
static void latency(cl_mem buffer) {
    static double times[LAUNCHES];
    size_t size = 1;
    int result;
    cl_kernel kernel = build("kernel void count(global int *launches) { ++*launches; }");
    set_arguments(kernel, buffer);
    for (int i = 0; i < LAUNCHES; i++) {
        double start = now();
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
        OK(clFinish(queue));
        times[i] = now() - start;
    }
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    OK(result - LAUNCHES);
    qsort(times, LAUNCHES, sizeof *times, compare);
    printf("%f\n", times[LAUNCHES / 2]);
}

/* The median time of a kernel that makes one RGBA8 picture from another, which is random. */
static void picture(const char *source) {
    enum { WIDTH = 1920, HEIGHT = 1080, RUNS = 9 };
    static unsigned char bytes[WIDTH * HEIGHT * 4];
    double times[RUNS];
    size_t size[] = {WIDTH, HEIGHT};
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT};
    cl_kernel kernel = build(source);
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = rand();
    for (cl_uint i = 0; i < 2; i++) {
        cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &description, bytes, NULL);
        OK(clSetKernelArg(kernel, i, sizeof image, &image));
    }
    for (int i = 0; i < RUNS; i++) {
        double start = now();
        cl_event event;
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, &event));
        OK(clWaitForEvents(1, &event));
        times[i] = now() - start;
    }
    qsort(times, RUNS, sizeof *times, compare);
    printf("%f\n", times[RUNS / 2]);
}

/* Times a launch; the first result of the source in an argument; or, after `picture`, that source's kernel. */
int main(int count, char **arguments) {
    static char zeros[BUFFER_BYTES];
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    if (count == 3) {
        picture(arguments[2]);
    } else if (count == 2) {
        first_result(arguments[1], buffer);
    } else {
        latency(buffer);
    }
    return 0;
}
