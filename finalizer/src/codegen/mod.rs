//! From vectorized IR to Nyuzi instructions: `select`, `schedule`, `allocate`, `redundant-moves`
//! and `emit`, in that order.

mod allocate;
mod calling;
mod emit;
mod frame;
mod layout;
mod machine;
mod object;
mod operands;
mod print;
mod redundant_moves;
mod schedule;
mod select;

pub(crate) use allocate::allocate;
pub(crate) use calling::Callees;
pub(crate) use emit::emit;
pub(crate) use machine::Machine;
pub(crate) use object::{Object, Reference};
pub(crate) use redundant_moves::remove_redundant_moves;
pub(crate) use schedule::schedule;
pub(crate) use select::select;
