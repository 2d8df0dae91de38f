//! The expressions that `print`, `lanes` and `watch` take: those of OpenCL C that change nothing.

mod evaluate;
mod parse;

pub(crate) use parse::parse;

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
    /// `a[b]` has the operator `[`, and gdb's `a@b` makes an array of `b` elements from `a` on.
    Binary(&'static str, Box<Self>, Box<Self>),
}
