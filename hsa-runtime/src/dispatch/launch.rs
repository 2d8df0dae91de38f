//! From a kernel, a grid and arguments to a dispatch packet.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use axi::{Allocation, FenceScope};
use packet_processor::{Header, KernelDispatchPacket, PacketError, PacketType, Signal};

use super::argument::Value;
use super::{Argument, Grid};
use crate::agent::FpuClaim;
use crate::code::{Kernel, Parameter};
use crate::error::{Error, Result};
use crate::image::Handle;
use crate::memory::{Kernarg, Region};

/// Group memory that an argument asks for begins at a multiple of this, the size of a `b128`, or
/// of its type's alignment if that is greater.
const GROUP_ARGUMENT_ALIGNMENT: u64 = 16;

/// A checked dispatch that has not been submitted, from [`Kernel::prepare`].
///
/// Give it to [`Queue::launch`](crate::Queue::launch), or write its [packet](Self::packet) to a
/// ring buffer any number of times.
#[must_use]
pub struct Launch<'a> {
    pub(crate) packet: KernelDispatchPacket,
    pub(crate) resources: Resources,
    pub(crate) work_items: u64,
    borrows: PhantomData<&'a ()>,
}

/// What a dispatch needs while it runs.
pub(crate) struct Resources {
    pub(crate) kernel: Kernel,
    /// Each with the index of its parameter.
    pub(crate) buffers: Vec<(usize, Arc<Allocation>)>,
    pub(crate) images: Vec<Arc<Handle>>,
    pub(crate) signals: Vec<Signal>,
    pub(crate) kernarg: Kernarg,
    /// Whether it has group or private memory.
    pub(crate) has_segments: bool,
    /// On the agent that runs it, which need not be the one that loaded it.
    pub(crate) fpu_claim: Option<FpuClaim>,
}

impl Kernel {
    /// Checks the grid and the arguments, and makes the packet and kernarg block of a dispatch.
    pub fn prepare<'a>(
        &self,
        grid: impl Into<Grid>,
        arguments: &[Argument<'a>],
    ) -> Result<Launch<'a>> {
        Launch::new(self, grid.into(), arguments)
    }
}

impl<'a> Launch<'a> {
    fn new(kernel: &Kernel, grid: Grid, arguments: &[Argument<'a>]) -> Result<Self> {
        check_arguments(kernel, arguments)?;
        let grid = grid.suited_to(kernel)?;
        let mut group_bytes = u64::from(kernel.group_bytes()) + u64::from(grid.dynamic_group_bytes);
        let resources = Resources::new(kernel, arguments, &mut group_bytes)?;
        let packet = KernelDispatchPacket {
            header: Header::new(PacketType::KERNEL_DISPATCH).with_barrier(),
            setup: grid.dimensions()?,
            workgroup_size: grid
                .group_size()
                .map(|side| side.try_into().unwrap_or(u16::MAX)),
            grid_size: grid.size(),
            private_segment_size: kernel.private_bytes().saturating_add(grid.stack_bytes),
            group_segment_size: group_bytes.try_into().unwrap_or(u32::MAX),
            kernel_object: kernel.object(),
            kernarg_address: resources.kernarg.host_address(),
            ..KernelDispatchPacket::default()
        };
        if let Err(mut reason) = packet.command(&kernel.loaded().limits) {
            // Quote what was asked for, not what fitted into the packet.
            match &mut reason {
                PacketError::GroupSize { size, .. } => *size = grid.group_size(),
                PacketError::GroupMemory { bytes, .. } => *bytes = group_bytes,
                _ => {}
            }
            let kernel = kernel.name().into();
            return Err(Error::Launch { kernel, reason });
        }
        if kernel.needs_uniform_groups() && grid.has_partial_groups() {
            kernel.warn_of_partial_groups(grid.size(), grid.group_size());
        }
        Ok(Self {
            packet,
            resources,
            work_items: grid.work_items(),
            borrows: PhantomData,
        })
    }

    /// Clears the barrier bit, so that it may run beside earlier packets of its queue.
    pub fn concurrent(mut self) -> Self {
        self.packet.header = self.packet.header.without_barrier();
        self
    }

    /// Replaces its system-scope fences.
    pub fn with_fences(mut self, acquire: FenceScope, release: FenceScope) -> Self {
        self.packet.header = self.packet.header.with_fences(acquire, release);
        self
    }

    /// Its packet, with no completion signal. The packet points into this launch, which must be
    /// kept until the kernel has finished; otherwise the kernel faults or gets other arguments.
    pub fn packet(&self) -> KernelDispatchPacket {
        self.packet
    }
}

fn check_arguments(kernel: &Kernel, arguments: &[Argument]) -> Result<()> {
    let parameters = kernel.parameters();
    let address_bytes = kernel.address_bytes();
    let refuse = |problem| {
        let kernel = kernel.name().into();
        Err(Error::Arguments { kernel, problem })
    };
    if arguments.len() != parameters.len() {
        let list: Vec<_> = parameters.iter().map(Parameter::to_string).collect();
        let wanted = match list.len() {
            0 => "no arguments".into(),
            1 => format!("1 argument ({})", list[0]),
            count => format!("{count} arguments ({})", list.join(", ")),
        };
        return refuse(format!("takes {wanted}, but was given {}", arguments.len()));
    }
    for (position, (Argument(value), parameter)) in (1..).zip(arguments.iter().zip(parameters)) {
        if !value.suits(parameter, address_bytes) {
            let given = value.describe(address_bytes);
            return refuse(format!(
                "takes {parameter} as argument {position}, but was given {given}"
            ));
        }
        if let Value::Function(function) = value
            && !std::ptr::eq(&*function.loaded, kernel.loaded())
        {
            return refuse(format!(
                "cannot call the function of another executable in {}",
                parameter.name()
            ));
        }
        if let Value::Buffer { allocation, .. } | Value::Image { allocation, .. } = value
            && !kernel.loaded().memory.owns(allocation)
        {
            return Err(Error::OtherRuntime(format!(
                "the buffer for {}",
                parameter.name()
            )));
        }
    }
    Ok(())
}

impl Resources {
    /// Lays out checked arguments, and adds the group memory that they ask for to `group_bytes`.
    fn new(kernel: &Kernel, arguments: &[Argument], group_bytes: &mut u64) -> Result<Self> {
        let mut contents = vec![0; kernel.kernarg_bytes() as usize];
        let mut buffers = Vec::new();
        let mut images = Vec::new();
        let mut signals = Vec::new();
        let checker = kernel.loaded().monitor.checker.as_ref();
        let mut group_arguments = Vec::new();
        for (index, (Argument(value), parameter)) in
            arguments.iter().zip(kernel.parameters()).enumerate()
        {
            let bytes: &[u8] = match *value {
                Value::Number { ref bytes, .. } => bytes,
                Value::Bytes(ref bytes) => bytes,
                Value::Buffer { allocation, offset } => {
                    buffers.push((index, Arc::clone(allocation)));
                    let start = if kernel.loaded().large_model {
                        allocation.host_address()
                    } else {
                        allocation.device_address().into()
                    };
                    &(start + offset as u64).to_le_bytes()
                }
                Value::Image { handle, allocation } => {
                    buffers.push((index, Arc::clone(allocation)));
                    images.push(Arc::clone(handle));
                    &handle.value().to_le_bytes()
                }
                Value::Sampler(sampler) => &sampler.handle().to_le_bytes(),
                Value::Signal(signal) => {
                    signals.push(signal.clone());
                    &signal.handle().to_le_bytes()
                }
                Value::Function(function) => &u64::from(function.handle).to_le_bytes(),
                Value::GroupMemory(bytes) => {
                    let declared = parameter.declaration().map_or(0, |it| it.alignment);
                    let alignment = GROUP_ARGUMENT_ALIGNMENT.max(declared.into());
                    let start = group_bytes.next_multiple_of(alignment);
                    *group_bytes = start + u64::from(bytes);
                    if checker.is_some() {
                        let name = parameter.name().trim_start_matches('%').to_owned();
                        group_arguments.push((name, start as u32..*group_bytes as u32));
                    }
                    &start.to_le_bytes()
                }
            };
            let size = parameter.bytes();
            contents[parameter.offset()..][..size].copy_from_slice(&bytes[..size]);
        }
        let kernarg = kernel.loaded().memory.kernarg(&contents)?;
        if let Some(checker) = checker {
            checker.change_terms(kernarg.host_address(), |it| {
                it.group_arguments = group_arguments
            });
        }
        Ok(Self {
            kernel: kernel.clone(),
            buffers,
            images,
            signals,
            has_segments: *group_bytes > 0 || kernel.private_bytes() > 0,
            kernarg,
            fpu_claim: None,
        })
    }

    /// The memory that the kernel was meant to use.
    pub(crate) fn regions(&self) -> impl Iterator<Item = Region<'_>> {
        let arguments = self.buffers.iter().map(|(index, allocation)| Region {
            name: self.kernel.parameters()[*index].name(),
            allocation,
        });
        arguments.chain(self.kernel.loaded().regions())
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        let loaded = self.kernel.loaded();
        // In the child of a `fork`, another thread may have held the checker's lock.
        if let Some(checker) = &loaded.monitor.checker
            && loaded.memory.check_process().is_ok()
        {
            checker.drop_terms(self.kernarg.host_address());
        }
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Launch").field(&self.packet).finish()
    }
}
