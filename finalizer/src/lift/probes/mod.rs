//! Lets a kernel tell what its HSAIL does, for the checks, the trace and the debugger.
//!
//! | File | Its probes tell of |
//! |---|---|
//! | `accesses`, `images` | loads, stores and atomic operations |
//! | `synchronization`, `rounds` | fences, barriers and async copies |
//! | `flow`, `shadow`, `variables` | uninitialized bits that matter; they also carry pointers' bounds |
//! | `trace` | instructions and their results |
//! | `steps` | lines, calls, variables and stored values |

mod accesses;
mod flow;
mod images;
mod rounds;
mod shadow;
mod steps;
mod synchronization;
mod trace;
mod variables;

use std::cell::{Cell, RefCell};

use hsail::source_info::{self, AccessMarks, Declarations, Fact, Role};
use hsail::{Annotation, Instruction, Opcode, VariableId};
use nyuzi_isa::convention::Subject;
use nyuzi_isa::convention::site::{Action, Site, row};
use rustc_hash::FxHashMap;

use super::{Lifted, Lifter, Source};
use crate::call_graph::MAX_ROUTINE_WORDS;
use crate::instrument::Plan;
use crate::ir::{Builder, Heat, Kind, Location, ProbeShape, Routine, Type, Val, Var};
use crate::library;
use crate::program::{ExecutableRef, Program};
use rounds::Rounds;
use shadow::ShadowVars;
use variables::TrackedVariables;

/// The number of a row, and its words.
type Row<'b> = (usize, Val<'b>);

/// The probes of a program, by their numbers.
pub(crate) struct Probes {
    pub(crate) plan: Plan,
    /// For each module.
    pub(crate) declarations: Vec<Declarations>,
    numbers: RefCell<FxHashMap<(Action, Location), u32>>,
}

impl Probes {
    pub(crate) fn new(program: &Program<'_>, plan: Plan) -> Self {
        Self {
            plan,
            declarations: program.modules.iter().map(Declarations::of).collect(),
            numbers: RefCell::default(),
        }
    }

    fn number(&self, action: Action, location: Location) -> u32 {
        let mut numbers = self.numbers.borrow_mut();
        let next = numbers.len() as u32;
        *numbers.entry((action, location)).or_insert(next)
    }

    /// In the order of their numbers, the sites and their entries in the source map.
    pub(crate) fn take_lists(&self) -> (Vec<Site>, Vec<Option<u32>>) {
        let mut probes: Vec<_> = self.numbers.take().into_iter().collect();
        probes.sort_unstable_by_key(|&(_, number)| number);
        let describe = |((action, location), _): ((Action, Location), u32)| {
            let line = location.line;
            (Site { line, action }, location.index)
        };
        probes.into_iter().map(describe).unzip()
    }
}

/// What the probes of a kernel and of all its functions share.
pub(super) struct KernelProbes {
    /// Whether registers have [shadows](shadow::Shadow).
    follows_values: bool,
    /// Whether any pointer could have bounds.
    follows_bounds: bool,
    variables: TrackedVariables,
    /// Stands for the calls that are under way, and the iterations in which they were made.
    context: Var,
    /// The memory that the next barrier does not order.
    skipped_memory: Var,
}

impl KernelProbes {
    pub(super) fn new(b: &Builder, source: Source<'_>, kind: Kind) -> Self {
        let plan = source.probes.map(|it| it.plan).unwrap_or_default();
        // A recursive call would overwrite the shadows of its caller.
        let follows_values =
            plan.checks && !plan.is_basic && !source.segments.is_dynamic && kind != Kind::Routine;
        let mut bodies = source.calls.executables.iter();
        Self {
            follows_values,
            follows_bounds: follows_values
                && bodies.any(|&it| source_info::is_unoptimised(source.program.executable(it))),
            variables: if follows_values {
                TrackedVariables::of(source)
            } else {
                TrackedVariables::default()
            },
            context: b.var_of(b.word(0)),
            skipped_memory: b.var_of(b.word(0)),
        }
    }
}

/// What the probes of one body keep.
#[derive(Default)]
pub(super) struct BodyProbes {
    plan: Plan,
    is_unoptimised: bool,
    registers: ShadowVars<hsail::Register>,
    rounds: Rounds,
    /// The index of the statement that is being lifted.
    statement: Cell<usize>,
    is_in_prologue: Cell<bool>,
    /// Whether the next instruction begins a line.
    begins_line: Cell<bool>,
    last_line: RefCell<Option<source_info::Location>>,
}

impl BodyProbes {
    pub(super) fn new(b: &Builder, source: Source<'_>, owner: ExecutableRef) -> Self {
        let Some(probes) = source.probes else {
            return Self::default();
        };
        let mut plan = probes.plan;
        // To the user, the front end's own functions are single operations.
        if source.program.is_library(owner) {
            plan.checks = false;
            plan.steps = false;
        }
        let is_unoptimised = source_info::is_unoptimised(source.program.executable(owner));
        Self {
            plan,
            is_unoptimised,
            // An optimiser may merge loops, whose iterations then say nothing about the source.
            rounds: if plan.checks && is_unoptimised {
                Rounds::of(b, source, owner)
            } else {
                Rounds::default()
            },
            is_in_prologue: Cell::new(is_unoptimised),
            ..Self::default()
        }
    }
}

/// The hooks that the lifter calls.
impl<'b> Lifter<'b> {
    pub(super) fn probe_entry(&self) {
        if self.follows_values() {
            self.clear_register_shadows();
        }
        if self.plan().checks {
            self.unset_own_variables();
            self.count_rounds(0);
        }
        if self.plan().steps {
            self.show_named_variables();
        }
    }

    /// `index` is that of a label's statement.
    pub(super) fn probe_label(&self, index: usize) {
        self.body_probes.begins_line.set(true);
        self.count_rounds(index);
    }

    /// Follows a variable's definition in a body.
    pub(super) fn probe_definition(&self, id: VariableId) {
        if self.follows_values() {
            self.clear_if_argument(self.owner.sibling(id));
        }
    }

    pub(super) fn probe_annotation(
        &self,
        annotation: &Annotation,
        location: Option<&source_info::Location>,
    ) {
        let plan = self.plan();
        if !plan.checks && !plan.steps {
            return;
        }
        if let Some(location) = location {
            return self.note_line(location);
        }
        match Fact::from_annotation(annotation) {
            Some(Fact::PrologueEnd) => {
                self.body_probes.is_in_prologue.set(false);
                self.body_probes.begins_line.set(true);
            }
            Some(Fact::Declared(id, declared)) => {
                if plan.steps {
                    self.show_variable(id);
                }
                if !declared.is_parameter {
                    self.unset_variable(id);
                }
            }
            _ => {}
        }
    }

    /// Has `lift` lift the instruction of the statement with this index.
    pub(super) fn probe_instruction(
        &self,
        index: usize,
        instruction: &Instruction,
        marks: AccessMarks,
        lift: impl FnOnce() -> Lifted,
    ) -> Lifted {
        let plan = self.plan();
        self.body_probes.statement.set(index);
        let is_barrier = instruction.opcode == Opcode::Barrier;
        let mut written = None;
        if plan.steps {
            self.show_line();
            written = self.written_address(instruction);
        }
        if plan.traces {
            self.trace_start(instruction);
        }
        if plan.checks {
            self.probe_access(instruction, marks);
            if self.follows_values() {
                self.follow_values(instruction);
            }
            if let Some(role) = self.role() {
                self.probe_role(&role, instruction);
            }
            self.probe_synchronization(instruction);
        } else if plan.steps && is_barrier {
            self.probe(Subject::BarrierReached, None);
        }

        lift()?;

        if plan.checks {
            self.probe_after_synchronization(instruction);
            self.count_rounds_after(instruction);
        } else if plan.steps && is_barrier {
            self.probe(Subject::BarrierPassed, None);
        }
        if let Some(address) = written {
            self.show_stored(instruction, address);
        }
        if plan.traces || (plan.steps && !self.kernel_has_locs) {
            self.trace_results(instruction);
        }
        Ok(())
    }

    /// Has `call` lift a call of `function`, whose result and arguments are the caller's `actuals`.
    pub(super) fn probe_call<T>(
        &self,
        function: ExecutableRef,
        actuals: [&[VariableId]; 2],
        call: impl FnOnce() -> T,
    ) -> T {
        let b = self.builder;
        let plan = self.plan();
        if !plan.checks && !plan.steps {
            return call();
        }
        // A custom instruction has no body to follow either.
        let program = self.source.program;
        if program.is_library(function) || !program.executable(function).is_definition {
            self.follow_through_library(actuals);
            return call();
        }
        let location = b.location();
        let is_inlined = self.source.calls.is_inlined(function);
        let context = b.var_of(b.get(self.kernel_probes.context));
        b.set(self.kernel_probes.context, self.round());
        self.follow_into_call(function, actuals);
        if !is_inlined {
            self.probe(Action::Call, None);
        }
        let outcome = call();
        b.set_location(location);
        if !is_inlined {
            self.probe(Action::Return, None);
        }
        self.follow_out_of_call(function, actuals);
        b.set(self.kernel_probes.context, b.get(context));
        if plan.steps {
            self.probe(Action::LineAfterCall, None);
        }
        outcome
    }

    pub(super) fn probe_end(&self) {
        if self.plan().checks || self.plan().steps {
            self.probe(Subject::End, None);
        }
    }
}

/// The ways to tell something.
impl<'b> Lifter<'b> {
    fn plan(&self) -> Plan {
        self.body_probes.plan
    }

    fn follows_values(&self) -> bool {
        self.kernel_probes.follows_values && self.plan().checks
    }

    /// The role of the instruction that is being lifted.
    fn role(&self) -> Option<Role> {
        let body = &self.source.program.executable(self.owner).body;
        let is_wanted = self.body_probes.is_unoptimised && !self.plan().is_basic;
        is_wanted.then(|| Role::of(body, self.body_probes.statement.get()))?
    }

    /// The number of a site here.
    fn site(&self, action: Action) -> u32 {
        let probes = self.source.probes.expect("only code with probes asks");
        probes.number(action, self.builder.location())
    }

    fn probe(&self, action: impl Into<Action>, value: Option<Val<'b>>) {
        self.exchange(action.into(), self.builder.truth(true), value, &[], &[]);
    }

    /// A probe for what should hold in no active lane.
    fn probe_rarely(
        &self,
        action: Action,
        condition: Val<'b>,
        value: Option<Val<'b>>,
        given: &[Row<'b>],
    ) {
        let b = self.builder;
        if condition.as_constant() != Some(0) {
            let probe = || drop(self.exchange(action, condition, value, given, &[]));
            b.if_then((condition & b.active()).any(), Heat::Cold, probe);
        }
    }

    /// A probe for the active lanes in which `condition` holds. It gives the `answered` rows. Both
    /// lists of rows are in order.
    fn exchange(
        &self,
        action: Action,
        condition: Val<'b>,
        value: Option<Val<'b>>,
        given: &[Row<'b>],
        answered: &[usize],
    ) -> Vec<Val<'b>> {
        let b = self.builder;
        if self.plan().is_basic && !matches!(action, Action::Basic(_) | Action::Access(..)) {
            return Vec::new();
        }
        let value = value.map(Val::words).unwrap_or_default();
        let shape = ProbeShape {
            value_words: value.len() as u8,
            given_rows: given.iter().map(|&(row, _)| 1 << row).sum(),
            answered_rows: answered.iter().map(|row| 1 << row).sum(),
        };
        let mut args = vec![b.word(self.site(action)), condition.to_number(Type::Word)];
        args.extend(
            value
                .into_iter()
                .chain(given.iter().map(|&(_, words)| words)),
        );
        // Routines are vector code, which a scalar kernel is there to do without.
        if self.source.options.vectorizes
            && args.len().max(answered.len()) as u64 <= MAX_ROUTINE_WORDS
        {
            b.call(Routine::Probe(shape), &args)
                .take(answered.len())
                .collect()
        } else {
            library::probes::exchange(shape, &args)
        }
    }

    /// The rows with the words that a store writes.
    fn data_of(&self, store: &Instruction) -> Vec<Row<'b>> {
        let words = self.registers.read_words(&store.operands[0], store.ty);
        (row::DATA..).zip(shadow::pack(&words, store.ty)).collect()
    }
}
