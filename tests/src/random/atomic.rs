//! Atomic instructions, and what each operation leaves in memory.

use super::program::Access;
use super::types::{Operand, Register, Type};

#[derive(Clone, Debug)]
pub(super) struct Atomic {
    pub(super) update: Update,
    pub(super) order: &'static str,
    pub(super) scope: &'static str,
    pub(super) access: Access,
    pub(super) result: Option<Register>,
    pub(super) sources: Vec<Operand>,
    /// Whether other work-items may update the same place. The result then depends on their order.
    pub(super) is_contended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Update {
    Add,
    And,
    Cas,
    Exch,
    Ld,
    Max,
    Min,
    Or,
    St,
    Sub,
    WrapDec,
    WrapInc,
    Xor,
}

impl Update {
    /// Those that leave the same value in any order, given one limit for the wrapping ones.
    pub(super) const COMMUTING: [Self; 9] = {
        use Update::*;
        [Add, And, Max, Min, Or, Sub, WrapDec, WrapInc, Xor]
    };
    pub(super) const ORDERED: [Self; 4] = [Self::Cas, Self::Exch, Self::Ld, Self::St];

    pub(super) fn apply(self, ty: Type, old: u64, sources: &[u64]) -> u64 {
        let old = ty.number(old);
        let source = |index: usize| ty.number(sources[index]);
        ty.wrap(match self {
            Self::Add => old + source(0),
            Self::And => old & source(0),
            Self::Cas if old == source(0) => source(1),
            Self::Cas | Self::Ld => old,
            Self::Exch | Self::St => source(0),
            Self::Max => old.max(source(0)),
            Self::Min => old.min(source(0)),
            Self::Or => old | source(0),
            Self::Sub => old - source(0),
            Self::WrapDec if old == 0 || old > source(0) => source(0),
            Self::WrapDec => old - 1,
            Self::WrapInc if old >= source(0) => 0,
            Self::WrapInc => old + 1,
            Self::Xor => old ^ source(0),
        })
    }
}
