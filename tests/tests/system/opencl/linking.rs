//! Files of OpenCL C use one another's functions and constants.

use hsa_runtime::{Executable, Program, Runtime, args};
use opencl::Compiler;

use crate::common::{dispatch, start};

fn link(runtime: &Runtime, files: &[(&str, &str)]) -> hsa_runtime::Result<Executable> {
    let mut program = Program::new();
    for (name, source) in files {
        program.add_module(name, source)?;
    }
    let agent = runtime.agent();
    agent.load(&program.finalize(&agent.finalize_options())?)
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn files_link_in_any_order() {
    let header = "inline int twice(int x) { return 2 * x; }
        typedef struct { int a, b; } Pair;
        extern constant int table[];
        int2 split(Pair p); int triple(int x); int from_hsail(int x);
        kernel void fill(global int *out);";
    let main = format!(
        "{header} kernel void k(global int *out) {{
            int i = get_global_id(0);
            printf(\"a\"); fill(out); printf(\"c\");
            int2 parts = split((Pair){{ twice(i), table[i] }});
            out[i] += parts.x + parts.y;
        }}"
    );
    let kernels = format!(
        "{header} constant int table[] = {{ 100, 200 }};
        kernel void fill(global int *out) {{ printf(\"b\"); out[get_global_id(0)] = twice(500); }}
        int2 split(Pair p) {{ return (int2)(triple(p.a), p.b); }}"
    );
    let library = format!("{header} int triple(int x) {{ return twice(x) + from_hsail(x); }}");
    let hsail = "module &h:1:0:$full:$large:$default;
        prog function &from_hsail(arg_u32 %y)(arg_u32 %x) {
            ld_arg_u32 $s0, [%x]; st_arg_u32 $s0, [%y]; ret;
        };";
    let mut files = [
        ("main.cl", &*main),
        ("kernels.cl", &kernels),
        ("library.cl", &library),
        ("h.hsail", hsail),
    ];
    let runtime = start("default");
    for _ in 0..2 {
        let executable = link(&runtime, &files).unwrap();
        let kernel = executable.kernel("k").unwrap();
        let out = runtime.buffer::<i32>(2).unwrap();
        dispatch(&runtime, &kernel, 1, &args![&out]);
        assert_eq!(executable.take_printed(), "abc");
        dispatch(&runtime, &kernel, 2, &args![&out]);
        assert_eq!(out.to_vec(), [1100, 1206]);
        files.reverse();
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_function_that_is_missing_doubled_or_different_is_named() {
    let caller = (
        "caller.cl",
        "int f(int);\nkernel void k(global int *o) { *o = f(1); }",
    );
    let callee = "int f(int x) { return x; }";
    let runtime = start("default");
    for (files, cause) in [
        (&[caller][..], "&f, which no module defines"),
        (&[caller, ("a.cl", callee), ("b.cl", callee)], "define &f"),
        (
            &[caller, ("a.cl", "int f(long x) { return x; }")],
            "declares &f differently",
        ),
    ] {
        let message = link(&runtime, files).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_module_has_each_function_once_and_nothing_unused() {
    let source = "constant int spare_table[] = { 1, 2 };
        float spare(float x) { return tgamma(x) + spare_table[(int)x]; }
        __attribute__((noinline)) int used(int x) { return x / 12345; }
        kernel void k(global int *o) { o[0] = used(o[1]) + used(o[2]); }";
    for is_for_checks in [false, true] {
        let module = Compiler::new()
            .for_checks(is_for_checks)
            .compile("k.cl", source.as_bytes());
        let text = module.unwrap().to_string();
        assert_eq!(text.matches("div_s32").count(), 1, "{text}");
        // For the checks, a pragma holds the whole source.
        let mut code = text.lines().filter(|it| !it.contains(r#""text", "k.cl""#));
        assert!(
            !code.any(|it| it.contains("spare") || it.contains("tgamma")),
            "{text}"
        );
    }
}
