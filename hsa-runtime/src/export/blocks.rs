//! The blocks of memory that stand in for the controller's registers, one for each context.

use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::code_object::{CodeObject, Metadata};
use nyuzi_isa::convention::bare::{self, Geometry};
use nyuzi_isa::convention::{KernelDescriptor, Shape, register};
use packet_processor::KernelDispatchPacket;

use super::firmware::{Handlers, field};
use super::memory::Memory;
use super::schedule::{Schedule, Sharing};
use crate::error::Result;
use crate::platform::Nyuzi;

/// An odd number of lines, so that the blocks spread over the cache's sets.
const BLOCK_BYTES: u32 = 5 * LINE_BYTES;

/// A code object with one kernel, in memory.
pub(super) struct Placed {
    pub(super) address: u32,
    pub(super) metadata: Metadata,
    pub(super) descriptor: KernelDescriptor,
    pub(super) second_descriptor: Option<KernelDescriptor>,
    pub(super) geometry: Geometry,
    dimensions: u32,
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

/// All contexts of a kernel. Each thread has the same number of blocks, one after the other.
pub(super) struct Contexts {
    pub(super) schedule: Schedule,
    pub(super) geometry: Geometry,
    pub(super) address: u32,
}

impl Contexts {
    pub(super) fn new(
        memory: &mut Memory,
        kernel: &Placed,
        schedule: Schedule,
        nyuzi: &Nyuzi,
    ) -> Result<Self> {
        let geometry = kernel.geometry;
        let team_size = schedule.team_size();
        let claim = match schedule.sharing {
            Sharing::Claims(claim) => claim,
            Sharing::Teams(_) => 0,
        };
        let per_thread = schedule.contexts_per_thread;
        let places = match schedule.sharing {
            Sharing::Claims(_) => per_thread,
            Sharing::Teams(_) => geometry.wavefronts_per_group(),
        };
        let count = schedule.threads * per_thread;
        let teams = schedule.threads / team_size;

        let mut lines = |what, count: u32| memory.zeros(what, (count * LINE_BYTES).into(), 1);
        let unclaimed = lines("the count of wavefronts", 1)?;
        let meetings = lines("the barriers", 2 * teams)?;
        let address = lines("the contexts", count * BLOCK_BYTES / LINE_BYTES)?;
        let stacks = memory.scratch("the stacks", count, schedule.stack_bytes)?;
        let group_segments = memory.scratch("group memory", teams, kernel.group_bytes)?;

        let entries = schedule.entries.map(|offset| kernel.address + offset);
        let first_shape = geometry.common_shape().unwrap_or(Shape::AlignedRow);
        for (index, stack) in (0..count).zip(stacks) {
            let block = address + index * BLOCK_BYTES;
            let thread = index / per_thread;
            let team = thread / team_size;
            let place = index % per_thread * team_size + thread % team_size;
            let follower = (place + team_size < places).then_some(block + BLOCK_BYTES);
            let mut put = |offset: u32, words: &[u32]| memory.write_words(block + offset, words);
            put(register::GRID_SIZE, &geometry.grid);
            put(register::GROUP_SIZE, &geometry.group);
            put(register::GROUP_COUNT, &geometry.group_count());
            put(register::DIMENSIONS, &[kernel.dimensions]);
            put(register::KERNARG, &[kernel.kernarg]);
            put(register::KERNARG_HOST, &[kernel.kernarg]);
            put(register::IMAGE, &[kernel.address]);
            put(register::GROUP_BYTES, &[kernel.group_bytes]);
            put(register::PRIVATE_BYTES, &[kernel.private_bytes]);
            put(register::CORE_COUNT, &[nyuzi.cores]);
            put(register::CONTEXT_LIMIT, &[count]);
            put(register::STACK_TOP, &[stack + schedule.stack_bytes]);
            put(register::STACK_LIMIT, &[stack]);
            put(register::CONTEXT_ID, &[index]);
            put(register::CORE_ID, &[thread / nyuzi.threads]);
            put(register::GROUP_SEGMENT, &[group_segments[team as usize]]);
            put(register::OTHERS_WAITING, &[u32::from(places > 1)]);
            put(register::STILL_WAITING, &[u32::from(places > 1)]);
            put(bare::ENTRY, &[entries[first_shape as usize]]);
            put(bare::ENTRIES, &entries);
            put(bare::CLAIM, &[claim]);
            put(bare::UNCLAIMED, &[unclaimed]);
            put(register::RESUME_AT, &[entries[first_shape as usize]]);
            put(field::STATE, &[field::NEW]);
            put(field::FOLLOWER, &[follower.unwrap_or(0)]);
            put(field::PLACE, &[place]);
            put(field::MEETING, &[meetings + 2 * team * LINE_BYTES]);
            put(field::GROUP, &[team]);
        }
        Ok(Self {
            schedule,
            geometry,
            address,
        })
    }

    pub(super) fn bytes_per_thread(&self) -> u32 {
        self.schedule.contexts_per_thread * BLOCK_BYTES
    }

    /// Tells each context where to go when it leaves the kernel's code.
    pub(super) fn connect(&self, memory: &mut Memory, handlers: Handlers) {
        for index in 0..self.schedule.threads * self.schedule.contexts_per_thread {
            let block = self.address + index * BLOCK_BYTES;
            memory.write_words(block + register::EXIT, &[handlers.exit]);
            memory.write_words(block + register::BARRIER, &[handlers.barrier]);
            memory.write_words(block + register::YIELD, &[handlers.yielding]);
        }
    }
}
