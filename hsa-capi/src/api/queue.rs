//! Queues and their indices.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::thread;

use capi_support::complain;
use hsa_runtime::Signal;
use hsa_runtime::aql::{MAX_QUEUE_SIZE, Producers, Ring};

use super::region::Region;
use crate::ffi::{Handle, Out};
use crate::objects::queue::{Callback, ErrorCallback};
use crate::status::{Result, Status};
use crate::system::{self, call};

fn check_shape(size: u32, kind: u32) -> Result<Producers> {
    Status::INVALID_ARGUMENT.unless(size.is_power_of_two() && size <= MAX_QUEUE_SIZE)?;
    match kind {
        0 => Ok(Producers::Multiple),
        1 => Ok(Producers::Single),
        _ => Err(Status::INVALID_ARGUMENT),
    }
}

/// Producers that take turns spin on this. One that keeps finding the same index is waiting for a
/// thread that may need this very processor, so it yields.
fn compare_and_swap(index: &AtomicU64, expected: u64, new: u64) -> u64 {
    const PATIENCE: u32 = 8;
    thread_local! {
        /// The index that this thread's last attempt failed on, and how often in a row.
        static FAILURES: Cell<(u64, u32)> = const { Cell::new((0, 0)) };
    }
    index
        .compare_exchange(expected, new, SeqCst, SeqCst)
        .unwrap_or_else(|seen| {
            let (last, count) = FAILURES.get();
            let count = if seen == last {
                count.saturating_add(1)
            } else {
                0
            };
            FAILURES.set((seen, count));
            if count >= PATIENCE {
                thread::yield_now();
            }
            seen
        })
}

/// Nothing reads a queue that the child of a `fork` has inherited. It is called empty, so that no
/// producer waits for room in it.
fn read_index(ring: &Ring) -> u64 {
    let is_own = || system::current().is_some_and(|system| system.queues.contains(ring));
    if host::Process::has_forked() && !is_own() {
        complain(format!("the queue {}", host::FORKED));
        return ring.write_index().load(SeqCst);
    }
    ring.read_index()
}

/// Index operations have no status, so with a null queue they complain and give 0.
fn with_ring<T: Default>(ring: Option<&Ring>, operation: impl FnOnce(&Ring) -> T) -> T {
    ring.map(operation).unwrap_or_else(|| {
        complain("a queue is null");
        T::default()
    })
}

export_as! {
    hsa_queue_load_read_index_relaxed hsa_queue_load_read_index_acquire
    hsa_queue_load_read_index_scacquire:
    (ring: Option<&Ring>) -> u64 { with_ring(ring, read_index) }
}

export_as! {
    hsa_queue_load_write_index_relaxed hsa_queue_load_write_index_acquire
    hsa_queue_load_write_index_scacquire:
    (ring: Option<&Ring>) -> u64 { with_ring(ring, |it| it.write_index().load(SeqCst)) }
}

export_as! {
    hsa_queue_store_read_index_relaxed hsa_queue_store_read_index_release
    hsa_queue_store_read_index_screlease:
    (ring: Option<&Ring>, index: u64) -> () { with_ring(ring, |it| it.set_read_index(index)) }
}

export_as! {
    hsa_queue_store_write_index_relaxed hsa_queue_store_write_index_release
    hsa_queue_store_write_index_screlease:
    (ring: Option<&Ring>, index: u64) -> () {
        with_ring(ring, |it| it.write_index().store(index, Release))
    }
}

export_as! {
    hsa_queue_add_write_index_relaxed hsa_queue_add_write_index_acquire
    hsa_queue_add_write_index_scacquire hsa_queue_add_write_index_release
    hsa_queue_add_write_index_screlease hsa_queue_add_write_index_acq_rel
    hsa_queue_add_write_index_scacq_screl:
    (ring: Option<&Ring>, count: u64) -> u64 {
        with_ring(ring, |it| it.write_index().fetch_add(count, SeqCst))
    }
}

export_as! {
    hsa_queue_cas_write_index_relaxed hsa_queue_cas_write_index_acquire
    hsa_queue_cas_write_index_scacquire hsa_queue_cas_write_index_release
    hsa_queue_cas_write_index_screlease hsa_queue_cas_write_index_acq_rel
    hsa_queue_cas_write_index_scacq_screl:
    (ring: Option<&Ring>, expected: u64, index: u64) -> u64 {
        with_ring(ring, |it| compare_and_swap(it.write_index(), expected, index))
    }
}

export!(
    fn hsa_queue_create(
        agent: Handle,
        size: u32,
        kind: u32,
        callback: Option<Callback>,
        data: usize,
        _private_bytes: u32,
        _group_bytes: u32,
        result: Out<Handle>,
    ) -> Status {
        call(|system| {
            let index = system.agent_index(agent)?;
            result.check()?;
            let producers = check_shape(size, kind)?;
            let Some(agent) = system.kernel_agent(agent)? else {
                let reason = "the CPU agent has only soft queues";
                return Err(Status::INVALID_QUEUE_CREATION.because(reason));
            };
            let callback = ErrorCallback::new(callback, data);
            result.put(
                system
                    .queues
                    .create(agent, index, size, producers, callback)?,
            )
        })
    }

    fn hsa_soft_queue_create(
        region: Handle,
        size: u32,
        kind: u32,
        features: u32,
        doorbell: Handle,
        result: Out<Handle>,
    ) -> Status {
        call(|system| {
            result.check()?;
            let producers = check_shape(size, kind)?;
            Status::INVALID_ARGUMENT.unless(doorbell != 0)?;
            Region::from_handle(region)?;
            let doorbell = Signal::from_handle(doorbell).ok_or(Status::INVALID_SIGNAL)?;
            let ring = Ring::soft(size, producers, features, doorbell);
            result.put(system.queues.add_soft(ring))
        })
    }

    fn hsa_queue_destroy(queue: Handle) -> Status {
        call(|system| {
            Status::INVALID_ARGUMENT.unless(queue != 0)?;
            system.queues.destroy(queue)
        })
    }

    fn hsa_queue_inactivate(queue: Handle) -> Status {
        call(|system| {
            Status::INVALID_ARGUMENT.unless(queue != 0)?;
            system.queues.inactivate(queue)
        })
    }
);
