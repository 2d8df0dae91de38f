//! Facts about a function.

mod alignment;
mod components;
mod graph;
mod layout;
mod linear;
mod loops;
mod shaped_loop;
mod variance;

pub(crate) use alignment::Alignments;
pub(crate) use components::components;
pub(crate) use graph::Graph;
pub(crate) use layout::Layout;
pub(crate) use linear::{Linear, Term, weighted_sum};
pub(crate) use loops::{Loop, Loops};
pub(crate) use shaped_loop::{Counter, ShapedLoop};
pub(crate) use variance::varying_values;
