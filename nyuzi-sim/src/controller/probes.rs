//! The registers through which a kernel with probes tells what it does.

use nyuzi_isa::LANES;
use nyuzi_isa::convention::register::*;

/// What a thread has written since its last event.
#[derive(Default)]
pub(super) struct ProbeRegisters {
    /// The low words of the lanes' values, and the high ones.
    words: [[u32; LANES]; 2],
    lane: usize,
    lanes: u16,
}

impl ProbeRegisters {
    /// Writes [`PROBE_LANES`] or a later register, other than [`PROBE`].
    pub(super) fn write(&mut self, offset: u32, value: u32) -> Option<()> {
        if offset == PROBE_LANES {
            self.lanes = value as u16;
            return Some(());
        }
        let offset = offset.checked_sub(PROBE_WORDS)?;
        let words = self.words.get_mut((offset / PROBE_HIGH) as usize)?;
        match offset % PROBE_HIGH {
            PROBE_STRIDE => {
                *words = std::array::from_fn(|lane| {
                    words[0].wrapping_add(value.wrapping_mul(lane as u32))
                });
            }
            PROBE_LANE => self.lane = value as usize % LANES,
            PROBE_WORD => words[self.lane] = value,
            _ => words[0] = value,
        }
        Some(())
    }

    /// Clears the registers, and gives the active lanes and each lane's value.
    pub(super) fn take(&mut self) -> (u16, [u64; LANES]) {
        let Self { words, lanes, .. } = std::mem::take(self);
        let [low, high] = words.map(|words| words.map(u64::from));
        (
            lanes,
            std::array::from_fn(|lane| high[lane] << 32 | low[lane]),
        )
    }
}
