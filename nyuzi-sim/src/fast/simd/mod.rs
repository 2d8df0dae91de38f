//! The host's vector instructions, chosen at run time.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod x86;

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering, fence};

#[cfg(target_arch = "x86_64")]
pub(super) use x86::{Avx2, Avx512, x86_levels};

use crate::semantics::alu::{CrossLane, Portable};
use crate::semantics::{Lanes, enabled_lanes};

/// A set of host instructions. Holding a value proves that the host has them.
pub(super) trait Simd: CrossLane {
    /// Reads each word of a line as a relaxed atomic load does.
    ///
    /// # Safety
    /// `line` must be aligned and readable. Other threads may be writing it.
    #[inline(always)]
    unsafe fn load_line(self, line: NonNull<Lanes>) -> Lanes {
        std::array::from_fn(|lane| {
            // SAFETY: the word lies within the line. A relaxed load is allowed on read-only pages.
            let word = unsafe { line.cast::<AtomicU32>().add(lane).as_ref() };
            word.load(Ordering::Relaxed)
        })
    }

    /// Writes each lane of `mask` as a releasing atomic store does, and does not touch the others.
    ///
    /// # Safety
    /// `line` must be aligned and writable. Other threads may be reading or writing it.
    #[inline(always)]
    unsafe fn store_line(self, line: NonNull<Lanes>, lanes: &Lanes, mask: u16) {
        fence(Ordering::Release);
        for lane in enabled_lanes(mask) {
            // SAFETY: the word lies within the line.
            let word = unsafe { line.cast::<AtomicU32>().add(lane).as_ref() };
            word.store(lanes[lane], Ordering::Relaxed);
        }
    }
}

impl Simd for Portable {}

/// One of the implementations of [`Simd`].
#[derive(Clone, Copy)]
pub(super) enum SimdLevel {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl SimdLevel {
    /// Those that this host has, from the slowest to the fastest.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        let levels = [
            Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Self::Avx512),
        ];
        levels.into_iter().flatten()
    }

    pub(super) fn best() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }
}
