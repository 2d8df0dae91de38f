//! The pass `allocate`: register allocation and spilling, by `regalloc2`.
//!
//! ```text
//! %x = ..; park; use %x      ►    s4 = ..; slot0 = s4; park; s7 = slot0; use s7
//! ```
//!
//! Parking overwrites every register, as the context may resume on another thread. A call overwrites
//! only those that its routine is known to.

use nyuzi_isa::convention::WAVEFRONT_REGISTER;
use nyuzi_isa::{LANES, Scalar};
use regalloc2::{
    Algorithm, Block, Inst, InstRange, MachineEnv, Operand, OperandConstraint, OperandKind, PReg,
    PRegSet, RegClass, RegallocOptions, VReg,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::machine::{Form, Machine, MachineInst, SCALAR, SCRATCH, STACK, VECTOR};
use crate::target::sequences::IO_BASE;

/// The size of a spill slot. A vector takes one for each lane.
pub(super) const SLOT_BYTES: u32 = 4;

/// A function as `regalloc2` wants it: its instructions numbered from first to last.
pub(super) struct Numbered<'m> {
    machine: &'m Machine,
    pub(super) insts: Vec<&'m MachineInst>,
    ranges: Vec<InstRange>,
    predecessors: Vec<SmallVec<[Block; 2]>>,
}

impl<'m> Numbered<'m> {
    pub(super) fn new(machine: &'m Machine) -> Self {
        let mut code = Self {
            machine,
            insts: Vec::new(),
            ranges: Vec::new(),
            predecessors: vec![SmallVec::new(); machine.blocks.len()],
        };
        for (index, block) in machine.blocks.iter().enumerate() {
            let start = Inst::new(code.insts.len());
            code.insts
                .extend(block.insts.iter().chain([&block.terminator]));
            code.ranges
                .push(InstRange::new(start, Inst::new(code.insts.len())));
            for successor in &block.successors {
                code.predecessors[successor.index()].push(Block::new(index));
            }
        }
        code
    }
}

fn allocatable(class: RegClass) -> PRegSet {
    let is_free =
        |&number: &u8| class == VECTOR || ![IO_BASE, STACK, SCRATCH].contains(&Scalar(number));
    (0..32)
        .filter(is_free)
        .map(|number| PReg::new(number.into(), class))
        .collect()
}

/// The thorough algorithm takes time and memory for each block that each value lives through. When
/// hundreds do so throughout a long kernel, most must be spilled anyway, and the quick one will do.
fn is_crowded(machine: &Machine) -> bool {
    const MOST_CROSSINGS: usize = 1 << 20;
    let mut last_seen = vec![0; machine.register_count];
    let mut crossings = 0;
    for (index, block) in machine.blocks.iter().enumerate() {
        block
            .params
            .iter()
            .for_each(|param| last_seen[param.vreg()] = index);
        for operand in block.insts.iter().flat_map(|inst| &inst.operands) {
            if let Some(seen) = last_seen.get_mut(operand.vreg().vreg()) {
                crossings += if operand.kind() == OperandKind::Use {
                    index - *seen
                } else {
                    0
                };
                *seen = index;
            }
        }
    }
    crossings > MOST_CROSSINGS.max(100 * machine.blocks.len())
}

/// The most registers of a class that are alive at once, judging by the order of the blocks alone.
fn pressure(machine: &Machine, class: RegClass) -> usize {
    let mut live: FxHashSet<VReg> = FxHashSet::default();
    let mut most = 0;
    for block in machine.blocks.iter().rev() {
        live.extend(block.args.iter().filter(|it| it.class() == class));
        for inst in block.insts.iter().chain([&block.terminator]).rev() {
            for result in inst.registers(OperandKind::Def) {
                live.remove(&result);
            }
            live.extend(
                inst.registers(OperandKind::Use)
                    .filter(|it| it.class() == class),
            );
            most = most.max(live.len());
        }
        live.retain(|register| !block.params.contains(register));
    }
    most
}

/// `regalloc2` spreads values over all the registers that it is given. So a routine that calls no
/// other gets only as many as it needs, and its callers can keep their values in the rest.
fn registers_for(machine: &Machine, class: RegClass) -> PRegSet {
    /// For what the estimate misses, and for values that do not pack perfectly.
    const SPARE: usize = 3;
    let mut registers = allocatable(class);
    // A routine may have a caller that notes its wavefronts.
    if machine.is_routine || machine.notes_wavefronts {
        registers.remove(PReg::new(WAVEFRONT_REGISTER.0.into(), SCALAR));
    }
    if !machine.is_routine || !machine.callees.is_empty() {
        return registers;
    }
    let fixed = machine
        .blocks
        .iter()
        .flat_map(|block| block.insts.iter().chain([&block.terminator]));
    let fixed = fixed
        .flat_map(|inst| &inst.operands)
        .filter_map(fixed_register);
    let highest_fixed = fixed
        .filter(|it| it.class() == class)
        .map(|it| it.hw_enc())
        .max();
    let last = (pressure(machine, class) + SPARE).max(highest_fixed.unwrap_or(0));
    let is_given = |register: &PReg| last >= 32 || (1..=last).contains(&register.hw_enc());
    registers.into_iter().filter(is_given).collect()
}

fn fixed_register(operand: &Operand) -> Option<PReg> {
    match operand.constraint() {
        OperandConstraint::FixedReg(register) => Some(register),
        _ => None,
    }
}

fn environment(machine: &Machine) -> MachineEnv {
    let scalars = registers_for(machine, SCALAR);
    let vectors = registers_for(machine, VECTOR);
    MachineEnv {
        preferred_regs_by_class: [scalars, PRegSet::empty(), vectors],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

pub(crate) fn allocate(machine: &mut Machine) -> Result<(), String> {
    let options = RegallocOptions {
        validate_ssa: cfg!(debug_assertions),
        algorithm: if is_crowded(machine) {
            Algorithm::Fastalloc
        } else {
            Algorithm::Ion
        },
        ..RegallocOptions::default()
    };
    let output = regalloc2::run(&Numbered::new(machine), &environment(machine), &options);
    let output = output.map_err(|error| format!("registers cannot be allocated: {error}"))?;
    machine.allocation = Some(output);
    Ok(())
}

impl regalloc2::Function for Numbered<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.ranges[block.index()]
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.machine.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.machine.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.machine.blocks[block.index()].is_rare
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.insts[inst.index()].form, Form::Return | Form::Fallback)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(
            self.insts[inst.index()].form,
            Form::Jump | Form::Branch { .. }
        )
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.machine.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let inst = self.insts[inst.index()];
        match inst.form {
            Form::Park(_) => allocatable(SCALAR) | allocatable(VECTOR),
            Form::Call(routine) => {
                let mut clobbers = self.machine.callees[&routine].clobbers;
                // `regalloc2` forbids a register to be both defined and clobbered.
                for result in inst
                    .operands
                    .iter()
                    .filter(|it| it.kind() == OperandKind::Def)
                {
                    if let Some(register) = fixed_register(result) {
                        clobbers.remove(register);
                    }
                }
                clobbers
            }
            _ => PRegSet::empty(),
        }
    }

    fn num_vregs(&self) -> usize {
        self.machine.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == VECTOR { LANES } else { 1 }
    }
}
