//! Algebraic simplification, applied to each instruction as it is made.

use super::{Editor, Op, Order, Relation, Type, Value, Values};

/// A number with more low bits that are zero is more likely a field of bits than a scaled index.
const MAX_INDEX_SHIFT: u32 = 12;

/// The result of `op` on constants of type `ty`.
pub(crate) fn evaluate(op: Op, ty: Type, a: u64, b: u64) -> Option<u64> {
    let count = b % u64::from(ty.bits());
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHighUnsigned => (a * b) >> 32,
        Op::MulHighSigned => ((ty.signed(a) * ty.signed(b)) >> 32) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr => a >> count,
        Op::Sar => (ty.signed(a) >> count) as u64,
        Op::LeadingZeros => (a.leading_zeros() - (64 - ty.bits())).into(),
        Op::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        Op::SignExtend(bits) => ((a as i64) << (64 - bits) >> (64 - bits)) as u64,
        Op::Compare(relation, Order::Unsigned) => truth(relation.holds(a.cmp(&b))),
        Op::Compare(relation, Order::Signed) => {
            truth(relation.holds(ty.signed(a).cmp(&ty.signed(b))))
        }
        Op::Pair => a | b << 32,
        Op::High => a >> 32,
        Op::Low | Op::Ballot => a,
        // Any other mask is not the same in every lane, as a constant must be.
        Op::LaneMask if a == 0 || a == Type::Bool.ones() => a,
        Op::WavefrontMask if a == Type::Bool.ones() => a,
        _ => return None,
    })
}

fn truth(holds: bool) -> u64 {
    if holds { Type::Bool.ones() } else { 0 }
}

impl Editor {
    /// A simpler way to get the result of `op`, if there is one.
    pub(super) fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        match *args {
            [a] => self.fold_unary(op, ty, a),
            [a, b] => self.fold_binary(op, ty, a, b),
            [condition, a, b] if op == Op::Select => self.fold_select(ty, condition, a, b),
            _ => None,
        }
    }

    /// Where arithmetic meets an undefined value, zero is as good as any.
    fn known(&self, value: Value) -> Option<u64> {
        match self.function[value].op {
            Op::Const(bits) => Some(bits),
            Op::Undefined => Some(0),
            _ => None,
        }
    }

    fn possibly_set(&self, value: Value) -> u64 {
        !self.function[value].known_zero
    }

    fn op_constant(&mut self, op: Op, a: Value, b: u64) -> Value {
        let ty = self.function[a].ty;
        let is_shift = matches!(op, Op::Shl | Op::Shr | Op::Sar);
        let b = self
            .function
            .constant(if is_shift { Type::Word } else { ty }, b);
        self.op(op, ty, &[a, b])
    }

    fn not(&mut self, a: Value) -> Value {
        self.op_constant(Op::Xor, a, u64::MAX)
    }

    fn fold_unary(&mut self, op: Op, ty: Type, a: Value) -> Option<Value> {
        let source = &self.function[a];
        if let Some(bits) = self.known(a).and_then(|a| evaluate(op, source.ty, a, 0)) {
            return Some(self.function.constant(ty, bits));
        }
        match (op, source.op) {
            (Op::Low, Op::Pair) | (Op::Ballot, Op::LaneMask) | (Op::LaneMask, Op::Ballot) => {
                Some(source.args[0])
            }
            (Op::High, Op::Pair) => Some(source.args[1]),
            (Op::SignExtend(bits), _) if self.possibly_set(a) >> (bits - 1) == 0 => Some(a),
            (Op::TrailingZeros, Op::WavefrontMask) => Some(self.function.constant(ty, 0)),
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let left = self.known(a);
        let right = self.known(b);
        if let (Some(left), Some(right)) = (left, right) {
            let bits = evaluate(op, self.function[a].ty, left, right)?;
            return Some(self.function.constant(ty, bits));
        }
        match (op, left, right) {
            (Op::Compare(relation, order), Some(_), _) => {
                Some(self.op(Op::Compare(relation.swapped(), order), ty, &[b, a]))
            }
            (_, Some(_), _) if op.is_commutative() => Some(self.op(op, ty, &[b, a])),
            (Op::Shl | Op::Shr | Op::Sar, Some(0), _) => Some(self.function.constant(ty, 0)),
            (Op::ReadLane | Op::Shuffle, Some(_), _) => Some(a),
            (Op::Shuffle, ..) if self.function[b].op == Op::LaneId => Some(a),
            (Op::Pair, ..) => self.fold_pair(a, b),
            (Op::Compare(_, Order::Float), ..) => None,
            (Op::Compare(relation, order), _, Some(right)) => {
                self.fold_comparison(relation, order, a, right)
            }
            (Op::Shl | Op::Shr | Op::Sar, _, Some(count)) => self.fold_shift(op, ty, a, count),
            (Op::And | Op::Or | Op::Xor, _, Some(right)) => self.fold_logic(op, ty, a, right),
            (_, _, Some(right)) => self.fold_arithmetic(op, ty, a, right),
            _ => self.fold_variables(op, ty, a, b),
        }
    }

    fn fold_pair(&mut self, low: Value, high: Value) -> Option<Value> {
        let low = &self.function[low];
        let high = &self.function[high];
        (low.op == Op::Low && high.op == Op::High && low.args == high.args).then(|| low.args[0])
    }

    fn fold_arithmetic(&mut self, op: Op, ty: Type, a: Value, b: u64) -> Option<Value> {
        let sum = self.function.with_constant(a, Op::Add);
        Some(match (op, b, sum) {
            (Op::Add, 0, _) | (Op::Mul, 1, _) => a,
            (Op::Mul | Op::MulHighSigned | Op::MulHighUnsigned, 0, _) => {
                self.function.constant(ty, 0)
            }
            (Op::Sub, ..) => self.op_constant(Op::Add, a, b.wrapping_neg()),
            (Op::Add, _, Some((x, addend))) => self.op_constant(op, x, addend.wrapping_add(b)),
            (Op::Mul, ..) if b.is_power_of_two() => {
                self.op_constant(Op::Shl, a, b.trailing_zeros().into())
            }
            (Op::Mul, _, Some((x, addend))) => {
                let product = self.op_constant(op, x, b);
                self.op_constant(Op::Add, product, addend.wrapping_mul(b))
            }
            (Op::MulHighUnsigned, ..) if b.is_power_of_two() && b > 1 => {
                self.op_constant(Op::Shr, a, (32 - b.trailing_zeros()).into())
            }
            _ => return None,
        })
    }

    fn fold_logic(&mut self, op: Op, ty: Type, a: Value, b: u64) -> Option<Value> {
        let set = self.possibly_set(a);
        if let Some((x, first)) = self.function.with_constant(a, op) {
            return Some(self.op_constant(op, x, evaluate(op, ty, first, b)?));
        }
        Some(match (op, self.function[a].op) {
            (Op::Or | Op::Xor, _) if b == 0 => a,
            (Op::And, _) if set & !b == 0 => a,
            (Op::And, _) if set & b == 0 => self.function.constant(ty, 0),
            (Op::Or, _) if set & !b == 0 => self.function.constant(ty, b),
            // Compilers write `2 * i + 1` so, which would hide a stride and an offset.
            (Op::Or, _)
                if ty == Type::Word && b < 1 << set.trailing_zeros().min(MAX_INDEX_SHIFT) =>
            {
                self.op_constant(Op::Add, a, b)
            }
            (Op::Xor, Op::Compare(relation, order)) if order != Order::Float => {
                let args = self.function[a].args.clone();
                self.op(Op::Compare(relation.negated(), order), ty, &args)
            }
            (Op::And, Op::Shr) => {
                let (inner, count) = self.function.with_constant(a, Op::Shr)?;
                let wider = self
                    .without_mask(inner, b << count)
                    .filter(|_| ty == Type::Word)?;
                let shifted = self.op_constant(Op::Shr, wider, count);
                self.op_constant(op, shifted, b)
            }
            (Op::And, Op::Add) => {
                // An addend that has none of the bits up to the mask's highest changes nothing.
                let (x, y) = self.function.operands_of(a, Op::Add)?;
                let is_above = |v| b.checked_shr(self.possibly_set(v).trailing_zeros()) == Some(0);
                let (kept, _) = [(x, y), (y, x)].into_iter().find(|pair| is_above(pair.1))?;
                self.op_constant(op, kept, b)
            }
            _ => return None,
        })
    }

    /// `value` without a mask in it that changes none of the bits up to the highest of `needed`.
    fn without_mask(&mut self, value: Value, needed: u64) -> Option<Value> {
        let (masked, addend) = self.function.base_and_offset(value);
        let (whole, mask) = self.function.with_constant(masked, Op::And)?;
        let is_needless = needed.checked_shr(mask.trailing_ones()) == Some(0);
        is_needless.then(|| self.op_constant(Op::Add, whole, addend))
    }

    fn fold_shift(&mut self, op: Op, ty: Type, a: Value, count: u64) -> Option<Value> {
        let width = u64::from(ty.bits());
        let set = self.possibly_set(a);
        if count >= width {
            return Some(self.op_constant(op, a, count % width));
        } else if count == 0 {
            return Some(a);
        } else if op == Op::Sar && ty.signed(set) >= 0 {
            return Some(self.op_constant(Op::Shr, a, count));
        } else if op != Op::Sar && evaluate(op, ty, set, count)? & ty.ones() == 0 {
            return Some(self.function.constant(ty, 0));
        }
        if let Some((x, first)) = self.function.with_constant(a, op) {
            return Some(self.op_constant(op, x, (first + count).min(width - 1)));
        }
        let (x, addend) = self.function.with_constant(a, Op::Add)?;
        (op == Op::Shl).then(|| {
            let shifted = self.op_constant(op, x, count);
            self.op_constant(Op::Add, shifted, addend << count)
        })
    }

    fn fold_comparison(
        &mut self,
        relation: Relation,
        order: Order,
        a: Value,
        b: u64,
    ) -> Option<Value> {
        let ty = self.function[a].ty;
        let op = Op::Compare(relation, order);
        let highest = self.possibly_set(a);
        let is_equality = matches!(relation, Relation::Eq | Relation::Ne);
        let is_bounded = order == Order::Unsigned || ty.signed(highest) >= 0;
        let at_lowest = evaluate(op, ty, 0, b)?;
        if is_equality && b & !highest != 0 {
            return Some(
                self.function
                    .constant(Type::Bool, truth(relation == Relation::Ne)),
            );
        } else if !is_equality && is_bounded && at_lowest == evaluate(op, ty, highest, b)? {
            return Some(self.function.constant(Type::Bool, at_lowest));
        }
        let inst = &self.function[a];
        let [condition, yes, no] = *inst.args.as_slice() else {
            return None;
        };
        if inst.op != Op::Select {
            return None;
        }
        let yes = evaluate(op, ty, self.function.as_constant(yes)?, b)?;
        let no = evaluate(op, ty, self.function.as_constant(no)?, b)?;
        let [yes, no] = [yes, no].map(|bits| self.function.constant(Type::Bool, bits));
        Some(self.op(Op::Select, Type::Bool, &[condition, yes, no]))
    }

    fn fold_variables(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        if a == b {
            match op {
                Op::And | Op::Or => return Some(a),
                Op::Sub | Op::Xor => return Some(self.function.constant(ty, 0)),
                Op::Compare(relation, _) => {
                    let holds = relation.holds(std::cmp::Ordering::Equal);
                    return Some(self.function.constant(ty, truth(holds)));
                }
                _ => {}
            }
        }
        match op {
            // The negative of an invariant can be hoisted with the sum's other invariants.
            Op::Sub if ty == Type::Word && self.joins_invariants(a, b) => {
                let zero = self.function.constant(ty, 0);
                let negative = self.op(Op::Sub, ty, &[zero, b]);
                Some(self.op(Op::Add, ty, &[a, negative]))
            }
            // Constants move outwards, where they merge and become offsets of accesses.
            Op::Add | Op::Sub => {
                let (x, y, addend) = match self.function.with_constant(a, Op::Add) {
                    Some((x, addend)) => (x, b, addend),
                    None => {
                        let Some((y, addend)) = self.function.with_constant(b, Op::Add) else {
                            return (op == Op::Add && ty == Type::Word)
                                .then(|| self.regroup_sum(a, b))?;
                        };
                        (a, y, evaluate(op, ty, 0, addend)?)
                    }
                };
                let inner = self.op(op, ty, &[x, y]);
                Some(self.op_constant(Op::Add, inner, addend))
            }
            Op::Shl | Op::Shr | Op::Sar => {
                let (count, mask) = self.function.with_constant(b, Op::And)?;
                (!mask % u64::from(ty.bits()) == 0).then(|| self.op(op, ty, &[a, count]))
            }
            _ => None,
        }
    }

    /// Whether `term` is computed less often than `sum`, and so is the first term of that.
    fn joins_invariants(&self, sum: Value, term: Value) -> bool {
        let first_term = |value: Value| Some(self.function.operands_of(value, Op::Add)?.0);
        let is_rarer = |value: Value| self.rank(value).1 < self.rank(sum).1;
        let mut first_terms = std::iter::successors(first_term(sum), |&it| first_term(it)).take(4);
        is_rarer(term) && first_terms.any(is_rarer)
    }

    /// Adds the terms of a short sum in one order, the cheapest first. Equal sums then look alike,
    /// and as much of one as can be is hoisted, shared or scalar.
    fn regroup_sum(&mut self, a: Value, b: Value) -> Option<Value> {
        const MOST_TERMS: usize = 5;
        let mut pending = Values::from_slice(&[b, a]);
        let mut terms = Values::new();
        while let Some(term) = pending.pop() {
            match self.function.operands_of(term, Op::Add) {
                Some(_) if terms.len() + pending.len() + 2 > MOST_TERMS => return None,
                Some((x, y)) => pending.extend([y, x]),
                None => terms.push(term),
            }
        }
        terms.sort_by_cached_key(|&term| (self.rank(term), term));
        if terms.len() == 2 || terms.last() == Some(&b) || terms.last() == Some(&a) {
            return None;
        }
        terms
            .into_iter()
            .reduce(|sum, term| self.op(Op::Add, Type::Word, &[sum, term]))
    }

    fn fold_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.known(condition) {
            return Some(if bits == 0 { b } else { a });
        } else if a == b || self.function[b].op == Op::Undefined {
            return Some(a);
        } else if self.function[a].op == Op::Undefined {
            return Some(b);
        } else if let Some((inverse, _)) = self.function.with_constant(condition, Op::Xor) {
            return Some(self.op(Op::Select, ty, &[inverse, b, a]));
        }
        (ty == Type::Bool).then(|| match (self.known(a), self.known(b)) {
            (_, Some(0)) => self.op(Op::And, ty, &[condition, a]),
            (Some(1..), _) => self.op(Op::Or, ty, &[condition, b]),
            (Some(0), _) => {
                let inverse = self.not(condition);
                self.op(Op::And, ty, &[inverse, b])
            }
            _ => {
                let difference = self.op(Op::Xor, ty, &[a, b]);
                let chosen = self.op(Op::And, ty, &[difference, condition]);
                self.op(Op::Xor, ty, &[chosen, b])
            }
        })
    }
}
