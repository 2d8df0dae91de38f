/* Adds two vectors with the standard HSA API:
 *
 *     nyuzi-hsa asm vector_add.hsail -o vector_add.brig
 *     cc vector_add.c $(pkg-config --cflags --libs hsa-runtime64) -o vector_add
 *     ./vector_add vector_add.brig
 */
#include <stdio.h>
#include <stdlib.h>

#include <hsa/hsa.h>
#include <hsa/hsa_ext_finalize.h>

enum { LENGTH = 1000 };

static void check(hsa_status_t status) {
    if (status != HSA_STATUS_SUCCESS && status != HSA_STATUS_INFO_BREAK) {
        const char *text = "the runtime did not start";
        hsa_status_string(status, &text);
        fprintf(stderr, "%s\n", text);
        exit(1);
    }
}

static void on_queue_error(hsa_status_t status, hsa_queue_t *queue, void *data) {
    (void)queue, (void)data;
    check(status);
}

static void *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    void *contents = size > 0 ? malloc(size) : NULL;
    if (!contents || fseek(file, 0, SEEK_SET) != 0 || fread(contents, size, 1, file) != 1) {
        fprintf(stderr, "cannot read %s\n", path);
        exit(1);
    }
    fclose(file);
    return contents;
}

static hsa_status_t find_kernel_agent(hsa_agent_t agent, void *found) {
    hsa_agent_feature_t features;
    check(hsa_agent_get_info(agent, HSA_AGENT_INFO_FEATURE, &features));
    *(hsa_agent_t *)found = agent;
    return features & HSA_AGENT_FEATURE_KERNEL_DISPATCH ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static hsa_status_t find_kernarg_region(hsa_region_t region, void *found) {
    uint32_t flags;
    check(hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
    *(hsa_region_t *)found = region;
    return flags & HSA_REGION_GLOBAL_FLAG_KERNARG ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

/* Compiles a BRIG module for an agent, and loads it. */
static hsa_executable_t load(hsa_agent_t agent, void *brig) {
    hsa_isa_t isa;
    hsa_ext_program_t program;
    hsa_code_object_t code;
    hsa_executable_t executable;
    hsa_ext_control_directives_t no_directives = {0};
    check(hsa_agent_get_info(agent, HSA_AGENT_INFO_ISA, &isa));
    check(hsa_ext_program_create(HSA_MACHINE_MODEL_LARGE, HSA_PROFILE_FULL,
                                 HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, NULL, &program));
    check(hsa_ext_program_add_module(program, brig));
    check(hsa_ext_program_finalize(program, isa, 0, no_directives, NULL,
                                   HSA_CODE_OBJECT_TYPE_PROGRAM, &code));
    check(hsa_ext_program_destroy(program));
    check(hsa_executable_create(HSA_PROFILE_FULL, HSA_EXECUTABLE_STATE_UNFROZEN, NULL, &executable));
    check(hsa_executable_load_code_object(executable, agent, code, NULL));
    check(hsa_executable_freeze(executable, NULL));
    check(hsa_code_object_destroy(code));
    return executable;
}

/* Runs a kernel over LENGTH work-items, and waits for it. The queue must be empty. */
static void dispatch(hsa_queue_t *queue, hsa_executable_symbol_t kernel, void *arguments) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    hsa_kernel_dispatch_packet_t *packet = queue->base_address;
    packet += index % queue->size;
    packet->setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS;
    packet->grid_size_x = LENGTH;
    packet->workgroup_size_x = 256;
    packet->grid_size_y = packet->workgroup_size_y = 1;
    packet->grid_size_z = packet->workgroup_size_z = 1;
    packet->kernarg_address = arguments;
    check(hsa_executable_symbol_get_info(kernel, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                         &packet->kernel_object));
    check(hsa_executable_symbol_get_info(
        kernel, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &packet->group_segment_size));
    check(hsa_executable_symbol_get_info(kernel,
                                         HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
                                         &packet->private_segment_size));
    hsa_signal_t done;
    check(hsa_signal_create(1, 0, NULL, &done));
    packet->completion_signal = done;

    /* The header goes last, as it hands the packet over. */
    uint16_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH << HSA_PACKET_HEADER_TYPE |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_ACQUIRE_FENCE_SCOPE |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_RELEASE_FENCE_SCOPE;
    __atomic_store_n(&packet->header, header, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED) != 0) {
    }
    check(hsa_signal_destroy(done));
}

int main(int argc, char **argv) {
    void *brig = read_file(argc > 1 ? argv[1] : "vector_add.brig");
    hsa_agent_t agent;
    hsa_region_t region;
    hsa_queue_t *queue;
    hsa_executable_symbol_t kernel;
    check(hsa_init());
    check(hsa_iterate_agents(find_kernel_agent, &agent));
    check(hsa_agent_iterate_regions(agent, find_kernarg_region, &region));
    check(hsa_queue_create(agent, 64, HSA_QUEUE_TYPE_SINGLE, on_queue_error, NULL, UINT32_MAX,
                           UINT32_MAX, &queue));
    check(hsa_executable_get_symbol_by_name(load(agent, brig), "&vector_add", &agent, &kernel));

    /* Kernels reach any memory of the process: here static data, the stack and the heap. */
    static uint32_t a[LENGTH];
    uint32_t b[LENGTH];
    uint32_t *sum = calloc(LENGTH, sizeof *sum);
    for (uint32_t i = 0; i < LENGTH; i++) {
        a[i] = i, b[i] = 10 * i;
    }
    void **arguments;
    check(hsa_memory_allocate(region, 3 * sizeof *arguments, (void **)&arguments));
    arguments[0] = a, arguments[1] = b, arguments[2] = sum;
    dispatch(queue, kernel, arguments);
    printf("%u %u %u ... %u\n", sum[0], sum[1], sum[2], sum[LENGTH - 1]);

    check(hsa_shut_down());
    free(sum);
    free(brig);
    return 0;
}
