//! The memory of the machine, as an image fills it.

use nyuzi_isa::convention::SEGMENT_ALIGNMENT;
use nyuzi_isa::{Image, Segment};
use nyuzi_sim::Machine;

use crate::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Memory {
    /// From address 0.
    contents: Vec<u8>,
    /// Where the memory without contents begins. It grows down.
    scratch: u32,
    /// Where the last code ends.
    code_end: u32,
    labels: Vec<(u32, String)>,
}

impl Memory {
    /// Leaves so many zeros at address 0 to the firmware.
    pub(super) fn new(firmware_bytes: u32) -> Self {
        Self {
            contents: vec![0; firmware_bytes as usize],
            scratch: Machine::MEMORY_BYTES,
            code_end: firmware_bytes,
            labels: Vec::new(),
        }
    }

    /// The address after all contents so far.
    pub(super) fn end(&self) -> u32 {
        self.contents.len() as u32
    }

    /// The address of so many zeros. `what` names them in an error.
    pub(super) fn zeros(&mut self, what: &str, bytes: u64, alignment: u32) -> Result<u32> {
        let start = self
            .end()
            .next_multiple_of(alignment.max(SEGMENT_ALIGNMENT));
        self.check_room(what, bytes, start)?;
        self.contents.resize((u64::from(start) + bytes) as usize, 0);
        Ok(start)
    }

    pub(super) fn put(&mut self, what: &str, bytes: &[u8]) -> Result<u32> {
        let start = self.zeros(what, bytes.len() as u64, 1)?;
        self.write(start, bytes);
        Ok(start)
    }

    pub(super) fn put_code(&mut self, image: &[u8], labels: &[(u32, String)]) -> Result<u32> {
        let start = self.put("the code", image)?;
        self.code_end = self.end();
        self.add_labels(start, labels);
        Ok(start)
    }

    pub(super) fn add_labels(&mut self, base: u32, labels: &[(u32, String)]) {
        let moved = labels.iter().map(|(at, name)| (base + at, name.clone()));
        self.labels.extend(moved);
    }

    /// The addresses of `count` segments that begin with any contents.
    pub(super) fn scratch(&mut self, what: &str, count: u32, bytes: u32) -> Result<Vec<u32>> {
        // An odd distance keeps the threads of a core from competing for the same cache sets.
        let distance =
            u64::from(bytes.div_ceil(SEGMENT_ALIGNMENT) | 1) * u64::from(SEGMENT_ALIGNMENT);
        self.check_room(what, distance * u64::from(count), self.end())?;
        let take = |_| {
            self.scratch -= distance as u32;
            self.scratch
        };
        Ok((0..count).map(take).collect())
    }

    fn check_room(&self, what: &str, bytes: u64, start: u32) -> Result<()> {
        let left = self.scratch.saturating_sub(start);
        if start <= self.scratch && bytes <= left.into() {
            return Ok(());
        }
        Err(Error::Export(format!(
            "there is more data than memory: {what} would take {bytes} bytes, and {left} of the {} MiB are left",
            Machine::MEMORY_BYTES >> 20
        )))
    }

    pub(super) fn bytes_at(&mut self, address: u32, length: usize) -> &mut [u8] {
        &mut self.contents[address as usize..][..length]
    }

    pub(super) fn write(&mut self, address: u32, bytes: &[u8]) {
        self.bytes_at(address, bytes.len()).copy_from_slice(bytes);
    }

    pub(super) fn write_words(&mut self, address: u32, words: &[u32]) {
        self.write(address, bytemuck::cast_slice(words));
    }

    /// It has no gap, as upstream's C emulator reads no addresses in a hex file.
    pub(super) fn into_image(mut self) -> Image {
        self.contents
            .resize(self.end().next_multiple_of(4) as usize, 0);
        let data = self.contents.split_off(self.code_end as usize);
        let segment = |address, bytes, is_code| Segment {
            address,
            bytes,
            zeros: 0,
            is_code,
        };
        self.labels.sort();
        Image {
            entry: 0,
            segments: vec![
                segment(0, self.contents, true),
                segment(self.code_end, data, false),
            ],
            labels: self.labels,
        }
    }
}
