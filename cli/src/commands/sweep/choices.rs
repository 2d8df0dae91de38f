//! What a point says beside its platform: how the kernel is compiled, launched and fenced.

use analysis::sweep::Point;
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use hsa_runtime::aql::FenceScope;

use crate::options::Extent;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Fences {
    /// The caches are emptied before the dispatch, and written back after it
    System,
    /// They stay as they are, as between two kernels
    Agent,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Caches {
    Cold,
    /// The kernel runs once before it is timed, and no acquire comes between
    Warm,
}

#[derive(Args)]
pub(super) struct ConditionOptions {
    /// The scope of a kernel's fences [default: system]
    #[arg(long)]
    fences: Option<Fences>,
    /// What a kernel finds in the caches [default: cold]
    #[arg(long)]
    caches: Option<Caches>,
}

/// The choices of one point, with the options' where it has none.
pub(super) struct Choices {
    pub(super) group: Option<Vec<u32>>,
    /// As in `TILE=8`.
    pub(super) macros: Vec<String>,
    fences: Option<Fences>,
    caches: Option<Caches>,
}

fn word<T: ValueEnum>(key: &str, value: &str, option: Option<T>) -> Result<Option<T>> {
    ensure!(option.is_none(), "--{key} sets what is also varied");
    if let Ok(chosen) = T::from_str(value, false) {
        return Ok(Some(chosen));
    }
    let names = T::value_variants().iter().filter_map(T::to_possible_value);
    let names = Vec::from_iter(names.map(|it| it.get_name().to_owned()));
    bail!("`{key}` is {}, not `{value}`", names.join(" or "))
}

impl ConditionOptions {
    pub(super) fn at(&self, point: &Point) -> Result<Choices> {
        let mut choices = Choices {
            group: None,
            macros: Vec::new(),
            fences: self.fences,
            caches: self.caches,
        };
        for &(key, value) in &point.choices {
            match key {
                "fences" => choices.fences = word(key, value, self.fences)?,
                "caches" => choices.caches = word(key, value, self.caches)?,
                "group" => {
                    let group = value.parse::<Extent>();
                    choices.group = Some(
                        group
                            .with_context(|| format!("cannot set `group={value}`"))?
                            .0,
                    );
                }
                _ => {
                    let name = key.strip_prefix("define.").unwrap_or(key);
                    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                    ensure!(
                        is_name && !name.is_empty(),
                        "`{name}` is no name for a macro"
                    );
                    choices.macros.push(format!("{name}={value}"));
                }
            }
        }
        Ok(choices)
    }

    /// For the description of a subject.
    pub(super) fn describe(&self) -> String {
        let fences = (self.fences == Some(Fences::Agent)).then_some(", agent-scope fences");
        let caches = (self.caches == Some(Caches::Warm)).then_some(", warm caches");
        fences.into_iter().chain(caches).collect()
    }
}

impl Choices {
    pub(super) fn has_conditions(&self) -> bool {
        self.fences.is_some() || self.caches.is_some()
    }

    /// The acquire and the release of each dispatch to make. The last one is timed.
    pub(super) fn dispatches(&self) -> Vec<(FenceScope, FenceScope)> {
        let scope = match self.fences {
            Some(Fences::Agent) => FenceScope::Agent,
            _ => FenceScope::System,
        };
        match self.caches {
            Some(Caches::Warm) => vec![(FenceScope::System, scope), (FenceScope::Agent, scope)],
            _ => vec![(scope, scope)],
        }
    }
}
