//! Looking up the host addresses that kernels compute with.

use axi::{IO_BASE, MemoryView};
use nyuzi_isa::convention::{GROUP_APERTURE, PRIVATE_APERTURE};

const REMEMBERED: usize = 8;

/// Host addresses with one high word, and the device addresses that they have.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    host: u64,
    pub(super) device: u32,
    pub(super) bytes: u32,
    /// Whether an offset that stays inside an object stays inside its window.
    pub(super) is_whole: bool,
}

impl Span {
    fn translate(&self, host: u64) -> Option<u32> {
        let offset = host.wrapping_sub(self.host);
        (offset < self.bytes.into()).then(|| self.device + offset as u32)
    }
}

/// Asks the SMMU, and remembers the last answers for as long as the view keeps them true.
pub(crate) struct Translator<'a> {
    pub(super) view: &'a MemoryView<'a>,
    spans: [Span; REMEMBERED],
    oldest: usize,
}

impl<'a> Translator<'a> {
    pub(crate) fn new(view: &'a MemoryView<'a>) -> Self {
        Self {
            view,
            spans: [Span::default(); REMEMBERED],
            oldest: 0,
        }
    }

    /// The device address of `host`, and the span around it.
    pub(super) fn look_up(&mut self, host: u64) -> Option<(u32, Span)> {
        let known = self
            .spans
            .iter()
            .copied()
            .find(|span| span.translate(host).is_some());
        let span = known.or_else(|| self.learn(host))?;
        Some((span.translate(host)?, span))
    }

    fn learn(&mut self, host: u64) -> Option<Span> {
        let floor = host & !u64::from(u32::MAX);
        let span = if matches!((host >> 32) as u32, GROUP_APERTURE | PRIVATE_APERTURE) {
            Span {
                host: floor,
                device: 0,
                bytes: IO_BASE,
                is_whole: true,
            }
        } else {
            let window = self.view.smmu().lookup(host)?.window;
            let first = window.host.max(floor);
            let last = (window.host + u64::from(window.bytes - 1)).min(host | u64::from(u32::MAX));
            Span {
                host: first,
                device: window.device + (first - window.host) as u32,
                bytes: (last - first + 1) as u32,
                is_whole: window.is_whole,
            }
        };
        self.spans[self.oldest] = span;
        self.oldest = (self.oldest + 1) % REMEMBERED;
        Some(span)
    }
}
