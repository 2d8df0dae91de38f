//! From instructions to the ops of a block.

use nyuzi_isa::internal::{PerOpcode, specialise};
use nyuzi_isa::{Access, CacheOperation, Fpu, Instruction, Opcode, Register};

use super::handlers::*;
use super::op::{Action, Handler, Op, Operand, Ops, portable};
use crate::fast::simd::SimdLevel;
use crate::semantics::Counts;
use crate::semantics::alu;
use crate::semantics::custom::CustomCodes;

/// Chooses handlers for one kind of processor and host.
#[derive(Clone, Copy)]
pub(in crate::fast) struct Predecoder {
    pub(in crate::fast) fpu: Fpu,
    pub(in crate::fast) custom: CustomCodes,
    pub(in crate::fast) simd: SimdLevel,
}

/// Whether the instruction after an op can run next in the same block.
#[derive(PartialEq)]
enum Sequel {
    GoesOn,
    Ends,
}

/// A handler that gains nothing from vector instructions.
fn plain<A: Action>() -> Handler {
    portable::<A>
}

impl Predecoder {
    /// The block at `pc`, and the words of `code` that it was made from.
    ///
    /// A block runs on past conditional branches, up to a jump or an instruction that needs a step.
    pub(in crate::fast) fn block(
        self,
        mut pc: u32,
        code: impl Iterator<Item = u32>,
    ) -> (Ops, Vec<u32>) {
        let mut ops = Vec::new();
        let mut words = Vec::new();
        let mut counts = Counts::default();
        for word in code {
            let instruction = self.custom.decode_stock(word);
            let mut op = Op::new(plain::<Unusual>(), pc, counts);
            let sequel = self.fill_in(&mut op, instruction);
            ops.push(op);
            words.push(word);
            pc = pc.wrapping_add(4);
            counts = counts + Counts::of(instruction);
            if sequel == Sequel::Ends {
                break;
            }
        }
        (Ops::new(ops, pc, counts), words)
    }

    fn fill_in(self, op: &mut Op, instruction: Instruction) -> Sequel {
        op.handler = match instruction {
            Instruction::Nop => plain::<Nop>(),
            Instruction::Arithmetic { opcode, .. }
                if opcode.needs_fpu() && self.fpu == Fpu::None =>
            {
                return Sequel::Ends;
            }
            Instruction::Arithmetic {
                opcode,
                dest,
                a,
                b,
                mask,
            } => {
                set_registers(op, dest, a, mask);
                op.opcode = opcode;
                match b {
                    nyuzi_isa::Operand::Scalar(b) => op.b = Operand::new(b.0),
                    nyuzi_isa::Operand::Vector(b) => op.b = Operand::new(b.0),
                    nyuzi_isa::Operand::Immediate(b) => op.constant = b as u32,
                }
                self.arithmetic(
                    opcode,
                    Form {
                        a,
                        b,
                        masked: mask.is_some(),
                        simd: self.simd,
                    },
                )
            }
            Instruction::MoveHigh { dest, value } => {
                op.data = Operand::new(dest.0);
                op.constant = alu::move_high(value);
                plain::<ScalarArithmetic<Known<{ Opcode::Move as u8 }>, true>>()
            }
            Instruction::Load {
                access,
                data,
                base,
                offset,
                mask,
            }
            | Instruction::Store {
                access,
                data,
                base,
                offset,
                mask,
            } => {
                set_registers(op, data, base, mask);
                op.constant = offset as u32;
                match instruction {
                    Instruction::Load { .. } => self.load(access, mask.is_some()),
                    _ => self.store(access, mask.is_some()),
                }
            }
            Instruction::BranchIfZero { test, offset }
            | Instruction::BranchIfNotZero { test, offset } => {
                op.a = Operand::new(test.0);
                op.constant = op.pc.wrapping_add_signed(offset);
                match instruction {
                    Instruction::BranchIfZero { .. } => plain::<BranchIf<true>>(),
                    _ => plain::<BranchIf<false>>(),
                }
            }
            Instruction::Branch { offset } | Instruction::Call { offset } => {
                op.constant = op.pc.wrapping_add_signed(offset);
                return jump(op, instruction);
            }
            Instruction::BranchRegister { target } | Instruction::CallRegister { target } => {
                op.b = Operand::new(target.0);
                return jump(op, instruction);
            }
            Instruction::Cache {
                operation: CacheOperation::Membar,
                ..
            } => plain::<Membar>(),
            Instruction::Cache {
                operation: CacheOperation::DFlush,
                ..
            } => plain::<Nop>(),
            _ => return Sequel::Ends,
        };
        Sequel::GoesOn
    }

    fn arithmetic(self, opcode: Opcode, form: Form) -> Handler {
        if opcode.needs_fpu() && self.fpu == Fpu::Rtl {
            return form.handler::<OnRtlUnit>();
        }
        specialise(opcode, form)
    }

    fn load(self, access: Access, masked: bool) -> Handler {
        match access {
            Access::U8 => plain::<Load<{ Access::U8 as usize }>>(),
            Access::S8 => plain::<Load<{ Access::S8 as usize }>>(),
            Access::U16 => plain::<Load<{ Access::U16 as usize }>>(),
            Access::S16 => plain::<Load<{ Access::S16 as usize }>>(),
            Access::Word => plain::<Load<{ Access::Word as usize }>>(),
            Access::Block => self.either::<LoadBlock<true>, LoadBlock<false>>(masked),
            Access::Gather => self.either::<Gather<true>, Gather<false>>(masked),
            Access::Sync => plain::<LoadSync>(),
        }
    }

    fn store(self, access: Access, masked: bool) -> Handler {
        match access {
            Access::U8 | Access::S8 => plain::<Store<1>>(),
            Access::U16 | Access::S16 => plain::<Store<2>>(),
            Access::Word => plain::<Store<4>>(),
            Access::Block => self.either::<StoreBlock<true>, StoreBlock<false>>(masked),
            Access::Gather => self.either::<Scatter<true>, Scatter<false>>(masked),
            Access::Sync => plain::<StoreSync>(),
        }
    }

    fn either<Masked: Action, Unmasked: Action>(self, masked: bool) -> Handler {
        if masked {
            self.simd.handler::<Masked>()
        } else {
            self.simd.handler::<Unmasked>()
        }
    }
}

fn set_registers(op: &mut Op, data: Register, a: Register, mask: Option<nyuzi_isa::Scalar>) {
    op.data = Operand::new(data.number());
    op.a = Operand::new(a.number());
    op.mask = mask.unwrap_or(op.mask);
}

fn jump(op: &mut Op, instruction: Instruction) -> Sequel {
    op.handler = match instruction {
        Instruction::Call { .. } | Instruction::CallRegister { .. } => plain::<Jump<true>>(),
        _ => plain::<Jump<false>>(),
    };
    Sequel::Ends
}

/// The kinds of an arithmetic instruction's operands, and the host's instructions for them.
#[derive(Clone, Copy)]
struct Form {
    a: Register,
    b: nyuzi_isa::Operand,
    masked: bool,
    simd: SimdLevel,
}

impl PerOpcode for Form {
    type Output = Handler;

    fn run<const CODE: u8>(self) -> Handler {
        self.handler::<Known<CODE>>()
    }
}

impl Form {
    fn handler<O: Operation>(self) -> Handler {
        use nyuzi_isa::Operand::{Immediate, Vector};
        let simd = self.simd;
        match (self.a.is_vector(), self.b, self.masked) {
            (false, Immediate(_), _) => plain::<ScalarArithmetic<O, true>>(),
            (false, _, _) => plain::<ScalarArithmetic<O, false>>(),
            (true, Vector(_), false) => simd.handler::<VectorArithmetic<O, false, false>>(),
            (true, Vector(_), true) => simd.handler::<VectorArithmetic<O, false, true>>(),
            (true, _, false) => simd.handler::<VectorArithmetic<O, true, false>>(),
            (true, _, true) => simd.handler::<VectorArithmetic<O, true, true>>(),
        }
    }
}
