//! The traffic generator: the latency and throughput engines of Li et al.

mod addresses;
mod description;
mod engine;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use axi::BuiltinParameter::{U32, U64};
use axi::{BuiltinKernel, Fault, FaultKind};

use crate::bus::little_endian;
use crate::{Bus, Function, Memory, Port, Task};
pub use description::{Pattern, Traffic};
use engine::Engine;

const RESULT_PORT_BYTES: u32 = 64;

/// The latency engine keeps its results on the chip, so that writing them disturbs no read.
const MAX_LATENCIES: u32 = 1 << 20;

const LATENCY: BuiltinKernel = BuiltinKernel::new(
    "latency",
    u64::from_be_bytes(*b"MEMLATEN"),
    &[
        U64("data"),
        U64("latencies"),
        U32("pattern"),
        U32("count"),
        U32("region_bytes"),
        U32("unit_bytes"),
        U32("stride"),
        U32("first_channel"),
        U32("pause"),
    ],
);

const THROUGHPUT: BuiltinKernel = BuiltinKernel::new(
    "throughput",
    u64::from_be_bytes(*b"MEMTHRPT"),
    &[
        U64("data"),
        U64("sums"),
        U32("pattern"),
        U32("count"),
        U32("region_bytes"),
        U32("unit_bytes"),
        U32("stride"),
        U32("first_channel"),
        U32("pause"),
        U32("burst"),
        U32("outstanding"),
        U32("cursors"),
        U32("channels"),
        U32("engines"),
        U32("writes"),
    ],
);

/// A core that measures memory by reading or writing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TrafficGenerator {
    /// Engines, each with a port of its own.
    pub engines: u32,
    /// The channels of the memory that it is built for.
    pub channels: u32,
    /// So many consecutive bytes lie in one of them: a power of two from 64 to a page.
    pub interleave_bytes: u32,
}

impl TrafficGenerator {
    /// A generator with these fields.
    pub fn new(engines: u32, channels: u32, interleave_bytes: u32) -> Self {
        Self {
            engines,
            channels,
            interleave_bytes,
        }
    }

    /// The size of the buffer that the traffic ranges over.
    pub fn buffer_bytes(&self, traffic: &Traffic) -> u64 {
        let layers = traffic.engines.div_ceil(traffic.channels.max(1));
        let in_channel = u64::from(layers) * u64::from(traffic.region_bytes);
        in_channel.next_multiple_of(self.interleave_bytes.into()) * u64::from(self.channels)
    }

    /// Where in that buffer a unit of an engine's region lies. Engines that share a channel have
    /// their regions one after another in it.
    pub fn offset(&self, traffic: &Traffic, engine: u32, unit: u32) -> u64 {
        let channel = u64::from(traffic.first_channel + engine % traffic.channels);
        let in_channel = u64::from(engine / traffic.channels) * u64::from(traffic.region_bytes)
            + u64::from(unit) * u64::from(traffic.unit_bytes);
        let stripe = u64::from(self.interleave_bytes);
        (in_channel / stripe * u64::from(self.channels) + channel) * stripe + in_channel % stripe
    }
}

impl Function for TrafficGenerator {
    fn kernels(&self) -> &[BuiltinKernel] {
        &[LATENCY, THROUGHPUT]
    }

    fn start(
        &self,
        kernel: &BuiltinKernel,
        arguments: &[u64],
        bus: &Bus<'_>,
    ) -> Result<Box<dyn Task>, Fault> {
        let refuse = |reason| Fault::new(FaultKind::InvalidArguments, reason);
        let traffic = Traffic::from_arguments(&arguments[2..]).map_err(refuse)?;
        self.check(&traffic).map_err(refuse)?;
        let is_latency = *kernel == LATENCY;
        if is_latency && traffic.count > MAX_LATENCIES {
            return Err(refuse(format!("count must be at most {MAX_LATENCIES}")));
        }
        let engine = |index| Engine::new(*self, traffic, index, arguments[0], bus);
        let busy = (0..traffic.engines).filter(|_| traffic.count > 0);
        Ok(Box::new(Run {
            engines: (0..traffic.engines).map(engine).collect(),
            turns: busy.map(|index| Reverse((0, index as usize))).collect(),
            latencies: is_latency.then(Vec::new),
            end: 0,
            result: arguments[1],
            result_port: bus.port(RESULT_PORT_BYTES, None),
        }))
    }
}

struct Run {
    engines: Vec<Engine>,
    /// The cycle of each unfinished engine's next transaction. Memory must see them in that order.
    turns: BinaryHeap<Reverse<(u64, usize)>>,
    latencies: Option<Vec<u32>>,
    /// When the last transaction so far is complete.
    end: u64,
    result: u64,
    result_port: Port,
}

impl Task for Run {
    fn run(&mut self, until: u64, memory: &mut Memory<'_>) -> Result<Option<u64>, Fault> {
        while let Some(&Reverse((cycle, index))) = self.turns.peek() {
            if cycle >= until {
                return Ok(None);
            }
            self.turns.pop();
            let engine = &mut self.engines[index];
            let done = engine.transact(cycle, memory)?;
            self.end = self.end.max(done);
            if let Some(latencies) = &mut self.latencies {
                latencies.push((done - cycle).try_into().unwrap_or(u32::MAX));
            }
            let next = engine.next_cycle();
            self.turns.extend(next.map(|cycle| Reverse((cycle, index))));
        }
        let results = match self.latencies.take() {
            Some(latencies) => little_endian(latencies),
            None => little_endian(self.engines.iter().map(Engine::sum)),
        };
        (memory.write(&mut self.result_port, self.end, self.result, &results)).map(Some)
    }
}
