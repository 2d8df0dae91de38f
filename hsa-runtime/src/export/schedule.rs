//! How the threads share the work of a dispatch.

use nyuzi_isa::convention::KernelDescriptor;
use nyuzi_isa::convention::bare::{Geometry, HAS_BARRIERS};

use super::placed::Placed;
use crate::error::{Error, Result};
use crate::platform::Nyuzi;

/// With so many claims for each thread, the threads end at nearly the same time.
const CLAIMS_PER_THREAD: u64 = 32;
/// A claim takes about 50 cycles, which then no longer show beside the shortest wavefronts.
const LARGEST_CLAIM: u32 = 15;

/// So many wavefronts of a kernel that yields can be alive at once, as under the controller. No
/// vectorized work-group has more.
const LIVING_WAVEFRONTS: u32 = 64;

#[derive(Clone, Copy)]
pub(super) enum Sharing {
    /// A context claims so many wavefronts' numbers at a time. A thread starts another of its
    /// contexts only when one yields.
    Claims(u32),
    /// So many threads share each work-group, with a context for each of its wavefronts.
    Teams(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub(super) sharing: Sharing,
    /// How many are started.
    pub(super) threads: u32,
    pub(super) contexts_per_thread: u32,
    /// Offsets in the code object, indexed by the wavefront's shape.
    pub(super) entries: [u32; 3],
    /// For each context.
    pub(super) stack_bytes: u32,
}

impl Schedule {
    /// The first is the likeliest to be fast. There are others only if the threads outnumber the
    /// work-groups, where it depends on the work between barriers how many should share each.
    pub(super) fn candidates(kernel: &Placed, nyuzi: &Nyuzi) -> Result<Vec<Self>> {
        let threads = nyuzi.cores * nyuzi.threads;
        let groups = kernel.geometry.groups();
        let of_wavefronts = Self::for_wavefronts(kernel, nyuzi)?;
        let mut candidates = Vec::from_iter(Self::for_whole_groups(kernel, threads));
        // Parking takes about twice the instructions, so half the threads may as well be idle.
        let place = if groups >= u64::from(threads / 2) {
            candidates.len()
        } else {
            0
        };
        candidates.insert(place, of_wavefronts);
        if groups >= threads.into() {
            candidates.truncate(1);
        } else if let Sharing::Teams(mut size) = of_wavefronts.sharing {
            while size > 1 {
                size /= 2;
                candidates.push(Self::in_teams(kernel, threads, size)?);
            }
        }
        Ok(candidates)
    }

    fn for_whole_groups(kernel: &Placed, threads: u32) -> Option<Self> {
        let geometry = kernel.geometry;
        let sizes = (geometry.first_group(), geometry.last_group()[0]);
        let (entry, stack_bytes) = kernel
            .second_descriptor?
            .for_whole_groups(sizes.0, sizes.1)?;
        Some(Self {
            sharing: Sharing::Claims(geometry.wavefronts_per_group()),
            threads: geometry.groups().min(threads.into()) as u32,
            contexts_per_thread: 1,
            entries: [entry; 3],
            stack_bytes,
        })
    }

    fn in_teams(kernel: &Placed, threads: u32, size: u32) -> Result<Self> {
        let teams = kernel.geometry.groups().min((threads / size).into()) as u32;
        Ok(Self {
            sharing: Sharing::Teams(size),
            threads: teams * size,
            contexts_per_thread: kernel.geometry.wavefronts_per_group().div_ceil(size),
            ..Self::alone(kernel)?
        })
    }

    fn for_wavefronts(kernel: &Placed, nyuzi: &Nyuzi) -> Result<Self> {
        let threads = nyuzi.cores * nyuzi.threads;
        let geometry = kernel.geometry;
        let has_flag = |flag| kernel.descriptor.flags & flag != 0;
        let parks = has_flag(KernelDescriptor::PARKS);
        let needs_groups = has_flag(HAS_BARRIERS) || kernel.group_bytes > 0;
        let places = geometry.wavefronts_per_group();
        let (sharing, threads, contexts_per_thread) = if !parks && !needs_groups {
            (Sharing::Claims(claim_size(geometry, nyuzi)), threads, 1)
        } else if !needs_groups {
            // A context that waits must hold no wavefront back.
            (
                Sharing::Claims(1),
                threads,
                places.max(LIVING_WAVEFRONTS).div_ceil(threads),
            )
        } else if !parks && geometry.groups() >= threads.into() {
            (Sharing::Claims(places), threads, 1)
        } else {
            return Self::in_teams(kernel, threads, team_size(geometry, threads));
        };
        Ok(Self {
            sharing,
            threads,
            contexts_per_thread,
            ..Self::alone(kernel)?
        })
    }

    /// One context does all the work, and never yields.
    pub(super) fn alone(kernel: &Placed) -> Result<Self> {
        let too_large = || Error::Export("the kernel's stack is larger than memory".into());
        let stack_bytes = kernel.descriptor.stack_for(kernel.private_bytes);
        Ok(Self {
            sharing: Sharing::Claims(1),
            threads: 1,
            contexts_per_thread: 1,
            entries: kernel.descriptor.entries,
            stack_bytes: stack_bytes.ok_or_else(too_large)?,
        })
    }

    pub(super) fn team_size(&self) -> u32 {
        match self.sharing {
            Sharing::Claims(_) => 1,
            Sharing::Teams(size) => size,
        }
    }
}

fn claim_size(geometry: Geometry, nyuzi: &Nyuzi) -> u32 {
    let threads = nyuzi.cores * nyuzi.threads;
    let share = geometry.wavefronts() / (CLAIMS_PER_THREAD * u64::from(threads));
    // Threads that work far apart share fewer lines, which a small L2 cannot make up for.
    let largest = LARGEST_CLAIM.min(nyuzi.l2_kib / threads);
    // At even distances, their data would compete for the same cache sets.
    share.min(largest.into()) as u32 | 1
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
