//! Instructions and pseudo-instructions as they are written.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::expression::{Expression, Scope};
use super::lexer::{Cursor, Token};
use super::{Mistake, Parsed, Span};
use crate::instruction::register_named;
use crate::{
    Access, CacheOperation, CustomOpcode, Instruction, Kind, Opcode, Operand, Register, Scalar,
};

#[derive(Clone, Copy)]
enum Form {
    Arithmetic(Opcode),
    Custom { code: u8, is_unary: bool },
    Load(Access),
    Store(Access),
    Cache(CacheOperation),
    Bare(Instruction),
    MoveHigh,
    GetControl,
    SetControl,
    Branch,
    BranchIfZero,
    BranchIfNotZero,
    Call,
    Syscall,
    LoadImmediate,
    LoadAddress,
}

impl Form {
    /// Not counting a mask.
    fn operand_count(self) -> usize {
        match self {
            Self::Arithmetic(opcode) if opcode.kind() != Kind::Unary => 3,
            Self::Custom {
                is_unary: false, ..
            } => 3,
            Self::Cache(operation) => operation.operand_count(),
            Self::Bare(_) => 0,
            Self::Branch | Self::Call | Self::Syscall => 1,
            _ => 2,
        }
    }

    fn takes_mask(self) -> bool {
        match self {
            Self::Arithmetic(opcode) => !opcode.kind().writes_scalar(),
            Self::Custom { .. } => true,
            Self::Load(access) | Self::Store(access) => access.is_vector(),
            _ => false,
        }
    }
}

static FORMS: LazyLock<HashMap<&str, Form>> = LazyLock::new(|| {
    let mut forms = HashMap::from([
        ("nop", Form::Bare(Instruction::Nop)),
        ("ret", Form::Bare(Instruction::RETURN)),
        ("eret", Form::Bare(Instruction::ReturnFromTrap)),
        ("break", Form::Bare(Instruction::Break)),
        ("movehi", Form::MoveHigh),
        ("getcr", Form::GetControl),
        ("setcr", Form::SetControl),
        ("b", Form::Branch),
        ("bz", Form::BranchIfZero),
        ("bnz", Form::BranchIfNotZero),
        ("call", Form::Call),
        ("syscall", Form::Syscall),
        ("li", Form::LoadImmediate),
        ("lea", Form::LoadAddress),
    ]);
    for &opcode in Opcode::ALL {
        forms.insert(opcode.mnemonic(), Form::Arithmetic(opcode));
    }
    for &access in Access::ALL {
        forms.insert(access.row(true).0, Form::Load(access));
        forms.insert(access.row(false).0, Form::Store(access));
    }
    forms.extend(CacheOperation::ALL.map(|op| (op.mnemonic(), Form::Cache(op))));
    forms
});

pub(crate) fn is_stock_mnemonic(name: &str) -> bool {
    FORMS.contains_key(name)
}

fn form_named(name: &str, custom_opcodes: &[CustomOpcode]) -> Option<Form> {
    let custom = || {
        let opcode = custom_opcodes.iter().find(|it| it.name == name)?;
        Some(Form::Custom {
            code: opcode.code,
            is_unary: opcode.operands == 1,
        })
    };
    FORMS.get(name).copied().or_else(custom)
}

/// An operand: a register, an expression, or a register in parentheses after an optional offset.
struct Argument {
    register: Option<Register>,
    expression: Option<Expression>,
    is_address: bool,
    span: Span,
}

impl Argument {
    fn parse(cursor: &mut Cursor, scope: &dyn Scope) -> Parsed<Self> {
        let start = cursor.here();
        let mut register = next_register(cursor);
        let mut expression = None;
        let mut is_address = false;
        if register.is_none() {
            if cursor.peek(0) != "(" || register_named(cursor.peek(1)).is_none() {
                expression = Some(Expression::parse(cursor, scope)?);
            }
            is_address = cursor.eat("(");
        }
        if is_address {
            register = Some(next_register(cursor).ok_or_else(|| cursor.expected("a register"))?);
            cursor.expect(")")?;
        }
        Ok(Self {
            register,
            expression,
            is_address,
            span: start.to(cursor.last),
        })
    }

    fn expected(&self, what: &str) -> Mistake {
        self.span.mistake(format!("expected {what}"))
    }

    fn is_register(&self) -> bool {
        self.register.is_some() && !self.is_address
    }

    fn register(&self) -> Parsed<Register> {
        let register = self.register.filter(|_| !self.is_address);
        register.ok_or_else(|| self.expected("a register, s0 to s31 or v0 to v31"))
    }

    fn scalar(&self) -> Parsed<Scalar> {
        match self.register() {
            Ok(Register::Scalar(scalar)) => Ok(scalar),
            _ => Err(self.expected("a scalar register, s0 to s31")),
        }
    }

    fn number(&self, scope: &dyn Scope) -> Parsed<i32> {
        match &self.expression {
            Some(expression) if !self.is_address => Ok(expression.sized(4, scope)? as i32),
            _ => Err(self.expected("a number or a label")),
        }
    }

    fn control_register(&self, scope: &dyn Scope) -> Parsed<u8> {
        match self.number(scope)? {
            number @ 0..32 => Ok(number as u8),
            _ => Err(self.expected("a control register, 0 to 31")),
        }
    }

    fn operand(&self, scope: &dyn Scope) -> Parsed<Operand> {
        match self.register {
            Some(_) => self.register().map(Operand::from),
            None => self.number(scope).map(Operand::from),
        }
    }

    fn address(&self, scope: &dyn Scope) -> Parsed<(Register, i32)> {
        let base = self.register.filter(|_| self.is_address);
        let base = base.ok_or_else(|| self.expected("an address such as `8(s1)`"))?;
        let offset = self.expression.as_ref().map(|e| e.sized(4, scope));
        Ok((base, offset.unwrap_or(Ok(0))? as i32))
    }

    /// The address of a cache operation: `s1`, or `8(s1)`.
    fn line(&self, scope: &dyn Scope) -> Parsed<(Scalar, i32)> {
        match self.register {
            Some(Register::Scalar(base)) if self.is_address => Ok((base, self.address(scope)?.1)),
            _ => Ok((self.scalar()?, 0)),
        }
    }
}

fn next_register(cursor: &mut Cursor) -> Option<Register> {
    let register = register_named(cursor.peek(0))?;
    cursor.next_if(|_| true).and(Some(register))
}

/// An instruction whose operands may still lack their values.
pub(super) struct Written {
    form: Form,
    arguments: Vec<Argument>,
    mask: Option<Scalar>,
    /// Whether it stands for two instructions.
    is_pair: bool,
    pub(super) span: Span,
}

impl Written {
    pub(super) fn parse(
        statement: &[Token],
        scope: &dyn Scope,
        custom_opcodes: &[CustomOpcode],
    ) -> Parsed<Self> {
        let Token { text, span, .. } = &statement[0];
        let name = text.to_ascii_lowercase();
        let unmasked = name.strip_suffix("_mask");
        let form = form_named(unmasked.unwrap_or(&name), custom_opcodes);
        let form = form.filter(|form| unmasked.is_none() || form.takes_mask());
        let form = form.ok_or_else(|| span.mistake(format!("unknown instruction `{text}`")))?;

        let mut cursor = Cursor::new(statement);
        let mut arguments = Vec::new();
        cursor.list(|cursor| Argument::parse(cursor, scope).map(|a| arguments.push(a)))?;
        let span = span.to(cursor.last);
        let wanted = form.operand_count() + usize::from(unmasked.is_some());
        if arguments.len() != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            let found = arguments.len();
            let problem = format!("`{text}` takes {wanted} operand{plural}, not {found}");
            return Err(span.mistake(problem));
        }
        let mask = unmasked.map(|_| arguments.remove(1).scalar()).transpose()?;
        let is_pair = match form {
            Form::LoadAddress => !arguments[1].is_address,
            Form::LoadImmediate => arguments[1].number(scope).map_or(true, |value| {
                Instruction::load_immediate(Scalar(0), value as u32).count() == 2
            }),
            _ => false,
        };
        Ok(Self {
            form,
            arguments,
            mask,
            is_pair,
            span,
        })
    }

    pub(super) fn bytes(&self) -> usize {
        if self.is_pair { 8 } else { 4 }
    }

    pub(super) fn is_jump(&self) -> bool {
        matches!(self.form, Form::Branch)
    }

    /// Its word, or its two words with the first in the low half.
    pub(super) fn encode(&self, address: u32, scope: &dyn Scope) -> Parsed<u64> {
        let encode = |instruction: Instruction| match instruction.encode() {
            Ok(word) => Ok(u64::from(match self.form {
                Form::Custom { code, .. } => CustomOpcode::put_code(code, word),
                _ => word,
            })),
            Err(error) => Err(self.span.mistake(error)),
        };
        if !self.is_pair {
            return encode(self.resolve(address, scope)?.masked(self.mask));
        }
        let value = self.arguments[1].number(scope)? as u32;
        let [high, low] = Instruction::load_address(self.arguments[0].scalar()?, value);
        Ok(encode(high)? | encode(low)? << 32)
    }

    fn resolve(&self, address: u32, scope: &dyn Scope) -> Parsed<Instruction> {
        let arguments = &self.arguments;
        let scalar = |index: usize| arguments[index].scalar();
        let number = |index: usize| arguments[index].number(scope);
        let distance = |index| number(index).map(|target| target.wrapping_sub_unsigned(address));
        Ok(match self.form {
            Form::Bare(instruction) => instruction,
            Form::Arithmetic(opcode) => self.arithmetic(opcode, scope)?,
            Form::Custom { is_unary, .. } => {
                let b = match is_unary {
                    true => Scalar(0).into(),
                    false => arguments[2].register()?,
                };
                let [dest, a] = [arguments[0].register()?, arguments[1].register()?];
                Instruction::binary(Opcode::SubF, dest, a, b)
            }
            Form::Load(access) => {
                let (base, offset) = arguments[1].address(scope)?;
                Instruction::load(access, arguments[0].register()?, base, offset)
            }
            Form::Store(access) => {
                let (base, offset) = arguments[1].address(scope)?;
                Instruction::store(access, arguments[0].register()?, base, offset)
            }
            Form::Cache(operation) => self.cache(operation, scope)?,
            Form::MoveHigh => Instruction::MoveHigh {
                dest: scalar(0)?,
                value: number(1)? as u32,
            },
            Form::GetControl => Instruction::GetControl {
                dest: scalar(0)?,
                register: arguments[1].control_register(scope)?,
            },
            Form::SetControl => Instruction::SetControl {
                source: scalar(0)?,
                register: arguments[1].control_register(scope)?,
            },
            Form::Branch if arguments[0].is_register() => {
                Instruction::BranchRegister { target: scalar(0)? }
            }
            Form::Call if arguments[0].is_register() => {
                Instruction::CallRegister { target: scalar(0)? }
            }
            Form::Branch => distance(0).map(|offset| Instruction::Branch { offset })?,
            Form::Call => distance(0).map(|offset| Instruction::Call { offset })?,
            Form::BranchIfZero => Instruction::BranchIfZero {
                test: scalar(0)?,
                offset: distance(1)?,
            },
            Form::BranchIfNotZero => Instruction::BranchIfNotZero {
                test: scalar(0)?,
                offset: distance(1)?,
            },
            Form::Syscall => Instruction::Syscall { number: number(0)? },
            Form::LoadImmediate => Instruction::load_immediate(scalar(0)?, number(1)? as u32)
                .next()
                .expect("`li` stands for at least one instruction"),
            Form::LoadAddress => {
                let (base, offset) = arguments[1].address(scope)?;
                Instruction::binary(Opcode::AddI, arguments[0].register()?, base, offset)
            }
        })
    }

    fn arithmetic(&self, opcode: Opcode, scope: &dyn Scope) -> Parsed<Instruction> {
        let dest = self.arguments[0].register()?;
        let b = self.arguments[self.arguments.len() - 1].operand(scope)?;
        let a = match opcode.kind() {
            Kind::Unary => Instruction::unread_source(opcode, dest, b, self.mask),
            _ => self.arguments[1].register()?,
        };
        Ok(Instruction::binary(opcode, dest, a, b))
    }

    fn cache(&self, operation: CacheOperation, scope: &dyn Scope) -> Parsed<Instruction> {
        let line = self.arguments.first().map(|line| line.line(scope));
        let (address, offset) = line.unwrap_or(Ok((Scalar(0), 0)))?;
        let entry = self.arguments.get(1).map(Argument::scalar);
        Ok(Instruction::Cache {
            operation,
            address,
            offset,
            entry: entry.unwrap_or(Ok(Scalar(0)))?,
        })
    }
}
