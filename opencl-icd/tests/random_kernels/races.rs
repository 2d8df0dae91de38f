//! Which accesses may come between the same two barriers.

/// A way to deal a region's elements out to the work-items of a group, each to exactly one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ownership {
    /// A permutation of the group's work-items, as an expression.
    pub(crate) owner: &'static str,
    /// Whether a work-item's elements are neighbours, rather than a group's size apart.
    pub(crate) is_blocked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    ReadOwn(Ownership),
    WriteOwn(Ownership),
    ReadAny,
    /// By the atomic function of this name, whose operations commute, and whether what it returns
    /// is checked. That check needs every atomic on an address to take part.
    Atomic(&'static str, bool),
    /// By a whole idiom, which has barriers of its own.
    Exclusive,
}

impl Access {
    fn races_with(self, other: Self) -> bool {
        use Access::{Atomic, ReadAny, ReadOwn, WriteOwn};
        match (self, other) {
            (ReadOwn(_) | ReadAny, ReadOwn(_) | ReadAny) => false,
            (ReadOwn(a) | WriteOwn(a), ReadOwn(b) | WriteOwn(b)) => a != b,
            (Atomic(..), Atomic(..)) => self != other,
            _ => true,
        }
    }
}

/// The accesses that may have been made since the last barrier, with their regions.
#[derive(Clone, Default)]
pub(crate) struct Epoch(Vec<(usize, Access)>);

impl Epoch {
    pub(crate) fn allows(&self, region: usize, access: Access) -> bool {
        let mut earlier = self.0.iter().filter(|it| it.0 == region);
        earlier.all(|it| !it.1.races_with(access))
    }

    pub(crate) fn add(&mut self, region: usize, access: Access) {
        self.0.push((region, access));
    }

    /// Where two paths meet.
    pub(crate) fn join(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}
