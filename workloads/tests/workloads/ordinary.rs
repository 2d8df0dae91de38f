//! The ordinary OpenCL C kernels against their references.

use hsa_runtime::{Platform, Runtime};
use workloads::ordinary::{ALL, Argument};

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn every_kernel_gives_its_references_results_on_every_unit() {
    let runtimes = ["fpu=ieee", "fpu=rtl", "fpu=none"].map(|fpu| {
        let platform = Platform::default().with_overrides([fpu]).unwrap();
        (fpu, Runtime::with_platform(platform).unwrap())
    });
    for benchmark in ALL {
        let name = benchmark.name();
        let mut program = hsa_runtime::Program::new();
        let file_name = format!("{name}.cl");
        program.add_module(&file_name, benchmark.source()).unwrap();
        for (fpu, runtime) in &runtimes {
            let agent = runtime.agent();
            let code = program.finalize(&agent.finalize_options()).unwrap();
            let kernel = agent.load(&code).unwrap().kernel(name).unwrap();
            for work_items in [1, 700] {
                let outcome = benchmark.launch(work_items).unwrap().run(runtime, &kernel);
                assert!(outcome.is_ok(), "{name} {fpu} {work_items}: {outcome:?}");
            }
        }
    }
}

#[test]
fn a_kernel_that_does_nothing_fails_each_output() {
    for benchmark in ALL {
        let launch = benchmark.launch(700).unwrap();
        let mut outputs = 0;
        for (index, argument) in launch.arguments.iter().enumerate() {
            let Argument::Buffer { before, after, .. } = argument else {
                continue;
            };
            let is_accepted = launch.check(index, before).is_ok();
            assert_eq!(is_accepted, after.is_none(), "{}", benchmark.name());
            outputs += usize::from(after.is_some());
        }
        assert!(outputs > 0, "{}", benchmark.name());
    }
}

#[test]
fn a_huge_launch_is_refused() {
    let error = ALL[0].launch(u32::MAX).unwrap_err();
    assert!(error.to_string().contains("2^22"), "{error}");
}
