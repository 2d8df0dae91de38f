//! Sorts a block's loads into rows and stencils.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::model::{Clamp, Column, MAX_REACH, Stencil, Stencils};
use super::sums::{Cell, find_sums};
use crate::analysis::{Alignments, Linear, Term};
use crate::analysis::{Divergence, DivergenceAnalysis};
use crate::ir::{Block, Effect, Function, Op, Value};

/// Each row's strip may take two registers.
const MAX_ROWS: usize = 8;
/// How far apart the loads of a stencil may be, and how many steps of an address are looked at.
/// These keep the search linear.
const MAX_STRETCH: usize = 2000;
const MAX_ADDRESS_STEPS: u32 = 24;

pub(super) struct Finder<'a> {
    pub(super) function: &'a Function,
    pub(super) analysis: &'a DivergenceAnalysis<'a>,
    pub(super) alignments: &'a Alignments<'a>,
    pub(super) uses: &'a SecondaryMap<Value, u32>,
    pub(super) block: Block,
}

struct Load {
    value: Value,
    position: usize,
    /// The first position at which its address can be computed.
    ready: usize,
    bytes: u8,
    /// Were its index not clamped.
    address: Linear,
    clamp: Option<Clamp>,
}

impl Finder<'_> {
    pub(super) fn find(&self) -> Stencils {
        let op = |value: &Value| self.function[*value].op;
        let stretches = self.function[self.block]
            .insts
            .split_inclusive(|value| op(value).effect() == Effect::Writes)
            .flat_map(|reads| reads.chunks(MAX_STRETCH));
        let mut found = Stencils::default();
        let mut start = 0;
        for stretch in stretches {
            let mut loads = stretch.iter().filter(|it| matches!(op(it), Op::Load(_)));
            if loads.nth(1).is_some() {
                let cells = form_stencils(self.loads(stretch, start), &mut found.all);
                find_sums(self.function, self.uses, stretch, &cells, &mut found);
            }
            start += stretch.len();
        }
        found
    }

    /// The loads of consecutive elements in a stretch without effects, which begins at `start`.
    fn loads(&self, stretch: &[Value], start: usize) -> Vec<Load> {
        let mut ready: FxHashMap<Value, usize> = FxHashMap::default();
        let mut loads = Vec::new();
        for (position, &value) in (start..).zip(stretch) {
            let inst = &self.function[value];
            let args_ready = inst.args.iter().filter_map(|arg| ready.get(arg)).max();
            let args_ready = args_ready.copied().unwrap_or(0);
            let is_pure = inst.op.effect() == Effect::Pure;
            ready.insert(value, if is_pure { args_ready } else { position + 1 });
            if let Op::Load(access) = inst.op
                && access.align.max(self.alignments.bytes(inst.args[0])) >= access.bytes
                && let Some((address, clamp)) = self.locate(inst.args[0], access.bytes.into())
            {
                loads.push(Load {
                    value,
                    position,
                    ready: args_ready,
                    bytes: access.bytes,
                    address,
                    clamp,
                });
            }
        }
        loads
    }

    /// If each lane's element follows that of the one before, but for a clamp, the address without it.
    fn locate(&self, address: Value, bytes: u32) -> Option<(Linear, Option<Clamp>)> {
        let mut address = self.take_apart(address);
        let mut clamp = None;
        let varies = |&((value, _), _): &(Term, u32)| self.divergence(value) == Divergence::Varying;
        let varying = address.terms.iter().copied().find(varies);
        if let Some((term @ (index, _), factor)) = varying {
            let unclamped = self.take_apart(self.unclamped(index).filter(|_| factor == bytes)?);
            address = address.minus(bytes, &Linear::term(term));
            address = address.plus(bytes, &unclamped);
            clamp = Some(Clamp { index, unclamped });
        }
        let mut stride = 0_u32;
        for &((value, _), factor) in &address.terms {
            stride = stride.wrapping_add(self.divergence(value).stride()?.wrapping_mul(factor));
        }
        (stride == bytes).then_some((address, clamp))
    }

    fn divergence(&self, value: Value) -> Divergence {
        self.analysis.divergence_in(value, self.block)
    }

    /// Also writes a uniform `(y + 1) * width` as `y * width + width`, which shows how rows differ.
    fn take_apart(&self, value: Value) -> Linear {
        let function = self.function;
        let mut steps = 0..MAX_ADDRESS_STEPS;
        let mut opens =
            |it| steps.next().is_some() && self.analysis.escape(it, self.block).is_none();
        let plain = Linear::of(function, value, &mut opens);
        let mut expanded = plain.clone();
        for &(term @ (product, _), factor) in &plain.terms {
            if let Some((x, y)) = function.operands_of(product, Op::Mul)
                && self.divergence(product) == Divergence::UNIFORM
            {
                let [(x, i), (y, j)] = [x, y].map(|it| function.base_and_offset(it));
                let i = i as u32;
                let j = j as u32;
                if function[x].op.is_literal() || function[y].op.is_literal() {
                    continue;
                }
                let mut sum = Linear::term((x.min(y), Some(x.max(y))))
                    .plus(i, &Linear::term((y, None)))
                    .plus(j, &Linear::term((x, None)));
                sum.constant = i.wrapping_mul(j);
                expanded = expanded.minus(factor, &Linear::term(term));
                expanded = expanded.plus(factor, &sum);
            }
        }
        expanded
    }

    /// The consecutive values that `index` is chosen from, if its other choices are uniform.
    fn unclamped(&self, mut index: Value) -> Option<Value> {
        for _ in 0..MAX_ADDRESS_STEPS {
            let inst = &self.function[index];
            if self.divergence(index) == Divergence::Strided(1) {
                return Some(index);
            } else if inst.op != Op::Select || self.analysis.escape(index, self.block).is_some() {
                break;
            }
            let choices = [(inst.args[1], inst.args[2]), (inst.args[2], inst.args[1])];
            let is_bound =
                |&(_, other): &(Value, Value)| self.divergence(other) == Divergence::UNIFORM;
            index = choices.into_iter().find(is_bound)?.0;
        }
        None
    }
}

/// The loads that are near one another, by offset; the rows in the order of their first loads.
fn form_rows(mut loads: Vec<Load>) -> Vec<Vec<Load>> {
    let offset = |load: &Load| i64::from(load.address.constant as i32);
    let index = |load: &Load| load.clamp.as_ref().map(|clamp| clamp.index);
    loads.sort_by_cached_key(|it| (it.bytes, it.address.terms.clone(), offset(it), index(it)));
    let mut rows: Vec<Vec<Load>> = Vec::new();
    for load in loads {
        let is_near = |first: &Load| {
            let apart = offset(&load) - offset(first);
            let bytes = i64::from(load.bytes);
            (first.bytes, &first.address.terms) == (load.bytes, &load.address.terms)
                && apart % bytes == 0
                && apart / bytes <= MAX_REACH.into()
        };
        match rows.last_mut() {
            Some(row) if is_near(&row[0]) => row.push(load),
            _ => rows.push(vec![load]),
        }
    }
    rows.sort_by_cached_key(|row| row.iter().map(|load| load.position).min());
    rows
}

/// Appends to `stencils`, and tells where in them each load lies.
fn form_stencils(loads: Vec<Load>, stencils: &mut Vec<Stencil>) -> FxHashMap<Value, Cell> {
    let earlier = stencils.len();
    let mut cells = FxHashMap::default();
    for row in form_rows(loads) {
        let first = &row[0].address;
        let bytes = row[0].bytes;
        let column_of = |load: &Load| Column {
            distance: load.address.constant.wrapping_sub(first.constant) / u32::from(bytes),
            clamp: load.clamp.clone(),
        };
        let mut columns: Vec<_> = row.iter().map(column_of).collect();
        columns.dedup();
        let (start, end, ready) = row.iter().fold((usize::MAX, 0, 0), |(a, b, c), load| {
            (
                load.position.min(a),
                load.position.max(b),
                load.ready.max(c),
            )
        });
        if columns[columns.len() - 1].distance == 0 || ready > start {
            continue;
        }
        let has_room = |&index: &usize| {
            let stencil = &stencils[index];
            (stencil.bytes, &stencil.columns) == (bytes, &columns)
                && stencil.rows.len() < MAX_ROWS
                && ready <= stencil.positions.start
        };
        let index = (earlier..stencils.len()).find(has_room).unwrap_or_else(|| {
            stencils.push(Stencil {
                positions: start..end,
                bytes,
                rows: Vec::new(),
                columns,
                mixes: Vec::new(),
            });
            stencils.len() - 1
        });
        let stencil = &mut stencils[index];
        for load in &row {
            let column = stencil.columns.iter().position(|it| *it == column_of(load));
            let cell = Cell {
                stencil: index,
                column: column.expect("the columns are those of this row"),
                row: stencil.rows.len(),
            };
            cells.insert(load.value, cell);
        }
        stencil.positions.end = stencil.positions.end.max(end);
        stencil.rows.push(first.clone());
    }
    cells
}
