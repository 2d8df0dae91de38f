//! Splits text into tokens.

use super::{Result, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, or a mnemonic up to any parenthesis.
    Word,
    /// Anything that starts as a number does; it is judged when its value is wanted.
    Number,
    /// `$word`: a register, or a setting of the module.
    Dollar,
    Global,
    Local,
    Label,
    String,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) span: Span,
    pub(super) line: u32,
}

pub(super) struct Lexer<'a> {
    source: &'a str,
    position: usize,
    line: u32,
    /// The lines of comment passed and not yet taken, without their delimiters.
    pub(super) comments: Vec<&'a str>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Lexer<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self {
            source,
            position: 0,
            line: 1,
            comments: Vec::new(),
        }
    }

    pub(super) fn next(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let start = self.position;
        let kind = self.scan()?;
        let span = Span::new(start, self.position);
        let runs_on = matches!(self.peek(0), Some(b'&' | b'%' | b'$' | b'@' | b'"' | b'.'));
        if runs_on && !matches!(kind, Kind::Punctuation | Kind::String) {
            return Span::new(self.position, self.position + 1)
                .fail("expected white space before this");
        }
        Ok(Token {
            kind,
            text: &self.source[start..self.position],
            span,
            line: self.line,
        })
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.position + ahead).copied()
    }

    fn skip_while(&mut self, accept: impl Fn(u8) -> bool) {
        let rest = &self.source.as_bytes()[self.position..];
        self.position += rest
            .iter()
            .position(|&byte| !accept(byte))
            .unwrap_or(rest.len());
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            match self.peek(0) {
                Some(b'\n') => {
                    self.line += 1;
                    self.position += 1;
                }
                Some(b' ' | b'\t' | b'\x0b' | b'\x0c') => self.position += 1,
                Some(b'/') if self.peek(1) == Some(b'/') => {
                    let start = self.position + 2;
                    self.skip_while(|byte| byte != b'\n');
                    self.comments.push(&self.source[start..self.position]);
                }
                Some(b'/') if self.peek(1) == Some(b'*') => self.block_comment()?,
                _ => return Ok(()),
            }
        }
    }

    fn block_comment(&mut self) -> Result<()> {
        let start = self.position + 2;
        let Some((text, _)) = self.source[start..].split_once("*/") else {
            return Span::new(self.position, start).fail("this comment is never closed");
        };
        // An opening `/*` alone on its line gives no comment, as in the reference assembler.
        let mut lines = text.split('\n').peekable();
        lines.next_if_eq(&"");
        self.comments.extend(lines);
        self.line += text.matches('\n').count() as u32;
        self.position = start + text.len() + 2;
        Ok(())
    }

    fn scan(&mut self) -> Result<Kind> {
        let Some(first) = self.peek(0) else {
            return Ok(Kind::End);
        };
        match first {
            b'0'..=b'9' | b'.' => Ok(self.number()),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => Ok(self.word(Kind::Word)),
            b'$' => Ok(self.word(Kind::Dollar)),
            b'&' => Ok(self.name(Kind::Global)),
            b'%' => Ok(self.name(Kind::Local)),
            b'@' => Ok(self.name(Kind::Label)),
            b'"' => self.string(),
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b':' | b'=' | b'+' | b'-' => {
                self.position += 1;
                Ok(Kind::Punctuation)
            }
            _ => {
                let character = self.source[self.position..]
                    .chars()
                    .next()
                    .unwrap_or_default();
                Span::new(self.position, self.position + character.len_utf8())
                    .fail(format!("unexpected character {character:?}"))
            }
        }
    }

    fn word(&mut self, kind: Kind) -> Kind {
        self.position += 1;
        self.skip_while(is_word_byte);
        kind
    }

    fn name(&mut self, kind: Kind) -> Kind {
        self.position += 1;
        self.skip_while(|byte| is_word_byte(byte) || byte == b'.');
        kind
    }

    fn number(&mut self) -> Kind {
        let is_hexadecimal = self.peek(1).is_some_and(|byte| b"xXhHfFdD".contains(&byte));
        let exponent = if is_hexadecimal { b'p' } else { b'e' };
        self.name(Kind::Number);
        let last = self.source.as_bytes()[self.position - 1];
        if last.to_ascii_lowercase() == exponent && matches!(self.peek(0), Some(b'+' | b'-')) {
            self.name(Kind::Number);
        }
        Kind::Number
    }

    fn string(&mut self) -> Result<Kind> {
        let start = self.position;
        self.position += 1;
        loop {
            self.skip_while(|byte| !b"\"\\\n".contains(&byte));
            match (self.peek(0), self.peek(1)) {
                (Some(b'"'), _) => break,
                (Some(b'\\'), Some(next)) if next != b'\n' => self.position += 2,
                _ => return Span::new(start, start + 1).fail("this string is never closed"),
            }
        }
        self.position += 1;
        Ok(Kind::String)
    }
}
