//! Pointers that no argument gives away, and group memory under barriers.

use std::num::Wrapping;
use std::time::Duration;

use hsa_runtime::{Condition, Grid, Kernel, Runtime, Signal, args};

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

/// Gathers pairs of words in some lanes, round after round, until it is told to stop.
const GATHER_PAIRS: &str = "module &m:1:0:$full:$large:$default;
prog kernel &k(kernarg_u64 %page, kernarg_sig64 %rounds, kernarg_sig64 %stop) {
    ld_kernarg_u64 $d0, [%page]; ld_kernarg_sig64 $d1, [%rounds]; ld_kernarg_sig64 $d2, [%stop];
    workitemabsid_u32 $s0, 0; mov_b32 $s1, 0;
@round: mov_b32 $s2, 1000;
@step: mad_u32 $s0, $s0, 5, 1; and_b32 $s0, $s0, 511; cmp_lt_b1_u32 $c0, $s0, 100; cbr_b1 $c0, @next;
    cvt_u64_u32 $d3, $s0; mad_u64 $d3, $d3, 8, $d0;
    ld_v2_global_align(4)_u32 ($s3, $s4), [$d3]; mad_u32 $s1, $s3, $s4, $s1;
@next: sub_u32 $s2, $s2, 1; cmp_ne_b1_u32 $c0, $s2, 0; cbr_b1 $c0, @step;
    signalnoret_add_rlx_s64_sig64 $d1, 1;
    signal_ld_rlx_b64_sig64 $d3, $d2; cmp_eq_b1_s64 $c0, $d3, 0; cbr_b1 $c0, @round;
    st_global_u32 $s1, [$d0];
    ret;
};";

#[test]
#[allow(unsafe_code)]
fn the_host_may_give_up_the_pages_beside_those_that_a_running_kernel_reads() {
    const PAGE: usize = 4096;
    let runtime = start("default");
    // SAFETY: the kernel touches only the middle page of the mapping below, which outlives it.
    unsafe { runtime.share_process_memory() }.unwrap();
    let kernel = runtime
        .agent()
        .compile("pairs", GATHER_PAIRS)
        .unwrap()
        .kernel("k")
        .unwrap();
    let mut pages = memmap2::MmapMut::map_anon(3 * PAGE).unwrap();
    let [below, middle, above] = [0, 1, 2].map(|page| pages.as_mut_ptr().wrapping_add(page * PAGE));
    let (rounds, stop) = (Signal::new(0), Signal::new(0));
    let queue = runtime.agent().queue().unwrap();
    let running = queue
        .enqueue(&kernel, 16, &args![middle as u64, &rounds, &stop])
        .unwrap();
    let let_it_run = || {
        let enough = Condition::AtLeast(rounds.load() + 16 * 500);
        rounds
            .wait_timeout(enough, Duration::from_secs(60))
            .expect("it goes on");
    };

    let_it_run();
    for page in [below, above] {
        // SAFETY: the page is of this test's own mapping, and nothing refers to it.
        let outcome = unsafe { libc::mprotect(page.cast(), PAGE, libc::PROT_NONE) };
        assert_eq!(outcome, 0);
    }
    let_it_run();
    stop.store(1);
    running.wait().unwrap();
}
