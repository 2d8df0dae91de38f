//! What code that was finalized for checking or tracing tells as it runs.
//!
//! At a probe it writes a value for each lane, the mask of its lanes and the probe's number to the
//! controller, from [`register::PROBE_LANES`](super::register::PROBE_LANES) on.

/// A place in a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Probe {
    /// Its source line.
    pub line: u32,
    /// What happens there.
    pub subject: Subject,
}

/// What happens at a [`Probe`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// An access follows. The values are its addresses.
    Access(Access),
    /// An access follows that leaves its variable of so many bytes. The values are its offsets.
    ///
    /// An access of 0 bytes leaves an image instead, along the coordinate that is named as its
    /// variable. A value then has the index in its low word, and the image's size in its high word.
    OutsideVariable(Access, u64),
    /// A release follows.
    Release(Scope),
    /// An acquire has been done.
    Acquire(Scope),
    /// An operation on a signal follows. The values are its handles.
    Signal,
    /// An operation follows that orders memory and that other work-items can observe, such as one
    /// on an fbarrier or on a queue's index.
    Meeting,
    /// A barrier follows.
    BarrierReached,
    /// That barrier has opened.
    BarrierPassed,
    /// The work-items end.
    End,
    /// The instruction with this text follows.
    Instruction(String),
    /// The values are what that instruction writes to the named place, or its addresses.
    Value(String, Notation),
}

/// A load, a store or an atomic operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// What its addresses mean.
    pub space: Space,
    /// What it does.
    pub kind: AccessKind,
    /// Its size.
    pub bytes: u32,
    /// Its scope, if it is atomic.
    pub atomic_scope: Option<Scope>,
    /// The variable that its address names.
    pub variable: Option<String>,
    /// Whether it only carries bytes along, which then need not have been set.
    pub is_copy: bool,
}

/// What the address of an [`Access`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// A host address in the large machine model, and a device address in the small one.
    Global,
    /// An offset in the work-group's memory.
    Group,
    /// An offset in the work-item's memory.
    Private,
}

/// What an [`Access`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// It reads.
    Read,
    /// It writes.
    Write,
    /// It reads and writes.
    Update,
    /// It reads, and may write.
    CompareExchange,
}

/// How far a fence or an atomic operation reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// The wavefront.
    Wavefront,
    /// The work-group.
    Group,
    /// The agent.
    Agent,
    /// The host and all agents.
    System,
}

/// How the 64 bits of a [`Subject::Value`] are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    /// As a whole number.
    Unsigned,
    /// As a whole number with a sign.
    Signed,
    /// The low half, as an `f32`.
    Single,
    /// As an `f64`.
    Double,
    /// As bits.
    Hexadecimal,
}
