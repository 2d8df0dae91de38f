//! Cache lines, and the bytes that have been stored into one.

use axi::MemoryView;
use bytemuck::{bytes_of, bytes_of_mut};
use nyuzi_isa::{LANES, LINE_BYTES};

use super::bits::members;
use crate::semantics::Lanes;

/// The address of the line that holds a byte.
#[inline(always)]
pub(super) fn line_of(address: u32) -> u32 {
    address & !(LINE_BYTES - 1)
}

/// Which word of its line holds a byte.
#[inline(always)]
pub(super) fn word_of(address: u32) -> usize {
    address as usize / 4 % LANES
}

/// The bits of a word that its four bits of a byte mask select.
#[inline(always)]
fn bits_of(bytes: u64) -> u32 {
    ((bytes as u32 & 15).wrapping_mul(0x0020_4081) & 0x0101_0101) * 0xff
}

/// Some of the bytes of a line.
#[derive(Clone, Copy, Default)]
pub(super) struct Patch {
    pub(super) words: Lanes,
    /// A bit for each byte that counts.
    pub(super) bytes: u64,
}

impl Patch {
    #[inline]
    pub(super) fn set_scalar(&mut self, address: u32, bytes: u32, value: u32) {
        let mask = (1 << bytes) - 1;
        let bits = bits_of(mask << (address % 4));
        let word = &mut self.words[word_of(address)];
        *word = *word & !bits | value << (address % 4 * 8) & bits;
        self.bytes |= mask << (address % LINE_BYTES);
    }

    pub(super) fn set_block(&mut self, lanes: &Lanes, mask: u16) {
        if mask == u16::MAX {
            self.words = *lanes;
            self.bytes = u64::MAX;
            return;
        }
        for lane in members(mask) {
            self.words[lane] = lanes[lane];
            self.bytes |= 15 << (4 * lane);
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.bytes == u64::MAX
    }

    /// A word of a line, with these bytes laid over it.
    #[inline]
    pub(super) fn cover_word(&self, index: usize, word: u32) -> u32 {
        let bits = bits_of(self.bytes >> (4 * index));
        word & !bits | self.words[index] & bits
    }

    pub(super) fn cover(&self, line: &mut Lanes) {
        if self.is_whole() {
            *line = self.words;
            return;
        }
        let mut rest = self.bytes;
        while rest != 0 {
            let index = rest.trailing_zeros() as usize / 4;
            line[index] = self.cover_word(index, line[index]);
            rest &= !(15 << (4 * index));
        }
    }

    /// The line at an address, with no byte stored yet. What has been unmapped reads as zeros.
    pub(super) fn read(view: &MemoryView<'_>, line: u32) -> Self {
        let mut patch = Self::default();
        _ = view.read(line, bytes_of_mut(&mut patch.words));
        patch
    }

    /// Writes these bytes and no others, which may be the host's. What has been unmapped is lost.
    pub(super) fn write(&self, view: &MemoryView<'_>, line: u32) {
        let mut rest = self.bytes;
        while rest != 0 {
            let start = rest.trailing_zeros();
            let end = start + (rest >> start).trailing_ones();
            let run = &bytes_of(&self.words)[start as usize..end as usize];
            _ = view.write(line + start, run);
            rest &= u64::MAX.unbounded_shl(end);
        }
    }
}
