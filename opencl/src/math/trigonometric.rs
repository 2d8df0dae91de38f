//! Sine, cosine and tangent.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_4};

use hsail::build::{self, Mnemonic};
use hsail::{Data, Opcode, Segment, Type, Variable};

use super::fitted;
use super::fixed::{Extended, times};
use super::pair::PI;
use crate::code::Val;

/// The bits of 2/π after the binary point, as far as the greatest `double` needs them.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// π/4 × 2^64
const QUARTER_PI: u64 = 0xc90fdaa22168c234;

/// These add up to π/2. The first three have 11 bits, so their products with 13 more are exact.
#[rustfmt::skip]
const HALF_PI_IN_PARTS: [f64; 4] = [
    1.5703125, 4.837512969970703e-4, 7.549533620476723e-8, 2.5633440682570896e-12,
];
/// The `float`s below this have at most 13 bits of quarter turns.
const FEW_TURNS: f64 = 8192.0;

/// (sin(r) - r) / r³ and (cos(r) - 1) / r² for a `float` up to π/4 in size, as polynomials in r².
const SINE: [f64; 3] = [-0.16666655, 0.0083321715, -0.0001951456];
const COSINE: [f64; 4] = [-0.5, 0.04166654, -0.0013885498, 2.4437904e-5];

/// quarters × π/2 + rest, where |rest| is at most π/4.
#[derive(Clone, Copy)]
struct Angle<'c> {
    quarters: Val<'c>,
    rest: Val<'c>,
}

impl<'c> Angle<'c> {
    /// That of |x|. Its rest is a NaN unless x is finite.
    fn of(x: Val<'c>) -> Self {
        let code = x.code();
        let (mut quarters, mut rest) = (code.constant(Type::S32, 0), x.abs());
        if !x.is_double() {
            // This is Cody and Waite's method.
            let [whole, count] = (rest * FRAC_2_PI).nearest();
            quarters = count;
            rest = (HALF_PI_IN_PARTS.iter()).fold(rest, |rest, &part| rest - whole * part);
        }
        let (quarters, rest) = (quarters.to_variable(), rest.to_variable());
        code.when(!x.is_within(x.by_type(FEW_TURNS, FRAC_PI_4)), || {
            let reduced = Self::reduced(x);
            quarters.set(reduced.quarters);
            rest.set(reduced.rest.unless(!x.is_finite(), f64::NAN));
        });
        Self { quarters, rest }
    }

    /// Payne and Hanek's method, in words of the float's size: the bits of 2/π before the three
    /// words that it takes only add whole turns.
    fn reduced(x: Val<'c>) -> Self {
        let ([integer, exponent], width) = (x.decomposed(), x.width() as i32);
        let [first, second, third] = two_over_pi(x, exponent.min(x.bias() - x.fraction_bits()) - 2);
        let high_part = |word: Val<'c>| integer.apply(Opcode::MulHi, &[word]);
        let carried = high_part(third);
        let low = integer * third;
        let middle = integer * second + carried;
        let high = integer * first + high_part(second);
        let high = high.unless(middle.lt(carried), high + 1);

        // Two bits count the quarters. The others are a signed fraction of one.
        let quarters = ((high + (1_u64 << (width - 3))) >> (width - 2)).resize(Type::S32);
        let two = quarters.number(2);
        let [high, middle] = [shifted(high, middle, two), shifted(middle, low, two)];
        let sign = (high.signed() >> (width - 1)).unsigned();
        // No float is so near a multiple of π/2 that the high word is empty.
        let zeros = (high ^ sign).count(Opcode::FirstBit).signed();
        let fraction = shifted(high ^ sign, middle ^ sign, zeros);
        let radians = fraction.apply(
            Opcode::MulHi,
            &[fraction.number(QUARTER_PI >> (64 - width))],
        );
        let rest = radians.convert(x.ty()) * x.power_of_two(-zeros + (1 - width));
        Self {
            quarters,
            rest: rest.negated_if(sign.ne(0)),
        }
    }

    /// Its sine and cosine.
    fn functions(self) -> [Val<'c>; 2] {
        let r = self.rest;
        let quarters = [self.quarters, self.quarters + 1];
        let is_cosine = quarters.map(|it| (it & 1).ne(0));
        let values = if r.is_double() {
            is_cosine.map(|is_cosine| wave(r, is_cosine))
        } else {
            let square = r * r;
            let sine = (r * square).mad(fitted(square, &SINE), r);
            let cosine = square.mad(fitted(square, &COSINE), 1.0);
            is_cosine.map(|is_cosine| sine.unless(is_cosine, cosine))
        };
        [0, 1].map(|index| values[index].negated_if((quarters[index] & 2).ne(0)))
    }
}

/// The sine or the cosine of a `double` up to π/4 in size, by Taylor's series in fixed point.
fn wave<'c>(r: Val<'c>, is_cosine: Val<'c>) -> Val<'c> {
    let angle = Extended::of(r);
    let fraction = angle.significand >> (!angle.exponent).min(63);
    let square = times(fraction, fraction);
    let one = 1_u64 << 63;
    let term = |k: u64| {
        let inverse_factorial = |n| square.number(one / (1..=n).product::<u64>());
        is_cosine.select(inverse_factorial(2 * k), inverse_factorial(2 * k + 1))
    };
    let sum = (0..8)
        .rev()
        .fold(term(8), |sum, k| term(k) - times(sum, square));
    let value = Extended {
        is_negative: angle.is_negative & !is_cosine,
        exponent: (angle.exponent + 1).unless(is_cosine, 0),
        significand: times(sum, angle.significand).unless(is_cosine, sum),
    };
    let is_own_sine = !is_cosine & r.is_within(1e-9);
    value.to_double().unless(is_own_sine | r.is_nan(), r)
}

/// The high word of two that are shifted left by less than a word.
fn shifted<'c>(high: Val<'c>, low: Val<'c>, count: Val<'c>) -> Val<'c> {
    (high << count) | ((low >> 1) >> !count)
}

/// Three words of the size of `x` from 2/π, after `skipped` bits, which may be less than none.
fn two_over_pi<'c>(x: Val<'c>, skipped: Val<'c>) -> [Val<'c>; 3] {
    let code = x.code();
    let width = x.width();
    let word_type = x.unsigned().ty();
    let name = format!("&__opencl_two_over_pi_{width}");
    let table = code.output().table(&name, |module| {
        let halves = TWO_OVER_PI
            .iter()
            .flat_map(|word| [word >> 32, word & 0xffff_ffff]);
        let mut words = vec![0];
        words.extend(x.by_type(halves.take(7).collect(), TWO_OVER_PI.to_vec()));
        let bytes = |word: &u64| word.to_le_bytes().into_iter().take(width as usize / 8);
        module.add_variable(Variable {
            dim: Some(words.len() as u64),
            is_const: true,
            initializer: Some(Data::Array(
                word_type,
                words.iter().flat_map(bytes).collect(),
            )),
            ..build::variable(&name, Segment::Global, word_type)
        })
    });
    let position = (skipped + width).unsigned();
    let offset = ((position >> width.ilog2()) * (width / 8)).resize(Type::U64);
    let words = [0, 1, 2, 3].map(|index| {
        let address = offset.address_in(table, (index * width / 8).into());
        let load = Mnemonic::new(Opcode::Ld, word_type).segment(Segment::Global);
        code.compute(word_type, load.alignment(4), vec![address])
    });
    [0, 1, 2].map(|index| shifted(words[index], words[index + 1], position))
}

pub(super) fn sincos(x: Val<'_>) -> [Val<'_>; 2] {
    let [sine, cosine] = Angle::of(x).functions();
    [sine.negated_if(x.has_sign()), cosine]
}

pub(super) fn sin(x: Val<'_>) -> Val<'_> {
    sincos(x)[0]
}

pub(super) fn cos(x: Val<'_>) -> Val<'_> {
    sincos(x)[1]
}

pub(super) fn tan(x: Val<'_>) -> Val<'_> {
    let [sine, cosine] = sincos(x);
    sine / cosine
}

pub(super) fn sincospi(x: Val<'_>) -> [Val<'_>; 2] {
    let size = x.abs();
    let within_turn = size - (size * 0.5).floor() * 2.0;
    let [halves, quarters] = (within_turn * 2.0).nearest();
    let rest = PI.times(halves.mad(-0.5, within_turn));
    // Adding 0 takes the sign from a zero.
    let [sine, cosine] = Angle { quarters, rest }.functions().map(|it| it + 0.0);
    [sine.negated_if(x.has_sign()), cosine]
}

pub(super) fn tanpi(x: Val<'_>) -> Val<'_> {
    let [sine, cosine] = sincospi(x);
    sine / cosine
}
