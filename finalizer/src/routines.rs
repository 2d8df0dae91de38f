//! The routines of a code object. Each is compiled when something first calls it, and then serves
//! all kernels and versions.
//!
//! A routine is compiled before its callers, so they know just which registers it overwrites and
//! how much stack it needs. None is recursive, and none waits for other wavefronts.

use nyuzi_isa::convention::Shape;
use rustc_hash::FxHashMap;

use crate::Options;
use crate::analysis::Restricted;
use crate::codegen::Object;
use crate::ir::{Behavior, Effect, Function, Op, Query, Routine, spell};
use crate::legalize::math_routine;
use crate::library::float::custom::FloatUnits;
use crate::library::images::image_routine;
use crate::library::probes::probe_routine;
use crate::pipeline::{Goal, Pipeline, Settings, Stage, Unit};

pub(crate) struct Routines<'a> {
    pipeline: &'a Pipeline<'a>,
    settings: Settings,
    /// The name and the prepared body of each [`Routine::Function`].
    functions: Vec<(String, Function)>,
    /// Those by their text. A function is lifted for each kernel, as the kernel decides where its
    /// variables lie, but mostly it comes out the same.
    by_text: FxHashMap<String, Routine>,
    /// In the order in which they were compiled.
    compiled: Vec<CompiledRoutine>,
    indices: FxHashMap<Routine, usize>,
}

pub(crate) struct CompiledRoutine {
    pub(crate) routine: Routine,
    pub(crate) name: String,
    pub(crate) object: Object,
}

impl<'a> Routines<'a> {
    pub(crate) fn new(pipeline: &'a Pipeline<'a>, options: &Options) -> Self {
        Self {
            pipeline,
            settings: Settings {
                target: options.target(),
                float_units: FloatUnits::of(options),
                shape: Shape::Any,
                pointer_alignment: options.offsets_stay_in_objects.then_some(1),
                trusts_indices: false,
                restricted: Restricted::default(),
                goal: Goal::Speed,
                // A function is a routine only in a kernel that strains the instruction cache.
                math_budget: 0,
                whole_groups: None,
            },
            functions: Vec::new(),
            by_text: FxHashMap::default(),
            compiled: Vec::new(),
            indices: FxHashMap::default(),
        }
    }

    /// Makes a lifted HSAIL function callable.
    pub(crate) fn add_function(&mut self, name: &str, lifted: Function) -> Result<Routine, String> {
        let mut unit = Unit::new(name.to_owned(), lifted, self.settings);
        self.pipeline.run(Stage::Prepare, &mut unit)?;
        let add = || {
            let routine = Routine::Function(self.functions.len() as u32, behavior(&unit.function));
            self.functions.push((unit.name, unit.function.clone()));
            routine
        };
        let text = unit.function.to_string();
        Ok(*self.by_text.entry(text).or_insert_with(add))
    }

    /// Takes a unit that has been optimized the rest of the way.
    pub(crate) fn generate(&mut self, mut unit: Unit) -> Result<Object, String> {
        self.pipeline.run(Stage::Vectorize, &mut unit)?;
        self.compile_callees(&mut unit)?;
        self.pipeline.run(Stage::Generate, &mut unit)?;
        Ok(unit.object.expect("the last pass makes the object"))
    }

    pub(crate) fn compile_callees(&mut self, unit: &mut Unit) -> Result<(), String> {
        for inst in unit.function.reachable_insts() {
            if let Op::Call(routine) = inst.op {
                let convention = self.compile(routine)?.convention;
                unit.callees.insert(routine, convention);
            }
        }
        Ok(())
    }

    fn compile(&mut self, routine: Routine) -> Result<&Object, String> {
        if !self.indices.contains_key(&routine) {
            let (name, function) = match routine {
                Routine::Math(math) => (spell(routine), math_routine(math, false)),
                Routine::RareMath(math) => (spell(routine), math_routine(math, true)),
                Routine::Image(access) => (spell(routine), image_routine(access)),
                Routine::Probe(shape) => (spell(routine), probe_routine(shape)),
                Routine::Function(index, _) => self.functions[index as usize].clone(),
            };
            let mut unit = Unit::new(name.clone(), function, self.settings);
            unit.saves_registers = matches!(routine, Routine::RareMath(_));
            self.pipeline.run(Stage::Optimize, &mut unit)?;
            let object = self.generate(unit)?;
            self.indices.insert(routine, self.compiled.len());
            self.compiled.push(CompiledRoutine {
                routine,
                name,
                object,
            });
        }
        Ok(&self.compiled[self.indices[&routine]].object)
    }

    pub(crate) fn into_compiled(self) -> Vec<CompiledRoutine> {
        self.compiled
    }
}

fn behavior(function: &Function) -> Behavior {
    let tells_lanes_apart = |op: Op| match op {
        // A context may stand for several wavefronts, but not if it calls a varying routine.
        Op::Query(Query::ContextId | Query::PrivateBase) => true,
        Op::Query(query) => query.differs_among_lanes(),
        Op::Call(routine) => routine.behavior() == Behavior::Varying,
        Op::LaneId | Op::Active => true,
        _ => false,
    };
    let needs_more_than_arguments = |op: Op| match op {
        Op::Output(_) => false,
        Op::Query(query) => query != Query::ImageBase,
        _ => op.effect() != Effect::Pure,
    };
    if function.has_op(tells_lanes_apart) {
        Behavior::Varying
    } else if function.has_op(needs_more_than_arguments) || function.has_loops() {
        Behavior::Uniform
    } else {
        Behavior::Pure
    }
}
