//! The bare processor in timed mode.

use axi::{Activity, MemoryPort, MemoryView};

use super::devices::Devices;
use super::{MachineError, Summary};
use crate::semantics::Board;
use crate::timed::{Device, IoAccess, Notice, Processor, Reply};
use crate::{Config, ConfigError};

/// From the timer's write, beyond its count, until threads have latched its edge.
const TIMER_DELAY: u64 = 3;
/// The most cycles between two looks at the console and the number of instructions.
const LONGEST_SLICE: u64 = 8192;

/// The devices, which have a run stop whenever the interrupt lines change.
struct Bus {
    devices: Devices,
    /// The lines as the processor has them.
    lines: u16,
}

impl Device for Bus {
    fn access(&mut self, cycle: u64, access: IoAccess) -> Reply {
        let Some(value) = access.written else {
            return self.devices.read(access.address).into();
        };
        let outcome = self.devices.write(access.address, value);
        self.devices.start_timer(cycle + TIMER_DELAY);
        outcome.map(|()| 0).into()
    }

    #[inline]
    fn deadline(&self) -> u64 {
        if self.lines == self.devices.interrupt_lines() {
            self.devices.next_event()
        } else {
            0
        }
    }
}

pub(super) struct TimedProcessor {
    pub(super) processor: Processor,
    bus: Bus,
    /// How things stood at the moment when the program halted.
    at_halt: Option<Summary>,
    /// The fault that has ended the program.
    fault: Option<Notice>,
}

impl TimedProcessor {
    pub(super) fn new(
        config: &Config,
        port: Box<dyn MemoryPort>,
        entry: u32,
    ) -> Result<Self, ConfigError> {
        let mut processor = Processor::new(config, port)?;
        processor.allocate_caches()?;
        let threads = config.cores * config.threads;
        for thread in 0..threads {
            processor.restart(thread, entry);
        }
        processor.enable_threads(1, true);
        let mut devices = Devices::new(threads);
        devices.start_timer(TIMER_DELAY - 1);
        Ok(Self {
            processor,
            bus: Bus { devices, lines: 0 },
            at_halt: None,
            fault: None,
        })
    }

    pub(super) fn output(&mut self) -> &mut Vec<u8> {
        &mut self.bus.devices.output
    }

    /// Runs for a while, but not for much more than `instructions`.
    pub(super) fn advance(
        &mut self,
        view: &MemoryView<'_>,
        instructions: u64,
    ) -> Result<(), MachineError> {
        let until = self.processor.now() + instructions.min(LONGEST_SLICE);
        match self.fault.or_else(|| self.run(until, view)) {
            Some(Notice::Halted) => {
                self.at_halt = Some(Summary {
                    halted: true,
                    ..self.summary()
                });
                self.drain(view);
            }
            notice @ Some(Notice::Fault { thread, fault }) => {
                self.fault = notice;
                return Err(MachineError::fault(self.processor.thread(thread), fault));
            }
            _ => {}
        }
        Ok(())
    }

    fn run(&mut self, until: u64, view: &MemoryView<'_>) -> Option<Notice> {
        self.bus.devices.tick(self.processor.now());
        self.bus.lines = self.bus.devices.interrupt_lines();
        self.processor.set_interrupt_lines(self.bus.lines);
        self.processor.run(until, view, &mut self.bus)
    }

    /// Lets the last stores reach the L2 and the console.
    fn drain(&mut self, view: &MemoryView<'_>) {
        while self.processor.next_event() != u64::MAX {
            self.processor
                .enable_threads(self.processor.enabled_threads(), false);
            self.run(self.processor.next_event() + 1, view);
        }
    }

    /// How many instructions it has issued, or `None` once it has halted.
    pub(super) fn issued(&mut self) -> Option<u64> {
        let summary = self.summary();
        (!summary.halted).then_some(summary.counters.threads[Activity::Issuing])
    }

    pub(super) fn summary(&mut self) -> Summary {
        self.at_halt.unwrap_or_else(|| Summary {
            halted: false,
            statistics: self.processor.statistics(),
            cycles: Some(self.processor.now()),
            counters: self.processor.counters(),
        })
    }
}
