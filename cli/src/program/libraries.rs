//! Has a program find this project's OpenCL and HSA libraries.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

const OPENCL_LIBRARY: &str = "libnyuzi_opencl.so";
const HSA_SONAME: &str = "libhsa-runtime64.so.1";
/// What Cargo calls that library before it is installed.
const HSA_BUILT: &str = "libhsa_runtime64.so";

/// Looks beside the tool, where Cargo builds libraries, and in the `lib` of its prefix.
fn find_library(names: &[&str]) -> Result<PathBuf> {
    let tool = env::current_exe().context("cannot tell where this tool is")?;
    let folders = ["deps", "", "../lib"].map(|it| tool.with_file_name(it));
    let mut paths = (folders.iter()).flat_map(|it| names.iter().map(|name| it.join(name)));
    let found = paths.find(|it| it.is_file());
    found.with_context(|| format!("{} is not installed; {}", names[0], how_to_install(&tool)))
}

/// `cargo install` brings only the tool, but it keeps the source that it has built that from.
fn how_to_install(tool: &Path) -> String {
    let quoted = |path: &Path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
    let prefix = quoted(tool.ancestors().nth(2).unwrap_or(tool));
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("install");
    if script.is_file() {
        format!("run: {} {prefix}", quoted(&script))
    } else {
        format!("in nyuzi-hsa's source folder, run: ./install {prefix}")
    }
}

/// Has the OpenCL loader and the dynamic linker find the libraries through `folder`.
pub(super) fn offer(command: &mut Command, folder: &Path) -> Result<()> {
    let mut icd = find_library(&[OPENCL_LIBRARY])?.into_os_string();
    icd.push("\n");
    fs::write(folder.join("nyuzi.icd"), icd.as_encoded_bytes())?;
    // Some loaders take only a folder, and only with a slash at its end.
    command.env("OCL_ICD_VENDORS", folder.join(""));
    command.env_remove("OCL_ICD_FILENAMES");

    let hsa = find_library(&[HSA_SONAME, HSA_BUILT])?;
    for name in [HSA_SONAME, "libhsa-runtime64.so"] {
        symlink(&hsa, folder.join(name))?;
    }
    let inherited = env::var_os("LD_LIBRARY_PATH").filter(|it| !it.is_empty());
    let inherited = inherited.iter().flat_map(env::split_paths);
    let folders = [folder.to_owned()].into_iter().chain(inherited);
    command.env("LD_LIBRARY_PATH", env::join_paths(folders)?);
    Ok(())
}
