//! Random OpenCL C kernels must give the same bits on this driver as on PoCL.
//!
//! They have barriers, local memory, private arrays, vectors, `ulong`, `double`, atomics and
//! pointers that may alias, and by construction no race and no undefined behaviour. So the checks must
//! find nothing in them either.
//! `MORE_SEEDS=10` tries ten times as many, and `FIRST_SEED` starts elsewhere.

#[path = "../../benches/ordinary/description.rs"]
mod description;
mod expressions;
mod generator;
#[allow(dead_code, reason = "a test takes no times")]
#[path = "../../benches/ordinary/host.rs"]
mod host;
mod memory;
mod races;
mod signature;
mod types;

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;

use description::{Description, Dimension};
use host::{Buffers, Host};

const SEEDS: u64 = 40;
const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";
/// It compiles quickest without optimisation and once for all work-group sizes. With optimisation,
/// version 3.1 also gets some kernels with barriers wrong.
const POCL_SETTINGS: [(&str, &str); 3] = [
    ("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable"),
    ("POCL_WORK_GROUP_METHOD", "loops"),
    ("POCL_WORK_GROUP_SPECIALIZATION", "0"),
];
const FINDINGS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/random-findings.jsonl");
/// Larger launches take too long in timed mode.
const MOST_TIMED_ITEMS: usize = 1024;

/// Work-groups by their dimensions, with whole and partial wavefronts, in one row or in several.
const GROUPS: [&[[usize; 3]]; 3] = [
    &[
        [1, 1, 1],
        [5, 1, 1],
        [16, 1, 1],
        [24, 1, 1],
        [64, 1, 1],
        [100, 1, 1],
        [256, 1, 1],
    ],
    &[
        [4, 4, 1],
        [5, 3, 1],
        [8, 8, 1],
        [16, 4, 1],
        [32, 2, 1],
        [20, 3, 1],
        [16, 16, 1],
    ],
    &[[3, 2, 4], [16, 2, 2], [4, 4, 4]],
];

struct Hosts {
    pocl: Host,
    fast: Host,
    timed: Host,
    checked: Host,
}

impl Hosts {
    fn start() -> Result<Self> {
        let program = host::program()?;
        let ours = env::current_exe()?.with_file_name("libnyuzi_opencl.so");
        let start = |driver: &Path, variables: &[_]| {
            Host::start(&program, driver, 2, Buffers::OfTheDriver, variables)
        };
        fs::write(FINDINGS, "")?;
        let checks = [("NYUZI_HSA_CHECK", "all"), ("NYUZI_HSA_FINDINGS", FINDINGS)];
        Ok(Self {
            checked: start(&ours, &checks)?,
            pocl: start(POCL.as_ref(), &POCL_SETTINGS)?,
            fast: start(&ours, &[("NYUZI_HSA_MODE", "fast")])?,
            timed: start(&ours, &[("NYUZI_HSA_MODE", "timed")])?,
        })
    }

    fn compare(&mut self, description: &Description, is_checked: bool) -> Result<()> {
        let bytes = description.to_bytes();
        let expected = results(&mut self.pocl, &bytes).context("on PoCL")?;
        let items: usize = description.range.iter().map(|it| it.grid).product();
        let timed = (items <= MOST_TIMED_ITEMS).then_some(("timed", &mut self.timed));
        let checked = is_checked.then_some(("checked", &mut self.checked));
        for (mode, host) in [("fast", &mut self.fast)]
            .into_iter()
            .chain(timed)
            .chain(checked)
        {
            let found = results(host, &bytes).with_context(|| format!("in {mode} mode"))?;
            for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
                if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
                    let (found, expected) = (found[at], expected[at]);
                    bail!("in {mode} mode, byte {at} of buffer {index} is {found}, not {expected}");
                }
            }
        }
        ensure!(fs::read(FINDINGS)?.is_empty(), "the checks have a finding");
        Ok(())
    }
}

fn results(host: &mut Host, description: &[u8]) -> Result<Vec<Vec<u8>>> {
    host.prepare(description)?;
    host.launch()?;
    host.read_buffers()
}

/// About so many groups, spread over the dimensions.
fn range(group: &[usize], mut groups: usize, rng: &mut Rng) -> Vec<Dimension> {
    let mut range = Vec::new();
    for (index, &size) in group.iter().enumerate() {
        let is_last = index + 1 == group.len();
        let count = if is_last {
            groups
        } else {
            rng.usize(1..=groups.min(7))
        };
        groups /= count;
        range.push(Dimension {
            grid: size * count,
            group: size,
        });
    }
    range
}

/// Launches one kernel with a single group, with a few, and with more than there are threads.
fn check(seed: u64, hosts: &mut Hosts) -> Result<()> {
    let mut rng = Rng::with_seed(seed);
    let dimensions = [1, 1, 1, 1, 2, 2, 2, 3][rng.usize(..8)];
    let shapes = GROUPS[dimensions - 1];
    let required = (rng.u8(..4) == 0).then(|| shapes[rng.usize(..shapes.len())]);
    let (source, signature) = generator::kernel(rng.fork(), required);
    for groups in [1, rng.usize(2..8), rng.usize(8..40), rng.usize(70..200)] {
        let group = required.unwrap_or_else(|| shapes[rng.usize(..shapes.len())]);
        let range = range(&group[..dimensions], groups, &mut rng);
        let description = Description {
            name: "random",
            source: &format!("#define DIMENSIONS {dimensions}\n{source}"),
            options: "-w -cl-fp32-correctly-rounded-divide-sqrt",
            arguments: signature.arguments(&range, &mut rng),
            range,
        };
        // Checked code takes long to finalize, so only one launch has it.
        if let Err(error) = hosts.compare(&description, (2..8).contains(&groups)) {
            let stem = format!("{}/random-{seed}", env!("CARGO_TARGET_TMPDIR"));
            fs::write(format!("{stem}.cl"), description.source)?;
            fs::write(format!("{stem}.launch"), description.to_bytes())?;
            return Err(error.context(format!("{stem}.cl with {:?}", description.range)));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs clang, llvm-spirv, ocl-icd-opencl-dev and pocl-opencl-icd"]
fn random_kernels_agree_with_pocl() -> Result<()> {
    let number = |name, default| env::var(name).map_or(Ok(default), |text| text.parse::<u64>());
    let first = number("FIRST_SEED", 0)?;
    let mut hosts = Hosts::start()?;
    let mut failed = Vec::new();
    for seed in first..first + SEEDS * number("MORE_SEEDS", 1)? {
        if let Err(error) = check(seed, &mut hosts) {
            eprintln!("seed {seed}: {error:#}");
            failed.push(seed);
            // One of them may have ended.
            hosts = Hosts::start()?;
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?} failed");
    Ok(())
}
