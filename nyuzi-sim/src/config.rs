//! What to emulate.

use std::num::NonZeroUsize;

use nyuzi_isa::Fpu;

/// The processor's size and floating-point unit, and the host threads that it may use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// From 1 to 16; 8 by default.
    pub cores: u32,
    /// Hardware threads per core, from 1 to 16; 4 by default.
    pub threads: u32,
    /// The floating-point unit.
    pub fpu: Fpu,
    /// The most host threads that a dispatch runs on, the caller's included; all by default.
    pub host_threads: Option<NonZeroUsize>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cores: 8,
            threads: 4,
            fpu: Fpu::Ieee,
            host_threads: None,
        }
    }
}

/// A [`Config`] that no Nyuzi can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a Nyuzi has from 1 to {MAX_COUNT} {what}, not {count}")]
pub struct ConfigError {
    what: &'static str,
    count: u32,
}

const MAX_COUNT: u32 = 16;

impl Config {
    /// Checks that the hardware could be built this way.
    pub fn validate(&self) -> Result<(), ConfigError> {
        for (what, count) in [("cores", self.cores), ("threads per core", self.threads)] {
            if !(1..=MAX_COUNT).contains(&count) {
                return Err(ConfigError { what, count });
            }
        }
        Ok(())
    }
}
