//! Imports a SPIR-V module: its kernels, what it exports, and the functions that those call.
//!
//! Each function becomes an HSAIL function, since inlining is the finalizer's work. Vectors and
//! structs become their scalars, as the lanes of the machine's vectors belong to the work-items.

mod arithmetic;
mod blocks;
mod chains;
mod composite;
mod convert;
mod declaration;
mod extended;
mod for_checks;
mod function;
mod images;
mod integer;
mod kernel;
mod mangled;
mod memory;
mod narrow_stores;
mod print;
mod source_names;
mod value;
mod variables;
mod work_group;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hsail::VariableId;
use hsail::source_info::{self, Fact, Frame, Scope};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, LinkageType, Op, StorageClass};

use self::function::Callee;
use self::narrow_stores::NarrowStores;
use self::source_names::{Named, SourceNames};
use self::value::Value;
use self::variables::Variables;
use crate::code::{Code, Output, Val};
use crate::error::Result;
use crate::link::{Exports, identifier};
use crate::llvm::{FOR_CHECKS, RELAXED_MATH, texts_in};
use crate::reader::{DebugScope, Id, Instruction, Location, Module};

/// The most scalars that a module's import may handle, which bounds its time and memory.
const MAX_WORK: usize = 1 << 23;
/// The most statements in a kernel or function.
const MAX_STATEMENTS: usize = 1 << 20;
/// The longest chain of calls, or of constants that are made of one another.
const MAX_DEPTH: u32 = 64;

pub(crate) fn module(
    file_name: &str,
    module: &Module,
    exports: &Exports,
    has_global_offset: bool,
) -> Result<hsail::Module> {
    let exported = Vec::from_iter(
        definitions(module)
            .filter_map(|(id, name)| exports.has(name, !module.kernels.is_empty()).then_some(id)),
    );
    let stem = std::path::Path::new(file_name).file_stem();
    let name = identifier(&stem.unwrap_or_default().to_string_lossy());
    let is_for_checks = module.strings.values().any(|it| it == FOR_CHECKS);
    let program = Program {
        module,
        output: Output::new(&format!("&{name}.cl"), is_for_checks),
        names: is_for_checks.then(|| SourceNames::of(module)),
        variables: Variables::of(module, &exported)?,
        exported,
        has_global_offset,
        relaxes_math: module.strings.values().any(|it| it == RELAXED_MATH),
        callees: RefCell::default(),
        scopes: RefCell::default(),
        work: Cell::new(0),
        depth: Cell::new(0),
    };
    for &id in &program.exported {
        if module.functions.contains_key(&id) {
            program.callee(id)?;
        } else {
            program.variables.declared(id, &program.output);
        }
    }
    for (name, function) in &module.kernels {
        program.with_importer(|importer| importer.kernel(name, *function))?;
    }
    if let Some(names) = &program.names {
        let mut builder = program.output.builder();
        for (number, ty) in (0..).zip(names.types.take().list) {
            builder.add_fact(&Fact::Type(number, ty));
        }
        for (file, text) in texts_in(module.strings.values()) {
            builder.add_fact(&Fact::Text { file, text });
        }
    }
    // The validator finds what the importer has no need to check, such as mixed types.
    let imported = program.output.finish();
    imported.map_err(|error| invalid!("it makes no valid HSAIL: {}", error.message()))
}

/// The functions and variables that a module offers to others, with their names.
pub(crate) fn definitions<'m>(module: &'m Module) -> impl Iterator<Item = (Id, &'m str)> {
    let offered = module
        .linked
        .iter()
        .filter(|(_, (_, it))| *it != LinkageType::Import);
    // A name with a dot is that of a helper which a tool has added, and may add to every module.
    let offered = offered.filter(|(_, (name, _))| !name.contains('.'));
    offered.map(|(&id, (name, _))| (id, name.as_str()))
}

/// What the importers of a module's kernels and functions share.
struct Program<'m> {
    module: &'m Module<'m>,
    output: Rc<Output>,
    variables: Variables,
    /// Only a module that is compiled for checks has them.
    names: Option<SourceNames>,
    /// The functions and variables that get program linkage, in order.
    exported: Vec<Id>,
    has_global_offset: bool,
    relaxes_math: bool,
    /// `None` while a function is being imported.
    callees: RefCell<FxHashMap<Id, Option<Rc<Callee>>>>,
    scopes: RefCell<FxHashMap<DebugScope, Option<Scope>>>,
    work: Cell<usize>,
    depth: Cell<u32>,
}

impl Program<'_> {
    /// Has `import` write one body. An error gets the line that it had reached.
    fn with_importer<T>(&self, import: impl FnOnce(&mut Importer) -> Result<T>) -> Result<T> {
        let code = Code::new(&self.output);
        if self.relaxes_math {
            code.body().add_fact(&Fact::RelaxedMath);
        }
        let mut importer = Importer {
            program: self,
            module: self.module,
            code: &code,
            name: "".into(),
            is_kernel: false,
            sees_groups: Cell::new(false),
            sees_addresses: Cell::new(false),
            location: None,
            values: FxHashMap::default(),
            phis: FxHashMap::default(),
            inputs: FxHashMap::default(),
            privates: FxHashMap::default(),
            known_vectors: FxHashMap::default(),
            narrow_stores: NarrowStores::default(),
            named: RefCell::default(),
            chosen: RefCell::default(),
            casts: FxHashMap::default(),
            has_shown_flags: Cell::new(false),
        };
        import(&mut importer).map_err(|problem| problem.at(importer.file_and_line()))
    }

    fn is_exported(&self, id: Id) -> bool {
        self.exported.binary_search(&id).is_ok()
    }

    /// Goes one level down. Whoever comes back without an error calls [`Self::ascend`].
    fn descend(&self) -> Result {
        self.depth.update(|depth| depth + 1);
        if self.depth.get() > MAX_DEPTH {
            return Err(unsupported!(
                "calls or constants nested over {MAX_DEPTH} deep"
            ));
        }
        Ok(())
    }

    fn ascend(&self) {
        self.depth.update(|depth| depth - 1);
    }
}

/// Whether an instruction may read or write memory, other than as a plain load or store.
fn accesses_memory_unseen(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        CopyMemory
            | CopyMemorySized
            | FunctionCall
            | ExtInst
            | ControlBarrier
            | MemoryBarrier
            | ImageWrite
            | GroupAsyncCopy
            | GroupWaitEvents
            | AtomicStore
            | AtomicFlagClear
            | AtomicFlagTestAndSet
    ) || work_group::atomic_operation(op).is_some()
}

/// Imports one kernel or function.
struct Importer<'c> {
    program: &'c Program<'c>,
    module: &'c Module<'c>,
    code: &'c Code,
    /// The source's name for it.
    name: std::sync::Arc<str>,
    is_kernel: bool,
    /// Whether it, or a function that it calls, could tell how the grid is divided into work-groups.
    sees_groups: Cell<bool>,
    /// Whether it, or a function that it calls, turns a pointer into an integer.
    sees_addresses: Cell<bool>,
    location: Option<Location>,
    values: FxHashMap<Id, Value<'c>>,
    /// The registers of the phis that an edge has led to.
    phis: FxHashMap<Id, Vec<Val<'c>>>,
    /// Pointers into built-in variables, with the index of the element.
    inputs: FxHashMap<Id, (BuiltIn, Option<Val<'c>>)>,
    privates: FxHashMap<Id, VariableId>,
    /// The vectors that this block has loaded or stored and that are still there, by their pointers.
    known_vectors: FxHashMap<Id, (StorageClass, Vec<Val<'c>>)>,
    narrow_stores: NarrowStores<'c>,
    /// For the checks: what the results of loads and access chains point to.
    named: RefCell<FxHashMap<Id, Named>>,
    /// For the checks: the access chains whose object is [chosen](Self::follow_chain) among others.
    chosen: RefCell<FxHashSet<Id>>,
    /// For the checks: what the results of casts were made from.
    casts: FxHashMap<Id, Id>,
    /// Whether the checks have been shown the flags of the next barrier.
    has_shown_flags: Cell<bool>,
}

impl<'c> Importer<'c> {
    /// Any instruction but those that end a block.
    fn instruction(&mut self, instruction: Instruction<'c>) -> Result {
        use Op::*;
        self.spend(1)?;
        if instruction.op == ExtInst && self.module.is_debug_record(instruction) {
            self.declare(instruction);
            return Ok(());
        }
        if accesses_memory_unseen(instruction.op) {
            self.known_vectors.clear();
        }
        let results = match instruction.op {
            Nop | Phi | LifetimeStart | LifetimeStop | LoopMerge | SelectionMerge
            | LoopControlINTEL | AssumeTrueKHR => None,
            Store | CopyMemory | CopyMemorySized => {
                self.write_memory(instruction)?;
                None
            }
            ImageWrite => {
                self.write_image(instruction)?;
                None
            }
            ControlBarrier | GroupWaitEvents | MemoryBarrier | AtomicStore | AtomicFlagClear => {
                self.synchronize(instruction)?;
                None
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
            } else if chains::is_access_chain(instruction.op) {
                self.note_element_pointer(instruction)?;
            } else if instruction.op == Bitcast {
                self.note_offset_pointer(instruction)?;
            }
            self.name_result(instruction);
            self.values.insert(id, value);
        }
        if self.code.body().statement_count() > MAX_STATEMENTS {
            return Err(unsupported!(
                "a function of over {MAX_STATEMENTS} instructions"
            ));
        }
        Ok(())
    }

    /// The result of an instruction that changes nothing in the importer.
    fn compute(&self, instruction: Instruction) -> Result<Vec<Val<'c>>> {
        let kinds = [
            Self::arithmetic,
            Self::conversion,
            Self::composite,
            Self::read_memory,
            Self::cooperate,
            Self::read_image,
        ];
        for kind in kinds {
            if let Some(results) = kind(self, instruction)? {
                return Ok(results);
            }
        }
        Err(unsupported!("the instruction Op{:?}", instruction.op))
    }

    /// Says where the following code comes from. Without a location, it counts for the last one.
    fn locate(&mut self, location: Option<Location>) -> Result {
        // Without a scope, the line is only a leftover, at which the debugger must not stop.
        let location = location.filter(|it| it.scope.is_known() || !self.is_for_checks());
        let Some(location) = location.filter(|&it| Some(it) != self.location) else {
            return Ok(());
        };
        self.location = Some(location);
        let Some(file) = self.module.file_name(location.file) else {
            return Ok(());
        };
        let mut scopes = self.program.scopes.borrow_mut();
        let scope = scopes.entry(location.scope);
        let scope = scope.or_insert_with(|| self.module.scope(location.scope));
        let Scope {
            function,
            inlined_at,
        } = scope.clone().unwrap_or_else(|| Scope {
            function: self.name.clone(),
            ..Scope::default()
        });
        // Names are written out again and again, so they count too.
        let names = inlined_at
            .iter()
            .map(|it| it.function.len() + it.file.len());
        self.spend((file.len() + function.len() + names.sum::<usize>()) / 128)?;
        let frame = Frame {
            function,
            file: file.into(),
            line: location.line,
            column: location.column,
        };
        self.code
            .body()
            .locate(source_info::Location { frame, inlined_at });
        Ok(())
    }

    fn file_and_line(&self) -> Option<(String, u32)> {
        let location = self.location?;
        let file = self.module.file_name(location.file)?;
        Some((file.to_owned(), location.line))
    }

    fn spend(&self, work: usize) -> Result {
        let total = &self.program.work;
        total.update(|done| done + work);
        if total.get() > MAX_WORK {
            return Err(unsupported!("a program this large"));
        }
        Ok(())
    }
}
