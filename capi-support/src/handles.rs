//! The objects that C holds handles to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use host::Mutex;

/// What stands for an object in C.
pub type Handle = u64;

/// The low bits of a handle that number the members of an object, such as its symbols.
const MEMBER_BITS: u32 = 24;

/// The handle of something that exists from the start: the `index`th of a `kind` from 1 up.
/// These lie below the handles of all tables.
pub fn fixed(kind: u8, index: usize) -> Handle {
    member(u64::from(kind) << MEMBER_BITS, index)
}

/// The handle of an object's `index`th member.
pub fn member(owner: Handle, index: usize) -> Handle {
    owner + 1 + index as u64
}

/// The object that a member belongs to, and the member's index.
pub fn owner(member: Handle) -> (Handle, usize) {
    let owner = member >> MEMBER_BITS << MEMBER_BITS;
    (owner, (member - owner).wrapping_sub(1) as usize)
}

/// The living objects of one kind. `S` is the API's status code.
pub struct Table<T, S> {
    objects: Mutex<BTreeMap<Handle, Arc<T>>>,
    unknown: S,
}

impl<T, S: Copy> Table<T, S> {
    /// An empty one, which answers `unknown` to a handle that is not in it.
    pub fn new(unknown: S) -> Self {
        Self {
            objects: Mutex::default(),
            unknown,
        }
    }

    /// Gives an object a handle that the process has never had, so that stale ones stay stale.
    pub fn add(&self, object: T) -> Handle {
        static NEXT: AtomicU64 = AtomicU64::new(1 << u8::BITS);
        self.add_as(NEXT.fetch_add(1, Ordering::Relaxed) << MEMBER_BITS, object)
    }

    /// For an object whose address is its handle.
    pub fn add_as(&self, handle: Handle, object: T) -> Handle {
        self.objects.lock().insert(handle, Arc::new(object));
        handle
    }

    /// The object with this handle.
    pub fn get(&self, handle: Handle) -> Result<Arc<T>, S> {
        let found = self.objects.lock().get(&handle).cloned();
        found.ok_or(self.unknown)
    }

    /// Drops an object, outside the lock, as that may wait for a callback.
    pub fn remove(&self, handle: Handle) -> Result<(), S> {
        let removed = self.objects.lock().remove(&handle);
        removed.map(drop).ok_or(self.unknown)
    }
}
