//! Compiles a kernel in up to four versions.
//!
//! What is known only at dispatch is settled by choosing a version. The controller chooses by the
//! wavefront's shape, and a version that trusts pointers falls back if an argument is none.

mod work;

use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::Shape;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::codegen::Object;
use crate::idioms::has_word_blocks;
use crate::ir::{Function, Op, Query};
use crate::lift::{Source, lift_kernel, lift_routine};
use crate::pipeline::{Goal, Pipeline, Settings, Stage, Unit};
use crate::routines::Routines;

/// A kernel with more instructions is not compiled again for wavefronts that lie in a row. Fetching
/// its code takes more time than its accesses could save.
const MAX_SIZE_FOR_ROWS: usize = 50_000;
/// The most instructions of software floating point and division that a version has in place. That
/// is the instruction cache of the default platform.
const MATH_BUDGET: usize = 8192;

/// From the one that assumes least to the one that assumes most.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    /// Takes no argument for a pointer, and looks each address up.
    Exact,
    Any,
    /// For wavefronts that lie in a row of their work-group.
    Row,
    /// For those of them that begin at a multiple of 16, if all pointers begin a cache line.
    Aligned,
}

impl Version {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Any => "any",
            Self::Row => "row",
            Self::Aligned => "aligned",
        }
    }

    /// Where it goes if a test of its arguments fails.
    pub(crate) fn fallback(self) -> Self {
        match self {
            Self::Aligned => Self::Row,
            _ => Self::Exact,
        }
    }

    /// For each [`Shape`], the versions that can start such a wavefront, the best first.
    pub(crate) const BY_SHAPE: [&[Self]; 3] = [
        &[Self::Aligned, Self::Row, Self::Any],
        &[Self::Row, Self::Any],
        &[Self::Any],
    ];

    fn settings(self, source: Source<'_>) -> Settings {
        let options = source.options;
        let shape = match self {
            Self::Aligned => Shape::AlignedRow,
            Self::Row => Shape::Row,
            // A single work-item always lies in a row.
            _ if !options.vectorizes => Shape::Row,
            _ => Shape::Any,
        };
        let pointer_alignment = match self {
            Self::Exact => None,
            Self::Any | Self::Row => Some(1),
            Self::Aligned => Some(LINE_BYTES as u8),
        };
        let (goal, math_budget) = match self {
            Self::Exact => (Goal::Size, 0),
            _ => (Goal::Speed, MATH_BUDGET),
        };
        Settings {
            fpu: options.fpu,
            shape,
            pointer_alignment: pointer_alignment.filter(|_| options.offsets_stay_in_objects),
            goal,
            math_budget,
        }
    }
}

/// The code of each version that is worth having.
pub(crate) fn compile(
    source: Source<'_>,
    pipeline: &Pipeline<'_>,
    routines: &mut Routines<'_>,
) -> Result<Vec<(Version, Object)>, Error> {
    let mut callable = FxHashMap::default();
    for function in source.calls.routines() {
        let lifted = lift_routine(source, &callable, function)?;
        let name = &source.program.executable(function).name[1..];
        let routine = routines.add_function(name, lifted);
        callable.insert(function, routine.map_err(|why| source.refuse(why))?);
    }
    let lifted = lift_kernel(source, &callable)?;
    compile_versions(source, lifted, pipeline, routines).map_err(|why| source.refuse(why))
}

fn compile_versions(
    source: Source<'_>,
    lifted: Function,
    pipeline: &Pipeline<'_>,
    routines: &mut Routines<'_>,
) -> Result<Vec<(Version, Object)>, String> {
    let name = &source.program.executable(source.kernel).name[1..];
    let mut prepared = Unit::new(name.to_owned(), lifted, Version::Any.settings(source));
    pipeline.run(Stage::Prepare, &mut prepared)?;
    let optimize_with = |version: Version, settings: Settings| {
        let name = format!("{name}.{}", version.name());
        let mut unit = Unit::new(name, prepared.function.clone(), settings);
        pipeline.run(Stage::Optimize, &mut unit).map(|()| unit)
    };
    let optimize = |version: Version| optimize_with(version, version.settings(source));

    // Versions differ only in their accesses.
    if work::accesses_are_negligible(&prepared.function, source.options.fpu) {
        let settings = Settings {
            pointer_alignment: None,
            ..prepared.settings
        };
        let unit = optimize_with(Version::Any, settings)?;
        return Ok(vec![(Version::Any, routines.generate(unit)?)]);
    }
    let mut units = vec![(Version::Any, optimize(Version::Any)?)];
    let depends_on_shape = |op| matches!(op, Op::Query(Query::AbsoluteId(_) | Query::LocalId(_)));
    if source.options.vectorizes
        && prepared.function.has_op(depends_on_shape)
        && units[0].1.function.size() <= MAX_SIZE_FOR_ROWS
    {
        let row = optimize(Version::Row)?;
        let gains_by_alignment = row.is_small() && has_word_blocks(&row.function);
        units.push((Version::Row, row));
        if gains_by_alignment {
            units.push((Version::Aligned, optimize(Version::Aligned)?));
        }
    }
    let trusts_pointer = |op| matches!(op, Op::ArgumentTarget(..));
    if units
        .iter()
        .any(|(_, it)| it.function.has_op(trusts_pointer))
    {
        units.insert(0, (Version::Exact, optimize(Version::Exact)?));
    }
    let generate = |(version, unit)| Ok((version, routines.generate(unit)?));
    units.into_iter().map(generate).collect()
}
