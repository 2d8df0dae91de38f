//! Atomic operations from `load_sync` and `store_sync`, which serve one request at a time.

use nyuzi_isa::LANES;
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
    /// As [`Self::lane_by_lane`], but if all lanes have the same target, their requests become one.
    pub(crate) fn combined(self, serve: impl Fn(Self, Val<'b>) -> Val<'b>) -> Val<'b> {
        let b = self.target.builder();
        let Some(neutral) = self.neutral_operand().filter(|_| b.lanes() > 1) else {
            return self.lane_by_lane(serve);
        };
        let active = b.active();
        let target = self.target.read_lane(active.ballot().trailing_zeros());
        let as_one = || {
            let totals = self.running_totals(active.select(self.operand, neutral), neutral);
            let together = Self {
                target,
                operand: in_lane(totals, b.word(LANES as u32 - 1)),
                ..self
            };
            let earlier_lanes = Self {
                operand: from_lower_lane(totals, 1, neutral),
                ..self
            };
            earlier_lanes.apply(serve(together, active.ballot()))
        };
        let targets_differ = (self.target.ne(target) & active).any();
        b.choose(
            targets_differ,
            Heat::Hot,
            || self.lane_by_lane(&serve),
            as_one,
        )
    }

    /// The operand that changes nothing, for an operation of which several can be made one.
    fn neutral_operand(self) -> Option<Val<'b>> {
        use AtomicOperation::*;
        let ones = self.operand.ty().ones();
        Some(self.operand.like(match self.operation {
            Add | Sub | Or | Xor | MaxUnsigned => 0,
            And | MinUnsigned => ones,
            MinSigned => ones >> 1,
            MaxSigned => ones ^ (ones >> 1),
            Load | Exchange | CompareExchange | WrapIncrement | WrapDecrement => return None,
        }))
    }

    /// For each lane, one operand with the effect of its own and those of all lower lanes.
    fn running_totals(self, operands: Val<'b>, neutral: Val<'b>) -> Val<'b> {
        let operation = match self.operation {
            AtomicOperation::Sub => AtomicOperation::Add,
            other => other,
        };
        let distances = (0..LANES.ilog2()).map(|step| 1 << step);
        distances.fold(operands, |totals, distance| {
            let lower = Self {
                operation,
                operand: from_lower_lane(totals, distance, neutral),
                ..self
            };
            lower.apply(totals)
        })
    }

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
        Self {
            target: in_lane(self.target, lane),
            operand: in_lane(self.operand, lane),
            expected: in_lane(self.expected, lane),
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

fn in_lane<'b>(value: Val<'b>, lane: Val<'b>) -> Val<'b> {
    let mut words = value.words().into_iter().map(|word| word.read_lane(lane));
    Val::from_words(value.ty(), &mut words)
}

/// What the lane `distance` below each has, or `otherwise` if there is none.
fn from_lower_lane<'b>(value: Val<'b>, distance: u32, otherwise: Val<'b>) -> Val<'b> {
    let lane = value.builder().lane_id();
    let mut words = value
        .words()
        .into_iter()
        .map(|it| it.shuffle(lane - distance));
    lane.ge(distance)
        .select(Val::from_words(value.ty(), &mut words), otherwise)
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
