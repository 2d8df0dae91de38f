//! The blocks of memory that stand in for the controller's registers, one for each context.

use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::bare::{self, Geometry};
use nyuzi_isa::convention::{Shape, register};

use super::firmware::{Handlers, field};
use super::memory::Memory;
use super::placed::Placed;
use super::schedule::{Schedule, Sharing};
use crate::error::Result;
use crate::platform::Nyuzi;

/// An odd number of lines, so that the blocks spread over the cache's sets.
const BLOCK_BYTES: u32 = 5 * LINE_BYTES;

/// All contexts of a kernel. Each hardware thread has room for the same number of blocks.
pub(super) struct Contexts {
    pub(super) schedule: Schedule,
    pub(super) geometry: Geometry,
    /// That of thread 0's first block.
    pub(super) address: u32,
    /// A bit for each thread that has any.
    pub(super) threads: u32,
    blocks: Vec<u32>,
}

impl Contexts {
    pub(super) fn new(
        memory: &mut Memory,
        kernel: &Placed,
        schedule: Schedule,
        nyuzi: &Nyuzi,
    ) -> Result<Self> {
        let geometry = kernel.geometry;
        let per_thread = schedule.contexts_per_thread;
        let team_size = schedule.team_size();
        let teams = schedule.threads / team_size;
        let (claim, places) = match schedule.sharing {
            Sharing::Claims(claim) => (claim, per_thread),
            Sharing::Teams(_) => (0, geometry.wavefronts_per_group()),
        };
        // Work goes to the first thread of every core, then to the second, and so on.
        let thread_of = |rank: u32| rank % nyuzi.cores * nyuzi.threads + rank / nyuzi.cores;
        let threads = (0..schedule.threads).fold(0_u32, |all, rank| all | 1 << thread_of(rank));
        let room = (threads.ilog2() + 1) * per_thread;
        // Each thread is dealt its first claim.
        let claimed = |claims: u32| (claims * claim).min(geometry.wavefronts() as u32);

        let unclaimed = memory.put(
            "the count of wavefronts",
            &claimed(schedule.threads).to_le_bytes(),
        )?;
        let meetings = memory.zeros("the barriers", (2 * teams * LINE_BYTES).into(), 1)?;
        let address = memory.zeros("the contexts", (room * BLOCK_BYTES).into(), 1)?;
        let count = schedule.threads * per_thread;
        let stacks = memory.scratch("the stacks", count, schedule.stack_bytes)?;
        let group_segments = memory.scratch("group memory", teams, kernel.group_bytes)?;

        let entries = schedule.entries.map(|offset| kernel.address + offset);
        let entry = entries[geometry.common_shape().unwrap_or(Shape::AlignedRow) as usize];
        let mut blocks = Vec::new();
        for (id, stack) in (0..count).zip(stacks) {
            // A thread's first contexts then have neighbouring stacks, which lie in different sets.
            let (turn, rank) = (id / schedule.threads, id % schedule.threads);
            let team = rank / team_size;
            let place = turn * team_size + rank % team_size;
            let block = address + (thread_of(rank) * per_thread + turn) * BLOCK_BYTES;
            let follower = (place + team_size < places).then_some(block + BLOCK_BYTES);
            blocks.push(block);

            describe_dispatch(memory, block, kernel);
            let mut put = |offset: u32, word: u32| memory.write_words(block + offset, &[word]);
            put(register::CORE_COUNT, nyuzi.cores);
            put(register::CONTEXT_LIMIT, count);
            put(register::STACK_TOP, stack + schedule.stack_bytes);
            put(register::STACK_LIMIT, stack);
            put(register::CONTEXT_ID, id);
            put(register::CORE_ID, rank % nyuzi.cores);
            put(register::GROUP_SEGMENT, group_segments[team as usize]);
            put(register::RESUME_AT, entry);
            put(register::OTHERS_WAITING, (places > 1).into());
            put(register::STILL_WAITING, (places > 1).into());
            if turn == 0 {
                put(bare::NEXT, claimed(rank));
                put(bare::END, claimed(rank + 1));
            }
            put(bare::ENTRY, entry);
            put(bare::CLAIM, claim);
            put(bare::UNCLAIMED, unclaimed);
            put(field::STATE, field::NEW);
            put(field::FOLLOWER, follower.unwrap_or(0));
            put(field::PLACE, place);
            put(field::MEETING, meetings + 2 * team * LINE_BYTES);
            put(field::GROUP, team);
            memory.write_words(block + bare::ENTRIES, &entries);
        }
        Ok(Self {
            schedule,
            geometry,
            address,
            threads,
            blocks,
        })
    }

    pub(super) fn bytes_per_thread(&self) -> u32 {
        self.schedule.contexts_per_thread * BLOCK_BYTES
    }

    /// Tells each context where to go when it leaves the kernel's code.
    pub(super) fn connect(&self, memory: &mut Memory, handlers: Handlers) {
        for block in &self.blocks {
            memory.write_words(block + register::EXIT, &[handlers.exit]);
            memory.write_words(block + register::BARRIER, &[handlers.barrier]);
            memory.write_words(block + register::YIELD, &[handlers.yielding]);
        }
    }
}

fn describe_dispatch(memory: &mut Memory, block: u32, kernel: &Placed) {
    let mut put = |offset: u32, words: &[u32]| memory.write_words(block + offset, words);
    put(register::GRID_SIZE, &kernel.geometry.grid);
    put(register::GROUP_SIZE, &kernel.geometry.group);
    put(register::GROUP_COUNT, &kernel.geometry.group_count());
    put(register::DIMENSIONS, &[kernel.dimensions]);
    put(register::KERNARG, &[kernel.kernarg]);
    put(register::KERNARG_HOST, &[kernel.kernarg]);
    put(register::IMAGE, &[kernel.address]);
    put(register::GROUP_BYTES, &[kernel.group_bytes]);
    put(register::PRIVATE_BYTES, &[kernel.private_bytes]);
}
