//! The pass `allocate`: register allocation and spilling, by `regalloc2`.
//!
//! ```text
//! %x = ..; park; use %x      ►    s4 = ..; slot0 = s4; park; s7 = slot0; use s7
//! ```
//!
//! Parking overwrites every register, as the context may resume on another thread. A call overwrites
//! only those that its routine is known to.

use nyuzi_isa::{LANES, Scalar};
use regalloc2::{
    Algorithm, Block, Inst, InstRange, MachineEnv, Operand, OperandConstraint, OperandKind, PReg,
    PRegSet, RegClass, RegallocOptions, VReg,
};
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

/// A routine that calls none tries these first, so that its callers can keep values in the others.
const LEAF_REGISTERS: std::ops::RangeInclusive<usize> = 1..=14;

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

fn environment(machine: &Machine) -> MachineEnv {
    let is_leaf = machine.is_routine && machine.callees.is_empty();
    let registers = |preferred: bool| {
        let is_preferred =
            |register: &PReg| !is_leaf || LEAF_REGISTERS.contains(&register.hw_enc());
        let of_class = |class| {
            allocatable(class)
                .into_iter()
                .filter(|it| is_preferred(it) == preferred)
                .collect()
        };
        [of_class(SCALAR), PRegSet::empty(), of_class(VECTOR)]
    };
    MachineEnv {
        preferred_regs_by_class: registers(true),
        non_preferred_regs_by_class: registers(false),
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
                    if let OperandConstraint::FixedReg(register) = result.constraint() {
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
