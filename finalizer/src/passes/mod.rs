//! Transformations of the SSA form that keep its meaning.

mod control_flow;
mod copier;
mod dead_code;
mod if_conversion;
mod induction;
mod loop_shape;
mod params;
mod pointers;
mod pressure;
mod reducible;
mod rotated_sums;
mod split_wide;
mod unroll;
mod values;
mod yielding;

pub(crate) use copier::Copier;
pub(crate) use if_conversion::convert_ifs;
pub(crate) use induction::reduce_strength;
pub(crate) use loop_shape::shape_loops;
pub(crate) use pressure::relieve_pressure;
pub(crate) use reducible::make_reducible;
pub(crate) use rotated_sums::rotate_sums;
pub(crate) use split_wide::split_wide;
pub(crate) use unroll::unroll_loops;
pub(crate) use yielding::yield_in_polling_loops;

use crate::ir::Function;

/// Folds, merges and hoists values, and drops the parameters, code and blocks that become needless.
pub(crate) fn simplify(mut function: Function) -> Function {
    tidy(&mut function);
    shape_loops(&mut function);
    let mut function = values::number_values(function);
    tidy(&mut function);
    function
}

/// Removes what is needless, without looking at what instructions compute.
pub(crate) fn tidy(function: &mut Function) {
    control_flow::fold_branches(function);
    params::remove_trivial_params(function);
    dead_code::remove_dead_code(function);
    control_flow::skip_empty_blocks(function);
    control_flow::fold_branches(function);
    control_flow::merge_blocks(function);
}
