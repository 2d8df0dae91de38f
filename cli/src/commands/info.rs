//! `nyuzi-hsa info`

use anyhow::Result;
use clap::Args;
use hsa_runtime::{Agent, Platform};
use serde_json::{Map, Value, json};

use crate::options::SystemOptions;
use crate::report;

#[derive(Args)]
pub(crate) struct Info {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print only the platform, as a file to edit and give to --platform
    #[arg(long, conflicts_with = "json")]
    toml: bool,
    #[command(flatten)]
    system: SystemOptions,
}

impl Info {
    pub(crate) fn execute(self) -> Result<()> {
        let runtime = self.system.start()?;
        let platform = runtime.platform();
        let mode = runtime.mode();
        if self.toml {
            return report::print(&platform.to_toml());
        }
        if self.json {
            let agents: Vec<_> = runtime
                .agents()
                .iter()
                .map(agent_json)
                .collect::<Result<_>>()?;
            let fields = json!({ "agents": agents, "upstream": upstream_json(platform) });
            return report::print_json(platform, mode, fields);
        }
        let agents: String = runtime
            .agents()
            .iter()
            .map(agent_text)
            .collect::<Result<_>>()?;
        let name = &platform.name;
        let toml = platform.to_toml();
        let toml: String = toml.lines().map(indented).collect();
        let upstream = upstream_text(platform);
        report::print(&format!(
            "{agents}Platform {name}, {mode} mode\n{toml}\n{upstream}"
        ))
    }
}

fn upstream_json(platform: &Platform) -> Value {
    let values = platform.upstream_configuration();
    let values = values.map(|(name, value)| (name.to_owned(), value.into()));
    let beyond = platform.settings_beyond_upstream().into_iter();
    let beyond = beyond.map(|(setting, reason)| json!({ "setting": setting, "reason": reason }));
    json!({ "configuration": Map::from_iter(values), "cannot_build": Vec::from_iter(beyond) })
}

fn upstream_text(platform: &Platform) -> String {
    let mut text = "Upstream's hardware/core/config.svh\n".to_owned();
    for (name, value) in platform.upstream_configuration() {
        text += &format!("  `define {name} {value}\n");
    }
    let beyond = platform.settings_beyond_upstream();
    if !beyond.is_empty() {
        text += "Upstream cannot build\n";
    }
    let rows = beyond.into_iter();
    let rows = rows.map(|(setting, reason)| vec![format!("  {setting}"), reason.into()]);
    text + &report::table(&Vec::from_iter(rows), 2)
}

fn indented(line: &str) -> String {
    format!("  {line}").trim_end().to_owned() + "\n"
}

/// Each limit with its JSON key and its description.
fn limits(agent: &Agent) -> [(&str, &str, u32); 5] {
    let limits = agent.limits();
    [
        (
            "wavefront_items",
            "work-items in a wavefront",
            limits.wavefront_items,
        ),
        (
            "group_items",
            "work-items in a work-group",
            limits.group_items,
        ),
        (
            "group_bytes",
            "group bytes of a work-group",
            limits.group_bytes,
        ),
        (
            "private_bytes",
            "private bytes of a work-item",
            limits.private_bytes,
        ),
        ("dispatches", "dispatches at once", limits.commands),
    ]
}

/// The signatures of its built-in kernels.
fn builtins(agent: &Agent) -> Result<Vec<String>> {
    let executable = agent.builtin_kernels()?;
    Ok(executable
        .kernels()
        .iter()
        .map(ToString::to_string)
        .collect())
}

fn agent_json(agent: &Agent) -> Result<Value> {
    let limits = limits(agent).map(|(key, _, value)| (key.to_owned(), value.into()));
    Ok(json!({
        "name": agent.name(),
        "nyuzi": agent.nyuzi(),
        "limits": Map::from_iter(limits),
        "builtin_kernels": builtins(agent)?,
    }))
}

fn agent_text(agent: &Agent) -> Result<String> {
    let size = agent
        .nyuzi()
        .map(|nyuzi| [("cores", nyuzi.cores), ("threads in a core", nyuzi.threads)]);
    let limits = limits(agent).map(|(_, description, value)| (description, value));
    let row = |(description, value): (&str, u32)| {
        vec![format!("  {description}"), report::count(value.into())]
    };
    let rows: Vec<_> = size.into_iter().flatten().chain(limits).map(row).collect();
    let kernels: String = builtins(agent)?.iter().map(|it| indented(it)).collect();
    Ok(format!(
        "Agent {}\n{}{kernels}\n",
        agent.name(),
        report::table(&rows, 1)
    ))
}
