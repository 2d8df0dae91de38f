//! Sets of types, named for the instruction table.

use crate::model::Type::{self, *};

/// One bit for each code of a type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypeSet(u128);

pub(super) const fn of(types: &[Type]) -> TypeSet {
    match types {
        [] => TypeSet(0),
        [first, rest @ ..] => TypeSet(1 << first.code() | of(rest).0),
    }
}

impl TypeSet {
    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn contains(self, ty: Type) -> bool {
        self.0 >> ty.code() & 1 != 0
    }

    /// The type with the lowest code.
    pub(crate) fn first(self) -> Type {
        Type::from_code(self.0.trailing_zeros() as u16).unwrap_or_default()
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Type> {
        Type::ALL
            .iter()
            .copied()
            .filter(move |&ty| self.contains(ty))
    }
}

pub(super) const UNTYPED: TypeSet = of(&[Type::None]);
pub(super) const UNSIGNED: TypeSet = of(&[U32, U64]);
pub(super) const SIGNED: TypeSet = of(&[S32, S64]);
pub(super) const INTEGER: TypeSet = UNSIGNED.or(SIGNED);
pub(super) const FLOAT: TypeSet = of(&[F16, F32, F64]);
pub(super) const NUMBER: TypeSet = INTEGER.or(FLOAT);
pub(super) const ANY_NUMBER: TypeSet = NUMBER.or(of(&[U8, U16, S8, S16]));
pub(super) const BITS: TypeSet = of(&[B32, B64]);
pub(super) const LOGICAL: TypeSet = BITS.or(of(&[B1]));
pub(super) const REGISTER_BITS: TypeSet = LOGICAL.or(of(&[B128]));
pub(super) const PACKED_UNSIGNED: TypeSet =
    of(&[U8x4, U8x8, U8x16, U16x2, U16x4, U16x8, U32x2, U32x4, U64x2]);
pub(super) const PACKED_SIGNED: TypeSet =
    of(&[S8x4, S8x8, S8x16, S16x2, S16x4, S16x8, S32x2, S32x4, S64x2]);
pub(super) const PACKED_FLOAT: TypeSet = of(&[F16x2, F16x4, F16x8, F32x2, F32x4, F64x2]);
pub(super) const PACKED: TypeSet = PACKED_UNSIGNED.or(PACKED_SIGNED).or(PACKED_FLOAT);
/// The packed types of 32 and 64 bits.
pub(super) const PACKED_SHORT: TypeSet = of(&[
    U8x4, U8x8, U16x2, U16x4, U32x2, S8x4, S8x8, S16x2, S16x4, S32x2, F16x2, F16x4, F32x2,
]);
pub(super) const INTEGERS: TypeSet = INTEGER.or(PACKED_UNSIGNED).or(PACKED_SIGNED);
pub(super) const FLOATS: TypeSet = FLOAT.or(PACKED_FLOAT);
pub(super) const SIGNAL: TypeSet = of(&[Sig32, Sig64]);
pub(super) const IMAGE: TypeSet = of(&[RoImg, WoImg, RwImg]);
pub(super) const OPAQUE: TypeSet = SIGNAL.or(IMAGE).or(of(&[Samp]));
pub(super) const STORABLE: TypeSet = ANY_NUMBER.or(OPAQUE).or(of(&[B128]));
pub(super) const CHANNEL: TypeSet = of(&[U32, S32, F32, F16]);
