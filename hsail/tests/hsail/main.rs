//! Tests of the public interface.

mod damage;
mod errors;
mod meaning;
mod reference;
mod round_trip;
mod source_info;

use hsail::{Instruction, Module, Statement};

const HEADER: &str = "module &m:1:0:$full:$large:$default;";
const INSTRUCTIONS: &str = include_str!("../sources/instructions.hsail");
const DECLARATIONS: &str = include_str!("../sources/declarations.hsail");
const SMALL_BASE: &str = include_str!("../sources/small_base.hsail");
const SOURCES: [&str; 3] = [INSTRUCTIONS, DECLARATIONS, SMALL_BASE];

fn parse(source: &str) -> Module {
    hsail::parse("test.hsail", source.as_bytes()).unwrap_or_else(|error| panic!("{error}"))
}

fn instructions(module: &Module) -> impl Iterator<Item = &Instruction> {
    module
        .executables
        .iter()
        .flat_map(|it| &it.body)
        .filter_map(|statement| match statement {
            Statement::Instruction(instruction) => Some(instruction),
            _ => None,
        })
}

/// Checks that a module keeps its text through printing and through BRIG.
fn assert_round_trips(module: &Module) {
    let text = module.to_string();
    let read =
        hsail::read_brig(&module.to_brig()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(read.to_string(), text);
    assert_eq!(parse(&text).to_string(), text);
}
