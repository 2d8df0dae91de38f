//! Alias analysis: whether two accesses of a wavefront may touch the same byte.
//!
//! The answer holds for any two lanes, so it is safe for code that relies on lanes being in step.

use cranelift_entity::SecondaryMap;
use nyuzi_isa::LANES;

use super::DivergenceAnalysis;
use crate::ir::{Access, Effect, Function, Op, Value};
use crate::target;

/// The pointer arguments through which alone their memory is reached, or written: those that are
/// `restrict` or `constant`. Only the first 512 bytes of arguments are covered.
#[derive(Clone, Copy, Default)]
pub(crate) struct Restricted(u64);

impl Restricted {
    fn bit(offset: u32) -> u64 {
        1u64.checked_shl(offset / 8).unwrap_or(0)
    }

    fn contains(self, offset: u32) -> bool {
        self.0 & Self::bit(offset) != 0
    }
}

/// From the arguments' offsets.
impl FromIterator<u32> for Restricted {
    fn from_iter<I: IntoIterator<Item = u32>>(offsets: I) -> Self {
        Self(offsets.into_iter().fold(0, |all, it| all | Self::bit(it)))
    }
}

/// What a word points into.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Base {
    /// Nothing is known yet.
    #[default]
    Unknown,
    /// It comes from no address that is known.
    None,
    /// What the argument at this offset points to.
    Argument(u32),
    Group,
    Stack,
    Anywhere,
}

impl Base {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, base) | (base, Self::Unknown) => base,
            _ if self == other => self,
            _ => Self::Anywhere,
        }
    }
}

pub(crate) struct Aliasing<'f> {
    function: &'f Function,
    analysis: &'f DivergenceAnalysis<'f>,
    restricted: Restricted,
    bases: SecondaryMap<Value, Base>,
}

impl<'f> Aliasing<'f> {
    pub(crate) fn of(
        function: &'f Function,
        analysis: &'f DivergenceAnalysis<'f>,
        restricted: Restricted,
    ) -> Self {
        let mut found = Self {
            function,
            analysis,
            restricted,
            bases: SecondaryMap::new(),
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in analysis.layout.blocks() {
                for &value in &function[block].insts {
                    found.bases[value] = found.transfer(value);
                }
                for edge in function[block].terminator.edges() {
                    for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                        let met = found.bases[param].meet(found.base(arg));
                        changed |= std::mem::replace(&mut found.bases[param], met) != met;
                    }
                }
            }
        }
        found
    }

    fn base(&self, value: Value) -> Base {
        match self.function[value].op {
            Op::Const(_) | Op::Undefined => Base::None,
            _ => self.bases[value],
        }
    }

    fn transfer(&self, value: Value) -> Base {
        let inst = &self.function[value];
        let base = |index: usize| self.base(inst.args[index]);
        match inst.op {
            Op::ArgumentTarget(offset, _) => Base::Argument(offset),
            op if target::is_group_base(op) => Base::Group,
            op if target::is_stack_base(op) => Base::Stack,
            Op::MultipleOf(_) => base(0),
            Op::Select => base(1).meet(base(2)),
            Op::Add | Op::Sub if base(1) == Base::None => base(0),
            Op::Add if base(0) == Base::None => base(1),
            Op::Load(_) | Op::ConstantLoad | Op::Compare(..) => Base::None,
            _ if (0..inst.args.len()).all(|index| base(index) == Base::None) => Base::None,
            _ => Base::Anywhere,
        }
    }

    /// The address and the size of a load or a store that is not volatile.
    pub(crate) fn plain_access(&self, value: Value) -> Option<(Value, Access)> {
        match self.function[value].op {
            Op::Load(access) | Op::Store(access) if !access.is_volatile => {
                Some((self.function[value].args[0], access))
            }
            _ => None,
        }
    }

    /// Whether no access may move past `value`, and any load may give something else after it.
    pub(crate) fn is_fence(&self, value: Value) -> bool {
        match self.function[value].op {
            Op::Load(access) | Op::Store(access) => access.is_volatile,
            // What `stencil` and atomics leave reads memory that is not known here.
            Op::BlockLoad(_) | Op::ScalarLoad(_) => true,
            Op::AllActive => false,
            op => op.effect() == Effect::Writes,
        }
    }

    /// Both must be [plain accesses](Self::plain_access), and one a store.
    pub(crate) fn may_overlap(&self, first: Value, second: Value) -> bool {
        let (Some(first), Some(second)) = (self.plain_access(first), self.plain_access(second))
        else {
            return true;
        };
        let are_apart = match (self.base(first.0), self.base(second.0)) {
            (Base::Argument(one), Base::Argument(other)) => {
                one != other && (self.restricted.contains(one) || self.restricted.contains(other))
            }
            (Base::Group, Base::Stack | Base::Argument(_))
            | (Base::Stack, Base::Group | Base::Argument(_))
            | (Base::Argument(_), Base::Group | Base::Stack) => true,
            _ => false,
        };
        !are_apart && !self.miss_each_other(first, second)
    }

    /// Whether two addresses differ by a constant at which no two lanes' accesses meet.
    fn miss_each_other(&self, first: (Value, Access), second: (Value, Access)) -> bool {
        let (base, offset) = self.function.base_and_offset(first.0);
        let (other_base, other_offset) = self.function.base_and_offset(second.0);
        let Some(stride) = self.stride(base).filter(|_| base == other_base) else {
            return false;
        };
        let distance = other_offset.wrapping_sub(offset) as i32;
        let meeting = 1 - i32::from(second.1.bytes)..i32::from(first.1.bytes);
        let mut lanes_apart = 1 - LANES as i32..LANES as i32;
        !lanes_apart.any(|it| meeting.contains(&stride.wrapping_mul(it).wrapping_add(distance)))
    }

    /// Whether each lane can read back what it has written by `store`.
    pub(crate) fn keeps_lanes_apart(&self, store: Value) -> bool {
        let &[address, value] = self.function[store].args.as_slice() else {
            return false;
        };
        match self.stride(address) {
            Some(0) => self.stride(value) == Some(0),
            Some(stride) => (4..1 << 24).contains(&stride.unsigned_abs()),
            None => false,
        }
    }

    /// What each lane adds to `value`, wherever that is used.
    fn stride(&self, value: Value) -> Option<i32> {
        let stride = self.analysis.divergence(value).stride()?;
        (!self.analysis.is_of_divergent_loop(value)).then_some(stride as i32)
    }
}
