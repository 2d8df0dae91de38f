//! Lets a kernel tell what its HSAIL does, for checks and traces.

use std::cell::RefCell;

use hsail::source_info::AccessMarks;
use hsail::{
    Address, AtomicOperation, Instruction, MemoryOrder, MemoryScope, Opcode, Operand, Register,
    RegisterKind, Segment,
};
use nyuzi_isa::convention::{Access, AccessKind, Notation, Probe, Scope, Space, Subject};
use rustc_hash::FxHashMap;

use super::Lifter;
use crate::Probing;
use crate::ir::{Heat, Location, Op, Type, Val};

/// The probes of a program, by their numbers.
pub(crate) struct Probes {
    pub(crate) probing: Probing,
    numbers: RefCell<FxHashMap<(Subject, Location), u32>>,
}

impl Probes {
    pub(crate) fn new(probing: Probing) -> Self {
        let numbers = RefCell::default();
        Self { probing, numbers }
    }

    fn number(&self, subject: Subject, location: Location) -> u32 {
        let mut numbers = self.numbers.borrow_mut();
        let next = numbers.len() as u32;
        *numbers.entry((subject, location)).or_insert(next)
    }

    /// In the order of their numbers, the probes and their entries in the source map.
    pub(crate) fn into_lists(self) -> (Vec<Probe>, Vec<Option<u32>>) {
        let mut probes: Vec<_> = self.numbers.into_inner().into_iter().collect();
        probes.sort_unstable_by_key(|&(_, number)| number);
        let describe = |((subject, location), _): ((Subject, Location), u32)| {
            let line = location.line;
            (Probe { line, subject }, location.index)
        };
        probes.into_iter().map(describe).unzip()
    }
}

fn scope_of(instruction: &Instruction) -> Scope {
    match (instruction.opcode, instruction.scope) {
        (Opcode::Signal | Opcode::SignalNoRet, _) | (_, MemoryScope::System) => Scope::System,
        (_, MemoryScope::Agent) => Scope::Agent,
        (_, MemoryScope::WorkGroup) => Scope::Group,
        // The instructions on queue indices have no scope of their own.
        (_, MemoryScope::None) => Scope::System,
        _ => Scope::Wavefront,
    }
}

/// The scope of the instruction's release or acquire, if it has that `half` of an order.
fn fence(instruction: &Instruction, half: MemoryOrder) -> Option<Scope> {
    match instruction.opcode {
        Opcode::WaveBarrier => Some(Scope::Wavefront),
        Opcode::WaitFbar | Opcode::ArriveFbar | Opcode::LeaveFbar => Some(Scope::Group),
        _ => [half, MemoryOrder::AcquireRelease]
            .contains(&instruction.order)
            .then(|| scope_of(instruction)),
    }
}

/// The access of a load, a store or an atomic operation, as if it were to global memory.
fn access_of(instruction: &Instruction) -> Option<(Access, &Address)> {
    let is_atomic = matches!(instruction.opcode, Opcode::Atomic | Opcode::AtomicNoRet);
    let kind = match (instruction.opcode, instruction.operation) {
        (Opcode::Ld, _) => AccessKind::Read,
        (Opcode::St, _) => AccessKind::Write,
        _ if !is_atomic => return None,
        (_, AtomicOperation::Ld) => AccessKind::Read,
        (_, AtomicOperation::St) => AccessKind::Write,
        (_, AtomicOperation::Cas) => AccessKind::CompareExchange,
        _ => AccessKind::Update,
    };
    let address = instruction
        .operands
        .iter()
        .find_map(|operand| match operand {
            Operand::Address(address) => Some(address),
            _ => None,
        });
    let elements = if is_atomic {
        1
    } else {
        instruction.operands[0].elements().len()
    };
    let access = Access {
        space: Space::Global,
        kind,
        bytes: elements as u32 * instruction.ty.bytes(),
        atomic_scope: is_atomic.then(|| scope_of(instruction)),
        variable: None,
        is_copy: false,
    };
    Some((access, address?))
}

/// Whether the first operand is a source, though it may be a register.
fn has_no_result(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        St | StImage
            | Cbr
            | Sbr
            | SignalNoRet
            | DebugTrap
            | SetDetectExcept
            | ClearDetectExcept
            | InitFbar
            | JoinFbar
            | WaitFbar
            | ArriveFbar
            | LeaveFbar
            | ReleaseFbar
    )
}

fn notation(ty: hsail::Type) -> Notation {
    match (ty.name().as_bytes()[0], ty.bits()) {
        _ if ty.is_packed() => Notation::Hexadecimal,
        (b'f', 32) => Notation::Single,
        (b'f', 64) => Notation::Double,
        (b's', _) if ty.is_signed() => Notation::Signed,
        (b'u', _) | (_, 1) => Notation::Unsigned,
        _ => Notation::Hexadecimal,
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn probing(&self) -> Probing {
        self.source.probes.map(|it| it.probing).unwrap_or_default()
    }

    pub(super) fn probe_before(&self, instruction: &Instruction, marks: AccessMarks) {
        if self.probing().traces {
            self.trace_start(instruction);
        }
        if !self.probing().checks {
            return;
        }
        match (instruction.opcode, access_of(instruction)) {
            (_, Some((access, address))) => {
                let is_copy = marks.is_copy;
                self.probe_access(Access { is_copy, ..access }, address, instruction.segment);
            }
            (Opcode::Barrier, _) => self.probe(Subject::BarrierReached, None),
            (Opcode::Signal | Opcode::SignalNoRet, _) => {
                let handle =
                    &instruction.operands[usize::from(instruction.opcode == Opcode::Signal)];
                self.probe(
                    Subject::Signal,
                    Some(self.registers.read(handle, hsail::Type::U64)),
                );
            }
            (Opcode::MemFence | Opcode::WaveBarrier, _) => {}
            _ if fence(instruction, MemoryOrder::Acquire).is_some() => {
                self.probe(Subject::Meeting, None)
            }
            _ => {}
        }
        if let Some(scope) = fence(instruction, MemoryOrder::Release) {
            self.probe(Subject::Release(scope), None);
        }
    }

    pub(super) fn probe_after(&self, instruction: &Instruction) {
        if self.probing().checks {
            if let Some(scope) = fence(instruction, MemoryOrder::Acquire) {
                self.probe(Subject::Acquire(scope), None);
            } else if instruction.opcode == Opcode::Barrier {
                self.probe(Subject::BarrierPassed, None);
            }
        }
        if self.probing().traces && !has_no_result(instruction.opcode) {
            for operand in instruction
                .operands
                .iter()
                .take(1)
                .flat_map(Operand::elements)
            {
                if let Operand::Register(register) = *operand {
                    self.trace_register(register, instruction.ty);
                }
            }
        }
    }

    pub(super) fn probe_end(&self) {
        if self.probing().checks {
            self.probe(Subject::End, None);
        }
    }

    fn trace_start(&self, instruction: &Instruction) {
        let executable = self.source.program.executable(self.owner);
        let text = self.module().display_instruction(executable, instruction);
        self.probe(Subject::Instruction(text.to_string()), None);
        let Some((_, address)) = access_of(instruction) else {
            return;
        };
        if address.register.is_some() {
            let address = self.segment_address(address, instruction.segment).ok();
            self.probe(
                Subject::Value("address".into(), Notation::Hexadecimal),
                address,
            );
        }
        let stored = instruction.operands[0].elements().iter();
        for operand in stored.filter(|_| instruction.opcode == Opcode::St) {
            if let Operand::Register(register) = *operand {
                self.trace_register(register, instruction.ty);
            }
        }
    }

    fn trace_register(&self, register: Register, ty: hsail::Type) {
        let value = self.registers.get(register);
        let notation = notation(ty);
        let show = |name: String, value| self.probe(Subject::Value(name, notation), Some(value));
        match register.kind {
            RegisterKind::C => show(register.to_string(), value.to_number(Type::Word)),
            RegisterKind::Q => {
                let words = self.registers.read_words(&Operand::Register(register), ty);
                show(format!("{register}, low half"), words[0].pair(words[1]));
                show(format!("{register}, high half"), words[2].pair(words[3]));
            }
            _ => show(
                register.to_string(),
                value.resize(Type::Wide, notation == Notation::Signed),
            ),
        }
    }

    fn probe_access(&self, mut access: Access, address: &Address, segment: Segment) {
        let b = self.builder;
        access.space = match segment {
            Segment::Kernarg | Segment::Arg => return,
            Segment::Group => Space::Group,
            Segment::Private | Segment::Spill => Space::Private,
            _ => Space::Global,
        };
        // If this fails, so does the instruction, which then says why.
        let Ok(at) = self.segment_address(address, segment) else {
            return;
        };
        if segment == Segment::Flat {
            return self.probe_flat(access, at);
        }
        let program = self.source.program;
        let variable = address.variable;
        let variable = variable.map(|id| program.variable(program.resolve(self.owner.sibling(id))));
        access.variable = variable.map(|it| it.name.clone());
        let bytes = variable
            .filter(|it| it.is_definition)
            .map_or(0, |it| it.byte_size());
        let inside = || self.probe(Subject::Access(access.clone()), Some(at));
        if bytes == 0 {
            return inside();
        }
        let index = address
            .register
            .map_or(at.like(0), |it| self.registers.get(it))
            + address.offset;
        let last = bytes.checked_sub(access.bytes.into());
        let outside = || {
            let subject = Subject::OutsideVariable(access.clone(), bytes);
            self.probe(subject, Some(index.resize(Type::Wide, true)));
        };
        b.if_else(
            last.map_or(b.truth(true), |last| index.gt(last)),
            Heat::Hot,
            outside,
            inside,
        );
    }

    fn probe_flat(&self, access: Access, flat: Val<'b>) {
        let b = self.builder;
        let probe = |space, at| {
            self.probe(
                Subject::Access(Access {
                    space,
                    ..access.clone()
                }),
                Some(at),
            )
        };
        let offset_in = |segment| flat.resize(Type::Word, false) - self.segment_base(segment);
        let elsewhere = || {
            let private = || probe(Space::Private, offset_in(Segment::Private));
            b.if_else(
                self.lies_in(flat, Segment::Private),
                Heat::Hot,
                private,
                || probe(Space::Global, flat),
            );
        };
        let group = || probe(Space::Group, offset_in(Segment::Group));
        b.if_else(
            self.lies_in(flat, Segment::Group),
            Heat::Hot,
            group,
            elsewhere,
        );
    }

    pub(super) fn probe(&self, subject: Subject, value: Option<Val<'b>>) {
        let b = self.builder;
        if let Some(probes) = self.source.probes {
            b.effect(
                Op::Probe(probes.number(subject, b.location())),
                value.as_slice(),
            );
        }
    }
}
