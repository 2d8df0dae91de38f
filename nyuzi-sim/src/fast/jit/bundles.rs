//! Bundles: gathers of neighbouring words, such as a record's members or an unrolled loop's terms.
//!
//! The first one loads four words for each lane and transposes them, which takes about as long as
//! one gather. The others find their words waiting, unless a store to the same span has come
//! between. Nothing that orders accesses lies within a bundle, and no jump leads into one.

use std::mem::{self, offset_of};

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, RAX, RCX};
use nyuzi_isa::{Access, Instruction, Register as Guest, Vector};

use super::Site;
use super::assembler::{Arg, at, indexed, low_lanes};
use super::compiler::Compiler;
use super::lanes::Encodings;
use super::operands::{Transfer, destination};
use super::plan::Plan;
use super::run::field;
use super::spans::Span;
use super::strategy::Strategy;
use crate::semantics::Lanes;

/// How many words of each lane a bundle loads.
pub(super) const WORDS: usize = 4;

const LOW_WORDS: Encodings = [
    VEX_Vpunpckldq_ymm_ymm_ymmm256,
    EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32,
];
const HIGH_WORDS: Encodings = [
    VEX_Vpunpckhdq_ymm_ymm_ymmm256,
    EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32,
];
const LOW_PAIRS: Encodings = [
    VEX_Vpunpcklqdq_ymm_ymm_ymmm256,
    EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64,
];
const HIGH_PAIRS: Encodings = [
    VEX_Vpunpckhqdq_ymm_ymm_ymmm256,
    EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64,
];

/// What the first gather of a bundle has loaded.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Loaded {
    words: [Lanes; WORDS],
    /// The host memory of the span that they are from. It has no bytes if they must not be used.
    host: u64,
    bytes: u64,
}

/// A gather's part in a bundle.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) is_first: bool,
    /// The lowest offset of any member.
    pub(super) offset: i32,
    pub(super) members: usize,
}

/// The gathers that have had one base with one value, each with the index of its site.
type Bundle = Vec<(usize, Transfer)>;

pub(super) fn plan_bundles(sites: &[Site], plans: &mut [Plan]) {
    let mut bundles: [Bundle; 32] = Default::default();
    for (index, site) in sites.iter().enumerate() {
        let transfer = Transfer::of(site.instruction);
        if let Some(gather) = transfer.filter(|it| it.base.is_vector() && !it.is_store) {
            let bundle = &mut bundles[usize::from(gather.base.number())];
            if !bundle
                .iter()
                .all(|&(_, other)| are_neighbours(gather, other))
            {
                close(bundle, plans);
            }
            bundle.push((index, gather));
        }
        let is_last = plans.get(index + 1).is_none_or(|next| next.is_jumped_to);
        let ends_all = is_last || ends_bundles(site.instruction, &plans[index]);
        let dest = destination(site.instruction);
        for bundle in &mut bundles {
            let is_overwritten = |&(_, first): &(usize, Transfer)| {
                dest.is_some_and(|it| it == first.base || Some(it) == first.mask.map(Guest::from))
            };
            if ends_all || bundle.first().is_some_and(is_overwritten) {
                close(bundle, plans);
            }
        }
    }
}

fn are_neighbours(a: Transfer, b: Transfer) -> bool {
    let distance = a.offset.abs_diff(b.offset) as usize;
    a.mask == b.mask && distance.is_multiple_of(4) && distance < WORDS * 4
}

fn ends_bundles(instruction: Instruction, plan: &Plan) -> bool {
    let is_sync_or_scatter =
        |it: Transfer| it.access == Access::Sync || it.is_store && it.base.is_vector();
    plan.strategy != Strategy::Inline
        || matches!(instruction, Instruction::Cache { .. })
        || Transfer::of(instruction).is_some_and(is_sync_or_scatter)
}

fn close(bundle: &mut Bundle, plans: &mut [Plan]) {
    let bundle = mem::take(bundle);
    let [(first, gather), .., (last, _)] = bundle[..] else {
        return;
    };
    let offset = (bundle.iter()).fold(gather.offset, |lowest, (_, it)| lowest.min(it.offset));
    for &(index, _) in &bundle {
        plans[index].bundle = Some(Member {
            is_first: index == first,
            offset,
            members: bundle.len(),
        });
    }
    for plan in &mut plans[first..last] {
        plan.open_bundles |= 1 << gather.base.number();
    }
}

fn vectors_in(bits: u32) -> impl Iterator<Item = Vector> {
    (0..32).filter(move |it| bits >> it & 1 != 0).map(Vector)
}

fn loaded(base: Vector, offset: usize) -> Arg {
    field!(bundles).plus(usize::from(base.0) * size_of::<Loaded>() + offset)
}

/// What is 0 unless the bundle's words may be used.
pub(super) fn loaded_bytes(base: Vector) -> Arg {
    loaded(base, offset_of!(Loaded, bytes))
}

/// The word that lies so many bytes after the bundle's lowest offset.
pub(super) fn loaded_word(base: Vector, bytes: i32) -> Arg {
    let index = bytes as usize / 4;
    loaded(base, offset_of!(Loaded, words) + index * size_of::<Lanes>())
}

impl Compiler<'_> {
    /// Loads a bundle's words from the indices in `Shared::addresses`. `rcx` must hold the spans.
    pub(super) fn load_bundle(&mut self, base: Vector, span: Arg) {
        self.copy(EAX, span.plus(offset_of!(Span, words)));
        self.asm.emit(Shl_rm64_imm8, (RAX, 2));
        self.asm.emit(Mov_rm64_r64, (loaded_bytes(base), RAX));
        (self.asm).emit(Mov_r64_rm64, (RCX, span.plus(offset_of!(Span, host))));
        (self.asm).emit(Mov_rm64_r64, (loaded(base, offset_of!(Loaded, host)), RCX));
        for part in 0..self.target.parts() {
            let [a, b, c, d] = self.temporaries();
            let offset = part * self.target.part_bytes();
            let words = [0, 4, 8, 12].map(|bytes| loaded_word(base, bytes).plus(offset));
            // Each 128 bits of the four rows are a square to transpose.
            self.load_row(a, offset / 4);
            self.load_row(b, offset / 4 + 1);
            self.apply(HIGH_WORDS, c, a, b);
            self.apply(LOW_WORDS, a, a, b);
            self.put_part(words[2], c);
            self.load_row(b, offset / 4 + 2);
            self.load_row(c, offset / 4 + 3);
            self.apply(HIGH_WORDS, d, b, c);
            self.apply(LOW_WORDS, b, b, c);
            self.store_pairs([a, b], c, [words[0], words[1]]);
            self.copy_part(a, words[2]);
            self.store_pairs([a, d], c, [words[2], words[3]]);
        }
    }

    /// Fills `row` with the words of every fourth lane from `first` on.
    fn load_row(&mut self, row: Register, first: usize) {
        let insert = self.pick([
            VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
            EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8,
        ]);
        let words = indexed(RCX, RAX, 4, 0);
        for place in 0..self.target.part_bytes() / (WORDS * 4) {
            self.copy(EAX, field!(addresses).plus((first + place * WORDS) * 4));
            match place {
                0 => (self.asm).emit(VEX_Vmovdqu_xmm_xmmm128, (low_lanes(row), words)),
                _ => self.asm.emit(insert, (row, row, words, place as i32)),
            }
        }
    }

    fn store_pairs(&mut self, [a, b]: [Register; 2], spare: Register, words: [Arg; 2]) {
        for (encodings, word) in [LOW_PAIRS, HIGH_PAIRS].into_iter().zip(words) {
            self.apply(encodings, spare, a, b);
            self.put_part(word, spare);
        }
    }

    /// Follows an entry, which may be in the middle of a bundle.
    pub(super) fn discard_all_bundles(&mut self) {
        let bases = (self.plans.iter()).fold(0, |bases, plan| bases | plan.open_bundles);
        for base in vectors_in(bases) {
            self.asm.emit(Mov_rm64_imm32, (loaded_bytes(base), 0));
        }
    }

    /// Discards the open bundles whose words a store to `memory` may change. Gives that memory anew.
    pub(super) fn discard_bundles_around(&mut self, memory: Arg) -> Arg {
        let open = self.plan().open_bundles;
        if open == 0 {
            return memory;
        }
        self.asm.emit(Lea_r64_m, (RCX, memory));
        for base in vectors_in(open) {
            let done = self.asm.label();
            let discard = self.cold_path(move |this| {
                this.asm.emit(Mov_rm64_imm32, (loaded_bytes(base), 0));
                this.asm.jump(Jmp_rel32_64, done);
            });
            self.asm.emit(Mov_r64_rm64, (RAX, RCX));
            (self.asm).emit(Sub_r64_rm64, (RAX, loaded(base, offset_of!(Loaded, host))));
            self.asm.emit(Cmp_r64_rm64, (RAX, loaded_bytes(base)));
            self.asm.jump(Jb_rel32_64, discard);
            self.asm.bind(done);
        }
        at(RCX, 0)
    }
}
