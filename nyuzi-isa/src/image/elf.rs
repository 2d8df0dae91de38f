//! Images as ELF executables.

use object::LittleEndian as LE;
use object::elf::{ET_EXEC, PF_X, PT_LOAD, ProgramHeader32, SHT_SYMTAB};
use object::read::elf::{FileHeader, ProgramHeader, Sym};

use super::{Image, Segment};
use crate::FormatError;
use crate::elf::{self, Section, Symbol, Usage};
use crate::error::ensure_intact;

impl Image {
    /// Reads a linked ELF executable.
    pub fn from_elf(file: &[u8]) -> Result<Self, FormatError> {
        let header = elf::header(file)?;
        if header.e_type(LE) != ET_EXEC {
            return Err(FormatError::NotExecutable);
        }
        let mut image = Self {
            entry: header.e_entry(LE),
            segments: Vec::new(),
            // The program runs without its symbols, so damage to them is no reason to refuse it.
            labels: labels(header, file).unwrap_or_default(),
        };
        let mut stored = 0;
        for header in header.program_headers(LE, file)? {
            if header.p_type(LE) == PT_LOAD && header.p_memsz(LE) > 0 {
                let segment = segment(header, file)?;
                stored += segment.bytes.len();
                ensure_intact!(stored <= file.len(), "its segments overlap in the file");
                image.segments.push(segment);
            }
        }
        ensure_intact!(
            image.entry.is_multiple_of(4),
            "the entry {:#x} is not a multiple of 4",
            image.entry
        );
        image.unless_empty()
    }

    /// Writes an ELF executable.
    pub fn to_elf(&self) -> Vec<u8> {
        let sections: Vec<_> = self.segments.iter().map(section).collect();
        let symbols: Vec<_> = self.labels.iter().map(Symbol::label).collect();
        elf::write(self.entry, &sections, &symbols)
    }
}

fn segment(header: &ProgramHeader32<LE>, file: &[u8]) -> Result<Segment, FormatError> {
    let address = header.p_paddr(LE);
    let damaged = |problem| FormatError::Damaged(format!("the segment at {address:#x} {problem}"));
    let bytes = header.data(LE, file);
    let bytes = bytes.map_err(|()| damaged("runs past the end of the file"))?;
    let zeros = header.p_memsz(LE).checked_sub(header.p_filesz(LE));
    let segment = Segment {
        address,
        bytes: bytes.to_vec(),
        zeros: zeros.ok_or_else(|| damaged("is smaller than its contents"))?,
        is_code: header.p_flags(LE) & PF_X == PF_X,
    };
    if segment.end() > 1 << 32 {
        return Err(damaged("runs past the end of the address space"));
    }
    Ok(segment)
}

fn labels(header: &elf::Header, file: &[u8]) -> object::Result<Vec<(u32, String)>> {
    let symbols = header.sections(LE, file)?.symbols(LE, file, SHT_SYMTAB)?;
    let mut labels = Vec::new();
    for symbol in symbols.iter().filter(|symbol| !symbol.is_undefined(LE)) {
        let name = symbols.symbol_name(LE, symbol)?;
        if !name.is_empty() && symbol.st_type() != object::elf::STT_FILE {
            labels.push((symbol.st_value(LE), String::from_utf8_lossy(name).into()));
        }
    }
    Ok(labels)
}

fn section(segment: &Segment) -> Section<'_> {
    let (name, usage) = if segment.is_code {
        (".text", Usage::Code)
    } else if segment.bytes.is_empty() {
        (".bss", Usage::Data)
    } else {
        (".data", Usage::Data)
    };
    Section {
        name,
        usage,
        address: segment.address,
        bytes: &segment.bytes,
        zeros: segment.zeros,
    }
}
