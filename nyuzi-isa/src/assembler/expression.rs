//! Integer expressions, with the precedence of GNU and LLVM assemblers.

use super::lexer::{Cursor, Token};
use super::{MAX_NESTING, Parsed, Span};
use crate::instruction::register_named;

/// A number, or an offset in a section that has no address yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub(super) section: Option<usize>,
    pub(super) offset: i64,
}

impl From<i64> for Value {
    fn from(offset: i64) -> Self {
        let section = None;
        Self { section, offset }
    }
}

/// What the names in an expression stand for, at the present point of the program.
pub(super) trait Scope {
    /// The value of `.`.
    fn here(&self) -> Value;

    /// The symbol that a reference such as `1b` or `1f` means here.
    fn numbered_reference(&self, text: &str) -> Option<String>;

    /// The value of a symbol, if it has one yet.
    fn value_of(&self, name: &str) -> Option<Value>;

    /// The same, or else why it has none.
    fn lookup(&self, name: &str, span: Span) -> Parsed<Value>;

    /// Turns an offset in a section into a number, once the section has an address.
    fn locate(&self, value: Value) -> Value;
}

type Unary = fn(i64) -> i64;

const PREFIXES: [(&str, Unary); 4] = [
    ("-", i64::wrapping_neg),
    ("+", |a| a),
    ("~", |a| !a),
    ("!", |a| (a == 0).into()),
];

const FUNCTIONS: [(&str, Unary); 2] = [("hi", |a| a >> 13 & 0x7_ffff), ("lo", |a| a & 0x1fff)];

/// Its text, its precedence, and its result unless there is none. A true comparison gives -1.
type Binary = (&'static str, u8, fn(i64, i64) -> Option<i64>);

static OPERATORS: [Binary; 19] = [
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("==", 3, |a, b| Some(-i64::from(a == b))),
    ("!=", 3, |a, b| Some(-i64::from(a != b))),
    ("<>", 3, |a, b| Some(-i64::from(a != b))),
    ("<", 3, |a, b| Some(-i64::from(a < b))),
    ("<=", 3, |a, b| Some(-i64::from(a <= b))),
    (">", 3, |a, b| Some(-i64::from(a > b))),
    (">=", 3, |a, b| Some(-i64::from(a >= b))),
    ("+", 4, |a, b| Some(a.wrapping_add(b))),
    ("-", 4, |a, b| Some(a.wrapping_sub(b))),
    ("|", 5, |a, b| Some(a | b)),
    ("&", 5, |a, b| Some(a & b)),
    ("^", 5, |a, b| Some(a ^ b)),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
    ("%", 6, i64::checked_rem),
    ("<<", 6, |a, b| a.checked_shl(b.try_into().ok()?)),
    (">>", 6, |a, b| {
        Some((a as u64).checked_shr(b.try_into().ok()?)? as i64)
    }),
];

#[derive(Clone)]
enum Step {
    Value(Value),
    /// A symbol that had no value when it was read.
    Symbol(Box<str>, Span),
    Unary(Unary),
    Binary(&'static Binary),
}

/// An expression in postfix order.
#[derive(Clone)]
pub(super) struct Expression {
    steps: Vec<Step>,
    pub(super) span: Span,
}

impl Expression {
    pub(super) fn parse(cursor: &mut Cursor, scope: &dyn Scope) -> Parsed<Self> {
        let start = cursor.here();
        let mut parser = Parser {
            cursor,
            scope,
            steps: Vec::new(),
        };
        parser.operations(0, 0)?;
        Ok(Self {
            span: start.to(parser.cursor.last),
            steps: parser.steps,
        })
    }

    pub(super) fn evaluate(&self, scope: &dyn Scope) -> Parsed<Value> {
        let mut stack = Vec::new();
        for step in &self.steps {
            let mut pop = || stack.pop().expect("operands come before their operator");
            let value = match step {
                Step::Value(value) => scope.locate(*value),
                Step::Symbol(name, span) => scope.lookup(name, *span)?,
                Step::Unary(apply) => apply(self.number(pop())?).into(),
                Step::Binary(operator) => {
                    let right = pop();
                    self.combine(operator, pop(), right)?
                }
            };
            stack.push(value);
        }
        Ok(stack[0])
    }

    /// Its value, which must not depend on where a section will lie.
    pub(super) fn constant(&self, scope: &dyn Scope) -> Parsed<i64> {
        self.number(self.evaluate(scope)?)
    }

    /// Its value, which must fit `bytes` bytes either signed or unsigned.
    pub(super) fn sized(&self, bytes: usize, scope: &dyn Scope) -> Parsed<i64> {
        let value = self.constant(scope)?;
        let bits = 8 * bytes;
        if bits < 64 && !(-1 << (bits - 1)..1 << bits).contains(&value) {
            let problem = format!("{value} does not fit in {bits} bits");
            return Err(self.span.mistake(problem));
        }
        Ok(value)
    }

    fn number(&self, value: Value) -> Parsed<i64> {
        let problem = "this must be a constant, but it depends on an address";
        match value.section {
            None => Ok(value.offset),
            Some(_) => Err(self.span.mistake(problem)),
        }
    }

    fn combine(&self, &(text, _, apply): &Binary, a: Value, b: Value) -> Parsed<Value> {
        let section = match (text, a.section, b.section) {
            ("+" | "-", section, None) | ("+", None, section) => section,
            ("-", first, second) if first == second => None,
            _ => self.number(a).and(self.number(b)).map(|_| None)?,
        };
        let a = a.offset;
        let b = b.offset;
        let undefined = || self.span.mistake(format!("{a} {text} {b} has no value"));
        let offset = apply(a, b).ok_or_else(undefined)?;
        Ok(Value { section, offset })
    }
}

struct Parser<'p, 't, 's> {
    cursor: &'p mut Cursor<'t, 's>,
    scope: &'p dyn Scope,
    steps: Vec<Step>,
}

impl Parser<'_, '_, '_> {
    /// Reads operands joined by operators that bind tighter than `precedence`.
    fn operations(&mut self, precedence: u8, depth: usize) -> Parsed {
        self.operand(depth)?;
        let mut operators = OPERATORS.iter();
        while let Some(operator) = operators.find(|op| op.1 > precedence && self.cursor.eat(op.0)) {
            self.operations(operator.1, depth)?;
            self.steps.push(Step::Binary(operator));
            operators = OPERATORS.iter();
        }
        Ok(())
    }

    fn operand(&mut self, depth: usize) -> Parsed {
        if depth > MAX_NESTING {
            let problem = format!("the expression nests more than {MAX_NESTING} deep");
            return Err(self.cursor.here().mistake(problem));
        }
        let is_call = self.cursor.peek(1) == "(" && register_named(self.cursor.peek(2)).is_none();
        let mut unary = PREFIXES.iter().chain(FUNCTIONS.iter().filter(|_| is_call));
        if let Some(&(_, apply)) = unary.find(|(text, _)| self.cursor.eat(text)) {
            self.operand(depth + 1)?;
            self.steps.push(Step::Unary(apply));
        } else if self.cursor.eat("(") {
            self.operations(0, depth + 1)?;
            self.cursor.expect(")")?;
        } else if let Some(token) = self.cursor.next_if(is_atom) {
            self.steps.push(self.atom(token)?);
        } else {
            return Err(self.cursor.expected("an expression"));
        }
        Ok(())
    }

    fn atom(&self, token: &Token) -> Parsed<Step> {
        let text = &*token.text;
        if text == "." {
            return Ok(Step::Value(self.scope.here()));
        }
        if text.starts_with('\'') {
            return match token.unquoted()?[..] {
                [byte] => Ok(Step::Value(i64::from(byte).into())),
                _ => Err(token.span.mistake("a character must be one byte")),
            };
        }
        let name = match self.scope.numbered_reference(text) {
            Some(name) => name,
            None if token.is_name() => text.into(),
            None => return Ok(Step::Value(integer(token)?.into())),
        };
        // A symbol may be set again, so a use takes the value that it has now.
        Ok(match self.scope.value_of(&name) {
            Some(value) => Step::Value(value),
            None => Step::Symbol(name.into(), token.span),
        })
    }
}

fn is_atom(token: &Token) -> bool {
    token.text.starts_with('\'') || token.is_word() && register_named(&token.text).is_none()
}

fn integer(token: &Token) -> Parsed<i64> {
    let text = token.text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let wrong = |_| token.span.mistake("this is not a 64-bit integer");
    Ok(u64::from_str_radix(digits, radix).map_err(wrong)? as i64)
}
