//! Atomics whose effect does not depend on the order of the work-items.

use super::Generator;
use super::address::Reference;
use super::memory::whole;
use super::values::Spread;
use crate::random::atomic::{Atomic, Update};
use crate::random::program::{Program, Segment, Statement};
use crate::random::types::Type;

impl Generator {
    /// The whole grid updates a few counters in the output.
    pub(super) fn global_counters(&mut self) {
        let (stride, count) = (self.atomic_bytes(8), self.choose([1, 1, 3, 16, 40]));
        let start = self.reserve_output(count * stride, stride);
        let index = (count > 1).then(|| self.index(count).0);
        let place = Reference {
            start,
            ..whole(Program::OUTPUT, index, stride)
        };
        self.atomic(place, stride, true);
    }

    /// Between two barriers, work-items update one another's cells of group memory.
    pub(super) fn group_counters(&mut self) {
        if !self.flow.is_together() {
            return;
        }
        let Some(area) = self.group_area().filter(|area| area.alignment >= 4) else {
            return;
        };
        self.emit(Statement::Barrier);
        let place = Reference {
            index: self.chance(70).then(|| self.any_item_of_group()),
            ..area.cell
        };
        let bytes = self.atomic_bytes(area.alignment);
        self.atomic(place, bytes, true);
        self.emit(Statement::Barrier);
        self.load_cell(area);
        self.areas.push(area);
    }

    /// Any atomic on a cell that the work-item has to itself.
    pub(super) fn atomic_on_own_cell(&mut self) {
        let mut areas = self.areas.clone();
        areas.retain(|area| {
            let segment = self.program.objects[area.cell.object].segment;
            area.alignment >= 4 && matches!(segment, Segment::Global | Segment::Group)
        });
        let Some(area) = self.try_choose(areas) else {
            return self.store_to_output();
        };
        let bytes = self.atomic_bytes(area.alignment);
        self.atomic(area.cell, bytes, false);
        self.load_cell(area);
    }

    fn atomic_bytes(&mut self, most: u32) -> u32 {
        let is_wide = most >= 8 && self.program.large_model && self.chance(50);
        if is_wide { 8 } else { 4 }
    }

    fn atomic(&mut self, place: Reference, bytes: u32, is_contended: bool) {
        use Update::*;
        let update = match is_contended || self.chance(50) {
            true => self.choose(Update::COMMUTING),
            false => self.choose(Update::ORDERED),
        };
        let [bits, unsigned, signed] = match bytes {
            4 => [Type::B32, Type::U32, Type::S32],
            _ => [Type::B64, Type::U64, Type::S64],
        };
        let ty = match update {
            Add | Sub | Max | Min => self.choose([unsigned, signed]),
            WrapDec | WrapInc => unsigned,
            _ => bits,
        };
        let most = self.spread();
        let mut sources = match update {
            Ld => Vec::new(),
            WrapDec | WrapInc if is_contended => vec![self.constant(ty)],
            _ => vec![self.operand(ty, most).0],
        };
        if update == Cas {
            let expected = self.operand(ty, most).0;
            sources.insert(0, expected);
            if self.chance(60) {
                let access = self.access(place, unsigned);
                self.emit(Statement::Store(access, vec![expected]));
            }
        }
        let mut access = self.access(place, ty);
        access.alignment = bytes;
        let has_result = matches!(update, Cas | Exch | Ld) || update != St && self.chance(60);
        let atomic = Atomic {
            update,
            order: match update {
                Ld => self.choose(["rlx", "scacq"]),
                St => self.choose(["rlx", "screl"]),
                _ => self.choose(["rlx", "scacq", "screl", "scar"]),
            },
            scope: match (access.segment, is_contended) {
                (Segment::Group, true) => "wg",
                (Segment::Group, false) => self.choose(["wave", "wg"]),
                (_, true) => self.choose(["agent", "system"]),
                (_, false) => self.choose(["wave", "wg", "agent", "system"]),
            },
            access,
            result: has_result.then(|| match is_contended {
                true => self.register(ty.bank()),
                false => self.destination(ty.bank(), Spread::Varying),
            }),
            sources,
            is_contended,
        };
        self.emit(Statement::Atomic(atomic));
    }
}
