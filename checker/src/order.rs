//! Which accesses of a dispatch happen before which.
//!
//! A *stretch* is what one wavefront does between two synchronizations. Barriers order stretches
//! exactly. Vector clocks for millions of work-items would be too slow, so fences order them by a
//! rule that errs towards silence: a stretch that was released happens before a later acquire of
//! enough scope, if the two work-groups are connected by the atomics and signals that they use.

use axi::Wavefront;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::Scope;
use rustc_hash::FxHashMap;

/// A lane of a stretch, or nobody.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Actor(u32);

impl Actor {
    pub(crate) fn exists(self) -> bool {
        self.0 != 0
    }

    fn stretch(self) -> u32 {
        self.0 / LANES as u32
    }

    fn lane(self) -> u32 {
        self.0 % LANES as u32
    }
}

/// Later stretches cannot be told apart, and their accesses are not stamped.
const MAX_STRETCHES: usize = (u32::MAX as usize + 1) / LANES;

#[derive(Clone, Copy, Default)]
struct Stretch {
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
    /// Whether it has used an atomic, a signal or an fbarrier. Without, a fence waits for nobody.
    pub(crate) has_met: bool,
    /// Its stretches below this lie before its last barrier.
    floor: u32,
    /// Stretches that the group knows of, and that the agent does not.
    unreleased: Vec<u32>,
    acquired_from_agent: Option<u64>,
    /// By the flattened id of their first work-item.
    wavefronts: FxHashMap<u32, WavefrontOrder>,
}

#[derive(Default)]
struct WavefrontOrder {
    stretch: Option<u32>,
    /// Its stretches below this lie before its last wavefront barrier.
    floor: u32,
    unreleased: Vec<u32>,
    acquired: Fenced,
}

/// All that decides what happens before the accesses of a wavefront.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    own: Stretch,
    stretch: Option<u32>,
    group_floor: u32,
    wavefront_floor: u32,
    acquired: Fenced,
}

impl Viewpoint {
    pub(crate) fn actor(&self, lane: usize) -> Actor {
        Actor(self.stretch.map_or(0, |it| it * LANES as u32 + lane as u32))
    }
}

pub(crate) struct Order {
    /// The first is that of no actor.
    stretches: Vec<Stretch>,
    groups: Vec<GroupRecord>,
    released: FxHashMap<u32, Fenced>,
    /// For each atomic variable or signal, the first group that used it.
    meeting_points: FxHashMap<u64, u32>,
    time: u64,
    /// A kernel that never releases needs no record of what is yet to be released.
    may_release: bool,
}

impl Order {
    pub(crate) fn new(may_release: bool) -> Self {
        Self {
            stretches: vec![Stretch::default()],
            groups: Vec::new(),
            released: FxHashMap::default(),
            meeting_points: FxHashMap::default(),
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
            has_met: false,
            floor: 0,
            unreleased: Vec::new(),
            acquired_from_agent: None,
            wavefronts: FxHashMap::default(),
        }
    }

    /// Begins a stretch if the wavefront has none.
    pub(crate) fn viewpoint(&mut self, group: &mut GroupOrder, first_item: u32) -> Viewpoint {
        let own = Stretch {
            group: group.index,
            first_item,
        };
        let wavefront = group.wavefronts.entry(first_item).or_default();
        if wavefront.stretch.is_none() && self.stretches.len() < MAX_STRETCHES {
            wavefront.stretch = Some(self.stretches.len() as u32);
            wavefront
                .unreleased
                .extend(wavefront.stretch.filter(|_| self.may_release));
            self.stretches.push(own);
        }
        Viewpoint {
            own,
            stretch: wavefront.stretch,
            group_floor: group.floor,
            wavefront_floor: wavefront.floor,
            acquired: wavefront.acquired,
        }
    }

    pub(crate) fn happens_before(&self, earlier: Actor, view: &Viewpoint, lane: usize) -> bool {
        let (number, stretch) = (earlier.stretch(), self.stretch_of(earlier));
        let is_acquired = |acquired: Option<u64>, time_of: fn(&Fenced) -> Option<u64>| {
            acquired.is_some_and(|acquired| {
                let released = self.released.get(&number).and_then(time_of);
                released.is_some_and(|released| released < acquired)
            })
        };
        if stretch.group != view.own.group {
            return is_acquired(view.acquired.in_agent, |it| it.in_agent)
                && self.representative(stretch.group) == self.representative(view.own.group);
        }
        let is_in_step = earlier.lane() == lane as u32 || number < view.wavefront_floor;
        (stretch.first_item == view.own.first_item && is_in_step)
            || number < view.group_floor
            || is_acquired(view.acquired.in_group, |it| it.in_group)
    }

    fn stretch_of(&self, actor: Actor) -> Stretch {
        self.stretches[actor.stretch() as usize]
    }

    pub(crate) fn shares_group(&self, actor: Actor, view: &Viewpoint) -> bool {
        self.stretch_of(actor).group == view.own.group
    }

    pub(crate) fn work_item(&self, actor: Actor) -> [u32; 3] {
        let Stretch { group, first_item } = self.stretch_of(actor);
        let GroupRecord { origin, size, .. } = self.groups[group as usize];
        Wavefront::absolute_id(origin, size, first_item + actor.lane())
    }

    pub(crate) fn release(&mut self, group: &mut GroupOrder, first_item: u32, scope: Scope) {
        if scope == Scope::Wavefront {
            return self.pass_wavefront_barrier(group, first_item);
        }
        self.time += 1;
        let wavefront = group.wavefronts.entry(first_item).or_default();
        wavefront.stretch = None;
        for stretch in wavefront.unreleased.drain(..) {
            self.released.entry(stretch).or_default().in_group = Some(self.time);
            group.unreleased.push(stretch);
        }
        if scope >= Scope::Agent {
            for stretch in group.unreleased.drain(..) {
                self.released.entry(stretch).or_default().in_agent = Some(self.time);
            }
        }
    }

    pub(crate) fn acquire(&mut self, group: &mut GroupOrder, first_item: u32, scope: Scope) {
        if scope == Scope::Wavefront {
            return self.pass_wavefront_barrier(group, first_item);
        } else if !group.has_met {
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
        (wavefront.stretch, wavefront.floor) = (None, self.stretches.len() as u32);
    }

    /// Notes that all of a group has reached a barrier, and none of it has gone on.
    pub(crate) fn pass_barrier(&self, group: &mut GroupOrder) {
        group.floor = self.stretches.len() as u32;
        for wavefront in group.wavefronts.values_mut() {
            wavefront.stretch = None;
            wavefront.acquired.in_agent = group.acquired_from_agent;
            group.unreleased.append(&mut wavefront.unreleased);
        }
    }

    /// Notes that a group has used the atomic variable or the signal at `address`.
    pub(crate) fn meet_at(&mut self, group: &GroupOrder, address: u64) {
        if !self.may_release {
            return;
        }
        let first = *self.meeting_points.entry(address).or_insert(group.index);
        let roots = [first, group.index].map(|it| self.representative(it));
        // Paths stay short, as all four now lead straight to the older root.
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
