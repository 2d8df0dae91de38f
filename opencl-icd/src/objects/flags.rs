//! The flags of memory objects: their groups and their names.

use crate::cl::*;

pub(crate) const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
pub(crate) const HOST_ACCESS: u64 =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
pub(crate) const HOST_POINTER: u64 =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

const NAMES: [(u64, &str); 11] = [
    (CL_MEM_READ_WRITE, "CL_MEM_READ_WRITE"),
    (CL_MEM_WRITE_ONLY, "CL_MEM_WRITE_ONLY"),
    (CL_MEM_READ_ONLY, "CL_MEM_READ_ONLY"),
    (CL_MEM_USE_HOST_PTR, "CL_MEM_USE_HOST_PTR"),
    (CL_MEM_ALLOC_HOST_PTR, "CL_MEM_ALLOC_HOST_PTR"),
    (CL_MEM_COPY_HOST_PTR, "CL_MEM_COPY_HOST_PTR"),
    (CL_MEM_HOST_WRITE_ONLY, "CL_MEM_HOST_WRITE_ONLY"),
    (CL_MEM_HOST_READ_ONLY, "CL_MEM_HOST_READ_ONLY"),
    (CL_MEM_HOST_NO_ACCESS, "CL_MEM_HOST_NO_ACCESS"),
    (CL_MEM_SVM_FINE_GRAIN_BUFFER, "CL_MEM_SVM_FINE_GRAIN_BUFFER"),
    (CL_MEM_KERNEL_READ_AND_WRITE, "CL_MEM_KERNEL_READ_AND_WRITE"),
];

/// The flags as C spells them, with a number for those that have no name.
pub(crate) fn flag_names(flags: u64) -> String {
    let mut names = Vec::new();
    let mut unnamed = flags;
    for (flag, name) in NAMES {
        if flags & flag != 0 {
            names.push(name.to_owned());
            unnamed &= !flag;
        }
    }
    if unnamed != 0 {
        names.push(format!("{unnamed:#x}"));
    }
    names.join(" | ")
}
