//! The I/O that blocks and compiled code do without a step.

use nyuzi_isa::LANES;

use crate::controller::Preview;

/// The controller's registers, which kernels use too often to leave a block for each access.
///
/// An access that gives `None` has had no effect, and is repeated on the [`Board`](crate::semantics::Board).
pub(crate) trait InlineIo {
    fn read_inline(&mut self, _address: u32) -> Option<Answer> {
        None
    }

    fn write_inline(&mut self, _address: u32, _value: u32) -> Option<()> {
        None
    }

    /// Describes the thread's wavefront and those that it would get next, if it has one.
    fn preview(&mut self, _preview: &mut Preview) -> Option<()> {
        None
    }

    /// Has the effect of asking for the last preview's wavefronts, up to one that is `groups` on.
    fn skip_to(&mut self, _groups: u32, _wavefront: u32) {}

    /// How many lanes the thread's wavefront has.
    fn lanes(&self) -> u32 {
        LANES as u32
    }
}

/// What an inline read gives.
pub(crate) struct Answer {
    pub(crate) value: u32,
    /// [`InlineIo::lanes`] after the read.
    pub(crate) lanes: u32,
}
