//! The workloads at their extreme sizes, and their sources before the reference assembler.

use hsa_runtime::Runtime;

#[test]
fn a_side_may_be_zero() {
    let runtime = Runtime::new().unwrap();
    for size in [[0, 4, 4], [4, 0, 4], [4, 4, 0]] {
        for workload in workloads::ALL {
            workload.with_size(&size).run(&runtime).unwrap();
        }
    }
}

#[test]
fn a_huge_size_is_refused() {
    let runtime = Runtime::new().unwrap();
    for workload in workloads::ALL {
        let outcome = workload.with_size(&[u32::MAX; 3]).run(&runtime);
        assert!(matches!(outcome, Err(workloads::Error::TooLarge(_))));
    }
}

#[test]
#[ignore = "needs HSAILasm, from Debian's hsail-tools"]
fn the_reference_assembler_accepts_the_kernels() {
    let folder = tempfile::tempdir().unwrap();
    for workload in workloads::ALL {
        std::fs::write(folder.path().join("kernel.hsail"), workload.source()).unwrap();
        let mut command = std::process::Command::new("HSAILasm");
        let output = command.arg("kernel.hsail").current_dir(&folder).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}: {output:?}", workload.name());
    }
}
