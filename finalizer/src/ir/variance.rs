//! Which values of vectorized code differ among lanes. Such a word needs a vector register.
//!
//! Before `vectorize`, the question is harder, and `analysis::divergence` answers it.

use cranelift_entity::SecondaryMap;

use super::{Block, Function, Op, Value};

pub(crate) fn varying_values(function: &Function, order: &[Block]) -> SecondaryMap<Value, bool> {
    let mut varies: SecondaryMap<Value, bool> = SecondaryMap::new();
    varies.resize(function.insts.len());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in order {
            for &value in &function[block].insts {
                let inst = &function[value];
                varies[value] = match inst.op {
                    Op::LaneId
                    | Op::LaneMask
                    | Op::Shuffle
                    | Op::BlockLoad(_)
                    | Op::Gather
                    | Op::Input(_)
                    | Op::Result(_) => true,
                    op if op.is_always_uniform() => false,
                    _ => inst.args.iter().any(|&arg| varies[arg]),
                };
            }
            for edge in function[block].terminator.edges() {
                for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                    changed |= varies[arg] && !std::mem::replace(&mut varies[param], true);
                }
            }
        }
    }
    varies
}
