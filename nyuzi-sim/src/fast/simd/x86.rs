//! AVX2 and AVX-512.
//!
//! Guest memory is reached by inline assembly. To the compiler an intrinsic is a plain access, and
//! one that races with another thread's is undefined. Assembly means what the processor does: an
//! aligned vector access tears no word, and stores become visible in order.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;
use std::ptr::NonNull;

use super::Simd;
use crate::semantics::alu::CrossLane;
use crate::semantics::{ALL_LANES, Lanes};

/// Calls a macro for each level, with the features that it needs.
macro_rules! x86_levels {
    ($each:ident) => {
        $each!(Avx2: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
        $each!(Avx512: "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "bmi1", "bmi2", "lzcnt", "popcnt");
    };
}
pub(in crate::fast) use x86_levels;

/// Declares a proof that the host has some features.
macro_rules! level {
    ($name:ident: $($feature:tt),*) => {
        #[derive(Clone, Copy)]
        pub(in crate::fast) struct $name(());

        impl $name {
            pub(super) fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }

            /// The proof for code that already runs with the features.
            #[inline]
            $(#[target_feature(enable = $feature)])*
            pub(in crate::fast) fn in_use() -> Self {
                Self(())
            }
        }
    };
}

x86_levels!(level);

#[inline(always)]
fn halves(lanes: &Lanes) -> [__m256i; 2] {
    bytemuck::cast(*lanes)
}

impl Avx2 {
    /// Each lane's bit of `mask` as its sign.
    #[inline(always)]
    fn signs(self, mask: u16) -> [__m256i; 2] {
        let [low, high] = halves(&[
            31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16,
        ]);
        // SAFETY: `self` proves that the host has these instructions.
        unsafe {
            let mask = _mm256_set1_epi32(mask.into());
            [_mm256_sllv_epi32(mask, low), _mm256_sllv_epi32(mask, high)]
        }
    }

    /// `set` where `signs` is negative, and `clear` elsewhere.
    #[inline(always)]
    fn select(self, signs: __m256i, set: __m256i, clear: __m256i) -> __m256i {
        let [signs, set, clear] = bytemuck::cast([signs, set, clear]);
        // SAFETY: `self` proves that the host has these instructions.
        unsafe { _mm256_castps_si256(_mm256_blendv_ps(clear, set, signs)) }
    }

    #[inline(always)]
    fn shuffle_half(self, [low, high]: [__m256i; 2], indices: __m256i) -> __m256i {
        // SAFETY: `self` proves that the host has these instructions.
        unsafe {
            self.select(
                _mm256_slli_epi32::<28>(indices),
                _mm256_permutevar8x32_epi32(high, indices),
                _mm256_permutevar8x32_epi32(low, indices),
            )
        }
    }
}

impl CrossLane for Avx2 {
    #[inline(always)]
    fn shuffle(self, lanes: &Lanes, indices: &Lanes) -> Lanes {
        let lanes = halves(lanes);
        let [low, high] = halves(indices);
        bytemuck::cast([
            self.shuffle_half(lanes, low),
            self.shuffle_half(lanes, high),
        ])
    }

    #[inline(always)]
    fn sign_bits(self, lanes: &Lanes) -> u16 {
        let [low, high] = bytemuck::cast(*lanes);
        // SAFETY: `self` proves that the host has these instructions.
        unsafe { (_mm256_movemask_ps(low) | _mm256_movemask_ps(high) << 8) as u16 }
    }
}

impl Simd for Avx2 {
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn load_line(self, line: NonNull<Lanes>) -> Lanes {
        let (low, high): (__m256i, __m256i);
        // SAFETY: the caller vouches for the line, and a race is harmless in assembly.
        unsafe {
            asm!(
                "vmovdqa {low}, [{line}]",
                "vmovdqa {high}, [{line} + 32]",
                line = in(reg) line.as_ptr(),
                low = out(ymm_reg) low,
                high = out(ymm_reg) high,
                options(nostack, preserves_flags, readonly),
            );
        }
        bytemuck::cast([low, high])
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn store_line(self, line: NonNull<Lanes>, lanes: &Lanes, mask: u16) {
        let parts = halves(lanes).into_iter().zip(self.signs(mask));
        for (index, (half, signs)) in parts.enumerate() {
            let target = line.as_ptr().cast::<__m256i>().wrapping_add(index);
            // SAFETY: the caller vouches for the line, and a race is harmless in assembly.
            unsafe {
                // Some hosts take long over a masked store.
                if mask == ALL_LANES {
                    asm!("vmovdqa [{}], {}", in(reg) target, in(ymm_reg) half, options(nostack));
                } else {
                    asm!(
                        "vpmaskmovd [{}], {}, {}",
                        in(reg) target, in(ymm_reg) signs, in(ymm_reg) half, options(nostack),
                    );
                }
            }
        }
    }
}

#[inline(always)]
fn whole(lanes: &Lanes) -> __m512i {
    // SAFETY: both types are 64 bytes that may hold any bits.
    unsafe { transmute(*lanes) }
}

impl CrossLane for Avx512 {
    #[inline(always)]
    fn shuffle(self, lanes: &Lanes, indices: &Lanes) -> Lanes {
        // SAFETY: the host has this instruction, and any bits are valid lanes.
        unsafe { transmute(_mm512_permutexvar_epi32(whole(indices), whole(lanes))) }
    }

    #[inline(always)]
    fn sign_bits(self, lanes: &Lanes) -> u16 {
        // SAFETY: `self` proves that the host has this instruction.
        unsafe { _mm512_movepi32_mask(whole(lanes)) }
    }
}

impl Simd for Avx512 {
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn load_line(self, line: NonNull<Lanes>) -> Lanes {
        let lanes: __m512i;
        // SAFETY: the caller vouches for the line, and a race is harmless in assembly. Any bits
        // are valid lanes.
        unsafe {
            asm!(
                "vmovdqa32 {}, [{}]",
                out(zmm_reg) lanes, in(reg) line.as_ptr(), options(nostack, readonly),
            );
            transmute(lanes)
        }
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn store_line(self, line: NonNull<Lanes>, lanes: &Lanes, mask: u16) {
        // SAFETY: the caller vouches for the line, and a race is harmless in assembly.
        unsafe {
            asm!(
                "vmovdqa32 [{}]{{{}}}, {}",
                in(reg) line.as_ptr(), in(kreg) mask, in(zmm_reg) whole(lanes), options(nostack),
            );
        }
    }
}
