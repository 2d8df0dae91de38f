//! Random programs whose results do not depend on timing.

use nyuzi_isa::Image;

use super::{application, mix};

/// A thread may leave performance counters here, in 16 bytes of its own. These do depend on timing.
pub(crate) const PROBES: u32 = 0xf_ff00;
/// The results begin here: lines that all threads write, then an area for each thread.
pub(crate) const RESULTS: u32 = 0x10_0000;
pub(crate) const SHARED_BYTES: u32 = 1024;

pub(crate) struct Program {
    pub(crate) cores: u32,
    pub(crate) threads: u32,
    pub(crate) image: Image,
    pub(crate) result_bytes: u32,
}

impl Program {
    /// `family` is `mix`, `application` or `counter`.
    pub(crate) fn generate(family: &str, seed: u64) -> Self {
        match family {
            "mix" => mix::generate(seed),
            "application" => application::generate(seed),
            "counter" => Self::counting(seed),
            _ => panic!("no programs are called {family}"),
        }
    }

    /// Counts an event. Each store finds its line in the L1, so nothing is left to chance.
    fn counting(event: u64) -> Self {
        let flags = match event {
            0 => 5,
            7 | 10 => 6,
            _ => 4,
        };
        let text = format!(
            "lea s0, interrupt; setcr s0, 1; lea s0, refill; setcr s0, 7; move s0, 2; setcr s0, 14
             move s0, {event}; setcr s0, 22; move s0, {flags}; setcr s0, 4
             li s9, {RESULTS}; move s1, 12
             1: load_32 s2, (s9); store_32 s1, (s9); store_32 s1, 4(s9); mull_i s2, s1, s1
                move v1, s9; load_gath v2, (v1); and s3, s1, 3; bz s3, 2f; call 3f
             2: add_i s9, s9, 1088; sub_i s1, s1, 1; bnz s1, 1b
             getcr s0, 24; li s9, {PROBES}; store_32 s0, (s9); move s0, 1; setcr s0, 20; b .
             3: ret
             interrupt: li s20, 0xffff0240; move s21, 300; store_32 s21, (s20)
                move s21, 2; setcr s21, 15; eret
             refill: getcr s20, 5; and s20, s20, -4096; or s20, s20, 7
                getcr s21, 3; and s21, s21, 32; bz s21, 4f; dtlbinsert s20, s20; eret
             4: itlbinsert s20, s20; eret"
        );
        Self::assemble(&text, 1, 1, 12 * 1088)
    }

    pub(crate) fn assemble(text: &str, cores: u32, threads: u32, area_bytes: u32) -> Self {
        let image = nyuzi_isa::assemble("random.s", text.as_bytes());
        Self {
            cores,
            threads,
            image: image.unwrap_or_else(|error| panic!("{error}")),
            result_bytes: SHARED_BYTES + threads * area_bytes,
        }
    }
}
