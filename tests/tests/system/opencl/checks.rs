//! The checks see what OpenCL C says, and not what `clang` makes of it.

use hsa_runtime::{Check, Grid, args};

/// The kind and line of each finding. The body begins on line 4.
fn findings(body: &str) -> Vec<(Check, u32)> {
    let source = format!(
        "typedef struct {{ char tag; int value; }} Padded;
        constant int one = 1, two = 2; int set(int x) {{ int y = x; return y; }} int unset(int x) {{ int y; return x + y; }}
        kernel void k(global int *o) {{ int i = get_local_id(0); local int a[32], b[32], flag;
        {body} }}"
    );
    let runtime = super::start_with_checks();
    let executable = runtime.agent().compile("k.cl", source).unwrap();
    let (out, queue) = (
        runtime.buffer::<u32>(64).unwrap(),
        runtime.agent().queue().unwrap(),
    );
    let grid = Grid::new([32]).with_group([32]);
    queue
        .dispatch(&executable.kernels()[0], grid, &args![&out])
        .unwrap();
    Vec::from_iter(runtime.findings().iter().map(|it| (it.kind, it.place.line)))
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn mistakes_that_an_optimiser_would_hide_are_found() {
    for (kind, body) in [
        (Check::Uninitialized, "int sum;\n sum += i; o[i] = sum;"),
        (
            Check::Barrier,
            "if (i < 16)\n barrier(CLK_LOCAL_MEM_FENCE);\n else barrier(CLK_LOCAL_MEM_FENCE); o[i] = 1;",
        ),
        (
            Check::Bounds,
            "int x[2] = { 0 }, y[2] = { 0 };\n x[i % 3] = 1; o[i] = x[0] + y[0];",
        ),
        (
            Check::Bounds,
            "b[i] = 0; barrier(CLK_LOCAL_MEM_FENCE);\n a[i + 1] = 1; o[i] = b[31];",
        ),
        (Check::Race, "volatile global int *v = o;\n *v = i;"),
        (
            Check::Race,
            "a[i] = i; barrier(CLK_LOCAL_MEM_FENCE); a[i] = 1; mem_fence(CLK_LOCAL_MEM_FENCE);\n o[i] = a[i ^ 1];",
        ),
    ] {
        assert_eq!(findings(body), [(kind, 5)], "{body}");
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn correct_kernels_get_no_report() {
    for body in [
        "if (i == 0) flag = 3; o[i] = i == 0 ? flag : 0;",
        "Padded p; p.tag = 1; p.value = i; ((global Padded *)o)[i] = p;",
        "constant int *constant table[] = { &one, &two }; o[i] = *table[i & 1];",
        "global int2 *v = (global int2 *)o; if (i & 1) v[i / 2].y = 1; else v[i / 2].x = 2;",
        "float4 v; v.x = i; v.y = 2; o[i] = v.x * v.y;",
        "int3 v = (int3)(i); int3 w = v + 1; o[i] = w.z;",
    ] {
        assert_eq!(findings(body), [], "{body}");
    }
}

/// One function's variable must not seem to be set by what another has left on the stack.
#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_functions_variables_are_its_own() {
    let found = findings("o[i] = set(i); o[i] += unset(i);");
    assert_eq!(found, [(Check::Uninitialized, 2)]);
}
