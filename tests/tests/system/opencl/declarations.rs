//! What the source says about a kernel's arguments reaches the host.

use hsa_runtime::{AddressSpace, Argument, CodeObject, Program, args};

use super::compile;
use crate::common::{dispatch, start};

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn declarations_survive_brig_and_code_objects() {
    use AddressSpace::*;
    let source = "typedef float real; typedef short2 Pair; typedef struct { long a; char b; } Record;
        kernel void k(global const real *restrict in, local uchar3 *pixels, constant Record *table,
            global volatile int *flag, global void *any, global Pair *pairs, ulong count, Record record) {}";
    let brig = opencl::Compiler::new().compile("k.cl", source.as_bytes());
    let runtime = start("default");
    let mut program = Program::new();
    program
        .add_module("k.brig", brig.unwrap().to_brig())
        .unwrap();
    let code = program
        .finalize(&runtime.agent().finalize_options())
        .unwrap();
    let code = CodeObject::from_elf(&code.to_elf()).unwrap();
    let executable = runtime.agent().load(&code).unwrap();

    let expected = [
        (Global, "real*", Some("f32"), 1, 4, [true, true, false]),
        (Local, "uchar3*", Some("u8"), 3, 4, [false; 3]),
        (Constant, "Record*", None, 0, 8, [true, false, false]),
        (Global, "int*", Some("s32"), 1, 4, [false, false, true]),
        (Global, "void*", None, 0, 1, [false; 3]),
        (Global, "Pair*", Some("s16"), 2, 4, [false; 3]),
        (Private, "ulong", Some("u64"), 1, 8, [false; 3]),
        (Private, "Record", None, 0, 8, [false; 3]),
    ];
    let found = executable.kernels()[0]
        .parameters()
        .iter()
        .map(|parameter| {
            let it = parameter.declaration().unwrap();
            (
                it.address_space,
                it.type_name.as_str(),
                it.element.as_deref(),
                it.vector_length,
                it.alignment,
                [it.is_const, it.is_restrict, it.is_volatile],
            )
        });
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn local_arguments_are_aligned_for_their_types() {
    let source = "typedef struct __attribute__((aligned(256))) { char c; } Page;
        kernel void k(global uint *out, local char *bytes, local float16 *floats, local char *more,
                local long16 *longs, local Page *page) {
            volatile size_t addresses[] = { (size_t)floats, (size_t)longs, (size_t)page };
            out[0] = addresses[0] % 64; out[1] = addresses[1] % 128; out[2] = addresses[2] % 256;
        }";
    let runtime = start("default");
    let executable = compile(&runtime, source);
    let out = runtime.buffer_from(&[1_u32; 3]).unwrap();
    let [a, b, c, d, e] = [3, 64, 1, 128, 256].map(Argument::group_memory);
    dispatch(
        &runtime,
        &executable.kernels()[0],
        1,
        &args![&out, a, b, c, d, e],
    );
    assert_eq!(out.to_vec(), [0; 3]);
}
