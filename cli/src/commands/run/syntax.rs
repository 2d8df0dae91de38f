//! The text of `--arg`.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use hsa_runtime::Sampler;

use super::image::{Properties, parse_sampler};
use crate::array::{DataFile, Element, integer};
use crate::options::{number, sizes};

/// One `--arg`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Given {
    pub(crate) name: Option<String>,
    pub(crate) source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// Numbers with commas between them, perhaps of a stated type.
    Numbers(Option<Element>, String),
    File(DataFile),
    /// A buffer of numbers with commas between them.
    List(Element, String),
    Zeros(Layout),
    Random(Layout, Option<u64>),
    GroupMemory(u32),
    Function(String),
    /// An array, and what is said of the image that it becomes.
    Image(Properties, Box<Source>),
    Sampler(Sampler),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub(crate) element: Element,
    /// The grid's, if there is none.
    pub(crate) shape: Option<Vec<u32>>,
}

impl FromStr for Given {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_name = |name: &str| {
            name.chars()
                .all(|c| c.is_alphanumeric() || "%_.".contains(c))
        };
        let (name, value) = match text.split_once('=') {
            Some((name, value)) if is_name(name) => (Some(name.to_owned()), value),
            _ => (None, text),
        };
        ensure!(!value.is_empty(), "the value is missing");
        let source = value.parse()?;
        Ok(Self { name, source })
    }
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (head, rest) = text.split_once(':').unwrap_or((text, ""));
        let mut fields = rest.split(':').filter(|_| !rest.is_empty());
        let source = match head {
            "zeros" => Self::Zeros(Layout::parse(&mut fields)?),
            "list" => {
                let parts = fields.next().zip(fields.next());
                let (element, numbers) = parts.context("write it as in `list:u32:1,2,3`")?;
                Self::List(element.parse()?, numbers.into())
            }
            "random" => {
                let layout = Layout::parse(&mut fields)?;
                Self::Random(layout, fields.next().map(seed).transpose()?)
            }
            "group" => Self::GroupMemory(number(fields.next().unwrap_or(""))?),
            "function" => return Ok(Self::Function(rest.into())),
            "image" if text != head => {
                let parts = rest
                    .split_once(':')
                    .filter(|(_, array)| !array.starts_with("image:"));
                let (words, array) = parts.context("write it as in `image:bgra:photo.png`")?;
                return Ok(Self::Image(
                    Properties::parse(words)?,
                    Box::new(array.parse()?),
                ));
            }
            "sampler" if text != head => return parse_sampler(rest).map(Self::Sampler),
            _ => return Self::numbers_or_file(text),
        };
        ensure!(fields.next().is_none(), "there are too many colons");
        Ok(source)
    }
}

impl Source {
    /// The file that it is read from, if any.
    pub(crate) fn file(&self) -> Option<&DataFile> {
        match self {
            Self::File(file) => Some(file),
            Self::Image(_, array) => array.file(),
            _ => None,
        }
    }

    /// Takes the path of its file as relative to a folder.
    pub(crate) fn place_in(&mut self, folder: &Path) {
        match self {
            Self::File(file) => file.path = folder.join(&file.path),
            Self::Image(_, array) => array.place_in(folder),
            _ => {}
        }
    }

    fn numbers_or_file(text: &str) -> Result<Self> {
        let typed = text.split_once(':');
        let typed = typed.and_then(|(name, rest)| Some((Some(name.parse().ok()?), rest)));
        let (element, numbers) = typed.unwrap_or((None, text));
        let is_number = |text: &str| integer(text).is_some() || text.parse::<f64>().is_ok();
        if numbers.split(',').map(str::trim).all(is_number) {
            Ok(Self::Numbers(element, numbers.into()))
        } else {
            DataFile::input(text).map(Self::File)
        }
    }
}

impl Layout {
    fn parse<'t>(fields: &mut impl Iterator<Item = &'t str>) -> Result<Self> {
        let element = fields.next().context("a type must follow, as in `:u32`")?;
        let shape = fields.next().filter(|shape| !shape.is_empty());
        Ok(Self {
            element: element.parse()?,
            shape: shape.map(sizes).transpose()?,
        })
    }
}

fn seed(text: &str) -> Result<u64> {
    let seed = integer(text).and_then(|seed| seed.try_into().ok());
    seed.with_context(|| format!("the seed `{text}` is not a whole number of 64 bits"))
}

#[test]
fn numbers_and_files_are_told_apart() {
    let source = |text: &str| text.parse::<Given>().unwrap().source;
    let numbers = |element, text: &str| Source::Numbers(element, text.into());
    assert_eq!(source("-1.5e3"), numbers(None, "-1.5e3"));
    assert_eq!(source("key=u8:1,0x2"), numbers(Some(Element::U8), "1,0x2"));
    for path in ["1.npy", "./12", "runs/n=3.bin", "a:b.png", "u8"] {
        assert!(matches!(source(path), Source::File(file) if file.path.as_os_str() == path));
    }
    for wrong in ["zeros", "zeros:12", "zeros:u8:0", "zeros:u8:1:2", "n="] {
        assert!(wrong.parse::<Given>().is_err(), "{wrong}");
    }
}
