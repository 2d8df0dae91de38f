//! Command queues. A command goes to its device's worker once all that it waits for has ended.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use host::Mutex;
use hsa_runtime::Timing;
use hsa_runtime::checking::Past;

use super::{Context, Event};
use crate::aql_queue::AqlQueue;
use crate::checks::Standing;
use crate::cl::*;
use crate::device::Device;
use crate::ffi::Properties;
use crate::handles::Identity;
use crate::status::{Result, guard};
use crate::worker::Worker;

/// What a command does, given its device's AQL queue. If that takes simulated time, it says how much.
pub(crate) type Work = Box<dyn FnOnce(&mut AqlQueue, Standing) -> Result<Option<Timing>> + Send>;

pub(crate) struct Queue {
    pub(super) identity: Identity,
    pub(crate) context: Arc<Context>,
    pub(crate) device: &'static Device,
    pub(crate) flags: u64,
    pub(crate) properties: Properties,
    backlog: Mutex<Backlog>,
}

/// The commands that have not ended.
#[derive(Default)]
struct Backlog {
    /// By their numbers.
    events: BTreeMap<u64, Arc<Event>>,
    next_number: u64,
    /// The number of the last command that holds back later ones.
    barrier: Option<u64>,
    /// The latest time at which one of the others has ended.
    last_end: u64,
    /// The others, and those of them that held back later ones.
    ended: Past,
    ended_barriers: Past,
}

/// A command's place among the others of an out-of-order queue.
#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    pub(crate) follows_all: bool,
    pub(crate) is_barrier: bool,
}

/// A command that has not gone to the worker yet.
struct Command {
    queue: Arc<Queue>,
    number: u64,
    /// Its number among the commands of all queues.
    serial: u64,
    is_barrier: bool,
    event: Arc<Event>,
    work: Mutex<Option<Work>>,
    /// The events that it still waits for, and one more while it is being enqueued.
    unmet: AtomicUsize,
    /// The latest time at which it was enqueued or one of those has ended.
    ready_at: AtomicU64,
    wait_list_has_failed: AtomicBool,
}

impl Queue {
    pub(crate) fn new(
        context: Arc<Context>,
        device: &'static Device,
        flags: u64,
        properties: Properties,
    ) -> Arc<Self> {
        Arc::new(Self {
            identity: Identity::new(),
            context,
            device,
            flags,
            properties,
            backlog: Mutex::default(),
        })
    }

    pub(crate) fn worker(&self) -> &Worker {
        self.context.system.worker(self.device)
    }

    /// The command fails if an event of its wait list does. Those that merely come before it in the
    /// queue do not matter so, and the queue stays in use after a fault.
    pub(crate) fn enqueue(
        self: &Arc<Self>,
        command_type: u32,
        order: Order,
        wait_list: &[Arc<Event>],
        work: Work,
    ) -> Arc<Event> {
        let event = Event::of_command(self, command_type);
        let host_order = &self.context.system.host_order;
        event.follow(host_order.known());
        let (number, earlier) = self.append(&event, order);
        let command = Arc::new(Command {
            queue: Arc::clone(self),
            number,
            serial: host_order.next_number(),
            is_barrier: order.is_barrier || self.is_in_order(),
            event: Arc::clone(&event),
            work: Mutex::new(Some(work)),
            unmet: AtomicUsize::new(wait_list.len() + earlier.len() + 1),
            ready_at: AtomicU64::new(0),
            wait_list_has_failed: AtomicBool::new(false),
        });
        let listed = wait_list.iter().map(|it| (it, true));
        for (awaited, is_listed) in listed.chain(earlier.iter().map(|it| (it, false))) {
            let command = Arc::clone(&command);
            // The event is alive for as long as it calls its watchers.
            let weak = Arc::downgrade(awaited);
            awaited.watch(CL_COMPLETE, move |status, time| {
                if is_listed && status < CL_COMPLETE {
                    command.wait_list_has_failed.store(true, Ordering::Relaxed);
                }
                if let Some(awaited) = weak.upgrade() {
                    command.event.follow(awaited.past());
                }
                command.count_down(time);
            });
        }
        command.count_down(event.time_of(CL_QUEUED));
        event
    }

    fn is_in_order(&self) -> bool {
        self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Gives a new command's number, and the events of this queue that it must follow.
    fn append(&self, event: &Arc<Event>, order: Order) -> (u64, Vec<Arc<Event>>) {
        let is_in_order = self.is_in_order();
        let mut backlog = self.backlog.lock();
        let earlier = if order.follows_all && !is_in_order {
            event.follow(backlog.ended);
            backlog.events.values().cloned().collect()
        } else {
            event.follow(backlog.ended_barriers);
            let barrier = backlog.barrier.and_then(|it| backlog.events.get(&it));
            Vec::from_iter(barrier.cloned())
        };
        let number = backlog.next_number;
        backlog.next_number += 1;
        backlog.events.insert(number, Arc::clone(event));
        if order.is_barrier || is_in_order {
            backlog.barrier = Some(number);
        }
        (number, earlier)
    }

    /// Waits for the commands that it has now.
    pub(crate) fn finish(&self) {
        let events = Vec::from_iter(self.backlog.lock().events.values().cloned());
        // The last one first, to be woken only once.
        for event in events.iter().rev() {
            _ = event.wait();
        }
        let system = &self.context.system;
        let Backlog {
            last_end, ended, ..
        } = *self.backlog.lock();
        system.clock.observe(last_end);
        system.host_order.learn(ended);
        system.callbacks.catch_up();
    }
}

impl Command {
    fn count_down(self: Arc<Self>, time: u64) {
        self.ready_at.fetch_max(time, Ordering::Relaxed);
        if self.unmet.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.advance(CL_SUBMITTED, self.ready_at.load(Ordering::Relaxed));
            let queue = Arc::clone(&self.queue);
            let job = Box::new(move |aql: &mut AqlQueue| self.run(aql));
            queue.worker().submit(job);
        }
    }

    fn advance(&self, status: i32, simulated_time: u64) {
        let clock = &self.queue.context.system.clock;
        self.event.advance(status, clock.stamp(simulated_time));
    }

    fn run(&self, aql: &mut AqlQueue) {
        let work = self.work.lock().take().expect("a command runs once");
        let mut time = aql.free_at.max(self.ready_at.load(Ordering::Relaxed));
        // Either way its buffers are let go before anybody hears of its end.
        let outcome = if self.wait_list_has_failed.load(Ordering::Relaxed) {
            drop(work);
            Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                .because("an event of its wait list has failed"))
        } else {
            self.advance(CL_RUNNING, time);
            let standing = Standing {
                number: self.serial,
                past: self.event.past(),
            };
            guard(|| work(aql, standing))
        };
        if let Ok(Some(timing)) = &outcome {
            time += timing.total().picoseconds() / 1000;
        }
        aql.free_at = time;
        self.event.follow(Past::of(self.serial));
        let past = self.event.past();
        self.advance(
            outcome.map_or_else(|failure| failure.status().0, |_| CL_COMPLETE),
            time,
        );
        let mut backlog = self.queue.backlog.lock();
        backlog.events.remove(&self.number);
        backlog.last_end = time;
        backlog.ended.join(past);
        if self.is_barrier {
            backlog.ended_barriers.join(past);
        }
    }
}
