//! What Nyuzi lacks, in terms of what it has. Each routine is expanded where it is used, so that
//! constant and uniform operands make it cheaper.

pub(crate) mod bits;
pub(crate) mod division;
pub(crate) mod float;
pub(crate) mod saturation;
#[cfg(test)]
mod tests;
