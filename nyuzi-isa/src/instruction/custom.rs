//! Instructions that a platform adds, on opcodes that the stock core leaves unassigned.
//!
//! They have the register format of `sub_f`, which is also what a stock core does for them.

use serde::{Deserialize, Serialize};

use super::format::{BREAK, R_OPCODE};
use super::{Instruction, Opcode, Scalar};

/// The name and the encoding of a custom instruction.
///
/// With one operand it is written `name d, a`, and with two `name d, a, b`. One with three is written
/// the same, and takes the old value of `d` as its third. Each has a masked form, as stock ones do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CustomOpcode {
    /// Its mnemonic.
    pub name: String,
    /// Its number in the encoding.
    pub code: u8,
    /// From 1 to 3.
    pub operands: u8,
}

impl CustomOpcode {
    /// The number of the built-in `fma`: `d = a * b + d` of floats, rounded once.
    pub const FMA: u8 = 0x23;
    /// That of `div`: `d = a / b` of floats.
    pub const DIV: u8 = 0x24;
    /// That of `sqrt`: the square root of the float `a`.
    pub const SQRT: u8 = 0x25;

    /// [`Self::validate`] tells whether it can exist.
    pub fn new(name: &str, code: u8, operands: u8) -> Self {
        Self {
            name: name.to_owned(),
            code,
            operands,
        }
    }

    /// `fma`, `div` and `sqrt`.
    pub fn built_in() -> [Self; 3] {
        [
            Self::new("fma", Self::FMA, 3),
            Self::new("div", Self::DIV, 2),
            Self::new("sqrt", Self::SQRT, 1),
        ]
    }

    /// Fails with the reason if it is not built in, and takes a name or a number that is not free.
    pub fn validate(&self) -> Result<(), String> {
        let Self { name, code, .. } = self;
        let is_in_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        let built_in = Self::built_in();
        if built_in.contains(self) {
            Ok(())
        } else if built_in.iter().any(|it| it.name == *name) {
            Err(format!(
                "`{name}` is built in, so its opcode and operands are fixed"
            ))
        } else if !name.starts_with(|c: char| c.is_ascii_lowercase())
            || !name.chars().all(is_in_name)
        {
            Err(format!(
                "the name {name:?} must be a lower-case letter, and then such letters, digits or `_`"
            ))
        } else if crate::assembler::is_stock_mnemonic(name) || name.ends_with("_mask") {
            Err(format!("the assembler has a meaning for `{name}` already"))
        } else if !is_unassigned((*code).into()) || built_in.iter().any(|it| it.code == *code) {
            Err(format!(
                "the opcode {code:#x} of `{name}` is not free; those are 0x26 to 0x29, 0x2b, 0x32 to 0x3d and 0x3f"
            ))
        } else if !(1..=3).contains(&self.operands) {
            Err(format!(
                "`{name}` must have from 1 to 3 operands, not {}",
                self.operands
            ))
        } else {
            Ok(())
        }
    }

    /// The number of the opcode in `word`, if the stock core has not assigned it.
    pub fn code_in(word: u32) -> Option<u8> {
        let code = R_OPCODE.get(word);
        let acts_as_sub = || {
            matches!(
                Instruction::decode(word),
                Instruction::Arithmetic {
                    opcode: Opcode::SubF,
                    ..
                }
            )
        };
        (is_unassigned(code) && acts_as_sub()).then_some(code as u8)
    }

    /// The word of a `sub_f`, with another opcode. It is unstable.
    #[doc(hidden)]
    pub fn put_code(code: u8, sub_f: u32) -> u32 {
        sub_f & !R_OPCODE.put(u32::MAX) | R_OPCODE.put(code.into())
    }

    /// The text of `word`, if it is one of `opcodes`, and the assembler would make it of that text.
    pub fn print(opcodes: &[Self], word: u32) -> Option<String> {
        let code = Self::code_in(word)?;
        let own = opcodes.iter().find(|it| it.code == code)?;
        let stock = Instruction::decode(word);
        let text = stock
            .to_string()
            .replacen(Opcode::SubF.mnemonic(), &own.name, 1);
        match stock {
            _ if stock.encode().map(|it| Self::put_code(code, it)) != Ok(word) => None,
            _ if own.operands > 1 => Some(text),
            Instruction::Arithmetic { b, .. } if b == Scalar(0).into() => {
                text.rsplit_once(',').map(|(text, _)| text.to_owned())
            }
            _ => None,
        }
    }
}

/// Among the opcodes of the float pipe.
fn is_unassigned(code: u32) -> bool {
    (Opcode::AddF as u32..64).contains(&code) && code != BREAK && Opcode::from_code(code).is_none()
}
