//! The bare processor with memory, a console and a timer, as upstream's simulators have it.

mod devices;
mod fast;
mod timed;

use std::io::{self, Write};
use std::ops::Range;
use std::{fmt, mem};

use axi::{Allocation, Counters, MapError, MemoryPort, MemoryView, Smmu, Statistics};
use nyuzi_isa::Image;

use crate::semantics::{Fault, Thread};
use crate::{Config, ConfigError};
use fast::FastProcessor;
use timed::TimedProcessor;

/// Why a [`Machine`] could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MachineError {
    /// The processor cannot be built.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The host has no memory for it.
    #[error(transparent)]
    Host(#[from] MapError),
    /// Some bytes to load or read lie outside memory.
    #[error("{bytes} bytes at {address:#010x} do not lie within the 16 MiB of memory")]
    OutsideMemory {
        /// Where they begin.
        address: u32,
        /// How many they are.
        bytes: u64,
    },
    /// A thread went outside memory, or trapped without a handler.
    #[error("thread {thread} stopped at pc {pc:#010x}: {cause}")]
    Fault {
        /// The thread's number among those of all cores.
        thread: u32,
        /// The address of the instruction.
        pc: u32,
        /// What went wrong, with the address if there is one.
        cause: String,
    },
    /// The console did not take the program's output.
    #[error("cannot write the program's output: {0}")]
    Console(#[from] io::Error),
}

impl MachineError {
    fn fault(thread: &Thread, fault: Fault) -> Self {
        Self::Fault {
            thread: thread.control.id(),
            pc: thread.pc,
            cause: match fault.address() {
                Some(address) => format!("{fault} ({address:#010x})"),
                None => fault.to_string(),
            },
        }
    }
}

/// How far a program has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Whether it has ended, by suspending all threads.
    pub halted: bool,
    /// What it has run since it was loaded. It has no wavefronts.
    pub statistics: Statistics,
    /// The cycles since reset, in timed mode.
    pub cycles: Option<u64>,
    /// What caches, bus and threads did in those. Fast mode leaves them at 0.
    pub counters: Counters,
}

/// A Nyuzi that runs a bare-metal program on the caller's thread. Runs repeat exactly.
///
/// ```
/// use nyuzi_sim::{Config, Machine};
///
/// let source = b"
///     li s0, 0xffff0048
///     move s1, 33
///     store_32 s1, (s0)  # to the console
///     move s1, -1
///     setcr s1, 20       # suspend all threads";
/// let image = nyuzi_isa::assemble("bang.s", source)?;
/// let mut machine = Machine::new(&Config::default())?;
/// machine.load(&image)?;
/// let mut console = Vec::new();
/// assert!(machine.run(&mut console, 1000)?.halted);
/// assert_eq!(console, b"!");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Machine {
    config: Config,
    memory: Allocation,
    timing: Option<MakeMemory>,
    processor: Processor,
}

impl Machine {
    /// The size of memory, which begins at address 0.
    pub const MEMORY_BYTES: u32 = 16 << 20;

    /// A machine in fast mode, with zeroed memory. It ignores [`Config::host_threads`].
    pub fn new(config: &Config) -> Result<Self, MachineError> {
        Self::build(config, None)
    }

    /// The same in timed mode. At each reset it calls `memory` for what the L2 is connected to.
    ///
    /// ```
    /// use axi::TestbenchMemory;
    /// use nyuzi_sim::{Config, Machine};
    ///
    /// let mut machine = Machine::timed(&Config::default(), || Box::<TestbenchMemory>::default())?;
    /// machine.load(&nyuzi_isa::assemble("halt.s", b"move s0, -1\n setcr s0, 20")?)?;
    /// assert_eq!(machine.run(&mut Vec::new(), 1000)?.cycles, Some(57));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn timed(
        config: &Config,
        memory: impl Fn() -> Box<dyn MemoryPort> + Send + 'static,
    ) -> Result<Self, MachineError> {
        Self::build(config, Some(Box::new(memory)))
    }

    fn build(config: &Config, timing: Option<MakeMemory>) -> Result<Self, MachineError> {
        Ok(Self {
            config: config.clone(),
            processor: Processor::new(config, timing.as_ref(), 0)?,
            memory: Smmu::bare_metal(Self::MEMORY_BYTES as usize)?,
            timing,
        })
    }

    /// Copies `image` into memory and resets the processor to start at its entry.
    pub fn load(&mut self, image: &Image) -> Result<(), MachineError> {
        for segment in &image.segments {
            check_range(segment.address, segment.end() - u64::from(segment.address))?;
        }
        self.release(0..Self::MEMORY_BYTES);
        for segment in &image.segments {
            let start = segment.address as usize;
            self.memory.write(start, &segment.bytes);
            self.memory.write(
                start + segment.bytes.len(),
                &vec![0; segment.zeros as usize],
            );
        }
        self.processor = Processor::new(&self.config, self.timing.as_ref(), image.entry)?;
        Ok(())
    }

    /// A copy of `bytes` bytes of memory, with what has been stored as far as the L2.
    pub fn read_memory(&self, address: u32, bytes: u32) -> Result<Vec<u8>, MachineError> {
        check_range(address, bytes.into())?;
        let mut copy = vec![0; bytes as usize];
        self.memory.read(address as usize, &mut copy);
        if let Processor::Timed(timed) = &self.processor {
            timed.processor.add_unwritten(address, &mut copy);
        }
        Ok(copy)
    }

    /// Changes memory, code included.
    pub fn write_memory(&mut self, address: u32, bytes: &[u8]) -> Result<(), MachineError> {
        check_range(address, bytes.len() as u64)?;
        self.release(address..address + bytes.len() as u32);
        self.memory.write(address as usize, bytes);
        Ok(())
    }

    /// Has the processor give up what it holds of some bytes.
    fn release(&mut self, bytes: Range<u32>) {
        match &mut self.processor {
            Processor::Fast(fast) => fast.release(),
            Processor::Timed(timed) => timed.processor.release(bytes, &self.memory.smmu().view()),
        }
    }

    /// Runs until the program halts, or for about `instructions` more. Call it again to go on.
    ///
    /// Where a run is interrupted makes no difference to its results.
    pub fn run(
        &mut self,
        console: &mut dyn Write,
        instructions: u64,
    ) -> Result<Summary, MachineError> {
        let _floats = host::DefaultFloats::enter();
        let view = self.memory.smmu().view();
        let processor = &mut self.processor;
        let end = (processor.attempts()).map_or(0, |done| done.saturating_add(instructions));
        while let Some(done) = processor.attempts().filter(|&done| done < end) {
            let outcome = processor.advance(&view, end - done);
            if !processor.output().is_empty() {
                console.write_all(&mem::take(processor.output()))?;
            }
            outcome?;
        }
        Ok(match processor {
            Processor::Fast(fast) => fast.summary(),
            Processor::Timed(timed) => timed.summary(),
        })
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Machine")
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}

fn check_range(address: u32, bytes: u64) -> Result<(), MachineError> {
    if u64::from(address) + bytes > Machine::MEMORY_BYTES.into() {
        return Err(MachineError::OutsideMemory { address, bytes });
    }
    Ok(())
}

/// Makes a memory as it is at cycle 0.
type MakeMemory = Box<dyn Fn() -> Box<dyn MemoryPort> + Send>;

enum Processor {
    Fast(Box<FastProcessor>),
    Timed(Box<TimedProcessor>),
}

impl Processor {
    fn new(config: &Config, timing: Option<&MakeMemory>, entry: u32) -> Result<Self, ConfigError> {
        config.validate()?;
        Ok(match timing {
            None => Self::Fast(FastProcessor::new(config, config.jit_mode()?, entry).into()),
            Some(memory) => Self::Timed(TimedProcessor::new(config, memory(), entry)?.into()),
        })
    }

    /// The instructions that it has begun, whether or not they completed. `None` once it has halted.
    fn attempts(&mut self) -> Option<u64> {
        match self {
            Self::Fast(fast) => (fast.devices.enabled_threads != 0).then(|| fast.tally.clock()),
            Self::Timed(timed) => timed.issued(),
        }
    }

    /// Runs for a short while, in which it begins few more than `instructions`.
    fn advance(&mut self, view: &MemoryView<'_>, instructions: u64) -> Result<(), MachineError> {
        match self {
            Self::Fast(fast) => fast.take_turn(view),
            Self::Timed(timed) => timed.advance(view, instructions),
        }
    }

    fn output(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Fast(fast) => &mut fast.devices.output,
            Self::Timed(timed) => timed.output(),
        }
    }
}
