//! Compiles a kernel: the list of passes, and the versions that they are run for.
//!
//! What is known only at dispatch is settled by choosing a version. The controller chooses by the
//! wavefront's shape, and a version that trusts pointers falls back if an argument is none.

use nyuzi_isa::convention::{Shape, register};

use crate::Error;
use crate::analysis::Graph;
use crate::codegen::{Code, generate};
use crate::ir::{Block, Function, Op, verify};
use crate::lift::{Source, lift};
use crate::passes::{make_reducible, simplify, split_wide, tidy, yield_in_polling_loops};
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

pub(crate) fn compile(source: Source<'_>, code: &mut Code) -> Result<Compiled, Error> {
    let fallback = code.offset();
    let mut compiled = Compiled::default();
    let mut add_version = |name: &'static str, function: Function| {
        let entry = code.offset();
        compiled.parks |= contains(&function, |op| matches!(op, Op::Park(_)));
        let function = after(
            "vectorize",
            vectorize(function).map_err(|why| refuse(source, why))?,
        );
        let function = after("simplify", simplify(function));
        let spill_bytes = generate(&function, fallback, code).map_err(|why| refuse(source, why))?;
        compiled.spill_bytes = compiled.spill_bytes.max(spill_bytes);
        compiled.versions.push((entry, name));
        Ok::<_, Error>(entry)
    };

    let trusts_pointers = source.options.offsets_stay_in_objects;
    let lifted = prepare(source, Shape::Any)?;
    let any = lower(lifted.clone(), trusts_pointers);
    if contains(&any, |op| matches!(op, Op::ArgumentTarget(..))) {
        add_version("exact", lower(lifted, false))?;
    }
    let depends_on_shape = contains(&any, |op| op == Op::Wavefront(register::ROW_RECIPROCAL));
    let any = add_version("any", any)?;
    let row = match depends_on_shape {
        true => add_version("row", lower(prepare(source, Shape::Row)?, trusts_pointers))?,
        false => any,
    };
    compiled.entries = [row, row, any];
    Ok(compiled)
}

/// The kernel as one work-item sees it.
fn prepare(source: Source<'_>, shape: Shape) -> Result<Function, Error> {
    let mut function = after("lift", lift(source, shape)?);
    tidy(&mut function);
    make_reducible(&mut function).map_err(|why| refuse(source, why))?;
    let function = after("make reducible", function);
    Ok(after(
        "yield in polling loops",
        yield_in_polling_loops(function),
    ))
}

/// The same, in words and device addresses.
fn lower(function: Function, trusts_pointers: bool) -> Function {
    let mut function = after("split wide", split_wide(function, trusts_pointers));
    tidy(&mut function);
    after("simplify", simplify(function))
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

fn contains(function: &Function, is_sought: impl Fn(Op) -> bool) -> bool {
    let has_it = |block: Block| {
        function[block]
            .insts
            .iter()
            .any(|&value| is_sought(function[value].op))
    };
    Graph::order_of(function).into_iter().any(has_it)
}

pub(crate) fn refuse(source: Source<'_>, reason: String) -> Error {
    let kernel = source.program.executable(source.kernel).name.clone();
    Error::Kernel { kernel, reason }
}
