//! Finds the loads, and the stores, of a block that go to fields of the same records.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analysis::{Aliasing, DivergenceAnalysis};
use crate::ir::{Block, Function, Op, Value};

/// Bounds the time that each access takes to look at.
const MAX_OPEN: usize = 8;
const MAX_PASSED: usize = 64;

/// Loads that can all be made at the first of them, or stores that can all be made at the last.
pub(in crate::vectorize) struct Record {
    pub(in crate::vectorize) is_stored: bool,
    pub(in crate::vectorize) base: Value,
    pub(in crate::vectorize) words: u32,
    /// The accesses in order, each with its offset from `base`.
    accesses: Vec<(Value, i32)>,
    /// The stores that a further load would have to move up past.
    passed: Vec<Value>,
}

impl Record {
    /// The offset of its first field from `base`.
    pub(in crate::vectorize) fn start(&self) -> i32 {
        self.accesses.iter().map(|it| it.1).fold(i32::MAX, i32::min)
    }

    /// Each access, with the index of its word.
    pub(in crate::vectorize) fn fields(&self) -> impl Iterator<Item = (Value, u32)> + '_ {
        let start = self.start();
        (self.accesses.iter()).map(move |&(access, offset)| (access, offset.abs_diff(start) / 4))
    }

    /// The access at whose place all are made.
    pub(in crate::vectorize) fn place(&self) -> Value {
        let index = if self.is_stored {
            self.accesses.len() - 1
        } else {
            0
        };
        self.accesses[index].0
    }

    fn has_room_at(&self, offset: i32) -> bool {
        self.accesses.iter().all(|&(_, other)| {
            let distance = offset.abs_diff(other);
            distance.is_multiple_of(4) && (1..self.words).contains(&(distance / 4))
        })
    }

    /// Each field takes a shuffle for each word of a record. That must cost less than its gather of 21
    /// cycles, or its scatter of 160.
    fn is_worth_it(&self) -> bool {
        let (always, if_dense) = if self.is_stored { (8, 16) } else { (4, 8) };
        let is_dense = 2 * self.accesses.len() as u32 >= self.words;
        self.words <= if is_dense { if_dense } else { always }
    }
}

/// The record of each access that has one.
pub(in crate::vectorize) fn find_records(
    function: &Function,
    analysis: &DivergenceAnalysis<'_>,
    aliasing: &Aliasing<'_>,
    block: Block,
) -> FxHashMap<Value, Rc<Record>> {
    let mut open: Vec<Record> = Vec::new();
    let mut closed = Vec::new();
    for &value in &function[block].insts {
        if aliasing.is_fence(value) {
            closed.append(&mut open);
        }
        let Some((address, access)) = aliasing.plain_access(value) else {
            continue;
        };
        let is_stored = matches!(function[value].op, Op::Store(_));
        let overlaps = |&other: &Value| aliasing.may_overlap(value, other);
        closed.extend(open.extract_if(.., |record| {
            let is_overtaken = record.is_stored && record.accesses.iter().any(|it| overlaps(&it.0));
            is_overtaken || record.passed.len() > MAX_PASSED
        }));

        let (base, offset) = function.base_and_offset(address);
        let offset = offset as i32;
        let stride = analysis.divergence_in(base, block).stride().unwrap_or(0);
        let mut moved = vec![value];
        if access.bytes == 4 && stride.is_multiple_of(4) && (8..=64).contains(&stride) {
            let fits = |record: &Record| {
                (record.is_stored, record.base) == (is_stored, base)
                    && record.has_room_at(offset)
                    && !record.passed.iter().any(overlaps)
            };
            let index = open.iter().position(fits).unwrap_or_else(|| {
                open.push(Record {
                    is_stored,
                    base,
                    words: stride / 4,
                    accesses: Vec::new(),
                    passed: Vec::new(),
                });
                open.len() - 1
            });
            moved.extend(open[index].accesses.iter().map(|it| it.0));
            open[index].accesses.push((value, offset));
        }
        for record in open.iter_mut().filter(|it| is_stored && !it.is_stored) {
            let is_new = |store: &Value| !record.passed.contains(store);
            let stores: Vec<_> = moved.iter().copied().filter(is_new).collect();
            record.passed.extend(stores);
        }
        if open.len() > MAX_OPEN {
            closed.push(open.remove(0));
        }
    }
    let mut records = FxHashMap::default();
    for record in closed.into_iter().chain(open).filter(Record::is_worth_it) {
        let record = Rc::new(record);
        records.extend(record.fields().map(|(it, _)| (it, Rc::clone(&record))));
    }
    records
}
