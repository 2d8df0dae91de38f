//! Tests of the whole system, which use nothing but the public interface of `hsa-runtime`.
//!
//! This library holds what the tests share with the `random_kernels` example.

pub mod bare;
pub mod random;
