//! What finalized code and the Nyuzi controller agree on.
//!
//! A kernel runs in *contexts*. A context is a stack and the code that runs on it: it begins at one
//! of the kernel's entries, does the work that is the same for the whole dispatch, and then asks for
//! one wavefront after another until the controller has none for it:
//!
//! ```text
//! entry: sp = STACK_TOP; load and translate the arguments
//! next:  mask = NEXT_WAVEFRONT; if mask == 0 { membar; jump to EXIT }
//!        read ids; run the body; go to next
//! ```
//!
//! The core is stock, so the controller cannot set a thread's registers or its program counter.
//! Instead [`register::EXIT`], [`register::BARRIER`] and [`register::YIELD`] read as the address that
//! the thread must jump to: an entry, the place where a parked context resumes, or the controller's
//! idle loop. No register survives that jump.

mod atomic;
#[doc(hidden)]
pub mod bare;
mod descriptor;
mod probe;
pub mod register;
#[doc(hidden)]
pub mod site;

pub use atomic::{Atomic, AtomicOperation, AtomicTarget};
pub use descriptor::{FaultSite, KernelDescriptor, Shape, VariableSlot};
pub use probe::{Access, AccessKind, Notation, Probe, Scope, Space, Subject};

/// In a context that runs [whole work-groups](KernelDescriptor::WHOLE_GROUPS), this holds the
/// flattened id at which the running wavefront begins.
pub const WAVEFRONT_REGISTER: crate::Scalar = crate::Scalar(29);

/// The most work-items that a work-group may have.
pub const MAX_GROUP_ITEMS: u32 = 1024;

/// The most bytes of group memory that a work-group may have.
pub const MAX_GROUP_BYTES: u32 = 1 << 20;

/// The most bytes of private memory that a work-item may have.
pub const MAX_PRIVATE_BYTES: u32 = 1 << 18;

/// [`register::ROW_RECIPROCAL`] is `2^RECIPROCAL_SHIFT / size`, rounded up. Multiplying by it and
/// shifting divides any flattened id exactly.
pub const RECIPROCAL_SHIFT: u32 = 21;

/// The high word of a 64-bit flat address of group memory. The low word is its device address.
pub const GROUP_APERTURE: u32 = 0xffff_ff01;

/// The high word of a 64-bit flat address of private memory. The low word is its device address.
pub const PRIVATE_APERTURE: u32 = 0xffff_ff02;

/// Group segments, stacks and loaded images begin at a multiple of this, HSAIL's largest alignment.
pub const SEGMENT_ALIGNMENT: u32 = 256;

/// The offset of the 64-bit write index from a queue's `hsa_queue_t`.
pub const QUEUE_WRITE_INDEX: u32 = 128;

/// The offset of the 64-bit read index from a queue's `hsa_queue_t`.
pub const QUEUE_READ_INDEX: u32 = 256;

/// Why a kernel stops itself: the number of its `syscall`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Abort {
    /// It ran `debugtrap`.
    DebugTrap = 1,
    /// Its calls or `alloca`s need more private memory than the dispatch has.
    StackOverflow,
    /// An `icall` got a handle of no function that it could call.
    BadCall,
    /// It raised an exception that `enablebreakexceptions` names.
    Exception,
}

/// Further numbers of a kernel's `syscall`: what it was given no handle of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BadHandle {
    /// A living image of the instruction's geometry, which allows the access.
    Image = 5,
    /// A sampler.
    Sampler,
}

impl Abort {
    /// The cause in words, for the number of a `syscall`.
    pub fn describe(number: u32) -> Option<&'static str> {
        let causes = [
            (Self::DebugTrap as u32, "debug trap"),
            (Self::StackOverflow as u32, "stack overflow"),
            (Self::Exception as u32, "floating-point exception"),
            (
                Self::BadCall as u32,
                "indirect call of something that is no such function",
            ),
            (
                BadHandle::Image as u32,
                "use of an image that does not exist, has another geometry or forbids this access",
            ),
            (
                BadHandle::Sampler as u32,
                "use of a sampler that does not exist",
            ),
        ];
        let known = causes.into_iter().find(|&(abort, _)| abort == number);
        known.map(|(_, cause)| cause)
    }
}
