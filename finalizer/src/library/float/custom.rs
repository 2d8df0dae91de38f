//! What the built-in custom instructions do for single precision. They round as IEEE 754 does.

use nyuzi_isa::{CustomOpcode, Fpu};

use crate::Options;
use crate::ir::{Direction, FloatOp, Format, Math, Op, Type, Val};

const SINGLE: Format = Format::Single;

/// The hardware that there is for floats.
#[derive(Clone, Copy)]
pub(crate) struct FloatUnits {
    pub(crate) fpu: Fpu,
    pub(crate) has_fma: bool,
    has_div: bool,
    has_sqrt: bool,
}

impl FloatUnits {
    pub(crate) fn of(options: &Options) -> Self {
        let has = |code| options.custom_opcodes.iter().any(|it| it.code == code);
        Self {
            fpu: options.fpu,
            has_fma: has(CustomOpcode::FMA),
            has_div: has(CustomOpcode::DIV),
            has_sqrt: has(CustomOpcode::SQRT),
        }
    }

    /// Whether a custom instruction is the best way to `math`.
    pub(crate) fn has_instruction(self, math: Math) -> bool {
        use Direction::NearestEven;
        use FloatOp::*;
        let Math::Float(SINGLE, op) = math.exact() else {
            return false;
        };
        let fpu_will_do = match math {
            Math::Relaxed(_) => self.fpu != Fpu::None,
            _ => self.fpu == Fpu::Ieee,
        };
        match op {
            Add(NearestEven) | Subtract(NearestEven) | Multiply(NearestEven) => {
                self.has_fma && !fpu_will_do
            }
            MultiplyAdd(NearestEven) => self.has_fma,
            Divide(NearestEven) => self.has_div,
            SquareRoot(NearestEven) => self.has_sqrt,
            _ => false,
        }
    }

    /// Builds that way, if there is one.
    pub(crate) fn instruction<'b>(self, math: Math, args: &[Val<'b>]) -> Option<Val<'b>> {
        let (true, Math::Float(_, op)) = (self.has_instruction(math), math.exact()) else {
            return None;
        };
        let x = args[0];
        let custom = |code, args: &[Val<'b>]| x.builder().op(Op::Custom(code), Type::Word, args);
        let fma = |args: [Val<'b>; 3]| custom(CustomOpcode::FMA, &args);
        let [one, minus_zero] = [SINGLE.one(), SINGLE.sign_bit()].map(|bits| x.like(bits));
        Some(match op {
            // The addend's register is overwritten, so a constant serves better as the factor.
            FloatOp::Add(_) if x.as_constant().is_some() => fma([x, one, args[1]]),
            FloatOp::Add(_) => fma([args[1], one, x]),
            FloatOp::Subtract(_) => fma([args[1], one | minus_zero, x]),
            // Adding -0 changes no number, not even a zero's sign.
            FloatOp::Multiply(_) => fma([x, args[1], minus_zero]),
            FloatOp::MultiplyAdd(_) => custom(CustomOpcode::FMA, args),
            FloatOp::Divide(_) => custom(CustomOpcode::DIV, args),
            _ => custom(CustomOpcode::SQRT, args),
        })
    }
}
