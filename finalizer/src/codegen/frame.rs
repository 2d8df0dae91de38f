//! The stack frame of allocated code, and what its callers must know.
//!
//! Upwards from the stack pointer, a frame has the spill slots, the saved registers, and in a routine
//! the return address. A routine's frame lies just below its caller's.

use nyuzi_isa::LINE_BYTES;
use regalloc2::{Allocation, Edit, Inst, OperandKind, Output, PReg, PRegSet};

use super::allocate::{Numbered, SLOT_BYTES};
use super::calling::{self, Convention};
use super::machine::{Form, Machine, SCALAR, VECTOR};

/// From the caller's stack pointer.
pub(super) const RETURN_ADDRESS: i32 = -4;

pub(super) struct Frame {
    /// Its size, if the code needs the stack pointer at all.
    pub(super) bytes: Option<u32>,
    /// The registers to save on entry and to restore on return, with their offsets.
    pub(super) saved: Vec<(PReg, u32)>,
    pub(super) convention: Convention,
}

impl Frame {
    pub(super) fn of(
        machine: &Machine,
        code: &Numbered<'_>,
        output: &Output,
        saves_registers: bool,
    ) -> Self {
        let mut convention = convention(machine, code, output);
        let mut end = output.num_spillslots as u32 * SLOT_BYTES;
        let mut saved = Vec::new();
        if saves_registers {
            let mut registers = std::mem::take(&mut convention.clobbers);
            for index in 0..convention.result_count {
                registers.remove(calling::word(index));
            }
            for (class, bytes) in [(VECTOR, LINE_BYTES), (SCALAR, SLOT_BYTES)] {
                for register in registers.into_iter().filter(|it| it.class() == class) {
                    let offset = end.next_multiple_of(bytes);
                    saved.push((register, offset));
                    end = offset + bytes;
                }
            }
        }
        let below = machine
            .callees
            .values()
            .map(|callee| callee.stack_bytes)
            .max();
        let bytes = if machine.is_routine {
            // Both a call and the use of a frame overwrite the return address.
            (end > 0 || below.is_some()).then_some(end + RETURN_ADDRESS.unsigned_abs())
        } else {
            (end + below.unwrap_or(0) > 0).then_some(end)
        };
        let bytes = bytes.map(|bytes| bytes.next_multiple_of(LINE_BYTES));
        convention.stack_bytes = bytes.unwrap_or(0) + below.unwrap_or(0);
        Self {
            bytes,
            saved,
            convention,
        }
    }
}

/// As if no register were saved, and without the size of the stack.
fn convention(machine: &Machine, code: &Numbered<'_>, output: &Output) -> Convention {
    let mut convention = Convention::default();
    let mut written: Vec<Allocation> = Vec::new();
    written.extend(output.edits.iter().map(|&(_, Edit::Move { to, .. })| to));
    for (index, inst) in code.insts.iter().enumerate() {
        let operands = inst
            .operands
            .iter()
            .zip(output.inst_allocs(Inst::new(index)));
        let results = operands.filter(|(operand, _)| operand.kind() == OperandKind::Def);
        match inst.form {
            Form::Enter => {
                convention.takes_mask = inst.operands.iter().any(|it| it.class() == SCALAR)
            }
            Form::Return => convention.result_count = inst.operands.len(),
            _ => written.extend(results.map(|(_, &allocation)| allocation)),
        }
    }
    let own: PRegSet = written.into_iter().filter_map(Allocation::as_reg).collect();
    let callees = machine.callees.values().map(|callee| callee.clobbers);
    convention.clobbers = callees.fold(own, |all, clobbers| all | clobbers);
    convention
}
