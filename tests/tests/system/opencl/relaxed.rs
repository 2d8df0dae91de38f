//! The `native_` and `half_` functions, and relaxed programs, against the host's double precision.
//!
//! `MATH_CASES` sets the number of random arguments, and `--nocapture` shows the greatest errors.

use std::f64::consts::PI;
use std::fmt::Write;

use fastrand::Rng;
use hsa_runtime::{Executable, Platform, Program, Runtime, args};
use opencl::Compiler;

use crate::common::{dispatch, start_timed};

type Reference = fn(f64, f64) -> f64;

/// The call, the greatest size of x, the least result whose last place counts, and the bound in such
/// places. y is from -4 to 4. `@` stands for `native_`, or for nothing in a relaxed program.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, Reference, f64, f64, f64)] = &[
    ("@exp(x)", |x, _| x.exp(), 1.0, 0.0, 4.0),
    ("@exp(x)", |x, _| x.exp(), 80.0, 0.0, 80.0),
    ("@exp2(x)", |x, _| x.exp2(), 120.0, 0.0, 4.0),
    ("@exp10(x)", |x, _| 10_f64.powf(x), 1.0, 0.0, 6.0),
    ("@log(x)", |x, _| x.ln(), 1e30, 0.0, 4.0),
    ("@log2(x)", |x, _| x.log2(), 1e30, 0.0, 3.0),
    ("@log10(x)", |x, _| x.log10(), 1e30, 0.0, 5.0),
    ("@sin(x)", |x, _| x.sin(), PI, 0.5, 6.0),
    ("@cos(x)", |x, _| x.cos(), PI, 0.5, 6.0),
    ("@tan(x)", |x, _| x.tan(), 1.0, 0.5, 12.0),
    ("@powr(fabs(x), y)", |x, y| x.abs().powf(y), 100.0, 0.0, 100.0),
    ("@sqrt(x)", |x, _| x.sqrt(), 1e30, 0.0, 2.0),
    ("@rsqrt(x)", |x, _| x.sqrt().recip(), 1e30, 0.0, 2.0),
    ("native_recip(x)", |x, _| x.recip(), 1e30, 0.0, 2.0),
    ("native_divide(x, y)", |x, y| x / y, 1e20, 0.0, 3.0),
    ("pow(x, rint(y))", |x, y| x.powf(y.round_ties_even()), 100.0, 0.0, 100.0),
    ("(sincos(x, &y), y)", |x, _| x.cos(), PI, 0.5, 6.0),
    // This keeps its exact arithmetic.
    ("erf(x) + erfc(x)", |_, _| 1.0, 3.0, 0.0, 4.0),
];

/// OpenCL bounds these by 8192 units for any argument, but lets subnormal numbers be zeros.
const HALF_FUNCTIONS: [(&str, Reference); 9] = [
    ("half_exp(x)", |x, _| x.exp()),
    ("half_exp2(x)", |x, _| x.exp2()),
    ("half_exp10(x)", |x, _| 10_f64.powf(x)),
    ("half_log(x)", |x, _| x.ln()),
    ("half_log2(x)", |x, _| x.log2()),
    ("half_log10(x)", |x, _| x.log10()),
    ("half_recip(x)", |x, _| x.recip()),
    ("half_sqrt(x)", |x, _| x.sqrt()),
    ("half_rsqrt(x)", |x, _| x.sqrt().recip()),
];

fn case_count() -> usize {
    std::env::var("MATH_CASES").map_or(600, |it| it.parse().unwrap())
}

fn program(source: &str, relaxes_math: bool) -> Program {
    let mut compiler = Compiler::new();
    if relaxes_math {
        compiler.relax_math();
    }
    let mut program = Program::new();
    program.set_opencl_compiler(compiler);
    program.add_module("relaxed.cl", source).unwrap();
    program
}

/// A kernel `fN` for each call.
fn source_of(calls: impl Iterator<Item = String>) -> String {
    let mut source = String::new();
    for (index, call) in calls.enumerate() {
        let _ = writeln!(
            source,
            "kernel void f{index}(global float2 *all) {{
                float x = all[get_global_id(0)].x, y = all[get_global_id(0)].y;
                all[get_global_id(0)].x = {call};
            }}"
        );
    }
    source
}

fn load(runtime: &Runtime, program: &Program) -> Executable {
    let code = program.finalize(&runtime.agent().finalize_options());
    runtime.agent().load(&code.unwrap()).unwrap()
}

fn with_fpu(fpu: &str) -> Runtime {
    let platform = Platform::default().with_overrides([format!("fpu={fpu}")]);
    Runtime::with_platform(platform.unwrap()).unwrap()
}

/// The greatest error of kernel `index`, in last places of the result or of `least`, and its x.
fn greatest_error(
    (runtime, executable): (&Runtime, &Executable),
    index: usize,
    cases: &[[f32; 2]],
    reference: Reference,
    least: f64,
) -> (f64, f32) {
    let buffer = runtime.buffer_from(cases).unwrap();
    let kernel = executable.kernel(&format!("f{index}")).unwrap();
    dispatch(runtime, &kernel, cases.len() as u32, &args![&buffer]);
    let error = |(&[x, y], [ours, _]): (&[f32; 2], [f32; 2])| {
        let wanted = reference(x.into(), y.into());
        let is_flushed = ours == 0.0 && wanted.abs() < f32::MIN_POSITIVE.into();
        if ours == wanted as f32 || (ours.is_nan() && wanted.is_nan()) || is_flushed {
            return (0.0, x);
        }
        let size = wanted.abs().max(least).max(f32::MIN_POSITIVE.into());
        let error = (f64::from(ours) - wanted).abs() / (size.log2().floor() - 23.0).exp2();
        (if error.is_nan() { f64::INFINITY } else { error }, x)
    };
    let errors = cases.iter().zip(buffer.to_vec()).map(error);
    errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

/// Half are spread evenly up to `limit` in size, and half by their logarithm.
fn arguments(limit: f64) -> Vec<[f32; 2]> {
    let mut rng = Rng::with_seed(5);
    let case = |_| {
        let size = match rng.bool() {
            true => limit * rng.f64(),
            false => limit.powf(2.0 * rng.f64() - 1.0),
        };
        let x = if rng.u8(..4) == 0 { -size } else { size };
        [x as f32, (8.0 * rng.f64() - 4.0) as f32]
    };
    (0..case_count()).map(case).collect()
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn native_and_relaxed_functions_are_within_their_bounds() {
    let mut beyond = Vec::new();
    for (prefix, relaxes_math) in [("native_", false), ("", true)] {
        let calls = || FUNCTIONS.iter().map(|it| it.0.replace('@', prefix));
        let program = program(&source_of(calls()), relaxes_math);
        for fpu in ["ieee", "rtl"] {
            let runtime = with_fpu(fpu);
            let loaded = (&runtime, &load(&runtime, &program));
            for (index, call) in calls().enumerate() {
                let (_, reference, limit, least, bound) = FUNCTIONS[index];
                let (most, x) = greatest_error(loaded, index, &arguments(limit), reference, least);
                println!("{fpu} {call} up to {limit:e}, {relaxes_math}: {most:.1} at {x:e}");
                beyond.extend((most > bound).then_some((fpu, call)));
            }
        }
    }
    assert!(beyond.is_empty(), "beyond their bounds: {beyond:?}");
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn half_functions_are_within_their_bound_for_any_argument() {
    let edges = [
        0.0,
        1e-40,
        f32::MIN_POSITIVE,
        1.0,
        126.0,
        128.0,
        f32::MAX,
        f32::INFINITY,
    ];
    let near_edges = edges
        .into_iter()
        .flat_map(|it| [it.next_down(), it, it.next_up()]);
    let mut cases = Vec::from_iter(near_edges.flat_map(|it| [[it, 0.0], [-it, 0.0]]));
    let mut rng = Rng::with_seed(6);
    cases.extend((0..case_count()).map(|_| [f32::from_bits(rng.u32(..)), 0.0]));
    cases.extend(arguments(150.0));
    cases.push([f32::NAN, 0.0]);
    let calls = HALF_FUNCTIONS.iter().map(|it| it.0.to_owned());
    let program = program(&source_of(calls), false);
    for fpu in ["ieee", "rtl"] {
        let runtime = with_fpu(fpu);
        let loaded = (&runtime, &load(&runtime, &program));
        for (index, (call, reference)) in HALF_FUNCTIONS.into_iter().enumerate() {
            let (most, x) = greatest_error(loaded, index, &cases, reference, 0.0);
            println!("{fpu} {call}: {most:.1} at {x:e}");
            assert!(most <= 8192.0, "{fpu} {call}: {most} at {x:e}");
        }
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn relaxed_arithmetic_takes_the_same_cycles_on_both_units() {
    let source = source_of(std::iter::once("((x * y + 1) * y + 2) * y - x / y".into()));
    let cycles = |fpu: &str, relaxes_math| {
        let runtime = start_timed("default", &[fpu]);
        let kernel = load(&runtime, &program(&source, relaxes_math)).kernel("f0");
        let buffer = runtime.buffer_from(&[[1.5_f32, 2.5]; 1024]).unwrap();
        let queue = runtime.agent().queue().unwrap();
        let statistics = queue.dispatch(&kernel.unwrap(), 1024, &args![&buffer]);
        statistics.unwrap().timing.unwrap().cycles()
    };
    let relaxed = cycles("fpu=rtl", true);
    assert_eq!(relaxed, cycles("fpu=ieee", true));
    assert!(relaxed < cycles("fpu=rtl", false));
}

/// The driver's binaries and its cache hold SPIR-V, and the checks start again from BRIG.
#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_program_stays_relaxed_as_spirv_and_as_brig() {
    let source = source_of(std::iter::once("x - y".into()));
    let runtime = with_fpu("rtl");
    // The RTL rounds the lesser operand first.
    for (relaxes_math, expected) in [(false, f32::EPSILON / 2.0), (true, 0.0)] {
        let mut compiler = Compiler::new();
        if relaxes_math {
            compiler.relax_math();
        }
        let spirv = compiler.to_spirv("k.cl", source.as_bytes()).unwrap();
        let brig = opencl::translate("k.spv", &spirv).unwrap().to_brig();
        let executable = runtime.agent().compile("k.brig", brig).unwrap();
        let buffer = runtime.buffer_from(&[1.0, 1_f32.next_down()]).unwrap();
        let kernel = executable.kernel("f0").unwrap();
        dispatch(&runtime, &kernel, 1, &args![&buffer]);
        assert_eq!(buffer.to_vec()[0], expected);
    }
}
