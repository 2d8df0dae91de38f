//! Finds the 64-bit addresses whose device address can be computed alongside them.
//!
//! HSAIL has no pointer type. Any 64-bit kernel argument is taken for one, as is a variable's
//! address, and stays one when an offset built from 32-bit values is added. If the kernel promises
//! to keep its indices in bounds, it also stays one with any scaled value.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Function, Op, Type, Value};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// Nothing is known yet.
    #[default]
    Unknown,
    /// Built from 32-bit values.
    Offset,
    Pointer,
    Other,
}

impl Kind {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, kind) | (kind, Self::Unknown) => kind,
            _ if self == other => self,
            _ => Self::Other,
        }
    }
}

pub(super) struct Pointers<'f> {
    function: &'f Function,
    trusts_indices: bool,
    kinds: SecondaryMap<Value, Kind>,
}

/// A shift by this much may be putting an address together from parts, rather than scaling an index.
const LARGE_SHIFT: u64 = 24;

impl<'f> Pointers<'f> {
    /// The kind of each wide value.
    pub(super) fn classify(
        function: &'f Function,
        order: &[Block],
        trusts_indices: bool,
    ) -> SecondaryMap<Value, Kind> {
        let kinds = SecondaryMap::new();
        let mut pointers = Self {
            function,
            trusts_indices,
            kinds,
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in order {
                for &value in function[block]
                    .insts
                    .iter()
                    .filter(|&&v| function[v].ty == Type::Wide)
                {
                    changed |= pointers.meet(value, pointers.transfer(value));
                }
                for edge in function[block].terminator.edges() {
                    for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                        changed |= pointers.meet(param, pointers.kind(arg));
                    }
                }
            }
        }
        pointers.kinds
    }

    fn meet(&mut self, value: Value, kind: Kind) -> bool {
        let kind = self.kinds[value].meet(kind);
        std::mem::replace(&mut self.kinds[value], kind) != kind
    }

    fn kind(&self, value: Value) -> Kind {
        match self.function[value].op {
            Op::Const(bits) if (bits as i64).unsigned_abs() >> 32 == 0 => Kind::Offset,
            Op::Const(_) => Kind::Other,
            _ => self.kinds[value],
        }
    }

    fn transfer(&self, value: Value) -> Kind {
        use Kind::{Offset, Other, Pointer};
        let function = self.function;
        let inst = &function[value];
        let kind = |index: usize| self.kind(inst.args[index]);
        let count = || function.as_constant(inst.args[1]);
        let offset_if = |holds: bool| if holds { Offset } else { Other };
        let is_scale = |by: u64| match inst.op {
            Op::Shl => by < LARGE_SHIFT,
            _ => by < 1 << LARGE_SHIFT,
        };
        match inst.op {
            Op::Argument(_) | Op::Pointer => Pointer,
            _ if inst.known_zero >> 32 == u64::from(u32::MAX) => Offset,
            Op::Shl | Op::Mul if self.trusts_indices && count().is_some_and(is_scale) => Offset,
            Op::Pair => {
                let sign = function.with_constant(inst.args[1], Op::Sar);
                offset_if(matches!(sign, Some((_, 31))))
            }
            Op::Select => kind(1).meet(kind(2)),
            Op::Shl => offset_if(kind(0) == Offset && count().is_none_or(|by| by < LARGE_SHIFT)),
            Op::Shr | Op::Sar => {
                // Compilers extend the low word by shifting it up and down again.
                let raised = function
                    .with_constant(inst.args[0], Op::Shl)
                    .map_or(0, |(_, by)| by);
                let keeps_one_word = raised.max(count().unwrap_or(0)) >= 32;
                offset_if(kind(0) == Offset || keeps_one_word)
            }
            _ => match (inst.op, kind(0), kind(1)) {
                (_, Offset, Offset) => Offset,
                (Op::Add | Op::Sub, Pointer, Offset) | (Op::Add, Offset, Pointer) => Pointer,
                _ => Other,
            },
        }
    }
}
