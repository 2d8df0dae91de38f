//! Counts the iterations of the loops around a barrier.
//!
//! All work-items must reach a barrier in the same iteration of each loop, and through the same calls.
//! A *round* is one number that stands for all of those.

use hsail::{Instruction, Opcode, Operand, Statement};
use rustc_hash::FxHashMap;

use crate::analysis::components;
use crate::call_graph::targets;
use crate::ir::{Builder, Val, Var};
use crate::lift::{Lifter, Source};
use crate::program::ExecutableRef;

/// Odd, with its bits well spread, so that different counts hardly ever give one round.
const MULTIPLIER: u32 = 0x9e37_79b1;

/// A block is known by the index of its first statement.
#[derive(Default)]
pub(super) struct Rounds {
    /// By block, in order.
    blocks: Vec<usize>,
    /// The counters that each block sets to 0, as it leads into their loops.
    cleared: FxHashMap<usize, Vec<Var>>,
    /// The counter of the loop that each block is the header of.
    advanced: FxHashMap<usize, Var>,
    /// The counters of the loops that each block lies in.
    around: FxHashMap<usize, Vec<Var>>,
}

fn ends_block(instruction: &Instruction) -> bool {
    use Opcode::*;
    matches!(instruction.opcode, Br | Cbr | Sbr | Ret)
}

/// The blocks of a body, and where each leads.
fn control_flow(body: &[Statement]) -> (Vec<usize>, FxHashMap<usize, Vec<usize>>) {
    let mut blocks = vec![0];
    let mut labels = FxHashMap::default();
    for (index, statement) in body.iter().enumerate() {
        match statement {
            Statement::Label(label) => {
                labels.insert(label.index(), index);
                blocks.push(index);
            }
            Statement::Instruction(it) if ends_block(it) => blocks.push(index + 1),
            _ => {}
        }
    }
    blocks.push(body.len());
    blocks.dedup();
    let mut successors = FxHashMap::from_iter([(body.len(), Vec::new())]);
    for pair in blocks.windows(2) {
        let mut targets = vec![pair[1]];
        if let Statement::Instruction(last) = &body[pair[1] - 1]
            && ends_block(last)
        {
            targets.retain(|_| last.opcode == Opcode::Cbr);
            match last.operands.last() {
                Some(Operand::Label(label)) => targets.extend(labels.get(&label.index())),
                Some(Operand::Labels(all)) => {
                    targets.extend(all.iter().filter_map(|it| labels.get(&it.index())));
                }
                _ => {}
            }
        }
        successors.insert(pair[0], targets);
    }
    (blocks, successors)
}

impl Rounds {
    pub(super) fn of(b: &Builder, source: Source<'_>, owner: ExecutableRef) -> Self {
        if !source.calls.needs_lanes_together(owner) {
            return Self::default();
        }
        let body = &source.program.executable(owner).body;
        let (blocks, successors) = control_flow(body);
        let meets_others = |statement: &Statement| match statement {
            Statement::Instruction(it) => {
                let mut callees = targets(source.program, owner.module, it)
                    .into_iter()
                    .flatten();
                it.opcode == Opcode::Barrier
                    || callees.any(|it| source.calls.needs_lanes_together(it))
            }
            _ => false,
        };
        let with_barrier = blocks.windows(2);
        let with_barrier = with_barrier.filter(|it| body[it[0]..it[1]].iter().any(meets_others));
        let with_barrier = Vec::from_iter(with_barrier.map(|it| it[0]));

        let mut rounds = Self::default();
        // A loop is a strongly connected component, and without its header it has its inner loops.
        let mut regions = vec![blocks.clone()];
        while let Some(region) = regions.pop() {
            for mut members in components(&region, |it| successors[&it].iter().copied()) {
                members.sort_unstable();
                let has = |block: &usize| members.binary_search(block).is_ok();
                let is_loop = members.len() > 1 || successors[&members[0]].contains(&members[0]);
                if !is_loop || !with_barrier.iter().any(has) {
                    continue;
                }
                let outside = blocks.iter().filter(|it| !has(it));
                let entries =
                    outside.flat_map(|&from| successors[&from].iter().map(move |&to| (from, to)));
                let entries = Vec::from_iter(entries.filter(|(_, to)| has(to)));
                // A loop that `goto` enters at several places has no iterations to speak of.
                let Some(&(_, header)) = entries
                    .first()
                    .filter(|first| entries.iter().all(|it| it.1 == first.1))
                else {
                    continue;
                };
                let counter = b.var(crate::ir::Type::Word);
                rounds.advanced.insert(header, counter);
                for &(from, _) in &entries {
                    rounds.cleared.entry(from).or_default().push(counter);
                }
                for &member in &members {
                    rounds.around.entry(member).or_default().push(counter);
                }
                members.retain(|&it| it != header);
                regions.push(members);
            }
        }
        Self { blocks, ..rounds }
    }
}

impl<'b> Lifter<'b> {
    /// Updates the counters where the block that begins at a statement does.
    pub(super) fn count_rounds(&self, block: usize) {
        let b = self.builder;
        let rounds = &self.body_probes.rounds;
        for &counter in rounds.cleared.get(&block).into_iter().flatten() {
            b.set(counter, b.word(0));
        }
        if let Some(&counter) = rounds.advanced.get(&block) {
            b.set(counter, b.get(counter) + 1);
        }
    }

    /// The same for a block without a label, after the branch that ends the one before.
    pub(super) fn count_rounds_after(&self, instruction: &Instruction) {
        let next = self.body_probes.statement.get() + 1;
        let body = &self.source.program.executable(self.owner).body;
        if ends_block(instruction) && !matches!(body.get(next), Some(Statement::Label(_))) {
            self.count_rounds(next);
        }
    }

    /// The round of the instruction that is being lifted.
    pub(super) fn round(&self) -> Val<'b> {
        let b = self.builder;
        let rounds = &self.body_probes.rounds;
        let statement = self.body_probes.statement.get();
        let before = rounds.blocks.partition_point(|&it| it <= statement);
        let counters = rounds.blocks[..before]
            .last()
            .and_then(|it| rounds.around.get(it));
        let counts = counters.into_iter().flatten().map(|&it| b.get(it));
        let parts = counts.chain([b.word(statement as u32)]);
        let context = b.get(self.kernel_probes.context);
        parts.fold(context, |round, part| (round + part + 1) * MULTIPLIER)
    }
}
