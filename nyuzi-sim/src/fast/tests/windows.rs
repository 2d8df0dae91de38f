//! Compiled code remembers translations. They must hold to the bounds and the permissions of each
//! window, and must not outlive it.

use axi::{PAGE_BYTES, Permissions};
use fastrand::Rng;
use nyuzi_isa::LANES;

use super::*;

const ROWS: u32 = 100;
/// Where the rows of addresses begin.
const TABLE: u32 = 0x1000;
/// More than a span takes in at once.
const LARGE_PAGES: u32 = 150;

/// For each row it gathers and scatters, and then uses one of the addresses as a scalar base.
fn program() -> Image {
    let source = format!(
        "   li s1, {TABLE}\n move s2, {ROWS}
        row:
            load_v v1, (s1)\n load_32 s3, (s1)\n shr s4, s3, 2
            load_gath v2, (v1)\n load_gath v3, 8(v1)\n add_i v4, v2, v3
            load_gath_mask v4, s4, -4(v1)\n add_i v5, v5, v4\n add_i v5, v5, s2
            store_scat_mask v5, s4, (v1)
            load_32 s5, -4(s3)\n load_32 s6, (s3)\n add_i s7, s5, s6\n store_32 s7, 4(s3)
            add_i s1, s1, 64\n sub_i s2, s2, 1\n bnz s2, row
            move s1, -1\n setcr s1, 20"
    );
    nyuzi_isa::assemble("windows.s", source.as_bytes()).unwrap()
}

/// Most lie in one window. Some are at its edges, and some in another.
fn random_row(windows: &[Allocation], random: &mut Rng) -> [u32; LANES] {
    let usual = random
        .usize(..windows.len() * 4)
        .saturating_sub(windows.len() * 3);
    let rarity = [10, 1000][random.usize(..2)];
    std::array::from_fn(|_| {
        let is_stray = random.u32(..rarity) == 0;
        let window = &windows[if is_stray {
            random.usize(..windows.len())
        } else {
            usual
        }];
        let bytes = window.bytes() as u32;
        let offset = match random.u32(..rarity) {
            0 => ([0, bytes][random.usize(..2)]).wrapping_add_signed(random.i32(-4..2) * 4),
            _ => random.u32(..bytes / 4) * 4,
        };
        window.device_address().wrapping_add(offset)
    })
}

/// Runs the program again after each window is freed. Gives the outcomes and what the windows held.
fn run_while_freeing(seed: u64, target: Option<Target>) -> Vec<(Outcome, Vec<u8>)> {
    let mut random = Rng::with_seed(seed);
    let memory = Smmu::bare_metal(MEMORY_BYTES as usize).unwrap();
    memory.write(0, &program().segments[0].bytes);
    let kinds = [
        (LARGE_PAGES, Permissions::READ_WRITE),
        (2, Permissions::READ),
        (1, Permissions::READ_WRITE),
    ];
    let mut windows = Vec::new();
    for (pages, permissions) in kinds {
        let mut bytes = vec![0; (pages * PAGE_BYTES) as usize];
        random.fill(&mut bytes);
        let window = memory.smmu().allocate(bytes.len(), permissions).unwrap();
        window.write(0, &bytes);
        windows.push(window);
    }
    let rows: Vec<_> = (0..ROWS)
        .map(|_| random_row(&windows, &mut random))
        .collect();
    memory.write(TABLE as usize, bytemuck::cast_slice(&rows));
    let mut engine = eager_engine(Fpu::Ieee, SimdLevel::best(), target);
    let mut results = Vec::new();
    let mut view = memory.smmu().view();
    while !windows.is_empty() {
        let trace = run(&mut engine, Fpu::Ieee, target.is_some(), &memory, &view);
        assert_eq!(trace.compiled_instructions > 0, target.is_some());
        results.push((trace.outcome, windows.iter().flat_map(contents).collect()));
        windows.remove(0);
        if seed.is_multiple_of(2) {
            view = memory.smmu().view();
        } else {
            engine.forget_translations();
        }
    }
    results
}

#[test]
fn compiled_code_keeps_to_windows_as_steps_do() {
    for (seed, _) in seeds(8) {
        let expected = run_while_freeing(seed, None);
        assert!(expected[0].0.faults.len() < expected[1].0.faults.len());
        for target in Target::available() {
            let found = run_while_freeing(seed, Some(target));
            assert!(found == expected, "seed {seed}, {target:?}");
        }
    }
}
