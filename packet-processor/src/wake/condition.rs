//! What a sleeper waits for.

/// What a wait asks of a signal's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// It equals this.
    Equal(i64),
    /// It differs from this.
    NotEqual(i64),
    /// It is less than this.
    Less(i64),
    /// It is at least this.
    AtLeast(i64),
}

impl Condition {
    pub(crate) fn holds(self, value: i64) -> bool {
        match self {
            Self::Equal(other) => value == other,
            Self::NotEqual(other) => value != other,
            Self::Less(other) => value < other,
            Self::AtLeast(other) => value >= other,
        }
    }
}
