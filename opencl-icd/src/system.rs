//! The runtime of the process, which starts with the first context and lasts until the exit.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use capi_support::ending;
use capi_support::memory::{Allocator, Block, Quota, Share};
use capi_support::startup::{self, News};
use host::{Mutex, PerProcess};
use hsa_runtime::{Agent, Check, Checks, Mode, Runtime};

use crate::aql_queue::AqlQueue;
use crate::callbacks::CallbackThread;
use crate::checks::HostOrder;
use crate::cl::*;
use crate::clock::Clock;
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
    pub(crate) host_order: HostOrder,
    pub(crate) callbacks: &'static CallbackThread,
    /// The ends of the buffers in the program's own memory, by their starts.
    host_objects: Mutex<BTreeMap<u64, Vec<u64>>>,
    allocator: Allocator,
    global_memory: Quota,
    /// One for each device.
    workers: Vec<Arc<Worker>>,
    /// Whether the program has ever used shared virtual memory.
    pub(crate) shares_memory: AtomicBool,
    has_announced_findings: Once,
}

/// The memory of a buffer or of `clSVMAlloc`.
pub(crate) struct Allocation {
    pub(crate) span: Span,
    pub(crate) block: Block,
    _share: Share,
}

impl System {
    pub(crate) fn get() -> Result<Arc<Self>> {
        let mut system = SYSTEM.get().lock();
        if let Some(system) = &*system {
            return Ok(Arc::clone(system));
        }
        let started =
            Self::start().map_err(|reason| CL_DEVICE_NOT_AVAILABLE.because(reason).printed())?;
        ending::watch_exit(conclude_at_exit);
        Ok(Arc::clone(system.insert(Arc::new(started))))
    }

    fn start() -> Result<Self, String> {
        // The driver makes the fences, so there is no need to look for missing ones.
        let mut instruments = PLATFORM.instruments.clone();
        let others = instruments
            .checks
            .without(Check::Acquire)
            .without(Check::Release);
        if others != Checks::NONE {
            instruments.checks = others;
        }
        let builder = Runtime::builder()
            .platform(PLATFORM.hardware.clone())
            .instruments(instruments);
        let runtime = startup::start(builder)?;
        runtime.trust_release_scopes();
        let no_thread = |error| format!("cannot start a thread: {error}");
        let callbacks = CallbackThread::start().map_err(no_thread)?;
        // Buffers then come and go at the same points among the commands in every run, and so lie at
        // the same addresses and take the same cycles. Several devices must be free to overlap.
        let is_synchronous = runtime.mode() == Mode::Timed && PLATFORM.devices.len() == 1;
        let mut workers = Vec::new();
        for agent in &runtime.agents()[..PLATFORM.devices.len()] {
            let queue = agent.queue().map_err(|error| error.to_string())?;
            workers.push(
                Worker::start(AqlQueue::new(queue), callbacks, is_synchronous)
                    .map_err(no_thread)?,
            );
        }
        let has_checks = PLATFORM.instruments.checks != Checks::NONE;
        Ok(Self {
            clock: Clock::new(runtime.mode()),
            runtime,
            host_order: HostOrder::default(),
            callbacks,
            host_objects: Mutex::default(),
            allocator: Allocator::with_margins(if has_checks { 0 } else { MARGIN_PAGES }),
            global_memory: Quota::new(GLOBAL_BYTES),
            workers,
            shares_memory: AtomicBool::new(false),
            has_announced_findings: Once::new(),
        })
    }

    pub(crate) fn agent(&self, device: &Device) -> &Agent {
        &self.runtime.agents()[device.index]
    }

    pub(crate) fn worker(&self, device: &Device) -> &Worker {
        &self.workers[device.index]
    }

    /// Tells the checks that a buffer in the program's own memory has come or gone. Of several
    /// with one start they know the longest.
    pub(crate) fn declare_host_object(&self, addresses: Range<u64>, exists: bool) {
        let mut objects = self.host_objects.lock();
        let Range { start, end } = addresses;
        let mut ends = objects.remove(&start).unwrap_or_default();
        if exists {
            ends.push(end);
        } else if let Some(position) = ends.iter().position(|&it| it == end) {
            ends.swap_remove(position);
        }
        let longest = ends.iter().copied().max();
        self.runtime.declare_object(start..longest.unwrap_or(start));
        if !ends.is_empty() {
            objects.insert(start, ends);
        }
    }

    /// Has `nyuzi-hsa launch` fail if the checks have found anything. It is not told at the exit of
    /// a process that ends by `_exit`, as Python's workers do.
    pub(crate) fn announce_findings(&self) {
        if !self.has_announced_findings.is_completed() && !self.runtime.findings().is_empty() {
            self.has_announced_findings
                .call_once(|| startup::tell_launch(News::Found));
        }
    }

    pub(crate) fn allocate(&self, bytes: usize) -> Result<Allocation> {
        let _share = self.global_memory.take(bytes);
        let _share = _share.ok_or_else(|| {
            CL_MEM_OBJECT_ALLOCATION_FAILURE.because(format_args!(
                "fewer than {bytes} of the {GLOBAL_BYTES} bytes of global memory are free"
            ))
        })?;
        let block = self.allocator.allocate(&self.runtime, bytes);
        let block = block.map_err(|error| CL_MEM_OBJECT_ALLOCATION_FAILURE.because(error))?;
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
        system.callbacks.catch_up();
        ending::conclude(&system.runtime);
    }
}
