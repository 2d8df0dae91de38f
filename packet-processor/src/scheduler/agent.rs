//! One accelerator and the queues that feed it.

use std::collections::VecDeque;

use axi::{Accelerator, ExecutionCommand, Fault, Limits, Outcome, Tag, Time, register};

use super::Timeline;
use super::replacement::{Replacement, release_all};
use super::stream::{Launched, Stream};
use crate::{QueueStanding, RunningPacket, Signal};

pub(super) struct Agent {
    /// Dropped before the queues, so that no kernel outlives its queue.
    accelerator: Box<dyn Accelerator>,
    limits: Limits,
    streams: Vec<Stream>,
    /// The commands that the accelerator holds.
    held: VecDeque<Held>,
    /// Tags below `held.len() + spare_tags.len()` that are not in use.
    spare_tags: Vec<Tag>,
    /// The queue that is asked first, which is the one after the last to launch.
    turn: usize,
    /// The accelerator's own simulated time, which may be ahead of the system's.
    reached: Time,
    /// Nothing launches while there is one,
    replacement: Option<Replacement>,
    /// nor before the end of its outage.
    available_from: Time,
}

struct Held {
    tag: Tag,
    queue: u64,
    packet: Launched,
    fetched: Time,
    command: ExecutionCommand,
    /// Why it has been cancelled, if that is to count as a fault.
    fault: Option<Box<Fault>>,
}

impl Agent {
    pub(super) fn new(accelerator: Box<dyn Accelerator>) -> Self {
        Self {
            limits: accelerator.limits(),
            accelerator,
            streams: Vec::new(),
            held: VecDeque::new(),
            spare_tags: Vec::new(),
            turn: 0,
            reached: Time::ZERO,
            replacement: None,
            available_from: Time::ZERO,
        }
    }

    pub(super) fn attach(&mut self, stream: Stream) {
        self.streams.push(stream);
    }

    pub(super) fn set_replacement(&mut self, replacement: Option<Replacement>) {
        self.replacement = replacement;
    }

    pub(super) fn available_from(&self) -> Time {
        self.available_from
    }

    /// Installs a replacement once no command is left. Returns whether packets may launch.
    fn is_available(&mut self, now: Option<Time>) -> bool {
        if let Some(replacement) = self.replacement.take_if(|_| self.held.is_empty()) {
            let mut old = std::mem::replace(&mut self.accelerator, replacement.accelerator);
            let start = now.map(|now| now.max(self.available_from));
            self.available_from = release_all(&mut *old, start) + replacement.outage;
            self.reached = Time::ZERO;
            _ = replacement.installed.send(old);
        }
        self.replacement.is_none() && now.is_none_or(|now| now >= self.available_from)
    }

    pub(super) fn cancel(&mut self, queue: u64, packet_id: u64) {
        if let Some(stream) = find(&mut self.streams, queue) {
            stream.skip(packet_id);
            self.cancel_held(|held| held.queue == queue && held.packet.id == packet_id);
        }
    }

    pub(super) fn fail(&mut self, queue: u64, packet_id: u64, fault: &Fault) {
        let is_it = |held: &&mut Held| held.queue == queue && held.packet.id == packet_id;
        if let Some(held) = self.held.iter_mut().find(is_it) {
            held.fault = Some(Box::new(fault.clone()));
            self.accelerator.write(register::CANCEL, held.tag.0);
        } else if let Some(stream) = find(&mut self.streams, queue) {
            stream.fail_next(packet_id, fault);
        }
    }

    /// Those of its queues that have packets. It is the `index`th accelerator.
    pub(super) fn standings(&self, index: usize) -> Vec<QueueStanding> {
        let standing = |stream: &Stream| {
            let held = self.held.iter().filter(|held| held.queue == stream.id());
            let running = held.map(|held| RunningPacket {
                command: held.command,
                survey: self.accelerator.survey(held.tag),
            });
            let (next, backlog) = stream.waiting();
            QueueStanding {
                accelerator: index,
                id: stream.id(),
                running: running.collect(),
                next,
                backlog,
            }
        };
        let standings = self.streams.iter().map(standing);
        standings
            .filter(|it| it.next.is_some() || !it.running.is_empty())
            .collect()
    }

    pub(super) fn inactivate(&mut self, queue: u64) {
        if let Some(stream) = find(&mut self.streams, queue) {
            stream.inactivate();
            self.cancel_held(|held| held.queue == queue);
            self.streams.retain(|stream| !stream.is_spent());
        }
    }

    fn cancel_held(&mut self, chosen: impl Fn(&Held) -> bool) {
        for held in self.held.iter().filter(|held| chosen(held)) {
            self.accelerator.write(register::CANCEL, held.tag.0);
        }
    }

    /// The signals whose change could give it something to do.
    pub(super) fn awaited(&self) -> impl Iterator<Item = &Signal> {
        self.streams.iter().flat_map(Stream::awaited)
    }

    /// False means that nothing changed and no command is running.
    pub(super) fn step(&mut self) -> bool {
        let changed = self.serve_queues(None);
        if !self.is_working() {
            return changed;
        }
        self.accelerator.advance();
        // Progress may lag, and short commands end too often to ask about all others each time.
        if self.accelerator.interrupt() {
            self.serve_interrupt(None);
        } else {
            self.tell_progress();
        }
        true
    }

    pub(super) fn is_working(&self) -> bool {
        !self.held.is_empty()
    }

    /// An accelerator whose interrupt is pending waits for the others to catch up.
    pub(super) fn advance_to(&mut self, time: Time) -> Time {
        if !self.accelerator.interrupt() {
            self.reached = self.accelerator.advance_to(time);
        }
        self.reached
    }

    pub(super) fn listen_in_time(&mut self, timeline: &mut Timeline) {
        if self.reached <= timeline.now() {
            self.serve_interrupt(Some(timeline));
        }
        self.tell_progress();
    }

    fn tell_progress(&mut self) {
        for held in &self.held {
            if let Some(stream) = find(&mut self.streams, held.queue) {
                stream.progressed(held.packet.id, self.accelerator.progress(held.tag));
            }
        }
    }

    pub(super) fn serve_queues(&mut self, mut timeline: Option<&mut Timeline>) -> bool {
        if !self.is_available(timeline.as_deref().map(Timeline::now)) {
            return false;
        }
        let mut changed = false;
        let count = self.streams.len();
        let first = self.turn.min(count);
        for index in (first..count).chain(0..first) {
            changed |= self.streams[index].fetch(&self.limits);
            while self.has_room_for(&self.streams[index])
                && self.launch(index, timeline.as_deref_mut())
            {
                self.streams[index].fetch(&self.limits);
                self.turn = index + 1;
            }
            self.streams[index].release_slots();
        }
        changed
    }

    /// Half of the tags are kept for queues that have none, so that one queue's kernels cannot
    /// shut out another queue that they wait for.
    fn has_room_for(&self, stream: &Stream) -> bool {
        let share = if stream.is_idle() { 1 } else { 2 };
        self.held.len() < self.limits.commands as usize / share
    }

    fn launch(&mut self, index: usize, timeline: Option<&mut Timeline>) -> bool {
        let stream = &mut self.streams[index];
        let Some((command, packet)) = stream.launch() else {
            return false;
        };
        let tag = self.spare_tags.pop().unwrap_or(Tag(self.held.len() as u32));
        let fetched = timeline.map_or(Time::ZERO, |timeline| {
            stream.release_slots();
            let departure = timeline.launch();
            while self.reached < departure.sent {
                self.reached = self.accelerator.advance_to(departure.sent);
            }
            departure.fetched
        });
        if let Some(attachment) = stream.attachment(&command) {
            self.accelerator.attach(attachment);
        }
        command.send(tag, &mut *self.accelerator);
        if stream.take_skip(packet.id) {
            self.accelerator.write(register::CANCEL, tag.0);
        }
        let queue = stream.id();
        self.held.push_back(Held {
            tag,
            queue,
            packet,
            fetched,
            command,
            fault: None,
        });
        true
    }

    fn serve_interrupt(&mut self, mut timeline: Option<&mut Timeline>) {
        while self.accelerator.interrupt() {
            let tag = Tag(self.accelerator.read(register::DONE));
            let index = self.held.iter().position(|held| held.tag == tag);
            let Some(Held {
                queue,
                packet,
                fetched,
                fault,
                ..
            }) = index.and_then(|index| self.held.remove(index))
            else {
                log::error!("an accelerator finished {tag:?}, which it was never given");
                return;
            };
            self.spare_tags.push(tag);
            let mut report = self.accelerator.take_report();
            if let Some(fault) = fault.filter(|_| report.outcome == Outcome::Cancelled) {
                report.outcome = Outcome::Failed(*fault);
            }
            if let Some(timeline) = &mut timeline {
                timeline.complete(
                    fetched,
                    packet.has_signal(),
                    report.statistics.timing.as_mut(),
                );
            }
            if let Some(stream) = find(&mut self.streams, queue) {
                stream.finish(packet, &report);
                if stream.is_spent() {
                    self.streams.retain(|stream| !stream.is_spent());
                }
            }
        }
    }
}

fn find(streams: &mut [Stream], queue: u64) -> Option<&mut Stream> {
    streams.iter_mut().find(|stream| stream.id() == queue)
}
