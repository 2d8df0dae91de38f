//! The exceptions of IEEE 754, worked out only for kernels that ask for them.

use super::{Direction, Format, Rounded};
use crate::ir::Val;

/// In the order of their bits in HSAIL.
#[derive(Clone, Copy)]
pub(crate) enum Exception {
    Invalid,
    DivideByZero,
    Overflow,
    Underflow,
    Inexact,
}

impl Exception {
    pub(crate) const OF_ROUNDING: [Self; 3] = [Self::Overflow, Self::Underflow, Self::Inexact];

    pub(crate) fn flag(self) -> u32 {
        1 << self as u32
    }
}

impl Format {
    pub(crate) fn is_signaling_nan(self, x: Val<'_>) -> Val<'_> {
        self.is_nan(x) & self.magnitude(x).lt(self.nan())
    }

    /// Whether an operation made a NaN out of numbers, or was given a signaling one.
    pub(crate) fn is_invalid<'b>(self, operands: &[Val<'b>], result: Val<'b>) -> Val<'b> {
        let is_new = (operands.iter()).fold(self.is_nan(result), |is, &x| is & !self.is_nan(x));
        (operands.iter()).fold(is_new, |is, &x| is | self.is_signaling_nan(x))
    }

    pub(crate) fn divides_by_zero<'b>(self, x: Val<'b>, y: Val<'b>) -> Val<'b> {
        self.is_zero(y) & !self.is_zero(x) & !self.is_infinite_or_nan(x)
    }

    /// The flags of the exceptions that rounding raised. Tininess is judged before rounding.
    pub(crate) fn rounding_flags<'b>(self, result: Rounded<'b>, flushes: bool) -> Val<'b> {
        let exact = result.exact;
        let is_rounded = !result.is_special & exact.significand.ne(0);
        let [down, up] = [Direction::Down, Direction::Up].map(|to| self.round(exact, to).value);
        let leading = exact.normalized().exponent + (exact.significand.ty().bits() - 1);
        let overflows = leading.gt_signed(self.bias()) | self.is_infinite_or_nan(result.value);
        let is_tiny = leading.lt_signed(1 - self.bias() as i32);
        let is_flushed =
            self.flush(result.value).ne(result.value) & is_tiny.builder().truth(flushes);
        let is_inexact = is_rounded & (down.ne(up) | is_flushed);
        let b = is_tiny.builder();
        let flag = |exception: Exception, lanes: Val<'b>| lanes.select(b.word(exception.flag()), 0);
        flag(Exception::Overflow, is_rounded & overflows)
            | flag(Exception::Underflow, is_inexact & is_tiny)
            | flag(Exception::Inexact, is_inexact)
    }

    /// Whether `x` is a NaN, or rounds to an integer that `bits` bits cannot hold.
    pub(crate) fn is_out_of_range(
        self,
        x: Val<'_>,
        bits: u32,
        is_signed: bool,
        direction: Direction,
    ) -> Val<'_> {
        let whole = self.round_to_integral(x, direction);
        let field = u64::from(self.bias() + bits - u32::from(is_signed));
        let limit = (field << self.fraction_bits()).min(self.infinity());
        let lowest = if is_signed {
            limit.min(self.infinity() - 1)
        } else {
            0
        };
        whole.ge(limit) & (whole ^ self.sign_bit()).gt(lowest)
    }
}
