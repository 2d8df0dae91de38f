//! Reads the code section: first to number the symbols, as operands may point forward, and then
//! to build the module.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::container::{Cursor, Entry, Result, Section, decode, sections};
use super::{ARRAY, CONST, DEFINITION, VERSION, kind};
use crate::limits;
use crate::model::*;
use crate::table::{Field, Format, alignment_from_code, form, implied_rounding};
use crate::validate;

/// What an offset in the code section stands for.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Module,
    Variable(VariableId),
    Executable(ExecutableId),
    Label(ExecutableId, LabelId),
}

pub(super) struct Reader<'a> {
    pub(super) data: Section<'a>,
    pub(super) operands: Section<'a>,
    pub(super) targets: FxHashMap<u32, Target>,
    /// How many more bytes the module may take.
    pub(super) budget: Cell<usize>,
    /// The executable whose entries are being read.
    pub(super) open: Option<Open>,
    module: Module,
}

/// An executable, with the offsets of its parts.
pub(super) struct Open {
    pub(super) id: ExecutableId,
    executable: Executable,
    output_count: usize,
    input_count: usize,
    first_input: u32,
    first_statement: u32,
    end: u32,
}

pub(crate) fn read(file: &[u8]) -> Result<Module> {
    let [data, code, operands] = sections(file)?;
    let mut reader = Reader {
        data,
        operands,
        targets: number_symbols(&code)?,
        budget: Cell::new(limits::decoded_bytes(file.len())),
        open: None,
        module: Module::empty(),
    };
    for entry in code.entries() {
        let entry = entry?;
        reader
            .close_at(entry.offset)
            .and_then(|()| reader.entry(entry))
            .map_err(|cause| format!("{cause} (at offset {} of hsa_code)", entry.offset))?;
    }
    reader.close_at(code.end())?;
    ensure!(
        reader.open.is_none(),
        "the last kernel or function does not end where it says"
    );
    let mut module = reader.module;
    validate::resolve_and_check(&mut module).map_err(|it| it.describe(&module))?;
    module.number_lines();
    Ok(module)
}

fn executable_kind(kind: u16) -> Option<ExecutableKind> {
    match kind {
        kind::KERNEL => Some(ExecutableKind::Kernel),
        kind::FUNCTION => Some(ExecutableKind::Function),
        kind::INDIRECT_FUNCTION => Some(ExecutableKind::IndirectFunction),
        kind::SIGNATURE => Some(ExecutableKind::Signature),
        _ => None,
    }
}

fn number_symbols(code: &Section) -> Result<FxHashMap<u32, Target>> {
    let mut targets = FxHashMap::default();
    let mut variables = 0;
    let mut executables = 0u32;
    let mut labels = 0;
    let next = |count: &mut u32| std::mem::replace(count, *count + 1);
    for entry in code.entries() {
        let entry = entry?;
        let target = match entry.kind {
            kind::MODULE => Target::Module,
            kind::VARIABLE | kind::FBARRIER => Target::Variable(VariableId(next(&mut variables))),
            kind::LABEL => Target::Label(
                ExecutableId(executables.wrapping_sub(1)),
                LabelId(next(&mut labels)),
            ),
            kind if executable_kind(kind).is_some() => {
                labels = 0;
                Target::Executable(ExecutableId(next(&mut executables)))
            }
            _ => continue,
        };
        targets.insert(entry.offset, target);
    }
    Ok(targets)
}

/// A type, and whether it is marked as an array.
pub(super) fn array_type(fields: &mut Cursor) -> Result<(Type, bool)> {
    let code = fields.u16()?;
    Ok((
        decode(code, "type", |code| Type::from_code(code & !ARRAY))?,
        code & ARRAY != 0,
    ))
}

/// A byte in which only the bits of `known` may be set.
fn flags(fields: &mut Cursor, known: u8) -> Result<u8> {
    let flags = fields.u8()?;
    ensure!(flags & !known == 0, "unknown modifier {flags}");
    Ok(flags)
}

impl Open {
    fn formal_count(&self) -> usize {
        self.executable.outputs.len() + self.executable.inputs.len()
    }

    fn wants_formal(&self) -> bool {
        self.formal_count() < self.output_count + self.input_count
    }

    /// Checks the offsets in the head against the place where the next entry really is.
    fn check_position(&self, offset: u32) -> Result<()> {
        if self.wants_formal() {
            ensure!(
                self.formal_count() != self.output_count || offset == self.first_input,
                "the first input argument is misplaced"
            );
        } else if self.executable.body.is_empty() {
            ensure!(
                offset == self.first_statement,
                "the start of a body is misplaced"
            );
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Ends the open executable if it ends at `offset`.
    fn close_at(&mut self, offset: u32) -> Result<()> {
        if let Some(open) = self.open.take_if(|open| open.end == offset) {
            ensure!(!open.wants_formal(), "a formal argument is missing");
            self.module.executables.push(open.executable);
        }
        Ok(())
    }

    fn entry(
        &mut self,
        Entry {
            offset,
            kind,
            mut fields,
        }: Entry,
    ) -> Result<()> {
        if kind == kind::NONE {
            return Ok(());
        }
        if let Some(open) = &self.open {
            open.check_position(offset)?;
            let statement = self.statement(kind, &mut fields)?;
            self.place(statement)?;
        } else {
            let item = self.item(kind, &mut fields)?;
            self.module.items.push(item);
        }
        fields.finish()
    }

    /// Adds a formal argument or a statement to the open executable.
    fn place(&mut self, statement: Statement) -> Result<()> {
        let open = self.open.as_mut().ok_or("this entry is outside any body")?;
        let is_output = open.formal_count() < open.output_count;
        match (open.wants_formal(), statement) {
            (false, statement) => open.executable.body.push(statement),
            (true, Statement::Variable(id)) if is_output => open.executable.outputs.push(id),
            (true, Statement::Variable(id)) => open.executable.inputs.push(id),
            (true, _) => return Err("a formal argument is missing".to_owned()),
        }
        Ok(())
    }

    fn item(&mut self, kind: u16, fields: &mut Cursor) -> Result<Item> {
        match kind {
            kind::MODULE => self.header(fields).map(|()| Item::Header),
            kind::EXTENSION => Ok(Item::Extension(self.bytes(fields)?.to_vec())),
            kind::VARIABLE | kind::FBARRIER => self.variable(kind, fields).map(Item::Variable),
            _ => match executable_kind(kind) {
                Some(kind) => self.executable(kind, fields).map(Item::Executable),
                None => self.annotation(kind, fields).map(Item::Annotation),
            },
        }
    }

    fn statement(&mut self, kind: u16, fields: &mut Cursor) -> Result<Statement> {
        match kind {
            _ if kind::INSTRUCTIONS.contains(&kind) => {
                self.instruction(kind, fields).map(Statement::Instruction)
            }
            kind::VARIABLE | kind::FBARRIER => self.variable(kind, fields).map(Statement::Variable),
            kind::LABEL => self.label(fields).map(Statement::Label),
            kind::ARG_BLOCK_START => Ok(Statement::ArgBlockStart),
            kind::ARG_BLOCK_END => Ok(Statement::ArgBlockEnd),
            kind::CONTROL => {
                let kind = decode(fields.u16()?, "control directive", ControlKind::from_code)?;
                fields.reserved(2)?;
                Ok(Statement::Control(Control {
                    kind,
                    operands: self.list(fields, |it| self.operand(it))?,
                }))
            }
            _ => self.annotation(kind, fields).map(Statement::Annotation),
        }
    }

    fn text(&self, fields: &mut Cursor) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes(fields)?).into_owned())
    }

    fn header(&mut self, fields: &mut Cursor) -> Result<()> {
        self.module.name = self.text(fields)?;
        let version @ [major, minor] = [fields.u32()?, fields.u32()?];
        ensure!(
            version == VERSION,
            "it holds HSAIL {major}.{minor}; only 1.0 is supported"
        );
        self.module.profile = fields.coded("profile", Profile::from_code)?;
        self.module.machine_model = fields.coded("machine model", MachineModel::from_code)?;
        self.module.default_rounding = fields.coded("rounding mode", Rounding::from_code)?;
        Ok(())
    }

    fn annotation(&self, kind: u16, fields: &mut Cursor) -> Result<Annotation> {
        Ok(match kind {
            // A line break would turn the rest of a printed comment into code.
            kind::COMMENT => Annotation::Comment(self.text(fields)?.replace(['\r', '\n'], " ")),
            kind::LOC => Annotation::Loc(Loc {
                file: self.bytes(fields)?.into(),
                line: fields.u32()?,
                column: fields.u32()?,
            }),
            kind::PRAGMA => Annotation::Pragma(self.list(fields, |it| self.pragma_operand(it))?),
            _ => return Err(format!("an entry of kind {kind:#x} cannot stand here")),
        })
    }

    fn label(&mut self, fields: &mut Cursor) -> Result<LabelId> {
        let name = self.text(fields)?;
        let labels = &mut self
            .open
            .as_mut()
            .ok_or("a label is outside any body")?
            .executable
            .labels;
        labels.push(name);
        Ok(LabelId(labels.len() as u32 - 1))
    }

    fn variable(&mut self, kind: u16, fields: &mut Cursor) -> Result<VariableId> {
        let name = self.text(fields)?;
        let variable = if kind == kind::FBARRIER {
            let is_definition = flags(fields, DEFINITION)? != 0;
            Variable::fbarrier(
                name,
                fields.coded("linkage", Linkage::from_code)?,
                is_definition,
            )
        } else {
            self.data_variable(name, fields)?
        };
        self.module.variables.push(variable);
        Ok(VariableId(self.module.variables.len() as u32 - 1))
    }

    fn data_variable(&self, name: String, fields: &mut Cursor) -> Result<Variable> {
        let initializer = self.optional_operand(fields, |it| self.constant_data(it))?;
        let (ty, is_array) = array_type(fields)?;
        let segment = fields.coded("segment", Segment::from_code)?;
        let alignment = fields.coded("alignment", alignment_from_code)?;
        let dim = fields.u64()?;
        ensure!(
            is_array || dim == 0,
            "a variable that is no array has a length"
        );
        let flags = flags(fields, DEFINITION | CONST)?;
        Ok(Variable {
            name,
            is_fbarrier: false,
            segment,
            ty,
            dim: is_array.then_some(dim),
            alignment,
            linkage: fields.coded("linkage", Linkage::from_code)?,
            allocation: fields.coded("allocation", Allocation::from_code)?,
            is_const: flags & CONST != 0,
            is_definition: flags & DEFINITION != 0,
            initializer,
        })
    }

    fn executable(&mut self, kind: ExecutableKind, fields: &mut Cursor) -> Result<ExecutableId> {
        let id = ExecutableId(self.module.executables.len() as u32);
        let name = self.text(fields)?;
        self.open = Some(Open {
            id,
            output_count: fields.u16()?.into(),
            input_count: fields.u16()?.into(),
            first_input: fields.u32()?,
            first_statement: fields.u32()?,
            end: fields.u32()?,
            executable: Executable {
                kind,
                name,
                is_definition: flags(fields, DEFINITION)? != 0,
                linkage: fields.coded("linkage", Linkage::from_code)?,
                outputs: Vec::new(),
                inputs: Vec::new(),
                body: Vec::new(),
                labels: Vec::new(),
            },
        });
        Ok(id)
    }

    fn instruction(&self, kind: u16, fields: &mut Cursor) -> Result<Instruction> {
        let opcode = decode(fields.u16()?, "opcode", Opcode::from_code)?;
        let mut instruction = Instruction {
            opcode,
            ty: decode(fields.u16()?, "type", Type::from_code)?,
            operands: self.list(fields, |it| self.operand(it))?,
            ..Instruction::default()
        };
        let format = form(opcode).format;
        if format == Format::Mod && kind == Format::Basic as u16 {
            instruction.rounding = implied_rounding(&instruction);
            return Ok(instruction);
        }
        ensure!(
            kind == format as u16,
            "`{opcode}` cannot have the format {kind:#x}"
        );
        for &field in format.fields() {
            let code = if field.is_type() {
                fields.u16()?
            } else {
                fields.u8()?.into()
            };
            ensure!(
                field != Field::Scope || [0, code].contains(&instruction.scope.code()),
                "the scopes of a fence differ"
            );
            decode(code, field.description(), |code| {
                field.set(&mut instruction, code)
            })?;
        }
        Ok(instruction)
    }
}
