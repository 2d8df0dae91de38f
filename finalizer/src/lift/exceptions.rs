//! Exception detection. Each work-group has one set of flags.

use hsail::{ControlKind, Instruction, Opcode, Operand, Statement};
use nyuzi_isa::LANES;

use super::{Lifted, Lifter, Source};
use crate::ir::{Abort, Heat, Op, Type, Val};
use crate::library::float::Exception;

const ALL: u32 = 0x1f;

/// The exceptions that are recorded, and those that end the dispatch, a bit each.
#[derive(Clone, Copy, Default)]
pub(super) struct Policies {
    detected: u32,
    breaking: u32,
}

impl Policies {
    /// A directive in any function counts for the whole kernel.
    pub(super) fn of(source: Source<'_>) -> Self {
        let mut policies = Self::default();
        let executables = source.calls.executables.iter();
        for statement in executables.flat_map(|&it| &source.program.executable(it).body) {
            let Statement::Control(control) = statement else {
                continue;
            };
            let enabled = match control.kind {
                ControlKind::EnableDetectExceptions => &mut policies.detected,
                ControlKind::EnableBreakExceptions => &mut policies.breaking,
                _ => continue,
            };
            *enabled |= ALL
                & match control.operands[0] {
                    Operand::Constant(mask) => mask.bits as u32,
                    _ => LANES as u32,
                };
        }
        policies
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn watches_exceptions(&self) -> bool {
        self.policies.detected | self.policies.breaking != 0
    }

    /// Raises each exception in the lanes that come with it.
    pub(super) fn raise<const N: usize>(&self, find: impl FnOnce() -> [(Exception, Val<'b>); N]) {
        if !self.watches_exceptions() {
            return;
        }
        let b = self.builder;
        for (exception, lanes) in find() {
            let flag = exception.flag();
            if self.policies.detected & flag != 0 {
                b.if_then((lanes & self.builder.active()).any(), Heat::Cold, || {
                    b.effect(Op::RaiseFlags, &[b.word(flag)]);
                });
            }
            if self.policies.breaking & flag != 0 {
                self.abort_if(lanes, Abort::Exception);
            }
        }
    }

    pub(super) fn lift_exception_flags(&self, instruction: &Instruction) -> Lifted {
        let op = match instruction.opcode {
            Opcode::SetDetectExcept => Op::RaiseFlags,
            Opcode::ClearDetectExcept => Op::ClearFlags,
            _ => {
                let flags = self.builder.op(Op::ReadFlags, Type::Word, &[]);
                return self.write_result(instruction, Ok(flags));
            }
        };
        let flags = self
            .registers
            .read(&instruction.operands[0], hsail::Type::U32);
        self.builder.effect(op, &[flags & ALL]);
        Ok(())
    }
}
