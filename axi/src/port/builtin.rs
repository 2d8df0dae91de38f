//! The kernels of fixed-function accelerators.

/// A kernel that is part of an accelerator's hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuiltinKernel {
    /// What programs ask for it by.
    pub name: &'static str,
    /// What stands for it in a dispatch packet's `kernel_object`.
    pub object: u64,
    /// Its parameters in order, each at the next multiple of its size in the kernarg segment.
    pub parameters: &'static [BuiltinParameter],
}

/// A parameter of a [`BuiltinKernel`], with its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuiltinParameter {
    /// A 32-bit number.
    U32(&'static str),
    /// A 64-bit number or a host address.
    U64(&'static str),
}

impl BuiltinKernel {
    /// A kernel with these fields. `object` must not be 0, and should be no host address.
    pub const fn new(
        name: &'static str,
        object: u64,
        parameters: &'static [BuiltinParameter],
    ) -> Self {
        Self {
            name,
            object,
            parameters,
        }
    }

    /// Each parameter's name, and the offset and the count of its bytes in the kernarg segment.
    pub fn layout(&self) -> impl Iterator<Item = (&'static str, u32, u32)> {
        self.parameters.iter().scan(0_u32, |end, parameter| {
            let (name, bytes) = match *parameter {
                BuiltinParameter::U32(name) => (name, 4),
                BuiltinParameter::U64(name) => (name, 8),
            };
            let offset = end.next_multiple_of(bytes);
            *end = offset + bytes;
            Some((name, offset, bytes))
        })
    }

    /// The size of its kernarg segment.
    pub fn kernarg_bytes(&self) -> u32 {
        let last = self.layout().last();
        last.map_or(0, |(_, offset, bytes)| offset + bytes)
    }
}
