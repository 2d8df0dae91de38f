//! Turns a body into the statements of a module, with real registers and the code for spills.

use super::Mnemonic;
use super::body::{self, Body, Entry, Label, Operation, VirtualRegister};
use super::registers::{Assignment, SCRATCH, Storage, allocatable};
use crate::source_info::{Fact, Location, Scope};
use crate::table::slots;
use crate::{
    Address, Annotation, Constant, Executable, Instruction, LabelId, Loc, MachineModel, Opcode,
    Operand, Register, RegisterKind, Segment, Statement, Type, VariableId,
};

/// Fills in the body and the labels of `executable`.
pub(super) fn lower(
    body: Body,
    assignment: &Assignment,
    spill_area: Option<VariableId>,
    executable: &mut Executable,
) {
    executable.body = body.directives;
    let variables = body.variables.into_iter().chain(spill_area);
    executable.body.extend(variables.map(Statement::Variable));
    let mut lowering = Lowering {
        executable,
        assignment,
        spill_area,
        label_ids: vec![None; body.label_count],
        location: None,
        scope: Scope::default(),
        scratch_count: 0,
    };
    for entry in body.entries {
        lowering.entry(entry);
    }
}

struct Lowering<'a> {
    executable: &'a mut Executable,
    assignment: &'a Assignment,
    spill_area: Option<VariableId>,
    label_ids: Vec<Option<LabelId>>,
    /// What the statements so far have stated last.
    location: Option<Location>,
    scope: Scope,
    /// The scratch registers that the current instruction has taken.
    scratch_count: u16,
}

impl Lowering<'_> {
    fn push(&mut self, statement: Statement) {
        self.executable.body.push(statement);
    }

    fn state(&mut self, fact: &Fact) {
        self.push(Statement::Annotation(fact.to_annotation()));
    }

    fn entry(&mut self, entry: Entry) {
        match entry {
            Entry::Operation(operation) => self.operation(operation),
            Entry::Label(label) => {
                let id = self.label(label);
                self.push(Statement::Label(id));
            }
            Entry::Location(location) => self.locate(location),
            Entry::Fact(fact) => self.state(&fact),
            Entry::ArgBlockStart(variables) => {
                self.push(Statement::ArgBlockStart);
                let definitions = variables.into_iter().map(Statement::Variable);
                self.executable.body.extend(definitions);
            }
            Entry::ArgBlockEnd => self.push(Statement::ArgBlockEnd),
        }
    }

    fn label(&mut self, label: Label) -> LabelId {
        let names = &mut self.executable.labels;
        *self.label_ids[label.0].get_or_insert_with(|| {
            let id = LabelId(names.len() as u32);
            names.push(format!("@l{}", id.0));
            id
        })
    }

    fn locate(&mut self, location: Location) {
        if self.location.as_ref() == Some(&location) {
            return;
        }
        let scope = Scope {
            function: location.frame.function.clone(),
            inlined_at: location.inlined_at.clone(),
        };
        if scope != self.scope {
            self.state(&Fact::Scope(scope.clone()));
            self.scope = scope;
        }
        self.push(Statement::Annotation(Annotation::Loc(Loc {
            file: location.frame.file.clone().into(),
            line: location.frame.line,
            column: location.frame.column.max(1),
        })));
        self.location = Some(location);
    }

    /// An instruction, between the reloads and the spill of its registers.
    fn operation(&mut self, operation: Operation) {
        self.scratch_count = 0;
        let mut instruction = operation.mnemonic.into_instruction();
        let results = Vec::from_iter(operation.results.iter().map(|&it| self.register(it)));
        let registers = results.iter().map(|&(it, _)| Operand::Register(it));
        match results.len() {
            0 | 1 => instruction.operands.extend(registers),
            _ => instruction
                .operands
                .push(Operand::Vector(registers.collect())),
        }
        for source in operation.sources {
            let operand = self.source(source, &instruction);
            instruction.operands.push(operand);
        }
        if operation.marks.is_copy {
            self.state(&Fact::Copy);
        }
        if operation.marks.is_volatile {
            self.state(&Fact::Volatile);
        }
        if operation.marks.is_async {
            self.state(&Fact::Async);
        }
        if operation.marks.alignment != 0 {
            self.state(&Fact::Aligned(operation.marks.alignment));
        }
        if let Some(role) = operation.role {
            self.state(&Fact::Role(*role));
        }
        self.push(Statement::Instruction(instruction));
        for (register, slot) in results {
            if let Some(slot) = slot {
                self.spill(register, slot);
            }
        }
    }

    /// The next operand of `instruction`.
    fn source(&mut self, source: body::Operand, instruction: &Instruction) -> Operand {
        match source {
            body::Operand::Register(register) => Operand::Register(self.read(register)),
            body::Operand::Constant(bits) => {
                // Where no constant belongs, any type will do for the validator to object to.
                let slot = slots(instruction).get(instruction.operands.len());
                let ty = slot
                    .and_then(|slot| slot.ty(instruction))
                    .unwrap_or(Type::U64);
                Operand::Constant(Constant {
                    ty: ty.for_constant(),
                    ..Constant::truncated(ty, bits.into())
                })
            }
            body::Operand::Vector(elements) => {
                let elements = elements.into_iter();
                Operand::Vector(elements.map(|it| self.source(it, instruction)).collect())
            }
            body::Operand::Address {
                variable,
                base,
                offset,
            } => {
                let bits = MachineModel::Large.address_bits(instruction.segment);
                Operand::Address(Address {
                    variable,
                    register: base.map(|base| self.read(base)),
                    offset: offset & u64::MAX >> (64 - bits),
                })
            }
            body::Operand::Label(label) => Operand::Label(self.label(label)),
            body::Operand::Function(id) => Operand::Executable(id),
            body::Operand::Arguments(ids) => Operand::Variables(ids),
        }
    }

    /// The register that stands for a virtual one in this instruction, and its slot if it is spilled.
    fn register(&mut self, register: VirtualRegister) -> (Register, Option<u64>) {
        let kind = register.kind;
        match self.assignment.storage[register.index] {
            Storage::Register(number) => (Register { kind, number }, None),
            Storage::Spill(slot) => {
                let number = allocatable(kind) + self.scratch_count % SCRATCH;
                self.scratch_count += 1;
                (Register { kind, number }, Some(slot))
            }
        }
    }

    fn read(&mut self, register: VirtualRegister) -> Register {
        let (register, slot) = self.register(register);
        if let Some(slot) = slot {
            self.reload(register, slot);
        }
        register
    }

    fn reload(&mut self, register: Register, slot: u64) {
        if register.kind == RegisterKind::C {
            self.access_slot(Opcode::Ld, condition_word(), slot);
            self.convert(register, condition_word());
        } else {
            self.access_slot(Opcode::Ld, register, slot);
        }
    }

    fn spill(&mut self, register: Register, slot: u64) {
        if register.kind == RegisterKind::C {
            self.convert(condition_word(), register);
            self.access_slot(Opcode::St, condition_word(), slot);
        } else {
            self.access_slot(Opcode::St, register, slot);
        }
    }

    fn access_slot(&mut self, opcode: Opcode, register: Register, slot: u64) {
        let address = Operand::Address(Address {
            variable: self.spill_area,
            register: None,
            offset: 8 * slot,
        });
        let mnemonic = Mnemonic::new(opcode, plain_type(register)).segment(Segment::Spill);
        self.emit(mnemonic, vec![Operand::Register(register), address]);
    }

    fn convert(&mut self, to: Register, from: Register) {
        let mnemonic = Mnemonic::new(Opcode::Cvt, plain_type(to)).source_type(plain_type(from));
        self.emit(
            mnemonic,
            vec![Operand::Register(to), Operand::Register(from)],
        );
    }

    fn emit(&mut self, mnemonic: Mnemonic, operands: Vec<Operand>) {
        self.push(Statement::Instruction(Instruction {
            operands,
            ..mnemonic.into_instruction()
        }));
    }
}

/// The register through which conditions go to and from memory, as `ld` and `st` take none.
fn condition_word() -> Register {
    Register {
        kind: RegisterKind::S,
        number: allocatable(RegisterKind::S) + SCRATCH,
    }
}

fn plain_type(register: Register) -> Type {
    match register.kind {
        RegisterKind::C => Type::B1,
        RegisterKind::S => Type::U32,
        RegisterKind::D => Type::U64,
        RegisterKind::Q => Type::B128,
    }
}
