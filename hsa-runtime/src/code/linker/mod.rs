//! The linker: it joins code objects and the host's variables, for one agent or several.
//!
//! [`Agent::load_with`] links one code object, and an executable of the C library any number. Adding
//! and defining only fill the symbol table. [`Linker::link`] then allocates each variable once, and
//! loads the code with their addresses.
//!
//! This is plumbing for the C libraries, and is not stable.

mod link;
mod refinalize;
mod symbols;
mod validate;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use axi::Allocation;
use hsail::Rounding;
use nyuzi_isa::code_object::{self, CodeObject, Variable};

use super::executable;
use super::symbol::{find, is_named};
use crate::agent::{Agent, FpuClaim};
use crate::error::Error;
pub use refinalize::stated_roundings;
pub use symbols::{Kind, Symbol, symbols_of};

/// Why something cannot be added or linked.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// A variable has two definitions.
    #[error("{0} is defined twice")]
    DefinedTwice(String),
    /// A variable has none.
    #[error("variable {0} is declared, but neither a module nor the host defines it")]
    Undefined(String),
    /// Code does not suit the executable, or other code in it.
    #[error("{0}")]
    Incompatible(String),
    /// Code cannot be loaded.
    #[error(transparent)]
    Load(#[from] Error),
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Load(error) => error,
            other => Self::Symbol(other.to_string()),
        }
    }
}

/// Code objects and variables that make one executable.
pub struct Linker<'a> {
    /// What `$default` code rounds by. Without it, code may have any rounding.
    rounding: Option<Rounding>,
    objects: Vec<Object<'a>>,
    /// The symbol table. It only grows, so a position stays valid.
    entries: Vec<Entry>,
    /// The position of each variable's entry.
    variables: HashMap<VariableKey, usize>,
}

/// A variable's name and module, and its agent unless all share it.
type VariableKey = (String, Option<String>, Option<usize>);

/// A code object for one agent.
struct Object<'a> {
    agent: Agent,
    code: Cow<'a, CodeObject>,
    _fpu_claim: Option<FpuClaim>,
    /// The entry of each of its variables. Those inside a function have none.
    variable_entries: Vec<Option<usize>>,
}

/// A symbol of the executable.
pub struct Entry {
    /// Its name and description.
    pub symbol: Symbol,
    /// The position of its agent. A variable that all agents share has none.
    pub agent: Option<usize>,
    /// A variable's address, a kernel's object or a function's handle; 0 until it is linked.
    pub value: u64,
    definition: Option<Definition>,
}

enum Definition {
    /// The code object at this position has it.
    Code(usize),
    /// A buffer of the host.
    Buffer(Arc<Allocation>),
    /// Memory that the host keeps alive.
    Address { address: u64, is_readonly: bool },
}

impl<'a> Linker<'a> {
    /// An empty one. With a `rounding`, `$default` code takes that, and code with another is refused.
    pub fn new(rounding: Option<Rounding>) -> Self {
        Self {
            rounding,
            objects: Vec::new(),
            entries: Vec::new(),
            variables: HashMap::new(),
        }
    }

    /// The symbols, in the order in which they came.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Adds code for an agent, and returns how many code objects came before it.
    pub fn add(&mut self, agent: &Agent, code: Cow<'a, CodeObject>) -> Result<usize, LinkError> {
        agent.memory.check_process()?;
        let _fpu_claim = agent.claim_fpu(code.metadata.fpu)?;
        executable::check(&code)?;
        if let Some(rounding) = self.rounding {
            refinalize::check_rounding(&code, rounding)?;
        }
        let position = self.objects.len();
        let entry = |symbol: Symbol| Entry {
            agent: symbol.is_per_agent().then_some(agent.index),
            definition: symbol.is_definition().then_some(Definition::Code(position)),
            value: 0,
            symbol,
        };
        let entries: Vec<_> = symbols_of(&code.metadata).into_iter().map(entry).collect();
        entries.iter().try_for_each(|it| self.check_is_new(it))?;
        let mut variable_entries = vec![None; code.metadata.variables.len()];
        for entry in entries {
            if entry.symbol.variable().is_some() {
                let index = entry.symbol.index;
                variable_entries[index] = Some(self.enter_variable(entry));
            } else {
                self.entries.push(entry);
            }
        }
        self.objects.push(Object {
            agent: agent.clone(),
            code,
            _fpu_claim,
            variable_entries,
        });
        Ok(position)
    }

    /// Defines a variable in memory that the host keeps alive, for one agent or for all.
    pub fn define(
        &mut self,
        name: &str,
        agent: Option<usize>,
        is_readonly: bool,
        address: u64,
    ) -> Result<(), LinkError> {
        let mut variable = Variable::default();
        variable.is_readonly = is_readonly;
        variable.is_per_agent = agent.is_some();
        let entry = Entry {
            symbol: Symbol {
                name: code_object::Symbol::new(name, None),
                kind: Kind::Variable(variable),
                index: 0,
            },
            agent,
            value: 0,
            definition: Some(Definition::Address {
                address,
                is_readonly,
            }),
        };
        self.check_is_new(&entry)?;
        self.enter_variable(entry);
        Ok(())
    }

    /// Gives buffers to variables that are only declared so far. They are named as for
    /// [`Executable::kernel`](crate::Executable::kernel), and the first buffer that fits a name serves it.
    pub(super) fn define_buffers(
        &mut self,
        agent: &Agent,
        buffers: &[(&str, &Arc<Allocation>)],
    ) -> Result<(), Error> {
        for (name, _) in buffers {
            let undefined = self.entries.iter().filter(|it| it.definition.is_none());
            find("undefined variable", undefined, |it| &it.symbol.name, name)?;
        }
        for entry in self.entries.iter_mut().filter(|it| it.definition.is_none()) {
            let is_for_it = |(name, _): &&(&str, _)| is_named(&entry.symbol.name, name);
            let Some(&(_, buffer)) = buffers.iter().find(is_for_it) else {
                continue;
            };
            let name = &entry.symbol.name.name;
            if !agent.memory.owns(buffer) {
                return Err(Error::OtherRuntime(format!("the buffer for {name}")));
            }
            let needed = entry.symbol.variable().map_or(0, |it| it.bytes);
            let given = buffer.bytes() as u64;
            if given < needed {
                let problem = format!("variable {name} needs {needed} bytes, not {given}");
                return Err(Error::Symbol(problem));
            }
            entry.definition = Some(Definition::Buffer(Arc::clone(buffer)));
        }
        Ok(())
    }

    fn check_is_new(&self, entry: &Entry) -> Result<(), LinkError> {
        let Some(&known) = self.variables.get(&entry.key()) else {
            return Ok(());
        };
        let known = &self.entries[known];
        // Code that is added for several agents defines their shared variables once for each.
        let is_repetition = entry.agent.is_none()
            && known.symbol.is_definition()
            && known.symbol.variable() == entry.symbol.variable();
        let is_defined_twice = entry.symbol.variable().is_some()
            && entry.definition.is_some()
            && known.definition.is_some();
        if is_defined_twice && !is_repetition {
            return Err(LinkError::DefinedTwice(entry.symbol.name.name.clone()));
        }
        Ok(())
    }

    /// Joins a variable with what is known of its name, and returns the position of its entry.
    fn enter_variable(&mut self, entry: Entry) -> usize {
        let next = self.entries.len();
        let position = *self.variables.entry(entry.key()).or_insert(next);
        let Some(known) = self.entries.get_mut(position) else {
            self.entries.push(entry);
            return position;
        };
        // Code says more of a variable than the host's definition does.
        let is_from_host = matches!(entry.definition, Some(Definition::Address { .. }));
        if !is_from_host && !known.symbol.is_definition() {
            known.symbol = entry.symbol;
        }
        if known.definition.is_none() {
            known.definition = entry.definition;
        }
        position
    }

    fn undefined(&self) -> impl Iterator<Item = &str> {
        let entries = self.entries.iter().filter(|it| it.definition.is_none());
        entries.map(|it| it.symbol.name.name.as_str())
    }
}

impl Entry {
    fn key(&self) -> VariableKey {
        let name = &self.symbol.name;
        (name.name.clone(), name.module.clone(), self.agent)
    }
}
