//! The text form of the IR, for dumps and file tests.
//!
//! ```text
//! kernel
//! block0:
//!     v1: word = query.absolute_id.0
//!     v2: bool = cmp.lt.unsigned v1, 100  @7#3
//!     branch v2, block1, block2(0)
//! block1: cold
//!     store.4.4 v1, undefined:word
//!     jump block2(v1)
//! block2(v3: word):
//!     return
//! ```
//!
//! The first line is `kernel`, `scalar_kernel` or `routine`. A mnemonic is an operation's name and
//! then its fields, joined by dots. A plain number is a word, and other literals are `5:wide`,
//! `true` and `false`. `@7#3` is line 7, and entry 3 of the source map. `;` begins a comment.

mod mnemonic;
#[cfg(test)]
mod parse;
mod print;

#[cfg(test)]
pub(crate) use mnemonic::read;
pub(crate) use mnemonic::spell;
#[cfg(test)]
pub(crate) use parse::parse;
