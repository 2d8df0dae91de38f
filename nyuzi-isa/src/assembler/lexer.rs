//! From text to statements of tokens.

use std::borrow::Cow;

use super::{Mistake, Mistakes, Parsed, Span};

#[derive(Clone, Debug)]
pub(super) struct Token<'s> {
    /// A word, a quoted string or character, or an operator.
    pub(super) text: Cow<'s, str>,
    pub(super) span: Span,
    /// Whether a blank comes before it. In a macro, words without one are joined.
    pub(super) spaced: bool,
}

impl Token<'_> {
    /// Whether it is a name or a number.
    pub(super) fn is_word(&self) -> bool {
        self.text.starts_with(is_word_character)
    }

    pub(super) fn is_name(&self) -> bool {
        self.is_word() && !self.text.starts_with(|c: char| c.is_ascii_digit())
    }

    /// The bytes that a string or character stands for.
    pub(super) fn unquoted(&self) -> Parsed<Vec<u8>> {
        if self.text.contains(char::REPLACEMENT_CHARACTER) {
            let problem = "this is not UTF-8; write other bytes as in `\\xe9`";
            return Err(self.span.mistake(problem));
        }
        let mut rest = &self.text.as_bytes()[1..self.text.len() - 1];
        let mut bytes = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            bytes.push(match byte {
                b'\\' => escape(&mut rest).ok_or_else(|| self.span.mistake("unknown escape"))?,
                _ => byte,
            });
        }
        Ok(bytes)
    }
}

fn escape(rest: &mut &[u8]) -> Option<u8> {
    if rest.first()?.is_ascii_digit() {
        return escaped_number(rest, 8, 3);
    }
    Some(match *rest.split_off_first()? {
        b'x' | b'X' => return escaped_number(rest, 16, 2),
        b'a' => 0x07,
        b'b' => 0x08,
        b'e' => 0x1b,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        byte @ (b'\\' | b'"' | b'\'') => byte,
        _ => return None,
    })
}

fn escaped_number(rest: &mut &[u8], radix: u32, most_digits: usize) -> Option<u8> {
    let is_digit = |byte: &&u8| char::from(**byte).is_digit(radix);
    let count = rest.iter().take(most_digits).take_while(is_digit).count();
    u8::from_str_radix(str::from_utf8(rest.split_off(..count)?).ok()?, radix).ok()
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// A label with its colon, or a directive or instruction with its operands. It is never empty.
pub(super) type Statement<'s> = Vec<Token<'s>>;

/// `origin` is the offset that a [`Span`] has at the start of `text`.
pub(super) fn statements<'s>(
    text: &'s str,
    origin: usize,
    mistakes: &mut Mistakes,
) -> Vec<Statement<'s>> {
    let mut statements = Vec::new();
    let mut statement: Statement = Vec::new();
    let mut spaced = true;
    let mut start = 0;
    while start < text.len() && !mistakes.are_too_many() {
        let rest = &text[start..];
        let (piece, length) = next_piece(rest, statement.is_empty());
        let span = Span::new(origin + start, origin + start + length);
        start += length;
        let mut is_complete = piece == Piece::End;
        match piece {
            Piece::Token => {
                let text = Cow::Borrowed(&rest[..length]);
                statement.push(Token { text, span, spaced });
                is_complete = rest.starts_with(':') && statement[0].text != ".macro";
            }
            Piece::Wrong(problem) => {
                statement.clear();
                mistakes.note::<()>(Err(span.mistake(problem)));
            }
            Piece::Blank | Piece::End => {}
        }
        if is_complete && !statement.is_empty() {
            statements.push(std::mem::take(&mut statement));
        }
        spaced = piece != Piece::Token;
    }
    statements.extend((!statement.is_empty()).then_some(statement));
    statements
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Blank,
    End,
    Token,
    Wrong(&'static str),
}

const PREPROCESSOR: [&str; 5] = ["#include ", "#define ", "#ifdef ", "#ifndef ", "#endif"];
const PAIRS: [&str; 9] = ["<<", ">>", "<=", ">=", "==", "!=", "<>", "&&", "||"];

/// What `text` begins with, and its length.
fn next_piece(text: &str, begins_statement: bool) -> (Piece, usize) {
    let line = || text.find('\n').unwrap_or(text.len());
    let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    match text.chars().next().unwrap_or('\n') {
        '\n' | ';' => (Piece::End, 1),
        c if c.is_whitespace() => (Piece::Blank, c.len_utf8()),
        c if is_word_character(c) => (Piece::Token, word_length(text)),
        '#' if begins_statement && begins(&PREPROCESSOR) => {
            let problem = "this needs the C preprocessor; run the file through `cpp -P` first";
            (Piece::Wrong(problem), line())
        }
        _ if begins(&["#", "//"]) => (Piece::Blank, line()),
        _ if begins(&["/*"]) => match text[2..].find("*/") {
            Some(length) => (Piece::Blank, length + 4),
            None => (Piece::Wrong("the comment never ends"), text.len()),
        },
        quote @ ('"' | '\'') => match quoted_length(text, quote) {
            Some(length) => (Piece::Token, length),
            None => (Piece::Wrong("the closing quote is missing"), line()),
        },
        _ if begins(&PAIRS) => (Piece::Token, 2),
        c if c.is_ascii_punctuation() => (Piece::Token, 1),
        _ => {
            let problem = "this character may stand only in a comment or a string";
            (Piece::Wrong(problem), line())
        }
    }
}

fn word_length(text: &str) -> usize {
    let length = |text: &str| text.find(|c| !is_word_character(c)).unwrap_or(text.len());
    let (word, rest) = text.split_at(length(text));
    let mantissa = word.strip_suffix(['e', 'E']);
    match rest.strip_prefix(['+', '-']) {
        Some(exponent) if mantissa.is_some_and(|digits| digits.parse::<f64>().is_ok()) => {
            word.len() + 1 + length(exponent)
        }
        _ => word.len(),
    }
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut escaped = false;
    let rest_of_line = text.char_indices().skip(1);
    for (index, c) in rest_of_line.take_while(|&(_, c)| c != '\n') {
        if c == quote && !escaped {
            return Some(index + 1);
        }
        escaped = c == '\\' && !escaped;
    }
    None
}

/// Reads the operands of a statement.
pub(super) struct Cursor<'t, 's> {
    pub(super) rest: &'t [Token<'s>],
    /// The token read last.
    pub(super) last: Span,
}

impl<'t, 's> Cursor<'t, 's> {
    /// Begins after the statement's first token.
    pub(super) fn new(statement: &'t [Token<'s>]) -> Self {
        Self {
            rest: &statement[1..],
            last: statement[0].span,
        }
    }

    /// The text of a token ahead, which is empty beyond the statement's end.
    pub(super) fn peek(&self, ahead: usize) -> &'t str {
        self.rest.get(ahead).map_or("", |token| &token.text)
    }

    /// The next token's place, or else the place just after the statement.
    pub(super) fn here(&self) -> Span {
        let end = Span {
            start: self.last.end,
            ..self.last
        };
        self.rest.first().map_or(end, |token| token.span)
    }

    pub(super) fn next_if(&mut self, fits: impl FnOnce(&Token) -> bool) -> Option<&'t Token<'s>> {
        let token = self.rest.first().filter(|token| fits(token))?;
        self.rest = &self.rest[1..];
        self.last = token.span;
        Some(token)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.next_if(|token| token.text == text).is_some()
    }

    pub(super) fn expected(&self, what: &str) -> Mistake {
        self.here().mistake(match self.peek(0) {
            "" => format!("expected {what}"),
            found => format!("expected {what}, found `{found}`"),
        })
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    pub(super) fn name(&mut self) -> Parsed<&'t Token<'s>> {
        self.next_if(|token| token.is_name())
            .ok_or_else(|| self.expected("a name"))
    }

    pub(super) fn string(&mut self) -> Parsed<Vec<u8>> {
        let token = self.next_if(|token| token.text.starts_with('"'));
        token.ok_or_else(|| self.expected("a string"))?.unquoted()
    }

    /// Reads the rest of the statement as a list with commas.
    pub(super) fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        while !self.rest.is_empty() {
            item(self)?;
            if !self.rest.is_empty() {
                self.expect(",")?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(&self) -> Parsed {
        match self.rest {
            [] => Ok(()),
            _ => Err(self.expected("the end of the statement")),
        }
    }
}
