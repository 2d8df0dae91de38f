//! The exact functions: those that take a float apart, round it or divide it.

use hsail::Type;

use crate::code::Val;

fn is_special(x: Val<'_>) -> Val<'_> {
    x.is_zero() | !x.is_finite()
}

pub(super) fn frexp(x: Val<'_>) -> [Val<'_>; 2] {
    let ([fraction, exponent], is_special) = (x.normalized(), is_special(x));
    let half = (fraction.unsigned() - x.unit_bit()).view(x.ty());
    [
        half.with_sign_of(x).unless(is_special, x),
        (exponent + 1).unless(is_special, 0),
    ]
}

pub(super) fn ldexp<'c>(x: Val<'c>, n: Val<'c>) -> Val<'c> {
    let [fraction, exponent] = frexp(x);
    fraction.scaled(exponent + n.clamp(-1 << 20, 1 << 20))
}

pub(super) fn integer_exponent(x: Val<'_>) -> Val<'_> {
    x.normalized()[1]
        .unless(x.is_zero(), i32::MIN)
        .unless(!x.is_finite(), i32::MAX)
}

pub(super) fn exponent(x: Val<'_>) -> Val<'_> {
    let exponent = x.normalized()[1].convert(x.ty());
    exponent
        .unless(x.is_zero(), f64::NEG_INFINITY)
        .unless(!x.is_finite(), x.abs())
}

pub(super) fn round(x: Val<'_>) -> Val<'_> {
    let whole = x.trunc();
    whole.unless(
        (x - whole).abs().ge(0.5),
        whole + x.number(1.0).with_sign_of(x),
    )
}

pub(super) fn modf(x: Val<'_>) -> [Val<'_>; 2] {
    let whole = x.trunc();
    [
        (x - whole).unless(x.is_infinite(), 0.0).with_sign_of(x),
        whole,
    ]
}

pub(super) fn next_after<'c>(x: Val<'c>, goal: Val<'c>) -> Val<'c> {
    let bits = x.unsigned();
    let next = (bits - 1).unless(x.lt(goal) ^ x.has_sign(), bits + 1);
    let least = (goal.unsigned() & x.sign_bit()) | 1;
    let next = next.unless(x.is_zero(), least).view(x.ty());
    next.unless(x.eq(goal), goal)
        .unless(x.compare(hsail::Compare::Nan, goal), x + goal)
}

/// What is left of |x| by |y|, or a NaN, and the low bits of the quotient.
fn divide<'c>(x: Val<'c>, y: Val<'c>) -> [Val<'c>; 2] {
    let code = x.code();
    let is_invalid = !x.is_finite() | y.is_nan() | y.is_zero();
    let result = x.abs().to_variable();
    let quotient = code.constant(Type::S32, 0).to_variable();
    code.when(x.abs().ge(y.abs()) & !is_invalid, || {
        let ([rest, high], [divisor, low]) = (x.decomposed(), y.decomposed());
        let rest = rest.to_variable();
        let steps = (high - low).to_variable();
        let subtract = || {
            let fits = rest.ge(divisor);
            rest.set(rest.unless(fits, rest - divisor));
            quotient.set(quotient.unless(fits, quotient | 1));
            steps.gt(0)
        };
        code.repeat_while(subtract, || {
            rest.set(rest << 1);
            quotient.set(quotient << 1);
            steps.set(steps - 1);
        });
        result.set(ldexp(rest.convert(x.ty()), low));
    });
    [result.unless(is_invalid, f64::NAN), quotient]
}

pub(super) fn fmod<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    divide(x, y)[0].with_sign_of(x)
}

pub(super) fn remquo<'c>(x: Val<'c>, y: Val<'c>) -> [Val<'c>; 2] {
    let [rest, quotient] = divide(x, y);
    let beyond = y.abs() - rest;
    let rounds_up = rest.gt(beyond) | (rest.eq(beyond) & (quotient & 1).ne(0));
    let quotient = quotient.unless(rounds_up, quotient + 1) & 0x7f;
    [
        rest.unless(rounds_up, -beyond).negated_if(x.has_sign()),
        quotient.negated_if(x.has_sign() ^ y.has_sign()),
    ]
}
