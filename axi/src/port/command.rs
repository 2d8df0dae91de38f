//! The execution command and its encoding.

use super::register::{self, COMMAND_WORDS};
use super::{Accelerator, Tag};

/// How far a fence reaches. The values are those of an AQL header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FenceScope {
    /// No fence.
    #[default]
    None = 0,
    /// The accelerator's own work-items.
    Agent = 1,
    /// The host and all accelerators.
    System = 2,
}

impl FenceScope {
    /// Decodes the low two bits, of which 3 is reserved.
    pub fn from_bits(bits: u32) -> Option<Self> {
        [Self::None, Self::Agent, Self::System]
            .get(bits as usize & 3)
            .copied()
    }
}

/// One kernel dispatch as an accelerator gets it: acquire, run the grid, release.
///
/// A command that [is empty](Self::is_empty) only fences, and its other fields mean nothing.
/// That is how a barrier packet's fences reach the accelerator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExecutionCommand {
    /// Work-items in the grid; 1 in an unused dimension.
    pub grid_size: [u32; 3],
    /// Work-items in a whole work-group, at least 1 each. It may exceed the grid.
    pub group_size: [u32; 3],
    /// From 1 to 3.
    pub dimensions: u32,
    /// The process whose memory it uses. There is only process 0.
    pub address_space: u32,
    /// The packet's kernel object, which only the accelerator can interpret and check.
    pub kernel: u64,
    /// The host address of the arguments, unchecked; may be 0 if there are none.
    pub kernarg: u64,
    /// Bytes of group memory per work-group, static and dynamic together.
    pub group_bytes: u32,
    /// Bytes of private memory per work-item.
    pub private_bytes: u32,
    /// The packet's index in its queue.
    pub packet_id: u64,
    /// The handle of the packet's completion signal, for the kernel to read.
    pub completion_signal: u64,
    /// The fence before the first work-item.
    pub acquire: FenceScope,
    /// The fence after the last work-item.
    pub release: FenceScope,
}

impl ExecutionCommand {
    /// How many AXI-Lite writes it takes to [send](Self::send) one.
    pub const WRITES: u64 = COMMAND_WORDS as u64 + 1;

    /// A three-dimensional dispatch with system-scope fences and no group or private memory.
    pub fn new(kernel: u64, kernarg: u64, grid_size: [u32; 3], group_size: [u32; 3]) -> Self {
        Self {
            grid_size,
            group_size,
            dimensions: 3,
            kernel,
            kernarg,
            acquire: FenceScope::System,
            release: FenceScope::System,
            ..Self::default()
        }
    }

    /// Whether the grid has no work-items.
    pub fn is_empty(&self) -> bool {
        self.grid_size.contains(&0)
    }

    /// Writes the command into an accelerator's registers and starts it.
    pub fn send(&self, tag: Tag, accelerator: &mut (impl Accelerator + ?Sized)) {
        accelerator.write_each(0, &self.encode());
        accelerator.write(register::START, tag.0);
    }

    #[inline]
    pub(super) fn encode(&self) -> [u32; COMMAND_WORDS] {
        let mut words = [0; COMMAND_WORDS];
        let mut put = |offset: u32, values: &[u32]| {
            words[offset as usize / 4..][..values.len()].copy_from_slice(values);
        };
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let fences = self.acquire as u32 | (self.release as u32) << 2;
        put(register::GRID_SIZE, &self.grid_size);
        put(register::GROUP_SIZE, &self.group_size);
        put(register::DIMENSIONS, &[self.dimensions]);
        put(register::ADDRESS_SPACE, &[self.address_space]);
        put(register::KERNEL, &halves(self.kernel));
        put(register::KERNARG, &halves(self.kernarg));
        put(register::GROUP_BYTES, &[self.group_bytes]);
        put(register::PRIVATE_BYTES, &[self.private_bytes]);
        put(register::PACKET_ID, &halves(self.packet_id));
        put(register::COMPLETION_SIGNAL, &halves(self.completion_signal));
        put(register::FENCES, &[fences]);
        words
    }

    #[inline]
    pub(super) fn decode(words: &[u32; COMMAND_WORDS]) -> Self {
        let word = |offset: u32| words[offset as usize / 4];
        let wide = |offset| u64::from(word(offset)) | u64::from(word(offset + 4)) << 32;
        let triple = |offset| [word(offset), word(offset + 4), word(offset + 8)];
        let scope = |bits| FenceScope::from_bits(bits).unwrap_or(FenceScope::System);
        Self {
            grid_size: triple(register::GRID_SIZE),
            group_size: triple(register::GROUP_SIZE),
            dimensions: word(register::DIMENSIONS),
            address_space: word(register::ADDRESS_SPACE),
            kernel: wide(register::KERNEL),
            kernarg: wide(register::KERNARG),
            group_bytes: word(register::GROUP_BYTES),
            private_bytes: word(register::PRIVATE_BYTES),
            packet_id: wide(register::PACKET_ID),
            completion_signal: wide(register::COMPLETION_SIGNAL),
            acquire: scope(word(register::FENCES)),
            release: scope(word(register::FENCES) >> 2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoding_begins_with_libhsas_layout_and_round_trips() {
        let mut words: [u32; COMMAND_WORDS] = std::array::from_fn(|index| index as u32 + 1);
        words[COMMAND_WORDS - 1] = 0b10_01;
        let command = ExecutionCommand::decode(&words);
        assert_eq!(command.grid_size, [1, 2, 3]);
        assert_eq!(command.group_size, [4, 5, 6]);
        assert_eq!((command.dimensions, command.address_space), (7, 8));
        assert_eq!(command.kernel, 0xa_0000_0009);
        assert_eq!(command.kernarg, 0xc_0000_000b);
        assert_eq!(command.acquire, FenceScope::Agent);
        assert_eq!(command.encode(), words);
    }
}
