//! Reads commands from a terminal or a script, and writes the answers to standard output.

use std::io::{BufRead, IsTerminal, Read, Write};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

const PROMPT: &str = "(nyuzi) ";
/// A longer line of a script is no command.
const MAX_LINE_BYTES: u64 = 1 << 16;

#[derive(Default)]
pub(crate) struct Console {
    editor: Option<DefaultEditor>,
    /// What an empty line repeats in a terminal.
    repeated: String,
}

/// Writes a line. Names and lines of the source must not steer the terminal.
pub(crate) fn say(text: &str) {
    let is_unsafe = |it: char| it.is_control() && it != '\n' && it != '\t';
    let mut output = std::io::stdout().lock();
    _ = writeln!(output, "{}", text.replace(is_unsafe, " ")).and_then(|()| output.flush());
}

impl Console {
    /// The next command, or nothing at the end of a script. In a terminal, Ctrl-D is `quit`.
    pub(crate) fn read(&mut self) -> Option<String> {
        let line = if std::io::stdin().is_terminal() {
            self.edit()?
        } else {
            read_from_script()?
        };
        Some(line.trim_start_matches('\u{feff}').trim().to_owned())
    }

    fn edit(&mut self) -> Option<String> {
        if self.editor.is_none() {
            self.editor = Some(DefaultEditor::new().ok()?);
        }
        let editor = self.editor.as_mut()?;
        match editor.readline(PROMPT) {
            Ok(line) if line.trim().is_empty() => Some(self.repeated.clone()),
            Ok(line) => {
                _ = editor.add_history_entry(&line);
                self.repeated.clear();
                Some(line)
            }
            Err(ReadlineError::Interrupted) => Some(String::new()),
            Err(ReadlineError::Eof) => Some("quit".into()),
            Err(_) => None,
        }
    }

    /// Has an empty line stand for this command, until another is typed.
    pub(crate) fn repeat(&mut self, command: &str) {
        command.clone_into(&mut self.repeated);
    }
}

fn read_from_script() -> Option<String> {
    let mut input = std::io::stdin().lock();
    let mut line = Vec::new();
    let count = (&mut input)
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)
        .ok()?;
    if count as u64 == MAX_LINE_BYTES || line.contains(&0) {
        say("The input is no script in UTF-8, so the kernels run on without it.");
        return None;
    }
    (count > 0).then(|| String::from_utf8_lossy(&line).into_owned())
}
