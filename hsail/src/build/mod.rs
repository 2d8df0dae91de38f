//! Builds a [`Module`] for a compiler, from typed instructions on any number of registers.
//!
//! This is plumbing between this workspace's crates, and unstable.
//!
//! ```
//! use hsail::build::{Body, Head, Mnemonic, ModuleBuilder, Operand, Operation};
//! use hsail::{ExecutableKind, Linkage, Opcode, Segment, Type};
//!
//! let mut module = ModuleBuilder::new("&example");
//! let counter = module.add_variable(hsail::build::variable("&counter", Segment::Global, Type::U32));
//!
//! let mut body = Body::default();
//! let id = body.new_register(Type::U32);
//! let get_id = Mnemonic::new(Opcode::WorkItemAbsId, Type::U32);
//! body.push(Operation::pure(get_id, id, vec![Operand::Constant(0)]));
//! let store = Mnemonic::new(Opcode::St, Type::U32).segment(Segment::Global);
//! body.push(Operation::effect(store, None, vec![Operand::Register(id), Operand::variable(counter, 0)]));
//! body.push(Operation::effect(Mnemonic::bare(Opcode::Ret), None, Vec::new()));
//! module.define(Head::new(ExecutableKind::Kernel, "&k", Linkage::Program), body);
//!
//! assert!(module.finish()?.to_string().contains("st_global_u32"));
//! # Ok::<(), hsail::Error>(())
//! ```

mod body;
mod dead_code;
mod lower;
mod mnemonic;
mod registers;

pub use body::{Body, Label, Operand, Operation, VirtualRegister};
pub use mnemonic::Mnemonic;

use crate::source_info::Fact;
use crate::{
    Allocation, Error, Executable, ExecutableId, ExecutableKind, Item, Linkage, Module, Segment,
    Type, Variable, VariableId, validate,
};

/// The definition of a scalar variable, with all that the text `SEGMENT_TYPE NAME;` implies.
pub fn variable(name: impl Into<String>, segment: Segment, ty: Type) -> Variable {
    let name = name.into();
    let linkage = if name.starts_with('&') {
        Linkage::Module
    } else {
        Linkage::Function
    };
    let allocation = match segment {
        Segment::Global => Allocation::Program,
        Segment::Readonly => Allocation::Agent,
        _ => Allocation::Automatic,
    };
    Variable {
        name,
        segment,
        ty,
        alignment: ty.bytes(),
        linkage,
        allocation,
        is_definition: true,
        ..Variable::default()
    }
}

/// A kernel or function without its body.
#[derive(Clone, Debug)]
pub struct Head {
    kind: ExecutableKind,
    name: String,
    linkage: Linkage,
    /// The result of a function: at most one.
    pub outputs: Vec<VariableId>,
    /// The formal arguments.
    pub inputs: Vec<VariableId>,
}

impl Head {
    /// One with no arguments yet. The name has its `&`.
    pub fn new(kind: ExecutableKind, name: impl Into<String>, linkage: Linkage) -> Self {
        Self {
            kind,
            name: name.into(),
            linkage,
            outputs: Vec::new(),
            inputs: Vec::new(),
        }
    }

    fn into_declaration(self) -> Executable {
        Executable {
            kind: self.kind,
            name: self.name,
            linkage: self.linkage,
            is_definition: false,
            outputs: self.outputs,
            inputs: self.inputs,
            body: Vec::new(),
            labels: Vec::new(),
        }
    }
}

/// A `$full:$large` module under construction. Its symbols stand in the order in which they are
/// added, so each must be added before any that uses it.
#[derive(Debug)]
pub struct ModuleBuilder {
    module: Module,
}

impl ModuleBuilder {
    /// An empty module. The name has its `&`.
    pub fn new(name: impl Into<String>) -> Self {
        let mut module = Module::empty();
        module.name = name.into();
        module.items.push(Item::Header);
        Self { module }
    }

    /// Declares the image extension, unless that has been done.
    pub fn use_images(&mut self) {
        let extension = Item::Extension(b"IMAGE".into());
        if self.module.items.get(1) != Some(&extension) {
            self.module.items.insert(1, extension);
        }
    }

    /// Adds a variable at module scope, or one that a [`Head`] or a [`Body`] will hold.
    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        let id = VariableId(self.module.variables.len() as u32);
        if matches!(variable.linkage, Linkage::Module | Linkage::Program) {
            self.module.items.push(Item::Variable(id));
        }
        self.module.variables.push(variable);
        id
    }

    /// States a fact at module scope.
    pub fn add_fact(&mut self, fact: &Fact) {
        let pragma = Item::Annotation(fact.to_annotation());
        self.module.items.push(pragma);
    }

    /// Declares a function that another module defines.
    pub fn declare(&mut self, head: Head) -> ExecutableId {
        for formal in head.outputs.iter().chain(&head.inputs) {
            self.module.variables[formal.index()].linkage = Linkage::None;
        }
        self.add_executable(head.into_declaration())
    }

    /// Defines a kernel or function. Its dead code is dropped, and its values get real registers.
    pub fn define(&mut self, head: Head, mut body: Body) -> ExecutableId {
        dead_code::remove(&mut body);
        let assignment = registers::assign(&body);
        let spill_area = (assignment.spill_slots > 0).then(|| {
            self.add_variable(Variable {
                dim: Some(assignment.spill_slots),
                ..variable("%spill.slots", Segment::Spill, Type::U64)
            })
        });
        let mut executable = head.into_declaration();
        executable.is_definition = true;
        lower::lower(body, &assignment, spill_area, &mut executable);
        self.add_executable(executable)
    }

    fn add_executable(&mut self, executable: Executable) -> ExecutableId {
        let id = ExecutableId(self.module.executables.len() as u32);
        self.module.executables.push(executable);
        self.module.items.push(Item::Executable(id));
        id
    }

    /// The module, if it passes the validator.
    pub fn finish(self) -> Result<Module, Error> {
        let mut module = self.module;
        validate::resolve_and_check(&mut module).map_err(|it| Error::new(it.describe(&module)))?;
        module.number_lines();
        Ok(module)
    }
}
