//! The SMMU's own memory: allocations, which have device addresses for good, and blocks.
//!
//! Freeing either clears its entries in the page table at once. The memory stays until no view can
//! reach it, so a running kernel faults and the host lives.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::State;
use crate::smmu::page_table::Permissions;
use crate::smmu::ranges::{FreeRanges, intersection};
use crate::smmu::reservation::{Content, HostMemory, Slab, whole_pages};
use crate::smmu::window::{GUARD_BYTES, MapError, Window};

/// Small blocks share slabs of this size, as Linux allows a process only some 65,000 mappings.
const SLAB_BYTES: u32 = 4 << 20;

/// A larger block has a slab to itself.
const SMALL_BLOCK_BYTES: u32 = SLAB_BYTES / 16;

#[derive(Default)]
pub(super) struct Slabs {
    made: u64,
    /// The longest free range of each, with its host address.
    by_room: BTreeSet<(u32, u64)>,
}

/// What is freed once no view can reach it.
pub(super) enum Garbage {
    DeviceAddresses(Range<u32>),
    Allocation { host: u64 },
    Block { slab: u64, offsets: Range<u32> },
}

impl State {
    pub(in crate::smmu) fn add_allocation(
        &mut self,
        memory: HostMemory,
        permissions: Permissions,
    ) -> Result<Window, MapError> {
        let hosts = memory.usable();
        let bytes = (hosts.end - hosts.start) as u32;
        self.vacate(&memory.extent());
        self.make_room(u64::from(bytes + GUARD_BYTES));
        let device = self.free.take(bytes + GUARD_BYTES);
        let window = Window {
            host: hosts.start,
            device: device.ok_or(MapError::AddressSpace(bytes.into()))?,
            bytes,
            permissions,
            is_whole: true,
        };
        self.table.map(
            window.device_addresses(&hosts),
            hosts.start,
            permissions.bits(),
        );
        self.reservations
            .insert(memory, Content::Allocation(window));
        Ok(window)
    }

    pub(in crate::smmu) fn free_allocation(&mut self, window: &Window) {
        let devices = window.device_addresses(&window.hosts());
        self.table.unmap(devices.clone());
        self.tell_caches(devices);
        if let Some(reservation) = self.reservations.get_mut(window.host) {
            reservation.content = Content::Freed;
        }
        if self.is_pinned(window.device) {
            self.freed_while_pinned
                .insert(window.device, window.footprint());
        } else {
            self.epochs
                .retire(Garbage::DeviceAddresses(window.footprint()));
        }
        self.retire(Garbage::Allocation { host: window.host });
    }

    /// Gives the host address of a new block's slab, and the block's offsets in that.
    pub(in crate::smmu) fn add_block(
        &mut self,
        bytes: usize,
    ) -> Result<(u64, Range<u32>), MapError> {
        let bytes = whole_pages(bytes)?;
        let host = match self.slabs.by_room.range((bytes, 0)..).next() {
            _ if bytes > SMALL_BLOCK_BYTES => self.add_slab(bytes)?,
            Some(&(_, host)) => host,
            None => self.add_slab(SLAB_BYTES)?,
        };
        let (_, slab) = self
            .reservations
            .slab_mut(host)
            .expect("the slab is listed");
        self.slabs.by_room.remove(&(slab.free.longest(), host));
        let start = slab
            .free
            .take(bytes)
            .expect("the slab was chosen for its room");
        self.slabs.by_room.insert((slab.free.longest(), host));
        slab.blocks.insert(start, start + bytes);
        Ok((host, start..start + bytes))
    }

    fn add_slab(&mut self, bytes: u32) -> Result<u64, MapError> {
        let memory = HostMemory::map(bytes as usize)?;
        let host = memory.usable().start;
        self.vacate(&memory.extent());
        self.slabs.made += 1;
        let slab = Slab {
            id: self.slabs.made,
            free: FreeRanges::new(0..bytes),
            blocks: BTreeMap::new(),
        };
        self.reservations.insert(memory, Content::Slab(slab));
        Ok(host)
    }

    pub(in crate::smmu) fn free_block(&mut self, slab: u64, offsets: Range<u32>) {
        if let Some((_, slab)) = self.reservations.slab_mut(slab) {
            slab.blocks.remove(&offsets.start);
        }
        let hosts = slab + u64::from(offsets.start)..slab + u64::from(offsets.end);
        let shown: Vec<_> = (self.loans.overlapping(&hosts))
            .map(|loan| {
                loan.window
                    .device_addresses(&intersection(&hosts, &loan.reach()))
            })
            .collect();
        for devices in shown {
            self.table.unmap(devices.clone());
            self.tell_caches(devices);
        }
        self.retire(Garbage::Block { slab, offsets });
    }

    pub(super) fn retire(&mut self, garbage: Garbage) {
        self.epochs.retire(garbage);
        self.reclaim();
    }

    pub(super) fn reclaim(&mut self) {
        while let Some(garbage) = self.epochs.pop_unreachable() {
            match garbage {
                Garbage::DeviceAddresses(devices) => self.free.give_back(devices),
                Garbage::Allocation { host } => self.unreserve(host),
                Garbage::Block { slab, offsets } => self.reclaim_block(slab, offsets),
            }
        }
    }

    fn reclaim_block(&mut self, host: u64, offsets: Range<u32>) {
        let (memory, slab) = self
            .reservations
            .slab_mut(host)
            .expect("a slab outlives its blocks");
        self.slabs.by_room.remove(&(slab.free.longest(), host));
        slab.free.give_back(offsets.clone());
        let room = slab.free.longest();
        let usable = memory.usable();
        if u64::from(room) < usable.end - usable.start {
            memory.discard(&offsets);
            self.slabs.by_room.insert((room, host));
        } else {
            self.outdate_overlapping(&usable);
            self.unreserve(host);
        }
    }

    fn unreserve(&mut self, host: u64) {
        self.reservations.remove(host);
        // An older listing would now pass the memory off as the program's.
        self.refresh_host_map();
    }
}
