//! Tells the checks of loads, stores and atomic operations.

use hsail::source_info::AccessMarks;
use hsail::{Address, AtomicOperation, Instruction, Opcode, Operand, Segment};
use nyuzi_isa::convention::site::{Action, Manner, Use, row};
use nyuzi_isa::convention::{Access, AccessKind, Space, Subject};

use super::Row;
use super::shadow::{Bounds, Shadow, pack, unpack};
use super::synchronization::scope_of;
use crate::ir::{Heat, Type, Val};
use crate::lift::Lifter;

/// The access of a load, a store or an atomic operation, as if it were to global memory.
pub(super) fn access_of(instruction: &Instruction) -> Option<(Access, &Address)> {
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
        // An exchange is often the first write.
        is_copy: is_atomic && instruction.operation == AtomicOperation::Exch,
    };
    Some((access, address?))
}

pub(super) fn space_of(segment: Segment) -> Space {
    match segment {
        Segment::Group => Space::Group,
        Segment::Private | Segment::Spill | Segment::Arg => Space::Private,
        _ => Space::Global,
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn probe_access(&self, instruction: &Instruction, marks: AccessMarks) {
        let Some((mut access, address)) = access_of(instruction) else {
            return;
        };
        access.space = space_of(instruction.segment);
        access.is_copy |= marks.is_copy;
        access.variable = address.variable.map(|id| self.name_of(id));
        let follows = self.follows_values() && access.atomic_scope.is_none();
        let data = instruction.operands.first().filter(|_| follows);
        let ty = instruction.ty;
        let stored = data
            .filter(|_| access.kind == AccessKind::Write)
            .map(|data| {
                let shadow = self.shadow_of(data, ty);
                let unset = pack(&shadow.unset, ty);
                Shadow { unset, ..shadow }
            });

        // Only unoptimised code marks the stores of its copies too. Elsewhere a copy counts as set.
        let is_excused = marks.is_copy && !self.body_probes.is_unoptimised;
        let words = access.bytes.div_ceil(4) as usize;
        let clean = || Shadow::clean(self.builder, words);
        let loaded = match (self.plain_variable(address), &stored) {
            (Some(place), Some(stored)) => {
                return self.store_shadow(place, address.offset, access.bytes, stored);
            }
            (Some(place), None) => self.load_shadow(place, address.offset, access),
            _ if matches!(instruction.segment, Segment::Kernarg | Segment::Arg) => clean(),
            _ => {
                let manner = Manner {
                    alignment: marks.alignment.max(promised_alignment(instruction)),
                    follows_values: follows,
                    is_async: marks.is_async,
                    has_data: self.plan().compares_writes
                        && instruction.opcode == Opcode::St
                        && access.space != Space::Private,
                };
                let told = Told {
                    instruction,
                    access,
                    manner,
                    stored: stored.as_ref(),
                };
                self.probe_memory(told, address).unwrap_or_else(clean)
            }
        };
        if let Some(data) = data.filter(|_| stored.is_none()) {
            let loaded = if is_excused { clean() } else { loaded };
            let unset = unpack(&loaded.unset, ty, data.elements().len());
            self.set_shadow(data, &Shadow { unset, ..loaded });
        }
    }

    /// A variable's name in the source, or else in HSAIL.
    fn name_of(&self, id: hsail::VariableId) -> String {
        let place = self.source.program.resolve(self.owner.sibling(id));
        let declarations = self.source.probes.map(|it| &it.declarations[place.module]);
        match declarations.and_then(|it| it.variables.get(&place.id)) {
            Some(declared) => declared.name.clone(),
            None => self.source.program.variable(place).name.clone(),
        }
    }

    /// Gives the shadow of what a load reads, if values are followed.
    fn probe_memory(&self, told: Told<'_, 'b>, address: &Address) -> Option<Shadow<'b>> {
        let b = self.builder;
        let segment = told.instruction.segment;
        // If this fails, so does the instruction, which then says why.
        let at = self.segment_address(address, segment).ok()?;
        let is_inside = !self.probe_bounds(&told, address, at);
        let words = told.access.bytes.div_ceil(4) as usize;
        let mut rows = Vec::new();
        if told.manner.follows_values && told.stored.is_none() {
            rows.push(row::ORIGIN);
            if self.may_carry_bounds(&told) {
                rows.extend(Bounds::ROWS);
            }
            rows.extend((row::UNSET..).take(words));
        }
        let vars = Vec::from_iter(rows.iter().map(|_| b.var(Type::Word)));
        self.in_each_space(segment, at, |space, at| {
            let given = self.rows_of_store(&told, space);
            let access = Access {
                space,
                ..told.access.clone()
            };
            let action = Action::Access(access, told.manner);
            let answer = self.exchange(action, is_inside, Some(at), &given, &rows);
            vars.iter()
                .zip(answer)
                .for_each(|(&var, word)| b.set(var, word));
        });
        let answer = Vec::from_iter(vars.iter().map(|&var| b.get(var)));
        let (&origin, rest) = answer.split_first()?;
        let (bounds, unset) = rest.split_at(rest.len() - words);
        Some(Shadow {
            unset: unset.into(),
            origin,
            bounds: (bounds.try_into()).map_or(Bounds::unknown(b), Bounds::from_words),
        })
    }

    /// Whether an access could move a pointer, or a piece of one, in memory that keeps bounds.
    fn may_carry_bounds(&self, told: &Told<'_, 'b>) -> bool {
        let ty = told.instruction.ty;
        self.kernel_probes.follows_bounds
            && told.access.space != Space::Global
            && !ty.is_float()
            && (ty.bits() == 64 || told.access.is_copy)
    }

    /// Tells of an address that is uninitialized, or that leaves its object or its variable. Gives
    /// whether it leaves either.
    fn probe_bounds(&self, told: &Told<'_, 'b>, address: &Address, at: Val<'b>) -> Val<'b> {
        let b = self.builder;
        let access = &told.access;
        let index = address.register.map(|it| self.registers.get(it));
        let mut is_outside = b.truth(false);
        if let Some(index) = index.filter(|_| self.follows_values()) {
            let pointer = self.shadow_of(&Operand::Address(*address), hsail::Type::B32);
            if access.atomic_scope.is_none() {
                self.require_set(&pointer, Use::Address);
            }
            let bounds = pointer.bounds;
            let at = (index + address.offset).resize(Type::Word, false);
            is_outside = bounds.is_left_by(at, b.word(access.bytes));
            let action = Action::OutsideObject(access.clone());
            let rows = [(row::OBJECT, bounds.object), (row::BYTES, bounds.bytes)];
            self.probe_rarely(action, is_outside, Some(at - bounds.start), &rows);
        }

        let program = self.source.program;
        let variable = address.variable;
        let variable = variable.map(|id| program.variable(program.resolve(self.owner.sibling(id))));
        let size = variable
            .filter(|it| it.is_definition)
            .map_or(0, |it| it.byte_size());
        if size == 0 {
            return is_outside;
        }
        let index = index.unwrap_or(at.like(0)) + address.offset;
        let last = size.checked_sub(access.bytes.into());
        let leaves_variable = last.map_or(b.truth(true), |last| index.gt(last)) & !is_outside;
        let subject = Subject::OutsideVariable(access.clone(), size);
        let offset = index.resize(Type::Wide, true);
        self.probe_rarely(subject.into(), leaves_variable, Some(offset), &[]);
        is_outside | leaves_variable
    }

    /// What a store gives the checker beside its address. A result must be initialized instead.
    fn rows_of_store(&self, told: &Told<'_, 'b>, space: Space) -> Vec<Row<'b>> {
        let mut rows = Vec::new();
        match told.stored {
            // A struct may be copied with its padding.
            Some(stored) if space == Space::Global && !told.access.is_copy => {
                self.require_set(stored, Use::Result);
            }
            Some(stored) => {
                rows.push((row::ORIGIN, stored.is_unset().select(stored.origin, 0)));
                if self.may_carry_bounds(told) {
                    rows.extend(Bounds::ROWS.into_iter().zip(stored.bounds.words()));
                }
                rows.extend((row::UNSET..).zip(stored.unset.iter().copied()));
            }
            None => {}
        }
        if told.manner.has_data {
            rows.extend(self.data_of(told.instruction));
        }
        rows
    }

    /// Has `probe` tell of an address in its space. A flat one may lie in any.
    pub(super) fn in_each_space(
        &self,
        segment: Segment,
        at: Val<'b>,
        probe: impl Fn(Space, Val<'b>),
    ) {
        let b = self.builder;
        if segment != Segment::Flat {
            return probe(space_of(segment), at);
        }
        let offset_in = |segment| at.resize(Type::Word, false) - self.segment_base(segment);
        let elsewhere = || {
            b.if_else(
                self.lies_in(at, Segment::Private),
                Heat::Hot,
                || probe(Space::Private, offset_in(Segment::Private)),
                || probe(Space::Global, at),
            );
        };
        let group = || probe(Space::Group, offset_in(Segment::Group));
        b.if_else(
            self.lies_in(at, Segment::Group),
            Heat::Hot,
            group,
            elsewhere,
        );
    }
}

/// An access that the checker hears of.
struct Told<'a, 'b> {
    instruction: &'a Instruction,
    access: Access,
    manner: Manner,
    /// The shadow of the words that it stores, if values are followed.
    stored: Option<&'a Shadow<'b>>,
}

fn promised_alignment(instruction: &Instruction) -> u32 {
    match instruction.opcode {
        Opcode::Ld | Opcode::St => instruction.alignment,
        _ => instruction.ty.bytes(),
    }
}
