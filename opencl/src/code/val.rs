//! Values whose operators write the instructions that compute them.

use std::ops;

use hsail::build::{Mnemonic, Operation, VirtualRegister};
use hsail::{Compare, Opcode, RegisterKind, Rounding, Type, VariableId};

use super::{Code, Operand};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Register(VirtualRegister),
    Constant(u64),
}

/// A register or constant of type `b1`, a float type, or an integer type of 32 or 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Val<'c> {
    code: &'c Code,
    ty: Type,
    source: Source,
}

/// A value, or a number that takes the type of the value beside it.
pub(crate) trait Like<'c>: Copy {
    fn like(self, other: Val<'c>) -> Val<'c>;
}

impl<'c> Like<'c> for Val<'c> {
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<'c> Like<'c> for f64 {
    fn like(self, other: Val<'c>) -> Val<'c> {
        let bits = match other.ty {
            Type::F64 => self.to_bits(),
            _ => (self as f32).to_bits().into(),
        };
        other.code.constant(other.ty, bits)
    }
}

macro_rules! integers_are_bits {
    ($($integer:ty),*) => {$(
        impl<'c> Like<'c> for $integer {
            fn like(self, other: Val<'c>) -> Val<'c> {
                other.code.constant(other.ty, i128::from(self) as u64)
            }
        }
    )*};
}
integers_are_bits!(i32, u32, i64, u64);

impl Code {
    /// The constant with the low bits of `bits`.
    pub(crate) fn constant(&self, ty: Type, bits: u64) -> Val<'_> {
        let source = Source::Constant(bits & u64::MAX >> (64 - ty.bits()));
        Val {
            code: self,
            ty,
            source,
        }
    }
}

impl From<Val<'_>> for Operand {
    fn from(value: Val<'_>) -> Self {
        match value.source {
            Source::Register(register) => Self::Register(register),
            Source::Constant(bits) => Self::Constant(bits),
        }
    }
}

macro_rules! comparisons {
    ($($name:ident => $relation:ident),*) => {$(
        pub(crate) fn $name(self, other: impl Like<'c>) -> Self {
            self.compare(Compare::$relation, other)
        }
    )*};
}

impl<'c> Val<'c> {
    pub(crate) fn in_register(code: &'c Code, ty: Type, register: VirtualRegister) -> Self {
        Self {
            code,
            ty,
            source: Source::Register(register),
        }
    }

    pub(crate) fn code(self) -> &'c Code {
        self.code
    }

    pub(crate) fn ty(self) -> Type {
        self.ty
    }

    /// The bits of its register.
    pub(crate) fn width(self) -> u32 {
        RegisterKind::holding(self.ty).bits()
    }

    pub(crate) fn register(self) -> Option<VirtualRegister> {
        match self.source {
            Source::Register(register) => Some(register),
            Source::Constant(_) => None,
        }
    }

    pub(crate) fn as_constant(self) -> Option<u64> {
        match self.source {
            Source::Register(_) => None,
            Source::Constant(bits) => Some(bits),
        }
    }

    /// A constant of its type.
    pub(crate) fn number(self, number: impl Like<'c>) -> Self {
        number.like(self)
    }

    /// The same bits as another type of the same register.
    pub(crate) fn view(self, ty: Type) -> Self {
        self.as_constant()
            .map_or(Self { ty, ..self }, |bits| self.code.constant(ty, bits))
    }

    pub(crate) fn unsigned(self) -> Self {
        match self.width() {
            1 => self,
            32 => self.view(Type::U32),
            _ => self.view(Type::U64),
        }
    }

    pub(crate) fn signed(self) -> Self {
        self.view(if self.width() == 64 {
            Type::S64
        } else {
            Type::S32
        })
    }

    /// An integer as another type of integer. Its own type says how it is extended.
    pub(crate) fn resize(self, ty: Type) -> Self {
        match self.as_constant() {
            Some(bits) if self.ty == Type::S32 => self.code.constant(ty, bits as i32 as u64),
            _ if ty.bits() == self.width() || self.as_constant().is_some() => self.view(ty),
            _ => self.convert(ty),
        }
    }

    /// `cvt`, with the rounding that HSAIL implies.
    pub(crate) fn convert(self, ty: Type) -> Self {
        self.convert_with(Rounding::None, ty)
    }

    pub(crate) fn convert_with(self, rounding: Rounding, ty: Type) -> Self {
        let mnemonic = Mnemonic::new(Opcode::Cvt, ty).source_type(self.ty);
        self.code
            .compute(ty, mnemonic.rounding(rounding), vec![self.into()])
    }

    pub(crate) fn to_variable(self) -> Self {
        let variable = self.code.variable(self.ty);
        variable.set(self);
        variable
    }

    /// Changes a [variable](Code::variable).
    pub(crate) fn set(self, value: impl Like<'c>) {
        let register = self.register().expect("only a variable is set");
        let mnemonic = Mnemonic::new(Opcode::Mov, self.bit_type());
        let sources = vec![value.like(self).into()];
        self.code
            .body()
            .push(Operation::pure(mnemonic, register, sources));
    }

    /// The untyped type of its register.
    pub(crate) fn bit_type(self) -> Type {
        match self.width() {
            1 => Type::B1,
            32 => Type::B32,
            _ => Type::B64,
        }
    }

    /// An instruction of its type, with these further operands.
    pub(crate) fn apply(self, opcode: Opcode, others: &[Self]) -> Self {
        self.apply_as(Mnemonic::new(opcode, self.ty), others)
    }

    /// As [`Self::apply`], for an instruction of a bit type.
    pub(crate) fn apply_to_bits(self, opcode: Opcode, others: &[Self]) -> Self {
        self.apply_as(Mnemonic::new(opcode, self.bit_type()), others)
    }

    fn apply_as(self, mnemonic: Mnemonic, others: &[Self]) -> Self {
        let sources = [self].iter().chain(others).map(|&it| it.into()).collect();
        self.code.compute(self.ty, mnemonic, sources)
    }

    /// A count of bits, such as `firstbit`, as a `u32`.
    pub(crate) fn count(self, opcode: Opcode) -> Self {
        let source_type = match opcode {
            Opcode::PopCount => self.bit_type(),
            _ => self.unsigned().ty,
        };
        let mnemonic = Mnemonic::new(opcode, Type::U32).source_type(source_type);
        self.code.compute(Type::U32, mnemonic, vec![self.into()])
    }

    pub(crate) fn compare(self, relation: Compare, other: impl Like<'c>) -> Self {
        let mnemonic = Mnemonic::new(Opcode::Cmp, Type::B1).source_type(self.ty);
        let sources = vec![self.into(), other.like(self).into()];
        self.code
            .compute(Type::B1, mnemonic.compare(relation), sources)
    }

    comparisons!(eq => Eq, ne => Ne, lt => Lt, le => Le, gt => Gt, ge => Ge);

    /// `yes` if this condition holds, and otherwise `no`.
    pub(crate) fn select(self, yes: Self, no: impl Like<'c>) -> Self {
        let mnemonic = Mnemonic::new(Opcode::Cmov, yes.bit_type());
        let sources = vec![self.into(), yes.into(), no.like(yes).into()];
        self.code.compute(yes.ty, mnemonic, sources)
    }

    /// Itself, or `other` if the condition holds.
    pub(crate) fn unless(self, condition: Self, other: impl Like<'c>) -> Self {
        condition.select(other.like(self).view(self.ty), self)
    }

    pub(crate) fn min(self, other: impl Like<'c>) -> Self {
        self.apply(Opcode::Min, &[other.like(self)])
    }

    pub(crate) fn max(self, other: impl Like<'c>) -> Self {
        self.apply(Opcode::Max, &[other.like(self)])
    }

    pub(crate) fn clamp(self, least: impl Like<'c>, most: impl Like<'c>) -> Self {
        self.max(least).min(most)
    }

    pub(crate) fn abs(self) -> Self {
        self.apply(Opcode::Abs, &[])
    }

    /// The address `[self + offset]`.
    pub(crate) fn address(self, offset: u64) -> Operand {
        let base = self.register().or_else(|| self.to_variable().register());
        Operand::Address {
            variable: None,
            base,
            offset,
        }
    }

    /// The address that lies its value and `offset` into a variable.
    pub(crate) fn address_in(self, variable: VariableId, offset: u64) -> Operand {
        Operand::Address {
            variable: Some(variable),
            base: self.register(),
            offset: self.as_constant().unwrap_or(0).wrapping_add(offset),
        }
    }

    fn shift(self, opcode: Opcode, count: impl Like<'c>) -> Self {
        let count = count.like(self.code.constant(Type::U32, 0));
        self.apply(opcode, &[count.resize(Type::U32)])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident |$x:ident, $y:ident| $body:expr;)*) => {$(
        impl<'c, T: Like<'c>> ops::$trait<T> for Val<'c> {
            type Output = Self;

            fn $method(self, $y: T) -> Self {
                let $x = self;
                $body
            }
        }
    )*};
}

operators! {
    Add add |x, y| x.apply(Opcode::Add, &[y.like(x)]);
    Sub sub |x, y| x.apply(Opcode::Sub, &[y.like(x)]);
    Mul mul |x, y| x.apply(Opcode::Mul, &[y.like(x)]);
    Div div |x, y| x.apply(Opcode::Div, &[y.like(x)]);
    Rem rem |x, y| x.apply(Opcode::Rem, &[y.like(x)]);
    BitAnd bitand |x, y| x.apply_to_bits(Opcode::And, &[y.like(x)]);
    BitOr bitor |x, y| x.apply_to_bits(Opcode::Or, &[y.like(x)]);
    BitXor bitxor |x, y| x.apply_to_bits(Opcode::Xor, &[y.like(x)]);
    Shl shl |x, count| x.shift(Opcode::Shl, count);
    Shr shr |x, count| x.shift(Opcode::Shr, count);
}

impl<'c> ops::Sub<Val<'c>> for f64 {
    type Output = Val<'c>;

    fn sub(self, other: Val<'c>) -> Val<'c> {
        other.number(self) - other
    }
}

impl<'c> ops::Div<Val<'c>> for f64 {
    type Output = Val<'c>;

    fn div(self, other: Val<'c>) -> Val<'c> {
        other.number(self) / other
    }
}

impl ops::Neg for Val<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() {
            self.apply(Opcode::Neg, &[])
        } else {
            self.signed().apply(Opcode::Neg, &[]).view(self.ty)
        }
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply_to_bits(Opcode::Not, &[])
    }
}
