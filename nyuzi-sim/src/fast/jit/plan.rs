//! What is decided about each site before any code is emitted.
//!
//! A *stretch* is consecutive sites that can be entered only at the first, with no checkpoint
//! among them. The compiler carries what it knows from site to site only within a stretch.

use nyuzi_isa::{Fpu, Instruction, Opcode, Register as Guest};

use super::anchors::Addressing;
use super::bundles::{Member, plan_bundles};
use super::masks::logic;
use super::operands::{
    always_jumps, destination, is_indirect, is_membar, mask, scalar_destination, sources,
};
use super::strategy::Strategy;
use super::vector::float_predicate;
use super::{CHECKPOINT_BYTES, Site};

/// One call-out runs up to so many scalar instructions between two that need it.
const MAX_GAP: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) strategy: Strategy,
    pub(super) addressing: Addressing,
    pub(super) bundle: Option<Member>,
    /// A bit for the base of each bundle that has begun and has members to come.
    pub(super) open_bundles: u32,
    pub(super) begins_stretch: bool,
    /// Whether the site before can lead to it without a jump.
    is_fallen_into: bool,
    /// Whether the region can come to it in another way.
    pub(super) is_jumped_to: bool,
    /// Whether a jump to a register finds it without leaving the code.
    pub(super) is_in_jump_table: bool,
    /// Whether its scalar result is used as a mask within the stretch, or goes into one.
    pub(super) makes_mask: bool,
    /// Whether its result stays *raw*: with the host's NaNs in place of Nyuzi's. No instruction of
    /// the region can tell, and an exit puts them right.
    pub(super) is_raw: bool,
}

pub(super) fn plan(sites: &[Site], fpu: Fpu) -> Vec<Plan> {
    let mut plans: Vec<Plan> = Vec::with_capacity(sites.len());
    let mut next_pc = None;
    for site in sites {
        let strategy = Strategy::of(site, fpu);
        let is_fallen_into = next_pc == Some(site.pc);
        let is_checkpoint = site.pc.is_multiple_of(CHECKPOINT_BYTES);
        plans.push(Plan {
            strategy,
            addressing: Addressing::LookUp,
            bundle: None,
            open_bundles: 0,
            begins_stretch: site.is_entry || is_checkpoint || !is_fallen_into,
            is_fallen_into,
            is_jumped_to: !is_fallen_into,
            is_in_jump_table: site.is_entry && !is_fallen_into,
            makes_mask: false,
            is_raw: false,
        });
        let goes_on = strategy != Strategy::Stop && !always_jumps(site.instruction);
        next_pc = goes_on.then(|| site.pc.wrapping_add(4));
    }
    let indirect_jumps = sites.iter().filter(|site| is_indirect(site.instruction));
    for target in indirect_jumps.filter_map(|site| entry_at(sites, site.hint?)) {
        plans[target].is_in_jump_table = true;
        plans[target].is_jumped_to = true;
    }
    for target in sites.iter().filter_map(|site| direct_target(sites, site)) {
        plans[target].is_jumped_to = true;
    }
    join_calls(sites, &mut plans);
    plan_bundles(sites, &mut plans);
    find_masks(sites, &mut plans);
    find_raw_results(sites, &mut plans);
    plans
}

/// The index of the site at `pc`, if that is an entry.
pub(super) fn entry_at(sites: &[Site], pc: u32) -> Option<usize> {
    let index = sites.binary_search_by_key(&pc, |site| site.pc).ok()?;
    sites[index].is_entry.then_some(index)
}

fn direct_target(sites: &[Site], site: &Site) -> Option<usize> {
    let offset = site.instruction.branch_offset()?;
    entry_at(sites, site.pc.wrapping_add_signed(offset))
}

/// Lets a call-out take in the next ones, since most of its cost is in saving the registers.
fn join_calls(sites: &[Site], plans: &mut [Plan]) {
    let mut last_call = None;
    for (index, site) in sites.iter().enumerate() {
        let is_scalar_arithmetic = matches!(
            site.instruction,
            Instruction::MoveHigh { .. }
                | Instruction::Arithmetic {
                    a: Guest::Scalar(_),
                    ..
                }
        );
        last_call =
            last_call.filter(|last| !plans[index].begins_stretch && index - last <= MAX_GAP + 1);
        if plans[index].strategy == Strategy::Call {
            for joined in last_call.map_or(0..0, |last| last + 1..index + 1) {
                plans[joined].strategy = Strategy::Joined;
            }
            last_call = Some(index);
        } else if !is_scalar_arithmetic && !is_membar(site.instruction) {
            last_call = None;
        }
    }
}

fn find_masks(sites: &[Site], plans: &mut [Plan]) {
    // A bit for each scalar whose present value will be a mask.
    let mut wanted = 0_u32;
    for (site, plan) in sites.iter().zip(plans).rev() {
        if let Some(dest) = scalar_destination(site.instruction) {
            plan.makes_mask = wanted >> dest.0 & 1 != 0;
            wanted &= !(1 << dest.0);
        }
        if let Some((_, _, [a, b])) = logic(site.instruction).filter(|_| plan.makes_mask) {
            wanted |= 1 << a.0 | 1 << b.0;
        }
        wanted |= mask(site.instruction).map_or(0, |mask| 1 << mask.0);
        if plan.begins_stretch {
            wanted = 0;
        }
    }
}

/// A bit for a vector, and none for a scalar.
fn vector_bit(register: Guest) -> u32 {
    u32::from(register.is_vector()) << register.number()
}

fn is_float_arithmetic(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::AddF | Opcode::SubF | Opcode::MulF)
}

/// The vectors whose NaNs must be Nyuzi's before an instruction, given those after it.
fn exact_before(instruction: Instruction, exact_after: u32) -> u32 {
    let dest = destination(instruction).map_or(0, vector_bit);
    // A masked result is mixed with the old lanes, so it can never be put right later.
    let kept = if mask(instruction).is_some() { dest } else { 0 };
    let read = match instruction {
        Instruction::Arithmetic { opcode, .. }
            if is_float_arithmetic(opcode)
                || float_predicate(opcode).is_some()
                || opcode == Opcode::Ftoi =>
        {
            0
        }
        _ => sources(instruction).fold(0, |bits, source| bits | vector_bit(source)),
    };
    exact_after & !dest | kept | read
}

/// This is liveness, in which only the uses count that can tell one NaN from another.
fn find_raw_results(sites: &[Site], plans: &mut [Plan]) {
    let may_be_raw = |site: &Site, plan: &Plan| {
        matches!(site.instruction, Instruction::Arithmetic { opcode, dest, mask: None, .. }
            if is_float_arithmetic(opcode) && dest.is_vector() && plan.strategy == Strategy::Inline)
    };
    if !sites.iter().zip(&*plans).any(|(a, b)| may_be_raw(a, b)) {
        return;
    }
    let targets: Vec<_> = sites.iter().map(|it| direct_target(sites, it)).collect();
    let mut exact = vec![0; sites.len()];
    let mut exact_in_table = 0;
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (index, site) in sites.iter().enumerate().rev() {
            let mut after = targets[index].map_or(0, |target| exact[target]);
            if plans.get(index + 1).is_some_and(|next| next.is_fallen_into) {
                after |= exact[index + 1];
            }
            if is_indirect(site.instruction) {
                after |= exact_in_table;
            }
            let dest = destination(site.instruction).map_or(0, vector_bit);
            plans[index].is_raw = after & dest == 0 && may_be_raw(site, &plans[index]);
            let before = exact_before(site.instruction, after);
            has_changed |= exact[index] != before;
            exact[index] = before;
            if plans[index].is_in_jump_table {
                exact_in_table |= before;
            }
        }
    }
}
