//! Platforms: the accelerators, bus and memory of a system, as TOML.

mod fpga;
mod hardware;
mod overrides;
mod price;
mod stream;
mod unit;
mod upstream;
mod validate;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use nyuzi_isa::Fpu;
use serde::{Deserialize, Serialize};

pub use fpga::Fpga;
pub use hardware::{AddressMapping, Bus, IoBus, Memory, MemoryModel, Nyuzi};
#[doc(hidden)]
pub use price::Size;
pub use stream::{Histogram, TrafficGenerator};
pub use unit::Unit;

/// The version of the file format.
const VERSION: u32 = 1;

const MAX_FILE_BYTES: u64 = 1 << 20;

macro_rules! presets {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../platforms/", $name, ".toml")))),*]
    };
}

const PRESETS: [(&str, &str); 13] = presets![
    "default",
    "ultrazed-1",
    "ultrazed-2",
    "sidewinder-4",
    "sidewinder-8",
    "testbench-1",
    "testbench-2",
    "testbench-4",
    "7v3",
    "ku3",
    "ku115",
    "hbm",
    "ddr4"
];

/// The `default` preset, whose values stand in for those that a file leaves out.
static DEFAULT: LazyLock<toml::Table> = LazyLock::new(|| {
    let _floats = host::DefaultFloats::enter();
    PRESETS[0].1.parse().expect("the default preset is TOML")
});

/// The description of a system.
///
/// ```
/// use hsa_runtime::Platform;
///
/// let platform = Platform::load("sidewinder-4")?.with_overrides(["cores=2", "fpu=ieee"])?;
/// assert_eq!(platform.nyuzi[0].cores, 2);
/// # Ok::<(), hsa_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Platform {
    version: u32,
    /// Its name; by default that of its file.
    pub name: String,
    /// A line about it.
    pub description: String,
    /// Its Nyuzi accelerators.
    pub nyuzi: Vec<Nyuzi>,
    /// What each of their cores has beside the stock instructions.
    #[serde(rename = "unit", default, skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<Unit>,
    /// Its streaming histogram cores.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub histogram: Vec<Histogram>,
    /// Its traffic generators.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traffic: Vec<TrafficGenerator>,
    /// The bus that they share.
    pub bus: Bus,
    /// The memory behind that bus.
    pub memory: Memory,
}

/// Why a platform was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlatformError {
    /// The name is neither a preset's nor a file's.
    #[error("`{0}` is neither a platform file nor a preset ({names})", names = preset_list())]
    Unknown(String),
    /// The file could not be read or understood.
    #[error("platform {file}: {reason}")]
    File {
        /// The file's name.
        file: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A `KEY=VALUE` override is wrong.
    #[error("cannot set `{setting}`: {reason}")]
    Override {
        /// The override.
        setting: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The hardware cannot be built so.
    #[error("platform {name} cannot be built: {reason}")]
    Impossible {
        /// The platform's name.
        name: String,
        /// The rule that it breaks.
        reason: String,
    },
}

fn preset_list() -> String {
    Platform::preset_names().collect::<Vec<_>>().join(", ")
}

pub(crate) fn fpu_name(fpu: Fpu) -> String {
    format!("{fpu:?}").to_lowercase()
}

impl Platform {
    /// The names of the built-in platforms.
    pub fn preset_names() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|(name, _)| *name)
    }

    /// The built-in platform with this name.
    pub fn preset(name: &str) -> Result<Self, PlatformError> {
        let preset = PRESETS.iter().find(|(preset, _)| *preset == name);
        let (_, text) = preset.ok_or_else(|| PlatformError::Unknown(name.into()))?;
        Self::from_toml(name, text)
    }

    /// The preset with this name, or else the file at this path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, PlatformError> {
        let path = name_or_path.as_ref();
        let name = path.to_string_lossy();
        if Self::preset_names().any(|preset| preset == name) {
            return Self::preset(&name);
        }
        match read_text(path) {
            Ok(text) => Self::from_toml(&name, &text),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Err(PlatformError::Unknown(name.into()))
            }
            Err(error) => Err(PlatformError::File {
                file: name.into(),
                reason: error.to_string(),
            }),
        }
    }

    /// The platform that `NYUZI_HSA_PLATFORM` names, or the default if that is unset or empty.
    pub fn from_env() -> Result<Self, PlatformError> {
        match std::env::var_os("NYUZI_HSA_PLATFORM") {
            Some(name) if !name.is_empty() => Self::load(name),
            _ => Ok(Self::default()),
        }
    }

    /// Reads a platform's text. What it leaves out is as in the `default` preset.
    pub fn from_toml(file_name: &str, text: &str) -> Result<Self, PlatformError> {
        let stem = Path::new(file_name).file_stem().unwrap_or_default();
        let platform = parse(&stem.to_string_lossy(), text).map_err(|reason| {
            let file = file_name.into();
            PlatformError::File { file, reason }
        })?;
        platform.validate()?;
        Ok(platform)
    }

    /// Its text, with every field.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a platform has only tables, strings and numbers")
    }

    /// One entry for each Nyuzi accelerator, with those that have a `count` repeated.
    pub fn accelerators(&self) -> impl Iterator<Item = &Nyuzi> {
        (self.nyuzi.iter()).flat_map(|entry| std::iter::repeat_n(entry, entry.count as usize))
    }
}

impl Default for Platform {
    fn default() -> Self {
        from_table(DEFAULT.clone()).expect("the default preset has every field")
    }
}

pub(crate) fn read_text(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(std::io::Error::other("the file is larger than 1 MiB"));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(std::io::Error::other(
            "the file is UTF-16; save it as UTF-8",
        ));
    }
    // Comments in another encoding do no harm.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse(name: &str, text: &str) -> Result<Platform, String> {
    let _floats = host::DefaultFloats::enter();
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut table =
        (text.parse::<toml::Table>()).map_err(|error| error.to_string().trim_end().to_owned())?;
    match table.get("version") {
        Some(version) if *version == VERSION.into() => {}
        Some(other) => {
            return Err(format!(
                "it has version {other}, and only {VERSION} is known"
            ));
        }
        None => return Err(format!("it must begin with `version = {VERSION}`")),
    }
    table.entry("name").or_insert(name.into());
    table.entry("description").or_insert("".into());
    for key in ["nyuzi", "unit", "histogram", "traffic"] {
        // `[nyuzi]` means the same as one `[[nyuzi]]`.
        if let Some(value) = table.get_mut(key).filter(|value| value.is_table()) {
            *value = vec![value.clone()].into();
        }
    }
    if let Some(memory) = table.get_mut("memory").and_then(toml::Value::as_table_mut)
        && let Some(like) = memory.remove("like")
    {
        let name = like.as_str().ok_or("`like` takes the name of a preset")?;
        let original = toml::Table::try_from(memory_of(name)?);
        fill_in(memory, &original.map_err(|error| error.to_string())?);
    }
    fill_in(&mut table, &DEFAULT);
    from_table(table)
}

fn memory_of(preset: &str) -> Result<Memory, String> {
    let unknown = |_| format!("`{preset}` is none of the presets ({})", preset_list());
    Ok(Platform::preset(preset).map_err(unknown)?.memory)
}

/// Gives `table` the keys that only `defaults` has, at every depth.
fn fill_in(table: &mut toml::Table, defaults: &toml::Table) {
    use toml::Value::{Array, Table};
    for (key, default) in defaults {
        let value = table.entry(key).or_insert_with(|| default.clone());
        match (value, default.get(0).unwrap_or(default)) {
            (Table(inner), Table(defaults)) => fill_in(inner, defaults),
            (Array(entries), Table(defaults)) => {
                let tables = entries.iter_mut().filter_map(toml::Value::as_table_mut);
                tables.for_each(|inner| fill_in(inner, defaults));
            }
            _ => {}
        }
    }
}

fn from_table(table: toml::Table) -> Result<Platform, String> {
    let on_one_line = |error: toml::de::Error| error.to_string().trim_end().replace('\n', " ");
    table.try_into().map_err(on_one_line)
}
