//! The runtime's API, over the real finalizer and emulator.

mod arguments;
mod buffers;
mod executables;
mod faults;
mod platforms;
mod queues;
mod requests;
mod support;
mod swaps;
