//! Finalizes a program with probes, for the checks, the trace and the debugger.

use hsail::Segment;
use nyuzi_isa::code_object::{CodeObject, SourceFile};
use nyuzi_isa::convention::Space;
use nyuzi_isa::convention::site::{Placed, Site};

use crate::lift::{Probes, Source};
use crate::program::Program;
use crate::{Error, Options, image};

/// What the probes are to tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// Accesses, fences, barriers, and uninitialized values that matter.
    pub checks: bool,
    /// For the checks, also what each store writes.
    pub compares_writes: bool,
    /// Each instruction and its results.
    pub traces: bool,
    /// Lines, calls, variables and stored values.
    pub steps: bool,
    /// Only what a [`Probe`](nyuzi_isa::convention::Probe) can describe.
    pub is_basic: bool,
}

/// Code with probes.
#[derive(Debug)]
pub struct Instrumented {
    /// Its source map has the texts that the modules hold.
    pub code: CodeObject,
    /// By the numbers that events give.
    pub sites: Vec<Site>,
    /// For each kernel, in the code object's order, where the source's variables lie.
    pub layouts: Vec<Vec<Placed>>,
}

/// As [`finalize`](crate::finalize), for code that tells the controller what it does.
pub fn instrument(
    modules: &[hsail::Module],
    options: &Options,
    plan: Plan,
) -> Result<Instrumented, Error> {
    let _floats = host::DefaultFloats::enter();
    let program = Program::link(modules)?;
    let probes = Probes::new(&program, plan);
    let mut layouts = Vec::new();
    let note_layout = |source: Source<'_>| layouts.push(layout(source, &probes));
    let mut code = image::build(&program, options, Some(&probes), note_layout)?;
    let (sites, positions) = probes.take_lists();
    let map = &mut code.metadata.source_map;
    map.probes = positions;
    let text_of = |file: &SourceFile| match file {
        SourceFile::Path(name) => (probes.declarations.iter()).find_map(|it| it.texts.get(name)),
        _ => None,
    };
    map.texts = map.files.iter().map(|it| text_of(it).cloned()).collect();
    Ok(Instrumented {
        code,
        sites,
        layouts,
    })
}

fn layout(source: Source<'_>, probes: &Probes) -> Vec<Placed> {
    let mut placed = Vec::new();
    for (place, offset) in source.segments.fixed_offsets(source.program, source.kernel) {
        let variable = source.program.variable(place);
        let space = match variable.segment {
            Segment::Group => Space::Group,
            Segment::Private => Space::Private,
            _ => continue,
        };
        if let Some(declared) = probes.declarations[place.module].variables.get(&place.id) {
            placed.push(Placed {
                name: declared.name.clone(),
                space,
                offset,
                bytes: variable.byte_size() as u32,
            });
        }
    }
    placed
}
