//! `libnyuzi_opencl.so`: an OpenCL 3.0 installable client driver over `hsa-runtime`.
//!
//! Programs reach it through an ICD loader, so this crate has no Rust interface.

// Each module may use those that follow it here, and `handles` knows the table's address:
//
//     dispatch    the table of functions, and the exported symbol
//     api         the functions, which check their arguments
//     objects     contexts, buffers, queues, events, programs and kernels
//     build       options, compiling, linking and program binaries
//     system      the runtime of the process
//     worker      runs a device's commands
//     aql_queue   dispatches its kernels, with the fences that they need
//     ffi         the frame of a call, and the conventions of its arguments
//     checks      reports the calls that fail
//     device, callbacks, clock, handles, memory, pointers, status, cl

mod api;
mod aql_queue;
mod build;
mod callbacks;
mod checks;
mod cl;
mod clock;
mod device;
mod dispatch;
mod ffi;
mod handles;
mod memory;
mod objects;
mod pointers;
mod status;
mod system;
mod worker;
