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
//! | [`for_each_wavefront`] and its kin | `whole-groups` |
//! | [`is_group_base`] and [`is_stack_base`] | alias analysis |
//! | [`sequences`], fixed instructions for entering, leaving and parking | `codegen` |

mod controller;

pub(crate) use controller::groups::{
    GroupLayout, Wavefront, begin_group, for_each_wavefront, is_barrier, is_local_x,
    is_of_wavefront, needs_own_context,
};
pub(crate) use controller::{
    Context, is_group_base, is_stack_base, look_up, lower, sequences, window,
};
