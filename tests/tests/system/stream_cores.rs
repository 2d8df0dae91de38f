//! The fixed-function cores, alone and beside Nyuzi.

use std::time::Duration;

use hsa_runtime::{
    Address, Argument, Buffer, Error, FaultKind, Mode, Platform, Runtime, Signal, args,
};
use stream_cores::{Pattern, Traffic, TrafficGenerator};

use crate::common::{Guarded, compile, start_timed};

fn in_both_modes(preset: &str, settings: &[&str]) -> [Runtime; 2] {
    let platform = Platform::preset(preset).unwrap();
    let builder = Runtime::builder().platform(platform.with_overrides(settings).unwrap());
    [Mode::Fast, Mode::Timed].map(|mode| builder.clone().mode(mode).start().unwrap())
}

fn counts(bytes: &[u8]) -> Vec<u32> {
    let mut bins = vec![0; 256];
    bytes.iter().for_each(|&byte| bins[usize::from(byte)] += 1);
    bins
}

fn random_bytes(length: usize, rng: &mut fastrand::Rng) -> Vec<u8> {
    std::iter::repeat_with(|| rng.u8(..)).take(length).collect()
}

fn seconds(workload: workloads::Workload, runtime: &Runtime) -> f64 {
    let timing = workload.run(runtime).unwrap().timing.unwrap();
    timing.total().seconds()
}

#[test]
fn histograms_are_exact_for_any_length_alignment_and_build() {
    let mut rng = fastrand::Rng::with_seed(1);
    let bytes = random_bytes(40_000, &mut rng);
    for _ in 0..24 {
        let settings = [
            format!("ports={}", rng.u32(1..=4)),
            format!("vector_bytes={}", 1 << rng.u32(..=6)),
            format!("replicas={}", 1 << rng.u32(..=2)),
            format!("pipe_depth={}", 1 << rng.u32(..=10)),
            format!("data_bits={}", 32 << rng.u32(..=4)),
        ];
        for runtime in in_both_modes("ku115", &settings.each_ref().map(|it| &**it)) {
            let (agent, kernel) = runtime.builtin_kernel("histogram").unwrap();
            let (queue, data) = (agent.queue().unwrap(), runtime.buffer_from(&bytes).unwrap());
            for length in [0, 1, 63, 64, 65, 4097, rng.usize(..30_000)] {
                let start = rng.usize(..10_000) * rng.usize(..2);
                let bins = Guarded::new(&runtime, 256, u32::MAX);
                let arguments = args![data.at(start), bins.argument(), length as u32];
                queue.dispatch(&kernel, 1, &arguments).unwrap();
                let case = format!("{length} bytes from {start} with {settings:?}");
                bins.assert_holds(&counts(&bytes[start..][..length]), &case);
            }
        }
    }
}

#[test]
fn histograms_and_convolution_are_right_at_awkward_sizes_and_may_be_repeated() {
    for runtime in in_both_modes("ku3", &[]) {
        for name in [
            "histogram",
            "histogram-private",
            "histogram-stream",
            "convolution",
        ] {
            let workload = workloads::named(name).unwrap();
            let sizes = match workload.name() {
                "convolution" => [[0, 3], [1, 1], [17, 2], [70, 9]],
                _ => [[0, 256], [1, 256], [999, 1], [9001, 200]],
            };
            for size in sizes {
                let job = workload.with_size(&size).prepare(&runtime).unwrap();
                for _ in 0..2 {
                    job.enqueue().unwrap().wait().unwrap();
                    let case = format!("{} of {size:?}", workload.name());
                    job.check().expect(&case);
                }
            }
        }
    }
}

#[test]
fn the_histogram_papers_times_are_met() {
    let workload = workloads::named("histogram-stream").unwrap();
    for build in workloads::HISTOGRAM_BUILDS {
        let runtime = start_timed(build.board, &build.settings().each_ref().map(|it| &**it));
        let error = seconds(workload, &runtime) / build.paper_seconds - 1.0;
        let has_vectors = build.optimization.contains("vec");
        let bound = if has_vectors { 0.15 } else { 0.02 };
        assert!(error.abs() < bound, "{build:?}: {error}");
    }
}

#[test]
fn the_streaming_core_takes_as_long_for_a_black_image() {
    let workload = workloads::named("histogram-stream").unwrap();
    let time = |levels| {
        seconds(
            workload.with_size(&[1 << 18, levels]),
            &start_timed("ku3", &[]),
        )
    };
    assert_eq!(time(1), time(256));
}

#[test]
fn a_short_pipe_holds_the_reader_back() {
    let workload = workloads::named("histogram-stream").unwrap();
    let time = |depth| {
        let runtime = start_timed("ku115", &["launch_us=0", depth]);
        seconds(workload.with_size(&[1 << 18]), &runtime)
    };
    assert!(time("pipe_depth=4") > 3.0 * time("pipe_depth=512"));
}

#[test]
fn a_barrier_chains_a_nyuzi_filter_and_the_histogram_core() {
    const SIDE: u32 = 96;
    let pixels = random_bytes((SIDE * SIDE) as usize, &mut fastrand::Rng::with_seed(2));
    for runtime in in_both_modes("7v3", &["launch_us=0"]) {
        let source = workloads::named("gauss-3x3").unwrap().source();
        let executable = runtime.agent().compile("gauss.hsail", source).unwrap();
        let (core, histogram) = runtime.builtin_kernel("histogram").unwrap();
        let [first, second] = [runtime.agent(), core].map(|agent| agent.queue().unwrap());
        let input = runtime.buffer_from(&pixels).unwrap();
        let blurred = runtime.buffer::<u8>(pixels.len()).unwrap();
        let bins = runtime.buffer::<u32>(256).unwrap();

        // The filter cannot start before the histogram's packet is in its queue.
        let gate = Signal::new(1);
        first.barrier_and([&gate]).unwrap();
        let arguments = args![&input, &blurred, SIDE, SIDE];
        let filtering = first.enqueue(&executable.kernels()[0], [SIDE, SIDE], &arguments);
        let filtering = filtering.unwrap();
        second.barrier_and([filtering.completion_signal()]).unwrap();
        let counting = second.enqueue(&histogram, 1, &args![&blurred, &bins, SIDE * SIDE]);
        let counting = counting.unwrap();
        assert!(counting.wait_timeout(Duration::from_millis(20)).is_none());
        gate.store(0);

        let [counted, filtered] = [counting, filtering].map(|it| it.wait().unwrap().timing);
        assert_eq!(bins.to_vec(), counts(&blurred.to_vec()));
        assert!(bins.to_vec()[0] == 0 && bins.to_vec() != counts(&pixels));
        assert_eq!(counted.is_some(), runtime.mode() == Mode::Timed);
        assert!(filtered.map(|it| it.end()) <= counted.map(|it| it.start));
    }
}

#[test]
fn a_core_refuses_what_it_cannot_run_and_goes_on() {
    for runtime in in_both_modes("7v3", &[]) {
        let (core, histogram) = runtime.builtin_kernel("histogram").unwrap();
        let [queue, nyuzi] = [core, runtime.agent()].map(|agent| agent.queue().unwrap());
        let [page, bins] = [1024, 256].map(|length| runtime.buffer::<u32>(length).unwrap());
        let count = |length: u32| args![&page, &bins, length];

        let Err(Error::Fault(fault)) = queue.dispatch(&histogram, 1, &count(4097)) else {
            panic!("reading past the buffer should fault");
        };
        let end = Address::Host(page.host_address() + 4096);
        assert_eq!((fault.kind, fault.address), (FaultKind::Memory, Some(end)));
        let ids = compile(&runtime, "ids.hsail").kernel("ids").unwrap();
        for (error, expected) in [
            (
                queue.dispatch(&ids, 1, &args![&page]).err(),
                "only its built-in",
            ),
            (
                core.compile("ids", crate::common::source("ids.hsail"))
                    .err(),
                "only its built-in",
            ),
            (
                nyuzi.dispatch(&histogram, 1, &count(1)).err(),
                "nyuzi0 has no",
            ),
            (runtime.builtin_kernel("sort").err(), "sort"),
            (
                core.replace(runtime.platform().nyuzi[0], &Default::default())
                    .err(),
                "no Nyuzi",
            ),
        ] {
            let message = error.expect(expected).to_string();
            assert!(message.contains(expected), "{message}");
        }
        queue.dispatch(&histogram, 1, &count(4096)).unwrap();
        assert_eq!(bins.get(0), Some(4096));

        let mut packet = histogram.prepare(1, &count(1)).unwrap().packet();
        packet.kernel_object = ids.object();
        queue.submit(packet).unwrap();
        let message = queue.wait_for(&Signal::new(1)).unwrap_err().to_string();
        assert!(message.contains("built-in kernels"), "{message}");
    }
}

/// The `hbm` preset's.
fn generator() -> TrafficGenerator {
    TrafficGenerator::new(32, 32, 4096)
}

fn traffic_arguments<'a>(buffers: [&'a Buffer<u32>; 2], traffic: &Traffic) -> Vec<Argument<'a>> {
    let buffers = buffers.map(Argument::from).into_iter();
    (buffers.chain(traffic.arguments().map(Argument::from))).collect()
}

/// What each engine has summed.
fn generate(runtime: &Runtime, data: &Buffer<u32>, traffic: &Traffic) -> Result<Vec<u32>, Error> {
    let (agent, kernel) = runtime.builtin_kernel("throughput")?;
    let sums = runtime.buffer(traffic.engines as usize)?;
    let arguments = traffic_arguments([data, &sums], traffic);
    agent.queue()?.dispatch(&kernel, 1, &arguments)?;
    Ok(sums.to_vec())
}

#[test]
fn a_traversal_moves_each_unit_of_its_own_region_once() {
    let mut rng = fastrand::Rng::with_seed(3);
    for runtime in in_both_modes("hbm", &[]) {
        for _ in 0..20 {
            let mut traffic = Traffic::default();
            traffic.pattern = Pattern::ALL[rng.usize(..2)];
            (traffic.region_bytes, traffic.unit_bytes) = (1024 << rng.u32(..5), 4 << rng.u32(..5));
            (traffic.burst, traffic.stride) = (rng.u32(1..40), 1 + 2 * rng.u32(..2));
            (traffic.engines, traffic.channels) = (rng.u32(1..6), rng.u32(1..4));
            (traffic.first_channel, traffic.count) = (rng.u32(..9), traffic.units());
            let words = generator().buffer_bytes(&traffic) as usize / 4;
            let mut expected = vec![u32::MAX; words];
            let data = runtime.buffer_from(&expected).unwrap();
            let unit_words = traffic.unit_bytes / 4;
            for engine in 0..traffic.engines {
                for unit in 0..traffic.units() {
                    let word = generator().offset(&traffic, engine, unit) as usize / 4;
                    expected[word..][..unit_words as usize].fill(unit);
                }
            }
            let sum = unit_words * (0..traffic.units()).sum::<u32>();
            for writes in [true, false] {
                traffic.writes = writes;
                let sums = generate(&runtime, &data, &traffic).unwrap();
                assert_eq!(sums, vec![sum; traffic.engines as usize], "{traffic:?}");
            }
            assert!(data.to_vec() == expected, "{traffic:?}");
        }
    }
}

#[test]
fn an_engine_follows_a_list_and_stops_where_it_leaves_the_region() {
    for runtime in in_both_modes("hbm", &[]) {
        let mut traffic = Traffic::default();
        (traffic.pattern, traffic.unit_bytes) = (Pattern::Chase, 4);
        (traffic.region_bytes, traffic.count) = (16, 3);
        let data = runtime.buffer_from(&[3_u32, 1000, 50, 1]).unwrap();
        assert_eq!(generate(&runtime, &data, &traffic).unwrap(), [1004]);
        traffic.count = 4;
        let message = generate(&runtime, &data, &traffic).unwrap_err().to_string();
        assert!(message.contains("unit 1 leads to unit 1000"), "{message}");
        traffic.unit_bytes = 0;
        let message = generate(&runtime, &data, &traffic).unwrap_err().to_string();
        assert!(message.contains("unit_bytes must be"), "{message}");
    }
}

#[test]
fn a_long_run_can_be_cancelled() {
    for runtime in in_both_modes("hbm", &[]) {
        let mut traffic = Traffic::default();
        (traffic.region_bytes, traffic.count) = (4096, u32::MAX);
        let data = runtime.buffer(1024).unwrap();
        let (agent, kernel) = runtime.builtin_kernel("throughput").unwrap();
        let queue = agent.queue().unwrap();
        let endless = queue.enqueue(&kernel, 1, &traffic_arguments([&data; 2], &traffic));
        let endless = endless.unwrap();
        assert!(endless.wait_timeout(Duration::from_millis(10)).is_none());
        endless.cancel();
        assert!(matches!(endless.wait(), Err(Error::Cancelled)));
        traffic.count = 1;
        assert_eq!(generate(&runtime, &data, &traffic).unwrap(), [0]);
    }
}
