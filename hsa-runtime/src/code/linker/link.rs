//! The last step: memory for the variables, and the loading of the code.

use std::collections::HashMap;
use std::sync::Arc;

use axi::{Allocation, Permissions};
use nyuzi_isa::code_object::Variable;

use super::{Definition, Kind, LinkError, Linker, Object, refinalize};
use crate::agent::Agent;
use crate::code::executable::{self, Executable, Storage};
use crate::error::Error;

impl Linker<'_> {
    /// Loads all code, and gives every entry its value. The result keeps both alive.
    pub fn link(&mut self) -> Result<Vec<Executable>, LinkError> {
        if let Some(name) = self.undefined().next() {
            return Err(LinkError::Undefined(name.into()));
        }
        self.link_partly()
    }

    /// As [`Self::link`], but leaves undefined variables at the address 0.
    pub(crate) fn link_partly(&mut self) -> Result<Vec<Executable>, LinkError> {
        let mut allocator = Allocator::default();
        let mut executables = Vec::new();
        let mut kernel_objects = vec![Vec::new(); self.objects.len()];
        for unit in refinalize::units(&self.objects, self.rounding)? {
            let mut storage = Vec::new();
            for &member in &unit.members {
                storage.extend(allocator.storage_of(self, &self.objects[member])?);
            }
            let agent = &self.objects[unit.members[0]].agent;
            let executable = Executable::load(agent, &unit.code, storage)?;
            let descriptions = unit.code.metadata.kernels.iter().cloned();
            let objects = executable.kernels().iter().map(|it| it.object());
            let mut kernels = objects.zip(descriptions);
            for &member in &unit.members {
                let count = self.objects[member].code.metadata.kernels.len();
                kernel_objects[member].extend(kernels.by_ref().take(count));
            }
            drop(kernels);
            executables.push(executable);
        }
        for (position, entry) in self.entries.iter_mut().enumerate() {
            let index = entry.symbol.index;
            entry.value = match (&entry.definition, &mut entry.symbol.kind) {
                (None, _) => 0,
                (Some(Definition::Address { address, .. }), _) => *address,
                (Some(Definition::Buffer(buffer)), _) => buffer.host_address(),
                (Some(Definition::Code(_)), Kind::Variable(_)) => {
                    allocator.defined[&position].host_address()
                }
                (Some(Definition::Code(object)), Kind::IndirectFunction) => {
                    (first_handle(&self.objects, *object) + index) as u64
                }
                (Some(Definition::Code(object)), Kind::Kernel(description)) => {
                    // With other code's functions in it, a kernel may need larger segments.
                    let (kernel_object, loaded) = &kernel_objects[*object][index];
                    description.clone_from(loaded);
                    *kernel_object
                }
            };
        }
        Ok(executables)
    }
}

/// The handle of a code object's first indirect function. Handles count from 1 through all the code
/// of an agent, as they do if that is finalized as one program.
fn first_handle(objects: &[Object], position: usize) -> usize {
    let agent = objects[position].agent.index;
    let earlier = objects[..position]
        .iter()
        .filter(|it| it.agent.index == agent);
    let counts = earlier.map(|it| it.code.metadata.indirect_functions.len());
    1 + counts.sum::<usize>()
}

/// Gives memory to the variables that code defines.
#[derive(Default)]
struct Allocator {
    /// By the position of their entry.
    defined: HashMap<usize, Arc<Allocation>>,
    /// All modules print into one buffer, so that their output stays in order. By its size.
    printf_buffers: HashMap<u64, Arc<Allocation>>,
}

impl Allocator {
    /// Where each variable of a code object lies.
    fn storage_of(&mut self, linker: &Linker, object: &Object) -> Result<Vec<Storage>, Error> {
        let variables = object.code.metadata.variables.iter();
        let mut storage = Vec::new();
        for (variable, &position) in variables.zip(&object.variable_entries) {
            let Some(position) = position else {
                storage.push(Storage::Allocation(self.allocate(variable, &object.agent)?));
                continue;
            };
            let entry = &linker.entries[position];
            storage.push(match &entry.definition {
                None => Storage::Address(0),
                Some(Definition::Address { address, .. }) => Storage::Address(*address),
                Some(Definition::Buffer(buffer)) => Storage::Allocation(Arc::clone(buffer)),
                Some(Definition::Code(definer)) => {
                    if !self.defined.contains_key(&position) {
                        let variables = &linker.objects[*definer].code.metadata.variables;
                        let memory =
                            self.allocate(&variables[entry.symbol.index], &object.agent)?;
                        self.defined.insert(position, memory);
                    }
                    Storage::Allocation(Arc::clone(&self.defined[&position]))
                }
            });
        }
        Ok(storage)
    }

    fn allocate(&mut self, variable: &Variable, agent: &Agent) -> Result<Arc<Allocation>, Error> {
        let is_printf_buffer = executable::is_printf_buffer(variable);
        if is_printf_buffer && let Some(shared) = self.printf_buffers.get(&variable.bytes) {
            return Ok(Arc::clone(shared));
        }
        let permissions = if variable.is_readonly || variable.is_const {
            Permissions::READ
        } else {
            Permissions::READ_WRITE
        };
        let bytes = usize::try_from(variable.bytes).unwrap_or(usize::MAX);
        let allocation = Arc::new(agent.memory.allocate(bytes, permissions)?);
        allocation.write(0, &variable.initializer);
        if let Some(checker) = &agent.monitor.checker {
            checker.track(&allocation, Some(&variable.symbol.name));
        }
        if is_printf_buffer {
            let shared = Arc::clone(&allocation);
            self.printf_buffers.insert(variable.bytes, shared);
        }
        Ok(allocation)
    }
}
