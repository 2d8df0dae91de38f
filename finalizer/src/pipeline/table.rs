//! Every pass, in the order in which they run.

use nyuzi_isa::convention::Shape;

use super::{Goal, Stage, Unit};
use crate::ir::Level;
use crate::{codegen, idioms, legalize, optimize, target, vectorize, whole_groups};

pub(crate) struct Pass {
    pub(crate) name: &'static str,
    /// Whether the code is right without it, so that it may be skipped.
    pub(crate) is_optional: bool,
    /// The level of the IR after it, if it lowers that.
    pub(crate) lowers_to: Option<Level>,
    /// Tells whether it may have changed anything, or why the kernel is refused.
    pub(crate) run: fn(&mut Unit) -> Result<bool, String>,
}

pub(crate) struct Row {
    pub(crate) stage: Stage,
    pub(crate) applies: fn(&Unit) -> bool,
    pub(crate) passes: &'static [Pass],
    /// These run if the last of `passes` has changed anything.
    pub(crate) cleanup: &'static [Pass],
}

#[rustfmt::skip]
pub(crate) const TABLE: &[Row] = {
    use Stage::*;
    &[
        row(Prepare,   always,          &[CLEAN_UP, MAKE_REDUCIBLE],   &[]),
        row(Prepare,   always,          SIMPLIFY,                      &[]),
        row(Prepare,   always,          &[IMAGES],                     SIMPLIFY),
        row(Prepare,   always,          &[FUSE],                       &[CLEAN_UP]),
        row(Prepare,   always,          &[CANON_LOOPS, YIELD],         &[]),

        row(Optimize,  always,          &[LOWER_MATH, LOWER_TARGET],   &[]),
        row(Optimize,  always,          &[CLEAN_UP, SPLIT_WIDE],       SIMPLIFY),
        row(Optimize,  for_speed,       &[CONVERT_IFS],                SIMPLIFY),
        // Once for each level of a nest.
        row(Optimize,  may_grow,        &[CANON_LOOPS, UNROLL],        SIMPLIFY_TWICE),
        row(Optimize,  again,           &[CANON_LOOPS, UNROLL],        SIMPLIFY_TWICE),
        row(Optimize,  again,           &[CANON_LOOPS, UNROLL],        SIMPLIFY_TWICE),
        row(Optimize,  for_speed,       &[CANON_LOOPS, REUSE_LOADS],   SIMPLIFY),
        row(Optimize,  has_groups,      &[CANON_LOOPS, WHOLE_GROUPS],  SIMPLIFY),
        row(Optimize,  for_speed,       &[CANON_LOOPS, STRENGTH],      SIMPLIFY),
        row(Optimize,  for_speed,       &[PRESSURE],                   &[]),
        row(Optimize,  has_interior,    &[CANON_LOOPS, INTERIOR],      SIMPLIFY_TWICE),
        row(Optimize,  row_may_grow,    &[CANON_LOOPS, ALIGNED_LOOPS], &[CLEAN_UP]),
        row(Optimize,  row_may_grow,    &[CANON_LOOPS, BATCHES],       SIMPLIFY_TWICE),
        row(Optimize,  always,          &[CANON_LOOPS],                &[]),

        row(Vectorize, for_speed,       &[STENCIL],                    &[CLEAN_UP]),
        // Simplifying now moves what all wavefronts share out of the loop over them.
        row(Vectorize, always,          &[CANON_LOOPS, BLOCKS, VECTORIZE], SIMPLIFY),
        row(Vectorize, has_small_loops, &[CANON_LOOPS, STRENGTH],      SIMPLIFY),
        row(Vectorize, has_small_loops, &[CANON_LOOPS, ROTATE_SUMS],   SIMPLIFY),
        row(Vectorize, is_bare,         &[SUIT_EMULATOR],              &[]),

        row(Generate,  always,          &[SELECT, SCHEDULE, ALLOCATE, DROP_MOVES, EMIT], &[]),
    ]
};

const SIMPLIFY: &[Pass] = &[CLEAN_UP, CANON_LOOPS, NUMBER_VALUES, CLEAN_UP];
/// The first numbering settles branches, and only then can the second see through them.
#[rustfmt::skip]
const SIMPLIFY_TWICE: &[Pass] = &[
    CLEAN_UP, CANON_LOOPS, NUMBER_VALUES, CLEAN_UP, CLEAN_UP, CANON_LOOPS, NUMBER_VALUES, CLEAN_UP,
];

const CLEAN_UP: Pass = required("clean-up", |unit| {
    optimize::clean_up(&mut unit.function);
    Ok(true)
});
const CANON_LOOPS: Pass = required("canonical-loops", |unit| {
    Ok(optimize::canonicalize_loops(&mut unit.function))
});
const NUMBER_VALUES: Pass = optional("number-values", |unit| {
    optimize::number_values(&mut unit.function);
    Ok(true)
});
const CONVERT_IFS: Pass = optional("convert-ifs", |unit| {
    Ok(optimize::convert_ifs(&mut unit.function))
});
const UNROLL: Pass = optional("unroll", |unit| {
    Ok(optimize::unroll_loops(&mut unit.function))
});
const REUSE_LOADS: Pass = optional("reuse-loads", |unit| {
    Ok(optimize::reuse_loads(
        &mut unit.function,
        unit.settings.restricted,
    ))
});
const STRENGTH: Pass = optional("reduce-strength", |unit| {
    Ok(optimize::reduce_strength(&mut unit.function))
});
const PRESSURE: Pass = optional("relieve-pressure", |unit| {
    Ok(optimize::relieve_pressure(&mut unit.function))
});

const MAKE_REDUCIBLE: Pass = required("make-reducible", |unit| {
    legalize::make_reducible(&mut unit.function)
});
const YIELD: Pass = required("yield", |unit| {
    Ok(legalize::yield_in_polling_loops(&mut unit.function))
});
/// It may not be skipped, as that would change results.
const FUSE: Pass = required("fuse", |unit| {
    Ok(unit.settings.float_units.has_fma && legalize::fuse_products(&mut unit.function))
});
const LOWER_MATH: Pass = required("lower-math", |unit| {
    let settings = unit.settings;
    let budget = settings.math_budget;
    Ok(legalize::lower_math(
        &mut unit.function,
        settings.float_units,
        budget,
    ))
});
const LOWER_TARGET: Pass = lowering("lower-target", Level::Lowered, |unit| {
    let has_group = has_groups(unit);
    let settings = unit.settings;
    target::lower(
        &mut unit.function,
        settings.target,
        settings.shape,
        has_group,
    )?;
    Ok(true)
});
const SPLIT_WIDE: Pass = lowering("split-wide", Level::Words, |unit| {
    let settings = unit.settings;
    legalize::split_wide(
        &mut unit.function,
        settings.pointer_alignment,
        settings.trusts_indices,
    );
    Ok(true)
});

const WHOLE_GROUPS: Pass = optional("whole-groups", |unit| {
    unit.wavefront_bytes = unit.settings.whole_groups.and_then(|groups| {
        let layout = target::GroupLayout {
            shape: unit.settings.shape,
            is_one_row: groups.is_one_row,
        };
        whole_groups::loop_over_wavefronts(&mut unit.function, layout, groups.private_bytes)
    });
    Ok(unit.wavefront_bytes.is_some())
});
const IMAGES: Pass = optional("specialize-images", |unit| {
    Ok(idioms::specialize_images(&mut unit.function))
});
const INTERIOR: Pass = optional("interior", |unit| {
    Ok(idioms::separate_interior(&mut unit.function))
});
const ALIGNED_LOOPS: Pass = optional("aligned-loops", |unit| {
    Ok(idioms::separate_aligned_loops(&mut unit.function))
});
const BATCHES: Pass = optional("batches", |unit| {
    Ok(idioms::batch_iterations(&mut unit.function))
});
const STENCIL: Pass = optional("stencil", |unit| {
    Ok(idioms::share_stencil_loads(&mut unit.function))
});
const ROTATE_SUMS: Pass = optional("rotate-sums", |unit| {
    Ok(idioms::rotate_sums(&mut unit.function))
});

/// `vectorize` does its work, as only that knows which addresses are consecutive.
const BLOCKS: Pass = optional("block-accesses", |unit| {
    unit.makes_block_accesses = true;
    Ok(false)
});
const VECTORIZE: Pass = lowering("vectorize", Level::Vector, |unit| {
    unit.had_loops = unit.function.has_loops();
    unit.function = vectorize::vectorize(
        &unit.function,
        vectorize::Choices {
            target: unit.settings.target,
            has_group: has_groups(unit),
            restricted: unit.settings.restricted,
            makes_block_accesses: unit.makes_block_accesses,
        },
    )?;
    Ok(true)
});

const SUIT_EMULATOR: Pass = required("suit-emulator", |unit| {
    target::suit_emulator(&mut unit.function);
    Ok(true)
});

const SELECT: Pass = required("select", |unit| {
    unit.machine = Some(codegen::select(&unit.function, &unit.callees));
    Ok(true)
});
const SCHEDULE: Pass = optional("schedule", |unit| {
    codegen::schedule(unit.machine()?);
    Ok(true)
});
const ALLOCATE: Pass = required("allocate", |unit| {
    codegen::allocate(unit.machine()?)?;
    Ok(true)
});
const DROP_MOVES: Pass = optional("redundant-moves", |unit| {
    codegen::remove_redundant_moves(unit.machine()?);
    Ok(true)
});
const EMIT: Pass = required("emit", |unit| {
    let (target, saves_registers) = (unit.settings.target, unit.saves_registers);
    unit.object = Some(codegen::emit(unit.machine()?, target, saves_registers)?);
    Ok(true)
});

fn always(_: &Unit) -> bool {
    true
}

fn for_speed(unit: &Unit) -> bool {
    unit.settings.goal == Goal::Speed
}

fn may_grow(unit: &Unit) -> bool {
    for_speed(unit) && unit.is_small()
}

fn again(unit: &Unit) -> bool {
    unit.last_row_changed
}

/// These passes pay only where the x id is strided.
fn row_may_grow(unit: &Unit) -> bool {
    may_grow(unit) && unit.settings.shape != Shape::Any
}

/// The test for the interior is made where a context gets its work, so that must be one wavefront.
fn has_interior(unit: &Unit) -> bool {
    row_may_grow(unit) && !has_groups(unit)
}

fn has_groups(unit: &Unit) -> bool {
    unit.settings.whole_groups.is_some()
}

fn is_bare(unit: &Unit) -> bool {
    unit.settings.target != target::Target::Controller
}

fn has_small_loops(unit: &Unit) -> bool {
    unit.had_loops && may_grow(unit)
}

const fn row(
    stage: Stage,
    applies: fn(&Unit) -> bool,
    passes: &'static [Pass],
    cleanup: &'static [Pass],
) -> Row {
    Row {
        stage,
        applies,
        passes,
        cleanup,
    }
}

const fn required(name: &'static str, run: fn(&mut Unit) -> Result<bool, String>) -> Pass {
    Pass {
        name,
        is_optional: false,
        lowers_to: None,
        run,
    }
}

const fn optional(name: &'static str, run: fn(&mut Unit) -> Result<bool, String>) -> Pass {
    Pass {
        is_optional: true,
        ..required(name, run)
    }
}

const fn lowering(
    name: &'static str,
    level: Level,
    run: fn(&mut Unit) -> Result<bool, String>,
) -> Pass {
    Pass {
        lowers_to: Some(level),
        ..required(name, run)
    }
}
