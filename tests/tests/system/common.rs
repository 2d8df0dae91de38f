//! What several tests need.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use hsa_runtime::{Argument, Buffer, Executable, Grid, Kernel, Mode, Platform, Pod, Runtime};

/// `default` and the paper's four platforms.
pub(crate) const PLATFORMS: [&str; 5] = [
    "default",
    "ultrazed-1",
    "ultrazed-2",
    "sidewinder-4",
    "sidewinder-8",
];

pub(crate) fn start(platform: &str) -> Runtime {
    Runtime::with_platform(Platform::preset(platform).unwrap()).unwrap()
}

pub(crate) fn start_timed(platform: &str, settings: &[&str]) -> Runtime {
    let platform = Platform::preset(platform).unwrap().with_overrides(settings);
    let builder = Runtime::builder().platform(platform.unwrap());
    builder.mode(Mode::Timed).start().unwrap()
}

/// How many seeds a test tries: `usual`, times `MORE_SEEDS` if that is set.
pub(crate) fn cases(usual: u64) -> u64 {
    let factor = std::env::var("MORE_SEEDS").map_or(1, |text| text.parse().unwrap());
    usual * factor
}

pub(crate) fn kernel_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")
}

/// The text of a file in the `kernels` folder.
pub(crate) fn source(file: &str) -> String {
    std::fs::read_to_string(kernel_folder().join(file)).unwrap()
}

pub(crate) fn compile(runtime: &Runtime, file: &str) -> Executable {
    runtime.agent().compile(file, source(file)).unwrap()
}

pub(crate) fn dispatch(
    runtime: &Runtime,
    kernel: &Kernel,
    grid: impl Into<Grid>,
    arguments: &[Argument],
) {
    let queue = runtime.agent().queue().unwrap();
    queue.dispatch(kernel, grid, arguments).unwrap();
}

/// Grids of 1, 15, 17, 63 and 1000 work-items in one to three dimensions, each with work-groups
/// that do and do not divide it, and that do and do not fill their wavefronts.
pub(crate) fn awkward_grids() -> Vec<(&'static [u32], &'static [u32])> {
    let sizes: [&[&[u32]]; 3] = [
        &[&[1], &[15], &[17], &[63], &[1000]],
        &[
            &[1, 1],
            &[5, 3],
            &[17, 1],
            &[1, 17],
            &[21, 3],
            &[7, 9],
            &[40, 25],
        ],
        &[
            &[1, 1, 1],
            &[1, 3, 5],
            &[1, 1, 17],
            &[7, 3, 3],
            &[10, 10, 10],
            &[50, 4, 5],
        ],
    ];
    let groups: [&[&[u32]]; 3] = [
        &[&[1], &[7], &[16], &[40], &[256]],
        &[&[3, 2], &[4, 4], &[16, 4], &[32, 3]],
        &[&[3, 2, 2], &[4, 4, 4], &[16, 3, 2]],
    ];
    let mut grids = Vec::new();
    for (sizes, groups) in sizes.into_iter().zip(groups) {
        for &size in sizes {
            grids.extend(groups.iter().map(|&group| (size, group)));
        }
    }
    grids
}

/// An output with a margin on both sides, to show stores that miss it.
pub(crate) struct Guarded<T> {
    buffer: Buffer<T>,
    filler: T,
}

impl<T: Pod + PartialEq + Debug> Guarded<T> {
    /// Odd, so that the output begins within a cache line.
    const MARGIN: usize = 259;

    pub(crate) fn new(runtime: &Runtime, length: usize, filler: T) -> Self {
        let buffer = runtime
            .buffer_from(&vec![filler; length + 2 * Self::MARGIN])
            .unwrap();
        Self { buffer, filler }
    }

    pub(crate) fn argument(&self) -> Argument<'_> {
        self.buffer.at(Self::MARGIN)
    }

    /// Asserts that the output is `expected` and that the margins are untouched.
    #[track_caller]
    pub(crate) fn assert_holds(&self, expected: &[T], case: &str) {
        let margin = [self.filler].repeat(Self::MARGIN);
        let expected = [&margin, expected, &margin].concat();
        let actual = self.buffer.to_vec();
        assert_eq!(actual.len(), expected.len(), "{case}");
        for (index, (actual, expected)) in
            (-(Self::MARGIN as isize)..).zip(actual.iter().zip(&expected))
        {
            assert_eq!(actual, expected, "{case}: element {index}");
        }
    }
}
