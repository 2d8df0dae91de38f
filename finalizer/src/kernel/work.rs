//! Tells from a lifted kernel whether more than one version of it can pay.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Function, Graph, Loops, Op};
use crate::legalize::math_size;
use crate::library::float::custom::FloatUnits;

/// The most that a better version can save at one access is about 200 cycles: a lookup and a
/// scatter. Beside this many instructions, that is one part in forty.
const INSTRUCTIONS_PER_ACCESS: usize = 8000;

/// Whether the kernel's accesses take next to none of its time, however they are made: none is in
/// a loop, and each runs only together with a great deal of arithmetic.
pub(crate) fn accesses_are_negligible(function: &Function, units: FloatUnits) -> bool {
    let graph = Graph::of(function);
    let loops = Loops::of(&graph);
    // The instructions of a block and of those that dominate it.
    let mut work: SecondaryMap<Block, usize> = SecondaryMap::new();
    let mut least_work = usize::MAX;
    let mut accesses = 0;
    for &block in graph.order() {
        let insts = || function[block].insts.iter().map(|&value| &function[value]);
        let own = insts().map(|inst| math_size(function, inst, units).max(1));
        work[block] = work[graph.dominator(block)] + own.sum::<usize>();
        let count = insts().filter(|inst| is_access(inst.op)).count();
        if count > 0 {
            if loops.around(block).next().is_some() {
                return false;
            }
            least_work = least_work.min(work[block]);
            accesses += count;
        }
    }
    accesses > 0 && least_work / accesses >= INSTRUCTIONS_PER_ACCESS
}

fn is_access(op: Op) -> bool {
    matches!(op, Op::Load(_) | Op::Store(_) | Op::Atomic(..))
}
