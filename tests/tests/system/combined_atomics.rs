//! Atomics of a wavefront on one address, which become one: each lane must get what it would have
//! got in its turn.

use fastrand::Rng;
use hsa_runtime::{Grid, args};

use crate::common::{dispatch, start};

/// On values that are extended to 64 bits by their sign, which keeps both orders.
type Operation = fn(i64, i64) -> i64;

const OPERATIONS: [(&str, char, Operation); 9] = [
    ("add", 'u', i64::wrapping_add),
    ("sub", 'u', i64::wrapping_sub),
    ("and", 'b', |a, b| a & b),
    ("or", 'b', |a, b| a | b),
    ("xor", 'b', |a, b| a ^ b),
    ("min", 's', i64::min),
    ("max", 's', i64::max),
    ("min", 'u', |a, b| (a as u64).min(b as u64) as i64),
    ("max", 'u', |a, b| (a as u64).max(b as u64) as i64),
];

/// Slot 16 is the target. Each chosen lane replaces its operand, in its own slot, by the old value.
fn hsail(name: &str, letter: char, bits: u32) -> String {
    let register = if bits == 64 { "$d3" } else { "$s3" };
    format!(
        "module &m:1:0:$full:$large:$default;
        prog kernel &k(kernarg_u64 %slots, kernarg_u32 %chosen) {{
        workitemabsid_u32 $s0, 0; ld_kernarg_u32 $s1, [%chosen]; bitextract_u32 $s1, $s1, $s0, 1;
        cmp_eq_b1_u32 $c0, $s1, 0; cbr_b1 $c0, @end;
        ld_kernarg_u64 $d0, [%slots]; cvt_u64_u32 $d1, $s0; mad_u64 $d1, $d1, 8, $d0;
        ld_global_u{bits} {register}, [$d1];
        atomic_{name}_global_rlx_agent_{letter}{bits} {register}, [$d0+128], {register};
        st_global_u{bits} {register}, [$d1];
        @end: ret; }};"
    )
}

#[test]
fn lanes_get_the_values_of_their_turns() {
    let runtime = start("default");
    let rng = &mut Rng::with_seed(1);
    for (name, letter, operation) in OPERATIONS {
        for bits in [32, 64] {
            let executable = runtime
                .agent()
                .compile("atomics", hsail(name, letter, bits));
            let kernel = executable.unwrap().kernel("k").unwrap();
            let narrow = |value: i64| value << (64 - bits) >> (64 - bits);
            for chosen in [0xffff, 0x8000, 1, rng.u32(..), rng.u32(..)] {
                let mut expected = Vec::from_iter((0..=16).map(|_| narrow(rng.i64(..))));
                let slots = runtime.buffer_from(&expected).unwrap();
                for lane in (0..16).filter(|lane| chosen >> lane & 1 != 0) {
                    let new = narrow(operation(expected[16], expected[lane]));
                    expected[lane] = std::mem::replace(&mut expected[16], new);
                }
                dispatch(
                    &runtime,
                    &kernel,
                    Grid::new([16]).with_group([16]),
                    &args![&slots, chosen],
                );
                let actual = Vec::from_iter(slots.to_vec().into_iter().map(narrow));
                assert_eq!(
                    actual, expected,
                    "{name}_{letter}{bits} in lanes {chosen:#x}"
                );
            }
        }
    }
}
