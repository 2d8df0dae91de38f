//! Signal instructions, and the clock that times their waits.

use hsail::{AtomicOperation as Hsail, Instruction, MemoryScope, Opcode};
use nyuzi_isa::convention::AtomicOperation;

use super::atomic::{operand_and_expected, operation_of};
use super::{Lifted, Lifter};
use crate::ir::{Op, Order, Reach, Relation, Type, Val};

/// What a wait asks of the signal's value.
fn awaited(operation: Hsail) -> Option<Relation> {
    match operation {
        Hsail::WaitEq | Hsail::WaitTimeoutEq => Some(Relation::Eq),
        Hsail::WaitNe | Hsail::WaitTimeoutNe => Some(Relation::Ne),
        Hsail::WaitLt | Hsail::WaitTimeoutLt => Some(Relation::Lt),
        Hsail::WaitGte | Hsail::WaitTimeoutGte => Some(Relation::Ge),
        _ => None,
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn clock(&self) -> Val<'b> {
        self.builder.op(Op::Clock, Type::Wide, &[])
    }

    fn signal(&self, operation: AtomicOperation, handle: Val<'b>, sources: &[Val<'b>]) -> Val<'b> {
        let b = self.builder;
        let [operand, expected] = operand_and_expected(sources, b.undefined(Type::Wide));
        b.op(
            Op::Atomic(operation, Reach::Signal),
            Type::Wide,
            &[handle, operand, expected],
        )
    }

    /// A signal has 64 bits, whatever the machine model.
    pub(super) fn lift_signal(&self, instruction: &Instruction) -> Lifted {
        let (results, rest) = instruction
            .operands
            .split_at(usize::from(instruction.opcode == Opcode::Signal));
        let handle = self.registers.read(&rest[0], hsail::Type::U64);
        let source = |operand| {
            self.registers
                .read(operand, instruction.ty)
                .resize(Type::Wide, true)
        };
        let value = self.fenced(instruction.order, MemoryScope::System, || {
            match awaited(instruction.operation) {
                Some(relation) => {
                    let timeout = rest
                        .get(2)
                        .map(|ticks| self.registers.read(ticks, hsail::Type::U64));
                    self.wait(handle, relation, source(&rest[1]), timeout)
                }
                None => {
                    let sources: Vec<_> = rest[1..].iter().map(source).collect();
                    self.signal(operation_of(instruction), handle, &sources)
                }
            }
        });
        if let [result] = results {
            self.builder.op(Op::Poll, Type::Void, &[]);
            self.registers.write(result, value);
        }
        Ok(())
    }

    fn wait(
        &self,
        handle: Val<'b>,
        relation: Relation,
        other: Val<'b>,
        timeout: Option<Val<'b>>,
    ) -> Val<'b> {
        let b = self.builder;
        let deadline = timeout.map(|ticks| (self.clock(), ticks));
        let value = b.var(Type::Wide);
        b.repeat(|| {
            b.op(Op::Poll, Type::Void, &[]);
            b.set(value, self.signal(AtomicOperation::Load, handle, &[]));
            let has_time = deadline.map_or(b.truth(true), |(start, ticks)| {
                (self.clock() - start).lt(ticks)
            });
            b.get(value)
                .compare(relation.negated(), Order::Signed, other)
                & has_time
        });
        b.get(value)
    }
}
