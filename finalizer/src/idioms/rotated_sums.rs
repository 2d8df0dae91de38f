//! The pass `rotate-sums`: moves the shuffle of an unaligned load out of a loop that only adds such
//! loads up.
//!
//! ```text
//! loop(sum):                              loop(sum):
//!     w = block_load ..                       w = block_load ..
//!     jump loop(sum + shuffle w, k)   ►       jump loop(sum + w)
//! done: use sum                           done: use <shuffle sum, k>
//! ```
//!
//! Nyuzi has no unaligned block load, so such a load ends with a shuffle. A shuffle is linear, so an
//! integer sum can be kept as the words lie in their lines, and be put in order once.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use crate::analysis::{CanonicalLoop, Graph, Linear, Loops, varying_values};
use crate::ir::{Block, Builder, Function, Heat, Op, Terminator, Type, Value};

/// Each distinct shuffle gets a partial sum of its own, which takes a vector register.
const MAX_SHUFFLES: usize = 8;

/// `factor * words`, times `scale` if there is one.
struct Term {
    words: Value,
    scale: Option<Value>,
    factor: u32,
}

/// A parameter of a loop's header that is only added to, and only read after the loop.
struct Sum {
    position: usize,
    next: Value,
    defining_block: Block,
    rest: Linear,
    /// By the indices of their shuffle.
    shuffled: BTreeMap<Value, Vec<Term>>,
}

/// The function must have been vectorized, and its loops must be canonical.
pub(crate) fn rotate_sums(function: &mut Function) -> bool {
    let graph = Graph::of(function);
    let loops = Loops::of(&graph);
    let search = Search {
        function,
        graph: &graph,
        defining_blocks: function.defining_blocks(graph.order()),
        uses: function.uses(graph.order()),
        varies: varying_values(function, graph.order()),
    };
    let with_sum = |the_loop: CanonicalLoop| Some((search.sum_in(&the_loop)?, the_loop));
    let all = CanonicalLoop::all(&graph, &loops).into_iter();
    let mut found: Vec<_> = all
        .filter(|it| it.is_innermost)
        .filter_map(with_sum)
        .collect();
    if found.is_empty() {
        return false;
    }
    let b = Builder::editing(std::mem::take(function));
    // From the last, as a later loop may read the sum of an earlier one, which is then renamed.
    found.sort_by_key(|(_, the_loop)| std::cmp::Reverse(graph.rank(the_loop.header())));
    for ((sum, exit_edge), the_loop) in &found {
        rotate(&b, the_loop, sum, *exit_edge);
    }
    *function = b.finish();
    true
}

struct Search<'f> {
    function: &'f Function,
    graph: &'f Graph,
    defining_blocks: SecondaryMap<Value, Option<Block>>,
    uses: SecondaryMap<Value, u32>,
    varies: SecondaryMap<Value, bool>,
}

impl Search<'_> {
    /// Also gives the block and the index of the loop's only edge out.
    fn sum_in(&self, the_loop: &CanonicalLoop) -> Option<(Sum, (Block, usize))> {
        let function = self.function;
        let mut exit_edges = the_loop.blocks.iter().flat_map(|&block| {
            let targets = function[block].terminator.targets().enumerate();
            let outward = targets.filter(|(_, target)| !the_loop.blocks.contains(target));
            outward.map(move |(index, _)| (block, index))
        });
        let exit_edge = exit_edges.next().filter(|_| exit_edges.next().is_none())?;
        let positions = 0..function[the_loop.header()].params.len();
        let mut sums = positions.filter_map(|position| self.sum(the_loop, position));
        Some((
            sums.find(|sum| self.graph.dominates(sum.defining_block, exit_edge.0))?,
            exit_edge,
        ))
    }

    fn sum(&self, the_loop: &CanonicalLoop, position: usize) -> Option<Sum> {
        let function = self.function;
        let param = function[the_loop.header()].params[position];
        let next = function[the_loop.latch].terminator.edges()[0].args[position];
        let is_inside =
            |it: Value| self.defining_blocks[it].is_some_and(|at| the_loop.blocks.contains(&at));
        let is_single_use = |it: Value| self.uses[it] == 1 && is_inside(it);
        if !is_single_use(param) || !is_inside(next) || self.reads_in(the_loop, next) != 1 {
            return None;
        }
        let mut rest = Linear::of(function, next, |it| it == next || is_single_use(it));
        rest.terms.iter().find(|&&it| it == ((param, None), 1))?;
        let as_shuffle = |value: Value| {
            let (words, indices) = function.operands_of(value, Op::Shuffle)?;
            (is_single_use(value) && !is_inside(indices)).then_some((words, indices))
        };
        let mut shuffled: BTreeMap<Value, Vec<Term>> = BTreeMap::new();
        rest.terms.retain(|&mut ((term, _), factor)| {
            let (value, scale) = match function.operands_of(term, Op::Mul) {
                Some((x, y)) if is_single_use(term) && !self.varies[y] => (x, Some(y)),
                Some((x, y)) if is_single_use(term) && !self.varies[x] => (y, Some(x)),
                _ => (term, None),
            };
            let Some((words, indices)) = as_shuffle(value) else {
                return true;
            };
            shuffled.entry(indices).or_default().push(Term {
                words,
                scale,
                factor,
            });
            false
        });
        (1..=MAX_SHUFFLES).contains(&shuffled.len()).then_some(Sum {
            position,
            next,
            defining_block: self.defining_blocks[next]?,
            rest,
            shuffled,
        })
    }

    /// How often the loop itself uses `value`.
    fn reads_in(&self, the_loop: &CanonicalLoop, value: Value) -> usize {
        let reads = |&block: &Block| {
            let data = &self.function[block];
            let inward = data.terminator.edges().iter();
            let inward = inward.filter(|edge| the_loop.blocks.contains(&edge.target));
            let args = data.insts.iter().flat_map(|&it| &self.function[it].args);
            let args = args.chain(inward.flat_map(|edge| &edge.args));
            args.filter(|&&arg| arg == value).count()
        };
        the_loop.blocks.iter().map(reads).sum()
    }
}

fn rotate(
    b: &Builder,
    the_loop: &CanonicalLoop,
    sum: &Sum,
    (exiting_block, index): (Block, usize),
) {
    let pass = |block: Block, value: Value| {
        b.with_function(|function| function[block].terminator.edges_mut()[0].args.push(value));
    };
    let zero = b.word(0);
    b.set_location(b.with_function(|function| function[sum.next].location));
    b.switch_to(sum.defining_block);
    let rest = sum.rest.compute(b, |value| b.val(value));
    b.with_function(|function| {
        function[the_loop.latch].terminator.edges_mut()[0].args[sum.position] = rest.value()
    });
    let mut parts = Vec::new();
    for (&indices, terms) in &sum.shuffled {
        let param = b.with_function(|function| function.add_param(the_loop.header(), Type::Word));
        let part = terms.iter().fold(b.val(param), |part, term| {
            let words = b.val(term.words);
            part + term.scale.map_or(words, |scale| words * b.val(scale)) * term.factor
        });
        pass(the_loop.preheader, zero.value());
        pass(the_loop.latch, part.value());
        parts.push((part, b.val(indices)));
    }

    let after = b.block(Heat::Hot);
    b.switch_to(after);
    let in_order = parts
        .into_iter()
        .map(|(part, indices)| part.shuffle(indices));
    let total = in_order.fold(rest, |total, part| total + part).value();
    b.with_function(|function| {
        let edge = std::mem::replace(
            &mut function[exiting_block].terminator.edges_mut()[index],
            after.into(),
        );
        function[after].terminator = Terminator::Jump(edge);
        let rename = |value: Value| if value == sum.next { total } else { value };
        for data in function.blocks.values_mut() {
            data.terminator.map_values(rename);
        }
        for arg in function.insts.values_mut().flat_map(|inst| &mut inst.args) {
            *arg = rename(*arg);
        }
    });
}
