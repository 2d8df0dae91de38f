//! The ELF container that images and code objects share: 32 bits, little-endian, machine 9999.

use object::read::elf::FileHeader as _;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, LittleEndian, elf};

use crate::{FormatError, LINE_BYTES};

const MACHINE: elf::Machine = elf::Machine(9999);

pub(crate) type Header = elf::FileHeader32<LittleEndian>;

/// Whether `bytes` begin as an ELF file does.
pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG)
}

/// The header of a Nyuzi ELF file.
pub(crate) fn header(file: &[u8]) -> Result<&Header, FormatError> {
    if !is_elf(file) {
        return Err(FormatError::NotElf);
    }
    // The machine has the same place in the headers of every class.
    if let Some(&[low, high]) = file.get(18..20)
        && [low, high] != MACHINE.0.to_le_bytes()
    {
        return Err(FormatError::WrongMachine(u16::from_le_bytes([low, high])));
    }
    let header = Header::parse(file)?;
    header.endian()?;
    Ok(header)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    Code,
    Data,
    /// Read by tools and not loaded.
    Description,
}

pub(crate) struct Section<'a> {
    pub(crate) name: &'a str,
    pub(crate) usage: Usage,
    pub(crate) address: u32,
    pub(crate) bytes: &'a [u8],
    pub(crate) zeros: u32,
}

impl Section<'_> {
    fn is_loaded(&self) -> bool {
        self.usage != Usage::Description
    }

    fn memory_bytes(&self) -> u64 {
        self.bytes.len() as u64 + u64::from(self.zeros)
    }

    fn holds(&self, address: u32) -> bool {
        let inside = |offset| u64::from(offset) < self.memory_bytes();
        self.is_loaded() && address.checked_sub(self.address).is_some_and(inside)
    }

    fn program_header(&self, p_offset: u64) -> ProgramHeader {
        let is_code = self.usage == Usage::Code;
        ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: elf::PF_R | if is_code { elf::PF_X } else { elf::PF_W },
            p_offset,
            p_vaddr: self.address.into(),
            p_paddr: self.address.into(),
            p_filesz: self.bytes.len() as u64,
            p_memsz: self.memory_bytes(),
            p_align: 1,
        }
    }

    fn header(&self, sh_name: u32, sh_offset: u64) -> SectionHeader {
        let (sh_type, sh_size) = match self.bytes.len() {
            0 if self.zeros > 0 => (elf::SHT_NOBITS, self.zeros.into()),
            length => (elf::SHT_PROGBITS, length as u64),
        };
        SectionHeader {
            sh_name,
            sh_type,
            sh_flags: match self.usage {
                Usage::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
                Usage::Data => elf::SHF_ALLOC | elf::SHF_WRITE,
                Usage::Description => elf::SectionFlags(0),
            },
            sh_addr: self.address.into(),
            sh_offset,
            sh_size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: 1,
            sh_entsize: 0,
        }
    }
}

pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a str,
    pub(crate) kind: elf::SymbolType,
    pub(crate) address: u32,
    pub(crate) bytes: u32,
}

impl<'a> Symbol<'a> {
    pub(crate) fn label((address, name): &'a (u32, String)) -> Self {
        Self {
            name,
            kind: elf::STT_NOTYPE,
            address: *address,
            bytes: 0,
        }
    }

    /// ELF ends a name at its first zero byte.
    fn stored_name(&self) -> &'a [u8] {
        self.name.split('\0').next().unwrap_or("").as_bytes()
    }

    fn entry(&self, st_name: u32, sections: &[Section]) -> Sym {
        let home = sections.iter().position(|s| s.holds(self.address));
        Sym {
            // Section 0 is reserved.
            section: home.map(|index| index as u32 + 1),
            st_name,
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, self.kind),
            st_other: elf::SymbolOther(0),
            st_shndx: elf::SHN_ABS,
            st_value: self.address.into(),
            st_size: self.bytes.into(),
        }
    }
}

/// An executable file with a program header for each loaded section.
pub(crate) fn write(entry: u32, sections: &[Section], symbols: &[Symbol]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, false, &mut file);
    lay_out(&mut writer, entry, sections, symbols).expect("names total less than 4 GiB");
    file
}

fn lay_out<'a>(
    writer: &mut Writer<'a>,
    entry: u32,
    sections: &[Section<'a>],
    symbols: &[Symbol<'a>],
) -> object::write::Result<()> {
    writer.reserve_file_header();
    writer.reserve_program_headers(sections.iter().filter(|s| s.is_loaded()).count() as u32);
    let mut places = Vec::new();
    for section in sections {
        writer.reserve_section_index();
        let name = writer.add_section_name(section.name.as_bytes());
        let offset = writer.reserve(section.bytes.len() as u64, LINE_BYTES.into());
        places.push((section, name, offset));
    }
    writer.reserve_null_symbol_index();
    let mut names = Vec::new();
    for symbol in symbols.iter().filter(|s| !s.stored_name().is_empty()) {
        writer.reserve_symbol_index(None);
        names.push((symbol, writer.add_string(symbol.stored_name())));
    }
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: MACHINE,
        e_entry: entry.into(),
        e_flags: elf::FileFlags(0),
    })?;
    writer.write_align_program_headers();
    for (section, _, offset) in places.iter().filter(|place| place.0.is_loaded()) {
        writer.write_program_header(&section.program_header(*offset));
    }
    for (section, _, offset) in &places {
        writer.pad_until(*offset);
        writer.write(section.bytes);
    }
    writer.write_null_symbol();
    for (symbol, name) in names {
        writer.write_symbol(&symbol.entry(writer.string_offset(Some(name)), sections));
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for (section, name, offset) in places {
        let name = writer.section_name_offset(Some(name));
        writer.write_section_header(&section.header(name, offset));
    }
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(())
}
