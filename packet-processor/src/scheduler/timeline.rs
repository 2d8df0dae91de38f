//! Simulated time, and what the packet processor's own work takes of it.

use axi::{
    Burst, Clock, ExecutionCommand, Interconnect, LITE_READ_CYCLES, LITE_WRITE_CYCLES, MasterPort,
    MemoryPort, Time, Timing,
};

use crate::Packet;

/// Rings and signals have no device address, and their host addresses differ from run to run. So
/// they take the time that these would, which lie below all windows.
const PACKET: u32 = 0;
const READ_INDEX: u32 = 0x1_0000;
const SIGNAL: u32 = 0x2_0000;

/// How far accelerators that share the bus may get ahead of each other.
const SHARED_SLICE: Time = Time::from_nanoseconds(250.0);
/// An accelerator that works alone ends its slice as it sees fit.
const LONE_SLICE: Time = Time::from_nanoseconds(1e6);

/// The system's clock, which moves only while there is a command.
pub(crate) struct Timeline {
    interconnect: Interconnect,
    port: MasterPort,
    /// Every accelerator that has work has come this far.
    now: Time,
    /// The packet processor does one thing at a time, and is free from this cycle on.
    cycle: u64,
    commands: usize,
}

/// When a packet's fetch began, and when its command had been sent.
pub(super) struct Departure {
    pub(super) fetched: Time,
    pub(super) sent: Time,
}

impl Timeline {
    pub(crate) fn new(interconnect: Interconnect, clock: Clock) -> Self {
        Self {
            port: interconnect.port(clock),
            interconnect,
            now: Time::ZERO,
            cycle: 0,
            commands: 0,
        }
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    /// The latest end of the next slice, in which so many accelerators work.
    pub(super) fn horizon(&self, accelerators: usize) -> Time {
        match accelerators {
            1 => self.now + LONE_SLICE,
            _ => self.now + SHARED_SLICE,
        }
    }

    pub(super) fn move_to(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    /// Fetches a packet, sends its command and frees its slot.
    ///
    /// The fetch counts from the launch, so it does not matter how early the doorbell rang.
    pub(super) fn launch(&mut self) -> Departure {
        let fetched = self.begin();
        if self.commands == 0 {
            self.now = fetched;
            self.interconnect.wake(fetched);
        }
        self.commands += 1;
        self.transfer(Burst::read(PACKET, size_of::<Packet>() as u32));
        self.cycle += ExecutionCommand::WRITES * LITE_WRITE_CYCLES;
        let sent = self.port.time_of(self.cycle);
        self.transfer(Burst::write(PACKET, 4));
        self.transfer(Burst::write(READ_INDEX, 8));
        Departure { fetched, sent }
    }

    /// Serves an interrupt, and books on the packet all time that the accelerator has not.
    pub(super) fn complete(
        &mut self,
        fetched: Time,
        has_signal: bool,
        timing: Option<&mut Timing>,
    ) {
        self.begin();
        self.commands -= 1;
        self.cycle += LITE_READ_CYCLES;
        if has_signal {
            self.transfer(Burst::read(SIGNAL, 8));
            self.transfer(Burst::write(SIGNAL, 8));
        }
        if let Some(timing) = timing {
            timing.start = fetched;
            timing.packet_processing += self.port.time_of(self.cycle) - timing.end();
        }
    }

    fn begin(&mut self) -> Time {
        let start = self.now.max(self.port.time_of(self.cycle));
        self.port.resume(self.cycle, start);
        start
    }

    fn transfer(&mut self, burst: Burst) {
        self.cycle = self.port.transfer(self.cycle, burst);
    }
}
