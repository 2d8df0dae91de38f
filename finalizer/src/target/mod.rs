//! What the code needs of the system around the Nyuzi core: its ids, its next wavefront, barriers,
//! wide atomics and the translation of addresses.
//!
//! There are two targets. Under the paper's `controller`, `s0` points to its registers on the I/O bus.
//! On `bare` metal it points to a block of memory with the same layout, and the code itself does the
//! rest of the controller's work. No other module knows either:
//!
//! | Item | Used by |
//! |---|---|
//! | [`lower`], which replaces the high-level operations | the pass `lower-target` |
//! | [`suit_emulator`] | the pass `suit-emulator` |
//! | [`Context`], the code around a kernel's body, and [`look_up`] | `vectorize` |
//! | [`for_each_wavefront`] and its kin | `whole-groups` |
//! | [`is_group_base`] and [`is_stack_base`] | alias analysis |
//! | [`sequences`], fixed instructions for entering, leaving and parking | `codegen` |

mod atomics;
mod bare;
mod context;
mod controller;
mod groups;
mod lower;
mod probes;
mod queries;
pub(crate) mod sequences;

use nyuzi_isa::convention::bare::Geometry;

use crate::ir::{Builder, Op, Type, Val};
pub(crate) use bare::suit_emulator;
pub(crate) use context::Context;
pub(crate) use controller::{look_up, window};
pub(crate) use groups::{
    GroupLayout, Wavefront, begin_group, for_each_wavefront, is_barrier, is_local_x,
    is_of_wavefront, needs_own_context,
};
pub(crate) use lower::lower;
pub(crate) use queries::{is_group_base, is_stack_base};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Controller,
    /// A stock Nyuzi, which is to run this one grid.
    Bare(Geometry),
}

impl Target {
    /// If not, the low word of a host address is the device address.
    pub(crate) fn translates_addresses(self) -> bool {
        self == Self::Controller
    }
}

fn read(b: &Builder, register: u32) -> Val<'_> {
    b.op(Op::IoRead(register), Type::Word, &[])
}

/// A wide value goes to two registers.
fn write(register: u32, value: Val<'_>) {
    for (offset, word) in (register..).step_by(4).zip(value.words()) {
        value.builder().effect(Op::IoWrite(offset), &[word]);
    }
}
