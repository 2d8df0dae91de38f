//! From HSAIL and BRIG modules to a code object.

use crate::{CodeObject, Error, Fpu, Result};

/// HSAIL modules that are linked and finalized together.
#[derive(Clone, Debug, Default)]
pub struct Program {
    modules: Vec<hsail::Module>,
}

/// How a [`Program`] is finalized. [`Agent::finalize_options`](crate::Agent::finalize_options)
/// gives those for an agent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FinalizeOptions {
    /// The floating-point unit that the code may use.
    pub fpu: Fpu,
    /// Assume, as C and OpenCL do, that a pointer argument plus a 32-bit offset stays inside the
    /// object that it points to. Without this, which is slower, each address is translated alone.
    pub offsets_stay_in_objects: bool,
}

impl FinalizeOptions {
    /// The defaults for a processor with this floating-point unit.
    pub fn new(fpu: Fpu) -> Self {
        Self {
            fpu,
            offsets_stay_in_objects: true,
        }
    }
}

impl Program {
    /// A program with no modules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a module, as HSAIL text or BRIG. The file's name is for error messages.
    pub fn add_module(&mut self, file_name: &str, contents: impl AsRef<[u8]>) -> Result<&mut Self> {
        self.modules
            .push(hsail::load(file_name, contents.as_ref())?);
        Ok(self)
    }

    /// Links the modules and compiles their kernels for Nyuzi.
    pub fn finalize(&self, options: &FinalizeOptions) -> Result<CodeObject> {
        let _ = options;
        Err(Error::Symbol("this build has no finalizer".into()))
    }
}
