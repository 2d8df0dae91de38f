//! How the threads share the work of a dispatch.

use nyuzi_isa::convention::KernelDescriptor;
use nyuzi_isa::convention::bare::Geometry;

use super::blocks::Placed;
use crate::error::{Error, Result};

/// With so many claims for each thread, the threads end at nearly the same time.
const CLAIMS_PER_THREAD: u64 = 32;
/// A claim takes about 50 cycles, which then no longer show beside the shortest wavefronts. With more,
/// the threads would share fewer cache lines.
const LARGEST_CLAIM: u64 = 16;

#[derive(Clone, Copy)]
pub(super) enum Sharing {
    /// Each thread has one context, which claims so many wavefronts' numbers at a time.
    Claims(u32),
    /// So many threads share each work-group, with a context for each of its wavefronts.
    Teams(u32),
}

pub(super) struct Schedule {
    pub(super) sharing: Sharing,
    /// How many are started.
    pub(super) threads: u32,
    /// Offsets in the code object, indexed by the wavefront's shape.
    pub(super) entries: [u32; 3],
    /// For each context.
    pub(super) stack_bytes: u32,
}

impl Schedule {
    pub(super) fn new(kernel: &Placed, threads: u32) -> Result<Self> {
        let geometry = kernel.geometry;
        let whole_group = Sharing::Claims(geometry.wavefronts_per_group());
        // Parking takes about twice the instructions, so half the threads may as well be idle.
        let has_enough_groups = geometry.groups() >= u64::from(threads / 2);
        let for_groups = kernel.second_descriptor.filter(|_| has_enough_groups);
        let sizes = (geometry.first_group(), geometry.last_group()[0]);
        if let Some((entry, stack_bytes)) =
            for_groups.and_then(|it| it.for_whole_groups(sizes.0, sizes.1))
        {
            return Ok(Self {
                sharing: whole_group,
                threads,
                entries: [entry; 3],
                stack_bytes,
            });
        }

        let parks = kernel.descriptor.flags & KernelDescriptor::PARKS != 0;
        let (sharing, threads) = if !parks && kernel.group_bytes == 0 {
            let share = geometry.wavefronts() / (CLAIMS_PER_THREAD * u64::from(threads));
            (
                Sharing::Claims(share.clamp(1, LARGEST_CLAIM) as u32),
                threads,
            )
        } else if !parks && geometry.groups() >= threads.into() {
            (whole_group, threads)
        } else {
            let size = team_size(geometry, threads);
            let teams = geometry.groups().min((threads / size).into()) as u32;
            (Sharing::Teams(size), teams * size)
        };
        let too_large = || Error::Export("the kernel's stack is larger than memory".into());
        Ok(Self {
            sharing,
            threads,
            entries: kernel.descriptor.entries,
            stack_bytes: (kernel.descriptor.stack_for(kernel.private_bytes))
                .ok_or_else(too_large)?,
        })
    }

    pub(super) fn team_size(&self) -> u32 {
        match self.sharing {
            Sharing::Claims(_) => 1,
            Sharing::Teams(size) => size,
        }
    }
}

/// The size with which the busiest thread has the least to do. Meeting the others at a barrier counts
/// as half a wavefront.
fn team_size(geometry: Geometry, threads: u32) -> u32 {
    let wavefronts = geometry.wavefronts_per_group();
    let work = |&size: &u32| {
        let groups = geometry.groups().div_ceil((threads / size).into());
        groups * u64::from(2 * wavefronts.div_ceil(size) + u32::from(size > 1))
    };
    (1..=threads.min(wavefronts)).min_by_key(work).unwrap_or(1)
}
