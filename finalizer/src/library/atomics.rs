//! Atomic operations from `load_sync` and `store_sync`, which serve one lane at a time.

use nyuzi_isa::convention::AtomicOperation;

use crate::ir::{Heat, Op, Order, Type, Val};

/// An atomic operation of each active work-item.
#[derive(Clone, Copy)]
pub(crate) struct Request<'b> {
    pub(crate) operation: AtomicOperation,
    /// A device address, or the handle of a signal.
    pub(crate) target: Val<'b>,
    pub(crate) operand: Val<'b>,
    pub(crate) expected: Val<'b>,
}

impl<'b> Request<'b> {
    /// Runs `serve` with the request of each active lane in turn, and gathers what it gives.
    /// `serve` also gets the lanes that are left, of which its own is the first.
    pub(crate) fn lane_by_lane(self, serve: impl FnOnce(Self, Val<'b>) -> Val<'b>) -> Val<'b> {
        let b = self.target.builder();
        let results = b.var_of(b.undefined(self.operand.ty()));
        b.for_each_lane(b.active(), |lane, lanes| {
            let result = serve(self.of_lane(lane), lanes);
            b.set(results, b.lane_id().eq(lane).select(result, b.get(results)));
        });
        b.get(results)
    }

    fn of_lane(self, lane: Val<'b>) -> Self {
        let read = |value: Val<'b>| {
            let mut words = value.words().into_iter().map(|word| word.read_lane(lane));
            Val::from_words(value.ty(), &mut words)
        };
        Self {
            target: read(self.target),
            operand: read(self.operand),
            expected: read(self.expected),
            ..self
        }
    }

    /// What to store in place of `old`.
    pub(crate) fn apply(self, old: Val<'b>) -> Val<'b> {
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

/// Atomically changes the word at a uniform address, and gives its old value.
pub(crate) fn update_word<'b>(
    address: Val<'b>,
    lanes: Val<'b>,
    change: impl FnOnce(Val<'b>) -> Val<'b>,
) -> Val<'b> {
    let b = address.builder();
    let old = b.var(Type::Word);
    b.repeat(|| {
        b.set(old, b.op(Op::LoadReserved, Type::Word, &[address, lanes]));
        let new = change(b.get(old));
        let store = || b.op(Op::StoreConditional, Type::Word, &[address, new, lanes]);
        // Storing the same value would only end the reservations of others.
        let is_done = b.choose(new.ne(b.get(old)), Heat::Hot, store, || b.word(1));
        is_done.eq(0)
    });
    b.get(old)
}
