//! Builds the system from a platform.

mod builder;
mod images;
mod results;

use std::fmt;
use std::sync::Arc;

use axi::Clock;
use axi::unstable::Block;
use bytemuck::Pod;
use packet_processor::PacketProcessor;

use crate::accelerator::CustomAccelerator;
use crate::agent::{Agent, Factory, Mode, Slot};
use crate::code::{Kernel, bare};
use crate::error::{Error, Result};
use crate::memory::{Buffer, Memory};
use crate::monitor::{Monitor, Names, Watchdog};
use crate::platform::Platform;
pub use builder::RuntimeBuilder;

/// One HSA system: shared memory, a packet processor and the accelerators of a platform.
///
/// It may be shared among threads. What it makes keeps the system alive for as long as needed.
pub struct Runtime {
    platform: Platform,
    mode: Mode,
    memory: Arc<Memory>,
    monitor: Arc<Monitor>,
    agents: Vec<Agent>,
    _watchdog: Option<Watchdog>,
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
        custom: &[CustomAccelerator],
        mode: Mode,
        memory: Arc<Memory>,
        monitor: Arc<Monitor>,
    ) -> Result<Self> {
        let platform = factory.platform.clone();
        let (descriptions, accelerators): (Vec<_>, Vec<_>) =
            (factory.build_all(custom)?.into_iter())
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
                monitor: Arc::clone(&monitor),
                processor: Arc::clone(&processor),
            })
            .collect();
        log::info!("started platform {} in {mode} mode", platform.name);
        monitor.names.get_or_init(|| Names {
            platform: platform.name.clone(),
            agents: agents.iter().map(Agent::name).collect(),
        });
        Ok(Self {
            _watchdog: Watchdog::start(&monitor, processor.inspector()).map_err(Error::Thread)?,
            platform,
            mode,
            memory,
            monitor,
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

    /// Promises to end with [`Queue::release_to_system`](crate::Queue::release_to_system) what
    /// kernels leave in their caches, although the process's memory is shared. This is plumbing for
    /// the OpenCL driver, and may change in any release.
    #[doc(hidden)]
    pub fn trust_release_scopes(&self) {
        self.memory.smmu.trust_release_scopes();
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
        let name = bare(name);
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
        self.buffer_with_margins(length, 0)
    }

    /// As [`Self::buffer`], and kernels read zeros in so many pages before and after it. This is
    /// plumbing for the C libraries, and may change in any release.
    #[doc(hidden)]
    pub fn buffer_with_margins<T: Pod>(&self, length: usize, pages: u8) -> Result<Buffer<T>> {
        self.memory.check_process()?;
        let bytes = length.saturating_mul(size_of::<T>());
        let allocation = Arc::new(self.memory.smmu.allocate_with_margins(bytes, pages)?);
        let checker = self.monitor.checker.clone();
        if let Some(checker) = &checker {
            checker.track(&allocation, None);
        }
        Ok(Buffer::new(allocation, checker))
    }

    /// Memory for a host program that reads and writes it directly. It takes device addresses only
    /// while kernels use it. This is plumbing for the C libraries, and may change in any release.
    #[doc(hidden)]
    pub fn block(&self, bytes: usize) -> Result<Block> {
        self.memory.check_process()?;
        Ok(Block::new(&self.memory.smmu, bytes)?)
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
