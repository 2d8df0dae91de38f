//! An accelerator that records its commands, and a system built around it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axi::{
    Accelerator, ExecutionCommand, Fault, FaultKind, Limits, Outcome, RegisterFile, Report,
    Request, Statistics, Tag,
};
use crossbeam::channel::{self, Receiver, Sender};
use host::Mutex;
use packet_processor::{
    Condition, Header, KernelDispatchPacket, Listener, PacketProcessor, PacketType, Producers,
    Queue, QueueError, Signal,
};

/// A kernel that ends at once.
pub(crate) const QUICK: u64 = 1;
/// A kernel that runs until the signal whose handle is its kernarg address is 0.
const GATED: u64 = 2;
/// A kernel that traps.
pub(crate) const FAULTY: u64 = 3;
/// A kernel that breaks the accelerator.
pub(crate) const PANICKING: u64 = 4;

/// Only a hang takes this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

type Log = Arc<Mutex<Vec<ExecutionCommand>>>;

struct Mock {
    limits: Limits,
    registers: RegisterFile,
    running: Vec<(Tag, ExecutionCommand)>,
    started: Log,
}

impl Accelerator for Mock {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn read(&mut self, offset: u32) -> u32 {
        self.registers.read(offset)
    }

    fn write(&mut self, offset: u32, value: u32) {
        match self.registers.write(offset, value) {
            Some(Request::Start(tag, command)) => {
                assert!(tag.0 < self.limits.commands);
                assert!(self.running.iter().all(|(other, _)| *other != tag));
                self.started.lock().push(command);
                self.running.push((tag, command));
            }
            Some(Request::Cancel(tag)) => {
                for (tag, _) in self.running.extract_if(.., |(other, _)| *other == tag) {
                    self.registers
                        .finish(tag, Report::new(Outcome::Cancelled, Statistics::default()));
                }
            }
            None => {}
        }
    }

    fn advance(&mut self) {
        let is_open = |gate| Signal::from_handle(gate).is_some_and(|gate| gate.load() == 0);
        let ended = |(_, command): &mut (Tag, ExecutionCommand)| {
            command.kernel != GATED || is_open(command.kernarg)
        };
        for (tag, command) in self.running.extract_if(.., ended) {
            let outcome = match command.kernel {
                FAULTY => Outcome::Failed(Fault::new(FaultKind::Trap, "a trap")),
                PANICKING => panic!("the mock was told to break"),
                _ => Outcome::Completed,
            };
            self.registers
                .finish(tag, Report::new(outcome, Statistics::default()));
        }
    }

    fn interrupt(&self) -> bool {
        self.registers.interrupt()
    }

    fn take_report(&mut self) -> Report {
        self.registers.take_report()
    }
}

struct Failures(Sender<QueueError>);

impl Listener for Failures {
    fn failed(&mut self, error: &QueueError) {
        self.0.send(error.clone()).unwrap();
    }
}

pub(crate) struct System {
    pub(crate) processor: PacketProcessor,
    logs: Vec<Log>,
    failures: (Sender<QueueError>, Receiver<QueueError>),
}

impl System {
    pub(crate) fn new() -> Self {
        Self::with(1, 8)
    }

    pub(crate) fn with(accelerators: usize, commands: u32) -> Self {
        let mut limits = Limits::default();
        limits.commands = commands;
        let logs: Vec<_> = (0..accelerators).map(|_| Log::default()).collect();
        let mock = |log: &Log| -> Box<dyn Accelerator> {
            Box::new(Mock {
                limits,
                registers: RegisterFile::default(),
                running: Vec::new(),
                started: Arc::clone(log),
            })
        };
        Self {
            processor: PacketProcessor::start(logs.iter().map(mock).collect()).unwrap(),
            logs,
            failures: channel::unbounded(),
        }
    }

    /// A queue of the smallest size.
    pub(crate) fn queue(&self) -> Queue {
        self.queue_on(0, 1)
    }

    pub(crate) fn queue_on(&self, accelerator: usize, size: u32) -> Queue {
        let listener = Failures(self.failures.0.clone());
        self.processor
            .create_queue(accelerator, size, Producers::Multiple, listener)
            .unwrap()
    }

    /// The commands that an accelerator has been sent.
    pub(crate) fn started(&self, accelerator: usize) -> Vec<ExecutionCommand> {
        self.logs[accelerator].lock().clone()
    }

    pub(crate) fn next_failure(&self) -> QueueError {
        self.failures.1.recv_timeout(PATIENCE).unwrap()
    }

    /// Lets the packet processor visit every queue several times, by running packets through a new
    /// one. What has not happened by then is blocked.
    pub(crate) fn settle(&self) {
        let queue = self.queue();
        (0..4).for_each(|_| run(&queue));
    }
}

pub(crate) fn dispatch(kernel: u64, completion: &Signal) -> KernelDispatchPacket {
    KernelDispatchPacket {
        header: Header::new(PacketType::KERNEL_DISPATCH),
        setup: 1,
        workgroup_size: [16, 1, 1],
        grid_size: [100, 1, 1],
        kernel_object: kernel,
        completion_signal: completion.handle(),
        ..KernelDispatchPacket::default()
    }
}

/// A dispatch that runs until `gate` is 0.
pub(crate) fn gated(gate: &Signal, completion: &Signal) -> KernelDispatchPacket {
    KernelDispatchPacket {
        kernarg_address: gate.handle(),
        ..dispatch(GATED, completion)
    }
}

/// Runs one quick dispatch to its end.
#[track_caller]
pub(crate) fn run(queue: &Queue) {
    let done = Signal::new(1);
    queue.submit(dispatch(QUICK, &done)).unwrap();
    reaches(&done, 0);
}

#[track_caller]
pub(crate) fn reaches(signal: &Signal, value: i64) {
    assert_eq!(
        signal.wait_timeout(Condition::Equal(value), PATIENCE),
        Some(value)
    );
}

#[track_caller]
pub(crate) fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE);
        std::thread::yield_now();
    }
}

pub(crate) fn ones<const N: usize>() -> [Signal; N] {
    std::array::from_fn(|_| Signal::new(1))
}
