//! What can be wrong with a stored image or code object.

/// Why a file cannot be read as, or an image written in, the format asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The file does not begin as ELF does.
    #[error("not an ELF file")]
    NotElf,
    /// The ELF file is for another processor.
    #[error("an ELF file for machine {0}, not for Nyuzi (9999)")]
    WrongMachine(u16),
    /// The ELF file is an object file or a shared library.
    #[error("an ELF file that is not a linked executable")]
    NotExecutable,
    /// The ELF file has no kernel metadata.
    #[error("a Nyuzi ELF file, but not a code object: it has no kernel metadata")]
    NotCodeObject,
    /// The code object comes from a later release.
    #[error(
        "a code object of format {found}, but this release reads only up to format {supported}; \
         upgrade, or finalize the kernels again"
    )]
    NewerVersion {
        /// The file's format version.
        found: u32,
        /// The latest that can be read.
        supported: u32,
    },
    /// The ELF file contradicts itself.
    #[error("damaged ELF file: {0}")]
    Damaged(String),
    /// A hex image has a mistake.
    #[error("line {line} of the hex image: {problem}")]
    Hex {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong there.
        problem: String,
    },
    /// The image holds nothing to load.
    #[error("the image is empty")]
    Empty,
    /// The image fills more memory than a hex image may.
    #[error("the image is larger than the 64 MiB that a hex image may hold")]
    TooLargeForHex,
    /// A hex image cannot say where execution begins.
    #[error(
        "a hex image starts at address 0, but this program starts at {0:#x} and has no room for a \
         branch there"
    )]
    UnreachableEntry(u32),
}

impl From<object::read::Error> for FormatError {
    fn from(error: object::read::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// Fails with [`FormatError::Damaged`] unless the condition holds.
macro_rules! ensure_intact {
    ($condition:expr, $($problem:tt)+) => {
        if !$condition {
            return Err($crate::FormatError::Damaged(format!($($problem)+)));
        }
    };
}

pub(crate) use ensure_intact;
