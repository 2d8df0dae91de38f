//! The shadows of *plain* variables: private ones and arguments that no pointer can reach.
//!
//! Unoptimised code keeps every number in such a variable. Their accesses need no probe, as each has
//! a constant offset inside its variable. The checker holds the shadows of all other memory.

use std::collections::BTreeSet;

use hsail::{Address, Instruction, Opcode, Operand, Segment, Statement, VariableId};
use nyuzi_isa::convention::Access;
use nyuzi_isa::convention::site::Action;
use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::access_of;
use super::shadow::{Bounds, Shadow, ShadowVars};
use crate::lift::{Lifter, Source};
use crate::program::{ExecutableRef, VariableRef};
use crate::segments::{is_in_frame, is_private};

#[derive(Default)]
pub(super) struct TrackedVariables {
    /// For each plain variable, the indices of the words that are accessed.
    words: FxHashMap<VariableRef, BTreeSet<u32>>,
    shadows: ShadowVars<(VariableRef, u32)>,
}

impl TrackedVariables {
    pub(super) fn of(source: Source<'_>) -> Self {
        let program = source.program;
        let mut words: FxHashMap<_, BTreeSet<u32>> = FxHashMap::default();
        let mut others = FxHashSet::default();
        let executables = source.calls.executables.iter().copied();
        for owner in executables.filter(|&it| !program.is_library(it)) {
            let instructions = program.instructions(owner);
            for instruction in instructions.filter(|it| is_private(it.segment)) {
                for (id, address) in instruction.operands.iter().filter_map(named_address) {
                    let place = program.resolve(owner.sibling(id));
                    let size = program.variable(place).byte_size();
                    match accessed_words(instruction, address, size) {
                        Some(accessed) => words.entry(place).or_default().extend(accessed),
                        None => drop(others.insert(place)),
                    }
                }
            }
        }
        words.retain(|place, _| !others.contains(place));
        let shadows = ShadowVars::default();
        Self { words, shadows }
    }

    fn words_of(&self, place: VariableRef) -> impl Iterator<Item = u32> {
        self.words.get(&place).into_iter().flatten().copied()
    }

    fn has_word(&self, place: VariableRef, word: u32) -> bool {
        self.words.get(&place).is_some_and(|it| it.contains(&word))
    }
}

fn named_address(operand: &Operand) -> Option<(VariableId, &Address)> {
    match operand {
        Operand::Address(address) => Some((address.variable?, address)),
        _ => None,
    }
}

/// Those of a load or store at a constant offset, if it takes whole words or lies in one.
fn accessed_words(
    instruction: &Instruction,
    address: &Address,
    size: u64,
) -> Option<std::ops::Range<u32>> {
    let is_plain = matches!(instruction.opcode, Opcode::Ld | Opcode::St);
    let (access, _) = access_of(instruction).filter(|_| is_plain && address.register.is_none())?;
    let bytes = u64::from(access.bytes);
    let end = address.offset.checked_add(bytes).filter(|&it| it <= size)?;
    let is_aligned = (bytes < 3 || bytes % 4 == 0) && address.offset.is_multiple_of(bytes.min(4));
    is_aligned.then(|| (address.offset / 4) as u32..end.div_ceil(4) as u32)
}

impl<'b> Lifter<'b> {
    fn tracked(&self) -> &'b TrackedVariables {
        &self.kernel_probes.variables
    }

    fn word_shadow(&self, place: VariableRef, word: u32) -> Shadow<'b> {
        if self.tracked().has_word(place, word) {
            self.tracked().shadows.get(self, (place, word), 1)
        } else {
            Shadow::clean(self.builder, 1)
        }
    }

    fn set_word_shadows(&self, place: VariableRef, shadow: impl Fn(u32) -> Shadow<'b>) {
        for word in self.tracked().words_of(place) {
            (self.tracked().shadows).set(self, (place, word), &shadow(word));
        }
    }

    /// The variable that an address names, if it is a plain one.
    pub(super) fn plain_variable(&self, address: &Address) -> Option<VariableRef> {
        let place = (self.source.program).resolve(self.owner.sibling(address.variable?));
        self.tracked().words.contains_key(&place).then_some(place)
    }

    /// The shadow of the words in memory that an access at `offset` reads.
    pub(super) fn load_shadow(
        &self,
        place: VariableRef,
        offset: u64,
        access: Access,
    ) -> Shadow<'b> {
        let b = self.builder;
        let first = (offset / 4) as u32;
        let words = first..first + access.bytes.div_ceil(4);
        let words = Vec::from_iter(words.map(|word| self.word_shadow(place, word)));
        let mut shadow = Shadow::joined(b, &words);
        shadow.unset[0] = shadow.unset[0] >> (offset % 4 * 8) as u32;
        if !matches!(
            self.source.program.variable(place).segment,
            Segment::Arg | Segment::Spill
        ) {
            let size = self.source.program.variable(place).byte_size();
            let here = self.site(Action::Origin {
                access,
                offset,
                size,
            });
            shadow.origin = shadow.origin.unless(shadow.origin.eq(0), here + 1);
        }
        shadow
    }

    pub(super) fn store_shadow(
        &self,
        place: VariableRef,
        offset: u64,
        bytes: u32,
        new: &Shadow<'b>,
    ) {
        let b = self.builder;
        let mut bounds = new.bounds;
        for (word, &unset) in ((offset / 4) as u32..).zip(&new.unset) {
            let mut shadow = Shadow {
                unset: [unset][..].into(),
                origin: new.origin,
                bounds: std::mem::replace(&mut bounds, Bounds::unknown(b)),
            };
            if bytes < 4 {
                let old = self.word_shadow(place, word);
                let shift = (offset % 4 * 8) as u32;
                let field = ((1_u32 << (8 * bytes)) - 1) << shift;
                shadow.unset[0] = (old.unset[0] & !field) | (unset << shift);
                shadow.origin = old.origin.unless(unset.ne(0), new.origin);
                shadow.bounds = Bounds::unknown(b);
            }
            self.tracked().shadows.set(self, (place, word), &shadow);
        }
    }

    /// Makes a private variable uninitialized.
    pub(super) fn unset_variable(&self, id: VariableId) {
        let place = self.source.program.resolve(self.owner.sibling(id));
        let variable = self.source.program.variable(place);
        if !is_private(variable.segment) {
            return;
        }
        self.unset_if_plain(place);
        let is_plain = self.tracked().words.contains_key(&place);
        if (self.plan().steps || !is_plain)
            && let Some(offset) = self.address_of_variable(id)
        {
            self.probe(Action::Declare(variable.byte_size() as u32), Some(offset));
        }
    }

    fn unset_if_plain(&self, place: VariableRef) {
        let mut unset = Shadow::clean(self.builder, 1);
        unset.unset[0] = self.builder.word(u32::MAX);
        self.set_word_shadows(place, |_| unset.clone());
    }

    /// Begins the life of the variables that belong to the body.
    pub(super) fn unset_own_variables(&self) {
        let program = self.source.program;
        let executable = program.executable(self.owner);
        let is_kernel = self.owner == self.source.kernel;
        if is_kernel {
            let mut all = Vec::from_iter(self.tracked().words.keys().copied());
            all.retain(|&it| !is_in_frame(program.variable(it)));
            all.sort_unstable_by_key(|it| (it.module, it.id.index()));
            all.into_iter().for_each(|place| self.unset_if_plain(place));
        }
        for &id in &executable.outputs {
            self.clear_if_argument(self.owner.sibling(id));
        }
        for statement in &executable.body {
            let &Statement::Variable(id) = statement else {
                continue;
            };
            let place = self.owner.sibling(id);
            match program.variable(place).segment {
                // A function's frame has what other functions have left.
                Segment::Private | Segment::Spill if !is_kernel => self.unset_variable(id),
                Segment::Private | Segment::Spill => self.unset_if_plain(place),
                _ => {}
            }
        }
    }

    pub(super) fn clear_if_argument(&self, place: VariableRef) {
        if self.source.program.variable(place).segment == Segment::Arg {
            self.set_word_shadows(place, |_| Shadow::clean(self.builder, 1));
        }
    }

    pub(super) fn follow_into_call(
        &self,
        function: ExecutableRef,
        [_, inputs]: [&[VariableId]; 2],
    ) {
        let formals = &self.source.program.executable(function).inputs;
        for (&formal, &actual) in formals.iter().zip(inputs) {
            let actual = self.owner.sibling(actual);
            self.set_word_shadows(function.sibling(formal), |at| self.word_shadow(actual, at));
        }
    }

    pub(super) fn follow_out_of_call(
        &self,
        function: ExecutableRef,
        [outputs, _]: [&[VariableId]; 2],
    ) {
        let formals = &self.source.program.executable(function).outputs;
        for (&formal, &actual) in formals.iter().zip(outputs) {
            let formal = function.sibling(formal);
            self.set_word_shadows(self.owner.sibling(actual), |at| {
                self.word_shadow(formal, at)
            });
        }
    }

    /// All results of one of the front end's own functions depend on all its arguments.
    pub(super) fn follow_through_library(&self, [outputs, inputs]: [&[VariableId]; 2]) {
        let mut words = Vec::new();
        for place in inputs.iter().map(|&id| self.owner.sibling(id)) {
            words.extend((self.tracked().words_of(place)).map(|at| self.word_shadow(place, at)));
        }
        let result = Shadow::joined(self.builder, &words).smeared(1);
        for &id in outputs {
            self.set_word_shadows(self.owner.sibling(id), |_| result.clone());
        }
    }
}
