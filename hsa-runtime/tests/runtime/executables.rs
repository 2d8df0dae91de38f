//! Programs, code objects, symbols and variables.

use hsa_runtime::{CodeObject, Fpu, Program, Runtime, args};

use crate::support::*;

fn finalize(runtime: &Runtime, sources: &[String]) -> CodeObject {
    let mut program = Program::new();
    for source in sources {
        program.add_module("test.hsail", source).unwrap();
    }
    program
        .finalize(&runtime.agent().finalize_options())
        .unwrap()
}

#[test]
fn text_brig_and_code_objects_all_load() {
    let (runtime, text) = (start(&[]), module(true, FILL));
    let brig = hsail::load("fill.hsail", text.as_bytes())
        .unwrap()
        .to_brig();
    let elf = finalize(&runtime, std::slice::from_ref(&text)).to_elf();
    assert_refused(
        runtime.agent().compile("cut.elf", &elf[..99]),
        "invalid code object: cut.elf",
    );
    let (queue, out) = (
        runtime.agent().queue().unwrap(),
        runtime.buffer::<u32>(3).unwrap(),
    );
    for (index, contents) in (0_u32..).zip([text.into_bytes(), brig, elf]) {
        let fill = runtime
            .agent()
            .compile("fill", contents)
            .unwrap()
            .kernel("&fill")
            .unwrap();
        queue
            .dispatch(&fill, 1, &args![&out, index, index + 1])
            .unwrap();
    }
    assert_eq!(out.to_vec(), [1, 2, 3]);
}

#[test]
fn kernels_are_found_by_name_across_modules() {
    let runtime = start(&[]);
    let one = module(
        true,
        "kernel &k() { ret; }; prog kernel &__OpenCL_blur_kernel() { ret; };",
    );
    let two = module(true, "kernel &k(kernarg_u8 %key[4]) { ret; };").replace("&m:", "&n:");
    let executable = runtime
        .agent()
        .load(&finalize(&runtime, &[one, two]))
        .unwrap();
    assert_eq!(
        executable.kernel("n::k").unwrap().to_string(),
        "&k(u8 %key[4])"
    );
    assert_eq!(executable.kernel("&m::&k").unwrap().to_string(), "&k()");
    assert_eq!(
        executable.kernel("blur").unwrap().name(),
        "&__OpenCL_blur_kernel"
    );
    assert_refused(executable.kernel("k"), "say &m::k or &n::k");
    assert_refused(
        executable.kernel("other"),
        "no kernel is named other; the code has &",
    );
}

#[test]
fn variables_are_allocated_initialized_or_defined_by_the_host() {
    let body = "
        prog global_u32 &total = 5;
        decl prog global_u32 &step;
        prog kernel &k() {
            ld_global_u32 $s0, [&total]; ld_global_u32 $s1, [&step];
            add_u32 $s0, $s0, $s1; st_global_u32 $s0, [&total]; ret;
        };";
    for large in [false, true] {
        let runtime = start(&[]);
        let (agent, code) = (runtime.agent(), finalize(&runtime, &[module(large, body)]));
        let (step, short) = (
            runtime.buffer_from(&[30_u32]).unwrap(),
            runtime.buffer::<u8>(3).unwrap(),
        );
        assert_refused(agent.load(&code), "variable &step is declared, but");
        assert_refused(
            agent.load_with(&code, &[("step", &short)]),
            "needs 4 bytes, not 3",
        );
        assert_refused(
            agent.load_with(&code, &[("total", &step)]),
            "no undefined variable is named",
        );

        let executable = agent.load_with(&code, &[("step", &step)]).unwrap();
        agent
            .queue()
            .unwrap()
            .dispatch(&executable.kernel("k").unwrap(), 1, &[])
            .unwrap();
        assert_eq!(executable.variable::<u32>("total").unwrap().to_vec(), [35]);
        assert_refused(
            executable.variable::<u64>("total"),
            "no whole number of u64",
        );
    }
}

#[test]
fn code_runs_only_with_the_fpu_that_it_needs() {
    let runtime = start(&["fpu=rtl"]);
    let mut code = finalize(&runtime, &[module(true, FILL)]);
    code.metadata.fpu = Fpu::Ieee;
    assert_refused(
        runtime.agent().load(&code),
        r#"needs fpu = "ieee", but the agent has "rtl""#,
    );
    code.metadata.fpu = Fpu::None;
    runtime.agent().load(&code).unwrap();
}

#[test]
fn damaged_metadata_is_refused() {
    let runtime = start(&[]);
    let good = finalize(
        &runtime,
        &[module(true, &format!("prog global_u32 &v = 1; {FILL}"))],
    );
    let damages: [fn(&mut CodeObject); 6] = [
        |code| code.image.clear(),
        |code| code.metadata.kernels[0].kernarg_bytes = u32::MAX,
        |code| code.metadata.kernels[0].arguments[0].offset = u32::MAX,
        |code| code.metadata.variables[0].slot_offset = u32::MAX,
        |code| code.metadata.variables[0].bytes = 0,
        |code| code.metadata.variables[0].alignment = 1 << 20,
    ];
    for damage in damages {
        let mut code = good.clone();
        damage(&mut code);
        assert_refused(runtime.agent().load(&code), "invalid code object: &");
    }
}

#[test]
fn new_code_at_an_old_address_is_what_runs() {
    let runtime = start(&[]);
    let (queue, out) = (
        runtime.agent().queue().unwrap(),
        runtime.buffer::<u32>(1).unwrap(),
    );
    for value in 1..5 {
        let body = FILL.replace(
            "ld_kernarg_u32 $s2, [%value]",
            &format!("mov_b32 $s2, {value}"),
        );
        let fill = compile(&runtime, true, &body).kernel("fill").unwrap();
        queue.dispatch(&fill, 1, &args![&out, 0, 0]).unwrap();
        assert_eq!(out.to_vec(), [value]);
    }
}
