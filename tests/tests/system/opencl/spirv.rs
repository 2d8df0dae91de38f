//! SPIR-V needs no outside program, and may be damaged in any way.
//!
//! `SPIRV_MUTATIONS` sets the number of mutants.

use hsa_runtime::args;

use crate::common::{dispatch, start};

/// Made by `nyuzi-hsa compile language.cl -o language.spv`.
const LANGUAGE: &[u8] = include_bytes!("../../../opencl/language.spv");

fn words() -> Vec<u32> {
    LANGUAGE
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

#[test]
fn spirv_runs_in_either_byte_order() {
    let swapped = Vec::from_iter(words().into_iter().flat_map(u32::to_be_bytes));
    assert_eq!(
        opencl::translate("a.spv", &swapped),
        opencl::translate("a.spv", LANGUAGE)
    );
    let runtime = start("default");
    let executable = runtime.agent().compile("language", LANGUAGE).unwrap();
    let kernel = executable.kernel("arguments").unwrap();
    let signature = "&arguments(u64 %out, s8 %small, f32 %vector[4], u8 %record[5], u64 %table)";
    assert_eq!(kernel.to_string(), signature);
    for kernel in executable
        .kernels()
        .iter()
        .filter(|it| it.parameters()[0].name() == "%failed")
    {
        let failed = runtime.buffer::<u32>(20).unwrap();
        dispatch(&runtime, kernel, 20, &args![&failed, 0]);
        assert_eq!(failed.to_vec(), [0; 20], "{kernel}");
    }
}

#[test]
fn damaged_spirv_is_refused_or_imported() {
    let count = std::env::var("SPIRV_MUTATIONS").map_or(300, |it| it.parse().unwrap());
    let original = words();
    let next =
        |&at: &usize| Some(at + (original[at] >> 16) as usize).filter(|&at| at < original.len());
    // Names, lines and decorations are most of the file, but matter least.
    let is_telling = |&at: &usize| ![5, 7, 8, 71, 317].contains(&(original[at] & 0xffff));
    let starts = Vec::from_iter(std::iter::successors(Some(5), next).filter(is_telling));
    let mut refused = 0;
    for seed in 0..count {
        let (mut random, mut words) = (fastrand::Rng::with_seed(seed), original.clone());
        for _ in 0..random.u8(1..=2) {
            let [start, other] = [(); 2].map(|()| starts[random.usize(..starts.len())]);
            let offset = random.usize(..original[start] as usize >> 16);
            let at = start + offset;
            words[at] = match random.u8(..5) {
                0 => words[at] ^ 1 << random.u8(..32),
                1 => random.choice([0, 1, 3, 33, 64, 1 << 31, u32::MAX]).unwrap(),
                2 => words[at].wrapping_add_signed(random.i32(-3..4)),
                _ if offset == 0 => words[at] & !0xffff | words[other] & 0xffff,
                _ => words[(other + offset) % words.len()],
            };
        }
        let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
        let outcome = std::panic::catch_unwind(|| opencl::translate("mutant.spv", &bytes));
        refused += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}")).is_err());
    }
    assert!(
        count / 4 < refused && refused < count,
        "{refused} of {count}"
    );
    for length in [0, 3, 19, 22, LANGUAGE.len() / 8 * 4, LANGUAGE.len() - 4] {
        let message = opencl::translate("cut.spv", &LANGUAGE[..length])
            .unwrap_err()
            .to_string();
        assert!(
            message.starts_with("cut.spv: invalid SPIR-V"),
            "{length}: {message}"
        );
    }
}
