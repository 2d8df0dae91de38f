//! Replacing an accelerator while the system runs.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use hsa_runtime::aql::{FenceScope, Producers};
use hsa_runtime::platform::Nyuzi;
use hsa_runtime::{Agent, Dispatch, Fpu, Mode, Platform, Runtime, SwapOptions, args};

use crate::support::{ENDLESS, FILL, assert_refused, compile, set_up, start};

/// Appends `%value` to a list whose first word is its length.
const APPEND: &str = "
prog kernel &append(kernarg_u64 %list, kernarg_u32 %value) {
    ld_kernarg_u64 $d0, [%list]; ld_kernarg_u32 $s1, [%value];
    ld_global_u32 $s0, [$d0]; add_u32 $s0, $s0, 1; st_global_u32 $s0, [$d0];
    cvt_u64_u32 $d1, $s0; mad_u64 $d1, $d1, 4, $d0; st_global_u32 $s1, [$d1];
    ret;
};";

const HALVE: &str = "
prog kernel &halve(kernarg_u64 %at) {
    ld_kernarg_u64 $d0, [%at]; ld_global_f32 $s0, [$d0];
    mul_f32 $s0, $s0, 0.5f; st_global_f32 $s0, [$d0];
    ret;
};";

fn start_small(mode: Mode, count: &str) -> Runtime {
    let platform = Platform::default().with_overrides(["cores=1", "l1_kib=4", "l2_kib=16", count]);
    let builder = Runtime::builder().platform(platform.unwrap());
    builder.mode(mode).start().unwrap()
}

fn swap(agent: &Agent, change: impl FnOnce(&mut Nyuzi)) -> hsa_runtime::Result<()> {
    let mut hardware = agent.nyuzi().unwrap();
    change(&mut hardware);
    agent.replace(hardware, &SwapOptions::default())
}

#[test]
fn no_packet_is_lost_repeated_or_reordered_across_1000_swaps() {
    const SWAPS: u32 = 1000;
    const PRODUCERS: u32 = 4;
    const ROOM: u32 = 5 * SWAPS;
    for mode in [Mode::Fast, Mode::Timed] {
        let runtime = start_small(mode, "count=1");
        let kernel = compile(&runtime, true, APPEND).kernels()[0].clone();
        let new_queue = || runtime.agent().queue_with(8, Producers::Multiple).unwrap();
        let queues = [new_queue(), new_queue()];
        let (swaps, sent) = (AtomicU32::new(0), AtomicU32::new(0));
        // Producers and swaps keep pace with each other, so every swap has packets around it.
        let produce = |producer: u32| {
            let list = runtime.buffer::<u32>(1 + ROOM as usize).unwrap();
            let queue = &queues[producer as usize % queues.len()];
            let mut dispatches = Vec::new();
            for value in 0..ROOM {
                while value > 5 * swaps.load(Relaxed) + 10 {
                    thread::sleep(Duration::from_micros(50));
                }
                dispatches.push(queue.enqueue(&kernel, 1, &args![&list, value]).unwrap());
                sent.fetch_add(1, Relaxed);
            }
            let done = dispatches.into_iter().map(Dispatch::wait);
            assert_eq!(done.flatten().count(), ROOM as usize);
            assert!(
                list.to_vec()
                    .into_iter()
                    .eq([ROOM].into_iter().chain(0..ROOM))
            );
        };
        thread::scope(|scope| {
            for producer in 0..PRODUCERS {
                scope.spawn(move || produce(producer));
            }
            for count in 0..SWAPS {
                while sent.load(Relaxed) < 5 * PRODUCERS * count {
                    thread::sleep(Duration::from_micros(50));
                }
                swap(runtime.agent(), |it| it.cores = 1 + count % 2).unwrap();
                swaps.fetch_add(1, Relaxed);
            }
        });
    }
}

#[test]
fn the_outage_holds_only_its_own_agent_and_keeps_unreleased_results() {
    let runtime = start_small(Mode::Timed, "count=2");
    let kernel = compile(&runtime, true, FILL).kernels()[0].clone();
    let out = runtime.buffer::<u32>(64).unwrap();
    let run = |agent: &Agent, value: u32| {
        let launch = kernel.prepare(64, &args![&out, 0_u32, value]).unwrap();
        let launch = launch.with_fences(FenceScope::System, FenceScope::None);
        let statistics = agent.queue().unwrap().launch(launch).unwrap().wait();
        statistics.unwrap().timing.unwrap()
    };
    let before = run(runtime.agent(), 7);
    assert_eq!(out.to_vec(), [0; 64]);
    swap(runtime.agent(), |it| it.clock_mhz = 200.0).unwrap();
    assert_eq!(out.to_vec(), [7; 64]);
    let after = run(runtime.agent(), 8);
    assert!((1.0..1.001).contains(&(after.start - before.end()).seconds()));
    assert_eq!(after.clock, hsa_runtime::Clock::from_mhz(200.0));

    let endless = compile(&runtime, true, ENDLESS).kernels()[0].clone();
    let other = &runtime.agents()[1];
    let busy = other.queue().unwrap();
    let _running = busy.enqueue(&endless, 1, &[]).unwrap();
    let first = run(other, 9);
    let mut options = SwapOptions::default();
    options.outage = Duration::from_secs(60);
    (runtime.agent().replace(other.nyuzi().unwrap(), &options)).unwrap();
    assert!((run(other, 9).start - first.end()).seconds() < 60.0);
}

#[test]
fn the_old_accelerator_stays_if_the_new_one_will_not_do() {
    let (runtime, queue, kernel) = set_up(true, HALVE);
    let (agent, original) = (runtime.agent(), runtime.agent().nyuzi());
    assert_refused(
        swap(agent, |it| it.cores = 0),
        "nyuzi0 keeps its accelerator",
    );
    assert_refused(swap(agent, |it| it.l1_ways = 2), "livelock");
    assert_refused(swap(agent, |it| it.fpu = Fpu::None), "needs fpu = \"ieee\"");
    assert_eq!(agent.nyuzi(), original);
    let value = runtime.buffer_from(&[3.0_f32]).unwrap();
    queue.dispatch(&kernel, 1, &args![&value]).unwrap();

    drop(kernel);
    swap(agent, |it| it.fpu = Fpu::None).unwrap();
    let kernel = compile(&runtime, true, HALVE).kernels()[0].clone();
    swap(agent, |it| it.fpu = Fpu::Rtl).unwrap();
    queue.dispatch(&kernel, 1, &args![&value]).unwrap();
    assert_eq!(value.to_vec(), [0.75]);
}

#[test]
fn a_held_packet_of_another_agents_code_keeps_the_unit() {
    let runtime = start(&["count=2"]);
    let kernel = compile(&runtime, true, HALVE).kernels()[0].clone();
    let (other, gate) = (&runtime.agents()[1], hsa_runtime::Signal::new(1));
    let (queue, value) = (other.queue().unwrap(), runtime.buffer::<f32>(1).unwrap());
    queue.barrier_and([&gate]).unwrap();
    let held = queue.enqueue(&kernel, 1, &args![&value]).unwrap();
    assert_refused(swap(other, |it| it.fpu = Fpu::None), "needs fpu");
    gate.store(0);
    held.wait().unwrap();
    swap(other, |it| it.fpu = Fpu::None).unwrap();
}

#[test]
fn a_swap_gives_up_on_a_kernel_that_does_not_end() {
    let (runtime, queue, endless) = set_up(true, ENDLESS);
    let _running = queue.enqueue(&endless, 1, &[]).unwrap();
    while queue.ring().read_index() == 0 {
        thread::yield_now();
    }
    let (agent, mut options) = (runtime.agent(), SwapOptions::default());
    options.patience = Duration::from_millis(20);
    let refused = agent.replace(agent.nyuzi().unwrap(), &options);
    assert_refused(refused, "still running after 20ms");
    let fill = compile(&runtime, true, FILL).kernels()[0].clone();
    let (other, out) = (agent.queue().unwrap(), runtime.buffer::<u32>(1).unwrap());
    other
        .dispatch(&fill, 1, &args![&out, 0_u32, 5_u32])
        .unwrap();
    assert_eq!(out.to_vec(), [5]);
}
