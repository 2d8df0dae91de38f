//! Expressions whose every bit OpenCL C defines.
//!
//! A float that is stored anywhere is at most 1,000 in size, and expressions are shallow. So none
//! overflows, and there is no NaN, whose bits would be the implementation's choice.

use crate::generator::Generator;
use crate::types::{Scalar, Type, UINT};

impl Generator {
    /// A value that may be stored.
    pub(crate) fn value(&mut self, ty: Type) -> String {
        let depth = self.rng.u32(..=2);
        let expression = self.expression(ty, depth);
        bounded(ty, &expression)
    }

    /// A `uint` that is the same in a whole work-group.
    pub(crate) fn uniform(&mut self) -> String {
        let operand = |this: &mut Self| {
            let uniforms = this.uniforms.clone();
            this.pick(&uniforms)
        };
        let (a, b) = (operand(self), operand(self));
        match self.rng.u8(..5) {
            0 => format!("({a} + {b})"),
            1 => format!("({a} * {}u ^ {b})", self.rng.u32(1..8)),
            2 => format!("({a} >> {})", self.rng.u32(1..4)),
            _ => a,
        }
    }

    pub(crate) fn condition(&mut self) -> String {
        match self.rng.u8(..6) {
            0 => format!("(item < {}u)", self.pick(&[1, 3, 16, 20, 32])),
            1 => format!("(item == {} % items)", self.uniform()),
            2 => format!("({} % 3u != 0)", self.expression(UINT, 1)),
            3 => format!("({} % 8u == 0)", self.expression(UINT, 1)),
            _ => {
                let ty = self.any_type().scalar.of_width(1);
                self.comparison(ty, 0)
            }
        }
    }

    pub(crate) fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        let (a, b) = (self.expression(ty, depth), self.expression(ty, depth));
        let text = match self.rng.u8(..8) {
            0 => format!("{} ? {a} : {b}", self.comparison(ty, 0)),
            1 if ty.width > 1 => {
                let lanes = (0..ty.width).map(|_| self.rng.usize(..ty.width).to_string());
                format!("({a} - {b}).s{}", lanes.collect::<String>())
            }
            _ if ty.scalar.is_float() => self.float_operation(ty, &a, &b),
            _ => self.integer_operation(ty, &a, &b),
        };
        // The cast undoes the promotion of a `uchar`.
        format!("({ty})({text})")
    }

    fn comparison(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.expression(ty, depth), self.expression(ty, depth));
        let relation = self.pick(&["<", "<=", ">", ">=", "!="]);
        if ty.scalar.is_float() || self.rng.bool() {
            return format!("({a} {relation} {b})");
        }
        format!("(as_{0}({a}) {relation} as_{0}({b}))", ty.signed())
    }

    fn float_operation(&mut self, ty: Type, a: &str, b: &str) -> String {
        match self.rng.u8(..10) {
            0 => format!("{a} / (fabs({b}) + ({ty})1)"),
            1 => format!("sqrt(fabs({a})) - {b}"),
            2 => format!("fma({a}, {b}, {})", self.leaf(ty)),
            3 => format!("{}({a}) + {b}", self.pick(&["floor", "trunc", "-"])),
            _ => format!("{a} {} {b}", self.pick(&["+", "-", "*"])),
        }
    }

    fn integer_operation(&mut self, ty: Type, a: &str, b: &str) -> String {
        let signed = ty.signed();
        let shift = format!("({b} & ({ty}){})", 8 * ty.scalar.bytes() - 1);
        let divisor = format!("({ty})({b} >> ({ty}){} | ({ty})1)", self.rng.u32(1..8));
        let division = self.pick(&["/", "%"]);
        match self.rng.u8(..16) {
            0 => format!("{a} {} {shift}", self.pick(&["<<", ">>"])),
            1 => format!("as_{ty}(({signed})(as_{signed}({a}) >> as_{signed}(({ty}){shift})))"),
            2 => format!("{a} {division} {divisor}"),
            3 => format!("as_{ty}(({signed})(as_{signed}({a}) {division} as_{signed}({divisor})))"),
            4 => format!("{a} {division} ({ty}){} + {b}", self.rng.u32(1..100)),
            5 | 6 => {
                let function = self.pick(&["min", "max", "mul_hi", "rotate", "hadd"]);
                format!("{function}({a}, {b})")
            }
            _ => format!(
                "{a} {} {b}",
                self.pick(&["+", "+", "-", "*", "^", "^", "|"])
            ),
        }
    }

    fn leaf(&mut self, ty: Type) -> String {
        let alike: Vec<usize> = (0..self.variables.len())
            .filter(|&index| self.variables[index] == ty)
            .collect();
        let (text, from) = match self.rng.u8(..10) {
            0 if ty.scalar.is_float() => {
                return format!("({ty})({:?}f)", self.rng.f32() * 8.0 - 4.0);
            }
            0 => {
                let bits = self.rng.u64(..) >> self.rng.u32(..64);
                return format!("({ty})({}){bits}ul", ty.scalar.of_width(1));
            }
            1 => (self.uniform(), UINT),
            2 => {
                let ids = ["item", "id", "x", "y", "(uint)get_global_id(0)"];
                (self.pick(&ids).to_owned(), UINT)
            }
            3..7 if !alike.is_empty() => (format!("v{}", self.pick(&alike)), ty),
            _ if self.variables.is_empty() => ("id".to_owned(), UINT),
            _ => {
                let index = self.rng.usize(..self.variables.len());
                (format!("v{index}"), self.variables[index])
            }
        };
        self.convert(&text, from, ty)
    }

    /// Converts a stored value of any type to one of any other.
    pub(crate) fn convert(&mut self, text: &str, from: Type, to: Type) -> String {
        if from.width != to.width {
            let lanes: Vec<_> = match from.width {
                1 => vec![text.to_owned()],
                width => (0..to.width)
                    .map(|_| format!("({text}).s{}", self.rng.usize(..width)))
                    .collect(),
            };
            let reshaped = from.scalar.of_width(to.width);
            return self.convert(
                &format!("(({reshaped})({}))", lanes.join(", ")),
                reshaped,
                to,
            );
        }
        match (from.scalar.is_float(), to.scalar.is_float()) {
            _ if from == to => text.to_owned(),
            (false, true) if from.scalar != Scalar::Uchar => {
                format!("convert_{to}({text} & ({from})511)")
            }
            (true, false) if self.rng.bool() => format!("convert_{to}(as_{}({text}))", from.bits()),
            (true, false) => format!("convert_{to}(convert_{}({text}))", from.signed()),
            _ => format!("convert_{to}({text})"),
        }
    }
}

pub(crate) fn bounded(ty: Type, expression: &str) -> String {
    if ty.scalar.is_float() {
        format!("clamp({expression}, ({ty})-1000, ({ty})1000)")
    } else {
        expression.to_owned()
    }
}
