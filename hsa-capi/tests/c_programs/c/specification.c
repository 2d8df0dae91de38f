/* What the specification says of executables with several code objects, of agents and of regions. */
#include "support.h"

#include <hsa/hsa_ext_image.h>

static hsa_status_t add(hsa_executable_t executable, hsa_agent_t agent, const char *name) {
    return hsa_executable_load_code_object(executable, agent, finalize(new_program(module(name))), "");
}

static uint64_t value_of(hsa_executable_t executable, hsa_agent_t agent, const char *name, int attribute) {
    hsa_executable_symbol_t symbol;
    uint64_t value;
    OK(hsa_executable_get_symbol_by_name(executable, name, &agent, &symbol));
    OK(hsa_executable_symbol_get_info(symbol, attribute, &value));
    return value;
}

static hsa_executable_t rounding_by(hsa_default_float_rounding_mode_t rounding) {
    hsa_executable_t executable;
    OK(hsa_executable_create_alt(HSA_PROFILE_FULL, rounding, "", &executable));
    return executable;
}

static uint32_t problem_of(hsa_executable_t executable) {
    uint32_t problem;
    OK(hsa_executable_freeze(executable, ""));
    OK(hsa_executable_validate(executable, &problem));
    return problem;
}

SCENARIO(a_kernel_calls_the_indirect_functions_of_all_code_objects) {
    const char *names[] = {"caller.brig", "callee.brig"};
    for (int first = 0; first < 2; first++) {
        hsa_executable_t executable = new_executable();
        for (int i = 0; i < 2 * agent_count; i++) {
            OK(add(executable, agents[i % agent_count], names[(first + i / agent_count) % 2]));
        }
        EQUAL(problem_of(executable), 0);
        int address = HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS;
        int handle = HSA_EXECUTABLE_SYMBOL_INFO_INDIRECT_FUNCTION_OBJECT;
        *(uint32_t *)value_of(executable, agents[0], "&base", address) += 30;
        for (int i = 0; i < agent_count; i++) {
            uint32_t out = 0;
            uint64_t call = kernel_of(executable, agents[i], "&call");
            OK(run(call, 1, (uint64_t[4]){value_of(executable, agents[i], "&one", handle), WORD(&out)}));
            EQUAL(out, 1);
            OK(run(call, 1, (uint64_t[4]){value_of(executable, agents[i], "&two", handle), WORD(&out)}));
            EQUAL(out, 42);
        }
        EQUAL(*(uint32_t *)value_of(executable, agents[0], "&calls", address), agent_count);
    }
}

SCENARIO(default_code_takes_the_rounding_of_its_executable) {
    hsa_executable_t executables[] = {rounding_by(HSA_DEFAULT_FLOAT_ROUNDING_MODE_ZERO),
                                      rounding_by(HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR), new_executable()};
    const uint32_t sums[] = {0x3f800000, 0x3f800001, 0x3f800001};
    OK(add(executables[0], agents[0], "zero.brig"));
    FAILS(add(executables[1], agents[0], "zero.brig"), INCOMPATIBLE_ARGUMENTS);
    for (int i = 0; i < 3; i++) {
        uint32_t out[2] = {0};
        OK(add(executables[i], agents[0], "caller.brig"));
        EQUAL(problem_of(executables[i]), 0);
        OK(run(kernel_of(executables[i], agents[0], "&round"), 1, (uint64_t[4]){WORD(out), 0x33ffffff}));
        EQUAL(out[0], sums[i]);
        EQUAL(out[1], sums[i]);
    }
}

SCENARIO(validation_finds_what_does_not_fit) {
    const char *misfits[] = {"misfit.brig", "zero.brig"};
    for (int i = 0; i < 2; i++) {
        hsa_executable_t executable = new_executable();
        OK(add(executable, agents[0], misfits[i]));
        OK(add(executable, agents[0], "caller.brig"));
        TRUE(problem_of(executable));
    }
    static uint32_t words[2];
    hsa_executable_t executable = new_executable();
    OK(add(executable, agents[0], "callee.brig"));
    OK(hsa_executable_global_variable_define(executable, "&base", (char *)words + 1));
    TRUE(problem_of(executable));
}

static hsa_status_t note_last(hsa_agent_t agent, void *last) {
    *(hsa_agent_t *)last = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_segment(hsa_region_t found, void *segments) {
    hsa_region_segment_t segment;
    size_t size;
    uint32_t per_group;
    OK(hsa_region_get_info(found, HSA_REGION_INFO_SEGMENT, &segment));
    OK(hsa_region_get_info(found, HSA_REGION_INFO_SIZE, &size));
    OK(hsa_region_get_info(found, HSA_REGION_INFO_ALLOC_MAX_PRIVATE_WORKGROUP_SIZE, &per_group));
    TRUE(size >= 256 && (segment != HSA_REGION_SEGMENT_PRIVATE || per_group >= 65536));
    if (segment != HSA_REGION_SEGMENT_GLOBAL) {
        void *block;
        FAILS(hsa_memory_allocate(found, 8, &block), INVALID_ALLOCATION);
    }
    *(unsigned *)segments |= 1 << segment;
    return HSA_STATUS_SUCCESS;
}

static unsigned segments_of(hsa_agent_t agent) {
    unsigned segments = 0;
    OK(hsa_agent_iterate_regions(agent, note_segment, &segments));
    return segments;
}

SCENARIO(the_cpu_is_the_last_agent_and_has_only_global_regions) {
    hsa_agent_t cpu;
    hsa_device_type_t device;
    hsa_agent_feature_t features;
    hsa_queue_t *queue;
    OK(hsa_iterate_agents(note_last, &cpu));
    OK(hsa_agent_get_info(cpu, HSA_AGENT_INFO_DEVICE, &device));
    OK(hsa_agent_get_info(cpu, HSA_AGENT_INFO_FEATURE, &features));
    EQUAL(device, HSA_DEVICE_TYPE_CPU);
    EQUAL(features, 0);
    EQUAL(segments_of(cpu), 1 << HSA_REGION_SEGMENT_GLOBAL);
    EQUAL(segments_of(agents[0]), 0xf);
    FAILS(hsa_queue_create(cpu, 8, HSA_QUEUE_TYPE_MULTI, NULL, NULL, -1, -1, &queue), INVALID_QUEUE_CREATION);
    FAILS(add(new_executable(), cpu, "zero.brig"), INCOMPATIBLE_ARGUMENTS);
}

/* Programs read a name into as many bytes as its length, and an image's limit into 32 bits. */
SCENARIO(attributes_fill_what_existing_programs_provide) {
    hsa_isa_t isa;
    uint32_t length, width[2] = {1, 1};
    size_t alignment = SIZE_MAX;
    char name[64];
    memset(name, 'x', sizeof name);
    OK(hsa_agent_get_info(agents[0], HSA_AGENT_INFO_ISA, &isa));
    OK(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH, &length));
    OK(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
    TRUE(name[length - 1] == 0 && name[length] == 'x');
    OK(hsa_agent_get_info(agents[0], (int)HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS, width));
    TRUE(width[0] == 16384 && width[1] == 1);
    OK(hsa_agent_get_info(agents[0], (int)HSA_EXT_AGENT_INFO_IMAGE_LINEAR_ROW_PITCH_ALIGNMENT, &alignment));
    EQUAL(alignment, 1);
}
