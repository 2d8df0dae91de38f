//! Makes accelerators, at the start and for swaps.

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use axi::{Accelerator, Interconnect, Smmu};
use nyuzi_sim::{ConfigError, Machine, MachineError, SampledNyuzi, TimedNyuzi};

use super::Mode;
use crate::accelerator::{CustomAccelerator, Socket};
use crate::platform::{Nyuzi, Platform, PlatformError};

pub(crate) struct Factory {
    pub(crate) platform: Platform,
    pub(crate) smmu: Arc<Smmu>,
    /// None in fast mode.
    pub(crate) interconnect: Option<Interconnect>,
    pub(crate) host_threads: Option<NonZeroUsize>,
    /// In timed mode, how many dispatches of each kernel and grid are timed, if not all.
    pub(crate) samples: Option<NonZeroU32>,
    /// Whether code is to be finalized without vectors.
    pub(crate) is_scalar: bool,
}

/// An accelerator with the name of its agent.
type Named = (String, Box<dyn Accelerator>);

impl Factory {
    /// The platform's accelerators, and then the program's own.
    pub(crate) fn build_all(
        &self,
        custom: &[CustomAccelerator],
    ) -> Result<Vec<Named>, PlatformError> {
        let mut all = Vec::new();
        for (index, hardware) in self.platform.accelerators().enumerate() {
            all.push((format!("nyuzi{index}"), self.build(hardware)?));
        }
        let socket = Socket::new(Arc::clone(&self.smmu), self.interconnect.clone());
        for (name, core) in self.platform.stream_cores(&socket) {
            all.push((name, Box::new(core)));
        }
        for CustomAccelerator { name, build } in custom {
            if all.iter().any(|(taken, _)| taken == name) {
                return Err(self
                    .platform
                    .impossible(format!("two agents are named {name}")));
            }
            all.push((name.clone(), build(&socket)));
        }
        Ok(all)
    }

    pub(crate) fn build(&self, hardware: &Nyuzi) -> Result<Box<dyn Accelerator>, PlatformError> {
        self.platform.validate_nyuzi(hardware)?;
        let runs = self.platform.check_units_can_run();
        runs.map_err(|reason| self.platform.impossible(reason))?;
        let built = self.emulator(hardware);
        built.map_err(|error| self.platform.impossible(error.to_string()))
    }

    fn emulator(&self, hardware: &Nyuzi) -> Result<Box<dyn Accelerator>, ConfigError> {
        let mut config = self.platform.emulator_config(hardware);
        config.host_threads = self.host_threads;
        let smmu = Arc::clone(&self.smmu);
        let clock = hardware.clock();
        Ok(match (&self.interconnect, self.samples) {
            (Some(bus), Some(first)) => {
                Box::new(SampledNyuzi::new(&config, clock, smmu, bus, first)?)
            }
            (Some(bus), None) => Box::new(TimedNyuzi::new(&config, clock, smmu, bus)?),
            (None, _) => Box::new(nyuzi_sim::Nyuzi::new(config, smmu)?),
        })
    }
}

impl Platform {
    /// Its first accelerator without the controller, for a bare-metal program.
    pub fn bare_machine(&self, mode: Mode) -> Result<Machine, MachineError> {
        let _floats = host::DefaultFloats::enter();
        self.check_units_can_run().map_err(ConfigError::new)?;
        let nyuzi = self.nyuzi[0];
        let platform = self.clone();
        let config = self.emulator_config(&nyuzi);
        match mode {
            Mode::Fast => Machine::new(&config),
            Mode::Timed => Machine::timed(&config, move || {
                Box::new(platform.interconnect().port(nyuzi.clock()))
            }),
        }
    }
}
