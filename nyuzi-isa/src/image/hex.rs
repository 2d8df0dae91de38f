//! Images as Verilog `$readmemh` text: a word's eight digits are its bytes in address order.

use std::fmt::Write;

use super::{Image, Segment};
use crate::{FormatError, Instruction};

impl Image {
    /// Reads a hex image.
    pub fn from_hex(file: &[u8]) -> Result<Self, FormatError> {
        let text = &*crate::text::decode(file);
        let mut image = Self::default();
        let mut rest = text;
        let mut address = 0;
        loop {
            let at = |rest: &str, problem| FormatError::Hex {
                line: text[..text.len() - rest.len()].matches('\n').count() + 1,
                problem,
            };
            rest = skip_blanks(rest).map_err(|rest| at(rest, "the comment never ends".into()))?;
            let Some(first) = rest.chars().next() else {
                return image.unless_empty();
            };
            let ends_word = |c: char| c.is_whitespace() || c == '/';
            let length = rest[first.len_utf8()..].find(ends_word);
            let (word, after) = rest.split_at(length.map_or(rest.len(), |n| n + first.len_utf8()));
            address = image.add_word(address, word).map_err(|e| at(rest, e))?;
            rest = after;
        }
    }

    /// Applies a value or an `@` address, and returns the address of the next value.
    fn add_word(&mut self, address: u64, word: &str) -> Result<u64, String> {
        if let Some(index) = word.strip_prefix('@') {
            return Ok(u64::from(number(index)?) * 4);
        }
        let bytes = number(word)?.to_be_bytes();
        match self.segments.last_mut() {
            _ if address >= 1 << 32 => return Err("the address is beyond 4 GiB".into()),
            Some(segment) if segment.end() == address => segment.bytes.extend(bytes),
            _ => self.segments.push(Segment {
                address: address as u32,
                bytes: bytes.to_vec(),
                zeros: 0,
                is_code: true,
            }),
        }
        Ok(address + 4)
    }

    /// Writes a hex image.
    ///
    /// The hardware starts at address 0, so any other entry is reached by a branch there.
    pub fn to_hex(&self) -> Result<String, FormatError> {
        let bytes = self.segments.iter().map(|s| s.end() - u64::from(s.address));
        if bytes.sum::<u64>() > MAX_BYTES {
            return Err(FormatError::TooLargeForHex);
        }
        let mut words = self.words();
        if self.entry != 0 {
            self.add_reset_branch(&mut words)?;
        }
        let mut text = String::with_capacity(words.len() * 9);
        let mut next = 0;
        for (index, bytes) in words {
            if index - next > LONGEST_FILLED_GAP {
                _ = writeln!(text, "@{index:x}");
            } else {
                text += &"00000000\n".repeat((index - next) as usize);
            }
            _ = writeln!(text, "{:08x}", u32::from_be_bytes(bytes));
            next = index + 1;
        }
        Ok(text)
    }

    /// Every word that a segment touches, with its index, in ascending order.
    fn words(&self) -> Vec<(u32, [u8; 4])> {
        let mut segments: Vec<_> = self.segments.iter().collect();
        segments.sort_by_key(|segment| segment.address);
        let mut words: Vec<(u32, [u8; 4])> = Vec::new();
        for segment in segments {
            for index in u64::from(segment.address / 4)..segment.end().div_ceil(4) {
                if words.last().is_none_or(|last| last.0 < index as u32) {
                    words.push((index as u32, [0; 4]));
                }
            }
        }
        for segment in &self.segments {
            let first = words.partition_point(|word| word.0 < segment.address / 4);
            let places = words[first..].iter_mut().flat_map(|word| &mut word.1);
            let zeros = std::iter::repeat_n(&0, segment.zeros as usize);
            let places = places.skip(segment.address as usize % 4);
            for (place, byte) in places.zip(segment.bytes.iter().chain(zeros)) {
                *place = *byte;
            }
        }
        words
    }

    fn add_reset_branch(&self, words: &mut Vec<(u32, [u8; 4])>) -> Result<(), FormatError> {
        let unreachable = FormatError::UnreachableEntry(self.entry);
        let offset = self.entry as i32;
        let Ok(branch) = Instruction::Branch { offset }.encode() else {
            return Err(unreachable);
        };
        let branch = branch.to_le_bytes();
        match words.first_mut() {
            // LLVM's linker loads the ELF header itself at address 0.
            Some((0, word)) if [branch, [0; 4], object::elf::ELFMAG].contains(word) => {
                *word = branch;
            }
            Some((0, _)) => return Err(unreachable),
            _ => words.insert(0, (0, branch)),
        }
        Ok(())
    }
}

const MAX_BYTES: u64 = 64 << 20;

/// Shorter gaps are written as zero words, as not every loader understands `@`.
const LONGEST_FILLED_GAP: u32 = 1 << 16;

/// The text after any blanks and comments, or the text from a comment that does not end.
fn skip_blanks(mut text: &str) -> Result<&str, &str> {
    loop {
        text = text.trim_start();
        if text.starts_with("//") {
            text = text.split_once('\n').map_or("", |(_, rest)| rest);
        } else if let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").ok_or(text)?.1;
        } else {
            return Ok(text);
        }
    }
}

fn number(word: &str) -> Result<u32, String> {
    let mut digits = word.chars().filter(|&c| c != '_').peekable();
    let value = digits.peek().map(|_| 0).and_then(|zero: u32| {
        digits.try_fold(zero, |value, c| {
            Some(value.checked_mul(16)? | c.to_digit(16)?)
        })
    });
    value.ok_or_else(|| {
        let shown: String = word.chars().take(20).collect();
        format!("{shown:?} is not a 32-bit hexadecimal number")
    })
}
