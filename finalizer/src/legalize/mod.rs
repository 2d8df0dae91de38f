//! Passes that remove what Nyuzi or the vectorizer cannot handle.

mod fuse;
mod math;
mod pointers;
mod reducible;
mod split_wide;
mod yielding;

pub(crate) use fuse::fuse_products;
pub(crate) use math::{lower_math, math_routine, math_size};
pub(crate) use reducible::make_reducible;
pub(crate) use split_wide::split_wide;
pub(crate) use yielding::yield_in_polling_loops;
