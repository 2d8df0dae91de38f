//! Pointers that no argument gives away, and group memory under barriers.

use std::num::Wrapping;

use hsa_runtime::{Grid, Kernel, Runtime, args};

use crate::common::{Guarded, PLATFORMS, compile, dispatch, start};

#[test]
fn one_buffer_is_reached_from_another_by_their_difference() {
    let runtime = start("default");
    let kernel = compile(&runtime, "pointers.hsail")
        .kernel("difference")
        .unwrap();
    let multiples = |factor: u32| Vec::from_iter((0..100).map(|index| index * factor));
    let [a, b] = [3, 1000].map(|factor| runtime.buffer_from(&multiples(factor)).unwrap());

    // One of the two differences is negative.
    dispatch(&runtime, &kernel, 100, &args![&a, &b]);
    dispatch(&runtime, &kernel, 100, &args![&b, &a]);
    assert_eq!(b.to_vec(), multiples(1003));
    assert_eq!(a.to_vec(), multiples(1006));
}

#[test]
fn a_pointer_just_past_a_buffer_reaches_back_into_it() {
    let runtime = start("default");
    let kernel = compile(&runtime, "pointers.hsail")
        .kernel("reverse")
        .unwrap();
    // The second length fills a page, so that the pointer itself is unmapped.
    for length in [100, 1024] {
        let words = runtime.buffer_from(&Vec::from_iter(0..length)).unwrap();
        let reversed = Guarded::new(&runtime, words.len(), u32::MAX);
        dispatch(
            &runtime,
            &kernel,
            length,
            &[words.at(words.len()), reversed.argument()],
        );
        reversed.assert_holds(&Vec::from_iter((0..length).rev()), "reversed words");
    }
}

#[test]
fn a_kernel_follows_pointers_that_the_host_stored() {
    let runtime = start("default");
    let kernel = compile(&runtime, "pointers.hsail").kernel("walk").unwrap();
    // A chain with a buffer for each node, which work-item i enters at node i % 7.
    let mut nodes = Vec::new();
    let mut next = 0;
    for value in 1..=7 {
        let node = runtime.buffer_from(&[next, value << 32 | value]).unwrap();
        next = node.host_address();
        nodes.push(node);
    }
    let heads = Vec::from_iter((0..50).map(|item| nodes[item % 7].host_address()));
    let heads = runtime.buffer_from(&heads).unwrap();

    let sums = Guarded::new(&runtime, 50, u64::MAX);
    dispatch(&runtime, &kernel, 50, &args![&heads, sums.argument()]);
    let expected = (0..50).map(|item| (1..=item % 7 + 1).sum::<u64>() * 0x1_0000_0001);
    sums.assert_holds(&Vec::from_iter(expected), "sums");
}

#[test]
fn pointers_that_a_kernel_stores_serve_the_host_and_other_kernels() {
    let runtime = start("default");
    let executable = compile(&runtime, "pointers.hsail");
    let [link, walk] = ["link", "walk"].map(|name| executable.kernel(name).unwrap());
    let [heads, even, odd] =
        [63, 63 * 4, 63 * 4].map(|length| runtime.buffer::<u64>(length).unwrap());

    dispatch(&runtime, &link, 63, &args![&heads, &even, &odd]);
    let head = |item: u64| {
        if item.is_multiple_of(5) {
            0
        } else {
            even.host_address() + item * 32
        }
    };
    assert_eq!(heads.to_vec(), Vec::from_iter((0..63).map(head)));

    let sums = Guarded::new(&runtime, 63, u64::MAX);
    dispatch(&runtime, &walk, 63, &args![&heads, sums.argument()]);
    let expected = (0..63).map(|item| item * (1..=item % 5).sum::<u64>());
    sums.assert_holds(&Vec::from_iter(expected), "sums");
}

#[test]
fn groups_of_1024_reduce_between_barriers() {
    for platform in PLATFORMS {
        let runtime = start(platform);
        let kernel = compile(&runtime, "reduce.hsail").kernel("reduce").unwrap();
        check_reduction(&runtime, &kernel);
    }
}

/// Runs the kernel of `reduce.hsail`, also with more groups than cores and with partial ones.
pub(crate) fn check_reduction(runtime: &Runtime, kernel: &Kernel) {
    let mut rng = fastrand::Rng::with_seed(1);
    for (items, group) in [
        (1024, 1024),
        (20 * 1024 + 333, 1024),
        (1025, 1024),
        (1000, 17),
    ] {
        let words: Vec<Wrapping<u32>> = (0..items).map(|_| Wrapping(rng.u32(..))).collect();
        let expected: Vec<Wrapping<u32>> = words
            .chunks(group as usize)
            .map(|chunk| chunk.iter().sum())
            .collect();
        let words = runtime.buffer_from(&words).unwrap();
        let sums = Guarded::new(runtime, expected.len(), Wrapping(0));
        let grid = Grid::new([items]).with_group([group]);
        dispatch(runtime, kernel, grid, &args![&words, sums.argument()]);
        sums.assert_holds(&expected, &format!("{items} words in groups of {group}"));
    }
}
