//! Data files as the command line names them: `[TYPE:][FORMAT:]PATH`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Array, Element, Kind, MAX_BYTES, npy, npz, picture, png, table};
use crate::files;

/// Extensions of formats that have no reader here, and that are hardly ever meant as raw bytes.
const FOREIGN_EXTENSIONS: [&str; 29] = [
    "7z",
    "arrow",
    "avif",
    "bz2",
    "dcm",
    "exr",
    "feather",
    "fits",
    "flac",
    "gz",
    "h5",
    "hdf5",
    "heic",
    "json",
    "mat",
    "mp3",
    "mtx",
    "nc",
    "ods",
    "parquet",
    "pkl",
    "pt",
    "safetensors",
    "svg",
    "wav",
    "xls",
    "xlsx",
    "xz",
    "zip",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Raw,
    Npy,
    Png,
    /// A table of numbers.
    Text,
    /// An archive of arrays, and the name of one.
    Npz(Option<String>),
    /// A picture other than a PNG file.
    Picture,
}

/// What is to become of the type of a file's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Typing {
    Unstated,
    /// They have this type, or are converted to it.
    As(Element),
    /// They keep their bits, whatever type the kernel has for them.
    Bits,
}

/// A file to read an array from, or to write one to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DataFile {
    pub(crate) path: PathBuf,
    pub(crate) format: Format,
    pub(crate) typing: Typing,
    /// Whether a picture is reduced to one channel.
    is_gray: bool,
    /// Whether the format is raw only because nothing says otherwise.
    is_raw_by_default: bool,
}

impl DataFile {
    /// Parses `[TYPE:][FORMAT:]PATH`. The type may also follow the format, as it does in `list:`.
    pub(crate) fn input(text: &str) -> Result<Self> {
        let (mut typing, text) = split_typing(text);
        let (word, mut text) = split_format(text, &["raw", "text", "npz", "picture", "gray"]);
        if word.is_some() && typing == Typing::Unstated {
            (typing, text) = split_typing(text);
        }
        Self::new(word, typing, text)
    }

    /// Parses `[FORMAT:]PATH`.
    pub(crate) fn output(text: &str) -> Result<Self> {
        let (word, text) = split_format(text, &["raw", "text", "npz", "picture"]);
        if let Some((prefix, _)) = text.split_once(':')
            && word.is_none()
            && (prefix == "gray" || split_typing(text).0 != Typing::Unstated)
        {
            log::warn!("an output is never converted, so `{prefix}:` is part of its file's name");
        }
        Self::new(word, Typing::Unstated, text)
    }

    /// Raw data can begin with any bytes, so without a format's `word` the name decides.
    fn new(word: Option<&str>, typing: Typing, mut path: &str) -> Result<Self> {
        let format = match (word, files::extension(Path::new(path)).as_str()) {
            (Some("raw"), _) => Format::Raw,
            (Some("text"), _) => Format::Text,
            (Some("npz"), _) => {
                let name;
                (name, path) = path.split_once(':').unwrap_or(("", path));
                Format::Npz(Some(name.to_owned()).filter(|name| !name.is_empty()))
            }
            (_, "png") => Format::Png,
            (Some(_), _) => Format::Picture,
            (None, "npy") => Format::Npy,
            (None, _) => Format::Raw,
        };
        ensure!(!path.is_empty(), "the file's name is missing");
        Ok(Self {
            path: path.into(),
            is_gray: word == Some("gray"),
            is_raw_by_default: word.is_none() && format == Format::Raw,
            format,
            typing,
        })
    }

    /// Reads the array. Text that states no type gets the `expected` one.
    pub(crate) fn read(&self, expected: Option<Element>) -> Result<Array> {
        let contents = files::read(&self.path, MAX_BYTES)?;
        self.warn_if_raw("read");
        if self.is_raw_by_default && contents.starts_with(b"\x93NUMPY") {
            let path = self.path.display();
            log::warn!("{path} is read as raw bytes, with NumPy's header; end its name in .npy");
        }
        let array = self.decode(contents, expected);
        array.with_context(|| self.path.display().to_string())
    }

    fn decode(&self, contents: Vec<u8>, expected: Option<Element>) -> Result<Array> {
        let stated = match self.typing {
            Typing::As(element) => Some(element),
            Typing::Unstated | Typing::Bits => None,
        };
        let mut array = match &self.format {
            Format::Raw => Array::from_raw(contents, stated.unwrap_or(Element::U8))?,
            Format::Npy => npy::decode(&contents)?,
            Format::Png => png::decode(&contents)?,
            Format::Npz(name) => npz::decode(&contents, name.as_deref())?,
            Format::Picture => picture::decode(&contents)?,
            Format::Text => {
                let Some(element) = stated.or(expected) else {
                    let example = self.spelled_with("f32");
                    bail!("state the type of its numbers, as in `{example}`");
                };
                table::decode(&contents, element, &self.path)?
            }
        };
        if self.is_gray {
            ensure!(
                array.element.kind != Kind::Float,
                "`gray:` takes no picture of floats"
            );
            array = array.into_gray();
        }
        match stated {
            Some(element) if element.kind != Kind::Bits => array.converted(element),
            _ => Ok(array),
        }
    }

    /// Whether the type of its array is a claim about the numbers, which must suit the kernel.
    pub(crate) fn is_typed(&self) -> bool {
        match self.typing {
            Typing::Unstated => self.format != Format::Raw,
            Typing::As(element) => element.kind != Kind::Bits,
            Typing::Bits => false,
        }
    }

    /// How the command line names it with another type.
    pub(crate) fn spelled_with(&self, typing: &str) -> String {
        let format = match &self.format {
            _ if self.is_gray => "gray:".into(),
            Format::Raw | Format::Npy | Format::Png => String::new(),
            Format::Text => "text:".into(),
            Format::Picture => "picture:".into(),
            Format::Npz(None) => "npz:".into(),
            Format::Npz(Some(name)) => format!("npz:{name}:"),
        };
        format!("{typing}:{format}{}", self.path.display())
    }

    /// Whether writing its array to `output` only brings this file up to date: nothing that the
    /// file holds has been left out or converted on the way in.
    pub(crate) fn is_updated_by(&self, output: &Self) -> bool {
        let is_whole = match self.format {
            Format::Raw => true,
            Format::Npy | Format::Png => !self.is_gray && !matches!(self.typing, Typing::As(_)),
            Format::Text | Format::Npz(_) | Format::Picture => false,
        };
        is_whole && self.format == output.format && files::are_same(&self.path, &output.path)
    }

    /// Fails now if `array` could not be written to it later.
    pub(crate) fn check_holds(&self, array: &Array) -> Result<()> {
        self.warn_if_raw("written");
        match self.format {
            Format::Png => png::layout(array).map(drop),
            Format::Picture => picture::check(array, &self.path),
            Format::Raw | Format::Npy | Format::Text | Format::Npz(_) => Ok(()),
        }
    }

    /// The file's contents. Only an archive takes more than the first of the named `arrays`.
    pub(crate) fn encode<'a>(&self, arrays: &[(&str, &'a Array)]) -> Result<Cow<'a, [u8]>> {
        let (_, array) = arrays[0];
        Ok(match self.format {
            Format::Raw => array.bytes[..].into(),
            Format::Npy => npy::encode(array)?.into(),
            Format::Png => png::encode(array)?.into(),
            Format::Text => table::encode(array, &self.path)?.into(),
            Format::Npz(_) => npz::encode(arrays)?.into(),
            Format::Picture => picture::encode(array, &self.path)?.into(),
        })
    }

    /// Warns if the name suggests another format. `verb` is what happens to the file.
    fn warn_if_raw(&self, verb: &str) {
        if !self.is_raw_by_default {
            return;
        }
        let path = self.path.display();
        let extension = files::extension(&self.path);
        let advice = match extension.as_str() {
            "csv" | "tsv" | "txt" => format!("write `text:{path}` for a table of numbers"),
            "npz" => format!("write `npz:{path}` or `npz:ARRAY:{path}` for an array of it"),
            _ if picture::has_known_name(&self.path) => {
                format!("write `picture:{path}` for its pixels")
            }
            other if FOREIGN_EXTENSIONS.contains(&other) => {
                format!("use a .npy file, since .{other} is not understood")
            }
            _ => return,
        };
        log::warn!("{path} is {verb} as raw bytes; {advice}, or `raw:{path}` if bytes are meant");
    }
}

fn split_typing(text: &str) -> (Typing, &str) {
    match text.split_once(':') {
        Some((_, "")) | None => (Typing::Unstated, text),
        Some(("bits", rest)) => (Typing::Bits, rest),
        Some((name, rest)) => match name.parse() {
            Ok(element) => (Typing::As(element), rest),
            Err(_) => (Typing::Unstated, text),
        },
    }
}

fn split_format<'t>(text: &'t str, words: &[&str]) -> (Option<&'t str>, &'t str) {
    match text.split_once(':') {
        Some((word, rest)) if words.contains(&word) => (Some(word), rest),
        _ => (None, text),
    }
}
