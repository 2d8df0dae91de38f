//! Functions of whole vectors. None may be empty.

use hsail::Opcode;

use crate::code::Val;

pub(crate) fn dot<'c>(x: &[Val<'c>], y: &[Val<'c>]) -> Val<'c> {
    x.iter()
        .zip(y)
        .skip(1)
        .fold(x[0] * y[0], |sum, (&x, &y)| x.mad(y, sum))
}

pub(crate) fn cross<'c>(x: &[Val<'c>], y: &[Val<'c>]) -> Vec<Val<'c>> {
    let element = |index: usize| {
        let next = (index + 1) % 3;
        let last = (index + 2) % 3;
        if index < 3 {
            x[next] * y[last] - x[last] * y[next]
        } else {
            x[0].number(0.0)
        }
    };
    (0..x.len()).map(element).collect()
}

fn greatest_magnitude<'c>(x: &[Val<'c>]) -> Val<'c> {
    let rest = x[1..].iter();
    rest.fold(x[0].abs(), |most, it| most.max(it.abs()))
}

/// The vector at a size whose squares neither overflow nor vanish, and the factor that undoes this.
fn rescaled<'c>(x: &[Val<'c>]) -> (Vec<Val<'c>>, Val<'c>) {
    let greatest = greatest_magnitude(x);
    let [limit, step] = [4, 7].map(|tenths| 2_f64.powi(x[0].bias() * tenths / 10));
    let is_large = greatest.gt(limit);
    let is_small = greatest.lt(1.0 / limit);
    let [factor, inverse] = [1.0 / step, step].map(|large| {
        x[0].number(1.0)
            .unless(is_large, large)
            .unless(is_small, 1.0 / large)
    });
    (x.iter().map(|&it| it * factor).collect(), inverse)
}

fn any<'c>(x: &[Val<'c>], test: impl Fn(Val<'c>) -> Val<'c>) -> Val<'c> {
    x[1..].iter().fold(test(x[0]), |any, &it| any | test(it))
}

pub(crate) fn fast_length<'c>(x: &[Val<'c>]) -> Val<'c> {
    dot(x, x).sqrt()
}

pub(crate) fn length<'c>(x: &[Val<'c>]) -> Val<'c> {
    let (x, factor) = rescaled(x);
    fast_length(&x) * factor
}

pub(super) fn hypot<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    length(&[x, y]).unless(any(&[x, y], Val::is_infinite), f64::INFINITY)
}

pub(crate) fn fast_normalize<'c>(x: &[Val<'c>]) -> Vec<Val<'c>> {
    let square = dot(x, x);
    let factor = square
        .apply(Opcode::Nrsqrt, &[])
        .unless(square.is_zero(), 1.0);
    x.iter().map(|&it| it * factor).collect()
}

pub(crate) fn normalize<'c>(x: &[Val<'c>]) -> Vec<Val<'c>> {
    let has_infinity = any(x, Val::is_infinite);
    let direction =
        |it: Val<'c>| (it * 0.0).unless(it.is_infinite(), it.number(1.0).with_sign_of(it));
    let finite: Vec<_> = x
        .iter()
        .map(|&it| it.unless(has_infinity, direction(it)))
        .collect();
    // A power of two brings the greatest element to between 2 and 4. Any less, and a small element
    // could lose bits that its result has.
    let greatest = greatest_magnitude(&finite);
    let exponent_bits = (greatest.unsigned() & greatest.infinity_bits()).max(greatest.unit_bit());
    let factor =
        (exponent_bits.number(greatest.infinity_bits()) - exponent_bits).view(greatest.ty());
    fast_normalize(&Vec::from_iter(finite.iter().map(|&it| it * factor)))
}
