//! A safe HSA runtime over emulated Nyuzi vector processors.
