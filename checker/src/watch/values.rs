//! Follows uninitialized bits and pointers' bounds through memory, and reports where bits matter.

use nyuzi_isa::convention::site::{Action, Use, row};
use nyuzi_isa::convention::{AccessKind, Space};

use super::EventCheck;
use super::access::LaneAccess;
use super::naming::Location;
use crate::contents::{Contents, Knowledge};
use crate::finding::Place;
use crate::kind::Kind;

/// Stands for any work-item among a group's reads of uninitialized memory.
const ANY_ITEM: u32 = u32::MAX;

fn nobody_has_written(space: Space) -> &'static str {
    match space {
        Space::Private => "which it has not written",
        Space::Group => "which no work-item of its group has written",
        Space::Global => "which nothing has written",
    }
}

impl EventCheck<'_> {
    /// The private memory of the wavefront's lanes.
    pub(super) fn private(&mut self) -> &mut [Contents; 16] {
        let index = self.event.wavefront.first_item as usize;
        let private = &mut self.group.private;
        if private.len() <= index {
            private.resize_with(index + 1, || None);
        }
        private[index].get_or_insert_default()
    }

    /// Whether the event's accesses could meet or leave anything in their memory's contents.
    pub(super) fn concerns_contents(&self, space: Space) -> bool {
        space != Space::Global || !self.shared.unwritten.is_empty() || self.rows.has(row::UNSET)
    }

    /// Does what an access that lies inside its memory does to that memory's contents.
    #[inline]
    pub(super) fn follow(&mut self, lane_access: &LaneAccess<'_>) {
        let LaneAccess {
            access,
            manner,
            lane,
            ref bytes,
        } = *lane_access;
        let reads = access.kind != AccessKind::Write;
        let writes = access.kind != AccessKind::Read;
        let given = writes
            .then(|| Knowledge::given(self.rows, lane, access.bytes))
            .flatten();
        let mut known = None;
        let mut follow_in = |contents: &mut Contents| {
            if reads {
                known = contents.read(bytes);
            }
            if writes {
                contents.write(bytes, given.as_ref());
            }
        };
        match access.space {
            Space::Private => follow_in(&mut self.private()[lane]),
            Space::Group => follow_in(&mut self.group.contents),
            Space::Global => {
                let unwritten = &mut self.shared.unwritten;
                known = reads.then(|| unwritten.read(bytes)).flatten();
                if writes {
                    unwritten.write(bytes, given.as_ref());
                }
            }
        }
        match known {
            Some(known) if manner.follows_values => self.answer_load(lane_access, known),
            Some(known) if known.is_unset() && !access.is_copy => {
                let rest = format!(",\n{}", nobody_has_written(access.space));
                self.report_access(Kind::Uninitialized, lane_access, &rest);
            }
            _ => {}
        }
    }

    #[cold]
    fn answer_load(&mut self, lane_access: &LaneAccess<'_>, mut known: Knowledge) {
        let lane = lane_access.lane;
        if known.is_unset() && known.origin == 0 {
            let probe = self.event.probe;
            known.origin = probe + 1;
            let item = self.item(lane);
            for key in [item, ANY_ITEM] {
                let read = (item, lane_access.bytes.start);
                self.group.unset_reads.insert((probe, key), read);
            }
        }
        known.answer(self.rows, lane, lane_access.access.bytes);
        self.answered |= 1 << lane;
    }

    pub(super) fn declare(&mut self, bytes: u32) {
        let event = self.event;
        let private = self.private();
        for lane in event.active_lanes() {
            private[lane].unset(&(event.values[lane]..event.values[lane] + u64::from(bytes)));
        }
    }

    /// The finding stands at the read that the bits come from, and has the use as its other place.
    pub(super) fn report_use(&mut self, purpose: Use) {
        for lane in self.event.active_lanes() {
            let origin = self.rows.get(row::ORIGIN, lane).wrapping_sub(1);
            let origin = (self.setup.sites.get(origin as usize)).map(|site| (origin, site));
            let used = self.place(lane);
            let mut read = origin.map_or(used, |(probe, site)| Place {
                line: site.line,
                probe,
                ..used
            });
            let reads = &self.group.unset_reads;
            let known = [self.item(lane), ANY_ITEM].map(|it| reads.get(&(read.probe, it)).copied());
            let known = known.into_iter().flatten().next();
            if let Some((item, _)) = known {
                read.work_item = self.work_item(item);
            }
            self.report(Kind::Uninitialized, read, Some(used), |check| {
                let (buffer, source) = check.describe_origin(read, known.map(|it| it.1));
                let consequence = match purpose {
                    Use::Branch => "decides a branch",
                    Use::Address => "becomes an address",
                    Use::Result => "is stored in global memory",
                    Use::Operand => "is shared with other work-items",
                };
                (
                    buffer,
                    format!("{source}\nthe value {consequence} on line {}", used.line),
                )
            });
        }
    }

    fn describe_origin(&self, read: Place, address: Option<u64>) -> (Option<String>, String) {
        let (access, location) = match (&self.setup.sites[read.probe as usize].action, address) {
            (
                Action::Origin {
                    access,
                    offset,
                    size,
                },
                _,
            ) => {
                let name = access.variable.clone().unwrap_or_default();
                (access, Location::within(name, *offset as i64, *size))
            }
            (Action::Access(access, _), Some(start)) => (
                access,
                self.locate(access, &(start..start + u64::from(access.bytes))),
            ),
            _ => return (None, "a value has bits that nothing has written".into()),
        };
        let (buffer, sentence) = location.tell(access, read.work_item);
        (
            buffer,
            format!("{sentence},\n{}", nobody_has_written(access.space)),
        )
    }
}
