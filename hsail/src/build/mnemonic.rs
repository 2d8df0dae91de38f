//! An opcode with its types and modifiers.

use crate::table::form;
use crate::{
    AtomicOperation, Compare, ImageModifiers, Instruction, MemoryOrder, MemoryScope, Opcode,
    Rounding, Segment, Type,
};

/// An instruction without operands. A modifier that is not set has the value that HSAIL implies.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mnemonic(Instruction);

impl Mnemonic {
    /// `OPCODE_TYPE`
    pub fn new(opcode: Opcode, ty: Type) -> Self {
        Self(Instruction {
            opcode,
            ty,
            ..Instruction::default()
        })
    }

    /// An opcode that has no type, or only one.
    pub fn bare(opcode: Opcode) -> Self {
        Self::new(opcode, form(opcode).types.first())
    }

    /// Sets the type of the sources, where that differs from the result's.
    pub fn source_type(mut self, ty: Type) -> Self {
        self.0.source_type = ty;
        self
    }

    /// Sets the segment that it accesses.
    pub fn segment(mut self, segment: Segment) -> Self {
        self.0.segment = segment;
        self
    }

    /// Sets the alignment in bytes of a load or store.
    pub fn alignment(mut self, bytes: u32) -> Self {
        self.0.alignment = bytes;
        self
    }

    /// Sets the rounding mode, unless that is [`Rounding::None`].
    pub fn rounding(mut self, rounding: Rounding) -> Self {
        self.0.rounding = rounding;
        self
    }

    /// Sets the relation of a `cmp`.
    pub fn compare(mut self, relation: Compare) -> Self {
        self.0.compare = relation;
        self
    }

    /// Sets the operation of an atomic instruction.
    pub fn operation(mut self, operation: AtomicOperation) -> Self {
        self.0.operation = operation;
        self
    }

    /// Sets the memory order and scope of an atomic instruction or a fence.
    pub fn ordering(mut self, order: MemoryOrder, scope: MemoryScope) -> Self {
        self.0.order = order;
        self.0.scope = scope;
        self
    }

    /// Sets the modifiers of an instruction on images.
    pub fn image(mut self, modifiers: ImageModifiers) -> Self {
        self.0.image = modifiers;
        self
    }

    /// The instruction, with its implied modifiers and no operands yet.
    pub(super) fn into_instruction(self) -> Instruction {
        let mut instruction = self.0;
        for &field in form(instruction.opcode).format.fields() {
            if field.code(&instruction) == 0 {
                let implied = field.implied(&instruction);
                field.set(&mut instruction, implied);
            }
        }
        instruction
    }
}
