//! The timestamp that the host and the accelerators share.

use std::sync::LazyLock;
use std::time::Instant;

/// How often [`timestamp`] advances in a second.
pub const TIMESTAMP_HERTZ: u64 = 100_000_000;

/// The host's time, counted from the first call.
pub fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 / (1_000_000_000 / TIMESTAMP_HERTZ)
}
