//! What the operating system has mapped into this process.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::fd::AsRawFd;

use super::Permissions;

/// Host addresses that are mapped alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Area {
    pub(super) hosts: Range<u64>,
    /// None if they cannot be read.
    pub(super) permissions: Option<Permissions>,
}

impl Area {
    fn new(hosts: Range<u64>, readable: bool, writable: bool) -> Self {
        let permissions = match writable {
            true => Permissions::READ_WRITE,
            false => Permissions::READ,
        };
        Self {
            hosts,
            permissions: readable.then_some(permissions),
        }
    }

    fn parse(line: &str) -> Option<Self> {
        let (hosts, flags) = line.split_once(' ')?;
        let (start, end) = hosts.split_once('-')?;
        let address = |text| u64::from_str_radix(text, 16).ok();
        let (readable, writable) = (flags.starts_with('r'), flags.starts_with("rw"));
        let hosts = address(start)?..address(end)?;
        Some(Self::new(hosts, readable, writable))
    }
}

/// Areas that can be read and follow one another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub(super) hosts: Range<u64>,
    pub(super) read_only: Vec<Range<u64>>,
}

/// The start of Linux's `struct procmap_query`, which may be cut short.
#[derive(Default)]
#[repr(C)]
struct Query {
    size: u64,
    flags: u64,
    address: u64,
    start: u64,
    end: u64,
    permissions: u64,
}

const PROCMAP_QUERY: u32 = 0xc068_6611;
const COVERING_OR_NEXT: u64 = 0x10;
const READABLE: u64 = 1;
const WRITABLE: u64 = 2;

pub(super) struct HostMap {
    file: File,
    /// Whether the kernel answers queries about single addresses, as Linux does from 6.11 on.
    pub(super) has_queries: bool,
    /// Otherwise the whole file, once it has been read.
    listing: Option<Vec<Area>>,
}

impl HostMap {
    pub(super) fn open() -> io::Result<Self> {
        let mut map = Self {
            file: File::open("/proc/self/maps")?,
            has_queries: false,
            listing: None,
        };
        map.has_queries = map.query(0).is_some();
        Ok(map)
    }

    /// Makes later answers as recent as this call.
    pub(super) fn refresh(&mut self) {
        self.listing = None;
    }

    /// The area that holds `host`, or else the next above it.
    pub(super) fn at_or_above(&mut self, host: u64) -> Option<Area> {
        if self.has_queries {
            return self.query(host);
        }
        let listing = (self.listing).get_or_insert_with(|| list(&self.file).unwrap_or_default());
        let index = listing.partition_point(|area| area.hosts.end <= host);
        listing.get(index).cloned()
    }

    /// The readable memory around `host` that has no gap, as far as it lies within `bounds`. An
    /// object may span areas of different permissions, and a pointer to its end lies in the next.
    pub(super) fn run_around(&mut self, host: u64, bounds: Range<u64>) -> Option<Run> {
        let is_readable_at =
            |area: &Area, host| area.hosts.contains(&host) && area.permissions.is_some();
        let mut at = |host| {
            self.at_or_above(host)
                .filter(|area| is_readable_at(area, host))
        };
        let mut areas = VecDeque::from([at(host)?]);
        while areas[0].hosts.start > bounds.start
            && let Some(below) = at(areas[0].hosts.start - 1)
        {
            areas.push_front(below);
        }
        while let end = areas.back()?.hosts.end
            && end < bounds.end
            && let Some(above) = at(end)
        {
            areas.push_back(above);
        }
        let clip = |hosts: Range<u64>| hosts.start.max(bounds.start)..hosts.end.min(bounds.end);
        let hosts = clip(areas[0].hosts.start..areas.back()?.hosts.end);
        areas.retain(|area| area.permissions == Some(Permissions::READ));
        let read_only = areas.into_iter().map(|area| clip(area.hosts)).collect();
        Some(Run { hosts, read_only })
    }

    fn query(&self, address: u64) -> Option<Area> {
        let mut query = Query {
            size: size_of::<Query>() as u64,
            flags: COVERING_OR_NEXT,
            address,
            ..Query::default()
        };
        // SAFETY: the kernel reads and writes no more than `size` bytes of `query`.
        let status = unsafe { libc::ioctl(self.file.as_raw_fd(), PROCMAP_QUERY as _, &mut query) };
        let allows = |bit| query.permissions & bit != 0;
        (status == 0).then(|| Area::new(query.start..query.end, allows(READABLE), allows(WRITABLE)))
    }
}

fn list(mut file: &File) -> io::Result<Vec<Area>> {
    let mut contents = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut contents)?;
    let text = String::from_utf8_lossy(&contents);
    Ok(text.lines().filter_map(Area::parse).collect())
}
