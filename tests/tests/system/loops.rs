//! Seeded counted loops that walk down a matrix, whose rounds the finalizer runs in batches.

use fastrand::Rng;
use hsa_runtime::{Grid, Runtime, args};

use crate::common::{cases, dispatch, start};

const MOST_ROUNDS: u32 = 40;
const WORDS: usize = 4096;

#[derive(Debug)]
struct Loop {
    relation: &'static str,
    is_signed: bool,
    step: i32,
    tests_first: bool,
    /// What the sum so far is multiplied by in each round.
    growth: u32,
}

impl Loop {
    fn hsail(&self) -> String {
        let Self {
            relation,
            step,
            growth,
            ..
        } = self;
        let ty = if self.is_signed { "s32" } else { "u32" };
        let test = format!("cmp_{relation}_b1_{ty} $c0, $s1, $s2;");
        let (top, bottom) = match self.tests_first {
            true => (
                test + "not_b1 $c0, $c0; cbr_b1 $c0, @end;",
                "br @round;".to_owned(),
            ),
            false => (String::new(), test + "cbr_b1 $c0, @round;"),
        };
        format!(
            "module &m:1:0:$full:$large:$default;
            prog kernel &k(kernarg_u64 %in, kernarg_u64 %out, kernarg_u32 %first,
                           kernarg_u32 %bound, kernarg_u32 %pitch) {{
            ld_kernarg_u64 $d0, [%in]; ld_kernarg_u64 $d1, [%out]; ld_kernarg_u32 $s1, [%first];
            ld_kernarg_u32 $s2, [%bound]; ld_kernarg_u32 $s3, [%pitch];
            workitemabsid_u32 $s0, 0; mov_b32 $s4, $s0; mov_b32 $s5, 0;
            @round: {top}
            cvt_u64_u32 $d2, $s4; mad_u64 $d2, $d2, 4, $d0; ld_global_u32 $s6, [$d2];
            mul_u32 $s6, $s6, $s1; mad_u32 $s5, $s5, {growth}, $s6;
            add_u32 $s4, $s4, $s3; add_s32 $s1, $s1, {step}; {bottom}
            @end: xor_b32 $s5, $s5, $s1; add_u32 $s5, $s5, $s4;
            cvt_u64_u32 $d2, $s0; mad_u64 $d2, $d2, 4, $d1; st_global_u32 $s5, [$d2]; ret; }};"
        )
    }

    /// How many rounds it runs, unless they are too many.
    fn rounds(&self, first: u32, bound: u32) -> Option<u32> {
        let number = |bits: u32| match self.is_signed {
            true => i64::from(bits as i32),
            false => bits.into(),
        };
        (u32::from(!self.tests_first)..=MOST_ROUNDS).find(|&round| {
            let order = number(self.counter(first, round)).cmp(&number(bound));
            !match self.relation {
                "lt" => order.is_lt(),
                "le" => order.is_le(),
                "gt" => order.is_gt(),
                "ge" => order.is_ge(),
                _ => order.is_ne(),
            }
        })
    }

    fn counter(&self, first: u32, round: u32) -> u32 {
        first.wrapping_add_signed(self.step * round as i32)
    }
}

fn check(runtime: &Runtime, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let relation = rng.choice(["lt", "le", "gt", "ge", "ne"]).unwrap();
    let goes_down = relation.starts_with('g') || (relation == "ne" && rng.bool());
    let kernel = Loop {
        relation,
        is_signed: rng.bool(),
        step: rng.choice([1, 1, 2, 3, 8]).unwrap() * if goes_down { -1 } else { 1 },
        tests_first: rng.bool(),
        growth: rng.choice([1, 3]).unwrap(),
    };
    let executable = runtime
        .agent()
        .compile("loop.hsail", kernel.hsail())
        .unwrap();
    let input = Vec::from_iter((0..WORDS).map(|_| rng.u32(..)));
    let source = runtime.buffer_from(&input).unwrap();
    for _ in 0..20 {
        // Near the places where signed and unsigned counters wrap.
        let first = rng.choice([0_u32, 1 << 31, 1000]).unwrap();
        let first = first.wrapping_add_signed(rng.i32(-20..20));
        let bound = kernel.counter(first, rng.u32(..18));
        let bound = bound.wrapping_add_signed(rng.choice([0, 0, 1, -1, -5]).unwrap());
        let Some(rounds) = kernel.rounds(first, bound) else {
            continue;
        };
        let (width, pitch) = (rng.u32(1..50), rng.choice([0, 1, 4, 16, 20, 50]).unwrap());
        let room = WORDS - (rounds.saturating_sub(1) * pitch + width) as usize;
        let from = rng.choice([0, room]).unwrap();
        let result = |x: u32| {
            let term = |round| {
                input[from + (x + round * pitch) as usize]
                    .wrapping_mul(kernel.counter(first, round))
            };
            let column = (0..rounds).map(term);
            let sum = column.fold(0_u32, |sum, it| {
                sum.wrapping_mul(kernel.growth).wrapping_add(it)
            });
            (sum ^ kernel.counter(first, rounds)).wrapping_add(x + rounds * pitch)
        };
        let target = runtime.buffer::<u32>(width as usize).unwrap();
        let arguments = args![source.at(from), &target, first, bound, pitch];
        dispatch(
            runtime,
            &executable.kernel("k").unwrap(),
            Grid::new([width]),
            &arguments,
        );
        assert_eq!(
            target.to_vec(),
            Vec::from_iter((0..width).map(result)),
            "seed {seed}, {first:#x} to {bound:#x}, pitch {pitch}: {kernel:?}"
        );
    }
}

#[test]
fn counted_loops_run_each_round_once() {
    let runtime = start("default");
    (0..cases(60)).for_each(|seed| check(&runtime, seed));
}
