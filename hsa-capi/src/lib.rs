//! `libhsa-runtime64.so.1`: the standard HSA C API, as a shell over `hsa-runtime`.
//!
//! The functions are declared and described in the headers under `include`. Each module holds those
//! for one kind of object. Pointers from C are read and written in `ffi`, and handles are looked up
//! in the `System`, so the rest is safe code.
#![allow(unsafe_code, reason = "exporting a function by name counts as unsafe")]

/// Makes `ROCR_1` the default version of functions. It must stand in the module that has them.
///
/// Optimisation copies the directive into other objects, which only the form with three `@` allows.
macro_rules! versioned {
    ($($name:ident)*) => {
        #[cfg(symbol_versions)]
        std::arch::global_asm!($(
            concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@ROCR_1")
        ),*);
    };
}

/// Exports one function under several names, such as one for each memory order.
macro_rules! export_as {
    ($($name:ident)*: $parameters:tt -> $result:ty $body:block) => {
        $(
            #[unsafe(no_mangle)]
            extern "C" fn $name $parameters -> $result $body
        )*
        versioned!($($name)*);
    };
}

mod agent;
mod code_object;
mod directives;
mod ending;
mod executable;
mod extension;
mod ffi;
mod handles;
mod image;
mod isa;
mod linker;
mod memory;
mod program;
mod queue;
mod signal;
mod status;
mod symbol;
mod system;
