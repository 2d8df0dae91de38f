//! What checked code knows about a value beside its bits, and the registers' share of that.
//!
//! As in MemorySanitizer, the code itself computes this, so a value that stays in registers or in
//! [plain variables](super::variables) costs no probe.

use std::cell::RefCell;
use std::hash::Hash;

use hsail::{Address, Operand, Register};
use nyuzi_isa::convention::site::{Action, Use, row};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Builder, Type, Val, Var};
use crate::lift::Lifter;
use crate::lift::registers::Words;

#[derive(Clone)]
pub(super) struct Shadow<'b> {
    /// For each word of the value, the bits that are uninitialized.
    pub(super) unset: Words<'b>,
    /// If there are any, one more than the site of the read that they come from.
    pub(super) origin: Val<'b>,
    pub(super) bounds: Bounds<'b>,
}

/// The object that a pointer may reach.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'b> {
    /// One more than the site that names it, or 0 if nothing is known.
    pub(super) object: Val<'b>,
    /// The low word of its address.
    pub(super) start: Val<'b>,
    pub(super) bytes: Val<'b>,
}

impl<'b> Bounds<'b> {
    pub(super) const ROWS: [usize; 3] = [row::OBJECT, row::START, row::BYTES];

    pub(super) fn unknown(b: &'b Builder) -> Self {
        Self::from_words([b.word(0); 3])
    }

    pub(super) fn from_words([object, start, bytes]: [Val<'b>; 3]) -> Self {
        Self {
            object,
            start,
            bytes,
        }
    }

    pub(super) fn words(self) -> [Val<'b>; 3] {
        [self.object, self.start, self.bytes]
    }

    /// Whether so many bytes at an address are known to leave the object.
    pub(super) fn is_left_by(self, address: Val<'b>, bytes: Val<'b>) -> Val<'b> {
        let offset = address.resize(Type::Word, false) - self.start;
        self.object.ne(0) & (self.bytes.lt(bytes) | offset.gt(self.bytes - bytes))
    }

    pub(super) fn unless(self, condition: Val<'b>, other: Self) -> Self {
        let [own, other] = [self.words(), other.words()];
        Self::from_words([0, 1, 2].map(|at| own[at].unless(condition, other[at])))
    }
}

impl<'b> Shadow<'b> {
    /// That of so many initialized words.
    pub(super) fn clean(b: &'b Builder, words: usize) -> Self {
        Self {
            unset: std::iter::repeat_n(b.word(0), words).collect(),
            origin: b.word(0),
            bounds: Bounds::unknown(b),
        }
    }

    /// That of these values one after another, with the bounds of the first.
    pub(super) fn joined(b: &'b Builder, parts: &[Self]) -> Self {
        let Some((last, others)) = parts.split_last() else {
            return Self::clean(b, 0);
        };
        let prefer = |origin: Val<'b>, part: &Self| origin.unless(part.is_unset(), part.origin);
        Self {
            unset: parts.iter().flat_map(|it| it.unset.clone()).collect(),
            origin: others.iter().rev().fold(last.origin, prefer),
            bounds: parts[0].bounds,
        }
    }

    /// Whether any bit is uninitialized.
    pub(super) fn is_unset(&self) -> Val<'b> {
        let none = self.origin.builder().word(0);
        self.unset.iter().fold(none, |all, &word| all | word).ne(0)
    }

    /// That of a result of so many words, all of which depend on all of this value.
    pub(super) fn smeared(&self, words: usize) -> Self {
        let b = self.origin.builder();
        let all = self.is_unset().select(b.word(u32::MAX), 0);
        Self {
            unset: std::iter::repeat_n(all, words).collect(),
            origin: self.origin,
            bounds: Bounds::unknown(b),
        }
    }

    /// The uninitialized bits of a value of one or two words, as one number.
    pub(super) fn bits(&self) -> Val<'b> {
        match self.unset[..] {
            [low, high] => low.pair(high),
            _ => self.unset[0],
        }
    }
}

/// The words in memory of elements that each have their own registers.
pub(super) fn pack<'b>(words: &[Val<'b>], ty: hsail::Type) -> Words<'b> {
    let bits = ty.bits();
    if bits >= 32 {
        return words.into();
    }
    let combine = |elements: &[Val<'b>]| {
        let fields = (0_u32..).zip(elements);
        let fields = fields.map(|(at, it)| it.extend_from(bits, false) << (at * bits));
        fields.reduce(|all, it| all | it).expect("a chunk has one")
    };
    words.chunks(32 / bits as usize).map(combine).collect()
}

/// Undoes [`pack`] for so many elements.
pub(super) fn unpack<'b>(words: &[Val<'b>], ty: hsail::Type, count: usize) -> Words<'b> {
    let bits = ty.bits();
    if bits >= 32 {
        return words.into();
    }
    let element = |at: u32| {
        let word = words[(at * bits / 32) as usize] >> (at * bits % 32);
        word.extend_from(bits, ty.is_signed())
    };
    (0..count as u32).map(element).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Field {
    Unset(u8),
    Origin,
    Bounds(u8),
}

/// The shadows of some holders of values.
pub(super) struct ShadowVars<Holder>(RefCell<FxHashMap<(Holder, Field), Var>>);

impl<Holder> Default for ShadowVars<Holder> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<Holder: Copy + Eq + Hash> ShadowVars<Holder> {
    fn var(&self, b: &Builder, holder: Holder, field: Field) -> Var {
        let mut vars = self.0.borrow_mut();
        *(vars.entry((holder, field))).or_insert_with(|| b.var(Type::Word))
    }

    pub(super) fn get<'b>(&self, lifter: &Lifter<'b>, holder: Holder, words: usize) -> Shadow<'b> {
        let b = lifter.builder;
        let get = |field| b.get(self.var(b, holder, field));
        Shadow {
            unset: (0..words as u8).map(Field::Unset).map(get).collect(),
            origin: get(Field::Origin),
            bounds: if lifter.kernel_probes.follows_bounds {
                Bounds::from_words([0, 1, 2].map(Field::Bounds).map(get))
            } else {
                Bounds::unknown(b)
            },
        }
    }

    pub(super) fn set<'b>(&self, lifter: &Lifter<'b>, holder: Holder, shadow: &Shadow<'b>) {
        let b = lifter.builder;
        let set = |field, value| b.set(self.var(b, holder, field), value);
        for (at, &word) in (0..).zip(&shadow.unset) {
            set(Field::Unset(at), word);
        }
        set(Field::Origin, shadow.origin);
        if lifter.kernel_probes.follows_bounds {
            for (at, word) in (0..).zip(shadow.bounds.words()) {
                set(Field::Bounds(at), word);
            }
        }
    }
}

fn words_of(register: Register) -> usize {
    register.kind.bits().div_ceil(32) as usize
}

/// The register that an operand is, or that its address has.
pub(super) fn register_of(operand: &Operand) -> Option<Register> {
    match *operand {
        Operand::Register(register) => Some(register),
        Operand::Address(Address { register, .. }) => register,
        _ => None,
    }
}

impl<'b> Lifter<'b> {
    /// A register that is read before it is set has an arbitrary value, but no finding.
    pub(super) fn clear_register_shadows(&self) {
        let instructions = self.source.program.instructions(self.owner);
        let operands = instructions.flat_map(|it| &it.operands);
        let mut seen = FxHashSet::default();
        for register in operands.flat_map(Operand::elements).filter_map(register_of) {
            if seen.insert(register) {
                let clean = Shadow::clean(self.builder, words_of(register));
                self.body_probes.registers.set(self, register, &clean);
            }
        }
    }

    /// That of an operand whose elements have the type `ty`. Bits beyond that type count as set.
    pub(super) fn shadow_of(&self, operand: &Operand, ty: hsail::Type) -> Shadow<'b> {
        let of_element = |element| match register_of(element) {
            Some(register) => {
                let mut shadow =
                    (self.body_probes.registers).get(self, register, words_of(register));
                if matches!(ty.bits(), 1 | 8 | 16) && words_of(register) == 1 {
                    shadow.unset[0] = shadow.unset[0] & ((1_u32 << ty.bits()) - 1);
                }
                shadow
            }
            None => Shadow::clean(self.builder, ty.bits().div_ceil(32).max(1) as usize),
        };
        let elements = Vec::from_iter(operand.elements().iter().map(of_element));
        Shadow::joined(self.builder, &elements)
    }

    /// How many words the registers of an operand have.
    pub(super) fn words_in(operand: &Operand) -> usize {
        let registers = operand.elements().iter().filter_map(register_of);
        registers.map(words_of).sum()
    }

    /// The shadow must have [as many words](Self::words_in) as the operand.
    pub(super) fn set_shadow(&self, operand: &Operand, shadow: &Shadow<'b>) {
        let mut rest = &shadow.unset[..];
        let mut bounds = shadow.bounds;
        for register in operand.elements().iter().filter_map(register_of) {
            let own = rest.split_off(..words_of(register));
            let part = Shadow {
                unset: own.expect("the shadow is long enough").into(),
                origin: shadow.origin,
                bounds: std::mem::replace(&mut bounds, Bounds::unknown(self.builder)),
            };
            self.body_probes.registers.set(self, register, &part);
        }
    }

    /// Tells of a value that matters and is not wholly initialized.
    pub(super) fn require_set(&self, shadow: &Shadow<'b>, purpose: Use) {
        let rows = [(row::ORIGIN, shadow.origin)];
        self.probe_rarely(Action::Use(purpose), shadow.is_unset(), None, &rows);
    }
}
