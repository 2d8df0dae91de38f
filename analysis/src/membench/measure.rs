//! Single measurements, each in a timed system of its own.

use hsa_runtime::{Argument, Buffer, Mode, Runtime, Signal, Timing};
use stream_cores::{Pattern, Traffic, TrafficGenerator};

use super::{Error, Membench};

/// The sum of all engines' regions is at most this.
const MAX_BUFFER_BYTES: u64 = 1 << 31;

const LIST_SEED: u64 = 1;

impl Membench {
    fn generator(&self) -> TrafficGenerator {
        let memory = &self.platform.memory;
        let engines = self.platform.traffic[0].engines;
        TrafficGenerator::new(engines, memory.channels, memory.interleave_bytes)
    }

    /// Fails if the generator cannot make [the traffic](Self::traffic).
    pub fn check(&self) -> Result<(), Error> {
        self.check_traffic(&self.traffic)
    }

    fn check_traffic(&self, traffic: &Traffic) -> Result<(), Error> {
        self.generator().check(traffic).map_err(Error::Traffic)?;
        match self.generator().buffer_bytes(traffic) {
            ..=MAX_BUFFER_BYTES => Ok(()),
            bytes => Err(Error::Traffic(format!(
                "the engines would range over {bytes} bytes, which is beyond the limit of 2 GiB"
            ))),
        }
    }

    /// A system with so many generators, and the buffer for the traffic.
    fn start(&self, traffic: &Traffic, generators: u32) -> Result<(Runtime, Buffer<u32>), Error> {
        self.check_traffic(traffic)?;
        let mut platform = self.platform.clone();
        platform.traffic[0].count = generators;
        let builder = Runtime::builder().platform(platform).mode(Mode::Timed);
        let runtime = builder.start()?;
        let mut data = runtime.buffer(self.generator().buffer_bytes(traffic) as usize / 4)?;
        if traffic.pattern == Pattern::Chase {
            self.link(traffic, &mut data);
        }
        Ok((runtime, data))
    }

    /// Gives each engine a ring of units in random order, from unit 0 on.
    fn link(&self, traffic: &Traffic, data: &mut Buffer<u32>) {
        let mut ring: Vec<_> = (0..traffic.units()).collect();
        fastrand::Rng::with_seed(LIST_SEED).shuffle(&mut ring[1..]);
        ring.truncate(traffic.count as usize);
        let generator = self.generator();
        for engine in 0..traffic.engines {
            for (&unit, &next) in ring.iter().zip(ring.iter().cycle().skip(1)) {
                data.write(
                    generator.offset(traffic, engine, unit) as usize / 4,
                    &[next],
                );
            }
        }
    }

    /// The cycles of each of one engine's reads, which it makes one at a time.
    pub(super) fn latencies(&self, traffic: &Traffic) -> Result<Vec<u32>, Error> {
        let (runtime, data) = self.start(traffic, 1)?;
        let (agent, kernel) = runtime.builtin_kernel("latency")?;
        let latencies = runtime.buffer(traffic.count as usize)?;
        let mut arguments = arguments(&data, &latencies, traffic);
        arguments.truncate(kernel.parameters().len());
        agent.queue()?.dispatch(&kernel, 1, &arguments)?;
        Ok(latencies.to_vec())
    }

    /// In GB/s, over the time from the first packet's fetch to the last one's completion, less one
    /// packet's processing. Engines and channels are split evenly among `generators` cores, each with
    /// a queue and a dispatch of its own.
    pub(super) fn throughput(&self, traffic: &Traffic, generators: u32) -> Result<f64, Error> {
        let mut traffic = *traffic;
        // Long enough that the phase of the refresh matters little.
        let burst = if traffic.is_contiguous() {
            traffic.burst
        } else {
            1
        };
        traffic.count = burst.saturating_mul(4096).clamp(8192, 65_536);
        let (runtime, data) = self.start(&traffic, generators)?;
        let (_, kernel) = runtime.builtin_kernel("throughput")?;
        let sums = runtime.buffer(traffic.engines as usize)?;
        let agents = runtime.agents().iter().filter(|it| it.nyuzi().is_none());
        let queues: Vec<_> = agents.map(|it| it.queue()).collect::<Result<_, _>>()?;

        // Everything waits for a barrier, so the host's speed in submitting makes no difference.
        let gate = Signal::new(1);
        let open = queues[0].barrier_and([&gate])?;
        let mut share = traffic;
        share.engines /= generators;
        share.channels /= generators;
        let mut dispatches = Vec::new();
        for (index, queue) in (0..).zip(&queues) {
            share.first_channel = traffic.first_channel + index * share.channels;
            queue.barrier_and([&open])?;
            dispatches.push(queue.enqueue(&kernel, 1, &arguments(&data, &sums, &share))?);
        }
        gate.store(0);

        let mut timings = Vec::new();
        for dispatch in dispatches {
            timings.extend(dispatch.wait()?.timing);
        }
        let start = timings
            .iter()
            .map(|it| it.start + it.packet_processing)
            .min();
        let end = timings.iter().map(Timing::end).max();
        let time = end.unwrap_or_default() - start.unwrap_or_default();
        let bytes = f64::from(traffic.count) * f64::from(traffic.unit_bytes * traffic.engines);
        Ok(bytes / time.seconds() / 1e9)
    }
}

fn arguments<'a>(
    data: &'a Buffer<u32>,
    results: &'a Buffer<u32>,
    traffic: &Traffic,
) -> Vec<Argument<'a>> {
    let buffers = [data, results].map(Argument::from).into_iter();
    (buffers.chain(traffic.arguments().map(Argument::from))).collect()
}
