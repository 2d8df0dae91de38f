//! An agent's place in the FPGA, whose accelerator can be replaced.

use std::sync::Arc;
use std::time::Duration;

use axi::Time;
use host::Mutex;
use nyuzi_isa::Fpu;

use super::Agent;
use crate::error::{Error, Result};
use crate::platform::{Nyuzi, fpu_name};

/// Far beyond any FPGA's, and small enough that the clock outlasts many swaps.
const MAX_OUTAGE: Duration = Duration::from_secs(60);

/// How [`Agent::replace`] goes about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SwapOptions {
    /// The simulated time for which there is no accelerator: by default a second, as when a whole
    /// FPGA is configured, and at most a minute. Fast mode has no clock, and ignores it.
    pub outage: Duration,
    /// The host time for which running packets are waited for, by default a minute. A kernel that
    /// waits for a held packet would never finish.
    pub patience: Duration,
}

impl Default for SwapOptions {
    fn default() -> Self {
        Self {
            outage: Duration::from_secs(1),
            patience: Duration::from_secs(60),
        }
    }
}

pub(crate) struct Slot {
    state: Mutex<State>,
    /// Held throughout a swap. Dispatching does not need it.
    swapping: Mutex<()>,
}

struct State {
    hardware: Nyuzi,
    /// The unit that a swap is about to bring.
    next_fpu: Option<Fpu>,
    fpu_claims: FpuClaim,
}

/// Keeps an agent's floating-point unit in place, for code that relies on it.
#[derive(Clone, Default)]
pub(crate) struct FpuClaim(Arc<()>);

impl Slot {
    pub(crate) fn new(hardware: Nyuzi) -> Self {
        Self {
            state: Mutex::new(State {
                hardware,
                next_fpu: None,
                fpu_claims: FpuClaim::default(),
            }),
            swapping: Mutex::default(),
        }
    }

    pub(crate) fn hardware(&self) -> Nyuzi {
        self.state.lock().hardware
    }

    /// Code that needs no unit runs on any, and gets no claim.
    pub(crate) fn claim_fpu(&self, needed: Fpu) -> Result<Option<FpuClaim>> {
        if needed == Fpu::None {
            return Ok(None);
        }
        let state = self.state.lock();
        let mut units = state.next_fpu.into_iter().chain([state.hardware.fpu]);
        match units.find(|&unit| unit != needed) {
            Some(present) => Err(Error::WrongFpu { needed, present }),
            None => Ok(Some(state.fpu_claims.clone())),
        }
    }

    fn announce(&self, fpu: Fpu) -> Result<(), String> {
        let mut state = self.state.lock();
        if fpu != state.hardware.fpu && Arc::strong_count(&state.fpu_claims.0) > 1 {
            let needed = fpu_name(state.hardware.fpu);
            let offered = fpu_name(fpu);
            return Err(format!(
                "loaded code needs fpu = \"{needed}\", but the new one has \"{offered}\""
            ));
        }
        state.next_fpu = Some(fpu);
        Ok(())
    }
}

impl Agent {
    /// Replaces its accelerator while the system runs. `hardware`'s count is ignored.
    ///
    /// Running packets finish first. All others are held, and launch in order after the outage.
    /// Queues, buffers and executables stay valid. On an error the old accelerator stays.
    pub fn replace(&self, hardware: Nyuzi, options: &SwapOptions) -> Result<()> {
        let _floats = host::DefaultFloats::enter();
        self.swap(hardware, options).map_err(|reason| {
            let agent = self.name();
            Error::Swap { agent, reason }
        })
    }

    fn swap(&self, mut hardware: Nyuzi, options: &SwapOptions) -> Result<(), String> {
        let slot = self.slot.as_ref().ok_or("it is no Nyuzi processor")?;
        if options.outage > MAX_OUTAGE {
            return Err(format!("an outage lasts at most {MAX_OUTAGE:?}"));
        }
        let outage = Time::from_nanoseconds(options.outage.as_nanos() as f64);
        hardware.count = 1;
        let accelerator = (self.factory.build(&hardware)).map_err(|error| error.to_string())?;
        let _turn = slot.swapping.lock();
        slot.announce(hardware.fpu)?;
        let outcome = (self.processor).replace(self.index, accelerator, outage, options.patience);
        let mut state = slot.state.lock();
        state.next_fpu = None;
        outcome.map_err(|error| error.to_string())?;
        state.hardware = hardware;
        log::info!("replaced the accelerator of {}", self.name());
        Ok(())
    }
}
