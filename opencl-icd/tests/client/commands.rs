//! What the checks find in the commands of `commands.c`.

use crate::{compiled, on_driver};

/// Each scenario, with parts of its one report.
const SCENARIOS: [(&str, &[&str]); 12] = [
    ("ordered", &[]),
    ("written", &[]),
    (
        "half_written",
        &[
            "uninitialized read",
            "offset 128 of in (512 bytes),\n  which nothing has written",
        ],
    ),
    (
        "two_queues",
        &[
            "race between commands",
            "clEnqueueReadBuffer, reads",
            "offset 8 of out",
            "3 | out[i] = in[i] + 1;",
        ],
    ),
    (
        "no_barrier",
        &[
            "race between commands",
            "kernel &odd, writes",
            "kernel &add, reads",
        ],
    ),
    (
        "read_only",
        &["writes 4 bytes at offset 0 of out", "has CL_MEM_READ_ONLY"],
    ),
    (
        "write_only",
        &["reads 4 bytes at offset 0 of in", "has CL_MEM_WRITE_ONLY"],
    ),
    (
        "kernel_on_mapped",
        &[
            "access to a mapped buffer in kernel &add",
            "mapped for reading",
        ],
    ),
    (
        "copy_from_mapped",
        &[
            "access to a mapped buffer in clEnqueueCopyBuffer",
            "reads at offset 4",
        ],
    ),
    (
        "beyond_a_sub_buffer",
        &["(63, 0, 0) writes 4 bytes at offset 252 of out (252 bytes)"],
    ),
    (
        "into_the_next_sub_buffer",
        &["(32, 0, 0) writes 4 bytes at offset 256 of out (256 bytes)"],
    ),
    (
        "with_an_offset",
        &["work-item (128, 0, 0) reads 4 bytes at offset 512"],
    ),
];

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn each_mistake_is_found_and_nothing_else() {
    let program = compiled("commands");
    let folder = tempfile::tempdir().unwrap();
    for (scenario, parts) in SCENARIOS {
        let mut command = on_driver(&program, folder.path());
        let output = command
            .arg(scenario)
            .env("NYUZI_HSA_CHECK", "1")
            .output()
            .unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        let findings = usize::from(!parts.is_empty());
        assert_eq!(
            output.status.code(),
            Some(findings as i32),
            "{scenario}: {report}"
        );
        assert_eq!(
            report.matches("check: ").count(),
            findings,
            "{scenario}: {report}"
        );
        assert!(
            parts.iter().all(|it| report.contains(it)),
            "{scenario}: {report}"
        );
    }
}
