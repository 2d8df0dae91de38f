//! Typed memory that host and agents share.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use axi::Allocation;
use bytemuck::Pod;
use checker::Checker;

/// An array in shared memory. It begins on a page.
///
/// A kernel with a wild address can write to any buffer of its runtime, whether it was given that
/// buffer or not. So the host never gets a reference to the elements: it copies them in and out.
///
/// A dispatch keeps its buffers alive. While its [`Dispatch`](crate::Dispatch) is in use, the borrow
/// checker keeps the host from writing to them, and from reading those passed as `&mut`.
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    checker: Option<Arc<Checker>>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(allocation: Arc<Allocation>, checker: Option<Arc<Checker>>) -> Self {
        const { assert!(size_of::<T>() > 0, "a buffer's elements need a size") };
        Self {
            allocation,
            checker,
            element: PhantomData,
        }
    }

    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        &self.allocation
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.allocation.bytes() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of all elements.
    pub fn to_vec(&self) -> Vec<T> {
        let mut values = bytemuck::zeroed_vec(self.len());
        self.read(0, &mut values);
        values
    }

    /// A copy of one element, if there is one at this index.
    pub fn get(&self, index: usize) -> Option<T> {
        (index < self.len()).then(|| {
            let mut value = [T::zeroed()];
            self.read(index, &mut value);
            value[0]
        })
    }

    /// Copies elements out, from index `first` on.
    ///
    /// # Panics
    /// If they do not all lie within the buffer.
    #[track_caller]
    pub fn read(&self, first: usize, target: &mut [T]) {
        let offset = self.offset(first, target.len());
        if let Some(checker) = &self.checker {
            let start = self.host_address() + offset as u64;
            checker.host_reads(start..start + size_of_val(target) as u64);
        }
        self.allocation
            .read(offset, bytemuck::cast_slice_mut(target));
    }

    /// Copies elements in, from index `first` on.
    ///
    /// # Panics
    /// If they do not all lie within the buffer.
    #[track_caller]
    pub fn write(&mut self, first: usize, values: &[T]) {
        let offset = self.offset(first, values.len());
        self.allocation.write(offset, bytemuck::cast_slice(values));
    }

    /// Sets every element.
    pub fn fill(&mut self, value: T) {
        let chunk = vec![value; self.len().min(4096)];
        for first in (0..self.len()).step_by(4096) {
            self.write(first, &chunk[..chunk.len().min(self.len() - first)]);
        }
    }

    /// The same memory as as many whole elements of another type as fit.
    pub fn cast<U: Pod>(self) -> Buffer<U> {
        Buffer::new(self.allocation, self.checker)
    }

    /// The address by which large-model kernels know it, for pointers stored in memory.
    pub fn host_address(&self) -> u64 {
        self.allocation.host_address()
    }

    /// The address by which small-model kernels know it.
    pub fn device_address(&self) -> u32 {
        self.allocation.device_address()
    }

    #[track_caller]
    pub(crate) fn offset(&self, first: usize, count: usize) -> usize {
        let length = self.len();
        assert!(
            first <= length && count <= length - first,
            "{count} elements at index {first} do not fit a buffer of {length}"
        );
        first * size_of::<T>()
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(formatter, "Buffer<{element}>[{}]", self.len())
    }
}
