//! Nyuzi as an accelerator: the controller, with the fast engine running its hardware threads.

mod first_slice;
mod pool;
mod worker;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use axi::{
    Accelerator, Attachment, ExecutionCommand, Limits, Outcome, RegisterFile, Report, Request,
    Smmu, Statistics, Survey, Tag,
};

use super::commands::{COMMANDS, limits, tag_in_use};
use crate::controller::Dispatch;
use crate::fast::Engine;
use crate::semantics::custom::Units;
use crate::{Config, ConfigError, Translation};
use first_slice::Fresh;
use pool::Pool;
use worker::{Layout, Worker};

const SLICE: Duration = Duration::from_millis(1);

#[allow(clippy::vec_box, reason = "workers travel between threads")]
type Workers = Vec<Box<Worker>>;

/// A command that has not yet finished.
enum Entry {
    Fresh(Fresh),
    Running(Job),
}

impl Entry {
    fn is_fresh(&self) -> bool {
        matches!(self, Self::Fresh(_))
    }

    fn tag(&self) -> Tag {
        match self {
            Self::Fresh(Fresh { tag, .. }) | Self::Running(Job { tag, .. }) => *tag,
        }
    }
}

/// A command that is too long to share a slice.
struct Job {
    tag: Tag,
    dispatch: Arc<Dispatch>,
    workers: Workers,
}

/// A Nyuzi processor with its HSA controller, in fast mode.
///
/// Each command has registers of its own for the hardware threads, so a kernel that never ends
/// slows the other commands but does not stop them.
pub struct Nyuzi {
    layout: Layout,
    units: Units,
    /// From how many work-groups on each goes to one thread.
    pub(super) enough_groups: u32,
    smmu: Arc<Smmu>,
    registers: RegisterFile,
    /// In the order of their next slices.
    line: VecDeque<Entry>,
    engine: Engine,
    jit_mode: Translation,
    /// Workers keep their stacks and group segments from one dispatch to the next.
    spare_workers: Workers,
    pool: Option<Pool>,
    /// For the next command.
    attachment: Attachment,
}

impl Nyuzi {
    /// An idle accelerator that reaches memory through `smmu`.
    pub fn new(config: Config, smmu: Arc<Smmu>) -> Result<Self, ConfigError> {
        config.validate()?;
        let jit_mode = config.jit_mode()?;
        let host_threads = config
            .host_threads
            .or_else(|| thread::available_parallelism().ok());
        let workers = host_threads
            .map_or(1, NonZeroUsize::get)
            .min(config.cores as usize) as u32;
        Ok(Self {
            layout: Layout {
                cores: config.cores,
                threads_per_core: config.threads,
                workers,
                fpu: config.fpu,
            },
            // A group stays with one host thread in any case.
            enough_groups: 1,
            smmu,
            registers: RegisterFile::default(),
            line: VecDeque::new(),
            engine: Engine::new(config.fpu, config.units[..].into(), jit_mode),
            units: config.units[..].into(),
            jit_mode,
            spare_workers: Vec::new(),
            pool: None,
            attachment: Attachment::default(),
        })
    }

    /// Not inlined, so that the twenty plain register writes of each dispatch stay quick.
    #[inline(never)]
    fn serve(&mut self, request: &Request) {
        match *request {
            Request::Start(tag, ref command) => self.start(tag, command),
            Request::Cancel(tag) => self.cancel(tag),
        }
    }

    fn start(&mut self, tag: Tag, command: &ExecutionCommand) {
        let observer = self.attachment.observer.take();
        if command.is_empty() {
            // Without caches, a command that only fences has nothing to do.
            self.registers.finish(tag, Report::default());
        } else if tag.0 >= COMMANDS || self.position(tag).is_some() {
            self.refuse(tag, tag_in_use());
        } else {
            self.line.push_back(Entry::Fresh(Fresh {
                tag,
                command: *command,
                observer,
            }));
        }
    }

    fn cancel(&mut self, tag: Tag) {
        match self.position(tag).and_then(|index| self.line.remove(index)) {
            Some(Entry::Running(job)) => self.finish(job, Outcome::Cancelled),
            Some(Entry::Fresh(_)) => {
                let report = Report::new(Outcome::Cancelled, Statistics::default());
                self.registers.finish(tag, report);
            }
            None => {}
        }
    }

    fn position(&self, tag: Tag) -> Option<usize> {
        self.line.iter().position(|entry| entry.tag() == tag)
    }

    fn workers_of(&self, tag: Tag) -> &[Box<Worker>] {
        match self.position(tag).map(|index| &self.line[index]) {
            Some(Entry::Running(job)) => &job.workers,
            _ => &[],
        }
    }

    /// The `index`th worker of a dispatch.
    fn new_worker(&mut self, index: usize) -> Box<Worker> {
        let mut worker = self
            .spare_workers
            .pop()
            .unwrap_or_else(|| Box::new(Worker::new(self.layout, &self.smmu)));
        worker.start(index as u32);
        worker
    }

    fn run_slice(&mut self, job: &mut Job) {
        while job.workers.len() < job.dispatch.schedulers() && job.dispatch.has_unclaimed_groups() {
            job.workers.push(self.new_worker(job.workers.len()));
        }
        self.engine.set_runs_alone(job.workers.len() == 1);
        let deadline = Instant::now() + SLICE;
        if let [worker] = job.workers.as_mut_slice() {
            return worker.work(&mut self.engine, &job.dispatch, &self.smmu, deadline);
        }
        let Layout { workers, fpu, .. } = self.layout;
        let pool = self.pool.get_or_insert_with(|| {
            Pool::new(workers - 1, fpu, &self.units, self.jit_mode, &self.smmu)
        });
        pool.work(&mut job.workers, &mut self.engine, &job.dispatch, deadline);
    }

    /// Reports on `job`, as `outcome` unless it has failed.
    fn finish(&mut self, job: Job, outcome: Outcome) {
        let mut statistics = Statistics::default();
        let mut faults = Vec::new();
        for mut worker in job.workers.into_iter().rev() {
            faults.extend(worker.finish(&mut statistics));
            self.spare_workers.push(worker);
        }
        let first = faults
            .into_iter()
            .min_by_key(|fault| fault.work_item.map(|[x, y, z]| [z, y, x]));
        self.registers.finish(
            job.tag,
            Report::new(first.map_or(outcome, Outcome::Failed), statistics),
        );
    }
}

impl Accelerator for Nyuzi {
    fn limits(&self) -> Limits {
        limits()
    }

    fn read(&mut self, offset: u32) -> u32 {
        self.registers.read(offset)
    }

    #[inline]
    fn write(&mut self, offset: u32, value: u32) {
        if let Some(request) = self.registers.write(offset, value) {
            self.serve(&request);
        }
    }

    fn advance(&mut self) {
        let _floats = host::DefaultFloats::enter();
        let Some(Entry::Running(mut job)) = self.line.pop_front_if(|it| !it.is_fresh()) else {
            return self.run_first_slice();
        };
        self.run_slice(&mut job);
        if job.workers.iter().all(|worker| worker.is_done())
            || job.workers.iter().any(|worker| worker.has_failed())
        {
            self.finish(job, Outcome::Completed);
        } else {
            self.line.push_back(Entry::Running(job));
        }
    }

    fn interrupt(&self) -> bool {
        self.registers.interrupt()
    }

    fn progress(&self, tag: Tag) -> u64 {
        let workers = self.workers_of(tag).iter();
        workers.map(|worker| worker.finished_items()).sum()
    }

    fn attach(&mut self, attachment: Attachment) {
        self.attachment = attachment;
    }

    fn survey(&self, tag: Tag) -> Survey {
        let mut survey = Survey::default();
        for worker in self.workers_of(tag) {
            worker.report_progress(&mut survey);
        }
        survey
    }

    fn take_report(&mut self) -> Report {
        self.registers.take_report()
    }
}

impl fmt::Debug for Nyuzi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nyuzi")
            .field("cores", &self.layout.cores)
            .field("commands", &self.line.len())
            .finish_non_exhaustive()
    }
}
