//! Instruction set architectures: Nyuzi with each of its floating-point units.

use hsa_runtime::{Agent, Fpu};

use super::fixed::Fixed;
use crate::ffi::Handle;
use crate::status::{Result, Status};

pub(crate) const LARGE_MODEL: u32 = 1;
pub(crate) const FULL_PROFILE: u32 = 1;
pub(crate) const ROUND_DEFAULT: u32 = 0;
pub(crate) const ROUND_ZERO: u32 = 1;
pub(crate) const ROUND_NEAR: u32 = 2;
pub(crate) const FBARRIERS: u32 = 32;

const ISAS: [(Fpu, &str); 3] = [
    (Fpu::Ieee, "Nyuzi:fpu-ieee"),
    (Fpu::Rtl, "Nyuzi:fpu-rtl"),
    (Fpu::None, "Nyuzi:fpu-none"),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Isa(pub(crate) Fpu);

impl Isa {
    pub(crate) fn of(agent: &Agent) -> Self {
        Self(agent.finalize_options().fpu)
    }

    pub(crate) fn from_handle(handle: Handle) -> Result<Self> {
        let index = Fixed::Isa.index(handle, ISAS.len());
        Ok(Self(ISAS[index.ok_or(Status::INVALID_ISA)?].0))
    }

    fn index(self) -> usize {
        ISAS.iter().take_while(|(fpu, _)| *fpu != self.0).count()
    }

    pub(crate) fn handle(self) -> Handle {
        Fixed::Isa.handle(self.index())
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let (fpu, _) = ISAS.into_iter().find(|(_, known)| *known == name)?;
        Some(Self(fpu))
    }

    pub(crate) fn name(self) -> &'static str {
        ISAS[self.index()].1
    }

    pub(crate) fn runs_on(self, agent: Self) -> bool {
        self == agent || self.0 == Fpu::None
    }
}
