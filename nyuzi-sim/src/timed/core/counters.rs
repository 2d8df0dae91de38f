//! What a core has done: totals for reports, and the events of the RTL's `performance_counters`.

use axi::{Activity, CacheCounters, Counters, Statistics};

use crate::semantics::{self, Event};
use crate::timed::bits::{Sets, Threads};

/// What an enabled thread may be doing, in the order of the sets that [`CoreCounters::count_stalls`] takes. The
/// last set has all that could issue, and so also the one that does.
pub(super) const STALLS: [Activity; 8] = [
    Activity::InstructionMiss,
    Activity::DataMiss,
    Activity::StoreBuffer,
    Activity::Io,
    Activity::Refilling,
    Activity::Dependence,
    Activity::WritebackPort,
    Activity::OtherThread,
];

/// The most cycles for which a byte can count the threads of a core.
const PACKED_CYCLES: u8 = u8::MAX / Threads::BITS as u8;

#[derive(Default)]
pub(super) struct CoreCounters {
    pub(super) statistics: Statistics,
    pub(super) fetches: CacheCounters,
    pub(super) loads: CacheCounters,
    pub(super) issued: u64,
    pub(super) idle: u64,
    pub(super) last_stalls: Sets,
    stalls: [u64; STALLS.len()],
    /// The latest stalls, a byte for each reason, so that one addition counts them all.
    packed: u64,
    packed_cycles: u8,
    /// A bitmap of events for each of the next cycles, in which they reach the counters.
    events: [u16; 8],
}

fn unpack(totals: &mut [u64; STALLS.len()], packed: u64, cycles: u64) {
    for (total, threads) in totals.iter_mut().zip(packed.to_le_bytes()) {
        *total += u64::from(threads) * cycles;
    }
}

/// What a thread that does not issue is doing, by the sets that [`CoreCounters::count_stalls`] takes.
pub(super) fn activity_in(sets: Sets, thread: Threads) -> Activity {
    let set = (0..STALLS.len()).find(|&set| sets.get(set as u32) & thread != 0);
    set.map_or(Activity::Idle, |set| STALLS[set])
}

impl CoreCounters {
    /// Counts a cycle of the threads that have each of the [`STALLS`].
    #[inline(always)]
    pub(super) fn count_stalls(&mut self, threads: Sets) {
        self.packed += threads.sizes();
        self.last_stalls = threads;
        self.packed_cycles += 1;
        if self.packed_cycles == PACKED_CYCLES {
            unpack(&mut self.stalls, self.packed, 1);
            self.packed = 0;
            self.packed_cycles = 0;
        }
    }

    /// The same for many cycles.
    pub(super) fn count_stalls_for(&mut self, threads: Sets, cycles: u64) {
        unpack(&mut self.stalls, threads.sizes(), cycles);
    }

    /// Has `getcr` see an event from a cycle on, which is less than eight ahead.
    #[inline(always)]
    pub(super) fn schedule(&mut self, event: Event, cycle: u64) {
        self.events[cycle as usize % 8] |= 1 << event as u16;
    }

    /// Passes on the events of the next cycle. A counter takes an event, by its present selection, a
    /// cycle before `getcr` sees the count.
    #[inline(always)]
    pub(super) fn deliver(&mut self, now: u64, core: &mut semantics::Core) {
        core.count_each(std::mem::take(&mut self.events[(now + 1) as usize % 8]));
    }

    #[inline(always)]
    pub(super) fn has_events(&self) -> bool {
        self.events != [0; 8]
    }

    pub(super) fn totals(&self) -> Counters {
        let mut counters = Counters::default();
        counters.instruction_cache = self.fetches;
        counters.data_cache = self.loads;
        counters.threads[Activity::Issuing] = self.issued;
        counters.threads[Activity::Idle] = self.idle;
        let mut stalls = self.stalls;
        unpack(&mut stalls, self.packed, 1);
        for (activity, cycles) in STALLS.into_iter().zip(stalls) {
            counters.threads[activity] = cycles;
        }
        counters.threads[Activity::OtherThread] -= self.issued;
        counters
    }
}
