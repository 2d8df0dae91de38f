//! Atomics, fences, and the instructions on queue indices.
//!
//! The lanes take turns. Within the agent, a word is changed by `load_sync` and `store_sync`; the
//! controller does the rest.

use hsail::{Instruction, MemoryOrder, MemoryScope, Opcode, Operand, Segment};
use nyuzi_isa::convention::{
    Atomic, AtomicOperation, AtomicTarget, QUEUE_READ_INDEX, QUEUE_WRITE_INDEX, register,
};

use super::{Lifted, Lifter, Refusal};
use crate::ir::{Access, Heat, Op, Order, Type, Val};

const WORD: Access = Access { bytes: 4, align: 4 };

/// An atomic operation of each active work-item.
#[derive(Clone, Copy)]
pub(super) struct Request<'b> {
    pub(super) operation: AtomicOperation,
    /// A device address, or the handle of a signal.
    pub(super) target: Val<'b>,
    pub(super) operand: Val<'b>,
    pub(super) expected: Val<'b>,
}

impl<'b> Request<'b> {
    /// `sources` are the instruction's own: none, the operand, or the expected value and the operand.
    pub(super) fn new(
        operation: AtomicOperation,
        target: Val<'b>,
        ty: Type,
        sources: &[Val<'b>],
    ) -> Self {
        let unused = target.builder().undefined(ty);
        Self {
            operation,
            target,
            operand: sources.last().copied().unwrap_or(unused),
            expected: if sources.len() == 2 {
                sources[0]
            } else {
                unused
            },
        }
    }

    fn of_lane(self, lane: Val<'b>) -> Self {
        let read = |value: Val<'b>| match value.ty() {
            Type::Wide => value
                .low()
                .read_lane(lane)
                .pair(value.high().read_lane(lane)),
            _ => value.read_lane(lane),
        };
        Self {
            target: read(self.target),
            operand: read(self.operand),
            expected: read(self.expected),
            ..self
        }
    }

    /// What to store in place of `old`.
    fn apply(self, old: Val<'b>) -> Val<'b> {
        let operand = self.operand;
        match self.operation {
            AtomicOperation::Load => old,
            AtomicOperation::Exchange => operand,
            AtomicOperation::CompareExchange => old.unless(old.eq(self.expected), operand),
            AtomicOperation::Add => old + operand,
            AtomicOperation::Sub => old - operand,
            AtomicOperation::And => old & operand,
            AtomicOperation::Or => old | operand,
            AtomicOperation::Xor => old ^ operand,
            AtomicOperation::MinSigned => old.min(operand, Order::Signed),
            AtomicOperation::MinUnsigned => old.min(operand, Order::Unsigned),
            AtomicOperation::MaxSigned => old.max(operand, Order::Signed),
            AtomicOperation::MaxUnsigned => old.max(operand, Order::Unsigned),
            AtomicOperation::WrapIncrement => old.lt(operand).select(old + 1, 0),
            AtomicOperation::WrapDecrement => (old - 1).min(operand, Order::Unsigned),
        }
    }
}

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

impl<'b> Lifter<'b> {
    pub(super) fn lift_atomic(&self, instruction: &Instruction) -> Lifted {
        let (b, ty) = (self.builder, super::registers::ir_type(instruction.ty));
        let is_address = |operand: &Operand| matches!(operand, Operand::Address(_));
        let position = instruction
            .operands
            .iter()
            .position(is_address)
            .unwrap_or(0);
        let (results, [Operand::Address(address), sources @ ..]) =
            instruction.operands.split_at(position)
        else {
            return Err(Refusal::Unsupported);
        };
        let (operation, offset, scope) = match instruction.opcode {
            Opcode::Atomic | Opcode::AtomicNoRet => {
                (operation_of(instruction), 0, instruction.scope)
            }
            Opcode::AddQueueWriteIndex => {
                (AtomicOperation::Add, QUEUE_WRITE_INDEX, MemoryScope::System)
            }
            Opcode::CasQueueWriteIndex => (
                AtomicOperation::CompareExchange,
                QUEUE_WRITE_INDEX,
                MemoryScope::System,
            ),
            Opcode::LdQueueWriteIndex => (
                AtomicOperation::Load,
                QUEUE_WRITE_INDEX,
                MemoryScope::System,
            ),
            Opcode::StQueueWriteIndex => (
                AtomicOperation::Exchange,
                QUEUE_WRITE_INDEX,
                MemoryScope::System,
            ),
            Opcode::LdQueueReadIndex => {
                (AtomicOperation::Load, QUEUE_READ_INDEX, MemoryScope::System)
            }
            _ => (
                AtomicOperation::Exchange,
                QUEUE_READ_INDEX,
                MemoryScope::System,
            ),
        };
        let address = self.segment_address(address, instruction.segment)? + offset;
        let target = self.device_address(address, instruction.segment, WORD);
        let sources: Vec<_> = sources
            .iter()
            .map(|source| self.registers.read(source, instruction.ty))
            .collect();
        let request = Request::new(operation, target, ty, &sources);

        let leaves_agent = scope == MemoryScope::System && instruction.segment != Segment::Group;
        let old = self.fenced(instruction.order, scope, || match (ty, operation) {
            (Type::Wide, _) => self.by_controller(AtomicTarget::Wide, request),
            _ if leaves_agent => self.by_controller(AtomicTarget::Word, request),
            (_, AtomicOperation::Load) => target.unary(Op::Load(WORD), ty),
            (_, AtomicOperation::Exchange) if results.is_empty() => {
                b.op(Op::Store(WORD), Type::Void, &[target, request.operand]);
                b.undefined(ty)
            }
            _ => self.by_reservation(request),
        });
        if let [result] = results {
            b.op(Op::Poll, Type::Void, &[]);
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
        let fence = |register: Option<u32>| {
            if order != MemoryOrder::Relaxed && scope as u8 >= MemoryScope::WorkGroup as u8 {
                // Stores leave in order, but a load could pass one, before or after the access.
                b.op(Op::MemoryBarrier, Type::Void, &[]);
            }
            if let Some(register) = register.filter(|_| scope == MemoryScope::System) {
                b.op(Op::IoRead(register), Type::Word, &[]);
            }
        };
        let has = |half: MemoryOrder| order == half || order == MemoryOrder::AcquireRelease;
        fence(has(MemoryOrder::Release).then_some(register::RELEASE));
        let result = access();
        fence(has(MemoryOrder::Acquire).then_some(register::ACQUIRE));
        result
    }

    /// Runs `serve` with the request of each active lane in turn, and gathers what it gives.
    fn lane_by_lane(
        &self,
        request: Request<'b>,
        serve: impl FnOnce(Request<'b>, Val<'b>) -> Val<'b>,
    ) -> Val<'b> {
        let b = self.builder;
        match request.operation {
            AtomicOperation::Load => {}
            AtomicOperation::Exchange | AtomicOperation::CompareExchange => {
                _ = request.operand.unary(Op::Change, Type::Void)
            }
            _ => _ = b.op(Op::Change, Type::Void, &[]),
        }
        let results = b.var_of(b.undefined(request.operand.ty()));
        b.for_each_lane(self.active(), |lane, lanes| {
            let result = serve(request.of_lane(lane), lanes);
            b.set(results, b.lane_id().eq(lane).select(result, b.get(results)));
        });
        b.get(results)
    }

    pub(super) fn by_controller(&self, target: AtomicTarget, request: Request<'b>) -> Val<'b> {
        let b = self.builder;
        let write = |register: u32, value: Val<'b>| {
            value
                .resize(Type::Word, false)
                .unary(Op::IoWrite(register), Type::Void);
            if value.ty() == Type::Wide {
                value.high().unary(Op::IoWrite(register + 4), Type::Void);
            }
        };
        // The controller cannot see a store that is still in this thread's buffer.
        b.op(Op::MemoryBarrier, Type::Void, &[]);
        self.lane_by_lane(request, |request, lanes| {
            let operation = request.operation;
            write(register::ATOMIC_TARGET, request.target);
            if operation != AtomicOperation::Load {
                write(register::ATOMIC_OPERAND, request.operand);
            }
            if operation == AtomicOperation::CompareExchange {
                write(register::ATOMIC_EXPECTED, request.expected);
            }
            let low = lanes.unary(
                Op::IoRead(Atomic { target, operation }.register()),
                Type::Word,
            );
            if target == AtomicTarget::Word {
                low
            } else {
                self.with_high_word(low)
            }
        })
    }

    /// Completes a 64-bit value of which the controller has just given the low word.
    pub(super) fn with_high_word(&self, low: Val<'b>) -> Val<'b> {
        low.pair(
            self.builder
                .op(Op::IoRead(register::HIGH_WORD), Type::Word, &[]),
        )
    }

    fn by_reservation(&self, request: Request<'b>) -> Val<'b> {
        self.lane_by_lane(request, |request, lanes| {
            self.update_word(request.target, lanes, |old| request.apply(old))
        })
    }

    /// Atomically changes the word at a uniform address, and gives its old value.
    pub(super) fn update_word(
        &self,
        address: Val<'b>,
        lanes: Val<'b>,
        change: impl FnOnce(Val<'b>) -> Val<'b>,
    ) -> Val<'b> {
        let b = self.builder;
        let old = b.var(Type::Word);
        b.repeat(|| {
            b.set(old, b.op(Op::LoadReserved, Type::Word, &[address, lanes]));
            let new = change(b.get(old));
            // Storing the same value would only end the reservations of others.
            let store = || b.op(Op::StoreConditional, Type::Word, &[address, new, lanes]);
            b.choose(new.ne(b.get(old)), Heat::Hot, store, || b.word(1))
                .eq(0)
        });
        b.get(old)
    }
}
