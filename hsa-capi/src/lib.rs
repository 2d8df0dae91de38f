//! `libhsa-runtime64.so.1`: the standard HSA C API, as a shell over `hsa-runtime`.
//!
//! The functions are declared and described in the headers under `include`. Pointers from C are
//! followed in `capi-support`, and handles are looked up in the `System`, so this crate is safe code.

// Imports run one way. Each module may use those that follow it here:
//
//     api        the exported functions, in a module for each kind of object
//     system     the one runtime of the process, with its tables of objects
//     objects    what handles stand for
//     ffi        the types of parameters and callbacks
//     status

#[macro_use]
mod export;

mod api;
mod ffi;
mod objects;
mod status;
mod system;
