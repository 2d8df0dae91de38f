//! Looking up the host addresses that kernels compute with.

use axi::unstable::Miss;
use axi::{IO_BASE, MemoryView, Window};
use nyuzi_isa::convention::{GROUP_APERTURE, PRIVATE_APERTURE};

use super::Dispatch;

const REMEMBERED: usize = 8;

/// Host addresses with one high word, and the device addresses that they have.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    host: u64,
    pub(super) device: u32,
    pub(super) bytes: u32,
    /// Whether an offset that stays inside an object stays inside its window.
    is_whole: bool,
}

impl Span {
    /// The group or private aperture, if `host` lies in one.
    fn aperture(host: u64) -> Option<Self> {
        matches!((host >> 32) as u32, GROUP_APERTURE | PRIVATE_APERTURE).then_some(Self {
            host: host & !u64::from(u32::MAX),
            device: 0,
            bytes: IO_BASE,
            is_whole: true,
        })
    }

    /// The part of a window that shares the high word of `host`.
    fn around(host: u64, window: Window) -> Self {
        let first = window.host.max(host & !u64::from(u32::MAX));
        let last = (window.host + u64::from(window.bytes - 1)).min(host | u64::from(u32::MAX));
        Self {
            host: first,
            device: window.device + (first - window.host) as u32,
            bytes: (last - first + 1) as u32,
            is_whole: window.is_whole,
        }
    }

    pub(super) fn translate(&self, host: u64) -> Option<u32> {
        let offset = host.wrapping_sub(self.host);
        (offset < self.bytes.into()).then(|| self.device + offset as u32)
    }
}

/// Asks the SMMU, and remembers the last answers for as long as the view keeps them true.
pub(crate) struct Translator<'a> {
    pub(crate) view: &'a MemoryView<'a>,
    /// Each with the slot of the dispatch that has pinned it.
    spans: [(u32, Span); REMEMBERED],
    oldest: usize,
}

impl<'a> Translator<'a> {
    pub(crate) fn new(view: &'a MemoryView<'a>) -> Self {
        Self {
            view,
            spans: [(0, Span::default()); REMEMBERED],
            oldest: 0,
        }
    }

    /// The span around `host`, for one access.
    pub(super) fn look_up(&mut self, host: u64, dispatch: &Dispatch) -> Option<Span> {
        if let Some(span) = self.recall(host, dispatch).or_else(|| Span::aperture(host)) {
            return Some(span);
        }
        let window = dispatch.pins().lookup(host)?.window;
        Some(self.remember(Span::around(host, window), dispatch))
    }

    /// The span around `host`, if its window has all of the object there.
    pub(super) fn look_up_whole(&mut self, host: u64, dispatch: &Dispatch) -> Option<Span> {
        let known = self.recall(host, dispatch).filter(|span| span.is_whole);
        if let Some(span) = known.or_else(|| Span::aperture(host)) {
            return Some(span);
        }
        let mut found = dispatch.pins().lookup_whole(host);
        if found == Err(Miss::NoRoom) {
            dispatch.claim_address_space(self.view);
            found = dispatch.pins().lookup_whole(host);
        }
        Some(self.remember(Span::around(host, found.ok()?.window), dispatch))
    }

    fn recall(&self, host: u64, dispatch: &Dispatch) -> Option<Span> {
        let is_it = |(slot, span): &&(u32, Span)| {
            span.translate(host).is_some() && *slot == dispatch.slot()
        };
        self.spans.iter().find(is_it).map(|&(_, span)| span)
    }

    fn remember(&mut self, span: Span, dispatch: &Dispatch) -> Span {
        self.spans[self.oldest] = (dispatch.slot(), span);
        self.oldest = (self.oldest + 1) % REMEMBERED;
        span
    }
}
