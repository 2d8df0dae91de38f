//! The fixed instructions with which a context begins, parks and ends.

use nyuzi_isa::convention::register;
use nyuzi_isa::{Access, Instruction, Scalar};

use super::Target;

/// Holds the address of the target's registers. Many instructions wait for `s0` without reading it, so
/// it is best never written again.
pub(crate) const IO_BASE: Scalar = Scalar(0);

/// The I/O register with the address of the image, whose first line holds the lane numbers.
pub(crate) const IMAGE_REGISTER: u32 = register::IMAGE;

fn read(register: u32, into: Scalar) -> Instruction {
    Instruction::load(Access::Word, into, IO_BASE, register as i32)
}

/// At a kernel's entry, and where it resumes after parking. On bare metal the firmware has done it.
pub(crate) fn enter(target: Target) -> impl Iterator<Item = Instruction> {
    Instruction::load_immediate(IO_BASE, register::BASE)
        .filter(move |_| target == Target::Controller)
}

pub(crate) fn read_stack_top(into: Scalar) -> Instruction {
    read(register::STACK_TOP, into)
}

/// The controller cannot set a thread's program counter, so it tells the thread where to go.
fn leave_through(register: u32, scratch: Scalar) -> [Instruction; 2] {
    [
        read(register, scratch),
        Instruction::BranchRegister { target: scratch },
    ]
}

/// Ends the context.
pub(crate) fn exit(scratch: Scalar) -> [Instruction; 2] {
    leave_through(register::EXIT, scratch)
}

/// Whether parking through `register` waits for the work-group, rather than yields.
pub(crate) fn is_barrier(register: u32) -> bool {
    register == register::BARRIER
}

/// Is called to park through `register`. The context resumes at the return address.
pub(crate) fn park(register: u32) -> impl Iterator<Item = Instruction> {
    let resume_at = register::RESUME_AT as i32;
    let note_return = Instruction::store(Access::Word, Scalar::RA, IO_BASE, resume_at);
    // The spilled registers must be in memory before another core can resume the context.
    [note_return, Instruction::MEMBAR]
        .into_iter()
        .chain(leave_through(register, Scalar::RA))
}
