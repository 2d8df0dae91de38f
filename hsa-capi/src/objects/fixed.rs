//! The things that exist from the start.

use crate::ffi::Handle;

#[derive(Clone, Copy)]
pub(crate) enum Fixed {
    Agent = 1,
    Region,
    Isa,
    Cache,
    Wavefront,
}

impl Fixed {
    pub(crate) fn handle(self, index: usize) -> Handle {
        capi_support::handles::fixed(self as u8, index)
    }

    /// Which of `count` things of this kind a handle stands for.
    pub(crate) fn index(self, handle: Handle, count: usize) -> Option<usize> {
        (0..count).find(|&index| self.handle(index) == handle)
    }
}
