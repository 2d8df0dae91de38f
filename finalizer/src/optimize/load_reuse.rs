//! The pass `reuse-loads`: drops a load whose word has been loaded or stored before, and moves one
//! that a loop cannot change out of it.
//!
//! ```text
//! x = load p                          x = load p
//! store <group memory>, x        ►    store <group memory>, x
//! y = load p; use y                   use x
//! ```
//!
//! Nothing is kept across a barrier, a fence, an atomic operation, a call or a volatile access.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Aliasing, DivergenceAnalysis, Graph, Loop, Loops, Restricted};
use crate::ir::{Aliases, Block, Function, Op, Value};

/// Each known word may stay in a register, and is compared with each store.
const MAX_KNOWN: usize = 24;
/// A loop with more stores is taken to write everywhere.
const MAX_STORES: usize = 64;

/// The function's loops must be canonical.
pub(crate) fn reuse_loads(function: &mut Function, restricted: Restricted) -> bool {
    let Ok(analysis) = DivergenceAnalysis::of(function) else {
        return false;
    };
    let graph = Graph::of(function);
    let mut search = Search {
        function,
        graph: &graph,
        loops: &Loops::of(&graph),
        aliasing: Aliasing::of(function, &analysis, restricted),
        defining_blocks: function.defining_blocks(graph.order()),
        stores: SecondaryMap::with_default(Some(Vec::new())),
        known_after: SecondaryMap::new(),
        replaced: Vec::new(),
        hoisted: Vec::new(),
    };
    graph
        .order()
        .iter()
        .for_each(|&block| search.note_stores(block));
    graph.order().iter().for_each(|&block| search.visit(block));

    let (replaced, hoisted) = (search.replaced, search.hoisted);
    for &(load, block, preheader) in &hoisted {
        function[block].insts.retain(|&value| value != load);
        function[preheader].insts.push(load);
    }
    let mut aliases = Aliases::default();
    for &(load, value) in &replaced {
        aliases.insert(load, value);
    }
    aliases.apply(function, graph.order());
    !(replaced.is_empty() && hoisted.is_empty())
}

struct Search<'f> {
    function: &'f Function,
    graph: &'f Graph,
    loops: &'f Loops,
    aliasing: Aliasing<'f>,
    defining_blocks: SecondaryMap<Value, Option<Block>>,
    /// Those of each loop, unless it may write anywhere.
    stores: SecondaryMap<Loop, Option<Vec<Value>>>,
    /// The accesses whose memory still holds what they loaded or stored, at the end of each block.
    known_after: SecondaryMap<Block, Vec<Value>>,
    /// Loads, and what stands for each.
    replaced: Vec<(Value, Value)>,
    /// Loads, where each is, and where it goes.
    hoisted: Vec<(Value, Block, Block)>,
}

impl Search<'_> {
    fn note_stores(&mut self, block: Block) {
        for &value in &self.function[block].insts {
            let is_fence = self.aliasing.is_fence(value);
            if is_fence || matches!(self.function[value].op, Op::Store(_)) {
                for around in self.loops.around(block) {
                    match &mut self.stores[around] {
                        Some(stores) if !is_fence && stores.len() < MAX_STORES => {
                            stores.push(value)
                        }
                        stores => *stores = None,
                    }
                }
            }
        }
    }

    fn survives(&self, access: Value, the_loop: Loop) -> bool {
        let is_harmless = |&store: &Value| !self.aliasing.may_overlap(access, store);
        let stores = self.stores[the_loop].as_ref();
        stores.is_some_and(|stores| stores.iter().all(is_harmless))
    }

    fn known_before(&self, block: Block) -> Vec<Value> {
        let Some((&first, others)) = self.graph.predecessors(block).split_first() else {
            return Vec::new();
        };
        let mut known = self.known_after[first].clone();
        match self.loops.around(block).next() {
            Some(it) if self.loops[it].header == block => {
                known.retain(|&access| self.survives(access, it));
            }
            _ => known.retain(|it| others.iter().all(|&b| self.known_after[b].contains(it))),
        }
        known
    }

    fn visit(&mut self, block: Block) {
        let mut known = self.known_before(block);
        for &value in &self.function[block].insts {
            match self.function[value].op {
                _ if self.aliasing.is_fence(value) => known.clear(),
                Op::Store(access) => {
                    known.retain(|&earlier| !self.aliasing.may_overlap(earlier, value));
                    if access.bytes == 4 && self.aliasing.keeps_lanes_apart(value) {
                        known.push(value);
                    }
                }
                Op::Load(_) => match known.iter().find_map(|&it| self.result_from(it, value)) {
                    Some(result) => self.replaced.push((value, result)),
                    None => {
                        let preheader = self.preheader_for(value, block);
                        self.hoisted.extend(preheader.map(|it| (value, block, it)));
                        known.push(value);
                    }
                },
                _ => {}
            }
            if known.len() > MAX_KNOWN {
                known.remove(0);
            }
        }
        self.known_after[block] = known;
    }

    /// What `load` gives, if the `earlier` access tells that.
    fn result_from(&self, earlier: Value, load: Value) -> Option<Value> {
        let (address, access) = self.aliasing.plain_access(earlier)?;
        let (wanted, size) = self.aliasing.plain_access(load)?;
        let stored = self.function[earlier].args.get(1).copied();
        (address == wanted && access.bytes == size.bytes).then_some(stored.unwrap_or(earlier))
    }

    /// Where `load` can be made once for its loop. It must be sure to run, as it may fault.
    fn preheader_for(&self, load: Value, block: Block) -> Option<Block> {
        let the_loop = self.loops.around(block).next()?;
        let is_inside = |block: Block| self.loops.contains(the_loop, block);
        let address = self.function[load].args[0];
        // A loop that carries no value waits for this load to change, if it is ever to end.
        let makes_progress = !self.function[self.loops[the_loop].header].params.is_empty();
        if self.defining_blocks[address].is_some_and(is_inside)
            || !makes_progress
            || !self.survives(load, the_loop)
        {
            return None;
        }
        let ends_iteration =
            |target: Block| target == self.loops[the_loop].header || !is_inside(target);
        let mut last_blocks = (self.loops.blocks(the_loop, self.graph).into_iter())
            .filter(|&it| self.function[it].terminator.targets().any(ends_iteration));
        let always_runs = last_blocks.all(|last| self.graph.dominates(block, last));
        always_runs.then_some(self.loops[the_loop].preheader)
    }
}
