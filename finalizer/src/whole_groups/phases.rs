//! Cuts a kernel into *phases*: parts without a barrier that have one way in and one way out.
//!
//! A phase ends at a barrier, at a *fork*, which is a branch that decides which barrier comes next,
//! and where the ways from two phases join.

use cranelift_entity::SecondaryMap;

use crate::analysis::{DivergenceAnalysis, Graph};
use crate::ir::{Block, Copier, Edge, Function, Heat, Terminator};
use crate::optimize::{canonicalize_loops, funnel, remove_trivial_params};
use crate::target;

/// Each round finds one more level of forks, and looks at the whole function.
const MAX_ROUNDS: usize = 100;

pub(super) struct Phase {
    /// Has no instructions, and jumps to the first block of the body.
    pub(super) head: Block,
    /// Each block after those that dominate it.
    pub(super) body: Vec<Block>,
    /// Has no instructions, and jumps to the next phase or fork, or returns.
    pub(super) end: Block,
}

pub(super) struct Phases {
    straight: Vec<Phase>,
    /// Blocks that have nothing but their branch. Its edges lead to phases, and have no arguments.
    forks: Vec<Block>,
    heads: SecondaryMap<Block, Option<Block>>,
}

/// The blocks at which a phase or a fork begins.
type Starts = SecondaryMap<Block, bool>;

impl Phases {
    /// Removes the barriers, and adds the empty blocks. The loops stay canonical. Fails if work-items
    /// may part at a fork.
    pub(super) fn split(function: &mut Function) -> Option<Self> {
        let most_instructions = 2 * function.size();
        let mut cuts = Starts::new();
        let mut forks = Vec::new();
        cuts[Function::ENTRY] = true;
        cut_at_barriers(function, &mut cuts);
        cuts[join_returns(function)] = true;
        for _ in 0..MAX_ROUNDS {
            let graph = Graph::of(function);
            let mut starts = cuts.clone();
            let heads = find_heads(&graph, &mut starts);
            let mut found = find_forks(function, &graph, &starts);
            found.retain(|block| !forks.contains(block));
            if found.is_empty() {
                return Self::enclose(function, &graph, &heads, forks);
            }
            let analysis = DivergenceAnalysis::in_group(function).ok()?;
            match found.iter().find(|&&fork| analysis.diverges(fork)) {
                Some(_) if function.size() > most_instructions => return None,
                Some(&fork) => copy_join(function, &graph, &heads, &cuts, heads[fork]?)?,
                None => forks.extend(
                    found
                        .iter()
                        .map(|&it| isolate_fork(function, it, &mut cuts)),
                ),
            }
        }
        None
    }

    /// Gives each phase its head and its end. Fails if one never ends.
    fn enclose(
        function: &mut Function,
        graph: &Graph,
        heads: &SecondaryMap<Block, Option<Block>>,
        forks: Vec<Block>,
    ) -> Option<Self> {
        let mut members: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &block in graph.order() {
            members[heads[block]?].push(block);
        }
        let mut phases = Self {
            straight: Vec::new(),
            forks,
            heads: heads.clone(),
        };
        for &head in graph.order() {
            let mut body = std::mem::take(&mut members[head]);
            if body.is_empty() || phases.forks.contains(&head) {
                continue;
            }
            body[0] = split_block(function, head, 0);
            let end = add_end(function, &mut body, |block| heads[block] == Some(block))?;
            for &block in body.iter().chain([&end]) {
                phases.heads[block] = Some(head);
            }
            phases.straight.push(Phase { head, body, end });
        }
        Some(phases)
    }

    /// The phases, each after those that dominate it.
    pub(super) fn straight(&self) -> &[Phase] {
        &self.straight
    }

    pub(super) fn forks(&self) -> impl Iterator<Item = Block> + '_ {
        self.forks.iter().copied()
    }

    /// The head of the phase that `block` is in; for a fork, itself.
    pub(super) fn head_of(&self, block: Block) -> Block {
        self.heads[block].expect("every block is in a phase")
    }
}

/// Moves the instructions from `index` on, and the terminator, to a new block.
fn split_block(function: &mut Function, block: Block, index: usize) -> Block {
    let rest = function.add_block(function[block].heat);
    function[rest].insts = function[block].insts.split_off(index);
    let jump = Terminator::Jump(rest.into());
    function[rest].terminator = std::mem::replace(&mut function[block].terminator, jump);
    rest
}

fn cut_at_barriers(function: &mut Function, starts: &mut Starts) {
    for block in Graph::order_of(function) {
        let last_barrier = |function: &Function| {
            let mut insts = function[block].insts.iter();
            insts.rposition(|&value| target::is_barrier(function[value].op))
        };
        while let Some(index) = last_barrier(function) {
            starts[split_block(function, block, index + 1)] = true;
            function[block].insts.pop();
        }
    }
}

fn join_returns(function: &mut Function) -> Block {
    let exit = function.add_block(Heat::Hot);
    for block in Graph::order_of(function) {
        if matches!(function[block].terminator, Terminator::Return) {
            function[block].terminator = Terminator::Jump(exit.into());
        }
    }
    exit
}

/// The start that leads to each block. A block that two lead to becomes a start itself.
fn find_heads(graph: &Graph, starts: &mut Starts) -> SecondaryMap<Block, Option<Block>> {
    loop {
        let mut heads: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        let is_join = |heads: &SecondaryMap<_, Option<Block>>, block: Block| {
            let sources = graph.predecessors(block);
            let mut known = sources.iter().filter_map(|&source| heads[source]);
            known.any(|head| Some(head) != heads[sources[0]])
        };
        for &block in graph.order() {
            starts[block] = starts[block] || is_join(&heads, block);
            heads[block] = match starts[block] {
                true => Some(block),
                false => heads[graph.predecessors(block)[0]],
            };
        }
        // Only now are the heads behind the back edges known.
        let mut blocks = graph.order().iter().copied();
        match blocks.find(|&block| !starts[block] && is_join(&heads, block)) {
            Some(header) => starts[header] = true,
            None => return heads,
        }
    }
}

/// The starts that can come next after a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Next {
    #[default]
    None,
    One(Block),
    Several,
}

/// The branches that can lead to several starts, and by one of their edges to just one.
fn find_forks(function: &Function, graph: &Graph, starts: &Starts) -> Vec<Block> {
    let mut next: SecondaryMap<Block, Next> = SecondaryMap::new();
    let through = |next: &SecondaryMap<_, Next>, target: Block| match starts[target] {
        true => Next::One(target),
        false => next[target],
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in graph.order().iter().rev() {
            let ways = function[block].terminator.targets();
            let met = ways.fold(Next::None, |met, target| {
                match (met, through(&next, target)) {
                    (Next::None, only) | (only, Next::None) => only,
                    (first, second) if first == second => first,
                    _ => Next::Several,
                }
            });
            changed |= std::mem::replace(&mut next[block], met) != met;
        }
    }
    let is_fork = |&block: &Block| {
        let mut ways = function[block].terminator.targets();
        next[block] == Next::Several && ways.any(|it| matches!(through(&next, it), Next::One(_)))
    };
    graph.order().iter().copied().filter(is_fork).collect()
}

/// Gives the phase at `head` its own copy of the first phase that it shares with others. A compiler
/// may have merged like code of two phases, so that an ordinary `if` looks like a fork.
fn copy_join(
    function: &mut Function,
    graph: &Graph,
    heads: &SecondaryMap<Block, Option<Block>>,
    cuts: &Starts,
    head: Block,
) -> Option<()> {
    let is_own = |block: &&Block| heads[**block] == Some(head);
    let is_join = |&block: &Block| {
        let sources = graph.predecessors(block);
        let is_header = sources.iter().any(|&source| graph.dominates(block, source));
        heads[block] == Some(block)
            && !cuts[block]
            && !is_header
            && sources.iter().any(|it| is_own(&it))
    };
    let join = graph.order().iter().copied().find(is_join)?;
    let region = graph.order().iter().filter(|&&it| heads[it] == Some(join));
    let region: Vec<Block> = region.copied().collect();
    let copier = Copier::new(
        std::mem::take(function),
        graph.order(),
        [&region[..]].into_iter(),
    );
    let copy = copier.copy(&region, Heat::Hot)[&join];
    for &source in graph.predecessors(join).iter().filter(is_own) {
        copier.change_terminator(source, |terminator| {
            let edges = terminator.edges_mut().iter_mut();
            edges
                .filter(|edge| edge.target == join)
                .for_each(|edge| edge.target = copy);
        });
    }
    *function = copier.builder.finish();
    remove_trivial_params(function);
    canonicalize_loops(function);
    Some(())
}

/// Gives the branch of `block`, and each of its edges, a block of its own that is a start.
fn isolate_fork(function: &mut Function, block: Block, starts: &mut Starts) -> Block {
    let fork = split_block(function, block, function[block].insts.len());
    starts[fork] = true;
    for index in 0..2 {
        let target = function[fork].terminator.edges()[index].target;
        let way = function.add_block(function[fork].heat.max(function[target].heat));
        let edge = &mut function[fork].terminator.edges_mut()[index];
        let onward: Edge = std::mem::replace(edge, way.into());
        function[way].terminator = Terminator::Jump(onward);
        starts[way] = true;
    }
    fork
}

/// Makes all ways out of `body` pass through one empty block.
fn add_end(
    function: &mut Function,
    body: &mut Vec<Block>,
    is_start: impl Fn(Block) -> bool,
) -> Option<Block> {
    let way_out = |block: Block| {
        function[block]
            .terminator
            .targets()
            .find(|&it| is_start(it))
    };
    let sources = Vec::from_iter(body.iter().copied().filter(|&it| way_out(it).is_some()));
    let last = match sources.first().and_then(|&source| way_out(source)) {
        Some(target) => funnel(function, &sources, target),
        None if matches!(function[body[0]].terminator, Terminator::Return) => body[0],
        None => return None,
    };
    if !body.contains(&last) {
        body.push(last);
    }
    Some(split_block(function, last, function[last].insts.len()))
}
