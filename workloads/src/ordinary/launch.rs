//! A launch as plain data, the check of its results, and running it on this runtime.

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use hsa_runtime::{Grid, Kernel, Runtime, Statistics};

use crate::Error;

/// All that a host needs to launch a kernel once and check what it did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The work-items in each dimension.
    pub grid: Vec<u32>,
    /// The size of a work-group, which divides the grid.
    pub group: Vec<u32>,
    /// The kernel's arguments in order.
    pub arguments: Vec<Argument>,
}

/// An argument of a kernel. All bytes are little-endian.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Argument {
    /// The bytes of a scalar, a vector or a struct.
    Value(Vec<u8>),
    /// So many bytes of `local` memory.
    Local(u32),
    /// A `global` or `constant` buffer.
    Buffer {
        /// What it holds at the launch.
        before: Vec<u8>,
        /// What it must hold afterwards, unless it must stay as it was.
        after: Option<Vec<u8>>,
        /// How closely.
        comparison: Comparison,
    },
}

/// When a buffer agrees with the reference.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Comparison {
    /// Elements of so many bytes are equal.
    Exact(usize),
    /// It has the same 32-bit words in any order.
    Unordered,
    /// Each `float` is off by at most this share of the reference, or of 1 if that is more.
    Floats(f64),
    /// The same for each `double`.
    Doubles(f64),
}

impl Launch {
    /// Runs `kernel` on the runtime's first agent, with buffers of its own, and checks them all.
    pub fn run(&self, runtime: &Runtime, kernel: &Kernel) -> Result<Statistics, Error> {
        let mut buffers = Vec::new();
        for argument in &self.arguments {
            let contents = match argument {
                Argument::Buffer { before, .. } => &before[..],
                Argument::Value(_) | Argument::Local(_) => &[],
            };
            buffers.push(runtime.buffer_from(contents)?);
        }
        let arguments: Vec<_> = (self.arguments.iter().zip(&buffers))
            .map(|(argument, buffer)| match argument {
                Argument::Value(bytes) => hsa_runtime::Argument::bytes(&bytes[..]),
                Argument::Local(bytes) => hsa_runtime::Argument::group_memory(*bytes),
                Argument::Buffer { .. } => buffer.into(),
            })
            .collect();
        let grid = Grid::new(&self.grid).with_group(&self.group);
        let queue = runtime.agent().queue()?;
        let statistics = queue.dispatch(kernel, grid, &arguments)?;
        for (index, buffer) in buffers.iter().enumerate() {
            self.check(index, &buffer.to_vec())?;
        }
        Ok(statistics)
    }

    /// Checks what the argument at `index` holds after the launch, if it is a buffer.
    pub fn check(&self, index: usize, found: &[u8]) -> Result<(), Error> {
        match self.arguments.get(index) {
            Some(Argument::Buffer {
                after: Some(expected),
                comparison,
                ..
            }) => comparison.compare(found, expected),
            Some(Argument::Buffer { before, .. }) if found != before => {
                Err(Error::ChangedInput(index))
            }
            _ => Ok(()),
        }
    }

    /// A grid of one dimension.
    pub(super) fn line(work_items: usize, group: usize) -> Self {
        Self {
            grid: vec![work_items as u32],
            group: vec![group as u32],
            arguments: Vec::new(),
        }
    }

    /// A grid of two dimensions, in work-groups of 16 by 16.
    pub(super) fn square(side: usize) -> Self {
        Self {
            grid: vec![side as u32; 2],
            group: vec![16; 2],
            arguments: Vec::new(),
        }
    }

    pub(super) fn value<T: Pod>(self, value: T) -> Self {
        self.with(Argument::Value(bytemuck::bytes_of(&value).to_vec()))
    }

    /// An `int` or a `uint`.
    pub(super) fn count(self, count: usize) -> Self {
        self.value(count as u32)
    }

    pub(super) fn local<T>(self, elements: usize) -> Self {
        self.with(Argument::Local((elements * size_of::<T>()) as u32))
    }

    pub(super) fn input<T: Pod>(self, values: &[T]) -> Self {
        self.with(Argument::Buffer {
            before: cast_slice(values).to_vec(),
            after: None,
            comparison: Comparison::Exact(1),
        })
    }

    /// A buffer that the kernel writes whole. Every byte starts wrong, so that a gap shows.
    pub(super) fn output<T: Pod>(self, expected: &[T]) -> Self {
        let after: Vec<u8> = cast_slice(expected).to_vec();
        self.with(Argument::Buffer {
            before: after.iter().map(|byte| !byte).collect(),
            after: Some(after),
            comparison: Comparison::Exact(size_of::<T>()),
        })
    }

    /// A buffer that the kernel changes.
    pub(super) fn updated<T: Pod>(self, before: &[T], after: &[T]) -> Self {
        self.with(Argument::Buffer {
            before: cast_slice(before).to_vec(),
            after: Some(cast_slice(after).to_vec()),
            comparison: Comparison::Exact(size_of::<T>()),
        })
    }

    /// Loosens the comparison of the last argument.
    pub(super) fn compared_as(mut self, looser: Comparison) -> Self {
        match self.arguments.last_mut() {
            Some(Argument::Buffer { comparison, .. }) => *comparison = looser,
            _ => unreachable!("only a buffer is compared"),
        }
        self
    }

    fn with(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }
}

impl Comparison {
    fn compare(self, found: &[u8], expected: &[u8]) -> Result<(), Error> {
        if found.len() != expected.len() {
            let problem = format!("a result has {} bytes, not {}", found.len(), expected.len());
            return Err(Error::Data(problem));
        }
        let pairs = self
            .elements(found)
            .into_iter()
            .zip(self.elements(expected));
        let mut wrong = (pairs.enumerate()).filter(|&(_, (a, b))| !self.agree(a, b));
        match wrong.next() {
            None => Ok(()),
            Some((index, (found, expected))) => Err(Error::WrongResult {
                count: 1 + wrong.count(),
                index,
                found,
                expected,
            }),
        }
    }

    /// The bits of each element.
    fn elements(self, bytes: &[u8]) -> Vec<u64> {
        let size = match self {
            Self::Exact(size) => size.clamp(1, 8),
            Self::Unordered | Self::Floats(_) => 4,
            Self::Doubles(_) => 8,
        };
        let widen = |element: &[u8]| {
            let mut wide = [0; 8];
            wide[..element.len()].copy_from_slice(element);
            pod_read_unaligned::<u64>(&wide)
        };
        let mut elements: Vec<u64> = bytes.chunks(size).map(widen).collect();
        if self == Self::Unordered {
            elements.sort_unstable();
        }
        elements
    }

    fn agree(self, found: u64, expected: u64) -> bool {
        let is_close = |a: f64, b: f64, share: f64| (a - b).abs() <= share * b.abs().max(1.0);
        let float = |bits: u64| f64::from(f32::from_bits(bits as u32));
        match self {
            Self::Exact(_) | Self::Unordered => found == expected,
            Self::Floats(share) => is_close(float(found), float(expected), share),
            Self::Doubles(share) => {
                is_close(f64::from_bits(found), f64::from_bits(expected), share)
            }
        }
    }
}

#[test]
fn comparisons_allow_only_their_own_differences() {
    fn agrees<T: Pod>(comparison: Comparison, found: &[T], expected: &[T]) -> bool {
        let outcome = comparison.compare(cast_slice(found), cast_slice(expected));
        outcome.is_ok()
    }
    assert!(!agrees(Comparison::Exact(4), &[1, 2], &[2, 1]));
    assert!(!agrees(Comparison::Exact(4), &[1], &[1, 2]));
    assert!(agrees(Comparison::Unordered, &[1, 2], &[2, 1]));
    assert!(!agrees(Comparison::Unordered, &[1, 1], &[2, 1]));
    assert!(agrees(Comparison::Floats(1e-3), &[1000.5_f32], &[1000.0]));
    assert!(!agrees(Comparison::Floats(1e-3), &[1002_f32], &[1000.0]));
    assert!(!agrees(Comparison::Floats(1e-3), &[f32::NAN], &[0.0]));
    assert!(!agrees(Comparison::Doubles(1e-12), &[1e-11], &[0.0]));
}
