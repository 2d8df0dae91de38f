//! The exported functions.

mod agent;
mod code_object;
mod executable;
mod extension;
mod image;
mod isa;
mod memory;
mod program;
mod queue;
mod region;
mod signal;
mod symbol;
mod system;
