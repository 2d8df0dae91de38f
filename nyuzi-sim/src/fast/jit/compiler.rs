//! Compiles a region's sites in order: entries, branches, counting and exits. The code for other
//! instructions comes from `scalar`, `vector`, `memory` and `ports`.
//!
//! The code is laid out as the prologue, the sites, the cold paths, and then the subroutines and the
//! epilogue. Instructions are not counted one by one: the compiler sums them up, and emits one
//! addition at each jump, entry and checkpoint.

use std::mem::{self, offset_of};

use iced_x86::Code::{self, *};
use iced_x86::Register::{
    self, EAX, ECX, ESI, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI,
};
use nyuzi_isa::{Access, CacheOperation, Fpu, Instruction, Register as Guest, Scalar};

use super::assembler::{Assembler, Label, at};
use super::locations::{COUNTS, Locations, PAGE_TABLE, REGISTERS, Usage, WORKSPACE, destination};
use super::masks::MaskRegisters;
use super::run::{CallOut, Exit, Uncounted, field};
use super::strategy::{NEXT, Strategy};
use super::{CHECKPOINT_BYTES, CompileError, Compiled, Site, Target};
use crate::semantics::{Counts, Registers, Width, alu};

const CALLEE_SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];
/// A jump to a register compares it with at most this many known targets.
const GUESSES: usize = 8;
/// Compiled code is expected to run about this many instructions each time.
const TYPICAL_RUN: u64 = 4096;
/// About one in this many wavefronts is not in the controller's preview.
const TYPICAL_PREVIEW: u64 = 8;

/// Code that seldom runs, and so comes after all the rest.
pub(super) enum ColdPath {
    NextGroup {
        found: Label,
        missed: Label,
    },
    Exit(usize),
    Jump(Uncounted, u32),
    CallOut {
        index: usize,
        failed: Label,
        done: Label,
    },
}

pub(super) struct Compiler<'a> {
    sites: &'a [Site],
    fpu: Fpu,
    pub(super) target: Target,
    pub(super) asm: Assembler,
    pub(super) locations: Locations,
    pub(super) masks: MaskRegisters,
    /// The subroutines for gathers and for scatters, once one is wanted.
    pub(super) gather_loop: Option<Label>,
    pub(super) scatter_loop: Option<Label>,
    /// The index of the site at hand.
    current: usize,
    uncounted: Uncounted,
    /// One for each entry.
    labels: Vec<Option<Label>>,
    cold_paths: Vec<(Label, ColdPath)>,
    exits: Vec<Exit>,
    call_outs: Vec<CallOut>,
    /// Takes the index of an exit in `eax`, and a computed address in `ecx`.
    epilogue: Label,
    /// Takes the index of a call-out in `eax`, and sets the zero flag if that failed.
    call_interpreter: Label,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(sites: &'a [Site], fpu: Fpu, target: Target) -> Self {
        let mut usage = Usage::default();
        let mut runs = 0;
        // How often control will pass to the interpreter and back.
        let mut crossings = 0;
        for site in sites {
            let (inline_runs, crossing_runs) = match Strategy::of(site, fpu) {
                Strategy::Inline => (site.runs, 0),
                Strategy::Previewed if site.hint == Some(NEXT) => {
                    (site.runs, site.runs / TYPICAL_PREVIEW)
                }
                Strategy::Previewed => (site.runs, 0),
                Strategy::Call | Strategy::Stop => (0, site.runs),
            };
            usage.add(site.instruction, inline_runs);
            runs += site.runs;
            crossings += crossing_runs;
        }
        let mut asm = Assembler::new();
        Self {
            sites,
            fpu,
            target,
            locations: Locations::choose(&usage, crossings + runs / TYPICAL_RUN, target),
            masks: MaskRegisters::default(),
            gather_loop: None,
            scatter_loop: None,
            current: 0,
            uncounted: Uncounted::default(),
            labels: (sites.iter().map(|site| site.is_entry.then(|| asm.label()))).collect(),
            cold_paths: Vec::new(),
            exits: Vec::new(),
            call_outs: Vec::new(),
            epilogue: asm.label(),
            call_interpreter: asm.label(),
            asm,
        }
    }

    pub(super) fn compile(mut self) -> Result<Compiled, CompileError> {
        self.prologue();
        for (index, site) in self.sites.iter().enumerate() {
            self.current = index;
            if let Some(label) = self.labels[index] {
                self.asm.bind(label);
                self.uncounted = Uncounted::default();
                self.masks.forget_all();
            }
            if self.instruction(site) {
                self.go_on(site.pc.wrapping_add(4));
            }
        }
        while !self.cold_paths.is_empty() {
            for (label, cold) in mem::take(&mut self.cold_paths) {
                self.asm.bind(label);
                self.emit_cold_path(cold);
            }
        }
        self.lane_loop_bodies();
        self.epilogue();
        self.call_interpreter();
        // There is no point in entering only to stop.
        let entries = self.labels.iter().zip(self.sites).map(|(&label, site)| {
            (Strategy::of(site, self.fpu) != Strategy::Stop).then_some(self.asm.offset(label?))
        });
        Compiled::new(entries.collect(), self.asm, self.exits, self.call_outs)
    }

    /// Returns whether the next instruction can follow.
    fn instruction(&mut self, site: &Site) -> bool {
        let instruction = site.instruction;
        if let Some(Guest::Scalar(dest)) = destination(instruction) {
            let times = mem::take(&mut self.uncounted.masks[usize::from(dest.0)]);
            self.count_mask(dest, times);
            self.masks.forget(dest);
        }
        match Strategy::of(site, self.fpu) {
            Strategy::Stop => {
                let exit = self.add_exit(Some(site.pc), true, self.uncounted);
                self.leave(exit);
                return false;
            }
            Strategy::Call => {
                let index = self.add_call_out(false);
                let failed = self.refusal();
                self.call_out(index, failed);
            }
            Strategy::Previewed => {
                let index = self.add_call_out(true);
                let failed = self.refusal();
                let done = self.asm.label();
                let missed = self.cold_path(ColdPath::CallOut {
                    index,
                    failed,
                    done,
                });
                self.read_preview(site, missed);
                self.asm.bind(done);
            }
            Strategy::Inline => {
                self.compute(instruction);
                // The interpreter counts the lanes of what it runs.
                if let Width::Masked(mask) = Width::of(instruction) {
                    self.uncounted.masks[usize::from(mask.0)] += 1;
                }
            }
        }
        self.uncounted.counts = self.uncounted.counts + Counts::of(instruction);
        self.branch(site)
    }

    fn compute(&mut self, instruction: Instruction) {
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
            Instruction::Load { .. } | Instruction::Store { .. } => self.transfer(instruction),
            Instruction::Cache {
                operation: CacheOperation::Membar,
                ..
            } => {
                // An exchange with memory is a full fence.
                self.asm.emit(Xchg_rm32_r32, (field!(values), EAX));
            }
            _ => {}
        }
    }

    fn branch(&mut self, site: &Site) -> bool {
        let relative = |offset| site.pc.wrapping_add_signed(offset);
        let link = (relative(4) as i32).into();
        match site.instruction {
            Instruction::BranchIfZero { test, offset } => {
                self.branch_if(test, [Je_rel32_64, Jne_rel32_64], relative(offset));
                return true;
            }
            Instruction::BranchIfNotZero { test, offset } => {
                self.branch_if(test, [Jne_rel32_64, Je_rel32_64], relative(offset));
                return true;
            }
            Instruction::Branch { offset } => self.jump(self.uncounted, relative(offset)),
            Instruction::Call { offset } => {
                self.set_scalar(Scalar::RA, link);
                self.jump(self.uncounted, relative(offset));
            }
            Instruction::BranchRegister { target } => {
                self.copy(ECX, self.locations.scalar(target));
                self.jump_to_ecx(site);
            }
            Instruction::CallRegister { target } => {
                self.copy(ECX, self.locations.scalar(target));
                self.set_scalar(Scalar::RA, link);
                self.jump_to_ecx(site);
            }
            _ => return true,
        }
        false
    }

    fn branch_if(&mut self, test: Scalar, [taken, not_taken]: [Code; 2], target: u32) {
        match self.locations.scalar(test).register() {
            Some(register) => self.asm.emit(Test_rm32_r32, (register, register)),
            None => self
                .asm
                .emit(Cmp_rm32_imm8, (self.locations.scalar(test), 0)),
        }
        let site = &self.sites[self.current];
        if site.jumps > site.runs / 2 {
            let past = self.asm.label();
            self.asm.jump(not_taken, past);
            self.jump(self.uncounted, target);
            self.asm.bind(past);
        } else {
            let cold = self.cold_path(ColdPath::Jump(self.uncounted, target));
            self.asm.jump(taken, cold);
        }
    }

    fn entry_at(&self, pc: u32) -> Option<Label> {
        self.labels[self.sites.binary_search_by_key(&pc, |site| site.pc).ok()?]
    }

    fn jump(&mut self, mut uncounted: Uncounted, target: u32) {
        if let Some(entry) = self.entry_at(target) {
            self.count(mem::take(&mut uncounted));
            self.asm.jump(Jns_rel32_64, entry);
        }
        let exit = self.add_exit(Some(target), false, uncounted);
        self.leave(exit);
    }

    /// An indirect jump stays in the region if its target is one of a few guesses: the address that
    /// it last went to and, for a return, those after the busiest calls.
    fn jump_to_ecx(&mut self, site: &Site) {
        let is_call = |site: &&Site| {
            site.instruction.branch_offset().is_some() && destination(site.instruction).is_some()
                || matches!(site.instruction, Instruction::CallRegister { .. })
        };
        let mut calls: Vec<&Site> = match site.instruction {
            Instruction::RETURN => self.sites.iter().filter(is_call).collect(),
            _ => Vec::new(),
        };
        calls.sort_by_key(|call| u64::MAX - call.runs);
        let returns = calls.iter().map(|call| call.pc.wrapping_add(4));
        let returns = returns.filter(|&pc| Some(pc) != site.hint);
        for guess in site.hint.into_iter().chain(returns).take(GUESSES) {
            if self.entry_at(guess).is_some() {
                let cold = self.cold_path(ColdPath::Jump(self.uncounted, guess));
                self.asm.emit(Cmp_rm32_imm32, (ECX, guess as i32));
                self.asm.jump(Je_rel32_64, cold);
            }
        }
        let exit = self.add_exit(None, false, self.uncounted);
        self.leave(exit);
    }

    /// Goes from the site at hand to the instruction after it.
    fn go_on(&mut self, pc: u32) {
        let is_checkpoint = pc.is_multiple_of(CHECKPOINT_BYTES);
        match self
            .sites
            .get(self.current + 1)
            .filter(|next| next.pc == pc)
        {
            Some(next) if next.is_entry || is_checkpoint => {
                let uncounted = mem::take(&mut self.uncounted);
                self.count(uncounted);
                if is_checkpoint {
                    let exit = self.add_exit(Some(pc), false, self.uncounted);
                    let spent = self.cold_path(ColdPath::Exit(exit));
                    self.asm.jump(Js_rel32_64, spent);
                }
            }
            Some(_) => {}
            None => {
                let exit = self.add_exit(Some(pc), !is_checkpoint, self.uncounted);
                self.leave(exit);
            }
        }
    }

    /// Adds instructions and lanes to the counts, which sets the sign flag if the budget is spent.
    fn count(&mut self, uncounted: Uncounted) {
        for (mask, times) in (0..).map(Scalar).zip(uncounted.masks) {
            self.count_mask(mask, times);
        }
        self.asm.load_wide(RAX, uncounted.counts.bits());
        self.asm.emit(Add_r64_rm64, (COUNTS, RAX));
    }

    fn count_mask(&mut self, mask: Scalar, times: u8) {
        if times == 0 {
            return;
        }
        self.extend_into(EAX, self.locations.scalar(mask), Access::U16);
        self.asm.emit(Popcnt_r32_rm32, (EAX, EAX));
        if times > 1 {
            self.asm
                .emit(Imul_r32_rm32_imm8, (EAX, EAX, i32::from(times)));
        }
        self.asm.emit(Add_rm64_r64, (field!(enabled_lanes), RAX));
    }

    pub(super) fn cold_path(&mut self, cold: ColdPath) -> Label {
        let label = self.asm.label();
        self.cold_paths.push((label, cold));
        label
    }

    fn emit_cold_path(&mut self, cold: ColdPath) {
        match cold {
            ColdPath::NextGroup { found, missed } => self.next_group(found, missed),
            ColdPath::Exit(exit) => self.leave(exit),
            ColdPath::Jump(uncounted, target) => self.jump(uncounted, target),
            ColdPath::CallOut {
                index,
                failed,
                done,
            } => {
                self.call_out(index, failed);
                self.asm.jump(Jmp_rel32_64, done);
            }
        }
    }

    fn add_exit(&mut self, pc: Option<u32>, is_refusal: bool, uncounted: Uncounted) -> usize {
        self.exits.push(Exit {
            pc,
            is_refusal,
            uncounted,
        });
        self.exits.len() - 1
    }

    /// Where to jump to leave the instruction at hand, which has had no effect, to the interpreter.
    pub(super) fn refusal(&mut self) -> Label {
        let exit = self.add_exit(Some(self.sites[self.current].pc), true, self.uncounted);
        self.cold_path(ColdPath::Exit(exit))
    }

    fn leave(&mut self, exit: usize) {
        self.asm.emit(Mov_r32_imm32, (EAX, exit as i32));
        self.asm.jump(Jmp_rel32_64, self.epilogue);
    }

    fn add_call_out(&mut self, wants_preview: bool) -> usize {
        self.masks.forget_all();
        self.call_outs.push(CallOut {
            site: self.current,
            uncounted: self.uncounted.counts,
            wants_preview,
        });
        self.call_outs.len() - 1
    }

    fn call_out(&mut self, index: usize, failed: Label) {
        self.asm.emit(Mov_r32_imm32, (EAX, index as i32));
        self.asm.jump(Call_rel32_64, self.call_interpreter);
        self.asm.jump(Je_rel32_64, failed);
    }

    /// Begins a [`super::run::Function`]. It leaves the stack 8 bytes short of alignment, which a
    /// subroutine's return address makes up.
    fn prologue(&mut self) {
        for register in CALLEE_SAVED {
            self.asm.emit(Push_r64, (register,));
        }
        let scalars = at(RDI, offset_of!(Registers, scalars) as i32);
        self.asm.emit(Lea_r64_m, (REGISTERS, scalars));
        self.asm.emit(Mov_r64_rm64, (WORKSPACE, RSI));
        self.asm.emit(Mov_r64_rm64, (PAGE_TABLE, RDX));
        self.asm.emit(Mov_r64_rm64, (COUNTS, field!(counts)));
        self.load_residents();
        self.asm.emit(Jmp_rm64, (RCX,));
    }

    fn epilogue(&mut self) {
        self.asm.bind(self.epilogue);
        self.asm.emit(Mov_rm32_r32, (field!(target), ECX));
        self.store_residents();
        for register in CALLEE_SAVED.into_iter().rev() {
            self.asm.emit(Pop_r64, (register,));
        }
        self.asm.emit(Retnq, ());
    }

    fn call_interpreter(&mut self) {
        if self.call_outs.is_empty() {
            return;
        }
        self.asm.bind(self.call_interpreter);
        self.store_residents();
        self.asm.emit(Mov_r64_rm64, (RDI, WORKSPACE));
        self.asm.emit(Mov_r32_rm32, (ESI, EAX));
        self.asm.emit(Call_rm64, (field!(call_out),));
        self.load_residents();
        self.asm.emit(Test_rm32_r32, (EAX, EAX));
        self.asm.emit(Retnq, ());
    }

    fn load_residents(&mut self) {
        for resident in self.locations.residents() {
            if resident.is_vector {
                self.copy_part(resident.register, resident.memory);
            } else {
                self.copy(resident.register, resident.memory);
            }
        }
    }

    /// Gets ready for Rust code, which would be slow with the upper parts of vector registers in use.
    fn store_residents(&mut self) {
        for resident in self.locations.residents() {
            match (resident.is_written, resident.is_vector) {
                (false, _) => {}
                (true, true) => self.put_part(resident.memory, resident.register),
                (true, false) => {
                    (self.asm).emit(Mov_rm32_r32, (resident.memory, resident.register))
                }
            }
        }
        self.asm.emit(Mov_rm64_r64, (field!(counts), COUNTS));
        self.asm.emit(VEX_Vzeroupper, ());
    }
}
