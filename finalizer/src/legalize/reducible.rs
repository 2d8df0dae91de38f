//! The pass `make-reducible`: gives each cycle a single entry, so that all cycles are natural loops.
//!
//! ```text
//!     branch c, left, right           branch c, header(0), header(1)
//! left:  jump right          ►    header(k): branch <k is 0>, left, right
//! right: jump left                left:      jump header(1)
//!                                 right:     jump header(0)
//! ```
//!
//! The vectorizer can only let lanes reconverge in nested loops. No code is copied, and what
//! dominated a block before still does.

use rustc_hash::FxHashMap;

use crate::analysis::{Graph, components};
use crate::ir::{
    Block, Edge, Function, Heat, Location, Op, Order, Relation, Terminator, Type, Value, Values,
};
use crate::ir::{IncomingEdges, incoming_edges};

/// Analyses take time in proportion to how deeply loops nest.
pub(crate) const MAX_LOOP_DEPTH: usize = 200;

/// Fails if loops nest too deeply.
pub(crate) fn make_reducible(function: &mut Function) -> Result<bool, String> {
    let block_count = function.blocks.len();
    let order = Graph::order_of(function);
    let mut incoming = incoming_edges(function, &order);
    let mut regions = vec![(order, 0)];
    while let Some((region, depth)) = regions.pop() {
        let found = components(&region, |block| function[block].terminator.targets());
        for mut cycle in found {
            if cycle.len() == 1
                && function[cycle[0]]
                    .terminator
                    .targets()
                    .all(|target| target != cycle[0])
            {
                continue;
            } else if depth == MAX_LOOP_DEPTH {
                return Err(format!("loops nest more than {MAX_LOOP_DEPTH} deep"));
            }
            cycle.sort_unstable();
            let is_outside = |&(source, _): &(Block, usize)| cycle.binary_search(&source).is_err();
            let is_entry = |block: &Block| incoming[*block].iter().any(is_outside);
            let entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
            match *entries {
                [header] => cycle.retain(|&block| block != header),
                _ => add_header(function, &entries, &mut incoming),
            }
            regions.push((cycle, depth + 1));
        }
    }
    Ok(function.blocks.len() > block_count)
}

fn add_header(function: &mut Function, entries: &[Block], incoming: &mut IncomingEdges) {
    let header = function.add_block(Heat::Hot);
    let choice = function.add_param(header, Type::Word);

    // Only one entry's arguments matter at a time, so entries share the header's parameters.
    let mut shared: FxHashMap<(Type, usize), usize> = FxHashMap::default();
    let mut places_of = |function: &mut Function, entry: Block| -> Vec<usize> {
        let mut used: FxHashMap<Type, usize> = FxHashMap::default();
        let params = function[entry].params.clone();
        let place = |param: Value| {
            let ty = function[param].ty;
            let nth = *used.entry(ty).and_modify(|count| *count += 1).or_default();
            *shared.entry((ty, nth)).or_insert_with(|| {
                function.add_param(header, ty);
                function[header].params.len() - 1
            })
        };
        params.into_iter().map(place).collect()
    };
    let places: Vec<_> = entries
        .iter()
        .map(|&entry| places_of(function, entry))
        .collect();

    let params = function[header].params.clone();
    let blank: Values = params
        .iter()
        .map(|&param| function.undefined(function[param].ty))
        .collect();
    let mut chooser = header;
    for (index, (&entry, places)) in entries.iter().zip(&places).enumerate() {
        let number = function.constant(Type::Word, index as u64);
        for (source, edge) in std::mem::take(&mut incoming[entry]) {
            let edge = &mut function[source].terminator.edges_mut()[edge];
            let given = std::mem::replace(&mut edge.args, blank.clone());
            edge.target = header;
            edge.args[0] = number;
            for (&place, arg) in places.iter().zip(given) {
                edge.args[place] = arg;
            }
        }
        let onward = Edge {
            target: entry,
            args: places.iter().map(|&place| params[place]).collect(),
        };
        if index + 1 == entries.len() {
            function[chooser].terminator = Terminator::Jump(onward);
        } else {
            let equal = Op::Compare(Relation::Eq, Order::Unsigned);
            let is_chosen =
                function.make(equal, Type::Bool, &[choice, number], Location::default());
            let next = function.add_block(Heat::Hot);
            function[chooser].insts.push(is_chosen);
            function[chooser].terminator = Terminator::Branch(is_chosen, [onward, next.into()]);
            chooser = next;
        }
    }
}
