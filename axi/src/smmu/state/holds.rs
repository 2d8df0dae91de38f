//! A running command keeps device addresses in its registers, so the windows that it has looked up
//! are held: they keep their addresses until it ends, even if their memory goes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::State;
use super::owned::Garbage;
use crate::smmu::ranges::{covers, intersection};
use crate::smmu::reservation::Source;
use crate::smmu::window::Window;

/// The commands that run while the process is shared, by their numbers.
#[derive(Default)]
pub(in crate::smmu) struct Commands {
    pub(super) latest: u64,
    /// In order.
    pub(super) running: Vec<u64>,
    /// Whether the running one has [claimed](State::claim) the address space.
    pub(in crate::smmu) is_claimed: bool,
}

/// What one command has looked up.
#[derive(Default)]
pub(in crate::smmu) struct PinSet {
    /// The device addresses of the windows.
    windows: BTreeSet<u32>,
    /// The loans that it was given, by host address. It gets the same ones again, so that it does
    /// not gather more and more of them while the program maps and unmaps memory nearby.
    answers: BTreeMap<u64, Window>,
    /// The host addresses for which no whole window could be had.
    pub(super) refusals: BTreeSet<u64>,
}

impl PinSet {
    pub(super) fn answer_at(&self, host: u64) -> Option<Window> {
        let (_, window) = self.answers.range(..=host).next_back()?;
        window.hosts().contains(&host).then_some(*window)
    }

    pub(super) fn note_answer(&mut self, window: Window) {
        self.answers
            .extract_if(window.hosts(), |_, _| true)
            .for_each(drop);
        self.answers.insert(window.host, window);
    }

    pub(in crate::smmu) fn has_loans(&self) -> bool {
        !self.answers.is_empty()
    }

    pub(in crate::smmu) fn is_empty(&self) -> bool {
        self.windows.is_empty()
    }
}

impl State {
    pub(in crate::smmu) fn begin_command(&mut self) -> u64 {
        self.commands.latest += 1;
        self.commands.running.push(self.commands.latest);
        self.loans.may_have_idle = true;
        self.review_active_loans();
        self.commands.latest
    }

    pub(in crate::smmu) fn end_command(&mut self, number: u64) {
        self.commands.running.retain(|&it| it != number);
        self.commands.is_claimed &= !self.commands.running.is_empty();
        self.loans.may_have_idle = true;
        // So the command that opened very many windows pays for them, and not the next.
        self.limit_active_loans();
    }

    pub(super) fn is_pinned(&self, device: u32) -> bool {
        self.pin_counts.contains_key(&device)
    }

    /// A lookup without pins may have been for any command that was running, or for the host.
    pub(super) fn is_held(&self, device: u32) -> bool {
        let Commands {
            latest, running, ..
        } = &self.commands;
        let oldest = running.first().unwrap_or(latest);
        self.is_pinned(device) || self.loans[device].last_unpinned_use >= Some(*oldest)
    }

    pub(super) fn pin(&mut self, device: u32, pins: &mut PinSet) {
        if pins.windows.insert(device) {
            *self.pin_counts.entry(device).or_default() += 1;
        }
    }

    /// Holds a loan, and the older ones under whose addresses caches keep some of its lines.
    pub(super) fn hold(&mut self, device: u32, mut pins: Option<&mut PinSet>) {
        for device in self.canonical_elders(device).into_iter().chain([device]) {
            match &mut pins {
                Some(pins) => self.pin(device, pins),
                None => self.loans[device].last_unpinned_use = Some(self.commands.latest),
            }
        }
    }

    /// The elders of a loan, but for those that a still older one hides.
    pub(super) fn canonical_elders(&self, device: u32) -> Vec<u32> {
        let mut canonical = Vec::new();
        if self.watches.is_empty() {
            return canonical;
        }
        let loan = &self.loans[device];
        let mut shown: Vec<Range<u64>> = Vec::new();
        for elder in self.loans.elders(loan) {
            let shared = intersection(&elder.reach(), &loan.reach());
            if !shown.iter().any(|older| covers(older, &shared)) {
                shown.push(shared);
                canonical.push(elder.window.device);
            }
        }
        canonical
    }

    pub(in crate::smmu) fn unpin_all(&mut self, pins: PinSet) {
        for device in pins.windows {
            let count = self.pin_counts.entry(device).or_default();
            *count -= 1;
            if *count == 0 {
                self.pin_counts.remove(&device);
                self.release(device);
            }
        }
    }

    /// Lets go of a window that is no longer pinned, if it has no further use.
    fn release(&mut self, device: u32) {
        if let Some(footprint) = self.freed_while_pinned.remove(&device) {
            return self.retire(Garbage::DeviceAddresses(footprint));
        }
        let Some(loan) = self.loans.get(device) else {
            return;
        };
        let is_inactive = loan.source == Source::Program && !self.loans.active.contains(&device);
        if (is_inactive || self.loans.is_outdated(device)) && !self.is_held(device) {
            self.close(device);
        } else {
            self.loans.may_have_idle = true;
        }
    }
}
