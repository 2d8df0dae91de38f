//! From vectorized SSA to Nyuzi instructions.

mod allocate;
mod emit;
mod machine;
mod operands;
mod redundant_moves;
mod schedule;
mod select;

pub(crate) use emit::Code;

use crate::ir::Function;

/// Appends `function` to `code`, and gives the bytes of stack that it spills to. `fallback` is the
/// offset of the version of the kernel that assumes less.
pub(crate) fn generate(function: &Function, fallback: u32, code: &mut Code) -> Result<u32, String> {
    let mut machine = select::select(function);
    machine.remove_dead_code();
    schedule::schedule(&mut machine);
    let allocation = allocate::allocate(&machine)?;
    emit::emit(&machine, &allocation, fallback, code)
}
