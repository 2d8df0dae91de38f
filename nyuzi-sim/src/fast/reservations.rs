//! The reservations of `load_sync`.
//!
//! They are exact among the hardware threads of one host thread. Stores from elsewhere are noticed
//! by their effect: `store_sync` fails if the reserved word has changed.

use nyuzi_isa::LINE_BYTES;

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

/// Tells quickly that a line is not reserved.
#[derive(Clone, Copy)]
pub(super) struct LineFilter(u64);

impl LineFilter {
    #[inline(always)]
    fn index(address: u32) -> u32 {
        address / LINE_BYTES % u64::BITS
    }

    /// A bit for each line, modulo 64.
    pub(super) fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub(super) fn may_hold(self, address: u32) -> bool {
        self.0 >> Self::index(address) & 1 != 0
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

    pub(super) fn filter(&self) -> LineFilter {
        LineFilter(
            self.0
                .iter()
                .fold(0, |bits, held| bits | 1 << LineFilter::index(held.address)),
        )
    }
}
