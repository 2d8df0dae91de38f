//! Judges this crate by the tests of HSAFoundation/HSAIL-Tools.
//!
//! `cargo run -p hsail --example reference_suite -- CHECKOUT` needs `HSAILasm` and `perl`.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

#[path = "../tests/hsail/reference.rs"]
mod reference;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<ExitCode> {
    let checkout = std::env::args_os()
        .nth(1)
        .ok_or("give the path of a checkout of HSAIL-Tools")?;
    let tests = Path::new(&checkout).join("tests/1.0");
    let all_agree = valid_programs(&tests)?;
    let enough_refused = invalid_programs(&tests.join("syntax_validation"))?;
    Ok(if all_agree && enough_refused {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|it| it == "hsail"));
    paths.sort();
    Ok(paths)
}

fn name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn valid_programs(tests: &Path) -> Result<bool> {
    let paths = [
        sources(tests)?,
        sources(&tests.join("syntax"))?,
        sources(&tests.join("instruction"))?,
    ]
    .concat();

    let mut agreed = 0;
    for path in &paths {
        match reference::compare(&name(path), &fs::read(path)?) {
            Ok(()) => agreed += 1,
            Err(error) => println!("differs: {}: {error}", name(path)),
        }
    }
    println!(
        "valid programs: {agreed} of {} agree with HSAILasm",
        paths.len()
    );
    Ok(agreed == paths.len())
}

fn invalid_programs(suite: &Path) -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let mut generate = Command::new("perl");
    generate
        .arg(suite.join("testgen.pl"))
        .arg(suite.join("hsail_negative_tests.txt"))
        .arg(folder.path());
    if !generate.status()?.success() {
        return Err("testgen.pl failed".into());
    }
    // Counts of refused and of all cases, without and with the image extension.
    let mut counts = [(0, 0); 2];
    for path in sources(folder.path())? {
        let source = fs::read(&path)?;
        let (refused, all) =
            &mut counts[usize::from(String::from_utf8_lossy(&source).contains("\"IMAGE\""))];
        *all += 1;
        match hsail::parse(&name(&path), &source) {
            Ok(_) => println!("accepted: {}", name(&path)),
            Err(error) => *refused += usize::from(!error.to_string().is_empty()),
        }
    }
    for (group, (refused, all)) in ["without", "with"].iter().zip(counts) {
        let share = 100.0 * refused as f64 / all as f64;
        println!(
            "invalid programs {group} the image extension: {refused} of {all} refused ({share:.2}%)"
        );
    }
    Ok(counts[0].0 * 100 >= counts[0].1 * 99)
}
