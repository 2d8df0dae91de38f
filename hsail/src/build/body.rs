//! The code of a kernel or function, before it has real registers.

use super::Mnemonic;
use crate::source_info::{AccessMarks, Fact, Location, Role};
use crate::table::control_operands;
use crate::{
    Constant, Control, ControlKind, ExecutableId, RegisterKind, Statement, Type, VariableId,
};

/// One of a body's unlimited registers. It may be set any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VirtualRegister {
    pub(super) kind: RegisterKind,
    pub(super) index: usize,
}

/// The target of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub(super) usize);

/// A source of an [`Operation`].
#[derive(Clone, Debug)]
pub enum Operand {
    /// A register.
    Register(VirtualRegister),
    /// The bits of a constant, of whatever type the instruction needs here.
    Constant(u64),
    /// Two to four registers or constants.
    Vector(Vec<Operand>),
    /// The sum of the parts that are present.
    Address {
        /// A variable in the instruction's segment.
        variable: Option<VariableId>,
        /// A register of the segment's address size.
        base: Option<VirtualRegister>,
        /// It wraps around at the address size.
        offset: u64,
    },
    /// The target of a branch.
    Label(Label),
    /// The function of a call.
    Function(ExecutableId),
    /// The outputs or the inputs of a call.
    Arguments(Vec<VariableId>),
}

impl Operand {
    /// A vector, or the element alone if there is only one.
    pub fn vector(elements: impl IntoIterator<Item = Self>) -> Self {
        match <[Self; 1]>::try_from(Vec::from_iter(elements)) {
            Ok([only]) => only,
            Err(elements) => Self::Vector(elements),
        }
    }

    fn elements(&self) -> &[Self] {
        match self {
            Self::Vector(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }

    /// The address that lies `offset` bytes into a variable.
    pub fn variable(id: VariableId, offset: u64) -> Self {
        Self::Address {
            variable: Some(id),
            base: None,
            offset,
        }
    }
}

/// An instruction on virtual registers.
#[derive(Clone, Debug)]
pub struct Operation {
    pub(super) mnemonic: Mnemonic,
    /// Several are a vector.
    pub(super) results: Vec<VirtualRegister>,
    pub(super) sources: Vec<Operand>,
    pub(super) is_pure: bool,
    pub(super) marks: AccessMarks,
    pub(super) role: Option<Box<Role>>,
}

impl Operation {
    /// One that only sets `result`, and is dropped if nothing reads that.
    pub fn pure(mnemonic: Mnemonic, result: VirtualRegister, sources: Vec<Operand>) -> Self {
        Self::pure_vector(mnemonic, vec![result], sources)
    }

    /// As [`Self::pure`], for one to four results.
    pub fn pure_vector(
        mnemonic: Mnemonic,
        results: Vec<VirtualRegister>,
        sources: Vec<Operand>,
    ) -> Self {
        Self {
            results,
            is_pure: true,
            ..Self::effect(mnemonic, None, sources)
        }
    }

    /// One that is always kept.
    pub fn effect(
        mnemonic: Mnemonic,
        result: Option<VirtualRegister>,
        sources: Vec<Operand>,
    ) -> Self {
        Self {
            mnemonic,
            results: Vec::from_iter(result),
            sources,
            is_pure: false,
            marks: AccessMarks::default(),
            role: None,
        }
    }

    /// Marks a load or store. A volatile one is always kept.
    #[must_use]
    pub fn marked(mut self, marks: AccessMarks) -> Self {
        self.is_pure &= !marks.is_volatile;
        self.marks = marks;
        self
    }

    /// Marks a `mov` for the checks.
    #[must_use]
    pub fn with_role(mut self, role: Role) -> Self {
        self.role = Some(Box::new(role));
        self
    }

    pub(super) fn registers_read(&self) -> impl Iterator<Item = VirtualRegister> {
        let elements = self.sources.iter().flat_map(Operand::elements);
        elements.filter_map(|operand| match *operand {
            Operand::Register(register) => Some(register),
            Operand::Address { base, .. } => base,
            _ => None,
        })
    }

    pub(super) fn branch_target(&self) -> Option<Label> {
        match self.sources.last() {
            Some(&Operand::Label(label)) => Some(label),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(super) enum Entry {
    Operation(Operation),
    Label(Label),
    Location(Location),
    Fact(Box<Fact>),
    /// With the `arg` variables of its call.
    ArgBlockStart(Vec<VariableId>),
    ArgBlockEnd,
}

/// The statements of a kernel or function.
#[derive(Debug, Default)]
pub struct Body {
    /// Control directives and facts.
    pub(super) directives: Vec<Statement>,
    pub(super) variables: Vec<VariableId>,
    pub(super) entries: Vec<Entry>,
    pub(super) register_count: usize,
    pub(super) label_count: usize,
}

impl Body {
    /// Adds a control directive with these values.
    pub fn add_control(&mut self, kind: ControlKind, values: &[u32]) {
        let ty = control_operands(kind).ty;
        let operand =
            |&value: &u32| crate::Operand::Constant(Constant::truncated(ty, value.into()));
        let operands = values.iter().map(operand).collect();
        self.directives
            .push(Statement::Control(Control { kind, operands }));
    }

    /// States a fact about the whole kernel or function.
    pub fn add_fact(&mut self, fact: &Fact) {
        self.directives
            .push(Statement::Annotation(fact.to_annotation()));
    }

    /// States a fact about this place in the code.
    pub fn state(&mut self, fact: Fact) {
        self.entries.push(Entry::Fact(Box::new(fact)));
    }

    /// Defines a variable, which is visible in all of the code.
    pub fn add_variable(&mut self, id: VariableId) {
        self.variables.push(id);
    }

    /// A register for values of type `ty`.
    ///
    /// # Panics
    /// If the type has over 64 bits.
    pub fn new_register(&mut self, ty: Type) -> VirtualRegister {
        assert!(ty.bits() <= 64, "no `$q` registers are assigned");
        self.register_count += 1;
        VirtualRegister {
            kind: RegisterKind::holding(ty),
            index: self.register_count - 1,
        }
    }

    /// A label, which must be [placed](Self::place) once if anything branches to it.
    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// Appends an instruction.
    pub fn push(&mut self, operation: Operation) {
        self.entries.push(Entry::Operation(operation));
    }

    /// Makes `label` lead to the next instruction.
    pub fn place(&mut self, label: Label) {
        self.entries.push(Entry::Label(label));
    }

    /// Says where the following instructions come from.
    pub fn locate(&mut self, location: Location) {
        self.entries.push(Entry::Location(location));
    }

    /// Opens the block of one call, with its `arg` variables.
    pub fn start_arg_block(&mut self, variables: Vec<VariableId>) {
        self.entries.push(Entry::ArgBlockStart(variables));
    }

    /// Closes the block of a call.
    pub fn end_arg_block(&mut self) {
        self.entries.push(Entry::ArgBlockEnd);
    }

    /// How many statements it has so far.
    pub fn statement_count(&self) -> usize {
        self.entries.len()
    }
}
