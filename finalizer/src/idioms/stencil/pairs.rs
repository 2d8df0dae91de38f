//! A strip of 32 bytes in one vector, as 16 pairs of halves, so that one add mixes all of it.
//!
//! The low eight lanes have the even bytes of the strip's eight words, and the high ones the odd.
//! Bytes are counted from the start of the first word.

use crate::ir::Val;

/// `words` lie at their places in their lines, and `phase` is that of the strip.
pub(super) fn from_words<'b>(words: Val<'b>, phase: Val<'b>) -> Val<'b> {
    let lane = words.builder().lane_id();
    (words.shuffle((lane & 7) + (phase >> 2)) >> (lane & 8)) & 0x00ff_00ff
}

/// `half_at` gives for each lane the half that stands for a byte.
pub(super) fn from_halves<'b>(lane: Val<'b>, half_at: impl Fn(Val<'b>) -> Val<'b>) -> Val<'b> {
    let byte = ((lane & 7) << 2) + (lane >> 3);
    half_at(byte) | (half_at(byte + 2) << 16)
}

/// For each lane, the half that stands for the byte `4 * words` after its `byte`. Another half may
/// lie above it.
pub(super) fn half_at<'b>(pairs: Val<'b>, byte: Val<'b>, words: u32) -> Val<'b> {
    pairs.shuffle(((byte >> 2) | (byte << 3)) + words) >> ((byte & 2) << 3)
}
