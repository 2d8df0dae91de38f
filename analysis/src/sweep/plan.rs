//! What makes one sweep differ from another, and how its runs are numbered.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use hsa_runtime::Platform;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::axis::{count_points, settings_at};
use super::{Axis, Error, MAX_RUNS, Space};

/// A kernel with its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub(super) name: String,
    pub(super) details: String,
    sha256: String,
}

impl Subject {
    /// `details` tell a reader its size. With `contents`, such as code and data, they must cover all
    /// that its time depends on.
    pub fn new(name: &str, details: &str, contents: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let mut hasher = Sha256::new();
        for part in contents {
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self {
            name: name.into(),
            details: details.into(),
            sha256: format!("{:x}", hasher.finalize()),
        }
    }
}

/// Results belong together if their plans are equal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    /// Of this program, whose timing may change.
    release: String,
    pub(super) platform: String,
    /// Text stays readable whatever fields a later release gives a platform.
    platform_toml: String,
    /// The same for each value of the key `platform`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    alternatives_toml: Vec<String>,
    pub(super) set: Vec<String>,
    pub(super) vary: Vec<Axis>,
    pub(super) kernels: Vec<Subject>,
}

impl Plan {
    pub(super) fn new(space: &Space, subjects: Vec<Subject>) -> Result<Self, Error> {
        let plan = Self {
            release: env!("CARGO_PKG_VERSION").into(),
            platform: space.base.name.clone(),
            platform_toml: space.base.to_toml(),
            alternatives_toml: space.alternatives.iter().map(Platform::to_toml).collect(),
            set: space.settings.clone(),
            vary: space.axes.clone(),
            kernels: subjects,
        };
        plan.check().map_err(Error::Request)?;
        Ok(plan)
    }

    /// The space that it was made from, unless a stored plan has been damaged.
    pub(super) fn space(&self) -> Option<Space> {
        let parse = |text: &String| Platform::from_toml(&self.platform, text).ok();
        Some(Space {
            base: parse(&self.platform_toml)?,
            alternatives: self
                .alternatives_toml
                .iter()
                .map(parse)
                .collect::<Option<_>>()?,
            settings: self.set.clone(),
            axes: self.vary.clone(),
            points: self.points(),
        })
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let points = count_points(&self.vary);
        match points.and_then(|points| points.checked_mul(self.kernels.len())) {
            Some(1..=MAX_RUNS) => Ok(()),
            _ => Err(format!("a sweep has from 1 to {MAX_RUNS} runs")),
        }
    }

    pub(super) fn points(&self) -> usize {
        self.vary.iter().map(|axis| axis.values.len()).product()
    }

    pub(super) fn runs(&self) -> usize {
        self.points() * self.kernels.len()
    }

    /// A run's subject and point. A subject's runs are next to each other.
    pub(super) fn locate(&self, run: usize) -> (usize, usize) {
        (run / self.points(), run % self.points())
    }

    pub(super) fn name_of(&self, run: usize) -> String {
        let (subject, point) = self.locate(run);
        let settings = settings_at(&self.vary, point).join(" ");
        format!("{} {settings}", self.kernels[subject].name)
    }

    /// The first thing that sets it apart from `wanted`.
    pub(super) fn difference(&self, wanted: &Self) -> Option<String> {
        let mut aspects = self.aspects().into_iter().zip(wanted.aspects());
        if let Some(((aspect, found), (_, wanted))) = aspects.find(|(a, b)| a != b) {
            Some(format!("{aspect} `{found}`, not `{wanted}`"))
        } else if self.platform_toml != wanted.platform_toml {
            Some(format!("platform `{}` had other fields", self.platform))
        } else if self.alternatives_toml != wanted.alternatives_toml {
            Some("one of its platforms had other fields".into())
        } else {
            let differs = self.kernels != wanted.kernels;
            differs.then(|| "its kernels had other code or arguments".into())
        }
    }

    fn aspects(&self) -> [(&'static str, String); 5] {
        let axes: Vec<_> = self.vary.iter().map(Axis::to_string).collect();
        let describe = |it: &Subject| format!("{} ({})", it.name, it.details);
        let subjects: Vec<_> = self.kernels.iter().map(describe).collect();
        [
            ("it was measured by release", self.release.clone()),
            ("its platform is", self.platform.clone()),
            ("it sets", self.set.join(" ")),
            ("it varies", axes.join(" ")),
            ("it runs", subjects.join(", ")),
        ]
    }
}

impl Space {
    /// A name for the folder of a sweep that is given none. The same sweep gets it again, and another
    /// does not. It is unstable.
    #[doc(hidden)]
    pub fn folder_for(&self, subjects: &[Subject]) -> PathBuf {
        let plan = Plan::new(self, subjects.to_vec()).ok();
        let hash = Sha256::digest(serde_json::to_vec(&plan).unwrap_or_default());
        let name = subjects.first().map_or("", |it| &it.name);
        let name: String = name
            .chars()
            .filter(|&c| c.is_ascii_alphanumeric() || "-_".contains(c))
            .take(40)
            .collect();
        format!("sweep-{name}-{:.8}", format!("{hash:x}")).into()
    }
}

/// One of several parts of a sweep, written `I/N` with `I` from 1 to `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) number: usize,
    pub(super) count: usize,
}

impl Shard {
    /// All of a sweep.
    pub const WHOLE: Self = Self {
        number: 1,
        count: 1,
    };

    /// Shards take turns, as neighbouring runs cost about the same.
    pub(super) fn runs(self, total: usize) -> impl Iterator<Item = usize> {
        (self.number - 1..total).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(number, count): (&str, &str)| {
            let number = number.trim().parse().ok()?;
            let count = count.trim().parse().ok()?;
            (1..=count)
                .contains(&number)
                .then_some(Self { number, count })
        };
        let shard = text.split_once('/').and_then(parse);
        shard.ok_or("write it as I/N, with I from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}

#[test]
fn shards_share_out_every_run_once() {
    for (total, count) in [(1, 1), (10, 3), (2, 5), (12, 4)] {
        let shard = |number| format!("{number}/{count}").parse::<Shard>().unwrap();
        let mut runs: Vec<_> = (1..=count).flat_map(|it| shard(it).runs(total)).collect();
        runs.sort_unstable();
        assert_eq!(runs, Vec::from_iter(0..total));
    }
    for wrong in ["0/4", "5/4", "1/0", "1", "/", "-1/4"] {
        assert!(wrong.parse::<Shard>().is_err(), "{wrong}");
    }
}
