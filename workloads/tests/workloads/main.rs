//! The workloads at their extreme sizes, and their sources before the reference assembler.

#[path = "../../benches/handwritten/baselines.rs"]
mod baselines;
mod gbdt;
mod ordinary;

use baselines::Style;
use hsa_runtime::{Platform, Runtime};

#[test]
fn the_hand_written_kernels_give_the_references_results() {
    let runtime = Runtime::new().unwrap();
    for workload in workloads::ALL {
        for style in [Style::Wavefront, Style::Free] {
            let job = baselines::prepare(workload, style, &runtime).unwrap();
            job.enqueue().unwrap().wait().unwrap();
            let outcome = job.check();
            assert!(
                outcome.is_ok(),
                "{} {style:?}: {outcome:?}",
                workload.name()
            );
        }
    }
}

#[test]
fn a_side_may_be_zero() {
    let runtime = Runtime::new().unwrap();
    for size in [[0, 4, 4], [4, 0, 4], [4, 4, 0]] {
        for workload in workloads::ALL.iter().chain(workloads::APPLICATIONS) {
            workload.with_size(&size).run(&runtime).unwrap();
        }
    }
}

#[test]
fn the_applications_are_right_on_every_unit_and_without_vectorization() {
    for fpu in ["fpu=ieee", "fpu=rtl", "fpu=none"] {
        let platform = Platform::default().with_overrides([fpu]).unwrap();
        let runtime = Runtime::with_platform(platform).unwrap();
        let small = workloads::APPLICATIONS
            .iter()
            .map(|it| it.with_size(&[70, 5, 3]));
        for workload in small.chain(workloads::named("gbdt").map(|it| it.with_size(&[99, 2, 16]))) {
            for vectorizes in [true, false] {
                let outcome = workload.with_vectorization(vectorizes).run(&runtime);
                assert!(
                    outcome.is_ok(),
                    "{} {fpu} {vectorizes}: {outcome:?}",
                    workload.name()
                );
            }
        }
    }
}

#[test]
fn a_huge_size_is_refused() {
    let runtime = Runtime::new().unwrap();
    for workload in workloads::every() {
        let outcome = workload.with_size(&[u32::MAX; 3]).run(&runtime);
        assert!(matches!(outcome, Err(workloads::Error::TooLarge(_))));
    }
}

#[test]
#[ignore = "needs HSAILasm, from Debian's hsail-tools"]
fn the_reference_assembler_accepts_the_kernels() {
    let folder = tempfile::tempdir().unwrap();
    let merge = ("merge", include_str!("../../kernels/gbdt_merge.hsail"));
    for (name, source) in workloads::every()
        .map(|it| (it.name(), it.source()))
        .chain([merge])
    {
        std::fs::write(folder.path().join("kernel.hsail"), source).unwrap();
        let mut command = std::process::Command::new("HSAILasm");
        let output = command.arg("kernel.hsail").current_dir(&folder).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{name}: {output:?}");
    }
}
