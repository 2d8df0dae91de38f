//! Fits a body into HSAIL's registers by a linear scan.
//!
//! A finalizer makes SSA values of the registers again, so their choice costs nothing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::body::{Body, Entry, VirtualRegister};
use crate::{RegisterKind, limits};

/// The most registers that an instruction names, as `rdimage` does. So many of each kind are kept for
/// spilled values.
pub(super) const SCRATCH: u16 = 9;

/// How many registers of a kind are given out. With the scratch ones they fill HSAIL's limits, but
/// for one more `$s` register, through which conditions are spilled.
pub(super) fn allocatable(kind: RegisterKind) -> u16 {
    // An `$s` register takes one slot and a `$d` register two, and there are equally many of each.
    match kind {
        RegisterKind::C => limits::CONTROL_REGISTERS as u16 - SCRATCH,
        _ => limits::REGISTER_SLOTS as u16 / 3 - SCRATCH - 1,
    }
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    Register(u16),
    /// The index of a doubleword in the spill area.
    Spill(u64),
}

pub(super) struct Assignment {
    /// For each virtual register.
    pub(super) storage: Vec<Storage>,
    pub(super) spill_slots: u64,
}

/// The statements from a register's first mention to its last.
#[derive(Clone, Copy)]
struct LiveRange {
    register: VirtualRegister,
    start: usize,
    end: usize,
    /// Whether it is set and read between the same two labels.
    is_local: bool,
}

pub(super) fn assign(body: &Body) -> Assignment {
    let ranges = live_ranges(body);
    let mut storage = vec![Storage::Register(0); body.register_count];
    let mut spill_slots = 0;
    for &kind in RegisterKind::ALL {
        let mut free: BinaryHeap<_> = (0..allocatable(kind)).map(Reverse).collect();
        let mut active: BinaryHeap<Reverse<(usize, u16)>> = BinaryHeap::new();
        for range in ranges.iter().filter(|range| range.register.kind == kind) {
            while let Some(&Reverse((end, number))) = active.peek()
                && end < range.start
            {
                active.pop();
                free.push(Reverse(number));
            }
            storage[range.register.index] = match free.pop() {
                Some(Reverse(number)) => {
                    active.push(Reverse((range.end, number)));
                    Storage::Register(number)
                }
                None => {
                    spill_slots += 1;
                    Storage::Spill(spill_slots - 1)
                }
            };
        }
    }
    Assignment {
        storage,
        spill_slots,
    }
}

/// In the order of their starts. A value that crosses a label is taken to be live through all of
/// any loop that it touches.
fn live_ranges(body: &Body) -> Vec<LiveRange> {
    let mut ranges = vec![None::<LiveRange>; body.register_count];
    let mut last_label = 0;
    for (at, entry) in body.entries.iter().enumerate() {
        match entry {
            Entry::Label(_) => last_label = at,
            Entry::Operation(operation) => {
                let reads = operation.registers_read().map(|source| (source, false));
                for (register, is_set) in
                    reads.chain(operation.results.iter().map(|&it| (it, true)))
                {
                    let range = ranges[register.index].get_or_insert(LiveRange {
                        register,
                        start: at,
                        end: at,
                        is_local: is_set,
                    });
                    range.end = at;
                    range.is_local &= range.start >= last_label;
                }
            }
            _ => {}
        }
    }
    let loops = loops(body);
    let loop_around = |at: usize| {
        let span = loops.get(loops.partition_point(|&(_, end)| end < at));
        span.filter(|&&(start, _)| start <= at)
    };
    let mut ranges: Vec<LiveRange> = ranges.into_iter().flatten().collect();
    for range in ranges.iter_mut().filter(|range| !range.is_local) {
        range.start = loop_around(range.start).map_or(range.start, |&(start, _)| start);
        range.end = loop_around(range.end).map_or(range.end, |&(_, end)| end);
    }
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// The spans of backward branches, merged where they overlap, in order.
fn loops(body: &Body) -> Vec<(usize, usize)> {
    let mut positions = vec![None; body.label_count];
    let mut spans = Vec::<(usize, usize)>::new();
    for (at, entry) in body.entries.iter().enumerate() {
        match entry {
            Entry::Label(label) => positions[label.0] = Some(at),
            Entry::Operation(operation) => {
                let target = operation.branch_target();
                if let Some(mut start) = target.and_then(|label| positions[label.0]) {
                    while let Some((earlier, _)) = spans.pop_if(|&mut (_, end)| end >= start) {
                        start = start.min(earlier);
                    }
                    spans.push((start, at));
                }
            }
            _ => {}
        }
    }
    spans
}
