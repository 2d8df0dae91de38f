//! Accesses to global memory: its bounds, its lifetime, and what host and agent see of it.

use std::ops::Range;

use nyuzi_isa::convention::{AccessKind, Scope};

use super::EventCheck;
use super::access::LaneAccess;
use super::naming::MAX_DISTANCE;
use crate::commands::overlap;
use crate::kind::Kind;
use crate::visibility::PAGE_BYTES;

fn holds(object: &Range<u64>, bytes: &Range<u64>) -> bool {
    object.start <= bytes.start && bytes.end <= object.end
}

impl EventCheck<'_> {
    /// Gives an access its host addresses, and tells whether it lies inside a buffer. `permitted`
    /// remembers for the next lane where such an access is known to be right.
    #[inline]
    pub(super) fn check_global(
        &mut self,
        lane_access: &mut LaneAccess<'_>,
        permitted: &mut Range<u64>,
    ) -> bool {
        let access = lane_access.access;
        let start = self.namer().host_address(lane_access.bytes.start);
        lane_access.bytes = start..start.saturating_add(access.bytes.into());
        if !holds(permitted, &lane_access.bytes) {
            match self.permit(lane_access) {
                Some(addresses) => *permitted = addresses,
                None => return false,
            }
        }
        if access.atomic_scope.is_some() {
            self.state.order.connect_through(&self.group.order, start);
        }
        // These go past the caches.
        if self.watch.follows_caches && access.atomic_scope != Some(Scope::System) {
            self.pass_through_cache(lane_access);
        }
        true
    }

    /// Reports what is wrong with where an access goes. If it lies inside a buffer, this gives the
    /// addresses around it at which nothing would be.
    fn permit(&mut self, lane_access: &LaneAccess<'_>) -> Option<Range<u64>> {
        let bytes = &lane_access.bytes;
        if let Some(kind) = self.memory_error(bytes) {
            let rest = if kind == Kind::Freed {
                ",\nwhich has been freed"
            } else {
                ""
            };
            self.report_access(kind, lane_access, rest);
            return None;
        }
        let object = self
            .shared
            .regions
            .object_at(bytes)
            .filter(|it| holds(it, bytes));
        let mut permitted = object.unwrap_or_default();
        let kind = lane_access.access.kind;
        let (reads, writes) = (kind != AccessKind::Write, kind != AccessKind::Read);

        let grants = &self.watch.terms.grants;
        let mut own = grants
            .iter()
            .filter(|it| holds(&it.addresses, bytes))
            .peekable();
        if let Some(&first) = own.peek() {
            let allowing = own.find(|it| (it.may_read || !reads) && (it.may_write || !writes));
            permitted = allowing.map(|it| it.addresses.clone()).unwrap_or_default();
            if allowing.is_none() {
                let rest = match first.may_read {
                    true => ",\nwhose buffer has CL_MEM_READ_ONLY",
                    false => ",\nwhose buffer has CL_MEM_WRITE_ONLY",
                };
                self.report_access(Kind::Flags, lane_access, rest);
            }
        } else if grants.iter().any(|it| holds(&permitted, &it.addresses)) {
            // The kernel has only a part of this buffer.
            self.report_access(Kind::Bounds, lane_access, "");
            return None;
        }

        let commands = &self.shared.commands;
        if commands
            .mappings
            .iter()
            .any(|it| overlap(&it.addresses, &permitted))
        {
            permitted = 0..0;
        }
        if let Some(mapping) = commands.forbidding(bytes, writes) {
            let rest = format!(",\n{}", mapping.describe());
            self.report_access(Kind::Mapped, lane_access, &rest);
        }
        Some(permitted)
    }

    fn memory_error(&self, bytes: &Range<u64>) -> Option<Kind> {
        let regions = &self.shared.regions;
        if let Some(region) = regions.around(bytes.start) {
            let outside = (bytes.end > region.bytes().end).then_some(Kind::Bounds);
            return region.is_freed().then_some(Kind::Freed).or(outside);
        }
        let is_inside = match regions.registered_at(bytes) {
            // What lies beside a registered object may be another, which an argument points to.
            Some((object, false)) => self.namer().pointers().any(|(_, pointer)| {
                !object.contains(&pointer)
                    && (pointer < object.start) == (bytes.start < object.start)
                    && bytes.start.wrapping_sub(pointer) < self.object_reach(pointer, &object)
            }),
            Some((_, true)) => true,
            None => self.is_mapped(bytes.start),
        };
        (!is_inside).then_some(Kind::Bounds)
    }

    /// How far an object at `pointer` can reach without being the registered `neighbour`.
    fn object_reach(&self, pointer: u64, neighbour: &Range<u64>) -> u64 {
        let own = self
            .shared
            .regions
            .registered_at(&(pointer..pointer.saturating_add(1)));
        match own.filter(|&(_, holds)| holds) {
            Some((object, _)) => object.end - pointer,
            None if self.shared.regions.around(pointer).is_some() || pointer < PAGE_BYTES => 0,
            None => neighbour.start.checked_sub(pointer).unwrap_or(MAX_DISTANCE),
        }
    }

    fn is_mapped(&self, host: u64) -> bool {
        self.state.touched.contains(&(host / PAGE_BYTES))
            || axi::unstable::Pins::new(&self.watch.checker.smmu)
                .lookup(host)
                .is_some()
    }

    #[inline]
    fn pass_through_cache(&mut self, lane_access: &LaneAccess<'_>) {
        let watch = self.watch;
        let bytes = &lane_access.bytes;
        let page = bytes.start / PAGE_BYTES;
        let is_first_touch =
            self.state.last_touched.replace(page) != Some(page) && self.state.touched.insert(page);
        if !watch.acquires || !watch.releases || is_first_touch {
            self.follow_cache(lane_access, is_first_touch);
        }
    }

    fn follow_cache(&mut self, lane_access: &LaneAccess<'_>, is_first_touch: bool) {
        let watch = self.watch;
        let bytes = &lane_access.bytes;
        let kind = lane_access.access.kind;
        let page = bytes.start / PAGE_BYTES;
        let region = self.shared.regions.around(bytes.start);
        // Loading an executable makes its variables visible.
        let is_variable = region.is_some_and(|region| region.variable.is_some());
        let serial = region.map(|region| region.serial);
        let cache = self.shared.caches.entry(watch.agent).or_default();
        if is_first_touch {
            let is_new = !watch.acquires && !is_variable && cache.is_new(serial);
            cache.touch(page, is_new, &watch.checker.smmu);
        }
        let is_stale = !watch.acquires && kind != AccessKind::Write && cache.is_stale(bytes);
        if kind != AccessKind::Read {
            cache.overwrite(bytes);
        }
        let is_unreleased = kind != AccessKind::Read && !watch.releases;
        if is_stale {
            let rest = ",\nwhich the host has written since the agent's last system-scope acquire";
            self.report_access(Kind::Acquire, lane_access, rest);
        }
        if is_unreleased && self.checks(Kind::Release) {
            let mut cache = self.shared.caches.remove(&watch.agent).unwrap_or_default();
            cache.note_unreleased(bytes, || {
                let (buffer, details) = self.describe(lane_access);
                self.finding(Kind::Release, self.place(lane_access.lane), buffer, details)
            });
            self.shared.caches.insert(watch.agent, cache);
        }
    }
}
