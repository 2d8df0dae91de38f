//! The happens-before relation among the accesses of a dispatch.
//!
//! An *epoch* is what one wavefront does between two synchronizations, or one async copy. Barriers
//! order epochs exactly, in the memory that their flags name. Vector clocks for millions of
//! work-items would be too slow, so fences order them by a rule that would rather miss a race than
//! invent one. An epoch happens before an acquire of enough scope if its wavefront has released it
//! and then used an atomic or a signal, the other has used one too, and the two work-groups are
//! connected by those that they use. A union-find structure holds the connections.

use axi::Wavefront;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::site::{SKIPS_GLOBAL_MEMORY, SKIPS_GROUP_MEMORY};
use nyuzi_isa::convention::{Scope, Space};
use rustc_hash::FxHashMap;

/// Who made an access, and when: a lane in an epoch. The default is nobody.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Actor(u32);

impl Actor {
    pub(crate) fn exists(self) -> bool {
        self.0 != 0
    }

    fn epoch(self) -> u32 {
        self.0 / LANES as u32
    }

    fn lane(self) -> u32 {
        self.0 % LANES as u32
    }
}

/// Later epochs cannot be told apart, and their accesses are not recorded.
const MAX_EPOCHS: usize = (u32::MAX as usize + 1) / LANES;

#[derive(Clone, Copy, Default)]
struct Epoch {
    group: u32,
    /// That of its wavefront, or else [`PENDING_COPY`] or [`COMPLETE_COPY`].
    first_item: u32,
}

/// An async copy that its group has not waited for. No barrier orders it.
const PENDING_COPY: u32 = u32::MAX;
const COMPLETE_COPY: u32 = u32::MAX - 1;

struct GroupRecord {
    origin: [u32; 3],
    size: [u32; 3],
    /// Leads to the representative of the groups that it is connected with.
    parent: u32,
}

/// Times of fences that reach the work-group, and of those that reach the agent.
#[derive(Clone, Copy, Default)]
struct Fenced {
    in_group: Option<u64>,
    in_agent: Option<u64>,
}

/// What a running work-group knows.
pub(crate) struct GroupOrder {
    index: u32,
    /// Whether any of it has communicated before its last barrier.
    has_communicated: bool,
    /// Its epochs with a lower index lie before its last barrier.
    floor: u32,
    /// The same for the last barriers that order group memory and global memory.
    memory_floors: [u32; 2],
    /// When it passed its last barrier.
    barrier_time: u64,
    is_single: bool,
    /// Epochs that the group knows of, and that the agent does not.
    unreleased: Vec<u32>,
    acquired_from_agent: Option<u64>,
    /// By the flattened id of their first work-item.
    wavefronts: FxHashMap<u32, WavefrontOrder>,
}

#[derive(Default)]
struct WavefrontOrder {
    epoch: Option<u32>,
    /// Its epochs with a lower index lie before its last wavefront barrier.
    floor: u32,
    unreleased: Vec<u32>,
    acquired: Fenced,
    /// Whether it has used an atomic, a signal or an fbarrier. If not, an acquire orders nothing.
    has_communicated: bool,
    /// The epochs before its last release, which counts only from its next communication or barrier.
    fenced: Vec<u32>,
    fence_scope: Option<Scope>,
}

/// All that decides what happens before the accesses of a wavefront.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    own: Epoch,
    epoch: Option<u32>,
    group_floor: u32,
    barrier_time: u64,
    wavefront_floor: u32,
    acquired: Fenced,
    /// Whether its group has one work-item, whose accesses are then in order with its copies' starts.
    is_single: bool,
}

impl Viewpoint {
    /// That of the group's async copy with this epoch.
    pub(crate) fn of_copy(mut self, epoch: Option<u32>) -> Self {
        if !self.is_single {
            self.own.first_item = PENDING_COPY;
        }
        Self { epoch, ..self }
    }

    pub(crate) fn actor(&self, lane: usize) -> Actor {
        Actor(self.epoch.map_or(0, |it| it * LANES as u32 + lane as u32))
    }
}

pub(crate) struct Order {
    /// Index 0 is a placeholder, so that the default `Actor` is nobody.
    epochs: Vec<Epoch>,
    groups: Vec<GroupRecord>,
    released: FxHashMap<u32, Fenced>,
    /// For each atomic variable or signal, the first group that used it.
    first_users: FxHashMap<u64, u32>,
    time: u64,
    /// A kernel that never releases needs no record of what is yet to be released.
    may_release: bool,
}

impl Order {
    pub(crate) fn new(may_release: bool) -> Self {
        Self {
            epochs: vec![Epoch::default()],
            groups: Vec::new(),
            released: FxHashMap::default(),
            first_users: FxHashMap::default(),
            time: 0,
            may_release,
        }
    }

    pub(crate) fn add_group(&mut self, wavefront: &Wavefront) -> GroupOrder {
        let index = self.groups.len() as u32;
        self.groups.push(GroupRecord {
            origin: wavefront.group_origin,
            size: wavefront.group_size,
            parent: index,
        });
        GroupOrder {
            index,
            has_communicated: false,
            floor: 0,
            memory_floors: [0; 2],
            barrier_time: 0,
            is_single: wavefront.group_size == [1; 3],
            unreleased: Vec::new(),
            acquired_from_agent: None,
            wavefronts: FxHashMap::default(),
        }
    }

    /// Begins an epoch if the wavefront has none.
    pub(crate) fn viewpoint(
        &mut self,
        group: &mut GroupOrder,
        first_item: u32,
        space: Space,
    ) -> Viewpoint {
        let own = Epoch {
            group: group.index,
            first_item,
        };
        let wavefront = group.wavefronts.entry(first_item).or_default();
        if wavefront.epoch.is_none() && self.epochs.len() < MAX_EPOCHS {
            wavefront.epoch = Some(self.epochs.len() as u32);
            wavefront
                .unreleased
                .extend(wavefront.epoch.filter(|_| self.may_release));
            self.epochs.push(own);
        }
        Viewpoint {
            own,
            epoch: wavefront.epoch,
            group_floor: group.memory_floors[usize::from(space == Space::Global)],
            barrier_time: group.barrier_time,
            is_single: group.is_single,
            wavefront_floor: wavefront.floor,
            acquired: wavefront.acquired,
        }
    }

    /// Gives the epoch of a new async copy.
    pub(crate) fn add_copy(&mut self, group: &GroupOrder) -> Option<u32> {
        (self.epochs.len() < MAX_EPOCHS).then(|| {
            self.epochs.push(Epoch {
                group: group.index,
                first_item: PENDING_COPY,
            });
            self.epochs.len() as u32 - 1
        })
    }

    /// Notes that a group has waited for an async copy.
    pub(crate) fn complete_copy(&mut self, group: &mut GroupOrder, epoch: u32) {
        self.epochs[epoch as usize].first_item = COMPLETE_COPY;
        group.unreleased.extend(self.may_release.then_some(epoch));
    }

    #[inline]
    pub(crate) fn happens_before(&self, earlier: Actor, view: &Viewpoint, lane: usize) -> bool {
        let number = earlier.epoch();
        let epoch = self.epoch_of(earlier);
        let is_released_before = |time: Option<u64>, time_of: fn(&Fenced) -> Option<u64>| {
            time.filter(|_| self.may_release).is_some_and(|time| {
                let released = self.released.get(&number).and_then(time_of);
                released.is_some_and(|released| released < time)
            })
        };
        if epoch.group != view.own.group {
            return is_released_before(view.acquired.in_agent, |it| it.in_agent)
                && self.representative(epoch.group) == self.representative(view.own.group);
        }
        match epoch.first_item {
            PENDING_COPY => return view.epoch == Some(number),
            COMPLETE_COPY => return true,
            _ => {}
        }
        let is_in_step = earlier.lane() == lane as u32 || number < view.wavefront_floor;
        (epoch.first_item == view.own.first_item && is_in_step)
            || number < view.group_floor
            // A fence before a barrier makes up for a flag that the barrier lacks.
            || is_released_before(view.acquired.in_group.max(Some(view.barrier_time)), |it| it.in_group)
    }

    /// Whether a running group has passed any barrier since one of its own accesses.
    pub(crate) fn lies_before_a_barrier(&self, actor: Actor, group: &GroupOrder) -> bool {
        actor.epoch() < group.floor
    }

    #[inline]
    fn epoch_of(&self, actor: Actor) -> Epoch {
        self.epochs[actor.epoch() as usize]
    }

    pub(crate) fn shares_group(&self, actor: Actor, view: &Viewpoint) -> bool {
        self.epoch_of(actor).group == view.own.group
    }

    pub(crate) fn work_item(&self, actor: Actor) -> [u32; 3] {
        let Epoch { group, first_item } = self.epoch_of(actor);
        let GroupRecord { origin, size, .. } = self.groups[group as usize];
        match first_item {
            PENDING_COPY | COMPLETE_COPY => origin,
            _ => Wavefront::absolute_id(origin, size, first_item + actor.lane()),
        }
    }

    pub(crate) fn release(&mut self, group: &mut GroupOrder, first_item: u32, scope: Scope) {
        if scope == Scope::Wavefront {
            return self.pass_wavefront_barrier(group, first_item);
        }
        let wavefront = group.wavefronts.entry(first_item).or_default();
        wavefront.epoch = None;
        wavefront.fenced.append(&mut wavefront.unreleased);
        wavefront.fence_scope = wavefront.fence_scope.max(Some(scope));
    }

    /// Has a wavefront's last release count, now that others can learn of it.
    fn publish(&mut self, group: &mut GroupOrder, first_item: u32) {
        let wavefront = group.wavefronts.entry(first_item).or_default();
        let Some(scope) = wavefront.fence_scope.take() else {
            return;
        };
        self.time += 1;
        for epoch in wavefront.fenced.drain(..) {
            self.released.entry(epoch).or_default().in_group = Some(self.time);
            group.unreleased.push(epoch);
        }
        if scope >= Scope::Agent {
            for epoch in group.unreleased.drain(..) {
                self.released.entry(epoch).or_default().in_agent = Some(self.time);
            }
        }
    }

    pub(crate) fn acquire(&mut self, group: &mut GroupOrder, first_item: u32, scope: Scope) {
        if scope == Scope::Wavefront {
            return self.pass_wavefront_barrier(group, first_item);
        }
        let wavefront = group.wavefronts.entry(first_item).or_default();
        if !wavefront.has_communicated && !group.has_communicated {
            return;
        }
        self.time += 1;
        if scope >= Scope::Agent {
            group.acquired_from_agent = Some(self.time);
        }
        wavefront.acquired = Fenced {
            in_group: Some(self.time),
            in_agent: group.acquired_from_agent,
        };
    }

    /// Notes that a wavefront is about to use an atomic, a signal or an fbarrier.
    pub(crate) fn communicate(&mut self, group: &mut GroupOrder, first_item: u32) {
        self.publish(group, first_item);
        group
            .wavefronts
            .entry(first_item)
            .or_default()
            .has_communicated = true;
    }

    fn pass_wavefront_barrier(&self, group: &mut GroupOrder, first_item: u32) {
        let wavefront = group.wavefronts.entry(first_item).or_default();
        wavefront.epoch = None;
        wavefront.floor = self.epochs.len() as u32;
    }

    /// Notes that all of a group has reached a barrier, and none of it has gone on.
    pub(crate) fn pass_barrier(&mut self, group: &mut GroupOrder, skipped_memory: u32) {
        let fenced = group
            .wavefronts
            .iter()
            .filter(|it| it.1.fence_scope.is_some());
        for first_item in Vec::from_iter(fenced.map(|it| *it.0)) {
            self.publish(group, first_item);
        }
        self.time += 1;
        group.barrier_time = self.time;
        group.floor = self.epochs.len() as u32;
        let floors = group.memory_floors.iter_mut();
        for (floor, flag) in floors.zip([SKIPS_GROUP_MEMORY, SKIPS_GLOBAL_MEMORY]) {
            if skipped_memory & flag == 0 {
                *floor = group.floor;
            }
        }
        for wavefront in group.wavefronts.values_mut() {
            wavefront.epoch = None;
            group.has_communicated |= wavefront.has_communicated;
            wavefront.acquired.in_agent = group.acquired_from_agent;
            group.unreleased.append(&mut wavefront.unreleased);
        }
    }

    /// Notes that a group has used the atomic variable or the signal at `address`.
    pub(crate) fn connect_through(&mut self, group: &GroupOrder, address: u64) {
        if !self.may_release {
            return;
        }
        let first = *self.first_users.entry(address).or_insert(group.index);
        let roots = [first, group.index].map(|it| self.representative(it));
        // The union, with path compression: both groups and both roots now point to the older root.
        for member in roots.into_iter().chain([first, group.index]) {
            self.groups[member as usize].parent = roots[0].min(roots[1]);
        }
    }

    fn representative(&self, mut group: u32) -> u32 {
        while self.groups[group as usize].parent != group {
            group = self.groups[group as usize].parent;
        }
        group
    }
}
