//! The reservations of `load_sync`.
//!
//! They are exact among the hardware threads of one host thread. Stores from elsewhere are noticed
//! by their effect: `store_sync` fails if the reserved word has changed.

use nyuzi_isa::LINE_BYTES;

use crate::semantics::Reserved;

#[derive(Clone, Copy)]
pub(super) struct Reservation {
    pub(super) thread: u32,
    pub(super) address: u32,
    /// What `load_sync` read.
    pub(super) value: u32,
}

impl Reservation {
    fn covers(&self, address: u32) -> bool {
        self.address / LINE_BYTES == address / LINE_BYTES
    }
}

/// The living reservations, at most one for each hardware thread.
#[derive(Default)]
pub(crate) struct Reservations(Vec<Reservation>);

impl Reservations {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn make(&mut self, reservation: Reservation) {
        self.0.retain(|old| old.thread != reservation.thread);
        self.0.push(reservation);
    }

    pub(super) fn find(&self, thread: u32, address: u32) -> Option<Reservation> {
        self.0
            .iter()
            .copied()
            .find(|held| held.thread == thread && held.covers(address))
    }

    /// Ends those on the line of a store.
    pub(super) fn end(&mut self, address: u32) {
        self.0.retain(|held| !held.covers(address));
    }

    /// What `thread` needs to know of them while no other runs.
    pub(super) fn summarise(&self, thread: u32) -> Reserved {
        let others = self.0.iter().filter(|held| held.thread != thread);
        let mut reserved = Reserved::by_others(others.map(|held| held.address));
        if let Some(own) = self.0.iter().find(|held| held.thread == thread) {
            reserved.reserve(own.address, own.value);
        }
        reserved
    }

    /// Takes over what `thread` has made of its summary.
    pub(super) fn update(&mut self, thread: u32, reserved: &Reserved) {
        match reserved.own() {
            Some((address, value)) => self.make(Reservation {
                thread,
                address,
                value,
            }),
            None => self.0.retain(|held| held.thread != thread),
        }
    }
}
