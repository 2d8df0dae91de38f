//! The modules of a program, and what their names refer to.

use hsail::{
    Executable, ExecutableId, Linkage, MachineModel, Module, Profile, Segment, Variable, VariableId,
};
use nyuzi_isa::code_object::Symbol;
use rustc_hash::FxHashMap;

use crate::Error;

/// Something in one of the program's modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InModule<T> {
    pub(crate) module: usize,
    pub(crate) id: T,
}

pub(crate) type VariableRef = InModule<VariableId>;
pub(crate) type ExecutableRef = InModule<ExecutableId>;

pub(crate) struct Program<'m> {
    pub(crate) modules: &'m [Module],
    pub(crate) machine_model: MachineModel,
    pub(crate) profile: Profile,
    /// Variables of program linkage: the definition, or else the first declaration.
    variables: FxHashMap<&'m str, VariableRef>,
    /// The global and readonly variables, in the order of their slots.
    pub(crate) slots: Vec<VariableRef>,
    slot_indices: FxHashMap<VariableRef, u32>,
}

impl<'m> Program<'m> {
    pub(crate) fn link(modules: &'m [Module]) -> Result<Self, Error> {
        let first = modules
            .first()
            .ok_or_else(|| Error::Link("it has no module".to_owned()))?;
        let mut program = Self {
            modules,
            machine_model: first.machine_model,
            profile: first.profile,
            variables: FxHashMap::default(),
            slots: Vec::new(),
            slot_indices: FxHashMap::default(),
        };
        if let Some(other) = modules
            .iter()
            .find(|other| other.machine_model != first.machine_model)
        {
            return Err(Error::Link(format!(
                "modules {} and {} have different machine models",
                first.name, other.name
            )));
        }
        program.check_definitions_are_unique()?;
        for (place, variable) in
            all_variables(modules).filter(|(_, it)| it.linkage == Linkage::Program)
        {
            let known = program.variables.entry(&variable.name).or_insert(place);
            if variable.is_definition {
                *known = place;
            }
        }
        program.assign_slots();
        Ok(program)
    }

    fn check_definitions_are_unique(&self) -> Result<(), Error> {
        let mut definers = FxHashMap::default();
        for module in self.modules {
            let variables = module
                .variables
                .iter()
                .map(|it| (&it.name, it.linkage, it.is_definition));
            let executables = module
                .executables
                .iter()
                .map(|it| (&it.name, it.linkage, it.is_definition));
            for (name, linkage, is_definition) in variables.chain(executables) {
                if linkage == Linkage::Program
                    && is_definition
                    && let Some(first) = definers.insert(name, &module.name)
                {
                    return Err(Error::Link(format!(
                        "both {first} and {} define {name}",
                        module.name
                    )));
                }
            }
        }
        Ok(())
    }

    fn assign_slots(&mut self) {
        for (place, variable) in all_variables(self.modules) {
            let is_global = matches!(variable.segment, Segment::Global | Segment::Readonly);
            let stands_for_itself = match variable.linkage {
                Linkage::Program => self.resolve(place) == place,
                _ => variable.is_definition,
            };
            if is_global && stands_for_itself {
                self.slot_indices.insert(place, self.slots.len() as u32);
                self.slots.push(place);
            }
        }
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = ExecutableRef> + '_ {
        let kernels_of = |(module, contents): (usize, &'m Module)| {
            contents
                .kernels()
                .map(move |(id, _)| InModule { module, id })
        };
        self.modules.iter().enumerate().flat_map(kernels_of)
    }

    /// The variable that a declaration stands for.
    pub(crate) fn resolve(&self, place: VariableRef) -> VariableRef {
        let variable = self.variable(place);
        match variable.linkage {
            Linkage::Program => self.variables[variable.name.as_str()],
            _ => place,
        }
    }

    pub(crate) fn variable(&self, place: VariableRef) -> &'m Variable {
        &self.modules[place.module][place.id]
    }

    pub(crate) fn executable(&self, place: ExecutableRef) -> &'m Executable {
        &self.modules[place.module][place.id]
    }

    pub(crate) fn slot_index(&self, place: VariableRef) -> Option<u32> {
        self.slot_indices.get(&place).copied()
    }

    pub(crate) fn symbol(&self, module: usize, name: &str, linkage: Linkage) -> Symbol {
        Symbol {
            name: name.to_owned(),
            module: (linkage != Linkage::Program).then(|| self.modules[module].name.clone()),
        }
    }
}

fn all_variables(modules: &[Module]) -> impl Iterator<Item = (VariableRef, &Variable)> {
    modules.iter().enumerate().flat_map(|(module, contents)| {
        let places = (0..).map(move |index| InModule {
            module,
            id: VariableId(index),
        });
        places.zip(&contents.variables)
    })
}
