//! The ids of a work-item, and the sizes of its dispatch.

use hsail::{Instruction, Opcode, Operand};

use super::Lifter;
use super::registers::ir_type;
use crate::ir::{Op, Query, Type, Val};

impl<'b> Lifter<'b> {
    /// The result of `instruction`, if it asks for an id or a size.
    pub(super) fn lift_id(&self, instruction: &Instruction) -> Option<Val<'b>> {
        let b = self.builder;
        let dimension = match instruction.operands.get(1) {
            Some(Operand::Constant(constant)) => constant.bits.min(2) as u8,
            _ => 0,
        };
        Some(match instruction.opcode {
            Opcode::WorkItemAbsId => b.query(Query::AbsoluteId(dimension)),
            Opcode::WorkItemId => b.query(Query::LocalId(dimension)),
            Opcode::WorkItemFlatAbsId => {
                self.flatten(Query::AbsoluteId, Query::GridSize, ir_type(instruction.ty))
            }
            Opcode::WorkItemFlatId => self.flatten(Query::LocalId, Query::GroupSize, Type::Word),
            Opcode::CurrentWorkItemFlatId => b.query(Query::FlatId),
            Opcode::WorkGroupId => b.query(Query::GroupId(dimension)),
            Opcode::CurrentWorkGroupSize => b.query(Query::CurrentGroupSize(dimension)),
            Opcode::WorkGroupSize => b.query(Query::GroupSize(dimension)),
            Opcode::GridSize => b.query(Query::GridSize(dimension)),
            Opcode::GridGroups => b.query(Query::GroupCount(dimension)),
            Opcode::Dim => b.query(Query::Dimensions),
            Opcode::PacketId => b.query(Query::PacketId),
            Opcode::PacketCompletionSig => b.query(Query::CompletionSignal),
            Opcode::LaneId => b.lane_id(),
            Opcode::WaveId => b.query(Query::ContextId),
            Opcode::MaxWaveId => b.query(Query::ContextCount) - 1,
            Opcode::CuId => b.op(Op::CoreId, Type::Word, &[]),
            Opcode::MaxCuId => b.query(Query::CoreCount) - 1,
            _ => return None,
        })
    }

    fn flatten(&self, id: fn(u8) -> Query, size: fn(u8) -> Query, ty: Type) -> Val<'b> {
        let get = |query: Query| self.builder.query(query).resize(ty, false);
        (get(id(2)) * get(size(1)) + get(id(1))) * get(size(0)) + get(id(0))
    }
}
