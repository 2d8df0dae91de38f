//! What the formats of floats differ in, and the simplest operations on them.

use hsail::{Opcode, Type};

use crate::code::{Like, Val};

impl<'c> Val<'c> {
    pub(super) fn by_type<T>(self, single: T, double: T) -> T {
        if self.is_double() { double } else { single }
    }

    pub(super) fn is_double(self) -> bool {
        self.ty() == Type::F64
    }

    pub(super) fn exponent_bits(self) -> i32 {
        self.by_type(8, 11)
    }

    /// The bits after the binary point.
    pub(super) fn fraction_bits(self) -> i32 {
        if self.ty() == Type::F16 {
            10
        } else {
            self.by_type(23, 52)
        }
    }

    pub(super) fn bias(self) -> i32 {
        self.by_type(127, 1023)
    }

    pub(super) fn sign_bit(self) -> u64 {
        1 << (self.ty().bits() - 1)
    }

    /// The bits of the least normal number.
    pub(super) fn unit_bit(self) -> u64 {
        1 << self.fraction_bits()
    }

    pub(super) fn infinity_bits(self) -> u64 {
        self.sign_bit().wrapping_sub(self.unit_bit())
    }

    /// The bits without the sign, which are ordered as the magnitudes are.
    pub(super) fn magnitude_bits(self) -> Self {
        self.unsigned() & (self.sign_bit() - 1)
    }

    pub(crate) fn is_nan(self) -> Self {
        self.magnitude_bits().gt(self.infinity_bits())
    }

    pub(crate) fn is_infinite(self) -> Self {
        self.magnitude_bits().eq(self.infinity_bits())
    }

    pub(crate) fn is_finite(self) -> Self {
        self.magnitude_bits().lt(self.infinity_bits())
    }

    pub(crate) fn is_normal(self) -> Self {
        self.is_finite() & self.magnitude_bits().ge(self.unit_bit())
    }

    pub(super) fn is_zero(self) -> Self {
        self.magnitude_bits().eq(0)
    }

    /// Whether its magnitude is less than `limit`, which that of a NaN is not.
    pub(super) fn is_within(self, limit: f64) -> Self {
        self.magnitude_bits().lt(self.number(limit).unsigned())
    }

    pub(super) fn is_one(self) -> Self {
        self.unsigned().eq(self.number(1.0).unsigned())
    }

    pub(super) fn is_integer(self) -> Self {
        self.trunc().eq(self)
    }

    /// Also for -0.
    pub(crate) fn has_sign(self) -> Self {
        (self.unsigned() & self.sign_bit()).ne(0)
    }

    /// A quiet NaN of its type, with the low bits of `payload`.
    pub(crate) fn quiet_nan(self, payload: Self) -> Self {
        let quiet = self.unit_bit() / 2;
        ((payload & (quiet - 1)) | (self.infinity_bits() | quiet)).view(self.ty())
    }

    pub(super) fn with_sign_of(self, other: Self) -> Self {
        self.apply(Opcode::CopySign, &[other])
    }

    pub(super) fn negated_if(self, condition: Self) -> Self {
        self.unless(condition, -self)
    }

    /// Cuts the magnitude down to `limit`, and keeps a NaN.
    pub(super) fn limited(self, limit: f64) -> Self {
        let is_beyond = !self.is_within(limit) & !self.is_nan();
        self.unless(is_beyond, self.number(limit).with_sign_of(self))
    }

    pub(super) fn floor(self) -> Self {
        self.apply(Opcode::Floor, &[])
    }

    pub(super) fn rint(self) -> Self {
        self.apply(Opcode::Rint, &[])
    }

    pub(super) fn trunc(self) -> Self {
        self.apply(Opcode::Trunc, &[])
    }

    pub(super) fn sqrt(self) -> Self {
        self.apply(Opcode::Sqrt, &[])
    }

    pub(super) fn fma(self, factor: impl Like<'c>, addend: impl Like<'c>) -> Self {
        self.apply(Opcode::Fma, &[factor.like(self), addend.like(self)])
    }

    /// Rounds twice, which is quicker. Nyuzi's unit has no fused operation.
    pub(super) fn mad(self, factor: impl Like<'c>, addend: impl Like<'c>) -> Self {
        self * factor + addend
    }

    /// The nearest integer to a small number, as a float and as an `s32`.
    pub(super) fn nearest(self) -> [Self; 2] {
        let rounder = self.number(1.5 * 2_f64.powi(self.fraction_bits()));
        let sum = self + rounder;
        [
            sum - rounder,
            (sum.signed() - rounder.signed()).resize(Type::S32),
        ]
    }

    /// 2^n in its type, where that is a normal number.
    pub(super) fn power_of_two(self, n: Self) -> Self {
        let field = (n + self.bias()).unsigned().resize(self.unsigned().ty());
        (field << self.fraction_bits()).view(self.ty())
    }

    /// Multiplies a number from 2^-20 to 2^20 by 2^n, for any `s32` n. Only the last step rounds.
    pub(super) fn scaled(self, n: Self) -> Self {
        let limit = 2 * (self.bias() - 30);
        let n = n.clamp(-limit, limit);
        let half = n >> 1;
        self * self.power_of_two(half) * self.power_of_two(n - half)
    }

    /// The magnitude of a finite number other than 0, as an integer with all the format's bits, and
    /// the power of two by which that is multiplied.
    pub(super) fn decomposed(self) -> [Self; 2] {
        let bits = self.magnitude_bits();
        let fraction = self.fraction_bits();
        let shift =
            (bits.count(Opcode::FirstBit).signed() - (self.width() as i32 - 1 - fraction)).max(0);
        let normal = bits << shift;
        let exponent = (normal >> fraction).resize(Type::S32) - shift - (self.bias() + fraction);
        [(normal & (self.unit_bit() - 1)) | self.unit_bit(), exponent]
    }

    /// The same, as a number from 1 to below 2 and its power of two.
    pub(super) fn normalized(self) -> [Self; 2] {
        let [integer, exponent] = self.decomposed();
        let bits = integer + ((self.bias() as u64 - 1) << self.fraction_bits());
        [bits.view(self.ty()), exponent + self.fraction_bits()]
    }
}
