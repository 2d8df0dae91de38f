//! Joins the declarations and the definition of each name at module scope.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Offender, Verdict, Violation};
use crate::model::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Symbol {
    Variable(VariableId),
    Executable(ExecutableId),
}

/// For each declaration that does not stand for its name, the symbol that does.
#[derive(Default)]
pub(super) struct Links(FxHashMap<Symbol, Symbol>);

impl Symbol {
    fn of(item: &Item) -> Option<Self> {
        match *item {
            Item::Variable(id) => Some(Self::Variable(id)),
            Item::Executable(id) => Some(Self::Executable(id)),
            _ => None,
        }
    }

    fn name(self, module: &Module) -> &str {
        match self {
            Self::Variable(id) => &module[id].name,
            Self::Executable(id) => &module[id].name,
        }
    }

    fn is_definition(self, module: &Module) -> bool {
        match self {
            Self::Variable(id) => module[id].is_definition,
            Self::Executable(id) => module[id].is_definition,
        }
    }

    /// Whether this is a declaration that no other module could define. Compilers declare
    /// functions that they never call, so those are judged where they are used.
    fn is_dangling(self, module: &Module) -> bool {
        !self.is_definition(module)
            && match self {
                Self::Variable(id) => module[id].linkage == Linkage::Module,
                Self::Executable(id) => {
                    module[id].linkage == Linkage::Module && !module[id].kind.is_function()
                }
            }
    }

    fn offender(self) -> Offender {
        match self {
            Self::Variable(id) => Offender::Variable(id),
            Self::Executable(id) => Offender::Executable(id),
        }
    }
}

impl Links {
    pub(super) fn variable(&self, id: VariableId) -> VariableId {
        match self.0.get(&Symbol::Variable(id)) {
            Some(&Symbol::Variable(target)) => target,
            _ => id,
        }
    }

    pub(super) fn executable(&self, id: ExecutableId) -> ExecutableId {
        match self.0.get(&Symbol::Executable(id)) {
            Some(&Symbol::Executable(target)) => target,
            _ => id,
        }
    }

    fn redirect(&self, operand: &mut Operand) {
        match operand {
            Operand::Variable(id)
            | Operand::Address(Address {
                variable: Some(id), ..
            }) => *id = self.variable(*id),
            Operand::Executable(id) => *id = self.executable(*id),
            Operand::Executables(ids) => ids.iter_mut().for_each(|id| *id = self.executable(*id)),
            _ => {}
        }
    }

    fn redirect_pragma(&self, annotation: &mut Annotation) {
        let Annotation::Pragma(operands) = annotation else {
            return;
        };
        for operand in operands {
            if let PragmaOperand::Operand(operand) = operand {
                self.redirect(operand);
            }
        }
    }

    fn redirect_all(&self, module: &mut Module) {
        for item in &mut module.items {
            if let Item::Annotation(annotation) = item {
                self.redirect_pragma(annotation);
            }
        }
        for statement in module.executables.iter_mut().flat_map(|it| &mut it.body) {
            match statement {
                Statement::Instruction(it) => {
                    it.operands.iter_mut().for_each(|it| self.redirect(it))
                }
                Statement::Annotation(annotation) => self.redirect_pragma(annotation),
                _ => {}
            }
        }
    }
}

/// Makes every operand refer to the definition of its name, or else to the first declaration.
pub(super) fn resolve(module: &mut Module) -> Result<Links, Violation> {
    let symbols = || module.items.iter().filter_map(Symbol::of);
    let mut chosen = FxHashMap::<&str, Symbol>::default();
    for symbol in symbols() {
        if let Entry::Occupied(mut earlier) = chosen.entry(symbol.name(module)) {
            symbol
                .offender()
                .check(check_agreement(module, *earlier.get(), symbol))?;
            if symbol.is_definition(module) {
                earlier.insert(symbol);
            }
        } else {
            chosen.insert(symbol.name(module), symbol);
        }
    }
    let mut links = Links::default();
    for symbol in symbols() {
        let target = chosen[symbol.name(module)];
        symbol
            .offender()
            .check(check_target(module, symbol, target))?;
        if target != symbol {
            links.0.insert(symbol, target);
        }
    }
    if !links.0.is_empty() {
        links.redirect_all(module);
    }
    Ok(links)
}

pub(super) fn never_defined(name: &str) -> String {
    format!("`{name}` is never defined, and without `prog` no other module can define it")
}

fn check_target(module: &Module, symbol: Symbol, target: Symbol) -> Verdict {
    let name = symbol.name(module);
    ensure!(name != module.name, "`{name}` is the name of the module");
    ensure!(!target.is_dangling(module), "{}", never_defined(name));
    if symbol == target {
        Ok(())
    } else {
        check_agreement(module, target, symbol)
    }
}

fn check_agreement(module: &Module, one: Symbol, other: Symbol) -> Verdict {
    let name = one.name(module);
    ensure!(
        !(one.is_definition(module) && other.is_definition(module)),
        "`{name}` is defined twice"
    );
    let difference = match (one, other) {
        (Symbol::Variable(a), Symbol::Variable(b)) => variable_difference(&module[a], &module[b]),
        (Symbol::Executable(a), Symbol::Executable(b)) => {
            executable_difference(module, &module[a], &module[b])
        }
        _ => Some("kind"),
    };
    difference.map_or(Ok(()), |what| {
        Err(format!("the declarations of `{name}` differ in {what}"))
    })
}

fn first_difference<const N: usize>(aspects: [(bool, &'static str); N]) -> Option<&'static str> {
    aspects
        .into_iter()
        .find(|(same, _)| !same)
        .map(|(_, what)| what)
}

fn variable_difference(a: &Variable, b: &Variable) -> Option<&'static str> {
    let is_open = matches!((a.dim, b.dim), (Some(0), Some(_)) | (Some(_), Some(0)));
    first_difference([
        (a.is_fbarrier == b.is_fbarrier, "kind"),
        (a.segment == b.segment, "segment"),
        (a.ty == b.ty, "type"),
        (a.dim == b.dim || is_open, "length"),
        (a.alignment == b.alignment, "alignment"),
        (a.is_const == b.is_const, "`const`"),
        (a.allocation == b.allocation, "allocation"),
        (a.linkage == b.linkage, "linkage"),
    ])
}

fn executable_difference(module: &Module, a: &Executable, b: &Executable) -> Option<&'static str> {
    let shape = |&id: &VariableId| (module[id].ty, module[id].dim, module[id].alignment);
    let same = |a: &[VariableId], b: &[VariableId]| a.iter().map(shape).eq(b.iter().map(shape));
    first_difference([
        (a.kind == b.kind, "kind"),
        (a.linkage == b.linkage, "linkage"),
        (same(&a.outputs, &b.outputs), "output arguments"),
        (same(&a.inputs, &b.inputs), "input arguments"),
    ])
}
