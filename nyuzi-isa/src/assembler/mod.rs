//! The assembler, for LLVM's Nyuzi syntax.
//!
//! One pass expands macros and places every statement in its section. Whatever depends on an
//! address is left as a fixup, to be completed once the sections are laid out.

mod data;
mod diagnostic;
mod directive;
mod expand;
mod expression;
mod lexer;
mod link;
mod mnemonic;
mod program;

use std::collections::HashMap;
use std::rc::Rc;

pub use diagnostic::{AssembleError, Diagnostic};
pub(crate) use mnemonic::register_named;

use crate::Image;
use diagnostic::{Mistake, Mistakes, Span};
use expand::Macro;
use program::Program;

type Parsed<T = ()> = Result<T, Mistake>;

const MAX_SOURCE_BYTES: usize = 32 << 20;
const MAX_IMAGE_BYTES: u64 = 64 << 20;
const MAX_SECTIONS: usize = 1024;
/// For expressions, for macros and conditions, and for chains of forward references.
const MAX_NESTING: usize = 64;
/// Tokens that macros and repetitions may produce in all.
const MAX_EXPANSION: usize = 1 << 23;

struct Assembler<'s> {
    program: Program,
    macros: HashMap<String, Rc<Macro<'s>>>,
    /// What `\@` stands for.
    macro_calls: usize,
    expanded_tokens: usize,
    mistakes: Mistakes,
}

/// Assembles and links a program. `file_name` serves only for messages.
///
/// The source may have 32 MiB and the image 64 MiB. Expressions, macros and conditions nest up to 64
/// deep, and macros and repetitions produce up to 2^23 tokens.
///
/// ```
/// let image = nyuzi_isa::assemble("spin.s", b"1: b 1b")?;
/// assert_eq!(image.segments[0].bytes, [0, 0, 0, 0xf6]);
/// # Ok::<(), nyuzi_isa::AssembleError>(())
/// ```
pub fn assemble(file_name: &str, source: &[u8]) -> Result<Image, AssembleError> {
    let refuse = |message| Err(AssembleError::whole_file(file_name, message));
    if source.len() > MAX_SOURCE_BYTES {
        return refuse("the source is larger than the limit of 32 MiB");
    }
    if source.starts_with(b"\xff\xfe") || source.starts_with(b"\xfe\xff") {
        return refuse("the source is saved as UTF-16; save it as UTF-8");
    }
    if source.contains(&0) {
        return refuse("this is a binary file, not assembly text");
    }
    let text = &crate::text::decode(source);
    let mut assembler = Assembler {
        program: Program::default(),
        macros: HashMap::new(),
        macro_calls: 0,
        expanded_tokens: 0,
        mistakes: Mistakes::default(),
    };
    let statements = lexer::statements(text, &mut assembler.mistakes);
    assembler.block(&statements, 0);
    let Assembler {
        program,
        mut mistakes,
        ..
    } = assembler;
    let image = program.link(&mut mistakes);
    mistakes.into_result(file_name, text)?;
    if image.segments.is_empty() {
        return refuse("the program has no instructions and no data");
    }
    Ok(image)
}
