//! Times parsing, writing and reading kernels of growing size, beside `HSAILasm` if it is installed.

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

/// Ten instructions and a label, in which `#` stands for the number of the block.
const BLOCK: &str = "
    workitemabsid_u32 $s0, 0;
    cmp_ge_b1_u32 $c0, $s0, #;
    cbr_b1 $c0, @skip#;
    cvt_u64_u32 $d1, $s0;
    ld_kernarg_u64 $d0, [%data];
    mad_u64 $d0, $d1, 4, $d0;
    ld_global_align(4)_f32 $s1, [$d0+4];
    mul_f32 $s1, $s1, 0.5f;
    add_ftz_f32 $s1, $s1, $s1;
    st_global_f32 $s1, [$d0];
@skip#:";

fn fastest<T>(runs: usize, mut work: impl FnMut() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    };
    (0..runs).map(time).min().unwrap_or_default()
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("kernel.hsail");
    for blocks in [2, 1000, 10_000] {
        let body: String = (0..blocks)
            .map(|it| BLOCK.replace('#', &it.to_string()))
            .collect();
        let source = format!(
            "module &m:1:0:$full:$large:$default; kernel &k(kernarg_u64 %data) {{{body}}};"
        );
        let module = hsail::parse("kernel.hsail", source.as_bytes())?;
        let brig = module.to_brig();
        let runs = 10 + 2000 / blocks;
        print!(
            "{:>7} instructions: parse {:.1?}, write {:.1?}, read {:.1?}",
            10 * blocks,
            fastest(runs, || hsail::parse("kernel.hsail", source.as_bytes())),
            fastest(runs, || module.to_brig()),
            fastest(runs, || hsail::read_brig(&brig)),
        );
        std::fs::write(&path, &source)?;
        let assemble = || {
            Command::new("HSAILasm")
                .arg(&path)
                .current_dir(&folder)
                .status()
        };
        if assemble().is_ok_and(|status| status.success()) {
            print!("; HSAILasm {:.1?}", fastest(3, assemble));
        }
        println!();
    }
    Ok(())
}
