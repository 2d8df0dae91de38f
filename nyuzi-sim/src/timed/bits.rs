//! Sets of threads or cores as bitmaps, and round-robin arbitration among them.

use std::ops::{BitAnd, BitOr, Not};

/// Threads of one core: bit n stands for its thread n.
pub(super) type Threads = u8;

/// The most threads that a core can have.
pub(super) const THREADS: usize = Threads::BITS as usize;

/// The positions of the bits that are set, from the lowest up.
#[inline(always)]
pub(super) fn members(bitmap: impl Into<u32>) -> impl Iterator<Item = usize> {
    let mut rest = bitmap.into();
    std::iter::from_fn(move || {
        let first = (rest != 0).then_some(rest.trailing_zeros() as usize);
        rest &= rest.wrapping_sub(1);
        first
    })
}

/// The first of some threads.
#[inline(always)]
pub(super) fn first(threads: Threads) -> usize {
    threads.trailing_zeros() as usize % THREADS
}

/// Eight sets of threads, a byte for each, so that one host instruction acts on them all.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Sets(u64);

impl Sets {
    /// Thread 0 in every set.
    const THREAD_0: u64 = u64::MAX / 0xff;

    #[inline(always)]
    pub(super) fn new(sets: [Threads; 8]) -> Self {
        Self(u64::from_le_bytes(sets))
    }

    /// These threads in the set with this index, and none in the others.
    #[inline(always)]
    pub(super) fn only(index: u32, threads: Threads) -> Self {
        Self(u64::from(threads) << (index * Threads::BITS))
    }

    /// These threads in every set.
    #[inline(always)]
    pub(super) fn everywhere(threads: Threads) -> Self {
        Self(Self::THREAD_0 * u64::from(threads))
    }

    /// Turns sets that have at most thread 0 into the same sets of another thread.
    #[inline(always)]
    pub(super) fn for_thread(self, thread: usize) -> Self {
        Self(self.0 << thread)
    }

    /// Moves each set to the next index. The first becomes empty, and the last is lost.
    #[inline(always)]
    pub(super) fn shifted(self) -> Self {
        Self(self.0 << Threads::BITS)
    }

    #[inline(always)]
    pub(super) fn get(self, index: u32) -> Threads {
        (self.0 >> (index * Threads::BITS)) as Threads
    }

    /// The number of threads in each set, a byte for each.
    #[inline(always)]
    pub(super) fn sizes(self) -> u64 {
        // A population count that stops at bytes.
        let bytes_of = |pattern: u64| pattern * Self::THREAD_0;
        let pairs = self.0 - (self.0 >> 1 & bytes_of(0x55));
        let nibbles = (pairs & bytes_of(0x33)) + (pairs >> 2 & bytes_of(0x33));
        (nibbles + (nibbles >> 4)) & bytes_of(0x0f)
    }
}

impl BitOr for Sets {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Sets {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Sets {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// An arbiter like the RTL's `rr_arbiter`: it serves the first requester after the one that it
/// served last.
#[derive(Clone, Copy, Default)]
pub(super) struct RoundRobin {
    next: u32,
}

impl RoundRobin {
    #[inline(always)]
    pub(super) fn grant(&mut self, requests: impl Into<u32>) -> Option<usize> {
        let requests = requests.into();
        if requests == 0 {
            return None;
        }
        let winner = (self.next + requests.rotate_right(self.next).trailing_zeros()) % u32::BITS;
        self.next = winner + 1;
        Some(winner as usize)
    }

    /// Moves on as if for `cycles` grants that nobody could use.
    #[inline]
    pub(super) fn spin(&mut self, requests: Threads, cycles: u64) {
        if requests != 0 {
            let turns = match cycles {
                1 => 1,
                _ => (cycles - 1) % u64::from(requests.count_ones()) + 1,
            };
            for _ in 0..turns {
                self.grant(requests);
            }
        }
    }
}
