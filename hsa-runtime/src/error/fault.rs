//! A fault in the kernel's own terms.

use std::fmt;

use axi::{Address, FaultKind};
use nyuzi_isa::code_object::SourceTrace;

/// Why a kernel failed, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelFault {
    /// The kernel's name.
    pub kernel: String,
    /// The class of the failure.
    pub kind: FaultKind,
    /// The cause in words.
    pub cause: String,
    /// The absolute id of the work-item.
    pub work_item: Option<[u32; 3]>,
    /// The address that it tried to reach. For a large-model kernel this is a host address,
    /// unless it is too far from any buffer to tell which one it was computed from.
    pub address: Option<Address>,
    /// The kernel's buffer or variable that is nearest to that address.
    pub near: Option<Neighbour>,
    /// The line of the kernel's source.
    pub line: Option<u32>,
    /// The file and the column too, and the inlined calls that lead there.
    pub trace: SourceTrace,
}

/// Where an address lies in relation to a buffer or variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Neighbour {
    /// The name of the parameter or variable.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// The address less that of its first byte.
    pub offset: i64,
}

impl fmt::Display for KernelFault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "kernel {} failed", self.kernel)?;
        if let Some([x, y, z]) = self.work_item {
            write!(formatter, " in work-item ({x}, {y}, {z})")?;
        }
        if let Some(line) = self.line {
            write!(formatter, " at line {line}")?;
        }
        write!(formatter, ": {}", self.cause)?;
        if let Some(address) = self.address {
            write!(formatter, " at {address}")?;
        }
        if let Some(near) = &self.near {
            write!(formatter, ", {near}")?;
        }
        if self.trace.is_informative() {
            write!(formatter, "\n  in {}", self.trace)?;
        }
        Ok(())
    }
}

impl std::error::Error for KernelFault {}

impl fmt::Display for Neighbour {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            bytes,
            offset,
        } = self;
        match u64::try_from(*offset).map(|offset| offset.checked_sub(*bytes)) {
            Err(_) => write!(formatter, "{} bytes before", offset.unsigned_abs()),
            Ok(None) => write!(formatter, "{offset} bytes into"),
            Ok(Some(0)) => write!(formatter, "just past the end of"),
            Ok(Some(excess)) => write!(formatter, "{excess} bytes past the end of"),
        }?;
        write!(formatter, " {name} ({bytes} bytes)")
    }
}
