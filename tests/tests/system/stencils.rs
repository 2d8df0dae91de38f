//! Seeded kernels of the kind that the finalizer optimizes most: a loop over rows, with taps at
//! neighbouring columns that are clamped, guarded or neither.

use std::fmt::Write;

use fastrand::Rng;
use hsa_runtime::{Grid, Runtime, args};

use crate::common::{dispatch, start};

const PAGE: usize = 4096;
const FILLER: u8 = 0xa5;

#[derive(Debug)]
struct Stencil {
    /// The sizes of an element of the input and of the output.
    bytes: [usize; 2],
    /// Columns relative to the work-item's, and their weights.
    taps: Vec<(i32, u32)>,
    /// If not, work-items whose taps would leave the row do nothing.
    is_clamped: bool,
    /// Only work-items whose x has none of these bits take part.
    idle_bits: u32,
    rows: u32,
    rows_are_constant: bool,
    width: u32,
    pitch: u32,
}

impl Stencil {
    fn random(rng: &mut Rng) -> Self {
        let reach = rng.choice([0, 1, 2, 7, 12]).unwrap();
        let width = rng.u32(1..100);
        Self {
            bytes: [(); 2].map(|()| rng.choice([1, 1, 2, 4, 4, 8]).unwrap()),
            taps: (0..rng.u32(1..5))
                .map(|_| (rng.i32(-reach..=reach), rng.u32(1..9)))
                .collect(),
            is_clamped: rng.bool(),
            idle_bits: rng.choice([0, 0, 0, 1, 8, 13]).unwrap(),
            rows: rng.u32(1..6),
            rows_are_constant: rng.bool(),
            width,
            pitch: width.next_multiple_of(rng.choice([1, 4, 16, 64]).unwrap()),
        }
    }

    fn hsail(&self) -> String {
        let access = |verb: &str, bytes: usize, base: &str, value: u32| {
            let (register, bits) = (if bytes == 8 { "$d" } else { "$s" }, 8 * bytes);
            let target = format!("{register}{value}, [$d2]");
            format!(
                "mad_u32 $s7, $s7, {bytes}, 0; cvt_u64_u32 $d2, $s7; add_u64 $d2, {base}, $d2; {verb}_global_u{bits} {target};\n"
            )
        };
        let mut text = format!(
            "module &m:1:0:$full:$large:$default;
            prog kernel &k(kernarg_u64 %in, kernarg_u64 %out, kernarg_u32 %width, kernarg_u32 %pitch, kernarg_u32 %rows) {{
            ld_kernarg_u64 $d0, [%in]; ld_kernarg_u64 $d1, [%out]; ld_kernarg_u32 $s1, [%width];
            ld_kernarg_u32 $s2, [%pitch]; ld_kernarg_u32 $s3, [%rows]; workitemabsid_u32 $s0, 0;
            sub_u32 $s4, $s1, 1; mov_b32 $s5, 0; mov_b64 $d6, 0;
            and_b32 $s7, $s0, {}; cmp_ne_b1_u32 $c0, $s7, 0; cbr_b1 $c0, @end;\n",
            self.idle_bits
        );
        for (column, _) in self.taps.iter().filter(|_| !self.is_clamped) {
            let _ = writeln!(
                text,
                "add_s32 $s7, $s0, {column}; cmp_ge_b1_u32 $c0, $s7, $s1; cbr_b1 $c0, @end;"
            );
        }
        text += "@row:\n";
        for (column, weight) in &self.taps {
            let clamp = if self.is_clamped {
                "max_s32 $s7, $s7, 0; min_s32 $s7, $s7, $s4;"
            } else {
                ""
            };
            let load = access("ld", self.bytes[0], "$d0", 8);
            let widen = if self.bytes[0] == 8 {
                ""
            } else {
                "cvt_u64_u32 $d8, $s8;"
            };
            let _ = writeln!(
                text,
                "add_s32 $s7, $s0, {column}; {clamp} mad_u32 $s7, $s5, $s2, $s7; {load} {widen} mad_u64 $d6, $d8, {weight}, $d6;"
            );
        }
        let store = access("st", self.bytes[1], "$d1", 6);
        let rows = if self.rows_are_constant {
            self.rows.to_string()
        } else {
            "$s3".to_owned()
        };
        text + &format!(
            "mad_u32 $s7, $s5, $s2, $s0; cvt_u32_u64 $s6, $d6; {store}
            add_u32 $s5, $s5, 1; cmp_lt_b1_u32 $c0, $s5, {rows}; cbr_b1 $c0, @row;
            @end: ret; }};"
        )
    }

    fn evaluate(&self, input: &[u8], output: &mut [u8]) {
        let ([from, to], last) = (self.bytes, self.width as i32 - 1);
        for x in (0..=last).filter(|&x| x as u32 & self.idle_bits == 0) {
            if !self.is_clamped
                && self
                    .taps
                    .iter()
                    .any(|(column, _)| !(0..=last).contains(&(x + column)))
            {
                continue;
            }
            let mut sum = 0_u64;
            for start in (0..self.rows).map(|row| (row * self.pitch) as usize) {
                for &(column, weight) in &self.taps {
                    let mut element = [0; 8];
                    element[..from].copy_from_slice(
                        &input[(start + (x + column).clamp(0, last) as usize) * from..][..from],
                    );
                    sum = sum.wrapping_add(u64::from_le_bytes(element).wrapping_mul(weight.into()));
                }
                output[(start + x as usize) * to..][..to].copy_from_slice(&sum.to_le_bytes()[..to]);
            }
        }
    }
}

fn check(runtime: &Runtime, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let stencil = Stencil::random(rng);
    let executable = runtime
        .agent()
        .compile("stencil.hsail", stencil.hsail())
        .unwrap();
    let elements = ((stencil.rows - 1) * stencil.pitch + stencil.width) as usize;
    for _ in 0..4 {
        // An array at either end of its page shows any line that is touched without need.
        let [from, to] = stencil.bytes.map(|bytes| {
            let room = 2 * PAGE - elements * bytes;
            let anywhere = rng.usize(..=room);
            rng.choice([0, 0, room, anywhere, anywhere / bytes * bytes])
                .unwrap()
        });
        let input = Vec::from_iter((0..2 * PAGE).map(|_| rng.u8(..)));
        let mut expected = vec![FILLER; 2 * PAGE];
        let [source, target] = [&input, &expected].map(|bytes| runtime.buffer_from(bytes).unwrap());
        let grid = Grid::new([stencil.width]).with_group([rng.choice([16, 24, 64]).unwrap()]);
        let arguments = args![
            source.at(from),
            target.at(to),
            stencil.width,
            stencil.pitch,
            stencil.rows
        ];
        dispatch(runtime, &executable.kernel("k").unwrap(), grid, &arguments);
        stencil.evaluate(&input[from..], &mut expected[to..]);
        assert!(
            target.to_vec() == expected,
            "seed {seed}, from {from} to {to}: {stencil:?}"
        );
    }
}

#[test]
fn stencils_are_right_at_any_alignment() {
    let runtime = start("default");
    (0..200).for_each(|seed| check(&runtime, seed));
}
