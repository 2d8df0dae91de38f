//! Where a kernel's arguments and its group and private variables lie.

use hsail::{Instruction, Opcode, Operand, Segment, Statement, VariableId};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{MAX_GROUP_BYTES, MAX_PRIVATE_BYTES, SEGMENT_ALIGNMENT};
use rustc_hash::FxHashMap;

use crate::program::{ExecutableRef, InModule, Program, VariableRef};

const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// The size and alignment of a segment.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) bytes: u32,
    pub(crate) alignment: u32,
}

pub(crate) struct Segments {
    offsets: FxHashMap<VariableRef, u32>,
    pub(crate) kernarg: Extent,
    pub(crate) group: Extent,
    /// Also holds the spill and arg segments.
    pub(crate) private: Extent,
    /// Whether the work-items' private words alternate, which makes most accesses block accesses.
    /// Otherwise each work-item has its bytes in a row, as flat and unaligned accesses need them.
    pub(crate) is_interleaved: bool,
}

impl Segments {
    pub(crate) fn of(program: &Program<'_>, kernel: ExecutableRef) -> Result<Self, String> {
        let empty = |alignment| Extent {
            bytes: 0,
            alignment,
        };
        let mut segments = Self {
            offsets: FxHashMap::default(),
            kernarg: empty(16),
            group: empty(1),
            private: empty(4),
            is_interleaved: true,
        };
        segments.place_variables_of(program, kernel)?;
        segments.kernarg.bytes = segments.kernarg.bytes.next_multiple_of(16);
        segments.private.bytes = segments
            .private
            .bytes
            .next_multiple_of(segments.private.alignment);
        Ok(segments)
    }

    pub(crate) fn offset(&self, variable: VariableRef) -> Option<u32> {
        self.offsets.get(&variable).copied()
    }

    /// The bytes at the top of a context's stack that hold its private memory, with room to align it.
    pub(crate) fn private_area(&self) -> u32 {
        match self.private.bytes {
            0 => 0,
            bytes => (LANES as u32 * bytes).next_multiple_of(SEGMENT_ALIGNMENT) + SEGMENT_ALIGNMENT,
        }
    }

    fn place_variables_of(
        &mut self,
        program: &Program<'_>,
        owner: ExecutableRef,
    ) -> Result<(), String> {
        let executable = program.executable(owner);
        let resolve = |id: VariableId| {
            program.resolve(InModule {
                module: owner.module,
                id,
            })
        };
        for &argument in executable.outputs.iter().chain(&executable.inputs) {
            self.place(program, resolve(argument))?;
        }
        for statement in &executable.body {
            match statement {
                Statement::Variable(id) => self.place(program, resolve(*id))?,
                Statement::Instruction(instruction) => {
                    for id in instruction.operands.iter().filter_map(variable_of) {
                        self.place(program, resolve(id))?;
                    }
                    self.is_interleaved &= self.suits_interleaving(instruction, resolve);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn place(&mut self, program: &Program<'_>, place: VariableRef) -> Result<(), String> {
        let variable = program.variable(place);
        let (extent, limit, name) = match variable.segment {
            _ if self.offsets.contains_key(&place) => return Ok(()),
            Segment::Kernarg => (&mut self.kernarg, MAX_KERNARG_BYTES, "arguments"),
            Segment::Group => (&mut self.group, MAX_GROUP_BYTES, "group memory"),
            Segment::Private | Segment::Spill | Segment::Arg => {
                (&mut self.private, MAX_PRIVATE_BYTES, "private memory")
            }
            _ => return Ok(()),
        };
        if !variable.is_definition {
            return Err(format!(
                "{} is declared, but no module defines it",
                variable.name
            ));
        }
        let offset = extent.bytes.next_multiple_of(variable.alignment);
        let end = variable.byte_size().saturating_add(offset.into());
        if end > limit.into() {
            return Err(format!(
                "with {} it has {end} bytes of {name}; the limit is {limit}",
                variable.name
            ));
        }
        extent.bytes = end as u32;
        extent.alignment = extent.alignment.max(variable.alignment);
        self.offsets.insert(place, offset);
        Ok(())
    }

    fn suits_interleaving(
        &self,
        instruction: &Instruction,
        resolve: impl Fn(VariableId) -> VariableRef,
    ) -> bool {
        if !matches!(
            instruction.segment,
            Segment::Private | Segment::Spill | Segment::Arg
        ) {
            return true;
        }
        match (instruction.opcode, instruction.operands.as_slice()) {
            (Opcode::Stof | Opcode::Ftos, _) => false,
            (Opcode::Ld | Opcode::St, [_, Operand::Address(address)]) => {
                let needed = instruction.ty.bytes().min(4);
                let base = address
                    .variable
                    .and_then(|id| self.offset(resolve(id)))
                    .unwrap_or(0);
                let offset = base.wrapping_add(address.offset as u32);
                instruction.alignment >= needed
                    || (address.register.is_none() && offset.is_multiple_of(needed))
            }
            _ => true,
        }
    }
}

fn variable_of(operand: &Operand) -> Option<VariableId> {
    match operand {
        Operand::Address(address) => address.variable,
        Operand::Variable(id) => Some(*id),
        _ => None,
    }
}
