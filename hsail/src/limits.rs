//! The sizes beyond which input is refused.

/// The length of HSAIL text or of BRIG, in bytes.
pub(crate) const INPUT_BYTES: usize = 128 << 20;
/// The length of an identifier or of the file name in a `loc`.
pub(crate) const NAME_BYTES: usize = 16 << 10;
/// The formal arguments of one executable; BRIG counts them in 16 bits.
pub(crate) const ARGUMENTS: usize = u16::MAX as usize;
/// The `$c` registers of one executable.
pub(crate) const CONTROL_REGISTERS: u32 = 128;
/// The 32-bit slots that the `$s`, `$d` and `$q` registers of one executable share.
pub(crate) const REGISTER_SLOTS: u32 = 2048;
/// The largest alignment in bytes.
pub(crate) const ALIGNMENT: u32 = 256;

/// How many bytes BRIG may decode to. Entries can share data, so a small file could otherwise
/// ask for a huge module.
pub(crate) fn decoded_bytes(brig_bytes: usize) -> usize {
    brig_bytes
        .saturating_mul(32)
        .saturating_add(16 << 20)
        .min(1 << 30)
}
