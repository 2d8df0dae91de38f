//! Follows the events of one command.

mod access;
mod global;
mod naming;
mod synchronization;
mod values;

use std::sync::Arc;

use axi::unstable::Rows;
use axi::{Event, ExecutionCommand, FenceScope, Observer, Wavefront};
use host::Mutex;
use nyuzi_isa::convention::site::{Action, row};
use nyuzi_isa::convention::{Scope, Subject};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::barriers::Barriers;
use crate::commands::{Footprint, Spot};
use crate::contents::Contents;
use crate::copies::Copies;
use crate::finding::{Finding, Place};
use crate::kind::{Checks, Kind};
use crate::order::{GroupOrder, Order};
use crate::setup::{Setup, Terms};
use crate::shadow::{Class, Shadow};
use crate::{Checker, Shared};
use naming::Namer;

/// The trace is written in pieces of about this size.
const TRACE_BUFFER_BYTES: usize = 1 << 16;
/// Of a footprint with more runs of bytes, the rest is left out.
const MAX_FOOTPRINT_RUNS: usize = 1 << 14;

/// Checks and traces one command, from [`Checker::begin`] to [`Self::end`].
pub struct Watch {
    checker: Arc<Checker>,
    agent: usize,
    acquires: bool,
    releases: bool,
    /// Whether a check needs to know who has accessed what.
    keeps_stamps: bool,
    /// Whether one needs to know what host and agent see of each other.
    follows_caches: bool,
    setup: Option<Setup>,
    terms: Terms,
    running: Mutex<Running>,
}

struct Running {
    state: State,
    /// The running work-groups, by id.
    groups: FxHashMap<[u32; 3], Box<Group>>,
    trace: String,
}

/// What is known of the whole dispatch.
struct State {
    order: Order,
    global: Shadow,
    /// The pages that it has touched, and the last of them.
    touched: FxHashSet<u64>,
    last_touched: Option<u64>,
    /// The work-item of the first finding that is new since [`Watch::take_news`].
    news: Option<[u32; 3]>,
}

struct Group {
    order: GroupOrder,
    barriers: Barriers,
    copies: Copies,
    memory: Shadow,
    contents: Contents,
    /// By the flattened id of a wavefront's first work-item.
    private: Vec<Option<Box<[Contents; 16]>>>,
    /// By probe and work-item, who last met uninitialized memory there, and at which address.
    unset_reads: FxHashMap<(u32, u32), (u32, u64)>,
    /// By work-item, the probes of its calls that are under way and were not inlined.
    calls: FxHashMap<u32, Vec<u32>>,
    finished_items: u32,
}

/// One event, and all that judging it takes.
struct EventCheck<'a> {
    watch: &'a Watch,
    setup: &'a Setup,
    event: &'a Event<'a>,
    rows: &'a mut Rows,
    /// The lanes that have an answer in `rows`.
    answered: u16,
    /// Whether anything has been found, be it new or not.
    has_found: bool,
    shared: &'a mut Shared,
    state: &'a mut State,
    group: &'a mut Group,
}

impl Running {
    fn new(setup: Option<&Setup>) -> Self {
        let mut sites = setup.into_iter().flat_map(|setup| setup.sites.iter());
        let may_release = sites.any(|it| matches!(it.action, Action::Basic(Subject::Release(_))));
        Self {
            state: State {
                order: Order::new(may_release),
                global: Shadow::default(),
                touched: FxHashSet::default(),
                last_touched: None,
                news: None,
            },
            groups: FxHashMap::default(),
            trace: String::new(),
        }
    }

    fn flush_trace(&mut self) {
        host::print_error(&std::mem::take(&mut self.trace));
    }
}

impl Group {
    fn new(order: GroupOrder) -> Box<Self> {
        Box::new(Self {
            order,
            barriers: Barriers::default(),
            copies: Copies::default(),
            memory: Shadow::default(),
            contents: Contents::default(),
            private: Vec::new(),
            unset_reads: FxHashMap::default(),
            calls: FxHashMap::default(),
            finished_items: 0,
        })
    }
}

impl Watch {
    pub(crate) fn new(
        checker: Arc<Checker>,
        agent: usize,
        command: &ExecutionCommand,
        setup: Option<Setup>,
        terms: Terms,
    ) -> Self {
        if let Some((setup, _)) = setup.as_ref().zip(checker.traced) {
            host::print_error(&format!("trace of kernel {}\n", setup.launch.kernel));
        }
        Self {
            keeps_stamps: checker.checks.contains(Kind::Race) || terms.footprint.is_some(),
            follows_caches: [Kind::Acquire, Kind::Release]
                .iter()
                .any(|&it| checker.checks.contains(it)),
            checker,
            agent,
            acquires: command.acquire == FenceScope::System,
            releases: command.release == FenceScope::System,
            running: Mutex::new(Running::new(setup.as_ref())),
            setup,
            terms,
        }
    }

    /// The work-item of a finding, if one has been printed since the last call. It is unstable.
    #[doc(hidden)]
    pub fn take_news(&self) -> Option<[u32; 3]> {
        self.running.lock().state.news.take()
    }

    /// Notes that the command has ended, its release fence included.
    pub fn end(&self) {
        let mut running = std::mem::replace(&mut *self.running.lock(), Running::new(None));
        running.flush_trace();
        let mut shared = self.checker.shared.lock();
        if let (Some(footprint), Some(setup)) = (&self.terms.footprint, &self.setup) {
            *footprint.lock() = self.footprint(setup, &running.state, &shared);
        }
        let cache = shared.caches.entry(self.agent).or_default();
        if self.releases {
            cache.release();
        }
        cache.copy_pages(running.state.touched.into_iter(), &self.checker.smmu);
    }

    fn footprint(&self, setup: &Setup, state: &State, shared: &Shared) -> Footprint {
        let namer = Namer { setup, shared };
        let mut footprint = Footprint::default();
        let mut spots = FxHashMap::default();
        for (bytes, class, stamp) in state.global.runs(MAX_FOOTPRINT_RUNS) {
            let probe = stamp.probe;
            let object = shared.regions.object_at(&bytes).map(|it| it.start);
            let spot = spots.entry((probe, object)).or_insert_with(|| {
                Arc::new(Spot {
                    place: Place {
                        work_item: state.order.work_item(stamp.actor),
                        line: setup.sites[probe as usize].line,
                        probe,
                    },
                    trace: setup.trace(probe),
                    source_line: setup.source_line(probe),
                    buffer: namer.locate(&bytes).buffer,
                    is_atomic: matches!(class, Class::AtomicRead | Class::AtomicWrite),
                })
            });
            let list = match class.writes() {
                true => &mut footprint.writes,
                false => &mut footprint.reads,
            };
            list.push((bytes, Some(Arc::clone(spot))));
        }
        footprint
    }
}

impl Observer for Watch {
    fn observe(&self, event: &Event<'_>) {
        self.exchange(event, &mut Rows::default());
    }

    fn exchange(&self, event: &Event<'_>, rows: &mut Rows) -> u16 {
        let Some(setup) = self.setup.as_ref().filter(|_| event.lanes != 0) else {
            return 0;
        };
        let Some(site) = setup.sites.get(event.probe as usize) else {
            return 0;
        };
        let running = &mut *self.running.lock();
        if let Action::Basic(subject @ (Subject::Instruction(_) | Subject::Value(..))) =
            &site.action
        {
            if let Some(traced) = self.checker.traced {
                traced.write(&mut running.trace, site.line, subject, event);
                // A finding then follows the instruction that it concerns.
                if running.trace.len() > TRACE_BUFFER_BYTES || self.checker.checks != Checks::NONE {
                    running.flush_trace();
                }
            }
            return 0;
        }
        let wavefront = &event.wavefront;
        let group = (running.groups.entry(wavefront.group_id))
            .or_insert_with(|| Group::new(running.state.order.add_group(wavefront)));
        let mut check = EventCheck {
            watch: self,
            setup,
            event,
            rows,
            answered: 0,
            has_found: false,
            shared: &mut self.checker.shared.lock(),
            state: &mut running.state,
            group,
        };
        check.judge(&site.action);
        let answered = check.answered;
        if check.group.finished_items >= wavefront.group_size.iter().product() {
            running.groups.remove(&wavefront.group_id);
        }
        answered
    }
}

impl EventCheck<'_> {
    fn judge(&mut self, action: &Action) {
        match action {
            Action::Basic(subject) => self.judge_basic(subject),
            Action::Access(access, manner) => self.access(access, *manner),
            Action::OutsideObject(access) => self.report_outside_object(access),
            &Action::Use(purpose) => self.report_use(purpose),
            Action::GroupArgument => {
                let start = self.event.values[self.event.lanes.trailing_zeros() as usize];
                self.answer_bytes(self.group_argument_bytes(start as u32));
            }
            Action::BufferArgument(name) => {
                let mut grants = self.watch.terms.grants.iter();
                let part = grants.find(|it| it.is_part && it.argument == *name);
                self.answer_bytes(
                    part.map_or(0, |it| (it.addresses.end - it.addresses.start) as u32),
                );
            }
            &Action::Declare(bytes) => self.declare(bytes),
            &Action::CopyArgument(position) => self.note_copy_argument(position),
            Action::Copy => self.begin_copy(),
            Action::Await => self.note_awaited(),
            Action::Call | Action::Return => {
                for lane in self.event.active_lanes() {
                    let item = self.item(lane);
                    let calls = self.group.calls.entry(item).or_default();
                    match action {
                        Action::Call => calls.push(self.event.probe),
                        _ => drop(calls.pop()),
                    }
                }
            }
            // These are the debugger's, or have no events.
            Action::Line
            | Action::LineAfterCall
            | Action::Variable { .. }
            | Action::GroupBase
            | Action::Stored(..)
            | Action::Origin { .. }
            | Action::Object(_) => {}
        }
    }

    fn judge_basic(&mut self, subject: &Subject) {
        let event = self.event;
        let agent = self.watch.agent;
        let first_item = event.wavefront.first_item;
        let order = &mut self.state.order;
        match subject {
            Subject::OutsideVariable(access, bytes) => self.report_outside_variable(access, *bytes),
            &Subject::Release(scope) => {
                order.release(&mut self.group.order, first_item, scope);
                if scope == Scope::System {
                    self.shared.caches.entry(agent).or_default().release();
                }
            }
            &Subject::Acquire(scope) => {
                order.acquire(&mut self.group.order, first_item, scope);
                if scope == Scope::System {
                    self.shared.acquire(agent);
                    self.state.touched.clear();
                    self.state.last_touched = None;
                }
            }
            Subject::Meeting => order.communicate(&mut self.group.order, first_item),
            Subject::Signal => {
                order.communicate(&mut self.group.order, first_item);
                for lane in event.active_lanes() {
                    order.connect_through(&self.group.order, event.values[lane]);
                }
            }
            Subject::BarrierReached => self.reach_barrier(),
            Subject::BarrierPassed => self.pass_barrier(),
            Subject::End => self.end_items(),
            Subject::Access(_) | Subject::Instruction(_) | Subject::Value(..) => {}
        }
    }

    fn answer_bytes(&mut self, bytes: u32) {
        for lane in self.event.active_lanes() {
            self.rows.answer(row::BYTES, lane, bytes);
        }
        self.answered = self.event.lanes;
    }

    /// The size of the argument's group memory that begins at `start`. A packet that the program has
    /// written itself does not say, so then it has all the rest.
    fn group_argument_bytes(&self, start: u32) -> u32 {
        let arguments = self.watch.terms.group_arguments.iter();
        let own = arguments
            .filter(|it| it.1.start == start)
            .map(|it| it.1.len() as u32);
        (own.max()).unwrap_or(self.setup.launch.group_bytes.saturating_sub(start))
    }

    /// `describe` gives the buffer and the details, and is called only for what is new.
    fn report(
        &mut self,
        kind: Kind,
        place: Place,
        other: Option<Place>,
        describe: impl FnOnce(&Self) -> (Option<String>, String),
    ) {
        let setup = self.setup;
        let kernel = &setup.launch.kernel;
        self.has_found = true;
        let line = setup.line_key(place.probe);
        let other_line = other.map(|it| setup.line_key(it.probe));
        if !self.checks(kind) || self.shared.findings.repeats(kind, kernel, line, other_line) {
            return;
        }
        let (buffer, details) = describe(self);
        let mut finding = self.finding(kind, place, buffer, details);
        if let Some(other) = other {
            finding.other = Some(other);
            finding.other_trace = self.trace_of(other);
            finding.other_source_line = setup.source_line(other.probe);
        }
        if self.shared.findings.add(finding) {
            // An uninitialized read has been made earlier, and the use is what happens now.
            let present = other
                .filter(|_| kind == Kind::Uninitialized)
                .unwrap_or(place);
            self.state.news.get_or_insert(present.work_item);
        }
    }

    fn finding(
        &self,
        kind: Kind,
        place: Place,
        buffer: Option<String>,
        details: String,
    ) -> Finding {
        Finding {
            place,
            trace: self.trace_of(place),
            source_line: self.setup.source_line(place.probe),
            buffer,
            ..Finding::of_host(kind, &self.setup.launch.kernel, details)
        }
    }

    /// The calls that were not inlined are only known for the present event.
    fn trace_of(&self, place: Place) -> nyuzi_isa::code_object::SourceTrace {
        let mut trace = self.setup.trace(place.probe);
        let lane = self
            .event
            .active_lanes()
            .find(|&it| self.place(it) == place);
        let calls = lane.and_then(|lane| self.group.calls.get(&self.item(lane)));
        for &call in calls.into_iter().flatten().rev() {
            trace.frames.extend(self.setup.trace(call).frames);
        }
        trace
    }

    fn checks(&self, kind: Kind) -> bool {
        self.watch.checker.checks.contains(kind)
    }

    /// Whether any lane so far has had a finding or an answer.
    fn is_eventful(&self) -> bool {
        self.has_found || self.answered != 0
    }

    /// The flattened id of a lane's work-item.
    fn item(&self, lane: usize) -> u32 {
        self.event.wavefront.first_item + lane as u32
    }

    /// The absolute id of the group's work-item with a flattened id.
    fn work_item(&self, item: u32) -> [u32; 3] {
        let wavefront = self.event.wavefront;
        Wavefront::absolute_id(wavefront.group_origin, wavefront.group_size, item)
    }

    fn place(&self, lane: usize) -> Place {
        Place {
            work_item: self.event.wavefront.work_item(lane),
            line: self.setup.sites[self.event.probe as usize].line,
            probe: self.event.probe,
        }
    }
}
