//! Finds a `clang` and an `llvm-spirv` of one version of LLVM.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::tool;

/// The versions that are looked for, in this order. Those after 19 are not tested.
const VERSIONS: [u32; 8] = [15, 19, 18, 17, 16, 20, 21, 22];

/// The oldest that works. Its `llvm-spirv` is the last that needs typed pointers.
const OLDEST: u32 = 15;

const CLANG: &str = "clang";
const LLVM_SPIRV: &str = "llvm-spirv";

/// The two programs, which need not exist: running one then tells the user what to install.
#[derive(Clone, Debug)]
pub(crate) struct Toolchain {
    clang: PathBuf,
    llvm_spirv: PathBuf,
    clang_version: u32,
}

impl Toolchain {
    /// Takes the programs that the variables name, and looks in `PATH` for the others.
    pub(crate) fn find() -> Self {
        let clang = named_by("NYUZI_HSA_CLANG");
        let llvm_spirv = named_by("NYUZI_HSA_LLVM_SPIRV");
        let version = match clang.as_ref().or(llvm_spirv.as_ref()) {
            Some(program) => version_of(program),
            None => installed_version(),
        };
        let version = version.unwrap_or(OLDEST);
        let usual = |name| installed(name, version).unwrap_or_else(|| numbered(name, version));
        Self {
            clang: clang.unwrap_or_else(|| usual(CLANG)),
            llvm_spirv: llvm_spirv.unwrap_or_else(|| usual(LLVM_SPIRV)),
            clang_version: version,
        }
    }

    pub(crate) fn clang(&self) -> Command {
        let mut clang = command(&self.clang);
        clang.args(["--target=spir64", "-emit-llvm"]);
        clang.args(["-fno-discard-value-names", "-fno-crash-diagnostics"]);
        if self.clang_version == OLDEST {
            clang.args(["-Xclang", "-no-opaque-pointers"]);
        }
        clang
    }

    pub(crate) fn llvm_spirv(&self) -> Command {
        command(&self.llvm_spirv)
    }

    /// Text that changes when either program is replaced.
    pub(crate) fn identity(&self) -> String {
        let identify = |program: &Path| {
            let path = locate(program)?;
            let file = fs::metadata(&path).ok()?;
            Some((path, file.len(), file.modified().ok()))
        };
        format!("{:?}", [identify(&self.clang), identify(&self.llvm_spirv)])
    }
}

fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    // To name the frames of a stack dump takes long, and nobody will see them.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    command
}

fn named_by(variable: &str) -> Option<PathBuf> {
    let name = env::var_os(variable).filter(|name| !name.is_empty());
    name.map(PathBuf::from)
}

fn numbered(name: &str, version: u32) -> PathBuf {
    format!("{name}-{version}").into()
}

/// The file that running `program` would run.
fn locate(program: &Path) -> Option<PathBuf> {
    which::which(program).ok()
}

/// The first version of which both programs are there.
fn installed_version() -> Option<u32> {
    let names = [CLANG, LLVM_SPIRV];
    let has_numbered_pair = |&version: &u32| {
        let is_there = |name: &&str| locate(&numbered(name, version)).is_some();
        names.iter().all(is_there)
    };
    let has_pair = |&version: &u32| {
        version >= OLDEST && names.iter().all(|name| installed(name, version).is_some())
    };
    // Numbered names come first, as the others must be run to tell their versions.
    VERSIONS.into_iter().find(has_numbered_pair).or_else(|| {
        let mut versions = names.iter().filter_map(|name| version_of(Path::new(name)));
        versions.find(has_pair)
    })
}

/// The name under which a version of a program is installed, with its number or without.
fn installed(name: &str, version: u32) -> Option<PathBuf> {
    let mut candidates = [numbered(name, version), name.into()].into_iter();
    candidates.find(|it| locate(it).is_some() && version_of(it) == Some(version))
}

/// The major version: from a name such as `clang-19`, or else from what the program says.
fn version_of(program: &Path) -> Option<u32> {
    let name = program.file_name()?.to_string_lossy();
    let suffix = name.rsplit_once('-').map(|(_, suffix)| suffix);
    if let Some(version) = suffix.and_then(|it| it.parse().ok()) {
        return Some(version);
    }
    let (answer, _) = tool::output(command(program).arg("--version")).ok()?;
    let (_, version) = answer.split_once(" version ")?;
    version.split('.').next()?.parse().ok()
}
