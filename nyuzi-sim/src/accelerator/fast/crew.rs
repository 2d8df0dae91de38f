//! The hardware threads that one host thread runs for one dispatch.

use std::sync::Arc;
use std::time::Instant;

use axi::{FaultKind, Smmu, Statistics, Survey};
use nyuzi_isa::Fpu;

use crate::controller::{Dispatch, IDLE_LOOP, Port, Preview, Scheduler, Seat, Translator};
use crate::fast::{Answer, Engine, InlineIo, MAX_BUDGET, Reservations, Tally, Turn};
use crate::semantics::{Board, Control, Core, Fault, Purpose, Thread};

/// An instruction that needs a step takes about as long as this many that do not.
const STEP_COST: u32 = 16;

/// How the processor's cores are dealt out: crew `i` has every `crews`th core from core `i` on.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) cores: u32,
    pub(super) threads_per_core: u32,
    pub(super) crews: u32,
    pub(super) fpu: Fpu,
}

struct Member {
    thread: Thread,
    seat: Seat,
}

/// How a hardware thread's turn ended.
#[derive(PartialEq)]
enum TurnEnd {
    Idle,
    Preempted,
}

/// Running one hardware thread to the end is quickest, so a crew wakes a further one only when whole
/// slices have passed without a new wavefront. The first may be waiting for it.
pub(super) struct Crew {
    layout: Layout,
    index: u32,
    scheduler: Scheduler,
    /// Only the first `awake` take part in this dispatch.
    members: Vec<Member>,
    awake: usize,
    next_turn: usize,
    stalled_slices: u32,
    cores: Vec<Core>,
    reservations: Reservations,
    tally: Tally,
    is_done: bool,
    fault: Option<axi::Fault>,
}

impl Crew {
    pub(super) fn new(layout: Layout, smmu: &Arc<Smmu>) -> Self {
        Self {
            layout,
            index: 0,
            scheduler: Scheduler::new(smmu),
            members: Vec::new(),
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

    /// Becomes the `index`th crew of a new dispatch.
    pub(super) fn enlist(&mut self, index: u32) {
        (self.index, self.awake, self.next_turn, self.stalled_slices) = (index, 0, 0, 0);
        (self.tally, self.is_done, self.fault) = (Tally::default(), false, None);
        self.scheduler.reset(index);
        self.cores.clear();
        self.reservations.clear();
        self.wake_member();
    }

    /// Ends its part in a dispatch, and tells what it did and whether that failed.
    pub(super) fn dismiss(&mut self) -> (Statistics, Option<axi::Fault>) {
        self.scheduler.trim();
        let mut statistics = self.tally.statistics;
        statistics.wavefronts = self.scheduler.wavefronts();
        (statistics, self.fault.take())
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

    pub(super) fn survey(&self, survey: &mut Survey) {
        survey.instructions += self.tally.statistics.instructions;
        self.scheduler.survey(survey, |context| {
            let mut members = self.members[..self.awake].iter();
            members
                .find(|it| it.seat.context() == Some(context))
                .map(|it| it.thread.pc)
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
        let mut translator = Translator::new(&view);
        // Code may have been unloaded or rewritten since this engine last ran.
        engine.revalidate_code();
        if self.stalled_slices >= 2 {
            self.wake_member();
        }
        let (wavefronts, mut idle_members) = (self.scheduler.wavefronts(), 0);
        while !self.is_done {
            match self.take_turn(engine, dispatch, &mut translator, &view) {
                Ok(TurnEnd::Idle) => idle_members += 1,
                Ok(TurnEnd::Preempted) => idle_members = 0,
                Err(fault) => self.fault = Some(fault),
            }
            self.is_done = self.has_failed() || idle_members == self.awake;
            self.next_turn = (self.next_turn + 1) % self.awake;
            if idle_members == 0 && Instant::now() >= deadline {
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

    fn wake_member(&mut self) {
        let Layout {
            cores,
            threads_per_core,
            crews,
            fpu,
        } = self.layout;
        let awake = self.awake as u32;
        let (core, thread) = (
            self.index + awake / threads_per_core * crews,
            awake % threads_per_core,
        );
        if core >= cores {
            return;
        }
        if thread == 0 {
            self.cores.push(Core::new(fpu));
        }
        let id = core * threads_per_core + thread;
        if self.members.len() == self.awake {
            self.members.push(Member {
                thread: Thread::new(id),
                seat: Seat::default(),
            });
        }
        let Member { thread, seat } = &mut self.members[self.awake];
        (thread.pc, thread.subcycle, thread.control) = (IDLE_LOOP, 0, Control::new(id));
        *seat = Seat::new(core);
        self.awake += 1;
    }

    fn take_turn<'view>(
        &mut self,
        engine: &mut Engine,
        dispatch: &Dispatch,
        translator: &mut Translator<'view>,
        view: &'view axi::MemoryView<'view>,
    ) -> Result<TurnEnd, axi::Fault> {
        let Member { thread, seat } = &mut self.members[self.next_turn];
        let mut turn = Turn {
            thread,
            core: &mut self.cores[self.next_turn / self.layout.threads_per_core as usize],
            view,
            reservations: &mut self.reservations,
            board: &mut Port {
                dispatch,
                scheduler: &mut self.scheduler,
                translator,
                seat,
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
