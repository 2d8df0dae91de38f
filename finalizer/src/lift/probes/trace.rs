//! Tells of each instruction and its results.

use hsail::{Instruction, Opcode, Operand, Register, RegisterKind};
use nyuzi_isa::convention::{Notation, Subject};

use super::accesses::access_of;
use crate::ir::Type;
use crate::lift::Lifter;

/// Whether the first operand is a source, though it may be a register.
pub(super) fn has_no_result(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        St | StImage
            | Cbr
            | Sbr
            | SignalNoRet
            | DebugTrap
            | SetDetectExcept
            | ClearDetectExcept
            | InitFbar
            | JoinFbar
            | WaitFbar
            | ArriveFbar
            | LeaveFbar
            | ReleaseFbar
    )
}

fn notation(ty: hsail::Type) -> Notation {
    match (ty.name().as_bytes()[0], ty.bits()) {
        _ if ty.is_packed() => Notation::Hexadecimal,
        (b'f', 32) => Notation::Single,
        (b'f', 64) => Notation::Double,
        (b's', _) if ty.is_signed() => Notation::Signed,
        (b'u', _) | (_, 1) => Notation::Unsigned,
        _ => Notation::Hexadecimal,
    }
}

impl Lifter<'_> {
    pub(super) fn trace_results(&self, instruction: &Instruction) {
        let results = instruction.operands.first();
        let results = results.filter(|_| !has_no_result(instruction.opcode));
        for operand in results.into_iter().flat_map(Operand::elements) {
            if let Operand::Register(register) = *operand {
                self.trace_register(register, instruction.ty);
            }
        }
    }

    pub(super) fn trace_start(&self, instruction: &Instruction) {
        let executable = self.source.program.executable(self.owner);
        let text = self.module().display_instruction(executable, instruction);
        self.probe(Subject::Instruction(text.to_string()), None);
        let Some((_, address)) = access_of(instruction) else {
            return;
        };
        if address.register.is_some() {
            let address = self.segment_address(address, instruction.segment).ok();
            self.probe(
                Subject::Value("address".into(), Notation::Hexadecimal),
                address,
            );
        }
        let stored = instruction.operands[0].elements().iter();
        for operand in stored.filter(|_| instruction.opcode == Opcode::St) {
            if let Operand::Register(register) = *operand {
                self.trace_register(register, instruction.ty);
            }
        }
    }

    fn trace_register(&self, register: Register, ty: hsail::Type) {
        let value = self.registers.get(register);
        let notation = notation(ty);
        let show = |name: String, value| self.probe(Subject::Value(name, notation), Some(value));
        match register.kind {
            RegisterKind::C => show(register.to_string(), value.to_number(Type::Word)),
            RegisterKind::Q => {
                let words = self.registers.read_words(&Operand::Register(register), ty);
                show(format!("{register}, low half"), words[0].pair(words[1]));
                show(format!("{register}, high half"), words[2].pair(words[3]));
            }
            _ => show(
                register.to_string(),
                value.resize(Type::Wide, notation == Notation::Signed),
            ),
        }
    }
}
