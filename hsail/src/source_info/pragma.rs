//! The spelling of facts as pragmas:
//!
//! ```text
//! pragma "nyuzi.source.1", "argument", %in, "global", "real4*", "const restrict", "f32", 4, 16;
//! pragma "nyuzi.source.1", "uniform_groups";
//! pragma "nyuzi.source.1", "indices_in_bounds";
//! pragma "nyuzi.source.1", "printf_buffer", &buffer;
//! pragma "nyuzi.source.1", "copy";
//! pragma "nyuzi.source.1", "volatile";
//! pragma "nyuzi.source.1", "relaxed_math";
//! pragma "nyuzi.source.1", "exact_math";
//! pragma "nyuzi.source.1", "scope", "inner", "outer", "a.h", 5, 10, "main", "a.cl", 7, 3;
//! pragma "nyuzi.source.1", "prologue_end";
//! pragma "nyuzi.source.1", "declared", %sum.7, "sum", 12, "main", 4, 9, 0;
//! pragma "nyuzi.source.1", "type", 12, "Pair", 8, "struct", "low", 3, 0, "high", 3, 4;
//! pragma "nyuzi.source.1", "text", "a.cl", "kernel void main() {}";
//! pragma "nyuzi.source.1", "async";
//! pragma "nyuzi.source.1", "aligned", 16;
//! pragma "nyuzi.source.1", "role", "object", "tile", 256;
//! ```
//!
//! A version may gain kinds of fact, and a fact of fixed length may gain operands at its end. So a
//! reader skips what it does not know, as it does any other tool's pragma.

use super::{
    AddressSpace, Argument, Fact, Frame, Member, Role, Scope, Shape, SourceType, SourceVariable,
};
use crate::{Annotation, Data, Operand, PragmaOperand, Type, VariableId};

/// The first operand of every fact. Its number is the version.
const TAG: &str = "nyuzi.source.1";
/// How [`Fact::Copy`] is spelled in modules without versioned facts.
const UNVERSIONED_COPY: &str = "nyuzi.copy";

const ADDRESS_SPACES: [(AddressSpace, &str); 4] = [
    (AddressSpace::Private, "private"),
    (AddressSpace::Global, "global"),
    (AddressSpace::Constant, "constant"),
    (AddressSpace::Local, "local"),
];

impl Fact {
    /// The pragma that states it.
    pub fn to_annotation(&self) -> Annotation {
        let mut operands = vec![string(TAG)];
        match self {
            Self::Argument(id, argument) => {
                operands.extend([string("argument"), variable(*id)]);
                operands.extend(argument_operands(argument));
            }
            Self::IndicesInBounds => operands.push(string("indices_in_bounds")),
            Self::UniformGroups => operands.push(string("uniform_groups")),
            Self::PrintfBuffer(id) => operands.extend([string("printf_buffer"), variable(*id)]),
            Self::Copy => operands.push(string("copy")),
            Self::Volatile => operands.push(string("volatile")),
            Self::RelaxedMath => operands.push(string("relaxed_math")),
            Self::ExactMath => operands.push(string("exact_math")),
            Self::PrologueEnd => operands.push(string("prologue_end")),
            Self::Async => operands.push(string("async")),
            Self::Aligned(bytes) => operands.extend([string("aligned"), number(*bytes)]),
            Self::Text { file, text } => operands.extend(["text", file, text].map(string)),
            Self::Role(role) => {
                operands.push(string("role"));
                operands.extend(role_operands(role));
            }
            Self::Declared(id, declared) => {
                operands.extend([string("declared"), variable(*id), string(&declared.name)]);
                operands.extend([number(declared.ty), string(&declared.function)]);
                operands.extend(declared.lines.map(number));
                operands.push(number(declared.is_parameter.into()));
            }
            Self::Type(own, ty) => {
                operands.extend([string("type"), number(*own)]);
                operands.extend([string(&ty.name), number(ty.bytes)]);
                operands.extend(shape_operands(&ty.shape));
            }
            Self::Scope(scope) => {
                operands.extend([string("scope"), string(&scope.function)]);
                for call in scope.inlined_at.iter() {
                    operands.extend([string(&call.function), string(&call.file)]);
                    operands.extend([number(call.line), number(call.column)]);
                }
            }
        }
        Annotation::Pragma(operands)
    }

    /// The fact that an annotation states, if it is a well-formed one of a known version.
    pub fn from_annotation(annotation: &Annotation) -> Option<Self> {
        let Annotation::Pragma(operands) = annotation else {
            return None;
        };
        let mut reader = Reader(operands.iter());
        match reader.string()? {
            TAG => {}
            UNVERSIONED_COPY => return Some(Self::Copy),
            _ => return None,
        }
        Some(match reader.string()? {
            "argument" => Self::Argument(reader.variable()?, reader.argument()?),
            "indices_in_bounds" => Self::IndicesInBounds,
            "uniform_groups" => Self::UniformGroups,
            "printf_buffer" => Self::PrintfBuffer(reader.variable()?),
            "copy" => Self::Copy,
            "volatile" => Self::Volatile,
            "relaxed_math" => Self::RelaxedMath,
            "exact_math" => Self::ExactMath,
            "scope" => Self::Scope(reader.scope()?),
            "prologue_end" => Self::PrologueEnd,
            "async" => Self::Async,
            "aligned" => Self::Aligned(reader.number().filter(|it| it.is_power_of_two())?),
            "text" => Self::Text {
                file: reader.string()?.into(),
                text: reader.string()?.into(),
            },
            "role" => Self::Role(reader.role()?),
            "declared" => Self::Declared(reader.variable()?, reader.source_variable()?),
            "type" => Self::Type(reader.number()?, reader.source_type()?),
            _ => return None,
        })
    }
}

fn string(text: &str) -> PragmaOperand {
    PragmaOperand::String(text.into())
}

fn number(value: u32) -> PragmaOperand {
    let bytes = u64::from(value).to_le_bytes();
    PragmaOperand::Data(Data::Scalar(Type::U64, bytes.into()))
}

fn variable(id: VariableId) -> PragmaOperand {
    PragmaOperand::Operand(Operand::Variable(id))
}

fn address_space(wanted: AddressSpace) -> PragmaOperand {
    let found = ADDRESS_SPACES.iter().find(|(space, _)| *space == wanted);
    string(found.map_or("", |(_, name)| name))
}

fn role_operands(role: &Role) -> Vec<PragmaOperand> {
    match role {
        Role::Object(name, bytes) => vec![string("object"), string(name), number(*bytes)],
        Role::GroupArgument(name) => vec![string("group_argument"), string(name)],
        Role::BufferArgument(name) => vec![string("buffer_argument"), string(name)],
        Role::BarrierFlags => vec![string("barrier_flags")],
        &Role::CopyArgument(position) => vec![string("copy_argument"), number(position.into())],
        Role::CopyEvent => vec![string("copy_event")],
        Role::AwaitedEvent => vec![string("awaited_event")],
        Role::CopiedMember => vec![string("copied_member")],
    }
}

fn shape_operands(shape: &Shape) -> Vec<PragmaOperand> {
    let record = |kind, members: &[Member]| {
        let each = |it: &Member| [string(&it.name), number(it.ty), number(it.offset)];
        let members = members.iter().flat_map(each);
        [string(kind)].into_iter().chain(members).collect()
    };
    match *shape {
        Shape::Opaque => vec![string("opaque")],
        Shape::Bool => vec![string("bool")],
        Shape::Signed => vec![string("signed")],
        Shape::Unsigned => vec![string("unsigned")],
        Shape::Float => vec![string("float")],
        Shape::Pointer(space, ty) => vec![string("pointer"), address_space(space), number(ty)],
        Shape::Array(ty, length) => vec![string("array"), number(ty), number(length)],
        Shape::Vector(ty, length) => vec![string("vector"), number(ty), number(length)],
        Shape::Struct(ref members) => record("struct", members),
        Shape::Union(ref members) => record("union", members),
    }
}

fn argument_operands(argument: &Argument) -> [PragmaOperand; 6] {
    let qualifiers = [
        argument.is_const.then_some("const"),
        argument.is_restrict.then_some("restrict"),
        argument.is_volatile.then_some("volatile"),
    ];
    let qualifiers: Vec<&str> = qualifiers.into_iter().flatten().collect();
    [
        address_space(argument.address_space),
        string(&argument.type_name),
        string(&qualifiers.join(" ")),
        string(argument.element.map_or("", |(ty, _)| ty.name())),
        number(argument.element.map_or(0, |(_, length)| length)),
        number(argument.alignment),
    ]
}

/// The operands of a pragma that are still to be read.
struct Reader<'a>(std::slice::Iter<'a, PragmaOperand>);

impl<'a> Reader<'a> {
    fn string(&mut self) -> Option<&'a str> {
        match self.0.next()? {
            PragmaOperand::String(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    fn number(&mut self) -> Option<u32> {
        let PragmaOperand::Data(Data::Scalar(Type::U64, bytes)) = self.0.next()? else {
            return None;
        };
        let value = u64::from_le_bytes(bytes.as_slice().try_into().ok()?);
        value.try_into().ok()
    }

    fn variable(&mut self) -> Option<VariableId> {
        match self.0.next()? {
            PragmaOperand::Operand(Operand::Variable(id)) => Some(*id),
            _ => None,
        }
    }

    fn address_space(&mut self) -> Option<AddressSpace> {
        let wanted = self.string()?;
        let found = ADDRESS_SPACES.iter().find(|(_, name)| *name == wanted);
        found.map(|&(space, _)| space)
    }

    fn role(&mut self) -> Option<Role> {
        Some(match self.string()? {
            "object" => Role::Object(self.string()?.into(), self.number()?),
            "group_argument" => Role::GroupArgument(self.string()?.into()),
            "buffer_argument" => Role::BufferArgument(self.string()?.into()),
            "barrier_flags" => Role::BarrierFlags,
            "copy_argument" => Role::CopyArgument(self.number().filter(|&it| it < 4)? as u8),
            "copy_event" => Role::CopyEvent,
            "awaited_event" => Role::AwaitedEvent,
            "copied_member" => Role::CopiedMember,
            _ => return None,
        })
    }

    fn source_variable(&mut self) -> Option<SourceVariable> {
        Some(SourceVariable {
            name: self.string()?.into(),
            ty: self.number()?,
            function: self.string()?.into(),
            lines: [self.number()?, self.number()?],
            is_parameter: self.number()? != 0,
        })
    }

    fn source_type(&mut self) -> Option<SourceType> {
        let name = self.string()?.into();
        let bytes = self.number()?;
        let shape = match self.string()? {
            "bool" => Shape::Bool,
            "signed" => Shape::Signed,
            "unsigned" => Shape::Unsigned,
            "float" => Shape::Float,
            "pointer" => Shape::Pointer(self.address_space()?, self.number()?),
            "array" => Shape::Array(self.number()?, self.number()?),
            "vector" => Shape::Vector(self.number()?, self.number()?),
            "struct" => Shape::Struct(self.members()?),
            "union" => Shape::Union(self.members()?),
            _ => Shape::Opaque,
        };
        Some(SourceType { name, bytes, shape })
    }

    fn members(&mut self) -> Option<Vec<Member>> {
        let mut members = Vec::new();
        while self.0.len() > 0 {
            members.push(Member {
                name: self.string()?.into(),
                ty: self.number()?,
                offset: self.number()?,
            });
        }
        Some(members)
    }

    fn argument(&mut self) -> Option<Argument> {
        let address_space = self.address_space()?;
        let type_name = self.string()?.to_owned();
        let qualifiers = self.string()?;
        let has = |qualifier| qualifiers.split(' ').any(|word| word == qualifier);
        let element = Type::from_name(self.string()?);
        let length = self.number()?;
        let alignment = self.number().filter(|bytes| bytes.is_power_of_two())?;
        Some(Argument {
            address_space,
            type_name,
            is_const: has("const"),
            is_restrict: has("restrict"),
            is_volatile: has("volatile"),
            element: element.map(|ty| (ty, length)),
            alignment,
        })
    }

    fn scope(&mut self) -> Option<Scope> {
        let function = self.string()?.into();
        let mut calls = Vec::new();
        while self.0.len() > 0 {
            calls.push(Frame {
                function: self.string()?.into(),
                file: self.string()?.into(),
                line: self.number()?,
                column: self.number()?,
            });
        }
        Some(Scope {
            function,
            inlined_at: calls.into(),
        })
    }
}
