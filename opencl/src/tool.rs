//! Runs the system's `clang` and `llvm-spirv`, and keeps their messages fit to read.

use std::io;
use std::process::{Command, Stdio};

use crate::Error;
use crate::error::shortened;

/// Later lines are only counted.
const MAX_LINES: usize = 60;

/// With one of these, LLVM's programs begin what only their own developers can use.
const CRASH_REPORTS: [&str; 3] = ["PLEASE submit a bug report", "PLEASE ATTACH", "Stack dump"];

/// Runs a step of compiling `file_name`. Its warnings go to the log, and are returned.
pub(crate) fn run(command: &mut Command, file_name: &str) -> Result<String, Error> {
    log::debug!("running {command:?}");
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::MissingTool(name.clone()),
        _ => Error::Tool(format!("cannot run {name}: {error}")),
    })?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let has_crashed =
        output.status.code().is_none() || CRASH_REPORTS.iter().any(|it| messages.contains(it));
    let messages = readable(&messages);
    if output.status.success() {
        if !messages.is_empty() {
            log::warn!("{messages}");
        }
        return Ok(messages);
    }
    let failure = if has_crashed {
        format!(
            "{name} cannot compile {file_name}, and has crashed ({})",
            output.status
        )
    } else {
        format!("{name} cannot compile {file_name}")
    };
    Err(Error::Tool(match messages.as_str() {
        "" => failure,
        _ => format!("{failure}:\n{messages}"),
    }))
}

/// Without a stack dump, and cut down to what fits a screen or two.
fn readable(messages: &str) -> String {
    let is_for_users = |line: &&str| !CRASH_REPORTS.iter().any(|start| line.starts_with(start));
    let lines = Vec::from_iter(messages.trim_end().lines().take_while(is_for_users));
    // Warnings must not crowd out the reason for a failure.
    let first_error = lines.iter().position(|line| line.contains("error: "));
    let start = first_error.filter(|&at| at + 3 > MAX_LINES).unwrap_or(0);
    let shown = lines[start..].iter().take(MAX_LINES);
    let mut kept = Vec::from_iter(shown.map(|line| shortened(line)));
    if kept.len() < lines.len() {
        kept.push(format!("[and {} more lines]", lines.len() - kept.len()));
    }
    kept.join("\n")
}
