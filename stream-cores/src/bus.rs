//! A core's way to memory: data through the SMMU, and time through the interconnect.

use std::ops::Range;
use std::sync::Arc;

use axi::unstable::Pins;
use axi::{
    Address, Burst, Clock, Counters, Fault, FaultKind, Interconnect, MasterPort, MemoryPort,
    MemoryView, PAGE_BYTES, Smmu, Time, Window,
};

/// What a system gives an accelerator to plug into.
#[derive(Clone)]
#[non_exhaustive]
pub struct Socket {
    /// The system's memory.
    pub smmu: Arc<Smmu>,
    /// The system's bus, in timed mode.
    pub interconnect: Option<Interconnect>,
}

impl Socket {
    /// A socket with these fields.
    pub fn new(smmu: Arc<Smmu>, interconnect: Option<Interconnect>) -> Self {
        Self { smmu, interconnect }
    }
}

/// Gives a task its ports.
#[derive(Debug)]
pub struct Bus<'a> {
    pub(crate) interconnect: Option<&'a Interconnect>,
    pub(crate) clock: Clock,
    /// When the task's cycle 0 begins.
    pub(crate) start: Time,
}

impl Bus<'_> {
    /// An AXI4 master port with beats of `data_bytes`, a power of two, or of the bus's width if that
    /// is less. Without `outstanding`, it has as many transactions under way as the platform says.
    pub fn port(&self, data_bytes: u32, outstanding: Option<u32>) -> Port {
        let Some(interconnect) = self.interconnect else {
            return Port(Link::Untimed {
                data_bytes: data_bytes.max(1),
                ready: 0,
            });
        };
        let mut port = interconnect.port_with(self.clock, data_bytes, outstanding);
        port.resume(0, self.start);
        Port(Link::Timed(Box::new(port)))
    }
}

/// An AXI4 master port. In fast mode its bursts are complete at once.
#[derive(Debug)]
pub struct Port(Link);

#[derive(Debug)]
enum Link {
    Timed(Box<MasterPort>),
    /// It still counts beats, so that a slice of cycles bounds the work.
    Untimed {
        data_bytes: u32,
        ready: u64,
    },
}

impl Port {
    /// The first cycle in which it takes another burst without holding that back.
    pub fn ready(&self) -> u64 {
        match &self.0 {
            Link::Timed(port) => port.ready(),
            Link::Untimed { ready, .. } => *ready,
        }
    }

    fn transfer(&mut self, cycle: u64, burst: Burst) -> u64 {
        match &mut self.0 {
            Link::Timed(port) => port.transfer(cycle, burst),
            Link::Untimed { data_bytes, ready } => {
                *ready = cycle.max(*ready) + u64::from(burst.bytes.div_ceil(*data_bytes));
                cycle
            }
        }
    }
}

/// Memory by host address, for one slice of a task's work.
pub struct Memory<'a> {
    view: MemoryView<'a>,
    pins: Pins,
    counters: &'a mut Counters,
    last_window: Option<Window>,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(smmu: &'a Smmu, counters: &'a mut Counters) -> Self {
        Self {
            view: smmu.view(),
            pins: Pins::new(smmu),
            counters,
            last_window: None,
        }
    }

    /// Asks for bytes in `cycle`, and tells the cycle in which the last of them arrives. On one
    /// port, `cycle` must never decrease.
    pub fn read(
        &mut self,
        port: &mut Port,
        cycle: u64,
        address: u64,
        target: &mut [u8],
    ) -> Result<u64, Fault> {
        let mut done = cycle;
        for (host, part) in pages(address, target.len()) {
            let (device, bytes) = (self.translate(host), part.len() as u32);
            let device = device
                .filter(|&device| self.view.read(device, &mut target[part]).is_ok())
                .ok_or_else(|| fault("load from unmapped memory", host))?;
            self.counters.bytes_read += u64::from(bytes);
            done = port.transfer(cycle, Burst::read(device, bytes));
        }
        Ok(done)
    }

    /// Offers bytes in `cycle`, and tells the cycle in which memory has acknowledged them all.
    pub fn write(
        &mut self,
        port: &mut Port,
        cycle: u64,
        address: u64,
        source: &[u8],
    ) -> Result<u64, Fault> {
        let mut done = cycle;
        for (host, part) in pages(address, source.len()) {
            let (device, bytes) = (self.translate(host), part.len() as u32);
            let device = device
                .filter(|&device| self.view.write(device, &source[part]).is_ok())
                .ok_or_else(|| fault("store to unmapped or read-only memory", host))?;
            self.counters.bytes_written += u64::from(bytes);
            done = port.transfer(cycle, Burst::write(device, bytes));
        }
        Ok(done)
    }

    fn translate(&mut self, host: u64) -> Option<u32> {
        let holds = |window: &Window| host.wrapping_sub(window.host) < u64::from(window.bytes);
        let look_up = || Some(self.pins.lookup(host)?.window);
        let window = self.last_window.filter(holds).or_else(look_up)?;
        self.last_window = Some(window);
        Some(window.device + (host - window.host) as u32)
    }
}

/// The address of each page's share of some bytes, and that share's place among them.
fn pages(address: u64, bytes: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let host = address.wrapping_add(done as u64);
        let room = PAGE_BYTES as usize - (host % u64::from(PAGE_BYTES)) as usize;
        let part = done..bytes.min(done + room);
        done = part.end;
        (!part.is_empty()).then_some((host, part))
    })
}

fn fault(cause: &str, host: u64) -> Fault {
    let mut fault = Fault::new(FaultKind::Memory, cause);
    fault.address = Some(Address::Host(host));
    fault
}

pub(crate) fn little_endian(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
