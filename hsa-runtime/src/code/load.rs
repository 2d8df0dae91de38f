//! The ways in which an agent is given code.

use std::borrow::Cow;

use bytemuck::Pod;
use nyuzi_isa::code_object::CodeObject;
use opencl::Compiler as OpenClCompiler;

use super::linker::Linker;
use super::{Executable, Kernel, Program};
use crate::agent::{Agent, FpuClaim};
use crate::error::{Error, Result};
use crate::memory::Buffer;

impl Agent {
    /// The kernels that it has in hardware. A Nyuzi processor has none.
    pub fn builtin_kernels(&self) -> Result<Executable> {
        Executable::builtin(self)
    }

    /// Loads the contents of a file: a code object, or what [`Program::add_module`] takes, which is
    /// finalized first.
    pub fn compile(&self, file_name: &str, contents: impl AsRef<[u8]>) -> Result<Executable> {
        let contents = contents.as_ref();
        let code = if contents.starts_with(b"\x7fELF") {
            CodeObject::from_elf(contents)
                .map_err(|error| Error::InvalidCodeObject(format!("{file_name}: {error}")))?
        } else {
            let mut program = Program::new();
            let mut compiler = OpenClCompiler::new();
            compiler.for_checks(self.monitor.instruments.needs_source());
            program.set_opencl_compiler(compiler);
            program.add_module(file_name, contents)?;
            program.finalize(&self.finalize_options())?
        };
        self.load(&code)
    }

    /// Loads finalized code and allocates its variables.
    pub fn load(&self, code: &CodeObject) -> Result<Executable> {
        self.load_with::<u8>(code, &[])
    }

    /// As [`Self::load`], with a buffer for each variable that the code declares and leaves to the
    /// host to define. [`Buffer::cast`] gives buffers of different types a common one.
    pub fn load_with<T: Pod>(
        &self,
        code: &CodeObject,
        definitions: &[(&str, &Buffer<T>)],
    ) -> Result<Executable> {
        let definitions = definitions
            .iter()
            .map(|(name, buffer)| (*name, buffer.allocation()));
        let mut linker = Linker::new(None);
        linker.add(self, Cow::Borrowed(code))?;
        linker.define_buffers(self, &definitions.collect::<Vec<_>>())?;
        Ok(linker.link()?.remove(0))
    }

    /// As [`Self::load`], but leaves variables that are only declared to [`Executable::bind`].
    pub fn load_unbound(&self, code: &CodeObject) -> Result<Executable> {
        let mut linker = Linker::new(None);
        linker.add(self, Cow::Borrowed(code))?;
        Ok(linker.link_partly()?.remove(0))
    }

    /// Checks that it can run a kernel, and keeps it so.
    pub(crate) fn claim_for(&self, kernel: &Kernel) -> Result<Option<FpuClaim>> {
        match kernel.builtin() {
            None => self.claim_fpu(kernel.loaded().fpu),
            Some(builtin) if self.builtins.contains(builtin) => Ok(None),
            Some(builtin) => Err(Error::Symbol(format!(
                "{} has no built-in kernel {}",
                self.name, builtin.name
            ))),
        }
    }
}
