//! From HSAIL and BRIG modules to a code object.

use crate::{CodeObject, FinalizeOptions, Result};

/// HSAIL modules that are linked and finalized together.
#[derive(Clone, Debug, Default)]
pub struct Program {
    modules: Vec<hsail::Module>,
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
    /// [`Agent::finalize_options`](crate::Agent::finalize_options) gives the options for an agent.
    pub fn finalize(&self, options: &FinalizeOptions) -> Result<CodeObject> {
        Ok(finalizer::finalize(&self.modules, options)?)
    }
}
