//! Judges the accesses of a wavefront, lane by lane.

use std::ops::Range;

use nyuzi_isa::convention::{Access, AccessKind, Scope, Space, Subject};

use super::EventCheck;
use crate::finding::{Place, id_text};
use crate::kind::Kind;
use crate::order::Viewpoint;
use crate::shadow::Stamp;

/// One work-item's access.
pub(super) struct LaneAccess<'a> {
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

impl EventCheck<'_> {
    pub(super) fn access(&mut self, access: &Access) {
        let event = self.event;
        self.group.order.has_communicated |= access.atomic_scope.is_some();
        let view = self
            .order
            .viewpoint(&mut self.group.order, event.wavefront.first_item);
        for lane in event.active_lanes() {
            let start = event.values[lane];
            let lane_access = LaneAccess {
                access,
                lane,
                bytes: start..start.saturating_add(access.bytes.into()),
            };
            match access.space {
                Space::Global => self.check_global(lane_access, &view),
                _ if lane_access.bytes.end > self.segment_bytes(access.space) => {
                    self.report_access(Kind::Bounds, &lane_access, "");
                }
                Space::Group => self.stamp(&lane_access, &view),
                Space::Private => self.check_private(&lane_access),
            }
        }
    }

    pub(super) fn report_outside_variable(&mut self, access: &Access, size: u64) {
        let event = self.event;
        for lane in event.active_lanes() {
            self.report(Kind::Bounds, self.place(lane), None, |check| {
                let name = access.variable.clone().unwrap_or_default();
                if access.bytes == 0 {
                    return (None, check.tell_outside_image(access, lane, &name));
                }
                let location = Location::within(name, event.values[lane] as i64, size);
                check.tell(access, lane, location)
            });
        }
    }

    fn tell_outside_image(&self, access: &Access, lane: usize, coordinate: &str) -> String {
        let item = id_text(self.place(lane).work_item);
        let value = self.event.values[lane];
        let (index, last) = (value as i32, (value >> 32).saturating_sub(1));
        let verb = verb(access);
        format!("work-item {item} {verb} an image at {coordinate} = {index}, outside 0 to {last}")
    }

    fn segment_bytes(&self, space: Space) -> u64 {
        match space {
            Space::Group => self.launch.group_bytes.into(),
            _ => self.launch.private_bytes.into(),
        }
    }

    fn check_private(&mut self, lane_access: &LaneAccess<'_>) {
        let written = self
            .group
            .private
            .entry(self.event.wavefront.first_item)
            .or_default();
        let start = lane_access.bytes.start as usize;
        let end = lane_access.bytes.end as usize;
        written.resize(end.max(written.len()), 0);
        let lanes = &mut written[start..end];
        let lane = 1 << lane_access.lane;
        if lane_access.access.kind != AccessKind::Read {
            lanes.iter_mut().for_each(|lanes| *lanes |= lane);
        } else if !lane_access.access.is_copy && lanes.iter().any(|lanes| lanes & lane == 0) {
            self.report_access(
                Kind::Uninitialized,
                lane_access,
                ",\nwhich it has not written",
            );
        }
    }

    /// Notes an access to memory that work-items share.
    pub(super) fn stamp(&mut self, lane_access: &LaneAccess<'_>, view: &Viewpoint) {
        let access = lane_access.access;
        let lane = lane_access.lane;
        let order = &*self.order;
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
        let verdict = shadow.access(
            lane_access.bytes.clone(),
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
        if let Some(conflict) = verdict.conflict {
            let other = Place {
                work_item: order.work_item(conflict.actor),
                line: probes[conflict.probe as usize].line,
                probe: conflict.probe,
            };
            self.report(Kind::Race, self.place(lane), Some(other), |check| {
                let (buffer, own) = check.describe(lane_access);
                let item = id_text(other.work_item);
                let verb = verb(access_of(conflict));
                let conflict = format!("work-item {item} {verb} there on line {}", other.line);
                (
                    buffer,
                    format!("{own}\n{conflict}, and nothing orders the two"),
                )
            });
        }
        let needs_value = access.kind != AccessKind::Write && !access.is_copy;
        if is_group && verdict.unwritten && needs_value && stamp.actor.exists() {
            let rest = ",\nwhich no work-item of its group has written";
            self.report_access(Kind::Uninitialized, lane_access, rest);
        }
    }

    pub(super) fn report_access(&mut self, kind: Kind, lane_access: &LaneAccess<'_>, rest: &str) {
        self.report(kind, self.place(lane_access.lane), None, |check| {
            let (buffer, details) = check.describe(lane_access);
            (buffer, details + rest)
        });
    }

    /// The name of its buffer, and a sentence about it.
    pub(super) fn describe(&self, lane_access: &LaneAccess<'_>) -> (Option<String>, String) {
        let access = lane_access.access;
        let in_segment = |name: &str| {
            let offset = lane_access.bytes.start as i32;
            let mut location =
                Location::within(name.into(), offset.into(), self.segment_bytes(access.space));
            if let Some(variable) = &access.variable {
                location.words += &format!(", through {variable}");
                location.buffer = Some(variable.clone());
            }
            location
        };
        let location = match access.space {
            Space::Global => self.locate(&lane_access.bytes),
            Space::Group => in_segment("group memory"),
            Space::Private => in_segment("private memory"),
        };
        self.tell(access, lane_access.lane, location)
    }

    fn tell(&self, access: &Access, lane: usize, location: Location) -> (Option<String>, String) {
        let item = id_text(self.place(lane).work_item);
        let verb = verb(access);
        let bytes = access.bytes;
        let unit = if bytes == 1 { "byte" } else { "bytes" };
        (
            location.buffer,
            format!("work-item {item} {verb} {bytes} {unit} {}", location.words),
        )
    }
}
