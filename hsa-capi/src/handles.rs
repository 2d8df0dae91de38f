//! The objects that C holds handles to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::ffi::Handle;
use crate::status::{Result, Status};

/// The low bits of a handle that number the members of an object, such as its symbols.
const MEMBER_BITS: u32 = 24;

/// The kinds of thing that exist from the start. Their handles lie below all others.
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
        member((self as u64) << MEMBER_BITS, index)
    }

    /// Which of `count` things of this kind a handle stands for.
    pub(crate) fn index(self, handle: Handle, count: usize) -> Option<usize> {
        (0..count).find(|&index| self.handle(index) == handle)
    }
}

/// The handle of an object's `index`th member.
pub(crate) fn member(owner: Handle, index: usize) -> Handle {
    owner + 1 + index as u64
}

/// The object that a member belongs to, and the member's index.
pub(crate) fn owner(member: Handle) -> (Handle, usize) {
    let owner = member >> MEMBER_BITS << MEMBER_BITS;
    (owner, (member - owner).wrapping_sub(1) as usize)
}

/// The living objects of one kind.
pub(crate) struct Table<T> {
    objects: Mutex<BTreeMap<Handle, Arc<T>>>,
    /// The answer to a handle that is not in it.
    unknown: Status,
}

impl<T> Table<T> {
    pub(crate) fn new(unknown: Status) -> Self {
        Self {
            objects: Mutex::default(),
            unknown,
        }
    }

    /// Gives an object a handle that the process has never had, so that stale ones stay stale.
    pub(crate) fn add(&self, object: T) -> Handle {
        static NEXT: AtomicU64 = AtomicU64::new(1 << 8);
        self.add_as(NEXT.fetch_add(1, Ordering::Relaxed) << MEMBER_BITS, object)
    }

    /// For an object whose address is its handle.
    pub(crate) fn add_as(&self, handle: Handle, object: T) -> Handle {
        self.objects.lock().insert(handle, Arc::new(object));
        handle
    }

    pub(crate) fn get(&self, handle: Handle) -> Result<Arc<T>> {
        let found = self.objects.lock().get(&handle).cloned();
        found.ok_or(self.unknown)
    }

    /// Drops an object, outside the lock, as that may wait for a callback.
    pub(crate) fn remove(&self, handle: Handle) -> Result {
        let removed = self.objects.lock().remove(&handle);
        self.unknown.unless(removed.is_some())
    }
}
