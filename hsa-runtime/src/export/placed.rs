//! A kernel's code in the image's memory.

use nyuzi_isa::code_object::{CodeObject, Metadata};
use nyuzi_isa::convention::KernelDescriptor;
use nyuzi_isa::convention::bare::Geometry;
use packet_processor::KernelDispatchPacket;

use super::memory::Memory;
use crate::error::Result;

/// A code object with one kernel, in memory.
pub(super) struct Placed {
    pub(super) address: u32,
    pub(super) metadata: Metadata,
    pub(super) descriptor: KernelDescriptor,
    pub(super) second_descriptor: Option<KernelDescriptor>,
    pub(super) geometry: Geometry,
    pub(super) dimensions: u32,
    pub(super) group_bytes: u32,
    pub(super) private_bytes: u32,
    /// The address of its arguments.
    pub(super) kernarg: u32,
}

impl Placed {
    pub(super) fn new(
        memory: &mut Memory,
        code: &CodeObject,
        geometry: Geometry,
        packet: &KernelDispatchPacket,
    ) -> Result<Self> {
        const BYTES: usize = size_of::<KernelDescriptor>();
        let kernel = &code.metadata.kernels[0];
        let descriptors = &code.image[kernel.descriptor_offset as usize..];
        let read = |index: usize| -> KernelDescriptor {
            bytemuck::pod_read_unaligned(&descriptors[index * BYTES..][..BYTES])
        };
        let descriptor = read(0);
        let has_second = descriptor.flags & KernelDescriptor::HAS_SECOND != 0;
        let address = memory.put_code(&code.image, &code.metadata.labels)?;
        Ok(Self {
            address,
            metadata: code.metadata.clone(),
            descriptor,
            second_descriptor: has_second.then(|| read(1)),
            geometry,
            dimensions: packet.setup.into(),
            group_bytes: packet.group_segment_size.max(kernel.group_bytes),
            private_bytes: packet.private_segment_size.max(kernel.private_bytes),
            kernarg: memory.zeros("the arguments", kernel.kernarg_bytes.into(), 1)?,
        })
    }
}
