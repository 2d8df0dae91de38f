//! A program of the finalizer extension: modules that are finalized together.

use hsail::Module;

use crate::ffi::Handle;
use crate::status::{Result, Status};

pub(crate) struct Program {
    pub(crate) machine_model: u32,
    pub(crate) profile: u32,
    pub(crate) rounding: u32,
    pub(crate) modules: Vec<Module>,
    /// The address that each module was read from, which is its handle.
    pub(crate) handles: Vec<Handle>,
}

impl Program {
    pub(crate) fn add(&mut self, handle: Handle, module: Module) -> Result {
        self.check_suits(&module)?;
        // The same address may hold another module by now.
        let mut known = self.handles.iter().zip(&self.modules);
        let is_included = known.any(|(&at, known)| at == handle && known.name == module.name);
        Status::MODULE_ALREADY_INCLUDED.unless(!is_included)?;
        self.modules.push(module);
        if self.modules.len() > 1
            && let Err(error) = finalizer::check_linkage(&self.modules)
        {
            self.modules.pop();
            return Err(Status::SYMBOL_MISMATCH.because(error));
        }
        self.handles.push(handle);
        Ok(())
    }

    fn check_suits(&self, module: &Module) -> Result {
        let (what, has) = if module.machine_model as u32 != self.machine_model {
            ("machine model", module.machine_model.name())
        } else if module.profile as u32 != self.profile {
            ("profile", module.profile.name())
        } else {
            return Ok(());
        };
        let reason = format!(
            "module {} has the {what} ${has}, but the program has not",
            module.name
        );
        Err(Status::INCOMPATIBLE_MODULE.because(reason))
    }
}
