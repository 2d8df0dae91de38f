//! The controller as the timed processor's I/O bus sees it.

use axi::{TIMESTAMP_HERTZ, Time, UnmapWatch};
use nyuzi_isa::convention::register::{ACQUIRE, ATOMIC, BASE, CLOCK, EXIT, PROBE_LANES, RELEASE};

use super::link::Link;
use crate::controller::{ThreadAllocator, Translator};
use crate::semantics::Board;
use crate::timed::{Device, IoAccess, Reply};

const TICK: Time = Time::from_nanoseconds(1e9 / TIMESTAMP_HERTZ as f64);

pub(super) struct Registers<'a, 'view> {
    pub(super) allocator: &'a mut ThreadAllocator,
    pub(super) translator: &'a mut Translator<'view>,
    pub(super) link: &'a Link,
    pub(super) unmapped: &'a UnmapWatch,
    /// Reads that need the flush controller or the bus, in their order.
    pub(super) held: &'a mut Vec<IoAccess>,
    /// Whether threads are to be enabled or disabled, a command may have ended, or lines are stale.
    pub(super) has_news: bool,
}

impl Registers<'_, '_> {
    fn read(&mut self, cycle: u64, access: IoAccess) -> Reply {
        let thread = access.thread as usize;
        let address = access.address;
        match address.wrapping_sub(BASE) {
            CLOCK => {
                let ticks = self.link.time_of(cycle).picoseconds() / TICK.picoseconds();
                let port = self.allocator.port(thread, self.translator);
                port.map(|mut port| port.low_word(ticks)).into()
            }
            RELEASE | ACQUIRE | ATOMIC..PROBE_LANES => {
                self.held.push(access);
                Reply::Held
            }
            offset => {
                let enabled = self.allocator.enabled();
                let value = self.allocator.read(thread, address, cycle, self.translator);
                self.has_news |= offset == EXIT || self.allocator.enabled() != enabled;
                // A new window or stack may have the addresses of a window that was closed for it.
                self.has_news |= self.unmapped.has_news();
                value.into()
            }
        }
    }
}

impl Device for Registers<'_, '_> {
    fn access(&mut self, cycle: u64, access: IoAccess) -> Reply {
        let Some(value) = access.written else {
            return self.read(cycle, access);
        };
        let port = self.allocator.port(access.thread as usize, self.translator);
        let outcome = port.and_then(|mut port| port.write(access.address, value));
        outcome.map(|()| 0).into()
    }

    #[inline]
    fn lanes(&self, thread: u32) -> u32 {
        self.allocator.lanes(thread as usize)
    }

    #[inline]
    fn deadline(&self) -> u64 {
        if self.has_news { 0 } else { u64::MAX }
    }
}
