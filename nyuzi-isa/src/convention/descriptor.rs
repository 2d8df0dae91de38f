//! The records inside a loaded image that the controller and the loader read or fill in.

use bytemuck::{Pod, Zeroable};

use super::SEGMENT_ALIGNMENT;
use crate::{LANES, LINE_BYTES};

/// How a wavefront lies in the grid. The more regular it is, the better the code that can run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A [`Shape::Row`] whose first absolute and local x ids are multiples of 16.
    AlignedRow,
    /// All its lanes have the same y and z, and so consecutive x.
    Row,
    /// Any wavefront.
    Any,
}

/// What a dispatch packet's `kernel_object` points to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct KernelDescriptor {
    /// [`Self::MAGIC`].
    pub magic: u32,
    /// This descriptor's own offset, which leads back to the image's first byte.
    pub offset: u32,
    /// The offsets of the entries, indexed by [`Shape`]. Several may be the same.
    pub entries: [u32; 3],
    /// Bytes of stack that a context needs, its work-items' private memory included. A packet that
    /// asks for more than [`Self::private_bytes`] adds the excess for each of the 16 lanes.
    pub stack_bytes: u32,
    /// Bytes of private memory per work-item.
    pub private_bytes: u32,
    /// Bytes of static group memory per work-group.
    pub group_bytes: u32,
    /// Bytes of kernel arguments.
    pub kernarg_bytes: u32,
    /// Any of [`Self::PARKS`] and the constants after it.
    pub flags: u32,
    /// The offset of the image's [`FaultSite`]s, which are sorted by [`FaultSite::offset`].
    pub sites_offset: u32,
    /// How many of those there are.
    pub site_count: u32,
}

impl KernelDescriptor {
    /// Tells a descriptor from any other memory.
    pub const MAGIC: u32 = u32::from_le_bytes(*b"NYK1");
    /// The kernel may park, so it can need more contexts than there are threads.
    pub const PARKS: u32 = 1;
    /// The kernel is not vectorized: each wavefront has one work-item.
    pub const ONE_LANE: u32 = 2;
    /// The kernel never yields, so it waits for nothing outside its work-group.
    pub const PARKS_ONLY_AT_BARRIERS: u32 = 4;
    /// A second descriptor follows, which has [`Self::WHOLE_GROUPS`]. The controller may run either.
    pub const HAS_SECOND: u32 = 8;
    /// A context takes a whole work-group where it would take the group's first wavefront, and never
    /// parks. Its stack has [`Self::stack_bytes`], and [`Self::private_bytes`] for each lane of each
    /// wavefront. All groups get the entry for [`Shape::AlignedRow`] if their widths are multiples of
    /// 16, and else that for [`Shape::Any`].
    pub const WHOLE_GROUPS: u32 = 16;
    /// It can only run work-groups whose height and depth are 1.
    pub const ONE_ROW: u32 = 32;

    /// Whether the kernel may wait for the host or for another dispatch.
    pub fn may_wait(&self) -> bool {
        self.flags & (Self::PARKS | Self::PARKS_ONLY_AT_BARRIERS) == Self::PARKS
    }

    /// For a descriptor with [`Self::WHOLE_GROUPS`], the entry and the bytes of stack for a grid whose
    /// first work-group has this size, and whose last has this width. It is unstable.
    #[doc(hidden)]
    pub fn for_whole_groups(&self, first: [u32; 3], last_width: u32) -> Option<(u32, u32)> {
        // Every hardware thread may start a context, so one that needs more stack parks instead.
        const MAX_STACK_BYTES: u64 = 4 << 20;
        let items: u32 = first.iter().product();
        if self.flags & Self::ONE_ROW != 0 && items != first[0] {
            return None;
        }
        let shape = match (first[0] | last_width).is_multiple_of(LANES as u32) {
            true => Shape::AlignedRow,
            false => Shape::Any,
        };
        let lanes = u64::from(items.next_multiple_of(LANES as u32));
        let bytes = u64::from(self.stack_bytes.max(1)) + lanes * u64::from(self.private_bytes);
        (bytes <= MAX_STACK_BYTES).then(|| {
            let bytes = (bytes as u32).next_multiple_of(SEGMENT_ALIGNMENT);
            (self.entries[shape as usize], bytes)
        })
    }

    /// The bytes of stack for a wavefront whose work-items have so much private memory. It is unstable.
    #[doc(hidden)]
    pub fn stack_for(&self, private_bytes: u32) -> Option<u32> {
        let excess = private_bytes.saturating_sub(self.private_bytes) * LANES as u32;
        let bytes = self.stack_bytes.max(1).checked_add(excess)?;
        bytes.checked_next_multiple_of(SEGMENT_ALIGNMENT)
    }
}

/// Leads from an instruction that can fault back to its source line and the work-item it served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct FaultSite {
    /// The instruction's offset in the image.
    pub offset: u32,
    /// Its HSAIL line, or 0 if that is not known.
    pub line: u32,
    /// The scalar register that holds the mask of the work-items it serves, or [`Self::NONE`].
    pub mask_register: u8,
    /// For a block access, the scalar register that holds lane 0's address, or [`Self::NONE`].
    pub base_register: u8,
    /// Bytes between the addresses of neighbouring lanes of a block access.
    pub stride: u16,
    /// How many bytes after its address a lane needs as well.
    pub reach: u16,
    /// [`Self::WHOLE_ADDRESS`]; or, if the base register is only right modulo a line, which of the
    /// lanes' lines the instruction accesses.
    pub anchor: u16,
}

impl FaultSite {
    /// Stands for no register.
    pub const NONE: u8 = 0xff;
    /// The base register holds all of lane 0's address.
    pub const WHOLE_ADDRESS: u16 = 0;
    /// The line is the first that an active lane needs.
    pub const FIRST_LINE: u16 = 1;
    /// The line is the one after lane 0's, or the last one if that is earlier.
    pub const SECOND_LINE: u16 = 2;
    /// The line is the last that an active lane needs.
    pub const LAST_LINE: u16 = 3;

    /// The first lane that needed the memory at `address`, and the address that it asked for.
    ///
    /// A gather or scatter needs none of this, as the hardware knows its lane.
    pub fn culprit(&self, scalars: &[u32; 32], address: u32) -> (usize, u32) {
        let read = |register: u8| scalars.get(usize::from(register)).copied();
        let mask = read(self.mask_register).unwrap_or(u32::MAX);
        let mut active = (0..LANES).filter(|lane| mask >> lane & 1 != 0);
        let first = active.clone().next().unwrap_or(0);
        let Some(base) = read(self.base_register) else {
            return (first, address);
        };
        let offset = |lane: usize| u32::from(self.stride) * lane as u32;
        let line = |address: u32| address & !(LINE_BYTES - 1);
        let end = offset(active.clone().next_back().unwrap_or(0)) + u32::from(self.reach);
        let anchor = match self.anchor {
            Self::FIRST_LINE => Some(offset(first)),
            Self::SECOND_LINE => Some(end.min(LINE_BYTES)),
            Self::LAST_LINE => Some(end),
            _ => None,
        };
        let shift = anchor.map_or(0, |anchor| {
            line(address).wrapping_sub(line(base.wrapping_add(anchor)))
        });
        let needs_line = |lane: usize| {
            let asked = base.wrapping_add(shift).wrapping_add(offset(lane));
            let reached = asked.wrapping_add(self.reach.into());
            match line(address) {
                it if it == line(asked) => Some((lane, asked)),
                it => (it == line(reached)).then_some((lane, reached)),
            }
        };
        active.find_map(needs_line).unwrap_or((first, address))
    }
}

/// Where a global or readonly variable lies. The loader fills one in for each variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct VariableSlot {
    /// The variable's host address.
    pub host_address: u64,
    /// Its device address.
    pub device_address: u32,
    /// Zero.
    pub reserved: u32,
}
