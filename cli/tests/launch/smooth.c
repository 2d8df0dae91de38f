/* Smooths so many numbers 30 times, and scales them once. It fails if PASSES is 3. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *source =
    "#ifndef PASSES\n#define PASSES 1\n#endif\n"
    "kernel void smooth(global const float *in, global float *out) {\n"
    "    int i = get_global_id(0);\n"
    "    float sum = in[i];\n"
    "    for (int pass = 0; pass < PASSES; pass++) sum = 0.5f * (sum + in[i ^ 1]);\n"
    "    out[i] = sum;\n"
    "}\n"
    "kernel void scale(global float *all) { all[get_global_id(0)] *= PASSES; }\n";

int main(int argc, char **argv) {
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1024;
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel smooth = clCreateKernel(program, "smooth", NULL);
    cl_kernel scale = clCreateKernel(program, "scale", NULL);

    float value = 1;
    cl_mem buffers[2];
    for (int index = 0; index < 2; index++) {
        buffers[index] = clCreateBuffer(context, 0, count * sizeof value, NULL, NULL);
        clEnqueueFillBuffer(queue, buffers[index], &value, sizeof value, 0, count * sizeof value, 0, NULL, NULL);
    }
    for (int round = 0; round < 30; round++) {
        clSetKernelArg(smooth, 0, sizeof(cl_mem), &buffers[round % 2]);
        clSetKernelArg(smooth, 1, sizeof(cl_mem), &buffers[1 - round % 2]);
        clEnqueueNDRangeKernel(queue, smooth, 1, NULL, &count, NULL, 0, NULL, NULL);
    }
    clSetKernelArg(scale, 0, sizeof(cl_mem), &buffers[0]);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &count, NULL, 0, NULL, NULL);
    value = 0;
    clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    printf("the first is %g\n", value);
    return value == 0 || value == 3;
}
