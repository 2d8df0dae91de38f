//! What a compiler knows about a program and HSAIL has no words for.
//!
//! Each [`Fact`] travels as a pragma, which other tools keep and ignore. This module alone writes
//! and reads them. The pragmas are versioned and will stay readable; the Rust items are plumbing
//! between this workspace's crates, and unstable.
//!
//! ```
//! use hsail::source_info::{self, Fact};
//!
//! let source = "module &m:1:0:$full:$large:$default; kernel &k() { ret; };";
//! let mut module = hsail::parse("k.hsail", source.as_bytes())?;
//! let pragma = hsail::Statement::Annotation(Fact::UniformGroups.to_annotation());
//! module.executables[0].body.insert(0, pragma);
//!
//! let module = hsail::read_brig(&module.to_brig())?;
//! assert!(source_info::needs_uniform_groups(&module.executables[0]));
//! # Ok::<(), hsail::Error>(())
//! ```

mod pragma;
mod variables;

use std::sync::Arc;

pub use variables::{Declarations, Member, Shape, SourceType, SourceVariable};

use crate::{Annotation, Executable, Item, Module, Statement, Type, VariableId};

/// How the names of the front end's own functions begin, such as that for `sin`.
pub const LIBRARY_PREFIX: &str = "&__opencl_";

/// The name by which the `printf` buffer is known in modules that have no [`Fact::PrintfBuffer`].
pub const PRINTF_BUFFER_NAME: &str = "&__opencl_printf_1";

/// The meaning of one pragma.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fact {
    /// In a kernel: how the source declares one of its arguments.
    Argument(VariableId, Argument),
    /// In a kernel: it could tell a partial work-group from a whole one, and its language has none.
    UniformGroups,
    /// At module scope: `printf` writes its records into this variable.
    PrintfBuffer(VariableId),
    /// The next instruction loads bytes only to copy them, so they need not have been initialized.
    Copy,
    /// The next instruction is a load or store of a `volatile` object. It is no atomic operation.
    Volatile,
    /// The `loc`s that follow, up to the next such fact or the end of the body, lie in this scope.
    Scope(Scope),
    /// In a kernel or function: its single precision may be relaxed, whatever the finalizer is told.
    RelaxedMath,
    /// In a kernel or function: it relies on exact arithmetic, whatever the finalizer is told.
    ExactMath,
    /// In a kernel: it adds nothing to a pointer but an index, which keeps it inside its object.
    IndicesInBounds,
    /// In a body that follows its source without optimisation: the parameters have their values.
    PrologueEnd,
    /// In a body, a variable of the source is declared here. At module scope, it is always there.
    Declared(VariableId, SourceVariable),
    /// At module scope: the type with this number.
    Type(u32, SourceType),
    /// At module scope: the text of a file that `loc`s name.
    Text {
        /// Its name.
        file: String,
        /// Its contents.
        text: String,
    },
    /// The next instruction is a load or store of an async copy.
    Async,
    /// The next instruction is the first load or store of an object that needs this alignment.
    Aligned(u32),
    /// The next instruction is a `mov` that shows a value to the checks.
    Role(Role),
}

/// What the value of a marked `mov` is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// The address of an object with this name and size. A null pointer has neither.
    Object(String, u32),
    /// The address of the group memory that the kernel's argument with this name is given.
    GroupArgument(String),
    /// The address of the buffer that the kernel's argument with this name is given.
    BufferArgument(String),
    /// The flags of the next barrier: 1 if it orders group memory, and 2 if it orders global memory.
    BarrierFlags,
    /// The destination (0), source (1), length (2) or stride (3) of the next async copy.
    CopyArgument(u8),
    /// The event that the next async copy is given. The result is the one that it gives.
    CopyEvent,
    /// An event that the next barrier waits for.
    AwaitedEvent,
    /// A member of a struct that has been copied to global memory.
    CopiedMember,
}

/// A kernel's argument as its source declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    /// Where it points.
    pub address_space: AddressSpace,
    /// Its type as it is spelled, without qualifiers, such as `real*`. Empty if that is not known.
    pub type_name: String,
    /// Whether what it points to is `const`.
    pub is_const: bool,
    /// Whether it is a `restrict` pointer.
    pub is_restrict: bool,
    /// Whether what it points to is `volatile`.
    pub is_volatile: bool,
    /// The type of the numbers that it is or points to, with the length of their vectors or else 1.
    /// The length is 0 for an array or a struct whose numbers all have that type. An integer of
    /// unknown signedness has a bit type. `None` for any other struct, and for `void`.
    pub element: Option<(Type, u32)>,
    /// The alignment in bytes of what it is or points to.
    pub alignment: u32,
}

/// One of OpenCL C's address spaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressSpace {
    /// That of an argument which is passed by value.
    #[default]
    Private,
    /// `global`
    Global,
    /// `constant`
    Constant,
    /// `local`
    Local,
}

/// A function of the source, and how its code has come into the body that holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    /// The function's name in the source. Empty if that is not known.
    pub function: Arc<str>,
    /// The calls through which it was inlined, innermost first.
    pub inlined_at: Arc<[Frame]>,
}

/// A position in a function of the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The function's name in the source. Empty if that is not known.
    pub function: Arc<str>,
    /// The file's name. Empty if that is not known.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1; or 0 if it is not known.
    pub column: u32,
}

/// Where code comes from: a `loc` together with its [`Scope`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The position of the code itself.
    pub frame: Frame,
    /// The calls through which its function was inlined, innermost first.
    pub inlined_at: Arc<[Frame]>,
}

/// Follows the `loc`s and scopes of one body.
#[derive(Debug, Default)]
pub struct LocationTracker {
    scope: Scope,
}

impl LocationTracker {
    /// Takes the body's next annotation. A `loc` gives the location of the code that follows it.
    pub fn advance(&mut self, annotation: &Annotation) -> Option<Location> {
        if let Some(Fact::Scope(scope)) = Fact::from_annotation(annotation) {
            self.scope = scope;
        }
        let Annotation::Loc(loc) = annotation else {
            return None;
        };
        Some(Location {
            frame: Frame {
                function: Arc::clone(&self.scope.function),
                file: String::from_utf8_lossy(&loc.file).into(),
                line: loc.line,
                column: loc.column,
            },
            inlined_at: Arc::clone(&self.scope.inlined_at),
        })
    }
}

/// What is known about one load or store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessMarks {
    /// See [`Fact::Copy`].
    pub is_copy: bool,
    /// See [`Fact::Volatile`].
    pub is_volatile: bool,
    /// See [`Fact::Async`].
    pub is_async: bool,
    /// See [`Fact::Aligned`]. It is 0 without that.
    pub alignment: u32,
}

impl Role {
    /// That of `body[index]`.
    pub fn of(body: &[Statement], index: usize) -> Option<Self> {
        let marks = body[..index].iter().rev().map_while(annotation);
        let mut facts = marks.filter_map(Fact::from_annotation);
        facts.find_map(|fact| match fact {
            Fact::Role(role) => Some(role),
            _ => None,
        })
    }
}

impl AccessMarks {
    /// The marks of `body[index]`, which stand among the annotations directly before it.
    pub fn of(body: &[Statement], index: usize) -> Self {
        let mut marks = Self::default();
        for annotation in body[..index].iter().rev().map_while(annotation) {
            match Fact::from_annotation(annotation) {
                Some(Fact::Copy) => marks.is_copy = true,
                Some(Fact::Volatile) => marks.is_volatile = true,
                Some(Fact::Async) => marks.is_async = true,
                Some(Fact::Aligned(bytes)) => marks.alignment = bytes,
                _ => {}
            }
        }
        marks
    }
}

/// For each of a kernel's arguments in order, its declaration if that is known.
pub fn arguments(kernel: &Executable) -> Vec<Option<Argument>> {
    let mut known = rustc_hash::FxHashMap::default();
    for fact in facts(kernel) {
        if let Fact::Argument(variable, argument) = fact {
            known.insert(variable, argument);
        }
    }
    kernel.inputs.iter().map(|id| known.remove(id)).collect()
}

/// Whether a kernel has [`Fact::IndicesInBounds`].
pub fn keeps_indices_in_bounds(kernel: &Executable) -> bool {
    facts(kernel).any(|fact| fact == Fact::IndicesInBounds)
}

/// Whether a body has [`Fact::PrologueEnd`].
pub fn is_unoptimised(executable: &Executable) -> bool {
    facts(executable).any(|fact| fact == Fact::PrologueEnd)
}

/// Whether a kernel has [`Fact::UniformGroups`].
pub fn needs_uniform_groups(kernel: &Executable) -> bool {
    facts(kernel).any(|fact| fact == Fact::UniformGroups)
}

/// Whether a body has [`Fact::RelaxedMath`] rather than [`Fact::ExactMath`], if it has either.
pub fn relaxes_math(executable: &Executable) -> Option<bool> {
    facts(executable).find_map(|fact| match fact {
        Fact::RelaxedMath => Some(true),
        Fact::ExactMath => Some(false),
        _ => None,
    })
}

/// The variable into which a module's `printf`s write.
pub fn printf_buffer(module: &Module) -> Option<VariableId> {
    let marked = module.items.iter().find_map(|item| match item {
        Item::Annotation(annotation) => match Fact::from_annotation(annotation)? {
            Fact::PrintfBuffer(variable) => Some(variable),
            _ => None,
        },
        _ => None,
    });
    marked.or_else(|| {
        let mut names = module.variables.iter().map(|variable| &variable.name);
        let index = names.position(|name| name == PRINTF_BUFFER_NAME)?;
        Some(VariableId(index as u32))
    })
}

fn facts(executable: &Executable) -> impl Iterator<Item = Fact> {
    let annotations = executable.body.iter().filter_map(annotation);
    annotations.filter_map(Fact::from_annotation)
}

fn annotation(statement: &Statement) -> Option<&Annotation> {
    match statement {
        Statement::Annotation(annotation) => Some(annotation),
        _ => None,
    }
}
