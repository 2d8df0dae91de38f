//! Blocks, branches and phis.

use std::collections::BTreeSet;

use hsail::source_info::Fact;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::Importer;
use crate::code::{Label, Val};
use crate::error::Result;
use crate::reader::{Function, Id, Instruction, literal};

/// How far the import of a function's blocks has come.
struct Blocks<'c> {
    function: &'c Function<'c>,
    positions: FxHashMap<Id, usize>,
    /// By position, for the blocks that something leads to.
    labels: FxHashMap<usize, Label>,
    /// A block is imported after one that leads to it, and so after those that dominate it.
    /// `llvm-spirv` does not always keep to that order.
    pending: BTreeSet<usize>,
    results: Vec<Val<'c>>,
    end: Label,
}

impl<'c> Importer<'c> {
    /// Imports the blocks of a function whose parameters have their values, and gives its results.
    pub(super) fn blocks(&mut self, function: &'c Function<'c>) -> Result<Vec<Val<'c>>> {
        if function.blocks.is_empty() {
            return Err(invalid!("a kernel has no body"));
        }
        self.spend(function.blocks.len())?;
        let mut body = Blocks {
            function,
            positions: function.blocks.iter().map(|&(id, _)| id).zip(0..).collect(),
            labels: FxHashMap::from_iter([(0, self.code.label())]),
            pending: BTreeSet::from([0]),
            results: self.each_part(function.result_type, |holder| self.code.variable(holder))?,
            end: self.code.label(),
        };
        while let Some(position) = body.pending.pop_first() {
            let (id, instructions) = &function.blocks[position];
            let (&last, others) = instructions
                .split_last()
                .ok_or_else(|| invalid!("block %{id} is empty"))?;
            self.code.place(body.labels[&position]);
            self.known_vectors.clear();
            let declares_parameter = |&it: &Instruction| {
                self.module
                    .declared_by(it)
                    .is_some_and(|it| it.is_parameter)
            };
            let prologue = (position == 0 && self.is_for_checks()).then(|| {
                others
                    .iter()
                    .rposition(declares_parameter)
                    .map_or(0, |last| last + 1)
            });
            for (index, &instruction) in instructions.iter().enumerate() {
                if Some(index) == prologue {
                    self.code.body().state(Fact::PrologueEnd);
                }
                if index == others.len() {
                    break;
                }
                self.flush_stores_before(instruction)?;
                self.locate(instruction.location.filter(|_| instruction.op != Op::Phi))?;
                self.instruction(instruction)?;
            }
            self.flush_stores()?;
            self.locate(last.location)?;
            self.leave(&mut body, *id, last)?;
        }
        self.code.place(body.end);
        Ok(body.results)
    }

    fn leave(&mut self, body: &mut Blocks<'c>, block: Id, last: Instruction) -> Result {
        match last.op {
            Op::Branch => self.take_edge(body, [block, last.take::<1>()?[0]], None),
            Op::BranchConditional => {
                let [condition, yes, no] = last.take()?;
                let condition = self.scalar(condition)?.val;
                self.take_edge(body, [block, yes], Some(condition))?;
                self.take_edge(body, [block, no], None)
            }
            Op::Switch => {
                let [selector, default] = last.take()?;
                let selector = self.scalar(selector)?;
                let value = selector.unsigned();
                let mask = u64::MAX >> (64 - selector.bits());
                let words = selector.bits().div_ceil(32) as usize;
                for case in last.from(2).chunks_exact(words + 1) {
                    let matches = value.eq(literal(&case[..words]) & mask);
                    self.take_edge(body, [block, case[words]], Some(matches))?;
                }
                self.take_edge(body, [block, default], None)
            }
            Op::Return | Op::ReturnValue | Op::Unreachable => {
                let values = self.joined(last.words)?;
                for (result, value) in body.results.iter().zip(values) {
                    result.set(value);
                }
                self.code.jump(body.end);
                Ok(())
            }
            op => Err(invalid!("block %{block} ends with an Op{op:?}")),
        }
    }

    /// Takes an edge, always or on a condition, and sets the phis at its end.
    fn take_edge(
        &mut self,
        body: &mut Blocks<'c>,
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
        let mut take = || {
            // All are read before any is set.
            let targets: FxHashSet<_> = copies.iter().map(|(phi, _)| phi.register()).collect();
            for (_, value) in &mut copies {
                if targets.contains(&value.register()) {
                    *value = value.to_variable();
                }
            }
            for &(phi, value) in &copies {
                phi.set(value);
            }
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
        if !self.phis.contains_key(&id) {
            let registers = self.each_part(ty, |holder| self.code.variable(holder))?;
            self.values.insert(id, self.typed(ty, registers.clone())?);
            self.phis.insert(id, registers);
        }
        let pair = phi.from(2).chunks_exact(2).find(|pair| pair[1] == from);
        let pair = pair.ok_or_else(|| invalid!("phi %{id} has no value from block %{from}"))?;
        let registers = self.phis[&id].iter().copied();
        Ok(registers.zip(self.value(pair[0])?.vals()).collect())
    }
}
