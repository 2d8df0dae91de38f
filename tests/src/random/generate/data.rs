//! Random grids, constants and memory contents, rich in edge cases.

use fastrand::Rng;

use crate::random::program::Grid;
use crate::random::types::Type;

const MOST_ITEMS: u32 = 320;
const MOST_GROUP_ITEMS: u32 = 256;

pub(super) fn grid(rng: &mut Rng) -> Grid {
    let dimensions = pick(rng, &[1, 1, 2, 2, 3]);
    loop {
        let (mut size, mut group) = ([1; 3], [1; 3]);
        for axis in 0..dimensions {
            group[axis] = match (axis, rng.bool()) {
                (0, true) => pick(rng, &[16, 16, 32, 48, 64, 256]),
                (0, false) => pick(rng, &[1, 2, 3, 4, 5, 7, 8, 12, 15, 17, 24, 33, 100]),
                _ => rng.u32(1..=4),
            };
            size[axis] = match rng.bool() {
                true => group[axis] * rng.u32(1..=3),
                false => rng.u32(1..=group[axis] * 3 + 2),
            };
        }
        let grid = Grid {
            dimensions,
            size,
            group,
        };
        if grid.items() <= MOST_ITEMS && group.iter().product::<u32>() <= MOST_GROUP_ITEMS {
            return grid;
        }
    }
}

pub(super) fn constant(rng: &mut Rng, ty: Type) -> u64 {
    if ty == Type::F32 {
        return float(rng).into();
    }
    let near_zero = rng.i64(-2..=2) as u64;
    let power = 1u64 << rng.u32(..ty.bits());
    ty.truncate(match rng.u32(..10) {
        0 | 1 => rng.u64(..40),
        2 => rng.i64(-40..0) as u64,
        3 => near_zero,
        4 => power,
        5 => power.wrapping_add(near_zero),
        // Where adding a lane's number overflows, as a signed or an unsigned half or whole.
        6 => pick(rng, &[1u64 << 31, 1 << 32, 1 << 63]).wrapping_sub(rng.u64(..20)),
        7 => rng.u64(..) >> rng.u32(..64),
        _ => rng.u64(..),
    })
}

fn float(rng: &mut Rng) -> u32 {
    const FRACTION: u32 = (1 << 23) - 1;
    let exponent = match rng.u32(..8) {
        0 => pick(rng, &[0, 0, 1, 2, 253, 254, 255, 255]),
        1 => rng.u32(..256),
        // Around the limits of the integer types.
        2 => 127 + pick(rng, &[7, 8, 15, 16, 23, 24, 31, 32, 63, 64]) - rng.u32(..2),
        _ => rng.u32(122..134),
    };
    let fraction = match rng.u32(..4) {
        0 => pick(rng, &[0, 0, 1, FRACTION, 1 << 22]),
        1 => rng.u32(..) << rng.u32(..23),
        _ => rng.u32(..),
    };
    u32::from(rng.bool()) << 31 | exponent << 23 | fraction & FRACTION
}

pub(super) fn bytes(rng: &mut Rng, count: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < count as usize {
        let double = match rng.u32(..4) {
            0 => constant(rng, Type::U64),
            1 => constant(rng, Type::U32) << 32 | constant(rng, Type::U32),
            2 => constant(rng, Type::F32) << 32 | constant(rng, Type::F32),
            _ => rng.u64(..),
        };
        bytes.extend(double.to_le_bytes());
    }
    bytes.truncate(count as usize);
    bytes
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    *rng.choice(choices).expect("there is a choice")
}
