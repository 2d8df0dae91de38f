//! The power of two that divides each value in every lane, also around loops.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Function, Op, Value};

pub(crate) struct Alignments<'f> {
    function: &'f Function,
    /// Low bits that are zero. Starts at its highest and only falls.
    zeros: SecondaryMap<Value, u32>,
}

/// No access needs more.
const MOST_ZEROS: u32 = 2;

impl<'f> Alignments<'f> {
    pub(crate) fn of(function: &'f Function, order: &[Block]) -> Self {
        let zeros = SecondaryMap::with_default(MOST_ZEROS);
        let mut found = Self { function, zeros };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in order {
                for &value in &function[block].insts {
                    found.zeros[value] = found.transfer(value);
                }
                for edge in function[block].terminator.edges() {
                    for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                        changed |= found.zeros(arg) < found.zeros[param];
                        found.zeros[param] = found.zeros(arg).min(found.zeros[param]);
                    }
                }
            }
        }
        found
    }

    /// The alignment of `value` in bytes, up to that of a word.
    pub(crate) fn bytes(&self, value: Value) -> u8 {
        1 << self.zeros(value)
    }

    fn zeros(&self, value: Value) -> u32 {
        match self.function[value].op {
            Op::Const(bits) => bits.trailing_zeros().min(MOST_ZEROS),
            _ => self.zeros[value],
        }
    }

    fn transfer(&self, value: Value) -> u32 {
        let inst = &self.function[value];
        let zeros = |index: usize| self.zeros(inst.args[index]);
        let derived = match inst.op {
            Op::Add | Op::Sub | Op::Or | Op::Xor => zeros(0).min(zeros(1)),
            Op::And => zeros(0).max(zeros(1)),
            Op::Mul => zeros(0) + zeros(1),
            Op::Shl => zeros(0) + self.function.as_constant(inst.args[1]).unwrap_or(0) as u32 % 32,
            Op::Select => zeros(1).min(zeros(2)),
            _ => 0,
        };
        derived.max(inst.known_zero.trailing_ones()).min(MOST_ZEROS)
    }
}
