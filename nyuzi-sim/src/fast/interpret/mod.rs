//! The interpreter of pre-decoded blocks.
//!
//! [`predecode`] turns instructions into [`op`]s, each with one of the [`handlers`], which are
//! compiled once for each kind of host [`simd`](super::simd).

mod handlers;
pub(super) mod op;
pub(super) mod predecode;
