//! Choosing among images of one dispatch by running them in timed mode.

use std::io;

use super::Export;
use crate::{Mode, Platform};

/// A run is given up after so many, which take a few seconds.
const MOST_INSTRUCTIONS: u64 = 20_000_000;

/// `likeliest` wins unless it can be timed and another is faster.
pub(super) fn fastest(
    likeliest: Export,
    others: impl Iterator<Item = Export>,
    platform: &Platform,
) -> Export {
    let mut others = others.peekable();
    let Some(cycles) = others.peek().and_then(|_| cycles_of(&likeliest, platform)) else {
        return likeliest;
    };
    let mut best = (likeliest, cycles);
    for other in others {
        if let Some(cycles) = cycles_of(&other, platform).filter(|&it| it < best.1) {
            best = (other, cycles);
        }
    }
    best.0
}

/// None if the kernel fails, or takes too long.
fn cycles_of(export: &Export, platform: &Platform) -> Option<u32> {
    let mut machine = platform.bare_machine(Mode::Timed).ok()?;
    machine.load(&export.image).ok()?;
    machine.run(&mut io::sink(), MOST_INSTRUCTIONS).ok()?;
    let word = machine.read_memory(export.cycles_address, 4).ok()?;
    Some(bytemuck::pod_read_unaligned(&word)).filter(|&cycles| cycles > 0)
}
