//! Reads the text form. Nothing is folded, and only the verifier checks what is read.
//!
//! Blocks and values may have any names. They are numbered in the order of the text, in which a
//! value must be defined before it is used.

use rustc_hash::FxHashMap;

use super::read;
use crate::ir::{Block, Edge, Function, Heat, Location, Terminator, Type, Value, Values};

type Parsed<T = ()> = Result<T, String>;

struct Parser<'t> {
    function: Function,
    blocks: FxHashMap<&'t str, Block>,
    values: FxHashMap<&'t str, Value>,
    current: Block,
}

pub(crate) fn parse(text: &str) -> Parsed<Function> {
    let code = |line| str::split(line, ';').next().unwrap_or_default().trim_end();
    let mut lines = (1..)
        .zip(text.lines().map(code))
        .filter(|(_, line)| !line.is_empty());
    let mut parser = Parser {
        function: Function::new(),
        blocks: FxHashMap::default(),
        values: FxHashMap::default(),
        current: Function::ENTRY,
    };
    let (_, kind) = lines.next().ok_or("there is no function")?;
    parser.function.kind = read(kind)?;

    let is_header = |line: &str| !line.starts_with(' ');
    for (_, header) in lines.clone().filter(|(_, line)| is_header(line)) {
        parser.declare_block(header)?;
    }
    for (number, line) in lines {
        let outcome = if is_header(line) {
            parser.header(line)
        } else {
            parser.statement(line.trim_start())
        };
        outcome.map_err(|problem| format!("line {number}: {problem}"))?;
    }
    Ok(parser.function)
}

/// Splits `name(inside)` into its two parts. The parentheses may be left out.
fn name_and_list(text: &str) -> Parsed<(&str, &str)> {
    let Some((name, rest)) = text.split_once('(') else {
        return Ok((text, ""));
    };
    Ok((name, rest.strip_suffix(')').ok_or("a `)` is missing")?))
}

/// Splits at the commas that stand outside parentheses.
fn items(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    let items = list.split(is_separator).map(str::trim);
    items.filter(|item| !item.is_empty()).collect()
}

/// The name, the parameters and the heat of a block.
fn split_header(header: &str) -> Parsed<(&str, &str, &str)> {
    let (block, heat) = header.rsplit_once(':').ok_or("a block needs a `:`")?;
    let (name, params) = name_and_list(block)?;
    Ok((name, params, heat.trim()))
}

fn name_and_type(definition: &str) -> Parsed<(&str, Type)> {
    let (name, ty) = definition.split_once(':').ok_or("a value needs a type")?;
    Ok((name, read(ty.trim())?))
}

fn location(text: &str) -> Parsed<Location> {
    let (line, index) = text.split_once('#').ok_or("a location needs a `#`")?;
    Ok(Location {
        index: Some(read(index)?),
        line: read(line)?,
        is_software_float: false,
    })
}

fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<i64>().ok().map(|number| number as u64),
    }
}

impl<'t> Parser<'t> {
    fn declare_block(&mut self, header: &'t str) -> Parsed {
        let (name, ..) = split_header(header)?;
        let block = if self.blocks.is_empty() {
            Function::ENTRY
        } else {
            self.function.add_block(Heat::Hot)
        };
        match self.blocks.insert(name, block) {
            Some(_) => Err(format!("{name} is defined twice")),
            None => Ok(()),
        }
    }

    fn define(&mut self, name: &'t str, value: Value) -> Parsed {
        match self.values.insert(name, value) {
            Some(_) => Err(format!("{name} is defined twice")),
            None => Ok(()),
        }
    }

    fn header(&mut self, header: &'t str) -> Parsed {
        let (name, params, heat) = split_header(header)?;
        self.current = self.blocks[name];
        if !heat.is_empty() {
            self.function[self.current].heat = read(heat)?;
        }
        for param in items(params) {
            let (name, ty) = name_and_type(param)?;
            let value = self.function.add_param(self.current, ty);
            self.define(name, value)?;
        }
        Ok(())
    }

    fn statement(&mut self, line: &'t str) -> Parsed {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        let terminator = match (word, items(rest).as_slice()) {
            ("return", []) => Terminator::Return,
            ("fallback", []) => Terminator::Fallback,
            ("jump", [edge]) => Terminator::Jump(self.edge(edge)?),
            ("branch", [condition, yes, no]) => {
                Terminator::Branch(self.operand(condition)?, [self.edge(yes)?, self.edge(no)?])
            }
            _ => return self.instruction(line),
        };
        self.function[self.current].terminator = terminator;
        Ok(())
    }

    fn instruction(&mut self, line: &'t str) -> Parsed {
        let (line, location) = match line.split_once('@') {
            Some((line, text)) => (line.trim_end(), location(text)?),
            None => (line, Location::default()),
        };
        let (definition, operation) = match line.split_once(" = ") {
            Some((definition, operation)) => (Some(name_and_type(definition)?), operation),
            None => (None, line),
        };
        let (mnemonic, args) = operation.split_once(' ').unwrap_or((operation, ""));
        let op = read(mnemonic)?;
        let args = self.operands(args)?;
        let ty = definition.map_or(Type::Void, |(_, ty)| ty);
        let value = self.function.make(op, ty, &args, location);
        self.function[self.current].insts.push(value);
        definition.map_or(Ok(()), |(name, _)| self.define(name, value))
    }

    fn edge(&mut self, text: &str) -> Parsed<Edge> {
        let (name, args) = name_and_list(text)?;
        let &target = (self.blocks.get(name)).ok_or_else(|| format!("{name} is not defined"))?;
        let args = self.operands(args)?;
        Ok(Edge { target, args })
    }

    fn operands(&mut self, list: &str) -> Parsed<Values> {
        items(list).iter().map(|item| self.operand(item)).collect()
    }

    fn operand(&mut self, text: &str) -> Parsed<Value> {
        if let Some(&value) = self.values.get(text) {
            return Ok(value);
        }
        let (literal, ty) = text.split_once(':').unwrap_or((text, "word"));
        match (literal, number(literal)) {
            ("undefined", _) => Ok(self.function.undefined(read(ty)?)),
            ("true", _) => Ok(self.function.constant(Type::Bool, u64::MAX)),
            ("false", _) => Ok(self.function.constant(Type::Bool, 0)),
            (_, Some(bits)) => Ok(self.function.constant(read(ty)?, bits)),
            (_, None) => Err(format!("{text} is not defined")),
        }
    }
}
