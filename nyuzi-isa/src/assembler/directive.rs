//! Directives for sections and symbols.

use super::expression::Expression;
use super::lexer::{Cursor, Token};
use super::program::{Contents, Program};
use super::{Parsed, Span};

/// These describe symbols or debugging information, which one linked file does without.
const IGNORED: &[&str] = &[
    ".addrsig",
    ".addrsig_sym",
    ".extern",
    ".file",
    ".global",
    ".globl",
    ".hidden",
    ".ident",
    ".internal",
    ".loc",
    ".local",
    ".protected",
    ".size",
    ".type",
    ".weak",
];

impl Program {
    pub(super) fn directive(&mut self, statement: &[Token]) -> Parsed {
        let span = statement[0].span;
        let name = statement[0].text.to_ascii_lowercase();
        let cursor = &mut Cursor::new(statement);
        match &*name {
            ".text" | ".rodata" | ".data" | ".bss" => {
                self.switch_to(&name, contents(&name, None), span)?;
            }
            ".section" => return self.named_section(cursor),
            ".pushsection" => {
                self.pushed.push((self.current, self.previous));
                return self.named_section(cursor);
            }
            ".popsection" => {
                let unmatched = || span.mistake("no `.pushsection` comes before this");
                (self.current, self.previous) = self.pushed.pop().ok_or_else(unmatched)?;
            }
            ".previous" => std::mem::swap(&mut self.current, &mut self.previous),
            ".set" | ".equ" | ".equiv" => {
                let symbol = cursor.name()?;
                cursor.expect(",")?;
                self.assign(symbol, cursor)?;
            }
            ".comm" | ".lcomm" => self.common(cursor)?,
            ".error" => return Err(span.mistake(String::from_utf8_lossy(&cursor.string()?))),
            _ if IGNORED.contains(&&*name) || name.starts_with(".cfi_") => return Ok(()),
            _ => self.data(&name, span, cursor)?,
        }
        cursor.finish()
    }

    pub(super) fn assign(&mut self, symbol: &Token, cursor: &mut Cursor) -> Parsed {
        let expression = Expression::parse(cursor, self)?;
        self.set(&symbol.text, expression, symbol.span)
    }

    /// `.section name[, "flags"[, @type ...]]`
    fn named_section(&mut self, cursor: &mut Cursor) -> Parsed {
        let span = cursor.here();
        let mut name = String::new();
        while let Some(token) = cursor.next_if(|token| token.text != ",") {
            name += token.text.trim_matches('"');
        }
        if name.is_empty() {
            return Err(cursor.expected("a section's name"));
        }
        let flags = cursor.eat(",").then(|| cursor.string()).transpose()?;
        let contents = if cursor.rest.iter().any(|token| token.text == "nobits") {
            Contents::Zeros
        } else {
            contents(&name, flags.as_deref())
        };
        self.switch_to(&name, contents, span)
    }

    /// `.comm name, bytes[, alignment]`
    fn common(&mut self, cursor: &mut Cursor) -> Parsed {
        let Token { text, span, .. } = cursor.name()?;
        cursor.expect(",")?;
        let bytes = self.count(cursor)?;
        let alignment = self.optional(cursor, 4)?.unwrap_or(4);
        self.in_bss(*span, |program| {
            program.align(alignment, 0, i64::MAX, *span)?;
            program.define_label(text, *span)?;
            program.emit(&[0], bytes, *span)
        })
    }

    fn in_bss(&mut self, span: Span, place: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let saved = (self.current, self.previous);
        self.switch_to(".bss", Contents::Zeros, span)?;
        let placed = place(self);
        (self.current, self.previous) = saved;
        placed
    }
}

fn contents(name: &str, flags: Option<&[u8]>) -> Contents {
    let has = |flag| flags.is_some_and(|flags| flags.contains(&flag));
    match name.split('.').nth(1) {
        Some("bss" | "sbss") => Contents::Zeros,
        _ if has(b'x') => Contents::Code,
        Some("text" | "init" | "fini") => Contents::Code,
        Some("rodata") => Contents::Constants,
        _ => Contents::Data,
    }
}
