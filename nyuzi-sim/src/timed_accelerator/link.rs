//! The accelerator's one AXI4 port, which the L2 and the controller share.

use std::sync::Arc;

use axi::{Burst, MasterPort, MemoryPort, Time};
use parking_lot::Mutex;

#[derive(Clone)]
pub(super) struct Link(Arc<Mutex<MasterPort>>);

impl Link {
    pub(super) fn new(port: MasterPort) -> Self {
        Self(Arc::new(Mutex::new(port)))
    }

    pub(super) fn resume(&self, cycle: u64, time: Time) {
        self.0.lock().resume(cycle, time);
    }

    pub(super) fn time_of(&self, cycle: u64) -> Time {
        self.0.lock().time_of(cycle)
    }

    pub(super) fn cycle_at(&self, time: Time) -> u64 {
        self.0.lock().cycle_at(time)
    }
}

impl MemoryPort for Link {
    fn transfer(&mut self, cycle: u64, burst: Burst) -> u64 {
        self.0.lock().transfer(cycle, burst)
    }
}
