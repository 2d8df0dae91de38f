//! A worker: the hardware threads that one host thread runs for one dispatch, with their scheduler.
//!
//! It works in slices of host time, and may be on another host thread for each.

use std::sync::Arc;
use std::time::Instant;

use axi::{FaultKind, MemoryView, Smmu, Statistics, Survey};
use nyuzi_isa::Fpu;

use crate::controller::{Dispatch, IDLE_LOOP, Port, Preview, Scheduler, ThreadState, Translator};
use crate::fast::{Answer, Engine, InlineIo, MAX_BUDGET, Reservations, Tally, Turn};
use crate::semantics::{Board, Control, Core, Fault, Purpose, Thread};

/// An instruction that needs a step takes about as long as this many that do not.
const STEP_COST: u32 = 16;

/// How the processor's cores are dealt out: worker `i` has every `workers`th core from core `i` on.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) cores: u32,
    pub(super) threads_per_core: u32,
    pub(super) workers: u32,
    pub(super) fpu: Fpu,
}

struct HardwareThread {
    thread: Thread,
    state: ThreadState,
}

/// How a hardware thread's turn ended.
#[derive(PartialEq)]
enum TurnEnd {
    Idle,
    Preempted,
}

/// Running one hardware thread to the end is quickest. So a worker wakes a further one only when whole
/// slices have passed without a new wavefront, which suggests that the first is waiting for another.
pub(super) struct Worker {
    layout: Layout,
    index: u32,
    scheduler: Scheduler,
    /// Only the first `awake` take part in this dispatch.
    threads: Vec<HardwareThread>,
    awake: usize,
    next_turn: usize,
    stalled_slices: u32,
    cores: Vec<Core>,
    reservations: Reservations,
    tally: Tally,
    is_done: bool,
    fault: Option<axi::Fault>,
}

impl Worker {
    pub(super) fn new(layout: Layout, smmu: &Arc<Smmu>) -> Self {
        Self {
            layout,
            index: 0,
            scheduler: Scheduler::new(smmu),
            threads: Vec::new(),
            awake: 0,
            next_turn: 0,
            stalled_slices: 0,
            cores: Vec::new(),
            reservations: Reservations::default(),
            tally: Tally::default(),
            is_done: false,
            fault: None,
        }
    }

    /// Starts as the `index`th worker of a new dispatch.
    pub(super) fn start(&mut self, index: u32) {
        self.index = index;
        self.awake = 0;
        self.next_turn = 0;
        self.stalled_slices = 0;
        self.tally = Tally::default();
        self.is_done = false;
        self.fault = None;
        self.scheduler.reset(index);
        self.cores.clear();
        self.reservations.clear();
        self.wake_thread();
    }

    /// Ends its part in a dispatch, adds what it did to `total`, and tells whether that failed.
    pub(super) fn finish(&mut self, total: &mut Statistics) -> Option<axi::Fault> {
        self.scheduler.trim();
        self.tally.statistics.wavefronts = self.scheduler.wavefronts();
        *total += self.tally.statistics;
        self.fault.take()
    }

    /// Whether it has run out of work or has failed.
    pub(super) fn is_done(&self) -> bool {
        self.is_done
    }

    pub(super) fn has_failed(&self) -> bool {
        self.fault.is_some()
    }

    pub(super) fn finished_items(&self) -> u64 {
        self.scheduler.finished_items()
    }

    pub(super) fn report_progress(&self, survey: &mut Survey) {
        survey.instructions += self.tally.statistics.instructions;
        self.scheduler.report_progress(survey, |context| {
            let mut threads = self.threads[..self.awake].iter();
            threads
                .find(|it| it.state.context() == Some(context))
                .map(|it| &it.thread)
        });
    }

    /// Works until it is done or the deadline has passed, but for one turn at least.
    pub(super) fn work(
        &mut self,
        engine: &mut Engine,
        dispatch: &Dispatch,
        smmu: &Smmu,
        deadline: Instant,
    ) {
        let view = smmu.view();
        // Code may have been unloaded or rewritten since this engine last ran.
        engine.revalidate_code();
        self.work_within(engine, dispatch, &view, deadline);
    }

    /// As [`Self::work`], in a slice for which the engine's code has been revalidated.
    pub(super) fn work_within(
        &mut self,
        engine: &mut Engine,
        dispatch: &Dispatch,
        view: &MemoryView<'_>,
        deadline: Instant,
    ) {
        // The windows of an earlier command may have given their addresses to this one's.
        engine.forget_translations();
        let mut translator = Translator::new(view);
        if self.stalled_slices >= 2 {
            self.wake_thread();
        }
        let wavefronts = self.scheduler.wavefronts();
        let mut idle_threads = 0;
        while !self.is_done {
            match self.take_turn(engine, dispatch, &mut translator, view) {
                Ok(TurnEnd::Idle) => idle_threads += 1,
                Ok(TurnEnd::Preempted) => idle_threads = 0,
                Err(fault) => self.fault = Some(fault),
            }
            self.is_done = self.has_failed() || idle_threads == self.awake;
            self.next_turn = (self.next_turn + 1) % self.awake;
            if idle_threads == 0 && Instant::now() >= deadline {
                break;
            }
        }
        let has_stalled = self.scheduler.wavefronts() == wavefronts;
        self.stalled_slices = if has_stalled {
            self.stalled_slices.saturating_add(1)
        } else {
            0
        };
    }

    fn wake_thread(&mut self) {
        let Layout {
            cores,
            threads_per_core,
            workers,
            fpu,
        } = self.layout;
        let awake = self.awake as u32;
        let core = self.index + awake / threads_per_core * workers;
        let thread = awake % threads_per_core;
        if core >= cores {
            return;
        }
        if thread == 0 {
            self.cores.push(Core::new(fpu));
        }
        let id = core * threads_per_core + thread;
        if self.threads.len() == self.awake {
            self.threads.push(HardwareThread {
                thread: Thread::new(id),
                state: ThreadState::default(),
            });
        }
        let HardwareThread { thread, state } = &mut self.threads[self.awake];
        thread.pc = IDLE_LOOP;
        thread.subcycle = 0;
        thread.control = Control::new(id);
        *state = ThreadState::new(core);
        self.awake += 1;
    }

    fn take_turn<'view>(
        &mut self,
        engine: &mut Engine,
        dispatch: &Dispatch,
        translator: &mut Translator<'view>,
        view: &'view MemoryView<'view>,
    ) -> Result<TurnEnd, axi::Fault> {
        let HardwareThread { thread, state } = &mut self.threads[self.next_turn];
        let mut turn = Turn {
            thread,
            core: &mut self.cores[self.next_turn / self.layout.threads_per_core as usize],
            view,
            reservations: &mut self.reservations,
            board: &mut Port {
                dispatch,
                scheduler: &mut self.scheduler,
                translator,
                state,
            },
            tally: &mut self.tally,
        };
        let end = run_thread(engine, &mut turn)
            .map_err(|fault| turn.board.diagnose(fault, turn.thread))?;
        match self.scheduler.shortage() {
            Some(error) => Err(axi::Fault::new(
                FaultKind::OutOfResources,
                error.to_string(),
            )),
            None => Ok(end),
        }
    }
}

fn run_thread(engine: &mut Engine, turn: &mut Turn<'_, Port<'_, '_>>) -> Result<TurnEnd, Fault> {
    let is_idle =
        |turn: &Turn<'_, Port<'_, '_>>| turn.thread.pc == IDLE_LOOP && !turn.board.has_context();
    if is_idle(turn) {
        turn.thread.pc = turn.board.assign();
    }
    let mut budget = MAX_BUDGET;
    while budget > 0 && !is_idle(turn) {
        let start = turn.tally.clock();
        match engine.run(turn, budget) {
            Err(Fault::Bus(Purpose::Fetch, _)) if is_idle(turn) => {}
            outcome => outcome?,
        }
        budget = budget.saturating_sub((turn.tally.clock() - start) as u32 + STEP_COST);
    }
    Ok(if is_idle(turn) {
        TurnEnd::Idle
    } else {
        TurnEnd::Preempted
    })
}

impl InlineIo for Port<'_, '_> {
    fn read_inline(&mut self, address: u32) -> Option<Answer> {
        let value = self.read(address)?;
        Some(Answer {
            value,
            lanes: self.wavefront_lanes(),
        })
    }

    fn write_inline(&mut self, address: u32, value: u32) -> Option<()> {
        self.write(address, value)
    }

    fn preview(&mut self, preview: &mut Preview) -> Option<()> {
        self.fill_preview(preview)
    }

    fn skip_to(&mut self, groups: u32, wavefront: u32) {
        self.skip_wavefronts(groups, wavefront);
    }

    fn lanes(&self) -> u32 {
        self.wavefront_lanes()
    }
}
