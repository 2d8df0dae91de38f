//! How long finalizing takes, and how much code it makes: `cargo bench -p finalizer [-- FILE...]`.
//!
//! Without files it times a vector addition, and then generated kernels of growing size.

use std::fmt::Write;
use std::time::{Duration, Instant};

const HEAD: &str = "module &m:1:0:$full:$large:$default;
prog kernel &k(kernarg_u64 %a, kernarg_u64 %b, kernarg_u64 %c) {
    workitemabsid_u32 $s0, 0;
    cvt_u64_u32 $d0, $s0;
    shl_u64 $d0, $d0, 2;
    ld_kernarg_u64 $d1, [%a];
    add_u64 $d1, $d1, $d0;
    ld_global_u32 $s1, [$d1];
    ld_kernarg_u64 $d2, [%b];
    add_u64 $d2, $d2, $d0;
    ld_global_u32 $s2, [$d2];
    add_u32 $s1, $s1, $s2;
";

const TAIL: &str = "
    ld_kernarg_u64 $d3, [%c];
    add_u64 $d3, $d3, $d0;
    st_global_u32 $s1, [$d3];
    ret;
};";

/// Each part has twenty instructions: arithmetic, a load, a divergent branch and a loop.
fn kernel(parts: usize) -> String {
    let mut text = HEAD.to_owned();
    for part in 0..parts {
        let [a, b, c] = [1, 7, 13].map(|step| 1 + (part * step + step) % 16);
        let _ = write!(
            text,
            "ld_global_align(4)_u32 $s20, [$d1 + {part}00]; add_u32 $s{a}, $s{a}, $s20;
            mul_u32 $s{b}, $s{a}, $s{c}; xor_b32 $s{c}, $s{b}, $s1; shr_u32 $s20, $s{c}, 3;
            cmp_lt_b1_u32 $c0, $s20, $s{a}; cbr_b1 $c0, @skip{part};
            sub_u32 $s{a}, $s{b}, $s20; max_u32 $s{b}, $s{b}, $s{c}; and_b32 $s21, $s{c}, 3;
            @loop{part}: mad_u32 $s{a}, $s{a}, 5, $s21; sub_s32 $s21, $s21, 1;
            cmp_gt_b1_s32 $c0, $s21, 0; cbr_b1 $c0, @loop{part};
            @skip{part}: add_u32 $s1, $s1, $s{a}; shl_u32 $s20, $s1, 7; xor_b32 $s1, $s1, $s20;
            min_u32 $s20, $s{b}, $s1; add_u32 $s{c}, $s{c}, $s20; add_u32 $s1, $s1, $s{c};\n"
        );
    }
    text + TAIL
}

/// The least of as many runs as fit in a second.
fn time(name: &str, source: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    let modules = [hsail::load(name, source)?];
    let start = Instant::now();
    let mut least = Duration::MAX;
    let mut instructions = 0;
    while start.elapsed() < Duration::from_secs(1) {
        let run = Instant::now();
        let code = finalizer::finalize(&modules, &finalizer::Options::default())?;
        least = least.min(run.elapsed());
        instructions = (code.image.len() - code.metadata.code_offset as usize) / 4;
    }
    println!("{name:<24} {least:>10.2?} {instructions:>9} Nyuzi instructions");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| arg != "--bench")
        .collect();
    for file in &files {
        time(file, &std::fs::read(file)?)?;
    }
    if files.is_empty() {
        time("vector addition", kernel(0).as_bytes())?;
        for parts in [5, 50, 500, 5000] {
            time(
                &format!("{} instructions", 20 * parts),
                kernel(parts).as_bytes(),
            )?;
        }
    }
    Ok(())
}
