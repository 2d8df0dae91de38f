//! Running compiled code. All of the JIT's `unsafe` is here.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem;
use std::ops::Range;
use std::ptr::{self, NonNull};

use axi::MemoryView;
use memmap2::{Mmap, MmapMut};
use nyuzi_isa::LANES;

use super::CompileError;
use super::assembler::Assembler;
use super::bundles::Loaded;
use super::deferred::Deferred;
use super::masks::CACHED_MASKS;
use super::spans::Span;
use crate::controller::{Preview, WavefrontRegisters};
use crate::semantics::{Counts, Lanes, Registers, Reserved};

/// What compiled code leaves to others.
pub(crate) trait Interpreter {
    /// Runs the instructions of consecutive sites, before which `counts` have run. It stops before
    /// one that is not an ordinary case, and tells how many have run.
    fn interpret(
        &mut self,
        sites: Range<usize>,
        registers: &mut Registers,
        counts: Counts,
        reserved: &Reserved,
    ) -> u32;

    /// Describes the thread's wavefront and those that it would get next, if it has one.
    fn preview(&mut self, preview: &mut Preview) -> Option<()>;

    /// Has the effect of asking for the last preview's wavefronts, up to one that is `groups` on.
    fn skip_to(&mut self, groups: u32, wavefront: u32);
}

/// What compiled code starts from, and changes.
pub(crate) struct Progress {
    pub(crate) counts: Counts,
    /// It stops at the first checkpoint at which `counts` has this many instructions.
    pub(crate) budget: u32,
    pub(crate) reserved: Reserved,
    pub(crate) runs_alone: bool,
    /// Those of the masked instructions that it has run itself.
    pub(crate) enabled_lanes: u64,
}

/// Where compiled code has stopped.
pub(crate) enum Stop {
    /// After a jump, or at a checkpoint.
    At(u32),
    /// Before an instruction that the interpreter must take up, whatever is left of the budget.
    Refused(u32),
}

pub(super) struct Exit {
    /// If there is none, it is [`Shared::target`].
    pub(super) pc: Option<u32>,
    pub(super) is_refusal: bool,
    pub(super) deferred: Deferred,
}

/// A place where the code has the interpreter run some instructions.
pub(super) struct CallOut {
    pub(super) sites: Range<usize>,
    pub(super) uncounted: Counts,
    pub(super) wants_preview: bool,
}

/// What compiled code reaches through its `WORKSPACE` register.
#[repr(C, align(64))]
pub(super) struct Shared {
    // What is used most comes first, where shorter instructions reach it.
    pub(super) reserved: Reserved,
    /// The present wavefront in the preview, and the last one that may follow. Null without one.
    pub(super) wavefront: *const WavefrontRegisters,
    pub(super) last_wavefront: *const WavefrontRegisters,
    /// The first of the running code's spans.
    pub(super) spans: *const Cell<Span>,
    pub(super) enabled_lanes: u64,
    pub(super) lane_mask: u32,
    pub(super) target: u32,
    // The vectors must be aligned.
    pub(super) addresses: Lanes,
    pub(super) group: WavefrontRegisters,
    pub(super) group_step: WavefrontRegisters,
    pub(super) values: Lanes,
    pub(super) lane_counts: Lanes,
    /// One for each base.
    pub(super) bundles: [Loaded; 32],
    /// For each scalar, the host address that its value stands for.
    pub(super) anchors: [u64; 32],
    /// For each vector, the device address that was last prefetched for its gathers.
    pub(super) cursors: [u32; 32],
    pub(super) counts: u64,
    /// Where each of the `groups_left` begins.
    pub(super) first_wavefront: *const WavefrontRegisters,
    pub(super) groups_left: u32,
    pub(super) call_out: unsafe extern "C" fn(NonNull<Self>, u32) -> u32,
    activation: *mut (),
    /// With `addresses` and `values`, what a loop over lanes works with.
    pub(super) pointers: [u64; LANES],
    pub(super) lane_offset: u32,
    pub(super) lanes_to_store: u32,
    pub(super) span: *const Cell<Span>,
    /// What the mask registers and `RAW_VECTORS` held at the exit.
    pub(super) masks: [u16; CACHED_MASKS],
    pub(super) raw_vectors: u32,
    pub(super) runs_alone: bool,
}

const _: () = assert!(mem::offset_of!(Shared, addresses).is_multiple_of(size_of::<Lanes>()));
const _: () = assert!(mem::offset_of!(Shared, values).is_multiple_of(size_of::<Lanes>()));

/// A field of [`Shared`] as an operand.
macro_rules! field {
    ($($name:ident).+) => {
        super::assembler::at(
            super::locations::WORKSPACE,
            std::mem::offset_of!(super::run::Shared, $($name).+) as i32,
        )
    };
}
pub(super) use field;

/// Memory for one host thread's compiled code to work in.
pub(crate) struct Workspace {
    shared: Shared,
    preview: Preview,
    /// How often all spans have been forgotten.
    generation: u64,
}

// SAFETY: its pointers are used only during `Compiled::run`, which sets them.
unsafe impl Send for Workspace {}

impl Workspace {
    pub(crate) fn new() -> Box<Self> {
        let shared = Shared {
            counts: 0,
            enabled_lanes: 0,
            reserved: Reserved::by_others([]),
            wavefront: ptr::null(),
            last_wavefront: ptr::null(),
            first_wavefront: ptr::null(),
            groups_left: 0,
            group_step: WavefrontRegisters::default(),
            call_out,
            activation: ptr::null_mut(),
            target: 0,
            lane_mask: 0,
            lane_offset: 0,
            lanes_to_store: 0,
            span: ptr::null(),
            spans: ptr::null(),
            anchors: [0; _],
            bundles: [Loaded::default(); _],
            runs_alone: false,
            cursors: [0; _],
            masks: [0; _],
            raw_vectors: 0,
            lane_counts: Lanes::default(),
            group: WavefrontRegisters::default(),
            addresses: Lanes::default(),
            values: Lanes::default(),
            pointers: [0; LANES],
        };
        let preview = Preview::default();
        Box::new(Self {
            shared,
            preview,
            generation: 0,
        })
    }

    pub(crate) fn forget_spans(&mut self) {
        self.generation += 1;
    }
}

/// Takes the registers, the workspace, the page table and an entry. Returns the index of an exit.
pub(super) type Function =
    unsafe extern "C" fn(NonNull<Registers>, NonNull<Shared>, NonNull<()>, *const u8) -> u32;

/// Host code for some sites.
pub(crate) struct Compiled {
    /// Constants and then code, which cannot be written.
    memory: Mmap,
    start: usize,
    /// For each site that is an entry, its offset from `start`.
    entries: Vec<Option<usize>>,
    exits: Vec<Exit>,
    call_outs: Vec<CallOut>,
    spans: Vec<Cell<Span>>,
    /// The view's serial number and the workspace's generation, when the spans were made.
    spans_made_in: Cell<(u64, u64)>,
}

/// One call of [`Compiled::run`], as its call-outs see it.
struct Activation<'a> {
    code: &'a Compiled,
    registers: NonNull<Registers>,
    interpreter: &'a mut dyn Interpreter,
    preview: &'a mut Preview,
    bias: u64,
}

impl Compiled {
    pub(super) fn new(
        entries: Vec<Option<usize>>,
        assembler: Assembler,
        exits: Vec<Exit>,
        call_outs: Vec<CallOut>,
        spans: usize,
    ) -> Result<Self, CompileError> {
        let (bytes, start) = assembler.finish()?;
        let mut memory = MmapMut::map_anon(bytes.len())?;
        memory.copy_from_slice(&bytes);
        Ok(Self {
            memory: memory.make_exec()?,
            start,
            entries,
            exits,
            call_outs,
            spans: vec![Cell::default(); spans],
            spans_made_in: Cell::default(),
        })
    }

    /// The sites at which it can be entered.
    pub(crate) fn entries(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|&site| self.entries[site].is_some())
    }

    /// The host memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.memory.len().next_multiple_of(4096)
            + size_of_val(&*self.entries)
            + size_of_val(&*self.exits)
            + size_of_val(&*self.call_outs)
            + size_of_val(&*self.spans)
    }

    /// Runs from one of its entries, until the budget is spent or it cannot go on.
    #[inline]
    pub(crate) fn run(
        &self,
        site: usize,
        registers: &mut Registers,
        workspace: &mut Workspace,
        view: &MemoryView<'_>,
        interpreter: &mut dyn Interpreter,
        progress: &mut Progress,
    ) -> Stop {
        let code = &self.memory[self.start..];
        let entry = &code[self.entries[site].expect("the site is an entry")..];
        let present = (view.serial(), workspace.generation);
        if self.spans_made_in.replace(present) != present {
            self.spans.iter().for_each(|span| span.set(Span::default()));
        }
        let Workspace {
            shared, preview, ..
        } = workspace;
        let mut activation = Activation {
            code: self,
            registers: NonNull::from_mut(registers),
            interpreter,
            preview,
            bias: Counts::bias(progress.budget),
        };
        shared.counts = progress.counts.bits().wrapping_add(activation.bias);
        shared.enabled_lanes = 0;
        shared.lane_counts = Lanes::default();
        shared.raw_vectors = 0;
        shared.spans = self.spans.as_ptr();
        shared.reserved = progress.reserved;
        shared.runs_alone = progress.runs_alone;
        let pointer = activation.registers;
        shared.activation = (&raw mut activation).cast();
        // SAFETY: the code begins with a `Function` for a `Target` that this host has, and `entry`
        // lies in it. It touches the registers, the workspace, the preview, its spans, and guest
        // memory that the page table has permitted during the life of `view`, which keeps that
        // mapped: spans are of this view, and anchors and bundles of this run. It is opaque to the compiler, so
        // its accesses to guest memory are the processor's own, and act as atomics do.
        let exit = unsafe {
            let function = mem::transmute::<*const u8, Function>(code.as_ptr());
            let table = view.page_table().cast();
            function(pointer, NonNull::from_mut(shared), table, entry.as_ptr())
        };
        activation.close_preview(shared);
        let exit = &self.exits[exit as usize];
        progress.counts = activation.counts(shared) + exit.deferred.counts;
        progress.enabled_lanes += exit.deferred.catch_up(shared, registers);
        progress.reserved = shared.reserved;
        match exit.pc.unwrap_or(shared.target) {
            pc if exit.is_refusal => Stop::Refused(pc),
            pc => Stop::At(pc),
        }
    }
}

impl Activation<'_> {
    fn counts(&self, shared: &Shared) -> Counts {
        Counts::from_bits(shared.counts.wrapping_sub(self.bias))
    }

    fn open_preview(&mut self, shared: &mut Shared) {
        if self.interpreter.preview(self.preview).is_none() {
            return;
        }
        let preview = &*self.preview;
        let wavefronts = preview.wavefronts();
        shared.first_wavefront = wavefronts.as_ptr();
        shared.wavefront = wavefronts[preview.present..].as_ptr();
        shared.last_wavefront = wavefronts[wavefronts.len() - 1..].as_ptr();
        shared.group = preview.group;
        shared.group_step = preview.group_step;
        shared.groups_left = preview.further_groups;
        shared.lane_mask = preview.lane_mask;
    }

    /// Tells the controller how far the code has got, before anything else can ask it.
    fn close_preview(&mut self, shared: &mut Shared) {
        if shared.wavefront.is_null() {
            return;
        }
        let bytes = shared.wavefront.addr() - shared.first_wavefront.addr();
        let index = bytes / size_of::<WavefrontRegisters>();
        let groups = self.preview.further_groups - mem::take(&mut shared.groups_left);
        shared.wavefront = ptr::null();
        shared.last_wavefront = ptr::null();
        if (groups, index) != (0, self.preview.present) {
            self.interpreter.skip_to(groups, index as u32);
        }
    }
}

/// Tells how many of the call-out's instructions the interpreter has run.
///
/// # Safety
/// Only compiled code may call it, with its workspace, after storing its registers.
unsafe extern "C" fn call_out(mut shared: NonNull<Shared>, index: u32) -> u32 {
    // SAFETY: `Compiled::run` has set these pointers, and waits meanwhile, as does the code.
    let (activation, registers, shared) = unsafe {
        let shared = shared.as_mut();
        let activation = &mut *shared.activation.cast::<Activation<'_>>();
        let registers = &mut *activation.registers.as_ptr();
        (activation, registers, shared)
    };
    let call = &activation.code.call_outs[index as usize];
    activation.close_preview(shared);
    let counts = activation.counts(shared) + call.uncounted;
    let instructions =
        activation
            .interpreter
            .interpret(call.sites.clone(), registers, counts, &shared.reserved);
    if call.wants_preview {
        activation.open_preview(shared);
    }
    instructions
}
