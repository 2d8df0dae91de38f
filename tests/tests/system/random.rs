//! A quick batch of random kernels. The `random_kernels` example runs any number.

use tests::random::Checker;

#[test]
fn random_kernels_agree_with_the_reference() {
    let mut checker = Checker::default();
    if let Some(mut failure) = (0..150).find_map(|seed| checker.check(seed).err()) {
        checker.shrink(&mut failure);
        panic!("{failure}");
    }
}

#[test]
fn they_agree_when_functions_are_really_called() {
    let mut checker = Checker::with_large_functions();
    let has_calls = |&seed: &u64| tests::random::hsail(seed).matches("call").count() >= 2;
    for seed in (0..).filter(has_calls).take(25) {
        if let Err(failure) = checker.check(seed) {
            panic!("{}", failure.summary());
        }
    }
}

#[test]
fn they_agree_without_each_optional_pass_and_without_all() {
    let passes = finalizer::optional_passes();
    let choices = passes.chunks(1).chain([passes.as_slice(); 4]);
    let mut checker = Checker::default();
    for (index, skipped) in (0..).zip(choices) {
        checker.skip_passes(skipped);
        for seed in [2 * index, 2 * index + 1] {
            if let Err(failure) = checker.check(seed) {
                panic!("without {skipped:?}: {}", failure.summary());
            }
        }
    }
}

/// One has barriers between calls of a recursive function, and one a barrier under tables of calls.
#[test]
fn rare_patterns_of_calls_agree_too() {
    for seed in [5763, 9752] {
        if let Err(failure) = Checker::default().check(seed) {
            panic!("{}", failure.summary());
        }
    }
}

#[test]
fn a_miscompiled_instruction_is_caught_and_isolated() {
    let mut checker = Checker::with_assembler(|text| text.replace("xor_b32", "or_b32").into());
    let failure = (0..150).find_map(|seed| checker.check(seed).err());
    let mut failure = failure.expect("some kernel tells xor from or");
    checker.shrink(&mut failure);
    let report = failure.to_string();
    assert!(
        report.contains("%output+") && report.contains("xor_b32"),
        "{report}"
    );
    assert!(report.lines().count() < 60, "{report}");
}

#[test]
fn the_quick_batch_has_every_kind_of_statement() {
    let kernels = Vec::from_iter((0..150).map(tests::random::hsail));
    for word in [
        " call ",
        "scall_",
        "barrier",
        "atomic_",
        "atomicnoret_",
        "st_group",
        "st_private",
    ] {
        let count = kernels.iter().filter(|text| text.contains(word)).count();
        assert!(count >= 5, "only {count} kernels have `{word}`");
    }
}
