//! Addresses in each segment, and conversions between them.
//!
//! | Segment | An address in a register is |
//! | --- | --- |
//! | global, readonly, kernarg, flat | a host address in the large model, a device address in the small |
//! | group, private | an offset from the start of the segment; null is all ones |

use hsail::{Address, Instruction, MachineModel, Opcode, Operand, Segment};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{GROUP_APERTURE, PRIVATE_APERTURE};

use super::{Lifted, Lifter, Refusal};
use crate::ir::{Op, Query, Type, Val};
use crate::program::slot_offset;
use crate::segments::{STACK_RESERVE, is_in_frame, is_private};

const SEGMENT_NULL: u32 = u32::MAX;

impl<'b> Lifter<'b> {
    pub(super) fn is_large(&self) -> bool {
        self.source.program.machine_model == MachineModel::Large
    }

    fn address_type(&self, segment: Segment) -> Type {
        match self.source.program.machine_model.address_bits(segment) {
            64 => Type::Wide,
            _ => Type::Word,
        }
    }

    /// The address that the kernel sees of something whose device address is known.
    fn pointer(&self, host: impl FnOnce() -> Val<'b>, device: Val<'b>) -> Val<'b> {
        if self.is_large() {
            self.builder.op(Op::Pointer, Type::Wide, &[host(), device])
        } else {
            device
        }
    }

    fn kernarg_base(&self) -> Val<'b> {
        self.pointer(
            || self.builder.query(Query::KernargHost),
            self.builder.query(Query::KernargBase),
        )
    }

    /// The offset of the address's variable in its segment, if it has a fixed one.
    pub(super) fn variable_offset(&self, address: &Address) -> Option<u32> {
        let place = self.owner.sibling(address.variable?);
        self.source
            .segments
            .offset(self.source.program.resolve(place))
    }

    /// The value of an address expression in `segment`.
    pub(super) fn segment_address(&self, address: &Address, segment: Segment) -> Lifted<Val<'b>> {
        let mut sum = self
            .builder
            .constant(self.address_type(segment), address.offset);
        if let Some(register) = address.register {
            sum = sum + self.registers.get(register);
        }
        let Some(id) = address.variable else {
            return Ok(sum);
        };
        let program = self.source.program;
        let place = program.resolve(self.owner.sibling(id));
        match (self.variable_offset(address), program.slot_index(place)) {
            _ if is_in_frame(program.variable(place)) => Ok(self.offset_in_frame(id) + sum),
            (Some(offset), _) if segment == Segment::Kernarg => {
                Ok(self.kernarg_base() + offset + sum)
            }
            (Some(offset), _) => Ok(sum + offset),
            (None, Some(index)) => {
                let slot = self.builder.query(Query::ImageBase) + slot_offset(index);
                let field = |offset: u32| (slot + offset).unary(Op::ConstantLoad, Type::Word);
                let host = || field(0).pair(field(4));
                // What the host defines may lie anywhere, with no lasting device address.
                if self.is_large() && !program.variable(place).is_definition {
                    return Ok(host() + sum);
                }
                Ok(self.pointer(host, field(8)) + sum)
            }
            (None, None) => Err(Refusal::Because(format!(
                "uses {}, which is never defined",
                program.variable(place).name
            ))),
        }
    }

    /// The device address of the start of the wavefront's private memory.
    pub(super) fn private_base(&self) -> Val<'b> {
        self.builder.query(Query::PrivateBase)
    }

    /// The size of a work-item's private memory.
    pub(super) fn private_bytes(&self) -> Val<'b> {
        let segments = self.source.segments;
        if segments.is_dynamic {
            (self.builder.query(Query::PrivateBytes) + STACK_RESERVE)
                & !(segments.private.alignment - 1)
        } else {
            self.builder.word(segments.private.bytes)
        }
    }

    /// The device address at which the group segment begins, or a private one that is not interleaved.
    pub(super) fn segment_base(&self, segment: Segment) -> Val<'b> {
        match segment {
            Segment::Group => self.builder.query(Query::GroupBase),
            _ => self.private_base() + self.builder.lane_id() * self.private_bytes(),
        }
    }

    /// The instructions that give an address, or ask about one.
    pub(super) fn lift_address(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let b = self.builder;
        let segment = instruction.segment;
        let is_offset = segment == Segment::Group || is_private(segment);
        let source = || {
            self.registers
                .read(&instruction.operands[1], instruction.source_type)
        };
        let is_null = |null: u32| {
            if instruction.no_null {
                b.truth(false)
            } else {
                source().eq(null)
            }
        };
        Ok(match (instruction.opcode, instruction.operands.get(1)) {
            (Opcode::Lda, Some(Operand::Address(address))) => {
                self.segment_address(address, segment)?
            }
            (Opcode::NullPtr, _) => b.word(if is_offset { SEGMENT_NULL } else { 0 }),
            (Opcode::GroupBasePtr, _) => b.word(0),
            (Opcode::KernargBasePtr, _) => self.kernarg_base(),
            (Opcode::Stof | Opcode::Ftos, _) if !is_offset => source(),
            (Opcode::Stof, _) => {
                let device = self.segment_base(segment) + source();
                self.pointer(|| device.pair(aperture(segment)), device)
                    .unless(is_null(SEGMENT_NULL), 0)
            }
            (Opcode::Ftos, _) => {
                let offset = source().resize(Type::Word, false) - self.segment_base(segment);
                offset.unless(is_null(0), SEGMENT_NULL)
            }
            (Opcode::SegmentP, _) => {
                let lies_in = |segment| self.lies_in(source(), segment);
                let is_inside = if is_offset {
                    lies_in(segment)
                } else {
                    !(lies_in(Segment::Group) | lies_in(Segment::Private))
                };
                is_inside | is_null(0)
            }
            _ => return Err(Refusal::Unsupported),
        })
    }

    /// Whether a flat address is one of group memory, or of private memory.
    pub(super) fn lies_in(&self, flat: Val<'b>, segment: Segment) -> Val<'b> {
        match segment {
            _ if self.is_large() => flat.high().eq(aperture(segment)),
            Segment::Group => {
                (flat - self.segment_base(segment)).lt(self.builder.query(Query::GroupBytes))
            }
            _ => (flat - self.private_base()).lt(self.private_bytes() * LANES as u32),
        }
    }
}

fn aperture(segment: Segment) -> u32 {
    if segment == Segment::Group {
        GROUP_APERTURE
    } else {
        PRIVATE_APERTURE
    }
}
