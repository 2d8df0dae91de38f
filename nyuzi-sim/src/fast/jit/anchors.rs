//! Anchors: host pointers that stand for a base register, so that its accesses share one lookup.
//!
//! A register that is seldom written, as the stack pointer is, has a *standing* anchor. That is
//! null after each write and each entry, and the first access then sets it. Any other register can
//! have one from the first to the last of some accesses with no branch among them.

use std::mem;

use axi::{PAGE_BYTES, Permissions};
use iced_x86::Code::*;
use iced_x86::Register::{EAX, ECX, RAX, RCX};
use nyuzi_isa::{Access, Register as Guest, Scalar};

use super::Site;
use super::assembler::{Arg, Label, at, narrow, wide};
use super::compiler::Compiler;
use super::memory::permission;
use super::operands::{Transfer, may_jump, scalar_destination};
use super::plan::Plan;
use super::run::field;
use super::strategy::Strategy;

/// Setting an anchor costs about as much as two lookups, so fewer accesses would gain nothing.
const LEAST_ACCESSES: usize = 3;
/// A standing anchor is set in a cold path, which takes more accesses to pay for.
const LEAST_ACCESSES_PER_WRITE: u64 = 8;

/// How an access with a scalar base finds its host memory.
#[derive(Clone, Copy)]
pub(super) enum Addressing {
    LookUp,
    /// It sets the anchor, for itself and those that follow.
    Leads(Extent),
    Follows,
    Standing,
}

/// What some accesses need of the memory around their base.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The offsets of the first byte and of the last.
    first: i32,
    last: i32,
    alignment: u32,
    permissions: Permissions,
}

impl Extent {
    /// The base and the extent of a site that may use an anchor.
    fn of(site: &Site, plan: &Plan) -> Option<(usize, Self)> {
        let transfer = Transfer::of(site.instruction)?;
        let Guest::Scalar(base) = transfer.base else {
            return None;
        };
        let bytes = transfer.access.bytes();
        let extent = Self {
            first: transfer.offset,
            last: transfer.offset + bytes as i32 - 1,
            alignment: bytes,
            permissions: permission(transfer.is_store),
        };
        let is_plain = plan.strategy == Strategy::Inline && transfer.access != Access::Sync;
        (is_plain && transfer.offset % bytes as i32 == 0).then_some((base.0.into(), extent))
    }

    fn join(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            alignment: self.alignment.max(other.alignment),
            permissions: if self.permissions == other.permissions {
                self.permissions
            } else {
                Permissions::READ_WRITE
            },
        }
    }
}

/// For each scalar with a standing anchor, the extent of all its accesses.
pub(super) type StandingAnchors = [Option<Extent>; 32];

/// Chooses the addressing of each site, for code that will be entered about so often.
pub(super) fn plan_anchors(sites: &[Site], plans: &mut [Plan], entries: u64) -> StandingAnchors {
    let standing = standing_anchors(sites, plans, entries);
    // For each scalar, the sites that have had its present value as their base.
    let mut groups: [Vec<(usize, Extent)>; 32] = Default::default();
    for (index, site) in sites.iter().enumerate() {
        match Extent::of(site, &plans[index]) {
            Some((base, _)) if standing[base].is_some() => {
                plans[index].addressing = Addressing::Standing;
            }
            Some((base, extent)) => groups[base].push((index, extent)),
            None => {}
        }
        let is_last = plans.get(index + 1).is_none_or(|next| next.begins_stretch);
        if is_last || may_jump(site.instruction) {
            groups.iter_mut().for_each(|it| close_group(it, plans));
        } else if let Some(dest) = scalar_destination(site.instruction) {
            close_group(&mut groups[usize::from(dest.0)], plans);
        }
    }
    standing
}

fn standing_anchors(sites: &[Site], plans: &[Plan], entries: u64) -> StandingAnchors {
    let mut extents: StandingAnchors = [None; 32];
    let mut accesses = [0; 32];
    let mut writes = [entries; 32];
    for (site, plan) in sites.iter().zip(plans) {
        if let Some((base, extent)) = Extent::of(site, plan) {
            extents[base] = Some(extents[base].map_or(extent, |all| all.join(extent)));
            accesses[base] += site.runs;
        }
        if let Some(dest) = scalar_destination(site.instruction) {
            writes[usize::from(dest.0)] += site.runs;
        }
    }
    let pays = |base: usize| accesses[base] > LEAST_ACCESSES_PER_WRITE * writes[base];
    std::array::from_fn(|base| extents[base].filter(|_| pays(base)))
}

fn close_group(group: &mut Vec<(usize, Extent)>, plans: &mut [Plan]) {
    let group = mem::take(group);
    let Some(extent) = group.iter().map(|&(_, it)| it).reduce(Extent::join) else {
        return;
    };
    // Within a page's length, no page is asked for that none of the accesses touches.
    if group.len() >= LEAST_ACCESSES && extent.last - extent.first < PAGE_BYTES as i32 {
        for &(index, _) in &group {
            plans[index].addressing = Addressing::Follows;
        }
        plans[group[0].0].addressing = Addressing::Leads(extent);
    }
}

fn anchor(base: Scalar) -> Arg {
    field!(anchors).plus(usize::from(base.0) * size_of::<u64>())
}

impl Compiler<'_> {
    /// The host memory of the site at hand. It is addressed through `rcx`, and perhaps `rax`.
    pub(super) fn host_memory(&mut self, base: Scalar, transfer: Transfer, refused: Label) -> Arg {
        let look_up = move |this: &mut Self| {
            let address = this.address(base, transfer.offset);
            let need = permission(transfer.is_store);
            this.look_up(address, transfer.access.bytes(), need, refused)
        };
        match self.plan().addressing {
            Addressing::LookUp => return look_up(self),
            Addressing::Leads(extent) => self.set_anchor(base, extent, refused),
            Addressing::Follows => self.asm.emit(Mov_r64_rm64, (RCX, anchor(base))),
            Addressing::Standing => {
                let found = self.asm.label();
                let subroutine = self.anchor_subroutines[usize::from(base.0)]
                    .get_or_insert_with(|| self.asm.label());
                let subroutine = *subroutine;
                let unset = self.cold_path(move |this| {
                    this.asm.jump(Call_rel32_64, subroutine);
                    this.asm.jump(Jne_rel32_64, found);
                    // The whole extent is not there, but this access may be.
                    let memory = look_up(this);
                    this.asm.emit(Lea_r64_m, (RCX, memory));
                    this.asm.emit(Sub_rm64_imm32, (RCX, transfer.offset));
                    this.asm.jump(Jmp_rel32_64, found);
                });
                self.asm.emit(Mov_r64_rm64, (RCX, anchor(base)));
                self.asm.emit(Test_rm64_r64, (RCX, RCX));
                self.asm.jump(Je_rel32_64, unset);
                self.asm.bind(found);
            }
        }
        at(RCX, transfer.offset)
    }

    /// Sets the anchor and `rcx`, if all pages of the extent have the same entry. The last page is
    /// never mapped, so such an extent does not wrap around.
    fn set_anchor(&mut self, base: Scalar, extent: Extent, failed: Label) {
        if extent.alignment > 1 {
            let low_byte = narrow(self.locations.scalar(base), 1);
            (self.asm).emit(Test_rm8_imm8, (low_byte, extent.alignment as i32 - 1));
            self.asm.jump(Jne_rel32_64, failed);
        }
        let last = self.address(base, extent.last);
        let entry = self.page_entry(ECX, last);
        self.asm.emit(Mov_r64_rm64, (RCX, entry));
        for offset in (extent.first..extent.last).step_by(PAGE_BYTES as usize) {
            let address = self.address(base, offset);
            let entry = self.page_entry(EAX, address);
            self.asm.emit(Cmp_r64_rm64, (RCX, entry));
            self.asm.jump(Jne_rel32_64, failed);
        }
        self.require_permissions(extent.permissions, failed);
        let first = self.address(base, extent.first);
        self.asm.emit(Add_r64_rm64, (RCX, wide(first)));
        if extent.first != 0 {
            self.asm.emit(Sub_rm64_imm32, (RCX, extent.first));
        }
        self.asm.emit(Mov_rm64_r64, (anchor(base), RCX));
    }

    /// Follows a write of `scalar`, or an entry.
    pub(super) fn drop_standing_anchor(&mut self, scalar: Scalar) {
        if self.standing_anchors[usize::from(scalar.0)].is_some() {
            self.asm.emit(Mov_rm64_imm32, (anchor(scalar), 0));
        }
    }

    /// The subroutines that set standing anchors. Each sets the zero flag if it cannot.
    pub(super) fn anchor_subroutines(&mut self) {
        let anchors = self
            .anchor_subroutines
            .into_iter()
            .zip(self.standing_anchors);
        for (base, anchor) in (0..).map(Scalar).zip(anchors) {
            let (Some(label), Some(extent)) = anchor else {
                continue;
            };
            let failed = self.asm.label();
            self.asm.bind(label);
            self.set_anchor(base, extent, failed);
            self.asm.emit(Test_rm64_r64, (RCX, RCX));
            self.asm.emit(Retnq, ());
            self.asm.bind(failed);
            self.asm.emit(Xor_r64_rm64, (RAX, RAX));
            self.asm.emit(Retnq, ());
        }
    }
}
