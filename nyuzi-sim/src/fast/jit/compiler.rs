//! Compiles a region's sites in order. The code for each kind of instruction comes from `scalar`,
//! `vector`, `memory`, `ports` and `branches`.
//!
//! The code is laid out as the prologue, the sites, the cold paths, the subroutines, the epilogue
//! and the jump table.

use std::mem;

use nyuzi_isa::{Fpu, Instruction, Opcode, Register as Guest, Scalar};

use super::anchors::{StandingAnchors, plan_anchors};
use super::assembler::{Assembler, Label};
use super::deferred::Deferred;
use super::locations::{Locations, Usage};
use super::operands::{Transfer, destination, is_membar, mask, scalar_destination, sources};
use super::plan::{Plan, plan};
use super::run::{CallOut, Exit};
use super::strategy::{NEXT, Strategy};
use super::{CompileError, Compiled, Site, Target};
use crate::semantics::{Width, alu};

/// Compiled code is expected to run about this many instructions each time.
const TYPICAL_RUN: u64 = 4096;
/// About one in this many wavefronts is not in the controller's preview.
const TYPICAL_PREVIEW: u64 = 8;

/// Code that seldom runs, and so comes after all the rest.
struct ColdPath<'a> {
    label: Label,
    /// The compiler's state where the path branches off.
    current: usize,
    deferred: Deferred,
    emit: Box<dyn FnOnce(&mut Compiler<'a>) + 'a>,
}

pub(super) struct Compiler<'a> {
    pub(super) sites: &'a [Site],
    /// One for each site.
    pub(super) plans: Vec<Plan>,
    pub(super) target: Target,
    pub(super) locations: Locations,
    pub(super) standing_anchors: StandingAnchors,
    /// A bit for each vector that some site leaves raw.
    pub(super) ever_raw: u32,
    pub(super) asm: Assembler,
    /// The index of the site at hand.
    pub(super) current: usize,
    pub(super) deferred: Deferred,
    /// One for each entry.
    pub(super) labels: Vec<Option<Label>>,
    cold_paths: Vec<ColdPath<'a>>,
    pub(super) exits: Vec<Exit>,
    pub(super) call_outs: Vec<CallOut>,
    /// How many spans have been given out.
    pub(super) spans: usize,
    /// Takes the index of an exit in `eax`.
    pub(super) epilogue: Label,
    /// Takes the index of a call-out in `eax`, and gives there how many of its sites have run.
    pub(super) call_interpreter: Label,
    // These are made once they are wanted.
    pub(super) gather_loop: Option<Label>,
    pub(super) scatter_loop: Option<Label>,
    pub(super) anchor_subroutines: [Option<Label>; 32],
    pub(super) jump_table: Option<Label>,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(sites: &'a [Site], fpu: Fpu, target: Target) -> Self {
        let mut plans = plan(sites, fpu);
        let entries = sites.iter().map(|site| site.runs).sum::<u64>() / TYPICAL_RUN;
        let standing_anchors = plan_anchors(sites, &mut plans, entries);
        let mut usage = Usage::default();
        let mut ever_raw = 0;
        // How often control will pass to the interpreter and back.
        let mut crossings = entries;
        for (site, plan) in sites.iter().zip(&plans) {
            usage.add(site, plan);
            crossings += match plan.strategy {
                Strategy::Previewed if site.hint == Some(NEXT) => site.runs / TYPICAL_PREVIEW,
                Strategy::Call | Strategy::Stop => site.runs,
                _ => 0,
            };
            if let Some(dest) = destination(site.instruction) {
                ever_raw |= u32::from(plan.is_raw) << dest.number();
            }
        }
        let mut asm = Assembler::new();
        Self {
            sites,
            plans,
            target,
            locations: Locations::choose(&usage, crossings, ever_raw != 0, target),
            standing_anchors,
            ever_raw,
            current: 0,
            deferred: Deferred::default(),
            labels: (sites.iter().map(|site| site.is_entry.then(|| asm.label()))).collect(),
            cold_paths: Vec::new(),
            exits: Vec::new(),
            call_outs: Vec::new(),
            spans: 0,
            epilogue: asm.label(),
            call_interpreter: asm.label(),
            gather_loop: None,
            scatter_loop: None,
            anchor_subroutines: [None; 32],
            jump_table: None,
            asm,
        }
    }

    pub(super) fn compile(mut self) -> Result<Compiled, CompileError> {
        self.prologue();
        for (index, site) in self.sites.iter().enumerate() {
            self.current = index;
            if let Some(label) = self.labels[index] {
                self.asm.bind(label);
            }
            if self.plan().begins_stretch {
                self.deferred = Deferred::default();
            }
            if self.instruction(site) {
                self.go_on(site.pc.wrapping_add(4));
            }
        }
        while !self.cold_paths.is_empty() {
            for path in mem::take(&mut self.cold_paths) {
                self.asm.bind(path.label);
                self.current = path.current;
                self.deferred = path.deferred;
                (path.emit)(&mut self);
            }
        }
        self.lane_loop_bodies();
        self.anchor_subroutines();
        self.call_interpreter();
        self.epilogue();
        self.emit_jump_table();
        // There is no point in entering only to stop.
        let entries = self.labels.iter().zip(&self.plans).map(|(&label, plan)| {
            (plan.strategy != Strategy::Stop).then_some(self.asm.offset(label?))
        });
        let entries = entries.collect();
        Compiled::new(entries, self.asm, self.exits, self.call_outs, self.spans)
    }

    /// That of the site at hand.
    pub(super) fn plan(&self) -> Plan {
        self.plans[self.current]
    }

    /// Returns whether the next instruction can follow.
    fn instruction(&mut self, site: &'a Site) -> bool {
        match self.plan().strategy {
            Strategy::Stop => {
                let exit = self.add_exit(Some(site.pc), true);
                self.leave(exit);
                return false;
            }
            Strategy::Call => {
                self.release_masks();
                self.call_out();
            }
            Strategy::Joined => {}
            Strategy::Previewed => {
                self.release_masks();
                self.read_preview(site);
            }
            Strategy::Inline => self.inline(site.instruction),
        }
        if let Some(dest) = scalar_destination(site.instruction) {
            self.drop_standing_anchor(dest);
        }
        self.deferred.record(site.instruction, self.plan().is_raw);
        self.branch(site)
    }

    fn inline(&mut self, instruction: Instruction) {
        let dest = scalar_destination(instruction);
        if let Some(dest) = dest {
            self.count_mask(dest);
        }
        if self.combine_masks(instruction).is_some() {
            return;
        }
        for source in sources(instruction) {
            if let Guest::Scalar(source) = source {
                self.store_mask(source);
            }
        }
        if let Some(mask) = mask(instruction).filter(|_| self.target.has_avx512) {
            self.load_mask(mask);
        }
        self.compute(instruction);
        // A comparison of vectors has put its own result in the mask registers.
        if let Some(dest) = dest.filter(|_| !compares_vectors(instruction)) {
            self.deferred.masks.forget(dest);
        }
        // The interpreter counts the lanes of what it runs.
        if let Width::Masked(mask) = Width::of(instruction) {
            self.deferred.mask_uses[usize::from(mask.0)] += 1;
        }
    }

    fn compute(&mut self, instruction: Instruction) {
        if let Some(transfer) = Transfer::of(instruction) {
            return self.transfer(transfer);
        }
        match instruction {
            Instruction::Arithmetic {
                opcode,
                dest,
                a,
                b,
                mask,
            } => match a {
                Guest::Scalar(a) => self.scalar_arithmetic(opcode, Scalar(dest.number()), a, b),
                Guest::Vector(a) => self.vector_arithmetic(opcode, dest, a, b, mask),
            },
            Instruction::MoveHigh { dest, value } => {
                self.set_scalar(dest, (alu::move_high(value) as i32).into());
            }
            _ if is_membar(instruction) => self.membar(),
            _ => {}
        }
    }

    /// The label of a cold path, which `emit` will make from the compiler's present state.
    pub(super) fn cold_path(&mut self, emit: impl FnOnce(&mut Self) + 'a) -> Label {
        let label = self.asm.label();
        self.cold_paths.push(ColdPath {
            label,
            current: self.current,
            deferred: self.deferred,
            emit: Box::new(emit),
        });
        label
    }
}

fn compares_vectors(instruction: Instruction) -> bool {
    matches!(instruction, Instruction::Arithmetic { opcode, a, dest, .. }
        if a.is_vector() && !dest.is_vector() && opcode != Opcode::GetLane)
}
