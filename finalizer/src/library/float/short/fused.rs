//! The fused multiplication and addition of ordinary doubles, on integers of four words.

use super::double::round;
use super::{SIGN, incremented, is_beyond, is_nonzero, leading_word};
use crate::ir::{Format, Order, Val};
use crate::library::bits::multiply_high;
use crate::library::float::{Attempt, sticky};

const DOUBLE: Format = Format::Double;
/// With exponents up to this, even the least that can be left of a sum is normal.
const REACH: u32 = 450;

/// The lowest word comes first.
type Words<'b> = [Val<'b>; 4];

pub(super) fn multiply_add<'b>(x: Val<'b>, y: Val<'b>, z: Val<'b>) -> Attempt<'b> {
    let zero = x.builder().word(0);
    let [x_counts, y_counts, z_counts] = [x, y, z].map(|it| is_nonzero(DOUBLE, it));
    let leading = |it: Val<'b>, counts: Val<'b>, shift: u32| {
        (leading_word(DOUBLE, it) >> shift).unless(!counts, 0)
    };
    let field = |it: Val<'b>| it.high() << 1 >> 21;

    // A term's exponent is that of its bit 124. A zero's is 0, below all others.
    let left = (x.low() << 10).pair(leading(x, x_counts, 1));
    let right = (y.low() << 10).pair(leading(y, y_counts, 1));
    let (low, high) = (left * right, multiply_high(left, right, false));
    let product = [low.low(), low.high(), high.low(), high.high()];
    let product_exponent = (x_counts & y_counts).select(field(x) + field(y) - DOUBLE.bias(), 0);
    let product_sign = x.high() ^ y.high();
    let addend = [zero, zero, z.low() << 8, leading(z, z_counts, 3)];

    let is_swapped = product_exponent.lt(field(z));
    let exponent = product_exponent.unless(is_swapped, field(z));
    let distance = exponent - field(z).unless(is_swapped, product_exponent);
    let large = choose(is_swapped, addend, product);
    let small = shift_right_sticky(choose(is_swapped, product, addend), distance);

    // !a + b is b - a - 1: the complement of a - b, or one less than its negative.
    let flip = (product_sign ^ z.high()).sign();
    let sum = add(large.map(|word| word ^ flip), small);
    let complement = sum[3].sign();
    let turns = flip ^ complement;
    let magnitude = increment(sum.map(|word| word ^ complement), turns.ne(0));
    let sign = (product_sign.unless(is_swapped, z.high()) ^ turns) & SIGN;

    let ([low, high], zeros) = normalize(magnitude);
    let [result_low, result_high] = round(high, low);
    let result_high = (((exponent - zeros + 2) << 20) + result_high) | sign;
    let result_high = high
        .ne(0)
        .select(result_high, product_sign & z.high() & SIGN);
    let is_extreme = |it: Val<'b>, counts: Val<'b>| is_beyond(DOUBLE, it, REACH) & counts;
    Attempt {
        value: result_low.pair(result_high),
        fails: is_extreme(x, x_counts) | is_extreme(y, y_counts) | is_extreme(z, z_counts),
    }
}

fn choose<'b>(condition: Val<'b>, yes: Words<'b>, no: Words<'b>) -> Words<'b> {
    std::array::from_fn(|index| condition.select(yes[index], no[index]))
}

fn add<'b>(x: Words<'b>, y: Words<'b>) -> Words<'b> {
    let mut carries = x[0].builder().truth(false);
    std::array::from_fn(|index| {
        let plain = x[index] + y[index];
        let overflows = plain.lt(y[index]);
        let sum = incremented(plain, carries);
        carries = overflows | (carries & sum.eq(0));
        sum
    })
}

fn increment<'b>(x: Words<'b>, mut carries: Val<'b>) -> Words<'b> {
    x.map(|word| {
        let sum = incremented(word, carries);
        carries = carries & sum.eq(0);
        sum
    })
}

fn shift_right_sticky<'b>(mut x: Words<'b>, count: Val<'b>) -> Words<'b> {
    let zero = count.like(0);
    let count = count.min(127, Order::Unsigned);
    let by_two = count.gt(63);
    let mut lost = by_two.select(x[0] | x[1], 0);
    x = choose(by_two, [x[2], x[3], zero, zero], x);
    let by_one = (count & 32).ne(0);
    lost = lost.unless(by_one, lost | x[0]);
    x = choose(by_one, [x[1], x[2], x[3], zero], x);
    let dropped = |word: Val<'b>| word << 1 << !count;
    [
        sticky((x[0] >> count) | dropped(x[1]), lost | dropped(x[0])),
        (x[1] >> count) | dropped(x[2]),
        (x[2] >> count) | dropped(x[3]),
        x[3] >> count,
    ]
}

/// The first 64 bits from the leading one, of which the last is sticky, and the zeros before them.
fn normalize<'b>(mut x: Words<'b>) -> ([Val<'b>; 2], Val<'b>) {
    let zero = x[0].like(0);
    let by_two = (x[3] | x[2]).eq(0);
    x = choose(by_two, [zero, zero, x[0], x[1]], x);
    let by_one = x[3].eq(0);
    x = choose(by_one, [zero, x[0], x[1], x[2]], x);
    let count = x[3].leading_zeros();
    let shifted = |index: usize| (x[index] << count) | (x[index - 1] >> 1 >> !count);
    let words = [sticky(shifted(2), (x[1] << count) | x[0]), shifted(3)];
    let zeros = count.unless(by_two, count + 64);
    (words, zeros.unless(by_one, zeros + 32))
}
