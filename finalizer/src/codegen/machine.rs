//! Nyuzi code with virtual registers.

use nyuzi_isa::{Instruction, Register, Scalar};
use regalloc2::{Operand, OperandKind, Output, PReg, RegClass, VReg};
use smallvec::SmallVec;

use super::calling::Callees;
use crate::ir::{Effect, Heat, LaneLayout, Location, Routine};
use crate::target::sequences::IO_BASE;

pub(super) const SCALAR: RegClass = RegClass::Int;
pub(super) const VECTOR: RegClass = RegClass::Vector;

/// Points to the spill slots.
pub(super) const STACK: Scalar = Scalar(30);
/// Is free between any two instructions. It is also where `call` leaves its return address.
pub(super) const SCRATCH: Scalar = Scalar(31);

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// An instruction whose register numbers are indices of its operands.
    Template(Instruction),
    /// The same for a `sub_f`, whose word then gets this opcode.
    Custom(u8, Instruction),
    Constant(u32),
    /// Defines a register without writing it.
    Undefined,
    /// Sets up the reserved registers. In a routine it defines the mask and the arguments.
    Enter,
    /// Leaves through this I/O register, and comes back with no register intact.
    Park(u32),
    Call(Routine),
    Jump,
    /// To the first successor if the operand is zero, or if it is not.
    Branch {
        if_zero: bool,
    },
    /// In a routine it uses the results.
    Return,
    Fallback,
}

/// The operands that tell which work-item an access was for.
#[derive(Clone, Copy, Default)]
pub(super) struct FaultOperands {
    pub(super) lanes: Option<u8>,
    pub(super) first_address: Option<u8>,
    pub(super) layout: LaneLayout,
}

#[derive(Clone)]
pub(super) struct MachineInst {
    pub(super) form: Form,
    pub(super) operands: SmallVec<[Operand; 4]>,
    pub(super) effect: Effect,
    /// Is there if the instruction can fault.
    pub(super) fault: Option<FaultOperands>,
    pub(super) location: Location,
}

impl MachineInst {
    pub(super) fn new(form: Form, effect: Effect, location: Location) -> Self {
        Self {
            form,
            operands: SmallVec::new(),
            effect,
            fault: None,
            location,
        }
    }

    /// Adds an operand, and gives the register that stands for it in a template.
    pub(super) fn push(&mut self, operand: Operand) -> Register {
        self.operands.push(operand);
        Register::new(operand.class() == VECTOR, self.operands.len() as u8 - 1)
    }

    pub(super) fn read(&mut self, register: VReg) -> Register {
        self.push(Operand::reg_use(register))
    }

    pub(super) fn read_scalar(&mut self, register: VReg) -> Scalar {
        Scalar(self.read(register).number())
    }

    pub(super) fn read_io_base(&mut self) -> Register {
        self.reserved(IO_BASE)
    }

    /// A register that is never allocated, to read or to write.
    pub(super) fn reserved(&mut self, register: Scalar) -> Register {
        self.push(Operand::fixed_nonallocatable(PReg::new(
            register.0.into(),
            SCALAR,
        )))
    }

    /// Writes `register`, which keeps the lanes of `others` that a mask leaves out.
    pub(super) fn write(&mut self, register: VReg, others: Option<VReg>) -> Register {
        let operand = match others {
            Some(others) => Operand::reg_reuse_def(register, self.read(others).number().into()),
            None => Operand::reg_def(register),
        };
        self.push(operand)
    }

    /// Keeps `register` alive, wherever it happens to be.
    pub(super) fn keep_alive(&mut self, register: VReg) -> u8 {
        self.push(Operand::any_use(register)).number()
    }

    pub(super) fn registers(&self, kind: OperandKind) -> impl Iterator<Item = VReg> + '_ {
        let operands = self.operands.iter().filter(move |operand| {
            operand.kind() == kind && operand.as_fixed_nonallocatable().is_none()
        });
        operands.map(|operand| operand.vreg())
    }
}

#[derive(Clone)]
pub(super) struct MachineBlock {
    pub(super) params: Vec<VReg>,
    pub(super) insts: Vec<MachineInst>,
    pub(super) terminator: MachineInst,
    pub(super) successors: SmallVec<[regalloc2::Block; 2]>,
    /// What a jump gives its successor.
    pub(super) args: Vec<VReg>,
    pub(super) heat: Heat,
    /// Whether its values should be the first to be spilled.
    pub(super) is_rare: bool,
}

/// Blocks come after those that dominate them, and loops are contiguous.
#[derive(Default)]
pub(crate) struct Machine {
    pub(super) is_routine: bool,
    pub(super) notes_wavefronts: bool,
    pub(super) callees: Callees,
    /// The registers and the moves, once they are allocated.
    pub(super) allocation: Option<Output>,
    pub(super) blocks: Vec<MachineBlock>,
    pub(super) register_count: usize,
}

impl Machine {
    pub(super) fn new_register(&mut self, class: RegClass) -> VReg {
        self.register_count += 1;
        VReg::new(self.register_count - 1, class)
    }

    /// Removes the instructions that were absorbed into others.
    pub(super) fn remove_dead_code(&mut self) {
        let mut is_used = vec![false; self.register_count];
        for block in self.blocks.iter_mut().rev() {
            for register in block
                .terminator
                .registers(OperandKind::Use)
                .chain(block.args.iter().copied())
            {
                is_used[register.vreg()] = true;
            }
            block.insts.reverse();
            block.insts.retain(|inst| {
                let is_needed = inst.effect == Effect::Writes
                    || inst
                        .registers(OperandKind::Def)
                        .any(|result| is_used[result.vreg()]);
                for register in inst.registers(OperandKind::Use) {
                    is_used[register.vreg()] |= is_needed;
                }
                is_needed
            });
            block.insts.reverse();
        }
    }
}
