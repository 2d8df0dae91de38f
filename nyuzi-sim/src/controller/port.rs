//! The controller's registers on the I/O bus.

use std::sync::atomic::{Ordering, fence};

use axi::Event;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::Atomic;
use nyuzi_isa::convention::register::*;

use super::atomics::AtomicOperands;
use super::probes::ProbeRegisters;
use super::scheduler::Work;
use super::translation::Span;
use super::{Dispatch, Scheduler, Translator};
use crate::semantics::{Board, Lanes};

/// Where a thread is sent when there is nothing for it to do. It waits there for [`Port::assign`].
pub(crate) const IDLE_LOOP: u32 = BASE + 0x800;

/// What the controller keeps for a hardware thread.
#[derive(Default)]
pub(crate) struct ThreadState {
    core: u32,
    pub(super) context: Option<usize>,
    /// The low and the high word.
    host_address: [u32; 2],
    window: Span,
    pub(super) atomic_operands: AtomicOperands,
    high_word: u32,
    probe: Option<Box<ProbeRegisters>>,
}

impl ThreadState {
    pub(crate) fn new(core: u32) -> Self {
        Self {
            core,
            ..Self::default()
        }
    }

    pub(super) fn has_context(&self) -> bool {
        self.context.is_some()
    }

    pub(crate) fn context(&self) -> Option<usize> {
        self.context
    }

    /// Whether it has a context, and that has no wavefront.
    pub(super) fn lacks_wavefront(&self, scheduler: &Scheduler) -> bool {
        (self.context).is_some_and(|context| scheduler.context(context).work.is_none())
    }

    pub(super) fn drop_context(&mut self) {
        self.context = None;
    }
}

/// The registers as one hardware thread sees them. A failed access has no effect.
pub(crate) struct Port<'a, 'view> {
    pub(crate) dispatch: &'a Dispatch,
    pub(crate) scheduler: &'a mut Scheduler,
    pub(crate) translator: &'a mut Translator<'view>,
    pub(crate) state: &'a mut ThreadState,
}

impl Port<'_, '_> {
    /// Gives the thread a context in place of any that it had, and tells where it must jump.
    pub(crate) fn assign(&mut self) -> u32 {
        self.try_assign().unwrap_or(IDLE_LOOP)
    }

    pub(super) fn try_assign(&mut self) -> Option<u32> {
        let assignment = self.scheduler.assign(self.dispatch);
        self.state.context = assignment.map(|(context, _)| context);
        assignment.map(|(_, address)| address)
    }

    /// Ends or parks the thread's context, as a read of [`EXIT`], [`BARRIER`] or [`YIELD`] asks.
    pub(super) fn leave(&mut self, offset: u32) -> Option<()> {
        let context = self.state.context.take()?;
        match offset {
            BARRIER => self.scheduler.wait_at_barrier(context),
            YIELD => self.scheduler.yield_context(context, self.dispatch),
            _ => self.scheduler.end(context),
        }
        Some(())
    }

    /// Finishes the context's wavefront without giving it another.
    pub(super) fn finish_wavefront(&mut self) -> Option<()> {
        self.scheduler.finish_wavefront(self.state.context?);
        Some(())
    }

    /// The device address that the next atomic operation on memory goes to.
    pub(crate) fn atomic_address(&self) -> u32 {
        self.state.atomic_operands.address()
    }

    /// Does an atomic operation on a copy of its line, and gives the low word of the old value.
    pub(crate) fn perform_in_line(&mut self, atomic: Atomic, line: &mut Lanes) -> Option<u32> {
        let old = self.state.atomic_operands.perform_in_line(atomic, line)?;
        Some(self.low_word(old))
    }

    pub(crate) fn has_context(&self) -> bool {
        self.state.has_context()
    }

    /// How many lanes the thread's wavefront has.
    #[inline]
    pub(crate) fn wavefront_lanes(&self) -> u32 {
        self.state.context.map_or(LANES as u32, |context| {
            self.scheduler.context(context).lanes
        })
    }

    #[inline]
    pub(super) fn work(&self) -> Option<&Work> {
        self.scheduler.context(self.state.context?).work.as_ref()
    }

    pub(super) fn host_address(&self) -> u64 {
        let [low, high] = self.state.host_address.map(u64::from);
        high << 32 | low
    }

    #[inline]
    fn read_wavefront(&self, offset: u32) -> Option<u32> {
        let work = self.work()?;
        let group = self.scheduler.group(work);
        let wavefront = &work.wavefront;
        let geometry = &group.geometry;
        let axis = |first: u32| (offset - first) as usize / 4;
        Some(match offset {
            ABSOLUTE_ID..LOCAL_ID => {
                geometry.origin[axis(ABSOLUTE_ID)] + wavefront.local_id[axis(ABSOLUTE_ID)]
            }
            LOCAL_ID..GROUP_ID => wavefront.local_id[axis(LOCAL_ID)],
            GROUP_ID..CURRENT_GROUP_SIZE => geometry.id[axis(GROUP_ID)],
            CURRENT_GROUP_SIZE..FLAT_ID => geometry.extents[axis(CURRENT_GROUP_SIZE)].size,
            FLAT_ID => wavefront.flat_id,
            ROW_RECIPROCAL..GROUP_SEGMENT => geometry.extents[axis(ROW_RECIPROCAL)].reciprocal,
            GROUP_SEGMENT => group.segment,
            _ => return None,
        })
    }

    fn read_context(&mut self, context: usize, offset: u32) -> Option<u32> {
        Some(match offset {
            STACK_TOP => self.scheduler.context(context).stack + self.dispatch.stack_bytes,
            STACK_LIMIT => self.scheduler.context(context).stack,
            CONTEXT_ID => self.scheduler.context_id(context, self.dispatch),
            CORE_ID => self.state.core,
            EXIT | BARRIER | YIELD => {
                self.leave(offset)?;
                self.assign()
            }
            OTHERS_WAITING => self.scheduler.has_waiting_work(self.dispatch).into(),
            STILL_WAITING => {
                self.scheduler.note_poll(context);
                self.scheduler.has_waiting_work(self.dispatch).into()
            }
            EXCEPTIONS => *self.scheduler.exceptions(context)?,
            TRANSLATE => self.translate()?,
            TRY_TRANSLATE => self.try_translate(),
            WINDOW_START => self.state.window.device,
            WINDOW_BYTES => self.state.window.bytes,
            HIGH_WORD => self.state.high_word,
            CLOCK => self.low_word(axi::timestamp()),
            RELEASE | ACQUIRE => {
                fence(Ordering::SeqCst);
                0
            }
            PROBE_LANES.. => self.state.probe.as_ref()?.read(offset)?,
            ATOMIC.. => {
                let old = self
                    .state
                    .atomic_operands
                    .perform(Atomic::at(offset)?, self.translator.view)?;
                self.low_word(old)
            }
            _ => return self.dispatch.register(offset),
        })
    }

    /// Keeps the rest of `value` for the next read of [`HIGH_WORD`].
    pub(crate) fn low_word(&mut self, value: u64) -> u32 {
        self.state.high_word = (value >> 32) as u32;
        value as u32
    }

    /// A write of [`PROBE`] sends the observer what the probes' other registers hold.
    #[cold]
    fn write_probe(&mut self, offset: u32, value: u32) -> Option<()> {
        if offset != PROBE {
            return (self.state.probe.get_or_insert_default()).write(offset, value);
        }
        let wavefront = self.scheduler.identify(self.work()?);
        let registers = self.state.probe.get_or_insert_default();
        let event = Event {
            probe: value,
            lanes: registers.lanes,
            values: &registers.values(),
            wavefront,
        };
        let observer = self.dispatch.observer.as_ref();
        let answered = observer.map_or(0, |it| it.exchange(&event, &mut registers.rows));
        registers.end_event(answered);
        Some(())
    }

    fn translate(&mut self) -> Option<u32> {
        let host = self.host_address();
        self.state.window = self.translator.look_up(host, self.dispatch)?;
        self.state.window.translate(host)
    }

    fn try_translate(&mut self) -> u32 {
        let host = self.host_address();
        let span = self.translator.look_up_whole(host, self.dispatch);
        self.state.window = span.unwrap_or_default();
        self.state.window.translate(host).unwrap_or(0)
    }
}

/// The offset of an aligned address among the registers.
#[inline]
fn offset_of(address: u32) -> Option<u32> {
    address
        .checked_sub(BASE)
        .filter(|offset| offset.is_multiple_of(4))
}

impl Board for Port<'_, '_> {
    #[inline]
    fn read(&mut self, address: u32) -> Option<u32> {
        let offset = offset_of(address)?;
        let context = self.state.context?;
        match offset {
            ABSOLUTE_ID..NEXT_WAVEFRONT => self.read_wavefront(offset),
            NEXT_WAVEFRONT => {
                let lanes = self.scheduler.next_wavefront(context, self.dispatch);
                Some(lanes.map_or(0, |lanes| (1 << lanes) - 1))
            }
            _ => self.read_context(context, offset),
        }
    }

    fn write(&mut self, address: u32, value: u32) -> Option<()> {
        const HOST_ADDRESS_HIGH: u32 = HOST_ADDRESS + 4;
        match offset_of(address)? {
            RESUME_AT => self
                .scheduler
                .set_resume_address(self.state.context?, value),
            RAISE_EXCEPTIONS => *self.scheduler.exceptions(self.state.context?)? |= value,
            CLEAR_EXCEPTIONS => *self.scheduler.exceptions(self.state.context?)? &= !value,
            HOST_ADDRESS => self.state.host_address[0] = value,
            HOST_ADDRESS_HIGH => self.state.host_address[1] = value,
            WAIT_BEGINS => self.scheduler.note_new_wait(),
            offset @ PROBE_LANES.. => self.write_probe(offset, value)?,
            offset => self.state.atomic_operands.write(offset, value)?,
        }
        Some(())
    }
}
