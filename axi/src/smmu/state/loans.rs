//! Loans: the windows that are opened on demand, onto the program's memory or onto a slab.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut, Range};

use crate::smmu::linux::Area;
use crate::smmu::page_table::PAGE_BYTES;
use crate::smmu::ranges::overlap;
use crate::smmu::reservation::Source;
use crate::smmu::window::Window;

/// A loan shows so many bytes beyond its end, in the first part of its guard. A kernel looks up only
/// the first byte of an access, and the rest may lie in the next window.
const OVERHANG_BYTES: u64 = PAGE_BYTES as u64;

/// Commands are named by their numbers, which count up.
pub(super) struct Loan {
    pub(super) window: Window,
    pub(super) source: Source,
    /// Smaller for an older loan.
    pub(super) serial: u64,
    /// Whether it leaves too few device addresses for a second command to run.
    pub(super) is_exclusive: bool,
    /// The latest command at the last time that its bounds were found to be right.
    pub(super) checked: u64,
    /// The latest command at its last lookup or page fault.
    pub(super) last_use: u64,
    /// The same for its last lookup without pins.
    pub(super) last_unpinned_use: Option<u64>,
    /// The parts that have entries in the page table, by their first host address.
    pub(super) chunks: BTreeMap<u64, Chunk>,
    /// The areas that those parts were found in, and any large ones, by their first host address.
    pub(super) areas: BTreeMap<u64, Area>,
}

pub(super) struct Chunk {
    pub(super) end: u64,
    /// The latest command when its pages were last probed.
    pub(super) probed: u64,
}

impl Loan {
    /// The host addresses that it can show, with the overhang.
    pub(super) fn reach(&self) -> Range<u64> {
        self.window.host..self.window.hosts().end + OVERHANG_BYTES
    }
}

/// A loan is named by its device address.
#[derive(Default)]
pub(super) struct Loans {
    all: BTreeMap<u32, Loan>,
    /// Those that lookups lead to, by host address. Only their overhangs overlap.
    current: BTreeMap<u64, u32>,
    /// Those that have been replaced, and stay for the commands that hold them.
    outdated: BTreeSet<u32>,
    /// Those onto the program's memory that are in recent use. No other of that kind has any entry
    /// in the page table.
    pub(super) active: BTreeSet<u32>,
    pub(super) opened: u64,
    /// False if all are known to be held.
    pub(super) may_have_idle: bool,
}

impl Loans {
    pub(super) fn insert(&mut self, loan: Loan) {
        self.current.insert(loan.window.host, loan.window.device);
        self.all.insert(loan.window.device, loan);
    }

    pub(super) fn remove(&mut self, device: u32) -> Window {
        let window = self[device].window;
        self.all.remove(&device);
        self.active.remove(&device);
        if !self.outdated.remove(&device) {
            self.current.remove(&window.host);
        }
        window
    }

    pub(super) fn outdate(&mut self, device: u32) {
        if self.outdated.insert(device) {
            let host = self[device].window.host;
            self.current.remove(&host);
        }
    }

    pub(super) fn is_outdated(&self, device: u32) -> bool {
        self.outdated.contains(&device)
    }

    pub(super) fn get(&self, device: u32) -> Option<&Loan> {
        self.all.get(&device)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Loan> {
        self.all.values()
    }

    pub(super) fn current_at(&self, host: u64) -> Option<&Loan> {
        let (_, &device) = self.current.range(..=host).next_back()?;
        Some(&self[device]).filter(|loan| loan.window.hosts().contains(&host))
    }

    /// The loan that shows a device address, and the host address that it shows there.
    pub(super) fn showing(&self, address: u32) -> Option<(&Loan, u64)> {
        let (device, loan) = self.all.range(..=address).next_back()?;
        let host = loan.window.host + u64::from(address - device);
        loan.reach().contains(&host).then_some((loan, host))
    }

    /// All that can show any of some host addresses.
    pub(super) fn overlapping(&self, hosts: &Range<u64>) -> impl Iterator<Item = &Loan> {
        let overlaps = |loan: &&Loan| overlap(&loan.reach(), hosts);
        let current = self.current.range(..hosts.end).rev();
        let current = current.map(|(_, &device)| &self[device]);
        let outdated = self.outdated.iter().map(|&device| &self[device]);
        current
            .take_while(overlaps)
            .chain(outdated.filter(overlaps))
    }

    /// The older loans that show some of the same memory as this one, the oldest first.
    pub(super) fn elders(&self, loan: &Loan) -> Vec<&Loan> {
        let reach = loan.reach();
        let is_elder = |other: &&Loan| other.serial < loan.serial && other.source == loan.source;
        let mut elders: Vec<_> = self.overlapping(&reach).filter(is_elder).collect();
        elders.sort_unstable_by_key(|elder| elder.serial);
        elders
    }
}

impl Index<u32> for Loans {
    type Output = Loan;

    fn index(&self, device: u32) -> &Loan {
        &self.all[&device]
    }
}

impl IndexMut<u32> for Loans {
    fn index_mut(&mut self, device: u32) -> &mut Loan {
        self.all.get_mut(&device).expect("the loan is open")
    }
}
