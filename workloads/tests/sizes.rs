//! Every workload is right at awkward sizes, with work-groups that do not divide them.

use hsa_runtime::Runtime;

const EXTENTS: [u32; 5] = [1, 15, 17, 63, 1000];

#[test]
fn every_workload_is_right_at_awkward_sizes() {
    let runtime = Runtime::new().unwrap();
    let shapes = EXTENTS
        .into_iter()
        .flat_map(|n| [[n, 1, 3], [n, 5, 2], [3, n, 7]]);
    let groups: [&[u32]; 4] = [&[64, 4], &[7, 3], &[16], &[40, 2]];
    for (size, group) in shapes
        .chain([[0, 4, 4], [4, 4, 0]])
        .zip(groups.iter().cycle())
    {
        for workload in workloads::ALL {
            let outcome = workload.with_size(&size).with_group(group).run(&runtime);
            if let Err(error) = outcome {
                panic!("{} of {size:?} in {group:?}: {error}", workload.name());
            }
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
