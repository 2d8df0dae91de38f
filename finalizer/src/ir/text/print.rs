//! Prints a function's reachable blocks, each after those that dominate it.

use std::fmt;

use super::spell;
use crate::ir::{Edge, Function, Graph, Heat, Op, Terminator, Type, Value};

/// From here on, a number is more likely to be a pattern of bits.
const FIRST_HEXADECIMAL: u64 = 4096;

fn number(bits: u64) -> String {
    if bits < FIRST_HEXADECIMAL {
        bits.to_string()
    } else {
        format!("{bits:#x}")
    }
}

impl Function {
    fn operand(&self, value: Value) -> String {
        match (self[value].op, self[value].ty) {
            (Op::Const(bits), Type::Bool) => (bits != 0).to_string(),
            (Op::Const(bits), Type::Word) => number(bits),
            (Op::Const(bits), ty) => format!("{}:{}", number(bits), spell(ty)),
            (Op::Undefined, ty) => format!("undefined:{}", spell(ty)),
            _ => value.to_string(),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        let names: Vec<_> = values.iter().map(|&value| self.operand(value)).collect();
        names.join(", ")
    }

    fn definition(&self, value: Value) -> String {
        format!("{value}: {}", spell(self[value].ty))
    }

    fn edge(&self, edge: &Edge) -> String {
        if edge.args.is_empty() {
            edge.target.to_string()
        } else {
            format!("{}({})", edge.target, self.operands(&edge.args))
        }
    }

    pub(crate) fn display_inst(&self, value: Value) -> String {
        let inst = &self[value];
        let mut text = spell(inst.op);
        if inst.ty != Type::Void {
            text = format!("{} = {text}", self.definition(value));
        }
        if !inst.args.is_empty() {
            text = format!("{text} {}", self.operands(&inst.args));
        }
        match inst.location.index {
            Some(index) => format!("{text}  @{}#{index}", inst.location.line),
            None => text,
        }
    }

    fn display_terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Return => "return".to_owned(),
            Terminator::Fallback => "fallback".to_owned(),
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch(condition, [yes, no]) => format!(
                "branch {}, {}, {}",
                self.operand(*condition),
                self.edge(yes),
                self.edge(no)
            ),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", spell(self.kind))?;
        for block in Graph::order_of(self) {
            let data = &self[block];
            write!(f, "{block}")?;
            if !data.params.is_empty() {
                let params: Vec<_> = data.params.iter().map(|&it| self.definition(it)).collect();
                write!(f, "({})", params.join(", "))?;
            }
            match data.heat {
                Heat::Hot => writeln!(f, ":")?,
                heat => writeln!(f, ": {}", spell(heat))?,
            }
            for &value in &data.insts {
                writeln!(f, "    {}", self.display_inst(value))?;
            }
            writeln!(f, "    {}", self.display_terminator(&data.terminator))?;
        }
        Ok(())
    }
}
