//! Prints modules as HSAIL text, one line to a statement.

mod constant;
mod instruction;

use std::fmt::{self, Display, Formatter};

use crate::model::*;
use constant::quoted;

/// The values with commas between.
fn commas<I>(values: I) -> impl Display
where
    I: IntoIterator<Item: Display> + Clone,
{
    fmt::from_fn(move |f| {
        for (index, value) in values.clone().into_iter().enumerate() {
            write!(f, "{}{value}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    })
}

/// What gives names to the indices in operands.
#[derive(Clone, Copy)]
struct Names<'a> {
    module: &'a Module,
    labels: &'a [String],
}

impl Module {
    /// The text of an instruction of `executable`, without its semicolon.
    pub fn display_instruction<'a>(
        &'a self,
        executable: &'a Executable,
        instruction: &'a Instruction,
    ) -> impl Display {
        let names = Names {
            module: self,
            labels: &executable.labels,
        };
        fmt::from_fn(move |f| names.instruction(f, instruction))
    }

    pub(crate) fn display_statement<'a>(
        &'a self,
        executable: &'a Executable,
        statement: &'a Statement,
    ) -> impl Display {
        let names = Names {
            module: self,
            labels: &executable.labels,
        };
        fmt::from_fn(move |f| names.statement(f, statement))
    }

    /// Gives each instruction the line of the last `loc` in its body, or else its line in print.
    pub(crate) fn number_lines(&mut self) {
        let mut line = 0;
        for item in &self.items {
            line += 1;
            let Item::Executable(id) = *item else {
                continue;
            };
            let executable = &mut self.executables[id.index()];
            line += lines_of_inputs(executable) as u32;
            if !executable.has_body() {
                continue;
            }
            // The blank line before the head, and the opening brace.
            line += 2;
            let mut located = None;
            for statement in &mut executable.body {
                line += 1;
                match statement {
                    Statement::Annotation(Annotation::Loc(loc)) => located = Some(loc.line),
                    Statement::Instruction(instruction) => {
                        instruction.line = located.unwrap_or(line)
                    }
                    _ => {}
                }
            }
            line += 1;
        }
    }
}

/// A single input stays on the line of the name; several get a line each.
fn lines_of_inputs(executable: &Executable) -> usize {
    if executable.inputs.len() > 1 {
        executable.inputs.len()
    } else {
        0
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = Names {
            module: self,
            labels: &[],
        };
        for item in &self.items {
            match item {
                Item::Header => write!(
                    f,
                    "module {}:1:0:${}:${}:${};",
                    self.name, self.profile, self.machine_model, self.default_rounding
                ),
                Item::Extension(name) => write!(f, "extension {};", quoted(name)),
                Item::Variable(id) => write!(f, "{};", self[*id]),
                Item::Executable(id) => executable(f, self, &self[*id]),
                Item::Annotation(annotation) => names.annotation(f, annotation),
            }?;
            f.write_str("\n")?;
        }
        Ok(())
    }
}

fn prefix(is_definition: bool, linkage: Linkage) -> &'static str {
    match (is_definition, linkage == Linkage::Program) {
        (true, false) => "",
        (true, true) => "prog ",
        (false, false) => "decl ",
        (false, true) => "decl prog ",
    }
}

fn executable(f: &mut Formatter<'_>, module: &Module, executable: &Executable) -> fmt::Result {
    if executable.has_body() {
        f.write_str("\n")?;
    }
    let prefix = prefix(executable.is_definition, executable.linkage);
    write!(f, "{prefix}{} {}", executable.kind.name(), executable.name)?;
    if executable.kind != ExecutableKind::Kernel {
        write!(
            f,
            "({})",
            commas(executable.outputs.iter().map(|&id| &module[id]))
        )?;
    }
    f.write_str("(")?;
    let indent = if lines_of_inputs(executable) > 0 {
        "\n    "
    } else {
        ""
    };
    for (index, &id) in executable.inputs.iter().enumerate() {
        write!(
            f,
            "{}{indent}{}",
            if index == 0 { "" } else { "," },
            module[id]
        )?;
    }
    f.write_str(")")?;
    if executable.has_body() {
        body(f, module, executable)?;
    }
    f.write_str(";")
}

fn body(f: &mut Formatter<'_>, module: &Module, executable: &Executable) -> fmt::Result {
    f.write_str("\n{\n")?;
    let mut in_block = false;
    for statement in &executable.body {
        let indent = match statement {
            Statement::Label(_) => "",
            Statement::ArgBlockStart | Statement::ArgBlockEnd => {
                in_block = !in_block;
                "    "
            }
            _ if in_block => "        ",
            _ => "    ",
        };
        writeln!(
            f,
            "{indent}{}",
            module.display_statement(executable, statement)
        )?;
    }
    f.write_str("}")
}

/// The declaration, without its semicolon.
impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(prefix(self.is_definition, self.linkage))?;
        if self.is_fbarrier {
            return write!(f, "fbarrier {}", self.name);
        }
        if (self.segment, self.allocation) == (Segment::Global, Allocation::Agent) {
            f.write_str("alloc(agent) ")?;
        }
        if self.alignment != self.ty.bytes() {
            write!(f, "align({}) ", self.alignment)?;
        }
        let constness = if self.is_const { "const " } else { "" };
        let space = if self.name.is_empty() { "" } else { " " };
        write!(
            f,
            "{constness}{}_{}{space}{}",
            self.segment, self.ty, self.name
        )?;
        match self.dim {
            None => {}
            Some(0) => f.write_str("[]")?,
            Some(length) => write!(f, "[{length}]")?,
        }
        match &self.initializer {
            None => Ok(()),
            Some(Data::Scalar(ty, bytes)) => write!(f, " = {}", Constant::from_bytes(*ty, bytes)),
            Some(data) => write!(f, " = {data}"),
        }
    }
}

impl Names<'_> {
    fn statement(self, f: &mut Formatter<'_>, statement: &Statement) -> fmt::Result {
        match statement {
            Statement::Instruction(instruction) => self.instruction(f, instruction)?,
            Statement::Variable(id) => self.module[*id].fmt(f)?,
            Statement::Control(Control { kind, operands }) if operands.is_empty() => kind.fmt(f)?,
            Statement::Control(Control { kind, operands }) => {
                write!(
                    f,
                    "{kind} {}",
                    commas(operands.iter().map(|it| self.operand(it)))
                )?;
            }
            Statement::Label(id) => return write!(f, "{}:", self.labels[id.index()]),
            Statement::ArgBlockStart => return f.write_str("{"),
            Statement::ArgBlockEnd => return f.write_str("}"),
            Statement::Annotation(annotation) => return self.annotation(f, annotation),
        }
        f.write_str(";")
    }

    fn annotation(self, f: &mut Formatter<'_>, annotation: &Annotation) -> fmt::Result {
        match annotation {
            Annotation::Comment(text) => f.write_str(text),
            Annotation::Loc(Loc {
                file,
                line,
                column: 1,
            }) => write!(f, "loc {line} {};", quoted(file)),
            Annotation::Loc(Loc { file, line, column }) => {
                write!(f, "loc {line} {column} {};", quoted(file))
            }
            Annotation::Pragma(operands) => write!(
                f,
                "pragma {};",
                commas(operands.iter().map(|it| self.pragma_operand(it)))
            ),
        }
    }

    fn pragma_operand(self, operand: &PragmaOperand) -> impl Display {
        fmt::from_fn(move |f| match operand {
            PragmaOperand::String(bytes) => quoted(bytes).fmt(f),
            PragmaOperand::Data(Data::Scalar(Type::U64, bytes)) => {
                Constant::from_bytes(Type::U64, bytes).fmt(f)
            }
            PragmaOperand::Data(data) => data.fmt(f),
            PragmaOperand::Module => f.write_str(&self.module.name),
            PragmaOperand::Operand(operand) => self.operand(operand).fmt(f),
        })
    }
}
