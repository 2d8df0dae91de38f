//! Which window a lookup leads to.
//!
//! Nobody knows where the program's objects end, so a window shows a whole run of mappings if it
//! can. A kernel may then add any offset to the device address of a pointer. A run that would take
//! more than three quarters of the free addresses gets pieces where it is touched, unless a command
//! [claims](State::claim) the whole address space.

use std::collections::BTreeMap;
use std::ops::Range;

use super::loans::Loan;
use super::{PinSet, State};
use crate::smmu::linux::{Area, Run};
use crate::smmu::page_table::Permissions;
use crate::smmu::ranges::{aligned_around, covers, intersection, overlap};
use crate::smmu::reservation::{Owner, Source};
use crate::smmu::window::{FIRST_WINDOW, GUARD_BYTES, IO_BASE, Window};

const PIECE_BYTES: u64 = 1 << 20;

/// Windows of this size are placed at the top of the address space, where they split no free range.
/// The same goes for those onto slabs, which stay open for long.
const LARGE_BYTES: u64 = 256 << 20;

/// An area of this size is reviewed even if it was never touched, since its window is far too large
/// without it.
const LARGE_AREA_BYTES: u64 = 16 << 20;

/// What a window is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::smmu) enum Need {
    /// So many bytes from the address on, and the rest of an access that begins in them.
    Bytes(u32),
    /// All of the object that the address points into.
    Whole,
    /// The same, even if that leaves no room for another command.
    Exclusive,
}

/// Why a lookup has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// The host has no memory there that the device may touch.
    Unmapped,
    /// There are too few device addresses for the window.
    NoRoom,
}

impl Need {
    fn is_met_by(self, window: &Window, host: u64) -> bool {
        match self {
            Self::Bytes(bytes) => covers(&window.hosts(), &(host..host + u64::from(bytes))),
            Self::Whole | Self::Exclusive => window.is_whole,
        }
    }
}

impl State {
    /// Finds and holds a window. It has fewer bytes than needed only if the memory has.
    pub(in crate::smmu) fn lookup(
        &mut self,
        host: u64,
        need: Need,
        mut pins: Option<&mut PinSet>,
    ) -> Result<Window, Miss> {
        let (source, bounds) = match self.reservations.owner(host) {
            Owner::Lender(source, bounds) => (source, bounds),
            Owner::Nobody => return Err(Miss::Unmapped),
            Owner::Allocation(window) => {
                if let Some(pins) = pins.filter(|_| window.permissions.allow(Permissions::WRITE)) {
                    self.pin(window.device, pins);
                }
                return Ok(window);
            }
        };
        let earlier = pins.as_ref().and_then(|pins| pins.answer_at(host));
        let is_good =
            |it: &Window| self.loans[it.device].source == source && need.is_met_by(it, host);
        let window = match earlier.filter(is_good) {
            Some(window) => window,
            None => {
                let device = self.choose(host, source, &bounds, need)?;
                self.hold(device, pins.as_deref_mut());
                let loan = &self.loans[device];
                let mut window = loan.window;
                window.is_whole &= self.is_checked(loan);
                if let Some(pins) = pins {
                    pins.note_answer(window);
                }
                window
            }
        };
        if self.probe(window.device, host) {
            Ok(window)
        } else {
            Err(Miss::Unmapped)
        }
    }

    /// As a lookup of a whole window, which is not tried again and again if there is no room.
    pub(in crate::smmu) fn lookup_whole(
        &mut self,
        host: u64,
        pins: &mut PinSet,
    ) -> Result<Window, Miss> {
        if pins.refusals.contains(&host) {
            return Err(Miss::NoRoom);
        }
        let found = self.lookup(host, Need::Whole, Some(pins));
        if found == Err(Miss::NoRoom) {
            pins.refusals.insert(host);
        }
        found
    }

    /// Gives the only running command whole windows for all of `hosts` that are mapped, however
    /// large, if `spare_bytes` of device addresses are then left. Otherwise it gives none.
    pub(in crate::smmu) fn claim(
        &mut self,
        hosts: &[u64],
        spare_bytes: u64,
        pins: &mut PinSet,
    ) -> bool {
        if self.commands.running.len() != 1 {
            return false;
        }
        let mut trial = PinSet::default();
        let fits =
            |&host: &u64| self.lookup(host, Need::Exclusive, Some(&mut trial)) != Err(Miss::NoRoom);
        let is_granted = hosts.iter().all(fits) && self.make_room(spare_bytes);
        if is_granted {
            self.commands.is_claimed = true;
            pins.refusals.clear();
            for &host in hosts
                .iter()
                .filter(|&&host| trial.answer_at(host).is_some())
            {
                _ = self.lookup(host, Need::Exclusive, Some(pins));
            }
        }
        self.unpin_all(trial);
        is_granted
    }

    /// Whether a loan's bounds are those that the latest command found. A slab's never change.
    fn is_checked(&self, loan: &Loan) -> bool {
        loan.source != Source::Program || loan.checked == self.commands.latest
    }

    fn choose(
        &mut self,
        host: u64,
        source: Source,
        bounds: &Range<u64>,
        need: Need,
    ) -> Result<u32, Miss> {
        let may_be_exclusive = need == Need::Exclusive || self.commands.is_claimed;
        let current = self.loans.current_at(host).filter(|it| it.source == source);
        if let Some(loan) = current {
            let device = loan.window.device;
            // For some bytes, old bounds will do. But they may waste addresses, unless those are taken anyway.
            let is_trusted =
                self.is_checked(loan) || matches!(need, Need::Bytes(_)) && self.is_held(device);
            if is_trusted && need.is_met_by(&loan.window, host) {
                if may_be_exclusive || !loan.is_exclusive {
                    return Ok(device);
                }
                if need == Need::Whole {
                    return Err(Miss::NoRoom);
                }
            }
        }
        let current = current.map(|loan| (loan.window, loan.is_exclusive));
        let run = self
            .run_around(host, source, bounds)
            .ok_or(Miss::Unmapped)?;
        if let Some((window, is_exclusive)) = current
            && window.is_whole
            && window.hosts() == run.hosts
            && (may_be_exclusive || !is_exclusive)
        {
            self.loans[window.device].checked = self.commands.latest;
            return Ok(window.device);
        }
        let Need::Bytes(bytes) = need else {
            return self.open_whole(&run, source, need).ok_or(Miss::NoRoom);
        };
        // A run that grows under a long command would otherwise take its whole size again and again.
        let is_in_use =
            (self.loans.overlapping(&run.hosts)).any(|it| self.is_held(it.window.device));
        if !is_in_use && let Some(device) = self.open_whole(&run, source, need) {
            return Ok(device);
        }
        let last = host + u64::from(bytes.saturating_sub(1));
        let piece = aligned_around(host, PIECE_BYTES).start..aligned_around(last, PIECE_BYTES).end;
        self.open(intersection(&piece, &run.hosts), source, false)
            .ok_or(Miss::NoRoom)
    }

    fn run_around(&mut self, host: u64, source: Source, bounds: &Range<u64>) -> Option<Run> {
        if source != Source::Program {
            return Some(Run {
                hosts: bounds.clone(),
                areas: Vec::new(),
            });
        }
        let map = &mut self.process.as_mut()?.map;
        map.refresh();
        map.run_around(host, bounds)
    }

    fn open_whole(&mut self, run: &Run, source: Source, need: Need) -> Option<u32> {
        let bytes = run.hosts.end - run.hosts.start;
        let overlapping = self.loans.overlapping(&run.hosts);
        self.close_idle(overlapping.map(|it| it.window.device).collect());
        let is_exclusive = !self.make_room(bytes + bytes / 3 + u64::from(GUARD_BYTES));
        if is_exclusive && need != Need::Exclusive {
            return None;
        }
        let device = self.open(run.hosts.clone(), source, true)?;
        let is_large = |area: &&Area| area.hosts.end - area.hosts.start >= LARGE_AREA_BYTES;
        let large_areas = run.areas.iter().filter(is_large);
        let loan = &mut self.loans[device];
        loan.is_exclusive = is_exclusive && bytes >= LARGE_BYTES;
        loan.areas
            .extend(large_areas.map(|area| (area.hosts.start, area.clone())));
        Some(device)
    }

    /// Opens a window in place of any that show the same memory. It has no pages yet.
    fn open(&mut self, hosts: Range<u64>, source: Source, is_whole: bool) -> Option<u32> {
        let bytes = hosts.end - hosts.start;
        let footprint = u32::try_from(bytes + u64::from(GUARD_BYTES)).ok()?;
        if !self.make_room(footprint.into()) {
            return None;
        }
        self.outdate_overlapping(&hosts);
        let device = if source == Source::Program && bytes < LARGE_BYTES {
            self.free.take(footprint)?
        } else {
            self.free.take_last(footprint)?
        };
        self.loans.opened += 1;
        self.loans.insert(Loan {
            window: Window {
                host: hosts.start,
                device,
                bytes: bytes as u32,
                permissions: Permissions::READ_WRITE,
                is_whole,
            },
            source,
            serial: self.loans.opened,
            is_exclusive: false,
            checked: self.commands.latest,
            last_use: self.commands.latest,
            last_unpinned_use: None,
            chunks: BTreeMap::new(),
            areas: BTreeMap::new(),
        });
        Some(device)
    }

    /// Tells whether so many consecutive device addresses are free, after closing the windows that
    /// no command holds if need be.
    pub(super) fn make_room(&mut self, bytes: u64) -> bool {
        if self.free.has_room(bytes) {
            return true;
        }
        if bytes > u64::from(IO_BASE - FIRST_WINDOW) || !self.loans.may_have_idle {
            return false;
        }
        self.close_idle(self.loans.iter().map(|it| it.window.device).collect());
        self.loans.may_have_idle = false;
        self.free.has_room(bytes)
    }

    /// Makes way for the SMMU's own memory at `hosts`, where the program's may once have been.
    pub(super) fn vacate(&mut self, hosts: &Range<u64>) {
        let overlapping = self.loans.overlapping(hosts).map(|it| it.window.device);
        for device in overlapping.collect::<Vec<_>>() {
            self.drop_pages(device);
        }
        self.outdate_overlapping(hosts);
    }

    /// Keeps lookups from leading to the windows onto any of `hosts`, and closes those that it can.
    pub(super) fn outdate_overlapping(&mut self, hosts: &Range<u64>) {
        let replaced: Vec<_> = (self.loans.overlapping(hosts))
            .filter(|loan| overlap(&loan.window.hosts(), hosts))
            .map(|loan| loan.window.device)
            .collect();
        for &device in &replaced {
            self.loans.outdate(device);
        }
        self.close_idle(replaced);
    }

    fn close_idle(&mut self, devices: Vec<u32>) {
        for device in devices {
            if !self.is_held(device) {
                self.close(device);
            }
        }
    }

    /// No command may hold the window, so its addresses are free at once.
    pub(super) fn close(&mut self, device: u32) {
        self.drop_pages(device);
        let footprint = self.loans.remove(device).footprint();
        self.tell_caches(footprint.clone());
        self.free.give_back(footprint);
    }
}
