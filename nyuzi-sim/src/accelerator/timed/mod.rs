//! Nyuzi as an accelerator in timed mode: the controller, with the timed processor behind it.

mod held;
mod job;
mod link;
mod recorder;
mod registers;
mod replay;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use axi::{
    Accelerator, Allocation, Attachment, Clock, Counters, Interconnect, Limits, MemoryView,
    Outcome, Permissions, RegisterFile, Report, Request, Smmu, Survey, Tag, Time, UnmapWatch,
};
use nyuzi_isa::convention::register::{BASE, EXIT};

use crate::controller::{ThreadAllocator, Translator};
use crate::semantics::Fault;
use crate::timed::{IoAccess, Maintenance, Notice, Processor};
use crate::{Config, ConfigError};
use held::Answer;
use job::Job;
use link::Link;
use recorder::Recorder;
use registers::Registers;

/// About a millisecond of the host's time. Where slices end makes no difference to any cycle.
const SLICE_CYCLES: u64 = 8192;

/// Who waits for the flush controller.
enum Waiter {
    Command(Tag),
    Thread(IoAccess),
}

/// A Nyuzi processor with its HSA controller, cycle by cycle.
///
/// Its commands share the hardware threads, and its clock stops while it has none.
pub struct TimedNyuzi {
    smmu: Arc<Smmu>,
    unmapped: UnmapWatch,
    clock: Clock,
    cores: u32,
    /// Over all cores.
    threads: u32,
    link: Link,
    processor: Processor,
    idle_loop: Allocation,
    allocator: ThreadAllocator,
    registers: RegisterFile,
    jobs: Vec<Job>,
    /// By the tag of their request.
    waiters: BTreeMap<u64, Waiter>,
    requests: u64,
    held: Vec<IoAccess>,
    /// In the order of their cycles.
    answers: VecDeque<Answer>,
    /// The controller's own traffic on the bus.
    own_counters: Counters,
    /// For the next command.
    attachment: Attachment,
    recorders: Vec<Recorder>,
}

impl TimedNyuzi {
    /// An idle accelerator whose data goes through `smmu`, in the time that `interconnect` tells.
    pub fn new(
        config: &Config,
        clock: Clock,
        smmu: Arc<Smmu>,
        interconnect: &Interconnect,
    ) -> Result<Self, ConfigError> {
        let link = Link::new(interconnect.port(clock));
        let mut processor = Processor::new(config, Box::new(link.clone()))?;
        let idle_loop = load_idle_loop(&smmu)?;
        let address = idle_loop.device_address();
        for thread in 0..config.cores * config.threads {
            processor.restart(thread, address);
        }
        Ok(Self {
            unmapped: smmu.watch_unmapping(),
            allocator: ThreadAllocator::new(
                config.cores,
                config.threads,
                address,
                Arc::clone(&smmu),
            ),
            smmu,
            clock,
            cores: config.cores,
            threads: config.cores * config.threads,
            link,
            processor,
            idle_loop,
            registers: RegisterFile::default(),
            jobs: Vec::new(),
            waiters: BTreeMap::new(),
            requests: 0,
            held: Vec::new(),
            answers: VecDeque::new(),
            own_counters: Counters::default(),
            attachment: Attachment::default(),
            recorders: Vec::new(),
        })
    }

    /// Lets another engine work on memory. It must be idle.
    pub(super) fn share_memory(&mut self) {
        self.with_view(|this, view| this.processor.share_memory(view));
    }

    /// Has the effect of a fence of system scope in no time, while memory is shared.
    pub(super) fn pass_fence(&mut self, acquires: bool) {
        self.with_view(|this, view| this.processor.pass_fence(acquires, view));
    }

    /// Works with a view of memory, once the caches hold nothing of what has been unmapped.
    fn with_view(&mut self, work: impl FnOnce(&mut Self, &MemoryView<'_>)) {
        let smmu = Arc::clone(&self.smmu);
        let view = smmu.view();
        self.discard_unmapped(&view);
        work(self, &view);
    }

    fn discard_unmapped(&mut self, view: &MemoryView<'_>) {
        if self.unmapped.has_news() {
            for addresses in self.unmapped.take() {
                self.processor.discard(addresses, view);
            }
        }
    }

    /// Runs up to cycle `end`, or until a command has finished.
    fn run(&mut self, end: u64, view: &MemoryView<'_>) {
        let mut translator = Translator::new(view);
        let jobs = self.jobs.len();
        while self.processor.now() < end && self.jobs.len() == jobs {
            self.discard_unmapped(view);
            self.switch_threads();
            let until = self.answers.front().map_or(end, |next| next.cycle.min(end));
            let mut notice = self.run_processor(until, view, &mut translator);
            self.take_up_held(&mut translator);
            while let Some(news) = notice {
                self.act_on(news, &mut translator);
                notice = self.run_processor(0, view, &mut translator);
            }
            self.give_due_answers();
            self.collect_ended();
        }
    }

    fn run_processor(
        &mut self,
        until: u64,
        view: &MemoryView<'_>,
        translator: &mut Translator<'_>,
    ) -> Option<Notice> {
        let mut registers = Registers {
            allocator: &mut self.allocator,
            translator,
            link: &self.link,
            unmapped: &self.unmapped,
            held: &mut self.held,
            has_news: false,
        };
        if self.recorders.is_empty() {
            return self.processor.run(until, view, &mut registers);
        }
        loop {
            let now = self.processor.now();
            let notice = self.processor.run(until.min(now + 1), view, &mut registers);
            if self.processor.now() == now {
                return notice;
            }
            for recorder in &mut self.recorders {
                recorder.note_cycle(&mut self.processor, registers.allocator, &self.link);
            }
            if notice.is_some() {
                return notice;
            }
        }
    }

    /// Makes the processor's enabled threads those that the allocator wants.
    fn switch_threads(&mut self) {
        let wanted = self.allocator.enabled();
        let enabled = self.processor.enabled_threads();
        if wanted != enabled {
            self.processor.enable_threads(wanted & !enabled, true);
            self.processor.enable_threads(enabled & !wanted, false);
        }
    }

    fn act_on(&mut self, notice: Notice, translator: &mut Translator<'_>) {
        match notice {
            Notice::Maintained { tag } => match self.waiters.remove(&tag) {
                Some(Waiter::Command(tag)) => self.next_phase(tag),
                Some(Waiter::Thread(access)) => self.finish_held(access, translator),
                None => {}
            },
            Notice::Fault { thread, fault } => self.fail(thread, fault, translator),
            Notice::Held { .. } | Notice::Halted => {}
        }
    }

    fn maintain(&mut self, maintenance: Maintenance, waiter: Waiter) {
        self.requests += 1;
        self.waiters.insert(self.requests, waiter);
        self.processor.maintain(maintenance, self.requests);
    }

    fn fail(&mut self, thread: u32, fault: Fault, translator: &mut Translator<'_>) {
        let tag = self.allocator.command_of(thread as usize);
        let port = self.allocator.port(thread as usize, translator);
        match tag.zip(port) {
            Some((tag, port)) => {
                let fault = port.diagnose(fault, self.processor.thread(thread));
                self.abort(tag, Outcome::Failed(fault));
            }
            None => self
                .processor
                .restart(thread, self.idle_loop.device_address()),
        }
    }

    /// Removes a command from the allocator, and resets the threads that this frees.
    fn free_threads(&mut self, tag: Tag) {
        let threads = self.allocator.remove(tag);
        let is_freed = |thread: u32| threads >> thread & 1 != 0;
        for thread in (0..u32::BITS).filter(|&thread| is_freed(thread)) {
            self.processor
                .restart(thread, self.idle_loop.device_address());
        }
        self.answers.retain(|answer| !is_freed(answer.thread));
        (self.waiters).retain(
            |_, waiter| !matches!(waiter, Waiter::Thread(access) if is_freed(access.thread)),
        );
    }
}

/// The code in which a thread asks for a context until it gets one.
fn load_idle_loop(smmu: &Arc<Smmu>) -> Result<Allocation, ConfigError> {
    let source = format!("li s0, {BASE}\n load_32 s0, {EXIT}(s0)\n b s0");
    let image = nyuzi_isa::assemble("idle.s", source.as_bytes()).expect("the idle loop is valid");
    let code = &image.segments[0].bytes;
    let memory = smmu.allocate(code.len(), Permissions::READ_EXECUTE)?;
    memory.write(0, code);
    Ok(memory)
}

impl Accelerator for TimedNyuzi {
    fn limits(&self) -> Limits {
        crate::accelerator::commands::limits()
    }

    fn read(&mut self, offset: u32) -> u32 {
        self.registers.read(offset)
    }

    fn write(&mut self, offset: u32, value: u32) {
        match self.registers.write(offset, value) {
            Some(Request::Start(tag, command)) => {
                self.with_view(|this, view| this.start(tag, &command, view));
            }
            Some(Request::Cancel(tag)) => self.abort(tag, Outcome::Cancelled),
            None => {}
        }
    }

    fn advance(&mut self) {
        self.advance_to(self.link.time_of(self.processor.now() + SLICE_CYCLES));
    }

    fn advance_to(&mut self, time: Time) -> Time {
        let _floats = host::DefaultFloats::enter();
        let now = self.processor.now();
        if self.jobs.is_empty() {
            self.link.resume(now, time.max(self.link.time_of(now)));
        } else {
            let end = self.link.cycle_at(time).min(now + SLICE_CYCLES);
            self.with_view(|this, view| this.run(end, view));
        }
        self.link.time_of(self.processor.now())
    }

    fn interrupt(&self) -> bool {
        self.registers.interrupt()
    }

    fn progress(&self, tag: Tag) -> u64 {
        let scheduler = self.allocator.scheduler(tag);
        scheduler.map_or(0, |scheduler| scheduler.finished_items())
    }

    fn attach(&mut self, attachment: Attachment) {
        self.attachment = attachment;
    }

    fn survey(&self, tag: Tag) -> Survey {
        let mut survey = Survey::default();
        if let Some(scheduler) = self.allocator.scheduler(tag) {
            survey.instructions = self.instructions_of(tag);
            let thread_of = |context| self.allocator.thread_of(tag, context);
            scheduler.report_progress(&mut survey, |context| {
                Some(self.processor.thread(thread_of(context)? as u32))
            });
        }
        survey
    }

    fn take_report(&mut self) -> Report {
        self.registers.take_report()
    }
}

impl fmt::Debug for TimedNyuzi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimedNyuzi")
            .field("cores", &self.cores)
            .field("commands", &self.jobs.len())
            .finish_non_exhaustive()
    }
}
