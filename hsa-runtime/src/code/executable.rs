//! The loader.

use std::fmt;
use std::sync::Arc;

use axi::{Allocation, Limits, PAGE_BYTES, Permissions};
use bytemuck::Pod;
use nyuzi_isa::Fpu;
use nyuzi_isa::code_object::{self, CodeObject, SourceTrace, Symbol};
use nyuzi_isa::convention::{KernelDescriptor, VariableSlot};

use super::symbol::{bare, find};
use super::{IndirectFunction, Kernel};
use crate::agent::{Agent, FpuClaim};
use crate::error::{Error, Result};
use crate::image::{Handle, create_initial};
use crate::memory::{Buffer, ImageTable, Memory, Region};
use crate::monitor::{Listing, Monitor};

/// The most bytes of arguments that a kernel may have.
const MAX_KERNARG_BYTES: u32 = 1 << 24;

/// A code object in an agent's memory. It stays there while any of its kernels is in use.
#[derive(Clone)]
pub struct Executable {
    loaded: Arc<Loaded>,
    kernels: Vec<Kernel>,
    /// Each with its handle.
    indirect_functions: Vec<(u32, Symbol)>,
}

/// What the kernels of an executable share.
pub(crate) struct Loaded {
    pub(crate) memory: Arc<Memory>,
    pub(crate) monitor: Arc<Monitor>,
    pub(crate) limits: Limits,
    pub(crate) fpu: Fpu,
    _fpu_claim: Option<FpuClaim>,
    pub(crate) large_model: bool,
    pub(crate) image: Allocation,
    variables: Vec<Variable>,
    listing: Option<Arc<Listing>>,
}

impl Loaded {
    /// Where the instruction at an offset in the image comes from.
    pub(crate) fn trace_at(&self, offset: Option<u32>) -> SourceTrace {
        match (&self.listing, offset) {
            (Some(listing), Some(offset)) => listing.trace_at(offset),
            _ => SourceTrace::default(),
        }
    }
}

struct Variable {
    symbol: Symbol,
    is_local: bool,
    is_printf_buffer: bool,
    slot_offset: usize,
    allocation: Arc<Allocation>,
    /// Those in its initial value.
    _images: Vec<(Handle, Allocation)>,
}

/// Where the linker has put a variable.
pub(super) enum Storage {
    Allocation(Arc<Allocation>),
    /// A host address that somebody else keeps alive, or 0.
    Address(u64),
}

impl Executable {
    /// Loads code that has passed [`check`], with the storage of each of its variables.
    pub(super) fn load(agent: &Agent, code: &CodeObject, storage: Vec<Storage>) -> Result<Self> {
        let _fpu_claim = agent.claim_fpu(code.metadata.fpu)?;
        agent.check_units(&code.metadata.custom_opcodes)?;
        let (code, probes) = agent.monitor.instrument(code)?;
        let memory = &agent.memory;
        let metadata = &code.metadata;
        let image = memory.allocate(code.image.len(), Permissions::READ_EXECUTE)?;
        image.write(0, &code.image);
        if let Some(slot) = metadata.image_table_slot {
            let table = ImageTable::of(memory)?.device_address();
            image.write(slot as usize, &table.to_le_bytes());
        }
        let variables = (metadata.variables.iter().zip(storage))
            .map(|(variable, storage)| Variable::bind(variable, storage, &image, memory))
            .collect::<Result<_>>()?;
        log::debug!(
            "loaded {} bytes of code at {:#x}",
            image.bytes(),
            image.device_address()
        );
        let loaded = Arc::new(Loaded {
            memory: Arc::clone(memory),
            monitor: Arc::clone(&agent.monitor),
            limits: agent.limits,
            fpu: metadata.fpu,
            _fpu_claim,
            listing: Some(agent.monitor.list(&code, probes, &image)),
            large_model: metadata.large_model,
            image,
            variables,
        });
        let kernels = metadata
            .kernels
            .iter()
            .map(|kernel| Kernel::new(&loaded, kernel));
        let kernels = kernels.collect();
        let indirect_functions = (1..).zip(metadata.indirect_functions.clone()).collect();
        Ok(Self {
            loaded,
            kernels,
            indirect_functions,
        })
    }

    /// An agent's built-in kernels, which need no code.
    pub(crate) fn builtin(agent: &Agent) -> Result<Self> {
        let loaded = Arc::new(Loaded {
            memory: Arc::clone(&agent.memory),
            monitor: Arc::clone(&agent.monitor),
            limits: agent.limits,
            fpu: Fpu::None,
            _fpu_claim: None,
            large_model: true,
            image: agent.memory.allocate(0, Permissions::READ)?,
            variables: Vec::new(),
            listing: None,
        });
        let kernels = agent
            .builtins
            .iter()
            .map(|it| Kernel::from_builtin(&loaded, it));
        let kernels = kernels.collect();
        Ok(Self {
            loaded,
            kernels,
            indirect_functions: Vec::new(),
        })
    }

    /// All its kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel with this name. The `&` is optional, `module::name` tells kernels of module
    /// linkage apart, and `name` also finds the `__OpenCL_name_kernel` of OpenCL compilers.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let find = |name: &str| find("kernel", self.kernels.iter(), Kernel::symbol, name);
        let mangled = || format!("__OpenCL_{}_kernel", bare(name));
        let found = find(name).or_else(|error| find(&mangled()).or(Err(error)));
        found.cloned()
    }

    /// The indirect function with this name, as for [`Self::kernel`].
    pub fn indirect_function(&self, name: &str) -> Result<IndirectFunction> {
        let functions = self.indirect_functions.iter();
        let &(handle, _) = find("indirect function", functions, |each| &each.1, name)?;
        let loaded = Arc::clone(&self.loaded);
        Ok(IndirectFunction { loaded, handle })
    }

    /// The memory of a global or readonly variable, named as for [`Self::kernel`].
    pub fn variable<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        let visible = self
            .loaded
            .variables
            .iter()
            .filter(|variable| !variable.is_local);
        let Variable { allocation, .. } = find("variable", visible, |each| &each.symbol, name)?;
        let bytes = allocation.bytes();
        let element = std::any::type_name::<T>();
        if !bytes.is_multiple_of(size_of::<T>()) {
            let problem = format!("the {bytes} bytes of {name} are no whole number of {element}");
            return Err(Error::Symbol(problem));
        }
        Ok(Buffer::new(
            Arc::clone(allocation),
            self.loaded.monitor.checker.clone(),
        ))
    }

    /// What its kernels have written with OpenCL C's `printf` since the last call. None of them may
    /// be running. Bytes that are not UTF-8 become U+FFFD; [`Self::take_printed_bytes`] keeps them.
    pub fn take_printed(&self) -> String {
        String::from_utf8_lossy(&self.take_printed_bytes()).into_owned()
    }

    /// As [`Self::take_printed`], but byte for byte.
    pub fn take_printed_bytes(&self) -> Vec<u8> {
        let variables = &self.loaded.variables;
        let string_at = |address: u64| {
            variables.iter().find_map(|Variable { allocation, .. }| {
                let start =
                    usize::try_from(address.checked_sub(allocation.host_address())?).ok()?;
                let byte_at = |offset| {
                    let mut byte = [0];
                    allocation.read(offset, &mut byte);
                    byte[0]
                };
                let bytes = (start..allocation.bytes())
                    .map(byte_at)
                    .take_while(|&byte| byte != 0);
                (start < allocation.bytes()).then(|| bytes.collect())
            })
        };
        let take = |Variable { allocation, .. }: &Variable| {
            let mut records = vec![0; allocation.bytes()];
            allocation.read(0, &mut records);
            allocation.write(0, &vec![0; records.len()]);
            opencl::printf::render_bytes(&records, string_at)
        };
        variables
            .iter()
            .filter(|it| it.is_printf_buffer)
            .flat_map(take)
            .collect()
    }

    /// The host address at which the code object's `index`th variable was loaded.
    ///
    /// # Panics
    /// If there is no such variable.
    pub fn variable_address(&self, index: usize) -> u64 {
        self.loaded.variables[index].allocation.host_address()
    }

    /// Makes kernels find the code object's `index`th variable at a host address, which the caller
    /// keeps alive. That must lie in a buffer or another variable, unless the variable is only
    /// declared and the code has the large model. It must be called before any dispatch.
    ///
    /// # Panics
    /// If there is no such variable.
    pub fn bind(&self, index: usize, host_address: u64) {
        let Loaded {
            memory,
            image,
            variables,
            ..
        } = &*self.loaded;
        fill_slot_with_address(image, variables[index].slot_offset, host_address, memory);
    }
}

impl Loaded {
    pub(crate) fn regions(&self) -> impl Iterator<Item = Region<'_>> {
        self.variables.iter().map(|variable| Region {
            name: &variable.symbol.name,
            allocation: &variable.allocation,
        })
    }
}

impl Variable {
    /// Fills in a variable's slot.
    fn bind(
        variable: &code_object::Variable,
        storage: Storage,
        image: &Allocation,
        memory: &Memory,
    ) -> Result<Self> {
        let slot_offset = variable.slot_offset as usize;
        let allocation = match storage {
            Storage::Allocation(allocation) => {
                fill_slot(
                    image,
                    slot_offset,
                    allocation.host_address(),
                    allocation.device_address(),
                );
                allocation
            }
            Storage::Address(address) => {
                fill_slot_with_address(image, slot_offset, address, memory);
                Arc::new(memory.allocate(0, Permissions::READ)?)
            }
        };
        let create = |image| create_initial(memory, image, &allocation);
        Ok(Self {
            _images: variable.images.iter().map(create).collect::<Result<_>>()?,
            symbol: variable.symbol.clone(),
            is_local: variable.is_local,
            is_printf_buffer: is_printf_buffer(variable),
            slot_offset,
            allocation,
        })
    }
}

/// Code objects of the first release know the buffer only by its name.
pub(crate) fn is_printf_buffer(variable: &code_object::Variable) -> bool {
    variable.is_printf_buffer || variable.symbol.name == opencl::printf::BUFFER
}

fn fill_slot_with_address(image: &Allocation, offset: usize, host_address: u64, memory: &Memory) {
    let device_address = memory.smmu.allocated_address(host_address).unwrap_or(0);
    fill_slot(image, offset, host_address, device_address);
}

fn fill_slot(image: &Allocation, offset: usize, host_address: u64, device_address: u32) {
    let slot = VariableSlot {
        host_address,
        device_address,
        reserved: 0,
    };
    image.write(offset, bytemuck::bytes_of(&slot));
}

/// Checks all that the loader and later launches rely on. The code itself can only fault.
pub(super) fn check(code: &CodeObject) -> Result<()> {
    let in_image = |offset: u32, bytes: usize| offset as usize + bytes <= code.image.len();
    let require = |holds: bool, symbol: &Symbol, problem: &str| {
        let error = || Error::InvalidCodeObject(format!("{} {problem}", symbol.name));
        holds.then_some(()).ok_or_else(error)
    };
    if (code.metadata.image_table_slot).is_some_and(|slot| !in_image(slot, size_of::<u32>())) {
        let problem = "the slot for the table of images lies outside it";
        return Err(Error::InvalidCodeObject(problem.into()));
    }
    for kernel in &code.metadata.kernels {
        let symbol = &kernel.symbol;
        let size = kernel.kernarg_bytes;
        let described = in_image(kernel.descriptor_offset, size_of::<KernelDescriptor>());
        let mut ends = (kernel.arguments.iter()).map(|each| each.offset.checked_add(each.bytes));
        let inside = ends.all(|end| end.is_some_and(|end| end <= size));
        require(described, symbol, "has its descriptor outside the image")?;
        require(
            size <= MAX_KERNARG_BYTES,
            symbol,
            "has over 16 MiB of arguments",
        )?;
        require(
            inside,
            symbol,
            "has an argument outside its kernarg segment",
        )?;
    }
    for variable in &code.metadata.variables {
        let symbol = &variable.symbol;
        let slotted = in_image(variable.slot_offset, size_of::<VariableSlot>());
        let fits = variable.initializer.len() as u64 <= variable.bytes;
        require(slotted, symbol, "has its slot outside the image")?;
        require(fits, symbol, "is smaller than its initializer")?;
        require(
            variable.alignment <= PAGE_BYTES,
            symbol,
            "is aligned beyond a page",
        )?;
    }
    Ok(())
}

impl fmt::Debug for Executable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Executable")
            .field(&self.kernels)
            .finish()
    }
}
