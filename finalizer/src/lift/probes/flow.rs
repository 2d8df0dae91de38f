//! How instructions hand [shadows](Shadow) on, from their sources to their results.
//!
//! The rules are exact for the bit operations with which compilers pack and unpack small numbers.
//! Otherwise one uninitialized bit spoils the whole result.

use hsail::source_info::Role;
use hsail::{Instruction, Opcode, Operand};
use nyuzi_isa::convention::site::{Action, Use, row};

use super::shadow::{Bounds, Shadow, register_of};
use super::trace::has_no_result;
use crate::ir::{Type, Val};
use crate::lift::Lifter;

fn is_integer(ty: hsail::Type) -> bool {
    !ty.is_float() && !ty.is_packed() && ty.bits() <= 64
}

impl<'b> Lifter<'b> {
    /// Comes before the instruction, which may overwrite its sources.
    pub(super) fn follow_values(&self, instruction: &Instruction) {
        use Opcode::*;
        let operands = &instruction.operands;
        let purpose = match instruction.opcode {
            // Their probes do this.
            Ld | St => return,
            Cbr | Sbr | Scall | Icall => Some(Use::Branch),
            RdImage | LdImage => Some(Use::Address),
            StImage => Some(Use::Result),
            Atomic | AtomicNoRet | Signal | SignalNoRet => Some(Use::Operand),
            _ => None,
        };
        let result = operands.first().filter(|it| {
            !has_no_result(instruction.opcode)
                && matches!(it, Operand::Register(_) | Operand::Vector(_))
        });
        let sources = &operands[usize::from(result.is_some())..];
        let words = result.map_or(0, Self::words_in);
        let all_sources = || {
            let sources = sources
                .iter()
                .filter(|it| it.elements().iter().any(|it| register_of(it).is_some()));
            let ty = source_type(instruction);
            Shadow::joined(
                self.builder,
                &Vec::from_iter(sources.map(|it| self.shadow_of(it, ty))),
            )
        };
        let shadow = match purpose {
            Some(purpose) => {
                self.require_set(&all_sources(), purpose);
                Shadow::clean(self.builder, words)
            }
            None if result.is_none() => return,
            None => {
                let exact = self.exact_shadow(instruction, words);
                exact.unwrap_or_else(|| all_sources().smeared(words))
            }
        };
        if let Some(result) = result {
            self.set_shadow(result, &shadow);
        }
    }

    /// The shadow of a result of so many words, if there is a rule for the instruction.
    fn exact_shadow(&self, instruction: &Instruction, words: usize) -> Option<Shadow<'b>> {
        use Opcode::*;
        let b = self.builder;
        let ty = instruction.ty;
        let operand = |index: usize| &instruction.operands[index];
        let shadow = |index: usize| self.shadow_of(operand(index), ty);
        let value = |index: usize| match self.registers.read(operand(index), ty) {
            truth if truth.ty() == Type::Bool => truth.to_number(Type::Word),
            number => number,
        };
        let with_bits = |bits: Val<'b>, sources: &[Shadow<'b>]| Shadow {
            unset: bits.words()[..].into(),
            ..Shadow::joined(b, sources)
        };
        let without_bounds = |shadow: Shadow<'b>| Shadow {
            bounds: Bounds::unknown(b),
            ..shadow
        };
        let result = match instruction.opcode {
            Mov => shadow(1),
            Combine | Expand => self.shadow_of(operand(1), instruction.source_type),
            Cmov if !ty.is_packed() && ty.bits() <= 64 => {
                let condition = self.registers.read(operand(1), hsail::Type::B1);
                let doubt = self.shadow_of(operand(1), hsail::Type::B1).smeared(words);
                let [yes, no] = [shadow(2), shadow(3)];
                let origin = condition.select(yes.origin, no.origin);
                Shadow {
                    unset: (condition.select(yes.bits(), no.bits()) | doubt.bits()).words()[..]
                        .into(),
                    origin: origin.unless(doubt.is_unset(), doubt.origin),
                    bounds: no.bounds.unless(condition, yes.bounds),
                }
            }
            _ if !is_integer(ty) => return None,
            Not => without_bounds(shadow(1)),
            // A bit of one source may decide the result, whatever the other's is.
            And | Or | Xor => {
                let sources = [shadow(1), shadow(2)];
                let [first, second] = [sources[0].bits(), sources[1].bits()];
                let bits = match instruction.opcode {
                    And => (first & second) | (first & value(2)) | (second & value(1)),
                    Or => (first & second) | (first & !value(2)) | (second & !value(1)),
                    _ => first | second,
                };
                without_bounds(with_bits(bits, &sources))
            }
            // Carries only go upwards. The front end puts a pointer first when it adds to one.
            Add | Sub | Mul => {
                let sources = [shadow(1), shadow(2)];
                let bits = sources[0].bits() | sources[1].bits();
                let result = with_bits(bits | -bits, &sources);
                match instruction.opcode {
                    Add => result,
                    _ => without_bounds(result),
                }
            }
            Shl | Shr | BitExtract | BitInsert | BitSelect => {
                without_bounds(self.moved_bits(instruction, words)?)
            }
            Cvt if is_integer(instruction.source_type) && ty.bits() > 1 => {
                let from = instruction.source_type;
                let source = self.shadow_of(operand(1), from);
                let wide = if words == 2 { Type::Wide } else { Type::Word };
                let mut bits = source.bits();
                if from.bits() == 1 {
                    return None;
                } else if from.bits() < 32 {
                    bits = bits.extend_from(from.bits(), from.is_signed());
                }
                bits = bits.resize(wide, from.is_signed());
                if ty.bits() < 32 {
                    bits = bits.extend_from(ty.bits(), ty.is_signed());
                }
                with_bits(bits, &[source])
            }
            _ => return None,
        };
        (result.unset.len() == words).then_some(result)
    }

    /// For an instruction that moves bits as its other sources say: it moves their shadows alike.
    fn moved_bits(&self, instruction: &Instruction, words: usize) -> Option<Shadow<'b>> {
        let moved = match instruction.opcode {
            Opcode::BitInsert => 1..3,
            Opcode::BitSelect => 2..4,
            _ => 1..2,
        };
        let operands = &instruction.operands;
        let shadow = |index: usize| self.shadow_of(&operands[index], instruction.ty);
        let bits = self.lift_integer_from(instruction, |index, ty| {
            if moved.contains(&index) {
                shadow(index).bits()
            } else {
                self.registers.read(&operands[index], ty)
            }
        });
        let others = (1..operands.len()).filter(|index| !moved.contains(index));
        let doubt = Shadow::joined(self.builder, &Vec::from_iter(others.map(shadow)));
        let all = Vec::from_iter((1..operands.len()).map(shadow));
        Some(Shadow {
            unset: (bits.ok()? | doubt.smeared(words).bits()).words()[..].into(),
            ..Shadow::joined(self.builder, &all)
        })
    }

    /// Gives the result of a `mov` the bounds of the object that it points to.
    pub(super) fn follow_object(&self, role: &Role, mov: &Instruction) {
        let b = self.builder;
        let start = self.registers.read(&mov.operands[1], mov.ty);
        let start = start.resize(Type::Word, false);
        let ask = |action| self.exchange(action, b.truth(true), Some(start), &[], &[row::BYTES])[0];
        let (name, bytes) = match role {
            Role::Object(name, bytes) => (name, b.word(*bytes)),
            Role::GroupArgument(name) => (name, ask(Action::GroupArgument)),
            Role::BufferArgument(name) => (name, ask(Action::BufferArgument(name.clone()))),
            _ => return,
        };
        let mut object = b.word(self.site(Action::Object(name.clone())) + 1);
        if let Role::BufferArgument(_) = role {
            // The checker knows the bounds of a whole buffer by its addresses.
            object = bytes.ne(0).select(object, 0);
        }
        let mut shadow = self.shadow_of(&mov.operands[0], mov.ty);
        // An array that lies outside the object around it must not hide that.
        let outer = shadow.bounds;
        let inner = Bounds::from_words([object, start, bytes]);
        shadow.bounds = inner.unless(outer.is_left_by(start, bytes), outer);
        self.set_shadow(&mov.operands[0], &shadow);
    }
}

/// The type that says which bits of an instruction's sources count.
fn source_type(instruction: &Instruction) -> hsail::Type {
    match instruction.opcode {
        Opcode::Cvt | Opcode::Cmp | Opcode::Class => instruction.source_type,
        Opcode::Cbr => hsail::Type::B1,
        _ if instruction.ty == hsail::Type::F16 => instruction.ty,
        _ => hsail::Type::B32,
    }
}
