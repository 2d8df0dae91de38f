//! Kernels that run through every layer: HSAIL, finalizer, queue, packet processor and Nyuzi.

mod arithmetic;
mod barriers;
mod checks;
mod combined_atomics;
mod common;
mod cooperation;
mod faults;
mod filters;
mod grids;
mod hsailasm;
mod images;
mod loops;
mod machine_models;
mod memory;
mod opencl;
mod random;
mod records;
mod routines;
mod stencils;
mod stream_cores;
mod timed;
mod timed_caches;
mod unsupported;
mod workloads;
