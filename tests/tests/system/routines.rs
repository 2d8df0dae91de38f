//! Software floating point and large functions are really called, and are in a code object once.

use std::fmt::Write;

use hsa_runtime::{CodeObject, Error, Program, Runtime, args};

use crate::common::{dispatch, start};

const HEADER: &str = "module &m:1:0:$full:$large:$default;\n";

fn finalize(runtime: &Runtime, text: &str) -> CodeObject {
    let mut program = Program::new();
    program
        .add_module("m.hsail", format!("{HEADER}{text}"))
        .unwrap();
    program
        .finalize(&runtime.agent().finalize_options())
        .unwrap()
}

fn routines(code: &CodeObject) -> Vec<&str> {
    let labels = code.metadata.labels.iter();
    let routines = labels.filter_map(|&(offset, _)| code.metadata.routine_at(offset));
    routines.map(|(_, name)| name).collect()
}

/// A kernel whose body has the address of its own 8 bytes in `$d0`, and its id in `$s0`.
fn kernel(name: &str, body: &str) -> String {
    format!(
        "prog kernel &{name}(kernarg_u64 %values, kernarg_f64 %scale) {{
            workitemabsid_u32 $s0, 0; cvt_u64_u32 $d0, $s0; ld_kernarg_u64 $d1, [%values];
            mad_u64 $d0, $d0, 8, $d1;
            {body} ret; }};\n"
    )
}

/// Odd work-items skip every third step, and each step divides by a uniform square root.
fn chain(steps: u32) -> String {
    let mut body = String::from(
        "ld_global_f64 $d1, [$d0]; ld_kernarg_f64 $d2, [%scale];
        and_b32 $s1, $s0, 1; cvt_b1_u32 $c0, $s1;",
    );
    for step in 0..steps {
        if step % 3 == 0 {
            _ = writeln!(body, "cbr_b1 $c0, @skip{step};");
        }
        _ = writeln!(
            body,
            "sqrt_f64 $d3, $d2; fma_f64 $d1, $d1, 0.75, {step}.0; div_f64 $d1, $d1, $d3;
            sub_f64 $d1, $d1, $d2; @skip{step}:"
        );
    }
    body + "st_global_f64 $d1, [$d0];"
}

#[test]
fn a_long_run_of_doubles_calls_routines_that_all_kernels_share() {
    const STEPS: u32 = 60;
    let runtime = start("default");
    let code = finalize(
        &runtime,
        &(kernel("a", &chain(STEPS)) + &kernel("b", &chain(STEPS))),
    );
    let mut names = routines(&code);
    names.sort_unstable();
    let expected = ["add", "div", "fma", "sqrt"].map(|it| format!("math.float.f64.{it}.near"));
    assert_eq!(names, expected);
    let words = code.metadata.kernels[0].code.len() / 4;
    assert!(words < 100 * STEPS as usize, "{words} instructions");

    let input = Vec::from_iter((0..50).map(|id| f64::from(id) - 7.3));
    let mut values = runtime.buffer_from(&input).unwrap();
    let kernel = runtime.agent().load(&code).unwrap().kernel("b").unwrap();
    dispatch(&runtime, &kernel, 50, &args![&mut values, 1.7_f64]);
    let compute = |(id, &x): (usize, &f64)| {
        let steps = (0..STEPS).filter(|step| step % 3 != 0 || id % 2 == 0);
        steps.fold(x, |x, step| {
            x.mul_add(0.75, step.into()) / 1.7_f64.sqrt() - 1.7
        })
    };
    assert_eq!(
        values.to_vec(),
        Vec::from_iter(input.iter().enumerate().map(compute))
    );
}

/// Adds `%by` to the word at `%at` by way of a private array, and gives the old value.
fn large_function() -> String {
    format!(
        "function &bump(arg_u32 %old)(arg_u64 %at, arg_u8 %by) {{
            private_u32 %scratch[4];
            ld_arg_u64 $d0, [%at]; ld_arg_u8 $s0, [%by]; ld_global_u32 $s1, [$d0];
            and_b32 $s2, $s1, 12; st_private_align(4)_u32 $s0, [%scratch][$s2];
            ld_private_align(4)_u32 $s3, [%scratch][$s2]; add_u32 $s3, $s3, $s1;
            st_global_u32 $s3, [$d0];
            st_arg_u32 $s1, [%old]; {} ret; }};\n",
        "nop; ".repeat(4001)
    )
}

fn bump(by: u32) -> String {
    format!(
        "{{ arg_u32 %old; arg_u64 %at; arg_u8 %by; st_arg_u64 $d0, [%at]; st_arg_u8 {by}, [%by];
        call &bump(%old)(%at, %by); ld_arg_u32 $s2, [%old]; }}"
    )
}

#[test]
fn a_large_function_runs_under_its_callers_mask_and_between_barriers() {
    let body = format!(
        "{} barrier; cmp_ge_b1_u32 $c0, $s0, 21; cbr_b1 $c0, @done; {}
        @done: st_global_u32 $s2, [$d0 + 4];",
        bump(3),
        bump(200)
    );
    let runtime = start("default");
    let code = finalize(
        &runtime,
        &(large_function() + &kernel("a", &body) + &kernel("b", &body)),
    );
    assert_eq!(routines(&code), ["bump"]);

    let input = Vec::from_iter((0..40).flat_map(|id| [5 * id, 0_u32]));
    let mut values = runtime.buffer_from(&input).unwrap();
    let kernel = runtime.agent().load(&code).unwrap().kernel("a").unwrap();
    dispatch(&runtime, &kernel, 40, &args![&mut values, 0.0_f64]);
    let expected = |id: u32| match id {
        ..21 => [5 * id + 203, 5 * id + 3],
        _ => [5 * id + 3, 5 * id],
    };
    assert_eq!(values.to_vec(), Vec::from_iter((0..40).flat_map(expected)));
}

#[test]
fn a_routine_may_never_return() {
    let function = large_function().replace("ret;", "@forever: br @forever;");
    let body = format!("{} {} st_global_u32 $s2, [$d0];", bump(1), bump(2));
    let code = finalize(
        &start("default"),
        &(function + &kernel("a", &body) + &kernel("b", &body)),
    );
    assert_eq!(routines(&code), ["bump"]);
}

#[test]
fn a_fault_in_a_routine_names_its_work_item_and_its_line() {
    let body = format!(
        "{} cmp_eq_b1_u32 $c0, $s0, 9; cmov_b64 $d0, $c0, 64, $d0; {}",
        bump(1),
        bump(1)
    );
    let runtime = start("default");
    let code = finalize(&runtime, &(large_function() + &kernel("a", &body)));
    let kernel = runtime.agent().load(&code).unwrap().kernel("a").unwrap();
    let mut values = runtime.buffer::<u64>(16).unwrap();
    let queue = runtime.agent().queue().unwrap();
    match queue.dispatch(&kernel, 16, &args![&mut values, 0.0_f64]) {
        Err(Error::Fault(fault)) => {
            assert_eq!((fault.work_item, fault.line), (Some([9, 0, 0]), Some(4)));
            assert_eq!(fault.trace.to_string(), "&bump at line 4");
        }
        outcome => panic!("{outcome:?}"),
    }
}
