//! AQL packets, laid out as in `hsa.h`.

use axi::{ExecutionCommand, FenceScope, Limits};
use bytemuck::{Pod, Zeroable};

use crate::{PacketError, Signal};

/// The type in a [`Header`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketType(pub u8);

impl PacketType {
    /// There are no vendor packets. Producers clear a slot before they fill it, so this means
    /// that the packet is not ready.
    pub const VENDOR_SPECIFIC: Self = Self(0);
    /// An empty slot.
    pub const INVALID: Self = Self(1);
    /// A [`KernelDispatchPacket`].
    pub const KERNEL_DISPATCH: Self = Self(2);
    /// A [`BarrierPacket`] that waits for all its signals.
    pub const BARRIER_AND: Self = Self(3);
    /// A call of a host function, which only a queue served by the host can take.
    pub const AGENT_DISPATCH: Self = Self(4);
    /// A [`BarrierPacket`] that waits for any of its signals.
    pub const BARRIER_OR: Self = Self(5);
}

/// The first 16 bits of every packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Header(pub u16);

impl Header {
    const BARRIER: u16 = 1 << 8;
    const ACQUIRE_SHIFT: u16 = 9;
    const RELEASE_SHIFT: u16 = 11;

    /// A header with system-scope fences and no barrier bit.
    pub fn new(packet_type: PacketType) -> Self {
        Self(packet_type.0.into()).with_fences(FenceScope::System, FenceScope::System)
    }

    /// Sets the barrier bit: the packet launches only once all earlier ones have completed.
    #[must_use]
    pub fn with_barrier(self) -> Self {
        Self(self.0 | Self::BARRIER)
    }

    /// Clears the barrier bit.
    #[must_use]
    pub fn without_barrier(self) -> Self {
        Self(self.0 & !Self::BARRIER)
    }

    /// Replaces the scopes of the fences.
    #[must_use]
    pub fn with_fences(self, acquire: FenceScope, release: FenceScope) -> Self {
        let kept = self.0 & !(3 << Self::ACQUIRE_SHIFT | 3 << Self::RELEASE_SHIFT);
        let acquire = acquire as u16;
        let release = release as u16;
        Self(kept | acquire << Self::ACQUIRE_SHIFT | release << Self::RELEASE_SHIFT)
    }

    /// The packet's type.
    pub fn packet_type(self) -> PacketType {
        PacketType(self.0 as u8)
    }

    pub(crate) fn has_barrier(self) -> bool {
        self.0 & Self::BARRIER != 0
    }

    /// The command that does this header's fences and nothing else.
    pub(crate) fn fence_command(self) -> Result<ExecutionCommand, PacketError> {
        let scope = |shift: u16| {
            FenceScope::from_bits((self.0 >> shift).into()).ok_or(PacketError::FenceScope)
        };
        let mut command = ExecutionCommand::default();
        command.acquire = scope(Self::ACQUIRE_SHIFT)?;
        command.release = scope(Self::RELEASE_SHIFT)?;
        Ok(command)
    }
}

/// Any packet, as the 16 words of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Packet(pub [u32; 16]);

impl Packet {
    /// Its header.
    pub fn header(&self) -> Header {
        Header(self.0[0] as u16)
    }
}

/// `hsa_kernel_dispatch_packet_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct KernelDispatchPacket {
    /// Of type [`PacketType::KERNEL_DISPATCH`].
    pub header: Header,
    /// The number of dimensions in the low two bits.
    pub setup: u16,
    /// Work-items in a whole work-group.
    pub workgroup_size: [u16; 3],
    /// Zero.
    pub reserved0: u16,
    /// Work-items in the grid.
    pub grid_size: [u32; 3],
    /// Bytes of private memory per work-item.
    pub private_segment_size: u32,
    /// Bytes of group memory per work-group, static and dynamic together.
    pub group_segment_size: u32,
    /// The kernel.
    pub kernel_object: u64,
    /// The host address of the arguments.
    pub kernarg_address: u64,
    /// Zero.
    pub reserved2: u64,
    /// The [handle](Signal::handle) of the signal to decrement on completion, or 0.
    pub completion_signal: u64,
}

impl KernelDispatchPacket {
    /// The execution command for this packet, if an accelerator with these limits can take it.
    pub fn command(&self, limits: &Limits) -> Result<ExecutionCommand, PacketError> {
        let mut command = self.header.fence_command()?;
        command.dimensions = (self.setup & 3).into();
        if command.dimensions == 0 {
            return Err(PacketError::Dimensions);
        }
        self.check_segments(limits)?;
        if self.kernel_object == 0 {
            return Err(PacketError::NullKernel);
        }
        if self.grid_size.contains(&0) {
            return Ok(command);
        }
        (command.grid_size, command.group_size) = self.sizes(command.dimensions, limits)?;
        command.kernel = self.kernel_object;
        command.kernarg = self.kernarg_address;
        command.group_bytes = self.group_segment_size;
        command.private_bytes = self.private_segment_size;
        command.completion_signal = self.completion_signal;
        Ok(command)
    }

    fn check_segments(&self, limits: &Limits) -> Result<(), PacketError> {
        if self.group_segment_size > limits.group_bytes {
            return Err(PacketError::GroupMemory {
                bytes: self.group_segment_size.into(),
                limit: limits.group_bytes,
            });
        }
        if self.private_segment_size > limits.private_bytes {
            return Err(PacketError::PrivateMemory {
                bytes: self.private_segment_size,
                limit: limits.private_bytes,
            });
        }
        Ok(())
    }

    /// The sizes of grid and work-group, with 1 in the unused dimensions.
    fn sizes(&self, dimensions: u32, limits: &Limits) -> Result<([u32; 3], [u32; 3]), PacketError> {
        let used = |[x, y, z]: [u32; 3]| match dimensions {
            1 => [x, 1, 1],
            2 => [x, y, 1],
            _ => [x, y, z],
        };
        let items = |size: [u32; 3]| size.map(u128::from).iter().product::<u128>();
        let size = self.workgroup_size.map(u32::from);
        let limit = limits.group_items;
        let grid = used(self.grid_size);
        let group = used(size);
        if !(1..=limit.into()).contains(&items(group)) || size.iter().any(|&side| side > limit) {
            return Err(PacketError::GroupSize { size, limit });
        }
        if items(grid) > u64::MAX.into() {
            return Err(PacketError::GridSize(grid));
        }
        Ok((grid, group))
    }
}

/// `hsa_barrier_and_packet_t` or `hsa_barrier_or_packet_t`. No later packet of its queue launches
/// until it has completed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct BarrierPacket {
    /// Of type [`PacketType::BARRIER_AND`] or [`PacketType::BARRIER_OR`].
    pub header: Header,
    /// Zero.
    pub reserved0: [u16; 3],
    /// The [handles](Signal::handle) of the signals that it waits to see at 0; 0 for none.
    pub dependencies: [u64; 5],
    /// Zero.
    pub reserved2: u64,
    /// The handle of the signal to decrement on completion, or 0.
    pub completion_signal: u64,
}

impl BarrierPacket {
    /// Waits until each of up to five signals has been seen at 0.
    pub fn and<const N: usize>(dependencies: [&Signal; N]) -> Self {
        Self::new(PacketType::BARRIER_AND, dependencies)
    }

    /// Waits until one of up to five signals is seen at 0. With none, it waits for ever.
    pub fn or<const N: usize>(dependencies: [&Signal; N]) -> Self {
        Self::new(PacketType::BARRIER_OR, dependencies)
    }

    /// Has it decrement `signal` when it completes.
    #[must_use]
    pub fn completing(mut self, signal: &Signal) -> Self {
        self.completion_signal = signal.handle();
        self
    }

    fn new<const N: usize>(packet_type: PacketType, signals: [&Signal; N]) -> Self {
        const { assert!(N <= 5, "a barrier packet has room for five signals") };
        let mut dependencies = [0; 5];
        dependencies[..N].copy_from_slice(&signals.map(Signal::handle));
        Self {
            header: Header::new(packet_type),
            dependencies,
            ..Self::default()
        }
    }
}

impl From<KernelDispatchPacket> for Packet {
    fn from(packet: KernelDispatchPacket) -> Self {
        bytemuck::cast(packet)
    }
}

impl From<BarrierPacket> for Packet {
    fn from(packet: BarrierPacket) -> Self {
        bytemuck::cast(packet)
    }
}
