//! Where a kernel's arguments and its group and private variables lie.
//!
//! Private memory begins with the variables of module scope. A stack of frames follows, each with the
//! private, spill and arg variables of the kernel or of a function. A function's own arguments stay in
//! its caller's frame, but for a routine's, which come in registers and are put in its own.

use hsail::{Instruction, Linkage, Opcode, Operand, Segment, Statement, Variable, VariableId};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{MAX_GROUP_BYTES, MAX_PRIVATE_BYTES};
use rustc_hash::FxHashMap;

use crate::call_graph::{CallGraph, CallKind};
use crate::program::{ExecutableRef, Program, VariableRef};

const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// Private bytes that a work-item gets beyond what its packet asks for, if its kernel recurses or
/// uses `alloca`. Programs that ask for nothing extra are common.
pub(crate) const STACK_RESERVE: u32 = 8 << 10;

pub(crate) fn is_private(segment: Segment) -> bool {
    matches!(segment, Segment::Private | Segment::Spill | Segment::Arg)
}

/// The size and alignment of a segment or a frame.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) bytes: u32,
    pub(crate) alignment: u32,
}

impl Extent {
    const fn empty(alignment: u32) -> Self {
        Self {
            bytes: 0,
            alignment,
        }
    }

    /// Gives the variable's offset.
    fn append(&mut self, variable: &Variable) -> Result<u32, String> {
        let (limit, kind) = match variable.segment {
            Segment::Kernarg => (MAX_KERNARG_BYTES, "arguments"),
            Segment::Group => (MAX_GROUP_BYTES, "group memory"),
            _ => (MAX_PRIVATE_BYTES, "private memory"),
        };
        let offset = self.bytes.next_multiple_of(variable.alignment);
        let end = variable.byte_size().saturating_add(offset.into());
        if !variable.is_definition {
            return Err(format!(
                "{} is declared, but no module defines it",
                variable.name
            ));
        } else if end > limit.into() {
            return Err(format!(
                "with {} it has {end} bytes of {kind}; the limit is {limit}",
                variable.name
            ));
        }
        self.bytes = end as u32;
        self.alignment = self.alignment.max(variable.alignment);
        Ok(offset)
    }
}

pub(crate) struct Segments {
    /// Offsets in the segment, or in the frame.
    offsets: FxHashMap<VariableRef, u32>,
    frames: FxHashMap<ExecutableRef, u32>,
    pub(crate) kernarg: Extent,
    pub(crate) group: Extent,
    /// What the deepest chain of calls needs, short of recursion. Every frame has this alignment.
    pub(crate) private: Extent,
    /// Where each frame begins after the deepest chain of calls to it, short of recursion.
    frame_offsets: FxHashMap<ExecutableRef, u32>,
    /// Whether the stack can grow beyond [`Self::private`].
    pub(crate) is_dynamic: bool,
    /// Whether the work-items' private words alternate, which makes most accesses block accesses.
    /// Otherwise each work-item has its bytes in a row, as flat and unaligned accesses need them.
    pub(crate) is_interleaved: bool,
    /// Those of the private, spill and arg segments whose words can live in registers, because each
    /// access has a constant address.
    promoted: Vec<Segment>,
}

impl Segments {
    pub(crate) fn of(
        program: &Program<'_>,
        calls: &CallGraph,
        kernel: ExecutableRef,
    ) -> Result<Self, String> {
        let mut segments = Self {
            offsets: FxHashMap::default(),
            frames: FxHashMap::default(),
            kernarg: Extent::empty(16),
            group: Extent::empty(1),
            private: Extent::empty(4),
            frame_offsets: FxHashMap::default(),
            is_dynamic: calls.has_dynamic_stack,
            is_interleaved: true,
            promoted: vec![Segment::Private, Segment::Spill, Segment::Arg],
        };
        for &id in &program.executable(kernel).inputs {
            segments.place(program, kernel.sibling(id))?;
        }
        for &owner in calls.executables.iter().rev() {
            segments.place_variables_of(program, owner, calls.kind(owner))?;
        }
        segments.kernarg.bytes = segments.kernarg.bytes.next_multiple_of(16);
        segments.stack_frames(calls, kernel)?;
        if segments.is_dynamic
            || calls
                .executables
                .iter()
                .any(|&it| calls.kind(it) == CallKind::SharedBody)
        {
            segments.promoted.clear();
        }
        if calls.routines().any(|it| calls.names_module_private(it)) {
            segments
                .promoted
                .retain(|&segment| segment != Segment::Private);
        }
        Ok(segments)
    }

    pub(crate) fn offset(&self, variable: VariableRef) -> Option<u32> {
        self.offsets.get(&variable).copied()
    }

    /// The variables that lie at one offset in their segment whichever calls are under way.
    pub(crate) fn fixed_offsets(
        &self,
        program: &Program<'_>,
        kernel: ExecutableRef,
    ) -> Vec<(VariableRef, u32)> {
        let all = self.offsets.iter().map(|(&place, &offset)| (place, offset));
        let mut fixed = Vec::from_iter(all.filter(|it| !is_in_frame(program.variable(it.0))));
        for statement in &program.executable(kernel).body {
            if let &Statement::Variable(id) = statement
                && program.variable(kernel.sibling(id)).segment == Segment::Private
            {
                let offset = self.frame_offset(kernel) + self.offsets[&kernel.sibling(id)];
                fixed.push((kernel.sibling(id), offset));
            }
        }
        fixed
    }

    /// Of the kernel or of a routine. Any other function's frame follows its caller's.
    pub(crate) fn frame_offset(&self, owner: ExecutableRef) -> u32 {
        self.frame_offsets[&owner]
    }

    pub(crate) fn frame_bytes(&self, owner: ExecutableRef) -> u32 {
        self.frames[&owner].next_multiple_of(self.private.alignment)
    }

    pub(crate) fn is_promoted(&self, segment: Segment) -> bool {
        self.promoted.contains(&segment)
    }

    /// The bytes at the bottom of a context's stack that hold its private memory.
    pub(crate) fn private_area(&self) -> u32 {
        LANES as u32 * (self.private.bytes + if self.is_dynamic { STACK_RESERVE } else { 0 })
    }

    fn place_variables_of(
        &mut self,
        program: &Program<'_>,
        owner: ExecutableRef,
        kind: CallKind,
    ) -> Result<(), String> {
        let executable = program.executable(owner);
        let body = &executable.body;
        let mut locals = Extent::empty(1);
        if kind == CallKind::Routine {
            for &id in executable.outputs.iter().chain(&executable.inputs) {
                let formal = owner.sibling(id);
                self.offsets
                    .insert(formal, locals.append(program.variable(formal))?);
            }
        }
        for statement in body {
            match *statement {
                Statement::Variable(id) => match program.variable(owner.sibling(id)) {
                    variable if matches!(variable.segment, Segment::Private | Segment::Spill) => {
                        self.offsets
                            .insert(owner.sibling(id), locals.append(variable)?);
                    }
                    _ => self.place(program, owner.sibling(id))?,
                },
                Statement::Instruction(ref instruction) => {
                    self.note_uses(program, owner, instruction)?
                }
                _ => {}
            }
        }
        // Each call's arguments lie where those of the one before did.
        let mut frame = locals;
        let mut with_arguments = locals;
        for statement in body {
            match *statement {
                Statement::ArgBlockStart => with_arguments.bytes = locals.bytes,
                Statement::Variable(id)
                    if program.variable(owner.sibling(id)).segment == Segment::Arg =>
                {
                    let offset = with_arguments.append(program.variable(owner.sibling(id)))?;
                    self.offsets.insert(owner.sibling(id), offset);
                    frame.bytes = frame.bytes.max(with_arguments.bytes);
                }
                _ => {}
            }
        }
        self.private.alignment = self.private.alignment.max(with_arguments.alignment);
        self.frames.insert(owner, frame.bytes);
        Ok(())
    }

    /// Places a variable that is in no frame, once.
    fn place(&mut self, program: &Program<'_>, place: VariableRef) -> Result<(), String> {
        let place = program.resolve(place);
        let variable = program.variable(place);
        let extent = match variable.segment {
            _ if self.offsets.contains_key(&place) => return Ok(()),
            Segment::Kernarg => &mut self.kernarg,
            Segment::Group => &mut self.group,
            Segment::Private if !is_in_frame(variable) => &mut self.private,
            _ => return Ok(()),
        };
        self.offsets.insert(place, extent.append(variable)?);
        Ok(())
    }

    fn note_uses(
        &mut self,
        program: &Program<'_>,
        owner: ExecutableRef,
        instruction: &Instruction,
    ) -> Result<(), String> {
        for id in instruction.operands.iter().filter_map(variable_of) {
            self.place(program, owner.sibling(id))?;
        }
        let (is_constant, is_aligned) = match (instruction.opcode, instruction.operands.as_slice())
        {
            (Opcode::Alloca, _) => {
                self.private.alignment = self.private.alignment.max(instruction.alignment);
                return Ok(());
            }
            _ if !is_private(instruction.segment) => return Ok(()),
            (Opcode::Stof | Opcode::Ftos, _) => (false, false),
            (Opcode::Ld | Opcode::St, [_, Operand::Address(address)]) => {
                let needed = instruction.ty.bytes().min(4);
                let variable = address.variable.filter(|_| address.register.is_none());
                let variable = variable.map(|id| program.variable(owner.sibling(id)));
                let is_aligned = variable.is_some_and(|it| {
                    it.alignment >= needed && address.offset.is_multiple_of(needed.into())
                });
                (is_aligned, is_aligned || instruction.alignment >= needed)
            }
            _ => (false, true),
        };
        self.is_interleaved &= is_aligned;
        self.promoted
            .retain(|&segment| is_constant || segment != instruction.segment);
        Ok(())
    }

    fn stack_frames(&mut self, calls: &CallGraph, kernel: ExecutableRef) -> Result<(), String> {
        let first = self.private.bytes.next_multiple_of(self.private.alignment);
        let mut starts = FxHashMap::from_iter([(kernel, u64::from(first))]);
        let mut bytes = 0;
        // Callers first. Where functions call one another, the stack is tested as it grows.
        for &caller in calls.executables.iter().rev() {
            let start = *starts.entry(caller).or_insert(first.into());
            let end = start + u64::from(self.frame_bytes(caller));
            self.frame_offsets.insert(caller, start as u32);
            bytes = bytes.max(end);
            for &callee in calls.callees(caller) {
                let callee_start = starts.entry(callee).or_default();
                *callee_start = end.max(*callee_start);
            }
        }
        if bytes > MAX_PRIVATE_BYTES.into() {
            return Err(format!(
                "with its calls it has {bytes} bytes of private memory; the limit is {MAX_PRIVATE_BYTES}"
            ));
        }
        self.private.bytes = bytes as u32;
        Ok(())
    }
}

pub(crate) fn is_in_frame(variable: &Variable) -> bool {
    is_private(variable.segment) && !matches!(variable.linkage, Linkage::Module | Linkage::Program)
}

fn variable_of(operand: &Operand) -> Option<VariableId> {
    match operand {
        Operand::Address(address) => address.variable,
        Operand::Variable(id) => Some(*id),
        _ => None,
    }
}
