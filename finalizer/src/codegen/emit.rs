//! The pass `emit`: lays allocated code out and encodes it.
//!
//! ```text
//! branch c, rare, usual           bnz c, rare
//! rare: ..; usual: ..        ►    usual: ..; rare: ..
//! ```
//!
//! Nyuzi predicts no branch, and a taken one costs eight cycles. So the usual path falls through, and
//! a loop's test is repeated at its end.

use std::collections::BTreeMap;

use nyuzi_isa::convention::FaultSite;
use nyuzi_isa::{
    Access, CustomOpcode, Instruction, Kind, Opcode, Operand, Register, Scalar, Vector,
};
use regalloc2::{Allocation, Block, Edit, InstOrEdit, Output, PReg, SpillSlot};

use super::allocate::{Numbered, SLOT_BYTES};
use super::frame::{Frame, RETURN_ADDRESS};
use super::layout;
use super::machine::{FaultOperands, Form, Machine, MachineInst, SCRATCH, STACK, VECTOR};
use super::object::{Object, Reference, encode_branch};
use crate::target::{Target, sequences};

/// In words.
const CONDITIONAL_REACH: usize = 1 << 19;
/// What an instruction or a move becomes at most, on average over any stretch of code.
const MOST_WORDS_PER_STEP: usize = 8;
/// Where a branch inside an object leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Block(Block),
    /// The code that parks through this register.
    Park(u32),
}

struct Emitter<'a> {
    machine: &'a Machine,
    code: &'a Numbered<'a>,
    output: &'a Output,
    object: Object,
    frame: &'a Frame,
    target: Target,
    /// Whether the code may be longer than a conditional branch reaches.
    is_long: bool,
    offsets: BTreeMap<Label, u32>,
    /// Branches whose offsets are still to be filled in.
    branches: Vec<(u32, Instruction, Label)>,
}

pub(crate) fn emit(
    machine: &Machine,
    target: Target,
    saves_registers: bool,
) -> Result<Object, String> {
    let output = machine
        .allocation
        .as_ref()
        .ok_or("no registers have been allocated")?;
    let code = &Numbered::new(machine);
    let frame = &Frame::of(machine, code, output, saves_registers);
    let mut emitter = Emitter {
        machine,
        code,
        output,
        object: Object::default(),
        frame,
        target,
        is_long: MOST_WORDS_PER_STEP * (code.insts.len() + output.edits.len()) > CONDITIONAL_REACH,
        offsets: BTreeMap::new(),
        branches: Vec::new(),
    };
    let destinations = layout::destinations(machine, code, output);
    let order = layout::order(machine, &destinations);
    for (index, &block) in order.iter().enumerate() {
        emitter
            .offsets
            .insert(Label::Block(block), emitter.object.bytes());
        emitter.emit_block(block, order.get(index + 1).copied(), &destinations)?;
    }
    emitter.emit_parking()?;
    emitter.resolve_branches()?;
    Ok(Object {
        convention: frame.convention,
        ..emitter.object
    })
}

fn physical(register: PReg) -> Register {
    Register::new(register.class() == VECTOR, register.hw_enc() as u8)
}

fn access_for(register: PReg) -> Access {
    if register.class() == VECTOR {
        Access::Block
    } else {
        Access::Word
    }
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
    fn emit_block(
        &mut self,
        block: Block,
        next: Option<Block>,
        destinations: &[Block],
    ) -> Result<(), String> {
        let function = self.code;
        let output = self.output;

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
            let allocations = output.inst_allocs(inst);
            let inst = function.insts[inst.index()];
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
                    let (if_zero, taken, other) = if is_turned {
                        (!if_zero, successor(1), successor(0))
                    } else {
                        (if_zero, successor(0), successor(1))
                    };
                    self.branch_if(test, if_zero, taken)?;
                    self.jump(other, next);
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
        let offset = self.object.bytes();
        let locations = &mut self.object.locations;
        if !matches!(inst.form, Form::Undefined)
            && locations.last().is_none_or(|last| last.1 != inst.location)
        {
            locations.push((offset, inst.location));
        }
        if let Some(FaultOperands {
            lanes,
            first_address,
            layout,
        }) = inst.fault
        {
            let register = |operand: Option<u8>| {
                let scalar =
                    operand.and_then(|operand| scalar_in(allocations[usize::from(operand)]));
                scalar.map_or(FaultSite::NONE, |scalar| scalar.0)
            };
            self.object.sites.push(FaultSite {
                offset,
                line: inst.location.line,
                mask_register: register(lanes),
                base_register: register(first_address),
                stride: layout.stride.into(),
                reach: layout.reach.into(),
                anchor: layout.anchor,
            });
        }
        match inst.form {
            Form::Template(template) => self.put([fill_in(template, allocations)]),
            Form::Custom(code, template) => {
                self.put([fill_in(template, allocations)])?;
                let word = &mut self.object.words[offset as usize / 4];
                *word = CustomOpcode::put_code(code, *word);
                Ok(())
            }
            Form::Constant(bits) => {
                let dest = scalar_in(allocations[0]).expect("a constant goes to a register");
                self.put(Instruction::load_immediate(dest, bits))
            }
            Form::Enter if self.machine.is_routine => self.enter_routine(),
            Form::Return if self.machine.is_routine => self.leave_routine(),
            Form::Enter => self.enter_kernel(),
            Form::Return => self.put(sequences::exit(SCRATCH)),
            Form::Park(register) => {
                self.branch(Instruction::Call { offset: 0 }, Label::Park(register));
                self.enter_kernel()
            }
            Form::Call(routine) => self.refer_to(Reference::Routine(routine)),
            Form::Fallback => self.refer_to(Reference::Fallback),
            Form::Undefined | Form::Jump | Form::Branch { .. } => Ok(()),
        }
    }

    fn put(&mut self, instructions: impl IntoIterator<Item = Instruction>) -> Result<(), String> {
        for instruction in instructions {
            let word = instruction
                .encode()
                .map_err(|error| format!("`{instruction}`: {error}"))?;
            self.object.words.push(word);
        }
        Ok(())
    }

    fn refer_to(&mut self, reference: Reference) -> Result<(), String> {
        self.object
            .relocations
            .push((self.object.bytes(), reference));
        self.put([Instruction::Branch { offset: 0 }])
    }

    fn move_stack(&mut self, opcode: Opcode, bytes: u32) -> Result<(), String> {
        self.put(Instruction::load_immediate(SCRATCH, bytes))?;
        self.put([Instruction::binary(opcode, STACK, STACK, SCRATCH)])
    }

    fn enter_kernel(&mut self) -> Result<(), String> {
        self.put(sequences::enter(self.target))?;
        if let Some(frame) = self.frame.bytes {
            self.put([sequences::read_stack_top(STACK)])?;
            self.move_stack(Opcode::SubI, frame)?;
        }
        Ok(())
    }

    fn enter_routine(&mut self) -> Result<(), String> {
        if let Some(frame) = self.frame.bytes {
            self.put([Instruction::store(
                Access::Word,
                Scalar::RA,
                STACK,
                RETURN_ADDRESS,
            )])?;
            self.move_stack(Opcode::SubI, frame)?;
        }
        let save = |&(register, offset): &(PReg, u32)| {
            Instruction::store(
                access_for(register),
                physical(register),
                STACK,
                offset as i32,
            )
        };
        self.put(self.frame.saved.iter().map(save))
    }

    fn leave_routine(&mut self) -> Result<(), String> {
        let restore = |&(register, offset): &(PReg, u32)| {
            Instruction::load(
                access_for(register),
                physical(register),
                STACK,
                offset as i32,
            )
        };
        self.put(self.frame.saved.iter().map(restore))?;
        if let Some(frame) = self.frame.bytes {
            self.move_stack(Opcode::AddI, frame)?;
            self.put([Instruction::load(
                Access::Word,
                Scalar::RA,
                STACK,
                RETURN_ADDRESS,
            )])?;
        }
        self.put([Instruction::RETURN])
    }

    /// Once for each register that is parked through.
    fn emit_parking(&mut self) -> Result<(), String> {
        for index in 0..self.branches.len() {
            if let label @ Label::Park(register) = self.branches[index].2
                && !self.offsets.contains_key(&label)
            {
                self.offsets.insert(label, self.object.bytes());
                self.put(sequences::park(register))?;
                self.object.parks = true;
                self.object.has_barriers |= sequences::is_barrier(register);
                self.object.yields |= !sequences::is_barrier(register);
            }
        }
        Ok(())
    }

    fn emit_move(&mut self, from: Allocation, to: Allocation) -> Result<(), String> {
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
                Instruction::store(access_for(from), physical(from), base, offset)
            }
            (None, Some(to), Some(slot)) => {
                let (base, offset) = self.address_of(slot)?;
                Instruction::load(access_for(to), physical(to), base, offset)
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
            self.branch(Instruction::Branch { offset: 0 }, Label::Block(target));
        }
    }

    fn branch_if(&mut self, test: Scalar, if_zero: bool, target: Block) -> Result<(), String> {
        let conditional = |if_zero: bool, offset: i32| {
            if if_zero {
                Instruction::BranchIfZero { test, offset }
            } else {
                Instruction::BranchIfNotZero { test, offset }
            }
        };
        if self.is_long {
            self.put([conditional(!if_zero, 8)])?;
            self.jump(target, None);
        } else {
            self.branch(conditional(if_zero, 0), Label::Block(target));
        }
        Ok(())
    }

    fn branch(&mut self, instruction: Instruction, target: Label) {
        self.branches
            .push((self.object.bytes(), instruction, target));
        self.object.words.push(0);
    }

    fn resolve_branches(&mut self) -> Result<(), String> {
        for &(position, mut instruction, label) in &self.branches {
            if let Instruction::Branch { offset }
            | Instruction::BranchIfZero { offset, .. }
            | Instruction::BranchIfNotZero { offset, .. }
            | Instruction::Call { offset } = &mut instruction
            {
                *offset = self.offsets[&label].wrapping_sub(position) as i32;
            }
            self.object.words[position as usize / 4] = encode_branch(instruction)?;
        }
        Ok(())
    }
}
