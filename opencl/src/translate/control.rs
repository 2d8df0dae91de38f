//! Blocks, branches and calls.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionParameterAttribute, Op};

use super::Translator;
use super::value::Value;
use crate::code::{Label, Val};
use crate::error::Result;
use crate::reader::{Function, Id, Instruction, literal};

/// One copy of a function.
struct Body<'c> {
    function: &'c Function<'c>,
    positions: FxHashMap<Id, usize>,
    /// By position, for the blocks that something leads to.
    labels: FxHashMap<usize, Label>,
    /// A block is translated after one that leads to it, and so after those that dominate it.
    /// `llvm-spirv` does not always keep to that order.
    pending: BTreeSet<usize>,
    results: Vec<Val<'c>>,
    end: Label,
}

impl<'c> Translator<'c> {
    pub(super) fn call(&mut self, instruction: Instruction) -> Result<Vec<Val<'c>>> {
        let ([ty, _, callee], operands) = (instruction.take()?, instruction.from(3));
        let function = self.module.function(callee)?;
        let name = self.module.name(callee).unwrap_or("a function");
        if let Some(results) = self.intrinsic(name, operands)? {
            return Ok(results);
        } else if name == "__translate_sampler_initializer" {
            return Err(unsupported!("images (a sampler)"));
        } else if function.blocks.is_empty() {
            return Err(unsupported!(
                "a call of `{name}`, which this file does not define"
            ));
        }
        let mut arguments = self.all_values(operands)?;
        for (argument, &[_, id]) in arguments.iter_mut().zip(&function.parameters) {
            let has = |attribute: FunctionParameterAttribute| {
                self.module
                    .decorations(id, Decoration::FuncParamAttr)
                    .any(|it| it == attribute as u32)
            };
            if has(FunctionParameterAttribute::ByVal) {
                let (source, target) = self.pointee(argument)?;
                let copy = self.private_copy(id, target, source)?;
                *argument = self.typed(argument.ty, vec![copy])?;
            }
        }
        let location = self.location;
        let results = self.copy_function(function, arguments, Some(ty))?;
        self.locate(location);
        Ok(results)
    }

    pub(super) fn copy_function(
        &mut self,
        function: &'c Function<'c>,
        arguments: Vec<Value<'c>>,
        result_type: Option<Id>,
    ) -> Result<Vec<Val<'c>>> {
        if arguments.len() != function.parameters.len() || function.blocks.is_empty() {
            return Err(invalid!(
                "a function has no body, or gets the wrong number of arguments"
            ));
        }
        self.descend()?;
        self.spend(function.blocks.len() + arguments.len())?;
        let parameters = function
            .parameters
            .iter()
            .map(|&[_, id]| id)
            .zip(arguments)
            .collect();
        let callers = std::mem::replace(&mut self.values, parameters);
        let results = result_type.map(|ty| self.each_part(ty, |holder| self.code.variable(holder)));
        let mut body = Body {
            function,
            positions: function.blocks.iter().map(|&(id, _)| id).zip(0..).collect(),
            labels: FxHashMap::from_iter([(0, self.code.label())]),
            pending: BTreeSet::from([0]),
            results: results.transpose()?.unwrap_or_default(),
            end: self.code.label(),
        };
        while let Some(position) = body.pending.pop_first() {
            let (id, instructions) = &function.blocks[position];
            let (&last, others) = instructions
                .split_last()
                .ok_or_else(|| invalid!("block %{id} is empty"))?;
            self.code.place(body.labels[&position]);
            self.known_vectors.clear();
            for &instruction in others {
                self.locate(instruction.location.filter(|_| instruction.op != Op::Phi));
                self.instruction(instruction)?;
            }
            self.locate(last.location);
            self.leave(&mut body, *id, last)?;
        }
        self.code.place(body.end);
        self.values = callers;
        self.known_vectors.clear();
        self.ascend();
        Ok(body.results)
    }

    fn leave(&mut self, body: &mut Body<'c>, block: Id, last: Instruction) -> Result {
        match last.op {
            Op::Branch => self.go(body, [block, last.take::<1>()?[0]], None),
            Op::BranchConditional => {
                let [condition, yes, no] = last.take()?;
                let condition = self.scalar(condition)?.val;
                self.go(body, [block, yes], Some(condition))?;
                self.go(body, [block, no], None)
            }
            Op::Switch => {
                let [selector, default] = last.take()?;
                let selector = self.scalar(selector)?;
                let (value, mask) = (selector.unsigned(), u64::MAX >> (64 - selector.bits()));
                let words = selector.bits().div_ceil(32) as usize;
                for case in last.from(2).chunks_exact(words + 1) {
                    let matches = value.eq(literal(&case[..words]) & mask);
                    self.go(body, [block, case[words]], Some(matches))?;
                }
                self.go(body, [block, default], None)
            }
            Op::Return | Op::ReturnValue | Op::Unreachable => {
                let values = self.joined(last.words)?;
                body.results
                    .iter()
                    .zip(values)
                    .for_each(|(result, value)| result.set(value));
                self.code.jump(body.end);
                Ok(())
            }
            op => Err(invalid!("block %{block} ends with an Op{op:?}")),
        }
    }

    /// Takes an edge, always or on a condition, and sets the phis at its end.
    fn go(
        &mut self,
        body: &mut Body<'c>,
        [from, to]: [Id; 2],
        condition: Option<Val<'c>>,
    ) -> Result {
        let code = self.code;
        let position = *body
            .positions
            .get(&to)
            .ok_or_else(|| invalid!("%{to} is no block"))?;
        let label = *body.labels.entry(position).or_insert_with(|| {
            body.pending.insert(position);
            code.label()
        });
        let mut copies = Vec::new();
        let instructions = body.function.blocks[position].1.iter();
        for phi in instructions.take_while(|it| matches!(it.op, Op::Phi | Op::ExtInst)) {
            self.spend(phi.words.len())?;
            if phi.op == Op::Phi {
                copies.extend(self.incoming(*phi, from)?);
            }
        }
        let is_direct = copies.is_empty();
        let take = || {
            // All are read before any is set.
            let targets: rustc_hash::FxHashSet<_> =
                copies.iter().map(|(phi, _)| phi.register()).collect();
            let save =
                |&(phi, value): &(Val<'c>, Val<'c>)| match targets.contains(&value.register()) {
                    true => (phi, value.to_variable()),
                    false => (phi, value),
                };
            Vec::from_iter(copies.iter().map(save))
                .into_iter()
                .for_each(|(phi, value)| phi.set(value));
            code.jump(label);
        };
        match condition {
            Some(condition) if is_direct => code.jump_if(condition, label),
            Some(condition) => code.when(condition, take),
            None => take(),
        }
        Ok(())
    }

    /// The registers of a phi, each with what it gets from block `from`.
    fn incoming(&mut self, phi: Instruction, from: Id) -> Result<Vec<(Val<'c>, Val<'c>)>> {
        let [ty, id] = phi.take()?;
        if !self.values.contains_key(&id) {
            let registers = self.each_part(ty, |holder| self.code.variable(holder))?;
            self.values.insert(id, self.typed(ty, registers)?);
        }
        let pair = phi.from(2).chunks_exact(2).find(|pair| pair[1] == from);
        let pair = pair.ok_or_else(|| invalid!("phi %{id} has no value from block %{from}"))?;
        Ok(self
            .value(id)?
            .vals()
            .into_iter()
            .zip(self.value(pair[0])?.vals())
            .collect())
    }
}
