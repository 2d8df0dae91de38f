//! From text to an [`Expression`], by precedence climbing.

use hsail::source_info::AddressSpace;

use super::Expression;
use crate::value::{Number, Result, Scalar, Ty, Value};

/// The most tokens, which bounds the depth of an expression too.
const MAX_TOKENS: usize = 128;

/// From the weakest to the strongest.
const BINARY: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];
const UNARY: [&str; 6] = ["-", "+", "!", "~", "*", "&"];
const PAIRS: [&str; 9] = ["||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "->"];

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// The length of the token that `text` begins with.
fn token_length(text: &str) -> usize {
    let is_number = text
        .trim_start_matches('.')
        .starts_with(|it: char| it.is_ascii_digit());
    let is_decimal = is_number && !text.starts_with("0x");
    let mut previous = ' ';
    let ends = |it: char| {
        let is_sign_of_exponent = is_decimal && "+-".contains(it) && "eE".contains(previous);
        previous = it;
        !(is_in_word(it) || is_sign_of_exponent || (is_number && it == '.'))
    };
    match text.find(ends).unwrap_or(text.len()) {
        0 if PAIRS.iter().any(|it| text.starts_with(it)) => 2,
        0 => text.chars().next().map_or(0, char::len_utf8),
        length => length,
    }
}

pub(crate) fn parse(text: &str) -> Result<Expression> {
    let mut tokens = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        tokens.push(token);
        rest = after.trim_start();
    }
    if tokens.len() > MAX_TOKENS {
        return Err("The expression is too long.".into());
    }
    let mut parser = Parser(&tokens);
    let expression = parser.binary(0)?;
    match parser.0.first() {
        Some(token) => Err(format!("The expression cannot go on with `{token}`.")),
        None => Ok(expression),
    }
}

fn number_type(name: &str) -> Option<Ty> {
    let (kind, bytes) = match name {
        "char" => (Number::Signed, 1),
        "uchar" => (Number::Unsigned, 1),
        "short" => (Number::Signed, 2),
        "ushort" => (Number::Unsigned, 2),
        "int" => (Number::Signed, 4),
        "uint" | "unsigned" => (Number::Unsigned, 4),
        "long" => (Number::Signed, 8),
        "ulong" | "size_t" => (Number::Unsigned, 8),
        "half" => (Number::Float, 2),
        "float" => (Number::Float, 4),
        "double" => (Number::Float, 8),
        _ => return None,
    };
    Some(Ty::Number(kind, bytes))
}

fn literal(token: &str) -> Option<Value> {
    let token = token.to_lowercase();
    let digits = token.trim_end_matches(['u', 'l']);
    let integer = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None if digits.starts_with('0') => u64::from_str_radix(digits, 8).ok(),
        None => digits.parse().ok(),
    };
    let Some(integer) = integer else {
        let bytes = if token.ends_with('f') { 4 } else { 8 };
        let float = token
            .trim_end_matches('f')
            .parse()
            .ok()
            .filter(|_| token.contains(['.', 'e']))?;
        return Some(Value::from_scalar(
            Number::Float,
            bytes,
            Scalar::Float(float),
        ));
    };
    // C gives a number that is not decimal the first type that holds it, signed or not.
    let needs_top_bit = digits.starts_with('0') && integer >> 31 == 1 && !token.contains('l');
    let is_unsigned = token.contains('u') || integer > i64::MAX as u64 || needs_top_bit;
    let largest = if is_unsigned {
        u32::MAX
    } else {
        i32::MAX as u32
    };
    let bytes = if token.contains('l') || integer > largest.into() {
        8
    } else {
        4
    };
    let kind = if is_unsigned {
        Number::Unsigned
    } else {
        Number::Signed
    };
    Some(Value::from_bits(Ty::Number(kind, bytes), integer))
}

/// The tokens that are left.
struct Parser<'t>(&'t [&'t str]);

impl<'t> Parser<'t> {
    fn next(&mut self) -> Result<&'t str> {
        let token = self.0.split_off_first();
        token
            .copied()
            .ok_or_else(|| "The expression is not complete.".into())
    }

    /// Takes the next token if it is one of these.
    fn take(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        let found = choices.iter().find(|&it| self.0.first() == Some(it))?;
        self.0 = &self.0[1..];
        Some(found)
    }

    fn expect(&mut self, token: &'static str) -> Result<()> {
        let taken = self.take(&[token]);
        taken
            .map(drop)
            .ok_or_else(|| format!("The expression lacks a `{token}`."))
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = BINARY.get(level) else {
            return self.unary();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.take(operators) {
            left = Expression::Binary(operator, left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        if let Some(operator) = self.take(&UNARY) {
            return Ok(Expression::Unary(operator, self.unary()?.into()));
        }
        let before = self.0;
        match self.type_in_parentheses() {
            Some((space, ty, true)) => {
                return Ok(Expression::PointerCast(space, ty, self.unary()?.into()));
            }
            Some((_, ty, false)) => return Ok(Expression::Cast(ty, self.unary()?.into())),
            None => {}
        }
        self.0 = before;
        let mut expression = self.primary()?;
        while let Some(operator) = self.take(&["[", ".", "->"]) {
            expression = match operator {
                "[" => {
                    let index = self.binary(0)?;
                    self.expect("]")?;
                    Expression::Binary("[", expression.into(), index.into())
                }
                "." => Expression::Member(expression.into(), self.next()?.into()),
                _ => {
                    let target = Expression::Unary("*", expression.into());
                    Expression::Member(target.into(), self.next()?.into())
                }
            };
        }
        Ok(expression)
    }

    /// As in `(int)` or `(global float4 *)`. Also tells whether there is a `*`.
    fn type_in_parentheses(&mut self) -> Option<(Option<AddressSpace>, Ty, bool)> {
        self.take(&["("])?;
        let space = self.take(&["global", "constant", "local", "private"]);
        let space = space.map(|it| match it {
            "local" => AddressSpace::Local,
            "private" => AddressSpace::Private,
            _ => AddressSpace::Global,
        });
        let name = self.next().ok()?;
        let element = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let ty = match name[element.len()..].parse() {
            Ok(length @ (2 | 3 | 4 | 8 | 16)) => Ty::Vector(number_type(element)?.into(), length),
            _ => number_type(name)?,
        };
        let is_pointer = self.take(&["*"]).is_some();
        self.take(&[")"]).map(|_| (space, ty, is_pointer))
    }

    fn primary(&mut self) -> Result<Expression> {
        let token = self.next()?;
        if token == "(" {
            let inner = self.binary(0)?;
            return self.expect(")").map(|()| inner);
        } else if token == "%" {
            return Ok(Expression::Name(format!("%{}", self.next()?)));
        } else if token
            .trim_start_matches('.')
            .starts_with(|it: char| it.is_ascii_digit())
        {
            return literal(token)
                .map(Expression::Literal)
                .ok_or_else(|| format!("`{token}` is no number."));
        } else if !token.starts_with(is_in_word) {
            return Err(format!("An expression cannot have `{token}` there."));
        } else if self.take(&["("]).is_none() {
            return Ok(Expression::Name(token.into()));
        }
        let argument = self.binary(0)?;
        self.expect(")")?;
        Ok(Expression::Call(token.into(), argument.into()))
    }
}

#[test]
fn any_text_gives_an_expression_or_a_sentence() {
    let pieces = [
        "x",
        "$s0",
        "%",
        "1",
        "0x",
        "1e",
        "-",
        ".",
        "..5",
        "->",
        "(",
        ")",
        "[",
        "]",
        "*",
        "&",
        "&&",
        "@",
        "int",
        "global",
        "é",
        "\u{1b}",
        " ",
        "99999999999999999999999",
    ];
    let mut random = fastrand::Rng::with_seed(18);
    let mut parsed = 0;
    for _ in 0..20_000 {
        let text =
            String::from_iter((0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]));
        match parse(&text) {
            Ok(_) => parsed += 1,
            Err(message) => assert!(message.ends_with('.'), "{text}: {message}"),
        }
    }
    assert!(parsed > 500);
    assert!(parse(&"(".repeat(100_000)).is_err_and(|it| it.contains("too long")));
}
