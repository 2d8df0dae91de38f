//! The statements of one kernel or function, in their context.

use std::collections::BTreeSet;

use super::operand::{check_arguments, check_control, check_operand};
use super::variable::Scope;
use super::{Names, Offender, Validator, Verdict, Violation, check_mnemonic};
use crate::limits;
use crate::model::*;
use crate::table::slots;

/// The parts of a body, or the last two of an argument block, in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Part {
    Controls,
    Variables,
    Code,
}

/// The statement that opens an argument block, or `None` for the code outside all blocks.
type Region = Option<usize>;

#[derive(Default)]
struct Block<'a> {
    start: usize,
    names: Names<'a>,
    /// The variables of the body that those of the block hide.
    hidden: Names<'a>,
    has_call: bool,
}

/// How many registers of each kind a body needs: one more than the highest number.
#[derive(Default)]
struct RegisterCounts([u32; 4]);

struct Body<'v, 'a> {
    validator: &'v mut Validator<'a>,
    executable: &'a Executable,
    names: &'v mut Names<'a>,
    /// Where each label is placed.
    labels: Vec<Option<Region>>,
    part: Part,
    block: Option<Block<'a>>,
    registers: RegisterCounts,
}

pub(super) fn check<'a>(
    validator: &mut Validator<'a>,
    id: ExecutableId,
    names: &mut Names<'a>,
) -> Result<(), Violation> {
    let executable = &validator.module[id];
    let mut body = Body {
        validator,
        executable,
        names,
        labels: place_labels(id, executable)?,
        part: Part::Controls,
        block: None,
        registers: RegisterCounts::default(),
    };
    for (index, statement) in executable.body.iter().enumerate() {
        let offender = |operand| Offender::Statement {
            executable: id,
            index,
            operand,
        };
        offender(None).check(body.statement(index, statement))?;
        match statement {
            Statement::Variable(variable) => body.define(*variable)?,
            Statement::Instruction(instruction) => body.operands(instruction, offender)?,
            _ => {}
        }
    }
    match body.block {
        Some(_) => {
            Offender::Executable(id).check(Err("an argument block is never closed".to_owned()))
        }
        None => Ok(()),
    }
}

fn place_labels(
    id: ExecutableId,
    executable: &Executable,
) -> Result<Vec<Option<Region>>, Violation> {
    let mut labels = vec![None; executable.labels.len()];
    let mut names = rustc_hash::FxHashSet::default();
    let mut region = None;
    for (index, statement) in executable.body.iter().enumerate() {
        match statement {
            Statement::ArgBlockStart => region = Some(index),
            Statement::ArgBlockEnd => region = None,
            Statement::Label(label) => {
                let name = &executable.labels[label.index()];
                if !names.insert(name) {
                    let offender = Offender::Statement {
                        executable: id,
                        index,
                        operand: None,
                    };
                    return Err(Violation {
                        offender,
                        message: format!("`{name}` is defined twice"),
                    });
                }
                labels[label.index()] = Some(region);
            }
            _ => {}
        }
    }
    Ok(labels)
}

impl Body<'_, '_> {
    fn statement(&mut self, index: usize, statement: &Statement) -> Verdict {
        match statement {
            Statement::Control(control) => {
                ensure!(
                    self.part == Part::Controls,
                    "control directives stand first in a body"
                );
                return check_control(control);
            }
            Statement::Variable(_) => {
                ensure!(
                    self.part <= Part::Variables,
                    "variables are defined before all labels and instructions"
                );
                self.part = Part::Variables;
            }
            Statement::Label(_) => self.part = Part::Code,
            Statement::Instruction(instruction) => {
                self.part = Part::Code;
                return self.instruction(instruction);
            }
            Statement::ArgBlockStart => {
                ensure!(self.block.is_none(), "argument blocks do not nest");
                self.block = Some(Block {
                    start: index,
                    ..Block::default()
                });
                self.part = Part::Variables;
            }
            Statement::ArgBlockEnd => {
                let block = self.block.take().ok_or("no argument block is open")?;
                ensure!(block.has_call, "an argument block needs a call");
                self.validator.set_visible(&block.names, false);
                self.validator.set_visible(&block.hidden, true);
            }
            Statement::Annotation(annotation) => {
                return self.validator.annotation(annotation, |validator, operand| {
                    validator.visibility(operand)?;
                    self.registers.count(operand)?;
                    operand
                        .labels()
                        .iter()
                        .try_for_each(|&it| region(self.executable, &self.labels, it).map(drop))
                });
            }
        }
        Ok(())
    }

    fn define(&mut self, id: VariableId) -> Result<(), Violation> {
        let Some(block) = &mut self.block else {
            return self.validator.define(id, Scope::Body, self.names);
        };
        if let Some((&name, &outer)) = self
            .names
            .get_key_value(self.validator.module[id].name.as_str())
        {
            block.hidden.insert(name, outer);
            self.validator.visible_variables[outer.index()] = false;
        }
        self.validator.define(id, Scope::Block, &mut block.names)
    }

    fn instruction(&mut self, instruction: &Instruction) -> Verdict {
        use Opcode::*;
        let opcode = instruction.opcode;
        check_mnemonic(self.validator.module, instruction)?;
        if let Some(extension) = opcode.extension() {
            ensure!(
                self.validator.has_extension(extension),
                "`{opcode}` needs `extension \"{extension}\";`"
            );
        }
        self.validator.available(instruction.ty)?;
        self.validator.available(instruction.source_type)?;
        let wanted = slots(instruction).len();
        let found = instruction.operands.len();
        ensure!(
            found == wanted,
            "this `{opcode}` takes {wanted} operands, not {found}"
        );
        match (opcode, &mut self.block) {
            (Ret | Alloca, Some(_)) => Err(format!("`{opcode}` cannot stand in an argument block")),
            (Call | Scall | Icall, None) => {
                Err("a call stands in an argument block: `{ ... }`".to_owned())
            }
            (Call | Scall | Icall, Some(block)) => {
                ensure!(!block.has_call, "an argument block holds only one call");
                block.has_call = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn operands(
        &mut self,
        instruction: &Instruction,
        offender: impl Fn(Option<usize>) -> Offender,
    ) -> Result<(), Violation> {
        let module = self.validator.module;
        for (index, (&slot, operand)) in slots(instruction)
            .iter()
            .zip(&instruction.operands)
            .enumerate()
        {
            offender(Some(index)).check(check_operand(module, instruction, index, slot))?;
            offender(Some(index)).check(self.operand_in_context(instruction.opcode, operand))?;
        }
        let [
            Operand::Variables(outputs),
            _,
            Operand::Variables(inputs),
            ..,
        ] = &instruction.operands[..]
        else {
            return Ok(());
        };
        offender(None).check(self.passes_whole_block(outputs, inputs))?;
        let callees: BTreeSet<_> = instruction
            .operands
            .iter()
            .flat_map(Operand::executables)
            .collect();
        for &callee in callees {
            let callee = &module[callee];
            offender(Some(0)).check(check_arguments(
                module,
                outputs,
                &callee.outputs,
                &callee.name,
            ))?;
            offender(Some(2)).check(check_arguments(
                module,
                inputs,
                &callee.inputs,
                &callee.name,
            ))?;
        }
        Ok(())
    }

    fn operand_in_context(&mut self, opcode: Opcode, operand: &Operand) -> Verdict {
        self.registers.count(operand)?;
        if matches!(operand, Operand::Register(_) | Operand::Constant(_)) {
            return Ok(());
        }
        self.validator.visibility(operand)?;
        for &label in operand.labels() {
            let here = self.block.as_ref().map(|block| block.start);
            ensure!(
                region(self.executable, &self.labels, label)? == here,
                "a branch cannot enter or leave an argument block"
            );
        }
        match *operand {
            Operand::Address(Address {
                variable: Some(id), ..
            }) => self.formal_access(opcode, id),
            _ => Ok(()),
        }
    }

    fn formal_access(&self, opcode: Opcode, id: VariableId) -> Verdict {
        let Variable {
            name,
            segment,
            linkage,
            ..
        } = &self.validator.module[id];
        if (*segment, *linkage) != (Segment::Arg, Linkage::Function) {
            return Ok(());
        }
        if self.executable.outputs.contains(&id) {
            ensure!(
                opcode == Opcode::St,
                "`{name}` is an output, which can only be stored"
            );
        } else {
            ensure!(
                opcode == Opcode::Ld,
                "`{name}` is an input, which can only be loaded"
            );
        }
        Ok(())
    }

    /// A call passes each variable of its block exactly once, and no other.
    fn passes_whole_block(&self, outputs: &[VariableId], inputs: &[VariableId]) -> Verdict {
        let mut unused = self
            .block
            .as_ref()
            .map(|block| block.names.clone())
            .unwrap_or_default();
        for &id in outputs.iter().chain(inputs) {
            let Variable { name, linkage, .. } = &self.validator.module[id];
            ensure!(
                *linkage == Linkage::Arg,
                "`{name}` is not defined in this argument block"
            );
            ensure!(
                unused.remove(name.as_str()).is_some(),
                "`{name}` is passed twice"
            );
        }
        unused.keys().min().map_or(Ok(()), |name| {
            Err(format!("the call does not pass `{name}`"))
        })
    }
}

fn region(
    executable: &Executable,
    labels: &[Option<Region>],
    label: LabelId,
) -> Result<Region, String> {
    labels[label.index()].ok_or_else(|| {
        format!(
            "`{}` is not defined in `{}`",
            executable.labels[label.index()],
            executable.name
        )
    })
}

impl RegisterCounts {
    fn count(&mut self, operand: &Operand) -> Verdict {
        match operand {
            Operand::Register(register)
            | Operand::Address(Address {
                register: Some(register),
                ..
            }) => self.add(*register),
            Operand::Vector(elements) => {
                elements.iter().try_for_each(|element| self.count(element))
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, register: Register) -> Verdict {
        let count = &mut self.0[register.kind as usize];
        if u32::from(register.number) < *count {
            return Ok(());
        }
        *count = u32::from(register.number) + 1;
        let [c, s, d, q] = self.0;
        ensure!(
            c <= limits::CONTROL_REGISTERS,
            "there are only {} $c registers",
            limits::CONTROL_REGISTERS
        );
        ensure!(
            s + 2 * d + 4 * q <= limits::REGISTER_SLOTS,
            "{s} $s, {d} $d and {q} $q registers need more than the {} words that a body may use",
            limits::REGISTER_SLOTS
        );
        Ok(())
    }
}
