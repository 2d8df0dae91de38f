//! Writes a module as BRIG.

use rustc_hash::FxHashMap;

use super::{
    ARRAY, CONST, DEFINITION, HASH_BYTES, HEADER_BYTES, MAGIC, SECTION_NAMES, VERSION, kind,
};
use crate::model::*;
use crate::table::{Format, form, power_code};

/// Sections start at multiples of this.
const SECTION_ALIGNMENT: usize = 16;

/// The fields of an entry, after its length and kind.
struct Fields {
    bytes: [u8; 40],
    length: usize,
}

fn fields() -> Fields {
    Fields {
        bytes: [0; 40],
        length: 0,
    }
}

impl Fields {
    fn put(mut self, bytes: &[u8]) -> Self {
        self.bytes[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
        self
    }

    /// Codes that take a byte each.
    fn codes<const N: usize>(self, codes: [u16; N]) -> Self {
        self.put(&codes.map(|code| code as u8))
    }

    fn u16(self, value: u16) -> Self {
        self.put(&value.to_le_bytes())
    }

    fn u32(self, value: u32) -> Self {
        self.put(&value.to_le_bytes())
    }

    fn u64(self, value: u64) -> Self {
        self.put(&value.to_le_bytes())
    }
}

struct Section(Vec<u8>);

impl Section {
    fn new(name: &str) -> Self {
        // The reference tools want room for the name after the whole padded C structure.
        let length = (24 + name.len()).next_multiple_of(4);
        let header = fields()
            .u64(0)
            .u32(length as u32)
            .u32(name.len() as u32)
            .put(name.as_bytes());
        Self(header.bytes[..length].to_vec())
    }

    fn end(&self) -> u32 {
        self.0.len() as u32
    }

    fn entry(&mut self, kind: u16, fields: Fields) -> u32 {
        let offset = self.end();
        let length = fields.length.next_multiple_of(4);
        self.0.extend((4 + length as u16).to_le_bytes());
        self.0.extend(kind.to_le_bytes());
        self.0.extend_from_slice(&fields.bytes[..length]);
        offset
    }

    fn string(&mut self, bytes: &[u8]) -> u32 {
        let offset = self.end();
        self.0.extend((bytes.len() as u32).to_le_bytes());
        self.0.extend_from_slice(bytes);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        offset
    }

    fn patch(&mut self, offset: u32, value: u32) {
        self.0[offset as usize..][..4].copy_from_slice(&value.to_le_bytes());
    }
}

/// An entry of the code section that operands can refer to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Symbol {
    Module,
    Variable(VariableId),
    Executable(ExecutableId),
    Label(ExecutableId, LabelId),
}

struct Writer<'a> {
    module: &'a Module,
    data: Section,
    code: Section,
    operands: Section,
    /// The strings written so far, which are shared.
    strings: FxHashMap<Vec<u8>, u32>,
    symbols: FxHashMap<Symbol, u32>,
    /// The places in the data and operand sections that await the offset of a symbol.
    data_patches: Vec<(u32, Symbol)>,
    operand_patches: Vec<(u32, Symbol)>,
    executable: ExecutableId,
}

impl Module {
    /// The module as BRIG 1.0.
    pub fn to_brig(&self) -> Vec<u8> {
        let [data, code, operands] = SECTION_NAMES.map(Section::new);
        let mut writer = Writer {
            module: self,
            data,
            code,
            operands,
            strings: FxHashMap::default(),
            symbols: FxHashMap::default(),
            data_patches: Vec::new(),
            operand_patches: Vec::new(),
            executable: ExecutableId(0),
        };
        self.items.iter().for_each(|item| writer.item(item));
        for (section, patches) in [
            (&mut writer.data, writer.data_patches),
            (&mut writer.operands, writer.operand_patches),
        ] {
            for (offset, symbol) in patches {
                section.patch(
                    offset,
                    writer.symbols.get(&symbol).copied().unwrap_or_default(),
                );
            }
        }
        container([writer.data, writer.code, writer.operands])
    }
}

fn container(sections: [Section; 3]) -> Vec<u8> {
    let mut file = vec![0; HEADER_BYTES + 8 * sections.len()];
    let mut index = Vec::new();
    for mut section in sections {
        file.resize(file.len().next_multiple_of(SECTION_ALIGNMENT), 0);
        index.extend((file.len() as u64).to_le_bytes());
        section.patch(0, section.end());
        file.extend(section.0);
    }
    file.resize(file.len().next_multiple_of(SECTION_ALIGNMENT), 0);
    let reserved = [0; 4];
    let header = [
        &MAGIC[..],
        VERSION.map(u32::to_le_bytes).as_flattened(),
        &(file.len() as u64).to_le_bytes(),
        &[0; HASH_BYTES],
        &reserved,
        &(SECTION_NAMES.len() as u32).to_le_bytes(),
        &(HEADER_BYTES as u64).to_le_bytes(),
        &index,
    ]
    .concat();
    file[..header.len()].copy_from_slice(&header);
    file
}

fn flag(is_set: bool, bit: u8) -> u16 {
    if is_set { bit.into() } else { 0 }
}

impl Writer<'_> {
    fn string(&mut self, bytes: &[u8]) -> u32 {
        if let Some(&offset) = self.strings.get(bytes) {
            return offset;
        }
        let offset = self.data.string(bytes);
        self.strings.insert(bytes.to_vec(), offset);
        offset
    }

    /// Fields that start with the offset of a string.
    fn named(&mut self, name: impl AsRef<[u8]>) -> Fields {
        fields().u32(self.string(name.as_ref()))
    }

    fn list<T>(&mut self, elements: &[T], write: fn(&mut Self, &T) -> u32) -> u32 {
        let offsets: Vec<_> = elements
            .iter()
            .map(|it| write(self, it).to_le_bytes())
            .collect();
        self.data.string(offsets.as_flattened())
    }

    fn define(&mut self, symbol: Symbol, kind: u16, fields: Fields) -> u32 {
        let offset = self.code.entry(kind, fields);
        self.symbols.insert(symbol, offset);
        offset
    }

    fn item(&mut self, item: &Item) {
        let module = self.module;
        match item {
            Item::Header => {
                let settings = [
                    module.profile.code(),
                    module.machine_model.code(),
                    module.default_rounding.code(),
                ];
                let fields = self
                    .named(&module.name)
                    .u32(VERSION[0])
                    .u32(VERSION[1])
                    .codes(settings);
                self.define(Symbol::Module, kind::MODULE, fields);
            }
            Item::Extension(name) => {
                let fields = self.named(name);
                self.code.entry(kind::EXTENSION, fields);
            }
            Item::Variable(id) => self.variable(*id),
            Item::Executable(id) => self.executable(*id),
            Item::Annotation(annotation) => self.annotation(annotation),
        }
    }

    fn annotation(&mut self, annotation: &Annotation) {
        let (kind, fields) = match annotation {
            Annotation::Comment(text) => (kind::COMMENT, self.named(text)),
            Annotation::Loc(loc) => (
                kind::LOC,
                self.named(&loc.file).u32(loc.line).u32(loc.column),
            ),
            Annotation::Pragma(operands) => (
                kind::PRAGMA,
                fields().u32(self.list(operands, Self::pragma_operand)),
            ),
        };
        self.code.entry(kind, fields);
    }

    fn variable(&mut self, id: VariableId) {
        let variable = &self.module[id];
        let flags = flag(variable.is_definition, DEFINITION) | flag(variable.is_const, CONST);
        let fields = self.named(&variable.name);
        let (kind, fields) = if variable.is_fbarrier {
            (
                kind::FBARRIER,
                fields.codes([flags, variable.linkage.code()]),
            )
        } else {
            let fields = fields
                .u32(
                    variable
                        .initializer
                        .as_ref()
                        .map_or(0, |data| self.constant_data(data)),
                )
                .u16(variable.ty.code() | variable.dim.map_or(0, |_| ARRAY))
                .codes([variable.segment.code(), power_code(variable.alignment)])
                .u64(variable.dim.unwrap_or(0))
                .codes([flags, variable.linkage.code(), variable.allocation.code()]);
            (kind::VARIABLE, fields)
        };
        self.define(Symbol::Variable(id), kind, fields);
    }

    fn executable(&mut self, id: ExecutableId) {
        /// Where the offsets of the first input, the first statement and the end stand in the head.
        const PARTS: [u32; 3] = [12, 16, 20];
        let executable = &self.module[id];
        self.executable = id;
        let kind = match executable.kind {
            ExecutableKind::Kernel => kind::KERNEL,
            ExecutableKind::Function => kind::FUNCTION,
            ExecutableKind::IndirectFunction => kind::INDIRECT_FUNCTION,
            ExecutableKind::Signature => kind::SIGNATURE,
        };
        let fields = self
            .named(&executable.name)
            .u16(executable.outputs.len() as u16)
            .u16(executable.inputs.len() as u16)
            .put(&[0; 4 * PARTS.len()])
            .codes([
                flag(executable.is_definition, DEFINITION),
                executable.linkage.code(),
            ]);
        let head = self.define(Symbol::Executable(id), kind, fields);
        executable.outputs.iter().for_each(|&id| self.variable(id));
        self.code.patch(head + PARTS[0], self.code.end());
        executable.inputs.iter().for_each(|&id| self.variable(id));
        self.code.patch(head + PARTS[1], self.code.end());
        executable.body.iter().for_each(|it| self.statement(it));
        self.code.patch(head + PARTS[2], self.code.end());
    }

    fn statement(&mut self, statement: &Statement) {
        let (kind, fields) = match statement {
            Statement::Instruction(instruction) => self.instruction(instruction),
            Statement::Label(id) => {
                self.symbols
                    .insert(Symbol::Label(self.executable, *id), self.code.end());
                (
                    kind::LABEL,
                    self.named(&self.module[self.executable].labels[id.index()]),
                )
            }
            Statement::ArgBlockStart => (kind::ARG_BLOCK_START, fields()),
            Statement::ArgBlockEnd => (kind::ARG_BLOCK_END, fields()),
            Statement::Control(control) => {
                let operands = self.list(&control.operands, Self::operand);
                (
                    kind::CONTROL,
                    fields().u16(control.kind.code()).u16(0).u32(operands),
                )
            }
            Statement::Variable(id) => return self.variable(*id),
            Statement::Annotation(annotation) => return self.annotation(annotation),
        };
        self.code.entry(kind, fields);
    }

    fn instruction(&mut self, instruction: &Instruction) -> (u16, Fields) {
        let is_plain = |format: Format| {
            format
                .fields()
                .iter()
                .all(|it| it.code(instruction) == it.implied(instruction))
        };
        let format = match form(instruction.opcode).format {
            Format::Mod if is_plain(Format::Mod) => Format::Basic,
            format => format,
        };
        let operands = self.list(&instruction.operands, Self::operand);
        let base = fields()
            .u16(instruction.opcode.code())
            .u16(instruction.ty.code())
            .u32(operands);
        let fields = format.fields().iter().fold(base, |fields, field| {
            let code = field.code(instruction);
            if field.is_type() {
                fields.u16(code)
            } else {
                fields.codes([code])
            }
        });
        (format as u16, fields)
    }

    fn symbols_of(&self, operand: &Operand) -> Vec<Symbol> {
        let variables = operand.variables().iter().copied().map(Symbol::Variable);
        let executables = operand
            .executables()
            .iter()
            .copied()
            .map(Symbol::Executable);
        let labels = operand
            .labels()
            .iter()
            .map(|&id| Symbol::Label(self.executable, id));
        variables.chain(executables).chain(labels).collect()
    }

    /// An operand whose first field is the offset of `symbol`, or 0.
    fn referring(&mut self, kind: u16, symbol: Option<Symbol>, fields: Fields) -> u32 {
        let offset = self.operands.entry(kind, fields);
        self.operand_patches
            .extend(symbol.map(|symbol| (offset + 4, symbol)));
        offset
    }

    fn operand(&mut self, operand: &Operand) -> u32 {
        let (kind, fields) = match operand {
            Operand::Register(register) => (
                kind::REGISTER,
                fields().u16(register.kind.code()).u16(register.number),
            ),
            Operand::Constant(constant) => {
                self.constant_bytes(constant.ty.code(), &constant.to_bytes())
            }
            Operand::WaveSize => (kind::WAVE_SIZE, fields()),
            Operand::Vector(elements) => (
                kind::OPERAND_LIST,
                fields().u32(self.list(elements, Self::operand)),
            ),
            Operand::Address(address) => {
                let register = address
                    .register
                    .map_or(0, |it| self.operand(&Operand::Register(it)));
                let fields = fields().u32(0).u32(register).u64(address.offset);
                return self.referring(
                    kind::ADDRESS,
                    address.variable.map(Symbol::Variable),
                    fields,
                );
            }
            Operand::Label(_) | Operand::Variable(_) | Operand::Executable(_) => {
                return self.referring(
                    kind::CODE_REF,
                    self.symbols_of(operand).pop(),
                    fields().u32(0),
                );
            }
            Operand::Labels(_) | Operand::Variables(_) | Operand::Executables(_) => {
                let symbols = self.symbols_of(operand);
                let list = self.data.string(&vec![0; 4 * symbols.len()]);
                self.data_patches
                    .extend((list + 4..).step_by(4).zip(symbols));
                (kind::CODE_LIST, fields().u32(list))
            }
        };
        self.operands.entry(kind, fields)
    }

    fn pragma_operand(&mut self, operand: &PragmaOperand) -> u32 {
        match operand {
            PragmaOperand::String(bytes) => {
                let fields = self.named(bytes);
                self.operands.entry(kind::STRING, fields)
            }
            PragmaOperand::Data(data) => self.constant_data(data),
            PragmaOperand::Module => {
                self.referring(kind::CODE_REF, Some(Symbol::Module), fields().u32(0))
            }
            PragmaOperand::Operand(operand) => self.operand(operand),
        }
    }

    fn constant_bytes(&mut self, type_code: u16, bytes: &[u8]) -> (u16, Fields) {
        (
            kind::CONSTANT_BYTES,
            fields().u16(type_code).u16(0).u32(self.string(bytes)),
        )
    }

    fn constant_list(&mut self, type_code: u16, parts: &[Data]) -> (u16, Fields) {
        (
            kind::CONSTANT_LIST,
            fields()
                .u16(type_code)
                .u16(0)
                .u32(self.list(parts, Self::constant_data)),
        )
    }

    fn constant_data(&mut self, data: &Data) -> u32 {
        let (kind, fields) = match data {
            Data::Scalar(ty, bytes) => self.constant_bytes(ty.code(), bytes),
            Data::Array(ty, bytes) => self.constant_bytes(ty.code() | ARRAY, bytes),
            Data::Handles(ty, parts) => self.constant_list(ty.code() | ARRAY, parts),
            Data::Aggregate(parts) => self.constant_list(Type::None.code(), parts),
            Data::Align(bytes) => (kind::ALIGN, fields().codes([power_code(*bytes)])),
            Data::Sampler(it) => {
                let properties = [
                    it.coordinates.code(),
                    it.filter.code(),
                    it.addressing.code(),
                ];
                (
                    kind::CONSTANT_SAMPLER,
                    fields().u16(Type::Samp.code()).codes(properties),
                )
            }
            Data::Image(it) => {
                let properties = [
                    it.geometry.code(),
                    it.channel_order.code(),
                    it.channel_type.code(),
                ];
                let head = fields().u16(it.ty.code()).codes(properties).put(&[0; 3]);
                (
                    kind::CONSTANT_IMAGE,
                    it.extents.into_iter().fold(head, Fields::u64),
                )
            }
        };
        self.operands.entry(kind, fields)
    }
}
