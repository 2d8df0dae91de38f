//! The happens-before relation among the accesses of a dispatch.
//!
//! An *epoch* is what one wavefront does between two synchronizations. Barriers order epochs
//! exactly. Vector clocks for millions of work-items would be too slow, so fences order them by a
//! rule that would rather miss a race than invent one: an epoch that was released happens before a
//! later acquire of enough scope, if the two work-groups are connected by the atomics and signals
//! that they use. A union-find structure holds those connections.

use axi::Wavefront;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::Scope;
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
    first_item: u32,
}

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
    /// Whether it has used an atomic, a signal or an fbarrier. If not, an acquire orders nothing.
    pub(crate) has_communicated: bool,
    /// Its epochs with a lower index lie before its last barrier.
    floor: u32,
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
}

/// All that decides what happens before the accesses of a wavefront.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    own: Epoch,
    epoch: Option<u32>,
    group_floor: u32,
    wavefront_floor: u32,
    acquired: Fenced,
}

impl Viewpoint {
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
            unreleased: Vec::new(),
            acquired_from_agent: None,
            wavefronts: FxHashMap::default(),
        }
    }

    /// Begins an epoch if the wavefront has none.
    pub(crate) fn viewpoint(&mut self, group: &mut GroupOrder, first_item: u32) -> Viewpoint {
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
            group_floor: group.floor,
            wavefront_floor: wavefront.floor,
            acquired: wavefront.acquired,
        }
    }

    pub(crate) fn happens_before(&self, earlier: Actor, view: &Viewpoint, lane: usize) -> bool {
        let number = earlier.epoch();
        let epoch = self.epoch_of(earlier);
        let is_acquired = |acquired: Option<u64>, time_of: fn(&Fenced) -> Option<u64>| {
            acquired.is_some_and(|acquired| {
                let released = self.released.get(&number).and_then(time_of);
                released.is_some_and(|released| released < acquired)
            })
        };
        if epoch.group != view.own.group {
            return is_acquired(view.acquired.in_agent, |it| it.in_agent)
                && self.representative(epoch.group) == self.representative(view.own.group);
        }
        let is_in_step = earlier.lane() == lane as u32 || number < view.wavefront_floor;
        (epoch.first_item == view.own.first_item && is_in_step)
            || number < view.group_floor
            || is_acquired(view.acquired.in_group, |it| it.in_group)
    }

    fn epoch_of(&self, actor: Actor) -> Epoch {
        self.epochs[actor.epoch() as usize]
    }

    pub(crate) fn shares_group(&self, actor: Actor, view: &Viewpoint) -> bool {
        self.epoch_of(actor).group == view.own.group
    }

    pub(crate) fn work_item(&self, actor: Actor) -> [u32; 3] {
        let Epoch { group, first_item } = self.epoch_of(actor);
        let GroupRecord { origin, size, .. } = self.groups[group as usize];
        Wavefront::absolute_id(origin, size, first_item + actor.lane())
    }

    pub(crate) fn release(&mut self, group: &mut GroupOrder, first_item: u32, scope: Scope) {
        if scope == Scope::Wavefront {
            return self.pass_wavefront_barrier(group, first_item);
        }
        self.time += 1;
        let wavefront = group.wavefronts.entry(first_item).or_default();
        wavefront.epoch = None;
        for epoch in wavefront.unreleased.drain(..) {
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
        } else if !group.has_communicated {
            return;
        }
        self.time += 1;
        if scope >= Scope::Agent {
            group.acquired_from_agent = Some(self.time);
        }
        group.wavefronts.entry(first_item).or_default().acquired = Fenced {
            in_group: Some(self.time),
            in_agent: group.acquired_from_agent,
        };
    }

    fn pass_wavefront_barrier(&self, group: &mut GroupOrder, first_item: u32) {
        let wavefront = group.wavefronts.entry(first_item).or_default();
        wavefront.epoch = None;
        wavefront.floor = self.epochs.len() as u32;
    }

    /// Notes that all of a group has reached a barrier, and none of it has gone on.
    pub(crate) fn pass_barrier(&self, group: &mut GroupOrder) {
        group.floor = self.epochs.len() as u32;
        for wavefront in group.wavefronts.values_mut() {
            wavefront.epoch = None;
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
