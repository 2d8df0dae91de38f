//! The pass `stencil`: loads of neighbouring elements, such as a filter's taps, share their block
//! accesses.
//!
//! ```text
//! v1 = load p - 4             w = <block loads of the 32 words from lane 0's p - 4 on>
//! v2 = load p           ►     v1 = shuffle w, lane_id
//! v3 = load p + 4             v2 = shuffle w, lane_id + 1
//!                             v3 = shuffle w, lane_id + 2
//! ```
//!
//! On Nyuzi, each unaligned load of consecutive elements takes two block loads and a shuffle, and
//! one whose index is clamped to a border is a gather of 21 cycles. After this pass a tap is a shuffle.
//!
//! The loads of a *row* differ by a constant, or would if no index were clamped. Rows with the same
//! *columns* form a stencil. Each row is loaded once, as a *strip* of 32 elements. A shuffle is
//! linear, so where taps are added up, whole strips are added first, to a *mix* of rows. A separable
//! filter has one mix, however many taps it has.

mod find;
mod model;
mod pairs;
mod strips;
mod sums;

use crate::analysis::{Alignments, DivergenceAnalysis};
use crate::ir::{Block, Builder, Effect, Function, Op, Rewriter, Value};
use crate::vectorize::memory::Lanes;
use find::Finder;
use model::Stencils;
use strips::Strips;

/// The function's loops must be canonical.
pub(crate) fn share_stencil_loads(function: &mut Function) -> bool {
    let mut loads = function
        .reachable_insts()
        .filter(|it| matches!(it.op, Op::Load(_)));
    let has_two_loads = loads.nth(1).is_some();
    drop(loads);
    if !has_two_loads {
        return false;
    }
    let Ok(analysis) = DivergenceAnalysis::of(function) else {
        return false;
    };
    let order = analysis.layout.blocks();
    let alignments = Alignments::of(function, order);
    let uses = function.uses(order);
    let find = |&block: &Block| {
        let finder = Finder {
            function,
            analysis: &analysis,
            alignments: &alignments,
            uses: &uses,
            block,
        };
        finder.find()
    };
    let found: Vec<Stencils> = order.iter().map(find).collect();
    if found.iter().all(|stencils| stencils.all.is_empty()) {
        return false;
    }

    let builder = Builder::new();
    let mut pass = StencilRewriter {
        builder: &builder,
        source: function,
        analysis: &analysis,
        rewriter: Rewriter::new(&builder, function, order),
    };
    for (&block, stencils) in order.iter().zip(&found) {
        pass.rewrite_block(block, stencils);
    }
    *function = builder.finish();
    true
}

struct StencilRewriter<'b> {
    builder: &'b Builder,
    source: &'b Function,
    analysis: &'b DivergenceAnalysis<'b>,
    rewriter: Rewriter<'b>,
}

impl<'b> StencilRewriter<'b> {
    fn rewrite_block(&mut self, block: Block, stencils: &Stencils) {
        let b = self.builder;
        let insts = &self.source[block].insts;
        let mut strips = Vec::new();
        self.rewriter.begin_block(block);
        for (position, &value) in insts.iter().enumerate() {
            let location = self.source[value].location;
            let next = stencils.all.get(strips.len());
            if let Some(stencil) = next.filter(|it| it.positions.start == position) {
                self.compute_ahead(&insts[stencil.positions.clone()]);
                b.set_location(location);
                strips.push(Strips::load(
                    stencil,
                    |it| self.lanes(it, block),
                    b.active(),
                ));
            }
            let Some(sum) = stencils.sums.get(&value) else {
                self.rewriter.keep(value);
                continue;
            };
            b.set_location(location);
            let mut total = sum.rest.compute(b, |term| self.rewriter.get(term));
            for (stencil, taps) in &sum.taps {
                total = total + strips[*stencil].sum(taps);
            }
            self.rewriter.replace(value, total);
        }
        self.rewriter.end_block(block);
    }

    /// The addresses of all rows are needed at the first load. What is not needed so soon is dead code.
    fn compute_ahead(&mut self, insts: &[Value]) {
        for &value in insts {
            let inst = &self.source[value];
            let has_args = inst.args.iter().all(|&arg| self.rewriter.is_available(arg));
            if inst.op.effect() == Effect::Pure && has_args && !matches!(inst.op, Op::Call(_)) {
                self.rewriter.keep(value);
            }
        }
    }

    fn lanes(&self, value: Value, user: Block) -> Lanes<'b> {
        let new = self.rewriter.get(value);
        match self.analysis.divergence_in(value, user).stride() {
            Some(0) => Lanes::Strided(new, 0),
            Some(stride) => Lanes::Strided(new.read_lane(self.builder.word(0)), stride),
            None => Lanes::Varying(new),
        }
    }
}
