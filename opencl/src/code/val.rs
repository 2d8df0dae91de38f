//! Values whose operators write the instructions that compute them.

use std::ops;

use hsail::{RegisterKind, Type};

use super::{Code, Name, Operand, Register};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Register(Register),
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
        let bits = match value.source {
            Source::Register(register) => return Self::Register(register),
            Source::Constant(bits) => bits,
        };
        Self::Text(match value.ty {
            Type::F16 => format!("0H{bits:04x}"),
            Type::F32 => format!("0F{bits:08x}"),
            Type::F64 => format!("0D{bits:016x}"),
            _ => format!("{bits:#x}"),
        })
    }
}

macro_rules! comparisons {
    ($($name:ident),*) => {$(
        pub(crate) fn $name(self, other: impl Like<'c>) -> Self {
            self.compare(stringify!($name), other)
        }
    )*};
}

impl<'c> Val<'c> {
    pub(super) fn in_register(code: &'c Code, ty: Type, register: Register) -> Self {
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

    pub(crate) fn register(self) -> Option<Register> {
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
            _ => self.convert("", ty),
        }
    }

    /// `cvt` with these modifiers, such as `_zeroi_sat`.
    pub(crate) fn convert(self, modifiers: &str, ty: Type) -> Self {
        let mnemonic = format!("cvt{modifiers}_{}_{}", ty.name(), self.ty.name());
        self.code.compute(ty, mnemonic, vec![self.into()])
    }

    pub(crate) fn to_variable(self) -> Self {
        let variable = self.code.variable(self.ty);
        variable.set(self);
        variable
    }

    /// Changes a [variable](Code::variable).
    pub(crate) fn set(self, value: impl Like<'c>) {
        let operands = vec![value.like(self).unsigned().into()];
        self.code
            .instruction(format!("mov_b{}", self.width()), Some(self), operands, true);
    }

    /// The instruction `name` of its type, with these further operands.
    pub(crate) fn apply(self, name: &str, others: &[Self]) -> Self {
        let operands = [self].iter().chain(others).map(|&it| it.into()).collect();
        self.code
            .compute(self.ty, format!("{name}_{}", self.ty.name()), operands)
    }

    /// As [`Self::apply`], for an instruction of a bit type.
    pub(crate) fn apply_to_bits(self, name: &str, others: &[Self]) -> Self {
        self.with_bits(name, [self].iter().chain(others))
    }

    fn with_bits<'a>(self, name: &str, operands: impl IntoIterator<Item = &'a Self>) -> Self
    where
        'c: 'a,
    {
        let operands = operands
            .into_iter()
            .map(|it| it.unsigned().into())
            .collect();
        self.code
            .compute(self.ty, format!("{name}_b{}", self.width()), operands)
    }

    /// A count of bits, such as `firstbit`, as a `u32`.
    pub(crate) fn count(self, name: &str) -> Self {
        let letter = if name == "popcount" { 'b' } else { 'u' };
        let mnemonic = format!("{name}_u32_{letter}{}", self.width());
        self.code
            .compute(Type::U32, mnemonic, vec![self.unsigned().into()])
    }

    pub(crate) fn compare(self, relation: &str, other: impl Like<'c>) -> Self {
        let mnemonic = format!("cmp_{relation}_b1_{}", self.ty.name());
        self.code.compute(
            Type::B1,
            mnemonic,
            vec![self.into(), other.like(self).into()],
        )
    }

    comparisons!(eq, ne, lt, le, gt, ge);

    /// `yes` if this condition holds, and otherwise `no`.
    pub(crate) fn select(self, yes: Self, no: impl Like<'c>) -> Self {
        yes.with_bits("cmov", &[self, yes, no.like(yes)])
    }

    /// Itself, or `other` if the condition holds.
    pub(crate) fn unless(self, condition: Self, other: impl Like<'c>) -> Self {
        condition.select(other.like(self).view(self.ty), self)
    }

    pub(crate) fn min(self, other: impl Like<'c>) -> Self {
        self.apply("min", &[other.like(self)])
    }

    pub(crate) fn max(self, other: impl Like<'c>) -> Self {
        self.apply("max", &[other.like(self)])
    }

    pub(crate) fn clamp(self, least: impl Like<'c>, most: impl Like<'c>) -> Self {
        self.max(least).min(most)
    }

    pub(crate) fn abs(self) -> Self {
        self.apply("abs", &[])
    }

    /// The address `[self + offset]`.
    pub(crate) fn address(self, offset: u64) -> Operand {
        let base = self.register().or_else(|| self.to_variable().register());
        Operand::Address(None, base, offset)
    }

    /// The address that lies its value and `offset` into a variable.
    pub(crate) fn address_in(self, variable: Name, offset: u64) -> Operand {
        let name = self.code.names.borrow()[variable.0].clone();
        let constant = self.as_constant().unwrap_or(0);
        Operand::Address(
            Some(name),
            self.register(),
            (constant.wrapping_add(offset) as u32).into(),
        )
    }

    fn shift(self, name: &str, count: impl Like<'c>) -> Self {
        let count = count.like(self.code.constant(Type::U32, 0));
        self.apply(name, &[count.resize(Type::U32)])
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
    Add add |x, y| x.apply("add", &[y.like(x)]);
    Sub sub |x, y| x.apply("sub", &[y.like(x)]);
    Mul mul |x, y| x.apply("mul", &[y.like(x)]);
    Div div |x, y| x.apply("div", &[y.like(x)]);
    Rem rem |x, y| x.apply("rem", &[y.like(x)]);
    BitAnd bitand |x, y| x.apply_to_bits("and", &[y.like(x)]);
    BitOr bitor |x, y| x.apply_to_bits("or", &[y.like(x)]);
    BitXor bitxor |x, y| x.apply_to_bits("xor", &[y.like(x)]);
    Shl shl |x, count| x.shift("shl", count);
    Shr shr |x, count| x.shift("shr", count);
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
        match self.ty.is_float() {
            true => self.apply("neg", &[]),
            false => self.signed().apply("neg", &[]).view(self.ty),
        }
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply_to_bits("not", &[])
    }
}
