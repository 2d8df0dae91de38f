//! What Nyuzi lacks, in terms of what it has. Each function here builds IR where it is called:
//! in a kernel, where constant and uniform operands make it cheaper, or as the body of a routine.

pub(crate) mod atomics;
pub(crate) mod bits;
pub(crate) mod division;
pub(crate) mod float;
pub(crate) mod images;
pub(crate) mod math;
pub(crate) mod probes;
pub(crate) mod saturation;
#[cfg(test)]
mod tests;
