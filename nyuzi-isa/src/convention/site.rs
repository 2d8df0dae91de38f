//! The whole of what a probe can tell. A [`Probe`] has the part that the public interface promises.

use super::{Access, Probe, Space, Subject};

/// A probe's place in a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// Its source line.
    pub line: u32,
    /// What happens there.
    pub action: Action,
}

/// The rows of words that go with an event, beside its values. Each has a word for each lane.
pub mod row {
    /// The site of the read that first met the bits that are uninitialized.
    pub const ORIGIN: usize = 2;
    /// One more than the [`Object`](super::Action::Object) site that a pointer comes from, or 0.
    pub const OBJECT: usize = 3;
    /// The low word of the address at which that object starts.
    pub const START: usize = 4;
    /// That object's size.
    pub const BYTES: usize = 5;
    /// For each word of an access, its bits that are uninitialized.
    pub const UNSET: usize = 6;
    /// The words that a store writes.
    pub const DATA: usize = UNSET + MAX_WORDS;
    /// How many rows there are. The first two are the halves of the values.
    pub const COUNT: usize = DATA + MAX_WORDS;
    /// The most words of one access.
    pub const MAX_WORDS: usize = 16;
}

/// Set in the high word of a [`Subject::BarrierReached`]'s value if the barrier does not order group
/// memory. The low word tells iterations and calls apart.
pub const SKIPS_GROUP_MEMORY: u32 = 1;
/// The same for global memory.
pub const SKIPS_GLOBAL_MEMORY: u32 = 2;

/// What happens at a [`Site`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Anything but an access that a [`Probe`] can tell.
    Basic(Subject),
    /// An access follows. The values are its addresses.
    Access(Access, Manner),
    /// An access follows that leaves the object of its pointer. The values are its offsets there,
    /// and it gives [`row::OBJECT`] and [`row::BYTES`].
    OutsideObject(Access),
    /// Uninitialized bits are about to matter. It gives [`row::ORIGIN`].
    Use(Use),
    /// No event has this site. It is the origin of what is read from a variable that has no probes.
    Origin {
        /// The read.
        access: Access,
        /// Where it lies in the variable.
        offset: u64,
        /// The variable's size.
        size: u64,
    },
    /// No event has this site. It gives an object its name, which is empty for a null pointer.
    Object(String),
    /// The values are a kernel argument's offset in group memory. The answer is [`row::BYTES`].
    GroupArgument,
    /// The kernel's argument with this name points to a buffer. The answer is [`row::BYTES`] if that
    /// is a part of a larger one, and else 0.
    BufferArgument(String),
    /// So many bytes of private memory become uninitialized. The values are their offsets.
    Declare(u32),
    /// An async copy follows. The values are its argument at this position of [`COPY_ARGUMENTS`].
    CopyArgument(u8),
    /// It begins. The values are the event that it is given, and [`row::DATA`] answers with its own.
    Copy,
    /// The barrier that follows awaits the events that are the values.
    Await,
    /// A call that is not inlined follows.
    Call,
    /// That call has returned.
    Return,
    /// A line of source begins.
    Line,
    /// A line goes on after a call.
    LineAfterCall,
    /// A variable of a module comes to life. The values are its addresses.
    Variable {
        /// The module's index in the program.
        module: u32,
        /// The variable's index in the module.
        index: u32,
        /// Where it lies.
        space: Space,
    },
    /// The values are the device address of group memory.
    GroupBase,
    /// So many bytes have been written. The values are their addresses, and a store to private
    /// memory has [`row::DATA`].
    Stored(Space, u32),
}

/// The arguments of an async copy that all work-items must agree on.
pub const COPY_ARGUMENTS: [&str; 4] = ["destination", "source", "length", "stride"];

/// How an access is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Manner {
    /// What the instruction promises of its address, or 0.
    pub alignment: u32,
    /// Whether the code follows values through it. A read is then answered with the rows from
    /// [`row::ORIGIN`] to [`row::UNSET`], and a write gives them, unless all would be 0.
    pub follows_values: bool,
    /// Whether it is part of an async copy.
    pub is_async: bool,
    /// Whether it is a store that gives [`row::DATA`].
    pub has_data: bool,
}

/// What a value is needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// It decides a branch.
    Branch,
    /// It is an address.
    Address,
    /// It is stored in global memory or in an image.
    Result,
    /// It goes into an atomic operation, a signal, a barrier or an async copy.
    Operand,
}

/// A variable of the source that has a fixed place in a kernel's group or private memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    /// Its name in the source.
    pub name: String,
    /// Where it lies.
    pub space: Space,
    /// Its offset there.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

impl Site {
    /// The probe that says the same, if one can.
    pub fn to_probe(&self) -> Option<Probe> {
        let subject = match &self.action {
            Action::Basic(subject) => subject.clone(),
            Action::Access(access, _) => Subject::Access(access.clone()),
            _ => return None,
        };
        let line = self.line;
        Some(Probe { line, subject })
    }
}

impl From<Subject> for Action {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Access(access) => Self::Access(access, Manner::default()),
            other => Self::Basic(other),
        }
    }
}

impl From<&Probe> for Site {
    fn from(probe: &Probe) -> Self {
        Self {
            line: probe.line,
            action: probe.subject.clone().into(),
        }
    }
}
