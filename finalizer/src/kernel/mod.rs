//! Compiles a kernel in up to four versions.
//!
//! What is known only at dispatch is settled by choosing a version. The controller chooses by the
//! wavefront's shape, and a version that trusts pointers falls back if an argument is none.
//! A kernel with barriers gets a second set of versions, whose contexts run whole work-groups.

mod work;

use hsail::source_info;
use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::Shape;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::analysis::Restricted;
use crate::codegen::Object;
use crate::idioms::has_word_blocks;
use crate::ir::{Function, Op, Query};
use crate::library::float::custom::FloatUnits;
use crate::lift::{Source, lift_kernel, lift_routine};
use crate::pipeline::{Goal, Pipeline, Settings, Stage, Unit, WholeGroups};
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
    /// As in a listing.
    pub(crate) fn label(self, kernel: &str, runs_groups: bool) -> String {
        let name = match self {
            Self::Exact => "exact",
            Self::Any => "any",
            Self::Row => "row",
            Self::Aligned => "aligned",
        };
        let set = if runs_groups { ".groups" } else { "" };
        format!("{kernel}{set}.{name}")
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

    fn settings(self, source: Source<'_>, whole_groups: Option<WholeGroups>) -> Settings {
        let options = source.options;
        let kernel = source.program.executable(source.kernel);
        let shape = match self {
            Self::Aligned => Shape::AlignedRow,
            // All wavefronts of a group lie in rows if its width is a multiple of 16.
            Self::Row if whole_groups.is_some() => Shape::AlignedRow,
            Self::Row => Shape::Row,
            _ if whole_groups.is_some_and(|groups| groups.is_one_row) => Shape::Row,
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
            target: options.target(),
            float_units: FloatUnits::of(options),
            shape,
            pointer_alignment: pointer_alignment.filter(|_| options.offsets_stay_in_objects),
            trusts_indices: source_info::keeps_indices_in_bounds(kernel),
            restricted: restricted_arguments(source),
            goal,
            math_budget,
            whole_groups,
        }
    }
}

fn restricted_arguments(source: Source<'_>) -> Restricted {
    let kernel = source.program.executable(source.kernel);
    let is_restricted = |declared: &source_info::Argument| {
        declared.is_restrict || declared.address_space == source_info::AddressSpace::Constant
    };
    let arguments = kernel.inputs.iter().zip(source_info::arguments(kernel));
    arguments
        .filter(|(_, declared)| declared.as_ref().is_some_and(is_restricted))
        .filter_map(|(&id, _)| source.segments.offset(source.kernel.sibling(id)))
        .collect()
}

/// The code of each version that is worth having, each after the one that it falls back to.
pub(crate) type Versions = Vec<(Version, Object)>;

pub(crate) struct Code {
    pub(crate) versions: Versions,
    pub(crate) for_groups: Option<GroupVersions>,
}

/// Versions whose contexts run whole work-groups.
pub(crate) struct GroupVersions {
    pub(crate) versions: Versions,
    pub(crate) is_one_row: bool,
    /// The stack that each wavefront needs, its private memory included.
    pub(crate) wavefront_bytes: u32,
}

pub(crate) fn compile(
    source: Source<'_>,
    pipeline: &Pipeline<'_>,
    routines: &mut Routines<'_>,
) -> Result<Code, Error> {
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
) -> Result<Code, String> {
    let name = &source.program.executable(source.kernel).name[1..];
    let settings = Version::Any.settings(source, None);
    let mut prepared = Unit::new(name.to_owned(), lifted, settings);
    pipeline.run(Stage::Prepare, &mut prepared)?;
    let mut generate = |units: Vec<(Version, Unit)>| -> Result<Versions, String> {
        let generate = |(version, unit)| Ok((version, routines.generate(unit)?));
        units.into_iter().map(generate).collect()
    };
    let mut code = Code {
        versions: generate(optimize_versions(source, &prepared, pipeline, None)?)?,
        for_groups: None,
    };
    if let Some(groups) = whole_groups(source, &prepared.function) {
        let units = optimize_versions(source, &prepared, pipeline, Some(groups))?;
        let mut needs = units.iter().map(|(_, unit)| unit.wavefront_bytes);
        if let Some(wavefront_bytes) = needs.try_fold(0, |most, bytes| Some(bytes?.max(most))) {
            code.for_groups = Some(GroupVersions {
                versions: generate(units)?,
                is_one_row: groups.is_one_row,
                wavefront_bytes,
            });
        }
    }
    Ok(code)
}

/// What versions for whole work-groups are compiled with, if they are worth trying.
fn whole_groups(source: Source<'_>, function: &Function) -> Option<WholeGroups> {
    let is_of_later_row =
        |op| matches!(op, Op::Query(Query::AbsoluteId(1..) | Query::LocalId(1..)));
    let is_worth_trying = function.has_op(|op| op == Op::Barrier)
        && function.size() <= MAX_SIZE_FOR_ROWS
        && source.options.vectorizes
        && source.probes.is_none()
        && !source.segments.is_dynamic;
    is_worth_trying.then(|| WholeGroups {
        // A kernel that asks for neither y nor z is hardly ever run in groups that have them.
        is_one_row: !function.has_op(is_of_later_row),
        private_bytes: source.segments.private_area(),
    })
}

fn optimize_versions(
    source: Source<'_>,
    prepared: &Unit,
    pipeline: &Pipeline<'_>,
    groups: Option<WholeGroups>,
) -> Result<Vec<(Version, Unit)>, String> {
    let optimize_with = |version: Version, settings: Settings| {
        let name = version.label(&prepared.name, groups.is_some());
        let mut unit = Unit::new(name, prepared.function.clone(), settings);
        pipeline.run(Stage::Optimize, &mut unit).map(|()| unit)
    };
    let optimize = |version: Version| optimize_with(version, version.settings(source, groups));

    // Versions differ only in their accesses.
    if work::accesses_are_negligible(&prepared.function, prepared.settings.float_units) {
        let settings = Settings {
            pointer_alignment: None,
            ..Version::Any.settings(source, groups)
        };
        return Ok(vec![(Version::Any, optimize_with(Version::Any, settings)?)]);
    }
    let mut units = vec![(Version::Any, optimize(Version::Any)?)];
    if groups.is_some() && units[0].1.wavefront_bytes.is_none() {
        return Ok(units);
    }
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
    Ok(units)
}
