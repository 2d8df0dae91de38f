//! The runtime in a program that forks, or that has changed its floating-point state.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(unsafe_code, reason = "the tests do what C programs do")]

use std::arch::asm;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hsa_runtime::{Condition, Error, Mode, Platform, Runtime, Signal, args};

const SOURCE: &str = "module &m:1:0:$full:$large:$default;
kernel &endless() { @again: br @again; };
kernel &compute(kernarg_u64 %out, kernarg_f32 %one, kernarg_f32 %tiny) {
    ld_kernarg_u64 $d0, [%out]; ld_kernarg_f32 $s0, [%one]; ld_kernarg_f32 $s1, [%tiny];
    add_f32 $s2, $s1, $s1;                 st_global_f32 $s2, [$d0];
    add_f32 $s2, $s0, $s1;                 st_global_f32 $s2, [$d0 + 4];
    add_f32 $s2, 1.0f, 0F30800000;         st_global_f32 $s2, [$d0 + 8];
    mul_f32 $s2, 0F00800000, 0.5f;         st_global_f32 $s2, [$d0 + 12];
    mul_f32 $s2, 0F7f000000, 0F7f000000;   st_global_f32 $s2, [$d0 + 16];
    st_global_f32 0.7f, [$d0 + 20];
    st_global_f32 0.1f, [$d0 + 24];
    ret;
};";

const EXPECTED: [u32; 7] = [
    2,
    0x3f80_0000,
    0x3f80_0000,
    0x0040_0000,
    0x7f80_0000,
    0x3f33_3333,
    0x3dcc_cccd,
];

fn start(mode: Mode) -> Runtime {
    let platform = Platform::default().with_overrides(["clock_mhz=133.3", "latency_ns=70.7"]);
    let builder = Runtime::builder().platform(platform.unwrap());
    builder.mode(mode).start().unwrap()
}

/// Checks the results of a new runtime, and returns its statistics.
fn compute(mode: Mode) -> hsa_runtime::Statistics {
    let runtime = start(mode);
    let executable = runtime.agent().compile("m.hsail", SOURCE).unwrap();
    let kernel = executable.kernel("compute").unwrap();
    let mut out = runtime.buffer::<u32>(EXPECTED.len()).unwrap();
    let queue = runtime.agent().queue().unwrap();
    let statistics = queue.dispatch(&kernel, 1, &args![&mut out, 1_f32, f32::from_bits(1)]);
    assert_eq!(out.to_vec(), EXPECTED);
    statistics.unwrap()
}

/// Sets the floating-point state, and returns the old one.
fn swap_mxcsr(new: u32) -> u32 {
    let mut old = 0_u32;
    // SAFETY: both operands are live words, and the test computes with no floats meanwhile.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
    old
}

#[test]
fn the_programs_floating_point_state_changes_nothing_and_is_not_changed() {
    const UPWARD: u32 = 0x5f80;
    const TOWARD_ZERO: u32 = 0x7f80;
    const FAST_MATH: u32 = 0x9fc0;
    const ALL_TRAPS: u32 = 0;
    for mode in [Mode::Fast, Mode::Timed] {
        let usual = compute(mode);
        for state in [UPWARD, TOWARD_ZERO, FAST_MATH, ALL_TRAPS] {
            let default = swap_mxcsr(state);
            let statistics = compute(mode);
            assert_eq!(swap_mxcsr(default), state);
            assert_eq!(statistics.timing, usual.timing, "{state:#x}");
        }
    }
}

#[test]
fn the_child_of_a_fork_gets_errors_and_may_start_a_new_runtime() {
    let runtime = start(Mode::Fast);
    let executable = runtime.agent().compile("m.hsail", SOURCE).unwrap();
    let endless = executable.kernel("endless").unwrap();
    let queue = runtime.agent().queue().unwrap();
    let running = queue.enqueue(&endless, 1024, &[]).unwrap();
    let signal = Signal::new(1);

    // SAFETY: the child uses only the allocator and the runtime, and leaves by `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it has no preconditions. It turns a hang into a failure.
        unsafe { libc::alarm(60) };
        let ended = running.wait().map(drop);
        let outcome = catch_unwind(AssertUnwindSafe(move || {
            assert!(matches!(ended, Err(Error::Forked)));
            for error in [
                queue.dispatch(&endless, 1, &[]).err(),
                queue.barrier_and([&signal]).err(),
                queue.wait_for(&signal).err(),
                runtime.agent().queue().err(),
                runtime.buffer::<u8>(1).err(),
                runtime.agent().compile("m.hsail", SOURCE).err(),
            ] {
                assert!(error.unwrap().to_string().contains("do not survive `fork`"));
            }
            assert!(Signal::from_handle(signal.handle()).is_none());
            assert!(catch_unwind(AssertUnwindSafe(|| signal.wait(Condition::Equal(0)))).is_err());
            drop((queue, endless, executable, runtime));
            compute(Mode::Fast);
        }));
        // SAFETY: the child must not return into the test harness.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    let mut status = -1;
    // SAFETY: `status` is a live word.
    unsafe { libc::waitpid(child, &raw mut status, 0) };
    assert_eq!(status, 0);
    running.cancel();
    assert!(matches!(running.wait(), Err(Error::Cancelled)));
}
