//! Seeded filters of two dimensions, whose rows the finalizer loads once and mixes.

use std::fmt::Write;

use fastrand::Rng;
use hsa_runtime::{Grid, Runtime, args};

use crate::common::{cases, dispatch, start};

const BUFFER_BYTES: usize = 4 * 4096;

/// What a tap outside the picture reads.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Border {
    Nearest,
    Zero,
    /// The opposite edge, which scatters a wavefront's indices.
    Opposite,
}

#[derive(Debug)]
struct Filter {
    bytes: usize,
    /// Column, row and weight.
    taps: Vec<[i32; 3]>,
    border: Border,
    /// Only work-items whose x has none of these bits take part.
    idle_bits: u32,
    /// Whether one tap is also used outside the sum.
    marks_tap: bool,
    /// The bits of the sum that are kept.
    field: (u32, u32),
    size: [i32; 2],
    pitch: i32,
}

impl Filter {
    fn random(rng: &mut Rng) -> Self {
        let [left, top] = [rng.choice([1, 1, 2, 8]).unwrap(), rng.i32(0..3)];
        let weight = |rng: &mut Rng| rng.choice([1_i32, 1, 2, 3, 4, 6, 90, -1, -2]).unwrap();
        let across: Vec<_> = (-left..=left).map(|x| (x, weight(rng))).collect();
        let down: Vec<_> = (-top..=top).map(|y| (y, weight(rng).abs())).collect();
        let mut taps = Vec::new();
        let is_separable = rng.bool();
        for &(y, of_row) in &down {
            for &(x, of_column) in &across {
                match is_separable {
                    true => taps.push([x, y, of_row * of_column]),
                    false if rng.u8(..8) > 0 => taps.push([x, y, weight(rng)]),
                    false => {}
                }
            }
        }
        let width = rng.u32(1..90);
        let borders = [
            Border::Nearest,
            Border::Nearest,
            Border::Zero,
            Border::Opposite,
        ];
        Self {
            bytes: rng.choice([1, 1, 2, 4]).unwrap(),
            taps,
            border: rng.choice(borders).unwrap(),
            idle_bits: rng.choice([0, 0, 0, 1, 8, 13]).unwrap(),
            marks_tap: rng.bool(),
            field: rng
                .choice([(0, u32::MAX), (0, u32::MAX), (8, 255), (9, 255)])
                .unwrap(),
            size: [width as i32, rng.i32(1..9)],
            pitch: width.next_multiple_of(rng.choice([1, 4, 64, 64]).unwrap()) as i32,
        }
    }

    fn hsail(&self) -> String {
        let mut text = format!(
            "module &m:1:0:$full:$large:$default;
            prog kernel &k(kernarg_u64 %in, kernarg_u64 %out, kernarg_u32 %width,
                           kernarg_u32 %height, kernarg_u32 %pitch) {{
            ld_kernarg_u64 $d0, [%in]; ld_kernarg_u64 $d1, [%out]; ld_kernarg_u32 $s2, [%width];
            ld_kernarg_u32 $s3, [%height]; ld_kernarg_u32 $s4, [%pitch];
            workitemabsid_u32 $s0, 0; workitemabsid_u32 $s1, 1; mov_b32 $s5, 7; mov_b32 $s6, 0;
            and_b32 $s7, $s0, {}; cmp_ne_b1_u32 $c0, $s7, 0; cbr_b1 $c0, @end;\n",
            self.idle_bits
        );
        for (number, &[x, y, weight]) in self.taps.iter().enumerate() {
            for (index, id, side, offset) in [("$s7", "$s0", "$s2", x), ("$s8", "$s1", "$s3", y)] {
                let _ = write!(
                    text,
                    "add_s32 {index}, {id}, {offset}; sub_u32 $s9, {side}, 1; "
                );
                text += &match self.border {
                    Border::Nearest => {
                        format!("max_s32 {index}, {index}, 0; min_s32 {index}, {index}, $s9;")
                    }
                    Border::Zero => {
                        format!("cmp_ge_b1_u32 $c0, {index}, {side}; cbr_b1 $c0, @after{number};")
                    }
                    Border::Opposite => format!(
                        "cmp_gt_b1_s32 $c0, {index}, $s9; cmov_b32 {index}, $c0, 0, {index};
                        cmp_lt_b1_s32 $c0, {index}, 0; cmov_b32 {index}, $c0, $s9, {index};"
                    ),
                };
            }
            let (bytes, bits) = (self.bytes, 8 * self.bytes);
            let _ =
                writeln!(
                text,
                "mad_u32 $s7, $s8, $s4, $s7; cvt_u64_u32 $d2, $s7; mad_u64 $d2, $d2, {bytes}, $d0;
                ld_global_u{bits} $s7, [$d2]; mad_s32 $s5, $s7, {weight}, $s5; {} @after{number}:",
                if self.marks_tap && number == 1 { "mov_b32 $s6, $s7;" } else { "" }
            );
        }
        let (shift, mask) = self.field;
        text += &format!("shr_u32 $s5, $s5, {shift}; and_b32 $s5, $s5, {mask};");
        text + "xor_b32 $s5, $s5, $s6; mad_u32 $s7, $s1, $s2, $s0; cvt_u64_u32 $d2, $s7;
            mad_u64 $d2, $d2, 4, $d1; st_global_u32 $s5, [$d2]; @end: ret; };"
    }

    fn pixel(&self, input: &[u8], at: [i32; 2]) -> u32 {
        let place = |index: i32, side: i32| match self.border {
            _ if (0..side).contains(&index) => Some(index),
            Border::Nearest => Some(index.clamp(0, side - 1)),
            Border::Opposite => Some(if index < 0 { side - 1 } else { 0 }),
            Border::Zero => None,
        };
        let element = |&[x, y, _]: &[i32; 3]| {
            let [x, y] = [
                place(at[0] + x, self.size[0])?,
                place(at[1] + y, self.size[1])?,
            ];
            let bytes = &input[(y * self.pitch + x) as usize * self.bytes..][..self.bytes];
            Some(bytes.iter().rfold(0, |sum, &it| sum << 8 | u32::from(it)))
        };
        let terms = self.taps.iter();
        let terms = terms.filter_map(|tap| Some(element(tap)?.wrapping_mul(tap[2] as u32)));
        let mark = self
            .taps
            .get(1)
            .filter(|_| self.marks_tap)
            .and_then(element);
        (terms.fold(7, u32::wrapping_add) >> self.field.0 & self.field.1) ^ mark.unwrap_or(0)
    }
}

fn check(runtime: &Runtime, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let filter = Filter::random(rng);
    let executable = runtime
        .agent()
        .compile("filter.hsail", filter.hsail())
        .unwrap();
    let [width, height] = filter.size;
    let room = BUFFER_BYTES - ((height - 1) * filter.pitch + width) as usize * filter.bytes;
    // A picture at either end of its pages shows any line that is touched without need.
    for from in [0, room, rng.usize(..=room) / filter.bytes * filter.bytes] {
        let lowest = rng.choice([0, 250]).unwrap();
        let input = Vec::from_iter((0..BUFFER_BYTES).map(|_| rng.u8(lowest..)));
        let pixel = |index: i32| match (index % width) as u32 & filter.idle_bits {
            0 => filter.pixel(&input[from..], [index % width, index / width]),
            _ => 0,
        };
        let expected = Vec::from_iter((0..width * height).map(pixel));
        let source = runtime.buffer_from(&input).unwrap();
        let target = runtime.buffer::<u32>(expected.len()).unwrap();
        let grid = Grid::new([width as u32, height as u32]);
        let grid = grid.with_group([rng.choice([16, 24, 64]).unwrap(), 1]);
        let arguments = args![source.at(from), &target, width, height, filter.pitch];
        dispatch(runtime, &executable.kernel("k").unwrap(), grid, &arguments);
        assert!(
            target.to_vec() == expected,
            "seed {seed}, from {from}: {filter:?}"
        );
    }
}

#[test]
fn filters_are_right_with_any_border_and_alignment() {
    let runtime = start("default");
    (0..cases(60)).for_each(|seed| check(&runtime, seed));
}
