//! The streaming histogram of Hosseinabady and Nunez-Yanez: readers feed one stage through pipes.

mod reader;

use axi::{BuiltinKernel, BuiltinParameter, Fault};

use crate::bus::little_endian;
use crate::{Bus, Function, Memory, Port, Task};
use reader::Reader;

const BINS: usize = 256;
type Bins = [u32; BINS];

/// A bin is read in one cycle and written in the next, and only then may its array be read again.
const UPDATE_CYCLES: u64 = 2;

const RESULT_PORT_BYTES: u32 = 64;

const KERNELS: &[BuiltinKernel] = &[BuiltinKernel::new(
    "histogram",
    u64::from_be_bytes(*b"HISTGRAM"),
    &[
        BuiltinParameter::U64("data"),
        BuiltinParameter::U64("bins"),
        BuiltinParameter::U32("length"),
    ],
)];

/// A core that counts how often each value occurs among some bytes. No field may be 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Histogram {
    /// Memory ports, each with a reader and a pipe.
    pub ports: u32,
    /// The bytes in a token, which is what a pipe passes on in a cycle. A power of two.
    pub vector_bytes: u32,
    /// The arrays of bins that each byte lane uses in turn. A power of two.
    pub replicas: u32,
    /// The tokens that a pipe holds. A power of two.
    pub pipe_depth: u32,
}

impl Default for Histogram {
    /// One port that takes 64 bytes in every cycle.
    fn default() -> Self {
        Self {
            ports: 1,
            vector_bytes: 64,
            replicas: 2,
            pipe_depth: 512,
        }
    }
}

impl Function for Histogram {
    fn kernels(&self) -> &[BuiltinKernel] {
        KERNELS
    }

    fn start(
        &self,
        _: &BuiltinKernel,
        arguments: &[u64],
        bus: &Bus<'_>,
    ) -> Result<Box<dyn Task>, Fault> {
        let (data, result, length) = (arguments[0], arguments[1], arguments[2]);
        let reader = |index| Reader::new(self, index, data, length, bus);
        let arrays = (self.replicas * self.vector_bytes) as usize;
        Ok(Box::new(Stage {
            readers: (0..self.ports).map(reader).collect(),
            bins: vec![vec![[0; BINS]; arrays]; self.ports as usize],
            // Clearing the arrays takes a cycle for each bin.
            replica_free: vec![BINS as u64; self.replicas as usize],
            replica: 0,
            cycle: 0,
            result,
            result_port: bus.port(RESULT_PORT_BYTES, None),
        }))
    }
}

/// The histogram stage. In a cycle it takes a token from every pipe, or from none.
struct Stage {
    readers: Vec<Reader>,
    /// For each reader, an array for each byte lane of each replica.
    bins: Vec<Vec<Bins>>,
    /// The first cycle in which each replica may be read.
    replica_free: Vec<u64>,
    /// The one that the next tokens go to.
    replica: usize,
    /// The first cycle in which it may take them.
    cycle: u64,
    result: u64,
    result_port: Port,
}

impl Task for Stage {
    fn run(&mut self, until: u64, memory: &mut Memory<'_>) -> Result<Option<u64>, Fault> {
        while self.cycle < until {
            for reader in &mut self.readers {
                reader.fill_pipe(self.cycle, memory)?;
            }
            let runs = self.readers.iter().filter_map(Reader::next_run);
            match runs.reduce(|a, b| (a.0.max(b.0), a.1.min(b.1))) {
                Some((arrival, tokens)) => self.count(arrival, tokens),
                None => return self.merge(memory).map(Some),
            }
        }
        Ok(None)
    }
}

impl Stage {
    /// Takes so many tokens from each pipe. They come one in each cycle from `arrival` on.
    fn count(&mut self, arrival: u64, tokens: usize) {
        for (reader, bins) in self.readers.iter_mut().zip(&mut self.bins) {
            reader.take(tokens, self.replica, bins);
        }
        let (mut cycle, last) = (self.cycle.max(arrival), self.replica_free.len() - 1);
        for _ in 0..tokens {
            let free = &mut self.replica_free[self.replica];
            let read = cycle.max(*free);
            (cycle, *free) = (read + 1, read + UPDATE_CYCLES);
            self.replica = (self.replica + 1) & last;
        }
        self.cycle = cycle;
    }

    /// A pipelined tree of adders sums all arrays, a bin in each cycle. Then the sums go to memory.
    fn merge(&mut self, memory: &mut Memory<'_>) -> Result<u64, Fault> {
        let arrays = || self.bins.iter().flatten();
        let sums = little_endian((0..BINS).map(|bin| arrays().map(|array| array[bin]).sum()));
        let levels = arrays().count().next_power_of_two().ilog2();
        let start = self.replica_free.iter().copied().fold(self.cycle, u64::max);
        let merged = start + BINS as u64 + u64::from(levels);
        memory.write(&mut self.result_port, merged, self.result, &sums)
    }
}
