//! The controller's registers on the I/O bus, as byte offsets from [`BASE`].
//!
//! Each answers for the context that the asking thread runs. A name that stands for three
//! dimensions has x at its offset, y at +4 and z at +8. A 64-bit value has its high word at +4.
//! Addresses are device addresses unless they are called host addresses.

/// Where the registers begin. One `move` can load it.
pub const BASE: u32 = 0xffff_f000;

// The dispatch.

/// The grid's size in three dimensions; 1 in an unused one.
pub const GRID_SIZE: u32 = 0x000;
/// The size of a whole work-group in three dimensions; 1 in an unused one.
pub const GROUP_SIZE: u32 = 0x00c;
/// The number of work-groups in three dimensions.
pub const GROUP_COUNT: u32 = 0x018;
/// How many dimensions the grid has.
pub const DIMENSIONS: u32 = 0x024;
/// The address of the kernel arguments.
pub const KERNARG: u32 = 0x028;
/// The address of the loaded code object's first byte.
pub const IMAGE: u32 = 0x02c;
/// The 64-bit host address of the kernel arguments.
pub const KERNARG_HOST: u32 = 0x030;
/// The 64-bit index of the packet in its queue.
pub const PACKET_ID: u32 = 0x038;
/// The 64-bit handle of the packet's completion signal.
pub const COMPLETION_SIGNAL: u32 = 0x040;
/// Bytes of group memory per work-group, static and dynamic together.
pub const GROUP_BYTES: u32 = 0x048;
/// The number of cores.
pub const CORE_COUNT: u32 = 0x04c;
/// Bytes of private memory per work-item: what the packet asks for, or what the kernel needs if that is more.
pub const PRIVATE_BYTES: u32 = 0x050;
/// One more than the largest [`CONTEXT_ID`].
pub const CONTEXT_LIMIT: u32 = 0x054;

// The context.

/// The address just past the context's stack, which grows down.
pub const STACK_TOP: u32 = 0x080;
/// The lowest address of the context's stack.
pub const STACK_LIMIT: u32 = 0x084;
/// A number that no other living context has.
pub const CONTEXT_ID: u32 = 0x088;
/// The core that the context runs on now.
pub const CORE_ID: u32 = 0x08c;

// The wavefront, as of the last read of `NEXT_WAVEFRONT`.

/// The absolute id of lane 0 in three dimensions.
pub const ABSOLUTE_ID: u32 = 0x0c0;
/// The id of lane 0 within its work-group in three dimensions.
pub const LOCAL_ID: u32 = 0x0cc;
/// The work-group's id in three dimensions.
pub const GROUP_ID: u32 = 0x0d8;
/// The work-group's size in three dimensions, which is smaller at the grid's edge.
pub const CURRENT_GROUP_SIZE: u32 = 0x0e4;
/// The id of lane 0, flattened by [`CURRENT_GROUP_SIZE`].
pub const FLAT_ID: u32 = 0x0f0;
/// The reciprocals of [`CURRENT_GROUP_SIZE`] in x and, at +4, y; see
/// [`RECIPROCAL_SHIFT`](super::RECIPROCAL_SHIFT).
pub const ROW_RECIPROCAL: u32 = 0x0f4;
/// The address of the work-group's group memory.
pub const GROUP_SEGMENT: u32 = 0x0fc;

// Scheduling. These reads have effects.

/// Finishes the context's wavefront and gives it the next: reads as the mask of its lanes, which
/// are the lowest ones. Reads 0 if there is none, if the next one's [`Shape`](super::Shape) has
/// another entry than the one this context was started at, or if the thread is wanted elsewhere.
pub const NEXT_WAVEFRONT: u32 = 0x100;
/// Ends the context. Reads as the address to jump to.
pub const EXIT: u32 = 0x104;
/// Written before parking: the address at which the context resumes.
pub const RESUME_AT: u32 = 0x108;
/// Parks the context until every unfinished wavefront of its work-group has done so. Reads as the
/// address to jump to.
pub const BARRIER: u32 = 0x10c;
/// Parks the context behind all other work that can run. Reads as the address to jump to.
pub const YIELD: u32 = 0x110;
/// Not 0 if other work waits for a thread, so that a spinning context should [`YIELD`].
pub const OTHERS_WAITING: u32 = 0x114;
/// As [`OTHERS_WAITING`], and tells that the context is in a loop that does nothing but wait.
pub const STILL_WAITING: u32 = 0x118;
/// Written before such a loop.
pub const WAIT_BEGINS: u32 = 0x11c;

// The work-group's exception flags, which begin clear.

/// The flags.
pub const EXCEPTIONS: u32 = 0x120;
/// Written: sets these flags.
pub const RAISE_EXCEPTIONS: u32 = 0x124;
/// Written: clears these flags.
pub const CLEAR_EXCEPTIONS: u32 = 0x128;

// Address translation. What a lookup found is the thread's until the context parks.

/// Written before a lookup: the 64-bit host address to look up.
pub const HOST_ADDRESS: u32 = 0x140;
/// Looks [`HOST_ADDRESS`] up and reads as its device address, or fails the dispatch. An address in
/// the group or private aperture gives its low word, and a window that holds all of that segment.
pub const TRANSLATE: u32 = 0x148;
/// As [`TRANSLATE`], but reads 0 where that would fail, or where the window may end inside an object.
pub const TRY_TRANSLATE: u32 = 0x14c;
/// The address at which the window of the last lookup begins.
pub const WINDOW_START: u32 = 0x150;
/// The length of that window. It is cut so that all of it shares the host address's high word.
pub const WINDOW_BYTES: u32 = 0x154;

// The system beyond the L2 cache. These reads have effects, and answer when those are complete.

/// Written before an atomic operation: its device address, or the 64-bit handle of its signal.
pub const ATOMIC_TARGET: u32 = 0x180;
/// Written before an atomic operation: its 64-bit operand.
pub const ATOMIC_OPERAND: u32 = 0x188;
/// Written before a compare-and-exchange: the 64-bit value that it expects.
pub const ATOMIC_EXPECTED: u32 = 0x190;
/// The high word of what the thread last read from [`CLOCK`] or an [`ATOMIC`] register.
pub const HIGH_WORD: u32 = 0x198;
/// The low word of the system's timestamp.
pub const CLOCK: u32 = 0x19c;
/// Writes every dirty line back to memory.
pub const RELEASE: u32 = 0x1a0;
/// Writes every dirty line back to memory, and then empties the data caches.
pub const ACQUIRE: u32 = 0x1a4;
/// The first of the registers that each do an [`Atomic`](super::Atomic), and read as the low word of
/// the old value.
pub const ATOMIC: u32 = 0x200;

// Probes. Each event clears what has been written to these.

/// The mask of the lanes at a [`Probe`](super::Probe).
pub const PROBE_LANES: u32 = 0x400;
/// The probe's number, which makes the event.
pub const PROBE: u32 = 0x404;
/// The low word of lane 0's value. The other registers for low words follow it by the offsets below.
pub const PROBE_WORDS: u32 = 0x410;
/// What each further lane adds to lane 0's word.
pub const PROBE_STRIDE: u32 = 0x4;
/// The lane that [`PROBE_WORD`] is for.
pub const PROBE_LANE: u32 = 0x8;
/// The word of that lane.
pub const PROBE_WORD: u32 = 0xc;
/// From the registers for low words to those for high words, and from there to each further row.
pub const PROBE_HIGH: u32 = 0x10;
