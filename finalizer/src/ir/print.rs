//! The text form of a function, for logs and for the verifier's complaints.

use std::fmt;

use super::Graph;
use super::{Edge, Function, Op, Terminator, Type, Value};

impl Function {
    fn list(&self, values: &[Value]) -> String {
        let name = |&value: &Value| match self[value].op {
            Op::Const(bits) => format!("{bits:#x}"),
            Op::Undefined => "undefined".to_owned(),
            _ => value.to_string(),
        };
        values.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{}({})", edge.target, self.list(&edge.args))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &block in Graph::of(self).order() {
            let data = &self[block];
            writeln!(f, "{block}({}): {:?}", self.list(&data.params), data.heat)?;
            for &value in &data.insts {
                let inst = &self[value];
                let (op, args, line) = (inst.op, self.list(&inst.args), inst.line);
                match inst.ty {
                    Type::Void => writeln!(f, "    {op:?} {args}  ; line {line}")?,
                    ty => writeln!(f, "    {value}: {ty:?} = {op:?} {args}  ; line {line}")?,
                }
            }
            match &data.terminator {
                Terminator::Return => writeln!(f, "    return")?,
                Terminator::Fallback => writeln!(f, "    fall back")?,
                Terminator::Jump(edge) => writeln!(f, "    jump {}", self.edge(edge))?,
                Terminator::Branch(condition, [yes, no]) => {
                    let (condition, yes, no) =
                        (self.list(&[*condition]), self.edge(yes), self.edge(no));
                    writeln!(f, "    branch {condition}, {yes}, {no}")?;
                }
            }
        }
        Ok(())
    }
}
