//! Finds the sections of a module and the entries in them.

use super::{HASH_BYTES, HEADER_BYTES, MAGIC, SECTION_NAMES, VERSION};

pub(super) type Result<T> = std::result::Result<T, String>;

/// Bytes that are read from the front.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        Ok(self.0.split_off(..count).ok_or("an entry is cut short")?)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N)?);
        Ok(array)
    }

    pub(super) fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub(super) fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(super) fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn size(&mut self) -> Result<usize> {
        Ok(self.u64()?.try_into().unwrap_or(usize::MAX))
    }

    /// A byte that is the code of a `T`.
    pub(super) fn coded<T>(&mut self, what: &str, lookup: fn(u16) -> Option<T>) -> Result<T> {
        decode(self.u8()?.into(), what, lookup)
    }

    pub(super) fn reserved(&mut self, count: usize) -> Result<()> {
        ensure!(
            self.bytes(count)?.iter().all(|&byte| byte == 0),
            "a reserved field is not zero"
        );
        Ok(())
    }

    /// Checks that only padding is left.
    pub(super) fn finish(mut self) -> Result<()> {
        self.reserved(self.0.len())
    }
}

pub(super) fn decode<T>(code: u16, what: &str, lookup: impl FnOnce(u16) -> Option<T>) -> Result<T> {
    lookup(code).ok_or_else(|| format!("unknown {what} {code}"))
}

/// An entry of the code or operand section.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) offset: u32,
    pub(super) kind: u16,
    pub(super) fields: Cursor<'a>,
}

/// A section whose entries are known to tile it.
pub(super) struct Section<'a> {
    name: &'static str,
    bytes: &'a [u8],
    /// For each four bytes, whether an entry starts there.
    starts: Vec<bool>,
}

impl<'a> Section<'a> {
    /// `entry_length` gives the length of an entry from its first word.
    fn new(name: &'static str, rest: &'a [u8], entry_length: fn(u32) -> u64) -> Result<Self> {
        let mut header = Cursor(rest);
        let length = header.size()?;
        let header_length = header.u32()? as usize;
        let name_length = header.u32()? as usize;
        let bytes = rest
            .get(..length)
            .ok_or("it runs past the end of the module")?;
        ensure!(
            header.bytes(name_length) == Ok(name.as_bytes()),
            "it has another name"
        );
        let least = rest.len() - header.0.len();
        ensure!(
            (least..=length).contains(&header_length)
                && header_length.is_multiple_of(4)
                && length.is_multiple_of(4),
            "its header gives impossible sizes"
        );
        let mut starts = vec![false; length / 4];
        let mut offset = header_length;
        while offset < length {
            let size = entry_length(Cursor(&bytes[offset..]).u32()?);
            ensure!(
                size >= 4 && size.is_multiple_of(4) && size <= (length - offset) as u64,
                "the entry at {offset} has the impossible size {size}"
            );
            starts[offset / 4] = true;
            offset += size as usize;
        }
        Ok(Self {
            name,
            bytes,
            starts,
        })
    }

    pub(super) fn end(&self) -> u32 {
        self.bytes.len() as u32
    }

    fn at(&self, offset: u32) -> Result<Cursor<'a>> {
        let is_start =
            offset.is_multiple_of(4) && self.starts.get(offset as usize / 4) == Some(&true);
        ensure!(is_start, "no entry of {} starts at {offset}", self.name);
        Ok(Cursor(&self.bytes[offset as usize..]))
    }

    /// An entry of the code or operand section.
    pub(super) fn entry(&self, offset: u32) -> Result<Entry<'a>> {
        let mut cursor = self.at(offset)?;
        let length = cursor.u16()?;
        let kind = cursor.u16()?;
        Ok(Entry {
            offset,
            kind,
            fields: Cursor(cursor.bytes(usize::from(length) - 4)?),
        })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Result<Entry<'a>>> {
        let offsets = (0..)
            .step_by(4)
            .zip(&self.starts)
            .filter(|(_, is_start)| **is_start);
        offsets.map(|(offset, _)| self.entry(offset))
    }

    /// An entry of the data section. Offset 0 stands for an empty one.
    pub(super) fn string(&self, offset: u32) -> Result<&'a [u8]> {
        if offset == 0 {
            return Ok(&[]);
        }
        let mut cursor = self.at(offset)?;
        let length = cursor.u32()?;
        cursor.bytes(length as usize)
    }
}

/// The data, code and operand sections. Any others, such as debug information, are skipped.
pub(super) fn sections(file: &[u8]) -> Result<[Section<'_>; 3]> {
    ensure!(
        file.starts_with(MAGIC),
        "it does not start with \"HSA BRIG\""
    );
    ensure!(file.len() >= HEADER_BYTES, "the header is cut short");
    let mut header = Cursor(&file[MAGIC.len()..]);
    let version @ [major, minor] = [header.u32()?, header.u32()?];
    ensure!(
        version == VERSION,
        "it has version {major}.{minor}; only 1.0 is supported"
    );
    let length = header.size()?;
    let Some(module) = file.get(..length) else {
        return Err(format!(
            "it is cut short: the header gives {length} bytes, but there are {}",
            file.len()
        ));
    };
    header.bytes(HASH_BYTES)?;
    header.reserved(4)?;
    ensure!(
        header.u32()? as usize >= SECTION_NAMES.len(),
        "it has fewer than three sections"
    );
    let mut index = Cursor(
        module
            .get(header.size()?..)
            .ok_or("the index of sections lies outside the module")?,
    );
    let mut section = |name, entry_length| {
        let rest = module
            .get(index.size()?..)
            .ok_or_else(|| "it lies outside the module".to_owned());
        rest.and_then(|rest| Section::new(name, rest, entry_length))
            .map_err(|cause| format!("section {name}: {cause}"))
    };
    let string_length: fn(u32) -> u64 = |word| 4 + u64::from(word).next_multiple_of(4);
    let entry_length: fn(u32) -> u64 = |word| (word as u16).into();
    let [data, code, operands] = SECTION_NAMES;
    Ok([
        section(data, string_length)?,
        section(code, entry_length)?,
        section(operands, entry_length)?,
    ])
}
