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
use crate::reader::{Id, Instruction, Location, Scalar};

const WORD: Scalar = Scalar::Integer(32);

#[derive(Default)]
pub(super) struct NarrowStores<'c> {
    /// For a pointer to an element, the operands that lead to its vector, and its index.
    elements: FxHashMap<Id, (&'c [Id], u64)>,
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
            if vector != self.narrow_stores.vector {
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
