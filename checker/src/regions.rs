//! The buffers and variables whose bounds are known.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use axi::{Allocation, PAGE_BYTES};

/// Freed memory stays mapped in quarantine, so that nothing else gets its addresses, until there is
/// this much.
const KEPT_FREED_BYTES: usize = 256 << 20;
const KEPT_FREED_BUFFERS: usize = 2048;
/// An allocator keeps at least this many bytes of its own between two objects.
const HEAP_GAP: u64 = 8;

pub(crate) struct Region {
    allocation: Arc<Allocation>,
    pub(crate) variable: Option<String>,
    /// How many were tracked before it.
    pub(crate) serial: u64,
}

impl Region {
    pub(crate) fn bytes(&self) -> Range<u64> {
        let start = self.allocation.host_address();
        start..start + self.allocation.bytes() as u64
    }

    pub(crate) fn is_freed(&self) -> bool {
        Arc::strong_count(&self.allocation) == 1
    }
}

#[derive(Default)]
pub(crate) struct Regions {
    by_host: BTreeMap<u64, Region>,
    /// The host address of each, by its device address.
    hosts: BTreeMap<u32, u64>,
    /// The ends of the program's registered objects, by their starts.
    registered: BTreeMap<u64, u64>,
    count: u64,
    /// What has been tracked since the quarantine was last trimmed.
    recent_bytes: usize,
    recent_buffers: usize,
}

impl Regions {
    pub(crate) fn track(&mut self, allocation: &Arc<Allocation>, variable: Option<&str>) {
        self.recent_bytes += allocation.bytes();
        self.recent_buffers += 1;
        if self.recent_bytes > KEPT_FREED_BYTES / 4 || self.recent_buffers > KEPT_FREED_BUFFERS / 4
        {
            self.trim_quarantine();
        }
        let host = allocation.host_address();
        self.hosts.insert(allocation.device_address(), host);
        self.by_host.entry(host).or_insert(Region {
            allocation: Arc::clone(allocation),
            variable: variable.map(str::to_owned),
            serial: self.count,
        });
        self.count += 1;
    }

    /// Keeps only the youngest of the freed buffers.
    fn trim_quarantine(&mut self) {
        let freed = self.by_host.iter().filter(|(_, region)| region.is_freed());
        let mut freed: Vec<_> = freed.map(|(&host, region)| (region.serial, host)).collect();
        freed.sort_unstable_by(|a, b| b.cmp(a));
        let mut bytes = 0;
        for (index, (_, host)) in freed.into_iter().enumerate() {
            let allocation = &self.by_host[&host].allocation;
            bytes += allocation.bytes();
            if bytes > KEPT_FREED_BYTES || index >= KEPT_FREED_BUFFERS {
                self.hosts.remove(&allocation.device_address());
                self.by_host.remove(&host);
            }
        }
        self.recent_bytes = 0;
        self.recent_buffers = 0;
    }

    pub(crate) fn register(&mut self, object: Range<u64>) {
        if object.is_empty() {
            self.registered.remove(&object.start);
        } else {
            self.registered.insert(object.start, object.end);
        }
    }

    /// How many have ever been tracked.
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// The region whose pages hold `host`.
    pub(crate) fn around(&self, host: u64) -> Option<&Region> {
        let (&start, region) = self.by_host.range(..=host).next_back()?;
        let end = region.bytes().end.max(start + 1);
        (host < end.next_multiple_of(PAGE_BYTES.into())).then_some(region)
    }

    /// The buffer, variable or registered object that an access is in, or runs just off.
    pub(crate) fn object_at(&self, bytes: &Range<u64>) -> Option<Range<u64>> {
        let registered = || Some(self.registered_at(bytes)?.0);
        self.around(bytes.start)
            .map(Region::bytes)
            .or_else(registered)
    }

    /// The host address of a device address, going by the nearest region.
    pub(crate) fn host_address(&self, device: u32) -> Option<u64> {
        let below = self.hosts.range(..=device).next_back();
        let neighbours = below.into_iter().chain(self.hosts.range(device..).next());
        let seen_from = |(&start, &host): (&u32, &u64)| {
            let address = host.wrapping_add_signed(i64::from(device) - i64::from(start));
            (distance(&self.by_host[&host].bytes(), address), address)
        };
        Some(neighbours.map(seen_from).min()?.1)
    }

    /// The registered object that an access begins in or runs just off, and whether it stays inside.
    pub(crate) fn registered_at(&self, access: &Range<u64>) -> Option<(Range<u64>, bool)> {
        let near = self.registered.range(..access.end.saturating_add(HEAP_GAP));
        let near = near.rev().take(2).map(|(&start, &end)| start..end);
        let near = near.filter(|object| access.start < object.end.saturating_add(HEAP_GAP));
        let holds = |object: &Range<u64>| object.start <= access.start && access.end <= object.end;
        let object = near.min_by_key(|it| (!holds(it), distance(it, access.start)))?;
        Some((object.clone(), holds(&object)))
    }
}

/// How far outside `bytes` an address lies.
pub(crate) fn distance(bytes: &Range<u64>, address: u64) -> u64 {
    let after = address.saturating_add(1).saturating_sub(bytes.end);
    after.max(bytes.start.saturating_sub(address))
}
