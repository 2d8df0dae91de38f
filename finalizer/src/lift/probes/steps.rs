//! Tells the debugger of lines, variables and stored values.

use hsail::source_info::Location;
use hsail::{Address, Instruction, Opcode, Operand, Segment, VariableId};
use nyuzi_isa::convention::site::Action;
use nyuzi_isa::convention::{AccessKind, Space};
use rustc_hash::FxHashSet;

use super::accesses::{access_of, space_of};
use crate::ir::Val;
use crate::lift::Lifter;

impl<'b> Lifter<'b> {
    pub(super) fn note_line(&self, location: &Location) {
        let mut line = location.clone();
        line.frame.column = 0;
        if self.body_probes.last_line.replace(Some(line.clone())) != Some(line) {
            self.body_probes.begins_line.set(true);
        }
    }

    pub(super) fn show_line(&self) {
        let probes = &self.body_probes;
        // Without a `loc`, each instruction is a line.
        let is_hsail = !self.kernel_has_locs && probes.last_line.borrow().is_none();
        if !probes.is_in_prologue.get() && (probes.begins_line.take() || is_hsail) {
            self.probe(Action::Line, None);
        }
    }

    /// The variable's address in its segment, unless no instruction has made it need one.
    pub(super) fn address_of_variable(&self, id: VariableId) -> Option<Val<'b>> {
        let address = Address {
            variable: Some(id),
            register: None,
            offset: 0,
        };
        let segment = self.source.program.variable(self.owner.sibling(id)).segment;
        self.segment_address(&address, segment).ok()
    }

    pub(super) fn show_variable(&self, id: VariableId) {
        let place = self.source.program.resolve(self.owner.sibling(id));
        if let Some(address) = self.address_of_variable(id) {
            let variable = Action::Variable {
                module: place.module as u32,
                index: place.id.index() as u32,
                space: space_of(self.source.program.variable(place).segment),
            };
            self.probe(variable, Some(address));
        }
    }

    /// Shows the variables that the body uses and does not declare as its source does.
    pub(super) fn show_named_variables(&self) {
        let program = self.source.program;
        if self.owner == self.source.kernel {
            self.probe(Action::GroupBase, Some(self.segment_base(Segment::Group)));
        }
        let operands = program.instructions(self.owner).flat_map(|it| &it.operands);
        let named = operands.filter_map(|operand| match operand {
            Operand::Address(address) => address.variable,
            _ => None,
        });
        let inputs = program.executable(self.owner).inputs.iter().copied();
        let mut seen = FxHashSet::default();
        for id in inputs.chain(named).filter(|&id| seen.insert(id)) {
            match program.variable(self.owner.sibling(id)).segment {
                Segment::Arg | Segment::Spill => {}
                Segment::Private | Segment::Kernarg if self.body_probes.is_unoptimised => {}
                _ => self.show_variable(id),
            }
        }
    }

    /// The address that an instruction writes to, which its result may overwrite.
    pub(super) fn written_address(&self, instruction: &Instruction) -> Option<Val<'b>> {
        let (access, address) = access_of(instruction)?;
        let is_hidden = matches!(instruction.segment, Segment::Arg | Segment::Spill);
        let is_shown = access.kind != AccessKind::Read && !is_hidden;
        is_shown.then(|| self.segment_address(address, instruction.segment).ok())?
    }

    /// Comes after the instruction, so that a watch sees the new value.
    pub(super) fn show_stored(&self, instruction: &Instruction, at: Val<'b>) {
        let bytes = access_of(instruction).map_or(0, |(access, _)| access.bytes);
        self.in_each_space(instruction.segment, at, |space, at| {
            // The debugger keeps its own copy of private memory, which may live in registers.
            let has_data = space == Space::Private && instruction.opcode == Opcode::St;
            let data = if has_data {
                self.data_of(instruction)
            } else {
                Vec::new()
            };
            self.exchange(
                Action::Stored(space, bytes),
                self.builder.truth(true),
                Some(at),
                &data,
                &[],
            );
        });
    }
}
