//! Prints mnemonics and operands.

use std::fmt::{self, Display, Formatter};

use super::{Names, commas};
use crate::model::*;
use crate::table::{Field, form, vector_operand};

impl Instruction {
    /// The opcode with its modifiers and types, such as `ld_v2_global_u32`.
    pub fn mnemonic(&self) -> impl Display {
        fmt::from_fn(|f| {
            f.write_str(self.opcode.name())?;
            if let Some(Operand::Vector(elements)) =
                vector_operand(self.opcode).and_then(|it| self.operands.get(it))
            {
                write!(f, "_v{}", elements.len())?;
            }
            for &field in form(self.opcode).mnemonic {
                if field.is_required() || field.code(self) != field.implied(self) {
                    self.modifier(f, field)?;
                }
            }
            Ok(())
        })
    }

    fn modifier(&self, f: &mut Formatter<'_>, field: Field) -> fmt::Result {
        write!(f, "_{}", field.word(self))?;
        match (field, self.width) {
            (Field::Alignment, _) => write!(f, "({})", self.alignment),
            (Field::Class, _) => write!(f, "({})", self.equivalence_class),
            (Field::Width, Width::Lanes(lanes)) => write!(f, "({lanes})"),
            (Field::Width, Width::WaveSize) => f.write_str("(WAVESIZE)"),
            (Field::Width, Width::All) => f.write_str("(all)"),
            _ => Ok(()),
        }
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "${}{}", self.kind, self.number)
    }
}

impl Names<'_> {
    pub(super) fn instruction(
        self,
        f: &mut Formatter<'_>,
        instruction: &Instruction,
    ) -> fmt::Result {
        write!(f, "{}", instruction.mnemonic())?;
        let spaced = |f: &mut Formatter<'_>, operand| write!(f, " {}", self.operand(operand));
        match (instruction.opcode, &instruction.operands[..]) {
            (_, []) => Ok(()),
            (Opcode::Call | Opcode::Scall | Opcode::Icall, [outputs, target, rest @ ..]) => {
                [target, outputs]
                    .into_iter()
                    .chain(rest)
                    .try_for_each(|it| spaced(f, it))
            }
            (Opcode::Sbr, operands) => operands.iter().try_for_each(|it| spaced(f, it)),
            (_, operands) => write!(f, " {}", commas(operands.iter().map(|it| self.operand(it)))),
        }
    }

    pub(super) fn operand(self, operand: &Operand) -> impl Display {
        fmt::from_fn(move |f| self.write_operand(f, operand))
    }

    fn write_operand(self, f: &mut Formatter<'_>, operand: &Operand) -> fmt::Result {
        let label = |id: &LabelId| &self.labels[id.index()];
        let variable = |&id: &VariableId| &self.module[id].name;
        let executable = |&id: &ExecutableId| &self.module[id].name;
        match operand {
            Operand::Register(register) => register.fmt(f),
            Operand::Constant(constant) => constant.fmt(f),
            Operand::WaveSize => f.write_str("WAVESIZE"),
            Operand::Address(address) => self.address(f, address),
            Operand::Vector(elements) => write!(
                f,
                "({})",
                commas(elements.iter().map(|it| self.operand(it)))
            ),
            Operand::Label(id) => f.write_str(label(id)),
            Operand::Labels(ids) => write!(f, "[{}]", commas(ids.iter().map(label))),
            Operand::Executable(id) => f.write_str(executable(id)),
            Operand::Executables(ids) => write!(f, "[{}]", commas(ids.iter().map(executable))),
            Operand::Variable(id) => f.write_str(variable(id)),
            Operand::Variables(ids) => write!(f, "({})", commas(ids.iter().map(variable))),
        }
    }

    fn address(self, f: &mut Formatter<'_>, address: &Address) -> fmt::Result {
        if let Some(id) = address.variable {
            write!(f, "[{}]", self.module[id].name)?;
        }
        match (address.register, address.offset) {
            (None, 0) if address.variable.is_some() => Ok(()),
            (None, offset) => write!(f, "[{}]", offset.cast_signed()),
            (Some(register), 0) => write!(f, "[{register}]"),
            (Some(register), offset) if register.kind == RegisterKind::S => {
                write!(f, "[{register}{:+}]", offset as i32)
            }
            (Some(register), offset) => write!(f, "[{register}{:+}]", offset.cast_signed()),
        }
    }
}
