//! Run HSA kernels on an emulated Nyuzi vector processor.

fn main() {}
