//! The text form of machine code, for dumps and file tests. `%v7` and `%s7` are virtual registers.
//! Once they are allocated, the real registers and the spill slots show instead.

use std::fmt;

use regalloc2::{Allocation, Block, Edit, InstOrEdit, OperandKind, VReg};

use super::allocate::Numbered;
use super::machine::{Form, Machine, MachineBlock, MachineInst, VECTOR};
use crate::ir::spell;

fn virtual_name(register: VReg) -> String {
    let class = if register.class() == VECTOR { 'v' } else { 's' };
    format!("%{class}{}", register.vreg())
}

fn allocated_name(allocation: Allocation) -> String {
    match (allocation.as_reg(), allocation.as_stack()) {
        (Some(register), _) if register.class() == VECTOR => format!("v{}", register.hw_enc()),
        (Some(register), _) => format!("s{}", register.hw_enc()),
        (None, Some(slot)) => format!("slot{}", slot.index()),
        (None, None) => "nowhere".to_owned(),
    }
}

fn virtual_names(inst: &MachineInst) -> Vec<String> {
    let name = |operand: &regalloc2::Operand| match operand.as_fixed_nonallocatable() {
        Some(register) => allocated_name(Allocation::reg(register)),
        None => virtual_name(operand.vreg()),
    };
    inst.operands.iter().map(name).collect()
}

/// Replaces each `s2` or `v2` in the text of a template by the name of operand 2.
fn fill_in(template: &str, names: &[String]) -> String {
    let is_punctuation = |character: char| !character.is_alphanumeric() && character != '_';
    let fill = |piece: &str| {
        let word = piece.trim_end_matches(is_punctuation);
        let index = word
            .strip_prefix(['s', 'v'])
            .and_then(|it| it.parse::<usize>().ok());
        match index.and_then(|index| names.get(index)) {
            Some(name) => format!("{name}{}", &piece[word.len()..]),
            None => piece.to_owned(),
        }
    };
    template.split_inclusive(is_punctuation).map(fill).collect()
}

fn describe(inst: &MachineInst, names: &[String]) -> String {
    let form = match inst.form {
        Form::Template(template) => return fill_in(&template.to_string(), names),
        Form::Custom(code, template) => {
            let text = template
                .to_string()
                .replacen("sub_f", &format!("custom.{code}"), 1);
            return fill_in(&text, names);
        }
        Form::Constant(bits) => format!("constant {bits:#x}"),
        Form::Undefined => "undefined".to_owned(),
        Form::Enter => "enter".to_owned(),
        Form::Park(register) => format!("park {register}"),
        Form::Call(routine) => format!("call {}", spell(routine)),
        Form::Jump => "jump".to_owned(),
        Form::Branch { if_zero: true } => "branch_if_zero".to_owned(),
        Form::Branch { if_zero: false } => "branch".to_owned(),
        Form::Return => "return".to_owned(),
        Form::Fallback => "fallback".to_owned(),
    };
    let list = |kind: OperandKind| {
        let operands = inst.operands.iter().zip(names);
        let of_kind = operands.filter(|(operand, _)| operand.kind() == kind);
        Vec::from_iter(of_kind.map(|(_, name)| name.as_str())).join(", ")
    };
    let call = format!("{form} {}", list(OperandKind::Use));
    match list(OperandKind::Def) {
        results if results.is_empty() => call.trim_end().to_owned(),
        results => format!("{results} = {}", call.trim_end()),
    }
}

fn list(registers: &[VReg]) -> String {
    Vec::from_iter(registers.iter().copied().map(virtual_name)).join(", ")
}

fn write_successors(f: &mut fmt::Formatter<'_>, block: &MachineBlock) -> fmt::Result {
    for successor in &block.successors {
        writeln!(
            f,
            "    to block{}({})",
            successor.index(),
            list(&block.args)
        )?;
    }
    Ok(())
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbered = Numbered::new(self);
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "block{index}({}):", list(&block.params))?;
            let Some(output) = &self.allocation else {
                for inst in block.insts.iter().chain([&block.terminator]) {
                    writeln!(f, "    {}", describe(inst, &virtual_names(inst)))?;
                }
                write_successors(f, block)?;
                continue;
            };
            for step in output.block_insts_and_edits(&numbered, Block::new(index)) {
                let text = match step {
                    InstOrEdit::Inst(inst) => {
                        let names = output.inst_allocs(inst).iter().copied().map(allocated_name);
                        describe(numbered.insts[inst.index()], &Vec::from_iter(names))
                    }
                    InstOrEdit::Edit(&Edit::Move { from, to }) => {
                        format!("{} = {}", allocated_name(to), allocated_name(from))
                    }
                };
                writeln!(f, "    {text}")?;
            }
            write_successors(f, block)?;
        }
        Ok(())
    }
}
