//! Walks the statements, expanding macros, repetitions and conditions.

use std::rc::Rc;

use super::expression::Expression;
use super::lexer::{Cursor, Statement, Token};
use super::{Assembler, MAX_EXPANSION, MAX_NESTING, Parsed, Span};

/// A name after a backslash, and the tokens that it stands for.
type Binding<'s> = (String, Vec<Token<'s>>);

pub(super) struct Macro<'s> {
    /// Each with its default.
    parameters: Vec<Binding<'s>>,
    body: Vec<Statement<'s>>,
}

/// The directives that open a kind of block, divide it and close it.
struct Brackets {
    open: &'static [&'static str],
    divide: &'static [&'static str],
    close: &'static [&'static str],
}

const MACRO: Brackets = Brackets {
    open: &[".macro"],
    divide: &[],
    close: &[".endm", ".endmacro"],
};

const REPETITION: Brackets = Brackets {
    open: &[".rept", ".irp"],
    divide: &[],
    close: &[".endr"],
};

const CONDITION: Brackets = Brackets {
    open: &[".if", ".ifdef", ".ifndef", ".ifeq", ".ifne"],
    divide: &[".else", ".elseif"],
    close: &[".endif"],
};

/// A statement that opens or divides a block, and the statements that it governs.
type Arm<'b, 's> = (&'b Statement<'s>, &'b [Statement<'s>]);

impl Brackets {
    /// Takes the block that `statements` begin with.
    fn take<'b, 's>(&self, statements: &mut &'b [Statement<'s>]) -> Parsed<Vec<Arm<'b, 's>>> {
        let all = std::mem::take(statements);
        let mut arms = Vec::new();
        let mut head = 0;
        let mut depth = 0;
        for (index, statement) in all.iter().enumerate() {
            let name = &&*statement[0].text;
            let closes = self.close.contains(name);
            if depth == 1 && (closes || self.divide.contains(name)) {
                arms.push((&all[head], &all[head + 1..index]));
                head = index;
            }
            depth += i32::from(self.open.contains(name)) - i32::from(closes);
            if depth == 0 {
                *statements = &all[index + 1..];
                return Ok(arms);
            }
        }
        let problem = format!("this block has no `{}`", self.close[0]);
        Err(all[0][0].span.mistake(problem))
    }
}

impl<'s> Assembler<'s> {
    pub(super) fn block(&mut self, mut statements: &[Statement<'s>], depth: usize) {
        while !statements.is_empty() && !self.mistakes.are_too_many() {
            let outcome = self.next(&mut statements, depth);
            self.mistakes.note(outcome);
        }
    }

    fn nested(&mut self, statements: &[Statement<'s>], depth: usize, span: Span) -> Parsed {
        self.expanded_tokens += 1 + statements.iter().map(Vec::len).sum::<usize>();
        if depth == MAX_NESTING {
            return Err(span.mistake(format!("this nests more than {MAX_NESTING} deep")));
        }
        self.require_room(0, span)?;
        self.block(statements, depth + 1);
        Ok(())
    }

    fn require_room(&self, tokens: usize, span: Span) -> Parsed {
        let problem = "macros and repetitions grow beyond the limit of 2^23 tokens";
        if self.expanded_tokens + tokens <= MAX_EXPANSION {
            Ok(())
        } else {
            Err(span.mistake(problem))
        }
    }

    /// Takes one statement or one block.
    fn next(&mut self, statements: &mut &[Statement<'s>], depth: usize) -> Parsed {
        let statement = &statements[0];
        let first = &statement[0];
        let name = &*first.text;
        if MACRO.open.contains(&name) {
            return self.define_macro(MACRO.take(statements)?[0]);
        } else if REPETITION.open.contains(&name) {
            return self.repeat(REPETITION.take(statements)?[0], depth);
        } else if CONDITION.open.contains(&name) {
            return self.choose(&CONDITION.take(statements)?, depth);
        }
        *statements = &statements[1..];
        let cursor = &mut Cursor::new(statement);
        if !first.is_word() {
            let problem = "expected an instruction, a directive or a label";
            Err(first.span.mistake(problem))
        } else if cursor.eat(":") {
            self.program.define_label(name, first.span)
        } else if cursor.eat("=") {
            self.program.assign(first, cursor).and(cursor.finish())
        } else if let Some(called) = self.macros.get(name).cloned() {
            self.call(&called, statement, depth)
        } else if name.eq_ignore_ascii_case(".include") {
            self.include(cursor, depth)
        } else if name.eq_ignore_ascii_case(".incbin") {
            self.include_bytes(cursor)
        } else if name.starts_with('.') {
            self.program.directive(statement)
        } else {
            self.program.instruction(statement, self.custom_opcodes)
        }
    }

    fn choose(&mut self, arms: &[Arm<'_, 's>], depth: usize) -> Parsed {
        for &(head, body) in arms {
            let cursor = &mut Cursor::new(head);
            let program = &self.program;
            let holds = match &*head[0].text {
                ".else" => true,
                ".ifdef" => program.symbols.contains_key(&*cursor.name()?.text),
                ".ifndef" => !program.symbols.contains_key(&*cursor.name()?.text),
                ".ifeq" => Expression::parse(cursor, program)?.constant(program)? == 0,
                _ => Expression::parse(cursor, program)?.constant(program)? != 0,
            };
            cursor.finish()?;
            if holds {
                return self.nested(body, depth, head[0].span);
            }
        }
        Ok(())
    }

    fn repeat(&mut self, (head, body): Arm<'_, 's>, depth: usize) -> Parsed {
        let span = head[0].span;
        let cursor = &mut Cursor::new(head);
        if head[0].text == ".rept" {
            let count = self.program.count(cursor)?;
            cursor.finish()?;
            let tokens = 1 + body.iter().map(Vec::len).sum::<usize>();
            self.require_room(tokens * count.min(1 << 24) as usize, span)?;
            return (0..count).try_for_each(|_| self.nested(body, depth, span));
        }
        let name = &cursor.name()?.text;
        cursor.eat(",");
        arguments(cursor.rest).into_iter().try_for_each(|value| {
            self.substitute(body, &[(name.to_string(), value.to_vec())], depth, span)
        })
    }

    /// `.macro name first, second=default`
    fn define_macro(&mut self, (head, body): Arm<'_, 's>) -> Parsed {
        let cursor = &mut Cursor::new(head);
        let name = cursor.name()?;
        let mut parameters = Vec::new();
        while !cursor.rest.is_empty() {
            cursor.eat(",");
            let parameter = cursor.name()?.text.to_string();
            if cursor.eat(":") {
                cursor.expect("req")?;
            }
            let mut default = Vec::new();
            if cursor.eat("=") {
                default.extend(std::iter::from_fn(|| cursor.next_if(|t| t.text != ",")).cloned());
            }
            parameters.push((parameter, default));
        }
        let body = body.to_vec();
        let defined = Rc::new(Macro { parameters, body });
        match self.macros.insert(name.text.to_string(), defined) {
            Some(_) => Err(name.span.mistake("this macro is already defined")),
            None => Ok(()),
        }
    }

    fn call(&mut self, called: &Macro<'s>, statement: &[Token<'s>], depth: usize) -> Parsed {
        let span = statement[0].span;
        let mut bindings = called.parameters.clone();
        for (position, argument) in arguments(&statement[1..]).into_iter().enumerate() {
            let (binding, value) = match argument {
                [name, equals, value @ ..] if equals.text == "=" => {
                    (bindings.iter_mut().find(|b| b.0 == name.text), value)
                }
                _ => (bindings.get_mut(position), argument),
            };
            let place = argument.first().map_or(span, |token| token.span);
            let binding =
                binding.ok_or_else(|| place.mistake("the macro has no such parameter"))?;
            if !value.is_empty() {
                binding.1 = value.to_vec();
            }
        }
        let count = Token {
            text: self.macro_calls.to_string().into(),
            ..statement[0]
        };
        self.macro_calls += 1;
        bindings.push(("@".into(), vec![count]));
        self.substitute(&called.body, &bindings, depth, span)
    }

    fn substitute(
        &mut self,
        body: &[Statement<'s>],
        bindings: &[Binding<'s>],
        depth: usize,
        span: Span,
    ) -> Parsed {
        // An argument that is passed on twice doubles at each level, so charge for it beforehand.
        let uses = body.iter().flatten().filter(|t| t.text == "\\").count();
        let weight = |tokens: &[Token]| tokens.iter().map(|t| 1 + t.text.len() / 16).sum();
        let heaviest: usize = bindings.iter().map(|b| weight(&b.1)).max().unwrap_or(0);
        self.expanded_tokens += uses * heaviest;
        self.require_room(0, span)?;
        let statements = body.iter().map(|tokens| replace(tokens, bindings));
        let statements: Vec<_> = statements.filter(|tokens| !tokens.is_empty()).collect();
        self.nested(&statements, depth, span)
    }
}

/// Splits outside parentheses, at commas and at the blanks between two operands.
fn arguments<'t, 's>(tokens: &'t [Token<'s>]) -> Vec<&'t [Token<'s>]> {
    let is_operand = |token: &Token| token.is_word() || token.text.starts_with(['"', '\'']);
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut after_operand = false;
    for (index, token) in tokens.iter().enumerate() {
        let is_comma = token.text == ",";
        let begins_operand = token.spaced && (is_operand(token) || token.text == "(");
        if depth == 0 && (is_comma || after_operand && begins_operand) {
            arguments.push(&tokens[start..index]);
            start = index + usize::from(is_comma);
        }
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        after_operand = is_operand(token) || token.text == ")";
    }
    arguments.extend((!tokens.is_empty()).then(|| &tokens[start..]));
    arguments
}

/// Replaces `\name` and removes `\()`, joining the words that then touch.
fn replace<'s>(mut tokens: &[Token<'s>], bindings: &[Binding<'s>]) -> Statement<'s> {
    let mut statement: Statement = Vec::new();
    let mut spaced = false;
    while let [first, rest @ ..] = tokens {
        let text = |index: usize| rest.get(index).map_or("", |token| &token.text);
        let bound = bindings.iter().find(|binding| binding.0 == text(0));
        let (replacement, length) = match (&*first.text, bound) {
            ("\\", Some((_, value))) => (&value[..], 2),
            ("\\", None) if [text(0), text(1)] == ["(", ")"] => (&[][..], 3),
            _ => (&tokens[..1], 1),
        };
        tokens = &tokens[length..];
        spaced |= first.spaced;
        for (index, token) in replacement.iter().enumerate() {
            let spaced = std::mem::take(&mut spaced) || index > 0 && token.spaced;
            match statement.last_mut() {
                Some(last) if !spaced && last.is_word() && token.is_word() => {
                    last.text.to_mut().push_str(&token.text);
                }
                _ => statement.push(Token {
                    spaced,
                    ..token.clone()
                }),
            }
        }
    }
    statement
}
