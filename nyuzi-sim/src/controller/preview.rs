//! What a context would read of its next wavefronts, so that an engine need not ask for each.

use nyuzi_isa::LANES;
use nyuzi_isa::convention::Shape;
use nyuzi_isa::convention::register::*;

use super::grid::GroupGeometry;
use super::{Dispatch, Port};

/// A part of each register from [`ABSOLUTE_ID`] up to [`NEXT_WAVEFRONT`].
pub(crate) type WavefrontRegisters = [u32; (NEXT_WAVEFRONT - ABSOLUTE_ID) as usize / 4];

/// Consecutive wavefronts of one work-group, or of several that are alike. A register reads as the
/// sum of the group's part and the wavefront's.
#[derive(Default)]
pub(crate) struct Preview {
    pub(crate) group: WavefrontRegisters,
    /// What [`NEXT_WAVEFRONT`] reads as, for all of them.
    pub(crate) lane_mask: u32,
    /// The index of the context's wavefront within its group.
    pub(crate) present: usize,
    /// How many whole groups follow, and what each adds to the part of the one before.
    pub(crate) further_groups: u32,
    pub(crate) group_step: WavefrontRegisters,
    /// The index of the first wavefront that is not covered.
    end: usize,
    /// What `table` and `run_ends` depend on. Most groups are like the one before.
    layout: Layout,
    /// Every wavefront of the group.
    table: Vec<WavefrontRegisters>,
    /// For each of those, the first later one that has other lanes or another entry.
    run_ends: Vec<usize>,
}

#[derive(Default, PartialEq)]
struct Layout {
    size: [u32; 3],
    lanes: u32,
    is_aligned: bool,
    entries: [u32; 3],
}

#[inline(always)]
fn put<const N: usize>(registers: &mut WavefrontRegisters, offset: u32, values: [u32; N]) {
    registers[(offset - ABSOLUTE_ID) as usize / 4..][..N].copy_from_slice(&values);
}

impl Preview {
    /// A group's wavefronts, up to the last one that the context can have.
    #[inline]
    pub(crate) fn wavefronts(&self) -> &[WavefrontRegisters] {
        &self.table[..self.end]
    }

    #[cold]
    fn tabulate(&mut self, geometry: &GroupGeometry, dispatch: &Dispatch) {
        let count = geometry.wavefronts() as usize;
        let lanes = dispatch.grid.lanes;
        self.table.resize(count, WavefrontRegisters::default());
        self.run_ends.resize(count, 0);
        let mut kind_of_run = None;
        let mut run_end = count;
        for index in (0..count).rev() {
            let wavefront = geometry.wavefront(index as u32 * lanes);
            let registers = &mut self.table[index];
            put(registers, ABSOLUTE_ID, wavefront.local_id);
            put(registers, LOCAL_ID, wavefront.local_id);
            put(registers, FLAT_ID, [wavefront.flat_id]);
            let kind = Some((wavefront.lanes, dispatch.entry(wavefront.shape)));
            if kind != kind_of_run {
                kind_of_run = kind;
                run_end = index + 1;
            }
            self.run_ends[index] = run_end;
        }
    }
}

impl Port<'_, '_> {
    /// Fills in `preview` if the thread has a wavefront. It holds until the next access.
    #[inline]
    pub(crate) fn fill_preview(&self, preview: &mut Preview) -> Option<()> {
        let work = self.work()?;
        let lanes = self.dispatch.grid.lanes;
        let group = self.scheduler.group(work);
        let geometry = &group.geometry;
        let [x, y, z] = group.geometry.extents;
        let layout = Layout {
            size: [x.size, y.size, z.size],
            lanes,
            is_aligned: geometry.origin[0].is_multiple_of(LANES as u32),
            entries: self.dispatch.kernel.entries,
        };
        let registers = &mut preview.group;
        put(registers, ABSOLUTE_ID, geometry.origin);
        put(registers, GROUP_ID, geometry.id);
        put(registers, CURRENT_GROUP_SIZE, layout.size);
        put(registers, ROW_RECIPROCAL, [x.reciprocal, y.reciprocal]);
        put(registers, GROUP_SEGMENT, [group.segment]);
        if layout != preview.layout {
            preview.layout = layout;
            preview.tabulate(geometry, self.dispatch);
        }
        let index = (work.wavefront.flat_id >> lanes.trailing_zeros()) as usize;
        preview.lane_mask = (1 << work.wavefront.vector_lanes()) - 1;
        preview.present = index;
        preview.end = if self.scheduler.is_followed_in_order(work) {
            preview.run_ends[index]
        } else {
            index + 1
        };
        preview.further_groups = 0;
        if preview.run_ends[0] == preview.table.len() {
            self.add_further_groups(preview, geometry, self.scheduler.groups_to_follow(work));
        }
        Some(())
    }

    /// Adds as many of the next `groups` as lie in one line with this one, and are like it.
    #[inline]
    fn add_further_groups(&self, preview: &mut Preview, geometry: &GroupGeometry, groups: u32) {
        let (axis, alike) = self.dispatch.grid.line_after(geometry.id);
        let size = geometry.extents[axis].size;
        preview.further_groups = groups.min(alike);
        preview.group_step = WavefrontRegisters::default();
        put(
            &mut preview.group_step,
            ABSOLUTE_ID + axis as u32 * 4,
            [size],
        );
        put(&mut preview.group_step, GROUP_ID + axis as u32 * 4, [1]);
        let [aligned, row] = [Shape::AlignedRow, Shape::Row].map(|it| self.dispatch.entry(it));
        if axis == 0 && !size.is_multiple_of(LANES as u32) && aligned != row {
            let is_aligned =
                |step: u32| (geometry.origin[0] + step * size).is_multiple_of(LANES as u32);
            let change =
                (1..=preview.further_groups).find(|&step| is_aligned(step) != is_aligned(0));
            preview.further_groups = change.map_or(preview.further_groups, |step| step - 1);
        }
    }

    /// Has the effect of reading [`NEXT_WAVEFRONT`] until it gives a wavefront of the last preview:
    /// the one with this index, so many groups on.
    #[inline]
    pub(crate) fn skip_wavefronts(&mut self, groups: u32, index: u32) {
        if let Some(context) = self.state.context {
            (self.scheduler).skip_wavefronts(context, groups, index, self.dispatch);
        }
    }
}
