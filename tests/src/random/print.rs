//! Writes a program as HSAIL text.

use std::fmt::{self, Write};

use super::atomic::Atomic;
use super::operation::Opcode;
use super::program::{
    Access, Address, Call, Contents, Label, Program, Segment, Statement, little_endian,
};
use super::types::{Operand, Type, keyword};

/// The name of every generated kernel.
pub(super) const KERNEL: &str = "&random";
/// More instructions than the finalizer copies into several callers.
const PADDING: usize = 4001;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}    ret;\n}};",
            self.text_before(self.statements.len())
        )
    }
}

impl Program {
    /// The line on which the statement with this index is printed.
    pub(super) fn line_of(&self, statement: usize) -> usize {
        self.text_before(statement).lines().count() + 1
    }

    fn text_before(&self, statement: usize) -> String {
        let model = if self.large_model { "large" } else { "small" };
        let mut text = format!("module &generated:1:0:$full:${model}:$default;\n\n");
        for declaration in self.declarations(Segment::Readonly, None) {
            text += &format!("{declaration};\n\n");
        }
        for function in 0..self.functions.len() {
            text += &format!("decl {};\n", self.heading(function));
        }
        let arguments = self.declarations(Segment::Kernarg, None).join(",\n    ");
        text += &format!(
            "prog kernel {KERNEL}(\n    {arguments})\n{{\n{}",
            self.variables(None)
        );
        for statement in &self.statements[..statement] {
            let line = self.statement(statement);
            text += &match statement {
                Statement::Function(_) => line,
                Statement::Label(_) => format!("{line}:\n"),
                Statement::Call(_) => format!("    {line}\n"),
                _ => format!("    {line};\n"),
            };
        }
        text
    }

    fn variables(&self, owner: Option<usize>) -> String {
        let segments = [Segment::Group, Segment::Private].into_iter();
        let declarations = segments.flat_map(|segment| self.declarations(segment, owner));
        declarations.map(|it| format!("    {it};\n")).collect()
    }

    fn heading(&self, index: usize) -> String {
        let function = &self.functions[index];
        let result = list(function.result.iter().map(|&it| self.declaration(it)));
        let parameters = list(function.parameters.iter().map(|&it| self.declaration(it)));
        format!("function &f{index}({result})({parameters})")
    }

    fn start_of_function(&self, index: usize) -> String {
        let (heading, variables) = (self.heading(index), self.variables(Some(index)));
        let padding = match self.functions[index].is_padded {
            true => format!("    {}\n", "nop;".repeat(PADDING)),
            false => String::new(),
        };
        format!("    ret;\n}};\n\n{heading}\n{{\n{variables}{padding}")
    }

    /// The actual arguments are declared like the formal ones, under other names.
    fn call(&self, call: &Call) -> String {
        let function = &self.functions[call.callees[0]];
        let actual = |text: String| text.replace("%arg", "%actual");
        let element = |object: usize, index: usize| {
            let offset = index as u32 * self.objects[object].element.bytes();
            actual(format!("[{}][{offset}]", self.name(object)))
        };
        let formals = function.result.iter().chain(&function.parameters);
        let mut parts: Vec<String> = formals.map(|&it| actual(self.declaration(it))).collect();
        for (&object, elements) in function.parameters.iter().zip(&call.arguments) {
            let ty = self.objects[object].element;
            parts.extend(elements.iter().enumerate().map(|(index, &source)| {
                format!(
                    "st_arg_{ty} {}, {}",
                    operand(source, ty),
                    element(object, index)
                )
            }));
        }
        let names = |objects: &[usize]| actual(list(objects.iter().map(|&it| self.name(it))));
        let arguments = format!(
            "({})({})",
            names(function.result.as_slice()),
            names(&function.parameters)
        );
        let callees = list(call.callees.iter().map(|callee| format!("&f{callee}")));
        parts.push(match call.index {
            None => format!("call {callees}{arguments}"),
            Some(index) => format!("scall_u32 {index} {arguments} [{callees}]"),
        });
        if let Some(object) = function.result {
            let ty = self.objects[object].element;
            let results = call.results.iter().enumerate();
            parts.extend(
                results.map(|(index, to)| format!("ld_arg_{ty} {to}, {}", element(object, index))),
            );
        }
        format!("{{ {}; }}", parts.join("; "))
    }

    fn atomic(&self, atomic: &Atomic) -> String {
        let Atomic {
            order,
            scope,
            access,
            ..
        } = atomic;
        let opcode = if atomic.result.is_some() {
            "atomic"
        } else {
            "atomicnoret"
        };
        let (update, segment, ty) = (
            keyword(atomic.update),
            keyword(access.segment),
            access.element,
        );
        let operands = (atomic.result.iter().map(ToString::to_string))
            .chain([self.address(access.address)])
            .chain(atomic.sources.iter().map(|&source| operand(source, ty)));
        format!(
            "{opcode}_{update}_{segment}_{order}_{scope}_{ty} {}",
            list(operands)
        )
    }

    /// Comments that say how the kernel is launched.
    pub(super) fn launch(&self) -> String {
        let mut text = format!(
            "// fpu {}, offsets_stay_in_objects {}, vectorizes {}\n// grid {:?}, work-group {:?}\n",
            self.fpu,
            self.trusts_offsets,
            self.is_vectorized,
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
    fn declarations(&self, segment: Segment, owner: Option<usize>) -> Vec<String> {
        (0..self.objects.len())
            .filter(|&index| {
                self.objects[index].segment == segment && self.objects[index].owner == owner
            })
            .filter(|&index| segment == Segment::Kernarg || self.mentions(index))
            .map(|index| self.declaration(index))
            .collect()
    }

    fn mentions(&self, index: usize) -> bool {
        self.statements.iter().any(|statement| match statement {
            Statement::Lda(_, object) => *object == index,
            _ => statement
                .access()
                .is_some_and(|access| access.address.object == Some(index)),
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
            Statement::Atomic(atomic) => self.atomic(atomic),
            Statement::Call(call) => self.call(call),
            Statement::Function(index) => self.start_of_function(*index),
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
