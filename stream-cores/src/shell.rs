//! What every fixed-function core has in common: its registers, and a command's way through it.

use std::fmt;

use axi::{
    Accelerator, BuiltinKernel, Clock, ExecutionCommand, Fault, FaultKind, Limits, Outcome,
    RegisterFile, Report, Request, Statistics, Tag, Time, Timing,
};

use crate::{Bus, Memory, Socket};

/// The most cycles in a slice. Where slices end makes no difference to any cycle.
const SLICE_CYCLES: u64 = 4096;

/// The width of the port that fetches arguments.
const ARGUMENT_PORT_BYTES: u32 = 64;

/// What a [`StreamCore`] computes.
pub trait Function: Send {
    /// Its kernels.
    fn kernels(&self) -> &[BuiltinKernel];

    /// Begins a dispatch of one of them, with a number for each of that kernel's parameters.
    fn start(
        &self,
        kernel: &BuiltinKernel,
        arguments: &[u64],
        bus: &Bus<'_>,
    ) -> Result<Box<dyn Task>, Fault>;
}

/// One dispatch, which begins in its own cycle 0.
pub trait Task: Send {
    /// Does what begins before cycle `until`. Once nothing is left to begin, it gives the cycle in
    /// which it ends, which may be later than `until`, and is not run again.
    fn run(&mut self, until: u64, memory: &mut Memory<'_>) -> Result<Option<u64>, Fault>;
}

/// A [`Function`] as an accelerator. It runs one command at a time, once for any grid that is not
/// empty. It has no caches, so fences cost it nothing.
pub struct StreamCore {
    function: Box<dyn Function>,
    socket: Socket,
    clock: Clock,
    launch_overhead: Time,
    registers: RegisterFile,
    now: Time,
    job: Option<Job>,
}

struct Job {
    tag: Tag,
    task: Box<dyn Task>,
    /// Until the job ends, it has no execution, so that its end is the task's cycle 0.
    timing: Timing,
    /// The task has run up to this cycle.
    cycle: u64,
    end: Option<(u64, Outcome)>,
}

impl StreamCore {
    /// An idle core.
    pub fn new(function: impl Function + 'static, clock: Clock, socket: &Socket) -> Self {
        Self {
            function: Box::new(function),
            socket: socket.clone(),
            clock,
            launch_overhead: Time::ZERO,
            registers: RegisterFile::default(),
            now: Time::ZERO,
            job: None,
        }
    }

    /// Adds a fixed time to each dispatch's packet processing, for what a board's driver takes.
    #[must_use]
    pub fn with_launch_overhead(mut self, time: Time) -> Self {
        self.launch_overhead = time;
        self
    }

    fn bus(&self, start: Time) -> Bus<'_> {
        Bus {
            interconnect: self.socket.interconnect.as_ref(),
            clock: self.clock,
            start,
        }
    }

    fn start(&mut self, tag: Tag, command: &ExecutionCommand) {
        let mut timing = Timing::new(self.clock, self.now);
        if command.is_empty() {
            return self.report(tag, Outcome::Completed, timing);
        }
        match self.launch(command, &mut timing) {
            Ok(task) => {
                self.job = Some(Job {
                    tag,
                    task,
                    timing,
                    cycle: 0,
                    end: None,
                });
            }
            Err(fault) => {
                let report = Report::new(Outcome::Failed(fault), Statistics::default());
                self.registers.finish(tag, report);
            }
        }
    }

    fn launch(
        &self,
        command: &ExecutionCommand,
        timing: &mut Timing,
    ) -> Result<Box<dyn Task>, Fault> {
        if self.job.is_some() {
            return Err(Fault::new(FaultKind::OutOfResources, "the core is busy"));
        }
        let mut kernels = self.function.kernels().iter();
        let unknown = "the kernel object is none of the core's built-in kernels";
        let kernel = kernels
            .find(|kernel| kernel.object == command.kernel)
            .ok_or_else(|| Fault::new(FaultKind::InvalidKernel, unknown))?;

        let mut kernarg = vec![0; kernel.kernarg_bytes() as usize];
        let mut port = self.bus(self.now).port(ARGUMENT_PORT_BYTES, None);
        let fetched = Memory::new(&self.socket.smmu, &mut timing.counters).read(
            &mut port,
            0,
            command.kernarg,
            &mut kernarg,
        )?;
        let argument = |(_, offset, bytes): (_, u32, u32)| {
            let bytes = kernarg[offset as usize..][..bytes as usize].iter();
            bytes.rfold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        let arguments: Vec<_> = kernel.layout().map(argument).collect();

        timing.packet_processing = self.clock.time(fetched) + self.launch_overhead;
        (self.function).start(kernel, &arguments, &self.bus(timing.end()))
    }

    /// Runs the task up to cycle `until` or for a slice, and finishes the job if it ends by then.
    fn work(&mut self, until: u64) {
        let Some(job) = &mut self.job else { return };
        job.cycle = until.clamp(job.cycle, job.cycle + SLICE_CYCLES);
        if job.end.is_none() {
            let mut memory = Memory::new(&self.socket.smmu, &mut job.timing.counters);
            job.end = match job.task.run(job.cycle, &mut memory) {
                Ok(end) => end.map(|end| (end, Outcome::Completed)),
                Err(fault) => Some((job.cycle, Outcome::Failed(fault))),
            };
        }
        let is_timed = self.socket.interconnect.is_some();
        if let Some((end, outcome)) = job.end.take_if(|end| end.0 <= job.cycle || !is_timed) {
            job.cycle = end;
            self.finish(outcome);
        }
    }

    fn finish(&mut self, outcome: Outcome) {
        if let Some(mut job) = self.job.take() {
            job.timing.execution = self.clock.time(job.cycle);
            self.now = self.now.max(job.timing.end());
            self.report(job.tag, outcome, job.timing);
        }
    }

    fn report(&mut self, tag: Tag, outcome: Outcome, timing: Timing) {
        let mut statistics = Statistics::default();
        statistics.timing = self.socket.interconnect.is_some().then_some(timing);
        self.registers.finish(tag, Report::new(outcome, statistics));
    }
}

impl Accelerator for StreamCore {
    fn limits(&self) -> Limits {
        Limits::default()
    }

    fn builtin_kernels(&self) -> &[BuiltinKernel] {
        self.function.kernels()
    }

    fn read(&mut self, offset: u32) -> u32 {
        self.registers.read(offset)
    }

    fn write(&mut self, offset: u32, value: u32) {
        match self.registers.write(offset, value) {
            Some(Request::Start(tag, command)) => self.start(tag, &command),
            Some(Request::Cancel(tag)) if self.job.as_ref().is_some_and(|job| job.tag == tag) => {
                self.finish(Outcome::Cancelled);
            }
            _ => {}
        }
    }

    fn advance(&mut self) {
        self.work(u64::MAX);
    }

    fn advance_to(&mut self, time: Time) -> Time {
        match self.job.as_ref().map(|job| job.timing.end()) {
            Some(began) if time > began => {
                self.work(self.clock.cycles(time - began));
                if let Some(job) = &self.job {
                    self.now = began + self.clock.time(job.cycle);
                }
            }
            _ => self.now = self.now.max(time),
        }
        self.now
    }

    fn interrupt(&self) -> bool {
        self.registers.interrupt()
    }

    fn take_report(&mut self) -> Report {
        self.registers.take_report()
    }
}

impl fmt::Debug for StreamCore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("StreamCore"))
            .field("kernels", &self.function.kernels())
            .finish_non_exhaustive()
    }
}
