//! The records of `OpenCL.DebugInfo.100` that say which function code lies in, and where that was
//! inlined. Debug information never stops a kernel, so what is damaged counts as unknown.

use std::sync::Arc;

use hsail::source_info::{Frame, Scope};

use super::{Id, Instruction, Module};
use crate::error::Result;

const FUNCTION: u32 = 20;
const LEXICAL_BLOCK: u32 = 21;
const LEXICAL_BLOCK_DISCRIMINATOR: u32 = 22;
const SCOPE: u32 = 23;
const NO_SCOPE: u32 = 24;
const INLINED_AT: u32 = 25;
const SOURCE: u32 = 35;

/// A longer chain of blocks or of inlined calls is cut off.
const MAX_CHAIN: usize = 256;

/// The operands of the last `DebugScope`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct DebugScope {
    block: Option<Id>,
    inlined_at: Option<Id>,
}

impl DebugScope {
    pub(crate) fn is_inlined(self) -> bool {
        self.inlined_at.is_some()
    }

    pub(crate) fn is_known(self) -> bool {
        self.block.is_some()
    }
}

impl<'w> Module<'w> {
    pub(crate) fn is_debug_record(&self, extended: Instruction) -> bool {
        let set = extended.words.get(2).and_then(|set| self.strings.get(set));
        set.is_some_and(|name| name == "OpenCL.DebugInfo.100" || name == "SPIRV.debug")
    }

    pub(super) fn add_debug_record(
        &mut self,
        record: Instruction<'w>,
        scope: &mut DebugScope,
    ) -> Result {
        let [_, id, _, kind] = record.take()?;
        if kind == SCOPE || kind == NO_SCOPE {
            scope.block = record.words.get(4).copied();
            scope.inlined_at = record.words.get(5).copied();
        } else {
            self.debug_records.insert(id, record);
        }
        Ok(())
    }

    /// The name of the file that a string holds, without the `./` that clang puts first.
    pub(crate) fn file_name(&self, string: Id) -> Option<&str> {
        Some(self.strings.get(&string)?.trim_start_matches("./"))
    }

    /// The function of a scope and the calls that it was inlined through, if they are known.
    pub(crate) fn scope(&self, scope: DebugScope) -> Option<Scope> {
        let mut calls = Vec::new();
        let mut next = scope.inlined_at;
        while let Some((INLINED_AT, &[line, block, ref outer @ ..])) =
            next.and_then(|id| self.record(id))
            && calls.len() < MAX_CHAIN
        {
            calls.push(self.call_frame(block, line)?);
            next = outer.first().copied();
        }
        Some(Scope {
            function: self.function_name(scope.block?)?,
            inlined_at: calls.into(),
        })
    }

    /// The kind and the operands of a record.
    pub(super) fn record(&self, id: Id) -> Option<(u32, &[u32])> {
        let (kind, operands) = self.debug_records.get(&id)?.from(3).split_first()?;
        Some((*kind, operands))
    }

    /// The lexical blocks that a scope lies in from the innermost outwards, and last its function.
    pub(crate) fn blocks_around(&self, scope: DebugScope) -> impl Iterator<Item = Id> {
        let parent = |&block: &Id| match self.record(block)? {
            (LEXICAL_BLOCK, &[_, _, _, parent, ..])
            | (LEXICAL_BLOCK_DISCRIMINATOR, &[_, _, parent, ..]) => Some(parent),
            _ => None,
        };
        std::iter::successors(scope.block, parent).take(MAX_CHAIN)
    }

    pub(crate) fn function_name(&self, block: Id) -> Option<Arc<str>> {
        let scope = DebugScope {
            block: Some(block),
            inlined_at: None,
        };
        match self.record(self.blocks_around(scope).last()?)? {
            (FUNCTION, [name, ..]) => Some(self.strings.get(name)?.as_str().into()),
            _ => None,
        }
    }

    /// A call on `line` of `block`. Its record has no column, so [`crate::llvm`] gives each call a
    /// block of its own, which has one.
    fn call_frame(&self, block: Id, line: u32) -> Option<Frame> {
        let (source, column) = match self.record(block)? {
            (LEXICAL_BLOCK, &[source, start, column, ..]) if start == line => (source, column),
            (FUNCTION, &[_, _, source, ..]) | (_, &[source, ..]) => (source, 0),
            _ => return None,
        };
        let (SOURCE, &[file, ..]) = self.record(source)? else {
            return None;
        };
        Some(Frame {
            function: self.function_name(block)?,
            file: self.file_name(file)?.into(),
            line,
            column,
        })
    }
}
