//! Benchmark kernels for nyuzi-hsa, with inputs and reference results.
