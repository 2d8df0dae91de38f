//! Compiles HSA BRIG into vectorized Nyuzi code objects.
