//! The parser of HSAIL text: recursive descent without recursion, as nothing nests deeply.
//!
//! It resolves names and gives constants their types, and leaves every other rule to the validator.

mod constant;
mod declaration;
mod instruction;
mod lexer;
mod literal;
mod mnemonic;
mod statement;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::{Error, abbreviated};
use crate::model::{ExecutableId, LabelId, Module, VariableId};
use crate::validate::{self, Offender};
use lexer::{Kind, Lexer, Token};

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    end: u32,
}

struct Mistake {
    span: Span,
    message: String,
}

type Result<T> = std::result::Result<T, Box<Mistake>>;

impl Span {
    fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    #[cold]
    fn mistake(self, message: impl Into<String>) -> Box<Mistake> {
        Box::new(Mistake {
            span: self,
            message: message.into(),
        })
    }

    fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.mistake(message))
    }
}

/// Where the parts of the module stand in the source, for the validator's complaints.
#[derive(Default)]
struct SourceMap {
    items: Vec<Span>,
    variables: Vec<Span>,
    /// The name of each executable, and the index in `statements` where its body starts.
    executables: Vec<(Span, usize)>,
    /// The first word of each statement, and the index in `operands` where its own start.
    statements: Vec<(Span, u32)>,
    operands: Vec<Span>,
}

impl SourceMap {
    fn span(&self, offender: Offender) -> Span {
        match offender {
            Offender::Item(index) => self.items.get(index).copied().unwrap_or_default(),
            Offender::Variable(id) => self.variables[id.index()],
            Offender::Executable(id) => self.executables[id.index()].0,
            Offender::Statement {
                executable,
                index,
                operand,
            } => {
                let (span, first) = self.statements[self.executables[executable.index()].1 + index];
                operand.map_or(span, |operand| self.operands[first as usize + operand])
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Symbol {
    Module,
    Variable(VariableId),
    Executable(ExecutableId),
}

/// The names in scope: the module's, a body's and an argument block's.
#[derive(Default)]
struct Scopes<'a> {
    module: FxHashMap<&'a str, Symbol>,
    body: FxHashMap<&'a str, Symbol>,
    block: FxHashMap<&'a str, Symbol>,
    labels: FxHashMap<&'a str, LabelId>,
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    /// The next token.
    token: Token<'a>,
    /// The span of the token before it.
    previous: Span,
    module: Module,
    scopes: Scopes<'a>,
    map: SourceMap,
    /// The file of the last `loc`, which the next one inherits.
    loc_file: Arc<[u8]>,
}

pub(crate) fn parse(source: &str) -> std::result::Result<Module, Error> {
    parse_and_validate(source).map_err(|mistake| {
        let Span { start, end } = mistake.span;
        Error::new(mistake.message).in_source(source, start as usize..end as usize)
    })
}

fn parse_and_validate(source: &str) -> Result<Module> {
    let mut lexer = Lexer::new(source);
    let mut parser = Parser {
        token: lexer.next()?,
        lexer,
        previous: Span::default(),
        module: Module::empty(),
        scopes: Scopes::default(),
        map: SourceMap::default(),
        loc_file: Arc::default(),
    };
    parser.items()?;
    match validate::resolve_and_check(&mut parser.module) {
        Ok(()) => Ok(parser.module),
        Err(violation) => parser.map.span(violation.offender).fail(violation.message),
    }
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>> {
        self.previous = self.token.span;
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        Span {
            start: start.start,
            end: self.previous.end.max(start.end),
        }
    }

    #[inline]
    fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    #[inline]
    fn eat(&mut self, text: &str) -> Result<bool> {
        let found = self.at(text);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text)? {
            return Ok(());
        }
        let mut mistake = self.unexpected(&format!("`{text}`"));
        if text == ";" {
            // The token found is often on a later line than the one to mend.
            mistake.span = Span {
                start: self.previous.end,
                end: self.previous.end,
            };
        }
        Err(mistake)
    }

    fn take(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        if self.token.kind == kind {
            self.advance()
        } else {
            Err(self.unexpected(what))
        }
    }

    /// Takes a token that `lookup` knows.
    fn keyword<T>(&mut self, what: &str, lookup: impl Fn(&str) -> Option<T>) -> Result<T> {
        let value = lookup(self.token.text).ok_or_else(|| self.unexpected(what))?;
        self.advance()?;
        Ok(value)
    }

    #[cold]
    fn unexpected(&self, expected: &str) -> Box<Mistake> {
        match self.token.kind {
            Kind::End => self
                .previous
                .mistake(format!("expected {expected}, found the end of the file")),
            _ => self.token.span.mistake(format!(
                "expected {expected}, found `{}`",
                abbreviated(self.token.text)
            )),
        }
    }

    /// One or more of `element`, with commas between.
    fn separated<T>(&mut self, mut element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat(",")? {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    fn enclosed<T>(
        &mut self,
        brackets: &str,
        inner: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (open, close) = brackets.split_at(1);
        self.expect(open)?;
        let value = inner(self)?;
        self.expect(close)?;
        Ok(value)
    }

    /// One or more of `element` in brackets.
    fn list<T>(
        &mut self,
        brackets: &str,
        element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.enclosed(brackets, |parser| parser.separated(element))
    }

    /// Any number of `element` in parentheses.
    fn arguments<T>(&mut self, element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.enclosed("()", |parser| {
            if parser.at(")") {
                Ok(Vec::new())
            } else {
                parser.separated(element)
            }
        })
    }

    /// Takes a name and finds what it stands for.
    fn symbol(&mut self, what: &str) -> Result<Symbol> {
        let Token {
            kind, text, span, ..
        } = self.token;
        let symbol = match kind {
            Kind::Global => self.scopes.module.get(text),
            Kind::Local => self
                .scopes
                .block
                .get(text)
                .or_else(|| self.scopes.body.get(text)),
            _ => return Err(self.unexpected(what)),
        };
        let Some(&symbol) = symbol else {
            return span.fail(format!("`{}` is not declared", abbreviated(text)));
        };
        self.advance()?;
        Ok(symbol)
    }

    fn variable_name(&mut self) -> Result<VariableId> {
        match self.symbol("a variable")? {
            Symbol::Variable(id) => Ok(id),
            _ => self.previous.fail("this is not a variable"),
        }
    }

    fn executable_name(&mut self, what: &str) -> Result<ExecutableId> {
        match self.symbol(what)? {
            Symbol::Executable(id) => Ok(id),
            _ => self.previous.fail(format!("this is not {what}")),
        }
    }

    /// Takes a label, which may be placed later.
    fn label(&mut self) -> Result<LabelId> {
        let name = self.take(Kind::Label, "a label")?.text;
        let next = LabelId(self.scopes.labels.len() as u32);
        Ok(*self.scopes.labels.entry(name).or_insert(next))
    }
}
