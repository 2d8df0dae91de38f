//! What lies outside a core. Addresses are physical and aligned; `None` means that nothing answers.

use nyuzi_isa::CacheOperation;

use super::Lanes;

/// Memory, as one hardware thread sees it.
pub(crate) trait Memory {
    /// Whether stores leave the core later, and are counted then.
    const BUFFERS_STORES: bool = false;

    fn fetch(&mut self, address: u32) -> Option<u32>;
    /// Reads 1, 2 or 4 bytes.
    fn load(&mut self, address: u32, bytes: u32) -> Option<u32>;
    /// Writes 1, 2 or 4 bytes.
    fn store(&mut self, address: u32, bytes: u32, value: u32) -> Option<()>;
    fn load_block(&mut self, address: u32) -> Option<Lanes>;
    fn store_block(&mut self, address: u32, lanes: &Lanes, mask: u16) -> Option<()>;
    /// Reads a word and reserves its line.
    fn load_sync(&mut self, address: u32) -> Option<u32>;
    /// Writes a word if its line is still reserved, and tells whether it was.
    fn store_sync(&mut self, address: u32, value: u32) -> Option<bool>;
    /// Serves `dinvalidate`, `dflush`, `iinvalidate` or `membar`.
    fn maintain(&mut self, operation: CacheOperation, address: u32);
}

/// The I/O bus and the wires that run between the cores and their surroundings.
pub(crate) trait Board {
    fn read(&mut self, address: u32) -> Option<u32>;
    fn write(&mut self, address: u32, value: u32) -> Option<()>;

    /// The interrupt lines that are high.
    fn interrupt_lines(&self) -> u16 {
        0
    }

    /// Stops or restarts the threads of a bitmap.
    fn enable_threads(&mut self, _threads: u32, _enabled: bool) {}
}
