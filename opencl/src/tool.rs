//! Runs the system's `clang` and `llvm-spirv`, and keeps their messages fit to read.

use std::fs;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use crate::Error;
use crate::error::shortened;

/// Later lines are only counted.
const MAX_LINES: usize = 60;

/// With one of these, LLVM's programs begin what only their own developers can use.
const CRASH_REPORTS: [&str; 3] = ["PLEASE submit a bug report", "PLEASE ATTACH", "Stack dump"];

/// `SIGHUP`, `SIGINT`, `SIGQUIT`, `SIGKILL` and `SIGTERM`, which are no fault of a program's own.
const INTERRUPTIONS: [i32; 5] = [1, 2, 3, 9, 15];

/// Runs a program to its end, and gives all that it has printed. Its status is lost if the host
/// program ignores `SIGCHLD`, or collects all its children itself.
pub(crate) fn output(command: &mut Command) -> io::Result<(String, Option<ExitStatus>)> {
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null());
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn();
    // The command holds the pipe open until it is given other streams.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = child?;
    let mut printed = Vec::new();
    let read = reader.read_to_end(&mut printed);
    let status = child.wait().ok();
    read?;
    Ok((String::from_utf8_lossy(&printed).into_owned(), status))
}

/// Runs a step of compiling `file_name`, which makes `product`. Its warnings go to the log, and
/// are returned.
pub(crate) fn run(command: &mut Command, product: &Path, file_name: &str) -> Result<String, Error> {
    // An earlier attempt may have left one.
    _ = fs::remove_file(product);
    command.arg("-o").arg(product);
    log::debug!("running {command:?}");
    let name = command.get_program().display().to_string();
    let (printed, status) = output(command).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::MissingTool(name.clone()),
        _ => Error::Tool(format!("cannot run {name}: {error}")),
    })?;
    let messages = readable(&printed);
    if status.map_or_else(|| product.exists(), |it| it.success()) {
        if !messages.is_empty() {
            log::warn!("{messages}");
        }
        return Ok(messages);
    }
    let signal = status.and_then(|it| it.signal());
    if signal.is_some_and(|it| INTERRUPTIONS.contains(&it)) {
        return Err(Error::Interrupted(name));
    }
    let has_crashed = signal.is_some() || CRASH_REPORTS.iter().any(|it| printed.contains(it));
    let mut failure = format!("{name} cannot compile {file_name}");
    if let Some(status) = status.filter(|_| has_crashed) {
        failure += &format!(", and has crashed ({status})");
    }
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
