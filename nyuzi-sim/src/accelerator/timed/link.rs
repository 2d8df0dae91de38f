//! The accelerator's one AXI4 port, which the L2 and the controller share.

use std::sync::Arc;

use axi::{Burst, MasterPort, MemoryPort, Time};
use host::Mutex;

#[derive(Clone)]
pub(super) struct Link(Arc<Mutex<Shared>>);

struct Shared {
    port: MasterPort,
    /// The cycles in which a transfer is under way, and the end of the last of them.
    busy_cycles: u64,
    busy_until: u64,
}

impl Link {
    pub(super) fn new(port: MasterPort) -> Self {
        Self(Arc::new(Mutex::new(Shared {
            port,
            busy_cycles: 0,
            busy_until: 0,
        })))
    }

    pub(super) fn resume(&self, cycle: u64, time: Time) {
        self.0.lock().port.resume(cycle, time);
    }

    pub(super) fn time_of(&self, cycle: u64) -> Time {
        self.0.lock().port.time_of(cycle)
    }

    /// In how many of the cycles before `now` a transfer was under way.
    pub(super) fn busy_cycles(&self, now: u64) -> u64 {
        let shared = self.0.lock();
        shared
            .busy_cycles
            .saturating_sub(shared.busy_until.saturating_sub(now))
    }

    pub(super) fn cycle_at(&self, time: Time) -> u64 {
        self.0.lock().port.cycle_at(time)
    }
}

impl MemoryPort for Link {
    fn transfer(&mut self, cycle: u64, burst: Burst) -> u64 {
        let shared = &mut *self.0.lock();
        let end = shared.port.transfer(cycle, burst);
        shared.busy_cycles += end.saturating_sub(cycle.max(shared.busy_until));
        shared.busy_until = shared.busy_until.max(end);
        end
    }
}
