//! What an accelerator tells about a finished command, beside the bus.

use std::fmt;
use std::ops::AddAssign;

use super::{Recording, Timing};

/// How a command went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// What it did until then.
    pub statistics: Statistics,
    /// What its threads did, if an [`Attachment`](super::Attachment) asked for that.
    pub recording: Option<Box<Recording>>,
}

impl Report {
    /// A report with these fields.
    pub fn new(outcome: Outcome, statistics: Statistics) -> Self {
        Self {
            outcome,
            statistics,
            recording: None,
        }
    }
}

/// How a command ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// All its work-items ran.
    #[default]
    Completed,
    /// It was stopped on request.
    Cancelled,
    /// It could not start or go on.
    Failed(Fault),
}

/// Counts of the work that a command did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Instructions executed, scalar and vector.
    pub instructions: u64,
    /// The vector instructions among them.
    pub vector_instructions: u64,
    /// The sum of the enabled lanes over all vector instructions.
    pub enabled_lanes: u64,
    /// Wavefronts run.
    pub wavefronts: u64,
    /// What it took, in timed mode.
    pub timing: Option<Timing>,
}

impl Statistics {
    /// The share of `lanes` that vector instructions had enabled, from 0 to 1, if there were any.
    pub fn lane_utilisation(&self, lanes: u32) -> Option<f64> {
        let offered = self.vector_instructions as f64 * f64::from(lanes);
        (offered > 0.0).then(|| self.enabled_lanes as f64 / offered)
    }

    /// Instructions in a cycle of execution, over all cores, if that was timed and took any.
    pub fn instructions_per_cycle(&self) -> Option<f64> {
        let timing = self.timing.as_ref()?;
        let cycles = timing.clock.cycles(timing.execution);
        (cycles > 0).then(|| self.instructions as f64 / cycles as f64)
    }
}

/// Adds the counts. Times may overlap, so the timing stays as it is.
impl AddAssign for Statistics {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        let Self {
            instructions,
            vector_instructions,
            enabled_lanes,
            wavefronts,
            timing: _,
        } = other;
        self.instructions += instructions;
        self.vector_instructions += vector_instructions;
        self.enabled_lanes += enabled_lanes;
        self.wavefronts += wavefronts;
    }
}

/// Why a command failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The class of the failure.
    pub kind: FaultKind,
    /// The cause as a lower-case phrase, such as "store to unmapped memory". It leaves out what
    /// the other fields say.
    pub cause: String,
    /// The absolute id of the work-item.
    pub work_item: Option<[u32; 3]>,
    /// The address that it tried to reach.
    pub address: Option<Address>,
    /// The line of the kernel's source.
    pub line: Option<u32>,
    /// The offset of the faulting instruction in the kernel's loaded code.
    pub code_offset: Option<u32>,
}

impl Fault {
    /// A fault of which nothing more is known yet.
    pub fn new(kind: FaultKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            work_item: None,
            address: None,
            line: None,
            code_offset: None,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)?;
        if let Some(address) = self.address {
            write!(formatter, " at {address}")?;
        }
        if let Some([x, y, z]) = self.work_item {
            write!(formatter, ", in work-item ({x}, {y}, {z})")?;
        }
        self.line
            .map_or(Ok(()), |line| write!(formatter, ", line {line}"))
    }
}

impl std::error::Error for Fault {}

/// The classes of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The kernel object is none that the accelerator can run.
    InvalidKernel,
    /// The arguments or the launch do not suit the kernel.
    InvalidArguments,
    /// There is no memory for stacks or group segments.
    OutOfResources,
    /// An access was unmapped, forbidden or misaligned.
    Memory,
    /// Any other trap.
    Trap,
    /// It reached a limit on time or instructions, or waited for what could not happen.
    Hang,
}

/// An address on either side of the SMMU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// One that the device used on the bus.
    Device(u32),
    /// One that could not be translated.
    Host(u64),
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(address) => write!(formatter, "device address {address:#x}"),
            Self::Host(address) => write!(formatter, "address {address:#x}"),
        }
    }
}
