//! Shared memory, address translation and the bus that HSA accelerators plug into.
