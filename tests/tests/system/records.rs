//! Seeded loads and stores of the fields of consecutive records, in any order and at any alignment.

use fastrand::Rng;
use hsa_runtime::{Grid, Runtime, args};

use crate::common::{cases, dispatch, start};

/// Each step loads a field into a running value, or stores that value to a field.
struct Step {
    is_store: bool,
    /// Which of the two arguments it goes through.
    array: usize,
    field: usize,
}

fn hsail(words: usize, steps: &[Step]) -> String {
    let step = |step: &Step| {
        let address = format!("[$d{}+{}]", step.array, 4 * step.field);
        match step.is_store {
            true => format!("st_global_u32 $s1, {address}; add_u32 $s1, $s1, 1;"),
            false => format!("ld_global_u32 $s2, {address}; mad_u32 $s1, $s1, 31, $s2;"),
        }
    };
    let body: String = steps.iter().map(step).collect();
    let bytes = 4 * words;
    format!(
        "module &m:1:0:$full:$large:$default;
        prog kernel &k(kernarg_u64 %a, kernarg_u64 %b, kernarg_u32 %skipped) {{
        workitemabsid_u32 $s1, 0; ld_kernarg_u32 $s0, [%skipped];
        and_b32 $s0, $s0, $s1; cmp_ne_b1_u32 $c0, $s0, 0; cbr_b1 $c0, @end;
        cvt_u64_u32 $d2, $s1; ld_kernarg_u64 $d0, [%a]; ld_kernarg_u64 $d1, [%b];
        mad_u64 $d0, $d2, {bytes}, $d0; mad_u64 $d1, $d2, {bytes}, $d1;
        {body}
        @end: ret; }};"
    )
}

fn check(runtime: &Runtime, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let words = rng.choice([2, 2, 3, 4, 4, 5, 6, 7, 8, 11, 16]).unwrap();
    let step = |_| Step {
        is_store: rng.bool(),
        array: rng.usize(..4) / 3,
        field: rng.usize(..words),
    };
    let steps: Vec<Step> = (0..2 + seed as usize % 5 * words).map(step).collect();
    let executable = runtime.agent().compile("records", hsail(words, &steps));
    let kernel = executable.unwrap().kernel("k").unwrap();

    for _ in 0..8 {
        let count = rng.usize(1..100);
        // Whole pages, so that a line too many at either end would fault.
        let length = (2 * count * words + 32).next_multiple_of(1024);
        let first = rng.choice([0, 0, 16, 1, 7, 15]).unwrap();
        let second = rng.choice([first, length - count * words]).unwrap();
        let skipped = rng.choice([0, 0, 1, 0x1a_u32]).unwrap();
        let mut expected = Vec::from_iter((0..length).map(|_| rng.u32(..)));
        let buffer = runtime.buffer_from(&expected).unwrap();
        for id in (0..count).filter(|&id| id as u32 & skipped == 0) {
            let mut value = id as u32;
            for step in &steps {
                let word = &mut expected[[first, second][step.array] + id * words + step.field];
                if step.is_store {
                    *word = value;
                    value = value.wrapping_add(1);
                } else {
                    value = value.wrapping_mul(31).wrapping_add(*word);
                }
            }
        }
        let grid = Grid::new([count as u32]).with_group([32]);
        let arguments = args![buffer.at(first), buffer.at(second), skipped];
        dispatch(runtime, &kernel, grid, &arguments);
        assert!(
            buffer.to_vec() == expected,
            "seed {seed}: {count} from {first} and {second}"
        );
    }
}

#[test]
fn fields_of_records_are_loaded_and_stored_in_order() {
    let runtime = start("default");
    (0..cases(60)).for_each(|seed| check(&runtime, seed));
}
