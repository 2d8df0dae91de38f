//! The sections and symbols of the program so far.

use std::collections::HashMap;

use super::expression::{Expression, Scope, Value};
use super::lexer::Token;
use super::mnemonic::Written;
use super::{MAX_IMAGE_BYTES, MAX_SECTIONS, Parsed, Span};
use crate::CustomOpcode;
use crate::instruction::register_named;

/// What a section holds. Sections are laid out in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Contents {
    Code,
    Constants,
    Data,
    Zeros,
}

pub(super) struct Section {
    name: String,
    pub(super) contents: Contents,
    pub(super) alignment: u32,
    pub(super) bytes: Vec<u8>,
    /// Whether `.org` has placed something in it.
    pub(super) has_origin: bool,
    /// Known once the sections are laid out.
    pub(super) address: Option<u32>,
}

impl Section {
    fn new(name: &str, contents: Contents) -> Self {
        Self {
            name: name.into(),
            contents,
            alignment: 4,
            bytes: Vec::new(),
            has_origin: false,
            address: None,
        }
    }
}

pub(super) enum Symbol {
    Label(Value),
    Set(Value),
    /// Set to an expression that has no value until later.
    Deferred(Expression),
}

/// Bytes that are filled in after layout.
pub(super) struct Fixup {
    pub(super) section: usize,
    pub(super) offset: usize,
    pub(super) bytes: usize,
    pub(super) source: Source,
}

pub(super) enum Source {
    Instruction(Written),
    Number(Expression),
}

/// The index of `.text`.
pub(super) const TEXT: usize = 0;

pub(super) struct Program {
    pub(super) sections: Vec<Section>,
    pub(super) current: usize,
    /// The section that `.previous` goes back to.
    pub(super) previous: usize,
    /// What `.pushsection` saved of those two.
    pub(super) pushed: Vec<(usize, usize)>,
    pub(super) symbols: HashMap<String, Symbol>,
    pub(super) fixups: Vec<Fixup>,
    /// How often each numbered label has been defined. The nth `1:` is the symbol `1:n`.
    numbered: HashMap<String, u32>,
    total_bytes: u64,
}

impl Default for Program {
    fn default() -> Self {
        Self {
            sections: vec![Section::new(".text", Contents::Code)],
            current: TEXT,
            previous: TEXT,
            pushed: Vec::new(),
            symbols: HashMap::new(),
            fixups: Vec::new(),
            numbered: HashMap::new(),
            total_bytes: 0,
        }
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl Program {
    pub(super) fn section(&mut self) -> &mut Section {
        &mut self.sections[self.current]
    }

    pub(super) fn switch_to(&mut self, name: &str, contents: Contents, span: Span) -> Parsed {
        let known = self.sections.iter().position(|s| s.name == name);
        if known.is_none() {
            if self.sections.len() == MAX_SECTIONS {
                return Err(span.mistake(format!("there are more than {MAX_SECTIONS} sections")));
            }
            self.sections.push(Section::new(name, contents));
        }
        self.previous = self.current;
        self.current = known.unwrap_or(self.sections.len() - 1);
        Ok(())
    }

    /// Appends `count` copies of `pattern`.
    pub(super) fn emit(&mut self, pattern: &[u8], count: u64, span: Span) -> Parsed {
        let bytes = count.saturating_mul(pattern.len() as u64);
        if bytes > MAX_IMAGE_BYTES - self.total_bytes {
            return Err(span.mistake("the image grows beyond the limit of 64 MiB"));
        }
        if bytes > 0 && pattern.iter().any(|&byte| byte != 0) {
            self.require_contents(span)?;
        }
        self.total_bytes += bytes;
        self.section().bytes.extend(pattern.repeat(count as usize));
        Ok(())
    }

    /// Leaves room for up to 8 bytes that may depend on addresses.
    pub(super) fn defer(&mut self, bytes: usize, source: Source, span: Span) -> Parsed {
        self.require_contents(span)?;
        let offset = self.section().bytes.len();
        self.emit(&[0; 8][..bytes], 1, span)?;
        self.fixups.push(Fixup {
            section: self.current,
            offset,
            bytes,
            source,
        });
        Ok(())
    }

    fn require_contents(&mut self, span: Span) -> Parsed {
        match self.section().contents {
            Contents::Zeros => Err(span.mistake("this section can hold only zeros")),
            _ => Ok(()),
        }
    }

    /// Pads to a multiple of `alignment`, unless that takes more than `limit` bytes.
    pub(super) fn align(&mut self, alignment: i64, fill: u8, limit: i64, span: Span) -> Parsed {
        if !(1..=1 << 24).contains(&alignment) || alignment.count_ones() != 1 {
            return Err(span.mistake("an alignment must be a power of two, at most 2^24"));
        }
        let padding = -self.here().offset & (alignment - 1);
        let section = self.section();
        section.alignment = section.alignment.max(alignment as u32);
        let padding = if padding <= limit { padding } else { 0 };
        self.emit(&[fill], padding as u64, span)
    }

    pub(super) fn define_label(&mut self, name: &str, span: Span) -> Parsed {
        let label = Symbol::Label(self.here());
        if is_number(name) {
            let count = self.numbered.entry(name.into()).or_default();
            *count += 1;
            self.symbols.insert(format!("{name}:{count}"), label);
            return Ok(());
        }
        self.define(name, label, span)
    }

    pub(super) fn set(&mut self, name: &str, expression: Expression, span: Span) -> Parsed {
        let symbol = match expression.evaluate(self) {
            Ok(value) => Symbol::Set(value),
            Err(_) => Symbol::Deferred(expression),
        };
        self.define(name, symbol, span)
    }

    fn define(&mut self, name: &str, symbol: Symbol, span: Span) -> Parsed {
        let is_name = !name.starts_with(|c: char| c.is_ascii_digit()) && name != ".";
        if !is_name || register_named(name).is_some() {
            return Err(span.mistake(format!("`{name}` cannot be the name of a symbol")));
        }
        match (self.symbols.get(name), &symbol) {
            (None, _) | (Some(Symbol::Set(_)), Symbol::Set(_) | Symbol::Deferred(_)) => {
                self.symbols.insert(name.into(), symbol);
                Ok(())
            }
            _ => Err(span.mistake(format!("`{name}` is already defined"))),
        }
    }

    pub(super) fn instruction(
        &mut self,
        statement: &[Token],
        custom_opcodes: &[CustomOpcode],
    ) -> Parsed {
        let written = Written::parse(statement, self, custom_opcodes)?;
        let span = written.span;
        if self.here().offset % 4 != 0 {
            let problem = "an instruction must lie at a multiple of 4; put `.align 4` before it";
            // Aligning spares the instructions that follow the same complaint.
            return self.align(4, 0, 4, span).and(Err(span.mistake(problem)));
        }
        let bytes = written.bytes();
        self.defer(bytes, Source::Instruction(written), span)
    }
}

impl Scope for Program {
    fn here(&self) -> Value {
        Value {
            section: Some(self.current),
            offset: self.sections[self.current].bytes.len() as i64,
        }
    }

    fn numbered_reference(&self, text: &str) -> Option<String> {
        let number = text.strip_suffix(['b', 'f']).filter(|n| is_number(n))?;
        let count = self.numbered.get(number).unwrap_or(&0) + u32::from(text.ends_with('f'));
        Some(format!("{number}:{count}"))
    }

    fn value_of(&self, name: &str) -> Option<Value> {
        match self.symbols.get(name)? {
            Symbol::Label(value) | Symbol::Set(value) => Some(self.locate(*value)),
            Symbol::Deferred(_) => None,
        }
    }

    fn lookup(&self, name: &str, span: Span) -> Parsed<Value> {
        let is_laid_out = self.sections[TEXT].address.is_some();
        self.value_of(name).ok_or_else(|| {
            span.mistake(match name.split_once(':') {
                Some((number, "0")) => format!("no label `{number}:` comes before this"),
                _ if !is_laid_out => "this must have its value before it is used here".into(),
                Some((number, _)) => format!("no label `{number}:` comes after this"),
                None if self.symbols.contains_key(name) => format!("`{name}` has no value"),
                None => format!("`{name}` is not defined"),
            })
        })
    }

    fn locate(&self, value: Value) -> Value {
        match value.section.and_then(|index| self.sections[index].address) {
            Some(address) => value.offset.wrapping_add(address.into()).into(),
            None => value,
        }
    }
}
