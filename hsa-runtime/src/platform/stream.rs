//! The tables of the fixed-function cores.

use axi::{Clock, Time};
use serde::{Deserialize, Serialize};
use stream_cores::{Socket, StreamCore};

use super::Platform;

/// One streaming histogram core, or several alike.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Histogram {
    /// How many there are. Each is an agent.
    pub count: u32,
    /// The clock of its stages and ports.
    pub clock_mhz: f64,
    /// Memory ports, each with a reader and a pipe.
    pub ports: u32,
    /// The bytes that a pipe passes on in a cycle.
    pub vector_bytes: u32,
    /// The arrays of bins that each byte lane uses in turn.
    pub replicas: u32,
    /// The vectors that a pipe holds.
    pub pipe_depth: u32,
    /// What the board's driver adds to every dispatch.
    pub launch_us: f64,
}

impl Default for Histogram {
    fn default() -> Self {
        let core = stream_cores::Histogram::default();
        Self {
            count: 1,
            clock_mhz: 200.0,
            ports: core.ports,
            vector_bytes: core.vector_bytes,
            replicas: core.replicas,
            pipe_depth: core.pipe_depth,
            launch_us: 0.0,
        }
    }
}

impl Histogram {
    fn build(&self, socket: &Socket) -> StreamCore {
        let mut core = stream_cores::Histogram::default();
        core.ports = self.ports;
        core.vector_bytes = self.vector_bytes;
        core.replicas = self.replicas;
        core.pipe_depth = self.pipe_depth;
        StreamCore::new(core, Clock::from_mhz(self.clock_mhz), socket)
            .with_launch_overhead(Time::from_nanoseconds(self.launch_us * 1e3))
    }
}

/// One traffic generator, or several alike.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TrafficGenerator {
    /// How many there are. Each is an agent.
    pub count: u32,
    /// The clock of its engines and ports.
    pub clock_mhz: f64,
    /// Engines, each with a port of its own.
    pub engines: u32,
}

impl Default for TrafficGenerator {
    fn default() -> Self {
        Self {
            count: 1,
            clock_mhz: 300.0,
            engines: 1,
        }
    }
}

impl Platform {
    /// Its fixed-function cores in order, each with the name of its agent.
    pub(crate) fn stream_cores(&self, socket: &Socket) -> Vec<(String, StreamCore)> {
        let mut cores = Vec::new();
        let histograms = self.histogram.iter().flat_map(|it| copies(it, it.count));
        for (index, entry) in histograms.enumerate() {
            cores.push((format!("histogram{index}"), entry.build(socket)));
        }
        let channels = self.memory.channels;
        let stripe = self.memory.interleave_bytes;
        let generators = self.traffic.iter().flat_map(|it| copies(it, it.count));
        for (index, entry) in generators.enumerate() {
            let function = stream_cores::TrafficGenerator::new(entry.engines, channels, stripe);
            let core = StreamCore::new(function, Clock::from_mhz(entry.clock_mhz), socket);
            cores.push((format!("traffic{index}"), core));
        }
        cores
    }
}

fn copies<T>(entry: &T, count: u32) -> impl Iterator<Item = &T> {
    std::iter::repeat_n(entry, count as usize)
}
