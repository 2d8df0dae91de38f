/* Runs the scenario that its argument names. Each is right, or has one mistake that the checks find. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) ok(call, __LINE__)
#define COUNT 64
#define BYTES (COUNT * sizeof(int))

static const char *source =
    "kernel void add(global int *out, global const int *in) {\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i] + 1;\n"
    "}\n"
    "kernel void odd(global int *out, global const int *in) { out[2 * get_global_id(0) + 1] = 1; }\n"
    "kernel void even(global int *out, global const int *in) { out[2 * get_global_id(0)] = 0; }\n";

static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_command_queue first, second;
static int host[2 * COUNT];

static void ok(cl_int status, int line) {
    if (status != CL_SUCCESS) {
        printf("line %d: the status is %d\n", line, status);
        exit(2);
    }
}

static cl_mem filled(cl_mem_flags flags) {
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
}

static cl_mem unwritten(void) { return clCreateBuffer(context, 0, BYTES, NULL, NULL); }

static cl_event run(cl_command_queue queue, const char *name, cl_mem out, cl_mem in, cl_event after) {
    size_t grid = COUNT;
    cl_event event;
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clSetKernelArg(kernel, 1, sizeof in, &in));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &grid, NULL, after != NULL, after ? &after : NULL, &event));
    return event;
}

static void *map(cl_mem buffer, cl_map_flags flags) {
    return clEnqueueMapBuffer(first, buffer, CL_TRUE, flags, 0, BYTES, 0, NULL, NULL, NULL);
}

static cl_command_queue out_of_order(void) {
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    return clCreateCommandQueueWithProperties(context, device, properties, NULL);
}

static void ordered(void) {
    cl_mem a = filled(0), b = filled(0);
    cl_event event = run(second, "add", a, b, run(first, "add", b, a, NULL));
    OK(clWaitForEvents(1, &event));
    run(first, "add", b, a, NULL);
    OK(clFinish(first));
    event = run(second, "add", a, b, NULL);
    /* A user event hands on what the host knew when it was set. */
    cl_event user = clCreateUserEvent(context, NULL);
    run(first, "add", b, a, user);
    OK(clWaitForEvents(1, &event));
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clFinish(first));

    cl_command_queue queue = out_of_order();
    run(queue, "odd", a, b, NULL);
    run(queue, "even", a, b, NULL);
    OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
}

static void written(void) {
    cl_mem a = unwritten(), b = unwritten(), c = unwritten(), d = unwritten(), out = filled(CL_MEM_WRITE_ONLY);
    OK(clEnqueueFillBuffer(first, a, host, 4, 0, BYTES, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(first, a, b, 0, 0, BYTES, 0, NULL, NULL));
    void *pinned = map(c, CL_MAP_WRITE);
    OK(clEnqueueWriteBuffer(first, d, CL_FALSE, 0, BYTES, pinned, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(first, c, pinned, 0, NULL, NULL));
    map(a, CL_MAP_READ);
    cl_mem inputs[] = {a, b, c, d, filled(CL_MEM_READ_ONLY)};
    for (int i = 0; i < 5; i++) run(first, "add", out, inputs[i], NULL);
}

static void half_written(void) {
    cl_mem a = unwritten(), b = filled(0);
    OK(clEnqueueWriteBuffer(first, a, CL_FALSE, 0, BYTES / 2, host, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(first, a, b, 0, 0, BYTES, 0, NULL, NULL));
    run(first, "add", filled(0), b, NULL);
}

static void two_queues(void) {
    cl_mem a = filled(0);
    run(first, "add", a, filled(0), NULL);
    OK(clEnqueueReadBuffer(second, a, CL_TRUE, 8, 4, host, 0, NULL, NULL));
}

static void no_barrier(void) {
    cl_command_queue queue = out_of_order();
    cl_mem a = filled(0), b = filled(0);
    run(queue, "odd", a, b, NULL);
    run(queue, "add", b, a, NULL);
    OK(clFinish(queue));
}

static void read_only(void) { run(first, "add", filled(CL_MEM_READ_ONLY), filled(0), NULL); }

static void write_only(void) { run(first, "add", filled(0), filled(CL_MEM_WRITE_ONLY), NULL); }

static void kernel_on_mapped(void) {
    cl_mem a = filled(0);
    map(a, CL_MAP_READ);
    run(first, "add", a, filled(0), NULL);
}

static void copy_from_mapped(void) {
    cl_mem a = filled(0);
    map(a, CL_MAP_WRITE);
    OK(clEnqueueCopyBuffer(first, a, filled(0), 4, 0, 4, 0, NULL, NULL));
}

static void beyond_a_sub_buffer(void) {
    cl_buffer_region region = {BYTES, BYTES - 4};
    run(first, "add", clCreateSubBuffer(filled(0), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL), filled(0), NULL);
}

static void into_the_next_sub_buffer(void) {
    cl_mem pool = filled(0);
    cl_buffer_region low = {0, BYTES}, high = {BYTES, BYTES};
    run(first, "even", clCreateSubBuffer(pool, 0, CL_BUFFER_CREATE_TYPE_REGION, &low, NULL),
        clCreateSubBuffer(pool, 0, CL_BUFFER_CREATE_TYPE_REGION, &high, NULL), NULL);
}

static void with_an_offset(void) {
    size_t offset = 2 * COUNT - 1, grid = 2;
    cl_mem out = filled(0);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clEnqueueNDRangeKernel(first, kernel, 1, &offset, &grid, NULL, 0, NULL, NULL));
}

#define SCENARIO(name) {#name, name}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(ordered), SCENARIO(written), SCENARIO(half_written), SCENARIO(two_queues),
        SCENARIO(no_barrier), SCENARIO(read_only), SCENARIO(write_only), SCENARIO(kernel_on_mapped),
        SCENARIO(copy_from_mapped), SCENARIO(beyond_a_sub_buffer), SCENARIO(into_the_next_sub_buffer),
        SCENARIO(with_an_offset),
    };
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    first = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    second = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(scenarios[i].name, argv[1]) != 0) continue;
        scenarios[i].run();
        OK(clFinish(first));
        OK(clFinish(second));
        return 0;
    }
    return 2;
}
