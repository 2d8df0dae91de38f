//! General optimizations. None changes what a function means, and none runs another.

mod canonical_loops;
mod clean_up;
mod control_flow;
mod dead_code;
mod if_conversion;
mod load_reuse;
mod params;
mod pressure;
mod strength_reduction;
mod unroll;
mod value_numbering;

pub(crate) use canonical_loops::{canonicalize_loops, funnel};
pub(crate) use if_conversion::convert_ifs;
pub(crate) use load_reuse::reuse_loads;
pub(crate) use params::remove_trivial_params;
pub(crate) use pressure::relieve_pressure;
pub(crate) use strength_reduction::reduce_strength;
pub(crate) use unroll::unroll_loops;

pub(crate) use clean_up::clean_up;
pub(crate) use value_numbering::number_values;
