//! The bare processor with memory, a console and a timer, as upstream's simulators have it.

mod devices;

use std::io::{self, Write};
use std::{fmt, mem};

use axi::{Allocation, MapError, MemoryView, Smmu, Statistics};
use nyuzi_isa::Image;

use crate::fast::{Engine, Reservations, Tally, Turn};
use crate::semantics::{Core, Fault, Thread};
use crate::{Config, ConfigError};
use devices::{Devices, TIMER_LINE};

/// The most instructions that a thread runs before the next has its turn.
const LONGEST_TURN: u64 = 1024;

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

/// How far a program has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Whether it has ended, by suspending all threads.
    pub halted: bool,
    /// What it has run since it was loaded. It has no wavefronts.
    pub statistics: Statistics,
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
    processor: Processor,
}

impl Machine {
    /// The size of memory, which begins at address 0.
    pub const MEMORY_BYTES: u32 = 16 << 20;

    /// A machine with zeroed memory. It ignores [`Config::host_threads`].
    pub fn new(config: &Config) -> Result<Self, MachineError> {
        config.validate()?;
        Ok(Self {
            config: config.clone(),
            memory: Smmu::bare_metal(Self::MEMORY_BYTES as usize)?,
            processor: Processor::new(config, 0),
        })
    }

    /// Copies `image` into memory and resets the processor to start at its entry.
    pub fn load(&mut self, image: &Image) -> Result<(), MachineError> {
        for segment in &image.segments {
            check_range(segment.address, segment.end() - u64::from(segment.address))?;
        }
        for segment in &image.segments {
            let start = segment.address as usize;
            self.memory.write(start, &segment.bytes);
            self.memory.write(
                start + segment.bytes.len(),
                &vec![0; segment.zeros as usize],
            );
        }
        self.processor = Processor::new(&self.config, image.entry);
        Ok(())
    }

    /// A copy of `bytes` bytes of memory.
    pub fn read_memory(&self, address: u32, bytes: u32) -> Result<Vec<u8>, MachineError> {
        check_range(address, bytes.into())?;
        let mut copy = vec![0; bytes as usize];
        self.memory.read(address as usize, &mut copy);
        Ok(copy)
    }

    /// Changes memory, code included.
    pub fn write_memory(&mut self, address: u32, bytes: &[u8]) -> Result<(), MachineError> {
        check_range(address, bytes.len() as u64)?;
        self.memory.write(address as usize, bytes);
        self.processor.engine.distrust_code();
        self.processor.reservations.clear();
        Ok(())
    }

    /// Runs until the program halts, or for about `instructions` more. Call it again to go on.
    ///
    /// Where a run is interrupted makes no difference to its results.
    pub fn run(
        &mut self,
        console: &mut dyn Write,
        instructions: u64,
    ) -> Result<Summary, MachineError> {
        let (view, processor) = (self.memory.smmu().view(), &mut self.processor);
        let end = processor.tally.clock().saturating_add(instructions);
        while processor.devices.enabled_threads != 0 && processor.tally.clock() < end {
            let outcome = processor.take_turn(&view);
            if !processor.devices.output.is_empty() {
                console.write_all(&mem::take(&mut processor.devices.output))?;
            }
            outcome?;
        }
        Ok(Summary {
            halted: processor.devices.enabled_threads == 0,
            statistics: processor.tally.statistics,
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

struct Processor {
    engine: Engine,
    cores: Vec<Core>,
    threads: Vec<Thread>,
    threads_per_core: usize,
    /// The thread whose turn comes next, if it is enabled.
    next_turn: u32,
    /// It starts at 1 whenever threads wake, as programs count on those keeping up at first.
    turn_instructions: u64,
    reservations: Reservations,
    devices: Devices,
    tally: Tally,
}

impl Processor {
    fn new(config: &Config, entry: u32) -> Self {
        // A bitmap of threads is one word, so no others can be started.
        let threads = (config.cores * config.threads).min(u32::BITS);
        Self {
            engine: Engine::new(config.fpu),
            cores: (0..config.cores).map(|_| Core::new(config.fpu)).collect(),
            threads: (0..threads)
                .map(|id| Thread {
                    pc: entry,
                    ..Thread::new(id)
                })
                .collect(),
            threads_per_core: config.threads as usize,
            next_turn: 0,
            turn_instructions: 1,
            reservations: Reservations::default(),
            devices: Devices::new(threads),
            tally: Tally::default(),
        }
    }

    /// Gives the next enabled thread its turn.
    fn take_turn(&mut self, view: &MemoryView<'_>) -> Result<(), MachineError> {
        let skipped = self
            .devices
            .enabled_threads
            .rotate_right(self.next_turn)
            .trailing_zeros();
        let id = (self.next_turn + skipped) % u32::BITS;
        self.next_turn = id + 1;
        let end = self.tally.clock() + self.turn_instructions;
        let enabled = self.devices.enabled_threads;
        while self.tally.clock() < end && self.devices.enabled_threads == enabled {
            if self.devices.tick(self.tally.clock()) {
                for thread in &mut self.threads {
                    thread.control.latch_edges(TIMER_LINE);
                }
            }
            let budget = end.min(self.devices.next_event()) - self.tally.clock();
            self.run_thread(id as usize, view, budget as u32)
                .map_err(|fault| MachineError::Fault {
                    thread: id,
                    pc: self.threads[id as usize].pc,
                    cause: match fault.address() {
                        Some(address) => format!("{fault} ({address:#010x})"),
                        None => fault.to_string(),
                    },
                })?;
        }
        self.turn_instructions = match self.devices.enabled_threads & !enabled {
            0 => LONGEST_TURN.min(self.turn_instructions + 1),
            _ => 1,
        };
        Ok(())
    }

    fn run_thread(&mut self, id: usize, view: &MemoryView<'_>, budget: u32) -> Result<(), Fault> {
        let mut turn = Turn {
            thread: &mut self.threads[id],
            core: &mut self.cores[id / self.threads_per_core],
            view,
            reservations: &mut self.reservations,
            board: &mut self.devices,
            tally: &mut self.tally,
        };
        let outcome = match turn.thread.interrupt(turn.core, turn.board) {
            Some(interrupt) => Err(interrupt.into()),
            None => self.engine.run(&mut turn, budget),
        };
        match outcome {
            Err(Fault::Trap(trap)) if turn.thread.take_trap(trap, turn.core) => Ok(()),
            outcome => outcome,
        }
    }
}
