//! A quick batch of random kernels. The `random_kernels` example runs any number.

use tests::random::Checker;

#[test]
fn random_kernels_agree_with_the_reference() {
    let mut checker = Checker::default();
    if let Some(mut failure) = (0..300).find_map(|seed| checker.check(seed).err()) {
        checker.shrink(&mut failure);
        panic!("{failure}");
    }
}
