//! The runtime of the process, which starts with the first context and lasts until the exit.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use capi_support::memory::{Allocator, Block, Quota, Share};
use capi_support::{ending, startup};
use host::{Mutex, PerProcess};
use hsa_runtime::{Agent, Checks, Mode, Runtime, Timing};

use crate::aql_queue::AqlQueue;
use crate::callbacks::CallbackThread;
use crate::cl::*;
use crate::device::{Device, GLOBAL_BYTES, PLATFORM};
use crate::memory::Span;
use crate::status::Result;
use crate::worker::Worker;

/// Real programs load values from just outside a buffer and ignore them, which no GPU notices.
const MARGIN_PAGES: u8 = 4;

static SYSTEM: PerProcess<Mutex<Option<Arc<System>>>> = PerProcess::new();

pub(crate) struct System {
    pub(crate) runtime: Runtime,
    pub(crate) clock: Clock,
    allocator: Allocator,
    global_memory: Quota,
    /// One for each device.
    workers: Vec<Arc<Worker>>,
    /// Whether the program has ever used shared virtual memory.
    pub(crate) shares_memory: AtomicBool,
}

/// The memory of a buffer or of `clSVMAlloc`.
pub(crate) struct Allocation {
    pub(crate) span: Span,
    pub(crate) block: Block,
    _share: Share,
}

/// The time of events' profiles, in nanoseconds.
pub(crate) enum Clock {
    /// The host's, since this moment.
    Host(Instant),
    /// The end of the last packet, as only packets take simulated time.
    Simulated(AtomicU64),
}

impl Clock {
    pub(crate) fn now(&self) -> u64 {
        match self {
            Self::Host(start) => start.elapsed().as_nanos() as u64,
            Self::Simulated(now) => now.load(Ordering::Relaxed),
        }
    }

    /// Moves simulated time past a packet that could start at `earliest`, and says when it ran.
    pub(crate) fn pass(&self, earliest: u64, timing: &Timing) -> Range<u64> {
        let start = earliest.max(timing.start.picoseconds() / 1000);
        let end = start + timing.total().picoseconds() / 1000;
        if let Self::Simulated(now) = self {
            now.fetch_max(end, Ordering::Relaxed);
        }
        start..end
    }
}

impl System {
    pub(crate) fn get() -> Result<Arc<Self>> {
        let mut system = SYSTEM.get().lock();
        if let Some(system) = &*system {
            return Ok(Arc::clone(system));
        }
        let started = Self::start().map_err(|reason| CL_DEVICE_NOT_AVAILABLE.because(reason))?;
        ending::watch_exit(conclude_at_exit);
        Ok(Arc::clone(system.insert(Arc::new(started))))
    }

    fn start() -> Result<Self, String> {
        let builder = Runtime::builder()
            .platform(PLATFORM.hardware.clone())
            .instruments(PLATFORM.instruments.clone());
        let runtime = startup::start(builder)?;
        runtime.trust_release_scopes();
        let no_thread = |error| format!("cannot start a thread: {error}");
        let callbacks = CallbackThread::start().map_err(no_thread)?;
        let mut workers = Vec::new();
        for agent in &runtime.agents()[..PLATFORM.devices.len()] {
            let queue = agent.queue().map_err(|error| error.to_string())?;
            workers.push(Worker::start(AqlQueue::new(queue), callbacks).map_err(no_thread)?);
        }
        // No time is 0, which programs take for a missing one.
        let clock = if runtime.mode() == Mode::Timed {
            Clock::Simulated(AtomicU64::new(1))
        } else {
            Clock::Host(Instant::now())
        };
        let has_checks = PLATFORM.instruments.checks != Checks::NONE;
        Ok(Self {
            runtime,
            clock,
            allocator: Allocator::with_margins(if has_checks { 0 } else { MARGIN_PAGES }),
            global_memory: Quota::new(GLOBAL_BYTES),
            workers,
            shares_memory: AtomicBool::new(false),
        })
    }

    pub(crate) fn agent(&self, device: &Device) -> &Agent {
        &self.runtime.agents()[device.index]
    }

    pub(crate) fn worker(&self, device: &Device) -> &Worker {
        &self.workers[device.index]
    }

    pub(crate) fn allocate(&self, bytes: usize) -> Result<Allocation> {
        let _share = self.global_memory.take(bytes);
        let _share = _share.ok_or(CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
        let block = self.allocator.allocate(&self.runtime, bytes);
        let block = block.map_err(|_| CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
        Ok(Allocation {
            span: Span::of_block(&block, bytes),
            block,
            _share,
        })
    }
}

fn conclude_at_exit() {
    let system = SYSTEM.get().lock().clone();
    if let Some(system) = system {
        ending::conclude(&system.runtime);
    }
}
