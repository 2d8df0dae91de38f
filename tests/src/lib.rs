//! Tests of the whole nyuzi-hsa system.
