//! What the host can name in a code object.

use nyuzi_isa::code_object::{self, Kernel, Metadata, Variable};

/// A variable, kernel or indirect function.
#[derive(Clone)]
pub struct Symbol {
    /// Its name and module.
    pub name: code_object::Symbol,
    /// What it is.
    pub kind: Kind,
    /// Its position in the code object's list of that kind.
    pub index: usize,
}

/// The kinds of symbol.
#[derive(Clone)]
pub enum Kind {
    /// A global or readonly variable, without its initializer, which may be large.
    Variable(Variable),
    /// A kernel.
    Kernel(Kernel),
    /// A function that `icall` can reach.
    IndirectFunction,
}

/// All symbols of a code object.
pub fn symbols_of(metadata: &Metadata) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    let mut add = |name: &code_object::Symbol, kind, index| {
        let name = name.clone();
        symbols.push(Symbol { name, kind, index });
    };
    for (index, variable) in metadata.variables.iter().enumerate() {
        if !variable.is_local {
            let mut description = variable.clone();
            description.initializer = Vec::new();
            add(&variable.symbol, Kind::Variable(description), index);
        }
    }
    for (index, kernel) in metadata.kernels.iter().enumerate() {
        add(&kernel.symbol, Kind::Kernel(kernel.clone()), index);
    }
    for (index, name) in metadata.indirect_functions.iter().enumerate() {
        add(name, Kind::IndirectFunction, index);
    }
    symbols
}

impl Symbol {
    /// Its description, if it is a variable.
    pub fn variable(&self) -> Option<&Variable> {
        match &self.kind {
            Kind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// False for a variable that is only declared.
    pub fn is_definition(&self) -> bool {
        self.variable().is_none_or(|it| it.is_definition)
    }

    /// Whether each agent has its own.
    pub(super) fn is_per_agent(&self) -> bool {
        self.variable()
            .is_none_or(|it| it.is_per_agent || it.is_readonly)
    }
}
