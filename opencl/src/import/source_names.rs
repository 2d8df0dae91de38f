//! What the source calls the things that pointers point to, in code that is compiled for checks.

use std::cell::RefCell;

use hsail::VariableId;
use hsail::source_info::{Fact, Shape, SourceVariable};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::Importer;
use crate::reader::{DebugVariable, Function, Id, Instruction, Module, SourceTypes};

/// A longer name is not followed further.
const MAX_NAME_BYTES: usize = 200;

/// The source's variables and types, for all functions of a module.
#[derive(Default)]
pub(super) struct SourceNames {
    pub(super) types: RefCell<SourceTypes>,
    /// By the ids that hold them.
    variables: RefCell<FxHashMap<Id, SourceVariable>>,
}

/// An object as an expression of the source.
#[derive(Clone)]
pub(super) struct Named {
    text: String,
    /// Whether the object is what `text` points to, rather than `text` itself.
    is_target: bool,
    pub(super) ty: u32,
}

impl Named {
    pub(super) fn spelled(&self) -> String {
        match self.is_target {
            true => format!("(*{})", self.text),
            false => self.text.clone(),
        }
    }

    /// The object that `pointer + index` points to, if the index is not 0.
    pub(super) fn neighbour(mut self) -> Self {
        if std::mem::take(&mut self.is_target) {
            self.text += "[..]";
        }
        self
    }
}

impl SourceNames {
    pub(super) fn of(module: &Module) -> Self {
        let names = Self::default();
        let mut lasting = Vec::from_iter(module.lasting_variables());
        lasting.sort_unstable_by_key(|it| it.holder);
        for variable in lasting {
            names.add(module, &variable, u32::MAX);
        }
        names
    }

    fn add(&self, module: &Module, variable: &DebugVariable, last_line: u32) {
        let function = module.function_name(variable.block);
        let declared = SourceVariable {
            name: variable.name.into(),
            ty: self.types.borrow_mut().number(module, variable.ty),
            function: function.as_deref().unwrap_or("").into(),
            lines: [variable.line, last_line],
            is_parameter: variable.is_parameter,
        };
        (self.variables.borrow_mut()).insert(variable.holder, declared);
    }

    /// Learns the variables that a function declares.
    pub(super) fn add_function(&self, module: &Module, function: &Function) {
        let instructions = || function.blocks.iter().flat_map(|(_, block)| block);
        let mut last_lines: FxHashMap<Id, u32> = FxHashMap::default();
        for location in instructions().filter_map(|it| it.location) {
            for block in module.blocks_around(location.scope) {
                let last = last_lines.entry(block).or_default();
                *last = location.line.max(*last);
            }
        }
        for variable in instructions().filter_map(|&it| module.declared_by(it)) {
            let last_line = last_lines.get(&variable.block).copied();
            self.add(module, &variable, last_line.unwrap_or(u32::MAX));
        }
    }

    pub(super) fn variable(&self, holder: Id) -> Option<SourceVariable> {
        self.variables.borrow().get(&holder).cloned()
    }

    /// The element or member of an object that begins at `offset`, which is 0 for an element.
    pub(super) fn part(&self, whole: &Named, offset: u64) -> Option<Named> {
        let types = self.types.borrow();
        let (text, ty) = match &types.get(whole.ty).shape {
            _ if whole.text.len() > MAX_NAME_BYTES => return None,
            &Shape::Array(element, _) => (format!("{}[..]", whole.spelled()), element),
            Shape::Struct(members) => {
                let member = members.iter().rfind(|it| u64::from(it.offset) == offset)?;
                let operator = if whole.is_target { "->" } else { "." };
                (
                    format!("{}{operator}{}", whole.text, member.name),
                    member.ty,
                )
            }
            _ => return None,
        };
        Some(Named {
            text,
            is_target: false,
            ty,
        })
    }

    /// The offset and the size of each number in a type, but for those of unions. There are none
    /// if there would be more than `limit`.
    pub(super) fn numbers_in(&self, ty: u32, limit: usize) -> Vec<(u64, u32)> {
        let types = self.types.borrow();
        let mut numbers = Vec::new();
        let mut unvisited = vec![(ty, 0_u64)];
        for _ in 0..4 * limit {
            let Some((ty, start)) = unvisited.pop() else {
                return numbers;
            };
            match &types.get(ty).shape {
                Shape::Opaque | Shape::Union(_) => {}
                Shape::Struct(members) => {
                    unvisited.extend(
                        members
                            .iter()
                            .map(|it| (it.ty, start + u64::from(it.offset))),
                    );
                }
                &(Shape::Array(element, length) | Shape::Vector(element, length)) => {
                    if length as usize > limit {
                        break;
                    }
                    let stride = u64::from(types.get(element).bytes);
                    unvisited
                        .extend((0..length.into()).map(|at: u64| (element, start + at * stride)));
                }
                _ => numbers.push((start, types.get(ty).bytes)),
            }
        }
        Vec::new()
    }
}

impl Importer<'_> {
    /// What a pointer points to, if that is known.
    pub(super) fn named(&self, pointer: Id) -> Option<Named> {
        let whole = |variable: SourceVariable| Named {
            text: variable.name,
            is_target: false,
            ty: variable.ty,
        };
        let derived = self.named.borrow().get(&pointer).cloned();
        derived.or_else(|| self.program.names.as_ref()?.variable(pointer).map(whole))
    }

    /// Notes what the result of a load points to, and what that of a cast was made from.
    pub(super) fn name_result(&mut self, instruction: Instruction) {
        let (Some(names), Ok([_, id, operand])) = (&self.program.names, instruction.take()) else {
            return;
        };
        if instruction.op == Op::Bitcast {
            self.casts.insert(id, operand);
        } else if instruction.op == Op::Load
            && let Some(pointer) = self.named(operand)
            && let Shape::Pointer(_, ty) = names.types.borrow().get(pointer.ty).shape
        {
            let target = Named {
                text: pointer.spelled(),
                is_target: true,
                ty,
            };
            self.named.borrow_mut().insert(id, target);
        }
    }

    /// Does a `DebugDeclare`.
    pub(super) fn declare(&self, instruction: Instruction) {
        let holder = self.module.declared_by(instruction).map(|it| it.holder);
        let fact = holder.and_then(|it| self.declaration(it, *self.privates.get(&it)?));
        if let Some(fact) = fact {
            self.code.body().state(fact);
        }
    }

    /// The fact that says which variable of the source `variable` is.
    pub(super) fn declaration(&self, holder: Id, variable: VariableId) -> Option<Fact> {
        let declared = self.program.names.as_ref()?.variable(holder)?;
        Some(Fact::Declared(variable, declared))
    }
}
