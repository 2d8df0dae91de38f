//! What to emulate.

use std::num::NonZeroUsize;

use nyuzi_isa::{Fpu, LINE_BYTES};

use crate::semantics::custom::Unit;

/// The processor's size and parts, and the host threads that it may use.
///
/// Only timed mode looks at the caches and buses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// From 1 to 16; 8 by default.
    pub cores: u32,
    /// Hardware threads per core, from 1 to 16; 4 by default.
    pub threads: u32,
    /// The floating-point unit.
    pub fpu: Fpu,
    /// Each core's instruction cache, and also its data cache; 32 KiB in 8 ways by default.
    pub l1: CacheConfig,
    /// The shared cache; 256 KiB in 8 ways by default.
    pub l2: CacheConfig,
    /// The bus to the controller or the devices.
    pub io_bus: IoBus,
    /// The lines that the L2 may be reading at once, and as many that it is writing. With 1, the
    /// default, it does one or the other, as the RTL does.
    pub outstanding: u32,
    /// What each core has beside the stock pipes. It is unstable.
    #[doc(hidden)]
    pub units: Vec<Unit>,
    /// Chooses the ways that the L1 evicts where the RTL leaves that undefined; 0 by default.
    pub seed: u32,
    /// The most host threads that a dispatch runs on, the caller's included; all by default.
    pub host_threads: Option<NonZeroUsize>,
    /// Whether fast mode uses its JIT. By default `NYUZI_HSA_TRANSLATE` says, and else it is on.
    pub translation: Option<Translation>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cores: 8,
            threads: 4,
            fpu: Fpu::Ieee,
            l1: CacheConfig { kib: 32, ways: 8 },
            l2: CacheConfig { kib: 256, ways: 8 },
            io_bus: IoBus::Pipelined,
            outstanding: 1,
            units: Vec::new(),
            seed: 0,
            host_threads: None,
            translation: None,
        }
    }
}

/// The shape of a cache of 64-byte lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheConfig {
    /// Its size, a power of two.
    pub kib: u32,
    /// 1, 2, 4 or 8.
    pub ways: u32,
}

impl CacheConfig {
    pub(crate) fn sets(self) -> u32 {
        self.kib * (1024 / LINE_BYTES) / self.ways
    }

    /// `level` is `l1` or `l2`.
    fn validate(self, level: &str, max_kib: u32) -> Result<(), ConfigError> {
        let Self { kib, ways } = self;
        require_count(&format!("{level}_kib"), kib, max_kib)?;
        require(kib.is_power_of_two(), || {
            format!("{level}_kib must be a power of two, not {kib}")
        })?;
        require(ways.is_power_of_two() && ways <= MAX_WAYS, || {
            format!("{level}_ways must ask for 1, 2, 4 or 8 ways, not {ways}")
        })
    }
}

/// How the cores reach the controller or the devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IoBus {
    /// Upstream's: every access rolls its thread back.
    Blocking,
    /// The paper's: four stages, and a rollback only on a conflict.
    Pipelined,
}

/// When fast mode's JIT compiles Nyuzi code to host code, which needs x86-64 with AVX2.
///
/// It makes no difference to results or statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Translation {
    /// Once code is hot.
    On,
    /// Never: everything is interpreted.
    Off,
    /// Once code is hot, and without AVX-512 even if the host has it.
    Avx2,
    /// As soon as code has run once, which is slow, but tests the JIT.
    Eager,
}

/// A [`Config`] that no Nyuzi can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct ConfigError {
    reason: String,
}

impl ConfigError {
    /// For rules that only a platform knows. It is unstable.
    #[doc(hidden)]
    pub fn new(reason: String) -> Self {
        Self { reason }
    }
}

impl From<axi::MapError> for ConfigError {
    fn from(error: axi::MapError) -> Self {
        let reason = error.to_string();
        Self { reason }
    }
}

const MAX_COUNT: u32 = 16;
const MAX_WAYS: u32 = 8;
const MAX_L2_KIB: u32 = 1 << 16;
/// The L1 is indexed before translation, so a way cannot be larger than a page.
const MAX_L1_SETS: u32 = 64;
const MAX_L1_KIB: u32 = MAX_WAYS * MAX_L1_SETS * LINE_BYTES / 1024;
/// Control registers start and stop threads by a 32-bit bitmap.
const MAX_THREADS: u32 = 32;

fn require(condition: bool, reason: impl FnOnce() -> String) -> Result<(), ConfigError> {
    if condition {
        return Ok(());
    }
    Err(ConfigError { reason: reason() })
}

fn require_count(name: &str, value: u32, max: u32) -> Result<(), ConfigError> {
    require((1..=max).contains(&value), || {
        format!("{name} must be from 1 to {max}, not {value}")
    })
}

impl Config {
    /// Checks the little that fast mode needs, which allows more threads than the RTL can have.
    pub fn validate(&self) -> Result<(), ConfigError> {
        for (what, count) in [("cores", self.cores), ("threads per core", self.threads)] {
            require((1..=MAX_COUNT).contains(&count), || {
                format!("a Nyuzi has from 1 to {MAX_COUNT} {what}, not {count}")
            })?;
        }
        Ok(())
    }

    /// The use of the JIT that it asks for, or else the environment does.
    pub(crate) fn jit_mode(&self) -> Result<Translation, ConfigError> {
        if let Some(translation) = self.translation {
            return Ok(translation);
        }
        let name = std::env::var_os("NYUZI_HSA_TRANSLATE").unwrap_or_default();
        match &*name.to_string_lossy().trim().to_ascii_lowercase() {
            "" | "on" => Ok(Translation::On),
            "off" => Ok(Translation::Off),
            "avx2" => Ok(Translation::Avx2),
            "eager" => Ok(Translation::Eager),
            _ => Err(ConfigError {
                reason: format!("NYUZI_HSA_TRANSLATE must be on, off, avx2 or eager, not {name:?}"),
            }),
        }
    }

    /// Checks that the RTL could be built this way, as timed mode and every platform demand.
    ///
    /// The messages name values as a platform does: `l1_ways` for `l1.ways`.
    pub fn validate_timed(&self) -> Result<(), ConfigError> {
        let Self {
            cores,
            threads,
            l1,
            l2,
            ..
        } = *self;
        require_count("cores", cores, MAX_COUNT)?;
        require_count("threads", threads, MAX_WAYS)?;
        l1.validate("l1", MAX_L1_KIB)?;
        l2.validate("l2", MAX_L2_KIB)?;
        let CacheConfig { kib, ways } = l1;
        require(cores * threads <= MAX_THREADS, || {
            format!(
                "{cores} cores of {threads} threads are more than the {MAX_THREADS} threads that \
                 Nyuzi's thread bitmaps hold"
            )
        })?;
        require(ways >= threads, || {
            format!(
                "l1_ways is {ways}, fewer than the {threads} threads, which could evict each \
                 other's lines for ever (livelock)"
            )
        })?;
        let sets = l1.sets();
        require(sets <= MAX_L1_SETS, || {
            format!(
                "l1_kib = {kib} with l1_ways = {ways} makes {sets} sets, but a way cannot be \
                 larger than a page, which is {MAX_L1_SETS} sets"
            )
        })?;
        require(self.outstanding > 0, || {
            "the L2 needs at least 1 outstanding transaction".into()
        })
    }
}
