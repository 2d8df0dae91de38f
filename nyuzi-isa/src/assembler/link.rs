//! Lays the sections out and completes the fixups.

use super::expression::Scope;
use super::program::{Contents, Fixup, Program, Source, Symbol, TEXT};
use super::{MAX_IMAGE_BYTES, MAX_NESTING, Mistakes, Parsed};
use crate::{Image, Instruction, Segment};

const ENTRY: &str = "_start";

/// The size of the pages that Nyuzi's TLBs map.
const PAGE_BYTES: u64 = 4096;

impl Program {
    /// Notes the mistakes of single statements, and fails if the program as a whole does not fit.
    pub(super) fn link(
        mut self,
        link_address: Option<u32>,
        mistakes: &mut Mistakes,
    ) -> Result<Image, String> {
        let start = link_address.unwrap_or(0);
        let alignment = self.sections[TEXT].alignment;
        if !start.is_multiple_of(alignment) {
            return Err(format!(
                "the link address {start:#x} is not a multiple of {alignment}, as `.text` needs"
            ));
        }
        let needs_reset_branch = start == 0 && self.needs_reset_branch();
        let first_address = if needs_reset_branch { 4 } else { start };
        let data_alignment = if link_address.is_some() {
            PAGE_BYTES
        } else {
            1
        };
        self.lay_out(first_address.into(), data_alignment)?;
        self.resolve_symbols(mistakes);
        for fixup in std::mem::take(&mut self.fixups) {
            mistakes.note(self.complete(&fixup));
        }
        let entry = self
            .value_of(ENTRY)
            .map_or(start, |entry| entry.offset as u32);
        let reset = Instruction::Branch {
            offset: entry as i32,
        };
        let reset = reset.encode().ok().filter(|_| needs_reset_branch);
        let reset = reset.map(|word| Segment {
            bytes: word.to_le_bytes().to_vec(),
            is_code: true,
            ..Segment::default()
        });
        Ok(Image {
            entry,
            labels: self.labels(),
            segments: reset.into_iter().chain(self.into_segments()).collect(),
        })
    }

    /// The hardware starts at address 0. A program that has `_start` elsewhere gets a branch there,
    /// unless it begins with a branch of its own or places things with `.org`.
    fn needs_reset_branch(&self) -> bool {
        let begins_with_branch = self.fixups.iter().any(|fixup| {
            (fixup.section, fixup.offset) == (TEXT, 0)
                && matches!(&fixup.source, Source::Instruction(written) if written.is_jump())
        });
        let starts_elsewhere = self
            .value_of(ENTRY)
            .is_some_and(|entry| (entry.section, entry.offset) != (Some(TEXT), 0));
        starts_elsewhere && !begins_with_branch && !self.sections[TEXT].has_origin
    }

    /// Gives each section its address. The first writable one goes to a multiple of `data_alignment`.
    fn lay_out(&mut self, start: u64, mut data_alignment: u64) -> Result<(), &'static str> {
        let mut sections: Vec<_> = self.sections.iter_mut().collect();
        sections.sort_by_key(|section| section.contents);
        let mut address = start;
        for section in sections {
            if section.contents >= Contents::Data {
                address = address.next_multiple_of(std::mem::replace(&mut data_alignment, 1));
            }
            address = address.next_multiple_of(section.alignment.into());
            section.address = Some(address as u32);
            address += section.bytes.len() as u64;
            if address > 1 << 32 {
                return Err(
                    "from this link address, the image runs past the end of the address space",
                );
            }
            if address - start > MAX_IMAGE_BYTES {
                return Err("with its sections aligned, the image is beyond the limit of 64 MiB");
            }
        }
        Ok(())
    }

    /// Gives values to the symbols that were set in terms of later ones.
    fn resolve_symbols(&mut self, mistakes: &mut Mistakes) {
        let mut pending = Vec::new();
        for (name, symbol) in &self.symbols {
            if let Symbol::Deferred(expression) = symbol {
                pending.push((name.clone(), expression.clone()));
            }
        }
        pending.sort_by_key(|(_, expression)| expression.span);
        for _ in 0..MAX_NESTING {
            pending.retain(|(name, expression)| match expression.evaluate(self) {
                Ok(value) => {
                    self.symbols.insert(name.clone(), Symbol::Set(value));
                    false
                }
                Err(_) => true,
            });
        }
        for (_, expression) in pending {
            mistakes.note(expression.evaluate(self));
        }
    }

    fn complete(&mut self, fixup: &Fixup) -> Parsed {
        let value = match &fixup.source {
            Source::Number(expression) => expression.sized(fixup.bytes, self)? as u64,
            Source::Instruction(written) => {
                let address = self.sections[fixup.section].address.unwrap_or(0);
                written.encode(address + fixup.offset as u32, self)?
            }
        };
        self.sections[fixup.section].bytes[fixup.offset..][..fixup.bytes]
            .copy_from_slice(&value.to_le_bytes()[..fixup.bytes]);
        Ok(())
    }

    fn labels(&self) -> Vec<(u32, String)> {
        let mut labels = Vec::new();
        for (name, symbol) in &self.symbols {
            let is_local = name.starts_with(".L") || name.contains(':');
            if let Symbol::Label(value) = symbol
                && !is_local
            {
                labels.push((self.locate(*value).offset as u32, name.clone()));
            }
        }
        labels.sort();
        labels
    }

    fn into_segments(mut self) -> impl Iterator<Item = Segment> {
        self.sections.retain(|section| !section.bytes.is_empty());
        self.sections.sort_by_key(|section| section.address);
        self.sections.into_iter().map(|section| {
            let (zeros, bytes) = match section.contents {
                Contents::Zeros => (section.bytes.len() as u32, Vec::new()),
                _ => (0, section.bytes),
            };
            Segment {
                address: section.address.unwrap_or(0),
                bytes,
                zeros,
                is_code: section.contents == Contents::Code,
            }
        })
    }
}
