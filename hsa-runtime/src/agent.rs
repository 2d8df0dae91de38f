//! An accelerator as the host program sees it.

use std::fmt;
use std::sync::Arc;

use axi::{BuiltinKernel, Limits};
use bytemuck::Pod;
use packet_processor::{PacketProcessor, Producers, QueueError};

use crate::factory::Factory;
use crate::memory::Memory;
use crate::platform::Nyuzi;
use crate::slot::{FpuClaim, Slot};
use crate::{
    Buffer, Checks, CodeObject, Error, Executable, FinalizeOptions, Fpu, Kernel, OpenClCompiler,
    Program, Queue, Result,
};

const DEFAULT_QUEUE_SIZE: u32 = 256;

/// A kernel agent: one accelerator, which runs the packets of its queues.
#[derive(Clone)]
pub struct Agent {
    pub(crate) index: usize,
    pub(crate) name: String,
    /// Only a Nyuzi processor has one.
    pub(crate) slot: Option<Arc<Slot>>,
    pub(crate) factory: Arc<Factory>,
    pub(crate) builtins: Vec<BuiltinKernel>,
    pub(crate) limits: Limits,
    pub(crate) memory: Arc<Memory>,
    pub(crate) processor: Arc<PacketProcessor>,
}

impl Agent {
    /// A name that no other agent of its runtime has, such as `nyuzi0` or `histogram0`.
    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// Its present accelerator, if it is a Nyuzi processor.
    pub fn nyuzi(&self) -> Option<Nyuzi> {
        self.slot.as_deref().map(Slot::hardware)
    }

    /// The largest dispatches that it takes.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The default options for code that is to run on it.
    pub fn finalize_options(&self) -> FinalizeOptions {
        self.nyuzi()
            .map(|it| it.finalize_options())
            .unwrap_or_default()
    }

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
            let (mut program, mut compiler) = (Program::new(), OpenClCompiler::new());
            compiler.for_checks(self.memory.monitor.instruments.checks != Checks::NONE);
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
        Executable::load(self, code, Some(&definitions.collect::<Vec<_>>()))
    }

    /// As [`Self::load`], but leaves variables that are only declared to [`Executable::bind`].
    pub fn load_unbound(&self, code: &CodeObject) -> Result<Executable> {
        Executable::load(self, code, None)
    }

    /// A new queue that any number of threads may share.
    pub fn queue(&self) -> Result<Queue> {
        self.queue_with(DEFAULT_QUEUE_SIZE, Producers::Multiple)
    }

    /// A new queue of `size` packets, a power of two, or of
    /// [`MIN_QUEUE_SIZE`](crate::aql::MIN_QUEUE_SIZE) if that is more.
    pub fn queue_with(&self, size: u32, producers: Producers) -> Result<Queue> {
        Queue::new(self.clone(), size, producers, None)
    }

    /// As [`Self::queue_with`], and calls `on_error` if a raw packet stops the queue. That happens
    /// on the packet processor's thread, so it must not block.
    pub fn queue_with_handler(
        &self,
        size: u32,
        producers: Producers,
        on_error: impl FnOnce(&QueueError) + Send + 'static,
    ) -> Result<Queue> {
        Queue::new(self.clone(), size, producers, Some(Box::new(on_error)))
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

    pub(crate) fn claim_fpu(&self, needed: Fpu) -> Result<Option<FpuClaim>> {
        let refusal = || Error::FixedFunction(self.name());
        self.slot.as_ref().ok_or_else(refusal)?.claim_fpu(needed)
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Agent").field(&self.name()).finish()
    }
}
