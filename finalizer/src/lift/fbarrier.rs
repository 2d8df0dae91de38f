//! Fine-grained barriers, each a word of group memory.
//!
//! Wavefronts use one as a whole, so it counts those: its members in the lowest 11 bits, the members
//! that have arrived in the next 11, and above them how often all have.

use hsail::{Instruction, Opcode, Operand, Segment};

use super::{Lifted, Lifter};
use crate::ir::{Access, Op, Type, Val};
use crate::library::atomics::update_word;

const MEMBER: u32 = 1;
const ARRIVAL: u32 = 1 << 11;
const PHASE: u32 = 1 << 22;

/// Begins the next phase if all members have arrived.
fn settle(state: Val<'_>) -> Val<'_> {
    let members = state & (ARRIVAL - 1);
    let arrivals = (state & (PHASE - 1)) >> ARRIVAL.ilog2();
    state.unless(arrivals.ge(members), (state & !(PHASE - ARRIVAL)) + PHASE)
}

impl<'b> Lifter<'b> {
    pub(super) fn lift_fbarrier(&self, instruction: &Instruction) -> Lifted {
        let b = self.builder;
        let offset = match instruction.operands[instruction.operands.len() - 1] {
            Operand::Variable(id) => {
                let address = hsail::Address {
                    variable: Some(id),
                    ..Default::default()
                };
                self.segment_address(&address, Segment::Group)?
            }
            ref register => self.registers.read(register, hsail::Type::U32),
        };
        let lanes = self.builder.active().ballot();
        let address = self.segment_base(Segment::Group) + offset.read_lane(lanes.trailing_zeros());
        let update = |change: fn(Val<'b>) -> Val<'b>| {
            b.op(Op::MemoryBarrier, Type::Void, &[]);
            update_word(address, lanes, change)
        };
        match instruction.opcode {
            Opcode::Ldf => self.registers.write(&instruction.operands[0], offset),
            Opcode::InitFbar => _ = update(|state| state.like(0)),
            Opcode::JoinFbar => _ = update(|state| state + MEMBER),
            Opcode::LeaveFbar => _ = update(|state| settle(state - MEMBER)),
            Opcode::ArriveFbar => _ = update(|state| settle(state + ARRIVAL)),
            Opcode::WaitFbar => {
                let before = update(|state| settle(state + ARRIVAL));
                b.repeat(|| {
                    b.op(Op::Poll, Type::Void, &[]);
                    let now = address.unary(Op::Load(Access::VOLATILE_WORD), Type::Word);
                    (now ^ before).lt(PHASE)
                });
            }
            // Releasing frees nothing.
            _ => {}
        }
        Ok(())
    }
}
