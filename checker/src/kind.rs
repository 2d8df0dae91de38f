//! The kinds of finding, and the choice among them.

use std::fmt;
use std::str::FromStr;

/// What can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// An access outside its buffer, variable or segment.
    Bounds,
    /// An access to a buffer that has been freed.
    Freed,
    /// A value that nothing has written, where it matters.
    Uninitialized,
    /// Two accesses by different work-items, one of them a write, that nothing orders.
    Race,
    /// A barrier that only some work-items of a work-group reach.
    Barrier,
    /// A read of what the host wrote, with no system-scope acquire between.
    Acquire,
    /// A write that the host needs, with no system-scope release after it.
    Release,
    /// An access at an address that its type does not allow.
    Alignment,
    /// An async copy that work-items do not make alike, or do not wait for.
    Async,
    /// A kernel's access that the flags of an OpenCL buffer forbid.
    Flags,
    /// An access to an OpenCL buffer while the host has it mapped.
    Mapped,
    /// Accesses by two OpenCL commands, one of them a write, that nothing orders.
    Order,
    /// A call of OpenCL that fails. This is only a warning, as programs may try what is not there.
    Api,
}

impl Kind {
    const ALL: [Self; 13] = [
        Self::Bounds,
        Self::Freed,
        Self::Uninitialized,
        Self::Race,
        Self::Barrier,
        Self::Acquire,
        Self::Release,
        Self::Alignment,
        Self::Async,
        Self::Flags,
        Self::Mapped,
        Self::Order,
        Self::Api,
    ];

    /// The word that turns it on or off.
    pub fn name(self) -> &'static str {
        self.words()[0]
    }

    fn words(self) -> [&'static str; 2] {
        match self {
            Self::Bounds => ["bounds", "out-of-bounds access"],
            Self::Freed => ["freed", "use after free"],
            Self::Uninitialized => ["uninitialized", "uninitialized read"],
            Self::Race => ["race", "data race"],
            Self::Barrier => ["barrier", "divergent barrier"],
            Self::Acquire => ["acquire", "missing acquire fence"],
            Self::Release => ["release", "missing release fence"],
            Self::Alignment => ["alignment", "misaligned access"],
            Self::Async => ["async", "misused async copy"],
            Self::Flags => ["flags", "access against a buffer's flags"],
            Self::Mapped => ["mapped", "access to a mapped buffer"],
            Self::Order => ["order", "race between commands"],
            Self::Api => ["api", "failing call"],
        }
    }
}

/// From its [name](Kind::name).
impl<'de> serde::Deserialize<'de> for Kind {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?.replace("uninitialised", "uninitialized");
        Self::ALL
            .into_iter()
            .find(|it| it.name() == word)
            .ok_or_else(|| {
                let names = Self::ALL.map(Self::name).join(", ");
                serde::de::Error::custom(format!(
                    "`{word}` is no kind of finding; there are {names}"
                ))
            })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.words()[1])
    }
}

/// A set of [`Kind`]s. It parses from `all`, `none`, or names such as `bounds,race`; `no-race`
/// takes one away, from all if it comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks(u32);

impl Checks {
    /// No kind.
    pub const NONE: Self = Self(0);
    /// Every kind.
    pub const ALL: Self = Self((1 << Kind::ALL.len()) - 1);

    /// Whether it has `kind`.
    pub fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u32 & 1 != 0
    }

    /// These and `kind`.
    #[must_use]
    pub fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u32)
    }

    /// These but for `kind`.
    #[must_use]
    pub fn without(self, kind: Kind) -> Self {
        Self(self.0 & !(1 << kind as u32))
    }
}

/// Why a choice of checks, of suppressions or of work-items to trace was not understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(crate) String);

impl FromStr for Checks {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text
            .to_lowercase()
            .replace("uninitialised", "uninitialized");
        let words = text
            .split(',')
            .map(str::trim)
            .filter(|word| !word.is_empty());
        let mut checks = None;
        for word in words {
            let taken_away = word.strip_prefix("no-");
            let is_named = |kind: &Kind| kind.name() == taken_away.unwrap_or(word);
            checks = Some(match (word, Kind::ALL.into_iter().find(is_named)) {
                ("all" | "1" | "on" | "yes" | "true", _) => Self::ALL,
                ("none" | "0" | "off" | "no" | "false", _) => Self::NONE,
                (_, Some(kind)) if taken_away.is_some() => {
                    checks.unwrap_or(Self::ALL).without(kind)
                }
                (_, Some(kind)) => checks.unwrap_or(Self::NONE).with(kind),
                (_, None) => {
                    let names = Kind::ALL.map(Kind::name).join(", ");
                    return Err(ParseError(format!(
                        "`{word}` is no check; there are all, {names}, and each with no- before it"
                    )));
                }
            });
        }
        Ok(checks.unwrap_or_default())
    }
}

#[test]
fn choices_add_up_from_left_to_right() {
    let parsed = |text: &str| text.parse::<Checks>();
    assert_eq!(parsed("1"), Ok(Checks::ALL));
    assert_eq!(parsed(""), Ok(Checks::NONE));
    assert_eq!(parsed("No-Race"), Ok(Checks::ALL.without(Kind::Race)));
    assert_eq!(
        parsed("race, bounds, no-race"),
        Ok(Checks::NONE.with(Kind::Bounds))
    );
    assert_eq!(
        parsed("uninitialised"),
        Ok(Checks::NONE.with(Kind::Uninitialized))
    );
    assert!(
        parsed("races")
            .unwrap_err()
            .0
            .contains("`races` is no check")
    );
}
