//! Regions: the kinds of memory that agents have.

use crate::ffi::{Attribute, Handle, UserData, Visitor, visit};
use crate::objects::fixed::Fixed;
use crate::status::{Result, Status};
use crate::system::{System, call};

const PAGE_BYTES: usize = axi::PAGE_BYTES as usize;

/// The size of the global and readonly regions, and of the largest block.
pub(super) const GLOBAL_BYTES: usize = 3 << 30;

/// `hsa_region_segment_t`.
const GLOBAL_SEGMENT: u32 = 0;
const READONLY_SEGMENT: u32 = 1;
const PRIVATE_SEGMENT: u32 = 2;
const GROUP_SEGMENT: u32 = 3;

/// `hsa_region_global_flag_t`.
const KERNARG: u32 = 1;
const FINE_GRAINED: u32 = 2;
const COARSE_GRAINED: u32 = 4;

/// All kernel agents share the regions. The host's CPU has only the global ones.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Region {
    FineGrained,
    CoarseGrained,
    Group,
    Readonly,
    Private,
}

impl Region {
    const ALL: [Self; 5] = [
        Self::FineGrained,
        Self::CoarseGrained,
        Self::Group,
        Self::Readonly,
        Self::Private,
    ];

    pub(super) fn from_handle(handle: Handle) -> Result<Self> {
        let index = Fixed::Region.index(handle, Self::ALL.len());
        Ok(Self::ALL[index.ok_or(Status::INVALID_REGION)?])
    }

    /// Only these can be allocated from.
    pub(super) fn is_global(self) -> bool {
        matches!(self, Self::FineGrained | Self::CoarseGrained)
    }

    fn attribute(self, system: &System, attribute: u32, value: &Attribute) -> Result {
        const SEGMENT: u32 = 0;
        const GLOBAL_FLAGS: u32 = 1;
        const SIZE: u32 = 2;
        const ALLOC_MAX_SIZE: u32 = 4;
        const ALLOC_ALLOWED: u32 = 5;
        const ALLOC_GRANULE: u32 = 6;
        const ALLOC_ALIGNMENT: u32 = 7;
        const MAX_PRIVATE_WORKGROUP_SIZE: u32 = 8;
        let limits = system.runtime.agent().limits();
        let (segment, flags, bytes) = match self {
            Self::FineGrained => (GLOBAL_SEGMENT, KERNARG | FINE_GRAINED, GLOBAL_BYTES),
            Self::CoarseGrained => (GLOBAL_SEGMENT, COARSE_GRAINED, GLOBAL_BYTES),
            Self::Group => (GROUP_SEGMENT, 0, limits.group_bytes as usize),
            Self::Readonly => (READONLY_SEGMENT, 0, GLOBAL_BYTES),
            Self::Private => (PRIVATE_SEGMENT, 0, limits.private_bytes as usize),
        };
        let if_global = |size: usize| if self.is_global() { size } else { 0 };
        match attribute {
            SEGMENT => value.set(segment),
            GLOBAL_FLAGS => value.set(flags),
            SIZE => value.set(bytes),
            // The conformance suite demands 0 of the others, so `SIZE` tells a dispatch's limit.
            ALLOC_MAX_SIZE => value.set(if_global(bytes)),
            ALLOC_ALLOWED => value.set(self.is_global()),
            ALLOC_GRANULE | ALLOC_ALIGNMENT => value.set(if_global(PAGE_BYTES)),
            MAX_PRIVATE_WORKGROUP_SIZE if self == Self::Private => {
                value.set(limits.private_bytes.saturating_mul(limits.group_items))
            }
            MAX_PRIVATE_WORKGROUP_SIZE => value.set(0_u32),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    }
}

export!(
    fn hsa_agent_iterate_regions(agent: Handle, visitor: Visitor, data: UserData) -> Status {
        call(|system| {
            let runs_kernels = system.kernel_agent(agent)?.is_some();
            let indices =
                (0..Region::ALL.len()).filter(|&it| runs_kernels || Region::ALL[it].is_global());
            visit(indices.map(|it| Fixed::Region.handle(it)), visitor, data)
        })
    }

    fn hsa_region_get_info(region: Handle, attribute: u32, value: Attribute) -> Status {
        call(|system| Region::from_handle(region)?.attribute(system, attribute, &value))
    }
);
