//! Loaded kernels and their parameters.

use std::fmt;
use std::sync::{Arc, Once};

use axi::BuiltinKernel;
use nyuzi_isa::code_object::{self, AddressSpace, Declaration, Symbol};

use super::executable::Loaded;

/// A kernel of an [`Executable`](crate::Executable). It prints as its signature.
///
/// It can run on any Nyuzi agent of its runtime that has the floating-point unit it needs. A built-in
/// one runs on the agents that have it.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    loaded: Arc<Loaded>,
    description: code_object::Kernel,
    parameters: Vec<Parameter>,
    builtin: Option<BuiltinKernel>,
    group_size_warning: Once,
}

/// One of a kernel's parameters. It prints as `u32 %count`, or `u8 %key[16]` for an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    description: code_object::Argument,
    /// The letter and the size of a plain numeric type: `('u', 4)` for `u32`.
    element: Option<(char, usize)>,
}

impl Kernel {
    pub(crate) fn new(loaded: &Arc<Loaded>, description: &code_object::Kernel) -> Self {
        Self::with(loaded, description.clone(), None)
    }

    pub(crate) fn from_builtin(loaded: &Arc<Loaded>, builtin: &BuiltinKernel) -> Self {
        let mut description = code_object::Kernel::default();
        description.symbol.name = format!("&{}", builtin.name);
        description.kernarg_bytes = builtin.kernarg_bytes();
        for (name, offset, bytes) in builtin.layout() {
            let mut argument = code_object::Argument::default();
            argument.name = format!("%{name}");
            argument.type_name = format!("u{}", 8 * bytes);
            argument.offset = offset;
            argument.bytes = bytes;
            description.arguments.push(argument);
        }
        Self::with(loaded, description, Some(*builtin))
    }

    fn with(
        loaded: &Arc<Loaded>,
        description: code_object::Kernel,
        builtin: Option<BuiltinKernel>,
    ) -> Self {
        Self(Arc::new(Inner {
            loaded: Arc::clone(loaded),
            parameters: description.arguments.iter().map(Parameter::new).collect(),
            description,
            builtin,
            group_size_warning: Once::new(),
        }))
    }

    pub(crate) fn builtin(&self) -> Option<&BuiltinKernel> {
        self.0.builtin.as_ref()
    }

    pub(crate) fn loaded(&self) -> &Loaded {
        &self.0.loaded
    }

    pub(crate) fn symbol(&self) -> &Symbol {
        &self.0.description.symbol
    }

    /// Its name, with the `&`.
    pub fn name(&self) -> &str {
        &self.symbol().name
    }

    /// Its parameters in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    /// The size of a buffer's address: 8 in the large machine model and 4 in the small one.
    pub fn address_bytes(&self) -> usize {
        if self.loaded().large_model { 8 } else { 4 }
    }

    /// The size of its kernarg segment.
    pub fn kernarg_bytes(&self) -> u32 {
        self.0.description.kernarg_bytes
    }

    /// Bytes of static group memory per work-group.
    pub fn group_bytes(&self) -> u32 {
        self.0.description.group_bytes
    }

    /// Bytes of private memory per work-item.
    pub fn private_bytes(&self) -> u32 {
        self.0.description.private_bytes
    }

    /// The size of work-group that it demands, if any. A grid that sets none gets this one.
    pub fn required_group(&self) -> Option<[u32; 3]> {
        self.0.description.required_group
    }

    /// Whether it relies on work-groups that divide the grid. That is so for OpenCL C that could
    /// tell a partial work-group from a whole one.
    pub fn needs_uniform_groups(&self) -> bool {
        self.0.description.needs_uniform_groups
    }

    /// Warns, once, that it relies on whole work-groups and gets partial ones.
    pub(crate) fn warn_of_partial_groups(&self, grid: [u32; 3], group: [u32; 3]) {
        self.0.group_size_warning.call_once(|| {
            log::warn!(
                "work-groups of {group:?} do not divide the grid of {grid:?}, as OpenCL C demands; \
                 {} can tell that the last ones are smaller, so its results may be wrong",
                self.name()
            );
        });
    }

    /// Warns, once, that its default work-group is not the usual one.
    pub(crate) fn warn_of_shortened_groups(&self, grid: [u32; 3], group: [u32; 3]) {
        self.0.group_size_warning.call_once(|| {
            log::warn!(
                "{} gets work-groups of {group:?}, since the usual size does not divide the grid \
                 of {grid:?}; give a size if its use of local memory relies on one",
                self.name()
            );
        });
    }

    /// Whether it has variables or arguments in group memory.
    pub(crate) fn has_group_memory(&self) -> bool {
        let mut declarations = self.parameters().iter().filter_map(Parameter::declaration);
        self.group_bytes() > 0 || declarations.any(|it| it.address_space == AddressSpace::Local)
    }

    /// What stands for it in a dispatch packet's `kernel_object`.
    pub fn object(&self) -> u64 {
        let offset = u64::from(self.0.description.descriptor_offset);
        let descriptor = self.loaded().image.host_address() + offset;
        self.builtin().map_or(descriptor, |builtin| builtin.object)
    }
}

impl Parameter {
    fn new(description: &code_object::Argument) -> Self {
        let mut name = description.type_name.chars();
        let letter = name.next();
        let bits = name.as_str().parse::<usize>().ok();
        Self {
            description: description.clone(),
            element: letter.zip(bits.map(|bits| bits / 8)),
        }
    }

    /// Its name, with the `%`.
    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// Its HSAIL type, or that of its elements, as in `u64`.
    pub fn type_name(&self) -> &str {
        &self.description.type_name
    }

    /// Its offset in the kernarg segment.
    pub fn offset(&self) -> usize {
        self.description.offset as usize
    }

    /// Its whole size.
    pub fn bytes(&self) -> usize {
        self.description.bytes as usize
    }

    /// How the source declares it, if that is OpenCL C or SPIR-V.
    pub fn declaration(&self) -> Option<&Declaration> {
        self.description.declaration.as_ref()
    }

    /// Whether it is one number of this size, of a type that begins with one of these letters.
    pub(crate) fn is_scalar(&self, letters: &[char], bytes: usize) -> bool {
        let matches = |(letter, size)| letters.contains(&letter) && size == bytes;
        self.bytes() == bytes && self.element.is_some_and(matches)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.type_name(), self.name())?;
        match self
            .element
            .and_then(|(_, size)| self.bytes().checked_div(size))
        {
            None | Some(1) => Ok(()),
            Some(length) => write!(formatter, "[{length}]"),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters().iter().map(Parameter::to_string).collect();
        write!(formatter, "{}({})", self.name(), parameters.join(", "))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
