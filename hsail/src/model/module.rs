//! Modules, executables and their statements.

use std::ops::Index;

use super::{
    ControlKind, Data, Instruction, Linkage, MachineModel, Operand, Profile, Rounding, Variable,
};

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the list that this indexes.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An index into [`Module::variables`].
    VariableId;
    /// An index into [`Module::executables`].
    ExecutableId;
    /// An index into [`Executable::labels`].
    LabelId;
}

/// A unit of HSAIL or BRIG.
///
/// A symbol that is declared and then defined has an entry for each. Operands always refer to the
/// definition if the module has one, and otherwise to the first declaration.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// The name, with its `&`.
    pub name: String,
    /// The feature set that the code needs.
    pub profile: Profile,
    /// The size of addresses.
    pub machine_model: MachineModel,
    /// `Default` (left to the program), `NearEven` or `Zero`.
    pub default_rounding: Rounding,
    /// Every variable, argument and fbarrier, of whatever scope.
    pub variables: Vec<Variable>,
    /// Every kernel, function and signature.
    pub executables: Vec<Executable>,
    /// What stands at module scope, in source order.
    pub items: Vec<Item>,
}

impl Index<VariableId> for Module {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }
}

impl Index<ExecutableId> for Module {
    type Output = Executable;

    fn index(&self, id: ExecutableId) -> &Executable {
        &self.executables[id.index()]
    }
}

impl Module {
    /// What a reader fills in.
    pub(crate) fn empty() -> Self {
        Self {
            name: String::new(),
            profile: Profile::Full,
            machine_model: MachineModel::Large,
            default_rounding: Rounding::Default,
            variables: Vec::new(),
            executables: Vec::new(),
            items: Vec::new(),
        }
    }

    /// The kernels that the module defines.
    pub fn kernels(&self) -> impl Iterator<Item = (ExecutableId, &Executable)> {
        (0..)
            .map(ExecutableId)
            .zip(&self.executables)
            .filter(|(_, it)| it.kind == ExecutableKind::Kernel && it.is_definition)
    }
}

/// Something at module scope.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// The place of the `module` line, which only annotations may precede.
    Header,
    /// `extension "name";`
    Extension(Vec<u8>),
    /// A variable or fbarrier.
    Variable(VariableId),
    /// A kernel, function or signature.
    Executable(ExecutableId),
    /// A comment, `loc` or pragma.
    Annotation(Annotation),
}

/// What an [`Executable`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExecutableKind {
    /// The entry point of a dispatch.
    Kernel,
    /// The target of `call` and `scall`.
    Function,
    /// A function that `icall` can also reach.
    IndirectFunction,
    /// The arguments that an `icall` passes.
    Signature,
}

impl ExecutableKind {
    /// The spelling in HSAIL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Function => "function",
            Self::IndirectFunction => "indirect function",
            Self::Signature => "signature",
        }
    }

    /// Whether this is a function, indirect or not.
    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::IndirectFunction)
    }
}

/// A kernel, function or signature.
#[derive(Clone, Debug, PartialEq)]
pub struct Executable {
    /// Which of them it is.
    pub kind: ExecutableKind,
    /// The name, with its `&`.
    pub name: String,
    /// `Program` or `Module`; `None` for a signature.
    pub linkage: Linkage,
    /// False for `decl`. A signature is a definition without a body.
    pub is_definition: bool,
    /// The result of a function: at most one.
    pub outputs: Vec<VariableId>,
    /// The formal arguments.
    pub inputs: Vec<VariableId>,
    /// The code.
    pub body: Vec<Statement>,
    /// The names of the labels, with their `@`. Each is placed exactly once in the body.
    pub labels: Vec<String>,
}

impl Executable {
    /// Whether there is code: true for the definition of a kernel or function.
    pub fn has_body(&self) -> bool {
        self.is_definition && self.kind != ExecutableKind::Signature
    }
}

/// One entry of a body.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// An instruction.
    Instruction(Instruction),
    /// The place of a label.
    Label(LabelId),
    /// The definition of a variable or fbarrier.
    Variable(VariableId),
    /// The `{` before a call's arguments. Such blocks do not nest, and hold exactly one call.
    ArgBlockStart,
    /// The matching `}`.
    ArgBlockEnd,
    /// A control directive.
    Control(Control),
    /// A comment, `loc` or pragma.
    Annotation(Annotation),
}

/// A promise about, or a request for, the dispatches of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Control {
    /// The directive.
    pub kind: ControlKind,
    /// Its values: each a constant or `WAVESIZE`.
    pub operands: Vec<Operand>,
}

/// Something that has no effect on execution.
#[derive(Clone, Debug, PartialEq)]
pub enum Annotation {
    /// One line of comment, with its `//`.
    Comment(String),
    /// The place in a high-level source that the following code comes from.
    Loc(Loc),
    /// A hint for some tool.
    Pragma(Vec<PragmaOperand>),
}

/// A place in a high-level source.
#[derive(Clone, Debug, PartialEq)]
pub struct Loc {
    /// The name of the file; empty if no `loc` has given one yet.
    pub file: std::sync::Arc<[u8]>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

/// An operand of a pragma.
#[derive(Clone, Debug, PartialEq)]
pub enum PragmaOperand {
    /// A string.
    String(Vec<u8>),
    /// A constant of any form.
    Data(Data),
    /// The name of the module.
    Module,
    /// A register, `WAVESIZE`, label, variable or executable.
    Operand(Operand),
}
