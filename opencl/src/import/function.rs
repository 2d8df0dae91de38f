//! Functions, their declarations, and calls.

use std::rc::Rc;

use hsail::{ExecutableId, Linkage};
use spirv::{Decoration, FunctionParameterAttribute};

use super::{Importer, Program};
use crate::code::{Signature, Val};
use crate::error::Result;
use crate::link::{identifier, kernel_as_function};
use crate::llvm::BARRIER_FLAGS;
use crate::reader::{Function, Id, Instruction};

/// A function that the HSAIL module defines or declares.
pub(super) struct Callee {
    id: ExecutableId,
    signature: Signature,
    /// See [`Importer::sees_groups`].
    sees_groups: bool,
    /// See [`Importer::sees_addresses`].
    sees_addresses: bool,
}

impl Program<'_> {
    /// Imports a function at its first use, so that it stands before its callers.
    pub(super) fn callee(&self, id: Id) -> Result<Rc<Callee>> {
        let name = self.module.name(id).unwrap_or("");
        if let Some(known) = self.callees.borrow().get(&id) {
            return known
                .clone()
                .ok_or_else(|| unsupported!("recursion of `{name}`"));
        }
        let function = self.module.function(id)?;
        let callee = if function.blocks.is_empty() {
            let signature = self.signature(function)?;
            Callee {
                id: self
                    .output
                    .declare_function(&self.linked_name(name), &signature),
                signature,
                // Nothing is known about it.
                sees_groups: true,
                sees_addresses: true,
            }
        } else {
            self.callees.borrow_mut().insert(id, None);
            self.descend()?;
            let callee = self.with_importer(|importer| importer.function(id))?;
            self.ascend();
            callee
        };
        let callee = Rc::new(callee);
        self.callees
            .borrow_mut()
            .insert(id, Some(Rc::clone(&callee)));
        Ok(callee)
    }

    fn signature(&self, function: &Function) -> Result<Signature> {
        let holders = |ty| {
            let parts = self.module.parts(ty)?.into_iter();
            Ok(parts.map(|(scalar, _)| scalar.holder()))
        };
        let mut inputs = Vec::new();
        for &[ty, _] in &function.parameters {
            inputs.extend(holders(ty)?);
            if inputs.len() > u16::MAX.into() {
                return Err(unsupported!(
                    "a function whose arguments have over 65,535 scalars"
                ));
            }
        }
        let results = holders(function.result_type)?.collect();
        Ok(Signature { inputs, results })
    }

    /// The symbol by which all modules know a function.
    fn linked_name(&self, name: &str) -> String {
        let symbol = format!("&{}", identifier(name));
        if self.module.kernels.iter().any(|(kernel, _)| kernel == name) {
            kernel_as_function(&symbol)
        } else {
            symbol
        }
    }
}

impl<'c> Importer<'c> {
    fn function(&mut self, id: Id) -> Result<Callee> {
        let function = self.module.function(id)?;
        self.name = self.module.name(id).unwrap_or("").into();
        self.locate_start(function)?;
        let signature = self.program.signature(function)?;
        let is_exported = self.program.is_exported(id);
        let (symbol, linkage) = if is_exported {
            (self.program.linked_name(&self.name), Linkage::Program)
        } else {
            (format!("&{}.{id}", identifier(&self.name)), Linkage::Module)
        };
        let head = self
            .code
            .output()
            .function_head(&symbol, linkage, &signature.inputs);

        let mut inputs = self.code.load_inputs(&head, &signature.inputs).into_iter();
        for &[ty, id] in &function.parameters {
            let count = self.module.ty(ty)?.parts as usize;
            let mut value = self.typed(ty, inputs.by_ref().take(count).collect())?;
            let mut attributes = self.module.decorations(id, Decoration::FuncParamAttr);
            if attributes.any(|it| it == FunctionParameterAttribute::ByVal as u32) {
                let (source, _) = self.pointee(&value)?;
                value = self.private_copy([ty, id], source)?;
            }
            self.values.insert(id, value);
        }
        if is_exported {
            self.store_addresses_in_constants()?;
        }
        let results = self.blocks(function)?;
        self.spend(self.code.body().statement_count())?;
        Ok(Callee {
            id: self.code.finish_function(head, &results),
            signature,
            sees_groups: self.sees_groups.get(),
            sees_addresses: self.sees_addresses.get(),
        })
    }

    /// Gives the code that takes a function's arguments the first location of the function's own.
    pub(super) fn locate_start(&mut self, function: &Function) -> Result {
        if let Some(names) = &self.program.names {
            names.add_function(self.module, function);
        }
        let instructions = function.blocks.iter().flat_map(|(_, block)| block);
        let mut locations = instructions.filter_map(|it| it.location);
        self.locate(locations.find(|it| !it.scope.is_inlined()))
    }

    pub(super) fn call(&self, instruction: Instruction) -> Result<Vec<Val<'c>>> {
        let [ty, _, function] = instruction.take()?;
        let operands = instruction.from(3);
        let name = self.module.name(function).unwrap_or("");
        if let (BARRIER_FLAGS, &[flags]) = (name, operands) {
            self.show_fence_flags(flags)?;
            return Ok(Vec::new());
        } else if let Some(results) = self.intrinsic(name, operands)? {
            return Ok(results);
        }
        if self.module.function(function)?.blocks.is_empty() {
            if let Some(results) = self.imported_builtin(name, ty, operands)? {
                return Ok(results);
            } else if name == "__translate_sampler_initializer" {
                return Err(unsupported!("a sampler that is no constant"));
            } else if name.is_empty() || name.starts_with("llvm.") || name.contains("__spirv_") {
                return Err(unsupported!(
                    "a call of `{name}`, which no file could define"
                ));
            }
        }

        let callee = self.program.callee(function)?;
        let arguments = self.joined(operands)?;
        let types = arguments.iter().map(|it| it.ty());
        if !types.eq(callee.signature.inputs.iter().copied()) {
            return Err(invalid!("the arguments of a call do not fit `{name}`"));
        }
        self.sees_groups.update(|sees| sees || callee.sees_groups);
        self.sees_addresses
            .update(|sees| sees || callee.sees_addresses);
        Ok(self
            .code
            .call_function(callee.id, &callee.signature, &arguments))
    }
}
