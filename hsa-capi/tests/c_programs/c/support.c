#include "support.h"

#include <sched.h>
#include <time.h>
#include <unistd.h>

enum { MAX_SCENARIOS = 64, TIME_LIMIT_SECONDS = 300, MUCH_WORK = 100000 };

hsa_agent_t agents[2];
int agent_count;
hsa_region_t region;

static struct {
    const char *name;
    void (*run)(uint64_t);
} scenarios[MAX_SCENARIOS];
static int scenario_count;

void add_scenario(const char *name, void (*scenario)(uint64_t)) {
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = scenario;
}

void equal(uint64_t actual, uint64_t expected, const char *what, const char *file, int line) {
    if (actual != expected) {
        fprintf(stderr, "%s:%d: %s is %#lx, not %#lx\n", file, line, what, actual, expected);
        exit(1);
    }
}

double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

void *allocate(size_t size) {
    void *block;
    OK(hsa_memory_allocate(region, size, &block));
    return block;
}

hsa_signal_t new_signal(int64_t value) {
    hsa_signal_t signal;
    OK(hsa_signal_create(value, 0, NULL, &signal));
    return signal;
}

void await(hsa_signal_t signal, int64_t value) {
    while (hsa_signal_wait_acquire(signal, HSA_SIGNAL_CONDITION_EQ, value, UINT64_MAX,
                                   HSA_WAIT_STATE_ACTIVE) != value) {
    }
}

bool stays_pending(hsa_signal_t signal) {
    return hsa_signal_wait_acquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, 30 * MILLISECOND,
                                   HSA_WAIT_STATE_BLOCKED) != 0;
}

hsa_ext_module_t module(const char *name) {
    enum { ROOM = 1 << 16 };
    FILE *file = fopen(name, "rb");
    void *contents = malloc(ROOM);
    TRUE(file && fread(contents, 1, ROOM, file) > 0 && feof(file));
    fclose(file);
    return contents;
}

hsa_ext_program_t new_program(hsa_ext_module_t first) {
    hsa_ext_program_t program;
    OK(hsa_ext_program_create(HSA_MACHINE_MODEL_LARGE, HSA_PROFILE_FULL,
                              HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &program));
    OK(hsa_ext_program_add_module(program, first));
    return program;
}

hsa_status_t try_finalize(hsa_ext_program_t program, hsa_ext_control_directives_t directives,
                          hsa_code_object_t *code) {
    hsa_isa_t isa;
    OK(hsa_agent_get_info(agents[0], HSA_AGENT_INFO_ISA, &isa));
    return hsa_ext_program_finalize(program, isa, 0, directives, "", HSA_CODE_OBJECT_TYPE_PROGRAM,
                                    code);
}

hsa_code_object_t finalize(hsa_ext_program_t program) {
    hsa_code_object_t code;
    OK(try_finalize(program, (hsa_ext_control_directives_t){0}, &code));
    OK(hsa_ext_program_destroy(program));
    return code;
}

hsa_executable_t new_executable(void) {
    hsa_executable_t executable;
    OK(hsa_executable_create(HSA_PROFILE_FULL, HSA_EXECUTABLE_STATE_UNFROZEN, "", &executable));
    return executable;
}

hsa_executable_t load(hsa_code_object_t code) {
    hsa_executable_t executable = new_executable();
    for (int i = 0; i < agent_count; i++) {
        OK(hsa_executable_load_code_object(executable, agents[i], code, ""));
    }
    OK(hsa_executable_freeze(executable, ""));
    OK(hsa_code_object_destroy(code));
    return executable;
}

uint64_t kernel_of(hsa_executable_t executable, hsa_agent_t agent, const char *name) {
    hsa_executable_symbol_t symbol;
    uint64_t object;
    OK(hsa_executable_get_symbol(executable, NULL, name, agent, 0, &symbol));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
    return object;
}

uint64_t kernel(const char *name) {
    static hsa_executable_t kernels;
    if (!kernels.handle) {
        kernels = load(finalize(new_program(module("kernels.brig"))));
    }
    return kernel_of(kernels, agents[0], name);
}

hsa_queue_t *new_queue(hsa_agent_t agent, uint32_t size) {
    hsa_queue_t *queue;
    OK(hsa_queue_create(agent, size, HSA_QUEUE_TYPE_MULTI, NULL, NULL, -1, -1, &queue));
    return queue;
}

packet_t dispatch(uint64_t kernel, uint32_t items, void *arguments, hsa_signal_t done) {
    return (packet_t){
        .header = HSA_PACKET_TYPE_KERNEL_DISPATCH |
                  HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_ACQUIRE_FENCE_SCOPE |
                  HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_RELEASE_FENCE_SCOPE,
        .setup = 1,
        .workgroup_size_x = items < 64 ? items : 64, .workgroup_size_y = 1, .workgroup_size_z = 1,
        .grid_size_x = items, .grid_size_y = 1, .grid_size_z = 1,
        .kernel_object = kernel,
        .kernarg_address = arguments,
        .completion_signal = done,
    };
}

void submit(hsa_queue_t *queue, const void *packet) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index >= hsa_queue_load_read_index_acquire(queue) + queue->size) {
        sched_yield();
    }
    uint32_t *slot = (uint32_t *)queue->base_address + 16 * (index % queue->size), first;
    memcpy(slot + 1, (const char *)packet + 4, 60);
    memcpy(&first, packet, 4);
    __atomic_store_n(slot, first, __ATOMIC_RELEASE);
    hsa_signal_store_release(queue->doorbell_signal, index);
}

static void note_error(hsa_status_t status, hsa_queue_t *queue, void *done) {
    hsa_signal_store_release(*(hsa_signal_t *)done, -(int64_t)status);
}

hsa_status_t run(uint64_t kernel, uint32_t items, const uint64_t arguments[4]) {
    static hsa_queue_t *queue;
    static hsa_signal_t done;
    static void *kernarg;
    if (!kernarg) {
        done = new_signal(1);
        kernarg = allocate(4 * sizeof *arguments);
    }
    if (!queue) {
        OK(hsa_queue_create(agents[0], 8, HSA_QUEUE_TYPE_SINGLE, note_error, &done, -1, -1, &queue));
    }
    hsa_signal_store_relaxed(done, 1);
    packet_t packet = dispatch(kernel, items, memcpy(kernarg, arguments, 4 * sizeof *arguments), done);
    submit(queue, &packet);
    hsa_status_t status = -hsa_signal_wait_acquire(done, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                                                   HSA_WAIT_STATE_BLOCKED);
    if (status != HSA_STATUS_SUCCESS) {
        OK(hsa_queue_destroy(queue));
        queue = NULL;
    }
    return status;
}

static hsa_status_t note_agent(hsa_agent_t agent, void *unused) {
    hsa_agent_feature_t features;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_FEATURE, &features));
    if (features & HSA_AGENT_FEATURE_KERNEL_DISPATCH && agent_count < 2) {
        agents[agent_count++] = agent;
    }
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_region(hsa_region_t found, void *unused) {
    region = found;
    return HSA_STATUS_INFO_BREAK;
}

/* Exits with the runtime and its queues still alive, as many programs do. */
int main(int argc, char **argv) {
    EQUAL(argc, 3);
    /* A hang must end, but a busy machine may take long over much work. */
    uint64_t count = strtoull(argv[2], NULL, 10);
    alarm(count < MUCH_WORK ? TIME_LIMIT_SECONDS : 10 * TIME_LIMIT_SECONDS);
    OK(hsa_init());
    OK(hsa_iterate_agents(note_agent, NULL));
    EQUAL(hsa_agent_iterate_regions(agents[0], note_region, NULL), HSA_STATUS_INFO_BREAK);
    for (int i = 0; i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, argv[1]) == 0) {
            scenarios[i].run(count);
            return 0;
        }
    }
    fprintf(stderr, "there is no scenario %s\n", argv[1]);
    return 1;
}
