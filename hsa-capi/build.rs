//! Gives the library the soname and the symbol version that HSA programs are linked against.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=exports.map");
    println!("cargo::rustc-check-cfg=cfg(symbol_versions)");
    let link = |argument: &str| println!("cargo::rustc-link-arg-cdylib={argument}");
    link("-Wl,-soname,libhsa-runtime64.so.1");
    // A program may close the library while threads still have its storage to drop.
    link("-Wl,-z,nodelete");
    // GNU ld refuses a named version beside rustc's own list of exports, but LLD takes both.
    let Some(linker) = bundled_lld() else {
        return println!("cargo::warning=this Rust has no LLD, so symbols will have no version");
    };
    link(&format!("-B{}", linker.display()));
    link("-fuse-ld=lld");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("exports.map");
    link("-Xlinker");
    link(&format!("--version-script={}", script.display()));
    println!("cargo::rustc-cfg=symbol_versions");
}

/// The folder in which Rust keeps its own LLD under the name that a C compiler looks for.
fn bundled_lld() -> Option<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    let printed = rustc.args(["--print", "sysroot"]).output().ok()?.stdout;
    let sysroot = String::from_utf8(printed).ok()?;
    let host = env::var("HOST").ok()?;
    let folder = Path::new(sysroot.trim()).join(format!("lib/rustlib/{host}/bin/gcc-ld"));
    folder.is_dir().then_some(folder)
}
