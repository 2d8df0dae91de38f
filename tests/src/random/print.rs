//! Writes a program as HSAIL text.

use std::fmt::{self, Write};

use super::operation::Opcode;
use super::program::{
    Access, Address, Contents, Label, Program, Segment, Statement, little_endian,
};
use super::types::{Operand, Type, keyword};

/// The name of every generated kernel.
pub(super) const KERNEL: &str = "&random";

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = if self.large_model { "large" } else { "small" };
        writeln!(f, "module &generated:1:0:$full:${model}:$default;\n")?;
        for declaration in self.declarations(Segment::Readonly) {
            writeln!(f, "{declaration};\n")?;
        }
        let arguments = self.declarations(Segment::Kernarg).join(",\n    ");
        writeln!(f, "prog kernel {KERNEL}(\n    {arguments})\n{{")?;
        for segment in [Segment::Group, Segment::Private] {
            for declaration in self.declarations(segment) {
                writeln!(f, "    {declaration};")?;
            }
        }
        for statement in &self.statements {
            match statement {
                Statement::Label(_) => writeln!(f, "{}:", self.statement(statement))?,
                _ => writeln!(f, "    {};", self.statement(statement))?,
            }
        }
        writeln!(f, "    ret;\n}};")
    }
}

impl Program {
    /// The line on which the statement with this index is printed.
    pub(super) fn line_of(&self, statement: usize) -> usize {
        let closing_lines = 2;
        self.to_string().lines().count() - closing_lines - self.statements.len() + statement + 1
    }

    /// Comments that say how the kernel is launched.
    pub(super) fn launch(&self) -> String {
        let mut text = format!(
            "// fpu {}, offsets_stay_in_objects {}\n// grid {:?}, work-group {:?}\n",
            self.fpu,
            self.trusts_offsets,
            &self.grid.size[..self.grid.dimensions],
            &self.grid.group[..self.grid.dimensions],
        );
        for (index, object) in self.objects.iter().enumerate() {
            let value = match (object.segment, &object.contents) {
                (Segment::Kernarg, Contents::Bytes(bytes)) => elements(object.element, bytes),
                (_, &Contents::Pointer(to)) => format!("{} bytes", self.objects[to].bytes),
                _ => continue,
            };
            writeln!(text, "// {}: {value}", self.name(index)).expect("strings grow");
        }
        text
    }

    fn name(&self, index: usize) -> String {
        let object = &self.objects[index];
        match (object.segment, &object.contents) {
            (_, Contents::Pointer(Self::INPUT)) => "%input".to_owned(),
            (_, Contents::Pointer(_)) => "%output".to_owned(),
            (Segment::Readonly, _) => format!("&table{index}"),
            (segment, _) => format!("%{}{index}", keyword(segment)),
        }
    }

    /// Declares the arguments, or the variables of `segment` that are in use.
    fn declarations(&self, segment: Segment) -> Vec<String> {
        (0..self.objects.len())
            .filter(|&index| self.objects[index].segment == segment)
            .filter(|&index| segment == Segment::Kernarg || self.mentions(index))
            .map(|index| self.declaration(index))
            .collect()
    }

    fn mentions(&self, index: usize) -> bool {
        self.statements.iter().any(|statement| match statement {
            Statement::Lda(_, object) => *object == index,
            Statement::Load(access, _) | Statement::Store(access, _) => {
                access.address.object == Some(index)
            }
            _ => false,
        })
    }

    fn declaration(&self, index: usize) -> String {
        let object = &self.objects[index];
        let (segment, element) = (keyword(object.segment), object.element);
        let mut text = format!("{segment}_{element} {}", self.name(index));
        if object.alignment > element.bytes() {
            text = format!("align({}) {text}", object.alignment);
        }
        if object.bytes > element.bytes() {
            text = format!("{text}[{}]", object.bytes / element.bytes());
        }
        if let (Segment::Readonly, Contents::Bytes(bytes)) = (object.segment, &object.contents) {
            text = format!("{text} = {element}[]({})", elements(element, bytes));
        }
        text
    }

    pub(super) fn statement(&self, statement: &Statement) -> String {
        match statement {
            Statement::Compute(operation, result, sources) => {
                let typed = sources.iter().zip(operation.source_types());
                let sources = list(typed.map(|(&source, ty)| operand(source, ty)));
                match operation.opcode {
                    Opcode::Combine => format!("{operation} {result}, ({sources})"),
                    _ => format!("{operation} {result}, {sources}"),
                }
            }
            Statement::Expand([low, high], source) => {
                let source = operand(*source, Type::B64);
                format!("expand_v2_b32_b64 ({low}, {high}), {source}")
            }
            Statement::Query(query, result) => {
                let (name, ty) = (keyword(query), result.bank.unsigned_type());
                match name.trim_end_matches(')').split_once('(') {
                    Some((name, axis)) => format!("{name}_{ty} {result}, {axis}"),
                    None => format!("{name}_{ty} {result}"),
                }
            }
            Statement::Lda(result, object) => {
                let segment = keyword(self.objects[*object].segment);
                let ty = result.bank.unsigned_type();
                format!("lda_{segment}_{ty} {result}, [{}]", self.name(*object))
            }
            Statement::Load(access, results) => self.access("ld", access, results.iter()),
            Statement::Store(access, sources) => {
                let sources = sources.iter().map(|&value| operand(value, access.element));
                self.access("st", access, sources)
            }
            Statement::Barrier => "barrier".to_owned(),
            Statement::Label(label) => label.to_string(),
            Statement::Jump(target) => format!("br {target}"),
            Statement::Branch(condition, target) => format!("cbr_b1 {condition}, {target}"),
            Statement::Switch(index, targets) => {
                let ty = index.bank.unsigned_type();
                format!("sbr_{ty} {index} [{}]", list(targets.iter()))
            }
            Statement::Return => "ret".to_owned(),
        }
    }

    fn access(
        &self,
        opcode: &str,
        access: &Access,
        values: impl ExactSizeIterator<Item: ToString>,
    ) -> String {
        let (opcode, values) = match values.len() {
            1 => (opcode.to_owned(), list(values)),
            count => (format!("{opcode}_v{count}"), format!("({})", list(values))),
        };
        let alignment = match access.alignment {
            1 => String::new(),
            bytes => format!("_align({bytes})"),
        };
        let (segment, element) = (keyword(access.segment), access.element);
        let address = self.address(access.address);
        format!("{opcode}_{segment}{alignment}_{element} {values}, {address}")
    }

    fn address(&self, address: Address) -> String {
        let object = address
            .object
            .map(|index| format!("[{}]", self.name(index)));
        let rest = match (address.register, address.offset) {
            (None, 0) => String::new(),
            (None, offset) => format!("[{offset}]"),
            (Some(register), 0) => format!("[{register}]"),
            (Some(register), offset) => format!("[{register}{offset:+}]"),
        };
        object.unwrap_or_default() + &rest
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@L{}", self.0)
    }
}

fn operand(operand: Operand, ty: Type) -> String {
    match operand {
        Operand::Register(register) => register.to_string(),
        Operand::Constant(bits) if ty == Type::F32 => format!("0F{:08x}", ty.truncate(bits)),
        Operand::Constant(bits) if ty.number(bits).abs() < 10_000 => ty.number(bits).to_string(),
        Operand::Constant(bits) => format!("{:#x}", ty.truncate(bits)),
    }
}

fn elements(ty: Type, bytes: &[u8]) -> String {
    let chunks = bytes.chunks(ty.bytes() as usize);
    list(chunks.map(|chunk| operand(Operand::Constant(little_endian(chunk)), ty)))
}

fn list(items: impl Iterator<Item: ToString>) -> String {
    let items: Vec<String> = items.map(|item| item.to_string()).collect();
    items.join(", ")
}
