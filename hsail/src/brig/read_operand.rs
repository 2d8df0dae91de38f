//! Reads operands. Each kind may hold only simpler kinds, so offsets cannot form a cycle.

use super::container::{Cursor, Entry, Result};
use super::kind;
use super::read::{Reader, Target, array_type};
use crate::model::*;
use crate::table::alignment_from_code;

impl<'a> Reader<'a> {
    fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.budget.get().checked_sub(bytes);
        self.budget.set(left.ok_or(
            "its entries share so much data that the module would exceed the limit on size",
        )?);
        Ok(())
    }

    /// The string whose offset comes next.
    pub(super) fn bytes(&self, fields: &mut Cursor) -> Result<&'a [u8]> {
        let bytes = self.data.string(fields.u32()?)?;
        self.spend(bytes.len())?;
        Ok(bytes)
    }

    /// Reads each offset of the list whose own offset comes next.
    fn offsets<T>(
        &self,
        fields: &mut Cursor,
        element: impl Fn(u32) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (offsets, rest) = self.data.string(fields.u32()?)?.as_chunks();
        ensure!(rest.is_empty(), "a list of offsets is cut short");
        self.spend(offsets.len().saturating_mul(size_of::<T>()))?;
        let mut elements = Vec::with_capacity(offsets.len());
        for &offset in offsets {
            elements.push(element(u32::from_le_bytes(offset))?);
        }
        Ok(elements)
    }

    /// Reads the operands of the list whose offset comes next.
    pub(super) fn list<T>(
        &self,
        fields: &mut Cursor,
        read: impl Fn(Entry<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.offsets(fields, |offset| read(self.operands.entry(offset)?))
    }

    pub(super) fn optional_operand<T>(
        &self,
        fields: &mut Cursor,
        read: impl Fn(Entry<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        match fields.u32()? {
            0 => Ok(None),
            offset => read(self.operands.entry(offset)?).map(Some),
        }
    }

    fn target(&self, offset: u32) -> Result<Target> {
        match self.targets.get(&offset) {
            Some(Target::Label(owner, _))
                if self.open.as_ref().is_none_or(|open| open.id != *owner) =>
            {
                Err("an operand refers to a label of another body".to_owned())
            }
            Some(&target) => Ok(target),
            None => Err(format!(
                "an operand refers to offset {offset} of hsa_code, where no symbol is"
            )),
        }
    }

    fn reference(&self, offset: u32) -> Result<Operand> {
        match self.target(offset)? {
            Target::Variable(id) => Ok(Operand::Variable(id)),
            Target::Executable(id) => Ok(Operand::Executable(id)),
            Target::Label(_, id) => Ok(Operand::Label(id)),
            Target::Module => Err("only a pragma can refer to the module".to_owned()),
        }
    }

    pub(super) fn operand(&self, entry: Entry) -> Result<Operand> {
        let mut fields = entry.fields;
        match entry.kind {
            kind::ADDRESS => self.address(&mut fields).map(Operand::Address),
            kind::CODE_REF => self.reference(fields.u32()?),
            kind::CODE_LIST => self.references(&mut fields),
            kind::OPERAND_LIST => {
                let elements = self.list(&mut fields, |it| self.value(it))?;
                ensure!(
                    (2..=4).contains(&elements.len()),
                    "a vector has {} elements",
                    elements.len()
                );
                Ok(Operand::Vector(elements))
            }
            _ => self.value(entry),
        }
    }

    fn value(&self, mut entry: Entry) -> Result<Operand> {
        match entry.kind {
            kind::WAVE_SIZE => Ok(Operand::WaveSize),
            kind::CONSTANT_BYTES => match self.typed_bytes(&mut entry.fields)? {
                (ty, false, bytes) => Ok(Operand::Constant(Constant::from_bytes(ty, bytes))),
                _ => Err("an array cannot be an operand".to_owned()),
            },
            _ => register(entry).map(Operand::Register),
        }
    }

    fn address(&self, fields: &mut Cursor) -> Result<Address> {
        let variable = match fields.u32()? {
            0 => None,
            offset => match self.target(offset)? {
                Target::Variable(id) => Some(id),
                _ => return Err("an address names something other than a variable".to_owned()),
            },
        };
        Ok(Address {
            variable,
            register: self.optional_operand(fields, register)?,
            offset: fields.u64()?,
        })
    }

    fn references(&self, fields: &mut Cursor) -> Result<Operand> {
        let all = self.offsets(fields, |offset| self.reference(offset))?;
        fn gather<T: Copy>(all: &[Operand], ids: fn(&Operand) -> &[T]) -> Result<Vec<T>> {
            let gathered: Vec<T> = all.iter().flat_map(ids).copied().collect();
            ensure!(
                gathered.len() == all.len(),
                "a list mixes different kinds of symbol"
            );
            Ok(gathered)
        }
        match all.first() {
            Some(Operand::Label(_)) => gather(&all, Operand::labels).map(Operand::Labels),
            Some(Operand::Executable(_)) => {
                gather(&all, Operand::executables).map(Operand::Executables)
            }
            _ => gather(&all, Operand::variables).map(Operand::Variables),
        }
    }

    pub(super) fn pragma_operand(&self, entry: Entry) -> Result<PragmaOperand> {
        let mut fields = entry.fields;
        match entry.kind {
            kind::STRING => Ok(PragmaOperand::String(self.bytes(&mut fields)?.to_vec())),
            kind::CODE_REF if matches!(self.target(fields.u32()?)?, Target::Module) => {
                Ok(PragmaOperand::Module)
            }
            kind::CODE_REF | kind::REGISTER | kind::WAVE_SIZE => {
                self.operand(entry).map(PragmaOperand::Operand)
            }
            _ => self.constant_data(entry).map(PragmaOperand::Data),
        }
    }

    /// A type, whether it is an array, and bytes that make up whole values of it.
    fn typed_bytes(&self, fields: &mut Cursor) -> Result<(Type, bool, &'a [u8])> {
        let (ty, is_array) = array_type(fields)?;
        ensure!(
            ty != Type::None && !ty.is_bits() && !ty.needs_images(),
            "a constant cannot have the type {}",
            ty.code()
        );
        fields.reserved(2)?;
        let bytes = self.bytes(fields)?;
        let size = ty.bytes() as usize;
        let fits = bytes.len() == size || is_array && !bytes.is_empty() && bytes.len() % size == 0;
        ensure!(
            fits,
            "a constant of type {ty} cannot have {} bytes",
            bytes.len()
        );
        Ok((ty, is_array, bytes))
    }

    pub(super) fn constant_data(&self, entry: Entry) -> Result<Data> {
        let mut fields = entry.fields;
        if entry.kind != kind::CONSTANT_LIST || fields.u16()? != Type::None.code() {
            return self.typed_data(entry);
        }
        fields.reserved(2)?;
        self.list(&mut fields, |it| self.aggregate_element(it))
            .map(Data::Aggregate)
    }

    fn aggregate_element(&self, mut entry: Entry) -> Result<Data> {
        if entry.kind != kind::ALIGN {
            return self.typed_data(entry);
        }
        let alignment = entry.fields.coded("alignment", alignment_from_code)?;
        self.spend(alignment as usize)?;
        Ok(Data::Align(alignment))
    }

    fn typed_data(&self, entry: Entry) -> Result<Data> {
        let mut fields = entry.fields;
        if entry.kind == kind::CONSTANT_BYTES {
            let (ty, is_array, bytes) = self.typed_bytes(&mut fields)?;
            return Ok(if is_array { Data::Array } else { Data::Scalar }(
                ty,
                bytes.to_vec(),
            ));
        }
        match (entry.kind, array_type(&mut fields)?) {
            (kind::CONSTANT_LIST, (ty, true)) => {
                fields.reserved(2)?;
                Ok(Data::Handles(
                    ty,
                    self.list(&mut fields, |it| handle(it, ty))?,
                ))
            }
            (_, (ty, _)) => handle(entry, ty),
        }
    }
}

fn register(
    Entry {
        kind, mut fields, ..
    }: Entry,
) -> Result<Register> {
    ensure!(
        kind == kind::REGISTER,
        "an operand of kind {kind:#x} cannot stand here"
    );
    let kind =
        super::container::decode(fields.u16()?, "kind of register", RegisterKind::from_code)?;
    Ok(Register {
        kind,
        number: fields.u16()?,
    })
}

/// An image or sampler of type `ty`.
fn handle(
    Entry {
        kind, mut fields, ..
    }: Entry,
    ty: Type,
) -> Result<Data> {
    ensure!(fields.u16()? == ty.code(), "a constant has the wrong type");
    match kind {
        kind::CONSTANT_SAMPLER if ty == Type::Samp => Ok(Data::Sampler(Sampler {
            coordinates: fields.coded("kind of coordinates", Coordinates::from_code)?,
            filter: fields.coded("filter", Filter::from_code)?,
            addressing: fields.coded("addressing mode", Addressing::from_code)?,
        })),
        kind::CONSTANT_IMAGE if ty.is_image() => {
            let geometry = fields.coded("geometry", Geometry::from_code)?;
            let channel_order = fields.coded("channel order", ChannelOrder::from_code)?;
            let channel_type = fields.coded("channel type", ChannelType::from_code)?;
            fields.reserved(3)?;
            let extents = [fields.u64()?, fields.u64()?, fields.u64()?, fields.u64()?];
            Ok(Data::Image(Image {
                ty,
                geometry,
                channel_order,
                channel_type,
                extents,
            }))
        }
        _ => Err(format!(
            "an operand of kind {kind:#x} is not a constant that can stand here"
        )),
    }
}
