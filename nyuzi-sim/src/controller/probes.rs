//! The registers through which a kernel with probes tells what it does, and hears the answers.

use axi::unstable::Rows;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::register::*;
use nyuzi_isa::internal::PROBE_ANSWERED;

/// What a thread has written since its last event, and the answer to that event.
#[derive(Default)]
pub(super) struct ProbeRegisters {
    /// The first two are the low and the high words of the lanes' values.
    pub(super) rows: Rows,
    lane: usize,
    pub(super) lanes: u16,
    answered_lanes: u16,
}

/// The row that a register belongs to, and its offset among that row's registers.
fn row_of(offset: u32) -> Option<(usize, u32)> {
    let offset = offset.checked_sub(PROBE_WORDS)?;
    Some(((offset / PROBE_HIGH) as usize, offset % PROBE_HIGH))
}

impl ProbeRegisters {
    /// Writes [`PROBE_LANES`] or a later register, other than [`PROBE`].
    pub(super) fn write(&mut self, offset: u32, value: u32) -> Option<()> {
        if offset == PROBE_LANES {
            self.lanes = value as u16;
            return Some(());
        }
        match row_of(offset)? {
            (_, PROBE_LANE) => self.lane = value as usize % LANES,
            (row, PROBE_WORD) => self.rows.give(row)?[self.lane] = value,
            (row, PROBE_STRIDE) => {
                let words = self.rows.give(row)?;
                *words = std::array::from_fn(|lane| {
                    words[0].wrapping_add(value.wrapping_mul(lane as u32))
                });
            }
            (row, _) => self.rows.give(row)?[0] = value,
        }
        Some(())
    }

    pub(super) fn read(&self, offset: u32) -> Option<u32> {
        if offset == PROBE_ANSWERED {
            return Some(self.answered_lanes.into());
        }
        let (row, PROBE_WORD) = row_of(offset)? else {
            return None;
        };
        self.rows.answered(row, self.lane)
    }

    pub(super) fn values(&self) -> [u64; LANES] {
        let word = |row, lane| u64::from(self.rows.get(row, lane));
        std::array::from_fn(|lane| word(1, lane) << 32 | word(0, lane))
    }

    pub(super) fn end_event(&mut self, answered_lanes: u16) {
        self.rows.end_event();
        self.lanes = 0;
        self.answered_lanes = answered_lanes;
    }
}
