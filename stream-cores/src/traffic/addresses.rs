//! An engine's address generator.

use super::{Pattern, Traffic};

pub(super) const MAX_UNITS: u32 = 1 << 24;

/// For each width from 2 bits on, the taps of a Galois register of the longest period.
const TAPS: [u32; 23] = [
    0x3, 0x6, 0xc, 0x14, 0x30, 0x60, 0xb8, 0x110, 0x240, 0x500, 0x829, 0x100d, 0x2015, 0x6000,
    0xd008, 0x1_2000, 0x2_0400, 0x4_0023, 0x9_0000, 0x14_0000, 0x30_0000, 0x42_0000, 0xe1_0000,
];

pub(super) enum Addresses {
    /// Where each cursor is within its part, and whose turn it is.
    Sequential {
        positions: Vec<u32>,
        turn: usize,
    },
    Lfsr(u32),
    Random(u64),
    Chase(u32),
}

impl Addresses {
    pub(super) fn new(traffic: &Traffic, engine: u32) -> Self {
        let seed = (u64::from(engine) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match traffic.pattern {
            Pattern::Sequential => Self::Sequential {
                positions: vec![0; traffic.cursors as usize],
                turn: 0,
            },
            Pattern::Lfsr => Self::Lfsr((seed >> 32) as u32 % traffic.units()),
            Pattern::Random => Self::Random(seed),
            Pattern::Chase => Self::Chase(0),
        }
    }

    /// The first unit of the next transaction, and how many it has. `room` tells how many
    /// consecutive units from a given one on it could have.
    pub(super) fn next(&mut self, traffic: &Traffic, room: impl Fn(u32) -> u32) -> (u32, u32) {
        match self {
            Self::Sequential { positions, turn } => {
                let (part, cursor) = (traffic.units() / traffic.cursors, *turn);
                *turn = (cursor + 1) % positions.len();
                let position = &mut positions[cursor];
                let first = cursor as u32 * part + *position;
                let units = match traffic.stride {
                    1 => room(first).min(part - *position),
                    _ => 1,
                };
                *position = (*position + units * traffic.stride) % part;
                (first, units)
            }
            Self::Lfsr(state) => {
                *state = shift(*state, traffic.units().ilog2());
                (*state, 1)
            }
            Self::Random(state) => {
                // Marsaglia's xorshift.
                *state ^= *state << 13;
                *state ^= *state >> 7;
                *state ^= *state << 17;
                ((*state >> 32) as u32 % traffic.units(), 1)
            }
            Self::Chase(unit) => (*unit, 1),
        }
    }
}

/// A step of the register. It would never reach 0 by itself, so that is spliced in after 1.
fn shift(state: u32, bits: u32) -> u32 {
    let taps = TAPS[bits as usize - 2];
    match state {
        0 => taps,
        1 => 0,
        _ => (state >> 1) ^ ((state & 1) * taps),
    }
}

#[test]
fn the_register_visits_every_unit_at_every_width() {
    for bits in 2..=MAX_UNITS.ilog2() {
        let states = std::iter::successors(Some(shift(0, bits)), |&state| {
            (state != 0).then(|| shift(state, bits))
        });
        let inside = states.take_while(|&state| state < 1 << bits);
        assert_eq!(inside.take(2 << bits).count(), 1 << bits, "{bits} bits");
    }
}
