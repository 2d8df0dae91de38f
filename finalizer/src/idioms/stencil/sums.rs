//! Writes the loads of stencils, and the integer sums of them, as taps of mixes.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Stencil, Stencils, Sum, Tap};
use crate::analysis::Linear;
use crate::ir::{Function, Op, Value};

/// Where a load lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    pub(super) stencil: usize,
    pub(super) column: usize,
    pub(super) row: usize,
}

pub(super) fn find_sums(
    function: &Function,
    uses: &SecondaryMap<Value, u32>,
    stretch: &[Value],
    cells: &FxHashMap<Value, Cell>,
    found: &mut Stencils,
) {
    if cells.is_empty() {
        return;
    }
    // From the end, so that a sum takes its parts with it.
    let mut unseen: FxHashSet<Value> = stretch.iter().copied().collect();
    for &value in stretch.iter().rev() {
        let is_load = cells.contains_key(&value);
        if !unseen.remove(&value) || !(is_load || matches!(function[value].op, Op::Add | Op::Sub)) {
            continue;
        }
        let mut rest = Linear::of(function, value, |part| {
            let inst = &function[part];
            let scales_tap =
                matches!(inst.op, Op::Mul | Op::Shl) && cells.contains_key(&inst.args[0]);
            part == value || scales_tap || (uses[part] == 1 && unseen.remove(&part))
        });
        let mut weights = Vec::new();
        rest.terms.retain(|&mut ((term, _), weight)| {
            weights.extend(cells.get(&term).map(|&cell| (cell, weight)));
            !cells.contains_key(&term)
        });
        if is_load || weights.len() > 1 {
            weights.sort_unstable();
            let of_stencils = weights.chunk_by(|a, b| a.0.stencil == b.0.stencil);
            let taps = of_stencils.map(|weights| {
                let index = weights[0].0.stencil;
                let columns = weights.chunk_by(|a, b| a.0.column == b.0.column);
                let taps = columns.map(|column| tap(&mut found.all[index], column));
                (index, taps.collect())
            });
            let taps = taps.collect();
            found.sums.insert(value, Sum { taps, rest });
        }
    }
}

/// Columns whose weights are multiples of one another get the same mix.
fn tap(stencil: &mut Stencil, column: &[(Cell, u32)]) -> Tap {
    let mut weights = vec![0_i32; stencil.rows.len()];
    for &(cell, weight) in column {
        weights[cell.row] = weights[cell.row].wrapping_add(weight as i32);
    }
    let sizes = weights.iter().map(|weight| weight.unsigned_abs());
    let divisor = i64::from(sizes.fold(0, greatest_common_divisor).max(1));
    let is_negative = weights
        .iter()
        .find(|&&it| it != 0)
        .is_some_and(|&it| it < 0);
    let factor = if is_negative { -divisor } else { divisor };
    let reduced = |&weight: &i32| (i64::from(weight) / factor) as u32;
    let mix: Vec<u32> = weights.iter().map(reduced).collect();
    let known = stencil.mixes.iter().position(|known| *known == mix);
    Tap {
        column: column[0].0.column,
        mix: known.unwrap_or_else(|| {
            stencil.mixes.push(mix);
            stencil.mixes.len() - 1
        }),
        factor: factor as u32,
    }
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    match b {
        0 => a,
        _ => greatest_common_divisor(b, a % b),
    }
}
