//! What is known of code before it runs: its lines, and its variables with their types.

use std::path::Path;
use std::sync::Arc;

use hsail::source_info::{Declarations, Shape, SourceVariable};
use hsail::{Module, Variable, VariableId};
use nyuzi_isa::code_object::{CodeObject, SourceMap, SourcePosition};
use nyuzi_isa::convention::site::{Action, Site};

use crate::value::{Number, Ty};

/// A type that is nested more deeply is shown as opaque.
const MAX_DEPTH: u32 = 32;

/// Code with the probes for a debugger.
pub struct Program {
    pub(crate) sites: Arc<[Site]>,
    pub(crate) code: Arc<CodeObject>,
    modules: Vec<ModuleNames>,
}

struct ModuleNames {
    source: Declarations,
    variables: Vec<Variable>,
}

/// A variable, by the index of its module and its index there.
pub(crate) type VariableKey = (u32, u32);

impl Program {
    /// `code` has been made of `modules`, and its source map has the files' texts.
    pub fn new(modules: &[Module], sites: Arc<[Site]>, code: Arc<CodeObject>) -> Self {
        let names = |module: &Module| ModuleNames {
            source: Declarations::of(module),
            variables: module.variables.clone(),
        };
        Self {
            sites,
            code,
            modules: modules.iter().map(names).collect(),
        }
    }

    pub(crate) fn map(&self) -> &SourceMap {
        &self.code.metadata.source_map
    }

    /// The index of a probe's position in the source map.
    pub(crate) fn position_of(&self, probe: u32) -> Option<u32> {
        *self.map().probes.get(probe as usize)?
    }

    pub(crate) fn function(&self, position: &SourcePosition) -> &str {
        self.map().functions[position.function as usize].trim_start_matches('&')
    }

    /// As in `blur.cl:7`, or `line 7` in HSAIL.
    pub(crate) fn file_and_line(&self, file: u32, line: u32) -> String {
        match self.map().path(file) {
            Some(path) => format!("{path}:{line}"),
            None => format!("line {line}"),
        }
    }

    /// Whether the user could mean a file by a name, which may leave out folders. A module's HSAIL
    /// has no name here, and answers to any that ends in `.hsail`.
    pub(crate) fn is_named(&self, file: u32, name: &str) -> bool {
        match self.map().path(file) {
            Some(path) => Path::new(path).ends_with(name.trim_start_matches("./")),
            None => name.is_empty() || name.ends_with(".hsail"),
        }
    }

    pub(crate) fn text(&self, file: u32) -> Option<&str> {
        self.map().texts.get(file as usize)?.as_deref()
    }

    /// The positions at which it can stop.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &SourcePosition> {
        let lines = (0..)
            .zip(self.sites.iter())
            .filter(|(_, it)| it.action == Action::Line);
        lines.filter_map(|(probe, _)| self.map().positions.get(self.position_of(probe)? as usize))
    }

    /// As in gdb, a line without code stands for the next one that has some.
    pub(crate) fn line_with_code(&self, file: &str, line: u32) -> Option<&SourcePosition> {
        let later = (self.lines()).filter(|it| self.is_named(it.file, file) && it.line >= line);
        later.min_by_key(|it| it.line)
    }

    /// Whether it knows the variables of a source other than HSAIL.
    pub(crate) fn has_source_variables(&self) -> bool {
        self.modules.iter().any(|it| !it.source.types.is_empty())
    }

    pub(crate) fn declaration(&self, (module, index): VariableKey) -> Option<&SourceVariable> {
        self.modules[module as usize]
            .source
            .variables
            .get(&VariableId(index))
    }

    /// A variable's name and type in HSAIL, unless its module has a source.
    pub(crate) fn hsail_variable(&self, (module, index): VariableKey) -> Option<(&str, Ty)> {
        let module = &self.modules[module as usize];
        let variable = &module.variables[index as usize];
        let bytes = variable.ty.bytes();
        let element = match variable.ty {
            ty if ty.is_packed() || bytes > 8 => {
                Ty::Array(Arc::new(Ty::Number(Number::Unsigned, 4)), bytes / 4)
            }
            ty if ty.is_float() => Ty::Number(Number::Float, bytes),
            ty if ty.is_signed() => Ty::Number(Number::Signed, bytes),
            _ => Ty::Number(Number::Unsigned, bytes),
        };
        let ty = match variable.dim {
            Some(length) => Ty::Array(Arc::new(element), length.try_into().unwrap_or(u32::MAX)),
            None => element,
        };
        module
            .source
            .types
            .is_empty()
            .then_some((&variable.name, ty))
    }

    /// The type with a number in a module.
    pub(crate) fn ty(&self, module: u32, number: u32) -> Ty {
        self.convert(module, number, 0)
    }

    fn convert(&self, module: u32, number: u32, depth: u32) -> Ty {
        let types = &self.modules[module as usize].source.types;
        let Some(ty) = types.get(&number).filter(|_| depth < MAX_DEPTH) else {
            return Ty::Opaque(0);
        };
        let inner = |number| Arc::new(self.convert(module, number, depth + 1));
        let is_number = matches!(ty.bytes, 1 | 2 | 4 | 8);
        match ty.shape {
            Shape::Bool if is_number => Ty::Number(Number::Bool, ty.bytes),
            Shape::Signed if is_number => Ty::Number(Number::Signed, ty.bytes),
            Shape::Unsigned if is_number => Ty::Number(Number::Unsigned, ty.bytes),
            Shape::Float if is_number => Ty::Number(Number::Float, ty.bytes),
            Shape::Pointer(space, target) => Ty::Pointer(space, inner(target)),
            Shape::Array(element, length) => Ty::Array(inner(element), length),
            Shape::Vector(element, length @ ..=16) => Ty::Vector(inner(element), length),
            Shape::Struct(_) | Shape::Union(_) => Ty::Record {
                module,
                number,
                bytes: ty.bytes,
            },
            _ => Ty::Opaque(ty.bytes),
        }
    }

    /// The name, type and offset of each member of a struct or union.
    pub(crate) fn members(&self, module: u32, number: u32) -> Vec<(&str, Ty, u32)> {
        match &self.modules[module as usize].source.types[&number].shape {
            Shape::Struct(members) | Shape::Union(members) => members
                .iter()
                .map(|it| (it.name.as_str(), self.ty(module, it.ty), it.offset))
                .collect(),
            _ => Vec::new(),
        }
    }
}
