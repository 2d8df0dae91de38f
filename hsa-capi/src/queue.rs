//! Queues. An `hsa_queue_t *` points to a [`Ring`].

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::thread::{self, JoinHandle};

use hsa_runtime::Signal;
use hsa_runtime::aql::{MAX_QUEUE_SIZE, Producers, QueueError, Ring};
use parking_lot::Mutex;

use crate::ffi::{Handle, Out, required};
use crate::handles::Table;
use crate::memory::Region;
use crate::status::{Result, Status, complain};
use crate::system::call;

/// How many queues an agent can have at once.
pub(crate) const MAX_QUEUES: u32 = 128;

type Callback = extern "C" fn(Status, Handle, usize);

pub(crate) struct Queues {
    table: Table<Queue>,
    /// How many each agent has.
    counts: Vec<Arc<AtomicU32>>,
}

enum Queue {
    /// In this order, the queue stops before its callback is waited for.
    Agent {
        queue: hsa_runtime::Queue,
        _alarm: AlarmGuard,
        _place: Place,
    },
    Soft {
        _ring: Box<Ring>,
    },
}

/// One of an agent's [`MAX_QUEUES`].
struct Place(Arc<AtomicU32>);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// Tells the program that a queue has failed.
struct Alarm {
    callback: Option<Callback>,
    data: usize,
    queue: AtomicU64,
    /// The callback has a thread of its own, so that it may block and use the API.
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Alarm {
    fn raise(&self, error: &QueueError) {
        complain(error);
        let Some(callback) = self.callback else {
            return;
        };
        let status = Status(error.status() as u32);
        let (queue, data) = (self.queue.load(Acquire), self.data);
        let run = move || callback(status, queue, data);
        *self.thread.lock() = thread::Builder::new()
            .spawn(run)
            .inspect_err(|_| run())
            .ok();
    }
}

/// Sees to it that no callback outlasts its queue.
struct AlarmGuard(Arc<Alarm>);

impl Drop for AlarmGuard {
    fn drop(&mut self) {
        let is_other = |it: &JoinHandle<()>| it.thread().id() != thread::current().id();
        let thread = self.0.thread.lock().take();
        if let Some(thread) = thread.filter(is_other) {
            _ = thread.join();
        }
    }
}

impl Queues {
    pub(crate) fn new(agents: usize) -> Self {
        Self {
            table: Table::new(Status::INVALID_QUEUE),
            counts: (0..agents).map(|_| Arc::default()).collect(),
        }
    }

    fn take_place(&self, agent: usize) -> Result<Place> {
        let place = Place(Arc::clone(&self.counts[agent]));
        Status::OUT_OF_RESOURCES.unless(place.0.fetch_add(1, Relaxed) < MAX_QUEUES)?;
        Ok(place)
    }
}

fn address(ring: &Ring) -> Handle {
    ptr::from_ref(ring).expose_provenance() as u64
}

fn check_shape(size: u32, kind: u32) -> Result<Producers> {
    Status::INVALID_ARGUMENT.unless(size.is_power_of_two() && size <= MAX_QUEUE_SIZE)?;
    required(
        [Producers::Multiple, Producers::Single]
            .get(kind as usize)
            .copied(),
    )
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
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
        let _place = system.queues.take_place(index)?;
        let alarm = Arc::new(Alarm {
            callback,
            data,
            queue: AtomicU64::new(0),
            thread: Mutex::default(),
        });
        let _alarm = AlarmGuard(Arc::clone(&alarm));
        let queue = (system.agent(agent)?)
            .queue_with_handler(size, producers, move |error| alarm.raise(error))
            .map_err(|error| Status::INVALID_QUEUE_CREATION.because(error))?;
        let handle = address(queue.ring());
        _alarm.0.queue.store(handle, Release);
        let queue = Queue::Agent {
            queue,
            _alarm,
            _place,
        };
        result.put(system.queues.table.add_as(handle, queue))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_soft_queue_create(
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
        let _ring = Box::new(Ring::soft(size, producers, features, doorbell));
        result.put(
            system
                .queues
                .table
                .add_as(address(&_ring), Queue::Soft { _ring }),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_destroy(queue: Handle) -> Status {
    call(|system| {
        Status::INVALID_ARGUMENT.unless(queue != 0)?;
        system.queues.table.remove(queue)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_inactivate(queue: Handle) -> Status {
    call(|system| {
        Status::INVALID_ARGUMENT.unless(queue != 0)?;
        if let Queue::Agent { queue, .. } = &*system.queues.table.get(queue)? {
            queue.inactivate();
        }
        Ok(())
    })
}

versioned! {
    hsa_queue_create hsa_soft_queue_create hsa_queue_destroy hsa_queue_inactivate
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
    (ring: Option<&Ring>) -> u64 { with_ring(ring, Ring::read_index) }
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
