//! A set-associative array of lines with tree pseudo-LRU replacement, as in the RTL's `cache_lru`.

use std::cell::Cell;
use std::io::ErrorKind;
use std::ops::{Index, IndexMut, Range};

use axi::MapError;
use nyuzi_isa::LINE_BYTES;

use crate::CacheConfig;

const MAX_WAYS: usize = 8;
const GUESSES: usize = 4096;
/// No line has this address.
const EMPTY: u32 = 1;

/// A way of a set, which holds one line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    set: u32,
    way: u8,
}

#[derive(Clone, Copy)]
struct Set {
    lines: [u32; MAX_WAYS],
    /// Bit 1 is the root, and bit n has the children 2n and 2n + 1. Each points to its older half.
    tree: u8,
}

impl Set {
    const NEW: Self = Self {
        lines: [EMPTY; MAX_WAYS],
        tree: 0,
    };
}

/// Has each bit on the path to a way point away from it.
fn after_use(mut tree: u8, way: usize, ways: usize) -> u8 {
    // With eight ways, using way 0 or 1 also overwrites the choice between ways 2 and 3.
    if ways == MAX_WAYS && way < 2 {
        tree = tree & !(1 << 5) | (tree & 1 << 2) << 3;
    }
    let mut node = ways + way;
    while node > 1 {
        let parent = node / 2;
        tree = tree & !(1 << parent) | u8::from(node.is_multiple_of(2)) << parent;
        node = parent;
    }
    tree
}

pub(super) struct Cache<T> {
    sets: Box<[Set]>,
    contents: Box<[T]>,
    ways: usize,
    /// How many sets it has once it is [allocated](Self::allocate).
    full_sets: usize,
    /// For each way and each state of a tree, the state after a use of that way.
    after_use: Box<[[u8; 256]; MAX_WAYS]>,
    /// By the low bits of a line's number, the way in which it was last found. Only saves host time.
    guesses: Box<[Cell<u8>; GUESSES]>,
}

impl<T: Clone + Default> Cache<T> {
    /// It has a single set until it is [allocated](Self::allocate).
    pub(super) fn new(config: CacheConfig) -> Self {
        let ways = config.ways as usize;
        let states = |way| std::array::from_fn(|tree| after_use(tree as u8, way % ways, ways));
        Self {
            sets: Box::new([Set::NEW]),
            contents: vec![T::default(); ways].into(),
            ways,
            full_sets: config.sets() as usize,
            after_use: Box::new(std::array::from_fn(states)),
            guesses: Box::new([const { Cell::new(0) }; GUESSES]),
        }
    }

    /// Takes the host memory for all sets, unless it has that. The cache must be unused until then.
    pub(super) fn allocate(&mut self) -> Result<(), MapError> {
        if self.sets.len() < self.full_sets {
            let contents = try_filled(T::default(), self.full_sets * self.ways)?;
            self.sets = try_filled(Set::NEW, self.full_sets)?;
            self.contents = contents;
        }
        Ok(())
    }
}

fn try_filled<T: Clone>(value: T, length: usize) -> Result<Box<[T]>, MapError> {
    let mut values = Vec::new();
    if values.try_reserve_exact(length).is_err() {
        let bytes = (length * size_of::<T>()) as u64;
        return Err(MapError::Host(bytes, ErrorKind::OutOfMemory.into()));
    }
    values.resize(length, value);
    Ok(values.into())
}

impl<T> Cache<T> {
    pub(super) fn set_count(&self) -> u32 {
        self.sets.len() as u32
    }

    #[inline(always)]
    fn set_of(&self, address: u32) -> u32 {
        (address / LINE_BYTES) & (self.set_count() - 1)
    }

    #[inline(always)]
    pub(super) fn find(&self, line: u32) -> Option<Slot> {
        let set = self.set_of(line);
        let lines = &self.sets[set as usize].lines;
        let guess = &self.guesses[(line / LINE_BYTES) as usize % GUESSES];
        if lines[usize::from(guess.get()) % MAX_WAYS] != line {
            guess.set(lines.iter().position(|&held| held == line)? as u8);
        }
        let way = guess.get();
        Some(Slot { set, way })
    }

    /// The line that lies at `slot`.
    pub(super) fn line(&self, slot: Slot) -> Option<u32> {
        Some(self.sets[slot.set as usize].lines[usize::from(slot.way)]).filter(|&at| at != EMPTY)
    }

    /// Marks a line as the most recently used of its set.
    #[inline(always)]
    pub(super) fn touch(&mut self, slot: Slot) {
        let tree = &mut self.sets[slot.set as usize].tree;
        *tree = self.after_use[usize::from(slot.way) % MAX_WAYS][usize::from(*tree)];
    }

    /// The way that the set of `address` would give up, whether or not others are empty.
    pub(super) fn oldest_way(&self, address: u32) -> usize {
        let tree = self.sets[self.set_of(address) as usize].tree;
        let mut node = 1;
        while node < self.ways {
            node = 2 * node + usize::from(tree >> node & 1);
        }
        node - self.ways
    }

    /// A way, of any number, in the set of `address`.
    pub(super) fn slot(&self, address: u32, way: usize) -> Slot {
        Slot {
            set: self.set_of(address),
            way: (way & (self.ways - 1)) as u8,
        }
    }

    /// Chooses the slot for a fill, which counts as a use.
    pub(super) fn choose_victim(&mut self, line: u32) -> Slot {
        let slot = self.slot(line, self.oldest_way(line));
        self.touch(slot);
        slot
    }

    /// The slots of a set.
    pub(super) fn slots(&self, set: u32) -> impl Iterator<Item = Slot> + use<T> {
        (0..self.ways as u8).map(move |way| Slot { set, way })
    }

    /// Puts `line` at a slot, and gives the contents for the caller to fill.
    pub(super) fn install(&mut self, slot: Slot, line: u32) -> &mut T {
        self.sets[slot.set as usize].lines[usize::from(slot.way)] = line;
        &mut self[slot]
    }

    pub(super) fn drop_line(&mut self, line: u32) {
        if let Some(slot) = self.find(line) {
            self.install(slot, EMPTY);
        }
    }

    /// The sets that may hold lines of a range.
    pub(super) fn sets_of(&self, lines: &Range<u32>) -> impl Iterator<Item = u32> + use<T> {
        let first = self.set_of(lines.start);
        let sets = self.set_count();
        let count = (lines.len() as u32).div_ceil(LINE_BYTES).min(sets);
        (first..first + count).map(move |set| set % sets)
    }

    pub(super) fn drop_lines(&mut self, lines: &Range<u32>) {
        for set in self.sets_of(lines) {
            let held = self.sets[set as usize].lines.iter_mut();
            held.filter(|line| lines.contains(line))
                .for_each(|line| *line = EMPTY);
        }
    }

    pub(super) fn drop_set(&mut self, address: u32) {
        self.sets[self.set_of(address) as usize].lines = Set::NEW.lines;
    }

    /// Returns to the state after reset.
    pub(super) fn clear(&mut self) {
        self.sets.fill(Set::NEW);
    }
}

impl<T> Index<Slot> for Cache<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &T {
        &self.contents[slot.set as usize * self.ways + usize::from(slot.way)]
    }
}

impl<T> IndexMut<Slot> for Cache<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.contents[slot.set as usize * self.ways + usize::from(slot.way)]
    }
}
