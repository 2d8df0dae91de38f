//! A queue's memory: `hsa_queue_t`, the two indices and the ring buffer.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::{Header, Packet, PacketType, Signal};

/// A smaller queue is rounded up to this many packets.
pub const MIN_QUEUE_SIZE: u32 = 8;

/// The most packets that a queue may hold.
pub const MAX_QUEUE_SIZE: u32 = 1 << 17;

/// `HSA_QUEUE_FEATURE_KERNEL_DISPATCH`.
const KERNEL_DISPATCH_FEATURE: u32 = 1;

/// `hsa_queue_type_t`. The packet processor goes by the slots' headers, and serves both alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Producers {
    /// Any number of threads may add packets at once.
    Multiple = 0,
    /// One thread at a time adds packets, so it may simply store the write index.
    Single = 1,
}

#[derive(Debug, Default)]
#[repr(C, align(64))]
struct Slot([AtomicU32; 16]);

/// Has a pair of cache lines to itself, and the same size on every host.
#[derive(Debug, Default)]
#[repr(C, align(128))]
struct Index(AtomicU64);

/// The memory that producers share with the packet processor. Its address is an `hsa_queue_t *`.
///
/// A producer takes an index from [`Self::write_index`], waits until that is less than
/// [`Self::read_index`] plus [`Self::size`], [writes](Self::write) the packet and stores the index
/// in the [doorbell](Self::doorbell).
#[derive(Debug)]
#[repr(C)]
pub struct Ring {
    producers: Producers,
    features: u32,
    base_address: u64,
    doorbell_handle: u64,
    size: u32,
    reserved: u32,
    id: u64,

    doorbell: Signal,
    slots: Box<[Slot]>,
    write_index: Index,
    read_index: Index,
}

impl Ring {
    /// The offset of the write index, by which kernels find it.
    pub const WRITE_INDEX_OFFSET: usize = std::mem::offset_of!(Self, write_index);
    /// The offset of the read index.
    pub const READ_INDEX_OFFSET: usize = std::mem::offset_of!(Self, read_index);

    /// A ring that the host serves itself, with these `hsa_queue_feature_t` bits.
    ///
    /// # Panics
    /// If `size` is not a power of two.
    pub fn soft(size: u32, producers: Producers, features: u32, doorbell: Signal) -> Self {
        assert!(size.is_power_of_two(), "a ring's size is a power of two");
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let slots: Box<[Slot]> = (0..size).map(|_| Slot::default()).collect();
        slots.iter().for_each(Slot::invalidate);
        Self {
            producers,
            features,
            base_address: slots.as_ptr().expose_provenance() as u64,
            doorbell_handle: doorbell.handle(),
            size,
            reserved: 0,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            doorbell,
            slots,
            write_index: Index::default(),
            read_index: Index::default(),
        }
    }

    pub(crate) fn new(size: u32, producers: Producers) -> Self {
        Self::soft(size, producers, KERNEL_DISPATCH_FEATURE, Signal::new(-1))
    }

    /// A number that no other queue of this process has.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// How many packets it holds, a power of two.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Who may add packets.
    pub fn producers(&self) -> Producers {
        self.producers
    }

    /// The index of the next packet to be reserved. It only grows.
    pub fn write_index(&self) -> &AtomicU64 {
        &self.write_index.0
    }

    /// The index of the first packet whose slot is still in use. It passes a packet when that is
    /// launched, and so before its completion signal changes.
    pub fn read_index(&self) -> u64 {
        self.read_index.0.load(Ordering::Acquire)
    }

    /// Moves the read index of a [soft](Self::soft) ring.
    pub fn set_read_index(&self, index: u64) {
        self.read_index.0.store(index, Ordering::Release);
    }

    /// Any change of this signal wakes the packet processor. Its value does not matter.
    pub fn doorbell(&self) -> &Signal {
        &self.doorbell
    }

    /// Fills the slot of the packet with this index, publishing the header last.
    pub fn write(&self, index: u64, packet: impl Into<Packet>) {
        let Slot(slot) = self.slot(index);
        let Packet(words) = packet.into();
        for (to, &word) in slot.iter().zip(&words).skip(1) {
            to.store(word, Ordering::Relaxed);
        }
        slot[0].store(words[0], Ordering::Release);
    }

    /// The packet with this index, once its producer has published it.
    pub(crate) fn peek(&self, index: u64) -> Option<Packet> {
        let Slot(slot) = self.slot(index);
        match Header(slot[0].load(Ordering::Acquire) as u16).packet_type() {
            PacketType::INVALID | PacketType::VENDOR_SPECIFIC => None,
            _ => Some(Packet(
                slot.each_ref().map(|word| word.load(Ordering::Relaxed)),
            )),
        }
    }

    /// Gives the oldest slots in use back to the producers.
    pub(crate) fn release(&self, indices: Range<u64>) {
        let end = indices.end;
        indices.for_each(|index| self.slot(index).invalidate());
        self.read_index.0.store(end, Ordering::Release);
    }

    fn slot(&self, index: u64) -> &Slot {
        &self.slots[index as usize & (self.slots.len() - 1)]
    }
}

impl Slot {
    fn invalidate(&self) {
        self.0[0].store(PacketType::INVALID.0.into(), Ordering::Relaxed);
    }
}
