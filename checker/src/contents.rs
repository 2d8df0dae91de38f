//! What is known of the bytes in memory: which are uninitialized, and which are pointers with bounds.

use std::ops::Range;

use axi::unstable::Rows;
use nyuzi_isa::convention::site::row;
use rustc_hash::FxHashMap;

const PAGE_BYTES: u64 = 4096;
const BOUNDS_ROWS: [usize; 3] = [row::OBJECT, row::START, row::BYTES];

/// What is known of the bytes of one access. The default says that all is well.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Knowledge {
    /// For each byte, the bits that are uninitialized.
    unset: [u8; 4 * row::MAX_WORDS],
    /// See [`row::ORIGIN`].
    pub(crate) origin: u32,
    bounds: [u32; 3],
}

impl Default for Knowledge {
    fn default() -> Self {
        Self {
            unset: [0; _],
            origin: 0,
            bounds: [0; 3],
        }
    }
}

impl Knowledge {
    /// What a store of so many bytes gives for a lane, unless that is nothing.
    #[inline]
    pub(crate) fn given(rows: &Rows, lane: usize, bytes: u32) -> Option<Self> {
        let words = row::UNSET..row::UNSET + bytes.div_ceil(4) as usize;
        if rows.get(row::OBJECT, lane) == 0 && words.clone().all(|it| rows.get(it, lane) == 0) {
            return None;
        }
        let mut given = Self {
            origin: rows.get(row::ORIGIN, lane),
            bounds: BOUNDS_ROWS.map(|it| rows.get(it, lane)),
            ..Self::default()
        };
        for (unset, word) in given.unset.as_chunks_mut().0.iter_mut().zip(words) {
            *unset = rows.get(word, lane).to_le_bytes();
        }
        Some(given)
    }

    /// Answers a load of so many bytes.
    pub(crate) fn answer(&self, rows: &mut Rows, lane: usize, bytes: u32) {
        rows.answer(row::ORIGIN, lane, self.origin);
        for (at, word) in BOUNDS_ROWS.into_iter().zip(self.bounds) {
            rows.answer(at, lane, word);
        }
        let words = self
            .unset
            .as_chunks()
            .0
            .iter()
            .take(bytes.div_ceil(4) as usize);
        for (at, &word) in (row::UNSET..).zip(words) {
            rows.answer(at, lane, u32::from_le_bytes(word));
        }
    }

    pub(crate) fn is_unset(&self) -> bool {
        self.unset != [0; _]
    }
}

/// What is known of a word beside its uninitialized bits.
#[derive(Clone, Copy, Default)]
struct Note {
    origin: u32,
    bounds: [u32; 3],
}

/// A group's memory, or a work-item's private memory. All of it starts uninitialized.
#[derive(Default)]
pub(crate) struct Contents {
    /// It ends after the last byte that has been accessed.
    unset: Vec<u8>,
    /// By the index of the word. Most have none.
    notes: FxHashMap<u32, Note>,
}

fn words_of(bytes: &Range<u64>) -> Range<u32> {
    (bytes.start / 4) as u32..bytes.end.div_ceil(4) as u32
}

impl Contents {
    fn unset_bits(&mut self, bytes: &Range<u64>) -> &mut [u8] {
        if self.unset.len() < bytes.end as usize {
            self.unset.resize(bytes.end as usize, u8::MAX);
        }
        &mut self.unset[bytes.start as usize..bytes.end as usize]
    }

    /// Whether so many bytes at an offset are initialized, and none belongs to a pointer.
    #[inline]
    pub(crate) fn is_plain(&self, start: u64, bytes: u32) -> bool {
        let unset = self
            .unset
            .get(start as usize..)
            .and_then(|it| it.get(..bytes as usize));
        let is_set = match unset {
            Some(&[a, b, c, d]) => u32::from_ne_bytes([a, b, c, d]) == 0,
            _ => unset.is_some_and(|it| it.iter().all(|&it| it == 0)),
        };
        let has_note = |word| self.notes.contains_key(&word);
        is_set
            && (self.notes.is_empty()
                || !words_of(&(start..start + u64::from(bytes))).any(has_note))
    }

    /// Gives nothing for plain, initialized numbers.
    #[inline]
    pub(crate) fn read(&mut self, bytes: &Range<u64>) -> Option<Knowledge> {
        if self.is_plain(bytes.start, (bytes.end - bytes.start) as u32) {
            return None;
        }
        let mut notes = words_of(bytes).map(|word| self.notes.get(&word).copied());
        let first = notes.next().flatten().unwrap_or_default();
        let mut origins = notes.flatten().chain([first]).map(|it| it.origin);
        let mut known = Knowledge {
            origin: origins.rfind(|&it| it != 0).unwrap_or(0),
            bounds: first.bounds,
            ..Knowledge::default()
        };
        let unset = self.unset_bits(bytes);
        known.unset[..unset.len()].copy_from_slice(unset);
        (known.is_unset() || first.bounds[0] != 0).then_some(known)
    }

    #[inline]
    pub(crate) fn write(&mut self, bytes: &Range<u64>, known: Option<&Knowledge>) {
        let unset = self.unset_bits(bytes);
        let Some(known) = known else {
            unset.fill(0);
            return self.drop_notes(bytes);
        };
        unset.copy_from_slice(&known.unset[..unset.len()]);
        let origin = if known.is_unset() { known.origin } else { 0 };
        let mut bounds = known.bounds;
        for word in words_of(bytes) {
            let bounds = std::mem::take(&mut bounds);
            self.notes.insert(word, Note { origin, bounds });
        }
    }

    /// A variable's life begins again.
    pub(crate) fn unset(&mut self, bytes: &Range<u64>) {
        let end = self.unset.len().min(bytes.end as usize);
        if let Some(unset) = self.unset.get_mut(bytes.start as usize..end) {
            unset.fill(u8::MAX);
        }
        let words = words_of(bytes);
        self.notes.retain(|word, _| !words.contains(word));
    }

    fn drop_notes(&mut self, bytes: &Range<u64>) {
        if !self.notes.is_empty() {
            words_of(bytes).for_each(|word| _ = self.notes.remove(&word));
        }
    }
}

/// A page of global memory that is not wholly initialized.
enum Page {
    Unwritten,
    /// The uninitialized bits of each byte, and how many bytes have any.
    Partly(Box<[u8]>, usize),
}

/// The uninitialized bytes of global memory. They are few, as the host's writes are only known for
/// OpenCL's buffers.
#[derive(Default)]
pub(crate) struct Unwritten {
    pages: FxHashMap<u64, Page>,
}

/// Splits addresses at the ends of pages: the number of each page, and the offsets in it.
fn pieces(addresses: Range<u64>) -> impl Iterator<Item = (u64, Range<usize>)> {
    let numbers = addresses.start / PAGE_BYTES..addresses.end.div_ceil(PAGE_BYTES);
    numbers.map(move |number| {
        let start = addresses.start.saturating_sub(number * PAGE_BYTES);
        let end = (addresses.end - number * PAGE_BYTES).min(PAGE_BYTES);
        (number, start as usize..end as usize)
    })
}

impl Unwritten {
    pub(crate) fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    fn get(&self, address: u64, unset: &mut [u8]) {
        let mut rest = unset;
        for (number, offsets) in pieces(address..address + rest.len() as u64) {
            let own = rest
                .split_off_mut(..offsets.len())
                .expect("the pieces add up");
            match self.pages.get(&number) {
                None => own.fill(0),
                Some(Page::Unwritten) => own.fill(u8::MAX),
                Some(Page::Partly(bits, _)) => own.copy_from_slice(&bits[offsets]),
            }
        }
    }

    fn put(&mut self, address: u64, mut unset: &[u8]) {
        let count_in = |bits: &[u8]| bits.iter().filter(|&&it| it != 0).count();
        for (number, offsets) in pieces(address..address + unset.len() as u64) {
            let own = unset.split_off(..offsets.len()).expect("the pieces add up");
            if count_in(own) == 0 && !self.pages.contains_key(&number) {
                continue;
            }
            let filled = |bits| vec![bits; PAGE_BYTES as usize].into();
            let page = (self.pages.entry(number)).or_insert_with(|| Page::Partly(filled(0), 0));
            if let Page::Unwritten = page {
                *page = Page::Partly(filled(u8::MAX), PAGE_BYTES as usize);
            }
            if let Page::Partly(bits, count) = page {
                *count = *count - count_in(&bits[offsets.clone()]) + count_in(own);
                bits[offsets].copy_from_slice(own);
                if *count == 0 {
                    self.pages.remove(&number);
                }
            }
        }
    }

    pub(crate) fn read(&self, bytes: &Range<u64>) -> Option<Knowledge> {
        let mut pages = bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES);
        pages.find(|it| self.pages.contains_key(it))?;
        let mut known = Knowledge::default();
        self.get(
            bytes.start,
            &mut known.unset[..(bytes.end - bytes.start) as usize],
        );
        known.is_unset().then_some(known)
    }

    pub(crate) fn write(&mut self, bytes: &Range<u64>, known: Option<&Knowledge>) {
        let unset = known.map_or(&[0; _], |it| &it.unset);
        self.put(bytes.start, &unset[..(bytes.end - bytes.start) as usize]);
    }

    pub(crate) fn mark(&mut self, addresses: Range<u64>, is_written: bool) {
        let bits = [if is_written { 0 } else { u8::MAX }; PAGE_BYTES as usize];
        for (number, offsets) in pieces(addresses) {
            match (offsets.len() == bits.len(), is_written) {
                (true, true) => drop(self.pages.remove(&number)),
                (true, false) => drop(self.pages.insert(number, Page::Unwritten)),
                (false, _) => self.put(number * PAGE_BYTES + offsets.start as u64, &bits[offsets]),
            }
        }
    }

    /// The two must not overlap.
    pub(crate) fn copy(&mut self, target: u64, source: Range<u64>) {
        let mut bits = [0; PAGE_BYTES as usize];
        for (number, offsets) in pieces(source.clone()) {
            let from = number * PAGE_BYTES + offsets.start as u64;
            let to = target + (from - source.start);
            let bits = &mut bits[offsets];
            if self.pages.contains_key(&number) {
                self.get(from, bits);
                self.put(to, bits);
            } else {
                self.mark(to..to + bits.len() as u64, true);
            }
        }
    }
}

#[test]
fn unwritten_bytes_are_those_of_a_plain_array() {
    const BYTES: u64 = 5 * PAGE_BYTES;
    let mut random = fastrand::Rng::with_seed(7);
    let mut unwritten = Unwritten::default();
    let mut expected = vec![0; BYTES as usize];
    for _ in 0..300 {
        let length = random.u64(..2 * PAGE_BYTES);
        let [start, other] = [(); 2].map(|()| random.u64(..BYTES - length));
        let range = start as usize..(start + length) as usize;
        if random.bool() && start.abs_diff(other) >= length {
            unwritten.copy(other, start..start + length);
            expected.copy_within(range, other as usize);
        } else {
            let is_written = random.bool();
            unwritten.mark(start..start + length, is_written);
            expected[range].fill(if is_written { 0 } else { u8::MAX });
        }
        let mut found = vec![1; BYTES as usize];
        unwritten.get(0, &mut found);
        assert!(found == expected);
    }
    unwritten.mark(0..BYTES, true);
    assert!(unwritten.is_empty());
}
