//! The modules of a program, and what their names refer to.

use hsail::{
    Executable, ExecutableId, ExecutableKind, Instruction, Linkage, MachineModel, Module, Profile,
    Segment, Statement, Variable, VariableId,
};
use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::code_object::Symbol;
use nyuzi_isa::convention::VariableSlot;
use rustc_hash::FxHashMap;

use crate::Error;

/// Something in one of the program's modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InModule<T> {
    pub(crate) module: usize,
    pub(crate) id: T,
}

impl<T> InModule<T> {
    /// Something else in the same module.
    pub(crate) fn sibling<U>(self, id: U) -> InModule<U> {
        InModule {
            module: self.module,
            id,
        }
    }
}

pub(crate) type VariableRef = InModule<VariableId>;
pub(crate) type ExecutableRef = InModule<ExecutableId>;

pub(crate) struct Program<'m> {
    pub(crate) modules: &'m [Module],
    pub(crate) machine_model: MachineModel,
    pub(crate) profile: Profile,
    /// Variables of program linkage: the definition, or else the first declaration.
    variables: FxHashMap<&'m str, VariableRef>,
    /// The definitions of functions of program linkage.
    functions: FxHashMap<&'m str, ExecutableRef>,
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
            functions: FxHashMap::default(),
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
        program.check_module_names_differ()?;
        program.check_definitions_are_unique()?;
        for (place, variable) in
            all_variables(modules).filter(|(_, it)| it.linkage == Linkage::Program)
        {
            let known = program.variables.entry(&variable.name).or_insert(place);
            if variable.is_definition {
                *known = place;
            }
        }
        let shared = program
            .definitions()
            .filter(|(_, it)| it.linkage == Linkage::Program);
        program.functions = shared
            .map(|(place, it)| (it.name.as_str(), place))
            .collect();
        program.check_declarations_fit()?;
        program.assign_slots();
        Ok(program)
    }

    fn check_module_names_differ(&self) -> Result<(), Error> {
        let mut places = FxHashMap::default();
        for (place, Module { name, .. }) in (1..).zip(self.modules) {
            if let Some(first) = places.insert(name, place) {
                return Err(Error::Link(format!(
                    "modules {first} and {place} are both named {name}; rename one, or give it only once"
                )));
            }
        }
        Ok(())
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

    fn check_declarations_fit(&self) -> Result<(), Error> {
        let misfit = |module: usize, name: &str| {
            Error::Link(format!(
                "{} declares {name} differently from another module",
                self.modules[module].name
            ))
        };
        for (place, declared) in all_variables(self.modules) {
            let defined = self.variable(self.resolve(place));
            let has_same_length =
                declared.dim == defined.dim || [declared.dim, defined.dim].contains(&Some(0));
            if (declared.segment, declared.ty) != (defined.segment, defined.ty) || !has_same_length
            {
                return Err(misfit(place.module, &declared.name));
            }
        }
        for (place, declared) in all_executables(self.modules) {
            let defined = self.resolve_function(place);
            if declared.kind != self.executable(defined).kind
                || !self.have_same_signature(place, defined)
            {
                return Err(misfit(place.module, &declared.name));
            }
        }
        Ok(())
    }

    fn definitions(&self) -> impl Iterator<Item = (ExecutableRef, &'m Executable)> + use<'m> {
        all_executables(self.modules).filter(|(_, it)| it.is_definition)
    }

    fn definitions_of(
        &self,
        kind: ExecutableKind,
    ) -> impl Iterator<Item = ExecutableRef> + use<'m> {
        self.definitions()
            .filter(move |(_, it)| it.kind == kind)
            .map(|(place, _)| place)
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = ExecutableRef> + use<'m> {
        self.definitions_of(ExecutableKind::Kernel)
    }

    /// In the order of their handles.
    pub(crate) fn indirect_functions(&self) -> impl Iterator<Item = ExecutableRef> + use<'m> {
        self.definitions_of(ExecutableKind::IndirectFunction)
    }

    pub(crate) fn instructions(
        &self,
        owner: ExecutableRef,
    ) -> impl Iterator<Item = &'m Instruction> + use<'m> {
        self.executable(owner)
            .body
            .iter()
            .filter_map(|statement| match statement {
                Statement::Instruction(instruction) => Some(instruction),
                _ => None,
            })
    }

    /// Whether a function is one of the front end's own, such as that for `sin`.
    pub(crate) fn is_library(&self, function: ExecutableRef) -> bool {
        let name = &self.executable(function).name;
        name.starts_with(hsail::source_info::LIBRARY_PREFIX)
    }

    /// The definition of a function, if there is one.
    pub(crate) fn resolve_function(&self, place: ExecutableRef) -> ExecutableRef {
        let function = self.executable(place);
        let defined = self.functions.get(function.name.as_str());
        *defined
            .filter(|_| function.linkage == Linkage::Program)
            .unwrap_or(&place)
    }

    pub(crate) fn have_same_signature(&self, a: ExecutableRef, b: ExecutableRef) -> bool {
        let signature = |place: ExecutableRef| {
            let Executable {
                outputs, inputs, ..
            } = self.executable(place);
            let formal = move |&id| self.variable(place.sibling(id));
            outputs
                .iter()
                .chain(inputs)
                .map(formal)
                .map(|it| (it.ty, it.dim))
        };
        self.executable(a).outputs.len() == self.executable(b).outputs.len()
            && signature(a).eq(signature(b))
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

    /// Whether any instruction needs the table of images.
    pub(crate) fn uses_images(&self) -> bool {
        let mut instructions = (self.definitions()).flat_map(|(owner, _)| self.instructions(owner));
        instructions.any(|it| it.source_type.is_image())
    }

    /// If it [uses images](Self::uses_images), the offset of the slot that has the address of their
    /// table. That follows those of the variables.
    pub(crate) fn image_table_slot(&self) -> u32 {
        slot_offset(self.slots.len() as u32)
    }

    pub(crate) fn symbol(&self, module: usize, name: &str, linkage: Linkage) -> Symbol {
        let module = self.modules[module].name.as_str();
        Symbol::new(name, (linkage != Linkage::Program).then_some(module))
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

fn all_executables(modules: &[Module]) -> impl Iterator<Item = (ExecutableRef, &Executable)> {
    modules.iter().enumerate().flat_map(|(module, contents)| {
        let places = (0..).map(move |index| InModule {
            module,
            id: ExecutableId(index),
        });
        places.zip(&contents.executables)
    })
}

/// Where a variable's slot lies in the image, whose first line holds the lane numbers.
pub(crate) fn slot_offset(index: u32) -> u32 {
    LINE_BYTES + index * size_of::<VariableSlot>() as u32
}
