/* Programs, code objects and executables. */
#include "support.h"

#include <hsa/hsa_ext_image.h>

static hsa_ext_program_t user_program(void) {
    hsa_ext_program_t program = new_program(module("user.brig"));
    OK(hsa_ext_program_add_module(program, module("functions.brig")));
    return program;
}

static uint64_t *variable(hsa_executable_t executable, const char *name) {
    hsa_executable_symbol_t symbol;
    uint64_t *address;
    OK(hsa_executable_get_symbol_by_name(executable, name, agents, &symbol));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address));
    return address;
}

static hsa_status_t provide(size_t size, hsa_callback_data_t unused, void **address) {
    *address = malloc(size);
    return HSA_STATUS_SUCCESS;
}

/* Serializes code and makes a reader of it, by way of a file or not. */
static hsa_code_object_reader_t reader_of(hsa_code_object_t code, FILE *file) {
    hsa_code_object_reader_t reader;
    void *bytes;
    size_t size;
    OK(hsa_code_object_serialize(code, provide, (hsa_callback_data_t){0}, NULL, &bytes, &size));
    FAILS(hsa_code_object_deserialize(bytes, size / 2, NULL, &code), INVALID_CODE_OBJECT);
    if (file) {
        TRUE(fwrite(bytes, size, 1, file) == 1 && fflush(file) == 0);
        OK(hsa_code_object_reader_create_from_file(fileno(file), &reader));
    } else {
        OK(hsa_code_object_reader_create_from_memory(bytes, size, &reader));
    }
    free(bytes);
    return reader;
}

static hsa_status_t count_symbol(hsa_executable_t executable, hsa_executable_symbol_t symbol, void *count) {
    ++*(int *)count;
    return HSA_STATUS_SUCCESS;
}

SCENARIO(modules_code_objects_and_the_host_are_linked) {
    static const uint64_t factor = 10;
    uint64_t from_host[] = {0, 3};
    uint32_t problem;
    hsa_executable_t executable = new_executable();
    hsa_code_object_reader_t user = reader_of(finalize(user_program()), tmpfile());
    hsa_code_object_reader_t total = reader_of(finalize(new_program(module("total.brig"))), NULL);
    OK(hsa_executable_global_variable_define(executable, "&from_host", from_host));
    for (int i = 0; i < agent_count; i++) {
        OK(hsa_executable_load_agent_code_object(executable, agents[i], user, NULL, NULL));
        OK(hsa_executable_readonly_variable_define(executable, agents[i], "&factor", (void *)&factor));
    }
    FAILS(hsa_executable_freeze(executable, NULL), VARIABLE_UNDEFINED);
    OK(hsa_executable_validate(executable, &problem));
    TRUE(problem);
    OK(hsa_executable_load_program_code_object(executable, total, NULL, NULL));
    FAILS(hsa_executable_global_variable_define(executable, "&total", from_host), VARIABLE_ALREADY_DEFINED);
    EQUAL(WORD(variable(executable, "&total")), 0);
    OK(hsa_executable_freeze(executable, NULL));
    OK(hsa_code_object_reader_destroy(user));
    FAILS(hsa_code_object_reader_destroy(user), INVALID_CODE_OBJECT_READER);

    EQUAL(*variable(executable, "&functions::&own"), 6);
    *variable(executable, "&user::&own") += 1;
    for (int i = 0; i < agent_count; i++) {
        OK(run(kernel_of(executable, agents[i], "&use"), 1, (uint64_t[4]){0}));
    }
    EQUAL(*variable(executable, "&total"), 1000 + agent_count * 2 * (3 * 10 + 6));
    int shared = 0;
    OK(hsa_executable_iterate_program_symbols(executable, count_symbol, &shared));
    EQUAL(shared, 4);
    hsa_executable_symbol_t symbol;
    FAILS(hsa_executable_get_symbol_by_name(executable, "&own", agents, &symbol), INVALID_SYMBOL_NAME);
    OK(hsa_executable_get_symbol_by_name(executable, "&total", NULL, &symbol));
    OK(hsa_executable_destroy(executable));
    FAILS(hsa_executable_symbol_get_info(symbol, 0, &problem), INVALID_EXECUTABLE_SYMBOL);
}

SCENARIO(finalizing_fails_with_a_reason) {
    hsa_code_object_t code;
    hsa_ext_control_directives_t directives = {.max_flat_workgroup_size = 65};
    hsa_ext_program_t program = new_program(module("user.brig"));
    EQUAL(try_finalize(program, directives, &code), HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED);
    OK(hsa_ext_program_add_module(program, module("functions.brig")));
    EQUAL(hsa_ext_program_add_module(program, module("functions.brig")), HSA_EXT_STATUS_ERROR_SYMBOL_MISMATCH);
    EQUAL(hsa_ext_program_add_module(program, NULL), HSA_EXT_STATUS_ERROR_INVALID_MODULE);
    EQUAL(hsa_ext_program_add_module(program, calloc(1, 200)), HSA_EXT_STATUS_ERROR_INVALID_MODULE);
    OK(try_finalize(program, directives, &code));
    directives.control_directives_mask = 1 << 5;
    EQUAL(try_finalize(program, directives, &code), HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH);
    directives.max_flat_workgroup_size = 32;
    OK(try_finalize(program, directives, &code));
}

/* Without the library's own code, whose pages come in as they are first used. */
static long resident_kib(void) {
    long pages, of_files;
    FILE *file = fopen("/proc/self/statm", "r");
    EQUAL(fscanf(file, "%*d %ld %ld", &pages, &of_files), 2);
    fclose(file);
    return (pages - of_files) * 4;
}

SCENARIO(cycles_do_not_grow_memory) {
    hsa_ext_module_t modules[] = {module("user.brig"), module("functions.brig"), module("total.brig")};
    long settled = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t *factor = allocate(8), *from_host = malloc(16);
        *factor = 2, from_host[1] = i;
        hsa_ext_program_t program = new_program(modules[0]);
        OK(hsa_ext_program_add_module(program, modules[1]));
        OK(hsa_ext_program_add_module(program, modules[2]));
        hsa_code_object_t code = finalize(program);
        hsa_executable_t executable = new_executable();
        OK(hsa_executable_load_code_object(executable, agents[0], code, NULL));
        OK(hsa_executable_global_variable_define(executable, "&from_host", from_host));
        OK(hsa_executable_readonly_variable_define(executable, agents[0], "&factor", factor));
        OK(hsa_executable_freeze(executable, NULL));
        OK(run(kernel_of(executable, agents[0], "&use"), 1, (uint64_t[4]){0}));
        EQUAL(*variable(executable, "&total"), 1000 + 2 * (2 * i + 5));
        OK(hsa_executable_destroy(executable));
        OK(hsa_code_object_destroy(code));
        OK(hsa_memory_free(factor));
        free(from_host);
        settled = i == count / 10 ? resident_kib() : settled;
    }
    printf("%ld KiB resident after a tenth, %ld KiB at the end\n", settled, resident_kib());
    TRUE(resident_kib() < settled + 512);
}
