//! Sets of threads or cores as bitmaps, and taking turns among them.

/// Threads of one core.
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

/// Eight sets of threads, a byte for each, so that one operation acts on them all.
#[derive(Clone, Copy, Default)]
pub(super) struct Sets(pub(super) u64);

impl Sets {
    /// Thread 0 in every set.
    pub(super) const ALL: u64 = u64::MAX / 0xff;

    /// These threads in one set.
    #[inline(always)]
    pub(super) const fn one(set: u32, threads: Threads) -> u64 {
        (threads as u64) << (set * Threads::BITS)
    }

    #[inline(always)]
    pub(super) fn get(self, set: u32) -> Threads {
        (self.0 >> (set * Threads::BITS)) as Threads
    }

    /// The number of threads in each set, a byte for each.
    #[inline(always)]
    pub(super) fn sizes(self) -> u64 {
        let pairs = self.0 - (self.0 >> 1 & (0x55 * Self::ALL));
        let nibbles = (pairs & (0x33 * Self::ALL)) + (pairs >> 2 & (0x33 * Self::ALL));
        (nibbles + (nibbles >> 4)) & (0x0f * Self::ALL)
    }
}

/// Serves the first requester after the one that it served last.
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
