//! What can run an exported image.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use hsa_runtime::{Export, Mode, Platform};

pub(crate) enum Judge {
    Model(Mode),
    /// The path of a Verilator model of upstream's testbench.
    Rtl(PathBuf),
    /// The path of upstream's C emulator.
    Emulator(PathBuf),
}

pub(crate) struct Run {
    pub(crate) buffers: Vec<Vec<u8>>,
    /// As the image has counted them.
    pub(crate) kernel_cycles: u32,
    /// From reset to the end, if the judge counts them.
    pub(crate) cycles: Option<u64>,
}

impl Judge {
    pub(crate) fn run(&self, export: &Export, platform: &Platform) -> Result<Run> {
        let start = export.cycles_address;
        let ends = export.buffers.iter().map(|it| it.address + it.bytes);
        let length = ends.fold(start + 4, u32::max).next_multiple_of(4) - start;
        let folder = tempfile::tempdir()?;
        let [image, dump] = ["image.hex", "dump.bin"].map(|name| folder.path().join(name));
        fs::write(&image, export.image.to_hex()?)?;

        let (memory, cycles) = match self {
            Self::Model(mode) => {
                let mut machine = platform.bare_machine(*mode)?;
                machine.load(&export.image)?;
                let summary = machine.run(&mut io::sink(), u64::MAX)?;
                (machine.read_memory(start, length)?, summary.cycles)
            }
            Self::Rtl(path) => {
                let arguments = [
                    format!("+bin={}", image.display()),
                    format!("+memdumpbase={start:x}"),
                    format!("+memdumplen={length:x}"),
                    format!("+memdumpfile={}", dump.display()),
                ];
                let output = output_of(path, &arguments, folder.path())?;
                let rest = output.split_once("ran for").map(|(_, rest)| rest);
                let cycles = rest.and_then(|rest| rest.split_whitespace().next());
                let cycles = cycles.with_context(|| format!("the RTL gave no cycles: {output}"))?;
                (fs::read(&dump)?, Some(cycles.parse()?))
            }
            Self::Emulator(path) => {
                let arguments = [
                    // With several cores, it loses atomic updates.
                    format!("-t{}", platform.nyuzi[0].cores * platform.nyuzi[0].threads),
                    format!("-d{},{start:#x},{length:#x}", dump.display()),
                    image.display().to_string(),
                ];
                output_of(path, &arguments, folder.path())?;
                (fs::read(&dump)?, None)
            }
        };
        let at = |address: u32, bytes: u32| &memory[(address - start) as usize..][..bytes as usize];
        let buffers = export.buffers.iter();
        Ok(Run {
            buffers: buffers
                .map(|it| at(it.address, it.bytes).to_vec())
                .collect(),
            kernel_cycles: bytemuck::pod_read_unaligned(at(start, 4)),
            cycles,
        })
    }
}

fn output_of(program: &Path, arguments: &[String], folder: &Path) -> Result<String> {
    let mut command = Command::new(program.canonicalize()?);
    let output = command.args(arguments).current_dir(folder).output()?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(
        output.status.success(),
        "{} failed: {text}",
        program.display()
    );
    Ok(text)
}
