//! From HSAIL and BRIG modules to a code object.

use finalizer::Options as FinalizeOptions;
use nyuzi_isa::code_object::CodeObject;
use opencl::Compiler as OpenClCompiler;
use opencl::unstable::Linker;

use crate::error::Result;

/// HSAIL modules that are linked and finalized together.
#[derive(Clone, Debug, Default)]
pub struct Program {
    linker: Linker,
    compiler: OpenClCompiler,
    /// The text of each that is HSAIL.
    sources: Vec<Option<String>>,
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
    /// The name also appears in error messages. OpenCL C may use the functions and constants of
    /// the other modules, in whichever order they are added.
    pub fn add_module(&mut self, file_name: &str, contents: impl AsRef<[u8]>) -> Result<&mut Self> {
        let contents = contents.as_ref();
        if opencl::recognizes(file_name, contents) {
            self.linker
                .add_source(&self.compiler, file_name, contents)?;
            self.sources.push(None);
        } else {
            self.linker.add_module(hsail::load(file_name, contents)?)?;
            self.sources.push(hsail_text(contents));
        }
        Ok(self)
    }

    /// Links the modules and compiles their kernels for Nyuzi.
    /// [`Agent::finalize_options`](crate::Agent::finalize_options) gives the options for an agent.
    pub fn finalize(&self, options: &FinalizeOptions) -> Result<CodeObject> {
        let mut code = finalizer::finalize(self.linker.modules(), options)?;
        code.metadata.sources.clone_from(&self.sources);
        Ok(code)
    }
}

/// With the line ends that the parser sees.
fn hsail_text(contents: &[u8]) -> Option<String> {
    let text = (!hsail::is_brig(contents)).then(|| String::from_utf8_lossy(contents))?;
    Some(
        text.trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n"),
    )
}
