//! Builds the system from a platform.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use axi::{Accelerator, Clock};
use bytemuck::Pod;

use packet_processor::PacketProcessor;

use crate::accelerator::{Guest, Socket};
use crate::factory::Factory;
use crate::memory::Memory;
use crate::monitor::{Monitor, Names, Watchdog};
use crate::slot::Slot;
use crate::{Agent, Buffer, Error, Instruments, Kernel, Mode, Platform, Result};

/// One HSA system: shared memory, a packet processor and the accelerators of a platform.
///
/// It may be shared among threads. What it makes keeps the system alive for as long as needed.
pub struct Runtime {
    platform: Platform,
    mode: Mode,
    pub(crate) memory: Arc<Memory>,
    agents: Vec<Agent>,
    _watchdog: Option<Watchdog>,
}

/// Chooses how a [`Runtime`] is built.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RuntimeBuilder {
    platform: Option<Platform>,
    mode: Option<Mode>,
    instruments: Option<Instruments>,
    host_threads: Option<NonZeroUsize>,
    guests: Vec<Guest>,
}

impl RuntimeBuilder {
    /// The platform, instead of [`Platform::from_env`].
    pub fn platform(mut self, platform: Platform) -> Self {
        self.platform = Some(platform);
        self
    }

    /// The mode, instead of [`Mode::from_env`].
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = Some(mode);
        self
    }

    /// The checks, limits and profiles, instead of [`Instruments::from_env`].
    pub fn instruments(mut self, instruments: Instruments) -> Self {
        self.instruments = Some(instruments);
        self
    }

    /// The most host threads that an accelerator may use. The default, and 0, is one per processor.
    pub fn host_threads(mut self, count: usize) -> Self {
        self.host_threads = NonZeroUsize::new(count);
        self
    }

    /// Adds an agent after the platform's, with an [accelerator](crate::accelerator) of one's own.
    pub fn accelerator<A: Accelerator + 'static>(
        mut self,
        name: impl Into<String>,
        build: impl Fn(&Socket) -> A + Send + Sync + 'static,
    ) -> Self {
        self.guests.push(Guest {
            name: name.into(),
            build: Arc::new(move |socket| Box::new(build(socket))),
        });
        self
    }

    /// Builds the system and starts its packet processor.
    pub fn start(mut self) -> Result<Runtime> {
        let platform = self.platform.take().map_or_else(Platform::from_env, Ok)?;
        platform.validate()?;
        let instruments = self
            .instruments
            .take()
            .map_or_else(Instruments::from_env, Ok)?;
        let mode = Monitor::mode_for(&instruments, self.mode)?;
        let memory = Memory::new(instruments);
        let factory = Factory {
            interconnect: (mode == Mode::Timed).then(|| platform.interconnect()),
            smmu: Arc::clone(&memory.smmu),
            host_threads: self.host_threads,
            platform,
        };
        Runtime::assemble(Arc::new(factory), &self.guests, mode, memory)
    }
}

impl Runtime {
    /// Starts the platform and mode that `NYUZI_HSA_PLATFORM` and `NYUZI_HSA_MODE` name, by
    /// default `default` and `fast`.
    pub fn new() -> Result<Self> {
        Self::builder().start()
    }

    /// Starts this platform.
    pub fn with_platform(platform: Platform) -> Result<Self> {
        Self::builder().platform(platform).start()
    }

    /// For more choices.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    fn assemble(
        factory: Arc<Factory>,
        guests: &[Guest],
        mode: Mode,
        memory: Arc<Memory>,
    ) -> Result<Self> {
        let platform = factory.platform.clone();
        let (descriptions, accelerators): (Vec<_>, Vec<_>) =
            (factory.build_all(guests)?.into_iter())
                .map(|(name, it)| ((name, it.limits(), it.builtin_kernels().to_vec()), it))
                .unzip();
        memory
            .smmu
            .connect_signals(packet_processor::Signal::update_by_handle);
        let clock = Clock::from_mhz(platform.bus.control_clock_mhz);
        let processor = match factory.interconnect.clone() {
            Some(interconnect) => PacketProcessor::start_timed(accelerators, interconnect, clock),
            None => PacketProcessor::start(accelerators),
        };
        let processor = Arc::new(processor.map_err(Error::Thread)?);
        let agents: Vec<_> = (descriptions.into_iter().enumerate())
            .map(|(index, (name, limits, builtins))| Agent {
                index,
                name,
                slot: (platform.accelerators().nth(index)).map(|&it| Arc::new(Slot::new(it))),
                factory: Arc::clone(&factory),
                builtins,
                limits,
                memory: Arc::clone(&memory),
                processor: Arc::clone(&processor),
            })
            .collect();
        log::info!("started platform {} in {mode} mode", platform.name);
        memory.monitor.names.get_or_init(|| Names {
            platform: platform.name.clone(),
            agents: agents.iter().map(Agent::name).collect(),
        });
        Ok(Self {
            _watchdog: Watchdog::start(&memory, processor.inspector()).map_err(Error::Thread)?,
            platform,
            mode,
            memory,
            agents,
        })
    }

    /// Lets large-model kernels reach all memory of the process, as HSA's full profile has it.
    ///
    /// # Safety
    /// Kernels, which nothing checks, can then read and write whatever the process can. Memory that
    /// a kernel touches must not be unmapped or protected while it runs.
    #[allow(unsafe_code)]
    pub unsafe fn share_process_memory(&self) -> std::io::Result<()> {
        // SAFETY: every queue's listener takes a lease for each packet. The rest is the caller's.
        unsafe { self.memory.smmu.share_process() }
    }

    /// The platform that it started with. [`Agent::nyuzi`] follows swaps.
    pub fn platform(&self) -> &Platform {
        &self.platform
    }

    /// The mode in force.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// One agent for each accelerator: Nyuzi processors, of which there is at least one, then histogram
    /// cores, traffic generators and the program's own.
    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    /// The first agent.
    pub fn agent(&self) -> &Agent {
        &self.agents[0]
    }

    /// The first agent that has a built-in kernel of this name, and that kernel.
    pub fn builtin_kernel(&self, name: &str) -> Result<(&Agent, Kernel)> {
        let name = crate::symbol::bare(name);
        let has_it = |agent: &&Agent| agent.builtins.iter().any(|it| it.name == name);
        let agent = self.agents.iter().find(has_it).ok_or_else(|| {
            Error::Symbol(format!(
                "no agent of platform {} has a built-in kernel `{name}`; the setting \
                 histogram.count=1 adds `histogram`, and traffic.count=1 `latency` and `throughput`",
                self.platform.name
            ))
        })?;
        Ok((agent, agent.builtin_kernels()?.kernel(name)?))
    }

    /// A buffer of `length` zeroed elements, which all agents can reach.
    pub fn buffer<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        let bytes = length.saturating_mul(size_of::<T>());
        let allocation = Arc::new(self.memory.allocate(bytes, axi::Permissions::READ_WRITE)?);
        let checker = self.memory.monitor.checker.clone();
        checker
            .iter()
            .for_each(|checker| checker.track(&allocation, None));
        Ok(Buffer::new(allocation, checker))
    }

    /// A buffer that holds a copy of `values`.
    pub fn buffer_from<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.buffer(values.len())?;
        buffer.write(0, values);
        Ok(buffer)
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Runtime"))
            .field("platform", &self.platform.name)
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}

// Kernels find a queue's indices by these offsets.
const _: () = {
    use nyuzi_isa::convention::{QUEUE_READ_INDEX, QUEUE_WRITE_INDEX};
    use packet_processor::Ring;
    assert!(Ring::WRITE_INDEX_OFFSET == QUEUE_WRITE_INDEX as usize);
    assert!(Ring::READ_INDEX_OFFSET == QUEUE_READ_INDEX as usize);
};
