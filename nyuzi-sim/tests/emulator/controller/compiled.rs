//! Compiled kernels, which take most wavefronts from a preview.

use axi::Outcome;
use nyuzi_sim::Translation;

use super::failure;
use super::rig::Rig;

/// Folds every wavefront register into the first word, so that their order counts too.
const DIGEST: &str = "
    .macro fold value; mull_i s1, s1, 33; add_i s1, s1, \\value; .endm
    .macro read offset; load_32 s2, ABSOLUTE_ID+\\offset(s20); fold s2; .endm
    load_32 s1, (s21); fold s0; fold s23
    read 0; read 4; read 8; read 12; read 16; read 20; read 24; read 28
    read 32; read 36; read 40; read 44; read 48; read 52; read 56; read 60
    add_i v0, v0, 1; add_i_mask v0, s1, v0, 1; store_32 s1, (s21)";

#[test]
fn previewed_wavefronts_are_those_that_the_controller_would_give() {
    let mut random = fastrand::Rng::with_seed(2);
    let sometimes = "load_32 s2, FLAT_ID(s20); and s2, s2, 48; bnz s2, next";
    for body in [
        DIGEST.into(),
        format!("{DIGEST}; {sometimes}; park BARRIER"),
    ] {
        let mut rigs = [Translation::Off, Translation::Eager].map(|it| Rig::with_jit(1, it));
        let kernels = rigs.each_ref().map(|rig| rig.load(&body));
        for _ in 0..100 {
            let limits =
                [[400, 9, 4], [20_000, 1, 1], [32, 400, 1], [16, 2, 400]][random.usize(..4)];
            let grid = limits.map(|limit| random.u32(1..=limit));
            let group = match random.u8(..4) {
                3 => [random.u32(1..=16), 1, 1],
                0 => [16 << random.u32(..4), random.u32(1..4), 2],
                1 => [random.u32(1..=300), random.u32(1..4), 1],
                _ => [7, 9, 9].map(|limit| random.u32(1..=limit)),
            };
            let [interpreted, compiled] = [0, 1].map(|index| {
                let rig = &mut rigs[index];
                let report = rig.submit(&rig.command(&kernels[index], grid, group));
                assert_eq!(report.outcome, Outcome::Completed);
                (rig.take_words(1), report.statistics)
            });
            assert_eq!(compiled, interpreted, "{grid:?} in groups of {group:?}");
        }
    }
}

#[test]
fn a_fault_in_hot_code_names_its_work_item() {
    let body = "load_32 s1, ABSOLUTE_ID(s20); shl s3, s1, 2; add_i s3, s3, s21; move s2, s0
                site: store_v_mask v31, s0, (s3)";
    let mut rig = Rig::with_jit(1, Translation::On);
    let fault = failure(rig.run(body, 1 << 20, 256));
    assert_eq!(fault.work_item, Some([1 << 18, 0, 0]));
}

#[test]
fn a_hot_kernel_may_be_replaced_at_the_same_address() {
    let mut rig = Rig::with_jit(1, Translation::On);
    for step in 1..4 {
        // The first block stays the same.
        let body = format!("load_32 s1, (s21); b 2f; 2: add_i s1, s1, {step}; store_32 s1, (s21)");
        rig.run(&body, 1 << 20, 256);
        assert_eq!(rig.take_words(1), [step << 16]);
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn host_code_is_never_writable() {
    let mut rig = Rig::with_jit(1, Translation::On);
    rig.run("nop", 1 << 22, 256);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let mappings: Vec<Vec<_>> = (maps.lines().map(|it| it.split_whitespace().collect())).collect();
    assert!(!mappings.iter().any(|fields| fields[1].starts_with("rwx")));
    let is_compiled = |fields: &Vec<&str>| fields[1] == "r-xp" && fields.len() == 5;
    assert_eq!(
        mappings.iter().any(is_compiled),
        is_x86_feature_detected!("avx2")
    );
}
