//! Loads and stores, with the operands that tell which work-item caused a fault.

use nyuzi_isa::{Access, Instruction, LINE_BYTES};

use super::Selector;
use crate::codegen::machine::{FaultOperands, Form, MachineInst, SCALAR, VECTOR};
use crate::ir::{LaneLayout, Op, Type, Value};

impl Selector<'_> {
    pub(super) fn fault_operands(
        &self,
        inst: &mut MachineInst,
        lanes: Value,
        first: Option<(Value, LaneLayout)>,
    ) -> FaultOperands {
        let mut keep_alive = |value: Value| {
            self.registers
                .own(value, SCALAR)
                .map(|own| inst.keep_alive(own))
        };
        FaultOperands {
            lanes: keep_alive(lanes),
            first_address: first.and_then(|(first, _)| keep_alive(first)),
            layout: first.map(|(_, layout)| layout).unwrap_or_default(),
        }
    }

    /// An access of a whole line can tell its culprit by any address at the same place in a line. So
    /// it need not compute `first`, if a constant in it has become the instruction's offset.
    fn any_in_line(&self, first: Value, layout: LaneLayout) -> (Value, LaneLayout) {
        let (base, offset) = self.function.base_and_offset(first);
        if layout == LaneLayout::WHOLE_LINE && offset.is_multiple_of(LINE_BYTES.into()) {
            return (base, layout);
        }
        (first, layout)
    }

    pub(super) fn access_memory(&mut self, value: Value) {
        let source = &self.function[value];
        let arg = |index: usize| source.args[index];
        let scalar_access =
            |bytes: u8| [Access::U8, Access::U16, Access::Word][bytes.ilog2() as usize];
        let (access, stored, mask, others) = match source.op {
            Op::ConstantLoad => (Access::Word, None, None, None),
            Op::ScalarLoad(bytes) => (scalar_access(bytes), None, None, None),
            Op::ScalarStore(bytes) => (scalar_access(bytes), Some(arg(1)), None, None),
            Op::LoadReserved => (Access::Sync, None, None, None),
            Op::StoreConditional => (Access::Sync, Some(arg(1)), None, None),
            Op::BlockLoad(_) => (Access::Block, None, Some(arg(1)), Some(arg(2))),
            Op::BlockStore(_) => (Access::Block, Some(arg(2)), Some(arg(1)), None),
            Op::Gather => (Access::Gather, None, Some(arg(1)), None),
            Op::Scatter => (Access::Gather, Some(arg(1)), Some(arg(2)), None),
            op => unreachable!("{op:?} is not lowered"),
        };
        let mask = mask.filter(|&mask| self.function.as_constant(mask) != Some(Type::Bool.ones()));
        let others = others.filter(|&others| self.function[others].op != Op::Undefined);
        let split = self
            .function
            .with_constant(arg(0), Op::Add)
            .map(|(base, offset)| (base, offset as i32));
        let fits = |&(_, offset): &(Value, i32)| Instruction::fits_offset(offset, mask.is_some());
        let (base, offset) = split.filter(fits).unwrap_or((arg(0), 0));

        let mut inst = self.inst(Form::Undefined, source.op.effect());
        let r = &mut self.registers;
        let base = inst.read(r.get(
            base,
            if access == Access::Gather {
                VECTOR
            } else {
                SCALAR
            },
        ));
        let mask = mask.map(|mask| inst.read_scalar(r.scalar(mask)));
        let template = if let (Some(stored), Access::Sync) = (stored, access) {
            // The outcome replaces the value in its register.
            let stored = r.scalar(stored);
            Instruction::store(
                access,
                inst.write(r.define(value), Some(stored)),
                base,
                offset,
            )
        } else if let Some(stored) = stored {
            let data = inst.read(r.get(stored, if access.is_vector() { VECTOR } else { SCALAR }));
            Instruction::store(access, data, base, offset)
        } else {
            let others = others.map(|others| r.vector(others));
            Instruction::load(access, inst.write(r.define(value), others), base, offset)
        };
        inst.form = Form::Template(template.masked(mask));
        inst.fault = Some(match source.op {
            Op::ScalarLoad(_) | Op::LoadReserved => self.fault_operands(&mut inst, arg(1), None),
            Op::ScalarStore(_) | Op::StoreConditional => {
                self.fault_operands(&mut inst, arg(2), None)
            }
            Op::BlockLoad(layout) | Op::BlockStore(layout) => {
                let first = self.any_in_line(arg(4), layout);
                self.fault_operands(&mut inst, arg(3), Some(first))
            }
            _ => FaultOperands::default(),
        });
        self.registers.push(inst);
    }
}
