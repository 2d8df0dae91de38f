//! Follows the events of one command.

mod access;
mod global;

use std::sync::Arc;

use axi::{Event, ExecutionCommand, FenceScope, Observer, Wavefront};
use host::Mutex;
use nyuzi_isa::code_object::{CodeObject, SourceTrace};
use nyuzi_isa::convention::{Probe, Scope, Subject};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::barriers::{Arrival, BarrierOutcome, Barriers};
use crate::finding::{Finding, Place, id_text};
use crate::kind::{Checks, Kind};
use crate::order::{GroupOrder, Order};
use crate::shadow::Shadow;
use crate::{Checker, Launch, Shared};

/// The trace is written in pieces of about this size.
const TRACE_BUFFER_BYTES: usize = 1 << 16;

/// Checks and traces one command, from [`Checker::begin`] to [`Self::end`].
pub struct Watch {
    checker: Arc<Checker>,
    agent: usize,
    acquires: bool,
    releases: bool,
    launch: Option<Launch>,
    code: Option<Arc<CodeObject>>,
    state: Mutex<State>,
}

struct State {
    order: Order,
    /// The running work-groups, by id.
    groups: FxHashMap<[u32; 3], Group>,
    global: Shadow,
    /// The pages that it has touched, and the last of them.
    touched: FxHashSet<u64>,
    last_touched: Option<u64>,
    trace: String,
}

struct Group {
    order: GroupOrder,
    barriers: Barriers,
    memory: Shadow,
    /// For each wavefront and byte of private memory, the lanes that have written it.
    private: FxHashMap<u32, Vec<u16>>,
    finished_items: u32,
}

/// One event, and all that judging it takes.
struct EventCheck<'a> {
    watch: &'a Watch,
    launch: &'a Launch,
    probe: &'a Probe,
    event: &'a Event<'a>,
    shared: &'a mut Shared,
    order: &'a mut Order,
    group: &'a mut Group,
    global: &'a mut Shadow,
    touched: &'a mut FxHashSet<u64>,
    last_touched: &'a mut Option<u64>,
}

impl State {
    fn new(launch: Option<&Launch>) -> Self {
        let mut probes = launch.into_iter().flat_map(|launch| launch.probes.iter());
        Self {
            order: Order::new(probes.any(|it| matches!(it.subject, Subject::Release(_)))),
            groups: FxHashMap::default(),
            global: Shadow::default(),
            touched: FxHashSet::default(),
            last_touched: None,
            trace: String::new(),
        }
    }

    fn flush_trace(&mut self) {
        host::print_error(&std::mem::take(&mut self.trace));
    }
}

impl Watch {
    pub(crate) fn new(
        checker: Arc<Checker>,
        agent: usize,
        command: &ExecutionCommand,
        launch: Option<Launch>,
    ) -> Self {
        if let Some((launch, _)) = launch.as_ref().zip(checker.traced) {
            host::print_error(&format!("trace of kernel {}\n", launch.kernel));
        }
        Self {
            checker,
            agent,
            acquires: command.acquire == FenceScope::System,
            releases: command.release == FenceScope::System,
            state: Mutex::new(State::new(launch.as_ref())),
            launch,
            code: None,
        }
    }

    /// Lets findings name files and calls, from the source map of the code that has the probes.
    pub fn with_code(mut self, code: Option<Arc<CodeObject>>) -> Self {
        self.code = code;
        self
    }

    fn trace(&self, place: Option<Place>) -> SourceTrace {
        let (Some(code), Some(place)) = (&self.code, place) else {
            return SourceTrace::default();
        };
        let map = &code.metadata.source_map;
        map.trace(map.probes.get(place.probe as usize).copied().flatten())
    }

    /// Notes that the command has ended, its release fence included.
    pub fn end(&self) {
        let mut state = self.state.lock();
        state.flush_trace();
        let touched = std::mem::take(&mut state.touched);
        *state = State::new(None);
        let mut shared = self.checker.shared.lock();
        let cache = shared.caches.entry(self.agent).or_default();
        if self.releases {
            cache.release();
        }
        cache.copy_pages(touched.into_iter(), &self.checker.smmu);
    }
}

impl Observer for Watch {
    fn observe(&self, event: &Event<'_>) {
        let Some(launch) = &self.launch else {
            return;
        };
        let Some(probe) = launch.probes.get(event.probe as usize) else {
            return;
        };
        let state = &mut *self.state.lock();
        let is_traced = matches!(probe.subject, Subject::Instruction(_) | Subject::Value(..));
        if let Some(traced) = self.checker.traced.filter(|_| is_traced) {
            traced.write(&mut state.trace, probe, event);
            // A finding then follows the instruction that it concerns.
            if state.trace.len() > TRACE_BUFFER_BYTES || self.checker.checks != Checks::NONE {
                state.flush_trace();
            }
            return;
        }
        let wavefront = &event.wavefront;
        let group = state
            .groups
            .entry(wavefront.group_id)
            .or_insert_with(|| Group {
                order: state.order.add_group(wavefront),
                barriers: Barriers::default(),
                memory: Shadow::default(),
                private: FxHashMap::default(),
                finished_items: 0,
            });
        let mut check = EventCheck {
            watch: self,
            launch,
            probe,
            event,
            shared: &mut self.checker.shared.lock(),
            order: &mut state.order,
            group,
            global: &mut state.global,
            touched: &mut state.touched,
            last_touched: &mut state.last_touched,
        };
        check.judge();
        if check.group.finished_items >= wavefront.group_size.iter().product() {
            state.groups.remove(&wavefront.group_id);
        }
    }
}

impl EventCheck<'_> {
    fn judge(&mut self) {
        let event = self.event;
        let probe = self.probe;
        let agent = self.watch.agent;
        let first_item = event.wavefront.first_item;
        match &probe.subject {
            Subject::Access(access) => self.access(access),
            Subject::OutsideVariable(access, bytes) => self.report_outside_variable(access, *bytes),
            &Subject::Release(scope) => {
                self.order.release(&mut self.group.order, first_item, scope);
                if scope == Scope::System {
                    self.shared.caches.entry(agent).or_default().release();
                }
            }
            &Subject::Acquire(scope) => {
                self.order.acquire(&mut self.group.order, first_item, scope);
                if scope == Scope::System {
                    self.shared.acquire(agent);
                    self.touched.clear();
                    *self.last_touched = None;
                }
            }
            Subject::Meeting => self.group.order.has_communicated = true,
            Subject::Signal => {
                self.group.order.has_communicated = true;
                for lane in event.active_lanes() {
                    self.order
                        .connect_through(&self.group.order, event.values[lane]);
                }
            }
            Subject::BarrierReached => self.group.barriers.arrive(Arrival {
                probe: event.probe,
                first_item,
                lanes: event.lanes,
            }),
            Subject::BarrierPassed => self.pass_barrier(),
            Subject::End => {
                self.group.finished_items += event.lanes.count_ones();
                self.group.private.remove(&first_item);
            }
            Subject::Instruction(_) | Subject::Value(..) => {}
        }
    }

    fn pass_barrier(&mut self) {
        let wavefront = self.event.wavefront;
        let items = wavefront.group_size.iter().product();
        let Some(outcome) = self.group.barriers.pass(wavefront.first_item, items) else {
            return;
        };
        self.order.pass_barrier(&mut self.group.order);
        let id = |item| Wavefront::absolute_id(wavefront.group_origin, wavefront.group_size, item);
        let place = |arrival: Arrival| Place {
            work_item: id(arrival.item()),
            line: self.launch.probes[arrival.probe as usize].line,
            probe: arrival.probe,
        };
        let (place, other, rest) = match outcome {
            BarrierOutcome::Converged => return,
            BarrierOutcome::Diverged(first, second) => {
                let other = place(second);
                let item = id_text(other.work_item);
                let line = other.line;
                let rest = format!("work-item {item} reaches the one on line {line} instead");
                (place(first), Some(other), rest)
            }
            BarrierOutcome::Incomplete {
                present,
                count,
                absent,
            } => {
                let item = id_text(id(absent));
                let group = id_text(wavefront.group_id);
                let share = format!("{count} of the {items} in work-group {group} do");
                (
                    place(present),
                    None,
                    format!("work-item {item} does not; {share}"),
                )
            }
        };
        let details = format!(
            "work-item {} reaches this barrier\n{rest}",
            id_text(place.work_item)
        );
        self.report(Kind::Barrier, place, other, |_| (None, details));
    }

    /// `describe` gives the buffer and the details, and is called only for what is new.
    fn report(
        &mut self,
        kind: Kind,
        place: Place,
        other: Option<Place>,
        describe: impl FnOnce(&Self) -> (Option<String>, String),
    ) {
        let kernel = &self.launch.kernel;
        let other_line = other.map(|it| it.line);
        if !self.checks(kind)
            || self
                .shared
                .findings
                .repeats(kind, kernel, place.line, other_line)
        {
            return;
        }
        let (buffer, details) = describe(self);
        self.shared.findings.add(Finding {
            kind,
            kernel: kernel.clone(),
            place,
            other,
            trace: self.watch.trace(Some(place)),
            other_trace: self.watch.trace(other),
            buffer,
            details,
            count: 1,
        });
    }

    fn checks(&self, kind: Kind) -> bool {
        self.watch.checker.checks.contains(kind)
    }

    fn place(&self, lane: usize) -> Place {
        Place {
            work_item: self.event.wavefront.work_item(lane),
            line: self.probe.line,
            probe: self.event.probe,
        }
    }
}
