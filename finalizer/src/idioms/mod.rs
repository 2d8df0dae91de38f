//! Optional passes that each fit one pattern: filters, their borders, short counted loops, and the
//! usual images. Nothing else depends on them.

mod aligned_loops;
mod batches;
mod images;
mod interior;
mod rotated_sums;
mod stencil;

pub(crate) use aligned_loops::{has_word_blocks, separate_aligned_loops};
pub(crate) use batches::batch_iterations;
pub(crate) use images::specialize_images;
pub(crate) use interior::separate_interior;
pub(crate) use rotated_sums::rotate_sums;
pub(crate) use stencil::share_stencil_loads;
