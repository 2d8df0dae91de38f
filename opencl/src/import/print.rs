//! The kernel's half of `printf`, which adds a record to the [buffer](crate::printf).

use hsail::build::{self, Mnemonic};
use hsail::source_info::Fact;
use hsail::{
    AtomicOperation, MemoryOrder, MemoryScope, Opcode, Rounding, Segment, Type, Variable,
    VariableId,
};

use super::Importer;
use super::convert::resize_float;
use super::value::Part;
use crate::code::{Operand, Val};
use crate::error::Result;
use crate::printf::{BUFFER, CAPACITY};
use crate::reader::{Id, Scalar};

/// An operation on the count of doublewords in use, with which the buffer begins.
fn on_count(opcode: Opcode, operation: AtomicOperation, ty: Type) -> Mnemonic {
    Mnemonic::new(opcode, ty)
        .operation(operation)
        .segment(Segment::Global)
        .ordering(MemoryOrder::Relaxed, MemoryScope::Agent)
}

impl<'c> Importer<'c> {
    /// Gives 0, or -1 if the buffer is full.
    pub(super) fn print(&self, operands: &[Id]) -> Result<Val<'c>> {
        let code = self.code;
        let doubleword = |part: Part<'c>| match part.scalar {
            Scalar::Float(_) => resize_float(part.val, Type::F64, Rounding::None),
            _ => part.signed().resize(Type::S64),
        };
        let parts = self
            .all_values(operands)?
            .into_iter()
            .flat_map(|it| it.parts);
        let mut record: Vec<_> = parts.map(doubleword).collect();
        let length = code.constant(Type::U32, record.len() as u64 + 1);
        record.insert(0, length.resize(Type::U64));

        let buffer = self.printf_buffer();
        let count = Operand::variable(buffer, 0);
        let reserve = on_count(Opcode::Atomic, AtomicOperation::Add, Type::U32);
        let start =
            code.compute_with_effect(Type::U32, reserve, vec![count.clone(), length.into()]);
        let is_lost = (start + length).gt(CAPACITY);
        let offset = (start << 3).resize(Type::U64);
        code.when(!is_lost, || {
            for (index, value) in (1..).zip(record) {
                let store = Mnemonic::new(Opcode::St, Type::U64).segment(Segment::Global);
                let address = offset.address_in(buffer, 8 * index);
                code.perform(store.alignment(8), vec![value.into(), address]);
            }
        });
        // The count stays beyond the end, but never so far that it wraps around.
        code.when(is_lost, || {
            let store = on_count(Opcode::AtomicNoRet, AtomicOperation::St, Type::B32);
            code.perform(store, vec![count, length.number(CAPACITY + 1).into()]);
        });
        Ok(is_lost.select(start.number(-1), 0))
    }

    fn printf_buffer(&self) -> VariableId {
        self.code.output().table(BUFFER, |module| {
            let buffer = module.add_variable(Variable {
                dim: Some(u64::from(CAPACITY) + 1),
                ..build::variable(BUFFER, Segment::Global, Type::U64)
            });
            module.add_fact(&Fact::PrintfBuffer(buffer));
            buffer
        })
    }
}
