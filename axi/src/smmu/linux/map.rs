//! The process's mappings.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

use crate::smmu::page_table::Permissions;
use crate::smmu::ranges::intersection;

const MAPS: &str = "/proc/thread-self/maps";

/// Host addresses that are mapped alike: one of Linux's virtual memory areas, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::smmu) struct Area {
    pub(in crate::smmu) hosts: Range<u64>,
    pub(super) is_readable: bool,
    is_writable: bool,
    /// Whether a file backs it, which may end before it does.
    pub(in crate::smmu) is_file: bool,
}

impl Area {
    /// The host's processor can read whatever it can write.
    pub(in crate::smmu) fn permissions(&self) -> Permissions {
        if self.is_writable {
            Permissions::READ_WRITE
        } else {
            Permissions::READ
        }
    }

    pub(in crate::smmu) fn is_accessible_at(&self, host: u64) -> bool {
        self.hosts.contains(&host) && (self.is_readable || self.is_writable)
    }

    pub(in crate::smmu) fn within(&self, bounds: &Range<u64>) -> Self {
        Self {
            hosts: intersection(&self.hosts, bounds),
            ..*self
        }
    }

    /// Reads a line such as `7f20-7f28 rw-p 00000000 08:01 1234 /lib/libc.so`.
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let flags = fields.next()?;
        let inode = fields.nth(2)?;
        let address = |text| u64::from_str_radix(text, 16).ok();
        Some(Self {
            hosts: address(start)?..address(end)?,
            is_readable: flags.contains('r'),
            is_writable: flags.contains('w'),
            is_file: inode != "0",
        })
    }
}

/// Accessible areas that follow one another without a gap. An object may span areas, as a program's
/// data does, but never leaves its run.
pub(in crate::smmu) struct Run {
    pub(in crate::smmu) hosts: Range<u64>,
    pub(in crate::smmu) areas: Vec<Area>,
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
    page_bytes: u64,
    file_offset: u64,
    inode: u64,
}

const PROCMAP_QUERY: u32 = 0xc068_6611;
const COVERING_OR_NEXT: u64 = 0x10;
const READABLE: u64 = 1;
const WRITABLE: u64 = 2;

pub(in crate::smmu) struct HostMap {
    file: File,
    /// Whether Linux answers queries about single addresses, as it does from 6.11 on.
    pub(in crate::smmu) has_queries: bool,
    /// Otherwise the whole file, once it has been read.
    listing: Option<Vec<Area>>,
}

impl HostMap {
    pub(in crate::smmu) fn open() -> io::Result<Self> {
        let mut map = Self {
            file: File::open(MAPS)?,
            has_queries: false,
            listing: None,
        };
        map.has_queries = map.query(0).is_some();
        Ok(map)
    }

    /// Makes later answers as recent as this call.
    pub(in crate::smmu) fn refresh(&mut self) {
        self.listing = None;
    }

    /// The area that holds `host`, or else the next above it.
    pub(in crate::smmu) fn at_or_above(&mut self, host: u64) -> Option<Area> {
        if self.has_queries {
            return self.query(host);
        }
        let listing = self.listing.get_or_insert_with(list);
        let index = listing.partition_point(|area| area.hosts.end <= host);
        listing.get(index).cloned()
    }

    pub(in crate::smmu) fn accessible_at(&mut self, host: u64) -> Option<Area> {
        self.at_or_above(host)
            .filter(|area| area.is_accessible_at(host))
    }

    /// As [`Self::accessible_at`], but an old listing is not trusted to deny or restrict an access,
    /// since the program may map memory for a kernel that is already running.
    pub(in crate::smmu) fn allowing(&mut self, host: u64, access: Permissions) -> Option<Area> {
        let was_listed = self.listing.is_some();
        let allows = |area: &Area| area.permissions().allow(access);
        let area = self.accessible_at(host).filter(allows);
        if area.is_some() || !was_listed {
            return area;
        }
        self.refresh();
        self.accessible_at(host).filter(allows)
    }

    /// The run around `host`, as far as it lies within `bounds`.
    pub(in crate::smmu) fn run_around(&mut self, host: u64, bounds: &Range<u64>) -> Option<Run> {
        let first = self.accessible_at(host)?.within(bounds);
        let mut hosts = first.hosts.clone();
        let mut areas = vec![first];
        while hosts.start > bounds.start
            && let Some(below) = self.accessible_at(hosts.start - 1)
        {
            hosts.start = below.hosts.start.max(bounds.start);
            areas.push(below.within(bounds));
        }
        while hosts.end < bounds.end
            && let Some(above) = self.accessible_at(hosts.end)
        {
            hosts.end = above.hosts.end.min(bounds.end);
            areas.push(above.within(bounds));
        }
        Some(Run { hosts, areas })
    }

    fn query(&self, address: u64) -> Option<Area> {
        let mut query = Query {
            size: size_of::<Query>() as u64,
            flags: COVERING_OR_NEXT,
            address,
            ..Query::default()
        };
        // SAFETY: Linux reads and writes no more than `size` bytes of `query`.
        let status = unsafe { libc::ioctl(self.file.as_raw_fd(), PROCMAP_QUERY as _, &mut query) };
        (status == 0).then_some(Area {
            hosts: query.start..query.end,
            is_readable: query.permissions & READABLE != 0,
            is_writable: query.permissions & WRITABLE != 0,
            is_file: query.inode != 0,
        })
    }
}

/// Opens the file anew, since it can be read only while the thread that opened it lives.
fn list() -> Vec<Area> {
    let contents = fs::read(MAPS).unwrap_or_default();
    let text = String::from_utf8_lossy(&contents);
    text.lines().filter_map(Area::parse).collect()
}
