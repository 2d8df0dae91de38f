//! The flush controller, which makes the caches agree with memory. It is the paper's addition to the
//! L2, and has no counterpart in upstream's RTL.

use std::collections::VecDeque;

use axi::MemoryView;

use super::core::Core;
use super::l2::L2;
use super::line::line_of;
use super::notice::Notice;

/// The passage of one line's eviction through the L2 and on to the L1s.
const EVICTION_CYCLES: u64 = 5;

/// What the flush controller can do. Each first waits for the stores that the cores have buffered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Maintenance {
    /// Writes every dirty line back.
    Flush,
    /// Does that, then empties all caches and ends all reservations.
    Invalidate,
    /// Writes back the line of this address, drops it everywhere and ends its reservations.
    Evict(u32),
}

#[derive(Clone, Copy)]
enum Phase {
    Idle,
    /// Waits for the store buffers of these threads.
    Draining(u32),
    /// Looks at one set a cycle, and stays while that has dirty lines.
    Walking {
        set: u32,
    },
    /// Waits until the L2 has written this many lines in all.
    Writing {
        lines: u64,
        not_before: u64,
    },
}

pub(super) struct FlushController {
    /// With their tags.
    requests: VecDeque<(Maintenance, u64)>,
    /// How many of the first are being served. Alike requests share one pass.
    served: usize,
    phase: Phase,
    /// The walk and the cores take turns at the L2.
    had_last_turn: bool,
}

impl FlushController {
    pub(super) fn new() -> Self {
        Self {
            requests: VecDeque::new(),
            served: 0,
            phase: Phase::Idle,
            had_last_turn: false,
        }
    }

    pub(super) fn request(&mut self, maintenance: Maintenance, tag: u64) {
        self.requests.push_back((maintenance, tag));
    }

    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        !self.requests.is_empty()
    }

    /// The first cycle from `now` on in which it moves without the L2 having moved.
    pub(super) fn next_event(&self, now: u64, l2: &L2) -> u64 {
        match self.phase {
            _ if !self.is_busy() => u64::MAX,
            Phase::Idle | Phase::Draining(0) => now,
            Phase::Draining(_) => u64::MAX,
            Phase::Walking { .. } => l2.next_event(now, true),
            Phase::Writing { lines, .. } if l2.writebacks().1 < lines => u64::MAX,
            Phase::Writing { not_before, .. } => not_before.max(now),
        }
    }

    /// Notes that the L2 has acknowledged what a thread had buffered.
    pub(super) fn note_store(&mut self, thread: u32) {
        if let Phase::Draining(threads) = &mut self.phase {
            *threads &= !(1 << thread);
        }
    }

    /// Offers it this cycle's turn at the L2, and tells whether it has taken that.
    pub(super) fn take_turn(
        &mut self,
        now: u64,
        l2: &mut L2,
        cores_wait: bool,
        view: &MemoryView<'_>,
    ) -> bool {
        let Phase::Walking { set } = &mut self.phase else {
            return false;
        };
        self.had_last_turn = !(self.had_last_turn && cores_wait);
        if self.had_last_turn && !l2.clean_one_of(now, *set, view) {
            *set += 1;
            if *set == l2.set_count() {
                self.wait_for_writes(l2, now);
            }
        }
        self.had_last_turn
    }

    fn wait_for_writes(&mut self, l2: &L2, not_before: u64) {
        let (lines, _) = l2.writebacks();
        self.phase = Phase::Writing { lines, not_before };
    }

    /// Ends a cycle.
    pub(super) fn step(
        &mut self,
        now: u64,
        l2: &mut L2,
        cores: &mut [Core],
        view: &MemoryView<'_>,
        notices: &mut VecDeque<Notice>,
    ) {
        let Some(&(maintenance, _)) = self.requests.front() else {
            return;
        };
        match (self.phase, maintenance) {
            (Phase::Idle, _) => {
                let shares = |request: &&(Maintenance, u64)| request.0 == maintenance;
                self.served = match maintenance {
                    Maintenance::Evict(_) => 1,
                    _ => self.requests.iter().take_while(shares).count(),
                };
                self.phase = Phase::Draining(cores.iter().map(Core::buffered_stores).sum());
            }
            (Phase::Draining(0), Maintenance::Evict(address)) => {
                l2.clean_line(now, line_of(address), view);
                self.wait_for_writes(l2, now + EVICTION_CYCLES);
            }
            (Phase::Draining(0), _) => {
                self.phase = Phase::Walking { set: 0 };
                self.had_last_turn = false;
            }
            (Phase::Writing { .. }, _) if self.next_event(now, l2) == now => {
                drop_lines(maintenance, now, l2, cores, view);
                let served = self.requests.drain(..self.served);
                notices.extend(served.map(|(_, tag)| Notice::Maintained { tag }));
                self.phase = Phase::Idle;
            }
            _ => {}
        }
    }
}

/// Happens within one cycle, so that no cache has the lines when the requester hears of it.
fn drop_lines(
    maintenance: Maintenance,
    now: u64,
    l2: &mut L2,
    cores: &mut [Core],
    view: &MemoryView<'_>,
) {
    let l1s = cores.iter_mut().map(|core| &mut core.l1);
    match maintenance {
        Maintenance::Flush => {}
        Maintenance::Invalidate => {
            l2.clear(now, view);
            l1s.for_each(|l1| l1.clear());
        }
        Maintenance::Evict(address) => {
            let line = line_of(address)..line_of(address) + 1;
            l2.evict(now, &line, view);
            l1s.for_each(|l1| l1.drop_lines(&line));
        }
    }
}
