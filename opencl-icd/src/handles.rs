//! The pointers by which a program knows objects, and their reference counts.
//!
//! The loader reads the dispatch table's address through a handle before the driver sees it. So a
//! handle points to a header that is never freed, and the driver only ever looks its address up.

use std::any::Any;
use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::{Arc, Weak};

use bytemuck::{Pod, Zeroable};
use host::{Mutex, PerProcess};
use rustc_hash::FxHashMap;

use crate::dispatch::{TABLE, Table};
use crate::status::{Result, Status};

/// A handle stays stale until so many more objects have gone. Reuse keeps memory flat.
const QUARANTINE: usize = 1 << 14;

/// A `cl_context`, `cl_mem` or the like.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

/// An object's own handle, which becomes stale when the object is dropped.
pub(crate) struct Identity(Handle);

/// What a program retains and releases.
pub(crate) trait Object: Any + Send + Sync + Sized {
    /// The answer to a handle that is not one of these.
    const INVALID: Status;
    /// What one is called, with its article.
    const KIND: &str;

    fn identity(&self) -> &Identity;

    fn handle(&self) -> Handle {
        self.identity().0
    }

    /// The number of the program's references.
    fn references(&self) -> u32 {
        let registry = REGISTRY.get().lock();
        let entry = registry.entries.get(&self.handle());
        entry.map_or(0, |it| it.references)
    }
}

/// The child of a `fork` starts with none, so it finds its parent's handles stale.
static REGISTRY: PerProcess<Mutex<Registry>> = PerProcess::new();

/// No object may be dropped while this is locked.
#[derive(Default)]
struct Registry {
    entries: FxHashMap<Handle, Entry>,
    stale: VecDeque<Handle>,
}

struct Entry {
    /// Other objects and commands may keep it alive, and its handle valid, after its last release.
    object: Weak<dyn Any + Send + Sync>,
    kind: &'static str,
    references: u32,
    /// There while the program has references.
    retained: Option<Arc<dyn Any + Send + Sync>>,
}

impl Handle {
    /// One that points to a new header.
    pub(crate) fn allocate() -> Self {
        let header: &'static &Table = Box::leak(Box::new(&TABLE));
        Self(std::ptr::from_ref(header).expose_provenance())
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The object that the parameter `name` stands for.
    pub(crate) fn get<T: Object>(self, name: impl Display) -> Result<Arc<T>> {
        let registry = REGISTRY.get().lock();
        let object = registry
            .entries
            .get(&self)
            .and_then(|it| it.object.upgrade());
        drop(registry);
        let object = object.and_then(|it| it.downcast().ok());
        object.ok_or_else(|| {
            let (found, wanted) = (self.description(), T::KIND);
            T::INVALID.because(format_args!("`{name}` must be {wanted}, but is {found}"))
        })
    }

    /// All the objects that a list stands for.
    pub(crate) fn get_all<T: Object>(handles: &[Self], name: &str) -> Result<Vec<Arc<T>>> {
        let get = |(index, handle): (usize, &Self)| handle.get(format_args!("{name}[{index}]"));
        handles.iter().enumerate().map(get).collect()
    }

    /// What it is, for a program that has taken it for something else.
    pub(crate) fn description(self) -> &'static str {
        if self.is_null() {
            return "null";
        }
        let registry = REGISTRY.get().lock();
        match registry.entries.get(&self) {
            Some(entry) if entry.object.strong_count() > 0 => entry.kind,
            _ => "a released or unknown handle",
        }
    }
}

impl Identity {
    pub(crate) fn new() -> Self {
        let mut registry = REGISTRY.get().lock();
        let is_full = registry.stale.len() > QUARANTINE;
        let reused = registry.stale.pop_front_if(|_| is_full);
        Self(reused.unwrap_or_else(Handle::allocate))
    }
}

impl Drop for Identity {
    fn drop(&mut self) {
        let mut registry = REGISTRY.get().lock();
        registry.entries.remove(&self.0);
        registry.stale.push_back(self.0);
    }
}

/// Gives the program another reference to an object, which may be its first.
pub(crate) fn retain<T: Object>(object: &Arc<T>) -> Handle {
    let mut registry = REGISTRY.get().lock();
    let entry = registry.entries.entry(object.handle()).or_insert(Entry {
        object: Arc::<T>::downgrade(object),
        kind: T::KIND,
        references: 0,
        retained: None,
    });
    entry.references = entry.references.saturating_add(1);
    entry.retained = Some(Arc::<T>::clone(object));
    object.handle()
}

/// Takes one of the program's references away.
pub(crate) fn release<T: Object>(object: &Arc<T>) -> Result {
    let mut registry = REGISTRY.get().lock();
    let entry = registry.entries.get_mut(&object.handle());
    let Some(entry) = entry.filter(|it| it.references > 0) else {
        let kind = T::KIND;
        return Err(T::INVALID.because(format_args!(
            "{kind} is released more often than it was retained"
        )));
    };
    entry.references -= 1;
    if entry.references == 0 {
        // The caller's reference outlives the lock.
        entry.retained = None;
    }
    Ok(())
}
