//! Regions and memory.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hsa_runtime::{Buffer, Runtime};

use crate::ffi::{Attribute, Handle, Out, UserData, Visitor, visit};
use crate::handles::{Fixed, Table};
use crate::status::{Result, Status};
use crate::system::{System, call};

const PAGE_BYTES: usize = axi::PAGE_BYTES as usize;

/// The size of the global regions, and of their largest block.
const GLOBAL_BYTES: usize = 3 << 30;

/// How much of the device's address space blocks may hold for good. The rest is for stacks, code and
/// windows onto the program's other memory.
const RESIDENT_BYTES: usize = 1 << 30;

/// What a block takes of that space beyond its size, at most.
const BLOCK_OVERHEAD: usize = 68 << 10;

/// All agents share the regions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Region {
    FineGrained,
    CoarseGrained,
    Group,
}

impl Region {
    const ALL: [Self; 3] = [Self::FineGrained, Self::CoarseGrained, Self::Group];

    pub(crate) fn from_handle(handle: Handle) -> Result<Self> {
        let index = Fixed::Region.index(handle, Self::ALL.len());
        Ok(Self::ALL[index.ok_or(Status::INVALID_REGION)?])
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
        let (segment, flags, bytes) = match self {
            Self::FineGrained => (GLOBAL_SEGMENT, KERNARG | FINE_GRAINED, GLOBAL_BYTES),
            Self::CoarseGrained => (GLOBAL_SEGMENT, COARSE_GRAINED, GLOBAL_BYTES),
            Self::Group => (
                GROUP_SEGMENT,
                0,
                system.runtime.agent().limits().group_bytes as usize,
            ),
        };
        let is_global = segment == GLOBAL_SEGMENT;
        let if_global = |size: usize| if is_global { size } else { 0 };
        match attribute {
            SEGMENT => value.set(segment),
            GLOBAL_FLAGS => value.set(flags),
            SIZE => value.set(bytes),
            ALLOC_MAX_SIZE => value.set(if_global(bytes)),
            ALLOC_ALLOWED => value.set(is_global),
            ALLOC_GRANULE | ALLOC_ALIGNMENT => value.set(if_global(PAGE_BYTES)),
            MAX_PRIVATE_WORKGROUP_SIZE => value.set(0_u32),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    }
}
const GLOBAL_SEGMENT: u32 = 0;
const GROUP_SEGMENT: u32 = 3;
const KERNARG: u32 = 1;
const FINE_GRAINED: u32 = 2;
const COARSE_GRAINED: u32 = 4;

/// What `hsa_memory_allocate` has given out, by address.
pub(crate) struct Heap {
    blocks: Table<Block>,
    resident_bytes: Arc<AtomicUsize>,
}

enum Block {
    /// It always has device addresses, so using it costs a dispatch nothing.
    Resident { _buffer: Buffer<u8>, _share: Share },
    /// It has device addresses only while kernels use it.
    OnDemand { _block: axi::unstable::Block },
}

/// A block's part of [`RESIDENT_BYTES`].
struct Share {
    total: Arc<AtomicUsize>,
    bytes: usize,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Heap {
    pub(crate) fn new() -> Self {
        Self {
            blocks: Table::new(Status::INVALID_ARGUMENT),
            resident_bytes: Arc::default(),
        }
    }

    fn allocate(&self, runtime: &Runtime, bytes: usize) -> Result<u64> {
        let _share = Share {
            total: Arc::clone(&self.resident_bytes),
            bytes: bytes + BLOCK_OVERHEAD,
        };
        let taken = _share.total.fetch_add(_share.bytes, Ordering::Relaxed);
        if taken + _share.bytes <= RESIDENT_BYTES
            && let Ok(_buffer) = runtime.buffer::<u8>(bytes)
        {
            let address = _buffer.host_address();
            return Ok(self
                .blocks
                .add_as(address, Block::Resident { _buffer, _share }));
        }
        let _block = runtime.block(bytes).map_err(|_| Status::OUT_OF_RESOURCES)?;
        let address = _block.host_address();
        Ok(self.blocks.add_as(address, Block::OnDemand { _block }))
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_regions(agent: Handle, visitor: Visitor, data: UserData) -> Status {
    call(|system| {
        system.agent(agent)?;
        let indices = 0..Region::ALL.len();
        visit(indices.map(|it| Fixed::Region.handle(it)), visitor, data)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_region_get_info(region: Handle, attribute: u32, value: Attribute) -> Status {
    call(|system| Region::from_handle(region)?.attribute(system, attribute, &value))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_allocate(region: Handle, bytes: usize, address: Out<u64>) -> Status {
    call(|system| {
        address.check()?;
        Status::INVALID_ARGUMENT.unless(bytes != 0)?;
        let region = Region::from_handle(region)?;
        Status::INVALID_ALLOCATION.unless(region != Region::Group && bytes <= GLOBAL_BYTES)?;
        address.put(system.heap.allocate(&system.runtime, bytes)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_free(address: u64) -> Status {
    call(|system| match address {
        0 => Ok(()),
        _ => system.heap.blocks.remove(address),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_memory_copy(to: *mut c_void, from: *const c_void, bytes: usize) -> Status {
    call(|_| {
        Status::INVALID_ARGUMENT.unless(!to.is_null() && !from.is_null())?;
        // SAFETY: the caller provides that many bytes at each.
        unsafe { ptr::copy(from.cast::<u8>(), to.cast(), bytes) };
        Ok(())
    })
}

/// All memory is coherent, so there is nothing to hand over.
#[unsafe(no_mangle)]
extern "C" fn hsa_memory_assign_agent(address: u64, agent: Handle, access: u32) -> Status {
    call(|system| {
        system.agent(agent)?;
        Status::INVALID_ARGUMENT.unless(address != 0 && matches!(access, 1..=3))
    })
}

/// Windows open as kernels need them, so only the checks have a use for this.
#[unsafe(no_mangle)]
extern "C" fn hsa_memory_register(address: u64, bytes: usize) -> Status {
    call(|system| {
        Status::INVALID_ARGUMENT.unless(address == 0 || bytes != 0)?;
        system
            .runtime
            .declare_object(address..address.saturating_add(bytes as u64));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_deregister(address: u64, _bytes: usize) -> Status {
    call(|system| {
        system.runtime.declare_object(address..address);
        Ok(())
    })
}

versioned! {
    hsa_agent_iterate_regions hsa_region_get_info hsa_memory_allocate hsa_memory_free
    hsa_memory_copy hsa_memory_assign_agent hsa_memory_register hsa_memory_deregister
}
