//! The ids of a work-item, and the sizes of its dispatch.

use hsail::{Instruction, Opcode, Operand};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{RECIPROCAL_SHIFT, Shape, register};

use super::Lifter;
use super::registers::ir_type;
use crate::ir::{Op, Type, Val};

impl<'b> Lifter<'b> {
    /// The result of `instruction`, if it asks for an id or a size.
    pub(super) fn lift_id(&self, instruction: &Instruction) -> Option<Val<'b>> {
        let b = self.builder;
        let dimension = match instruction.operands.get(1) {
            Some(Operand::Constant(constant)) => constant.bits.min(2) as u32,
            _ => 0,
        };
        let along = 4 * dimension;
        Some(match instruction.opcode {
            Opcode::WorkItemAbsId => self.absolute_id(dimension),
            Opcode::WorkItemId => self.local_id(dimension),
            Opcode::WorkItemFlatAbsId => self.flatten(
                Self::absolute_id,
                register::GRID_SIZE,
                ir_type(instruction.ty),
            ),
            Opcode::WorkItemFlatId => {
                self.flatten(Self::local_id, register::GROUP_SIZE, Type::Word)
            }
            Opcode::CurrentWorkItemFlatId => self.current_flat_id(),
            Opcode::WorkGroupId => self.wavefront(register::GROUP_ID + along),
            Opcode::CurrentWorkGroupSize => self.wavefront(register::CURRENT_GROUP_SIZE + along),
            Opcode::WorkGroupSize => self.dispatch(register::GROUP_SIZE + along),
            Opcode::GridSize => self.dispatch(register::GRID_SIZE + along),
            Opcode::GridGroups => self.dispatch(register::GROUP_COUNT + along),
            Opcode::Dim => self.dispatch(register::DIMENSIONS),
            Opcode::PacketId => self.wide_dispatch(register::PACKET_ID),
            Opcode::PacketCompletionSig => self.wide_dispatch(register::COMPLETION_SIGNAL),
            Opcode::LaneId => b.lane_id(),
            Opcode::WaveId => self.dispatch(register::CONTEXT_ID),
            Opcode::MaxWaveId => self.dispatch(register::CONTEXT_LIMIT) - 1,
            Opcode::CuId => b.op(Op::IoRead(register::CORE_ID), Type::Word, &[]),
            Opcode::MaxCuId => self.dispatch(register::CORE_COUNT) - 1,
            _ => return None,
        })
    }

    fn flatten(&self, id: fn(&Self, u32) -> Val<'b>, sizes: u32, ty: Type) -> Val<'b> {
        let id = |dimension: u32| id(self, dimension).resize(ty, false);
        let size = |dimension: u32| self.dispatch(sizes + 4 * dimension).resize(ty, false);
        (id(2) * size(1) + id(1)) * size(0) + id(0)
    }

    fn current_flat_id(&self) -> Val<'b> {
        self.wavefront(register::FLAT_ID) + self.builder.lane_id()
    }

    fn absolute_id(&self, dimension: u32) -> Val<'b> {
        if self.shape != Shape::Any {
            return self.id_in_row(register::ABSOLUTE_ID, dimension);
        }
        let of_lane_0 = |ids: u32| self.wavefront(ids + 4 * dimension);
        of_lane_0(register::ABSOLUTE_ID) - of_lane_0(register::LOCAL_ID) + self.local_id(dimension)
    }

    fn local_id(&self, dimension: u32) -> Val<'b> {
        if self.shape != Shape::Any {
            return self.id_in_row(register::LOCAL_ID, dimension);
        }
        let mut id = self.current_flat_id();
        for along in (0..=dimension.min(1)).map(|dimension| 4 * dimension) {
            let quotient =
                (id * self.wavefront(register::ROW_RECIPROCAL + along)) >> RECIPROCAL_SHIFT;
            if along == 4 * dimension {
                return id - quotient * self.wavefront(register::CURRENT_GROUP_SIZE + along);
            }
            id = quotient;
        }
        id
    }

    fn id_in_row(&self, ids: u32, dimension: u32) -> Val<'b> {
        let first = self.wavefront(ids + 4 * dimension);
        match (dimension, self.shape) {
            (0, Shape::AlignedRow) => {
                first.unary(Op::MultipleOf(LANES as u8), Type::Word) + self.builder.lane_id()
            }
            (0, _) => first + self.builder.lane_id(),
            _ => first,
        }
    }
}
