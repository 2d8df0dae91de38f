//! Why a program is refused.

/// Why OpenCL C or SPIR-V cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A program that OpenCL C needs is not installed.
    #[error(
        "compiling OpenCL C needs {0}, which was not found; any clang and llvm-spirv of one \
         version from 15 to 19 will do, such as those of `sudo apt install clang-15 llvm-spirv-15`"
    )]
    MissingTool(String),
    /// One of those programs has refused the source, or could not be run. The text has its messages.
    #[error("{0}")]
    Tool(String),
    /// One of those programs was ended from outside, as by Ctrl-C.
    #[error("{0} was interrupted")]
    Interrupted(String),
    /// The program uses something beyond OpenCL C 1.2, or beyond a limit.
    #[error("{file}{}: not supported: {feature}", line.map(|line| format!(":{line}")).unwrap_or_default())]
    #[non_exhaustive]
    Unsupported {
        /// The source file, or the SPIR-V file if that has no lines.
        file: String,
        /// The line in the source.
        line: Option<u32>,
        /// What it uses.
        feature: String,
    },
    /// The SPIR-V is damaged.
    #[error("{file}: invalid SPIR-V: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The file's name.
        file: String,
        /// What is wrong.
        cause: String,
    },
}

pub(crate) type Result<T = (), E = Problem> = std::result::Result<T, E>;

/// A line of a message, without its middle if it is too long to read.
pub(crate) fn shortened(line: &str) -> String {
    const HEAD: usize = 400;
    const TAIL: usize = 100;
    if line.len() <= HEAD + TAIL {
        return line.to_owned();
    }
    let head = &line[..line.floor_char_boundary(HEAD)];
    let tail = &line[line.ceil_char_boundary(line.len() - TAIL)..];
    format!("{head} [...] {tail}")
}

/// An error that may not know its line yet.
#[derive(Clone, Debug)]
pub(crate) enum Problem {
    Invalid(String),
    /// With the source's file and line.
    Unsupported(String, Option<(String, u32)>),
}

macro_rules! invalid {
    ($($cause:tt)*) => { $crate::error::Problem::Invalid(format!($($cause)*)) };
}

macro_rules! unsupported {
    ($($feature:tt)*) => { $crate::error::Problem::Unsupported(format!($($feature)*), None) };
}

impl Problem {
    pub(crate) fn at(self, position: Option<(String, u32)>) -> Self {
        match self {
            Self::Unsupported(feature, None) => Self::Unsupported(feature, position),
            other => other,
        }
    }

    pub(crate) fn in_file(self, file: &str) -> Error {
        let file = file.to_owned();
        match self {
            Self::Invalid(cause) => Error::Invalid {
                file,
                cause: shortened(&cause),
            },
            Self::Unsupported(feature, position) => {
                let (source, line) = position.unzip();
                let file = source.unwrap_or(file);
                Error::Unsupported {
                    file,
                    line,
                    feature: shortened(&feature),
                }
            }
        }
    }
}
