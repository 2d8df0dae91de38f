//! What a runtime tells of its instruments.

use std::ops::Range;

use checker::Finding;
use profiler::Profile;

use super::Runtime;

/// Long enough for a spinning wavefront to be seen to iterate.
const MOMENT: std::time::Duration = std::time::Duration::from_millis(25);

impl Runtime {
    /// What its [checks](crate::Instruments::checks) have found so far.
    pub fn findings(&self) -> Vec<Finding> {
        let checker = self.monitor.checker.as_ref();
        checker.map_or_else(Vec::new, |checker| checker.findings())
    }

    /// Its checker, if it has checks. It is unstable.
    #[doc(hidden)]
    pub fn checker(&self) -> Option<&checker::Checker> {
        let checker = self.monitor.checker.as_deref();
        checker.filter(|_| self.monitor.instruments.checks != checker::Checks::NONE)
    }

    /// Has the checks and the debugger count the work-items of a launch from `offset` on, as its
    /// kernel does. It is unstable.
    #[doc(hidden)]
    pub fn note_global_offset(&self, kernarg: u64, offset: [u32; 3]) {
        if self.monitor.listens() {
            self.monitor.global_offsets.lock().insert(kernarg, offset);
        }
    }

    /// Whether it has a [debugger](crate::Instruments::debugs).
    pub fn debugs(&self) -> bool {
        self.monitor.instruments.debugs
    }

    /// The cycles of the packets that have ended, if it [profiles](crate::Instruments::profiles).
    pub fn profile(&self) -> Option<Profile> {
        Some(self.monitor.profile.as_ref()?.lock().clone())
    }

    /// What each queue, packet and wavefront is waiting for, as lines of text. It needs no instruments.
    /// A queue's error handler must not call it.
    pub fn waits(&self) -> String {
        let inspector = self.agent().processor.inspector();
        let earlier = inspector.standings();
        std::thread::sleep(MOMENT);
        self.monitor.describe(&inspector.standings(), &earlier)
    }

    /// Gives its checks the bounds of an object in the [shared](Self::share_process_memory) process.
    /// An empty range takes back those of the object that begins there.
    pub fn declare_object(&self, addresses: Range<u64>) {
        if let Some(checker) = &self.monitor.checker {
            checker.register(addresses);
        }
    }

    /// For a program that reads memory directly, and is ending: reports writes that were never released,
    /// writes the [profile's outputs](crate::Instruments::outputs), and gives all findings.
    pub fn conclude(&self) -> Vec<Finding> {
        // The child of a `fork` leaves that to the parent.
        if self.memory.check_process().is_err() {
            return Vec::new();
        }
        let monitor = &self.monitor;
        if let Some(checker) = &monitor.checker {
            checker.host_is_done();
        }
        monitor.finish();
        self.findings()
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if self.memory.check_process().is_ok() {
            self.monitor.finish();
        }
    }
}
