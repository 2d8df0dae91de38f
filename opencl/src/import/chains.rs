//! Access chains: the pointers to an object's elements and members.

use hsail::Type;
use spirv::Op;

use super::Importer;
use super::source_names::Named;
use super::value::Within;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{Id, Instruction, Kind};

pub(super) fn is_access_chain(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain
    )
}

/// Whether an access chain's first index steps over whole objects, as in `pointer + index`.
fn has_element(chain: Op) -> bool {
    matches!(chain, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
}

fn displaced(address: Val<'_>, offset: u64) -> Val<'_> {
    match address.as_constant() {
        Some(start) => address.number(start.wrapping_add(offset)),
        None if offset == 0 => address,
        None => address + offset,
    }
}

impl<'c> Importer<'c> {
    /// [`Value::within`] for an instruction's result.
    pub(super) fn result_within(&self, instruction: Instruction) -> Result<Option<Within<'c>>> {
        let [ty, id] = instruction.take()?;
        if instruction.op == Op::Variable {
            return Ok(self.privates.get(&id).map(|&it| self.start_of(it)));
        }
        let is_cast = instruction.op == Op::Bitcast && self.module.pointer(ty).is_ok();
        if !is_cast && !is_access_chain(instruction.op) {
            return Ok(None);
        }
        let base = self.value(instruction.take::<3>()?[2])?;
        match base.within {
            Some((variable, offset)) if !is_cast => Ok(Some((
                variable,
                self.follow_chain(instruction, base.ty, offset)?,
            ))),
            within => Ok(within),
        }
    }

    /// Where the indices of an access chain lead from `address`, a pointer of type `pointer_type`.
    ///
    /// For the checks, a pointer to an element has the bounds of its array. That of element 0 has
    /// them only if the array has been *chosen* among others, as `&rows[0][0]` usually means all rows.
    pub(super) fn follow_chain(
        &self,
        chain: Instruction,
        pointer_type: Id,
        mut address: Val<'c>,
    ) -> Result<Val<'c>> {
        let [_, result, base] = chain.take()?;
        let (_, mut ty) = self.module.pointer(pointer_type)?;
        let mut offset = 0_u64;
        let mut named = self.named(base);
        let part =
            |whole: Option<Named>, offset| self.program.names.as_ref()?.part(&whole?, offset);
        let mut is_chosen = self.chosen.borrow().contains(&base);
        // Clang folds a cast of such a variable's address into a chain through its first members.
        let may_be_cast = self.is_global_variable(base);
        for (level, &index) in chain.from(3).iter().enumerate() {
            let constant = self.module.number(index).ok();
            let is_zero = constant == Some(0);
            let is_pointer_step = has_element(chain.op) && level == 0;
            match self.module.ty(ty)?.kind {
                _ if is_pointer_step && is_zero => {}
                _ if is_pointer_step => named = named.map(Named::neighbour),
                Kind::Vector(element, _) | Kind::Array(element, _) => {
                    let may_mean_whole = is_zero || (may_be_cast && constant.is_some());
                    if let Some(bytes) = self
                        .array_bytes(ty)?
                        .filter(|_| is_chosen || !may_mean_whole)
                    {
                        let start = displaced(address, std::mem::take(&mut offset));
                        address = self.bounded(start, named.as_ref(), bytes);
                    }
                    ty = element;
                    named = part(named, 0);
                    is_chosen = !is_zero;
                }
                _ => {
                    let (member, start) = self.module.member(ty, self.module.number(index)?)?;
                    ty = member;
                    named = part(named, start);
                    offset = offset.wrapping_add(start);
                    is_chosen = !(is_zero && may_be_cast);
                    continue;
                }
            }
            let index = self.scalar(index)?.signed().resize(Type::S64).unsigned();
            match (index.as_constant(), self.module.ty(ty)?.bytes) {
                (Some(index), stride) => offset = offset.wrapping_add(index.wrapping_mul(stride)),
                (None, 1) => address = address + index,
                (None, stride) => address = address + index * stride,
            }
        }
        if is_chosen && self.is_for_checks() {
            self.chosen.borrow_mut().insert(result);
        }
        self.named.borrow_mut().extend(named.map(|it| (result, it)));
        Ok(displaced(address, offset))
    }

    /// Whether the last index of an access chain, from a pointer of type `pointer_type`, chooses an
    /// element of a vector.
    pub(super) fn ends_in_vector(&self, chain: Instruction, pointer_type: Id) -> Result<bool> {
        let Some((_, indices)) = chain
            .from(3 + usize::from(has_element(chain.op)))
            .split_last()
        else {
            return Ok(false);
        };
        let (_, mut ty) = self.module.pointer(pointer_type)?;
        for &index in indices {
            ty = match self.module.ty(ty)?.kind {
                Kind::Vector(element, _) | Kind::Array(element, _) => element,
                _ => self.module.member(ty, self.module.number(index)?)?.0,
            };
        }
        Ok(matches!(self.module.ty(ty)?.kind, Kind::Vector(..)))
    }
}
