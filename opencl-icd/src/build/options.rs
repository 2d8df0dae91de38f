//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`. Only OpenCL's own are
//! taken, since others could make clang write files or load plug-ins.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use crate::device::PLATFORM;

/// Those of the compiler that clang gets as they are.
const PASSED_ON: [&str; 12] = [
    "-w",
    "-Werror",
    "-cl-std=CL1.0",
    "-cl-std=CL1.1",
    "-cl-std=CL1.2",
    "-cl-std=CL3.0",
    "-cl-single-precision-constant",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];

/// Those of the compiler that ask for what is always so, or allow what is never done.
const WITHOUT_EFFECT: [&str; 6] = [
    "-g",
    "-cl-uniform-work-group-size",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-denorms-are-zero",
    "-cl-strict-aliasing",
    "-cl-no-subgroup-ifp",
];

/// Those of the linker that allow what it never does.
const LINKER_PERMISSIONS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    // The specification has spelled it both ways.
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Compile,
    Link,
    /// Both at once.
    Build,
}

pub(crate) struct Options {
    pub(crate) step: Step,
    pub(super) for_clang: Vec<OsString>,
    pub(super) disables_optimiser: bool,
    pub(crate) keeps_argument_info: bool,
    pub(crate) creates_library: bool,
}

impl Options {
    /// An error is the text for the build log.
    pub(crate) fn parse(text: &[u8], step: Step) -> Result<Self, String> {
        let mut options = Self {
            step,
            for_clang: Vec::new(),
            disables_optimiser: false,
            keeps_argument_info: false,
            creates_library: false,
        };
        let compiles = step != Step::Link;
        let links = step != Step::Compile;
        let mut enables_link_options = false;
        let mut words = split(text)?;
        if compiles {
            words.extend(split(PLATFORM.build_options.as_bytes())?);
        }
        let mut words = words.into_iter();
        while let Some(mut word) = words.next() {
            let name = String::from_utf8_lossy(&word).into_owned();
            match name.as_str() {
                _ if compiles && (name.starts_with("-D") || name.starts_with("-I")) => {
                    if word.len() == 2 {
                        let operand = words.next().filter(|it| !it.is_empty());
                        word.extend(operand.ok_or(format!("the option {name} needs a value"))?);
                    }
                    // Clang would read more options from the file of that name.
                    if word.starts_with(b"-I@") {
                        word.splice(2..2, *b"./");
                    } else if word.starts_with(b"-D@") {
                        return Err("a macro's name cannot begin with `@`".into());
                    }
                    options.for_clang.push(OsString::from_vec(word));
                }
                name if compiles && PASSED_ON.contains(&name) => {
                    options.for_clang.push(name.into())
                }
                name if compiles && WITHOUT_EFFECT.contains(&name) => {}
                name if links && LINKER_PERMISSIONS.contains(&name) => {}
                "-cl-opt-disable" if compiles => options.disables_optimiser = true,
                "-cl-kernel-arg-info" if compiles => options.keeps_argument_info = true,
                "-create-library" if !compiles => options.creates_library = true,
                "-enable-link-options" if !compiles => enables_link_options = true,
                name if compiles && name.starts_with("-cl-std=") => {
                    return Err(format!(
                        "{name}: the device has OpenCL C 1.0 to 1.2 and 3.0"
                    ));
                }
                name => {
                    return Err(format!(
                        "`{name}` is none of OpenCL's options for this call"
                    ));
                }
            }
        }
        if enables_link_options && !options.creates_library {
            return Err("-enable-link-options needs -create-library".into());
        }
        Ok(options)
    }
}

/// Splits at white space outside double quotes. `\"` is a quote that stays, and nothing else is
/// special, as macros come unquoted: `-D S(x)=#x -D C='a'`.
fn split(text: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut is_quoted = false;
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if byte.is_ascii_whitespace() && !is_quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => word.push(bytes.next_if_eq(&b'"').unwrap_or(byte)),
            _ => word.push(byte),
        }
    }
    if is_quoted {
        return Err("the options have a quote that is not closed".into());
    }
    words.extend(word);
    Ok(words)
}
