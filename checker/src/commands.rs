//! Races between the commands of a host program, and accesses to buffers that it has mapped.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use nyuzi_isa::code_object::SourceTrace;

use crate::finding::{Finding, Place};
use crate::kind::Kind;
use crate::{Checker, Shared};

/// A command is compared with those whose numbers differ by less than this.
const WINDOW: u64 = u128::BITS as u64;

/// A set of commands that happen before something, by their numbers. It knows only the latest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Past {
    newest: u64,
    /// Bit `n` stands for the command `newest - n`.
    bits: u128,
}

impl Past {
    /// The set of one command.
    pub fn of(command: u64) -> Self {
        Self {
            newest: command,
            bits: 1,
        }
    }

    /// Adds the commands of another set.
    pub fn join(&mut self, other: Self) {
        let newest = self.newest.max(other.newest);
        let aligned = |it: &Self| {
            it.bits
                .unbounded_shl((newest - it.newest).min(WINDOW) as u32)
        };
        *self = Self {
            newest,
            bits: aligned(self) | aligned(&other),
        };
    }

    /// It also says so of a command that is too old to be known.
    fn may_have(self, command: u64) -> bool {
        let age = self.newest.checked_sub(command);
        age.is_some_and(|age| age >= WINDOW || self.bits >> age & 1 != 0)
    }
}

/// Where a kernel makes an access.
#[derive(Debug)]
pub(crate) struct Spot {
    pub(crate) place: Place,
    pub(crate) trace: SourceTrace,
    pub(crate) source_line: Option<String>,
    pub(crate) buffer: Option<String>,
    pub(crate) is_atomic: bool,
}

/// The memory that a command has accessed. Neither list has ranges that overlap.
#[derive(Debug, Default)]
pub struct Footprint {
    pub(crate) reads: Vec<Touch>,
    pub(crate) writes: Vec<Touch>,
}

/// The host's own commands have no spot.
pub(crate) type Touch = (Range<u64>, Option<Arc<Spot>>);

/// A command that has run.
#[derive(Debug)]
pub struct Command {
    /// Commands are numbered from 1, in the order in which they are enqueued.
    pub number: u64,
    /// As in `kernel &blur` or `clEnqueueReadBuffer`.
    pub name: String,
    /// The commands that it had to wait for.
    pub past: Past,
    /// What it has accessed.
    pub footprint: Footprint,
}

/// A part of a buffer that the host has mapped.
pub(crate) struct Mapping {
    pub(crate) addresses: Range<u64>,
    pub(crate) is_for_writing: bool,
}

#[derive(Default)]
pub(crate) struct Commands {
    recent: VecDeque<Command>,
    pub(crate) mappings: Vec<Mapping>,
}

pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Footprint {
    /// Adds an access of the host.
    pub fn add(&mut self, addresses: Range<u64>, is_write: bool) {
        let list = if is_write {
            &mut self.writes
        } else {
            &mut self.reads
        };
        match list.last_mut() {
            Some((last, None)) if last.end == addresses.start => last.end = addresses.end,
            _ => list.push((addresses, None)),
        }
    }
}

/// The first two touches that overlap and are not both atomic. Each list is in order.
fn collision<'a>(mut own: &'a [Touch], mut other: &'a [Touch]) -> Option<[&'a Touch; 2]> {
    loop {
        let pair = [own.first()?, other.first()?];
        let is_atomic = |touch: &&Touch| touch.1.as_ref().is_some_and(|it| it.is_atomic);
        if overlap(&pair[0].0, &pair[1].0) && !pair.iter().all(is_atomic) {
            return Some(pair);
        } else if pair[0].0.end <= pair[1].0.end {
            own = &own[1..];
        } else {
            other = &other[1..];
        }
    }
}

impl Commands {
    /// A mapping that forbids a device to make an access.
    pub(crate) fn forbidding(&self, bytes: &Range<u64>, is_write: bool) -> Option<&Mapping> {
        let mut mappings = self.mappings.iter();
        mappings.find(|it| (is_write || it.is_for_writing) && overlap(&it.addresses, bytes))
    }
}

impl Mapping {
    pub(crate) fn describe(&self) -> &'static str {
        if self.is_for_writing {
            "which the host has mapped for writing"
        } else {
            "which the host has mapped for reading"
        }
    }
}

fn verb(is_write: bool) -> &'static str {
    if is_write { "writes" } else { "reads" }
}

impl Shared {
    /// As in `offset 16 of out`.
    fn position(&self, address: u64, buffer: Option<&String>) -> String {
        let name = buffer.map_or("a buffer", String::as_str);
        match self.regions.object_at(&(address..address + 1)) {
            Some(object) => format!("offset {} of {name}", address - object.start),
            None => name.into(),
        }
    }

    /// The finding for two commands that nothing orders, if they race.
    fn race(&self, own: &Command, other: &Command) -> Option<Finding> {
        let [first, second] = [&own.footprint, &other.footprint];
        let choices = [
            (&first.writes, &second.writes, [true, true]),
            (&first.writes, &second.reads, [true, false]),
            (&first.reads, &second.writes, [false, true]),
        ];
        let mut found = choices
            .into_iter()
            .filter_map(|(a, b, writes)| Some((collision(a, b)?, writes)));
        let (touches, writes) = found.next()?;
        let spots = touches.map(|it| it.1.as_deref());
        let buffer = spots.iter().flatten().find_map(|it| it.buffer.clone());
        let position = self.position(touches[0].0.start.max(touches[1].0.start), buffer.as_ref());
        let details = format!(
            "command {}, {}, {} at {position}\n\
             command {}, {}, {} there, and no event, queue or wait orders the two",
            own.number,
            own.name,
            verb(writes[0]),
            other.number,
            other.name,
            verb(writes[1]),
        );
        let name = own.name.strip_prefix("kernel ").unwrap_or(&own.name);
        let mut finding = Finding::of_host(Kind::Order, name, details);
        finding.buffer = buffer;
        finding.partner = other.name.clone();
        if let Some(spot) = spots[0] {
            finding.place = spot.place;
            finding.trace = spot.trace.clone();
            finding.source_line = spot.source_line.clone();
        }
        if let Some(spot) = spots[1] {
            finding.other = Some(spot.place);
            finding.other_trace = spot.trace.clone();
            finding.other_source_line = spot.source_line.clone();
        }
        Some(finding)
    }
}

/// What an OpenCL driver tells of its commands. It is unstable.
#[doc(hidden)]
impl Checker {
    /// Compares a command that has just run with the others.
    pub fn note_command(&self, mut command: Command) {
        let shared = &mut *self.shared.lock();
        let footprint = &mut command.footprint;
        for list in [&mut footprint.reads, &mut footprint.writes] {
            list.sort_by_key(|it| it.0.start);
        }
        if !self.checks.contains(Kind::Order) {
            return;
        }
        let is_near = |it: &Command| it.number.abs_diff(command.number) < WINDOW;
        shared.commands.recent.retain(is_near);
        let others = shared.commands.recent.iter();
        let unordered = others.filter(|it| !command.past.may_have(it.number));
        let races = Vec::from_iter(unordered.filter_map(|other| shared.race(&command, other)));
        races.into_iter().for_each(|it| _ = shared.findings.add(it));
        shared.commands.recent.push_back(command);
    }

    /// Reports a command of the host that accesses what is mapped.
    pub fn check_mappings(&self, name: &str, footprint: &Footprint) {
        let shared = &mut *self.shared.lock();
        let lists = [(&footprint.writes, true), (&footprint.reads, false)];
        let mut touches = lists
            .into_iter()
            .flat_map(|(list, is_write)| list.iter().map(move |it| (&it.0, is_write)));
        let details = touches.find_map(|(bytes, is_write)| {
            let mapping = shared.commands.forbidding(bytes, is_write)?;
            let position = shared.position(bytes.start.max(mapping.addresses.start), None);
            Some(format!(
                "it {} at {position},\n{}",
                verb(is_write),
                mapping.describe()
            ))
        });
        if let Some(details) = details.filter(|_| self.checks.contains(Kind::Mapped)) {
            shared
                .findings
                .add(Finding::of_host(Kind::Mapped, name, details));
        }
    }

    /// The host has got a pointer into a buffer.
    pub fn note_map(&self, addresses: Range<u64>, is_for_writing: bool) {
        let mapping = Mapping {
            addresses,
            is_for_writing,
        };
        self.shared.lock().commands.mappings.push(mapping);
    }

    /// It has given that pointer back.
    pub fn note_unmap(&self, addresses: Range<u64>, is_for_writing: bool) {
        let mappings = &mut self.shared.lock().commands.mappings;
        let is_it = |it: &Mapping| it.addresses == addresses && it.is_for_writing == is_for_writing;
        if let Some(position) = mappings.iter().position(is_it) {
            mappings.swap_remove(position);
        }
    }

    /// A buffer has gone, and another may get its addresses.
    pub fn forget_buffer(&self, addresses: Range<u64>) {
        let shared = &mut *self.shared.lock();
        let commands = &mut shared.commands;
        commands
            .mappings
            .retain(|it| !overlap(&it.addresses, &addresses));
        for Command { footprint, .. } in &mut commands.recent {
            for list in [&mut footprint.reads, &mut footprint.writes] {
                list.retain(|it| !overlap(&it.0, &addresses));
            }
        }
        shared.unwritten.mark(addresses, true);
    }

    /// Says whether the bytes at some addresses have values.
    pub fn mark_written(&self, addresses: Range<u64>, is_written: bool) {
        self.shared.lock().unwritten.mark(addresses, is_written);
    }

    /// The bytes at `target` have values where those at `source` have.
    pub fn note_copy(&self, target: u64, source: Range<u64>) {
        self.shared.lock().unwritten.copy(target, source);
    }
}

#[test]
fn a_past_has_what_was_joined_to_it() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let members = Vec::from_iter((0..8).map(|_| random.u64(1..300)));
        let mut past = Past::default();
        members.iter().for_each(|&it| past.join(Past::of(it)));
        let newest = members.iter().copied().max().unwrap_or(0);
        for command in 1..400 {
            let expected = members.contains(&command) || command + WINDOW <= newest;
            assert_eq!(past.may_have(command), expected, "{command} of {members:?}");
        }
    }
}
