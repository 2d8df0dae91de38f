//! The operands of instructions.

use super::lexer::Kind;
use super::{Parser, Result, Span};
use crate::model::*;
use crate::table::{Slot, slots, vector_operand};
use crate::validate;

impl Parser<'_> {
    pub(super) fn instruction(&mut self) -> Result<Instruction> {
        let start = self.token.span;
        let (mut instruction, length) = self.mnemonic()?;
        let mnemonic = self.since(start);
        let operands = match instruction.opcode {
            Opcode::Call | Opcode::Scall | Opcode::Icall => self.call_operands(&instruction),
            _ => self.operands(&instruction),
        };
        // A wrong type makes right operands look wrong, so it is the better complaint.
        instruction.operands = operands.map_err(|mistake| {
            validate::check_mnemonic(&self.module, &instruction)
                .map_or_else(|it| mnemonic.mistake(it), |()| mistake)
        })?;
        let found =
            match vector_operand(instruction.opcode).and_then(|it| instruction.operands.get(it)) {
                Some(Operand::Vector(elements)) => elements.len(),
                _ => 1,
            };
        match found {
            _ if found == length => Ok(instruction),
            1 => mnemonic.fail(format!(
                "`_v{length}` needs a vector of {length} elements in parentheses"
            )),
            _ => mnemonic.fail(format!(
                "a vector of {found} elements needs `_v{found}` after the opcode"
            )),
        }
    }

    fn operands(&mut self, instruction: &Instruction) -> Result<Vec<Operand>> {
        let slots = slots(instruction);
        let mut operands = Vec::with_capacity(slots.len());
        for &slot in slots {
            if self.at(";") {
                break;
            }
            if !operands.is_empty() && slot != Slot::Labels {
                self.expect(",")?;
            }
            let (operand, span) = self.spanned_operand(instruction, slot)?;
            operands.push(operand);
            self.map.operands.push(span);
        }
        if self.at(",") {
            return self.token.span.fail(format!(
                "too many operands: this `{}` takes {}",
                instruction.opcode,
                slots.len()
            ));
        }
        Ok(operands)
    }

    /// The target stands first in the text, and second among the operands.
    fn call_operands(&mut self, instruction: &Instruction) -> Result<Vec<Operand>> {
        let slots = slots(instruction);
        let target = self.spanned_operand(instruction, slots[1])?;
        let outputs = self.spanned_operand(instruction, Slot::Arguments)?;
        let inputs = self.spanned_operand(instruction, Slot::Arguments)?;
        let last = slots
            .get(3)
            .map(|&slot| self.spanned_operand(instruction, slot))
            .transpose()?;
        let (operands, spans): (_, Vec<_>) =
            [outputs, target, inputs].into_iter().chain(last).unzip();
        self.map.operands.extend(spans);
        Ok(operands)
    }

    fn spanned_operand(
        &mut self,
        instruction: &Instruction,
        slot: Slot,
    ) -> Result<(Operand, Span)> {
        let start = self.token.span;
        Ok((self.operand(instruction, slot)?, self.since(start)))
    }

    fn operand(&mut self, instruction: &Instruction, slot: Slot) -> Result<Operand> {
        let is_name = matches!(self.token.kind, Kind::Global | Kind::Local);
        match slot {
            Slot::Address if self.at("[") => {
                self.address(instruction.segment).map(Operand::Address)
            }
            Slot::Label => self.label().map(Operand::Label),
            Slot::Labels => self.list("[]", Self::label).map(Operand::Labels),
            Slot::Fbarrier | Slot::FbarrierOrRegister if is_name => {
                self.variable_name().map(Operand::Variable)
            }
            Slot::Arguments => self.arguments(Self::variable_name).map(Operand::Variables),
            Slot::Function | Slot::Signature => self
                .executable_name(slot.description())
                .map(Operand::Executable),
            Slot::Functions => self
                .list("[]", |it| it.executable_name("a function"))
                .map(Operand::Executables),
            _ => match slot.ty(instruction) {
                Some(ty) if self.at("(") => self.vector(slot, ty),
                Some(ty) => self.value(slot, ty),
                None => Err(self.unexpected(slot.description())),
            },
        }
    }

    fn vector(&mut self, slot: Slot, ty: Type) -> Result<Operand> {
        let start = self.token.span;
        let elements = self.list("()", |parser| parser.value(slot, ty))?;
        if !(2..=4).contains(&elements.len()) {
            return self.since(start).fail("a vector has 2, 3 or 4 elements");
        }
        Ok(Operand::Vector(elements))
    }

    fn value(&mut self, slot: Slot, ty: Type) -> Result<Operand> {
        let kind = self.token.kind;
        match kind {
            Kind::Dollar => self.register().map(Operand::Register),
            _ if matches!(slot, Slot::Destination(_) | Slot::Register(_)) => {
                Err(self.unexpected(slot.description()))
            }
            _ if self.eat("WAVESIZE")? => Ok(Operand::WaveSize),
            Kind::Word | Kind::Number => self.constant(ty).map(Operand::Constant),
            _ if self.at("-") || self.at("+") => self.constant(ty).map(Operand::Constant),
            _ => Err(self.unexpected(slot.description())),
        }
    }

    pub(super) fn register(&mut self) -> Result<Register> {
        self.keyword("a register such as `$c0`, `$s0`, `$d0` or `$q0`", |text| {
            let (kind, digits) = text.strip_prefix('$')?.split_at_checked(1)?;
            let is_padded = digits.len() > 1 && digits.starts_with('0');
            let number = digits.parse().ok().filter(|_| !is_padded)?;
            Some(Register {
                kind: RegisterKind::from_name(kind)?,
                number,
            })
        })
    }

    /// `[name]`, `[name][sum]` or `[sum]`, where the sum is a register, an offset or both.
    fn address(&mut self, segment: Segment) -> Result<Address> {
        let mut address = Address::default();
        self.expect("[")?;
        if matches!(self.token.kind, Kind::Global | Kind::Local) {
            address.variable = Some(self.variable_name()?);
            self.expect("]")?;
            if !self.eat("[")? {
                return Ok(address);
            }
        }
        if self.token.kind == Kind::Dollar {
            address.register = Some(self.register()?);
        }
        if address.register.is_none() || self.at("+") || self.at("-") {
            let bits = self.module.machine_model.address_bits(segment);
            address.offset = self.signed_integer()? & u64::MAX >> (64 - bits);
        }
        self.expect("]")?;
        Ok(address)
    }
}
