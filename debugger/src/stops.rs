//! Breakpoints, watches and steps: whether an event is one to stop at.

use std::sync::Arc;

use axi::Event;
use nyuzi_isa::convention::Space;

use crate::console::say;
use crate::dispatch::{Change, Dispatch, Item, LineInCall};
use crate::expression::Expression;
use crate::program::Program;
use crate::scope::Scope;
use crate::value::{Result, Storage, Value};

/// The largest value that can be watched.
const MAX_WATCHED_BYTES: u64 = 4096;

/// Where to stop, beside breakpoints and watches.
#[derive(Default)]
pub(crate) enum Goal {
    /// At the next line of any work-item.
    #[default]
    AnyLine,
    Nowhere,
    /// At a work-item's next line other than `from`, in at most so many frames.
    Step {
        item: Item,
        from: Option<LineInCall>,
        max_depth: usize,
    },
}

pub(crate) enum Target {
    Line {
        /// As the user has named it.
        file: String,
        asked: u32,
        /// The line that this stands for in the running program.
        found: Option<u32>,
    },
    /// The first line of a kernel or function.
    Function(String),
}

pub(crate) enum Trigger {
    Break(Target, Option<Item>),
    Watch(Watch),
}

pub(crate) struct Watch {
    text: String,
    subject: Watched,
    /// The work-item in which it was set.
    item: Item,
    /// The one that its type belongs to.
    program: Arc<Program>,
    bytes: Vec<Option<u8>>,
    shown: String,
}

enum Watched {
    Memory(Value, Space, u64),
    /// With the depth of its frame.
    Register(String, usize),
}

/// A breakpoint or a watch.
pub(crate) struct Point {
    pub(crate) number: u32,
    pub(crate) description: String,
    trigger: Trigger,
}

#[derive(Default)]
pub(crate) struct Stops {
    pub(crate) goal: Goal,
    pub(crate) points: Vec<Point>,
    last_number: u32,
}

/// The work-item to stop in, and the reason in words, which may be none.
type Reason = (Item, String);

fn is_register(name: &str) -> bool {
    let number = ["$c", "$s", "$d", "$q"]
        .iter()
        .find_map(|it| name.strip_prefix(it));
    number.is_some_and(|it| it.parse::<u16>().is_ok())
}

impl Watch {
    pub(crate) fn new(text: &str, expression: &Expression, scope: &Scope<'_>) -> Result<Self> {
        let subject = match (expression, expression.evaluate(scope)) {
            (Expression::Name(name), _) if is_register(name) => {
                Watched::Register(name.clone(), scope.depth)
            }
            (_, Ok(value)) if value.ty.bytes() > MAX_WATCHED_BYTES => {
                return Err(format!("At most {MAX_WATCHED_BYTES} bytes can be watched."));
            }
            (_, value) => match value? {
                value @ Value {
                    storage: Storage::Memory(space, address),
                    ..
                } => Watched::Memory(value, space, address),
                _ => {
                    return Err(
                        "Only a variable, a register or a place in memory can be watched.".into(),
                    );
                }
            },
        };
        let mut watch = Self {
            text: text.into(),
            subject,
            item: scope.item(),
            program: Arc::clone(&scope.dispatch.program),
            bytes: Vec::new(),
            shown: "<uninitialized>".into(),
        };
        if let Watched::Memory(value, ..) = &watch.subject {
            value.bytes(scope)?;
        }
        watch.update(scope);
        Ok(watch)
    }

    /// Looks at the value, and gives how it was shown before if it has changed.
    fn update(&mut self, scope: &Scope<'_>) -> Option<String> {
        let value = match &self.subject {
            Watched::Memory(value, ..) => value.clone(),
            Watched::Register(name, _) => scope.lookup(name).ok()?,
        };
        let bytes = value.bytes(scope).ok().filter(|it| *it != self.bytes)?;
        self.bytes = bytes;
        let shown = value
            .show(&scope.with_types_of(&self.program), false)
            .ok()?;
        Some(std::mem::replace(&mut self.shown, shown))
    }

    /// The work-item of an event that may have changed the value.
    fn writer(&self, dispatch: &Dispatch, event: &Event<'_>, change: &Change) -> Option<Item> {
        let mut items = event
            .active_lanes()
            .map(|lane| (Item(event.wavefront.work_item(lane)), event.values[lane]));
        let writer = match (&self.subject, change) {
            (Watched::Memory(value, own, start), &Change::Stored(space, bytes))
                if *own == space =>
            {
                let sees_it = |item: Item| match space {
                    Space::Private => item == self.item,
                    Space::Group => dispatch.group_of(item) == dispatch.group_of(self.item),
                    Space::Global => true,
                };
                let overlaps = |at: u64| {
                    at < start.saturating_add(value.ty.bytes())
                        && *start < at.saturating_add(bytes.into())
                };
                items.find(|&(item, address)| overlaps(address) && sees_it(item))
            }
            (&Watched::Register(_, depth), Change::Register) => items.find(|&(item, _)| {
                item == self.item
                    && dispatch
                        .lane(item)
                        .is_some_and(|it| it.depth(&dispatch.program) == depth)
            }),
            _ => None,
        };
        writer.map(|it| it.0)
    }
}

impl Stops {
    pub(crate) fn add(&mut self, trigger: Trigger, description: String) -> u32 {
        self.last_number += 1;
        self.points.push(Point {
            number: self.last_number,
            description,
            trigger,
        });
        self.last_number
    }

    pub(crate) fn judge(
        &mut self,
        dispatch: &Dispatch,
        event: &Event<'_>,
        change: &Change,
    ) -> Option<Reason> {
        let lanes_of = |item: Item| {
            let lane = event
                .active_lanes()
                .find(|&it| event.wavefront.work_item(it) == item.0);
            lane.map_or(0, |lane| 1_u16 << lane)
        };
        match (change, &self.goal) {
            (Change::None, _) => None,
            (Change::Stored(..) | Change::Register, _) => {
                self.changed_watch(dispatch, event, change)
            }
            (Change::End, &Goal::Step { item, .. }) if lanes_of(item) != 0 => {
                say(&format!("Work-item {item} has finished."));
                self.goal = Goal::AnyLine;
                None
            }
            (Change::End, _) => None,
            (&Change::Line { entered, called }, goal) => {
                // While one work-item steps, the others must not take the focus away.
                let heeded = match *goal {
                    Goal::Step { item, .. } => lanes_of(item),
                    _ => event.lanes,
                };
                let breakpoint = self.points.iter().find_map(|point| {
                    let Trigger::Break(target, only) = &point.trigger else {
                        return None;
                    };
                    let lanes = target.lanes(&dispatch.program, event, [entered, called]);
                    let lanes = lanes & heeded & only.map_or(u16::MAX, lanes_of);
                    (lanes != 0).then(|| (lanes, format!("Breakpoint {}", point.number)))
                });
                let (lanes, reason) = breakpoint.or_else(|| {
                    let is_reached = heeded != 0 && goal.is_reached(dispatch);
                    is_reached.then(|| (heeded, String::new()))
                })?;
                Some((dispatch.preferred_item(event, lanes), reason))
            }
        }
    }

    fn changed_watch(
        &mut self,
        dispatch: &Dispatch,
        event: &Event<'_>,
        change: &Change,
    ) -> Option<Reason> {
        let mut changes = Vec::new();
        for point in &mut self.points {
            if let Trigger::Watch(watch) = &mut point.trigger
                && let Some(item) = watch.writer(dispatch, event, change)
                && let Some(old) = watch.update(&Scope::of(dispatch, item, 0)?)
            {
                let Watch { text, shown, .. } = watch;
                changes.push((
                    item,
                    format!(
                        "Watchpoint {}: {text} = {shown}, and was {old}",
                        point.number
                    ),
                ));
            }
        }
        changes
            .into_iter()
            .reduce(|(item, first), (_, second)| (item, format!("{first}\n{second}")))
    }

    pub(crate) fn begin_dispatch(&mut self, program: &Program) {
        for point in &mut self.points {
            if let Trigger::Break(Target::Line { file, asked, found }, _) = &mut point.trigger {
                *found = program.line_with_code(file, *asked).map(|it| it.line);
            }
        }
    }

    /// Only global memory outlasts a dispatch.
    pub(crate) fn end_dispatch(&mut self, dispatch: &Dispatch) {
        self.points.retain(|point| match &point.trigger {
            Trigger::Watch(watch) => {
                matches!(watch.subject, Watched::Memory(_, Space::Global, _))
                    || !Arc::ptr_eq(&watch.program, &dispatch.program)
            }
            Trigger::Break(..) => true,
        });
        if let Goal::Step { .. } = self.goal {
            self.goal = Goal::AnyLine;
        }
    }
}

impl Goal {
    /// Its work-item, if it has one, is at a line.
    fn is_reached(&self, dispatch: &Dispatch) -> bool {
        match *self {
            Self::AnyLine => true,
            Self::Nowhere => false,
            Self::Step {
                item,
                from,
                max_depth,
            } => dispatch.lane(item).is_some_and(|lane| {
                lane.line(&dispatch.program) != from && lane.depth(&dispatch.program) <= max_depth
            }),
        }
    }
}

impl Target {
    /// Those of an event's lanes that have just reached it.
    fn lanes(&self, program: &Program, event: &Event<'_>, [entered, called]: [u16; 2]) -> u16 {
        let Some(position) = program.position_of(event.probe) else {
            return 0;
        };
        let position = &program.map().positions[position as usize];
        match self {
            Self::Line { file, found, .. }
                if *found == Some(position.line) && program.is_named(position.file, file) =>
            {
                entered
            }
            Self::Function(name) if name == program.function(position) => called,
            _ => 0,
        }
    }
}
