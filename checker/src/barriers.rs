//! Whether all work-items of a work-group meet at the same barrier.

use rustc_hash::FxHashMap;

/// Some work-items at a barrier.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub(crate) probe: u32,
    /// Stands for the iterations and the calls in which they reach it.
    pub(crate) round: u32,
    /// The memory that their flags leave out.
    pub(crate) skipped_memory: u32,
    /// The flattened id of lane 0.
    pub(crate) first_item: u32,
    pub(crate) lanes: u16,
}

impl Arrival {
    /// The flattened id of its first work-item.
    pub(crate) fn item(&self) -> u32 {
        self.first_item + self.lanes.trailing_zeros()
    }

    fn has(&self, item: u32) -> bool {
        let lane = item.wrapping_sub(self.first_item);
        self.lanes
            .checked_shr(lane)
            .is_some_and(|lanes| lanes & 1 != 0)
    }
}

/// How a work-group has arrived at a barrier.
pub(crate) enum BarrierOutcome {
    /// All are at the same one.
    Converged,
    /// These are at different barriers, or in different rounds.
    Diverged(Arrival, Arrival),
    /// Only so many are there, and the work-item with this flattened id is not.
    Incomplete {
        present: Arrival,
        count: u32,
        absent: u32,
    },
}

#[derive(Default)]
pub(crate) struct Barriers {
    arrivals: Vec<Arrival>,
    /// How many barriers the group has passed, and how many each wavefront has.
    passed: u64,
    passed_by: FxHashMap<u32, u64>,
}

impl Barriers {
    pub(crate) fn arrive(&mut self, arrival: Arrival) {
        self.arrivals.push(arrival);
    }

    /// For the first wavefront that goes on from a barrier, tells how the group's `items` met there,
    /// and which memory any of them leaves out.
    pub(crate) fn pass(&mut self, first_item: u32, items: u32) -> Option<(BarrierOutcome, u32)> {
        let passed = self.passed_by.entry(first_item).or_default();
        *passed += 1;
        if *passed <= self.passed {
            return None;
        }
        self.passed = *passed;
        let outcome = self.outcome(items);
        let arrivals = self.arrivals.drain(..);
        let skipped_memory = arrivals.fold(0, |all, it| all | it.skipped_memory);
        Some((outcome?, skipped_memory))
    }

    fn outcome(&self, items: u32) -> Option<BarrierOutcome> {
        let arrivals = || self.arrivals.iter().copied();
        let present = arrivals().next()?;
        if let Some(other) =
            arrivals().find(|it| (it.probe, it.round) != (present.probe, present.round))
        {
            return Some(BarrierOutcome::Diverged(present, other));
        }
        let count = arrivals().map(|it| it.lanes.count_ones()).sum();
        let is_absent = |&item: &u32| !arrivals().any(|it| it.has(item));
        let absent = (count < items)
            .then(|| (0..items).find(is_absent))
            .flatten();
        Some(absent.map_or(BarrierOutcome::Converged, |absent| {
            BarrierOutcome::Incomplete {
                present,
                count,
                absent,
            }
        }))
    }
}
