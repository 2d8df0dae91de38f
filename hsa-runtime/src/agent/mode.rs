//! The choice of engine.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// How the accelerators are simulated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Results as quickly as the host can compute them, with no caches and no clock.
    #[default]
    Fast,
    /// Cycle by cycle, with caches that hold data. [`Statistics`](crate::Statistics) have a timing.
    Timed,
}

impl Mode {
    /// The mode that `NYUZI_HSA_MODE` names, or the default if that is unset or empty.
    pub fn from_env() -> Result<Self> {
        match std::env::var_os("NYUZI_HSA_MODE") {
            Some(name) if !name.is_empty() => name.to_string_lossy().parse(),
            _ => Ok(Self::default()),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Timed => "timed",
        }
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::Fast, Self::Timed]
            .into_iter()
            .find(|mode| mode.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| Error::UnknownMode(name.into()))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
