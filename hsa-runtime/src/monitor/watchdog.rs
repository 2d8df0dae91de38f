//! Enforces the limits on time and instructions, and notices when nothing can move.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use axi::{Fault, FaultKind};
use packet_processor::{Inspector, Obstacle, QueueStanding, RunningPacket};

use super::waits::{find, has_spun};
use super::{Monitor, OnDeadlock};

const INTERVAL: Duration = Duration::from_millis(25);
/// Every wavefront gets a turn in this time, however many there are.
const DEADLOCK_INTERVAL: Duration = Duration::from_millis(400);
/// For so many of those nothing must have moved. A host that may help gets longer.
const INTERVALS_TO_FAIL: u32 = 2;
const INTERVALS_TO_REPORT: u32 = 5;

/// Its thread ends when it is dropped.
pub(crate) struct Watchdog {
    alive: Option<Sender<()>>,
    process: host::Process,
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // The parent's thread may have held the channel's lock at the fork.
        if self.process.is_parent() {
            std::mem::forget(self.alive.take());
        }
    }
}

/// A packet, by the id of its queue and its own.
type Key = (u64, u64);

struct Poller {
    monitor: Arc<Monitor>,
    inspector: Inspector,
    first_seen: HashMap<Key, Instant>,
    /// How things stood at the start of this deadlock interval.
    earlier: Vec<QueueStanding>,
    interval_began: Instant,
    still_intervals: u32,
}

impl Watchdog {
    /// None if it would have nothing to do.
    pub(crate) fn start(
        monitor: &Arc<Monitor>,
        inspector: Inspector,
    ) -> std::io::Result<Option<Self>> {
        let instruments = &monitor.instruments;
        let has_limit = instruments.time_limit.is_some() || instruments.instruction_limit.is_some();
        if !has_limit && instruments.on_deadlock == OnDeadlock::Wait {
            return Ok(None);
        }
        let mut poller = Poller {
            monitor: Arc::clone(monitor),
            inspector,
            first_seen: HashMap::new(),
            earlier: Vec::new(),
            interval_began: Instant::now(),
            still_intervals: 0,
        };
        let interval = if has_limit {
            INTERVAL
        } else {
            DEADLOCK_INTERVAL
        };
        let (alive, ended) = mpsc::channel();
        host::spawn("watchdog", move || {
            while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                poller.poll();
            }
        })?;
        Ok(Some(Self {
            alive: Some(alive),
            process: host::Process::current(),
        }))
    }
}

/// The packets that run or wait for signals, each with the instructions that it has executed.
fn active(queues: &[QueueStanding]) -> impl Iterator<Item = (Key, u64)> {
    queues.iter().flat_map(|queue| {
        let running = queue
            .running
            .iter()
            .map(|it| (it.command.packet_id, it.survey.instructions));
        let blocked = queue.next.iter();
        let blocked = blocked
            .filter(|(_, it)| matches!(it, Obstacle::AllSignals(_) | Obstacle::AnySignal(_)));
        let packets = running.chain(blocked.map(|&(id, _)| (id, 0)));
        packets.map(|(id, instructions)| ((queue.id, id), instructions))
    })
}

impl Poller {
    fn poll(&mut self) {
        let queues = self.inspector.standings();
        let now = Instant::now();
        let instruments = self.monitor.instruments.clone();
        let since = |key: Key| (key, self.first_seen.get(&key).copied().unwrap_or(now));
        self.first_seen = active(&queues).map(|(key, _)| since(key)).collect();
        if let Some(limit) = instruments.time_limit {
            let late = active(&queues).filter(|(key, _)| now - self.first_seen[key] >= limit);
            self.stop(
                &queues,
                late,
                format!("the time limit of {limit:?} is reached"),
            );
        }
        if let Some(limit) = instruments.instruction_limit {
            let long = active(&queues).filter(|&(_, instructions)| instructions >= limit);
            self.stop(
                &queues,
                long,
                format!("the limit of {limit} instructions is reached"),
            );
        }
        if now - self.interval_began < DEADLOCK_INTERVAL {
            return;
        }
        let is_still = !queues.is_empty() && queues.iter().all(|queue| self.is_still(queue));
        self.still_intervals = if is_still {
            self.still_intervals + 1
        } else {
            0
        };
        match (instruments.on_deadlock, self.still_intervals) {
            (OnDeadlock::Fail, INTERVALS_TO_FAIL) => {
                self.stop(&queues, active(&queues), "nothing can move".into())
            }
            (OnDeadlock::Report, INTERVALS_TO_REPORT) => {
                self.tell("nothing can move unless the host helps", &queues)
            }
            _ => {}
        }
        self.earlier = queues;
        self.interval_began = now;
    }

    fn is_still(&self, queue: &QueueStanding) -> bool {
        let only_waits = |packet: &RunningPacket| {
            let Some(earlier) = find(&self.earlier, queue.id, packet) else {
                return false;
            };
            let now = &packet.survey;
            now.changes == earlier.survey.changes
                && now.finished_items == earlier.survey.finished_items
                && now.wavefronts.iter().any(|it| !it.is_at_barrier)
                && now
                    .wavefronts
                    .iter()
                    .all(|it| it.is_at_barrier || has_spun(it, earlier))
        };
        let is_as_before = self
            .earlier
            .iter()
            .any(|it| (it.id, &it.next) == (queue.id, &queue.next));
        let could_launch =
            queue.running.is_empty() && matches!(queue.next, Some((_, Obstacle::Accelerator)));
        is_as_before && !could_launch && queue.running.iter().all(only_waits)
    }

    fn stop(
        &self,
        queues: &[QueueStanding],
        packets: impl Iterator<Item = (Key, u64)>,
        cause: String,
    ) {
        let packets: Vec<_> = packets.collect();
        if !packets.is_empty() {
            self.tell(&cause, queues);
        }
        for ((queue, packet), _) in packets {
            self.inspector
                .fail(queue, packet, Fault::new(FaultKind::Hang, &*cause));
        }
    }

    fn tell(&self, cause: &str, queues: &[QueueStanding]) {
        // A moment later it shows who spins.
        std::thread::sleep(INTERVAL);
        let waits = self.monitor.describe(&self.inspector.standings(), queues);
        host::print_error(&format!("hang: {cause}\n{waits}"));
    }
}
