//! Describes a launch to `launches.c`, in the format of `description.h`.

const FORMAT: &str = "launch 1";

pub(crate) struct Description<'a> {
    pub(crate) name: &'a str,
    pub(crate) source: &'a str,
    pub(crate) options: &'a str,
    pub(crate) range: Vec<Dimension>,
    pub(crate) arguments: Vec<Argument>,
}

/// The work-items along one dimension.
#[derive(Debug)]
pub(crate) struct Dimension {
    pub(crate) grid: usize,
    pub(crate) group: usize,
}

pub(crate) enum Argument {
    Value(Vec<u8>),
    /// So many bytes of `local` memory.
    Local(usize),
    Input(Vec<u8>),
    Output(Vec<u8>),
    /// The buffer of the argument with this index.
    #[allow(dead_code, reason = "only the test of random kernels has these")]
    Alias(usize),
}

impl Description<'_> {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for text in [FORMAT, self.name, self.source, self.options, "."] {
            out.extend(string(text.as_bytes()));
        }
        out.extend(number(self.range.len()));
        for dimension in &self.range {
            out.extend([0, dimension.grid, dimension.group].map(number).concat());
        }
        out.extend(number(self.arguments.len()));
        for argument in &self.arguments {
            let (kind, contents) = match argument {
                Argument::Value(bytes) => (0, string(bytes)),
                Argument::Local(bytes) => (1, number(*bytes).into()),
                Argument::Input(bytes) => (2, string(bytes)),
                Argument::Output(bytes) => (3, string(bytes)),
                Argument::Alias(index) => (4, number(*index).into()),
            };
            out.extend(number(kind));
            out.extend(contents);
        }
        out
    }
}

pub(crate) fn number(number: usize) -> [u8; 8] {
    (number as u64).to_ne_bytes()
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&number(bytes.len()), bytes].concat()
}
