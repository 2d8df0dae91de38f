//! Prefetching for the wavefronts to come.
//!
//! A wavefront takes many host instructions, so the host seldom sees as far as the next one's
//! loads. Its own prefetchers follow neither gathers nor the many rows of a tile.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{EAX, ECX, RAX, RCX};
use nyuzi_isa::{LINE_BYTES, Vector};

use super::assembler::{Arg, at, low_lanes};
use super::compiler::Compiler;
use super::run::field;
use super::spans::Span;

const LINE: i32 = LINE_BYTES as i32;
const LINES_AHEAD: usize = 2;
/// A smaller span is likely to be in the host's caches.
const LEAST_SPAN_WORDS: i32 = 1 << 15;
/// How far a cursor may run ahead of lane 0. It should be more than one wavefront reads.
const LEAD_BYTES: i32 = 8192;

impl Compiler<'_> {
    /// Follows a block access with the line that a later wavefront of its row is likely to use.
    pub(super) fn prefetch_after(&mut self, line: Arg) {
        // Rows are often a power of two apart, and would evict each other from the first level.
        let later = line.plus(LINES_AHEAD * LINE as usize);
        self.asm.emit(Prefetcht1_m8, (later,));
    }

    /// Many gathers read records or rows that follow each other, and use all of them in the end.
    /// So each base has a cursor, which runs ahead of lane 0 a little faster than so many `gathers`
    /// take data in. If lane 0 jumps about, the cursor only follows it.
    ///
    /// It takes the spans in `rcx`, and leaves them there.
    pub(super) fn prefetch_for_gathers(&mut self, base: Vector, gathers: usize, span: Arg) {
        let lines = gathers as i32 + 1;
        let cursor = field!(cursors).plus(usize::from(base.0) * size_of::<u32>());
        let [restore, done] = [(); _].map(|()| self.asm.label());
        let words = span.plus(offset_of!(Span, words));
        self.asm.emit(Cmp_rm32_imm32, (words, LEAST_SPAN_WORDS));
        self.asm.jump(Jb_rel32_64, done);
        match self.locations.vector(base, 0) {
            Arg::Register(base) => {
                let code = self.pick([VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm]);
                self.asm.emit(code, (EAX, low_lanes(base)));
            }
            base => self.copy(EAX, base),
        }
        self.copy(ECX, cursor);
        self.asm.emit(Mov_rm32_r32, (cursor, EAX));
        self.asm.emit(Sub_r32_rm32, (ECX, EAX));
        self.asm.emit(Add_rm32_imm32, (ECX, LEAD_BYTES));
        self.asm.emit(Cmp_rm32_imm32, (ECX, 3 * LEAD_BYTES));
        self.asm.jump(Ja_rel32_64, restore);
        // The new lead is the old one plus a step, but from 0 to the limit.
        let [least, most] = [0, LEAD_BYTES].map(|lead| self.splat(lead as u32));
        (self.asm).emit(Add_rm32_imm32, (ECX, lines * LINE - LEAD_BYTES));
        self.asm.emit(Cmovs_r32_rm32, (ECX, least));
        self.asm.emit(Cmp_r32_rm32, (ECX, most));
        self.asm.emit(Cmova_r32_rm32, (ECX, most));
        self.asm.emit(Add_r32_rm32, (EAX, ECX));
        self.asm.emit(Mov_rm32_r32, (cursor, EAX));
        self.asm.emit(Mov_r64_rm64, (RCX, field!(spans)));
        (self.asm).emit(Sub_r32_rm32, (EAX, span.plus(offset_of!(Span, start))));
        (self.asm).emit(Add_r64_rm64, (RAX, span.plus(offset_of!(Span, host))));
        for line in 0..lines {
            self.asm.emit(Prefetcht0_m8, (at(RAX, line * LINE),));
        }
        self.asm.bind(restore);
        self.asm.emit(Mov_r64_rm64, (RCX, field!(spans)));
        self.asm.bind(done);
    }
}
