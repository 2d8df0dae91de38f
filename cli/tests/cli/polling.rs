//! A loop that polls lets other wavefronts run, and a deadlock in one is reported.

use crate::Folder;

/// Ways to wait for a flag. Each leaves it 0.
const WAITS: [&str; 7] = [
    "while (!*flag) {}",
    "while (!is_set(flag)) {}",
    "while (!atomic_add(flag, 0)) {}",
    "while (!atomic_or(flag, 0)) {}",
    "while (!atomic_max(flag, get_group_id(1))) {}",
    "while (atomic_cmpxchg(flag, 1, get_local_size(0)) == 0) {}",
    "do { copy = *flag; } while (copy == 0);",
];

fn folder(before: &str, wait: &str) -> Folder {
    let source = format!(
        "__attribute__((noinline)) bool is_set(volatile global uint *flag) {{ return *flag; }}
        kernel void k(volatile global uint *flag) {{ uint copy; {before} {wait} }}"
    );
    Folder::new().with("k.cl", source)
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_flag_that_the_last_work_item_sets_is_seen_with_four_threads() {
    for wait in WAITS {
        let folder = folder("if (get_local_id(0) == 127) *flag = 1;", wait);
        let line = "run k.cl -g 128 --group 128 --platform ultrazed-1 -a zeros:u32:1 --timeout 60";
        for mode in ["fast", "timed"] {
            let printed = folder.run(&format!("{line} --mode {mode} --print flag"));
            assert!(
                ["1\n", "128\n"].contains(&printed.as_str()),
                "{wait}: {printed}"
            );
        }
    }
}

/// Ways in which a work-group waits while doing more than to look at the flag.
const BUSY_WAITS: [&str; 3] = [
    "do {
        if (get_local_id(0) == 0) shared = atomic_add(flag, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        copy = shared;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (!copy);",
    "do {
        for (uint i = 0; i < get_work_dim(); i++) seen[i] = atomic_add(flag, 0);
    } while (!seen[get_work_dim() / 2]);",
    "copy = 0;
    do { seen[0] = copy; copy = atomic_cmpxchg(flag, seen[0], seen[0]); } while (copy == seen[0] && !copy);",
];

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_flag_that_the_last_work_group_sets_is_seen_by_busy_groups() {
    for wait in BUSY_WAITS {
        let before = "local uint shared; uint seen[3]; if (get_group_id(0) == 23) *flag = 1;";
        let line = "run k.cl -g 384 --group 16 --platform ultrazed-1 -a zeros:u32:1 --timeout 60";
        let printed = folder(before, wait).run(&format!("{line} --print flag"));
        assert_eq!(printed, "1\n", "{wait}");
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_flag_that_nothing_sets_is_a_deadlock() {
    for wait in WAITS {
        let (_, report) = folder("", wait).output("run k.cl -g 16 -a zeros:u32:1 --timeout 60", 1);
        assert!(
            report.contains("hang: nothing can move"),
            "{wait}: {report}"
        );
    }
}
