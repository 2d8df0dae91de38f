//! Judges the accesses of a wavefront, lane by lane.

use std::ops::Range;

use nyuzi_isa::convention::{Access, AccessKind, Scope, Space, Subject};

use super::Step;
use crate::order::Viewpoint;
use crate::shadow::Stamp;
use crate::{Kind, Place, id_text};

/// One work-item's access.
pub(super) struct Touch<'a> {
    pub(super) access: &'a Access,
    pub(super) lane: usize,
    /// Host addresses, or offsets in a segment.
    pub(super) bytes: Range<u64>,
}

/// Where an access lies, in the kernel's terms.
pub(super) struct Location {
    pub(super) buffer: Option<String>,
    pub(super) words: String,
}

impl Location {
    pub(super) fn within(name: String, offset: i64, size: u64) -> Self {
        Self {
            words: format!("at offset {offset} of {name} ({size} bytes)"),
            buffer: Some(name),
        }
    }
}

fn verb(access: &Access) -> &'static str {
    match (access.kind, access.atomic_scope) {
        (AccessKind::Read, None) => "reads",
        (AccessKind::Write, None) => "writes",
        (AccessKind::Read, _) => "atomically reads",
        (AccessKind::Write, _) => "atomically writes",
        _ => "atomically updates",
    }
}

/// Whether two accesses, of which one writes, need an order.
fn may_race(accesses: [&Access; 2], share_group: bool) -> bool {
    let needed = if share_group {
        Scope::Wavefront
    } else {
        Scope::Agent
    };
    let kinds = accesses.map(|it| it.kind);
    // A loop of compare-and-exchange may begin with a plain read, as a wrong guess does no harm.
    let is_guess =
        kinds.contains(&AccessKind::CompareExchange) && kinds.contains(&AccessKind::Read);
    !is_guess
        && accesses
            .iter()
            .any(|it| it.atomic_scope.is_none_or(|scope| scope < needed))
}

impl Step<'_> {
    pub(super) fn access(&mut self, access: &Access) {
        let event = self.event;
        self.group.order.has_met |= access.atomic_scope.is_some();
        let view = self
            .order
            .viewpoint(&mut self.group.order, event.wavefront.first_item);
        for lane in event.active_lanes() {
            let start = event.values[lane];
            let touch = Touch {
                access,
                lane,
                bytes: start..start.saturating_add(access.bytes.into()),
            };
            match access.space {
                Space::Global => self.touch_global(touch, &view),
                _ if touch.bytes.end > self.segment_bytes(access.space) => {
                    self.report_touch(Kind::Bounds, &touch, "");
                }
                Space::Group => self.stamp(&touch, &view),
                Space::Private => self.touch_private(&touch),
            }
        }
    }

    pub(super) fn leave_variable(&mut self, access: &Access, size: u64) {
        let event = self.event;
        for lane in event.active_lanes() {
            self.report(Kind::Bounds, self.place(lane), None, |step| {
                let name = access.variable.clone().unwrap_or_default();
                let location = Location::within(name, event.values[lane] as i64, size);
                step.tell(access, lane, location)
            });
        }
    }

    fn segment_bytes(&self, space: Space) -> u64 {
        match space {
            Space::Group => self.launch.group_bytes.into(),
            _ => self.launch.private_bytes.into(),
        }
    }

    fn touch_private(&mut self, touch: &Touch<'_>) {
        let written = self
            .group
            .private
            .entry(self.event.wavefront.first_item)
            .or_default();
        let (start, end) = (touch.bytes.start as usize, touch.bytes.end as usize);
        written.resize(end.max(written.len()), 0);
        let (lanes, lane) = (&mut written[start..end], 1 << touch.lane);
        if touch.access.kind != AccessKind::Read {
            lanes.iter_mut().for_each(|lanes| *lanes |= lane);
        } else if !touch.access.is_copy && lanes.iter().any(|lanes| lanes & lane == 0) {
            self.report_touch(Kind::Uninitialized, touch, ",\nwhich it has not written");
        }
    }

    /// Notes an access to memory that work-items share.
    pub(super) fn stamp(&mut self, touch: &Touch<'_>, view: &Viewpoint) {
        let (access, lane, order) = (touch.access, touch.lane, &*self.order);
        let stamp = Stamp {
            actor: view.actor(lane),
            probe: self.event.probe,
        };
        let probes = &self.launch.probes;
        let access_of = |stamp: Stamp| match &probes[stamp.probe as usize].subject {
            Subject::Access(access) => access,
            _ => access,
        };
        let is_group = access.space == Space::Group;
        let shadow = if is_group {
            &mut self.group.memory
        } else {
            &mut *self.global
        };
        let met = shadow.access(
            touch.bytes.clone(),
            stamp,
            access.kind != AccessKind::Read,
            |earlier| order.happens_before(earlier.actor, view, lane),
            |earlier| {
                may_race(
                    [access, access_of(earlier)],
                    order.shares_group(earlier.actor, view),
                )
            },
        );
        if let Some(rival) = met.rival {
            let other = Place {
                work_item: order.work_item(rival.actor),
                line: probes[rival.probe as usize].line,
            };
            self.report(Kind::Race, self.place(lane), Some(other), |step| {
                let (buffer, own) = step.describe(touch);
                let (item, verb) = (id_text(other.work_item), verb(access_of(rival)));
                let rival = format!("work-item {item} {verb} there on line {}", other.line);
                (
                    buffer,
                    format!("{own}\n{rival}, and nothing orders the two"),
                )
            });
        }
        let needs_value = access.kind != AccessKind::Write && !access.is_copy;
        if is_group && met.unwritten && needs_value && stamp.actor.exists() {
            let rest = ",\nwhich no work-item of its group has written";
            self.report_touch(Kind::Uninitialized, touch, rest);
        }
    }

    pub(super) fn report_touch(&mut self, kind: Kind, touch: &Touch<'_>, rest: &str) {
        self.report(kind, self.place(touch.lane), None, |step| {
            let (buffer, details) = step.describe(touch);
            (buffer, details + rest)
        });
    }

    /// The name of its buffer, and a sentence about it.
    pub(super) fn describe(&self, touch: &Touch<'_>) -> (Option<String>, String) {
        let access = touch.access;
        let in_segment = |name: &str| {
            let offset = touch.bytes.start as i32;
            let mut location =
                Location::within(name.into(), offset.into(), self.segment_bytes(access.space));
            if let Some(variable) = &access.variable {
                location.words += &format!(", through {variable}");
                location.buffer = Some(variable.clone());
            }
            location
        };
        let location = match access.space {
            Space::Global => self.locate(&touch.bytes),
            Space::Group => in_segment("group memory"),
            Space::Private => in_segment("private memory"),
        };
        self.tell(access, touch.lane, location)
    }

    fn tell(&self, access: &Access, lane: usize, location: Location) -> (Option<String>, String) {
        let (item, verb, bytes) = (
            id_text(self.place(lane).work_item),
            verb(access),
            access.bytes,
        );
        let unit = if bytes == 1 { "byte" } else { "bytes" };
        (
            location.buffer,
            format!("work-item {item} {verb} {bytes} {unit} {}", location.words),
        )
    }
}
