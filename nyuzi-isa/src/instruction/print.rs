//! From an instruction to its text.

use std::fmt;

use super::{Instruction, Kind, Register, Scalar};

/// Prints LLVM's Nyuzi syntax. A branch target is relative, as in `b .+8`.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Nop => f.write_str("nop"),
            Self::Arithmetic {
                opcode,
                dest,
                a,
                b,
                mask,
            } => {
                head(f, opcode.mnemonic(), dest, mask)?;
                match opcode.kind() {
                    Kind::Unary => write!(f, "{b}"),
                    _ => write!(f, "{a}, {b}"),
                }
            }
            Self::MoveHigh { dest, value } => write!(f, "movehi {dest}, {value:#x}"),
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
                let (mnemonic, _) = access.row(matches!(self, Self::Load { .. }));
                head(f, mnemonic, data, mask)?;
                address(f, base, offset)
            }
            Self::GetControl { dest, register } => write!(f, "getcr {dest}, {register}"),
            Self::SetControl { source, register } => write!(f, "setcr {source}, {register}"),
            Self::Branch { offset } => write!(f, "b .{offset:+}"),
            Self::BranchIfZero { test, offset } => write!(f, "bz {test}, .{offset:+}"),
            Self::BranchIfNotZero { test, offset } => write!(f, "bnz {test}, .{offset:+}"),
            Self::RETURN => f.write_str("ret"),
            Self::BranchRegister { target } => write!(f, "b {target}"),
            Self::Call { offset } => write!(f, "call .{offset:+}"),
            Self::CallRegister { target } => write!(f, "call {target}"),
            Self::ReturnFromTrap => f.write_str("eret"),
            Self::Cache {
                operation,
                address,
                offset,
                entry,
            } => {
                f.write_str(operation.mnemonic())?;
                match (operation.operand_count(), offset) {
                    (0, _) => {}
                    (_, 0) => write!(f, " {address}")?,
                    _ => write!(f, " {offset}({address})")?,
                }
                match operation.operand_count() {
                    2 => write!(f, ", {entry}"),
                    _ => Ok(()),
                }
            }
            Self::Syscall { number } => write!(f, "syscall {number}"),
            Self::Break => f.write_str("break"),
            Self::Illegal(word) => write!(f, ".long {word:#010x}"),
        }
    }
}

fn head(
    f: &mut fmt::Formatter<'_>,
    mnemonic: &str,
    first: Register,
    mask: Option<Scalar>,
) -> fmt::Result {
    match mask {
        Some(mask) => write!(f, "{mnemonic}_mask {first}, {mask}, "),
        None => write!(f, "{mnemonic} {first}, "),
    }
}

fn address(f: &mut fmt::Formatter<'_>, base: Register, offset: i32) -> fmt::Result {
    match offset {
        0 => write!(f, "({base})"),
        _ => write!(f, "{offset}({base})"),
    }
}
