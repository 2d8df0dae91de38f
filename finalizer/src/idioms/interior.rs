//! The pass `interior`: gives the wavefronts in the interior of a grid code of their own.
//!
//! ```text
//!                                     branch <lanes are whole, and x > 0>, inner, border
//! i = select <x - 1 < 0>, 0, x - 1 ►  inner:  load x - 1
//! load i                              border: <the code as it was>
//! ```
//!
//! A filter clamps or guards the index of each tap, but only at the border does that change anything.
//! A clamped index is not strided, so on Nyuzi its load is a gather of 21 cycles. In the interior's
//! copy of the kernel nothing is compared, all lanes are known to be active, and loads are block loads.

use cranelift_entity::SecondaryMap;
use nyuzi_isa::LANES;
use rustc_hash::FxHashMap;

use crate::analysis::{Divergence, DivergenceAnalysis};
use crate::ir::Copier;
use crate::ir::{
    Aliases, Builder, Effect, Function, Heat, Location, Op, Order, Relation, Type, Val, Value,
};

/// The test costs three instructions for each index that has limits.
const MAX_INDICES: usize = 6;
/// The longest chain of instructions that the test repeats.
const MAX_DEPTH: u8 = 12;
/// An interior index lies from 0 to below this, where no sum wraps and signs do not matter.
const INDEX_END: u32 = 1 << 30;
/// Bounds the offsets and strides, for the same reason.
const MAX_OFFSET: u32 = 1 << 16;
/// A constant below this is taken for a lower limit, and any other bound for an upper one.
const SMALL_BOUND: i32 = 32;

/// In the interior `index + offset` has this relation to `bound`, which settles `comparison`.
#[derive(Clone, Copy)]
struct Limit {
    index: Value,
    stride: u32,
    offset: i32,
    relation: Relation,
    order: Order,
    bound: Value,
    comparison: Value,
    outcome: bool,
    /// Whether the comparison chooses between an index and something uniform.
    clamps: bool,
}

/// The function's loops must be canonical.
pub(crate) fn separate_interior(function: &mut Function) -> bool {
    let Ok(analysis) = DivergenceAnalysis::of(function) else {
        return false;
    };
    let mut limits = find_limits(function, &analysis);
    let mut order = analysis.layout.blocks().to_vec();
    limits.sort_by_key(|limit| (limit.index, limit.offset));
    // A lone guard, such as that of the grid's end, is no sign of a border.
    let marks_border = |of_index: &&[Limit]| {
        let is_clamped = of_index.iter().any(|limit| limit.clamps);
        is_clamped || of_index[0].offset != of_index[of_index.len() - 1].offset
    };
    let by_index = limits.chunk_by(|a, b| a.index == b.index);
    let by_index: Vec<_> = by_index.filter(marks_border).collect();
    if by_index.len() > MAX_INDICES || by_index.iter().all(|limits| limits[0].stride == 0) {
        return false;
    }
    let interior = function.add_block(Heat::Hot);
    function[interior] = std::mem::take(&mut function[Function::ENTRY]);
    order[0] = interior;

    let copier = Copier::new(
        std::mem::take(function),
        &order,
        [order.as_slice()].into_iter(),
    );
    let border = copier.copy(&order, Heat::Aside)[&interior];
    let b = &copier.builder;
    b.switch_to(Function::ENTRY);
    let mut repeated = FxHashMap::default();
    let mut aliases = Aliases::default();
    let mut is_inside = b.active().ballot().eq(0xffff);
    for limits in by_index {
        is_inside = is_inside & lies_inside(limits, |value| repeat(b, value, &mut repeated));
        for limit in limits {
            aliases.insert(limit.comparison, b.truth(limit.outcome).value());
        }
    }
    b.branch(is_inside, interior, border);
    *function = copier.builder.finish();
    let all_active = function.make(Op::AllActive, Type::Void, &[], Location::default());
    function[interior].insts.insert(0, all_active);
    aliases.apply(function, &order);
    true
}

/// Whether the limits of one index, sorted by offset, hold in all lanes.
fn lies_inside<'b>(limits: &[Limit], mut compute: impl FnMut(Value) -> Val<'b>) -> Val<'b> {
    let first = limits[0];
    let last = limits[limits.len() - 1];
    let index = compute(first.index);
    let lowest = index.read_lane(index.like(0)) + first.offset;
    let span = last.offset.abs_diff(first.offset) + first.stride * (LANES as u32 - 1);
    let mut start = index.like(0);
    let mut end = index.like(INDEX_END);
    let mut seen = Vec::new();
    for limit in limits {
        let key = (limit.bound, limit.relation, limit.order);
        if seen.contains(&key) {
            continue;
        }
        seen.push(key);
        let bound = compute(limit.bound).min(INDEX_END, limit.order);
        match limit.relation {
            Relation::Ge => start = start.max(bound, Order::Signed),
            Relation::Gt => start = start.max(bound + 1, Order::Signed),
            Relation::Le => end = end.min(bound + 1, Order::Signed),
            _ => end = end.min(bound, Order::Signed),
        }
    }
    let room = end.max(0, Order::Signed) - start - span;
    (lowest - start).lt(room.max(0, Order::Signed))
}

/// What is known of a value at the start of the kernel.
#[derive(Clone, Copy, Default)]
struct Origin {
    /// How long its chain of instructions is, if it can be computed there.
    depth: Option<u8>,
    follows_ids: bool,
    /// What it equals in the interior, if it is a clamp.
    unclamped: Option<Value>,
}

struct Search<'f> {
    function: &'f Function,
    analysis: &'f DivergenceAnalysis<'f>,
    origins: SecondaryMap<Value, Origin>,
}

fn find_limits(function: &Function, analysis: &DivergenceAnalysis<'_>) -> Vec<Limit> {
    let mut search = Search {
        function,
        analysis,
        origins: SecondaryMap::new(),
    };
    let mut limits: FxHashMap<Value, Limit> = FxHashMap::default();
    let blocks = analysis.layout.blocks().iter();
    for &value in blocks.flat_map(|&block| &function[block].insts) {
        search.origins[value] = search.origin(value);
        if let Some(limit) = search.limit(value, None) {
            limits.insert(value, limit);
        } else if let Some((limit, kept)) = search.clamp(value) {
            // Two clamps may read one comparison in opposite ways.
            let known = limits.get(&limit.comparison).filter(|known| known.clamps);
            if known.is_none_or(|known| known.outcome == limit.outcome) {
                limits.insert(limit.comparison, limit);
                search.origins[value].unclamped = Some(kept);
            }
        }
    }
    let mut limits: Vec<_> = limits.into_values().collect();
    limits.sort_by_key(|limit| limit.comparison);
    limits
}

impl Search<'_> {
    fn depth(&self, value: Value) -> Option<u8> {
        let is_literal = self.function[value].op.is_literal();
        self.origins[value].depth.or(is_literal.then_some(0))
    }

    fn origin(&self, value: Value) -> Origin {
        let inst = &self.function[value];
        let mut args = inst.args.iter().copied();
        let is_id = matches!(inst.op, Op::Wavefront(_) | Op::LaneId);
        let follows_ids = is_id || args.clone().any(|arg| self.origins[arg].follows_ids);
        let depth = args.try_fold(1, |depth: u8, arg| Some(depth.max(self.depth(arg)? + 1)));
        Origin {
            depth: depth.filter(|&depth| depth <= MAX_DEPTH && inst.op.effect() == Effect::Pure),
            follows_ids,
            unclamped: None,
        }
    }

    /// What `value` is in the interior and its stride there, if it moves with the work-item.
    fn as_index(&self, value: Value) -> Option<(Value, u32)> {
        let value = self.origins[value].unclamped.unwrap_or(value);
        let stride = self.analysis.divergence(value).stride()?;
        (self.origins[value].follows_ids && stride <= MAX_OFFSET).then_some((value, stride))
    }

    /// Whether `value` can bound an index of this stride.
    fn is_bound(&self, value: Value, stride: u32) -> bool {
        let stands_still = stride > 0 || !self.origins[value].follows_ids;
        self.analysis.divergence(value) == Divergence::UNIFORM && stands_still
    }

    /// The limit that gives a comparison this outcome; without one, the likelier limit.
    fn limit(&self, comparison: Value, outcome: Option<bool>) -> Option<Limit> {
        let inst = &self.function[comparison];
        let Op::Compare(relation, order @ (Order::Signed | Order::Unsigned)) = inst.op else {
            return None;
        };
        let a = inst.args[0];
        let b = inst.args[1];
        let readings = [(a, relation, b), (b, relation.swapped(), a)];
        let (index, stride, relation, bound) =
            readings.into_iter().find_map(|(tested, relation, bound)| {
                let (index, stride) = self.as_index(tested)?;
                self.depth(index).and(self.depth(bound))?;
                (self.is_bound(bound, stride)).then_some((index, stride, relation, bound))
            })?;
        let constant = self.function.as_constant(bound);
        let is_low = constant.is_some_and(|bits| (bits as i32) < SMALL_BOUND);
        let likely = match relation {
            Relation::Eq | Relation::Ne => relation == Relation::Ne,
            _ => is_low == matches!(relation, Relation::Gt | Relation::Ge),
        };
        let holds = outcome.unwrap_or(likely);
        let (relation, order) = match if holds { relation } else { relation.negated() } {
            Relation::Eq => return None,
            Relation::Ne if is_low => (Relation::Gt, Order::Signed),
            Relation::Ne => (Relation::Lt, Order::Unsigned),
            relation => (relation, order),
        };
        let (index, offset) = self.function.base_and_offset(index);
        let offset = offset as i32;
        (offset.unsigned_abs() <= MAX_OFFSET).then_some(Limit {
            index,
            stride,
            offset,
            relation,
            order,
            bound,
            comparison,
            outcome: holds,
            clamps: outcome.is_some(),
        })
    }

    /// If `value` is an index or else a bound, the limit under which it is the index, and that index.
    fn clamp(&self, value: Value) -> Option<(Limit, Value)> {
        let inst = &self.function[value];
        let (Op::Select, &[comparison, yes, no]) = (inst.op, inst.args.as_slice()) else {
            return None;
        };
        let readings = [(yes, no, true), (no, yes, false)];
        readings.into_iter().find_map(|(kept, bound, outcome)| {
            let (kept, stride) = self.as_index(kept)?;
            let limit = self.limit(comparison, Some(outcome))?;
            let is_tested = match stride {
                0 => self.function.base_and_offset(kept).0 == limit.index,
                _ => limit.stride > 0,
            };
            (is_tested && self.is_bound(bound, stride)).then_some((limit, kept))
        })
    }
}

/// Computes a pure value again, in the current block.
pub(super) fn repeat<'b>(
    b: &'b Builder,
    value: Value,
    repeated: &mut FxHashMap<Value, Val<'b>>,
) -> Val<'b> {
    let inst = b.with_function(|function| function[value].clone());
    if inst.op.is_literal() {
        return b.val(value);
    } else if let Some(&known) = repeated.get(&value) {
        return known;
    }
    let args: Vec<_> = inst
        .args
        .iter()
        .map(|&arg| repeat(b, arg, repeated))
        .collect();
    b.set_location(inst.location);
    *repeated
        .entry(value)
        .or_insert(b.op(inst.op, inst.ty, &args))
}
