/* HSA's finalizer extension, version 1.0, which compiles BRIG modules into code objects. */
#ifndef NYUZI_HSA_EXT_FINALIZE_H
#define NYUZI_HSA_EXT_FINALIZE_H

#include "hsa.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    HSA_EXT_STATUS_ERROR_INVALID_PROGRAM = 0x2000,
    HSA_EXT_STATUS_ERROR_INVALID_MODULE = 0x2001,
    HSA_EXT_STATUS_ERROR_INCOMPATIBLE_MODULE = 0x2002,
    HSA_EXT_STATUS_ERROR_MODULE_ALREADY_INCLUDED = 0x2003,
    HSA_EXT_STATUS_ERROR_SYMBOL_MISMATCH = 0x2004,
    HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED = 0x2005,
    HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH = 0x2006
};

/* The first byte of a BRIG file in memory. */
typedef struct BrigModuleHeader *BrigModule_t;
typedef BrigModule_t hsa_ext_module_t;

typedef struct hsa_ext_program_s { uint64_t handle; } hsa_ext_program_t;

typedef enum {
    HSA_EXT_PROGRAM_INFO_MACHINE_MODEL = 0, /* hsa_machine_model_t */
    HSA_EXT_PROGRAM_INFO_PROFILE = 1, /* hsa_profile_t */
    HSA_EXT_PROGRAM_INFO_DEFAULT_FLOAT_ROUNDING_MODE = 2 /* hsa_default_float_rounding_mode_t */
} hsa_ext_program_info_t;

typedef enum {
    HSA_EXT_FINALIZER_CALL_CONVENTION_AUTO = -1
} hsa_ext_finalizer_call_convention_t;

/* Promises about all dispatches, which must agree with a kernel's own. A field counts only if
 * its bit is set in the first, so all zeros promise nothing. */
typedef struct hsa_ext_control_directives_s {
    uint64_t control_directives_mask;
    uint16_t break_exceptions_mask; /* bit 1 */
    uint16_t detect_exceptions_mask; /* bit 2 */
    uint32_t max_dynamic_group_size; /* bit 3 */
    uint64_t max_flat_grid_size; /* bit 4 */
    uint32_t max_flat_workgroup_size; /* bit 5 */
    uint32_t reserved1;
    uint64_t required_grid_size[3]; /* bit 7 */
    hsa_dim3_t required_workgroup_size; /* bit 8 */
    uint8_t required_dim; /* bit 6 */
    uint8_t reserved2[75];
} hsa_ext_control_directives_t;

hsa_status_t hsa_ext_program_create(
    hsa_machine_model_t model, hsa_profile_t profile, hsa_default_float_rounding_mode_t rounding,
    const char *options, hsa_ext_program_t *program);
hsa_status_t hsa_ext_program_destroy(hsa_ext_program_t program);

/* The module must have the program's machine model and profile. */
hsa_status_t hsa_ext_program_add_module(hsa_ext_program_t program, hsa_ext_module_t module);

hsa_status_t hsa_ext_program_iterate_modules(
    hsa_ext_program_t program,
    hsa_status_t (*visit)(hsa_ext_program_t program, hsa_ext_module_t module, void *data),
    void *data);
hsa_status_t hsa_ext_program_get_info(
    hsa_ext_program_t program, hsa_ext_program_info_t attribute, void *value);

/* Links the modules and compiles them. The options are `--exact-addresses` and `--relaxed-math`. */
hsa_status_t hsa_ext_program_finalize(
    hsa_ext_program_t program, hsa_isa_t isa, int32_t call_convention,
    hsa_ext_control_directives_t directives, const char *options, hsa_code_object_type_t type,
    hsa_code_object_t *code);

/* What hsa_system_get_extension_table fills in. */
#define hsa_ext_finalizer_1_00
typedef struct hsa_ext_finalizer_1_00_pfn_s {
    hsa_status_t (*hsa_ext_program_create)(
        hsa_machine_model_t model, hsa_profile_t profile,
        hsa_default_float_rounding_mode_t rounding, const char *options,
        hsa_ext_program_t *program);
    hsa_status_t (*hsa_ext_program_destroy)(hsa_ext_program_t program);
    hsa_status_t (*hsa_ext_program_add_module)(hsa_ext_program_t program, hsa_ext_module_t module);
    hsa_status_t (*hsa_ext_program_iterate_modules)(
        hsa_ext_program_t program,
        hsa_status_t (*visit)(hsa_ext_program_t program, hsa_ext_module_t module, void *data),
        void *data);
    hsa_status_t (*hsa_ext_program_get_info)(
        hsa_ext_program_t program, hsa_ext_program_info_t attribute, void *value);
    hsa_status_t (*hsa_ext_program_finalize)(
        hsa_ext_program_t program, hsa_isa_t isa, int32_t call_convention,
        hsa_ext_control_directives_t directives, const char *options, hsa_code_object_type_t type,
        hsa_code_object_t *code);
} hsa_ext_finalizer_1_00_pfn_t;

#ifdef __cplusplus
}
#endif

#endif
