//! Nyuzi as an accelerator that times some dispatches, and estimates the others from those.
//!
//! A dispatch that is not timed runs on the fast engine, and then takes its estimated time on the
//! system's clock. The engines do not see each other's caches and reservations, so while one has a
//! command it gets all others too.

mod samples;

use std::collections::{HashMap, VecDeque};
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use axi::{
    Accelerator, Attachment, Clock, ExecutionCommand, FenceScope, Interconnect, Limits, Outcome,
    RegisterFile, Report, Request, Smmu, Statistics, Survey, Tag, Time, Timing, register,
};

use super::commands::enough_groups;
use super::{Nyuzi, TimedNyuzi};
use crate::{Config, ConfigError};
use samples::Samples;

/// What the clock moves in a slice of the fast engine. It is less than any estimate of that work,
/// but lets the packet processor send a command that a running kernel waits for.
const CREEP: Time = Time::from_nanoseconds(5.0);

/// What commands have in common if one can stand for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    /// The kernel, its grid and its work-group. For a fence, those of the dispatch before it, as it
    /// writes back what that has stored.
    launch: Option<(u64, [u32; 3], [u32; 3])>,
    is_fence: bool,
    acquires: bool,
    releases: bool,
}

struct Running {
    tag: Tag,
    kind: Kind,
    is_timed: bool,
    /// Whether its time may stand for others.
    is_sample: bool,
    start: Time,
}

/// A Nyuzi processor that times only samples. This is plumbing for `hsa-runtime`, and may change in
/// any release.
pub struct SampledNyuzi {
    timed: TimedNyuzi,
    fast: Nyuzi,
    clock: Clock,
    cores: u32,
    threads: u32,
    /// How many of each kind's first commands are timed.
    first: u32,
    registers: RegisterFile,
    attachment: Attachment,
    running: Vec<Running>,
    /// The commands that have run on the fast engine, each with the end of its estimated time.
    charged: VecDeque<(Time, Tag, Report)>,
    samples: HashMap<Kind, Samples>,
    last_dispatch: Option<Kind>,
    /// Whether the fast engine has had memory since the timed one's last dispatch.
    memory_is_shared: bool,
    /// Of all timed dispatches: the instructions, and their time.
    timed_work: (u64, Time),
    reached: Time,
}

impl SampledNyuzi {
    /// As [`TimedNyuzi::new`]. It times the `first` dispatches of each kernel and grid.
    pub fn new(
        config: &Config,
        clock: Clock,
        smmu: Arc<Smmu>,
        interconnect: &Interconnect,
        first: NonZeroU32,
    ) -> Result<Self, ConfigError> {
        let threads = config.cores * config.threads;
        // Its counts must be the same in every run, and those of the code that is timed.
        let mut repeatable = config.clone();
        repeatable.host_threads = Some(NonZeroUsize::MIN);
        let mut fast = Nyuzi::new(repeatable, Arc::clone(&smmu))?;
        fast.enough_groups = enough_groups(threads);
        Ok(Self {
            timed: TimedNyuzi::new(config, clock, smmu, interconnect)?,
            fast,
            clock,
            cores: config.cores,
            threads,
            first: first.get(),
            registers: RegisterFile::default(),
            attachment: Attachment::default(),
            running: Vec::new(),
            charged: VecDeque::new(),
            samples: HashMap::new(),
            last_dispatch: None,
            memory_is_shared: false,
            timed_work: (0, Time::ZERO),
            reached: Time::ZERO,
        })
    }

    fn start(&mut self, tag: Tag, command: &ExecutionCommand) {
        let attachment = std::mem::take(&mut self.attachment);
        let is_fence = command.is_empty();
        let kind = Kind {
            launch: match is_fence {
                true => self.last_dispatch.and_then(|it| it.launch),
                false => (attachment.timed_kernel)
                    .map(|kernel| (kernel, command.grid_size, command.group_size)),
            },
            is_fence,
            acquires: command.acquire == FenceScope::System,
            releases: command.release == FenceScope::System,
        };
        let samples = (self.samples.entry(kind)).or_insert_with(|| Samples::new(self.first));
        let is_timed = match self.running.first() {
            Some(other) => other.is_timed,
            None if is_fence => !self.memory_is_shared || samples.is_empty(),
            None => kind.launch.is_some() && samples.wants_more(),
        };
        // Only a timed dispatch leaves the lines that the fence after it should find.
        let is_sample = is_timed && !(is_fence && self.memory_is_shared);
        self.running.push(Running {
            tag,
            kind,
            is_timed,
            is_sample,
            start: self.reached,
        });
        if !is_fence {
            self.last_dispatch = Some(kind);
        }
        if is_timed {
            self.memory_is_shared &= is_fence;
            while self.timed.advance_to(self.reached) < self.reached {}
        } else {
            if !std::mem::replace(&mut self.memory_is_shared, true) {
                self.timed.share_memory();
            }
            if kind.acquires || kind.releases {
                self.timed.pass_fence(kind.acquires);
            }
        }
        let engine = self.engine(is_timed);
        engine.attach(attachment);
        command.send(tag, engine);
    }

    fn engine(&mut self, is_timed: bool) -> &mut dyn Accelerator {
        if is_timed {
            &mut self.timed
        } else {
            &mut self.fast
        }
    }

    fn engine_of(&self, tag: Tag) -> &dyn Accelerator {
        match self.running.iter().any(|it| it.tag == tag && it.is_timed) {
            true => &self.timed,
            false => &self.fast,
        }
    }

    /// Takes the reports of the commands that an engine has finished.
    fn collect(&mut self) {
        while let Some(is_timed) = self.running.first().map(|it| it.is_timed)
            && self.engine(is_timed).interrupt()
        {
            let engine = self.engine(is_timed);
            let tag = Tag(engine.read(register::DONE));
            let report = engine.take_report();
            let command = self.running.extract_if(.., |it| it.tag == tag).next();
            match command {
                Some(command) if is_timed => self.note(&command, report),
                Some(command) => self.charge(&command, report),
                None => {}
            }
        }
    }

    fn note(&mut self, command: &Running, report: Report) {
        let statistics = &report.statistics;
        if let (true, Outcome::Completed) = (command.is_sample, &report.outcome) {
            (self.samples.entry(command.kind)).and_modify(|it| it.add(statistics));
            self.timed_work.0 += statistics.instructions;
            self.timed_work.1 += statistics.timing.map_or(Time::ZERO, |it| it.execution);
        }
        self.registers.finish(command.tag, report);
    }

    fn charge(&mut self, command: &Running, mut report: Report) {
        let statistics = &report.statistics;
        let has_kin = command.kind.is_fence || command.kind.launch.is_some();
        let samples = self.samples.get_mut(&command.kind).filter(|_| has_kin);
        let estimate = samples.and_then(|it| it.estimate(statistics, self.threads));
        let mut timing = estimate.unwrap_or_else(|| self.guess(statistics));
        timing.is_estimate = true;
        timing.start = command.start;
        // Commands that overlap share the threads, so together they take the sum of their times.
        let earlier = self.charged.back().map_or(Time::ZERO, |&(end, ..)| end);
        let end = command.start.max(earlier) + timing.total();
        report.statistics.timing = Some(timing);
        self.charged.push_back((end, command.tag, report));
    }

    /// For a kernel that is never timed. Its instructions take as long as those that have been
    /// timed, or before the first of those a cycle of one core each.
    fn guess(&self, statistics: &Statistics) -> Timing {
        let (instructions, time) = match self.timed_work {
            (0, _) => (self.cores.into(), self.clock.time(1)),
            known => known,
        };
        let share = statistics.instructions as f64 / instructions as f64;
        let mut timing = Timing::new(self.clock, Time::ZERO);
        timing.execution = Time::from_picoseconds((share * time.picoseconds() as f64) as u64);
        timing
    }
}

impl Accelerator for SampledNyuzi {
    fn limits(&self) -> Limits {
        self.timed.limits()
    }

    fn read(&mut self, offset: u32) -> u32 {
        self.registers.read(offset)
    }

    fn write(&mut self, offset: u32, value: u32) {
        match self.registers.write(offset, value) {
            Some(Request::Start(tag, command)) => self.start(tag, &command),
            Some(Request::Cancel(tag)) => {
                self.timed.write(register::CANCEL, tag.0);
                self.fast.write(register::CANCEL, tag.0);
            }
            None => return,
        }
        self.collect();
    }

    fn advance(&mut self) {
        self.advance_to(self.reached + Time::from_nanoseconds(1e6));
    }

    fn advance_to(&mut self, time: Time) -> Time {
        let _floats = host::DefaultFloats::enter();
        let until = self.charged.front().map_or(time, |next| next.0.min(time));
        let reached = match self.running.first().map(|it| it.is_timed) {
            Some(true) => self.timed.advance_to(until),
            Some(false) => {
                self.fast.advance();
                until.min(self.reached + CREEP)
            }
            None => until,
        };
        self.reached = self.reached.max(reached);
        self.collect();
        while let Some((_, tag, report)) = self.charged.pop_front_if(|it| it.0 <= self.reached) {
            self.registers.finish(tag, report);
        }
        self.reached
    }

    fn interrupt(&self) -> bool {
        self.registers.interrupt()
    }

    fn progress(&self, tag: Tag) -> u64 {
        self.engine_of(tag).progress(tag)
    }

    fn attach(&mut self, attachment: Attachment) {
        self.attachment = attachment;
    }

    fn survey(&self, tag: Tag) -> Survey {
        self.engine_of(tag).survey(tag)
    }

    fn take_report(&mut self) -> Report {
        self.registers.take_report()
    }
}
