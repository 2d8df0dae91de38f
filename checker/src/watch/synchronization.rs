//! Judges barriers and async copies.

use axi::Wavefront;

use super::EventCheck;
use crate::barriers::{Arrival, BarrierOutcome};
use crate::copies::{Misuse, Visit};
use crate::finding::{Place, id_text};
use crate::kind::Kind;

impl EventCheck<'_> {
    fn items(&self) -> u32 {
        self.event.wavefront.group_size.iter().product()
    }

    fn place_of(&self, Visit { item, probe }: Visit) -> Place {
        let wavefront = self.event.wavefront;
        Place {
            work_item: Wavefront::absolute_id(wavefront.group_origin, wavefront.group_size, item),
            line: self.setup.sites[probe as usize].line,
            probe,
        }
    }

    fn visit(&self, lane: usize) -> Visit {
        Visit {
            item: self.item(lane),
            probe: self.event.probe,
        }
    }

    pub(super) fn reach_barrier(&mut self) {
        let event = self.event;
        let mut rest = event.lanes;
        while rest != 0 {
            let value = event.values[rest.trailing_zeros() as usize];
            let alike = event.active_lanes().filter(|&it| event.values[it] == value);
            let lanes = alike.fold(0, |lanes, lane| lanes | 1 << lane);
            rest &= !lanes;
            self.group.barriers.arrive(Arrival {
                probe: event.probe,
                round: value as u32,
                skipped_memory: (value >> 32) as u32,
                first_item: event.wavefront.first_item,
                lanes,
            });
        }
    }

    pub(super) fn pass_barrier(&mut self) {
        let wavefront = self.event.wavefront;
        let items = self.items();
        let passed = self.group.barriers.pass(wavefront.first_item, items);
        let Some((outcome, skipped_memory)) = passed else {
            return;
        };
        let order = &mut self.group.order;
        let complete = |epoch| self.state.order.complete_copy(order, epoch);
        let misuses = self.group.copies.pass_barrier(items, complete);
        self.state.order.pass_barrier(order, skipped_memory);
        misuses.into_iter().for_each(|it| self.report_misuse(it));

        let place = |arrival: Arrival| {
            self.place_of(Visit {
                item: arrival.item(),
                probe: arrival.probe,
            })
        };
        let (place, other, rest) = match outcome {
            BarrierOutcome::Converged => return,
            BarrierOutcome::Diverged(first, second) => {
                let [own, other] = [place(first), place(second)];
                let item = id_text(other.work_item);
                let [here, there] = [own, other].map(|it| self.setup.trace(it.probe));
                let rest = if first.probe == second.probe {
                    format!(
                        "work-item {item} reaches it in another iteration, or through other calls"
                    )
                } else if here.frames.len() > 1 && here.frames.first() == there.frames.first() {
                    format!("work-item {item} reaches it through other calls")
                } else {
                    format!(
                        "work-item {item} reaches the one on line {} instead",
                        other.line
                    )
                };
                (own, Some(other), rest)
            }
            BarrierOutcome::Incomplete {
                present,
                count,
                absent,
            } => {
                let absent =
                    Wavefront::absolute_id(wavefront.group_origin, wavefront.group_size, absent);
                let item = id_text(absent);
                let group = id_text(wavefront.group_id);
                let share = format!("{count} of the {items} in work-group {group} do");
                (
                    place(present),
                    None,
                    format!("work-item {item} does not; {share}"),
                )
            }
        };
        let item = id_text(place.work_item);
        let details = format!("work-item {item} reaches this barrier\n{rest}");
        self.report(Kind::Barrier, place, other, |_| (None, details));
    }

    pub(super) fn note_copy_argument(&mut self, position: u8) {
        for lane in self.event.active_lanes() {
            let item = self.item(lane);
            (self.group.copies).note_argument(item, position, self.event.values[lane]);
        }
    }

    pub(super) fn begin_copy(&mut self) {
        for lane in self.event.active_lanes() {
            let visit = self.visit(lane);
            let new_epoch = || self.state.order.add_copy(&self.group.order);
            let (event, misuse) =
                (self.group.copies).begin(visit, self.event.values[lane], new_epoch);
            self.rows
                .answer(nyuzi_isa::convention::site::row::DATA, lane, event);
            misuse.into_iter().for_each(|it| self.report_misuse(it));
        }
        self.answered = self.event.lanes;
    }

    pub(super) fn note_awaited(&mut self) {
        for lane in self.event.active_lanes() {
            let visit = self.visit(lane);
            let misuse = (self.group.copies).note_awaited(visit, self.event.values[lane]);
            misuse.into_iter().for_each(|it| self.report_misuse(it));
        }
    }

    pub(super) fn end_items(&mut self) {
        let items = self.items();
        self.group.finished_items += self.event.lanes.count_ones();
        let private = self
            .group
            .private
            .get_mut(self.event.wavefront.first_item as usize);
        private.map(Option::take);
        if self.group.finished_items >= items {
            for misuse in self.group.copies.end(items) {
                self.report_misuse(misuse);
            }
        }
    }

    fn report_misuse(&mut self, misuse: Misuse) {
        let (own, other) = match misuse {
            Misuse::Differs([own, other], _) | Misuse::WaitsDiffer([own, other]) => {
                (own, Some(other))
            }
            Misuse::Partial(own, _) | Misuse::UnknownEvent(own) | Misuse::Unawaited(own) => {
                (own, None)
            }
        };
        let place = self.place_of(own);
        let other = other.map(|it| self.place_of(it));
        self.report(Kind::Async, place, other, |check| {
            let item = id_text(place.work_item);
            let Place {
                work_item, line, ..
            } = other.unwrap_or(place);
            let other = id_text(work_item);
            let group = id_text(check.event.wavefront.group_id);
            let details = match misuse {
                Misuse::Differs(_, Some(argument)) => format!(
                    "work-items {item} and {other} give this copy a different {argument}\n\
                     all of a work-group must give the same arguments"
                ),
                Misuse::Differs(_, None) => format!(
                    "work-item {item} makes this copy\n\
                     work-item {other} makes the one on line {line} instead"
                ),
                Misuse::Partial(_, count) => format!(
                    "work-item {item} makes this copy\n\
                     only {count} of the {} in work-group {group} do",
                    check.items()
                ),
                Misuse::UnknownEvent(_) => {
                    format!("work-item {item} names an event that no copy has given")
                }
                Misuse::WaitsDiffer(_) => {
                    format!("work-items {item} and {other} wait for different events")
                }
                Misuse::Unawaited(_) => {
                    format!("work-group {group} ends without waiting for this copy")
                }
            };
            (None, details)
        });
    }
}
