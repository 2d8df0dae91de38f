//! Whether the parts of an executable fit together, beyond what loading needs.

use hsail::{Linkage, Module, Rounding, Segment, Variable};
use nyuzi_isa::code_object::Symbol;

use super::{Definition, LinkError, Linker, refinalize};

impl Linker<'_> {
    /// All that is wrong, as sentences. Code objects must agree in their machine model, profile and
    /// default rounding, and every declaration must have a definition that fits it.
    pub fn problems(&self) -> Vec<String> {
        let undefined = |name: &str| LinkError::Undefined(name.into()).to_string();
        let mut problems: Vec<_> = self.undefined().map(undefined).collect();
        let programs: Vec<Vec<Module>> = (self.objects.iter())
            .map(|object| refinalize::modules(&object.code).collect())
            .collect();
        problems.extend(self.disagreements(&programs));
        problems.extend(self.misfits(&programs));
        // Code that is added for several agents has its problems once for each.
        problems.sort();
        problems.dedup();
        problems
    }

    fn disagreements(&self, programs: &[Vec<Module>]) -> Vec<String> {
        let properties = |module: &Module| {
            let rounding = match module.default_rounding {
                Rounding::Default => self.rounding.unwrap_or(Rounding::NearEven),
                stated => stated,
            };
            [
                ("machine model", module.machine_model.name()),
                ("profile", module.profile.name()),
                ("default rounding", rounding.name()),
            ]
        };
        let mut modules = programs.iter().flatten();
        let Some(first) = modules.next() else {
            return Vec::new();
        };
        let mut problems = Vec::new();
        for module in modules {
            for ((what, own), (_, other)) in properties(module).into_iter().zip(properties(first)) {
                if own != other {
                    problems.push(format!(
                        "module {} has the {what} ${own}, but {} has ${other}",
                        module.name, first.name
                    ));
                }
            }
        }
        problems
    }

    fn misfits(&self, programs: &[Vec<Module>]) -> Vec<String> {
        let mut problems = Vec::new();
        for (object, modules) in self.objects.iter().zip(programs) {
            let variables = object.code.metadata.variables.iter();
            for (variable, &position) in variables.zip(&object.variable_entries) {
                let symbol = &variable.symbol;
                let (Some(position), Some(declared)) = (position, look_up(modules, symbol)) else {
                    continue;
                };
                let misfit = match self.entries[position].definition {
                    Some(Definition::Code(definer)) => look_up(&programs[definer], symbol)
                        .and_then(|defined| difference(declared, defined)),
                    Some(Definition::Address {
                        address,
                        is_readonly,
                    }) => difference_from_host(declared, address, is_readonly),
                    Some(Definition::Buffer(_)) | None => None,
                };
                if let Some(what) = misfit {
                    let name = &symbol.name;
                    problems.push(format!(
                        "a declaration of {name} and its definition differ in {what}"
                    ));
                }
            }
        }
        problems
    }
}

/// A variable's definition in a program, or else its first declaration.
fn look_up<'m>(modules: &'m [Module], symbol: &Symbol) -> Option<&'m Variable> {
    let linkage = match symbol.module {
        Some(_) => Linkage::Module,
        None => Linkage::Program,
    };
    let is_searched = |it: &&Module| symbol.module.as_ref().is_none_or(|name| *name == it.name);
    let variables = modules
        .iter()
        .filter(is_searched)
        .flat_map(|it| &it.variables);
    let namesakes = variables.filter(|it| it.name == symbol.name && it.linkage == linkage);
    namesakes.min_by_key(|it| !it.is_definition)
}

fn difference(declared: &Variable, defined: &Variable) -> Option<&'static str> {
    let leaves_length_open = declared.dim == Some(0) && defined.dim.is_some();
    let differences = [
        ("segment", declared.segment != defined.segment),
        ("type", declared.ty != defined.ty),
        ("length", declared.dim != defined.dim && !leaves_length_open),
        ("alignment", declared.alignment != defined.alignment),
        ("being const", declared.is_const != defined.is_const),
    ];
    let (what, _) = differences.into_iter().find(|&(_, differs)| differs)?;
    Some(what)
}

/// The host's definition has no type.
fn difference_from_host(
    declared: &Variable,
    address: u64,
    is_readonly: bool,
) -> Option<&'static str> {
    if (declared.segment == Segment::Readonly) != is_readonly {
        Some("segment")
    } else if !address.is_multiple_of(declared.alignment.into()) {
        Some("alignment")
    } else {
        None
    }
}
