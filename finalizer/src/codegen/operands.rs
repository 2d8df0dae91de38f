//! Puts SSA values into virtual registers of the class that an instruction needs.

use cranelift_entity::SecondaryMap;
use nyuzi_isa::{Instruction, Kind, Opcode, Operand};
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashMap;

use super::machine::{Form, Machine, MachineInst, SCALAR, VECTOR};
use crate::analysis::{Graph, Loops, varying_values};
use crate::ir::{Block, Effect, Function, Heat, Location, Op, Type, Value};

/// How many constants and broadcasts of each class may occupy a register for a whole dispatch.
const LONG_LIVED: usize = 8;

/// The second source of an arithmetic instruction.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(VReg),
    Immediate(i32),
}

/// An arithmetic instruction but for its destination.
#[derive(Clone, Copy)]
pub(super) struct Arithmetic {
    pub(super) opcode: Opcode,
    pub(super) a: Option<VReg>,
    pub(super) b: Source,
}

impl Arithmetic {
    pub(super) fn unary(opcode: Opcode, b: Source) -> Self {
        Self { opcode, a: None, b }
    }

    pub(super) fn binary(opcode: Opcode, a: VReg, b: Source) -> Self {
        Self {
            opcode,
            a: Some(a),
            b,
        }
    }

    /// `merge` is a mask, and the value that the lanes outside it get.
    pub(super) fn into_inst(
        self,
        result: VReg,
        merge: Option<(VReg, VReg)>,
        location: Location,
    ) -> MachineInst {
        debug_assert_eq!(self.a.is_none(), self.opcode.kind() == Kind::Unary);
        let mut inst = MachineInst::new(Form::Undefined, Effect::Pure, location);
        let dest = inst.write(result, merge.map(|(_, others)| others));
        let a = self.a.map_or(dest, |a| inst.read(a));
        let b = match self.b {
            Source::Register(register) => inst.read(register).into(),
            Source::Immediate(value) => Operand::from(value),
        };
        let mask = merge.map(|(mask, _)| inst.read_scalar(mask));
        inst.form = Form::Template(Instruction::binary(self.opcode, dest, a, b).masked(mask));
        inst
    }
}

pub(super) struct Registers<'f> {
    function: &'f Function,
    graph: &'f Graph,
    loops: &'f Loops,
    pub(super) machine: Machine,
    /// The instructions selected so far for each block.
    pub(super) insts: SecondaryMap<Block, Vec<MachineInst>>,
    pub(super) block: Block,
    pub(super) location: Location,
    varies: SecondaryMap<Value, bool>,
    defining_blocks: SecondaryMap<Value, Option<(VReg, Block)>>,
    /// Constants and broadcasts, by value and the block that they were put in.
    copies: FxHashMap<(Value, RegClass, Block), VReg>,
    long_lived: [usize; 2],
}

impl<'f> Registers<'f> {
    pub(super) fn new(function: &'f Function, graph: &'f Graph, loops: &'f Loops) -> Self {
        Self {
            function,
            graph,
            loops,
            machine: Machine::default(),
            insts: SecondaryMap::new(),
            block: Function::ENTRY,
            location: Location::default(),
            varies: varying_values(function, graph.order()),
            defining_blocks: SecondaryMap::new(),
            copies: FxHashMap::default(),
            long_lived: [0; 2],
        }
    }

    pub(super) fn class(&self, value: Value) -> RegClass {
        let is_vector = self.varies[value] && self.function[value].ty == Type::Word;
        if is_vector { VECTOR } else { SCALAR }
    }

    /// A new register for a value of the current block.
    pub(super) fn define(&mut self, value: Value) -> VReg {
        let register = self.machine.new_register(self.class(value));
        self.alias(value, register);
        register
    }

    pub(super) fn alias(&mut self, value: Value, register: VReg) {
        self.defining_blocks[value] = Some((register, self.block));
    }

    pub(super) fn is_local(&self, value: Value) -> bool {
        self.defining_blocks[value].is_some_and(|(_, defining_block)| defining_block == self.block)
    }

    pub(super) fn push(&mut self, inst: MachineInst) {
        self.insts[self.block].push(inst);
    }

    /// Computes into a new scalar register.
    pub(super) fn compute(&mut self, arithmetic: Arithmetic) -> VReg {
        let result = self.machine.new_register(SCALAR);
        self.push(arithmetic.into_inst(result, None, self.location));
        result
    }

    pub(super) fn source(&mut self, value: Value, opcode: Opcode, is_masked: bool) -> Source {
        match self.function.as_constant(value).map(|bits| bits as i32) {
            Some(bits)
                if opcode.takes_immediate() && Instruction::fits_immediate(bits, is_masked) =>
            {
                Source::Immediate(bits)
            }
            _ => Source::Register(self.get(value, self.class(value))),
        }
    }

    pub(super) fn scalar(&mut self, value: Value) -> VReg {
        self.get(value, SCALAR)
    }

    pub(super) fn vector(&mut self, value: Value) -> VReg {
        self.get(value, VECTOR)
    }

    /// The register of `value` if it has one of its own, and of that class.
    pub(super) fn own(&self, value: Value, class: RegClass) -> Option<VReg> {
        let register = self.defining_blocks[value].map(|(register, _)| register);
        register.filter(|register| register.class() == class)
    }

    pub(super) fn get(&mut self, value: Value, class: RegClass) -> VReg {
        if let Some(register) = self.own(value, class) {
            return register;
        }
        let blocks = self.blocks_for(value);
        let existing = blocks
            .iter()
            .find_map(|&block| self.copies.get(&(value, class, block)));
        if let Some(&register) = existing {
            return register;
        }
        // The code outside the loop over wavefronts has only so much room.
        let long_lived = &mut self.long_lived[usize::from(class == VECTOR)];
        let mut block = blocks[blocks.len() - 1];
        if blocks.len() > 1 && self.loops.around(block).next().is_none() {
            *long_lived += 1;
            if *long_lived > LONG_LIVED {
                block = blocks[blocks.len() - 2];
            }
        }
        let mut insts = std::mem::take(&mut self.insts[block]);
        let register = self.copy(value, class, &mut insts);
        self.insts[block] = insts;
        self.copies.insert((value, class, block), register);
        register
    }

    /// The current block, and the preheaders of the loops that `value` does not change in.
    fn blocks_for(&self, value: Value) -> smallvec::SmallVec<[Block; 4]> {
        let defining_block = self.defining_blocks[value]
            .map_or(Function::ENTRY, |(_, defining_block)| defining_block);
        let may_move = self.function[self.block].heat != Heat::Cold
            && self.function[value].op != Op::Undefined;
        let preheaders = self
            .loops
            .left(self.block, defining_block)
            .map(|left| &self.loops[left])
            .take_while(|left| self.function[left.header].heat >= self.function[self.block].heat)
            .map(|left| left.preheader);
        let outer =
            preheaders.filter(|&block| may_move && self.graph.dominates(defining_block, block));
        std::iter::once(self.block).chain(outer).collect()
    }

    /// Appends code that puts a literal, or a scalar's broadcast, into a new register.
    pub(super) fn copy(
        &mut self,
        value: Value,
        class: RegClass,
        insts: &mut Vec<MachineInst>,
    ) -> VReg {
        let result = self.machine.new_register(class);
        let define = |form: Form, register: VReg| {
            let mut inst = MachineInst::new(form, Effect::Pure, self.location);
            inst.write(register, None);
            inst
        };
        let source = match (
            self.defining_blocks[value],
            self.function.as_constant(value),
        ) {
            (Some((scalar, _)), _) => {
                assert_eq!(scalar.class(), SCALAR, "{value} is not uniform");
                Source::Register(scalar)
            }
            (None, None) => {
                insts.push(define(Form::Undefined, result));
                return result;
            }
            (None, Some(bits)) if Instruction::fits_immediate(bits as i32, false) => {
                Source::Immediate(bits as i32)
            }
            (None, Some(bits)) if class == SCALAR => {
                insts.push(define(Form::Constant(bits as u32), result));
                return result;
            }
            (None, Some(_)) => Source::Register(self.copy(value, SCALAR, insts)),
        };
        insts.push(Arithmetic::unary(Opcode::Move, source).into_inst(result, None, self.location));
        result
    }
}
