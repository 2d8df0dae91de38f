//! Compares this crate with the reference assembler, `HSAILasm`.

use std::error::Error;
use std::fs;
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn run(action: &str, input: &[u8]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (from, to) = (folder.path().join("input"), folder.path().join("output"));
    fs::write(&from, input)?;
    let mut command = Command::new("HSAILasm");
    let output = command.arg(action).arg(&from).arg("-o").arg(&to).output();
    let output = output.map_err(|error| format!("cannot run HSAILasm: {error}"))?;
    if !output.status.success() {
        let said = [output.stdout, output.stderr].concat();
        return Err(format!("HSAILasm {action}: {}", String::from_utf8_lossy(&said)).into());
    }
    Ok(fs::read(to)?)
}

fn disassemble(brig: &[u8]) -> Result<String> {
    Ok(String::from_utf8_lossy(&run("-disassemble", brig)?).into_owned())
}

/// Checks that parser, writer, reader and printer each keep all that `HSAILasm` sees in `source`.
pub(crate) fn compare(name: &str, source: &[u8]) -> Result<()> {
    let theirs = run("-assemble", source)?;
    let expected = disassemble(&theirs)?;
    let read = hsail::read_brig(&theirs)?;
    let routes = [
        ("parsed and written", hsail::parse(name, source)?.to_brig()),
        ("read and written", read.to_brig()),
        (
            "read and printed",
            run("-assemble", read.to_string().as_bytes())?,
        ),
    ];
    for (route, brig) in routes {
        let found = disassemble(&brig)?;
        if found != expected {
            let lines = found
                .lines()
                .zip(expected.lines())
                .find(|(ours, theirs)| ours != theirs);
            return Err(format!("{route}: our line and theirs are {lines:?}").into());
        }
    }
    Ok(())
}
