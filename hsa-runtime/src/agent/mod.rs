//! An accelerator as the host program sees it.
//!
//! The methods that load code are in `code`, and those that make queues are in `dispatch`.

mod factory;
mod mode;
mod slot;

use std::fmt;
use std::sync::Arc;

use axi::{BuiltinKernel, Limits};
use finalizer::Options as FinalizeOptions;
use nyuzi_isa::{CustomOpcode, Fpu};
use packet_processor::PacketProcessor;

use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::monitor::{Hardware, Monitor};
use crate::platform::Nyuzi;
pub(crate) use factory::Factory;
pub use mode::Mode;
pub use slot::SwapOptions;
pub(crate) use slot::{FpuClaim, Slot};

/// A kernel agent: one accelerator, which runs the packets of its queues.
#[derive(Clone)]
pub struct Agent {
    pub(crate) index: usize,
    pub(crate) name: String,
    /// Only a Nyuzi processor has one.
    pub(crate) slot: Option<Arc<Slot>>,
    pub(crate) factory: Arc<Factory>,
    pub(crate) builtins: Vec<BuiltinKernel>,
    pub(crate) limits: Limits,
    pub(crate) memory: Arc<Memory>,
    pub(crate) monitor: Arc<Monitor>,
    pub(crate) processor: Arc<PacketProcessor>,
}

impl Agent {
    /// A name that no other agent of its runtime has, such as `nyuzi0` or `histogram0`.
    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// Its present accelerator, if it is a Nyuzi processor.
    pub fn nyuzi(&self) -> Option<Nyuzi> {
        self.slot.as_deref().map(Slot::hardware)
    }

    /// The largest dispatches that it takes.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The default options for code that is to run on it.
    pub fn finalize_options(&self) -> FinalizeOptions {
        let mut options = self
            .nyuzi()
            .map(|it| it.finalize_options())
            .unwrap_or_default();
        options.custom_opcodes = self.factory.platform.custom_opcodes();
        options.vectorizes = !self.factory.is_scalar;
        options
    }

    /// It keeps no packet processor alive, so that one's own thread may hold it.
    pub(crate) fn hardware(&self) -> Hardware {
        let slot = self.slot.clone();
        let factory = Arc::clone(&self.factory);
        Box::new(move || {
            let present = slot.as_ref()?.hardware();
            let mut platform = factory.platform.clone();
            // An override changes all accelerators alike, which means something only if they are.
            platform.nyuzi = vec![present];
            Some(platform)
        })
    }

    /// Units belong to the platform, so no swap takes them away.
    pub(crate) fn check_units(&self, needed: &[CustomOpcode]) -> Result<()> {
        let present = self.factory.platform.custom_opcodes();
        match needed.iter().find(|it| !present.contains(it)) {
            Some(missing) => Err(Error::MissingUnit(missing.clone())),
            None => Ok(()),
        }
    }

    pub(crate) fn claim_fpu(&self, needed: Fpu) -> Result<Option<FpuClaim>> {
        let refusal = || Error::FixedFunction(self.name());
        self.slot.as_ref().ok_or_else(refusal)?.claim_fpu(needed)
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Agent").field(&self.name()).finish()
    }
}
