//! Memory that the program, its kernels and the driver's workers all use, and so nobody borrows.
#![allow(
    unsafe_code,
    reason = "commands follow C's pointers after their call has returned"
)]

use std::ops::Range;
use std::ptr;

use bytemuck::{Pod, Zeroable};
use capi_support::memory::Block;

use crate::cl::CL_INVALID_VALUE;
use crate::status::{Result, ensure};

/// A `void *`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Pointer(usize);

/// Bytes that stay valid for as long as it is used. For the program's memory OpenCL demands that of
/// the program. For a block, whoever holds the span holds the block's owner too.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: usize,
    bytes: usize,
}

impl Pointer {
    pub(crate) fn is_null(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn address(self) -> u64 {
        self.0 as u64
    }

    /// As many bytes as the program says are at its parameter `name`.
    pub(crate) fn span(self, bytes: usize, name: &str) -> Result<Span> {
        let end = self.0.checked_add(bytes);
        ensure!(!self.is_null(), CL_INVALID_VALUE, "`{name}` is null");
        ensure!(
            end.is_some_and(|it| it <= isize::MAX as usize),
            CL_INVALID_VALUE,
            "{bytes} bytes at `{name}` reach beyond all memory"
        );
        Ok(Span {
            start: self.0,
            bytes,
        })
    }
}

impl Span {
    /// A block that was allocated with so many bytes.
    pub(crate) fn of_block(block: &Block, bytes: usize) -> Self {
        Self {
            start: block.address() as usize,
            bytes,
        }
    }

    pub(crate) fn start(self) -> Pointer {
        Pointer(self.start)
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    pub(crate) fn addresses(self) -> Range<u64> {
        self.start as u64..(self.start + self.bytes) as u64
    }

    /// Fails unless the part lies inside. The span is that of the parameter `name`.
    pub(crate) fn part(self, offset: usize, bytes: usize, name: &str) -> Result<Self> {
        ensure!(
            offset <= self.bytes && bytes <= self.bytes - offset,
            CL_INVALID_VALUE,
            "{bytes} bytes at offset {offset} do not fit the {} bytes of `{name}`",
            self.bytes
        );
        Ok(Self {
            start: self.start + offset,
            bytes,
        })
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start < other.start + other.bytes && other.start < self.start + self.bytes
    }

    fn raw(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start)
    }

    pub(crate) fn to_vec(self) -> Vec<u8> {
        let mut copy = vec![0; self.bytes];
        // SAFETY: the span is valid, and the vector is new and as long.
        unsafe { ptr::copy_nonoverlapping(self.raw(), copy.as_mut_ptr(), self.bytes) };
        copy
    }

    pub(crate) fn write(self, contents: &[u8]) {
        assert_eq!(contents.len(), self.bytes);
        // SAFETY: the span is valid, and as long as the slice.
        unsafe { ptr::copy(contents.as_ptr(), self.raw(), self.bytes) };
    }

    pub(crate) fn copy_from(self, source: Self) {
        assert_eq!(source.bytes, self.bytes);
        // SAFETY: both spans are valid and equally long, and `copy` lets them overlap.
        unsafe { ptr::copy(source.raw(), self.raw(), self.bytes) };
    }

    /// Repeats a pattern whose size divides the span's.
    pub(crate) fn fill(self, pattern: &[u8]) {
        const CHUNK_BYTES: usize = 16 << 10;
        let chunk = pattern.repeat(self.bytes.min(CHUNK_BYTES).div_ceil(pattern.len()).max(1));
        for offset in (0..self.bytes).step_by(chunk.len()) {
            let bytes = chunk.len().min(self.bytes - offset);
            let start = self.start + offset;
            Self { start, bytes }.write(&chunk[..bytes]);
        }
    }
}
