//! The exchange of words with the observer at a probe.
//!
//! It has branches and loops, and a checked kernel has thousands of probes. So it is a routine,
//! which keeps such a kernel quick to compile.

use crate::ir::{Builder, Function, Heat, Kind, Op, ProbeShape, Type, Val};

fn rows_in(mask: u64) -> impl Iterator<Item = u8> + Clone {
    (0..u64::BITS as u8).filter(move |row| mask >> row & 1 != 0)
}

impl ProbeShape {
    /// The probe's number, whether each lane takes part, the value's words and the given rows.
    pub(crate) fn argument_count(self) -> usize {
        2 + usize::from(self.value_words) + self.given_rows.count_ones() as usize
    }
}

/// Gives the rows of the answer, in order. A lane without an answer has zeros.
pub(crate) fn exchange<'b>(shape: ProbeShape, args: &[Val<'b>]) -> Vec<Val<'b>> {
    let (&[number, takes_part], rest) = args.split_first_chunk().expect("the shape says so");
    let (value, given) = rest.split_at(shape.value_words.into());
    let b = number.builder();
    let lanes = takes_part.ne(0) & b.active();

    // Rows are nearly always zeros, which need not be given.
    if let Some(any) = given.iter().copied().reduce(|all, row| all | row) {
        let giving = any.ne(0) & lanes;
        b.if_then(giving.any(), Heat::Cold, || {
            b.for_each_lane(giving, |lane, _| {
                for (row, words) in rows_in(shape.given_rows).zip(given) {
                    b.effect(Op::ProbeRow(row), &[lane, words.read_lane(lane)]);
                }
            });
        });
    }
    let number = number.read_lane(b.active().ballot().trailing_zeros());
    b.effect(Op::Probe, &[&[number, lanes], value].concat());

    let rows = rows_in(shape.answered_rows);
    let vars = Vec::from_iter(rows.clone().map(|_| b.var_of(b.word(0))));
    if !vars.is_empty() {
        let answered = b.op(Op::ProbeAnswered, Type::Word, &[]);
        b.if_then(answered.ne(0), Heat::Cold, || {
            b.for_each_lane(answered.lane_mask(), |lane, _| {
                for (row, &var) in rows.zip(&vars) {
                    let word = lane.unary(Op::ProbeAnswer(row), Type::Word);
                    b.set(var, b.lane_id().eq(lane).select(word, b.get(var)));
                }
            });
        });
    }
    vars.into_iter().map(|var| b.get(var)).collect()
}

/// The body of [`Routine::Probe`](crate::ir::Routine::Probe).
pub(crate) fn probe_routine(shape: ProbeShape) -> Function {
    let b = Builder::of_kind(Kind::Routine);
    let args = Vec::from_iter(b.inputs().take(shape.argument_count()));
    b.set_outputs(exchange(shape, &args));
    drop(args);
    b.finish()
}
