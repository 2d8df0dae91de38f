//! An executable: code objects and the host's variables, which are linked when it is frozen.

use std::borrow::Cow;

use hsa_runtime::linker::{Entry, LinkError, Linker};
use hsa_runtime::{Agent, Error};
use hsail::Rounding;

use super::code::Code;
use super::isa::FULL_PROFILE;
use crate::status::{Result, Status};

pub(crate) struct Executable {
    pub(crate) profile: u32,
    /// Version 1.0 of the API makes executables without one.
    pub(crate) rounding: Option<Rounding>,
    linker: Linker<'static>,
    /// Its code in the agents' memory, once it is frozen.
    loaded: Option<Vec<hsa_runtime::Executable>>,
}

impl Executable {
    pub(crate) fn new(profile: u32, rounding: Option<Rounding>, is_frozen: bool) -> Self {
        Self {
            profile,
            rounding,
            linker: Linker::new(rounding),
            loaded: is_frozen.then(Vec::new),
        }
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.loaded.is_some()
    }

    /// Its symbols, whose handles are positions in this.
    pub(crate) fn entries(&self) -> &[Entry] {
        self.linker.entries()
    }

    fn check_unfrozen(&self) -> Result {
        Status::FROZEN_EXECUTABLE.unless(!self.is_frozen())
    }

    /// Adds code for an agent, and returns how many code objects came before it.
    pub(crate) fn load(&mut self, agent: &Agent, code: &Code) -> Result<usize> {
        self.check_unfrozen()?;
        if code.object.metadata.full_profile != (self.profile == FULL_PROFILE) {
            let reason = "the code object and the executable have different profiles";
            return Err(Status::INCOMPATIBLE_ARGUMENTS.because(reason));
        }
        let code = Cow::Owned(code.object.clone());
        self.linker.add(agent, code).map_err(refusal)
    }

    /// Defines a variable in the host's memory.
    pub(crate) fn define(
        &mut self,
        name: &str,
        agent: Option<usize>,
        is_readonly: bool,
        address: u64,
    ) -> Result {
        self.check_unfrozen()?;
        let defined = self.linker.define(name, agent, is_readonly, address);
        defined.or(Err(Status::VARIABLE_ALREADY_DEFINED))
    }

    pub(crate) fn freeze(&mut self) -> Result {
        self.check_unfrozen()?;
        self.loaded = Some(self.linker.link().map_err(refusal)?);
        Ok(())
    }

    /// Tells the user what is wrong with it, and returns whether anything is.
    pub(crate) fn report_problems(&self) -> bool {
        let problems = self.linker.problems();
        problems.iter().for_each(capi_support::complain);
        !problems.is_empty()
    }
}

fn refusal(error: LinkError) -> Status {
    let status = match &error {
        LinkError::Undefined(name) => {
            let reason = format!("variable {name} is declared, but not defined");
            return Status::VARIABLE_UNDEFINED.because(reason);
        }
        LinkError::DefinedTwice(_) => Status::VARIABLE_ALREADY_DEFINED,
        LinkError::Incompatible(_) | LinkError::Load(Error::WrongFpu { .. }) => {
            Status::INCOMPATIBLE_ARGUMENTS
        }
        LinkError::Load(Error::Memory(_)) => Status::OUT_OF_RESOURCES,
        LinkError::Load(_) => Status::INVALID_CODE_OBJECT,
    };
    status.because(error)
}
