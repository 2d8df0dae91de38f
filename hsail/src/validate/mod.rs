//! The rules that a module obeys, whether it came from text or from BRIG.
//!
//! - `linkage`: declarations agree with definitions, and operands refer to the definitions.
//! - this file: the order of things at module scope, and the heads of executables.
//! - `variable`: segments, linkage, sizes and initializers.
//! - `body`: the order of statements, labels, argument blocks, visibility, calls and registers.
//! - `mnemonic`: types and modifiers, the machine model and the profile.
//! - `operand`: the number, kinds and sizes of operands.

mod body;
mod linkage;
mod mnemonic;
mod operand;
mod variable;

pub(crate) use mnemonic::check_mnemonic;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::abbreviated;
use crate::limits;
use crate::model::*;
use variable::Scope;

/// The part of a module that breaks a rule.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Offender {
    Item(usize),
    Variable(VariableId),
    Executable(ExecutableId),
    Statement {
        executable: ExecutableId,
        index: usize,
        operand: Option<usize>,
    },
}

pub(crate) struct Violation {
    pub(crate) offender: Offender,
    pub(crate) message: String,
}

impl Violation {
    /// The message with its place, for a module that has no text to point into.
    pub(crate) fn describe(&self, module: &Module) -> String {
        let quote =
            |text: &dyn std::fmt::Display| format!("`{}`", abbreviated(text).escape_debug());
        let place = match self.offender {
            Offender::Item(_) => "at module scope".to_owned(),
            Offender::Variable(id) => format!("in the declaration of {}", quote(&module[id].name)),
            Offender::Executable(id) => format!("in {}", quote(&module[id].name)),
            Offender::Statement {
                executable, index, ..
            } => {
                let executable = &module[executable];
                let statement = module.display_statement(executable, &executable.body[index]);
                format!("at {} in {}", quote(&statement), quote(&executable.name))
            }
        };
        format!("{} ({place})", self.message)
    }
}

/// The outcome of a check whose caller knows what is checked.
type Verdict = Result<(), String>;

impl Offender {
    fn check(self, verdict: Verdict) -> Result<(), Violation> {
        verdict.map_err(|message| Violation {
            offender: self,
            message,
        })
    }
}

/// Points operands at definitions, then checks every rule.
pub(crate) fn resolve_and_check(module: &mut Module) -> Result<(), Violation> {
    let links = linkage::resolve(module)?;
    let mut validator = Validator {
        module,
        visible_variables: vec![false; module.variables.len()],
        visible_executables: vec![false; module.executables.len()],
        extensions: FxHashSet::default(),
        stage: Stage::BeforeHeader,
    };
    for (index, item) in module.items.iter().enumerate() {
        Offender::Item(index).check(validator.item(item))?;
        match *item {
            Item::Variable(id) => {
                Offender::Variable(id).check(validator.variable(&module[id], Scope::Module))?;
                validator.visible_variables[links.variable(id).index()] = true;
            }
            Item::Executable(id) => {
                validator.visible_executables[links.executable(id).index()] = true;
                validator.executable(id)?;
            }
            _ => {}
        }
    }
    Offender::Item(module.items.len()).check(validator.after_header())
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    BeforeHeader,
    Extensions,
    Symbols,
}

struct Validator<'a> {
    module: &'a Module,
    /// Which symbols a name can reach at the place being checked.
    visible_variables: Vec<bool>,
    visible_executables: Vec<bool>,
    extensions: FxHashSet<&'a [u8]>,
    stage: Stage,
}

/// The variables of a body or of an argument block.
type Names<'a> = FxHashMap<&'a str, VariableId>;

impl<'a> Validator<'a> {
    fn after_header(&self) -> Verdict {
        ensure!(
            self.stage != Stage::BeforeHeader,
            "the `module` line is missing"
        );
        Ok(())
    }

    fn item(&mut self, item: &'a Item) -> Verdict {
        match item {
            Item::Header => self.header(),
            Item::Extension(name) => self.extension(name),
            Item::Annotation(annotation) => self.annotation(annotation, |validator, operand| {
                ensure!(
                    !matches!(operand, Operand::Register(_) | Operand::Label(_)),
                    "registers and labels exist only in a body"
                );
                validator.visibility(operand)
            }),
            Item::Variable(_) | Item::Executable(_) => {
                self.after_header()?;
                self.stage = Stage::Symbols;
                Ok(())
            }
        }
    }

    fn header(&mut self) -> Verdict {
        ensure!(
            self.stage == Stage::BeforeHeader,
            "there is a `module` line already"
        );
        self.stage = Stage::Extensions;
        ensure!(
            matches!(
                self.module.default_rounding,
                Rounding::Default | Rounding::NearEven | Rounding::Zero
            ),
            "the rounding of a module is `$default`, `$near` or `$zero`"
        );
        check_name(&self.module.name, '&')
    }

    fn extension(&mut self, name: &'a [u8]) -> Verdict {
        ensure!(
            self.stage == Stage::Extensions,
            "extensions stand after the `module` line and before all declarations"
        );
        self.extensions.insert(name);
        ensure!(
            self.extensions.len() == 1 || !self.has_extension("CORE"),
            "the extension \"CORE\" excludes all others"
        );
        Ok(())
    }

    fn has_extension(&self, name: &str) -> bool {
        self.extensions.contains(name.as_bytes())
    }

    fn annotation(
        &self,
        annotation: &Annotation,
        mut check: impl FnMut(&Self, &Operand) -> Verdict,
    ) -> Verdict {
        match annotation {
            Annotation::Comment(text) => {
                ensure!(text.starts_with("//"), "a comment starts with `//`");
            }
            Annotation::Loc(loc) => {
                ensure!(
                    loc.line > 0 && loc.column > 0,
                    "lines and columns count from 1"
                );
                ensure!(
                    loc.file.len() <= limits::NAME_BYTES,
                    "a file name is limited to {} bytes",
                    limits::NAME_BYTES
                );
            }
            Annotation::Pragma(operands) => {
                ensure!(!operands.is_empty(), "a pragma needs an operand");
                for operand in operands {
                    match operand {
                        PragmaOperand::String(_) => {}
                        PragmaOperand::Module => self.after_header()?,
                        PragmaOperand::Data(data) => self.data(data)?,
                        PragmaOperand::Operand(operand) => check(self, operand)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// Checks that the names in an operand would find the symbols that it refers to.
    fn visibility(&self, operand: &Operand) -> Verdict {
        for &id in operand.variables() {
            ensure!(
                self.visible_variables[id.index()],
                "`{}` is not in scope here",
                self.module[id].name
            );
        }
        for &id in operand.executables() {
            let Executable {
                name,
                linkage,
                is_definition,
                ..
            } = &self.module[id];
            ensure!(
                self.visible_executables[id.index()],
                "`{name}` is not declared yet"
            );
            ensure!(
                *is_definition || *linkage == Linkage::Program,
                "{}",
                linkage::never_defined(name)
            );
        }
        Ok(())
    }

    /// Checks that the module's profile, machine model and extensions have this type.
    fn available(&self, ty: Type) -> Verdict {
        ensure!(
            !ty.needs_images() || self.has_extension("IMAGE"),
            "the type {ty} needs `extension \"IMAGE\";`"
        );
        match (ty, self.module.profile, self.module.machine_model) {
            (Type::F64 | Type::F64x2, Profile::Base, _) => {
                Err(format!("the base profile has no {ty}"))
            }
            (Type::Sig32, _, model @ MachineModel::Large)
            | (Type::Sig64, _, model @ MachineModel::Small) => {
                Err(format!("the {model} machine model has no {ty}"))
            }
            _ => Ok(()),
        }
    }

    fn executable(&mut self, id: ExecutableId) -> Result<(), Violation> {
        let executable = &self.module[id];
        Offender::Executable(id).check(check_head(executable))?;
        let mut names = Names::default();
        for &formal in executable.outputs.iter().chain(&executable.inputs) {
            let is_last = executable.inputs.last() == Some(&formal);
            self.define(
                formal,
                Scope::Formal {
                    executable,
                    is_last,
                },
                &mut names,
            )?;
        }
        body::check(self, id, &mut names)?;
        self.set_visible(&names, false);
        Ok(())
    }

    /// Checks a variable of a body or block, and adds it to the names of that scope.
    fn define(
        &mut self,
        id: VariableId,
        scope: Scope,
        names: &mut Names<'a>,
    ) -> Result<(), Violation> {
        let variable = &self.module[id];
        let offender = Offender::Variable(id);
        offender.check(self.variable(variable, scope))?;
        self.visible_variables[id.index()] = true;
        if names.insert(&variable.name, id).is_some() && !variable.name.is_empty() {
            return offender.check(Err(format!("`{}` is defined twice", variable.name)));
        }
        Ok(())
    }

    fn set_visible(&mut self, names: &Names, visible: bool) {
        for id in names.values() {
            self.visible_variables[id.index()] = visible;
        }
    }
}

fn check_head(executable: &Executable) -> Verdict {
    check_name(&executable.name, '&')?;
    if executable.kind == ExecutableKind::Signature {
        ensure!(
            executable.is_definition && executable.linkage == Linkage::None,
            "a signature is neither `decl` nor `prog`"
        );
    } else {
        ensure!(
            matches!(executable.linkage, Linkage::Program | Linkage::Module),
            "kernels and functions have program or module linkage"
        );
    }
    ensure!(
        executable.has_body() || executable.body.is_empty(),
        "declarations and signatures have no body"
    );
    ensure!(
        executable.kind != ExecutableKind::Kernel || executable.outputs.is_empty(),
        "a kernel has no output argument"
    );
    ensure!(
        executable.outputs.len() <= 1,
        "a function has at most one output argument"
    );
    ensure!(
        executable.inputs.len() <= limits::ARGUMENTS,
        "arguments are limited to {}",
        limits::ARGUMENTS
    );
    executable
        .labels
        .iter()
        .try_for_each(|label| check_name(label, '@'))
}

fn check_name(name: &str, prefix: char) -> Verdict {
    ensure!(
        name.len() <= limits::NAME_BYTES,
        "names are limited to {} characters",
        limits::NAME_BYTES
    );
    let Some(rest) = name.strip_prefix(prefix) else {
        return Err(format!(
            "expected a name that starts with `{prefix}`, found {:?}",
            abbreviated(name)
        ));
    };
    ensure!(
        rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && rest
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.'),
        "{:?} is not a name: a letter or `_` comes first, then letters, digits, `_` and `.`",
        abbreviated(name)
    );
    ensure!(
        !rest.starts_with("__hsa"),
        "names that start with `__hsa` are reserved"
    );
    Ok(())
}
