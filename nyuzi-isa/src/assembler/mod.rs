//! The assembler, for LLVM's Nyuzi syntax.
//!
//! One pass expands macros and places every statement in its section. Whatever depends on an
//! address is left as a fixup, to be completed once the sections are laid out.

mod data;
mod diagnostic;
mod directive;
mod expand;
mod expression;
mod include;
mod lexer;
mod link;
mod mnemonic;
mod program;
mod sources;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use diagnostic::{AssembleError, Diagnostic};
pub(crate) use mnemonic::is_stock_mnemonic;

use crate::{CustomOpcode, Image};
use diagnostic::{Mistake, Mistakes, Span};
use expand::Macro;
use program::Program;
use sources::Sources;

type Parsed<T = ()> = Result<T, Mistake>;

const MAX_SOURCE_BYTES: usize = 32 << 20;
const MAX_IMAGE_BYTES: u64 = 64 << 20;
const MAX_SECTIONS: usize = 1024;
/// For expressions, for macros, conditions and included files, and for chains of forward references.
const MAX_NESTING: usize = 64;
/// Tokens that macros and repetitions may produce in all.
const MAX_EXPANSION: usize = 1 << 23;

struct Assembler<'s> {
    program: Program,
    macros: HashMap<String, Rc<Macro<'s>>>,
    /// What `\@` stands for.
    macro_calls: usize,
    expanded_tokens: usize,
    sources: Sources,
    /// `None` if no files may be read.
    include_folders: Option<&'s [PathBuf]>,
    included: BTreeSet<PathBuf>,
    custom_opcodes: &'s [CustomOpcode],
    /// What `.incbin` has read so far.
    binary_bytes: u64,
    mistakes: Mistakes,
}

/// The choices of [`assemble_with`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AssembleOptions {
    /// Where the code begins. Writable data then begins on a page of its own, as with LLVM's linker.
    /// Without it, the sections follow each other from address 0.
    pub link_address: Option<u32>,
    /// Where `.include` and `.incbin` look after the folder of the file that has them, and before
    /// the current folder.
    pub include_folders: Vec<PathBuf>,
    /// The instructions that there are beside the stock ones.
    pub custom_opcodes: Vec<CustomOpcode>,
}

/// What [`assemble_with`] gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembled {
    /// The linked program.
    pub image: Image,
    /// The files that `.include` and `.incbin` have read.
    pub included: Vec<PathBuf>,
}

/// Assembles and links a program of one file. `file_name` serves only for messages.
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
    Ok(build(Path::new(file_name), source, None)?.image)
}

/// As [`assemble`], for a program that is linked elsewhere or includes other files. `source` is the
/// contents of `path`. The limit of 32 MiB is for all source files together.
///
/// ```
/// let mut options = nyuzi_isa::AssembleOptions::default();
/// options.link_address = Some(0x1000);
/// let assembled = nyuzi_isa::assemble_with("spin.s".as_ref(), b"1: b 1b", &options)?;
/// assert_eq!(assembled.image.entry, 0x1000);
/// # Ok::<(), nyuzi_isa::AssembleError>(())
/// ```
pub fn assemble_with(
    path: &Path,
    source: &[u8],
    options: &AssembleOptions,
) -> Result<Assembled, AssembleError> {
    build(path, source, Some(options))
}

/// Without `options`, no other file is read.
fn build(
    path: &Path,
    source: &[u8],
    options: Option<&AssembleOptions>,
) -> Result<Assembled, AssembleError> {
    let _floats = host::DefaultFloats::enter();
    let refuse = |problem: &str| AssembleError::whole_file(path, problem);
    let text = sources::decode(source).map_err(refuse)?;
    let mut assembler = Assembler {
        program: Program::default(),
        macros: HashMap::new(),
        macro_calls: 0,
        expanded_tokens: 0,
        sources: Sources::new(path, &text),
        include_folders: options.map(|it| &it.include_folders[..]),
        custom_opcodes: options.map_or(&[], |it| &it.custom_opcodes),
        included: BTreeSet::new(),
        binary_bytes: 0,
        mistakes: Mistakes::default(),
    };
    let statements = lexer::statements(&text, 0, &mut assembler.mistakes);
    assembler.block(&statements, 0);
    let linked = assembler.program.link(
        options.and_then(|it| it.link_address),
        &mut assembler.mistakes,
    );
    assembler.mistakes.into_result(&assembler.sources)?;
    let image = linked.map_err(|problem| refuse(&problem))?;
    if image.segments.is_empty() {
        return Err(refuse("the program has no instructions and no data"));
    }
    Ok(Assembled {
        image,
        included: assembler.included.into_iter().collect(),
    })
}
