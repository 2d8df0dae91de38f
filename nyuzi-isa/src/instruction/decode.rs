//! From a word to an instruction.

use super::format::*;
use super::{Access, CacheOperation, Instruction, Opcode, Operand, Register, Scalar};

impl Instruction {
    /// What the hardware does with `word`.
    ///
    /// Words that have the same effect may decode alike. A mask on a scalar result is dropped. An
    /// unassigned opcode becomes `and` with 0 if it is below 0x20, and `sub_f` otherwise.
    pub fn decode(word: u32) -> Self {
        match word.leading_ones() {
            0 if word == 0 => Self::Nop,
            0 => immediate_arithmetic(word),
            1 => memory(word),
            2 => register_arithmetic(word),
            3 => Self::Cache {
                operation: CacheOperation::ALL[OPERATION.get(word) as usize],
                address: scalar(FIRST, word),
                offset: C_OFFSET.get_signed(word),
                entry: scalar(DEST, word),
            },
            _ => branch(word),
        }
    }
}

fn scalar(field: Field, word: u32) -> Scalar {
    Scalar(field.get(word) as u8)
}

fn register(is_vector: bool, field: Field, word: u32) -> Register {
    Register::new(is_vector, field.get(word) as u8)
}

fn immediate_arithmetic(word: u32) -> Instruction {
    let format = I_FORMAT.get(word);
    let code = I_OPCODE.get(word);
    let masked = format == I_MASKED;
    let high = immediate(false).get(word) << 5 | FIRST.get(word);
    let constant = match format {
        I_HIGH => (high << LOW_BITS) as i32,
        _ => immediate(masked).get_signed(word),
    };
    if code == SYSCALL {
        Instruction::Syscall { number: constant }
    } else if format == I_HIGH && code == Opcode::Move as u32 {
        let dest = scalar(DEST, word);
        Instruction::MoveHigh { dest, value: high }
    } else {
        let is_vector = masked || format == I_VECTOR;
        arithmetic(word, code, is_vector, constant.into(), masked)
    }
}

fn register_arithmetic(word: u32) -> Instruction {
    let format = R_FORMAT.get(word);
    let b_is_vector = match format {
        R_SCALAR | R_MIXED | R_MIXED_MASKED => false,
        R_VECTOR | R_VECTOR_MASKED => true,
        _ => return Instruction::Illegal(word),
    };
    let b = register(b_is_vector, R_SECOND, word).into();
    let masked = matches!(format, R_MIXED_MASKED | R_VECTOR_MASKED);
    match R_OPCODE.get(word) {
        BREAK => Instruction::Break,
        code => arithmetic(word, code, format != R_SCALAR, b, masked),
    }
}

fn arithmetic(word: u32, code: u32, is_vector: bool, b: Operand, masked: bool) -> Instruction {
    let (opcode, b) = match Opcode::from_code(code) {
        Some(opcode) => (opcode, b),
        None if code < Opcode::AddF as u32 => (Opcode::And, Operand::Immediate(0)),
        None => (Opcode::SubF, b),
    };
    let writes_vector = is_vector && !opcode.kind().writes_scalar();
    Instruction::Arithmetic {
        opcode,
        dest: register(writes_vector, DEST, word),
        a: register(is_vector, FIRST, word),
        b,
        mask: (masked && writes_vector).then(|| scalar(MASK, word)),
    }
}

fn memory(word: u32) -> Instruction {
    let is_load = M_LOAD.get(word) != 0;
    let code = M_ACCESS.get(word);
    if code == M_CONTROL {
        return control(word, is_load);
    }
    let (access, masked) = match Access::from_code(code) {
        Some(access) => (access, false),
        None => match Access::from_code(code - 1) {
            Some(access) => (access, true),
            None => return Instruction::Illegal(word),
        },
    };
    let data = register(access.is_vector(), DEST, word);
    let base = register(access == Access::Gather, FIRST, word);
    let offset = offset(masked).get_signed(word);
    match access {
        _ if is_load => Instruction::load(access, data, base, offset),
        Access::S8 => Instruction::store(Access::U8, data, base, offset),
        Access::S16 => Instruction::store(Access::U16, data, base, offset),
        _ => Instruction::store(access, data, base, offset),
    }
    .masked(masked.then(|| scalar(MASK, word)))
}

fn control(word: u32, is_load: bool) -> Instruction {
    let register = FIRST.get(word) as u8;
    if is_load {
        let dest = scalar(DEST, word);
        Instruction::GetControl { dest, register }
    } else {
        let source = scalar(DEST, word);
        Instruction::SetControl { source, register }
    }
}

fn branch(word: u32) -> Instruction {
    let register = scalar(FIRST, word);
    let near = B_NEAR.get_signed(word) * 4;
    let far = B_FAR.get_signed(word) * 4;
    match OPERATION.get(word) {
        B_REGISTER => Instruction::BranchRegister { target: register },
        B_ZERO => Instruction::BranchIfZero {
            test: register,
            offset: near,
        },
        B_NOT_ZERO => Instruction::BranchIfNotZero {
            test: register,
            offset: near,
        },
        B_ALWAYS => Instruction::Branch { offset: far },
        B_CALL => Instruction::Call { offset: far },
        B_CALL_REGISTER => Instruction::CallRegister { target: register },
        B_ERET => Instruction::ReturnFromTrap,
        _ => Instruction::Illegal(word),
    }
}
