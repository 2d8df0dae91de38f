//! From an instruction to a word.

use super::format::*;
use super::{Access, Instruction, Kind, Opcode, Operand, Register, Scalar};

/// Why an instruction has no encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// A number does not fit its field.
    #[error("the {what} {value} is not between {min} and {max}")]
    OutOfRange {
        /// What the number stands for.
        what: &'static str,
        /// The number.
        value: i64,
        /// The least that fits.
        min: i64,
        /// The most that fits.
        max: i64,
    },
    /// No format has this combination of operands.
    #[error("{0}")]
    Operands(&'static str),
}

type Encoded = Result<u32, EncodeError>;

impl Instruction {
    /// The instruction's word.
    pub fn encode(self) -> Result<u32, EncodeError> {
        match self {
            Self::Nop => Ok(0),
            Self::Arithmetic {
                opcode,
                dest,
                a,
                b,
                mask,
            } => arithmetic(opcode, dest, a, b, mask),
            Self::MoveHigh { dest, value } => {
                within("constant", value.into(), 0, (u32::MAX >> LOW_BITS).into())?;
                let head = I_FORMAT.put(I_HIGH) | I_OPCODE.put(Opcode::Move as u32);
                let constant = immediate(false).put(value >> 5) | FIRST.put(value);
                Ok(head | constant | register(DEST, dest.0)?)
            }
            Self::Load {
                access,
                data,
                base,
                offset,
                mask,
            }
            | Self::Store {
                access,
                data,
                base,
                offset,
                mask,
            } => {
                let is_load = matches!(self, Self::Load { .. });
                memory(is_load, access, data, base, offset, mask)
            }
            Self::GetControl { dest, register } => control(true, dest, register),
            Self::SetControl { source, register } => control(false, source, register),
            Self::Branch { offset } => branch(B_ALWAYS, distance(B_FAR, offset)?, Scalar(0)),
            Self::Call { offset } => branch(B_CALL, distance(B_FAR, offset)?, Scalar(0)),
            Self::BranchIfZero { test, offset } => branch(B_ZERO, distance(B_NEAR, offset)?, test),
            Self::BranchIfNotZero { test, offset } => {
                branch(B_NOT_ZERO, distance(B_NEAR, offset)?, test)
            }
            Self::BranchRegister { target } => branch(B_REGISTER, 0, target),
            // The hardware ignores the second copy of the register; LLVM writes it.
            Self::CallRegister { target } => {
                branch(B_CALL_REGISTER, register(DEST, target.0)?, target)
            }
            Self::ReturnFromTrap => branch(B_ERET, 0, Scalar(0)),
            Self::Cache {
                operation,
                address,
                offset,
                entry,
            } => Ok(C_TAG
                | OPERATION.put(operation as u32)
                | signed("offset", C_OFFSET, offset)?
                | register(DEST, entry.0)?
                | register(FIRST, address.0)?),
            Self::Syscall { number } => {
                Ok(I_OPCODE.put(SYSCALL) | signed("number", immediate(false), number)?)
            }
            Self::Break => Ok(R_TAG | R_OPCODE.put(BREAK)),
            Self::Illegal(word) => Ok(word),
        }
    }
}

fn require(condition: bool, otherwise: &'static str) -> Result<(), EncodeError> {
    condition
        .then_some(())
        .ok_or(EncodeError::Operands(otherwise))
}

fn within(what: &'static str, value: i64, min: i64, max: i64) -> Result<(), EncodeError> {
    let error = EncodeError::OutOfRange {
        what,
        value,
        min,
        max,
    };
    (min..=max).contains(&value).then_some(()).ok_or(error)
}

fn signed(what: &'static str, field: Field, value: i32) -> Encoded {
    let max = i64::from(field.max_signed());
    within(what, value.into(), !max, max)?;
    Ok(field.put(value as u32))
}

fn distance(field: Field, offset: i32) -> Encoded {
    require(offset % 4 == 0, "a branch target must be a multiple of 4")?;
    let max = i64::from(field.max_signed());
    within("branch distance", offset.into(), !max * 4, max * 4)?;
    Ok(field.put((offset / 4) as u32))
}

fn register(field: Field, number: u8) -> Encoded {
    within("register number", number.into(), 0, 31)?;
    Ok(field.put(number.into()))
}

/// The fields that formats I, R and M have in the same place.
fn registers(dest: Register, first: Register, mask: Option<Scalar>) -> Encoded {
    require(
        mask.is_none() || dest.is_vector(),
        "only a vector can be masked",
    )?;
    Ok(register(MASK, mask.map_or(0, |mask| mask.0))?
        | register(DEST, dest.number())?
        | register(FIRST, first.number())?)
}

fn arithmetic(
    opcode: Opcode,
    dest: Register,
    a: Register,
    b: Operand,
    mask: Option<Scalar>,
) -> Encoded {
    let is_vector = is_vector_format(opcode.kind(), dest, a)?;
    let masked = mask.is_some();
    let with_register = |format: u32, number: u8| {
        let head = R_TAG | R_FORMAT.put(format + u32::from(masked));
        Ok(head | R_OPCODE.put(opcode as u32) | register(R_SECOND, number)?)
    };
    let rest = match b {
        Operand::Scalar(b) => with_register(if is_vector { R_MIXED } else { R_SCALAR }, b.0)?,
        Operand::Vector(b) => {
            require(is_vector, "a scalar operation cannot read a vector")?;
            with_register(R_VECTOR, b.0)?
        }
        Operand::Immediate(value) => {
            require(
                opcode.takes_immediate(),
                "floating-point arithmetic cannot take a constant",
            )?;
            let format = match (masked, is_vector) {
                (true, _) => I_MASKED,
                (false, true) => I_VECTOR,
                (false, false) => I_SCALAR,
            };
            let constant = signed("constant", immediate(masked), value)?;
            I_FORMAT.put(format) | I_OPCODE.put(opcode as u32) | constant
        }
    };
    Ok(rest | registers(dest, a, mask)?)
}

fn is_vector_format(kind: Kind, dest: Register, a: Register) -> Result<bool, EncodeError> {
    match kind {
        Kind::Unary => return Ok(dest.is_vector()),
        Kind::Binary => require(
            dest.is_vector() == a.is_vector(),
            "the destination and the first source must both be scalars or both be vectors",
        )?,
        Kind::Compare | Kind::Extract => {
            require(!dest.is_vector(), "the destination must be a scalar")?;
        }
    }
    Ok(a.is_vector())
}

fn memory(
    is_load: bool,
    access: Access,
    data: Register,
    base: Register,
    displacement: i32,
    mask: Option<Scalar>,
) -> Encoded {
    if access.is_vector() {
        require(data.is_vector(), "this access moves a vector")?
    } else {
        require(!data.is_vector(), "this access moves a scalar")?
    }
    match access {
        Access::Gather => require(base.is_vector(), "the addresses must be in a vector")?,
        _ => require(!base.is_vector(), "the address must be in a scalar")?,
    }
    let (_, code) = access.row(is_load);
    Ok(M_TAG
        | M_LOAD.put(is_load.into())
        | M_ACCESS.put(code + u32::from(mask.is_some()))
        | signed("offset", offset(mask.is_some()), displacement)?
        | registers(data, base, mask)?)
}

fn control(is_load: bool, data: Scalar, number: u8) -> Encoded {
    let head = M_TAG | M_LOAD.put(is_load.into()) | M_ACCESS.put(M_CONTROL);
    Ok(head | register(DEST, data.0)? | register(FIRST, number)?)
}

fn branch(operation: u32, middle: u32, first: Scalar) -> Encoded {
    Ok(B_TAG | OPERATION.put(operation) | middle | register(FIRST, first.0)?)
}
