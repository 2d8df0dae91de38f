//! Lookups on behalf of one command.

use std::sync::Arc;

use host::Mutex;

use super::Smmu;
use super::state::{Miss, Need, PinSet};
use super::window::Translation;

/// Keeps the windows that it has looked up at their device addresses until it is dropped.
///
/// It holds no others, whereas [`Smmu::lookup`] holds a window for all commands that are running.
pub struct Pins {
    smmu: Arc<Smmu>,
    /// Locked after the SMMU's state.
    set: Mutex<PinSet>,
}

impl Pins {
    /// Pins that hold nothing yet.
    pub fn new(smmu: &Smmu) -> Self {
        Self {
            smmu: smmu
                .itself
                .upgrade()
                .expect("an SMMU exists only in an `Arc`"),
            set: Mutex::default(),
        }
    }

    /// Finds a host address. The rest of an access of up to a page follows it in the device's
    /// addresses, even beyond the end of the window.
    pub fn lookup(&self, host: u64) -> Option<Translation> {
        self.lookup_range(host, 1)
    }

    /// Finds a host address in a window that holds `bytes` from there on, if the memory does.
    pub fn lookup_range(&self, host: u64, bytes: u32) -> Option<Translation> {
        let mut state = self.smmu.state.lock();
        let window = state.lookup(host, Need::Bytes(bytes), Some(&mut self.set.lock()));
        Some(window.ok()?.translation(host))
    }

    /// Finds a host address in a [whole](super::Window::is_whole) window.
    pub fn lookup_whole(&self, host: u64) -> Result<Translation, Miss> {
        let mut state = self.smmu.state.lock();
        let window = state.lookup_whole(host, &mut self.set.lock())?;
        Ok(window.translation(host))
    }

    /// Whether it has found anything but [allocations](super::Allocation).
    pub fn has_loans(&self) -> bool {
        self.set.lock().has_loans()
    }

    /// Asks for whole windows onto all of `hosts` that are mapped, even if these take all device
    /// addresses but `spare_bytes`. Tells whether that is granted, as it is only while no other command runs.
    ///
    /// The SMMU is then [claimed](Smmu::is_claimed) until the command ends, so that command must be
    /// one that waits for no other.
    pub fn claim(&self, hosts: &[u64], spare_bytes: u64) -> bool {
        let mut state = self.smmu.state.lock();
        let is_granted = state.claim(hosts, spare_bytes, &mut self.set.lock());
        self.smmu.publish_claim(&state);
        is_granted
    }
}

impl Drop for Pins {
    fn drop(&mut self) {
        let set = std::mem::take(self.set.get_mut());
        if !set.is_empty()
            && let Some(mut state) = self.smmu.state.lock_unless_inherited()
        {
            state.unpin_all(set);
        }
    }
}
