//! What linking cannot patch into machine code, so that a code object's BRIG is finalized again.
//!
//! That is needed in two cases. `$default` code rounds to nearest, and the executable may round to
//! zero. And an `icall` is compiled as a choice among the functions of its own program, so code
//! objects that may call each other's functions must become one program.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use hsail::{Linkage, Module, Opcode, Rounding, Statement};
use nyuzi_isa::Fpu;
use nyuzi_isa::code_object::{CodeObject, Metadata};

use super::{LinkError, Object};
use crate::error::Error;
use crate::monitor::recover_program;

/// One image to load.
pub(super) struct Unit<'a> {
    /// The positions of the code objects that it stands for. It has their variables, kernels and
    /// indirect functions in this order.
    pub(super) members: Vec<usize>,
    pub(super) code: Cow<'a, CodeObject>,
}

/// The default rounding that each module of a code object states.
pub fn stated_roundings(code: &CodeObject) -> Vec<Rounding> {
    modules(code).map(|it| it.default_rounding).collect()
}

pub(super) fn modules(code: &CodeObject) -> impl Iterator<Item = Module> {
    code.brig.iter().flat_map(|brig| hsail::read_brig(brig))
}

pub(super) fn check_rounding(code: &CodeObject, wanted: Rounding) -> Result<(), LinkError> {
    let differs = |it: &Module| ![Rounding::Default, wanted].contains(&it.default_rounding);
    match modules(code).find(differs) {
        Some(module) => Err(LinkError::Incompatible(format!(
            "module {} has the default rounding ${}, but the executable has ${}",
            module.name,
            module.default_rounding.name(),
            wanted.name()
        ))),
        None => Ok(()),
    }
}

/// The images to load for `objects`. Most are a code object as it is.
pub(super) fn units<'a>(
    objects: &'a [Object],
    rounding: Option<Rounding>,
) -> Result<Vec<Unit<'a>>, LinkError> {
    let mut by_agent: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (position, object) in objects.iter().enumerate() {
        by_agent
            .entry(object.agent.index)
            .or_default()
            .push(position);
    }
    let mut units = Vec::new();
    for members in by_agent.into_values() {
        let codes: Vec<&CodeObject> = members.iter().map(|&it| &*objects[it].code).collect();
        if may_call_each_other(&codes) {
            let code = Cow::Owned(finalize_together(&codes, rounding)?);
            units.push(Unit { members, code });
            continue;
        }
        for (member, code) in members.into_iter().zip(codes) {
            let rounds_otherwise = rounding == Some(Rounding::Zero)
                && stated_roundings(code).contains(&Rounding::Default);
            let code = if rounds_otherwise {
                Cow::Owned(finalize_together(&[code], rounding)?)
            } else {
                Cow::Borrowed(code)
            };
            let members = vec![member];
            units.push(Unit { members, code });
        }
    }
    Ok(units)
}

fn may_call_each_other(codes: &[&CodeObject]) -> bool {
    let functions_of = |code: &CodeObject| code.metadata.indirect_functions.len();
    let all_functions: usize = codes.iter().map(|it| functions_of(it)).sum();
    codes
        .iter()
        .any(|code| functions_of(code) < all_functions && has_icall(code))
}

fn has_icall(code: &CodeObject) -> bool {
    let is_icall = |statement: &Statement| matches!(statement, Statement::Instruction(it) if it.opcode == Opcode::Icall);
    modules(code).any(|module| {
        module
            .executables
            .iter()
            .any(|it| it.body.iter().any(is_icall))
    })
}

fn finalize_together(
    codes: &[&CodeObject],
    rounding: Option<Rounding>,
) -> Result<CodeObject, LinkError> {
    let refuse = |difference: &str| {
        Err(LinkError::Incompatible(format!(
            "code objects that may call each other's indirect functions have different {difference}"
        )))
    };
    let (mut program, mut options) = recover_program(codes[0])?;
    for (code, number) in codes.iter().zip(1..).skip(1) {
        let (mut modules, own_options) = recover_program(code)?;
        if code.metadata.large_model != codes[0].metadata.large_model {
            return refuse("machine models");
        }
        if !code.metadata.kernels.is_empty() && own_options.vectorizes != options.vectorizes {
            return refuse("wavefront sizes");
        }
        // Each needs either the agent's unit or none.
        if options.fpu == Fpu::None {
            options.fpu = own_options.fpu;
        }
        for opcode in own_options.custom_opcodes {
            if !options.custom_opcodes.contains(&opcode) {
                options.custom_opcodes.push(opcode);
            }
        }
        rename_apart(&mut modules, &program, number);
        program.extend(modules);
    }
    for module in &mut program {
        if module.default_rounding == Rounding::Default {
            module.default_rounding = rounding.unwrap_or(Rounding::Default);
        }
    }
    let joined = finalizer::finalize(&program, &options).map_err(Error::from)?;
    let counts: [fn(&Metadata) -> usize; 3] = [
        |it| it.variables.len(),
        |it| it.kernels.len(),
        |it| it.indirect_functions.len(),
    ];
    for count in counts {
        if count(&joined.metadata) != codes.iter().map(|it| count(&it.metadata)).sum::<usize>() {
            let problem = "it must be finalized again, but its BRIG is not that of its kernels";
            return Err(Error::InvalidCodeObject(problem.into()).into());
        }
    }
    Ok(joined)
}

/// Renames what `modules` have in common with `earlier` ones. Each code object keeps its own
/// functions, and variables are joined by their addresses afterwards.
fn rename_apart(modules: &mut [Module], earlier: &[Module], number: usize) {
    let mut taken = HashSet::new();
    for module in earlier {
        taken.insert(&module.name);
        taken.extend(module.variables.iter().map(|it| &it.name));
        taken.extend(module.executables.iter().map(|it| &it.name));
    }
    for module in modules {
        let variables = module
            .variables
            .iter_mut()
            .map(|it| (it.linkage, &mut it.name));
        let executables = module
            .executables
            .iter_mut()
            .map(|it| (it.linkage, &mut it.name));
        let shared = variables
            .chain(executables)
            .filter(|(linkage, _)| *linkage == Linkage::Program);
        for name in shared.map(|(_, name)| name).chain([&mut module.name]) {
            if taken.contains(name) {
                *name = format!("{name}.of_code_object_{number}");
            }
        }
    }
}
