//! Finds the pages that are mapped, and yet raise a signal when they are touched: guard pages
//! (`MADV_GUARD_INSTALL`), and those beyond the end of a file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr;

use super::map::Area;

/// Linux's `struct pm_scan_arg`.
#[derive(Default)]
#[repr(C)]
struct Scan {
    size: u64,
    flags: u64,
    start: u64,
    end: u64,
    walk_end: u64,
    regions: u64,
    region_count: u64,
    max_pages: u64,
    inverted_categories: u64,
    required_categories: u64,
    any_categories: u64,
    returned_categories: u64,
}

const PAGEMAP_SCAN: u32 = 0xc060_6610;
const PAGE_IS_PRESENT: u64 = 1 << 3;
/// A guard page counts as swapped too.
const PAGE_IS_SWAPPED: u64 = 1 << 4;

pub(in crate::smmu) struct PageProber {
    /// None in a process that may not read its own, such as one that has changed its user.
    pagemap: Option<File>,
}

impl PageProber {
    pub(in crate::smmu) fn open() -> Self {
        let pagemap = File::open("/proc/thread-self/pagemap").ok();
        Self { pagemap }
    }

    /// Whether all of these pages of an area can be touched.
    pub(in crate::smmu) fn can_touch(&self, area: &Area, hosts: &Range<u64>) -> bool {
        !self.has_suspect(area, hosts) || can_populate(area, hosts)
    }

    /// A scan is several times quicker than populating, and leaves untouched memory untouched.
    fn has_suspect(&self, area: &Area, hosts: &Range<u64>) -> bool {
        let Some(pagemap) = &self.pagemap else {
            return true;
        };
        let (category, inverted_categories) = if area.is_file {
            (PAGE_IS_PRESENT, PAGE_IS_PRESENT)
        } else {
            (PAGE_IS_SWAPPED, 0)
        };
        let mut region = [0_u64; 3];
        let mut scan = Scan {
            size: size_of::<Scan>() as u64,
            start: hosts.start,
            end: hosts.end,
            regions: region.as_mut_ptr().expose_provenance() as u64,
            region_count: 1,
            max_pages: 1,
            inverted_categories,
            required_categories: category,
            returned_categories: category,
            ..Scan::default()
        };
        // SAFETY: Linux writes only to `scan` and to one `struct page_region`, which `region` holds.
        // Without flags, a scan changes nothing in the process.
        let found = unsafe { libc::ioctl(pagemap.as_raw_fd(), PAGEMAP_SCAN as _, &mut scan) };
        if found < 0 {
            // A Linux that cannot scan (before 6.7) has no guard pages either.
            return area.is_file;
        }
        found > 0
    }
}

/// Has Linux fault the pages in, which gives an error where a touch would give a signal.
fn can_populate(area: &Area, hosts: &Range<u64>) -> bool {
    let advice = if area.is_readable {
        libc::MADV_POPULATE_READ
    } else {
        libc::MADV_POPULATE_WRITE
    };
    let start = ptr::without_provenance_mut(hosts.start as usize);
    // SAFETY: populating changes no byte and no mapping, and Linux checks the addresses.
    let status = unsafe { libc::madvise(start, (hosts.end - hosts.start) as usize, advice) };
    // `EINVAL` tells nothing: the memory is a device's, or Linux is older than 5.14.
    status == 0 || io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}
