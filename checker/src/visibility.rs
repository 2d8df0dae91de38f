//! What an agent may not see of the host's writes, and the host of the agent's.
//!
//! The host's writes cannot be watched, but they show: each page that a dispatch touched is copied
//! when it ends, and compared when a later one touches it with no acquire between.

use std::ops::Range;

use axi::Smmu;
use rustc_hash::FxHashMap;

use crate::finding::Finding;

pub(crate) const PAGE_BYTES: u64 = axi::PAGE_BYTES as u64;

/// A flag for each byte of a page, or none if all are clear.
#[derive(Default)]
struct Flags(Vec<bool>);

impl Flags {
    fn any(&self, offsets: Range<usize>) -> bool {
        self.0
            .get(offsets)
            .is_some_and(|flags| flags.contains(&true))
    }

    fn set(&mut self, offsets: Range<usize>, flag: bool) {
        if flag {
            self.0.resize(PAGE_BYTES as usize, false);
        }
        self.0.get_mut(offsets).unwrap_or_default().fill(flag);
    }
}

/// The first write to a page since the last release, as a finding that lacks its consequence.
type Writer = Finding;

pub(crate) fn with_consequence(writer: &Writer, consequence: &str) -> Finding {
    Finding {
        details: format!("{},\n{consequence}", writer.details),
        ..writer.clone()
    }
}

#[derive(Default)]
struct Page {
    /// As the agent last left it, unless a running dispatch has touched it.
    copy: Option<Vec<u8>>,
    stale: Flags,
}

#[derive(Default)]
pub(crate) struct Cache {
    /// Those touched since the last acquire, by number.
    pages: FxHashMap<u64, Page>,
    unreleased: FxHashMap<u64, (Flags, Writer)>,
    /// How many buffers there had been at the last acquire.
    acquired_at: Option<u64>,
    /// Pages whose copies lack what a release has since written back.
    outdated: Vec<u64>,
}

/// The page of the first of some bytes, and their offsets in it.
fn first_page(bytes: &Range<u64>) -> (u64, Range<usize>) {
    let start = bytes.start % PAGE_BYTES;
    let end = PAGE_BYTES.min(start + (bytes.end - bytes.start));
    (bytes.start / PAGE_BYTES, start as usize..end as usize)
}

fn contents(number: u64, smmu: &Smmu) -> Option<Vec<u8>> {
    let view = smmu.view();
    let pins = axi::unstable::Pins::new(smmu);
    let mut bytes = vec![0; PAGE_BYTES as usize];
    let device = pins.lookup(number * PAGE_BYTES)?.device;
    view.read(device, &mut bytes).ok().map(|()| bytes)
}

impl Cache {
    pub(crate) fn acquire(&mut self, buffers: u64) {
        self.pages.clear();
        self.acquired_at = Some(buffers);
    }

    pub(crate) fn release(&mut self) {
        self.outdated
            .extend(self.unreleased.drain().map(|(number, _)| number));
    }

    /// Whether the host may have filled the buffer with this serial number since the last acquire.
    /// Of other memory that is only known if there has been no acquire at all.
    pub(crate) fn is_new(&self, serial: Option<u64>) -> bool {
        self.acquired_at
            .is_none_or(|at| serial.is_some_and(|serial| serial >= at))
    }

    /// Finds what the host has changed in a page, when a dispatch first touches it.
    pub(crate) fn touch(&mut self, number: u64, is_new: bool, smmu: &Smmu) {
        let blank =
            (is_new && !self.pages.contains_key(&number)).then(|| vec![0; PAGE_BYTES as usize]);
        let page = self.pages.entry(number).or_default();
        let Some(before) = page.copy.take().or(blank) else {
            return;
        };
        let own = self.unreleased.get(&number).map(|(own, _)| own);
        let now = contents(number, smmu).unwrap_or_default();
        for (at, _) in before
            .iter()
            .zip(now)
            .enumerate()
            .filter(|&(_, (&old, new))| old != new)
        {
            page.stale
                .set(at..at + 1, !own.is_some_and(|own| own.any(at..at + 1)));
        }
    }

    pub(crate) fn is_stale(&self, bytes: &Range<u64>) -> bool {
        let (number, offsets) = first_page(bytes);
        self.pages
            .get(&number)
            .is_some_and(|page| page.stale.any(offsets))
    }

    pub(crate) fn overwrite(&mut self, bytes: &Range<u64>) {
        let (number, offsets) = first_page(bytes);
        if let Some(page) = self.pages.get_mut(&number) {
            page.stale.set(offsets, false);
        }
    }

    pub(crate) fn note_unreleased(&mut self, bytes: &Range<u64>, writer: impl FnOnce() -> Writer) {
        let (number, offsets) = first_page(bytes);
        let page = self.unreleased.entry(number);
        page.or_insert_with(|| (Flags::default(), writer()))
            .0
            .set(offsets, true);
    }

    /// Copies the pages that a dispatch has touched, now that it has ended.
    pub(crate) fn copy_pages(&mut self, touched: impl Iterator<Item = u64>, smmu: &Smmu) {
        for number in touched.chain(self.outdated.drain(..)) {
            if let Some(page) = self.pages.get_mut(&number) {
                page.copy = contents(number, smmu);
            }
        }
    }

    /// Who wrote one of these bytes, if that has not been released.
    pub(crate) fn unreleased(&self, bytes: &Range<u64>) -> Option<&Writer> {
        let mut numbers = bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES);
        numbers.find_map(|number| {
            let (flags, writer) = self.unreleased.get(&number)?;
            let (_, offsets) = first_page(&(bytes.start.max(number * PAGE_BYTES)..bytes.end));
            flags.any(offsets).then_some(writer)
        })
    }

    /// The writers of all that has not been released, in the order of their pages.
    pub(crate) fn take_writers(&mut self) -> Vec<Writer> {
        let mut pages: Vec<_> = self.unreleased.drain().collect();
        pages.sort_unstable_by_key(|&(number, _)| number);
        pages.into_iter().map(|(_, (_, writer))| writer).collect()
    }
}
