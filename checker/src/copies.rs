//! A work-group's async copies: whether all its work-items make them alike, and wait for them.

use nyuzi_isa::convention::site::COPY_ARGUMENTS;

/// A work-item, by its flattened id, at a probe.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) item: u32,
    pub(crate) probe: u32,
}

/// What can be wrong.
pub(crate) enum Misuse {
    /// The two are at different copies, or give this argument different values.
    Differs([Visit; 2], Option<&'static str>),
    /// Only so many work-items make the copy.
    Partial(Visit, u32),
    /// No copy has given this event.
    UnknownEvent(Visit),
    /// The two wait for different events.
    WaitsDiffer([Visit; 2]),
    /// The group ends before it has waited for the copy.
    Unawaited(Visit),
}

struct Copy {
    first: Visit,
    arguments: [u64; COPY_ARGUMENTS.len()],
    /// The event that it was given, and the one that it gives.
    events: [u32; 2],
    /// How many work-items have made it.
    count: u32,
    epoch: Option<u32>,
}

#[derive(Clone, Default)]
struct Item {
    /// How many of the group's copies it has made.
    made: usize,
    arguments: [u64; COPY_ARGUMENTS.len()],
    /// What it waits for at the next barrier, and where it has said so.
    awaited: Vec<u32>,
    probe: u32,
}

#[derive(Default)]
pub(crate) struct Copies {
    /// In the order in which each work-item makes them. A new event is its copy's index plus 1.
    all: Vec<Copy>,
    /// The indices of those that have not been waited for.
    pending: Vec<usize>,
    /// How many there were at the last barrier.
    compared: usize,
    /// By their flattened ids, as far as they have had to do with copies.
    items: Vec<Item>,
}

impl Copies {
    fn item(&mut self, item: u32) -> &mut Item {
        if self.items.len() <= item as usize {
            let made = self.compared;
            (self.items).resize(
                item as usize + 1,
                Item {
                    made,
                    ..Item::default()
                },
            );
        }
        &mut self.items[item as usize]
    }

    pub(crate) fn note_argument(&mut self, item: u32, position: u8, value: u64) {
        self.item(item).arguments[usize::from(position)] = value;
    }

    fn is_event(&self, event: u64) -> bool {
        (1..=self.all.len() as u64).contains(&event)
    }

    /// Gives the copy's event. `new_epoch` is called for the first work-item that makes it.
    pub(crate) fn begin(
        &mut self,
        visit: Visit,
        given: u64,
        new_epoch: impl FnOnce() -> Option<u32>,
    ) -> (u32, Option<Misuse>) {
        let is_known = self.is_event(given);
        let item = self.item(visit.item);
        let arguments = std::mem::take(&mut item.arguments);
        let index = item.made;
        item.made += 1;
        if index == self.all.len() {
            let event = if is_known {
                given as u32
            } else {
                index as u32 + 1
            };
            self.pending.push(index);
            self.all.push(Copy {
                first: visit,
                arguments,
                events: [given as u32, event],
                count: 0,
                epoch: new_epoch(),
            });
        }
        let copy = &mut self.all[index];
        copy.count += 1;
        let differs = |what| Some(Misuse::Differs([visit, copy.first], what));
        let position = (0..arguments.len()).find(|&it| arguments[it] != copy.arguments[it]);
        let misuse = match position {
            _ if visit.probe != copy.first.probe => differs(None),
            Some(position) => differs(Some(COPY_ARGUMENTS[position])),
            None if given as u32 != copy.events[0] => differs(Some("event")),
            None => (given != 0 && !is_known).then_some(Misuse::UnknownEvent(visit)),
        };
        (copy.events[1], misuse)
    }

    /// The epoch of the copy that a work-item is making.
    pub(crate) fn epoch_of(&self, item: u32) -> Option<u32> {
        let index = self.items.get(item as usize)?.made.checked_sub(1)?;
        self.all[index].epoch
    }

    pub(crate) fn note_awaited(&mut self, visit: Visit, event: u64) -> Option<Misuse> {
        let item = self.item(visit.item);
        item.awaited.push(event as u32);
        item.probe = visit.probe;
        (!self.is_event(event)).then_some(Misuse::UnknownEvent(visit))
    }

    /// The group's `items` have met. `complete` is given the epoch of each copy that they await.
    pub(crate) fn pass_barrier(
        &mut self,
        items: u32,
        mut complete: impl FnMut(u32),
    ) -> Vec<Misuse> {
        let mut misuses = self.compare_counts(items);
        let waiting = (0..)
            .zip(&self.items)
            .filter(|(_, it)| !it.awaited.is_empty());
        let waiting = Vec::from_iter(waiting);
        let visit = |&(item, state): &(u32, &Item)| Visit {
            item,
            probe: state.probe,
        };
        let other = waiting
            .iter()
            .find(|it| it.1.awaited != waiting[0].1.awaited);
        misuses.extend(other.map(|other| Misuse::WaitsDiffer([visit(other), visit(&waiting[0])])));
        self.pending.retain(|&index| {
            let copy = &self.all[index];
            let is_awaited = waiting
                .iter()
                .any(|it| it.1.awaited.contains(&copy.events[1]));
            copy.epoch
                .filter(|_| is_awaited)
                .into_iter()
                .for_each(&mut complete);
            !is_awaited
        });
        for item in &mut self.items {
            item.awaited.clear();
            item.made = self.all.len();
        }
        misuses
    }

    /// The group's `items` have ended.
    pub(crate) fn end(&mut self, items: u32) -> Vec<Misuse> {
        let mut misuses = self.compare_counts(items);
        misuses.extend(
            self.pending
                .iter()
                .map(|&it| Misuse::Unawaited(self.all[it].first)),
        );
        misuses
    }

    fn compare_counts(&mut self, items: u32) -> Vec<Misuse> {
        let recent = &self.all[std::mem::replace(&mut self.compared, self.all.len())..];
        let partial = recent.iter().filter(|it| it.count != items);
        partial
            .map(|it| Misuse::Partial(it.first, it.count))
            .collect()
    }
}
