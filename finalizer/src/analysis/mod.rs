//! Facts about a function.

mod aliasing;
mod alignment;
mod components;
mod divergence;
mod layout;
mod linear;

mod canonical_loop;

pub(crate) use crate::ir::{Graph, Loop, Loops, varying_values};
pub(crate) use aliasing::{Aliasing, Restricted};
pub(crate) use alignment::Alignments;
pub(crate) use canonical_loop::{CanonicalLoop, Counter};
pub(crate) use components::components;
pub(crate) use divergence::{Divergence, DivergenceAnalysis};
pub(crate) use layout::Layout;
pub(crate) use linear::{Linear, Term, weighted_sum};
