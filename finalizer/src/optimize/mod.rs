//! Transformations of the SSA form that keep its meaning.

mod canonical_loops;
mod control_flow;
mod dead_code;
mod if_conversion;
mod params;
mod pressure;
mod strength_reduction;
mod unroll;
mod value_numbering;

pub(crate) use canonical_loops::canonicalize_loops;
pub(crate) use if_conversion::convert_ifs;
pub(crate) use pressure::relieve_pressure;
pub(crate) use strength_reduction::reduce_strength;
pub(crate) use unroll::unroll_loops;

use crate::ir::Function;

/// Folds, merges and hoists values, and drops the parameters, code and blocks that become needless.
pub(crate) fn simplify(mut function: Function) -> Function {
    clean_up(&mut function);
    canonicalize_loops(&mut function);
    let mut function = value_numbering::number_values(function);
    clean_up(&mut function);
    function
}

/// Removes what is needless, without looking at what instructions compute.
pub(crate) fn clean_up(function: &mut Function) {
    control_flow::fold_branches(function);
    params::remove_trivial_params(function);
    dead_code::remove_dead_code(function);
    control_flow::skip_empty_blocks(function);
    control_flow::fold_branches(function);
    control_flow::merge_blocks(function);
}
