//! Allocating, copying and registering memory.

use std::ffi::c_void;

use super::region::{GLOBAL_BYTES, Region};
use crate::ffi::{Handle, In, Out};
use crate::status::Status;
use crate::system::call;

export!(
    fn hsa_memory_allocate(region: Handle, bytes: usize, address: Out<u64>) -> Status {
        call(|system| {
            address.check()?;
            Status::INVALID_ARGUMENT.unless(bytes != 0)?;
            let region = Region::from_handle(region)?;
            Status::INVALID_ALLOCATION.unless(region.is_global() && bytes <= GLOBAL_BYTES)?;
            address.put(system.heap.allocate(&system.runtime, bytes)?)
        })
    }

    fn hsa_memory_free(address: u64) -> Status {
        call(|system| match address {
            0 => Ok(()),
            _ => system.heap.free(address),
        })
    }

    fn hsa_memory_copy(to: Out<c_void>, from: In<u8>, bytes: usize) -> Status {
        call(|_| to.copy_from(&from, bytes))
    }

    /// All memory is coherent, so there is nothing to hand over.
    fn hsa_memory_assign_agent(address: u64, agent: Handle, access: u32) -> Status {
        call(|system| {
            system.agent_index(agent)?;
            Status::INVALID_ARGUMENT.unless(address != 0 && matches!(access, 1..=3))
        })
    }

    /// Windows open as kernels need them, so only the checks have a use for this.
    fn hsa_memory_register(address: u64, bytes: usize) -> Status {
        call(|system| {
            Status::INVALID_ARGUMENT.unless(address == 0 || bytes != 0)?;
            system
                .runtime
                .declare_object(address..address.saturating_add(bytes as u64));
            Ok(())
        })
    }

    fn hsa_memory_deregister(address: u64, _bytes: usize) -> Status {
        call(|system| {
            system.runtime.declare_object(address..address);
            Ok(())
        })
    }
);
