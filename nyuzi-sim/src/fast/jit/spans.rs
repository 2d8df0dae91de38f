//! Spans: for each gather and scatter, the consecutive pages that it has been found to use.
//!
//! All pages of a span have the same entry in the page table, so one comparison checks all lanes.

use std::mem::offset_of;

use axi::{PAGE_BYTES, Permissions};
use iced_x86::Code::*;
use iced_x86::Register::{EAX, EDI, EDX, ESI, RAX, RCX, RDI, RDX, RSI};

use super::assembler::{Label, at, indexed};
use super::compiler::Compiler;
use super::locations::PAGE_TABLE;
use super::run::field;

/// A miss adds at most so many pages at either end, which bounds its cost.
const GROWTH: i32 = 64;
const PAGE_SHIFT: i32 = PAGE_BYTES.ilog2() as i32;
const WORDS_SHIFT: i32 = PAGE_SHIFT - 2;

/// It holds at most as long as the view of memory in which it was made. The default is empty.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Span {
    /// Its first device address.
    pub(super) start: u32,
    pub(super) words: u32,
    /// The host address of `start`.
    pub(super) host: u64,
    entry: u64,
}

impl Compiler<'_> {
    /// Widens the span in `Shared::span` towards the address in `eax`, or else moves it there.
    /// It overwrites `rdx` and `rsi`.
    pub(super) fn widen_span(&mut self, permission: Permissions) {
        let span = |offset: usize| at(RCX, offset as i32);
        let [start, words] = [offset_of!(Span, start), offset_of!(Span, words)].map(span);
        let [host, entry] = [offset_of!(Span, host), offset_of!(Span, entry)].map(span);
        let [below, moves, grows, done] = [(); _].map(|()| self.asm.label());
        // The span's pages are those from `esi` up to `edi`.
        let entry_below = indexed(PAGE_TABLE, RSI, 8, -8);
        let entry_above = indexed(PAGE_TABLE, RDI, 8, 0);
        self.asm.emit(Push_r64, (RDI,));
        let wanted = self.page_entry(EDX, EAX);
        self.asm.emit(Mov_r64_rm64, (RAX, wanted));
        (self.asm).emit(Test_rm32_imm32, (EAX, permission.bits() as i32));
        self.asm.jump(Je_rel32_64, done);
        self.asm.emit(Mov_r64_rm64, (RCX, field!(span)));
        self.asm.emit(Cmp_r64_rm64, (RAX, entry));
        self.asm.jump(Jne_rel32_64, moves);
        self.copy(ESI, start);
        self.asm.emit(Shr_rm32_imm8, (ESI, PAGE_SHIFT));
        self.copy(EDI, words);
        self.asm.emit(Shr_rm32_imm8, (EDI, WORDS_SHIFT));
        self.asm.emit(Add_r32_rm32, (EDI, ESI));
        self.asm.emit(Cmp_r32_rm32, (EDX, ESI));
        self.asm.jump(Jb_rel32_64, below);
        self.asm.emit(Cmp_r32_rm32, (EDX, EDI));
        self.asm.jump(Jb_rel32_64, grows);
        self.asm.emit(Cmp_r64_rm64, (RAX, entry_above));
        self.asm.jump(Je_rel32_64, grows);
        self.asm.jump(Jmp_rel32_64, moves);
        self.asm.bind(below);
        self.asm.emit(Cmp_r64_rm64, (RAX, entry_below));
        self.asm.jump(Je_rel32_64, grows);

        self.asm.bind(moves);
        self.asm.emit(Mov_rm64_r64, (entry, RAX));
        self.copy(ESI, EDX.into());
        self.asm.emit(Lea_r32_m, (EDI, at(RDX, 1)));

        self.asm.bind(grows);
        // The last page is never mapped, so this stays within the table.
        self.repeat_growth(|this, stop| {
            this.asm.emit(Cmp_r64_rm64, (RAX, entry_above));
            this.asm.jump(Jne_rel32_64, stop);
            this.asm.emit(Inc_rm32, (EDI,));
        });
        self.repeat_growth(|this, stop| {
            this.asm.emit(Test_rm32_r32, (ESI, ESI));
            this.asm.jump(Je_rel32_64, stop);
            this.asm.emit(Cmp_r64_rm64, (RAX, entry_below));
            this.asm.jump(Jne_rel32_64, stop);
            this.asm.emit(Dec_rm32, (ESI,));
        });
        self.asm.emit(Sub_r32_rm32, (EDI, ESI));
        self.asm.emit(Shl_rm32_imm8, (EDI, WORDS_SHIFT));
        self.asm.emit(Mov_rm32_r32, (words, EDI));
        self.asm.emit(Shl_rm32_imm8, (ESI, PAGE_SHIFT));
        self.asm.emit(Mov_rm32_r32, (start, ESI));
        self.asm.emit(And_rm64_imm32, (RAX, -(PAGE_BYTES as i32)));
        self.asm.emit(Add_r64_rm64, (RAX, RSI));
        self.asm.emit(Mov_rm64_r64, (host, RAX));
        self.asm.bind(done);
        self.asm.emit(Pop_r64, (RDI,));
    }

    /// Runs `step` [`GROWTH`] times, or until it jumps to the label that it is given.
    fn repeat_growth(&mut self, step: impl FnOnce(&mut Self, Label)) {
        let stop = self.asm.label();
        self.copy(EDX, GROWTH.into());
        let again = self.asm.here();
        step(self, stop);
        self.asm.emit(Dec_rm32, (EDX,));
        self.asm.jump(Jne_rel32_64, again);
        self.asm.bind(stop);
    }
}
