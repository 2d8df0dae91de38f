//! AVX-512's mask registers `k1` to `k7`, as a cache of the guest's masks.

use iced_x86::Register::{self, K1};
use nyuzi_isa::Scalar;

/// The scalars that AVX-512's mask registers hold copies of.
#[derive(Default)]
pub(super) struct MaskRegisters {
    held: [Option<Scalar>; 7],
    next: usize,
}

impl MaskRegisters {
    pub(super) fn forget_all(&mut self) {
        self.held = [None; _];
    }

    pub(super) fn forget(&mut self, scalar: Scalar) {
        self.held = self.held.map(|held| held.filter(|&held| held != scalar));
    }

    /// A register that the caller will fill with `scalar`.
    pub(super) fn take(&mut self, scalar: Scalar) -> Register {
        let register = self.borrow();
        self.held[self.next] = Some(scalar);
        register
    }

    /// A register for the caller's own use.
    pub(super) fn borrow(&mut self) -> Register {
        self.next = (self.next + 1) % self.held.len();
        self.held[self.next] = None;
        K1 + self.next as u32
    }

    pub(super) fn find(&self, scalar: Scalar) -> Option<Register> {
        let index = self.held.iter().position(|&held| held == Some(scalar))?;
        Some(K1 + index as u32)
    }
}
