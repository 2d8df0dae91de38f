//! Nyuzi as an accelerator: the controller, with the fast engine running its hardware threads.

mod crew;
mod pool;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use axi::{
    Accelerator, Attachment, ExecutionCommand, Fault, FaultKind, Limits, Outcome, RegisterFile,
    Report, Request, Smmu, Statistics, Survey, Tag,
};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{MAX_GROUP_BYTES, MAX_GROUP_ITEMS, MAX_PRIVATE_BYTES};

use crate::controller::{Dispatch, Placement};
use crate::fast::Engine;
use crate::{Config, ConfigError, Translation};
use crew::{Crew, Layout};
use pool::Pool;

/// How many commands the controller holds at once.
pub(crate) const COMMANDS: u32 = 16;
const SLICE: Duration = Duration::from_millis(1);
/// A dispatch has the caller's thread alone for this long, which is about what waking others costs.
const FIRST_SLICE: Duration = Duration::from_micros(50);

/// Few kernels get through this many wavefronts in that time, so they do not wait for help.
const MANY_WAVEFRONTS: u64 = 1 << 13;

#[allow(clippy::vec_box, reason = "crews travel between threads")]
type Crews = Vec<Box<Crew>>;

/// A command that has started and not yet finished.
struct Job {
    tag: Tag,
    dispatch: Arc<Dispatch>,
    /// None before its first slice.
    crews: Crews,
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
    translation: Translation,
    /// Crews keep their stacks and group segments from one dispatch to the next.
    spare_crews: Crews,
    pool: Option<Pool>,
    /// For the next command.
    attachment: Attachment,
}

impl Nyuzi {
    /// An idle accelerator that reaches memory through `smmu`.
    pub fn new(config: Config, smmu: Arc<Smmu>) -> Result<Self, ConfigError> {
        config.validate()?;
        let translation = config.choose_translation()?;
        let host_threads = config
            .host_threads
            .or_else(|| thread::available_parallelism().ok());
        let crews = host_threads
            .map_or(1, NonZeroUsize::get)
            .min(config.cores as usize) as u32;
        Ok(Self {
            layout: Layout {
                cores: config.cores,
                threads_per_core: config.threads,
                crews,
                fpu: config.fpu,
            },
            smmu,
            registers: RegisterFile::default(),
            jobs: VecDeque::new(),
            engine: Engine::new(config.fpu, translation),
            translation,
            spare_crews: Vec::new(),
            pool: None,
            attachment: Attachment::default(),
        })
    }

    /// Apart from the plain register writes, of which each dispatch has twenty.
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
                crews: Vec::new(),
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
            schedulers: self.layout.crews,
            slot: tag.0,
            slots: COMMANDS,
        };
        Dispatch::new(command, &self.smmu.view(), placement)
    }

    fn position(&self, tag: Tag) -> Option<usize> {
        self.jobs.iter().position(|job| job.tag == tag)
    }

    fn add_crew(&mut self, job: &mut Job) {
        let mut crew = self
            .spare_crews
            .pop()
            .unwrap_or_else(|| Box::new(Crew::new(self.layout, &self.smmu)));
        crew.enlist(job.crews.len() as u32);
        job.crews.push(crew);
    }

    fn run_slice(&mut self, job: &mut Job) {
        let is_first = job.crews.is_empty() && job.dispatch.most_wavefronts() < MANY_WAVEFRONTS;
        let wanted = if is_first {
            1
        } else {
            job.dispatch.schedulers()
        };
        while job.crews.len() < wanted && job.dispatch.has_unclaimed_groups() {
            self.add_crew(job);
        }
        let deadline = Instant::now() + if is_first { FIRST_SLICE } else { SLICE };
        if let [crew] = job.crews.as_mut_slice() {
            return crew.work(&mut self.engine, &job.dispatch, &self.smmu, deadline);
        }
        let Layout { crews, fpu, .. } = self.layout;
        let pool = self
            .pool
            .get_or_insert_with(|| Pool::new(crews - 1, fpu, self.translation, &self.smmu));
        pool.work(&mut job.crews, &mut self.engine, &job.dispatch, deadline);
    }

    /// Reports on `job`, as `outcome` unless it has failed.
    fn finish(&mut self, job: Job, outcome: Outcome) {
        let mut statistics = Statistics::default();
        let mut faults = Vec::new();
        for mut crew in job.crews.into_iter().rev() {
            let (share, fault) = crew.dismiss();
            statistics += share;
            faults.extend(fault);
            self.spare_crews.push(crew);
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

pub(crate) fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.commands = COMMANDS;
    limits.wavefront_items = LANES as u32;
    limits.group_items = MAX_GROUP_ITEMS;
    limits.group_bytes = MAX_GROUP_BYTES;
    limits.private_bytes = MAX_PRIVATE_BYTES;
    limits
}

pub(crate) fn tag_in_use() -> Fault {
    Fault::new(FaultKind::InvalidArguments, "the command's tag is not free")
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
        if job.crews.iter().all(|crew| crew.is_done())
            || job.crews.iter().any(|crew| crew.has_failed())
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
        let crews = self
            .position(tag)
            .map_or(&[][..], |index| &self.jobs[index].crews);
        crews.iter().map(|crew| crew.finished_items()).sum()
    }

    fn attach(&mut self, attachment: Attachment) {
        self.attachment = attachment;
    }

    fn survey(&self, tag: Tag) -> Survey {
        let mut survey = Survey::default();
        let jobs = self.jobs.iter().filter(|job| job.tag == tag);
        jobs.flat_map(|job| &job.crews)
            .for_each(|crew| crew.survey(&mut survey));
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
