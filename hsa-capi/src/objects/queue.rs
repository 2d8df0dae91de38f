//! Queues. An `hsa_queue_t *` points to a [`Ring`].

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::thread::JoinHandle;

use capi_support::complain;
use host::{Mutex, ThreadId};
use hsa_runtime::Agent;
use hsa_runtime::aql::{Producers, QueueError, Ring};

use crate::ffi::{Handle, Table};
use crate::status::{Result, Status};

/// How many queues an agent can have at once.
pub(crate) const MAX_QUEUES: u32 = 128;

/// Is given a status, the queue and the program's own data.
pub(crate) type Callback = extern "C" fn(Status, Handle, usize);

pub(crate) struct Queues {
    table: Table<Queue>,
    /// How many each kernel agent has.
    counts: Vec<Arc<AtomicU32>>,
}

enum Queue {
    /// In this order, the queue stops before its callback is waited for.
    Agent {
        queue: hsa_runtime::Queue,
        _callback: CallbackGuard,
        _permit: Permit,
    },
    Soft {
        _ring: Box<Ring>,
    },
}

/// One of an agent's [`MAX_QUEUES`].
struct Permit(Arc<AtomicU32>);

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// Tells the program that a queue has failed.
pub(crate) struct ErrorCallback {
    function: Option<Callback>,
    data: usize,
    queue: AtomicU64,
    /// The callback has a thread of its own, so that it may block and use the API.
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl ErrorCallback {
    pub(crate) fn new(function: Option<Callback>, data: usize) -> Self {
        Self {
            function,
            data,
            queue: AtomicU64::new(0),
            thread: Mutex::default(),
        }
    }

    fn call(&self, error: &QueueError) {
        complain(error);
        let Some(function) = self.function else {
            return;
        };
        let status = Status(error.status() as u32);
        let queue = self.queue.load(Acquire);
        let data = self.data;
        let run = move || host::with_callers_floats(|| function(status, queue, data));
        match host::spawn("queue callback", run) {
            Ok(thread) => *self.thread.lock() = Some(thread),
            Err(_) => run(),
        }
    }
}

/// Sees to it that no callback outlasts its queue.
struct CallbackGuard(Arc<ErrorCallback>);

impl Drop for CallbackGuard {
    fn drop(&mut self) {
        let thread = self.0.thread.lock().take();
        if let Some(thread) = thread
            && ThreadId::of(&thread) != ThreadId::current()
        {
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

    /// Makes a queue for a kernel agent, which is the `index`th.
    pub(crate) fn create(
        &self,
        agent: &Agent,
        index: usize,
        size: u32,
        producers: Producers,
        callback: ErrorCallback,
    ) -> Result<Handle> {
        let _permit = Permit(Arc::clone(&self.counts[index]));
        Status::OUT_OF_RESOURCES.unless(_permit.0.fetch_add(1, Relaxed) < MAX_QUEUES)?;
        let callback = Arc::new(callback);
        let _callback = CallbackGuard(Arc::clone(&callback));
        let queue = agent
            .queue_with_handler(size, producers, move |error| callback.call(error))
            .map_err(|error| Status::INVALID_QUEUE_CREATION.because(error))?;
        let handle = address(queue.ring());
        _callback.0.queue.store(handle, Release);
        let queue = Queue::Agent {
            queue,
            _callback,
            _permit,
        };
        Ok(self.table.add_as(handle, queue))
    }

    /// Keeps a queue that the program serves itself.
    pub(crate) fn add_soft(&self, ring: Ring) -> Handle {
        let _ring = Box::new(ring);
        self.table.add_as(address(&_ring), Queue::Soft { _ring })
    }

    pub(crate) fn contains(&self, ring: &Ring) -> bool {
        self.table.get(address(ring)).is_ok()
    }

    pub(crate) fn inactivate(&self, handle: Handle) -> Result {
        if let Queue::Agent { queue, .. } = &*self.table.get(handle)? {
            queue.inactivate();
        }
        Ok(())
    }

    pub(crate) fn destroy(&self, handle: Handle) -> Result {
        self.table.remove(handle)
    }
}

fn address(ring: &Ring) -> Handle {
    ptr::from_ref(ring).expose_provenance() as u64
}
