//! Copies to and from memory that another thread may be changing.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

/// Splits shared memory into leading bytes, aligned words and trailing bytes.
fn split(shared: &[AtomicU8]) -> (&[AtomicU8], &[AtomicU64], &[AtomicU8]) {
    // SAFETY: both types are integers with interior mutability, valid for any bits.
    //
    // A kernel that still runs may touch the same bytes with atomics of another size. Rust's memory
    // model leaves such a race undefined. We rely on the processor instead: each access is one
    // aligned load or store, which x86-64 and AArch64 order byte by byte, and no more than the
    // copied values depends on the outcome.
    unsafe { shared.align_to() }
}

/// The slices must be equally long.
pub(super) fn load(shared: &[AtomicU8], target: &mut [u8]) {
    let (head, words, tail) = split(shared);
    let (to_head, rest) = target.split_at_mut(head.len());
    let (to_words, to_tail) = rest.split_at_mut(size_of_val(words));
    for (from, to) in words.iter().zip(to_words.as_chunks_mut().0) {
        *to = from.load(Relaxed).to_ne_bytes();
    }
    for (from, to) in head.iter().zip(to_head).chain(tail.iter().zip(to_tail)) {
        *to = from.load(Relaxed);
    }
}

/// The slices must be equally long.
pub(super) fn store(shared: &[AtomicU8], source: &[u8]) {
    let (head, words, tail) = split(shared);
    let (from_head, rest) = source.split_at(head.len());
    let (from_words, from_tail) = rest.split_at(size_of_val(words));
    for (to, from) in words.iter().zip(from_words.as_chunks().0) {
        to.store(u64::from_ne_bytes(*from), Relaxed);
    }
    for (to, from) in head.iter().zip(from_head).chain(tail.iter().zip(from_tail)) {
        to.store(*from, Relaxed);
    }
}
