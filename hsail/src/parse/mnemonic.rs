//! Mnemonics: an opcode, then its modifiers and types in the order that the table gives.

use super::lexer::Kind;
use super::{Parser, Result, Span};
use crate::error::abbreviated;
use crate::model::{Instruction, Opcode, Width};
use crate::table::{Field, form, vector_operand};

/// The part of a mnemonic's token that is not yet understood: empty, or `_word` repeated.
struct Suffixes<'a>(&'a str);

impl<'a> Suffixes<'a> {
    /// The next word and what follows it.
    fn split(&self) -> Option<(&'a str, Self)> {
        let text = self.0.strip_prefix('_')?;
        let (word, rest) = text.split_at(word_length(text));
        Some((word, Self(rest)))
    }

    fn take<T>(&mut self, lookup: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (word, rest) = self.split()?;
        let value = lookup(word)?;
        *self = rest;
        Some(value)
    }

    /// Takes a value of `field`, which may have two words, as `pp_sat` and `wait_eq` do.
    fn take_code(&mut self, field: Field) -> Option<u16> {
        if matches!(field, Field::Rounding | Field::Packing | Field::Operation)
            && let Some((_, rest)) = self.split()?.1.split()
            && let Some(code) = field.code_of(&self.0[1..self.0.len() - rest.0.len()])
        {
            *self = rest;
            return Some(code);
        }
        // These two values are implied, and have no spelling in a mnemonic.
        self.take(|word| {
            field
                .code_of(word)
                .filter(|_| word != "flat" && word != "default")
        })
    }
}

/// A standard opcode is one word. A vendor's has up to four, and the longest match counts.
fn split_opcode(text: &str) -> Option<(Opcode, Suffixes<'_>)> {
    let split = |end| Some((Opcode::from_name(&text[..end])?, Suffixes(&text[end..])));
    split(word_length(text)).or_else(|| {
        let ends = text
            .match_indices('_')
            .map(|(end, _)| end)
            .chain([text.len()]);
        ends.take(4).filter_map(split).last()
    })
}

fn word_length(text: &str) -> usize {
    text.bytes()
        .position(|byte| byte == b'_')
        .unwrap_or(text.len())
}

impl<'a> Parser<'a> {
    /// An instruction without operands, and the length that its `_v2`, `_v3` or `_v4` gives.
    pub(super) fn mnemonic(&mut self) -> Result<(Instruction, usize)> {
        let token = self.advance()?;
        let Some((opcode, mut suffixes)) = split_opcode(token.text) else {
            return token
                .span
                .fail(format!("unknown instruction `{}`", abbreviated(token.text)));
        };
        let form = form(opcode);
        let mut instruction = Instruction {
            opcode,
            ty: form.types.first(),
            line: token.line,
            ..Instruction::default()
        };

        let length = |word: &str| ["v2", "v3", "v4"].iter().position(|&it| it == word);
        let length = vector_operand(opcode)
            .and_then(|_| suffixes.take(length))
            .map_or(1, |it| it + 2);

        let mut named = 0u32;
        for &field in form.mnemonic {
            if self.modifier(field, &mut suffixes, &mut instruction)? {
                named |= 1 << field as u32;
            } else if field.is_required() {
                return self.bad_suffix(opcode, &suffixes, Some(field));
            }
        }
        if !suffixes.0.is_empty() {
            return self.bad_suffix(opcode, &suffixes, None);
        }
        for &field in form.format.fields() {
            if named & 1 << field as u32 == 0 {
                let implied = field.implied(&instruction);
                field.set(&mut instruction, implied);
            }
        }
        Ok((instruction, length))
    }

    /// Takes a value of `field` if one comes next.
    fn modifier(
        &mut self,
        field: Field,
        suffixes: &mut Suffixes<'a>,
        instruction: &mut Instruction,
    ) -> Result<bool> {
        let ends_here = suffixes.0.strip_prefix('_') == Some(field.word(instruction));
        match field {
            Field::Alignment if ends_here => instruction.alignment = self.alignment()?,
            Field::Width if ends_here => instruction.width = self.enclosed("()", Self::width)?,
            Field::Class if ends_here => {
                instruction.equivalence_class = self.enclosed("()", Self::small_integer)?
            }
            _ => {
                return Ok(suffixes
                    .take_code(field)
                    .and_then(|code| field.set(instruction, code))
                    .is_some());
            }
        }
        let goes_on = self.token.kind == Kind::Word && self.token.text.starts_with('_');
        *suffixes = Suffixes(if goes_on { self.advance()?.text } else { "" });
        Ok(true)
    }

    fn width(&mut self) -> Result<Width> {
        Ok(if self.eat("all")? {
            Width::All
        } else if self.eat("WAVESIZE")? {
            Width::WaveSize
        } else {
            Width::Lanes(self.power_of_two("a width", 1 << 31)?)
        })
    }

    #[cold]
    fn bad_suffix<T>(
        &self,
        opcode: Opcode,
        suffixes: &Suffixes,
        missing: Option<Field>,
    ) -> Result<T> {
        let Some((word, rest)) = suffixes.split() else {
            let what = missing.map_or("suffix", Field::description);
            return self.previous.fail(format!("`{opcode}` lacks its {what}"));
        };
        let end = self.previous.end as usize - rest.0.len();
        let fields: Vec<_> = form(opcode)
            .mnemonic
            .iter()
            .map(|it| it.description())
            .collect();
        let takes = if fields.is_empty() {
            "no suffixes".to_owned()
        } else {
            format!("in this order: {}", fields.join(", "))
        };
        Span::new(end - word.len(), end).fail(format!(
            "unexpected `{}`; `{opcode}` takes {takes}",
            abbreviated(word)
        ))
    }
}
