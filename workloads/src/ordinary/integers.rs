//! Integer division, searching and strings.

use fastrand::Rng;

use super::Launch;
use super::inputs::many;

pub(super) fn gcd(work_items: usize, rng: &mut Rng) -> Launch {
    fn euclid(a: u32, b: u32) -> u32 {
        if b == 0 { a } else { euclid(b, a % b) }
    }
    let xs = many(work_items, || rng.u32(..));
    let ys = many(work_items, || rng.u32(..));
    let divisors: Vec<_> = xs.iter().zip(&ys).map(|(&x, &y)| euclid(x, y)).collect();
    Launch::line(work_items, 64)
        .input(&xs)
        .input(&ys)
        .output(&divisors)
}

pub(super) fn modpow(work_items: usize, rng: &mut Rng) -> Launch {
    const MODULUS: u32 = 4_294_967_291;
    let bases = many(work_items, || rng.u32(..));
    let exponents = many(work_items, || rng.u32(..1 << 10));
    let multiply = |a: u32, b: u32| (u64::from(a) * u64::from(b) % u64::from(MODULUS)) as u32;
    let power = |(&base, &exponent): (&u32, &u32)| {
        (0..u32::BITS).rev().fold(1, |result, bit| {
            let factor = if exponent >> bit & 1 == 1 { base } else { 1 };
            multiply(multiply(result, result), factor)
        })
    };
    let powers: Vec<_> = bases.iter().zip(&exponents).map(power).collect();
    Launch::line(work_items, 64)
        .input(&bases)
        .input(&exponents)
        .output(&powers)
        .value(MODULUS)
}

pub(super) fn channels_last(work_items: usize, rng: &mut Rng) -> Launch {
    const CHANNELS: usize = 3;
    const HEIGHT: usize = 7;
    const WIDTH: usize = 10;
    const PIXELS: usize = HEIGHT * WIDTH;
    let total = work_items - work_items % (CHANNELS * PIXELS);
    let planar = many(total, || rng.i16(..));
    let mut interleaved = Vec::new();
    for picture in planar.chunks(CHANNELS * PIXELS) {
        for pixel in 0..PIXELS {
            interleaved.extend(picture.chunks(PIXELS).map(|plane| plane[pixel]));
        }
    }
    Launch::line(work_items, 256)
        .input(&planar)
        .output(&interleaved)
        .count(CHANNELS)
        .count(HEIGHT)
        .count(WIDTH)
        .count(total)
}

pub(super) fn lower_bound(work_items: usize, rng: &mut Rng) -> Launch {
    let mut sorted = many(5000, || rng.i32(..));
    sorted.sort_unstable();
    let keys = many(work_items, || rng.i32(..));
    let rank = |key: &i32| sorted.partition_point(|value| value < key) as u32;
    let ranks: Vec<_> = keys.iter().map(rank).collect();
    Launch::line(work_items, 256)
        .input(&sorted)
        .input(&keys)
        .output(&ranks)
        .count(sorted.len())
}

pub(super) fn edit_distance(work_items: usize, rng: &mut Rng) -> Launch {
    const STRIDE: usize = 16;
    const PATTERN: &[u8] = b"abcdbadcab";
    let mut words = vec![0; work_items * STRIDE];
    let mut distances = Vec::new();
    for slot in words.chunks_mut(STRIDE) {
        let word = &mut slot[..rng.usize(4..STRIDE)];
        word.fill_with(|| rng.u8(b'a'..=b'd'));
        distances.push(levenshtein(word, PATTERN));
    }
    Launch::line(work_items, 64)
        .input(&words)
        .input(PATTERN)
        .output(&distances)
        .count(STRIDE)
        .count(PATTERN.len())
}

fn levenshtein(a: &[u8], b: &[u8]) -> u32 {
    let mut above: Vec<u32> = (0..=b.len() as u32).collect();
    for letter in a {
        let mut row = vec![above[0] + 1];
        for (j, other) in b.iter().enumerate() {
            let replaced = above[j] + u32::from(letter != other);
            row.push(replaced.min(above[j + 1] + 1).min(row[j] + 1));
        }
        above = row;
    }
    above[b.len()]
}

#[test]
fn kitten_is_three_edits_from_sitting() {
    assert_eq!(levenshtein(b"kitten", b"sitting"), 3);
}
