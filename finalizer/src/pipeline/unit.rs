//! What passes work on: one version of a kernel, or a routine.

use std::fmt;

use nyuzi_isa::convention::Shape;

use crate::analysis::Restricted;
use crate::codegen::{Callees, Machine, Object};
use crate::ir::{Function, Level};
use crate::library::float::custom::FloatUnits;
use crate::target::Target;

/// No part of a function with more instructions is copied to make it faster, as the copies would
/// only crowd the instruction cache.
const MAX_SIZE_TO_COPY: usize = 4000;

/// The table of passes is run in these parts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// What all versions of a kernel share.
    Prepare,
    /// Down to the words of one work-item, which shows what further versions would gain.
    Optimize,
    /// Then the routines that are called are known, and can be compiled first.
    Vectorize,
    Generate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Speed,
    /// For code that hardly ever runs.
    Size,
}

/// What a unit is compiled for, and may assume.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) target: Target,
    pub(crate) float_units: FloatUnits,
    pub(crate) shape: Shape,
    /// What arguments that are taken for pointers are aligned to. If none are taken for pointers,
    /// each access looks its address up.
    pub(crate) pointer_alignment: Option<u8>,
    /// Whether the kernel promises to keep an index of 64 bits inside its array.
    pub(crate) trusts_indices: bool,
    pub(crate) restricted: Restricted,
    pub(crate) goal: Goal,
    /// The most instructions of software floating point and division to put in place.
    pub(crate) math_budget: usize,
    pub(crate) whole_groups: Option<WholeGroups>,
}

/// For a version whose contexts each run a whole work-group.
#[derive(Clone, Copy)]
pub(crate) struct WholeGroups {
    /// Whether the groups' height and depth are 1.
    pub(crate) is_one_row: bool,
    /// The private memory of one wavefront.
    pub(crate) private_bytes: u32,
}

pub(crate) struct Unit {
    /// As in a listing.
    pub(crate) name: String,
    pub(crate) settings: Settings,
    pub(crate) function: Function,
    pub(crate) level: Level,
    pub(crate) last_row_changed: bool,
    /// Whether it had loops before `vectorize` added its own.
    pub(crate) had_loops: bool,
    /// Whether `vectorize` may turn consecutive addresses into block accesses.
    pub(crate) makes_block_accesses: bool,
    /// The stack that each wavefront needs, if `whole-groups` has succeeded.
    pub(crate) wavefront_bytes: Option<u32>,
    /// Whether it is a routine that leaves all registers but its results as they were.
    pub(crate) saves_registers: bool,
    /// Must be complete before [`Stage::Generate`].
    pub(crate) callees: Callees,
    pub(crate) machine: Option<Machine>,
    pub(crate) object: Option<Object>,
}

impl Unit {
    pub(crate) fn new(name: String, function: Function, settings: Settings) -> Self {
        Self {
            name,
            settings,
            function,
            level: Level::Lifted,
            last_row_changed: false,
            had_loops: false,
            makes_block_accesses: false,
            wavefront_bytes: None,
            saves_registers: false,
            callees: Callees::default(),
            machine: None,
            object: None,
        }
    }

    pub(crate) fn is_small(&self) -> bool {
        self.function.size() <= MAX_SIZE_TO_COPY
    }

    pub(super) fn machine(&mut self) -> Result<&mut Machine, String> {
        let missing = || "no instructions have been selected".to_owned();
        self.machine.as_mut().ok_or_else(missing)
    }
}

/// The lowest form that it has reached.
impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.object, &self.machine) {
            (Some(object), _) => object.fmt(f),
            (None, Some(machine)) => machine.fmt(f),
            (None, None) => self.function.fmt(f),
        }
    }
}
