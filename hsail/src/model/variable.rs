//! Variables and their initial values.

use super::{Allocation, Image, Linkage, Sampler, Segment, Type};

/// A variable, formal argument or fbarrier.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    /// The name, with its `&` or `%`. An argument of a signature may have none.
    pub name: String,
    /// Whether this is an fbarrier, which is described as a `u64` in the group segment.
    pub is_fbarrier: bool,
    /// Where it lives.
    pub segment: Segment,
    /// The type, or that of the elements of an array.
    pub ty: Type,
    /// The length of an array. `Some(0)` is `[]`: in a declaration, or a function's last argument.
    pub dim: Option<u64>,
    /// The alignment in bytes, at least that of the type.
    pub alignment: u32,
    /// How far the name is visible.
    pub linkage: Linkage,
    /// Who owns the storage.
    pub allocation: Allocation,
    /// Whether the value never changes.
    pub is_const: bool,
    /// False for `decl`.
    pub is_definition: bool,
    /// The initial value, which fills the variable exactly.
    pub initializer: Option<Data>,
}

impl Variable {
    pub(crate) fn fbarrier(name: String, linkage: Linkage, is_definition: bool) -> Self {
        Self {
            name,
            is_fbarrier: true,
            segment: Segment::Group,
            ty: Type::U64,
            alignment: Type::U64.bytes(),
            linkage,
            allocation: Allocation::Automatic,
            is_definition,
            ..Self::default()
        }
    }

    /// The size in bytes.
    pub fn byte_size(&self) -> u64 {
        self.dim.unwrap_or(1).saturating_mul(self.ty.bytes().into())
    }

    /// The initial value as it lies in memory.
    pub fn initial_bytes(&self) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.initializer.as_ref()?.append_to(&mut bytes);
        Some(bytes)
    }

    /// The images and samplers in the initial value, each with its offset.
    pub fn handles(&self) -> Vec<(u64, &Data)> {
        let mut handles = Vec::new();
        if let Some(data) = &self.initializer {
            data.find_handles(0, &mut handles);
        }
        handles
    }
}

/// A constant of any size, in the form in which it was written.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// One value, little-endian.
    Scalar(Type, Vec<u8>),
    /// `u32[](1, 2)`: the element type and all the bytes.
    Array(Type, Vec<u8>),
    /// `roimg(...)` and its kin.
    Image(Image),
    /// `samp(...)`
    Sampler(Sampler),
    /// An array of images or samplers of the given type.
    Handles(Type, Vec<Data>),
    /// `{a, b}`: values of mixed types, end to end. Aggregates do not nest.
    Aggregate(Vec<Data>),
    /// `align(n)` in an aggregate: zeros up to the next multiple of `n` bytes.
    Align(u32),
}

impl Data {
    /// Image and sampler handles are left zero, as only a loader can make them.
    fn append_to(&self, memory: &mut Vec<u8>) {
        match self {
            Self::Scalar(_, bytes) | Self::Array(_, bytes) => memory.extend_from_slice(bytes),
            Self::Handles(_, parts) | Self::Aggregate(parts) => {
                parts.iter().for_each(|part| part.append_to(memory));
            }
            _ => memory.resize(self.end(memory.len() as u64) as usize, 0),
        }
    }

    fn find_handles<'a>(&'a self, mut offset: u64, handles: &mut Vec<(u64, &'a Self)>) {
        match self {
            Self::Image(_) | Self::Sampler(_) => handles.push((offset, self)),
            Self::Handles(_, parts) | Self::Aggregate(parts) => {
                for part in parts {
                    part.find_handles(offset, handles);
                    offset = part.end(offset);
                }
            }
            _ => {}
        }
    }

    /// The offset just past this value when it is placed at `start`.
    pub(crate) fn end(&self, start: u64) -> u64 {
        match self {
            Self::Scalar(_, bytes) | Self::Array(_, bytes) => start + bytes.len() as u64,
            Self::Image(_) | Self::Sampler(_) => start + u64::from(Type::Samp.bytes()),
            Self::Handles(_, parts) | Self::Aggregate(parts) => {
                parts.iter().fold(start, |offset, part| part.end(offset))
            }
            Self::Align(bytes) => start.next_multiple_of((*bytes).into()),
        }
    }
}
