//! What a high-level source says about a kernel's argument.

use serde::{Deserialize, Serialize};

/// A kernel's argument as OpenCL C or SPIR-V declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Declaration {
    /// Where it points.
    pub address_space: AddressSpace,
    /// Its type as it is spelled, without qualifiers, such as `real*`. Empty if that is not known.
    pub type_name: String,
    /// Whether what it points to is `const`.
    pub is_const: bool,
    /// Whether it is a `restrict` pointer.
    pub is_restrict: bool,
    /// Whether what it points to is `volatile`.
    pub is_volatile: bool,
    /// The HSAIL type of the numbers that it is or points to: `f32` for `float4 *`. An integer of
    /// unknown signedness has a bit type, such as `b32`. `None` for a struct or `void`.
    pub element: Option<String>,
    /// How many of those make a vector: 1 for scalars, and 0 for arrays, structs and `void`.
    pub vector_length: u32,
    /// The alignment in bytes of what it is or points to.
    pub alignment: u32,
}

/// One of OpenCL C's address spaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AddressSpace {
    /// That of an argument which is passed by value.
    #[default]
    Private,
    /// `global`: the argument is a buffer's address.
    Global,
    /// `constant`: the argument is a buffer's address.
    Constant,
    /// `local`: the argument is an address in group memory.
    Local,
}
