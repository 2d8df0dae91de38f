//! From machine code to text that assembles to the same bytes.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use crate::code_object::{CodeObject, Kernel};
use crate::instruction::register_named;
use crate::{CustomOpcode, Image, Instruction, Kind, Scalar};

impl Image {
    /// Assembly text that gives the same memory, with addresses and instruction words in comments.
    pub fn disassemble(&self) -> String {
        self.disassemble_with(&[])
    }

    /// As [`Self::disassemble`], for a core that has these instructions too.
    pub fn disassemble_with(&self, custom_opcodes: &[CustomOpcode]) -> String {
        let mut segments: Vec<_> = self.segments.iter().collect();
        segments.sort_by_key(|segment| segment.address);
        let mut listing = Listing {
            custom_opcodes,
            ..Listing::default()
        };
        listing.name(self.entry, "_start");
        for (address, name) in &self.labels {
            listing.name(*address, name);
        }
        for segment in segments.iter().filter(|segment| segment.is_code) {
            listing.code.push((segment.address, &segment.bytes));
        }
        listing.name_branch_targets();
        for segment in segments {
            let address = u64::from(segment.address);
            listing.statement(format_args!(".org {address:#x}"));
            listing.contents(address, &segment.bytes, segment.is_code);
            listing.zeros(address + segment.bytes.len() as u64, segment.end());
        }
        listing.text
    }
}

impl CodeObject {
    /// Assembly text that gives the same image, with its kernels and source lines in comments.
    pub fn disassemble(&self) -> String {
        let metadata = &self.metadata;
        let code_offset = self.image.len().min(metadata.code_offset as usize);
        let (constants, code) = self.image.split_at(code_offset);
        let mut listing = Listing {
            custom_opcodes: &metadata.custom_opcodes,
            ..Listing::default()
        };
        for kernel in &metadata.kernels {
            let name = &kernel.symbol.name;
            listing.remark(kernel.code.start, signature(kernel));
            listing.remark(kernel.code.start, memory_use(kernel));
            listing.name(kernel.code.start, name);
            listing.name(kernel.descriptor_offset, &format!("{name}.descriptor"));
        }
        for variable in &metadata.variables {
            let name = &variable.symbol.name;
            listing.name(variable.slot_offset, &format!("{name}.slot"));
        }
        for (offset, name) in &metadata.labels {
            listing.name(*offset, name);
        }
        let map = &metadata.source_map;
        for &(offset, line) in &metadata.lines {
            let trace = map.trace(map.position_at(offset));
            match line {
                0 => listing.remark(offset, "no HSAIL line".into()),
                _ if trace.is_informative() => listing.remark(offset, trace.to_string()),
                _ => listing.remark(offset, format!("HSAIL line {line}")),
            }
        }
        listing.code.push((code_offset as u32, code));
        listing.name_branch_targets();
        listing.statement(format_args!(".org 0"));
        listing.contents(0, constants, false);
        listing.contents(code_offset as u64, code, true);
        listing.text
    }
}

fn signature(kernel: &Kernel) -> String {
    let arguments = kernel.arguments.iter();
    let arguments = arguments.map(|argument| format!("{} {}", argument.type_name, argument.name));
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    format!("kernel {}({arguments})", kernel.symbol.name)
}

fn memory_use(kernel: &Kernel) -> String {
    format!(
        "bytes: {} of arguments, {} of group memory, {} of private memory",
        kernel.kernarg_bytes, kernel.group_bytes, kernel.private_bytes
    )
}

/// What stands before the contents of an address.
#[derive(Default)]
struct Heading {
    labels: Vec<String>,
    remarks: Vec<String>,
}

#[derive(Default)]
struct Listing<'a> {
    text: String,
    /// The address and bytes of each run of instructions, in ascending order.
    code: Vec<(u32, &'a [u8])>,
    headings: BTreeMap<u64, Heading>,
    names: HashSet<String>,
    custom_opcodes: &'a [CustomOpcode],
}

impl Listing<'_> {
    /// Adds a label, changed as far as the assembler needs.
    fn name(&mut self, address: u32, name: &str) {
        let keep = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
        let mut name = name.replace(['&', '%', '@'], "").replace(|c| !keep(c), "_");
        let is_number = name.starts_with(|c: char| c.is_ascii_digit());
        if is_number || matches!(&*name, "" | "." | "hi" | "lo") || is_reserved(&name) {
            name.insert(0, '_');
        }
        let labels = &mut self.headings.entry(address.into()).or_default().labels;
        if labels.contains(&name) {
            return;
        }
        while !self.names.insert(name.clone()) {
            _ = write!(name, ".{address:x}");
        }
        labels.push(name);
    }

    fn remark(&mut self, address: u32, remark: String) {
        let remarks = &mut self.headings.entry(address.into()).or_default().remarks;
        remarks.push(remark.replace(char::is_control, " "));
    }

    /// The label of an instruction. Labels elsewhere may never be printed.
    fn label(&self, address: u32) -> Option<&String> {
        let labels = &self.headings.get(&address.into())?.labels;
        labels.first().filter(|_| self.is_instruction(address))
    }

    fn is_instruction(&self, address: u32) -> bool {
        let before = &self.code[..self.code.partition_point(|run| run.0 <= address)];
        let holds = |&(start, bytes): &(u32, &[u8])| ((address - start) as usize) < bytes.len();
        before.last().is_some_and(holds)
    }

    fn name_branch_targets(&mut self) {
        for (start, bytes) in self.code.clone() {
            let skipped = start.wrapping_neg() % 4;
            let (words, _) = bytes.get(skipped as usize..).unwrap_or(&[]).as_chunks();
            for (index, word) in words.iter().enumerate() {
                let address = start + skipped + index as u32 * 4;
                if let Some(offset) = Instruction::decode(u32::from_le_bytes(*word)).branch_offset()
                    && let target = address.wrapping_add_signed(offset)
                    && self.is_instruction(target)
                    && self.label(target).is_none()
                {
                    self.name(target, &format!(".L{target:x}"));
                }
            }
        }
    }

    fn statement(&mut self, statement: std::fmt::Arguments) {
        _ = writeln!(self.text, "    {statement}");
    }

    /// Prints what stands before `address`, and returns the bytes up to the next heading or `end`.
    fn heading(&mut self, address: u64, end: u64) -> usize {
        if let Some(Heading { labels, remarks }) = self.headings.get(&address) {
            if labels.iter().any(|label| !label.starts_with(".L")) {
                self.text.push('\n');
            }
            for label in labels {
                _ = writeln!(self.text, "{label}:");
            }
            for remark in remarks {
                _ = writeln!(self.text, "    # {remark}");
            }
        }
        let next = self.headings.range(address + 1..end).next();
        (next.map_or(end, |(next, _)| *next) - address) as usize
    }

    fn zeros(&mut self, mut address: u64, end: u64) {
        while address < end {
            let bytes = self.heading(address, end);
            self.statement(format_args!(".zero {bytes}"));
            address += bytes as u64;
        }
    }

    fn contents(&mut self, mut address: u64, mut bytes: &[u8], is_code: bool) {
        while !bytes.is_empty() {
            let piece = &bytes[..self.heading(address, address + bytes.len() as u64)];
            let zeros = piece.iter().take_while(|&&byte| byte == 0).count() / 4 * 4;
            let length = match piece.first_chunk() {
                _ if zeros >= SHORTEST_ZERO_RUN => {
                    self.statement(format_args!(".zero {zeros}"));
                    zeros
                }
                _ if !is_code && address.is_multiple_of(ROW as u64) && piece.len() >= ROW => {
                    self.row(address, &piece[..ROW]);
                    ROW
                }
                Some(word) if address.is_multiple_of(4) => {
                    self.word(address as u32, u32::from_le_bytes(*word), is_code);
                    4
                }
                _ => {
                    self.statement(format_args!(".byte {:#04x}", piece[0]));
                    1
                }
            };
            address += length as u64;
            bytes = &bytes[length..];
        }
    }

    fn row(&mut self, address: u64, bytes: &[u8]) {
        let word = |word: &[u8; 4]| format!("{:#010x}", u32::from_le_bytes(*word));
        let words: Vec<_> = bytes.as_chunks().0.iter().map(word).collect();
        self.statement(format_args!(".long {}  # {address:6x}", words.join(", ")));
    }

    fn word(&mut self, address: u32, word: u32, is_code: bool) {
        let instruction = Instruction::decode(word);
        let mut text = instruction.to_string();
        let mut comment = format!("{address:6x}");
        if is_code && let Some(custom) = CustomOpcode::print(self.custom_opcodes, word) {
            text = custom;
            _ = write!(comment, "  {word:08x}");
        } else if is_code && instruction.encode() == Ok(word) && text_is_complete(instruction) {
            if let Some(offset) = instruction.branch_offset()
                && let Some(label) = self.label(address.wrapping_add_signed(offset))
            {
                text.replace_range(text.find('.').unwrap_or(0).., label);
            }
            _ = write!(comment, "  {word:08x}");
        } else {
            if is_code && !matches!(instruction, Instruction::Illegal(_)) {
                _ = write!(comment, "  acts as {text}");
            }
            text = format!(".long {word:#010x}");
        }
        self.statement(format_args!("{text:40}# {comment}"));
    }
}

/// The bytes of data in one line.
const ROW: usize = 16;

const SHORTEST_ZERO_RUN: usize = 16;

/// Whether the assembler would take the name for something else.
fn is_reserved(name: &str) -> bool {
    register_named(name).is_some() || name.starts_with('.') && !name.starts_with(".L")
}

/// Whether the fields that the text leaves out hold what the assembler would put there.
fn text_is_complete(instruction: Instruction) -> bool {
    match instruction {
        Instruction::Arithmetic {
            opcode,
            dest,
            a,
            b,
            mask,
        } if opcode.kind() == Kind::Unary => a == Instruction::unread_source(opcode, dest, b, mask),
        Instruction::Cache {
            operation,
            address,
            offset,
            entry,
        } => match operation.operand_count() {
            0 => (address, offset, entry) == (Scalar(0), 0, Scalar(0)),
            1 => entry == Scalar(0),
            _ => true,
        },
        Instruction::Illegal(_) => false,
        _ => true,
    }
}
