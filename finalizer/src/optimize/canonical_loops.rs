//! The pass `canonical-loops`: gives each loop a *preheader*, the one block that jumps in, and a
//! *latch*, the one that jumps back.
//!
//! ```text
//!     branch c, loop, done            branch c, preheader, done
//! loop:                           preheader: jump loop
//!     branch d, loop, done   ►    loop:      branch d, latch, done
//!                                 latch:     jump loop
//! ```
//!
//! It gains nothing itself. Other passes hoist into the preheader, advance counters in the latch, and
//! may assume that a header has just those two predecessors.

use crate::analysis::Graph;
use crate::ir::{Block, Edge, Function, Terminator};

pub(crate) fn canonicalize_loops(function: &mut Function) -> bool {
    let block_count = function.blocks.len();
    let graph = Graph::of(function);
    for &header in graph.order() {
        let sources = graph.predecessors(header).iter().copied();
        let (inside, outside): (Vec<_>, Vec<_>) =
            sources.partition(|&p| graph.dominates(header, p));
        if !inside.is_empty() {
            funnel(function, &outside, header);
            funnel(function, &inside, header);
        }
    }
    function.blocks.len() > block_count
}

/// Makes the edges from `sources` to `target` pass through a single jump, and gives its block.
pub(crate) fn funnel(function: &mut Function, sources: &[Block], target: Block) -> Block {
    if let [only] = *sources
        && matches!(function[only].terminator, Terminator::Jump(_))
    {
        return only;
    }
    let funnel = function.add_block(function[target].heat);
    let ways = sources
        .iter()
        .flat_map(|&it| function[it].terminator.targets());
    let is_lone = ways.filter(|&way| way == target).count() == 1;
    let mut args = None;
    for &source in sources {
        let edges = function[source].terminator.edges_mut().iter_mut();
        for edge in edges.filter(|edge| edge.target == target) {
            edge.target = funnel;
            // A lone edge needs no parameters, which would hide that its values are uniform.
            if is_lone {
                args = Some(std::mem::take(&mut edge.args));
            }
        }
    }
    let args = args.unwrap_or_else(|| {
        let params = function[target].params.clone().into_iter();
        params
            .map(|param| function.add_param(funnel, function[param].ty))
            .collect()
    });
    function[funnel].terminator = Terminator::Jump(Edge { target, args });
    funnel
}
