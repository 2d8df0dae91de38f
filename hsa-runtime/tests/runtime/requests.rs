//! The log of requests.

use std::fs;

use hsa_runtime::{Request, RequestLog};
use tempfile::NamedTempFile;

use crate::support::assert_refused;

const LINE: &str = r#"{"application":"dft","size":64,"seconds":0.5,"offloaded":false}"#;

fn file_of(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    file
}

#[test]
fn a_log_that_was_cut_off_anywhere_is_read_and_continued() {
    let mut request = Request::new("a \"name\"\nwith ü", &[3, 4], 1.25e-7, true);
    request.at = Some(-12.5);
    let file = file_of("");
    let log = RequestLog::open(&file).unwrap();
    (0..2).for_each(|_| log.record(&request).unwrap());
    let whole = fs::read(&file).unwrap();
    for length in 0..=whole.len() {
        let (file, count) = (file_of(&whole[..length]), (length + 1) / (whole.len() / 2));
        let read = || RequestLog::read(&file).unwrap();
        assert_eq!(read(), vec![request.clone(); count], "{length}");
        RequestLog::open(&file).unwrap().record(&request).unwrap();
        assert_eq!(read(), vec![request.clone(); count + 1], "{length}");
    }
}

#[test]
fn blank_lines_and_windows_text_are_read() {
    let file = file_of(format!("\u{feff}{LINE}\r\n\r\n  \n{LINE}\r\n\n"));
    let requests = RequestLog::read(&file).unwrap();
    assert_eq!(requests.len(), 2);
    assert_eq!((&requests[1].size[..], requests[1].at), (&[64][..], None));
}

#[test]
fn a_bad_line_is_reported_by_number_and_left_alone() {
    for (line, cause) in [
        (format!("{}\n", &LINE[..20]), "invalid JSON"),
        ("words".into(), "invalid JSON"),
        ("[1]".into(), "it is not a JSON object"),
        (LINE.replace("0.5", "-1"), "`seconds` must be"),
        (LINE.replace("64", "6.4"), "size: expected a whole number"),
        (LINE.replace("0.5", "[]"), "seconds: invalid type"),
        (LINE.replace("offloaded", "x"), "missing field `offloaded`"),
        (LINE.replace('{', r#"{"version":2,"#), "it has version 2"),
        ("{".repeat(100_000), "it is longer than 64 KiB"),
    ] {
        let contents = format!("{LINE}\n\n{line}");
        let (file, expected) = (file_of(&contents), format!("line 3: {cause}"));
        assert_refused(RequestLog::read(&file), &expected);
        assert_refused(RequestLog::open(&file), &expected);
        assert_eq!(fs::read_to_string(&file).unwrap(), contents);
    }
    let log = RequestLog::open(file_of("")).unwrap();
    assert_refused(
        log.record(&Request::new("", &[1], f64::NAN, true)),
        "from 0",
    );
}
