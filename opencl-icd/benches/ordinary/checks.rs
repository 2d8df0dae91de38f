//! Times the ordinary kernels with all checks on, on this driver and on Oclgrind.

use std::path::Path;

use anyhow::{Context, Result};
use workloads::ordinary::Benchmark;

use crate::describe;
use crate::host::{Buffers, Host};
use crate::table::Table;

const OURS: &[(&str, &str)] = &[
    ("NYUZI_HSA_CHECK", "all"),
    ("NYUZI_HSA_ALLOW_EQUAL_WRITES", "1"),
];
const OCLGRIND: &[(&str, &str)] = &[
    ("OCLGRIND_DATA_RACES", "1"),
    ("OCLGRIND_UNINITIALIZED", "1"),
    ("OCLGRIND_NUM_THREADS", "1"),
];

/// Each kernel gets new processes and one launch, so the JIT's work counts, and the peak of memory
/// is that kernel's own.
pub(crate) fn compare(
    program: &Path,
    [ours, oclgrind]: [&Path; 2],
    benchmarks: impl Iterator<Item = Benchmark>,
) -> Result<()> {
    let mut table = Table::begin(["Ours", "Oclgrind"]);
    for benchmark in benchmarks {
        let name = benchmark.name();
        let launch = benchmark.launch(benchmark.usual_work_items())?;
        let run = |driver, variables| {
            let mut host = Host::start(program, driver, 1, Buffers::OfTheDriver, variables)?;
            host.prepare(&describe(benchmark, &launch)?)?;
            let time = host.launch()?.processor;
            let memory = host.peak_megabytes()?;
            for (index, found) in host.read_buffers()?.iter().enumerate() {
                launch.check(index, found)?;
            }
            anyhow::Ok((time, memory))
        };
        let (own_time, own_memory) = run(ours, OURS).context(name)?;
        // It crashes on some kernels, and gives up on others.
        let Ok((peer_time, peer_memory)) = run(oclgrind, OCLGRIND) else {
            println!("| {name:48} | | | | Oclgrind fails |");
            continue;
        };
        let speed = peer_time.as_secs_f64() / own_time.as_secs_f64();
        let remark = format!("{speed:.0} times as fast, in {own_memory} MB for {peer_memory}");
        table.add(name, [own_time, peer_time], remark);
    }
    table.end()
}
