//! The entries that loans have in the page table.
//!
//! A loan opens with none. A page fault fills those of one chunk, for the pages that the host could
//! touch itself. So a window costs what is touched of it, whatever its size.
//!
//! The program may unmap or protect its memory between commands without telling anybody. So each
//! command begins with a review of the few loans in recent use, and all others lose their entries.

use std::cmp::Reverse;
use std::ops::Range;

use super::State;
use super::loans::Chunk;
use crate::smmu::linux::Area;
use crate::smmu::page_table::{ALIAS, PAGE_BYTES, Permissions};
use crate::smmu::ranges::{aligned_around, intersection, overlap};
use crate::smmu::reservation::{Owner, Source};

const PAGE: u64 = PAGE_BYTES as u64;

/// What one page fault fills at most. It takes two system calls.
const CHUNK_BYTES: u64 = 256 << 10;

/// A loan that this many commands in a row have not used is closed.
const IDLE_COMMANDS: u64 = 4;

/// These bound the cost of a review: the loans that it looks at, and the areas of each.
const MAX_ACTIVE_LOANS: usize = 64;
const MAX_REVIEWED_AREAS: usize = 16;

impl State {
    /// Serves a page fault, and gives the page's entry as it is then.
    pub(in crate::smmu) fn page_fault(&mut self, address: u32, access: Permissions) -> u64 {
        let is_served = self.table.entry(address) & access.bits() == access.bits();
        if !is_served
            && let Some((loan, host)) = self.loans.showing(address)
            && self.is_held(loan.window.device)
        {
            self.page_in(loan.window.device, host, access);
        }
        self.table.entry(address)
    }

    /// The address that the oldest window onto the same memory has for it.
    pub(in crate::smmu) fn canonical_address(&self, address: u32) -> Option<u32> {
        let (loan, host) = self.loans.showing(address)?;
        let mut elders = self.loans.elders(loan).into_iter();
        let oldest = elders.find(|elder| elder.reach().contains(&host))?;
        Some(oldest.window.device_address(host))
    }

    /// Whether the device could touch `host` through a loan, if there were room for one.
    pub(in crate::smmu) fn could_lend(&mut self, host: u64) -> bool {
        let page = aligned_around(host, PAGE);
        match (self.reservations.owner(host), &mut self.process) {
            (Owner::Lender(Source::Program, _), Some(process)) => {
                process.map.refresh();
                let area = process.map.accessible_at(host);
                area.is_some_and(|area| process.prober.can_touch(&area, &page))
            }
            (Owner::Lender(Source::Slab { .. }, slab), _) => {
                !self.living_blocks(slab.start, &page).is_empty()
            }
            _ => false,
        }
    }

    /// Tells whether a loan shows `host`, for a lookup.
    ///
    /// A review cannot see a new guard page, as that leaves its area as it was, and probing all
    /// pages would cost more than most kernels do. So each command probes the chunks that its
    /// lookups lead into.
    pub(super) fn probe(&mut self, device: u32, host: u64) -> bool {
        self.note_use(device);
        let loan = &self.loans[device];
        let address = loan.window.device_address(host);
        if self.table.entry(address) == 0 {
            self.page_in(device, host, Permissions::READ);
        } else if let Some((_, area)) = loan.areas.range(..=host).next_back()
            && let Some((_, chunk)) = loan.chunks.range(..=host).next_back()
            && chunk.probed != self.commands.latest
        {
            self.fill_from_area(device, host, &area.clone());
        }
        self.table.entry(address) != 0
    }

    fn note_use(&mut self, device: u32) {
        let loan = &mut self.loans[device];
        loan.last_use = self.commands.latest;
        if loan.source == Source::Program {
            self.loans.active.insert(device);
        }
    }

    fn page_in(&mut self, device: u32, host: u64, access: Permissions) {
        let Owner::Lender(source, bounds) = self.reservations.owner(host) else {
            return;
        };
        let loan = &self.loans[device];
        if source != loan.source {
            return;
        }
        let reach = intersection(&loan.reach(), &bounds);
        if source != Source::Program {
            let chunk = intersection(&aligned_around(host, CHUNK_BYTES), &reach);
            let blocks = self.living_blocks(bounds.start, &chunk);
            return self.fill(device, &chunk, &blocks, Permissions::READ_WRITE);
        }
        let process = self.process.as_mut();
        let Some(area) = process.and_then(|it| it.map.allowing(host, access)) else {
            return;
        };
        let area = area.within(&reach);
        let known = loan.areas.range(..area.hosts.end).next_back();
        if known.is_some_and(|(_, known)| overlap(&known.hosts, &area.hosts) && *known != area) {
            self.drop_pages(device);
        }
        self.note_use(device);
        self.fill_from_area(device, host, &area);
        self.loans[device].areas.insert(area.hosts.start, area);
    }

    /// The parts of `hosts` that lie in living blocks of a slab, in order.
    fn living_blocks(&mut self, slab: u64, hosts: &Range<u64>) -> Vec<Range<u64>> {
        let Some((_, contents)) = self.reservations.slab_mut(slab) else {
            return Vec::new();
        };
        let blocks = contents.blocks.range(..(hosts.end - slab) as u32).rev();
        let blocks = blocks.map(|(&start, &end)| slab + u64::from(start)..slab + u64::from(end));
        let parts = blocks.map(|block| intersection(&block, hosts));
        let mut parts: Vec<_> = parts.take_while(|part| !part.is_empty()).collect();
        parts.reverse();
        parts
    }

    fn fill_from_area(&mut self, device: u32, host: u64, area: &Area) {
        let Some(process) = &self.process else {
            return;
        };
        let chunk = intersection(&aligned_around(host, CHUNK_BYTES), &area.hosts);
        let can_touch = |hosts: &Range<u64>| process.prober.can_touch(area, hosts);
        let touchable = if can_touch(&chunk) {
            vec![chunk.clone()]
        } else {
            let pages = chunk.clone().step_by(PAGE as usize);
            pages
                .map(|page| page..page + PAGE)
                .filter(can_touch)
                .collect()
        };
        self.fill(device, &chunk, &touchable, area.permissions());
    }

    /// Maps some parts of a chunk, which are in order, and unmaps the rest.
    fn fill(
        &mut self,
        device: u32,
        chunk: &Range<u64>,
        parts: &[Range<u64>],
        permissions: Permissions,
    ) {
        let window = self.loans[device].window;
        let elders = self.canonical_elders(device);
        let has_alias = elders
            .iter()
            .any(|&it| overlap(&self.loans[it].reach(), chunk));
        let flags = permissions.bits() | if has_alias { ALIAS } else { 0 };
        let mut end = chunk.start;
        for part in parts {
            self.table
                .unmap(window.device_addresses(&(end..part.start)));
            self.table
                .map(window.device_addresses(part), part.start, flags);
            end = part.end;
        }
        self.table.unmap(window.device_addresses(&(end..chunk.end)));
        let chunks = &mut self.loans[device].chunks;
        if parts.is_empty() {
            chunks.remove(&chunk.start);
        } else {
            let probed = self.commands.latest;
            chunks.insert(chunk.start, Chunk { end, probed });
        }
    }

    pub(super) fn drop_pages(&mut self, device: u32) {
        let loan = &mut self.loans[device];
        for (start, chunk) in std::mem::take(&mut loan.chunks) {
            self.table
                .unmap(loan.window.device_addresses(&(start..chunk.end)));
        }
        loan.areas.clear();
    }

    fn deactivate(&mut self, device: u32) {
        if self.is_held(device) {
            self.drop_pages(device);
            self.loans.active.remove(&device);
        } else {
            self.close(device);
        }
    }

    /// Deactivates all but the most recently used.
    pub(super) fn limit_active_loans(&mut self) {
        if self.loans.active.len() > MAX_ACTIVE_LOANS {
            let mut active = Vec::from_iter(self.loans.active.iter().copied());
            active.sort_by_key(|&device| Reverse(self.loans[device].last_use));
            for &device in &active[MAX_ACTIVE_LOANS..] {
                self.deactivate(device);
            }
        }
    }

    /// Leaves every entry of the program's memory true of it, for the command that has just begun.
    pub(super) fn review_active_loans(&mut self) {
        self.limit_active_loans();
        self.refresh_host_map();
        if self.loans.active.is_empty() {
            return;
        }
        for device in Vec::from_iter(self.loans.active.iter().copied()) {
            let is_idle = self.loans[device].last_use + IDLE_COMMANDS < self.commands.latest;
            if is_idle && !self.is_held(device) || self.review(device).is_none() {
                self.deactivate(device);
            }
        }
    }

    /// Gives nothing if an area of the loan has changed. Notes whether its run has not grown.
    fn review(&mut self, device: u32) -> Option<()> {
        let loan = &self.loans[device];
        let hosts = loan.window.hosts();
        let process = self.process.as_mut()?;
        if !(1..=MAX_REVIEWED_AREAS).contains(&loan.areas.len()) {
            return None;
        }
        // Each answer costs a system call. This one usually tells of the first area as well.
        let mut answer = process.map.at_or_above(hosts.start - 1)?;
        let extends_below = answer.is_accessible_at(hosts.start - 1);
        for area in loan.areas.values() {
            if answer.hosts.end <= area.hosts.start {
                answer = process.map.at_or_above(area.hosts.start)?;
            }
            if answer.within(&area.hosts) != *area {
                return None;
            }
            // A file can only be cut short, so the last of its mapped pages tells of all.
            if area.is_file
                && let Some((_, last)) = loan.chunks.range(area.hosts.clone()).next_back()
                && !process.prober.can_touch(area, &(last.end - PAGE..last.end))
            {
                return None;
            }
        }
        let is_programs = |host| {
            matches!(
                self.reservations.owner(host),
                Owner::Lender(Source::Program, _)
            )
        };
        let has_grown = loan.window.is_whole
            && (is_programs(hosts.start - 1) && extends_below
                || is_programs(hosts.end) && process.map.accessible_at(hosts.end).is_some());
        if !has_grown {
            self.loans[device].checked = self.commands.latest;
        }
        Some(())
    }
}
