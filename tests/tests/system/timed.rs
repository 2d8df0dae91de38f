//! Timed mode's clock and report, and its agreement with fast mode.

use std::time::Duration;

use hsa_runtime::{Activity, Error, Grid, Runtime, Statistics, Time, Timing, args};
use workloads::Workload;

use crate::common::{PLATFORMS, compile, start, start_timed};

fn small(workload: &Workload) -> Workload {
    match workload.sides().len() {
        1 => workload.with_size(&[3000]),
        _ => workload.with_size(&[70, 13, 5]),
    }
}

fn vec_add() -> Workload {
    small(&workloads::named("vec-add").unwrap())
}

fn timing(statistics: Statistics) -> Timing {
    statistics.timing.expect("timed mode measures time")
}

#[test]
fn every_workload_is_right_and_repeats_its_cycles_on_every_platform() {
    for platform in PLATFORMS.into_iter().chain(["testbench-2"]) {
        let [first, second] = [(); 2].map(|()| start_timed(platform, &[]));
        let fast = start(platform);
        for workload in workloads::ALL.iter().map(small) {
            let case = format!("{} on {platform}", workload.name());
            let statistics = workload.run(&first).expect(&case);
            assert_eq!(workload.run(&second).unwrap(), statistics, "{case}");
            let wavefronts = workload.run(&fast).unwrap().wavefronts;
            assert_eq!(statistics.wavefronts, wavefronts, "{case}");
        }
    }
}

#[test]
fn a_dispatch_takes_the_same_time_whatever_ran_before() {
    for platform in ["ultrazed-2", "sidewinder-4", "testbench-2"] {
        let runtime = start_timed(platform, &[]);
        let prepare = |workload| small(workload).prepare(&runtime).unwrap();
        let jobs: Vec<_> = workloads::ALL.iter().map(prepare).collect();
        let time = |job: &workloads::Job| timing(job.enqueue().unwrap().wait().unwrap()).total();
        // A larger stack lies at other addresses, so all stacks get their final size first.
        jobs.iter().for_each(|job| _ = time(job));
        let forwards: Vec<_> = jobs.iter().map(time).collect();
        let mut backwards: Vec<_> = jobs.iter().rev().map(time).collect();
        backwards.reverse();
        assert_eq!(forwards, backwards, "{platform}");
    }
}

#[test]
fn the_boards_latency_is_fitted_to_sidewinders_vec_add() {
    let workload = workloads::named("vec-add").unwrap();
    for builds in [
        ["sidewinder-4", "ultrazed-1"],
        ["sidewinder-8", "ultrazed-2"],
    ] {
        let [runtime, slower] = builds.map(|build| start_timed(build, &[]));
        let ours = timing(workload.run(&runtime).unwrap()).total().seconds();
        let paper = workload.paper_seconds(runtime.platform()).unwrap();
        assert!((ours / paper - 1.0).abs() < 0.08, "{builds:?}: {ours}");
        let latency = |runtime: &Runtime| runtime.platform().memory.latency_ns;
        assert_eq!(latency(&slower), 4.0 * latency(&runtime));
    }
}

#[test]
fn the_clock_stands_still_while_the_system_is_idle() {
    let runtime = start_timed("sidewinder-4", &[]);
    let job = vec_add().prepare(&runtime).unwrap();
    let first = timing(job.enqueue().unwrap().wait().unwrap());
    std::thread::sleep(Duration::from_millis(20));
    let second = timing(job.enqueue().unwrap().wait().unwrap());
    assert_eq!((first.start, second.start), (Time::ZERO, first.end()));
}

#[test]
fn the_report_adds_up() {
    let statistics = vec_add().run(&start_timed("sidewinder-4", &[])).unwrap();
    let timing = timing(statistics);
    let (counters, cycles) = (timing.counters, timing.clock.cycles(timing.execution));
    assert_eq!(counters.threads.total(), 16 * cycles);
    assert!(counters.threads[Activity::Issuing] >= statistics.instructions);
    assert!(statistics.instructions_per_cycle().unwrap() <= 4.0);
    for phase in [timing.packet_processing, timing.acquire, timing.release] {
        assert!(Time::ZERO < phase && phase < timing.execution, "{timing:?}");
    }
    // Two inputs come in and one output goes out, beside code, arguments and stacks.
    assert!(
        (24_000..40_000).contains(&counters.bytes_read),
        "{counters:?}"
    );
    assert!(
        (12_000..20_000).contains(&counters.bytes_written),
        "{counters:?}"
    );
    assert!(counters.l2_cache.misses >= counters.bytes_read / 64);
}

#[test]
fn slower_hardware_takes_longer() {
    let time = |settings| timing(vec_add().run(&start_timed("default", settings)).unwrap());
    let usual = time(&[]);
    for slower in [
        &["latency_ns=5000"],
        &["data_bits=32"],
        &["gb_per_s=0.1"],
        &["clock_mhz=20"],
    ] {
        assert!(time(slower).execution > usual.execution, "{slower:?}");
    }
    let slow_control = time(&["control_clock_mhz=10"]);
    assert!(slow_control.packet_processing > usual.packet_processing);
}

#[test]
fn a_kernel_reads_simulated_time() {
    let runtime = start_timed("ultrazed-1", &[]);
    let kernel = compile(&runtime, "fences.hsail")
        .kernel("read_clock")
        .unwrap();
    let (queue, ticks) = (
        runtime.agent().queue().unwrap(),
        runtime.buffer::<u64>(1).unwrap(),
    );
    for _ in 0..3 {
        let timing = timing(queue.dispatch(&kernel, 1, &args![&ticks]).unwrap());
        let read = Time::from_nanoseconds(10.0 * ticks.to_vec()[0] as f64);
        assert!(timing.start + timing.acquire < read && read < timing.end() - timing.release);
    }
}

/// One kernel in each of `queues` queues, dealt out to the agents. Each waits for all.
fn meet(runtime: &Runtime, queues: usize, items: u32) -> Vec<Timing> {
    let kernel = compile(runtime, "fences.hsail").kernel("meet").unwrap();
    let (counter, count) = (runtime.buffer::<u32>(1).unwrap(), queues as u32 * items);
    let agents = runtime.agents().iter().cycle().take(queues);
    let queues: Vec<_> = agents.map(|agent| agent.queue().unwrap()).collect();
    let grid = Grid::new([items]).with_group([16]);
    let dispatches: Vec<_> = (queues.iter())
        .map(|queue| {
            queue
                .enqueue(&kernel, grid, &args![&counter, count])
                .unwrap()
        })
        .collect();
    let wait = |dispatch: &hsa_runtime::Dispatch| dispatch.wait_timeout(Duration::from_secs(60));
    let ends = dispatches
        .iter()
        .map(|dispatch| wait(dispatch).expect("it hangs").unwrap());
    let timings = ends.map(timing).collect();
    assert_eq!(counter.to_vec(), [count]);
    timings
}

#[test]
fn kernels_from_several_queues_can_wait_for_each_other() {
    meet(&start_timed("default", &["cores=2"]), 3, 160);
    meet(&start_timed("default", &["cores=1", "threads=1"]), 3, 32);
}

#[test]
fn accelerators_share_one_clock() {
    let timings = meet(&start_timed("default", &["count=3", "cores=1"]), 3, 16);
    let last_start = timings.iter().map(|timing| timing.start).max().unwrap();
    assert!(timings.iter().all(|timing| timing.end() > last_start));
}

#[test]
fn a_cancelled_kernel_stops_and_leaves_the_others_alone() {
    let runtime = start_timed("default", &["cores=2"]);
    let kernel = compile(&runtime, "fences.hsail")
        .kernel("scribble")
        .unwrap();
    let (queue, mut word) = (
        runtime.agent().queue().unwrap(),
        runtime.buffer::<u32>(1).unwrap(),
    );
    let endless = queue.enqueue(&kernel, 40, &args![&word]).unwrap();
    vec_add().run(&runtime).unwrap();
    endless.cancel();
    assert!(matches!(endless.wait(), Err(Error::Cancelled)));
    word.fill(0);
    vec_add().run(&runtime).unwrap();
    assert_eq!(word.to_vec(), [0]);
}

#[test]
fn hardware_that_cannot_be_built_is_refused_with_the_reason() {
    for (setting, reason) in [
        ("l1_ways=2", "livelock"),
        ("refresh_ns=7000", "half of refresh_interval_ns"),
        ("outstanding=0", "bus.outstanding must be from 1"),
    ] {
        let platform = hsa_runtime::Platform::default().with_overrides([setting]);
        let message = platform.unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}
