//! The choices that a runtime is started with.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axi::Accelerator;
use checker::Checks;

use super::Runtime;
use crate::accelerator::{CustomAccelerator, Socket};
use crate::agent::{Factory, Mode};
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::monitor::{Instruments, Monitor};
use crate::platform::Platform;

/// Chooses how a [`Runtime`] is built.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RuntimeBuilder {
    platform: Option<Platform>,
    mode: Option<Mode>,
    instruments: Option<Instruments>,
    host_threads: Option<NonZeroUsize>,
    is_scalar: bool,
    custom: Vec<CustomAccelerator>,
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

    /// Has its agents finalize without vectors, as when one stands in for a CPU. It is unstable.
    #[doc(hidden)]
    pub fn scalar(mut self) -> Self {
        self.is_scalar = true;
        self
    }

    /// Adds an agent after the platform's, with an [accelerator](crate::accelerator) of one's own.
    pub fn accelerator<A: Accelerator + 'static>(
        mut self,
        name: impl Into<String>,
        build: impl Fn(&Socket) -> A + Send + Sync + 'static,
    ) -> Self {
        self.custom.push(CustomAccelerator {
            name: name.into(),
            build: Arc::new(move |socket| Box::new(build(socket))),
        });
        self
    }

    /// Builds the system and starts its packet processor.
    pub fn start(mut self) -> Result<Runtime> {
        let _floats = host::DefaultFloats::enter();
        let platform = self.platform.take().map_or_else(Platform::from_env, Ok)?;
        platform.validate()?;
        let instruments = self
            .instruments
            .take()
            .map_or_else(Instruments::from_env, Ok)?;
        let mode = mode_for(&instruments, self.mode)?;
        let memory = Memory::new()?;
        let monitor = Arc::new(Monitor::new(instruments, &memory.smmu));
        let factory = Factory {
            interconnect: (mode == Mode::Timed).then(|| platform.interconnect()),
            smmu: Arc::clone(&memory.smmu),
            host_threads: self.host_threads,
            samples: monitor.instruments.samples(),
            is_scalar: self.is_scalar,
            platform,
        };
        Runtime::assemble(Arc::new(factory), &self.custom, mode, memory, monitor)
    }
}

/// The mode to run in, if `chosen` goes with the instruments.
fn mode_for(instruments: &Instruments, chosen: Option<Mode>) -> Result<Mode> {
    if instruments.debugs {
        let mode = chosen.map_or_else(Mode::from_env, Ok)?;
        if mode == Mode::Timed || instruments.needs_timed_mode() {
            let problem = "the debugger needs fast mode, as it cannot see into timed mode's caches";
            return Err(Error::Instruments(problem.into()));
        }
        return Ok(mode);
    } else if !instruments.needs_timed_mode() {
        return chosen.map_or_else(Mode::from_env, Ok);
    }
    let problem = if chosen == Some(Mode::Fast) {
        "a profile counts cycles, which fast mode does not have"
    } else if instruments.checks != Checks::NONE || instruments.traced.is_some() {
        "checks and instruction traces add code to a kernel, so its profile would mislead; \
             take them in separate runs"
    } else {
        return Ok(Mode::Timed);
    };
    Err(Error::Instruments(problem.into()))
}
