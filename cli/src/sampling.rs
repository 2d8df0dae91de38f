//! The options that time only a part of a long program.

use std::num::NonZeroU32;

use capi_support::startup;
use clap::Args;
use hsa_runtime::profiling::Times;

#[derive(Args)]
#[command(next_help_heading = "Long programs")]
pub(crate) struct SamplingOptions {
    /// Time only the first dispatches of each kernel and grid, 3 by default, and estimate the others
    #[arg(long, value_name = "COUNT", num_args = 0..=1, require_equals = true, default_missing_value = "3")]
    sample: Option<NonZeroU32>,
    /// Time only these kernels, and guess the others' time from their instructions
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    time_kernel: Vec<String>,
}

impl SamplingOptions {
    /// The variables by which a program's libraries get these options, or else inherit them.
    pub(crate) fn variables(&self) -> Vec<(&'static str, String)> {
        let count = self.sample.map(|count| count.to_string());
        let kernels = (!self.time_kernel.is_empty()).then(|| self.time_kernel.join(","));
        let given = [
            ("NYUZI_HSA_SAMPLE", count),
            ("NYUZI_HSA_TIMED_KERNELS", kernels),
        ];
        let or_inherited = |(name, value): (&'static str, Option<String>)| {
            Some((name, value.or_else(|| startup::variable(name))?))
        };
        given.into_iter().filter_map(or_inherited).collect()
    }

    /// A complaint about a chosen kernel that the program has not run.
    pub(crate) fn missing_kernel(&self, times: &Times) -> Option<String> {
        let mut names = self
            .time_kernel
            .iter()
            .map(|it| it.trim().trim_start_matches('&'));
        let name = names.find(|name| !times.has_kernel(name))?;
        Some(format!(
            "--time-kernel names `{name}`, but the program ran no such kernel"
        ))
    }
}
