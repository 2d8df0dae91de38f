//! A loop with a preheader and a latch, seen as a list of blocks with counters.

use super::{Graph, Loop, Loops};
use crate::ir::{Block, Function, Op, Value};

pub(crate) struct CanonicalLoop {
    pub(crate) id: Loop,
    pub(crate) preheader: Block,
    pub(crate) latch: Block,
    /// Those in no inner loop, the header first.
    pub(crate) blocks: Vec<Block>,
    pub(crate) is_innermost: bool,
}

/// A parameter of a loop's header, to which something is added in each iteration.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) param: Value,
    pub(crate) start: Value,
    /// This may change from iteration to iteration.
    pub(crate) step: Value,
}

impl CanonicalLoop {
    /// The function's loops must be [canonical](crate::optimize::canonicalize_loops).
    pub(crate) fn all(graph: &Graph, loops: &Loops) -> Vec<Self> {
        let describe = |id: Loop| Self {
            id,
            preheader: loops[id].preheader,
            // The preheader is the header's first predecessor.
            latch: graph.predecessors(loops[id].header)[1],
            blocks: Vec::new(),
            is_innermost: true,
        };
        let mut all: Vec<Self> = loops.ids().map(describe).collect();
        for &block in graph.order() {
            let mut around = loops.around(block).map(|id| id.as_u32() as usize);
            if let Some(innermost) = around.next() {
                all[innermost].blocks.push(block);
            }
            if let Some(outer) = around.next() {
                all[outer].is_innermost = false;
            }
        }
        all
    }

    pub(crate) fn header(&self) -> Block {
        self.blocks[0]
    }

    /// Its instructions, and one for each block.
    pub(crate) fn size(&self, function: &Function) -> usize {
        self.blocks
            .iter()
            .map(|&block| function[block].insts.len() + 1)
            .sum()
    }

    pub(crate) fn counters<'f>(
        &self,
        function: &'f Function,
    ) -> impl Iterator<Item = Counter> + use<'f> {
        let args = |block: Block| &function[block].terminator.edges()[0].args;
        let iterations = args(self.preheader).iter().zip(args(self.latch));
        let counter = |(&param, (&start, &next)): (&Value, (&Value, &Value))| {
            let (a, b) = function.operands_of(next, Op::Add)?;
            let (_, step) = [(a, b), (b, a)].into_iter().find(|pair| pair.0 == param)?;
            Some(Counter { param, start, step })
        };
        function[self.header()]
            .params
            .iter()
            .zip(iterations)
            .filter_map(counter)
    }
}
