//! The variables and types of the source, for reports and for the debugger.

use rustc_hash::FxHashMap;

use super::{AddressSpace, Fact, annotation};
use crate::{Item, Module, VariableId};

/// How the source declares a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceVariable {
    /// Its name.
    pub name: String,
    /// The number of its [`Fact::Type`].
    pub ty: u32,
    /// The function that it belongs to, or nothing at program scope.
    pub function: String,
    /// The first and the last line on which it can be named.
    pub lines: [u32; 2],
    /// Whether it has its value before it is declared.
    pub is_parameter: bool,
}

/// A type of the source. Others refer to it by its number in the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceType {
    /// As it is spelled. Pointers and arrays may have none.
    pub name: String,
    /// Its size.
    pub bytes: u32,
    /// What it is made of.
    pub shape: Shape,
}

/// What a [`SourceType`] is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Nothing that can be shown, as `void` or an image.
    Opaque,
    /// `bool`
    Bool,
    /// An integer with a sign.
    Signed,
    /// An integer without one.
    Unsigned,
    /// A floating-point number.
    Float,
    /// A pointer into a space, to a type.
    Pointer(AddressSpace, u32),
    /// An array of a type, with its length.
    Array(u32, u32),
    /// A vector of a type, with its length.
    Vector(u32, u32),
    /// A struct.
    Struct(Vec<Member>),
    /// A union.
    Union(Vec<Member>),
}

/// A member of a struct or a union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name, which may be empty.
    pub name: String,
    /// Its type.
    pub ty: u32,
    /// Where it begins.
    pub offset: u32,
}

/// What a module's facts say of its source.
#[derive(Debug, Default)]
pub struct Declarations {
    /// The variables that stand for one of the source.
    pub variables: FxHashMap<VariableId, SourceVariable>,
    /// By their numbers.
    pub types: FxHashMap<u32, SourceType>,
    /// The text of each file that the module holds, by its name.
    pub texts: FxHashMap<String, String>,
}

impl Declarations {
    /// Gathers them.
    pub fn of(module: &Module) -> Self {
        let outside = module.items.iter().filter_map(|item| match item {
            Item::Annotation(annotation) => Some(annotation),
            _ => None,
        });
        let bodies = module.executables.iter().flat_map(|it| &it.body);
        let mut all = Self::default();
        let annotations = outside.chain(bodies.filter_map(annotation));
        for fact in annotations.filter_map(Fact::from_annotation) {
            match fact {
                Fact::Declared(id, variable) => drop(all.variables.insert(id, variable)),
                Fact::Type(number, ty) => drop(all.types.insert(number, ty)),
                Fact::Text { file, text } => drop(all.texts.insert(file, text)),
                _ => {}
            }
        }
        all
    }
}
