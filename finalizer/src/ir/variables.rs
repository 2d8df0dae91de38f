//! Turns variables into block parameters, at the iterated dominance frontiers of their assignments.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Graph;
use super::{Aliases, Block, Function, Location, Op, Type, Value};

/// Something that can be assigned many times.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Var(u32);
entity_impl!(Var, "var");

/// What a block does with a variable.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// Stands for the value on entry, if that is read.
    inherited: Option<Value>,
    /// The last value assigned.
    assigned: Option<Value>,
}

#[derive(Default)]
pub(super) struct Variables {
    pub(super) types: PrimaryMap<Var, Type>,
    usages: FxHashMap<(Var, Block), Usage>,
}

impl Variables {
    pub(super) fn get(&mut self, function: &mut Function, block: Block, var: Var) -> Value {
        let usage = self.usages.entry((var, block)).or_default();
        let ty = self.types[var];
        let inherit = || match block {
            Function::ENTRY => function.undefined(ty),
            _ => function.make(Op::Param, ty, &[], Location::default()),
        };
        usage
            .assigned
            .unwrap_or_else(|| *usage.inherited.get_or_insert_with(inherit))
    }

    pub(super) fn set(&mut self, block: Block, var: Var, value: Value) {
        self.usages.entry((var, block)).or_default().assigned = Some(value);
    }

    /// Some of the parameters are needless; `clean-up` removes them.
    pub(super) fn resolve(self, function: &mut Function) {
        if self.usages.is_empty() {
            return;
        }
        let graph = Graph::of(function);
        let mut usages: Vec<_> = self
            .usages
            .into_iter()
            .filter(|&((_, block), _)| graph.reaches(block))
            .collect();
        usages.sort_unstable_by_key(|&((var, block), _)| (var, graph.preorder(block)));
        let mut resolver = Resolver {
            frontiers: frontiers(&graph),
            graph: &graph,
            function,
            aliases: Aliases::default(),
            joins: SecondaryMap::new(),
        };
        let mut steps = Vec::new();
        for of_one in usages.chunk_by(|a, b| a.0.0 == b.0.0) {
            let is_inherited = |&((_, block), usage): &((Var, Block), Usage)| {
                usage.inherited.is_some() && block != Function::ENTRY
            };
            if of_one.iter().any(is_inherited) {
                let var = of_one[0].0.0;
                resolver.plan(var, self.types[var], of_one, &mut steps);
                resolver.carry_out(self.types[var], &mut steps);
            }
        }
        resolver.aliases.apply(function, graph.order());
    }
}

/// For each block, where its dominance ends.
fn frontiers(graph: &Graph) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>> = SecondaryMap::new();
    for &join in graph.order() {
        for mut block in graph.predecessors(join).iter().copied() {
            while block != graph.dominator(join) && frontiers[block].last() != Some(&join) {
                frontiers[block].push(join);
                block = graph.dominator(block);
            }
        }
    }
    frontiers
}

/// What happens to a variable in a block, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Receive(Value),
    Read(Value),
    Assign(Value),
    /// To this successor's parameter.
    Pass(Block),
}

struct Resolver<'a> {
    graph: &'a Graph,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    function: &'a mut Function,
    aliases: Aliases,
    /// The variable that last got a parameter in a block.
    joins: SecondaryMap<Block, Option<Var>>,
}

impl Resolver<'_> {
    fn plan(
        &mut self,
        var: Var,
        ty: Type,
        usages: &[((Var, Block), Usage)],
        steps: &mut Vec<(Block, Step)>,
    ) {
        let graph = self.graph;
        // A variable that is first assigned in a block that dominates all its uses is dead elsewhere.
        let ((_, first), usage) = usages[0];
        let ((_, last), _) = usages[usages.len() - 1];
        let is_local = usage.inherited.is_none() && graph.dominates(first, last);
        let scope = if is_local { first } else { Function::ENTRY };

        let mut changing = Vec::new();
        for &((_, block), usage) in usages {
            let read = usage.inherited.filter(|_| block != Function::ENTRY);
            steps.extend(read.map(|value| (block, Step::Read(value))));
            steps.extend(usage.assigned.map(|value| (block, Step::Assign(value))));
            changing.extend(usage.assigned.map(|_| block));
        }
        while let Some(block) = changing.pop() {
            for &join in &self.frontiers[block] {
                if join != scope
                    && graph.dominates(scope, join)
                    && self.joins[join].replace(var) != Some(var)
                {
                    steps.push((join, Step::Receive(self.function.add_param(join, ty))));
                    steps.extend(
                        graph
                            .predecessors(join)
                            .iter()
                            .map(|&source| (source, Step::Pass(join))),
                    );
                    changing.push(join);
                }
            }
        }
    }

    /// Goes down the dominator tree with a stack of the values that the variable has been given.
    fn carry_out(&mut self, ty: Type, steps: &mut Vec<(Block, Step)>) {
        steps.sort_unstable_by_key(|&(block, step)| (self.graph.preorder(block), step));
        steps.dedup();
        let mut values = vec![(Function::ENTRY, self.function.undefined(ty))];
        for (block, step) in steps.drain(..) {
            while values
                .pop_if(|&mut (defining_block, _)| !self.graph.dominates(defining_block, block))
                .is_some()
            {}
            let current = values[values.len() - 1].1;
            match step {
                Step::Receive(value) | Step::Assign(value) => values.push((block, value)),
                Step::Read(placeholder) => self.aliases.insert(placeholder, current),
                Step::Pass(target) => {
                    let edges = self.function[block].terminator.edges_mut().iter_mut();
                    edges
                        .filter(|edge| edge.target == target)
                        .for_each(|edge| edge.args.push(current));
                }
            }
        }
    }
}
