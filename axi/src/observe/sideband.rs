//! What tools can learn of a running command. None of it exists in hardware or takes bus time.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use host::Mutex;

use super::{Rows, Snapshot, ThreadCycles};
use crate::time::Time;

/// The tools that follow one command.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Attachment {
    /// Hears the events of its kernel's probes.
    pub observer: Option<Arc<dyn Observer>>,
    /// Whether its report is to have a [`Recording`].
    pub records: bool,
    /// Gets memory as it was before the command.
    #[doc(hidden)]
    pub snapshot: Option<Arc<Mutex<Snapshot>>>,
    /// For an accelerator that times only samples: a number that the dispatches of one kernel
    /// share. Without one, the command is not to be timed.
    #[doc(hidden)]
    pub timed_kernel: Option<u64>,
}

/// Hears the events of one command, in the order in which they happen.
pub trait Observer: Send + Sync {
    /// A wavefront has passed a probe.
    fn observe(&self, event: &Event<'_>);

    /// The same, with the event's further rows. It gives the lanes that it has put an answer for
    /// into those.
    #[doc(hidden)]
    fn exchange(&self, event: &Event<'_>, _rows: &mut Rows) -> u16 {
        self.observe(event);
        0
    }
}

/// Some lanes of a wavefront at a probe in their code.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// The probe's number.
    pub probe: u32,
    /// A bit for each lane that is there.
    pub lanes: u16,
    /// What the probe tells of each lane.
    pub values: &'a [u64; 16],
    /// Whose lanes they are.
    pub wavefront: Wavefront,
}

impl Event<'_> {
    /// The numbers of the lanes that are there, in order.
    #[inline]
    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let mut lanes = self.lanes;
        std::iter::from_fn(move || {
            let lane = (lanes != 0).then(|| lanes.trailing_zeros())?;
            lanes &= lanes - 1;
            Some(lane as usize)
        })
    }
}

/// Where a wavefront lies in its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wavefront {
    /// The id of its work-group.
    pub group_id: [u32; 3],
    /// The absolute id of that group's first work-item.
    pub group_origin: [u32; 3],
    /// That group's size, which is smaller at the grid's edge.
    pub group_size: [u32; 3],
    /// The flattened id of lane 0 in the group.
    pub first_item: u32,
}

impl Wavefront {
    /// The absolute id of the work-item with a flattened id in a group.
    pub fn absolute_id([x, y, z]: [u32; 3], [width, height, _]: [u32; 3], item: u32) -> [u32; 3] {
        let row = item / width;
        [x + item % width, y + row % height, z + row / height]
    }

    /// The absolute id of a lane's work-item.
    pub fn work_item(&self, lane: usize) -> [u32; 3] {
        Self::absolute_id(
            self.group_origin,
            self.group_size,
            self.first_item + lane as u32,
        )
    }
}

/// A snapshot of a running command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Survey {
    /// Instructions executed so far.
    pub instructions: u64,
    /// Work-items that have finished.
    pub finished_items: u64,
    /// Grows whenever a wavefront starts or begins to wait in a loop.
    pub changes: u64,
    /// The wavefronts that have started and not finished.
    pub wavefronts: Vec<WavefrontState>,
}

/// What a wavefront is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WavefrontState {
    /// Which one it is.
    pub wavefront: Wavefront,
    /// The device address of its present instruction.
    pub address: u32,
    /// Whether it waits for the rest of its work-group.
    pub is_at_barrier: bool,
    /// Its context's iterations of loops that do nothing but wait for memory or a signal.
    pub waiting_rounds: u64,
}

/// What each hardware thread did in each cycle of a command's execution.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recording {
    /// When execution began.
    pub start: Time,
    /// By the device address of the instruction that the threads were to issue next.
    pub costs: BTreeMap<u32, Cost>,
    /// The cycles of each core's threads. Those spent on another command count as idle.
    pub cores: Vec<ThreadCycles>,
    /// Threads are numbered through all cores.
    pub threads_per_core: u32,
    /// In the order of their starts. When there are very many, some are joined.
    pub stints: Vec<Stint>,
    /// Samples from the start to the end.
    pub traffic: Vec<Traffic>,
    /// Cycles in which the accelerator had a transfer on the bus.
    pub bus_cycles: u64,
}

/// What was spent at an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Cycles of threads.
    pub cycles: ThreadCycles,
    /// How often a thread began to wait for a line of data.
    pub data_misses: u64,
    /// How often one began to wait for a line of code.
    pub instruction_misses: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.cycles += other.cycles;
        self.data_misses += other.data_misses;
        self.instruction_misses += other.instruction_misses;
    }
}

/// A time for which a hardware thread had a wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stint {
    /// The thread.
    pub thread: u32,
    /// The absolute id of the wavefront's first work-item.
    pub work_item: [u32; 3],
    /// Its start.
    pub start: Time,
    /// Its end.
    pub end: Time,
}

/// What an accelerator has moved over the bus up to a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traffic {
    /// The time.
    pub time: Time,
    /// The bytes read, and those written.
    pub bytes: [u64; 2],
}
