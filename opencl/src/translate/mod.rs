//! Translates each kernel of a module, with the functions that it calls copied into it.
//!
//! OpenCL C has no recursion, and the finalizer can only see where a pointer comes from if it
//! stays in registers. Vectors and structs become their scalars, as the lanes are the work-items'.

mod arithmetic;
mod composite;
mod control;
mod convert;
mod declaration;
mod extended;
mod integer;
mod memory;
mod value;
mod variables;
mod work_group;

use std::cell::Cell;
use std::fmt::Write;
use std::rc::Rc;

use hsail::Type;
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Op, StorageClass};

use self::memory::Place;
use self::value::Value;
use self::variables::Variables;
use crate::code::{Code, Library, Operand, Val};
use crate::error::Result;
use crate::reader::{Id, Instruction, Kind, Location, Module, Scalar};

/// The most scalars that a module's translation may handle, which bounds its time and memory.
const MAX_WORK: usize = 1 << 23;
/// The most statements in a kernel, with its functions copied into it.
const MAX_STATEMENTS: usize = 1 << 20;
/// The longest chain of calls, or of constants that are made of one another.
const MAX_DEPTH: u32 = 64;

/// The module as HSAIL text.
pub(crate) fn module(file_name: &str, module: &Module) -> Result<String> {
    let (library, variables) = (Rc::new(Library::default()), Variables::of(module)?);
    let (mut kernels, work) = (String::new(), Cell::new(0));
    for (name, function) in &module.kernels {
        let code = Code::new(&library);
        let mut translator = Translator {
            module,
            variables: &variables,
            code: &code,
            work: &work,
            depth: Cell::new(0),
            location: None,
            values: FxHashMap::default(),
            inputs: FxHashMap::default(),
            privates: FxHashMap::default(),
            known_vectors: FxHashMap::default(),
            own_file: None,
            declarations: String::new(),
        };
        let kernel = translator.kernel(name, *function);
        kernels += &kernel.map_err(|problem| problem.at(translator.place()))?;
    }
    let stem = std::path::Path::new(file_name)
        .file_stem()
        .unwrap_or_default();
    let (name, library) = (identifier(&stem.to_string_lossy()), library.text());
    let variables = variables.declarations;
    Ok(format!(
        "module &{name}.cl:1:0:$full:$large:$default;\n{variables}{library}{kernels}"
    ))
}

/// Adds to the translation of `module` what HSAIL has no words for.
pub(crate) fn add_facts(module: &Module, translated: &mut hsail::Module) -> Result {
    use hsail::Opcode::*;
    use hsail::source_info::{self, Fact};
    use hsail::{Annotation, Statement};
    let executables = translated.executables.iter_mut();
    let kernels = executables.filter(|it| it.kind == hsail::ExecutableKind::Kernel);
    for (kernel, (name, id)) in kernels.zip(&module.kernels) {
        let arguments = declaration::describe(module, name, &module.function(*id)?.parameters)?;
        let arguments = kernel.inputs.iter().zip(arguments);
        let mut facts = Vec::from_iter(arguments.map(|(&id, it)| Fact::Argument(id, it)));
        let mut sees_groups = false;
        for statement in &mut kernel.body {
            match statement {
                Statement::Instruction(it) => {
                    sees_groups |= it.segment == hsail::Segment::Group
                        || matches!(
                            it.opcode,
                            WorkItemId
                                | WorkGroupId
                                | CurrentWorkGroupSize
                                | WorkGroupSize
                                | GridGroups
                                | CurrentWorkItemFlatId
                                | Barrier
                        );
                }
                Statement::Annotation(it @ Annotation::Pragma(_)) => {
                    *it = Fact::from_annotation(it)
                        .unwrap_or(Fact::Volatile)
                        .to_annotation();
                }
                _ => {}
            }
        }
        facts.extend(sees_groups.then_some(Fact::UniformGroups));
        let pragmas = facts
            .iter()
            .map(|it| Statement::Annotation(it.to_annotation()));
        kernel.body.splice(..0, pragmas);
    }
    if let Some(buffer) = source_info::printf_buffer(translated) {
        let pragma = Fact::PrintfBuffer(buffer).to_annotation();
        translated.items.push(hsail::Item::Annotation(pragma));
    }
    Ok(())
}

/// The nearest name that HSAIL allows. It has no dot, unlike the names that are made up.
fn identifier(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let needs_start = name.chars().next().is_none_or(|c| c.is_ascii_digit());
    needs_start
        .then_some('_')
        .into_iter()
        .chain(name.chars().map(keep))
        .collect()
}

/// Whether memory may change during the instruction, other than by a plain store.
fn may_write_unseen(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        CopyMemory
            | CopyMemorySized
            | FunctionCall
            | ExtInst
            | ControlBarrier
            | MemoryBarrier
            | GroupAsyncCopy
            | GroupWaitEvents
            | AtomicStore
    ) || work_group::atomic_operation(op).is_some()
}

/// Translates one kernel.
struct Translator<'c> {
    module: &'c Module<'c>,
    variables: &'c Variables,
    code: &'c Code,
    work: &'c Cell<usize>,
    depth: Cell<u32>,
    location: Option<Location>,
    /// Those of the function that is being copied.
    values: FxHashMap<Id, Value<'c>>,
    /// Pointers into built-in variables, with the index of the element.
    inputs: FxHashMap<Id, (BuiltIn, Option<Val<'c>>)>,
    /// The private variables by name. All copies of a function share its own.
    privates: FxHashMap<Id, String>,
    /// The vectors that this block has loaded or stored and that are still there, by their pointers.
    known_vectors: FxHashMap<Id, (StorageClass, Vec<Val<'c>>)>,
    /// The file that has the kernel itself.
    own_file: Option<Id>,
    declarations: String,
}

impl<'c> Translator<'c> {
    fn kernel(&mut self, name: &str, id: Id) -> Result<String> {
        let function = self.module.function(id)?;
        let prefix = format!("kernel_arg_type.{name}.");
        let spelled = self
            .module
            .strings
            .values()
            .find_map(|text| text.strip_prefix(&prefix));
        let mut spelled = spelled.unwrap_or_default().split(',');
        // The function may only be a wrapper, with no lines, around one of the kernel's name.
        let namesake = self
            .module
            .functions
            .iter()
            .find(|(id, _)| self.module.name(**id) == Some(name));
        let blocks = &namesake.map_or(function, |(_, function)| function).blocks;
        let instructions = || blocks.iter().flat_map(|(_, block)| block);
        // The first instruction may be a header's, but the return is the kernel's own.
        let returns = instructions().filter(|it| it.op == Op::Return);
        self.own_file = returns
            .chain(instructions())
            .find_map(|it| Some(it.location?.file));
        let mut locations = instructions().filter_map(|it| it.location);
        self.locate(locations.find(|it| Some(it.file) == self.own_file));

        let (mut formals, mut arguments) = (Vec::new(), Vec::new());
        let mut taken = rustc_hash::FxHashSet::default();
        for (position, &[ty, id]) in (1..).zip(&function.parameters) {
            let own = self
                .module
                .name(id)
                .map(identifier)
                .filter(|name| taken.insert(name.clone()));
            let name = format!("%{}", own.unwrap_or_else(|| format!("argument.{position}")));
            let (formal, value) = self.parameter(&name, [ty, id], spelled.next().unwrap_or(""))?;
            formals.push(formal);
            arguments.push(self.typed(ty, value)?);
        }
        self.store_addresses_in_constants()?;
        self.copy_function(function, arguments, None)?;
        self.code.perform("ret", Vec::new());
        self.spend(self.code.length())?;

        let mut text = format!(
            "prog kernel &{}({})\n{{\n",
            identifier(name),
            formals.join(", ")
        );
        if let Some([x, y, z]) = self.module.group_sizes.get(&id) {
            let _ = writeln!(text, "requiredworkgroupsize {x}, {y}, {z};");
        }
        Ok(text + &self.declarations + &self.code.finish() + "};\n")
    }

    /// A parameter's declaration and value. `spelled` is its type in the source, if that is known.
    fn parameter(
        &mut self,
        name: &str,
        [ty, id]: [Id; 2],
        spelled: &str,
    ) -> Result<(String, Vec<Val<'c>>)> {
        let code = self.code;
        let address = |offset| vec![Operand::Address(Some(name.to_owned()), None, offset)];
        let layout = self.module.ty(ty)?;
        match layout.kind {
            Kind::Pointer(StorageClass::Workgroup, _) => {
                let offset = code.compute(Type::U32, "ld_kernarg_u32".into(), address(0));
                Ok((
                    format!("kernarg_u32 {name}"),
                    vec![memory::segment_pointer(offset)],
                ))
            }
            Kind::Pointer(StorageClass::Function, target) => {
                let (bytes, alignment) = variables::extent(self.module, id, target)?;
                let base = code.compute(Type::U64, "lda_kernarg_u64".into(), address(0));
                let copy = self.private_copy(
                    id,
                    target,
                    Place {
                        segment: "kernarg",
                        variable: None,
                        base,
                        alignment,
                        is_volatile: false,
                    },
                )?;
                Ok((
                    format!("align({alignment}) kernarg_u8 {name}[{bytes}]"),
                    vec![copy],
                ))
            }
            Kind::Array(..) | Kind::Struct(_) => Err(unsupported!(
                "a struct argument that is not passed by a pointer"
            )),
            _ => {
                let parts = self.module.parts(ty)?;
                let is_signed = ["char", "short", "int", "long"]
                    .contains(&spelled.trim_end_matches(char::is_numeric));
                let element = parts[0].0;
                let letter = match (element, is_signed) {
                    (Scalar::Float(_), _) => 'f',
                    (_, true) => 's',
                    (_, false) => 'u',
                };
                let stored = format!("kernarg_{letter}{}", element.bytes() * 8);
                let load = |&(_, offset): &(Scalar, u64)| {
                    code.compute(element.holder(), format!("ld_{stored}"), address(offset))
                };
                let formal = match layout.bytes / element.bytes() {
                    1 => format!("{stored} {name}"),
                    count => format!("align({}) {stored} {name}[{count}]", layout.alignment),
                };
                Ok((formal, parts.iter().map(load).collect()))
            }
        }
    }

    /// Any instruction but those that end a block.
    fn instruction(&mut self, instruction: Instruction<'c>) -> Result {
        use Op::*;
        self.spend(1)?;
        if may_write_unseen(instruction.op) {
            self.known_vectors.clear();
        }
        let results = match instruction.op {
            Nop | Phi | LifetimeStart | LifetimeStop | LoopMerge | SelectionMerge
            | AssumeTrueKHR => None,
            Store | CopyMemory | CopyMemorySized => {
                self.write_memory(instruction).map(|()| None)?
            }
            ControlBarrier | GroupWaitEvents | MemoryBarrier | AtomicStore => {
                self.synchronize(instruction).map(|()| None)?
            }
            _ if self.follow_input(instruction)? => None,
            Load if self.load_input(instruction)? => None,
            Variable => Some(self.local_variable(instruction)?),
            FunctionCall => Some(self.call(instruction)?),
            ExtInst => self.extended(instruction)?,
            _ => Some(self.compute(instruction)?),
        };
        if let Some(results) = results {
            let [ty, id] = instruction.take()?;
            let value = Value {
                within: self.result_within(instruction)?,
                ..self.typed(ty, results)?
            };
            if instruction.op == Load {
                self.note_vector(instruction.take::<3>()?[2], &value)?;
            }
            self.values.insert(id, value);
        }
        if self.code.length() > MAX_STATEMENTS {
            return Err(unsupported!(
                "a kernel of over {MAX_STATEMENTS} instructions, counting each call in full"
            ));
        }
        Ok(())
    }

    /// The result of an instruction that changes nothing in the translator.
    fn compute(&self, instruction: Instruction) -> Result<Vec<Val<'c>>> {
        let kinds = [
            Self::arithmetic,
            Self::conversion,
            Self::composite,
            Self::read_memory,
            Self::cooperate,
        ];
        for kind in kinds {
            if let Some(results) = kind(self, instruction)? {
                return Ok(results);
            }
        }
        let name = format!("Op{:?}", instruction.op);
        Err(match name.contains("Image") || name.contains("Sampler") {
            true => unsupported!("images ({name})"),
            false => unsupported!("the instruction {name}"),
        })
    }

    fn locate(&mut self, location: Option<Location>) {
        let line = |it: Option<Location>| it.map(|it| (it.file, it.line));
        if let Some(Location { file, column, .. }) = location
            && line(location) != line(self.location)
        {
            self.location = location;
            // Reports give a line and no file, so a header's code counts for the line before it.
            if *self.own_file.get_or_insert(file) == file
                && let Some((file, line)) = self.place()
            {
                self.code.locate(&file, line, column);
            }
        }
    }

    /// The source's file and line.
    fn place(&self) -> Option<(String, u32)> {
        let location = self.location?;
        let file = self.module.strings.get(&location.file)?;
        Some((file.trim_start_matches("./").to_owned(), location.line))
    }

    fn spend(&self, work: usize) -> Result {
        self.work.update(|done| done + work);
        (self.work.get() <= MAX_WORK)
            .then_some(())
            .ok_or_else(|| unsupported!("a program this large, counting each call in full"))
    }

    /// Goes one level down. Whoever comes back without an error calls [`Self::ascend`].
    fn descend(&self) -> Result {
        self.depth.update(|depth| depth + 1);
        (self.depth.get() <= MAX_DEPTH)
            .then_some(())
            .ok_or_else(|| unsupported!("recursion, or nesting over {MAX_DEPTH} deep"))
    }

    fn ascend(&self) {
        self.depth.update(|depth| depth - 1);
    }
}
