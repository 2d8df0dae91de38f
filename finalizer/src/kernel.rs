//! Compiles a kernel: the list of passes, and the versions that they are run for.
//!
//! What is known only at dispatch is settled by choosing a version. The controller chooses by the
//! wavefront's shape, and a version that trusts pointers falls back if an argument is none.

use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::{Shape, register};

use crate::Error;
use crate::analysis::{Graph, Loops};
use crate::codegen::{Code, generate};
use crate::idioms::{
    batch_iterations, has_word_blocks, rotate_sums, separate_aligned_loops, separate_interior,
};
use crate::ir::{Function, Op, verify};
use crate::legalize::{make_reducible, split_wide, yield_in_polling_loops};
use crate::lift::{Source, lift};
use crate::optimize::{
    clean_up, convert_ifs, reduce_strength, relieve_pressure, simplify, unroll_loops,
};
use crate::vectorize::vectorize;

#[derive(Default)]
pub(crate) struct Compiled {
    /// Offsets in the code, indexed by [`Shape`].
    pub(crate) entries: [u32; 3],
    /// The offset and the name of each version.
    pub(crate) versions: Vec<(u32, &'static str)>,
    pub(crate) spill_bytes: u32,
    pub(crate) parks: bool,
}

/// No part of a kernel with more instructions is copied to make it faster, as the copies would only
/// crowd the instruction cache.
const MAX_SIZE_TO_COPY: usize = 4000;
/// A kernel with more instructions is not compiled again for wavefronts that lie in a row. Fetching
/// its code takes more time than its accesses could save.
const MAX_SIZE_FOR_ROWS: usize = 50_000;

pub(crate) fn compile(source: Source<'_>, code: &mut Code) -> Result<Compiled, Error> {
    let mut versions = Versions {
        source,
        code,
        compiled: Compiled::default(),
    };
    let pointers = |alignment: u32| {
        source
            .options
            .offsets_stay_in_objects
            .then_some(alignment as u8)
    };
    let exact = versions.code.offset();

    // A single work-item always lies in a row.
    let lifted = prepare(
        source,
        if source.options.vectorizes {
            Shape::Any
        } else {
            Shape::Row
        },
    )?;
    let any = lower(lifted.clone(), pointers(1));
    if count(&any, |op| matches!(op, Op::ArgumentTarget(..))) > 0 {
        versions.add("exact", lower(lifted, None), exact)?;
    }
    let depends_on_shape = count(&any, |op| op == Op::Wavefront(register::ROW_RECIPROCAL)) > 0;

    let gains_by_rows = depends_on_shape && count(&any, |_| true) <= MAX_SIZE_FOR_ROWS;
    let mut entries = [versions.add("any", optimize(any), exact)?; 3];
    if !gains_by_rows {
        return Ok(Compiled {
            entries,
            ..versions.compiled
        });
    }
    let row = optimize_row(lower(prepare(source, Shape::Row)?, pointers(1)));
    let gains_by_alignment = is_small(&row) && has_word_blocks(&row);
    entries[..=Shape::Row as usize].fill(versions.add("row", row, exact)?);
    if gains_by_alignment {
        let aligned = optimize_row(lower(
            prepare(source, Shape::AlignedRow)?,
            pointers(LINE_BYTES),
        ));
        entries[Shape::AlignedRow as usize] =
            versions.add("aligned", aligned, entries[Shape::Row as usize])?;
    }
    Ok(Compiled {
        entries,
        ..versions.compiled
    })
}

struct Versions<'a> {
    source: Source<'a>,
    code: &'a mut Code,
    compiled: Compiled,
}

impl Versions<'_> {
    /// Gives the version's offset. It goes to the offset `fallback` if its tests on entry fail.
    fn add(&mut self, name: &'static str, function: Function, fallback: u32) -> Result<u32, Error> {
        let (entry, source, compiled) = (self.code.offset(), self.source, &mut self.compiled);
        let has_loops = Loops::of(&Graph::of(&function)).ids().next().is_some();
        compiled.parks |= count(&function, |op| matches!(op, Op::Park(_))) > 0;
        let function = after(
            "vectorize",
            vectorize(function).map_err(|why| refuse(source, why))?,
        );
        let mut function = after("simplify", simplify(function));
        if has_loops && is_small(&function) {
            function = after("reduce strength", reduce_strength(function));
            function = after("rotate sums", rotate_sums(function));
        }
        let spill_bytes =
            generate(&function, fallback, self.code).map_err(|why| refuse(source, why))?;
        compiled.spill_bytes = compiled.spill_bytes.max(spill_bytes);
        compiled.versions.push((entry, name));
        Ok(entry)
    }
}

/// The kernel as one work-item sees it.
fn prepare(source: Source<'_>, shape: Shape) -> Result<Function, Error> {
    let mut function = after("lift", lift(source, shape)?);
    clean_up(&mut function);
    make_reducible(&mut function).map_err(|why| refuse(source, why))?;
    let function = after("make reducible", function);
    Ok(after(
        "yield in polling loops",
        yield_in_polling_loops(function),
    ))
}

/// The same, in words and device addresses.
fn lower(function: Function, pointer_alignment: Option<u8>) -> Function {
    let function = after("split wide", split_wide(function, pointer_alignment));
    after("simplify", simplify(function))
}

fn optimize(function: Function) -> Function {
    let function = after("convert ifs", convert_ifs(function));
    let function = if is_small(&function) {
        after("unroll loops", unroll_loops(function))
    } else {
        function
    };
    let function = after("reduce strength", reduce_strength(function));
    after("relieve pressure", relieve_pressure(function))
}

/// Also does what pays only where x is strided.
fn optimize_row(function: Function) -> Function {
    let function = optimize(function);
    if !is_small(&function) {
        return function;
    }
    let function = after("separate interior", separate_interior(function));
    let function = after("separate aligned loops", separate_aligned_loops(function));
    after("batch rounds", batch_iterations(function))
}

/// `RUST_LOG=finalizer=trace` shows the function after each pass.
fn after(pass: &str, function: Function) -> Function {
    log::trace!("after {pass}:\n{function}");
    if cfg!(debug_assertions)
        && let Err(complaint) = verify(&function)
    {
        panic!("after {pass}, {complaint}:\n{function}");
    }
    function
}

fn is_small(function: &Function) -> bool {
    count(function, |_| true) <= MAX_SIZE_TO_COPY
}

fn count(function: &Function, is_sought: impl Fn(Op) -> bool) -> usize {
    let insts = Graph::order_of(function)
        .into_iter()
        .flat_map(|block| &function[block].insts);
    insts
        .filter(|&&value| is_sought(function[value].op))
        .count()
}

pub(crate) fn refuse(source: Source<'_>, reason: String) -> Error {
    let kernel = source.program.executable(source.kernel).name.clone();
    Error::Kernel { kernel, reason }
}
