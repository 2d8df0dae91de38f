//! From HSAIL and BRIG modules to a code object.

use crate::{CodeObject, FinalizeOptions, OpenClCompiler, Result};

/// HSAIL modules that are linked and finalized together.
#[derive(Clone, Debug, Default)]
pub struct Program {
    modules: Vec<hsail::Module>,
    compiler: OpenClCompiler,
}

impl Program {
    /// A program with no modules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the macros and folders for the OpenCL C that is added from now on.
    pub fn set_opencl_compiler(&mut self, compiler: OpenClCompiler) -> &mut Self {
        self.compiler = compiler;
        self
    }

    /// Adds a module: HSAIL text, BRIG, kernel SPIR-V, or OpenCL C if the file's name ends in `.cl`.
    /// The name also appears in error messages.
    pub fn add_module(&mut self, file_name: &str, contents: impl AsRef<[u8]>) -> Result<&mut Self> {
        let contents = contents.as_ref();
        self.modules
            .push(match opencl::recognizes(file_name, contents) {
                true => self.compiler.compile(file_name, contents)?,
                false => hsail::load(file_name, contents)?,
            });
        Ok(self)
    }

    /// Links the modules and compiles their kernels for Nyuzi.
    /// [`Agent::finalize_options`](crate::Agent::finalize_options) gives the options for an agent.
    pub fn finalize(&self, options: &FinalizeOptions) -> Result<CodeObject> {
        Ok(finalizer::finalize(&self.modules, options)?)
    }
}
