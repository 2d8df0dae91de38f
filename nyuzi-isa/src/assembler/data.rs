//! Directives that place numbers, strings and padding.

use super::expression::{Expression, Scope};
use super::lexer::Cursor;
use super::program::{Program, Source};
use super::{Parsed, Span};

impl Program {
    pub(super) fn data(&mut self, directive: &str, span: Span, cursor: &mut Cursor) -> Parsed {
        match directive {
            ".byte" => cursor.list(|cursor| self.integer(1, cursor)),
            ".short" | ".hword" | ".2byte" => cursor.list(|cursor| self.integer(2, cursor)),
            ".long" | ".int" | ".word" | ".4byte" => cursor.list(|cursor| self.integer(4, cursor)),
            ".quad" | ".8byte" => cursor.list(|cursor| self.integer(8, cursor)),
            ".float" | ".single" => cursor.list(|cursor| self.float(4, cursor)),
            ".double" => cursor.list(|cursor| self.float(8, cursor)),
            ".ascii" => cursor.list(|cursor| self.emit(&cursor.string()?, 1, span)),
            ".asciz" | ".string" => {
                cursor.list(|cursor| self.emit(&[cursor.string()?, vec![0]].concat(), 1, span))
            }
            ".zero" | ".space" | ".skip" => {
                let count = self.count(cursor)?;
                self.emit(&[self.fill_byte(cursor)?], count, span)
            }
            ".fill" => self.fill(span, cursor),
            ".org" => self.origin(cursor),
            ".align" | ".balign" | ".p2align" => {
                let alignment = match self.count(cursor)? {
                    power if directive == ".p2align" => 1 << power.min(32),
                    bytes => bytes.max(1) as i64,
                };
                let fill = self.fill_byte(cursor)?;
                let limit = self.optional(cursor, 4)?.unwrap_or(i64::MAX);
                self.align(alignment, fill, limit, span)
            }
            ".else" | ".elseif" | ".endif" | ".endm" | ".endmacro" | ".endr" => {
                Err(span.mistake(format!("`{directive}` has no block to end")))
            }
            _ => Err(span.mistake(format!("unknown directive `{directive}`"))),
        }
    }

    fn integer(&mut self, bytes: usize, cursor: &mut Cursor) -> Parsed {
        let expression = Expression::parse(cursor, self)?;
        let span = expression.span;
        match expression.sized(bytes, self) {
            Ok(value) => self.emit(&value.to_le_bytes()[..bytes], 1, span),
            Err(_) => self.defer(bytes, Source::Number(expression), span),
        }
    }

    fn float(&mut self, bytes: usize, cursor: &mut Cursor) -> Parsed {
        let is_negative = !cursor.eat("+") && cursor.eat("-");
        let text = cursor.peek(0);
        let sign = 1 << (8 * bytes - 1);
        let bits = match bytes {
            // LLVM sets every bit of a NaN's fraction, as the hardware does.
            _ if text.eq_ignore_ascii_case("nan") => Ok(sign - 1),
            4 => text.parse().map(|value: f32| value.to_bits().into()),
            _ => text.parse().map(f64::to_bits),
        };
        let bits = bits.map_err(|_| cursor.expected("a decimal floating-point number"))?;
        cursor.next_if(|_| true);
        let bits = if is_negative { bits | sign } else { bits };
        self.emit(&bits.to_le_bytes()[..bytes], 1, cursor.last)
    }

    /// `.fill count[, bytes[, value]]`
    fn fill(&mut self, span: Span, cursor: &mut Cursor) -> Parsed {
        let count = self.count(cursor)?;
        let bytes = match self.optional(cursor, 4)?.unwrap_or(1) {
            bytes @ 1..=8 => bytes as usize,
            _ => return Err(cursor.last.mistake("the size must be 1 to 8 bytes")),
        };
        let value = self.optional(cursor, bytes)?.unwrap_or(0);
        self.emit(&value.to_le_bytes()[..bytes], count, span)
    }

    /// `.org offset[, fill]`
    fn origin(&mut self, cursor: &mut Cursor) -> Parsed {
        let expression = Expression::parse(cursor, self)?;
        let target = expression.evaluate(self)?;
        let here = self.here();
        let span = expression.span;
        if target.section.is_some() && target.section != here.section {
            return Err(span.mistake("`.org` cannot go to another section"));
        }
        if target.offset < here.offset {
            let problem = format!("`.org` cannot go back from offset {:#x}", here.offset);
            return Err(span.mistake(problem));
        }
        self.section().has_origin = true;
        let padding = (target.offset - here.offset) as u64;
        self.emit(&[self.fill_byte(cursor)?], padding, span)
    }

    /// A constant that is not negative.
    pub(super) fn count(&self, cursor: &mut Cursor) -> Parsed<u64> {
        let expression = Expression::parse(cursor, self)?;
        let count = u64::try_from(expression.constant(self)?);
        count.map_err(|_| expression.span.mistake("this must not be negative"))
    }

    /// A further constant of so many bytes, unless it is left out or left empty.
    pub(super) fn optional(&self, cursor: &mut Cursor, bytes: usize) -> Parsed<Option<i64>> {
        if !cursor.eat(",") || cursor.peek(0) == "," {
            return Ok(None);
        }
        let expression = Expression::parse(cursor, self)?;
        expression.sized(bytes, self).map(Some)
    }

    fn fill_byte(&self, cursor: &mut Cursor) -> Parsed<u8> {
        Ok(self.optional(cursor, 1)?.unwrap_or(0) as u8)
    }
}
