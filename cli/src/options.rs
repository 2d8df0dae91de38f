//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use capi_support::startup;
use clap::Args;
use hsa_runtime::platform::Fpga;
use hsa_runtime::{Instruments, Mode, Platform, Runtime, RuntimeBuilder};

#[derive(Args)]
#[command(next_help_heading = "System")]
pub(crate) struct PlatformOptions {
    #[arg(short, long, value_name = "PRESET|FILE", help = platform_help())]
    platform: Option<PathBuf>,
    /// Change a field of the platform, as in cores=2 or fpu=rtl
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

fn platform_help() -> String {
    let presets = Platform::preset_names().collect::<Vec<_>>().join(", ");
    format!("A platform file, or one of {presets} [env: NYUZI_HSA_PLATFORM]")
}

impl PlatformOptions {
    pub(crate) fn load(&self) -> Result<Platform> {
        self.overridden(self.parts()?.0)
    }

    /// The platform as it is chosen, and the overrides for it.
    pub(crate) fn parts(&self) -> Result<(Platform, &[String])> {
        let chosen = self.platform.as_ref();
        let platform = chosen.map_or_else(Platform::from_env, Platform::load)?;
        let from_env = || std::env::var_os("NYUZI_HSA_PLATFORM").map(PathBuf::from);
        if let Some(name) = chosen.cloned().or_else(from_env)
            && Platform::preset_names().all(|preset| name.as_os_str() != preset)
        {
            crate::files::protect(&name)?;
        }
        Ok((platform, &self.set))
    }

    pub(crate) fn overridden(&self, platform: Platform) -> Result<Platform> {
        Ok(platform.with_overrides(&self.set)?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "System")]
pub(crate) struct SystemOptions {
    #[command(flatten)]
    pub(crate) platform: PlatformOptions,
    /// How to simulate [default: fast] [env: NYUZI_HSA_MODE]
    #[arg(long, value_name = "fast|timed")]
    pub(crate) mode: Option<Mode>,
    /// The most host threads to use [default: one for each processor]
    #[arg(long, value_name = "COUNT")]
    host_threads: Option<NonZeroUsize>,
}

impl SystemOptions {
    pub(crate) fn mode(&self) -> Result<Mode> {
        Ok(self.mode.map_or_else(Mode::from_env, Ok)?)
    }

    pub(crate) fn host_threads(&self) -> usize {
        host_threads(self.host_threads)
    }

    pub(crate) fn start(&self) -> Result<Runtime> {
        Ok(self.start_with(self.platform.load()?, self.mode()?)?)
    }

    pub(crate) fn start_with(
        &self,
        platform: Platform,
        mode: Mode,
    ) -> hsa_runtime::Result<Runtime> {
        self.builder(platform, mode).start()
    }

    pub(crate) fn builder(&self, platform: Platform, mode: Mode) -> RuntimeBuilder {
        Runtime::builder()
            .platform(platform)
            .mode(mode)
            .host_threads(self.host_threads.map_or(0, NonZeroUsize::get))
    }

    /// The mode, which is timed by default if there is to be a profile.
    pub(crate) fn mode_for(&self, instruments: &Instruments) -> Result<Mode> {
        if instruments.needs_timed_mode() {
            Ok(self.mode.unwrap_or(Mode::Timed))
        } else {
            self.mode()
        }
    }

    /// Sets the variables by which a program's libraries get these options.
    pub(crate) fn export(&self, command: &mut Command) -> Result<()> {
        let PlatformOptions { platform, set } = &self.platform;
        if let Some(name) = platform {
            let is_preset = Platform::preset_names().any(|preset| name.as_os_str() == preset);
            // The program may change its folder.
            let name = if is_preset {
                name.clone()
            } else {
                std::path::absolute(name)?
            };
            command.env("NYUZI_HSA_PLATFORM", name);
        }
        if !set.is_empty() {
            let has_comma = set.iter().any(|it| it.contains(','));
            ensure!(!has_comma, "a value of --set cannot have a comma here");
            command.env(startup::OVERRIDES, set.join(","));
        }
        if let Some(mode) = self.mode {
            command.env("NYUZI_HSA_MODE", mode.to_string());
        }
        if let Some(count) = self.host_threads {
            command.env(startup::HOST_THREADS, count.to_string());
        }
        Ok(())
    }

    pub(crate) fn start_watched(&self, instruments: &Instruments) -> Result<Runtime> {
        let builder = self.builder(self.platform.load()?, self.mode_for(instruments)?);
        Ok(builder.instruments(instruments.clone()).start()?)
    }
}

/// What `--board` takes.
pub(crate) const BOARDS: &str = "ultrazed|sidewinder|FILE";

/// A name that is neither a board's nor a file's is bad usage. A bad file is bad input.
pub(crate) fn board(name: &str) -> Result<PathBuf, String> {
    if !Path::new(name).exists() {
        Fpga::load(name)?;
    }
    Ok(name.into())
}

pub(crate) fn load_board(name: Option<&Path>) -> Result<Option<Fpga>> {
    if let Some(file) = name.filter(|it| it.is_file()) {
        crate::files::protect(file)?;
    }
    name.map(Fpga::load).transpose().map_err(anyhow::Error::msg)
}

/// As many as are chosen, or else one for each processor.
pub(crate) fn host_threads(chosen: Option<NonZeroUsize>) -> usize {
    let count = chosen.or(std::thread::available_parallelism().ok());
    count.map_or(1, NonZeroUsize::get)
}

/// A decimal or `0x` number of 32 bits.
pub(crate) fn number(text: &str) -> Result<u32> {
    let number = crate::array::integer(text.trim()).and_then(|number| number.try_into().ok());
    number.with_context(|| format!("`{text}` is not a whole number from 0 to {}", u32::MAX))
}

/// One to three sizes, as in `640,480` or `640x480`.
#[derive(Clone)]
pub(crate) struct Extent(pub(crate) Vec<u32>);

impl FromStr for Extent {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let sizes = sizes(text)?;
        ensure!(sizes.len() <= 3, "there are at most three dimensions");
        Ok(Self(sizes))
    }
}

/// Positive sizes with commas or `x` between them.
pub(crate) fn sizes(text: &str) -> Result<Vec<u32>> {
    let is_hexadecimal = text.starts_with("0x");
    let parts = text.split(|c| c == ',' || c == 'x' && !is_hexadecimal);
    let sizes = parts.map(number).collect::<Result<Vec<_>>>()?;
    ensure!(!sizes.contains(&0), "a size must be at least 1");
    Ok(sizes)
}
