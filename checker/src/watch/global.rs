//! Accesses to global memory: its bounds, its lifetime, and what host and agent see of it.

use std::ops::Range;

use nyuzi_isa::convention::{AccessKind, Scope};

use super::EventCheck;
use super::access::{LaneAccess, Location};
use crate::kind::Kind;
use crate::order::Viewpoint;
use crate::regions::{Region, distance};
use crate::visibility::{PAGE_BYTES, Writer};

/// An address further than this from every argument has nothing to do with them.
const MAX_DISTANCE: u64 = 1 << 32;

impl EventCheck<'_> {
    pub(super) fn check_global(&mut self, mut lane_access: LaneAccess<'_>, view: &Viewpoint) {
        let start = self.host_address(lane_access.bytes.start);
        lane_access.bytes = start..start.saturating_add(lane_access.access.bytes.into());
        match self.memory_error(&lane_access.bytes) {
            Some(Kind::Freed) => {
                return self.report_access(Kind::Freed, &lane_access, ",\nwhich has been freed");
            }
            Some(kind) => return self.report_access(kind, &lane_access, ""),
            None => {}
        }
        if self.checks(Kind::Race) {
            if lane_access.access.atomic_scope.is_some() {
                self.order.connect_through(&self.group.order, start);
            }
            self.stamp(&lane_access, view);
        }
        // These go past the caches.
        if lane_access.access.atomic_scope != Some(Scope::System) {
            self.pass_through_cache(&lane_access);
        }
    }

    fn host_address(&self, address: u64) -> u64 {
        if self.launch.is_large {
            address
        } else {
            self.shared
                .regions
                .host_address(address as u32)
                .unwrap_or(address)
        }
    }

    fn memory_error(&self, bytes: &Range<u64>) -> Option<Kind> {
        let regions = &self.shared.regions;
        if let Some(region) = regions.around(bytes.start) {
            let outside = (bytes.end > region.bytes().end).then_some(Kind::Bounds);
            return region.is_freed().then_some(Kind::Freed).or(outside);
        }
        let is_inside = match regions.registered_at(bytes) {
            // What lies beside a registered object may be another, which an argument points to.
            Some((object, false)) => self.pointers().any(|(_, pointer)| {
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
        self.touched.contains(&(host / PAGE_BYTES))
            || axi::unstable::Pins::new(&self.watch.checker.smmu)
                .lookup(host)
                .is_some()
    }

    fn pointers(&self) -> impl Iterator<Item = (&str, u64)> {
        let pointers = self
            .launch
            .pointers
            .iter()
            .filter(|&&(_, value)| value >= PAGE_BYTES);
        pointers.map(|(name, value)| (name.as_str(), self.host_address(*value)))
    }

    fn pass_through_cache(&mut self, lane_access: &LaneAccess<'_>) {
        let watch = self.watch;
        let bytes = &lane_access.bytes;
        let kind = lane_access.access.kind;
        let page = bytes.start / PAGE_BYTES;
        let is_first_touch =
            self.last_touched.replace(page) != Some(page) && self.touched.insert(page);
        if watch.acquires && watch.releases && !is_first_touch {
            return;
        }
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
                Writer {
                    trace: self.watch.trace(Some(self.place(lane_access.lane))),
                    kernel: self.launch.kernel.clone(),
                    place: self.place(lane_access.lane),
                    buffer,
                    details,
                }
            });
            self.shared.caches.insert(watch.agent, cache);
        }
    }

    /// Names the object that an access is in, or else the argument that it is nearest to.
    pub(super) fn locate(&self, bytes: &Range<u64>) -> Location {
        let regions = &self.shared.regions;
        let address = bytes.start;
        let object_at = |bytes: &Range<u64>| {
            let registered = || Some(regions.registered_at(bytes)?.0);
            regions
                .around(bytes.start)
                .map(Region::bytes)
                .or_else(registered)
        };
        let within = |name: String, object: Range<u64>| {
            Location::within(
                name,
                address.wrapping_sub(object.start) as i64,
                object.end - object.start,
            )
        };
        let arguments = self.pointers().map(|(name, pointer)| {
            let object = object_at(&(pointer..pointer.saturating_add(1)));
            let extent = object.clone().unwrap_or(pointer..pointer);
            // Several arguments may point into one buffer.
            let nearness = (distance(&extent, address), address.wrapping_sub(pointer));
            (nearness, name, pointer, object)
        });
        let nearest = arguments.min_by_key(|&(nearness, ..)| nearness);
        let own = object_at(bytes);
        let nearest = nearest.filter(|((distance, _), _, _, object)| match own {
            Some(_) => *object == own,
            None => *distance < MAX_DISTANCE,
        });
        let variable = regions.around(address).and_then(|it| it.variable.clone());
        match (nearest, own) {
            (Some((_, name, _, Some(object))), _) => within(name.into(), object),
            (Some((_, name, pointer, None)), _) => Location {
                buffer: Some(name.into()),
                words: format!(
                    "at offset {} from {name}",
                    address.wrapping_sub(pointer) as i64
                ),
            },
            (None, Some(object)) => {
                let unnamed = || format!("the buffer at {:#x}", object.start);
                within(variable.unwrap_or_else(unnamed), object)
            }
            (None, None) => Location {
                buffer: None,
                words: format!("at address {address:#x}"),
            },
        }
    }
}
