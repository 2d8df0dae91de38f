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
//! ```
//!
//! A version may gain kinds of fact, and a fact of fixed length may gain operands at its end. So a
//! reader skips what it does not know, as it does any other tool's pragma.

use super::{AddressSpace, Argument, Fact, Frame, Scope};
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

fn argument_operands(argument: &Argument) -> [PragmaOperand; 6] {
    let mut spaces = ADDRESS_SPACES.iter();
    let space = spaces.find(|(space, _)| *space == argument.address_space);
    let qualifiers = [
        argument.is_const.then_some("const"),
        argument.is_restrict.then_some("restrict"),
        argument.is_volatile.then_some("volatile"),
    ];
    let qualifiers: Vec<&str> = qualifiers.into_iter().flatten().collect();
    [
        string(space.map_or("", |(_, name)| name)),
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

    fn argument(&mut self) -> Option<Argument> {
        let space = self.string()?;
        let &(address_space, _) = ADDRESS_SPACES.iter().find(|(_, name)| *name == space)?;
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
