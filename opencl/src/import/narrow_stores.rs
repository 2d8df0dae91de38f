//! Merges the stores of neighbouring `char`s or `short`s of a vector into stores of words.
//!
//! Each element that the source sets has a store of its own, so that no other is overwritten. But
//! `p->x = r; p->y = g; p->z = b; p->w = a;` sets a whole word, and one store of that costs far less
//! than four of bytes. So such stores wait, until another access or the end of their block.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::Op;

use super::convert::regroup;
use super::memory::Access;
use super::value::{Part, Value};
use super::{Importer, accesses_memory_unseen};
use crate::error::Result;
use crate::reader::{Id, Instruction, Kind, Location, Scalar};

const WORD: Scalar = Scalar::Integer(32);

#[derive(Default)]
pub(super) struct NarrowStores<'c> {
    /// For a pointer to an element, the operands that lead to its vector, and its index.
    elements: FxHashMap<Id, (&'c [Id], u64)>,
    /// The same with an offset in bytes, for a pointer that was cast from one to a vector.
    offsets: FxHashMap<Id, (&'c [Id], u64)>,
    /// The vector that `waiting` belongs to.
    vector: &'c [Id],
    /// By the index of the element.
    waiting: BTreeMap<u64, Store<'c>>,
}

#[derive(Clone, Copy)]
struct Store<'c> {
    access: Access<'c>,
    part: Part<'c>,
    location: Option<Location>,
}

impl<'c> Importer<'c> {
    /// Notes the result of an access chain, if it ends in a constant index into a vector.
    pub(super) fn note_element_pointer(&mut self, chain: Instruction<'c>) -> Result {
        let [_, id, base] = chain.take()?;
        if let [vector @ .., last] = chain.from(2)
            && let Ok(index @ ..16) = self.module.number(*last)
            && self.ends_in_vector(chain, self.value(base)?.ty)?
        {
            self.narrow_stores.elements.insert(id, (vector, index));
        }
        self.note_offset_pointer(chain)
    }

    /// From version 17 on, LLVM reaches an element by adding bytes to the vector's address. This
    /// notes the results of the casts and additions that `llvm-spirv` makes of that.
    pub(super) fn note_offset_pointer(&mut self, instruction: Instruction<'c>) -> Result {
        let [ty, id, base] = instruction.take()?;
        let pointee = |pointer| self.module.ty(self.module.pointer(pointer)?.1);
        let (Ok(source), Ok(target)) = (pointee(self.value(base)?.ty), pointee(ty)) else {
            return Ok(());
        };
        let known = self.narrow_stores.offsets.get(&base).copied();
        let (vector, offset) = match (instruction.op, known, instruction.from(3)) {
            (Op::Bitcast, _, _) if matches!(source.kind, Kind::Vector(..)) => {
                (instruction.from(2), 0)
            }
            (Op::Bitcast, Some(known), _) => known,
            (Op::InBoundsPtrAccessChain, Some((vector, offset)), &[count]) => {
                let Ok(count @ ..32) = self.module.number(count) else {
                    return Ok(());
                };
                (
                    vector,
                    offset.saturating_add(count.saturating_mul(source.bytes)),
                )
            }
            _ => return Ok(()),
        };
        if let Kind::Scalar(scalar) = target.kind
            && offset < 32
        {
            self.narrow_stores.offsets.insert(id, (vector, offset));
            if offset.is_multiple_of(scalar.bytes()) {
                self.narrow_stores
                    .elements
                    .insert(id, (vector, offset / scalar.bytes()));
            }
        }
        Ok(())
    }

    /// Lets a store wait, if it is one of a narrow element.
    pub(super) fn defer_store(
        &mut self,
        access: Access<'c>,
        pointer: Id,
        value: &Value<'c>,
        location: Option<Location>,
    ) -> Result<bool> {
        let element = self.narrow_stores.elements.get(&pointer).copied();
        if let (Some((vector, index)), &[part]) = (element, &value.parts[..])
            && matches!(part.bits(), 8 | 16)
            && !access.marks.is_volatile
        {
            // Elements of different sizes could overlap.
            let mut waiting = self.narrow_stores.waiting.values();
            if vector != self.narrow_stores.vector
                || waiting.any(|it| it.part.bits() != part.bits())
            {
                self.flush_stores()?;
                self.narrow_stores.vector = vector;
            }
            self.known_vectors.clear();
            let store = Store {
                access,
                part,
                location,
            };
            self.narrow_stores.waiting.insert(index, store);
            return Ok(true);
        }
        self.flush_stores()?;
        Ok(false)
    }

    /// A store decides for itself, in [`Self::defer_store`].
    pub(super) fn flush_stores_before(&mut self, next: Instruction) -> Result {
        if matches!(next.op, Op::Load | Op::Variable) || accesses_memory_unseen(next.op) {
            self.flush_stores()?;
        }
        Ok(())
    }

    pub(super) fn flush_stores(&mut self) -> Result {
        let resumed = self.location;
        let mut waiting = std::mem::take(&mut self.narrow_stores.waiting);
        while let Some((&first, &store)) = waiting.first_key_value() {
            self.locate(store.location)?;
            let word = first..first + WORD.bytes() / store.part.scalar.bytes();
            let parts = word.clone().map(|index| {
                let part = waiting.get(&index)?.part;
                (part.scalar == store.part.scalar).then_some(part)
            });
            match parts.collect::<Option<Vec<_>>>() {
                Some(parts) if store.access.alignment >= WORD.bytes() => {
                    let val = regroup(&parts, WORD)[0];
                    store.access.store(0, Part { val, scalar: WORD });
                    waiting.retain(|index, _| !word.contains(index));
                }
                _ => {
                    store.access.store(0, store.part);
                    waiting.remove(&first);
                }
            }
        }
        self.locate(resumed)
    }
}
