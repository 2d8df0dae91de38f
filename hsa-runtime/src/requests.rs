//! The log of requests that a service has served, as JSON Lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use host::Mutex;
use serde::{Deserialize, Serialize};

/// The version of a line's format.
const VERSION: u32 = 1;

const MAX_LINE_BYTES: u64 = 1 << 16;

/// One use of an application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// The application's name.
    pub application: String,
    /// The size of its data, in the application's own terms.
    #[serde(deserialize_with = "one_or_more")]
    pub size: Vec<u32>,
    /// How long it took.
    pub seconds: f64,
    /// Whether the accelerator that can be replaced served it.
    pub offloaded: bool,
    /// When it arrived, in seconds from any origin that the whole log shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<f64>,
}

impl Request {
    /// A request whose arrival is the present Unix time.
    pub fn new(application: &str, size: &[u32], seconds: f64, offloaded: bool) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        Self {
            application: application.into(),
            size: size.into(),
            seconds,
            offloaded,
            at: now.ok().map(|now| now.as_secs_f64()),
        }
    }

    fn check(&self) -> Result<(), &'static str> {
        if !(0.0..=1e12).contains(&self.seconds) {
            Err("`seconds` must be from 0 to 1e12")
        } else if self.at.is_some_and(|at| !(-1e15..=1e15).contains(&at)) {
            Err("`at` must be from -1e15 to 1e15")
        } else if self.size.is_empty() {
            Err("`size` is empty")
        } else {
            Ok(())
        }
    }
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<u32>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a whole number or a list of them")]
    enum Size {
        One(u32),
        More(Vec<u32>),
    }
    Ok(match Size::deserialize(input)? {
        Size::One(size) => vec![size],
        Size::More(sizes) => sizes,
    })
}

/// Why a log could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// The operating system refused.
    #[error("{}: {error}", path.display())]
    File {
        /// The log.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// A line is no request.
    #[error("{}, line {line}: {reason}", path.display())]
    Line {
        /// The log.
        path: PathBuf,
        /// The line's number, from 1.
        line: u64,
        /// What is wrong with it.
        reason: String,
    },
    /// A request that was to be recorded is impossible.
    #[error("cannot log the request: {0}")]
    Request(&'static str),
}

/// A file of [`Request`]s that is being added to. Threads may share it.
#[derive(Debug)]
pub struct RequestLog {
    path: PathBuf,
    file: Mutex<File>,
}

/// How a log ends.
enum Ending {
    Newline,
    /// A whole request lacks its newline.
    Unterminated,
    /// A part of a request follows so many bytes.
    CutOff(u64),
}

impl RequestLog {
    /// Opens a log to add to it, or makes it. A file that is no log is refused, and a last line
    /// that was cut off is dropped.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, LogError> {
        let path = path.as_ref();
        let mut options = File::options();
        let opened = options.create(true).append(true).open(path);
        let mut file = opened.map_err(failure(path))?;
        if file.metadata().is_ok_and(|it| it.is_file()) {
            let mended = match scan(path, drop)? {
                Ending::Newline => Ok(()),
                Ending::Unterminated => file.write_all(b"\n"),
                Ending::CutOff(whole_bytes) => file.set_len(whole_bytes),
            };
            mended.map_err(failure(path))?;
        }
        let path = path.into();
        let file = Mutex::new(file);
        Ok(Self { path, file })
    }

    /// Adds a line, which is in the file when this returns.
    pub fn record(&self, request: &Request) -> Result<(), LogError> {
        #[derive(Serialize)]
        struct Line<'a> {
            version: u32,
            #[serde(flatten)]
            request: &'a Request,
        }
        request.check().map_err(LogError::Request)?;
        let version = VERSION;
        let mut line = serde_json::to_vec(&Line { version, request })
            .map_err(|error| failure(&self.path)(error.into()))?;
        line.push(b'\n');
        if line.len() as u64 >= MAX_LINE_BYTES {
            return Err(LogError::Request("its line would be longer than 64 KiB"));
        }
        let written = self.file.lock().write_all(&line);
        written.map_err(failure(&self.path))
    }

    /// The requests of a log. Blank lines, unknown fields and a cut-off last line are passed over.
    pub fn read(path: impl AsRef<Path>) -> Result<Vec<Request>, LogError> {
        let mut requests = Vec::new();
        scan(path.as_ref(), |request| requests.push(request))?;
        Ok(requests)
    }
}

fn failure(path: &Path) -> impl Fn(io::Error) -> LogError {
    |error| LogError::File {
        path: path.into(),
        error,
    }
}

fn scan(path: &Path, mut visit: impl FnMut(Request)) -> Result<Ending, LogError> {
    let mut reader = BufReader::new(File::open(path).map_err(failure(path))?);
    let mut bytes = Vec::new();
    let mut offset = 0;
    let mut line = 0;
    let mut ending = Ending::Newline;
    loop {
        bytes.clear();
        let read = (&mut reader)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes);
        let length = read.map_err(failure(path))? as u64;
        if length == 0 {
            return Ok(ending);
        }
        line += 1;
        let bad = |reason| {
            let path = path.into();
            LogError::Line { path, line, reason }
        };
        if line == 1 && matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(bad("it is UTF-16; save it as UTF-8".into()));
        } else if length == MAX_LINE_BYTES {
            return Err(bad("it is longer than 64 KiB".into()));
        }
        let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
        let text = text.trim_ascii();
        let is_last = !bytes.ends_with(b"\n");
        if is_last {
            ending = Ending::Unterminated;
        }
        match serde_json::from_slice(text) {
            _ if text.is_empty() => {}
            Ok(value) => visit(interpret(value).map_err(bad)?),
            Err(error) if is_last && error.is_eof() && text.starts_with(b"{") => {
                return Ok(Ending::CutOff(offset));
            }
            Err(error) => return Err(bad(format!("invalid JSON at column {}", error.column()))),
        }
        offset += length;
    }
}

/// JSON has one kind of number, and some programs write 16 as 16.0.
fn restore_integers(value: &mut serde_json::Value) {
    if let Some(items) = value.as_array_mut() {
        items.iter_mut().for_each(restore_integers);
    } else if let Some(number) = value.as_f64()
        && number == f64::from(number as u32)
    {
        *value = (number as u32).into();
    }
}

fn interpret(mut value: serde_json::Value) -> Result<Request, String> {
    if !value.is_object() {
        return Err("it is not a JSON object".into());
    }
    for field in ["version", "size"] {
        if let Some(field) = value.get_mut(field) {
            restore_integers(field);
        }
    }
    if let Some(other) = value.get("version").filter(|&it| it != VERSION) {
        return Err(format!(
            "it has version {other}, and only {VERSION} is known"
        ));
    }
    let request: Request =
        serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
    request.check()?;
    Ok(request)
}
