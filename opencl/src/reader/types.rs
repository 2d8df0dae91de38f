//! Types, laid out as OpenCL C has them.

use spirv::{Decoration, Op, StorageClass};

use super::{Handle, Id, Instruction, Module};
use crate::error::Result;

const MAX_DEPTH: u32 = 64;
const MAX_BYTES: u64 = 1 << 40;
/// The most parts of a value that is held in registers.
const MAX_PARTS: u64 = 1 << 14;

/// What one register holds. Pointers and handles are integers of 64 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Integer(u32),
    Float(u32),
}

impl Scalar {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Integer(bits) | Self::Float(bits) => bits,
        }
    }

    pub(crate) fn bytes(self) -> u64 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    /// The type in which it lies in memory.
    pub(crate) fn stored_type(self) -> hsail::Type {
        match (self, self.bytes()) {
            (Self::Float(_), _) | (_, 4 | 8) => self.holder(),
            (_, 2) => hsail::Type::U16,
            _ => hsail::Type::U8,
        }
    }

    /// The type of its register.
    pub(crate) fn holder(self) -> hsail::Type {
        use hsail::Type::*;
        match self {
            Self::Bool => B1,
            Self::Integer(..=32) => U32,
            Self::Integer(_) => U64,
            Self::Float(16) => F16,
            Self::Float(32) => F32,
            Self::Float(_) => F64,
        }
    }
}

pub(crate) enum Kind {
    Scalar(Scalar),
    /// The type that it points to may be defined later.
    Pointer(StorageClass, Id),
    /// The type of the elements, and their number.
    Vector(Id, u64),
    Array(Id, u64),
    /// The type and offset of each member. `void` is a struct with none.
    Struct(Vec<(Id, u64)>),
}

pub(crate) struct Type {
    pub(crate) kind: Kind,
    pub(crate) bytes: u64,
    pub(crate) alignment: u64,
    /// Its scalars.
    pub(crate) parts: u64,
    /// The same with its aggregates, which may be empty.
    weight: u64,
    depth: u32,
}

impl Type {
    fn leaf(kind: Kind, bytes: u64) -> Self {
        Self {
            kind,
            bytes,
            alignment: bytes.max(1),
            parts: bytes.min(1),
            weight: 1,
            depth: 1,
        }
    }

    fn scalar(scalar: Scalar) -> Self {
        Self::leaf(Kind::Scalar(scalar), scalar.bytes())
    }
}

impl Module<'_> {
    pub(crate) fn ty(&self, id: Id) -> Result<&Type> {
        let ty = self
            .types
            .get(&id)
            .ok_or_else(|| invalid!("%{id} is no type"))?;
        ty.as_ref().map_err(Clone::clone)
    }

    /// The storage class of a pointer type, and the type that it points to.
    pub(crate) fn pointer(&self, id: Id) -> Result<(StorageClass, Id)> {
        match self.ty(id)?.kind {
            Kind::Pointer(class, target) => Ok((class, target)),
            _ => Err(invalid!("%{id} is no pointer type")),
        }
    }

    /// The type and the offset of an element or member.
    pub(crate) fn member(&self, id: Id, index: u64) -> Result<(Id, u64)> {
        let member = match &self.ty(id)?.kind {
            &(Kind::Vector(element, count) | Kind::Array(element, count)) if index < count => {
                Some((element, index * self.ty(element)?.bytes))
            }
            Kind::Struct(members) => members.get(index as usize).copied(),
            _ => None,
        };
        member.ok_or_else(|| invalid!("type %{id} has no member {index}"))
    }

    /// The scalars of a type, each with its offset.
    pub(crate) fn parts(&self, id: Id) -> Result<Vec<(Scalar, u64)>> {
        if self.ty(id)?.weight > MAX_PARTS {
            return Err(unsupported!("a value of over {MAX_PARTS} parts"));
        }
        let mut parts = Vec::new();
        self.collect_parts(id, 0, &mut parts)?;
        Ok(parts)
    }

    fn collect_parts(&self, id: Id, start: u64, parts: &mut Vec<(Scalar, u64)>) -> Result {
        let count = match self.ty(id)?.kind {
            Kind::Scalar(scalar) => {
                parts.push((scalar, start));
                0
            }
            Kind::Pointer(..) => {
                parts.push((Scalar::Integer(64), start));
                0
            }
            Kind::Vector(_, count) | Kind::Array(_, count) => count,
            Kind::Struct(ref members) => members.len() as u64,
        };
        for index in 0..count {
            let (member, offset) = self.member(id, index)?;
            self.collect_parts(member, start + offset, parts)?;
        }
        Ok(())
    }

    /// Does nothing for an instruction that declares no type.
    pub(super) fn declare_type(&mut self, instruction: Instruction) -> Result {
        let Some(ty) = self.read_type(instruction).transpose() else {
            return Ok(());
        };
        let [id] = instruction.take()?;
        // Only a pointer that was announced is defined again, which changes no layout.
        let is_pointer = |ty: &Result<Type>| {
            matches!(
                ty,
                Ok(Type {
                    kind: Kind::Pointer(..),
                    ..
                })
            )
        };
        if self
            .types
            .get(&id)
            .is_some_and(|old| !is_pointer(old) || !is_pointer(&ty))
        {
            return Err(invalid!("%{id} is defined twice"));
        }
        self.types.insert(id, ty);
        Ok(())
    }

    fn read_type(&mut self, instruction: Instruction) -> Result<Option<Type>> {
        let pointer = |class: u32, target: Id| {
            let class = StorageClass::from_u32(class);
            let class = class.ok_or_else(|| invalid!("a pointer has no storage class"));
            class.map(|class| Type::leaf(Kind::Pointer(class, target), 8))
        };
        let ty = match (instruction.op, instruction.from(1)) {
            (Op::TypeVoid | Op::TypeOpaque, _) => Type::leaf(Kind::Struct(Vec::new()), 0),
            (Op::TypeBool, _) => Type::scalar(Scalar::Bool),
            (Op::TypeInt, &[bits @ 1..=64, ..]) => Type::scalar(Scalar::Integer(bits)),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Type::scalar(Scalar::Float(bits)),
            (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => {
                return Err(unsupported!("numbers of {bits} bits"));
            }
            (
                Op::TypeEvent
                | Op::TypePipe
                | Op::TypeQueue
                | Op::TypeDeviceEvent
                | Op::TypeReserveId,
                _,
            ) => Type::scalar(Scalar::Integer(64)),
            (Op::TypeImage, _) => self.handle_type(instruction, Handle::of_image(instruction)?)?,
            (Op::TypeSampler, _) => self.handle_type(instruction, Handle::SAMPLER)?,
            // An image and a sampler, whose handles are alike.
            (Op::TypeSampledImage, &[image]) => self.repeated(Kind::Array(image, 2), image, 2)?,
            (Op::TypePointer, &[class, target]) => pointer(class, target)?,
            (Op::TypeForwardPointer, &[class]) => pointer(class, 0)?,
            (Op::TypeVector, &[element, count @ 1..=64])
                if matches!(self.ty(element)?.kind, Kind::Scalar(_)) =>
            {
                let vector =
                    self.repeated(Kind::Vector(element, count.into()), element, count.into())?;
                let bytes = vector.bytes.next_power_of_two();
                Type {
                    bytes,
                    alignment: bytes,
                    ..vector
                }
            }
            (Op::TypeArray, &[element, length]) => {
                let count = self.number(length)?;
                self.repeated(Kind::Array(element, count), element, count)?
            }
            (Op::TypeStruct, members) => self.structure(instruction.take::<1>()?[0], members)?,
            _ => return Ok(None),
        };
        if ty.bytes > MAX_BYTES || ty.depth > MAX_DEPTH {
            return Err(unsupported!(
                "a type of over 2^40 bytes or {MAX_DEPTH} levels"
            ));
        }
        Ok(Some(ty))
    }

    fn handle_type(&mut self, declaration: Instruction, handle: Handle) -> Result<Type> {
        self.handles.insert(declaration.take::<1>()?[0], handle);
        Ok(Type::scalar(Scalar::Integer(64)))
    }

    fn repeated(&self, kind: Kind, element: Id, count: u64) -> Result<Type> {
        let element = self.ty(element)?;
        Ok(Type {
            kind,
            bytes: element.bytes.saturating_mul(count),
            alignment: element.alignment,
            parts: element.parts.saturating_mul(count),
            weight: element.weight.saturating_mul(count).saturating_add(1),
            depth: element.depth + 1,
        })
    }

    fn structure(&self, id: Id, members: &[Id]) -> Result<Type> {
        let is_packed = self.decoration(id, Decoration::CPacked).is_some();
        let mut whole = Type::leaf(Kind::Struct(Vec::new()), 0);
        let mut placed = Vec::new();
        for &id in members {
            let member = self.ty(id)?;
            let alignment = if is_packed { 1 } else { member.alignment };
            let offset = whole.bytes.next_multiple_of(alignment);
            placed.push((id, offset));
            whole.bytes = offset + member.bytes;
            whole.alignment = whole.alignment.max(alignment);
            whole.parts += member.parts;
            whole.weight = whole.weight.saturating_add(member.weight);
            whole.depth = whole.depth.max(member.depth + 1);
        }
        whole.bytes = whole.bytes.next_multiple_of(whole.alignment);
        Ok(Type {
            kind: Kind::Struct(placed),
            ..whole
        })
    }
}
