//! Lays allocated code out and encodes it.

use std::collections::BTreeMap;

use nyuzi_isa::convention::{FaultSite, register};
use nyuzi_isa::{Access, Instruction, Kind, LINE_BYTES, Opcode, Operand, Register, Scalar, Vector};
use regalloc2::{Allocation, Block, Edit, InstOrEdit, PReg, SpillSlot};

use super::allocate::{Allocated, SLOT_BYTES};
use super::machine::{
    CONTROLLER, FaultOperands, Form, Machine, MachineInst, SCRATCH, STACK, VECTOR,
};
use crate::ir::Heat;

/// In words.
const CONDITIONAL_REACH: usize = 1 << 19;
/// What an instruction or a move becomes at most, on average over any stretch of code.
const MOST_WORDS_PER_STEP: usize = 8;

/// The code of a whole image. Offsets are in bytes from its start.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) words: Vec<u32>,
    pub(crate) sites: Vec<FaultSite>,
    /// Where the source line changes.
    pub(crate) lines: Vec<(u32, u32)>,
}

impl Code {
    pub(crate) fn offset(&self) -> u32 {
        4 * self.words.len() as u32
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Block(Block),
    /// The routine that parks through this register.
    Park(u32),
    Fallback,
}

struct Emitter<'a> {
    machine: &'a Machine,
    allocated: &'a Allocated<'a>,
    code: &'a mut Code,
    /// How far below the top of the stack the spill slots begin, if there are any.
    frame: Option<u32>,
    /// Whether the code may be longer than a conditional branch reaches.
    is_long: bool,
    offsets: BTreeMap<Target, u32>,
    /// Branches whose offsets are still to be filled in.
    branches: Vec<(u32, Instruction, Target)>,
}

pub(super) fn emit(
    machine: &Machine,
    allocated: &Allocated<'_>,
    fallback: u32,
    code: &mut Code,
) -> Result<u32, String> {
    let spill_bytes =
        (allocated.output.num_spillslots as u32 * SLOT_BYTES).next_multiple_of(LINE_BYTES);
    let mut emitter = Emitter {
        machine,
        allocated,
        code,
        frame: (spill_bytes > 0).then_some(spill_bytes),
        is_long: MOST_WORDS_PER_STEP
            * (allocated.function.insts.len() + allocated.output.edits.len())
            > CONDITIONAL_REACH,
        offsets: BTreeMap::from([(Target::Fallback, fallback)]),
        branches: Vec::new(),
    };
    let destinations = emitter.destinations();
    let order = emitter.order(&destinations);
    for (index, &block) in order.iter().enumerate() {
        emitter
            .offsets
            .insert(Target::Block(block), emitter.code.offset());
        emitter.emit_block(block, order.get(index + 1).copied(), &destinations)?;
    }
    emitter.emit_parking_routines()?;
    emitter.link()?;
    Ok(spill_bytes)
}

fn physical(register: PReg) -> Register {
    Register::new(register.class() == VECTOR, register.hw_enc() as u8)
}

/// Replaces the operand numbers in a template by registers.
fn fill_in(mut template: Instruction, allocations: &[Allocation]) -> Instruction {
    let fill = |register: &mut Register| {
        let allocation = allocations[usize::from(register.number())];
        *register = physical(allocation.as_reg().expect("operands are in registers"));
    };
    let mask = match &mut template {
        Instruction::Arithmetic {
            opcode,
            dest,
            a,
            b,
            mask,
        } => {
            fill(dest);
            match opcode.kind() {
                // What the unused field holds decides what the scoreboard waits for.
                Kind::Unary if mask.is_some() && matches!(b, Operand::Immediate(_)) => *a = *dest,
                Kind::Unary => *a = Register::new(dest.is_vector(), 0),
                _ => fill(a),
            }
            if let Operand::Scalar(Scalar(index)) | Operand::Vector(Vector(index)) = *b {
                let mut register = Register::new(false, index);
                fill(&mut register);
                *b = register.into();
            }
            mask
        }
        Instruction::Load {
            data, base, mask, ..
        }
        | Instruction::Store {
            data, base, mask, ..
        } => {
            [data, base].into_iter().for_each(fill);
            mask
        }
        _ => return template,
    };
    *mask = mask.and_then(|mask| scalar_in(allocations[usize::from(mask.0)]));
    template
}

fn scalar_in(allocation: Allocation) -> Option<Scalar> {
    allocation
        .as_reg()
        .map(|register| Scalar(register.hw_enc() as u8))
}

impl Emitter<'_> {
    /// For each block, the first one from there on that does more than jump.
    fn destinations(&self) -> Vec<Block> {
        let Allocated { function, output } = self.allocated;
        let mut destinations: Vec<Block> = (0..self.machine.blocks.len()).map(Block::new).collect();
        let does_nothing = |step: InstOrEdit<'_>| match step {
            InstOrEdit::Inst(inst) => matches!(
                function.insts[inst.index()].form,
                Form::Undefined | Form::Jump
            ),
            InstOrEdit::Edit(_) => false,
        };
        let is_empty: Vec<bool> = destinations
            .iter()
            .map(|&block| {
                output
                    .block_insts_and_edits(function, block)
                    .all(does_nothing)
            })
            .collect();
        let onward =
            |index: usize| is_empty[index].then(|| self.machine.blocks[index].successors[0]);
        for index in (0..destinations.len()).rev() {
            // An empty block that is jumped back to may be part of an empty loop, and so must stay.
            match onward(index) {
                Some(next) if next.index() > index => {
                    destinations[index] = destinations[next.index()]
                }
                Some(next) if !is_empty[next.index()] => destinations[index] = next,
                _ => {}
            }
        }
        destinations
    }

    /// Hot blocks first. The moves of an edge stay behind their branch only if they are in the way
    /// of nothing: on the way back to a loop's start, or on to the next block.
    fn order(&self, destinations: &[Block]) -> Vec<Block> {
        let blocks = &self.machine.blocks;
        let is_branch = |index: usize| matches!(blocks[index].terminator.form, Form::Branch { .. });
        let is_edge = |index: usize| (index.saturating_sub(2)..index).any(is_branch);
        let remains = |index: usize| destinations[index].index() == index;
        let mut keys = Vec::new();
        let mut next_of_heat = [None; 3];
        for index in (0..blocks.len()).rev().filter(|&index| remains(index)) {
            let block = &blocks[index];
            let next = &mut next_of_heat[block.heat as usize];
            let mut key = (block.heat, false, 2 * index + 1, index);
            if is_edge(index) {
                let target = destinations[block.successors[0].index()];
                let branch = if is_branch(index - 1) {
                    index - 1
                } else {
                    index - 2
                };
                key.1 = target.index() > index && Some(target) != *next;
                key.2 = 2 * branch + if target.index() > index { 3 } else { 2 };
            } else {
                *next = Some(Block::new(index));
            }
            keys.push(key);
        }
        keys.sort_unstable();
        debug_assert_eq!(keys[0], (Heat::Hot, false, 1, 0));
        keys.into_iter().map(|key| Block::new(key.3)).collect()
    }

    fn emit_block(
        &mut self,
        block: Block,
        next: Option<Block>,
        destinations: &[Block],
    ) -> Result<(), String> {
        let Allocated { function, output } = self.allocated;

        let successors = &self.machine.blocks[block.index()].successors;
        let successor = |index: usize| destinations[successors[index].index()];
        for step in output.block_insts_and_edits(function, block) {
            let inst = match step {
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    self.emit_move(from, to)?;
                    continue;
                }
                InstOrEdit::Inst(inst) => inst,
            };
            let (inst, allocations) = (function.insts[inst.index()], output.inst_allocs(inst));
            match inst.form {
                // Repeating a loop's test at its end saves a jump in each iteration.
                Form::Jump if successor(0) < block && self.is_short_test(successor(0)) => {
                    self.emit_block(successor(0), next, destinations)?
                }
                Form::Jump => self.jump(successor(0), next),
                Form::Branch { if_zero } => {
                    let test = scalar_in(allocations[0]).expect("a branch tests a register");
                    // Otherwise, branching backwards saves the jump that would follow in each iteration.
                    let is_turned = Some(successor(0)) == next
                        || (Some(successor(1)) != next && successor(1) <= block);
                    self.branch_if(
                        test,
                        if_zero != is_turned,
                        successor(usize::from(is_turned)),
                    )?;
                    self.jump(successor(usize::from(!is_turned)), next);
                }
                _ => self.emit_inst(inst, allocations)?,
            }
        }
        Ok(())
    }

    fn is_short_test(&self, block: Block) -> bool {
        let block = &self.machine.blocks[block.index()];
        !self.is_long
            && block.insts.len() <= 3
            && matches!(block.terminator.form, Form::Branch { .. })
    }

    fn emit_inst(&mut self, inst: &MachineInst, allocations: &[Allocation]) -> Result<(), String> {
        let offset = self.code.offset();
        if !matches!(inst.form, Form::Undefined)
            && self
                .code
                .lines
                .last()
                .is_none_or(|last| last.1 != inst.line)
        {
            self.code.lines.push((offset, inst.line));
        }
        if let Some(FaultOperands {
            lanes,
            first_address,
            served,
        }) = inst.blame
        {
            let register = |operand: Option<u8>| {
                let scalar =
                    operand.and_then(|operand| scalar_in(allocations[usize::from(operand)]));
                scalar.map_or(FaultSite::NONE, |scalar| scalar.0)
            };
            self.code.sites.push(FaultSite {
                offset,
                line: inst.line,
                mask_register: register(lanes),
                base_register: register(first_address),
                stride: served.stride.into(),
                reach: served.reach.into(),
                anchor: served.anchor,
            });
        }
        match inst.form {
            Form::Template(template) => self.put([fill_in(template, allocations)]),
            Form::Constant(bits) => {
                let dest = scalar_in(allocations[0]).expect("a constant goes to a register");
                self.put(Instruction::load_immediate(dest, bits))
            }
            Form::Enter => self.enter(),
            Form::Park(register) => {
                self.branch(Instruction::Call { offset: 0 }, Target::Park(register));
                self.enter()
            }
            Form::Return => self.leave_through(register::EXIT),
            Form::Fallback => {
                self.branch(Instruction::Branch { offset: 0 }, Target::Fallback);
                Ok(())
            }
            Form::Undefined | Form::Jump | Form::Branch { .. } => Ok(()),
        }
    }

    fn put(&mut self, instructions: impl IntoIterator<Item = Instruction>) -> Result<(), String> {
        for instruction in instructions {
            let word = instruction
                .encode()
                .map_err(|error| format!("`{instruction}`: {error}"))?;
            self.code.words.push(word);
        }
        Ok(())
    }

    fn enter(&mut self) -> Result<(), String> {
        self.put(Instruction::load_immediate(CONTROLLER, register::BASE))?;
        let Some(frame) = self.frame else {
            return Ok(());
        };
        self.put([Instruction::load(
            Access::Word,
            STACK,
            CONTROLLER,
            register::STACK_TOP as i32,
        )])?;
        self.put(Instruction::load_immediate(SCRATCH, frame))?;
        self.put([Instruction::binary(Opcode::SubI, STACK, STACK, SCRATCH)])
    }

    fn leave_through(&mut self, register: u32) -> Result<(), String> {
        let read = Instruction::load(Access::Word, SCRATCH, CONTROLLER, register as i32);
        self.put([read, Instruction::BranchRegister { target: SCRATCH }])
    }

    fn emit_parking_routines(&mut self) -> Result<(), String> {
        for index in 0..self.branches.len() {
            if let target @ Target::Park(register) = self.branches[index].2
                && !self.offsets.contains_key(&target)
            {
                self.offsets.insert(target, self.code.offset());
                let note_return = Instruction::store(
                    Access::Word,
                    SCRATCH,
                    CONTROLLER,
                    register::RESUME_AT as i32,
                );
                self.put([note_return, Instruction::MEMBAR])?;
                self.leave_through(register)?;
            }
        }
        Ok(())
    }

    fn emit_move(&mut self, from: Allocation, to: Allocation) -> Result<(), String> {
        let access = |register: PReg| {
            if register.class() == VECTOR {
                Access::Block
            } else {
                Access::Word
            }
        };
        let instruction = match (
            from.as_reg(),
            to.as_reg(),
            from.as_stack().or(to.as_stack()),
        ) {
            (Some(from), Some(to), _) => {
                Instruction::unary(Opcode::Move, physical(to), physical(from))
            }
            (Some(from), None, Some(slot)) => {
                let (base, offset) = self.address_of(slot)?;
                Instruction::store(access(from), physical(from), base, offset)
            }
            (None, Some(to), Some(slot)) => {
                let (base, offset) = self.address_of(slot)?;
                Instruction::load(access(to), physical(to), base, offset)
            }
            _ => unreachable!("regalloc2 moves through a register"),
        };
        self.put([instruction])
    }

    fn address_of(&mut self, slot: SpillSlot) -> Result<(Scalar, i32), String> {
        let offset = slot.index() as u32 * SLOT_BYTES;
        if Instruction::fits_offset(offset as i32, false) {
            return Ok((STACK, offset as i32));
        }
        self.put(Instruction::load_immediate(SCRATCH, offset))?;
        self.put([Instruction::binary(Opcode::AddI, SCRATCH, SCRATCH, STACK)])?;
        Ok((SCRATCH, 0))
    }

    fn jump(&mut self, target: Block, next: Option<Block>) {
        if Some(target) != next {
            self.branch(Instruction::Branch { offset: 0 }, Target::Block(target));
        }
    }

    fn branch_if(&mut self, test: Scalar, if_zero: bool, target: Block) -> Result<(), String> {
        let conditional = |if_zero: bool, offset: i32| match if_zero {
            true => Instruction::BranchIfZero { test, offset },
            false => Instruction::BranchIfNotZero { test, offset },
        };
        if self.is_long {
            self.put([conditional(!if_zero, 8)])?;
            self.jump(target, None);
        } else {
            self.branch(conditional(if_zero, 0), Target::Block(target));
        }
        Ok(())
    }

    fn branch(&mut self, instruction: Instruction, target: Target) {
        self.branches
            .push((self.code.offset(), instruction, target));
        self.code.words.push(0);
    }

    fn link(&mut self) -> Result<(), String> {
        for &(place, mut instruction, target) in &self.branches {
            if let Instruction::Branch { offset }
            | Instruction::BranchIfZero { offset, .. }
            | Instruction::BranchIfNotZero { offset, .. }
            | Instruction::Call { offset } = &mut instruction
            {
                *offset = self.offsets[&target].wrapping_sub(place) as i32;
            }
            let too_far =
                |_| "its code is longer than the 64 MiB that a branch can span".to_owned();
            self.code.words[place as usize / 4] = instruction.encode().map_err(too_far)?;
        }
        Ok(())
    }
}
