//! Both sides of a real call. Arguments and results move between `arg` variables and registers.

use hsail::{Segment, VariableId};

use super::{Lifted, Lifter, Refusal};
use crate::ir::{Access, Op, Routine, Type, Val};
use crate::program::ExecutableRef;

impl<'b> Lifter<'b> {
    /// `outputs` and `inputs` are the caller's own variables.
    pub(super) fn call_routine(
        &self,
        routine: Routine,
        outputs: &[VariableId],
        inputs: &[VariableId],
    ) {
        let results = self.builder.call(routine, &self.load_variables(inputs));
        self.store_variables(outputs, results);
    }

    /// A function that is only declared may be a custom instruction.
    pub(super) fn call_unit(
        &self,
        function: ExecutableRef,
        outputs: &[VariableId],
        inputs: &[VariableId],
    ) -> Lifted {
        let name = &self.source.program.executable(function).name;
        let mut opcodes = self.source.options.custom_opcodes.iter();
        let Some(opcode) = opcodes.find(|it| it.name == name[1..]) else {
            return Err(Refusal::Because(format!(
                "calls {name}, which no module defines"
            )));
        };
        let is_word = |&id: &VariableId| {
            self.source
                .program
                .variable(self.owner.sibling(id))
                .byte_size()
                == 4
        };
        let operands = usize::from(opcode.operands);
        if (outputs.len(), inputs.len()) != (1, operands)
            || !outputs.iter().chain(inputs).all(is_word)
        {
            return Err(Refusal::Because(format!(
                "calls {name}, whose unit takes {operands} of 32 bits and gives one; declare it so"
            )));
        }
        let words = self.load_variables(inputs);
        let result = self.builder.op(Op::Custom(opcode.code), Type::Word, &words);
        self.store_variables(outputs, [result].into_iter());
        Ok(())
    }

    /// Lifts the function as the body of a routine.
    pub(super) fn lift_as_routine(&self, function: ExecutableRef) -> Result<(), crate::Error> {
        let definition = self.source.program.executable(function);
        self.store_variables(&definition.inputs, self.builder.inputs());
        self.lift_body()?;
        self.builder
            .set_outputs(self.load_variables(&definition.outputs));
        Ok(())
    }

    /// The private offset and the size of each word of the variables, or of their one smaller piece.
    fn pieces(&self, variables: &[VariableId]) -> Vec<(Val<'b>, Access)> {
        let mut pieces = Vec::new();
        for &id in variables {
            let size = self
                .source
                .program
                .variable(self.owner.sibling(id))
                .byte_size() as u32;
            let bytes = size.min(4) as u8;
            let access = Access::aligned(bytes);
            let start = self.offset_in_frame(id);
            pieces.extend((0..size).step_by(4).map(|offset| (start + offset, access)));
        }
        pieces
    }

    fn load_variables(&self, variables: &[VariableId]) -> Vec<Val<'b>> {
        let pieces = self.pieces(variables).into_iter();
        let load = |(offset, access)| self.load_from_frame(Segment::Arg, offset, access);
        pieces.map(load).collect()
    }

    fn store_variables(&self, variables: &[VariableId], words: impl Iterator<Item = Val<'b>>) {
        for ((offset, access), word) in self.pieces(variables).into_iter().zip(words) {
            self.store_in_frame(Segment::Arg, offset, access, word);
        }
    }
}
