//! Atomics, fences, and the instructions on queue indices.

use hsail::{Instruction, MemoryOrder, MemoryScope, Opcode, Operand, Segment};
use nyuzi_isa::convention::{AtomicOperation, QUEUE_READ_INDEX, QUEUE_WRITE_INDEX};

use super::registers::ir_type;
use super::{Lifted, Lifter, Refusal};
use crate::ir::{Access, Op, Reach, Type, Val};

/// Any wait counts as a load.
pub(super) fn operation_of(instruction: &Instruction) -> AtomicOperation {
    use hsail::AtomicOperation as Hsail;
    match (instruction.operation, instruction.ty.is_signed()) {
        (Hsail::St | Hsail::Exch, _) => AtomicOperation::Exchange,
        (Hsail::Cas, _) => AtomicOperation::CompareExchange,
        (Hsail::Add, _) => AtomicOperation::Add,
        (Hsail::Sub, _) => AtomicOperation::Sub,
        (Hsail::And, _) => AtomicOperation::And,
        (Hsail::Or, _) => AtomicOperation::Or,
        (Hsail::Xor, _) => AtomicOperation::Xor,
        (Hsail::Min, true) => AtomicOperation::MinSigned,
        (Hsail::Min, false) => AtomicOperation::MinUnsigned,
        (Hsail::Max, true) => AtomicOperation::MaxSigned,
        (Hsail::Max, false) => AtomicOperation::MaxUnsigned,
        (Hsail::WrapInc, _) => AtomicOperation::WrapIncrement,
        (Hsail::WrapDec, _) => AtomicOperation::WrapDecrement,
        _ => AtomicOperation::Load,
    }
}

/// The operation of an instruction on a queue's index, and the offset of that index.
fn queue_operation(opcode: Opcode) -> Option<(AtomicOperation, u32)> {
    Some(match opcode {
        Opcode::AddQueueWriteIndex => (AtomicOperation::Add, QUEUE_WRITE_INDEX),
        Opcode::CasQueueWriteIndex => (AtomicOperation::CompareExchange, QUEUE_WRITE_INDEX),
        Opcode::LdQueueWriteIndex => (AtomicOperation::Load, QUEUE_WRITE_INDEX),
        Opcode::StQueueWriteIndex => (AtomicOperation::Exchange, QUEUE_WRITE_INDEX),
        Opcode::LdQueueReadIndex => (AtomicOperation::Load, QUEUE_READ_INDEX),
        Opcode::StQueueReadIndex => (AtomicOperation::Exchange, QUEUE_READ_INDEX),
        _ => return None,
    })
}

/// The operand and the expected value of [`Op::Atomic`], from an instruction's own sources.
pub(super) fn operand_and_expected<'b>(sources: &[Val<'b>], unused: Val<'b>) -> [Val<'b>; 2] {
    match *sources {
        [expected, operand] => [operand, expected],
        [operand] => [operand, unused],
        _ => [unused, unused],
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn lift_atomic(&self, instruction: &Instruction) -> Lifted {
        let b = self.builder;
        let (result, address, sources) = match instruction.operands.as_slice() {
            [Operand::Address(address), sources @ ..] => (None, address, sources),
            [result, Operand::Address(address), sources @ ..] => (Some(result), address, sources),
            _ => return Err(Refusal::Unsupported),
        };
        let (operation, offset, scope) = match queue_operation(instruction.opcode) {
            Some((operation, offset)) => (operation, offset, MemoryScope::System),
            None => (operation_of(instruction), 0, instruction.scope),
        };
        let reach = match (instruction.segment, scope) {
            (Segment::Group, _) => Reach::Group,
            (_, MemoryScope::System) => Reach::System,
            _ => Reach::Agent,
        };
        let address = self.segment_address(address, instruction.segment)? + offset;
        let target = self.device_address(address, instruction.segment, Access::WORD);
        let read = |source| self.registers.read(source, instruction.ty);
        let sources: Vec<_> = sources.iter().map(read).collect();
        let ty = ir_type(instruction.ty);
        let [operand, expected] = operand_and_expected(&sources, b.undefined(ty));

        let result_type = if result.is_some() { ty } else { Type::Void };
        let old = self.fenced(instruction.order, scope, || {
            let op = Op::Atomic(operation, reach);
            b.op(op, result_type, &[target, operand, expected])
        });
        if let Some(result) = result {
            b.effect(Op::Poll, &[]);
            self.registers.write(result, old);
        }
        Ok(())
    }

    pub(super) fn lift_fence(&self, instruction: &Instruction) -> Lifted {
        self.fenced(instruction.order, instruction.scope, || Ok(()))
    }

    /// Does `access` between the fences that its order needs.
    pub(super) fn fenced<T>(
        &self,
        order: MemoryOrder,
        scope: MemoryScope,
        access: impl FnOnce() -> T,
    ) -> T {
        let b = self.builder;
        let fence = |half: MemoryOrder, system_fence: Op| {
            if order != MemoryOrder::Relaxed && scope as u8 >= MemoryScope::WorkGroup as u8 {
                // Stores leave in order, but a load could pass one, before or after the access.
                b.effect(Op::MemoryBarrier, &[]);
            }
            let has_half = order == half || order == MemoryOrder::AcquireRelease;
            if has_half && scope == MemoryScope::System {
                b.effect(system_fence, &[]);
            }
        };
        fence(MemoryOrder::Release, Op::Release);
        let result = access();
        fence(MemoryOrder::Acquire, Op::Acquire);
        result
    }
}
