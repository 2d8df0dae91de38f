//! The execution of one instruction, whatever it is and whatever goes wrong.

use nyuzi_isa::control::FLAG_SUPERVISOR;
use nyuzi_isa::{CacheOperation, Fpu, Instruction, LANES, Scalar, TrapCause};

use super::alu;
use super::tlb::Mapping;
use super::{ALL_LANES, Board, Core, Event, Fault, Memory, Purpose, Thread, Trap};

/// The bits of a `syscall`'s sign-extended number that its handler sees.
const SYSCALL_BITS: u32 = 0x7fff;

/// A thread with all that its instructions can reach.
pub(crate) struct Execution<'a, M, B> {
    pub(crate) thread: &'a mut Thread,
    pub(crate) core: &'a mut Core,
    pub(crate) memory: &'a mut M,
    pub(crate) board: &'a mut B,
}

impl<M: Memory, B: Board> Execution<'_, M, B> {
    /// The word at the thread's program counter.
    pub(crate) fn fetch(&mut self) -> Result<u32, Fault> {
        let address = self
            .thread
            .translate(self.core, self.thread.pc, 4, Purpose::Fetch)?;
        let word = self.memory.fetch(address);
        word.ok_or(Fault::Bus(Purpose::Fetch, address))
    }

    /// Runs `instruction` and moves the program counter on.
    ///
    /// After a fault nothing has changed, but for the earlier lanes of a gather or scatter.
    #[inline]
    pub(crate) fn execute(&mut self, instruction: Instruction) -> Result<(), Fault> {
        let pc = self.thread.pc;
        let registers = &mut self.thread.registers;
        let relative = |offset| pc.wrapping_add_signed(offset);
        let mut next = relative(4);
        match instruction {
            Instruction::Nop => {}
            Instruction::Arithmetic { opcode, .. } => {
                if self.core.fpu == Fpu::None && opcode.needs_fpu() {
                    return Err(self.trap(TrapCause::IllegalInstruction));
                }
                registers.compute(&instruction, opcode, self.core.fpu)
            }
            Instruction::MoveHigh { dest, value } => {
                registers.set_scalar(dest, alu::move_high(value))
            }
            Instruction::Load { .. } | Instruction::Store { .. } => {
                self.transfer(instruction, ALL_LANES)?
            }
            Instruction::GetControl { dest, register } => {
                self.require_supervisor()?;
                let value = self.thread.control.read(register, self.core, self.board);
                self.thread.registers.set_scalar(dest, value);
            }
            Instruction::SetControl { source, register } => {
                let value = registers.scalar(source);
                self.require_supervisor()?;
                self.thread
                    .control
                    .write(register, value, self.core, self.board);
            }
            Instruction::Branch { offset } => next = self.jump(relative(offset)),
            Instruction::BranchRegister { target } => {
                next = self.jump(self.thread.registers.scalar(target))
            }
            Instruction::Call { offset } => next = self.call(relative(offset)),
            Instruction::CallRegister { target } => {
                next = self.call(self.thread.registers.scalar(target))
            }
            Instruction::BranchIfZero { test, offset } => next = self.branch_if(test, true, offset),
            Instruction::BranchIfNotZero { test, offset } => {
                next = self.branch_if(test, false, offset)
            }
            Instruction::ReturnFromTrap => {
                self.require_supervisor()?;
                self.thread.return_from_trap();
                return Ok(());
            }
            Instruction::Cache {
                operation,
                address,
                offset,
                entry,
            } => {
                let address = registers.scalar(address).wrapping_add_signed(offset);
                let mapping = Mapping(registers.scalar(entry));
                self.control_caches(operation, address, mapping)?;
            }
            Instruction::Syscall { number } => {
                let syscall = number as u32 & SYSCALL_BITS;
                return Err(Trap {
                    syscall,
                    ..Trap::at(TrapCause::Syscall, pc)
                }
                .into());
            }
            Instruction::Break => return Err(self.trap(TrapCause::Breakpoint)),
            Instruction::Illegal(_) => return Err(self.trap(TrapCause::IllegalInstruction)),
        }
        self.thread.pc = next;
        self.thread.subcycle = 0;
        Ok(())
    }

    /// Runs only the next lane of a gather or scatter.
    pub(crate) fn execute_lane(&mut self, instruction: Instruction) -> Result<(), Fault> {
        self.transfer(instruction, 1 << self.thread.subcycle)?;
        self.thread.subcycle = (self.thread.subcycle + 1) % LANES;
        if self.thread.subcycle == 0 {
            self.thread.pc = self.thread.pc.wrapping_add(4);
        }
        Ok(())
    }

    fn trap(&self, cause: TrapCause) -> Fault {
        Trap::at(cause, self.thread.pc).into()
    }

    fn require_supervisor(&self) -> Result<(), Fault> {
        if self.thread.control.has_flag(FLAG_SUPERVISOR) {
            Ok(())
        } else {
            Err(self.trap(TrapCause::PrivilegedOperation))
        }
    }

    fn jump(&mut self, target: u32) -> u32 {
        self.core.count(Event::UnconditionalBranch, 1);
        target
    }

    fn call(&mut self, target: u32) -> u32 {
        let next = self.thread.pc.wrapping_add(4);
        self.thread.registers.set_scalar(Scalar::RA, next);
        self.jump(target)
    }

    fn branch_if(&mut self, test: Scalar, is_zero: bool, offset: i32) -> u32 {
        let (event, offset) = if (self.thread.registers.scalar(test) == 0) == is_zero {
            (Event::BranchTaken, offset)
        } else {
            (Event::BranchNotTaken, 4)
        };
        self.core.count(event, 1);
        self.thread.pc.wrapping_add_signed(offset)
    }

    fn control_caches(
        &mut self,
        operation: CacheOperation,
        address: u32,
        mapping: Mapping,
    ) -> Result<(), Fault> {
        let line = match operation {
            CacheOperation::DFlush | CacheOperation::DInvalidate => {
                self.thread.translate_line(self.core, address)?
            }
            _ => Some(address),
        };
        if operation.is_privileged() {
            self.require_supervisor()?;
        }
        let space = self.thread.control.address_space;
        let Core {
            instruction_tlb,
            data_tlb,
            ..
        } = self.core;
        match operation {
            CacheOperation::DtlbInsert => data_tlb.insert(address, space, mapping),
            CacheOperation::ItlbInsert => instruction_tlb.insert(address, space, mapping),
            CacheOperation::TlbInval => {
                instruction_tlb.invalidate(address, space);
                data_tlb.invalidate(address, space);
            }
            CacheOperation::TlbInvalAll => {
                instruction_tlb.clear();
                data_tlb.clear();
            }
            _ => {
                if let Some(line) = line {
                    self.memory.maintain(operation, line);
                }
            }
        }
        Ok(())
    }
}
