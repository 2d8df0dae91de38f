//! Which symbols a module offers to the others of its program.
//!
//! A file keeps only what its kernels use, under module linkage. So two files may include the same
//! header of functions, and no time goes into those that nothing calls. What another module of the
//! program turns out to need is then *exported*: the file is built again with program linkage for it.

use std::collections::BTreeSet;

use hsail::{ExecutableKind, Linkage, Module};

use crate::unit::Unit;
use crate::{Compiler, Error};

/// The functions and variables that get program linkage, by their names in the source.
#[derive(Clone, Debug, Default)]
pub(crate) enum Exports {
    /// All that are not `static` if the file has no kernel, and otherwise none.
    #[default]
    Usual,
    Named(BTreeSet<String>),
}

impl Exports {
    pub(crate) fn has(&self, name: &str, file_has_kernels: bool) -> bool {
        match self {
            Self::Usual => !file_has_kernels,
            Self::Named(names) => names.contains(name),
        }
    }
}

/// The nearest name that HSAIL allows. It has no dot, unlike the names that are made up.
pub(crate) fn identifier(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let name = String::from_iter(name.chars().map(keep));
    if name.chars().next().is_none_or(|c| c.is_ascii_digit()) || name.starts_with("__hsa") {
        format!("_{name}")
    } else {
        name
    }
}

/// OpenCL C may call a kernel and HSAIL may not, so its code is also exported under this symbol.
pub(crate) fn kernel_as_function(symbol: &str) -> String {
    format!("{symbol}.function")
}

/// The modules of a program, in which OpenCL C and SPIR-V export what the others need.
#[derive(Clone, Debug, Default)]
pub struct Linker {
    modules: Vec<Module>,
    /// For each module that can be built again.
    sources: Vec<Option<Source>>,
}

#[derive(Clone, Debug)]
struct Source {
    unit: Unit,
    /// The names that it could export, and those that it does.
    defined: Vec<String>,
    exported: BTreeSet<String>,
}

impl Source {
    /// Builds the module anew, if it can supply more of the symbols that are needed.
    fn supply(&mut self, needed: &BTreeSet<String>) -> Result<Option<Module>, Error> {
        let exported = self.exports_for(needed);
        if exported == self.exported {
            return Ok(None);
        }
        self.build(exported).map(Some)
    }

    fn exports_for(&self, needed: &BTreeSet<String>) -> BTreeSet<String> {
        let is_needed = |name: &&String| needed.contains(&format!("&{}", identifier(name)));
        let wanted = self.defined.iter().filter(is_needed);
        wanted.chain(&self.exported).cloned().collect()
    }

    fn build(&mut self, exported: BTreeSet<String>) -> Result<Module, Error> {
        let built = self.unit.build(&Exports::Named(exported.clone()))?;
        self.exported = exported;
        Ok(built.module)
    }
}

impl Linker {
    /// Adds OpenCL C or SPIR-V, as [`Compiler::compile`] takes it.
    pub fn add_source(
        &mut self,
        compiler: &Compiler,
        file_name: &str,
        contents: &[u8],
    ) -> Result<(), Error> {
        let unit = compiler.unit(file_name, contents)?;
        let mut source = Source {
            defined: unit.definitions()?,
            unit,
            exported: compiler.exported.clone(),
        };
        let module = source.build(source.exports_for(&self.needed()))?;
        self.add(module, Some(source))
    }

    /// Adds a finished module.
    pub fn add_module(&mut self, module: Module) -> Result<(), Error> {
        self.add(module, None)
    }

    /// The modules, in the order in which they were added.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    fn add(&mut self, module: Module, source: Option<Source>) -> Result<(), Error> {
        self.modules.push(module);
        self.sources.push(source);
        let outcome = self.export_what_is_needed();
        if outcome.is_err() {
            self.modules.pop();
            self.sources.pop();
        }
        self.redirect_calls_of_kernels();
        outcome
    }

    /// An exported function may need further symbols, so this goes on until nothing changes.
    fn export_what_is_needed(&mut self) -> Result<(), Error> {
        loop {
            let needed = self.needed();
            let mut has_changed = false;
            for (module, source) in self.modules.iter_mut().zip(&mut self.sources) {
                if let Some(source) = source
                    && let Some(rebuilt) = source.supply(&needed)?
                {
                    *module = rebuilt;
                    has_changed = true;
                }
            }
            if !has_changed {
                return Ok(());
            }
        }
    }

    /// The functions and variables that some module declares, and no finished module defines.
    fn needed(&self) -> BTreeSet<String> {
        let mut declared = BTreeSet::new();
        let mut defined = BTreeSet::new();
        for (module, source) in self.modules.iter().zip(&self.sources) {
            let functions = module.executables.iter().filter(|it| it.kind.is_function());
            let functions = functions.map(|it| (&it.name, it.linkage, it.is_definition));
            let variables = module.variables.iter();
            let variables = variables.map(|it| (&it.name, it.linkage, it.is_definition));
            for (name, linkage, is_definition) in functions.chain(variables) {
                if linkage == Linkage::Program && !is_definition {
                    declared.insert(name);
                } else if linkage == Linkage::Program && source.is_none() {
                    defined.insert(name);
                }
            }
        }
        declared.difference(&defined).copied().cloned().collect()
    }

    /// A file that calls another's kernel cannot know that it is one.
    fn redirect_calls_of_kernels(&mut self) {
        let executables = self.modules.iter().flat_map(|it| &it.executables);
        let exported = executables.filter(|it| it.is_definition && it.linkage == Linkage::Program);
        let exported = BTreeSet::from_iter(exported.map(|it| it.name.clone()));
        for function in self.modules.iter_mut().flat_map(|it| &mut it.executables) {
            if function.kind == ExecutableKind::Function && !function.is_definition {
                let symbol = kernel_as_function(&function.name);
                if exported.contains(&symbol) {
                    function.name = symbol;
                }
            }
        }
    }
}
