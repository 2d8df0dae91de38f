//! Nyuzi as an accelerator: the controller, with the fast engine running its hardware threads.

mod pool;
mod worker;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use axi::{
    Accelerator, Attachment, ExecutionCommand, Fault, Limits, Outcome, RegisterFile, Report,
    Request, Smmu, Statistics, Survey, Tag,
};

use super::commands::{COMMANDS, limits, tag_in_use};
use crate::controller::{Dispatch, Placement};
use crate::fast::Engine;
use crate::{Config, ConfigError, Translation};
use pool::Pool;
use worker::{Layout, Worker};

const SLICE: Duration = Duration::from_millis(1);
/// A dispatch has the caller's thread alone for this long, which is about what waking others costs.
const FIRST_SLICE: Duration = Duration::from_micros(50);

/// Few kernels get through this many wavefronts in that time, so they do not wait for help.
const MANY_WAVEFRONTS: u64 = 1 << 13;

#[allow(clippy::vec_box, reason = "workers travel between threads")]
type Workers = Vec<Box<Worker>>;

/// A command that has started and not yet finished.
struct Job {
    tag: Tag,
    dispatch: Arc<Dispatch>,
    /// Empty before its first slice.
    workers: Workers,
}

/// A Nyuzi processor with its HSA controller, in fast mode.
///
/// Each command has registers of its own for the hardware threads, so a kernel that never ends
/// slows the other commands but does not stop them.
pub struct Nyuzi {
    layout: Layout,
    smmu: Arc<Smmu>,
    registers: RegisterFile,
    /// In the order of their next slices.
    jobs: VecDeque<Job>,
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
            smmu,
            registers: RegisterFile::default(),
            jobs: VecDeque::new(),
            engine: Engine::new(config.fpu, jit_mode),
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
            Request::Cancel(tag) => {
                if let Some(job) = self.position(tag).and_then(|index| self.jobs.remove(index)) {
                    self.finish(job, Outcome::Cancelled);
                }
            }
        }
    }

    fn start(&mut self, tag: Tag, command: &ExecutionCommand) {
        let observer = self.attachment.observer.take();
        // Without caches, a command that only fences has nothing to do.
        if command.is_empty() {
            return self.registers.finish(tag, Report::default());
        }
        match self.check(tag, command) {
            Ok(dispatch) => self.jobs.push_back(Job {
                tag,
                dispatch: Arc::new(dispatch.observed_by(observer)),
                workers: Vec::new(),
            }),
            Err(fault) => self.registers.finish(
                tag,
                Report::new(Outcome::Failed(fault), Statistics::default()),
            ),
        }
    }

    fn check(&self, tag: Tag, command: &ExecutionCommand) -> Result<Dispatch, Fault> {
        if tag.0 >= COMMANDS || self.position(tag).is_some() {
            return Err(tag_in_use());
        }
        let placement = Placement {
            cores: self.layout.cores,
            threads: self.layout.cores * self.layout.threads_per_core,
            schedulers: self.layout.workers,
            // A group stays with one host thread in any case.
            enough_groups: 1,
            slot: tag.0,
            slots: COMMANDS,
        };
        Dispatch::new(command, &self.smmu.view(), placement)
    }

    fn position(&self, tag: Tag) -> Option<usize> {
        self.jobs.iter().position(|job| job.tag == tag)
    }

    fn add_worker(&mut self, job: &mut Job) {
        let mut worker = self
            .spare_workers
            .pop()
            .unwrap_or_else(|| Box::new(Worker::new(self.layout, &self.smmu)));
        worker.start(job.workers.len() as u32);
        job.workers.push(worker);
    }

    fn run_slice(&mut self, job: &mut Job) {
        let is_first = job.workers.is_empty() && job.dispatch.most_wavefronts() < MANY_WAVEFRONTS;
        let wanted = if is_first {
            1
        } else {
            job.dispatch.schedulers()
        };
        while job.workers.len() < wanted && job.dispatch.has_unclaimed_groups() {
            self.add_worker(job);
        }
        let deadline = Instant::now() + if is_first { FIRST_SLICE } else { SLICE };
        self.engine.set_runs_alone(job.workers.len() == 1);
        if let [worker] = job.workers.as_mut_slice() {
            return worker.work(&mut self.engine, &job.dispatch, &self.smmu, deadline);
        }
        let Layout { workers, fpu, .. } = self.layout;
        let pool = self
            .pool
            .get_or_insert_with(|| Pool::new(workers - 1, fpu, self.jit_mode, &self.smmu));
        pool.work(&mut job.workers, &mut self.engine, &job.dispatch, deadline);
    }

    /// Reports on `job`, as `outcome` unless it has failed.
    fn finish(&mut self, job: Job, outcome: Outcome) {
        let mut statistics = Statistics::default();
        let mut faults = Vec::new();
        for mut worker in job.workers.into_iter().rev() {
            let (share, fault) = worker.finish();
            statistics += share;
            faults.extend(fault);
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

    fn write(&mut self, offset: u32, value: u32) {
        if let Some(request) = self.registers.write(offset, value) {
            self.serve(&request);
        }
    }

    fn advance(&mut self) {
        let _floats = host::DefaultFloats::enter();
        let Some(mut job) = self.jobs.pop_front() else {
            return;
        };
        self.run_slice(&mut job);
        if job.workers.iter().all(|worker| worker.is_done())
            || job.workers.iter().any(|worker| worker.has_failed())
        {
            self.finish(job, Outcome::Completed);
        } else {
            self.jobs.push_back(job);
        }
    }

    fn interrupt(&self) -> bool {
        self.registers.interrupt()
    }

    fn progress(&self, tag: Tag) -> u64 {
        let workers = self
            .position(tag)
            .map_or(&[][..], |index| &self.jobs[index].workers);
        workers.iter().map(|worker| worker.finished_items()).sum()
    }

    fn attach(&mut self, attachment: Attachment) {
        self.attachment = attachment;
    }

    fn survey(&self, tag: Tag) -> Survey {
        let mut survey = Survey::default();
        let jobs = self.jobs.iter().filter(|job| job.tag == tag);
        jobs.flat_map(|job| &job.workers)
            .for_each(|worker| worker.report_progress(&mut survey));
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
            .field("commands", &self.jobs.len())
            .finish_non_exhaustive()
    }
}
