//! Which wavefront or parked context a hardware thread gets next.
//!
//! One work-group at a time is *open*: it has wavefronts that no context has taken yet. A thread
//! that needs work gets one of those, or else the context that has been ready for longest, or else
//! a new group. A thread whose context yields looks for a new group before a ready context.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use axi::{MapError, Smmu, Survey, WavefrontState};
use nyuzi_isa::LANES;

use super::Dispatch;
use super::grid::{GroupGeometry, Wavefront};
use super::segments::SegmentPool;
use super::whole_groups::item_in_lane;
use crate::semantics::Thread;

/// After this many resumptions in which no wavefront finishes, a new group is let in. The living
/// ones may be going through barriers while they wait for it.
const MAX_FRUITLESS_RESUMPTIONS: u32 = 4096;

/// A work-group that has unfinished wavefronts.
pub(super) struct Group {
    pub(super) geometry: GroupGeometry,
    pub(super) segment: u32,
    exceptions: u32,
    unfinished: u32,
    at_barrier: Vec<usize>,
}

/// A wavefront and the index of its [`Group`].
#[derive(Clone, Copy)]
pub(super) struct Work {
    pub(super) group: usize,
    pub(super) wavefront: Wavefront,
}

#[derive(Clone, Copy)]
struct OpenGroup {
    index: usize,
    /// The flattened id at which its next wavefront begins.
    next_item: u32,
}

pub(super) struct Context {
    /// The lowest address of its stack.
    pub(super) stack: u32,
    entry: u32,
    pub(super) resume_at: u32,
    pub(super) work: Option<Work>,
    /// The lanes of its wavefront or, before it has one, of the one that it was started for.
    pub(super) lanes: u32,
    /// How often it has found that it must go on waiting.
    polls: u64,
}

/// Hands the work-groups that it claims of one dispatch to some hardware threads.
pub(crate) struct Scheduler {
    index: u32,
    /// The groups that it has claimed and not yet admitted.
    batch: Range<u64>,
    /// The flattened and the three-dimensional id of the last group that it admitted.
    last_group: (u64, [u32; 3]),
    open: Option<OpenGroup>,
    groups: Vec<Group>,
    free_groups: Vec<usize>,
    contexts: Vec<Context>,
    free_contexts: Vec<usize>,
    ready: VecDeque<usize>,
    fruitless_resumptions: u32,
    group_segments: SegmentPool,
    stacks: SegmentPool,
    shortage: Option<MapError>,
    wavefronts: u64,
    finished_items: u64,
    waits_begun: u64,
}

impl Scheduler {
    pub(crate) fn new(smmu: &Arc<Smmu>) -> Self {
        Self {
            index: 0,
            batch: 0..0,
            last_group: (0, [0; 3]),
            open: None,
            groups: Vec::new(),
            free_groups: Vec::new(),
            contexts: Vec::new(),
            free_contexts: Vec::new(),
            ready: VecDeque::new(),
            fruitless_resumptions: 0,
            group_segments: SegmentPool::new(Arc::clone(smmu)),
            stacks: SegmentPool::new(Arc::clone(smmu)),
            shortage: None,
            wavefronts: 0,
            finished_items: 0,
            waits_begun: 0,
        }
    }

    /// Forgets its dispatch, to become the `index`th scheduler of another.
    pub(crate) fn reset(&mut self, index: u32) {
        self.index = index;
        self.batch = 0..0;
        self.last_group = (0, [0; 3]);
        self.open = None;
        self.shortage = None;
        self.groups.clear();
        self.free_groups.clear();
        self.contexts.clear();
        self.free_contexts.clear();
        self.ready.clear();
        self.fruitless_resumptions = 0;
        self.wavefronts = 0;
        self.finished_items = 0;
    }

    /// Frees the memory that is too much to keep between dispatches.
    pub(crate) fn trim(&mut self) {
        self.group_segments.trim();
        self.stacks.trim();
    }

    /// How many wavefronts it has handed out.
    pub(crate) fn wavefronts(&self) -> u64 {
        self.wavefronts
    }

    pub(crate) fn finished_items(&self) -> u64 {
        self.finished_items
    }

    /// Why it could not get a stack or a group segment, after which the dispatch cannot go on.
    pub(crate) fn shortage(&self) -> Option<&MapError> {
        self.shortage.as_ref()
    }

    #[inline]
    pub(super) fn context(&self, context: usize) -> &Context {
        &self.contexts[context]
    }

    pub(super) fn context_id(&self, context: usize, dispatch: &Dispatch) -> u32 {
        dispatch.context_id(self.index, context)
    }

    #[inline]
    pub(super) fn group(&self, work: &Work) -> &Group {
        &self.groups[work.group]
    }

    pub(super) fn identify(&self, work: &Work) -> axi::Wavefront {
        let geometry = &self.group(work).geometry;
        axi::Wavefront {
            group_id: geometry.id,
            group_origin: geometry.origin,
            group_size: geometry.extents.map(|extent| extent.size),
            first_item: work.wavefront.flat_id,
        }
    }

    pub(super) fn note_new_wait(&mut self) {
        self.waits_begun += 1;
    }

    pub(super) fn note_poll(&mut self, context: usize) {
        self.contexts[context].polls += 1;
    }

    /// Adds its wavefronts. `thread_of` gives the thread of a context that has one.
    pub(crate) fn report_progress<'t>(
        &self,
        survey: &mut Survey,
        thread_of: impl Fn(usize) -> Option<&'t Thread>,
    ) {
        survey.finished_items += self.finished_items;
        survey.changes += self.wavefronts + self.waits_begun;
        for (index, context) in self.contexts.iter().enumerate() {
            survey.wavefronts.extend(context.work.as_ref().map(|work| {
                let is_at_barrier = self.group(work).at_barrier.contains(&index);
                let thread = thread_of(index);
                let mut wavefront = self.identify(work);
                if let Some(thread) = thread {
                    wavefront.first_item = item_in_lane(&work.wavefront, thread, 0);
                }
                WavefrontState {
                    wavefront,
                    // A context resumes after the call that parked it.
                    address: thread.map_or(context.resume_at.wrapping_sub(4), |it| it.pc),
                    is_at_barrier,
                    waiting_rounds: context.polls,
                }
            }));
        }
    }

    /// The flags of the work-group that `context` works for.
    pub(super) fn exceptions(&mut self, context: usize) -> Option<&mut u32> {
        Some(&mut self.groups[self.contexts[context].work?.group].exceptions)
    }

    pub(super) fn set_resume_address(&mut self, context: usize, address: u32) {
        self.contexts[context].resume_at = address;
    }

    /// Finishes the wavefront of `context` and gives it the next, if that suits it.
    #[inline]
    pub(super) fn next_wavefront(&mut self, context: usize, dispatch: &Dispatch) -> Option<u32> {
        self.finish_wavefront(context);
        if self.open.is_none() && self.ready.is_empty() {
            self.admit_group(dispatch);
        }
        let open = self.open.as_mut()?;
        let context = &mut self.contexts[context];
        let geometry = &self.groups[open.index].geometry;
        let wavefront = geometry.wavefront(open.next_item);
        if dispatch.entry(wavefront.shape) != context.entry {
            return None;
        }
        let group = open.index;
        context.work = Some(Work { group, wavefront });
        context.lanes = wavefront.vector_lanes();
        open.next_item += wavefront.lanes;
        if open.next_item == geometry.items {
            self.open = None;
        }
        self.wavefronts += wavefront.count();
        Some(context.lanes)
    }

    /// Whether the next wavefront to be handed out is the one after `work` in its group.
    #[inline]
    pub(super) fn is_followed_in_order(&self, work: &Work) -> bool {
        let next_item = work.wavefront.flat_id + work.wavefront.lanes;
        (self.open).is_some_and(|open| open.index == work.group && open.next_item == next_item)
    }

    /// How many groups would go whole to the context that has `work`, one after another and each
    /// in the place of the last, if no other asked meanwhile.
    #[inline]
    pub(super) fn groups_to_follow(&self, work: &Work) -> u32 {
        let Group {
            geometry,
            unfinished,
            ..
        } = &self.groups[work.group];
        let index = work.wavefront.flat_id >> geometry.lanes.trailing_zeros();
        let has_the_rest = match self.open {
            Some(_) => self.is_followed_in_order(work),
            None => index + 1 == geometry.wavefronts(),
        };
        let is_alone = *unfinished == geometry.wavefronts() - index && self.ready.is_empty();
        let is_next = self.last_group.1 == geometry.id && self.batch.start == self.last_group.0 + 1;
        if has_the_rest && is_alone && is_next {
            (self.batch.end - self.batch.start) as u32
        } else {
            0
        }
    }

    /// Has the effect of calling [`Self::next_wavefront`] until that gives the `index`th wavefront
    /// of the group `groups` on. All up to there must follow in order, and be alike.
    #[inline]
    pub(super) fn skip_wavefronts(
        &mut self,
        context: usize,
        groups: u32,
        index: u32,
        dispatch: &Dispatch,
    ) {
        let Some(work) = &mut self.contexts[context].work else {
            return;
        };
        let group = &mut self.groups[work.group];
        let per_group = group.geometry.wavefronts();
        let shift = group.geometry.lanes.trailing_zeros();
        let count = groups * per_group + index - (work.wavefront.flat_id >> shift);
        group.unfinished = group.unfinished + groups * per_group - count;
        if groups != 0 {
            let (flat_id, id) = &mut self.last_group;
            dispatch.grid.advance(id, groups.into());
            *flat_id += u64::from(groups);
            self.batch.start += u64::from(groups);
            group.geometry = dispatch.grid.group(*id);
            group.exceptions = 0;
        }
        work.wavefront = group.geometry.wavefront(index << shift);
        let next_item = work.wavefront.flat_id + work.wavefront.lanes;
        self.open = (next_item < group.geometry.items).then_some(OpenGroup {
            index: work.group,
            next_item,
        });
        self.wavefronts += u64::from(count) * work.wavefront.count();
        self.finished_items += u64::from(count * work.wavefront.lanes);
        self.fruitless_resumptions = 0;
    }

    pub(super) fn end(&mut self, context: usize) {
        self.finish_wavefront(context);
        self.free_contexts.push(context);
    }

    pub(super) fn wait_at_barrier(&mut self, context: usize) {
        match self.contexts[context].work {
            Some(work) => {
                self.groups[work.group].at_barrier.push(context);
                self.release_barrier(work.group);
            }
            None => self.ready.push_back(context),
        }
    }

    pub(super) fn yield_context(&mut self, context: usize, dispatch: &Dispatch) {
        self.ready.push_back(context);
        if self.open.is_none() {
            self.admit_group(dispatch);
        }
    }

    pub(super) fn has_waiting_work(&self, dispatch: &Dispatch) -> bool {
        let more_groups = !self.batch.is_empty() || dispatch.has_unclaimed_groups();
        self.open.is_some() || !self.ready.is_empty() || more_groups && self.has_room(dispatch)
    }

    /// About how many threads it could give work to now; 0 only if none.
    pub(super) fn demand(&self, dispatch: &Dispatch) -> u64 {
        let open = self.open.map_or(0, |open| {
            let items = self.groups[open.index].geometry.items - open.next_item;
            items.div_ceil(dispatch.grid.lanes.max(LANES as u32))
        });
        let room =
            self.free_groups.len() + dispatch.group_limit().saturating_sub(self.groups.len());
        let groups =
            (self.batch.end - self.batch.start + dispatch.unclaimed_groups()).min(room as u64);
        let admissible = groups * u64::from(dispatch.grid.wavefronts_per_group());
        u64::from(open) + self.ready.len() as u64 + admissible
    }

    /// A context for a thread that has none, and the address at which it goes on.
    pub(super) fn assign(&mut self, dispatch: &Dispatch) -> Option<(usize, u32)> {
        if self.open.is_none()
            && (self.ready.is_empty() || self.fruitless_resumptions >= MAX_FRUITLESS_RESUMPTIONS)
        {
            self.fruitless_resumptions = 0;
            self.admit_group(dispatch);
        }
        if let Some(open) = self.open {
            let wavefront = self.groups[open.index].geometry.wavefront(open.next_item);
            return self.start_context(wavefront, dispatch);
        }
        let context = self.ready.pop_front()?;
        self.fruitless_resumptions += 1;
        Some((context, self.contexts[context].resume_at))
    }

    fn start_context(&mut self, wavefront: Wavefront, dispatch: &Dispatch) -> Option<(usize, u32)> {
        let entry = dispatch.entry(wavefront.shape);
        let fresh = |stack| Context {
            stack,
            entry,
            resume_at: entry,
            work: None,
            lanes: wavefront.vector_lanes(),
            polls: 0,
        };
        if let Some(index) = self.free_contexts.pop() {
            self.contexts[index] = fresh(self.contexts[index].stack);
            return Some((index, entry));
        }
        let index = self.contexts.len();
        let stack = self.stacks.provide(index, dispatch.stack_bytes);
        self.contexts.push(fresh(
            stack.map_err(|error| self.shortage = Some(error)).ok()?,
        ));
        Some((index, entry))
    }

    #[inline]
    pub(super) fn finish_wavefront(&mut self, context: usize) {
        let Some(work) = self.contexts[context].work.take() else {
            return;
        };
        self.finished_items += u64::from(work.wavefront.lanes);
        self.fruitless_resumptions = 0;
        let group = &mut self.groups[work.group];
        group.unfinished -= 1;
        if group.unfinished == 0 {
            self.free_groups.push(work.group);
        } else if !group.at_barrier.is_empty() {
            self.release_barrier(work.group);
        }
    }

    fn release_barrier(&mut self, group: usize) {
        let group = &mut self.groups[group];
        if group.at_barrier.len() == group.unfinished as usize {
            self.ready.extend(group.at_barrier.drain(..));
        }
    }

    fn has_room(&self, dispatch: &Dispatch) -> bool {
        !self.free_groups.is_empty() || self.groups.len() < dispatch.group_limit()
    }

    /// Opens the next group, if there is one and room for it.
    #[inline]
    fn admit_group(&mut self, dispatch: &Dispatch) -> Option<()> {
        if !self.has_room(dispatch) {
            return None;
        }
        if self.batch.is_empty() {
            self.batch = dispatch.claim()?;
        }
        let index = self
            .free_groups
            .pop()
            .or_else(|| self.add_group(dispatch))?;
        let flat_id = self.batch.next()?;
        let (last_flat_id, id) = &mut self.last_group;
        dispatch.grid.advance(id, flat_id - *last_flat_id);
        *last_flat_id = flat_id;
        let geometry = dispatch.grid.group(*id);
        let group = &mut self.groups[index];
        group.geometry = geometry;
        group.unfinished = geometry.wavefronts();
        group.exceptions = 0;
        self.open = Some(OpenGroup {
            index,
            next_item: 0,
        });
        Some(())
    }

    #[cold]
    fn add_group(&mut self, dispatch: &Dispatch) -> Option<usize> {
        let index = self.groups.len();
        let segment = match dispatch.group_bytes {
            0 => Ok(0),
            bytes => self.group_segments.provide(index, bytes),
        };
        self.groups.push(Group {
            geometry: GroupGeometry::default(),
            segment: segment.map_err(|error| self.shortage = Some(error)).ok()?,
            exceptions: 0,
            unfinished: 0,
            at_barrier: Vec::new(),
        });
        Some(index)
    }
}
