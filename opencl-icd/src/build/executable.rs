//! A program's code on one device.

use std::sync::Arc;

use host::Mutex;
use hsa_runtime::{Agent, Buffer, CodeObject, Error, Kernel, Result};
use nyuzi_isa::convention::KernelDescriptor;
use opencl::Compiler;
use opencl::unstable::{GLOBAL_OFFSET, use_global_offset};

use super::cache::{self, Key};
use super::{Binary, Kind};
use crate::device::Device;
use crate::system::System;

pub(crate) struct Executable {
    pub(crate) binary: Arc<Binary>,
    /// Whether any of its kernels calls `printf`.
    pub(crate) prints: bool,
    system: Arc<System>,
    device: &'static Device,
    loaded: hsa_runtime::Executable,
    /// An AQL grid starts at 0, and most launches do. So that those pay nothing for the others,
    /// code that adds a global offset is made apart, when it is first needed.
    with_offset: Mutex<Option<WithOffset>>,
}

struct WithOffset {
    loaded: hsa_runtime::Executable,
    offset: Buffer<u64>,
}

impl Executable {
    /// Links a binary's modules and loads them. Its code object is used if it suits the device.
    pub(crate) fn new(
        system: &Arc<System>,
        device: &'static Device,
        mut binary: Binary,
    ) -> Result<Self> {
        let agent = system.agent(device);
        let load = |elf: &[u8]| -> Result<_> {
            let code = open(elf)?;
            Ok((agent.load(&code)?, code))
        };
        let ready = load(&binary.code_object).ok();
        let (loaded, code) = match ready.filter(|it| is_made_for(&it.1, agent)) {
            Some(ready) => ready,
            None => {
                binary.code_object = finalize(agent, &binary, false)?;
                load(&binary.code_object)?
            }
        };
        binary.kind = Kind::Executable;
        Ok(Self {
            binary: Arc::new(binary),
            prints: code.metadata.variables.iter().any(|it| it.is_printf_buffer),
            system: Arc::clone(system),
            device,
            loaded,
            with_offset: Mutex::default(),
        })
    }

    pub(crate) fn kernel_names(&self) -> Vec<&str> {
        self.loaded.kernels().iter().map(source_name).collect()
    }

    pub(crate) fn kernel(&self, name: &str) -> Option<Kernel> {
        let mut kernels = self.loaded.kernels().iter();
        kernels.find(|it| source_name(it) == name).cloned()
    }

    /// Code whose grids start at this offset, until the next call.
    pub(crate) fn starting_at(&self, offset: [u64; 3]) -> Result<hsa_runtime::Executable> {
        if offset == [0; 3] {
            return Ok(self.loaded.clone());
        }
        let mut slot = self.with_offset.lock();
        let variant = match &mut *slot {
            Some(variant) => variant,
            empty => empty.insert(self.load_with_offset()?),
        };
        variant.offset.write(0, &offset);
        Ok(variant.loaded.clone())
    }

    fn load_with_offset(&self) -> Result<WithOffset> {
        let agent = self.system.agent(self.device);
        let code = open(&finalize(agent, &self.binary, true)?)?;
        let offset = self.system.runtime.buffer(3)?;
        let mut variables = code.metadata.variables.iter();
        let is_read = variables.any(|it| it.symbol.name == GLOBAL_OFFSET);
        let definition = is_read.then_some((GLOBAL_OFFSET, &offset));
        let loaded = agent.load_with(&code, definition.as_slice())?;
        Ok(WithOffset { loaded, offset })
    }
}

/// Whether finalizing again would use the agent in the same way.
fn is_made_for(code: &CodeObject, agent: &Agent) -> bool {
    let options = agent.finalize_options();
    let metadata = &code.metadata;
    let mut descriptors = metadata.kernels.iter().filter_map(|it| code.descriptor(it));
    // Code does not say which units there were, but only which it uses.
    options.custom_opcodes.is_empty()
        && metadata.fpu == options.fpu
        && metadata.relaxes_math == options.relaxes_math
        && descriptors.all(|it| (it.flags & KernelDescriptor::ONE_LANE == 0) == options.vectorizes)
}

fn open(elf: &[u8]) -> Result<CodeObject> {
    CodeObject::from_elf(elf).map_err(|error| Error::InvalidCodeObject(error.to_string()))
}

fn source_name(kernel: &Kernel) -> &str {
    kernel.name().trim_start_matches('&')
}

/// Links a binary's modules into the bytes of a code object, or takes those from the cache.
fn finalize(agent: &Agent, binary: &Binary, has_global_offset: bool) -> Result<Vec<u8>> {
    let options = agent.finalize_options();
    let key = Key::new("code").with(format!("{options:?} {has_global_offset}"));
    cache::get_or_make(binary.modules.iter().fold(key, Key::with), || {
        let mut compiler = Compiler::new();
        if has_global_offset {
            use_global_offset(&mut compiler);
        }
        let mut program = hsa_runtime::Program::new();
        program.set_opencl_compiler(compiler);
        for (number, module) in (1..).zip(&binary.modules) {
            program.add_module(&format!("module{number}.spv"), module)?;
        }
        Ok(program.finalize(&options)?.to_elf())
    })
}
