//! What the code needs of the system around the Nyuzi core: its ids, its next wavefront, barriers,
//! wide atomics and the translation of addresses.
//!
//! The one target is the paper's `controller`, and no other module knows its registers. A second
//! target is a module beside it that gives the same items:
//!
//! | Item | Used by |
//! |---|---|
//! | [`lower`], which replaces the high-level operations | the pass `lower-target` |
//! | [`Context`], the code around a kernel's body, and [`look_up`] | `vectorize` |
//! | [`sequences`], fixed instructions for entering, leaving and parking | `codegen` |

mod controller;

pub(crate) use controller::{Context, look_up, lower, sequences, window};
