//! The expressions that `print`, `lanes` and `watch` take: a part of OpenCL C's, without effects.

mod evaluate;
mod parse;

pub(crate) use parse::parse;

use hsail::source_info::AddressSpace;

use crate::value::{Ty, Value};

#[derive(Clone)]
pub(crate) enum Expression {
    Literal(Value),
    Name(String),
    /// A work-item function such as `get_global_id`.
    Call(String, Box<Self>),
    Member(Box<Self>, String),
    Unary(&'static str, Box<Self>),
    Cast(Ty, Box<Self>),
    /// To a pointer to this type. Without an address space, it keeps that of the operand.
    PointerCast(Option<AddressSpace>, Ty, Box<Self>),
    /// `a[b]` has the operator `[`, and gdb's `a@b` makes an array of `b` elements from `a` on.
    Binary(&'static str, Box<Self>, Box<Self>),
}
