//! Judges the accesses of a wavefront, lane by lane.

use std::ops::Range;

use nyuzi_isa::convention::site::{Action, Manner, Site, row};
use nyuzi_isa::convention::{Access, AccessKind, Scope, Space};

use super::EventCheck;
use super::naming::{Location, verb};
use crate::finding::{Place, id_text};
use crate::kind::Kind;
use crate::order::{Order, Viewpoint};
use crate::shadow::{Class, Judge, Stamp};

/// One work-item's access.
pub(super) struct LaneAccess<'a> {
    pub(super) access: &'a Access,
    pub(super) manner: Manner,
    pub(super) lane: usize,
    /// Host addresses, or offsets in a segment.
    pub(super) bytes: Range<u64>,
}

fn class_of(access: &Access) -> Class {
    match (access.kind, access.atomic_scope) {
        (AccessKind::Read, None) => Class::Read,
        (AccessKind::Read, Some(_)) => Class::AtomicRead,
        (_, None) => Class::Write,
        (_, Some(_)) => Class::AtomicWrite,
    }
}

/// Compares earlier accesses with that of one lane.
struct LaneJudge<'a> {
    order: &'a Order,
    view: &'a Viewpoint,
    sites: &'a [Site],
    access: &'a Access,
    lane: usize,
}

fn access_at(sites: &[Site], stamp: Stamp) -> &Access {
    match &sites[stamp.probe as usize].action {
        Action::Access(access, _) => access,
        _ => unreachable!("only accesses leave stamps"),
    }
}

impl Judge for LaneJudge<'_> {
    #[inline]
    fn is_ordered(&self, earlier: Stamp) -> bool {
        self.order
            .happens_before(earlier.actor, self.view, self.lane)
    }

    fn may_race(&self, earlier: Stamp) -> bool {
        let accesses = [self.access, access_at(self.sites, earlier)];
        let needed = if self.shares_group(earlier) {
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

    #[inline]
    fn shares_group(&self, earlier: Stamp) -> bool {
        self.order.shares_group(earlier.actor, self.view)
    }
}

impl EventCheck<'_> {
    pub(super) fn access(&mut self, access: &Access, manner: Manner) {
        let event = self.event;
        let order = &mut self.group.order;
        if access.atomic_scope.is_some() {
            (self.state.order).communicate(order, event.wavefront.first_item);
        }
        let mut view =
            (self.state.order).viewpoint(order, event.wavefront.first_item, access.space);
        let segment_bytes = self.segment_bytes(access.space);
        let class = class_of(access);
        let is_stamped = access.space != Space::Private && self.watch.keeps_stamps;
        let is_shared_read =
            class == Class::Read && access.space != Space::Private && !manner.is_async;
        let concerns_contents = self.concerns_contents(access.space);
        let misalignment = u64::from(manner.alignment.max(1) - 1);
        let mut permitted = 0..0;
        let mut last_starts = [None; 2];
        let mut notable = *event;
        if access.space == Space::Private && !self.rows.has(row::UNSET) {
            notable.lanes = self.lanes_with_news(access, misalignment);
        }
        for lane in notable.active_lanes() {
            let start = event.values[lane];
            // A third read of one place tells nothing new, unless something is wrong with it.
            if is_shared_read && last_starts == [Some(start); 2] && !self.is_eventful() {
                continue;
            }
            last_starts = [last_starts[1], Some(start)];
            let mut lane_access = LaneAccess {
                access,
                manner,
                lane,
                bytes: start..start.saturating_add(access.bytes.into()),
            };
            let is_inside = match access.space {
                Space::Global => self.check_global(&mut lane_access, &mut permitted),
                _ if lane_access.bytes.end <= segment_bytes => true,
                _ => {
                    self.report_access(Kind::Bounds, &lane_access, "");
                    false
                }
            };
            if !is_inside {
                continue;
            }
            if start & misalignment != 0 {
                self.report_misalignment(&lane_access);
            }
            if manner.is_async {
                view = view.of_copy(self.group.copies.epoch_of(self.item(lane)));
            }
            if is_stamped {
                self.stamp(&lane_access, class, &view);
            }
            if concerns_contents {
                self.follow(&lane_access);
            }
        }
    }

    /// Of the lanes that access private memory, those that meet anything but plain, initialized
    /// numbers. Unoptimised code makes most of its accesses there, and nearly all meet only those.
    fn lanes_with_news(&mut self, access: &Access, misalignment: u64) -> u16 {
        let event = self.event;
        let private = self.private();
        let has_news = |&lane: &usize| {
            let start = event.values[lane];
            start & misalignment != 0 || !private[lane].is_plain(start, access.bytes)
        };
        let lanes = event.active_lanes().filter(has_news);
        lanes.fold(0, |lanes, lane| lanes | 1 << lane)
    }

    /// Notes an access to memory that work-items share.
    #[inline]
    fn stamp(&mut self, lane_access: &LaneAccess<'_>, class: Class, view: &Viewpoint) {
        let LaneAccess { access, lane, .. } = *lane_access;
        let stamp = Stamp {
            actor: view.actor(lane),
            probe: self.event.probe,
        };
        let judge = LaneJudge {
            order: &self.state.order,
            view,
            sites: &self.setup.sites,
            access,
            lane,
        };
        let shadow = match access.space {
            Space::Group => &mut self.group.memory,
            _ => &mut self.state.global,
        };
        let value =
            |offset: u64| self.rows.get(row::DATA + offset as usize / 4, lane) >> (offset % 4 * 8);
        let value = lane_access.manner.has_data.then_some(value);
        if let Some(conflict) = shadow.access(&lane_access.bytes, (class, stamp), value, &judge) {
            self.report_race(lane_access, view, conflict);
        }
    }

    #[cold]
    fn report_misalignment(&mut self, lane_access: &LaneAccess<'_>) {
        let alignment = lane_access.manner.alignment;
        let rest = format!(",\nwhere its type needs a multiple of {alignment} bytes");
        self.report_access(Kind::Alignment, lane_access, &rest);
    }

    #[cold]
    fn report_race(&mut self, lane_access: &LaneAccess<'_>, view: &Viewpoint, conflict: Stamp) {
        let site = &self.setup.sites[conflict.probe as usize];
        let other = Place {
            work_item: self.state.order.work_item(conflict.actor),
            line: site.line,
            probe: conflict.probe,
        };
        self.report(Kind::Race, self.place(lane_access.lane), Some(other), |check| {
            let order = &check.state.order;
            let (buffer, own) = check.describe(lane_access);
            let is_copy = matches!(site.action, Action::Access(_, manner) if manner.is_async);
            let who = match is_copy {
                true => "an async copy".into(),
                false => format!("work-item {}", id_text(other.work_item)),
            };
            let verb = verb(access_at(&check.setup.sites, conflict));
            let groups = if !order.shares_group(conflict.actor, view) {
                "they are in different work-groups"
            } else if is_copy {
                "they are in one work-group, which has not waited for the copy"
            } else if !order.lies_before_a_barrier(conflict.actor, &check.group.order) {
                "they are in one work-group"
            } else if lane_access.access.space == Space::Group {
                "they are in one work-group, but no barrier between them has CLK_LOCAL_MEM_FENCE"
            } else {
                "they are in one work-group, but no barrier between them has CLK_GLOBAL_MEM_FENCE"
            };
            let conflict = format!("{who} {verb} there on line {}", other.line);
            (buffer, format!("{own}\n{conflict}, and nothing orders the two\n{groups}"))
        });
    }

    pub(super) fn report_outside_variable(&mut self, access: &Access, size: u64) {
        let event = self.event;
        for lane in event.active_lanes() {
            let place = self.place(lane);
            self.report(Kind::Bounds, place, None, |_| {
                let name = access.variable.clone().unwrap_or_default();
                let value = event.values[lane];
                if access.bytes != 0 {
                    return Location::within(name, value as i64, size)
                        .tell(access, place.work_item);
                }
                let item = id_text(place.work_item);
                let (index, last) = (value as i32, (value >> 32).saturating_sub(1));
                let verb = verb(access);
                (
                    None,
                    format!(
                        "work-item {item} {verb} an image at {name} = {index}, outside 0 to {last}"
                    ),
                )
            });
        }
    }

    pub(super) fn report_outside_object(&mut self, access: &Access) {
        for lane in self.event.active_lanes() {
            let object = self.rows.get(row::OBJECT, lane).wrapping_sub(1);
            let name = match self.setup.sites.get(object as usize).map(|it| &it.action) {
                Some(Action::Object(name)) => name.as_str(),
                _ => "an object",
            };
            let offset = self.event.values[lane] as i32;
            let bytes = self.rows.get(row::BYTES, lane);
            let place = self.place(lane);
            self.report(Kind::Bounds, place, None, |_| {
                let location = match name {
                    "" => Location::nowhere("through a null pointer".into()),
                    _ => Location::within(name.into(), offset.into(), bytes.into()),
                };
                location.tell(access, place.work_item)
            });
        }
    }

    #[cold]
    pub(super) fn report_access(&mut self, kind: Kind, lane_access: &LaneAccess<'_>, rest: &str) {
        self.report(kind, self.place(lane_access.lane), None, |check| {
            let (buffer, details) = check.describe(lane_access);
            (buffer, details + rest)
        });
    }
}
