/* Scenarios of an OpenCL program, which reaches the driver through the loader. The argument names one. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <glob.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAME(got, wanted) same((long)(got), (long)(wanted), #got, __LINE__)
#define OK(call) SAME(call, CL_SUCCESS)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static sem_t called;
static const char *const ADD = "kernel void add(global int *a, int n) { a[get_global_id(0)] += n; }";

static void same(long got, long wanted, const char *what, int line) {
    if (got != wanted) {
        fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, what, got, wanted);
        exit(1);
    }
}

static void on_error(const char *text, const void *details, size_t bytes, void *data) { sem_post(&called); }
static void on_event(cl_event event, cl_int status, void *data) { OK(clFinish(queue)); sem_post(&called); }
static void on_destruction(cl_mem buffer, void *data) { sem_post(&called); }

static cl_program source(const char *text) { return clCreateProgramWithSource(context, 1, &text, NULL, NULL); }

static const char *log_of(cl_program program) {
    static char text[8192];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    return text;
}

static cl_program built(const char *text, const char *options) {
    cl_program program = source(text);
    if (clBuildProgram(program, 0, NULL, options, NULL, NULL)) same(1, 0, log_of(program), __LINE__);
    return program;
}

static cl_mem zeros(size_t count) {
    int zero = 0;
    cl_mem buffer = clCreateBuffer(context, 0, 4 * count, NULL, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, &zero, 4, 0, 4 * count, 0, NULL, NULL));
    OK(clFinish(queue));
    return buffer;
}

static int element(cl_mem buffer, size_t index) {
    int value;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * index, 4, &value, 0, NULL, NULL));
    return value;
}

static cl_kernel kernel_on(cl_program program, const char *name, cl_mem buffer) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    return kernel;
}

static cl_kernel adder(cl_program program, cl_mem buffer, int amount) {
    cl_kernel kernel = kernel_on(program, "add", buffer);
    OK(clSetKernelArg(kernel, 1, 4, &amount));
    return kernel;
}

static cl_int launch(cl_kernel kernel, size_t offset, size_t size, cl_event *event) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &size, NULL, 0, NULL, event);
}

static cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
    return status;
}

static void buffers(void) {
    int host[256], box[4];
    cl_int status;
    for (int i = 0; i < 256; i++) host[i] = i;
    cl_program program = built(ADD, NULL);
    cl_mem_flags flags[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR};
    for (int i = 0; i < 2; i++) {
        cl_mem whole = clCreateBuffer(context, flags[i], sizeof host, host, NULL);
        cl_buffer_region region = {128, 128};
        cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        OK(launch(adder(program, part, 1000), 0, 32, NULL));
        int *mapped = clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_READ, 124, 8, 0, NULL, NULL, &status);
        OK(status);
        SAME(mapped[0], 31);
        SAME(mapped[1], 1032);
        OK(clEnqueueUnmapMemObject(queue, whole, mapped, 0, NULL, NULL));
        SAME(clEnqueueUnmapMemObject(queue, whole, mapped, 0, NULL, NULL), CL_INVALID_VALUE);
        size_t origin[] = {0, 0, 0}, beside[] = {8, 0, 0}, across[] = {4, 1, 0}, size[] = {8, 2, 1};
        OK(clEnqueueCopyBufferRect(queue, whole, whole, origin, beside, size, 64, 0, 64, 0, 0, NULL, NULL));
        SAME(clEnqueueCopyBufferRect(queue, whole, whole, origin, across, size, 64, 0, 64, 0, 0, NULL, NULL),
             CL_MEM_COPY_OVERLAP);
        OK(clEnqueueReadBufferRect(queue, whole, CL_TRUE, beside, origin, size, 64, 0, 0, 0, box, 0, NULL, NULL));
        SAME(box[1], 1);
        SAME(box[3], 17);
        SAME(clEnqueueCopyBuffer(queue, whole, part, 128, 0, 4, 0, NULL, NULL), CL_MEM_COPY_OVERLAP);
        OK(clSetMemObjectDestructorCallback(whole, on_destruction, NULL));
        OK(clReleaseMemObject(whole));
        SAME(sem_trywait(&called), -1);
        OK(clReleaseMemObject(part));
        sem_wait(&called);
    }
}

static void events(void) {
    cl_queue_properties any_order[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    queue = clCreateCommandQueueWithProperties(context, device, any_order, NULL);
    cl_mem buffer = zeros(1);
    int seven = 7;
    for (int outcome = -1; outcome <= 0; outcome++) {
        cl_event gate = clCreateUserEvent(context, NULL), written, barrier;
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &seven, 1, &gate, &written));
        SAME(element(buffer, 0), 0);
        OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, &barrier));
        OK(clSetEventCallback(written, CL_COMPLETE, on_event, NULL));
        SAME(status_of(barrier), CL_QUEUED);
        OK(clSetUserEventStatus(gate, outcome));
        SAME(clSetUserEventStatus(gate, 0), CL_INVALID_OPERATION);
        SAME(element(buffer, 0), outcome ? 0 : 7);
        SAME(status_of(written), outcome ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_COMPLETE);
        sem_wait(&called);
    }
}

static void count_slowly(cl_event event, cl_int status, void *count) { usleep(1000); ++*(int *)count; }

static void callbacks(void) {
    cl_kernel kernel = adder(built(ADD, NULL), zeros(1), 1);
    int count = 0;
    cl_event event;
    for (int i = 1; i <= 20; i++) {
        OK(launch(kernel, 0, 1, &event));
        OK(clSetEventCallback(event, CL_COMPLETE, count_slowly, &count));
        usleep(30 * i);
        OK(clFinish(queue));
        SAME(count, i);
    }
    /* This callback waits for a command that began to wait for its event after it. */
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clSetEventCallback(gate, CL_COMPLETE, on_event, NULL));
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&called);
}

/* The test has put other headers of the same names into the current folder. */
static void programs(void) {
    signal(SIGCHLD, SIG_IGN);
    cl_int status;
    cl_mem buffer = zeros(8);
    cl_program wrong = source("kernel void f() {\n oops; }");
    SAME(clBuildProgram(wrong, 0, NULL, "-Xclang -v", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    SAME(clBuildProgram(wrong, 0, NULL, "", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    SAME(!strstr(log_of(wrong), "program.cl:2"), 0);
    SAME(!strstr(log_of(built("#warning heed\n", NULL)), "heed"), 0);

    const char *name = "my/value.h";
    cl_program header = source("int value(void);");
    cl_program parts[] = {
        source("#include \"my/value.h\"\nkernel void f(global int *a) { a[get_global_id(0)] = value(); }"),
        source("int value(void) { return TWICE(21) + get_global_offset(0); }")};
    OK(clCompileProgram(parts[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    OK(clCompileProgram(parts[1], 0, NULL, " -D TWICE(x)=2*x -cl-mad-enable", 0, NULL, NULL, NULL, NULL));
    clLinkProgram(context, 0, NULL, NULL, 1, parts, NULL, NULL, &status);
    SAME(status, CL_LINK_PROGRAM_FAILURE);
    parts[1] = clLinkProgram(context, 0, NULL, "-create-library", 1, parts + 1, NULL, NULL, NULL);
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &status);
    if (status) same(status, 0, log_of(linked), __LINE__);

    size_t bytes;
    static unsigned char saved[1 << 20];
    const unsigned char *binary = saved;
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL));
    SAME(bytes < sizeof saved, 1);
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    parts[0] = source("int value(void) { return 0; }");
    OK(clCompileProgram(parts[0], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    SAME(!strstr(log_of(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &status)), "`value`"), 0);
    SAME(status, CL_LINK_PROGRAM_FAILURE);
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &bytes, &binary, NULL, NULL);
    OK(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = kernel_on(loaded, "f", buffer);
    for (int offset = 0; offset < 8; offset += 3) OK(launch(kernel, offset, 2, NULL));
    for (int i = 0; i < 8; i++) SAME(element(buffer, i), i % 3 == 2 ? 0 : 42 + i / 3 * 3);
    char type[16];
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL));
    SAME(strcmp(type, "int*"), 0);
    saved[bytes / 2] ^= 1;
    clCreateProgramWithBinary(context, 1, &device, &bytes, &binary, NULL, &status);
    SAME(status, CL_INVALID_BINARY);
}

static void descriptions(void) {
    char text[128];
    const char *hinted = "__attribute__((vec_type_hint(int4), work_group_size_hint(1, 2, 3)))"
                         "kernel void f(global int *a) {}";
    cl_kernel kernel = kernel_on(built(hinted, NULL), "f", NULL);
    OK(clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof text, text, NULL));
    SAME(strcmp(text, "work_group_size_hint(1,2,3) vec_type_hint(int4)"), 0);
    SAME(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof text, text, NULL), CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    kernel = kernel_on(built(hinted, "-cl-kernel-arg-info"), "f", NULL);
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof text, text, NULL));
    SAME(strcmp(text, "a"), 0);

    cl_int status;
    cl_program parts[] = {source("inline int shared(void) { return 1; }"), source("inline int shared(void) { return 1; }")};
    for (int i = 0; i < 2; i++) OK(clCompileProgram(parts[i], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &status);
    OK(status);
}

static void extensions(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    __typeof__(clCreateCommandQueueWithProperties) *create =
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandQueueWithPropertiesKHR");
    cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    queue = create(context, device, profiled, NULL);
    cl_int (*suggest)(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, size_t *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSuggestedLocalWorkSizeKHR");
    cl_mem buffer = zeros(1);
    cl_kernel kernel = kernel_on(built("kernel void f(global int *a) { *a = get_local_size(0); }", NULL), "f", buffer);
    size_t size = 300, suggested;
    OK(suggest(queue, kernel, 1, NULL, &size, &suggested));

    cl_event event;
    cl_ulong before, on_host, end, after;
    OK(clGetDeviceAndHostTimer(device, &before, &on_host));
    OK(launch(kernel, 0, size, &event));
    SAME(element(buffer, 0), suggested);
    OK(clGetHostTimer(device, &after));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    SAME(before == on_host && before < end && end <= after, 1);
}

/* Builds the source in a variable with the options in another, and prints the log and what `f` stores. */
static void from_variables(void) {
    cl_mem buffer = zeros(1);
    cl_program program = built(getenv("SOURCE"), getenv("OPTIONS"));
    OK(launch(kernel_on(program, "f", buffer), 0, 1, NULL));
    printf("%s%d", log_of(program), element(buffer, 0));
}

static void language(void) {
    cl_mem buffer = zeros(32);
    cl_kernel kernel = kernel_on(built(
        "#if defined cl_khr_subgroup_ballot || !defined __opencl_c_images || !defined __opencl_c_fp64\n#error\n#endif\n"
        "kernel void f(global int *out, local atomic_int *total) {"
        "  if (get_local_linear_id() == 0) atomic_init(total, __OPENCL_VERSION__);"
        "  work_group_barrier(CLK_LOCAL_MEM_FENCE);"
        "  atomic_fetch_add_explicit(total, 1, memory_order_relaxed, memory_scope_work_group);"
        "  work_group_barrier(CLK_LOCAL_MEM_FENCE);"
        "  out[get_global_linear_id()] = atomic_load_explicit(total, memory_order_relaxed, memory_scope_work_group);"
        "  if (get_global_id(0) == 5) printf(\"item %d\\n\", 5); }", "-cl-std=CL3.0"), "f", buffer);
    SAME(launch(kernel, 0, 32, NULL), CL_INVALID_KERNEL_ARGS);
    OK(clSetKernelArg(kernel, 1, 4, NULL));
    OK(launch(kernel, 0, 32, NULL));
    SAME(element(buffer, 31), 332);

    kernel = kernel_on(built(
        "#define HOW memory_order_relaxed, memory_scope_work_group\n"
        "kernel void f(global int *first) {"
        "  local atomic_flag taken;"
        "  atomic_flag_clear_explicit(&taken, HOW);"
        "  work_group_barrier(CLK_LOCAL_MEM_FENCE);"
        "  if (!atomic_flag_test_and_set_explicit(&taken, HOW)) atomic_inc(first); }", "-cl-std=CL3.0"), "f", buffer);
    OK(launch(kernel, 0, 32, NULL));
    SAME(element(buffer, 0), 333);
}

static void shared_memory(void) {
    int on_stack = 1, *allocated = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0);
    cl_kernel kernel = adder(built(ADD, NULL), NULL, 2);
    OK(clSetKernelArgSVMPointer(kernel, 0, &on_stack));
    OK(launch(kernel, 0, 1, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, allocated, &on_stack, 4, 0, NULL, NULL));
    OK(clSetKernelArgSVMPointer(kernel, 0, allocated));
    OK(launch(kernel, 0, 1, NULL));
    OK(clFinish(queue));
    SAME(*allocated, 5);
    cl_int status;
    clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 8, allocated, &status);
    SAME(status, CL_INVALID_BUFFER_SIZE);
    clSVMFree(context, allocated);
}

static void mistakes(void) {
    cl_int status;
    cl_event failed;
    cl_mem buffer = zeros(8), stale = clCreateBuffer(context, 0, 4, NULL, NULL);
    OK(clReleaseMemObject(stale));
    SAME(clRetainMemObject(stale), CL_INVALID_MEM_OBJECT);
    SAME(clFinish((cl_command_queue)buffer), CL_INVALID_COMMAND_QUEUE);
    SAME(clEnqueueReadBuffer(queue, buffer, CL_TRUE, -1, 4, &status, 0, NULL, NULL), CL_INVALID_VALUE);
    clCreatePipe(context, 0, 4, 4, NULL, &status);
    SAME(status, CL_INVALID_OPERATION);
    for (int i = 0; i < 2; i++) clCreateBuffer(context, 0, 1 << 30, NULL, &status);
    SAME(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    cl_program program = built(ADD, NULL);
    OK(launch(adder(program, NULL, 1), 0, 1, &failed));
    SAME(clWaitForEvents(1, &failed), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    sem_wait(&called);
    cl_program beside = built("kernel void load(global int *a) { a[0] = a[-1] + a[1024]; }"
                              "kernel void store(global int *a) { a[-1] = 1; }", NULL);
    OK(launch(kernel_on(beside, "load", buffer), 0, 1, &failed));
    OK(clWaitForEvents(1, &failed));
    OK(launch(kernel_on(beside, "store", buffer), 0, 1, &failed));
    SAME(clWaitForEvents(1, &failed), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    cl_kernel kernel = adder(program, buffer, 1);
    size_t size = 8, group = 3;
    SAME(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &group, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
    OK(launch(kernel, 0, 0, NULL));
    OK(launch(kernel, 0, 8, NULL));
    SAME(element(buffer, 7), 1);
}

/* Counts in the shared buffer, and in one of its own on the shared queue and then on its own. */
static void *add_often(void *kernel) {
    cl_command_queue own = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    size_t size = 16;
    for (int i = 0; i < 100; i++)
        OK(clEnqueueNDRangeKernel(i % 2 ? own : queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
    OK(clFinish(own));
    cl_mem buffer = zeros(1);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int i = 1, count; i <= 100; i++) {
        OK(clEnqueueNDRangeKernel(i <= 50 ? queue : own, kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
        OK(clEnqueueReadBuffer(i <= 50 ? queue : own, buffer, CL_TRUE, 0, 4, &count, 0, NULL, NULL));
        SAME(count, 16 * i);
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[8];
    cl_mem buffer = zeros(1);
    cl_program program = built("kernel void f(global int *a) { atomic_inc(a); }", NULL);
    for (int i = 0; i < 8; i++) pthread_create(all + i, NULL, add_often, kernel_on(program, "f", buffer));
    for (int i = 0; i < 8; i++) pthread_join(all[i], NULL);
    SAME(element(buffer, 0), 8 * 100 * 16);
}

/* A command runs although the program neither flushes nor waits. */
static void polling(void) {
    cl_kernel kernel = adder(built(ADD, NULL), zeros(1), 1);
    for (int pause = 0; pause < 1000; pause += 50) {
        cl_event event;
        OK(launch(kernel, 0, 1, &event));
        while (status_of(event) != CL_COMPLETE) usleep(10);
        usleep(pause);
    }
}

/* In timed mode, results stay in the caches. Each way for the host to look must still see them. */
static void coherence(void) {
    cl_mem buffer = zeros(64), copy = zeros(64);
    cl_kernel kernel = adder(built(ADD, NULL), buffer, 1);
    cl_buffer_region region = {128, 128};
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    int hundred = 100;
    OK(launch(kernel, 0, 64, NULL));
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &hundred, 0, NULL, NULL));
    OK(launch(kernel, 0, 64, NULL));
    OK(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, 256, 0, NULL, NULL));
    SAME(element(copy, 0), 101);
    SAME(element(copy, 1), 2);

    OK(launch(kernel, 0, 64, NULL));
    int *mapped = clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, 4, 0, NULL, NULL, NULL);
    for (int expected = 3; expected < 30; expected += 11) {
        SAME(*mapped, expected);
        *mapped += 10;
        OK(launch(kernel, 0, 64, NULL));
        OK(clFinish(queue));
    }

    /* The driver is never told of this pointer. */
    static int target;
    int *pointer = &target;
    OK(clEnqueueWriteBuffer(queue, copy, CL_TRUE, 0, sizeof pointer, &pointer, 0, NULL, NULL));
    kernel = kernel_on(built("kernel void f(global ulong *p) { ++*(global int *)*p; }", NULL), "f", copy);
    for (int start = 0; start < 30; start += 10) {
        target = start;
        OK(launch(kernel, 0, 1, NULL));
        OK(clFinish(queue));
        SAME(target, start + 1);
    }
}

static long resident_pages(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    SAME(fscanf(file, "%*d %ld", &pages), 1);
    fclose(file);
    return pages;
}

/* Makes and releases every kind of object, and prints by how many pages the process grows meanwhile. */
static void rounds(void) {
    enum { WARM_UP = 20000, ROUNDS = 100000 };
    long before = 0;
    cl_program program = built(ADD, NULL);
    for (int i = -WARM_UP; i < ROUNDS; i++) {
        if (i == 0) before = resident_pages();
        if (i % 100 == 0) {
            OK(clReleaseProgram(program));
            OK(clReleaseContext(context));
            context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
            program = built(ADD, NULL);
        }
        OK(clReleaseCommandQueue(queue));
        queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
        cl_event event;
        cl_mem buffer = zeros(16);
        cl_kernel kernel = adder(program, buffer, i);
        OK(launch(kernel, 0, 16, &event));
        SAME(element(buffer, 15), i);
        OK(clReleaseEvent(event));
        OK(clReleaseKernel(kernel));
        OK(clReleaseMemObject(buffer));
    }
    printf("%ld", resident_pages() - before);
}

static void forking(void) {
    int status;
    shared_memory();
    if (fork() == 0) {
        SAME(clFinish(queue), CL_INVALID_COMMAND_QUEUE);
        context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
        shared_memory();
        exit(0);
    }
    wait(&status);
    SAME(status, 0);
    shared_memory();
}

/* Prints the times of two launches of a kernel in nanoseconds, and that of reading its result. */
static void timing(void) {
    cl_event events[3];
    cl_ulong times[4];
    int result;
    cl_mem buffer = zeros(1024);
    cl_kernel kernel = adder(built(ADD, NULL), buffer, 1);
    OK(launch(kernel, 0, 1024, events));
    OK(launch(kernel, 0, 1024, events + 1));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &result, 0, NULL, events + 2));
    for (int command = 0; command < 3; command++) {
        for (int i = 0; i < 4; i++)
            OK(clGetEventProfilingInfo(events[command], CL_PROFILING_COMMAND_QUEUED + i, 8, times + i, NULL));
        SAME(times[0] <= times[1] && times[1] <= times[2] && times[2] < times[3], 1);
        printf("%lu\n", (unsigned long)(times[3] - times[2]));
    }
}

/* Prints how many nanoseconds one device takes for its kernels, and how many two take side by side. */
static void two_devices(void) {
    cl_device_id devices[2];
    cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_GPU, 2, devices, NULL));
    context = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    cl_program program = built(ADD, NULL);
    cl_command_queue queues[2];
    cl_kernel kernels[2];
    for (int i = 0; i < 2; i++) {
        queue = queues[i] = clCreateCommandQueueWithProperties(context, devices[i], profiled, NULL);
        kernels[i] = adder(program, zeros(1024), 1);
    }
    for (int used = 1; used <= 2; used++) {
        cl_event events[2];
        cl_ulong start, end;
        for (int i = 0; i < used; i++) {
            queue = queues[i];
            OK(launch(kernels[i], 0, 1024, events + i));
            usleep(50000);
        }
        OK(clWaitForEvents(used, events));
        OK(clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_START, 8, &start, NULL));
        OK(clGetEventProfilingInfo(events[used - 1], CL_PROFILING_COMMAND_END, 8, &end, NULL));
        printf("%lu\n", (unsigned long)(end - start));
    }
}

/* Two buffers begin at one pointer, and the longer is used to its end. */
static void aliases(void) {
    static int host[256];
    cl_mem longer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, NULL);
    clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 64, host, NULL);
    OK(launch(adder(built(ADD, NULL), longer, 1), 0, 256, NULL));
    SAME(element(longer, 255), 1);
}

/* Writes past a buffer, and ends as a worker of Python's `multiprocessing` does. */
static void abrupt_end(void) {
    OK(launch(adder(built(ADD, NULL), zeros(8), 1), 0, 9, NULL));
    OK(clFinish(queue));
    _exit(0);
}

static const cl_image_format RED = {CL_R, CL_SIGNED_INT32};
static const size_t ORIGIN[] = {0, 0, 0}, SINGLE[] = {1, 1, 1};
static const char *const SHIFT =
    "kernel void shift(write_only image2d_t to, read_only image2d_t from, sampler_t sampler) {"
    "  int2 place = (int2)(get_global_id(0), get_global_id(1));"
    "  write_imagei(to, place, read_imagei(from, sampler, place + (int2)(1, 0))); }";

static cl_mem plane(cl_mem_flags flags, size_t width, size_t pitch, void *host, cl_mem buffer, cl_int *status) {
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, width, 2, .image_row_pitch = pitch, .buffer = buffer};
    return clCreateImage(context, flags, &RED, &description, host, status);
}

static int pixel(cl_mem image, size_t x, size_t y) {
    int value;
    OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){x, y, 0}, SINGLE, 0, 0, &value, 0, NULL, NULL));
    return value;
}

static void images(void) {
    int host[2][4] = {{1, 2, 3, -1}, {4, 5, 6, -1}}, color[4] = {9};
    size_t whole[] = {3, 2, 1}, last[] = {2, 1, 0}, pitch;
    cl_kernel kernel = clCreateKernel(built(SHIFT, NULL), "shift", NULL);
    cl_mem rows = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL), plain = zeros(8);
    /* Each image takes the place of the last in the table of descriptors, which the device may have cached. */
    for (int i = 0; i < 3; i++) {
        cl_mem_flags flags[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR};
        cl_mem from = plane(flags[i], 3, sizeof *host, i == 1 ? NULL : host, i == 1 ? rows : NULL, NULL);
        cl_mem to = plane(CL_MEM_WRITE_ONLY, 3, 0, NULL, NULL, NULL);
        cl_sampler_properties modes[] = {CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, CL_SAMPLER_ADDRESSING_MODE,
                                         i ? CL_ADDRESS_CLAMP_TO_EDGE : CL_ADDRESS_CLAMP, 0};
        cl_sampler sampler = clCreateSamplerWithProperties(context, modes, NULL);
        OK(clSetKernelArg(kernel, 0, sizeof to, &to));
        OK(clSetKernelArg(kernel, 1, sizeof from, &from));
        OK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, whole, NULL, 0, NULL, NULL));
        SAME(pixel(to, 1, 1), 6);
        SAME(pixel(to, 2, 0), i ? 3 : 0);
        OK(clEnqueueFillImage(queue, to, color, last, SINGLE, 0, NULL, NULL));
        OK(clEnqueueCopyImage(queue, from, to, last, ORIGIN, SINGLE, 0, NULL, NULL));
        OK(clEnqueueCopyImageToBuffer(queue, to, plain, ORIGIN, whole, 4, 0, NULL, NULL));
        SAME(element(plain, 1), 6);
        SAME(element(plain, 6), 9);
        int *mapped = clEnqueueMapImage(queue, from, CL_TRUE, CL_MAP_READ, last, SINGLE, &pitch, NULL, 0, NULL, NULL, NULL);
        SAME(*mapped, 6);
        SAME(pitch, i ? 16 : 12);
        SAME(mapped == &host[1][2], i == 2);
        OK(clEnqueueUnmapMemObject(queue, from, mapped, 0, NULL, NULL));
        OK(clEnqueueCopyBufferToImage(queue, rows, to, 4, ORIGIN, whole, 0, NULL, NULL));
        OK(clEnqueueWriteImage(queue, to, CL_FALSE, last, SINGLE, 0, 0, color, 0, NULL, NULL));
        SAME(pixel(to, 2, 0), -1);
        SAME(pixel(to, 2, 1), 9);
        OK(clReleaseSampler(sampler));
        OK(clReleaseMemObject(from));
        OK(clReleaseMemObject(to));
    }
}

static void image_mistakes(void) {
    int host[8];
    cl_int status;
    cl_mem buffer = zeros(8), image = plane(CL_MEM_READ_ONLY, 3, 0, NULL, NULL, NULL);
    plane(0, 16385, 0, NULL, NULL, &status);
    SAME(status, CL_INVALID_IMAGE_SIZE);
    plane(0, 5, 0, NULL, buffer, &status);
    SAME(status, CL_INVALID_IMAGE_SIZE);
    plane(CL_MEM_USE_HOST_PTR, 3, 8, host, NULL, &status);
    SAME(status, CL_INVALID_IMAGE_DESCRIPTOR);
    clCreateImage(context, 0, NULL, NULL, NULL, &status);
    SAME(status, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D, 1};
    clCreateImage(context, 0, &(cl_image_format){CL_DEPTH, CL_FLOAT}, &line, NULL, &status);
    SAME(status, CL_IMAGE_FORMAT_NOT_SUPPORTED);
    clCreateSamplerWithProperties(context, (cl_sampler_properties[]){CL_SAMPLER_FILTER_MODE, 7, 0}, &status);
    SAME(status, CL_INVALID_VALUE);
    SAME(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){-1, 0, 0}, SINGLE, 0, 0, host, 0, NULL, NULL), CL_INVALID_VALUE);
    SAME(clEnqueueReadImage(queue, buffer, CL_TRUE, ORIGIN, SINGLE, 0, 0, host, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    SAME(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, host, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    SAME(clEnqueueCopyImage(queue, image, image, ORIGIN, ORIGIN, SINGLE, 0, NULL, NULL), CL_MEM_COPY_OVERLAP);
    cl_kernel kernel = clCreateKernel(built(SHIFT, NULL), "shift", NULL);
    SAME(clSetKernelArg(kernel, 0, sizeof image, &image), CL_INVALID_ARG_VALUE);
    SAME(clSetKernelArg(kernel, 1, sizeof buffer, &buffer), CL_INVALID_MEM_OBJECT);
    SAME(clSetKernelArg(kernel, 2, sizeof image, &image), CL_INVALID_SAMPLER);
    SAME(clSetKernelArg(kernel, 2, sizeof image, NULL), CL_INVALID_SAMPLER);
}

int main(int count, char **arguments) {
#define SCENARIO(name) {#name, name}
    const struct { const char *name; void (*run)(void); } scenarios[] = {
        SCENARIO(buffers), SCENARIO(events), SCENARIO(programs), SCENARIO(language),
        SCENARIO(shared_memory), SCENARIO(mistakes), SCENARIO(threads), SCENARIO(forking),
        SCENARIO(timing), SCENARIO(descriptions), SCENARIO(from_variables), SCENARIO(polling),
        SCENARIO(coherence), SCENARIO(rounds), SCENARIO(callbacks), SCENARIO(two_devices), SCENARIO(aliases),
        SCENARIO(abrupt_end), SCENARIO(extensions), SCENARIO(images), SCENARIO(image_mistakes)};
    cl_platform_id platform;
    cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    sem_init(&called, 0, 0);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    glob_t tasks;
    OK(glob("/proc/self/task/*", 0, NULL, &tasks));
    SAME(tasks.gl_pathc, 1);
    context = clCreateContext(NULL, 1, &device, on_error, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, profiled, NULL);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (count == 2 && !strcmp(arguments[1], scenarios[i].name)) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
