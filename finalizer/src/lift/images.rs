//! The instructions of the image extension. Handles are tested here, where the line is known, and
//! accesses become calls of [the library](crate::library::images).

use std::mem::offset_of;

use hsail::{Addressing, Data, ImageQuery, Instruction, Opcode, Operand, SamplerQuery, Segment};
use nyuzi_isa::convention::{AccessKind, VariableSlot};

use super::registers::Words;
use super::{Lifted, Lifter, Refusal};
use crate::image_table::{
    DESCRIPTORS, Descriptor, KIND_BITS, MODE_BITS, READABLE, SAMPLER_KEY, WRITABLE, key,
    sampler_handle,
};
use crate::ir::{Abort, ImageAccess, ImageAction, Number, Op, Query, Routine, Type, Val};
use crate::library::images::{Image, Sampler, call, single};
use crate::program::slot_offset;

fn number(ty: hsail::Type) -> Number {
    match ty {
        _ if ty.is_float() => Number::Float,
        _ if ty.is_signed() => Number::Signed,
        _ => Number::Unsigned,
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn lift_image(&self, instruction: &Instruction) -> Lifted {
        match instruction.opcode {
            // Images are ordinary memory.
            Opcode::ImageFence => self.builder.effect(Op::MemoryBarrier, &[]),
            Opcode::QueryImage => self.write_result(instruction, self.query_image(instruction))?,
            Opcode::QuerySampler => {
                let sampler = self.sampler(&instruction.operands[1]);
                let answer = match instruction.image.sampler_query {
                    SamplerQuery::Addressing => sampler.addressing(),
                    SamplerQuery::Coord => sampler.coordinates(),
                    SamplerQuery::Filter => sampler.filter(),
                };
                self.write_result(instruction, Ok(answer))?;
            }
            Opcode::StImage => self.store_in_image(instruction),
            _ => self.read_image(instruction),
        }
        Ok(())
    }

    fn query_image(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let image = self.image(instruction, 0);
        Ok(match instruction.image.image_query {
            ImageQuery::Width => image.size(0),
            ImageQuery::Height => image.size(1),
            ImageQuery::Depth => image.size(2),
            ImageQuery::Array => image.size(image.geometry.dimensions()),
            ImageQuery::ChannelOrder => image.format_codes() & 0xffff,
            ImageQuery::ChannelType => image.format_codes() >> 16,
            ImageQuery::MipLevels => return Err(Refusal::Unsupported),
        })
    }

    fn read_image(&self, instruction: &Instruction) {
        let image = self.image(instruction, READABLE);
        let coordinates = self.coordinates(instruction);
        let mut args = [&[image.descriptor], &coordinates[..]].concat();
        let action = if instruction.opcode == Opcode::RdImage {
            let sampler = self.sampler(&instruction.operands[2]);
            let number = number(instruction.image.coordinate_type);
            self.probe_sample(&image, sampler, &coordinates, number);
            args.push(sampler.0);
            ImageAction::Sample(number)
        } else {
            self.probe_element(&image, &coordinates, AccessKind::Read);
            ImageAction::Load
        };
        let color = call(access(instruction, action), &args);
        for (register, component) in instruction.operands[0].elements().iter().zip(color) {
            self.registers
                .write(register, narrow(component, instruction.ty));
        }
    }

    fn store_in_image(&self, instruction: &Instruction) {
        let image = self.image(instruction, WRITABLE);
        let coordinates = self.coordinates(instruction);
        self.probe_element(&image, &coordinates, AccessKind::Write);
        let mut args = [&[image.descriptor], &coordinates[..]].concat();
        let end = args.len() + 4;
        for component in instruction.operands[0].elements() {
            let component = self.registers.read(component, instruction.ty);
            args.push(widen(component, instruction.ty));
        }
        // A depth is only one component.
        args.resize(end, self.builder.word(0));
        let routine = Routine::Image(access(instruction, ImageAction::Store));
        self.builder.op(Op::Call(routine), Type::Results, &args);
    }

    fn coordinates(&self, instruction: &Instruction) -> Words<'b> {
        let operand = &instruction.operands[instruction.operands.len() - 1];
        (self.registers).read_words(operand, instruction.image.coordinate_type)
    }

    /// Fails the dispatch unless the instruction's handle is that of a living image of its geometry,
    /// with this permission.
    fn image(&self, instruction: &Instruction, permission: u32) -> Image<'b> {
        let b = self.builder;
        let handle = (self.registers).read(&instruction.operands[1], instruction.source_type);
        let slot = b.query(Query::ImageBase) + self.source.program.image_table_slot();
        let table = slot.unary(Op::ConstantLoad, Type::Word);
        let index = handle.low() & (DESCRIPTORS - 1);
        let geometry = instruction.image.geometry;
        let image = Image {
            descriptor: table + index * size_of::<Descriptor>() as u32,
            geometry,
            known: None,
        };
        let kind = handle.high() & (KIND_BITS | permission);
        let is_bad = image.key().ne(handle.high()) | kind.ne(key(0, geometry, permission));
        self.abort_if(is_bad, Abort::BadImage);
        image
    }

    /// Fails the dispatch unless the operand is the handle of a sampler.
    fn sampler(&self, operand: &Operand) -> Sampler<'b> {
        let handle = self.registers.read(operand, hsail::Type::Samp);
        let sampler = Sampler(handle.low().extend_from(MODE_BITS, false));
        let last_addressing = u32::from(Addressing::MirroredRepeat.code());
        let is_bad = handle.high().ne(SAMPLER_KEY) | sampler.addressing().gt(last_addressing);
        self.abort_if(is_bad, Abort::BadSampler);
        sampler
    }

    /// What a load gives if it takes an image or a sampler from a fixed place in a variable of the
    /// program. No kernel can store one there, so it is the same for the whole dispatch.
    pub(super) fn handle_in_variable(&self, load: &Instruction) -> Option<Val<'b>> {
        let b = self.builder;
        let [Operand::Register(_), Operand::Address(address)] = load.operands.as_slice() else {
            return None;
        };
        let is_handle = load.ty.is_image() || load.ty == hsail::Type::Samp;
        if !is_handle || !matches!(load.segment, Segment::Global | Segment::Readonly) {
            return None;
        }
        let program = self.source.program;
        let place = program.resolve(self.owner.sibling(address.variable?));
        let variable = program.variable(place);
        let offset = address.offset;
        let is_fixed = address.register.is_none() && offset.is_multiple_of(8);
        let is_inside = variable.is_definition && offset < variable.byte_size();
        if !is_fixed || !is_inside || variable.ty != load.ty {
            return None;
        }
        let initial = variable.handles().into_iter().find(|it| it.0 == offset);
        if let (true, Some((_, Data::Sampler(sampler)))) = (variable.is_const, initial) {
            return Some(b.constant(Type::Wide, sampler_handle(sampler)));
        }
        let load = |address: Val<'b>| address.unary(Op::ConstantLoad, Type::Word);
        let slot = b.query(Query::ImageBase) + slot_offset(program.slot_index(place)?);
        let start = load(slot + offset_of!(VariableSlot, device_address) as u32) + offset as u32;
        Some(load(start).pair(load(start + 4)))
    }
}

fn access(instruction: &Instruction, action: ImageAction) -> ImageAccess {
    ImageAccess {
        action,
        geometry: instruction.image.geometry,
        component: number(instruction.ty),
    }
}

/// The library's floats are single.
fn narrow(component: Val<'_>, ty: hsail::Type) -> Val<'_> {
    match ty {
        hsail::Type::F16 => single::to_half(component),
        _ => component,
    }
}

fn widen(component: Val<'_>, ty: hsail::Type) -> Val<'_> {
    match ty {
        hsail::Type::F16 => single::from_half(component & 0xffff),
        _ => component,
    }
}
