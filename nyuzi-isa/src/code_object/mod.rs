//! The finalizer's output: a position-independent image, and what a loader must know about it.

mod declaration;
mod elf;
mod source_map;
mod validate;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::declaration::{AddressSpace, Declaration};
use crate::{CustomOpcode, Fpu};
pub use source_map::{SourceFile, SourceFrame, SourceMap, SourcePosition, SourceTrace};

/// Finalized kernels, ready to load.
///
/// To load one, copy [`Self::image`] to memory aligned to
/// [`SEGMENT_ALIGNMENT`](crate::convention::SEGMENT_ALIGNMENT), allocate its variables and fill in
/// their slots. Nothing is relocated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeObject {
    /// Constants, variable slots, kernel descriptors and fault sites, followed by the code.
    pub image: Vec<u8>,
    /// What the image holds.
    pub metadata: Metadata,
    /// The BRIG modules that it was finalized from.
    pub brig: Vec<Vec<u8>>,
}

/// Describes a code object's image.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metadata {
    /// The floating-point unit that the code relies on. [`Fpu::None`] runs anywhere.
    pub fpu: Fpu,
    /// Whether addresses are 64-bit host addresses rather than 32-bit device addresses.
    pub large_model: bool,
    /// Whether the modules have the full profile rather than the base profile.
    pub full_profile: bool,
    /// The offset at which the code begins.
    pub code_offset: u32,
    /// The kernels.
    pub kernels: Vec<Kernel>,
    /// The global and readonly variables.
    pub variables: Vec<Variable>,
    /// The functions that `icall` can reach. The handle of the first is 1, and so on.
    pub indirect_functions: Vec<Symbol>,
    /// Names for places in the code, by offset.
    pub labels: Vec<(u32, String)>,
    /// For each offset at which it changes, the line that the code comes from; 0 for none.
    pub lines: Vec<(u32, u32)>,
    /// For each module, its HSAIL if it came as text. BRIG does not keep the lines of that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Option<String>>,
    /// The files, columns and inlined calls that go with [`Self::lines`].
    #[serde(default, skip_serializing_if = "SourceMap::is_empty")]
    pub source_map: SourceMap,
    /// Whether the finalizer was told to relax math, as it must be when it compiles the BRIG again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relaxes_math: bool,
    /// Whether it was told not to assume that offsets stay in their objects. The first release did
    /// not say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_exact_addresses: bool,
    /// The optional passes that it was told to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_passes: Vec<String>,
    /// The custom instructions that the code has. A platform needs a unit for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub custom_opcodes: Vec<CustomOpcode>,
    /// The offsets of the code that does floating point in software, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub software_float: Vec<Range<u32>>,
    /// If the code uses HSA's images, the offset of the word that must be given the device address
    /// of their descriptors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_table_slot: Option<u32>,
}

impl Metadata {
    /// The start and the name of the routine that has the code at `offset`. A routine is code that
    /// kernels call, and lies in none of them.
    pub fn routine_at(&self, offset: u32) -> Option<(u32, &str)> {
        if self
            .kernels
            .iter()
            .any(|kernel| kernel.code.contains(&offset))
        {
            return None;
        }
        let earlier = self.labels.iter().filter(|(start, _)| *start <= offset);
        let (start, name) = earlier.max_by_key(|(start, _)| *start)?;
        Some((*start, name))
    }

    /// The line that the code at `offset` comes from; 0 for none.
    pub fn line_at(&self, offset: u32) -> u32 {
        let after = self.lines.partition_point(|&(start, _)| start <= offset);
        self.lines[..after].last().map_or(0, |&(_, line)| line)
    }
}

/// The name of a kernel or variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Symbol {
    /// The name with its sigil, as in `&main`.
    pub name: String,
    /// The module's name, if the symbol has module linkage.
    pub module: Option<String>,
}

impl Symbol {
    /// A symbol of program linkage, or with a module's name one of module linkage.
    pub fn new(name: &str, module: Option<&str>) -> Self {
        Self {
            name: name.to_owned(),
            module: module.map(str::to_owned),
        }
    }
}

/// A kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name.
    pub symbol: Symbol,
    /// The offset of its [`KernelDescriptor`](crate::convention::KernelDescriptor).
    pub descriptor_offset: u32,
    /// The offsets of its code.
    pub code: Range<u32>,
    /// Its arguments in order.
    pub arguments: Vec<Argument>,
    /// The size of its arguments, rounded up to 16.
    pub kernarg_bytes: u32,
    /// The alignment that its arguments need, at least 16.
    pub kernarg_alignment: u32,
    /// Bytes of static group memory per work-group.
    pub group_bytes: u32,
    /// Bytes of private memory per work-item.
    pub private_bytes: u32,
    /// Whether it recurses or uses `alloca`, and so may need more private memory than that.
    pub has_dynamic_stack: bool,
    /// The work-group that its `requiredworkgroupsize` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_group: Option<[u32; 3]>,
    /// Whether it relies on all its work-groups being whole, as OpenCL C's are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_uniform_groups: bool,
}

/// A kernel's argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// The name with its sigil, as in `%input`.
    pub name: String,
    /// The HSAIL type of the argument or of its elements, as in `u64`.
    pub type_name: String,
    /// Its offset among the arguments.
    pub offset: u32,
    /// Its whole size.
    pub bytes: u32,
    /// How its source declares it, if that is OpenCL C or SPIR-V.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Declaration>,
}

/// A variable in the global or readonly segment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub symbol: Symbol,
    /// The offset of its [`VariableSlot`](crate::convention::VariableSlot).
    pub slot_offset: u32,
    /// Its size.
    pub bytes: u64,
    /// The alignment that it needs.
    pub alignment: u32,
    /// Its first bytes; the rest are zero.
    pub initializer: Vec<u8>,
    /// False if it is only declared, so that the host must define it.
    pub is_definition: bool,
    /// Whether it lies in the readonly segment.
    pub is_readonly: bool,
    /// Whether it is `const`.
    pub is_const: bool,
    /// Whether each agent has its own copy.
    pub is_per_agent: bool,
    /// Whether it is declared inside a kernel or function, where the host cannot name it.
    pub is_local: bool,
    /// Whether OpenCL C's `printf` writes its records into it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_printf_buffer: bool,
    /// The images in its initial value, which the loader makes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<InitialImage>,
}

/// One of HSA's images that initializes a variable. Its properties are spelled as in HSAIL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InitialImage {
    /// Where its handle goes in the variable.
    pub offset: u64,
    /// `roimg`, `woimg` or `rwimg`.
    pub type_name: String,
    /// Its shape, as in `2da`.
    pub geometry: String,
    /// Its channels, as in `rgba`.
    pub channel_order: String,
    /// Their encoding, as in `unorm_int8`.
    pub channel_type: String,
    /// The number of elements along each coordinate.
    pub size: Vec<u64>,
}
