//! A summary of the reservations of `load_sync`, which settles the ordinary cases quickly.

use nyuzi_isa::LINE_BYTES;

/// The running thread's reservation, and the lines that others may have reserved.
///
/// Compiled code reads and writes the fields.
#[derive(Clone, Copy)]
pub(crate) struct Reserved {
    /// A bit for each line, modulo 64, that any thread has reserved.
    pub(crate) lines: u64,
    /// The same without the running thread's.
    pub(crate) others: u64,
    /// Where that has reserved a word, or [`Self::NOWHERE`], and what it read there.
    pub(crate) address: u32,
    pub(crate) value: u32,
}

#[inline(always)]
fn line_bit(address: u32) -> u64 {
    1 << (address / LINE_BYTES % u64::BITS)
}

impl Reserved {
    /// No word has this address.
    pub(crate) const NOWHERE: u32 = 1;

    pub(crate) fn by_others(addresses: impl IntoIterator<Item = u32>) -> Self {
        let others = (addresses.into_iter()).fold(0, |lines, address| lines | line_bit(address));
        Self {
            lines: others,
            others,
            address: Self::NOWHERE,
            value: 0,
        }
    }

    /// The address and value of the running thread's reservation.
    pub(crate) fn own(&self) -> Option<(u32, u32)> {
        (self.address != Self::NOWHERE).then_some((self.address, self.value))
    }

    /// Whether a store may have to end a reservation.
    #[inline(always)]
    pub(crate) fn may_hold(&self, address: u32) -> bool {
        self.lines & line_bit(address) != 0
    }

    #[inline(always)]
    pub(crate) fn reserve(&mut self, address: u32, value: u32) {
        self.lines = self.others | line_bit(address);
        self.address = address;
        self.value = value;
    }

    /// Ends the running thread's reservation and gives its value, if it is of this aligned word
    /// and no other thread can have one on the line.
    #[inline(always)]
    pub(crate) fn redeem(&mut self, address: u32) -> Option<u32> {
        if address != self.address || self.others & line_bit(address) != 0 {
            return None;
        }
        self.lines = self.others;
        self.address = Self::NOWHERE;
        Some(self.value)
    }
}
