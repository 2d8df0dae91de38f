//! A reader stage, with the pipe that it fills.

use std::collections::VecDeque;

use axi::{Fault, PAGE_BYTES};

use super::{Bins, Histogram};
use crate::{Bus, Memory, Port};

const PAGE: u64 = PAGE_BYTES as u64;
const MAX_BURST_BYTES: u32 = 1024;
const MAX_BURST_TOKENS: u32 = 256;

/// Readers take the data's pages in turn, so where channels do too, each has one to itself.
pub(super) struct Reader {
    port: Port,
    /// The page that the data begins in. The addresses below count from there.
    base: u64,
    next: u64,
    end: u64,
    /// The other readers' bytes between two of its pages.
    gap: u64,
    burst_bytes: u64,
    vector_bytes: usize,
    /// What has been asked for, in order.
    pipe: VecDeque<Burst>,
    /// Tokens that the pipe has room for beyond those.
    room: usize,
}

struct Burst {
    bytes: Vec<u8>,
    /// The lanes of the first token that lie before the data.
    lead: usize,
    tokens: usize,
    taken: usize,
    /// When its last token arrives.
    done: u64,
}

impl Reader {
    pub(super) fn new(core: &Histogram, index: u32, data: u64, length: u64, bus: &Bus<'_>) -> Self {
        // Half a pipe at most, so that one burst can arrive while another drains.
        let burst_tokens = (core.pipe_depth / 2).clamp(1, MAX_BURST_TOKENS);
        let start = data % PAGE;
        Self {
            port: bus.port(core.vector_bytes, None),
            base: data - start,
            next: start.max(u64::from(index) * PAGE),
            end: start + length,
            gap: u64::from(core.ports - 1) * PAGE,
            burst_bytes: (burst_tokens * core.vector_bytes)
                .min(MAX_BURST_BYTES)
                .into(),
            vector_bytes: core.vector_bytes as usize,
            pipe: VecDeque::new(),
            room: core.pipe_depth as usize,
        }
    }

    /// Asks for as many bursts as the pipe has room for. That is how a slow stage holds it back.
    pub(super) fn fill_pipe(&mut self, cycle: u64, memory: &mut Memory<'_>) -> Result<(), Fault> {
        while self.next < self.end {
            let end = (self.next + 1)
                .next_multiple_of(self.burst_bytes)
                .min(self.end);
            let (lead, length) = (
                self.next as usize % self.vector_bytes,
                (end - self.next) as usize,
            );
            let tokens = (lead + length).div_ceil(self.vector_bytes);
            if tokens > self.room {
                break;
            }
            let (address, mut bytes) = (self.base.wrapping_add(self.next), vec![0; length]);
            let done = memory.read(&mut self.port, cycle, address, &mut bytes)?;
            self.pipe.push_back(Burst {
                bytes,
                lead,
                tokens,
                taken: 0,
                done,
            });
            self.room -= tokens;
            self.next = end
                + if end.is_multiple_of(PAGE) {
                    self.gap
                } else {
                    0
                };
        }
        Ok(())
    }

    /// A cycle from which on the pipe gives a token in each cycle, and how many it then gives.
    pub(super) fn next_run(&self) -> Option<(u64, usize)> {
        let burst = self.pipe.front()?;
        let tokens = burst.tokens - burst.taken;
        Some(((burst.done + 1).saturating_sub(tokens as u64), tokens))
    }

    /// Counts the bytes of some tokens of the next run. The first goes to `replica`.
    pub(super) fn take(&mut self, tokens: usize, replica: usize, bins: &mut [Bins]) {
        let Some(burst) = self.pipe.front_mut() else {
            return;
        };
        let lanes = burst.taken * self.vector_bytes..(burst.taken + tokens) * self.vector_bytes;
        let first = lanes.start.max(burst.lead);
        let end = (lanes.end - burst.lead).min(burst.bytes.len());
        let arrays = replica * self.vector_bytes + first - lanes.start..;
        let last_array = bins.len() - 1;
        for (&byte, array) in burst.bytes[first - burst.lead..end].iter().zip(arrays) {
            bins[array & last_array][usize::from(byte)] += 1;
        }
        (burst.taken, self.room) = (burst.taken + tokens, self.room + tokens);
        self.pipe.pop_front_if(|burst| burst.taken == burst.tokens);
    }
}
