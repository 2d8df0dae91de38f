//! An executable: loaded code objects and the host's variables, which are linked when it is frozen.

use hsa_runtime::{Agent, Error};
use nyuzi_isa::code_object::{self, Variable};

use crate::code_object::Code;
use crate::ffi::Handle;
use crate::isa::FULL_PROFILE;
use crate::status::{Result, Status};
use crate::symbol::{Kind, Symbol};

pub(crate) struct Executable {
    pub(crate) profile: u32,
    pub(crate) rounding: u32,
    pub(crate) is_frozen: bool,
    /// Only grows, as handles are positions in it.
    pub(crate) entries: Vec<Entry>,
    loaded: Vec<hsa_runtime::Executable>,
    references: Vec<Reference>,
}

/// A symbol of an executable.
pub(crate) struct Entry {
    pub(crate) symbol: Symbol,
    /// None for a variable that all agents share.
    pub(crate) agent: Option<Handle>,
    /// A variable's address or a kernel's or function's object; none until it is defined.
    pub(crate) value: Option<u64>,
}

/// A variable of loaded code that stands for an entry.
struct Reference {
    code: usize,
    variable: usize,
    entry: usize,
}

impl Executable {
    pub(crate) fn new(profile: u32, rounding: u32, is_frozen: bool) -> Self {
        Self {
            profile,
            rounding,
            is_frozen,
            entries: Vec::new(),
            loaded: Vec::new(),
            references: Vec::new(),
        }
    }

    pub(crate) fn check_unfrozen(&self) -> Result {
        Status::FROZEN_EXECUTABLE.unless(!self.is_frozen)
    }

    fn position(&self, name: &code_object::Symbol, agent: Option<Handle>) -> Option<usize> {
        let is_same = |it: &Entry| {
            it.symbol.variable().is_some() && it.symbol.name == *name && it.agent == agent
        };
        self.entries.iter().position(is_same)
    }

    /// Loads code for an agent, and returns how many code objects came before it.
    pub(crate) fn load(&mut self, agent: &Agent, handle: Handle, code: &Code) -> Result<usize> {
        self.check_unfrozen()?;
        if code.object.metadata.full_profile != (self.profile == FULL_PROFILE) {
            let reason = "the code object and the executable have different profiles";
            return Err(Status::INCOMPATIBLE_ARGUMENTS.because(reason));
        }
        let loaded = agent.load_unbound(&code.object).map_err(|error| {
            let status = match error {
                Error::WrongFpu { .. } => Status::INCOMPATIBLE_ARGUMENTS,
                Error::Memory(_) => Status::OUT_OF_RESOURCES,
                _ => Status::INVALID_CODE_OBJECT,
            };
            status.because(error)
        })?;
        let entries: Vec<_> = code
            .symbols
            .iter()
            .map(|it| Entry::new(it, handle, &loaded))
            .collect();
        entries.iter().try_for_each(|it| self.check_undefined(it))?;
        entries.into_iter().for_each(|entry| self.enter(entry));
        self.loaded.push(loaded);
        Ok(self.loaded.len() - 1)
    }

    /// Code that is loaded for several agents defines their shared variables once for each. So only
    /// other definitions clash.
    fn check_undefined(&self, entry: &Entry) -> Result {
        let Some(known) = self.position(&entry.symbol.name, entry.agent) else {
            return Ok(());
        };
        let known = &self.entries[known];
        let is_shared = entry.agent.is_none()
            && known.symbol.is_definition()
            && known.symbol.variable() == entry.symbol.variable();
        if entry.value.is_none() || known.value.is_none() || is_shared {
            return Ok(());
        }
        let reason = format!("{} is defined twice", entry.symbol.name.name);
        Err(Status::VARIABLE_ALREADY_DEFINED.because(reason))
    }

    fn enter(&mut self, entry: Entry) {
        if entry.symbol.variable().is_none() {
            return self.entries.push(entry);
        }
        let known = self.position(&entry.symbol.name, entry.agent);
        self.references.push(Reference {
            code: self.loaded.len(),
            variable: entry.symbol.index,
            entry: known.unwrap_or(self.entries.len()),
        });
        match known.map(|index| &mut self.entries[index]) {
            None => self.entries.push(entry),
            Some(known) if known.value.is_none() => *known = entry,
            // A declaration says more of a variable than the host's definition does.
            Some(known) if !known.symbol.is_definition() => known.symbol = entry.symbol,
            Some(_) => {}
        }
    }

    /// Defines a variable in the host's memory.
    pub(crate) fn define(
        &mut self,
        name: &str,
        agent: Option<Handle>,
        is_readonly: bool,
        address: u64,
    ) -> Result {
        self.check_unfrozen()?;
        let name = code_object::Symbol::new(name, None);
        if let Some(index) = self.position(&name, agent) {
            let value = &mut self.entries[index].value;
            Status::VARIABLE_ALREADY_DEFINED.unless(value.is_none())?;
            *value = Some(address);
            return Ok(());
        }
        let mut variable = Variable::default();
        (variable.is_readonly, variable.is_per_agent) = (is_readonly, agent.is_some());
        let kind = Kind::Variable(variable);
        let (symbol, value) = (
            Symbol {
                name,
                kind,
                index: 0,
            },
            Some(address),
        );
        self.entries.push(Entry {
            symbol,
            agent,
            value,
        });
        Ok(())
    }

    pub(crate) fn undefined(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.value.is_none())
    }

    pub(crate) fn freeze(&mut self) -> Result {
        self.check_unfrozen()?;
        if let Some(entry) = self.undefined() {
            let reason = format!(
                "variable {} is declared, but not defined",
                entry.symbol.name.name
            );
            return Err(Status::VARIABLE_UNDEFINED.because(reason));
        }
        for reference in &self.references {
            let address = self.entries[reference.entry].value.unwrap_or(0);
            self.loaded[reference.code].bind(reference.variable, address);
        }
        self.is_frozen = true;
        Ok(())
    }
}

impl Entry {
    fn new(symbol: &Symbol, agent: Handle, loaded: &hsa_runtime::Executable) -> Self {
        let value = symbol.is_definition().then(|| match symbol.kind {
            Kind::Variable(_) => loaded.variable_address(symbol.index),
            Kind::Kernel(_) => loaded.kernels()[symbol.index].object(),
            Kind::IndirectFunction => symbol.index as u64 + 1,
        });
        let is_per_agent = symbol
            .variable()
            .is_none_or(|it| it.is_per_agent || it.is_readonly);
        Self {
            symbol: symbol.clone(),
            agent: is_per_agent.then_some(agent),
            value,
        }
    }
}
