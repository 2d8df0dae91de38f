//! The packet processor's main loop.
//!
//! Each step visits every queue and accelerator once and waits for none of them, so a blocked queue
//! holds up no other, and a barrier never holds up the work that it waits for.

mod agent;
mod replacement;
mod stream;
mod timeline;

use std::sync::Arc;

use axi::{Accelerator, Fault};
use crossbeam::channel::{Receiver, Sender};

use crate::wake::{self, WaitList};
use crate::{QueueStanding, Signal};
use agent::Agent;
pub(crate) use replacement::Replacement;
pub(crate) use stream::Stream;
pub(crate) use timeline::Timeline;

pub(crate) enum Message {
    Attach {
        accelerator: usize,
        stream: Box<Stream>,
    },
    Cancel {
        queue: u64,
        packet_id: u64,
    },
    Fail {
        queue: u64,
        packet_id: u64,
        fault: Fault,
    },
    Inspect(Sender<Vec<QueueStanding>>),
    Inactivate(u64),
    /// Names an accelerator's replacement, or takes that back.
    Replace {
        accelerator: usize,
        replacement: Option<Replacement>,
    },
    ShutDown,
}

pub(crate) struct Scheduler {
    agents: Vec<Agent>,
    /// None in fast mode.
    timeline: Option<Timeline>,
    messages: Receiver<Message>,
    /// Woken after each message.
    mail_waiters: Arc<WaitList>,
    running: bool,
}

impl Scheduler {
    pub(crate) fn new(
        accelerators: Vec<Box<dyn Accelerator>>,
        timeline: Option<Timeline>,
        messages: Receiver<Message>,
        mail_waiters: Arc<WaitList>,
    ) -> Self {
        Self {
            agents: accelerators.into_iter().map(Agent::new).collect(),
            timeline,
            messages,
            mail_waiters,
            running: true,
        }
    }

    pub(crate) fn run(mut self) {
        while self.running {
            if wake::spin(None, || self.step().then_some(())).is_none() {
                self.sleep();
            }
        }
    }

    /// Does what can be done now. False means that nothing changed and no command is running.
    fn step(&mut self) -> bool {
        let mut busy = false;
        while !self.messages.is_empty()
            && let Ok(message) = self.messages.try_recv()
        {
            self.receive(message);
            busy = true;
        }
        if let Some(timeline) = &mut self.timeline {
            return busy | step_in_time(&mut self.agents, timeline);
        }
        for agent in &mut self.agents {
            busy |= agent.step();
        }
        busy
    }

    fn receive(&mut self, message: Message) {
        let agents = self.agents.iter_mut();
        match message {
            Message::Attach {
                accelerator,
                stream,
            } => self.agents[accelerator].attach(*stream),
            Message::Cancel { queue, packet_id } => {
                agents.for_each(|agent| agent.cancel(queue, packet_id));
            }
            Message::Fail {
                queue,
                packet_id,
                fault,
            } => agents.for_each(|agent| agent.fail(queue, packet_id, &fault)),
            Message::Inspect(asker) => {
                let standings = agents
                    .enumerate()
                    .flat_map(|(index, agent)| agent.standings(index));
                _ = asker.send(standings.collect());
            }
            Message::Inactivate(queue) => agents.for_each(|agent| agent.inactivate(queue)),
            Message::Replace {
                accelerator,
                replacement,
            } => self.agents[accelerator].set_replacement(replacement),
            Message::ShutDown => self.running = false,
        }
    }

    /// Sleeps until a doorbell rings, a barrier's dependency changes or a message arrives.
    fn sleep(&mut self) {
        let signals: Vec<Signal> = self
            .agents
            .iter()
            .flat_map(Agent::awaited)
            .cloned()
            .collect();
        let mail_waiters = Arc::clone(&self.mail_waiters);
        let lists: Vec<_> = signals
            .iter()
            .map(Signal::waiters)
            .chain([&*mail_waiters])
            .map(|list| (list, None))
            .collect();
        wake::poll_or_sleep(&lists, || self.step().then_some(()));
    }
}

/// Moves all accelerators that have work to the same time: the end of a slice or of a command.
fn step_in_time(agents: &mut [Agent], timeline: &mut Timeline) -> bool {
    let mut changed = false;
    for agent in &mut *agents {
        changed |= agent.serve_queues(Some(timeline));
    }
    let working = agents.iter().filter(|agent| agent.is_working()).count();
    let outages = agents.iter().map(Agent::available_from);
    let next_return = outages.filter(|&end| end > timeline.now()).min();
    if working == 0 {
        timeline.move_to(next_return.unwrap_or_default());
        return changed || next_return.is_some();
    }
    let horizon = timeline.horizon(working);
    let horizon = next_return.map_or(horizon, |end| end.min(horizon));
    let reached = (agents.iter_mut().filter(|agent| agent.is_working()))
        .fold(horizon, |end, agent| end.min(agent.advance_to(end)));
    timeline.move_to(reached);
    for agent in agents {
        agent.listen_in_time(timeline);
    }
    true
}
