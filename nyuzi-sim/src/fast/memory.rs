//! Guest memory without caches. Other host threads share it, so it is reached only through
//! atomics and the host's own instructions.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, fence};

use axi::{MemoryView, Permissions};
use nyuzi_isa::{CacheOperation, LINE_BYTES};

use super::reservations::{Reservation, Reservations};
use super::simd::Simd;
use crate::semantics::alu::Portable;
use crate::semantics::{Lanes, Memory};

/// A checked pointer to an aligned piece of guest memory, which may be read or, if `WRITABLE`, written.
#[derive(Clone, Copy)]
pub(super) struct GuestPointer<'a, const WRITABLE: bool> {
    pointer: NonNull<u8>,
    bytes: u32,
    view: PhantomData<&'a ()>,
}

impl<'a, const WRITABLE: bool> GuestPointer<'a, WRITABLE> {
    /// `bytes` is 1, 2, 4 or the size of a line.
    #[inline(always)]
    fn find(
        view: &'a MemoryView<'_>,
        address: u32,
        bytes: u32,
        access: Permissions,
    ) -> Option<Self> {
        if !matches!(bytes, 1 | 2 | 4 | LINE_BYTES) || address & (bytes - 1) != 0 {
            return None;
        }
        let pointer = view.translate(address, access)?;
        Some(Self {
            pointer,
            bytes,
            view: PhantomData,
        })
    }

    #[inline(always)]
    fn line(self) -> NonNull<Lanes> {
        assert_eq!(self.bytes, LINE_BYTES);
        self.pointer.cast()
    }
}

impl<'a> GuestPointer<'a, false> {
    #[inline(always)]
    pub(super) fn to_load(view: &'a MemoryView<'_>, address: u32, bytes: u32) -> Option<Self> {
        Self::find(view, address, bytes, Permissions::READ)
    }

    #[inline(always)]
    pub(super) fn to_fetch(view: &'a MemoryView<'_>, address: u32) -> Option<Self> {
        Self::find(view, address, 4, Permissions::EXECUTE)
    }

    #[inline(always)]
    pub(super) fn load(self) -> u32 {
        // SAFETY: the bytes are aligned and mapped while the view lives. Relaxed loads of a word
        // or less are allowed on read-only pages.
        unsafe {
            match self.bytes {
                1 => self
                    .pointer
                    .cast::<AtomicU8>()
                    .as_ref()
                    .load(Relaxed)
                    .into(),
                2 => self
                    .pointer
                    .cast::<AtomicU16>()
                    .as_ref()
                    .load(Relaxed)
                    .into(),
                _ => self.pointer.cast::<AtomicU32>().as_ref().load(Relaxed),
            }
        }
    }

    #[inline(always)]
    pub(super) fn load_line(self, simd: impl Simd) -> Lanes {
        // SAFETY: the line is aligned, readable and mapped while the view lives.
        unsafe { simd.load_line(self.line()) }
    }
}

impl<'a> GuestPointer<'a, true> {
    #[inline(always)]
    pub(super) fn to_store(view: &'a MemoryView<'_>, address: u32, bytes: u32) -> Option<Self> {
        Self::find(view, address, bytes, Permissions::WRITE)
    }

    /// Releases, as a thread's stores become visible in order.
    #[inline(always)]
    pub(super) fn store(self, value: u32) {
        // SAFETY: the bytes are aligned, writable and mapped while the view lives.
        unsafe {
            match self.bytes {
                1 => self
                    .pointer
                    .cast::<AtomicU8>()
                    .as_ref()
                    .store(value as u8, Release),
                2 => self
                    .pointer
                    .cast::<AtomicU16>()
                    .as_ref()
                    .store(value as u16, Release),
                _ => self
                    .pointer
                    .cast::<AtomicU32>()
                    .as_ref()
                    .store(value, Release),
            }
        }
    }

    #[inline(always)]
    pub(super) fn store_line(self, simd: impl Simd, lanes: &Lanes, mask: u16) {
        // SAFETY: the line is aligned, writable and mapped while the view lives.
        unsafe { simd.store_line(self.line(), lanes, mask) }
    }
}

/// Memory for one hardware thread and one instruction.
pub(super) struct FlatMemory<'a> {
    view: &'a MemoryView<'a>,
    reservations: &'a mut Reservations,
    thread: u32,
    code_was_invalidated: bool,
}

impl<'a> FlatMemory<'a> {
    pub(super) fn new(
        view: &'a MemoryView<'a>,
        reservations: &'a mut Reservations,
        thread: u32,
    ) -> Self {
        Self {
            view,
            reservations,
            thread,
            code_was_invalidated: false,
        }
    }

    pub(super) fn code_was_invalidated(&self) -> bool {
        self.code_was_invalidated
    }
}

impl Memory for FlatMemory<'_> {
    fn fetch(&mut self, address: u32) -> Option<u32> {
        Some(GuestPointer::to_fetch(self.view, address)?.load())
    }

    fn load(&mut self, address: u32, bytes: u32) -> Option<u32> {
        Some(GuestPointer::to_load(self.view, address, bytes)?.load())
    }

    fn store(&mut self, address: u32, bytes: u32, value: u32) -> Option<()> {
        GuestPointer::to_store(self.view, address, bytes)?.store(value);
        self.reservations.end(address);
        Some(())
    }

    fn load_block(&mut self, address: u32) -> Option<Lanes> {
        Some(GuestPointer::to_load(self.view, address, LINE_BYTES)?.load_line(Portable))
    }

    fn store_block(&mut self, address: u32, lanes: &Lanes, mask: u16) -> Option<()> {
        GuestPointer::to_store(self.view, address, LINE_BYTES)?.store_line(Portable, lanes, mask);
        self.reservations.end(address);
        Some(())
    }

    fn load_sync(&mut self, address: u32) -> Option<u32> {
        let value = self.load(address, 4)?;
        fence(Acquire);
        self.reservations.make(Reservation {
            thread: self.thread,
            address,
            value,
        });
        Some(value)
    }

    fn store_sync(&mut self, address: u32, value: u32) -> Option<bool> {
        let word = self.view.word(address)?;
        let Some(reserved) = self.reservations.find(self.thread, address) else {
            return Some(false);
        };
        // Either this store ends the line's reservations, or one from elsewhere has.
        self.reservations.end(address);
        if reserved.address == address {
            return Some(
                word.compare_exchange(reserved.value, value, AcqRel, Acquire)
                    .is_ok(),
            );
        }
        let unchanged = self.load(reserved.address, 4)? == reserved.value;
        if unchanged {
            word.store(value, Release);
        }
        Some(unchanged)
    }

    fn maintain(&mut self, operation: CacheOperation, _address: u32) {
        match operation {
            CacheOperation::IInvalidate => self.code_was_invalidated = true,
            CacheOperation::Membar => fence(SeqCst),
            _ => {}
        }
    }
}
