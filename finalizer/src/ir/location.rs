//! Where in the source an instruction comes from.

/// A handle of an entry in the code object's source map. The default stands for code that the
/// finalizer has added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    /// The index of the entry, which has the file, the column and the inlined calls.
    pub(crate) index: Option<u32>,
    /// The entry's own line, or 0.
    pub(crate) line: u32,
    /// Whether it is part of a floating-point operation that the unit does not do.
    pub(crate) is_software_float: bool,
}
