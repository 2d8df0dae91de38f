//! Finds the buffer or variable that a faulting address was computed from.

use axi::{Address, Fault, PAGE_BYTES, Permissions, Smmu};

use super::launch::Resources;
use crate::error::{KernelFault, Neighbour};
use crate::memory::Region;

/// An address this close to a buffer is taken to have been computed from it: the SMMU leaves at
/// least as much unmapped between any two.
const NEAR_BYTES: u64 = 1 << 16;

/// An address further than this past a buffer's end has nothing to do with it.
const FAR_BYTES: u64 = 1 << 32;

impl Region<'_> {
    fn offset(&self, address: Address) -> i64 {
        match address {
            Address::Host(host) => host.wrapping_sub(self.allocation.host_address()) as i64,
            Address::Device(device) => {
                i64::from(device) - i64::from(self.allocation.device_address())
            }
        }
    }

    /// Whether an address is in its pages, or in the one before or after them.
    fn adjoins(&self, address: Address) -> bool {
        let page = PAGE_BYTES as usize;
        let end = self.allocation.bytes().max(1).next_multiple_of(page) + page;
        (-(page as i64)..end as i64).contains(&self.offset(address))
    }

    /// How far outside it an address lies, if that is near enough to be worth telling.
    fn distance(&self, address: Address) -> Option<u64> {
        let offset = self.offset(address);
        let (distance, limit) = match u64::try_from(offset) {
            Ok(offset) => (
                offset.saturating_sub(self.allocation.bytes() as u64),
                FAR_BYTES,
            ),
            Err(_) => (offset.unsigned_abs(), NEAR_BYTES),
        };
        (distance < limit).then_some(distance)
    }
}

impl KernelFault {
    pub(crate) fn new(fault: &Fault, resources: &Resources) -> Self {
        let mut explained = Self {
            kernel: resources.kernel.name().into(),
            kind: fault.kind,
            cause: fault.cause.clone(),
            work_item: fault.work_item,
            address: fault.address,
            near: None,
            line: fault.line,
            trace: resources.kernel.loaded().trace_at(fault.code_offset),
        };
        if let Some(address) = fault.address {
            explained.locate(address, resources);
        }
        explained
    }

    fn locate(&mut self, address: Address, resources: &Resources) {
        let distances = resources
            .regions()
            .filter_map(|each| Some((each.distance(address)?, each)));
        let Some((distance, region)) = distances.min_by_key(|&(distance, _)| distance) else {
            return;
        };
        // A wild index into group or private memory can lead anywhere, so it takes more to blame a buffer.
        let may_be_segment = resources.has_segments && matches!(address, Address::Device(_));
        if may_be_segment && !region.adjoins(address) {
            return;
        }
        if distance >= NEAR_BYTES && borders_on_memory(address, region.allocation.smmu()) {
            return;
        }
        let offset = region.offset(address);
        let certain = distance < NEAR_BYTES || resources.regions().count() == 1;
        if resources.kernel.loaded().large_model && certain {
            let host = region.allocation.host_address().wrapping_add_signed(offset);
            self.address = Some(Address::Host(host));
        }
        self.near = Some(Neighbour {
            name: region.name.into(),
            bytes: region.allocation.bytes() as u64,
            offset,
        });
    }
}

/// Whether anything is mapped near a device address. One that is far from the kernel's buffers
/// then more likely comes from its stack or group memory.
fn borders_on_memory(address: Address, smmu: &Smmu) -> bool {
    let Address::Device(address) = address else {
        return false;
    };
    let view = smmu.view();
    let reach = NEAR_BYTES as u32;
    (address.saturating_sub(reach)..=address.saturating_add(reach))
        .step_by(PAGE_BYTES as usize)
        .any(|page| view.translate(page, Permissions::READ).is_some())
}
