//! Kernels in OpenCL C and SPIR-V. The command's tests run those of `tests/opencl`.

mod checks;
mod declarations;
mod groups;
mod images;
mod language;
mod linking;
mod locations;
mod math;
mod relaxed;
mod spirv;
mod spirv_features;
mod vector_elements;

use hsa_runtime::{Checks, Executable, Instruments, Mode, Runtime, args};
use opencl::Compiler;

use crate::common::{dispatch, start};

fn compile(runtime: &Runtime, source: &str) -> Executable {
    runtime.agent().compile("k.cl", source).unwrap()
}

fn start_with_checks() -> Runtime {
    let mut instruments = Instruments::default();
    instruments.checks = Checks::ALL;
    Runtime::builder().instruments(instruments).start().unwrap()
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn the_workloads_take_about_the_cycles_of_their_hsail() {
    let runtime = Runtime::builder().mode(Mode::Timed).start().unwrap();
    for workload in workloads::ALL {
        let size: &[u32] = if workload.sides().len() == 1 {
            &[8192]
        } else {
            &[256, 32, 24]
        };
        let [hsail, opencl] = [false, true].map(|is_in_opencl| {
            let statistics = workload
                .with_size(size)
                .with_opencl(is_in_opencl)
                .run(&runtime)
                .unwrap();
            statistics.timing.unwrap().cycles()
        });
        assert!(
            opencl * 100 <= hsail * 115,
            "{}: {opencl} against {hsail}",
            workload.name()
        );
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn printf_formats_as_c_does() {
    let cases = [
        (
            r#""%d %i %u %5d|%-5d|%05d %+d %.3d %%", -1, 2, -1, 3, 4, -5, 6, 7"#,
            "-1 2 4294967295     3|4    |-0005 +6 007 %",
        ),
        (
            r#""%x %#X %#o %hhd %lu %c", 255, 255, 8, (char)-3, -1UL, 'z'"#,
            "ff 0XFF 010 -3 18446744073709551615 z",
        ),
        (
            r#""%f %.0f %#.0f %8.2f %e %.1E", 0.5f, 2.5, 3.0, -1.005, 1234.5, 1e-100"#,
            "0.500000 2 3.    -1.00 1.234500e+03 1.0E-100",
        ),
        (
            r#""%g %g %g %g %#g %G", 100000.0, 1e6, 0.0001, 0.0, 1.5, 1.25e-5"#,
            "100000 1e+06 0.0001 0 1.50000 1.25E-05",
        ),
        (
            r#""%a %.1a %A %05f %F", 1.0, 1.97, -0.375, INFINITY, NAN"#,
            "0x1p+0 0x2.0p+0 -0X1.8P-2   inf NAN",
        ),
        (
            r#""%s|%5.2s|%-4s|", n ? "yes" : "no", "abc", "é""#,
            "yes|   ab|é  |",
        ),
        (
            r#""%v3hld %.1v2hlf %#v2hhx", (int3)(1, -2, 3), (float2)(n, 0.25f), (uchar2)(250, 1)"#,
            "1,-2,3 1.0,0.2 0xfa,0x1",
        ),
        (r#""plain\n""#, "plain\n"),
    ];
    let calls: String = cases
        .iter()
        .map(|(call, _)| format!("printf({call}); printf(\"\\n\");"))
        .collect();
    let runtime = start("default");
    let source = format!(
        "kernel void formats(int n) {{ {calls} }}
        kernel void flood(global int *lost) {{ if (printf(\"%d,\", 1)) atomic_inc(lost); }}"
    );
    let executable = compile(&runtime, &source);
    let lost = runtime.buffer::<u32>(1).unwrap();
    dispatch(
        &runtime,
        &executable.kernel("flood").unwrap(),
        50_000,
        &args![&lost],
    );
    let text = executable.take_printed();
    assert_eq!(
        text.matches("1,").count() + lost.to_vec()[0] as usize,
        50_000
    );
    assert!(lost.to_vec()[0] > 0 && text.ends_with("the rest is lost]\n"));

    dispatch(
        &runtime,
        &executable.kernel("formats").unwrap(),
        1,
        &args![1],
    );
    assert_eq!(
        executable.take_printed(),
        String::from_iter(cases.map(|(_, text)| format!("{text}\n")))
    );
    assert_eq!(executable.take_printed(), "");
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn what_is_not_supported_is_named_with_its_line() {
    for (source, phrases) in [
        (
            "\n\nint f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2) + 1; }\nkernel void k(global int *o) { *o = f(*o); }",
            ["k.cl:3:", "recursion"],
        ),
        (
            "\nkernel void k() { lost = 1; }",
            ["k.cl:2:19", "undeclared identifier"],
        ),
    ] {
        let message = Compiler::new()
            .compile("k.cl", source.as_bytes())
            .unwrap_err()
            .to_string();
        assert!(
            phrases.iter().all(|phrase| message.contains(phrase)),
            "{message}"
        );
    }
}

/// Each body computes `o[i]`, as the function does.
#[test]
#[ignore = "needs clang and llvm-spirv"]
fn what_the_optimiser_brings_in_keeps_its_meaning() {
    type Expected = fn(u32) -> u32;
    let cases: [(&str, Expected); 4] = [
        ("o[i] = (ulong)(i << 14) * (i << 12) > UINT_MAX;", |i| {
            (i >= 8).into()
        }),
        (
            "ulong x = (ulong)(i + 1) << 30; o[i] = x << 1 > ULONG_MAX / x;",
            |i| (i >= 2).into(),
        ),
        (
            "switch (i & 3) { case 0: o[i] = 5; break; case 2: o[i] = i * i; break; case 3: o[i] = 99 / i; }",
            |i| [5, 0, i * i, 99 / i.max(1)][i as usize & 3],
        ),
        (
            "global uint2 *v = (global uint2 *)o + i / 2; if (i & 1) v->y = i; else v->x = i;",
            |i| i,
        ),
    ];
    let runtime = start("default");
    for (body, expected) in cases {
        let source =
            format!("kernel void k(global uint *o) {{ uint i = get_global_id(0); {body} }}");
        let module = Compiler::new().compile("k.cl", source.as_bytes()).unwrap();
        assert!(
            !module.to_string().contains("private"),
            "not optimised: {body}"
        );
        let executable = runtime.agent().compile("k.brig", module.to_brig()).unwrap();
        let out = runtime.buffer::<u32>(32).unwrap();
        dispatch(&runtime, &executable.kernels()[0], 32, &args![&out]);
        assert_eq!(
            out.to_vec(),
            Vec::from_iter((0..32).map(expected)),
            "{body}"
        );
    }
}

/// More values of each kind are alive than HSAIL has registers for.
#[test]
#[ignore = "needs clang and llvm-spirv"]
fn values_beyond_the_registers_are_spilled() {
    let each = |line: &dyn Fn(u64) -> String| String::from_iter((0..44).map(line));
    let loads = each(&|i| format!("uint16 a{i} = in[{i}];"));
    let tests = String::from_iter((0..140).map(|i| format!("bool b{i} = flags[{i}] > 70;")));
    let sums = each(&|i| format!("sum ^= a{i} * {};", i + 1));
    let counts = String::from_iter((0..140).map(|i| format!("if (b{i}) flags[{i}] = 1;")));
    let source = format!(
        "kernel void k(global uint16 *in, volatile global uint *flags) {{
            {loads} {tests} barrier(CLK_GLOBAL_MEM_FENCE); uint16 sum = 0; {sums} {counts} *in = sum;
        }}"
    );
    let module = Compiler::new().compile("k.cl", source.as_bytes()).unwrap();
    assert!(module.to_string().contains("st_spill"));
    let runtime = start("default");
    let [values, flags] =
        [44 * 16, 140].map(|count| runtime.buffer_from(&Vec::from_iter(0_u32..count)).unwrap());
    let executable = runtime.agent().compile("k.brig", module.to_brig()).unwrap();
    dispatch(
        &runtime,
        &executable.kernels()[0],
        1,
        &args![&values, &flags],
    );
    let sum = |lane: u32| (0..44).fold(0, |sum, i| sum ^ ((16 * i + lane) * (i + 1)));
    assert_eq!(values.to_vec()[..16], Vec::from_iter((0..16).map(sum)));
    assert_eq!(
        flags.to_vec(),
        Vec::from_iter((0..140).map(|i| if i > 70 { 1 } else { i }))
    );
}
