//! A kernel with its launch and its data.

use std::array;

use super::atomic::Atomic;
use super::operation::Operation;
use super::types::{Operand, Register, Type};

#[derive(Clone, Debug)]
pub(super) struct Program {
    pub(super) large_model: bool,
    /// The platform's `fpu` setting.
    pub(super) fpu: &'static str,
    /// Whether the finalizer may assume that offsets stay inside their objects, as they do.
    pub(super) trusts_offsets: bool,
    pub(super) is_vectorized: bool,
    pub(super) grid: Grid,
    /// The two buffers, then all arguments and variables.
    pub(super) objects: Vec<Object>,
    pub(super) functions: Vec<Function>,
    /// The kernel's, and then those of each function.
    pub(super) statements: Vec<Statement>,
}

impl Program {
    /// The buffer that the kernel only reads.
    pub(super) const INPUT: usize = 0;
    /// The buffer whose final contents are compared.
    pub(super) const OUTPUT: usize = 1;

    /// The data that an object starts with, if it has any.
    pub(super) fn initial_bytes(&self, object: usize) -> &[u8] {
        match &self.objects[object].contents {
            Contents::Bytes(bytes) => bytes,
            Contents::Undefined | Contents::Pointer(_) => &[],
        }
    }

    /// The type of an address in `segment`.
    pub(super) fn address_type(&self, segment: Segment) -> Type {
        match segment {
            Segment::Global | Segment::Readonly | Segment::Kernarg if self.large_model => Type::U64,
            _ => Type::U32,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub(super) dimensions: usize,
    pub(super) size: [u32; 3],
    pub(super) group: [u32; 3],
}

impl Grid {
    pub(super) fn items(&self) -> u32 {
        self.size.iter().product()
    }

    /// How many work-groups there are along each axis.
    pub(super) fn groups(&self) -> [u32; 3] {
        array::from_fn(|axis| self.size[axis].div_ceil(self.group[axis]))
    }

    /// The size of one work-group, which is smaller at the grid's edges.
    pub(super) fn size_of_group(&self, id: [u32; 3]) -> [u32; 3] {
        array::from_fn(|axis| self.group[axis].min(self.size[axis] - id[axis] * self.group[axis]))
    }

    /// How many work-items the fullest work-group has.
    pub(super) fn group_items(&self) -> u32 {
        self.size_of_group([0; 3]).iter().product()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Segment {
    Global,
    Readonly,
    Kernarg,
    Group,
    Private,
    Arg,
}

/// The objects that a function is called with.
#[derive(Clone, Debug)]
pub(super) struct Function {
    pub(super) result: Option<usize>,
    pub(super) parameters: Vec<usize>,
    /// Whether it has so many `nop`s that the finalizer will not copy it into several callers.
    pub(super) is_padded: bool,
}

/// A buffer, argument or variable.
#[derive(Clone, Debug)]
pub(super) struct Object {
    /// The function that declares it, if not the kernel or the module.
    pub(super) owner: Option<usize>,
    pub(super) segment: Segment,
    pub(super) element: Type,
    pub(super) bytes: u32,
    pub(super) alignment: u32,
    pub(super) contents: Contents,
}

#[derive(Clone, Debug)]
pub(super) enum Contents {
    Undefined,
    Bytes(Vec<u8>),
    /// The address of the buffer with this index.
    Pointer(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(pub(super) u32);

#[derive(Clone, Debug)]
pub(super) enum Statement {
    Compute(Operation, Register, Vec<Operand>),
    /// Splits a `$d` register into its low and high halves.
    Expand([Register; 2], Operand),
    Query(Query, Register),
    /// Takes the address of the object with this index.
    Lda(Register, usize),
    Load(Access, Vec<Register>),
    Store(Access, Vec<Operand>),
    Atomic(Atomic),
    Call(Call),
    /// Ends one body, and begins that of the function with this index.
    Function(usize),
    Barrier,
    Label(Label),
    Jump(Label),
    Branch(Register, Label),
    Switch(Register, Vec<Label>),
    Return,
}

/// A `call`, or with an index an `scall`, and its block of arguments.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub(super) callees: Vec<usize>,
    pub(super) index: Option<Register>,
    /// The elements of each argument.
    pub(super) arguments: Vec<Vec<Operand>>,
    pub(super) results: Vec<Register>,
}

impl Statement {
    pub(super) fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access, _) | Self::Store(access, _) => Some(access),
            Self::Atomic(atomic) => Some(&atomic.access),
            _ => None,
        }
    }
}

/// What a load or store touches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub(super) segment: Segment,
    pub(super) element: Type,
    /// The alignment that the instruction promises.
    pub(super) alignment: u32,
    pub(super) address: Address,
}

/// The sum of an object's address, a register and a constant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub(super) object: Option<usize>,
    pub(super) register: Option<Register>,
    pub(super) offset: i64,
}

/// An id or size instruction, with its axis where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Query {
    CurrentWorkGroupSize(usize),
    CurrentWorkItemFlatId,
    Dim,
    GridGroups(usize),
    GridSize(usize),
    LaneId,
    WorkGroupId(usize),
    WorkGroupSize(usize),
    WorkItemAbsId(usize),
    WorkItemFlatAbsId,
    WorkItemFlatId,
    WorkItemId(usize),
}

/// The little-endian number in up to eight bytes.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    let append = |number, &byte| number << 8 | u64::from(byte);
    bytes.iter().rev().fold(0, append)
}
