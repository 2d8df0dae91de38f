//! Advice by experiment, and estimates from samples.

use std::num::NonZeroU32;

use hsa_runtime::{Instruments, Mode, Platform, Runtime, Timing, args};

/// Does `rounds` dependent float additions on each word.
const ADDING: &str = "module &m:1:0:$full:$large:$default;
    prog kernel &k(kernarg_u64 %words, kernarg_u32 %rounds) {
        workitemabsid_u64 $d1, 0;
        ld_kernarg_u64 $d0, [%words]; mad_u64 $d0, $d1, 4, $d0;
        ld_global_align(4)_f32 $s0, [$d0];
        ld_kernarg_u32 $s2, [%rounds];
    @again:
        add_f32 $s0, $s0, 1.0f;
        sub_u32 $s2, $s2, 1; cmp_ne_b1_u32 $c0, $s2, 0; cbr_b1 $c0, @again;
        st_global_align(4)_f32 $s0, [$d0];
        ret;
    };";

/// Dispatches once for each count of rounds, and checks that each has added just that.
fn run(
    settings: &str,
    instruments: Instruments,
    items: u32,
    rounds: &[u32],
) -> (Vec<Timing>, String) {
    let platform = Platform::default()
        .with_overrides(settings.split(' '))
        .unwrap();
    let builder = Runtime::builder().platform(platform).mode(Mode::Timed);
    let runtime = builder.instruments(instruments).start().unwrap();
    let kernel = runtime
        .agent()
        .compile("k.hsail", ADDING)
        .unwrap()
        .kernel("k")
        .unwrap();
    let words = runtime.buffer::<f32>(items as usize).unwrap();
    let queue = runtime.agent().queue().unwrap();
    let time = |&count: &u32| {
        queue
            .dispatch(&kernel, items, &args![&words, count])
            .unwrap()
            .timing
            .unwrap()
    };
    let timings = rounds.iter().map(time).collect();
    let sum = rounds.iter().sum::<u32>() as f32;
    assert!(words.to_vec().iter().all(|&word| word == sum));
    (
        timings,
        runtime.profile().map(|it| it.to_text()).unwrap_or_default(),
    )
}

fn seconds(timings: &[Timing]) -> f64 {
    timings.iter().map(|it| it.total().seconds()).sum()
}

#[test]
fn the_verdict_names_a_change_that_gains_what_it_states() {
    for (settings, items, rounds, expected) in [
        ("cores=8", 32_768, 1, "outstanding=4"),
        ("cores=1", 2048, 200, "cores=2"),
        ("fpu=rtl", 2048, 100, "units=fma"),
    ] {
        let mut instruments = Instruments::default();
        instruments.profiles = true;
        let (before, profile) = run(settings, instruments, items, &[rounds]);
        let verdict = profile.split_once(&format!("The best change is {expected}: "));
        let stated = verdict.expect(&profile).1.split(' ').next().unwrap();
        let (after, _) = run(
            &format!("{settings} {expected}"),
            Instruments::default(),
            items,
            &[rounds],
        );
        let found = seconds(&before) / seconds(&after);
        assert!(
            (stated.parse::<f64>().unwrap() / found - 1.0).abs() < 0.05,
            "{found}: {profile}"
        );

        let is_in_hardware = profile.contains("Software floating point takes 0.0%");
        assert_eq!(is_in_hardware, settings != "fpu=rtl", "{profile}");
        // The trials leave no trace.
        let (unwatched, _) = run(settings, Instruments::default(), items, &[rounds]);
        assert_eq!(unwatched[0].cycles(), before[0].cycles());
    }
}

#[test]
fn samples_estimate_steady_and_shrinking_work() {
    for rounds in [vec![30; 40], Vec::from_iter((20..=120).rev())] {
        let mut instruments = Instruments::default();
        instruments.timed_dispatches = NonZeroU32::new(3);
        let (sampled, _) = run("cores=2", instruments, 1024, &rounds);
        let (whole, _) = run("cores=2", Instruments::default(), 1024, &rounds);
        let estimates = sampled.iter().filter(|it| it.is_estimate).count();
        assert!(
            estimates > rounds.len() * 2 / 3 && !sampled[2].is_estimate,
            "{estimates}"
        );
        let ratio = seconds(&sampled) / seconds(&whole);
        assert!((ratio - 1.0).abs() < 0.03, "{ratio}");
    }
}
