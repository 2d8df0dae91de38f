//! The machine code of one version of a kernel, or of a routine, before it has an address.

use std::fmt;

use nyuzi_isa::Instruction;
use nyuzi_isa::convention::FaultSite;

use super::calling::Convention;
use crate::ir::{Location, Routine, spell};

/// Other code that an object jumps to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reference {
    /// The version of the kernel that assumes less.
    Fallback,
    Routine(Routine),
}

/// Offsets are in bytes from its entry, which is its first word.
#[derive(Default)]
pub(crate) struct Object {
    pub(super) words: Vec<u32>,
    /// The branches and calls whose words are still to be filled in.
    pub(super) relocations: Vec<(u32, Reference)>,
    pub(crate) sites: Vec<FaultSite>,
    /// Where the source location changes.
    pub(crate) locations: Vec<(u32, Location)>,
    pub(crate) convention: Convention,
    pub(crate) parks: bool,
    /// Whether it parks other than at barriers.
    pub(crate) yields: bool,
    pub(crate) has_barriers: bool,
}

impl Object {
    pub(crate) fn bytes(&self) -> u32 {
        4 * self.words.len() as u32
    }

    /// Its words, if it lies at `base` and `resolve` tells where the other code does.
    pub(crate) fn relocated(
        &self,
        base: u32,
        resolve: impl Fn(Reference) -> u32,
    ) -> Result<Vec<u32>, String> {
        let mut words = self.words.clone();
        for &(position, reference) in &self.relocations {
            let offset = resolve(reference).wrapping_sub(base + position) as i32;
            words[position as usize / 4] = encode_branch(match reference {
                Reference::Fallback => Instruction::Branch { offset },
                Reference::Routine(_) => Instruction::Call { offset },
            })?;
        }
        Ok(words)
    }
}

pub(super) fn encode_branch(instruction: Instruction) -> Result<u32, String> {
    let too_far = |_| "its code is longer than the 64 MiB that a branch can span".to_owned();
    instruction.encode().map_err(too_far)
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut relocations = self.relocations.iter().peekable();
        for (offset, &word) in (0..).step_by(4).zip(&self.words) {
            write!(f, "{offset:6}: ")?;
            match relocations.next_if(|(position, _)| *position == offset) {
                Some((_, Reference::Fallback)) => writeln!(f, "b fallback")?,
                Some((_, Reference::Routine(routine))) => writeln!(f, "call {}", spell(*routine))?,
                None => writeln!(f, "{}", Instruction::decode(word))?,
            }
        }
        Ok(())
    }
}
