//! The registers through which a kernel with probes tells what it does.

use axi::Event;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::register::*;

use super::Port;

/// What a thread has written since its last event.
#[derive(Default)]
pub(super) struct ProbeRegisters {
    /// The low words of the lanes' values, and the high ones.
    words: [[u32; LANES]; 2],
    lane: usize,
    lanes: u16,
}

impl Port<'_, '_> {
    /// `offset` is that of [`PROBE_LANES`] or a later one of the probes' registers.
    #[cold]
    pub(super) fn write_probe(&mut self, offset: u32, value: u32) -> Option<()> {
        let registers = self.seat.probe.get_or_insert_default();
        if offset == PROBE {
            return self.tell_observer(value);
        } else if offset == PROBE_LANES {
            registers.lanes = value as u16;
            return Some(());
        }
        let offset = offset.checked_sub(PROBE_WORDS)?;
        let words = registers.words.get_mut((offset / PROBE_HIGH) as usize)?;
        match offset % PROBE_HIGH {
            PROBE_STRIDE => {
                *words = std::array::from_fn(|lane| {
                    words[0].wrapping_add(value.wrapping_mul(lane as u32))
                });
            }
            PROBE_LANE => registers.lane = value as usize % LANES,
            PROBE_WORD => words[registers.lane] = value,
            _ => words[0] = value,
        }
        Some(())
    }

    fn tell_observer(&mut self, probe: u32) -> Option<()> {
        let ProbeRegisters { words, lanes, .. } = std::mem::take(self.seat.probe.as_deref_mut()?);
        let [low, high] = words.map(|words| words.map(u64::from));
        if let Some(observer) = &self.dispatch.observer {
            observer.observe(&Event {
                probe,
                lanes,
                values: &std::array::from_fn(|lane| high[lane] << 32 | low[lane]),
                wavefront: self.scheduler.place_of(self.work()?),
            });
        }
        Some(())
    }
}
