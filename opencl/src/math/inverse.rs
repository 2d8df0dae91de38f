//! The inverse trigonometric functions, most by way of the angle of a point.

use std::f64::consts::FRAC_1_PI;

use super::pair::{Constant, PI};
use super::{alternating, fitted, polynomial};
use crate::code::Val;

const ATAN_HALF: Constant = Constant(0.4636476090008061, 2.2698777452961687e-17);
const ONE_OVER_PI: Constant = Constant(FRAC_1_PI, -1.9678676675182486e-17);

/// (atan(t) - t) / t³ for a `float` up to 1, as a polynomial in t².
#[rustfmt::skip]
const ATAN: [f64; 8] = [
    -0.33333185, 0.19994247, -0.14213441, 0.106714964, -0.07558387, 0.04324341, -0.01637268,
    0.0029201508,
];
/// (asin(t) - t) / t³ for a `float` up to 1/2, likewise.
const ASIN: [f64; 5] = [0.16666749, 0.07495335, 0.04547119, 0.024169922, 0.042175293];

fn share_of_pi(share: f64) -> Constant {
    Constant(PI.0 * share, PI.1 * share)
}

/// For t from 0 to 1. That of a `double` is atan(c) + atan((t - c) / (1 + tc)), where c is 0, ½ or 1.
fn small_atan(t: Val<'_>) -> Val<'_> {
    if !t.is_double() {
        let square = t * t;
        return (t * square).mad(fitted(square, &ATAN), t);
    }
    let is_middle = t.gt(0.3);
    let is_high = t.gt(0.72);
    let pick = |middle, high| {
        t.number(0.0)
            .unless(is_middle, middle)
            .unless(is_high, high)
    };
    let middle = ATAN_HALF.pair(t);
    let high = share_of_pi(0.25).pair(t);
    let centre = pick(t.number(0.5), t.number(1.0));
    let u = (t - centre) / t.mad(centre, 1.0);
    let terms = (1..=14).map(|k| alternating(k) / f64::from(2 * k + 1));
    let square = u * u;
    let rest = (u * square).mad(polynomial(square, terms), pick(middle.low, high.low));
    pick(middle.high, high.high) + (u + rest)
}

/// The slope of a point that is mirrored into the first octant, and the mirrors that bring it back:
/// whether each applies, and the share of π from which it subtracts the angle.
fn into_first_octant<'c>(y: Val<'c>, x: Val<'c>) -> (Val<'c>, [(Val<'c>, f64); 2]) {
    let height = y.abs();
    let width = x.abs();
    let is_steep = height.gt(width);
    let slope = height.unless(is_steep, width) / width.unless(is_steep, height);
    let slope = slope
        .unless(height.eq(width), 1.0)
        .unless(y.is_zero() & x.is_zero(), 0.0);
    (slope, [(is_steep, 0.5), (x.has_sign(), 1.0)])
}

pub(super) fn atan2<'c>(y: Val<'c>, x: Val<'c>) -> Val<'c> {
    let (slope, mirrors) = into_first_octant(y, x);
    let mut angle = small_atan(slope);
    for (is_mirrored, share) in mirrors {
        angle = angle.unless(is_mirrored, mirrored(angle, share));
    }
    angle.with_sign_of(y)
}

pub(super) fn atan(x: Val<'_>) -> Val<'_> {
    atan2(x, x.number(1.0))
}

/// √(1 - x²)
fn other_side(x: Val<'_>) -> Val<'_> {
    (-x).fma(x, 1.0).sqrt()
}

/// Whether a `float` is beyond 1/2 in size, and then acos |x|, or else asin |x|.
fn lesser_arc(x: Val<'_>) -> [Val<'_>; 2] {
    let size = x.abs();
    let is_large = size.gt(0.5);
    // That of half the angle.
    let square = (x * x).unless(is_large, size.mad(-0.5, 0.5));
    let sine = size.unless(is_large, square.sqrt());
    let arc = (sine * square).mad(fitted(square, &ASIN), sine);
    [is_large, arc.unless(is_large, arc + arc)]
}

/// That share of π, less the angle.
fn mirrored(angle: Val<'_>, share: f64) -> Val<'_> {
    let mirror = share_of_pi(share).pair(angle);
    mirror.high + (mirror.low - angle)
}

pub(super) fn asin(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return atan2(x, other_side(x));
    }
    let [is_large, arc] = lesser_arc(x);
    arc.unless(is_large, mirrored(arc, 0.5)).with_sign_of(x)
}

pub(super) fn acos(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return atan2(other_side(x), x);
    }
    let [is_large, arc] = lesser_arc(x);
    let large = arc.unless(x.has_sign(), mirrored(arc, 1.0));
    mirrored(arc.with_sign_of(x), 0.5).unless(is_large, large)
}

/// It divides by π before it mirrors, so that the axes and diagonals are exact, as OpenCL demands.
pub(super) fn atan2pi<'c>(y: Val<'c>, x: Val<'c>) -> Val<'c> {
    let (slope, mirrors) = into_first_octant(y, x);
    let turn = ONE_OVER_PI.times(small_atan(slope));
    let mut turn = turn.unless(slope.eq(1.0), 0.25);
    for (is_mirrored, share) in mirrors {
        turn = turn.unless(is_mirrored, share - turn);
    }
    turn.with_sign_of(y)
}

pub(super) fn asinpi(x: Val<'_>) -> Val<'_> {
    atan2pi(x, other_side(x))
}

pub(super) fn acospi(x: Val<'_>) -> Val<'_> {
    atan2pi(other_side(x), x)
}
