//! Building, compiling and linking programs. Each is done by the time that its call returns.

use std::cell::LazyCell;
use std::ffi::c_char;
use std::sync::Arc;

use super::program::devices_of;
use crate::build::{self, Binary, Executable, Header, Kind, Options, Step};
use crate::callbacks::{self, Notify};
use crate::cl::*;
use crate::ffi::{In, Out, call, optional_list, required_list};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Build, Context, Origin, Program};
use crate::status::{Result, Status, ensure};

/// A binary with the warnings that came with it, or else the reason why there is none.
type Outcome = Result<(Binary, String), String>;

/// What the three calls have in common.
struct Request<'a> {
    options: &'a [u8],
    notify: Option<Notify>,
    user_data: Pointer,
}

impl<'a> Request<'a> {
    fn new(options: &'a In<c_char>, notify: Option<Notify>, user_data: Pointer) -> Result<Self> {
        ensure!(
            notify.is_some() || user_data.is_null(),
            CL_INVALID_VALUE,
            "`user_data` is given without `pfn_notify`"
        );
        Ok(Self {
            options: options.bytes().unwrap_or_default(),
            notify,
            user_data,
        })
    }

    /// Has `make` give the binary for each of these positions among the program's devices, or
    /// nothing if there is to be none. Those of the executable kind are loaded.
    fn carry_out(
        &self,
        program: &Program,
        positions: &[usize],
        failure: Status,
        make: impl Fn(usize) -> Option<Outcome>,
    ) -> Result {
        let has_succeeded = program.rebuild(positions, self.options, |position| {
            let Some(outcome) = make(position) else {
                return Build::new(CL_BUILD_NONE, self.options);
            };
            let built =
                outcome.and_then(|(binary, log)| self.finish(program, position, binary, log));
            built.unwrap_or_else(|log| Build {
                log,
                ..Build::new(CL_BUILD_ERROR, self.options)
            })
        })?;
        // The callback may build again, so the log is read before it.
        let outcome = if has_succeeded {
            Ok(())
        } else {
            Err(failure.because(pointer_to_log(program, positions)))
        };
        if let Some(notify) = self.notify {
            let handle = program.handle();
            let user_data = self.user_data;
            callbacks::run(move || notify(handle, user_data));
        }
        outcome
    }

    fn finish(
        &self,
        program: &Program,
        position: usize,
        binary: Binary,
        log: String,
    ) -> Result<Build, String> {
        let mut build = Build::new(CL_BUILD_SUCCESS, self.options);
        if binary.kind == Kind::Executable {
            let executable =
                Executable::new(&program.context.system, program.devices[position], binary);
            let executable =
                executable.map_err(|error| format!("{log}\n{error}").trim_start().to_owned())?;
            build.binary = Some(Arc::clone(&executable.binary));
            build.executable = Some(Arc::new(executable));
        } else {
            build.binary = Some(Arc::new(binary));
        }
        build.log = log;
        Ok(build)
    }
}

/// The first error of a build that has failed, and where the rest is.
fn pointer_to_log(program: &Program, positions: &[usize]) -> String {
    const POINTER: &str = "see CL_PROGRAM_BUILD_LOG of clGetProgramBuildInfo";
    let builds = program.builds();
    let mut chosen = positions.iter().map(|&at| &builds[at]);
    let failed = chosen.find(|it| it.status == CL_BUILD_ERROR);
    let log = failed.map_or("", |it| &it.log);
    let error = log.lines().find(|it| it.contains("error:"));
    match error.or_else(|| log.lines().next()) {
        Some(line) => format!("{POINTER}, which has: {line}"),
        None => POINTER.into(),
    }
}

/// The positions of some of a program's devices, or of all if there is no list.
fn positions(program: &Program, count: u32, devices: &In<Handle>) -> Result<Vec<usize>> {
    match optional_list(count, devices, "device_list")? {
        [] => Ok((0..program.devices.len()).collect()),
        chosen => chosen.iter().map(|&it| program.position(it)).collect(),
    }
}

/// Compiles a program's source or takes its SPIR-V, which is the same for all devices.
fn compile(program: &Program, headers: &[Header], options: &Options, kind: Kind) -> Outcome {
    match &program.origin {
        Origin::Source(source) => {
            let compiled = build::compile(source, headers, options)?;
            Ok((Binary::new(kind, vec![compiled.spirv]), compiled.warnings))
        }
        Origin::Spirv { specialized, .. } => {
            let module = specialized.lock().clone();
            Ok((Binary::new(kind, vec![module]), String::new()))
        }
        _ => Err("the program has no source".into()),
    }
}

pub(crate) extern "C" fn build_program(
    program: Handle,
    count: u32,
    devices: In<Handle>,
    options: In<c_char>,
    notify: Option<Notify>,
    user_data: Pointer,
) -> Status {
    call("clBuildProgram", || {
        let program = program.get::<Program>("program")?;
        let request = Request::new(&options, notify, user_data)?;
        let positions = positions(&program, count, &devices)?;
        ensure!(
            !matches!(program.origin, Origin::Linker),
            CL_INVALID_OPERATION,
            "a program that clLinkProgram has made cannot be built"
        );
        let options = match Options::parse(request.options, Step::Build) {
            Ok(options) => options,
            Err(log) => {
                let refuse = |_| Some(Err(log.clone()));
                return request.carry_out(&program, &positions, CL_INVALID_BUILD_OPTIONS, refuse);
            }
        };
        let compiled = LazyCell::new(|| compile(&program, &[], &options, Kind::Executable));
        request.carry_out(&program, &positions, CL_BUILD_PROGRAM_FAILURE, |position| {
            let Origin::Binaries(binaries) = &program.origin else {
                return Some(compiled.clone());
            };
            let mut binary = Binary::clone(&binaries[position]);
            binary.kind = Kind::Executable;
            Some(Ok((binary, String::new())))
        })
    })
}

fn headers(count: u32, programs: &In<Handle>, names: &In<In<c_char>>) -> Result<Vec<Header>> {
    let programs = optional_list(count, programs, "input_headers")?;
    let names = optional_list(count, names, "header_include_names")?;
    let mut headers = Vec::new();
    for (index, (program, name)) in programs.iter().zip(names).enumerate() {
        let program = program.get::<Program>(format_args!("input_headers[{index}]"))?;
        let Origin::Source(source) = &program.origin else {
            return Err(CL_INVALID_OPERATION.because(format_args!(
                "`input_headers[{index}]` was not made from source"
            )));
        };
        let name = name.text(format_args!("header_include_names[{index}]"))?;
        headers.push(Header {
            name: name.into_owned(),
            source: source.clone(),
        });
    }
    Ok(headers)
}

pub(crate) extern "C" fn compile_program(
    program: Handle,
    count: u32,
    devices: In<Handle>,
    options: In<c_char>,
    header_count: u32,
    header_programs: In<Handle>,
    header_names: In<In<c_char>>,
    notify: Option<Notify>,
    user_data: Pointer,
) -> Status {
    call("clCompileProgram", || {
        let program = program.get::<Program>("program")?;
        let request = Request::new(&options, notify, user_data)?;
        let positions = positions(&program, count, &devices)?;
        let headers = headers(header_count, &header_programs, &header_names)?;
        ensure!(
            matches!(program.origin, Origin::Source(_) | Origin::Spirv { .. }),
            CL_INVALID_OPERATION,
            "the program was made neither from source nor from SPIR-V"
        );
        let options = Options::parse(request.options, Step::Compile);
        let failure = match options {
            Ok(_) => CL_COMPILE_PROGRAM_FAILURE,
            Err(_) => CL_INVALID_COMPILER_OPTIONS,
        };
        let compiled = LazyCell::new(|| compile(&program, &headers, &options?, Kind::Object));
        request.carry_out(&program, &positions, failure, |_| Some(compiled.clone()))
    })
}

/// The modules of the inputs' objects and libraries for a device, unless none of them has one.
fn modules_for(inputs: &[Arc<Program>], device: Handle) -> Result<Option<Vec<Vec<u8>>>> {
    let linkable = |input: &Arc<Program>| {
        let position = input.devices.iter().position(|it| it.handle == device)?;
        let build = input.builds().swap_remove(position);
        build.binary.filter(|it| it.kind != Kind::Executable)
    };
    let binaries = Vec::from_iter(inputs.iter().filter_map(linkable));
    if binaries.is_empty() {
        return Ok(None);
    }
    ensure!(
        binaries.len() == inputs.len(),
        CL_INVALID_OPERATION,
        "only {} of the {} input programs are compiled objects or libraries for a device",
        binaries.len(),
        inputs.len()
    );
    Ok(Some(
        binaries.iter().flat_map(|it| it.modules.clone()).collect(),
    ))
}

/// A link that fails still gives a program, which has the log.
pub(crate) extern "C" fn link_program(
    context: Handle,
    count: u32,
    devices: In<Handle>,
    options: In<c_char>,
    input_count: u32,
    inputs: In<Handle>,
    notify: Option<Notify>,
    user_data: Pointer,
    status: Out<Status>,
) -> Handle {
    let mut linked = Handle::default();
    let outcome = call("clLinkProgram", || {
        let context = context.get::<Context>("context")?;
        let request = Request::new(&options, notify, user_data)?;
        let devices = match optional_list(count, &devices, "device_list")? {
            [] => context.devices.clone(),
            chosen => devices_of(&context, chosen)?,
        };
        let inputs = required_list(input_count, &inputs, "input_programs")?;
        let inputs = Handle::get_all::<Program>(inputs, "input_programs")?;
        let options = Options::parse(request.options, Step::Link);
        let options =
            options.map_err(|reason| CL_INVALID_LINKER_OPTIONS.because(reason).printed())?;
        let kind = if options.creates_library {
            Kind::Library
        } else {
            Kind::Executable
        };
        let modules = devices.iter().map(|it| modules_for(&inputs, it.handle));
        let modules: Vec<_> = modules.collect::<Result<_>>()?;
        ensure!(
            modules.iter().any(Option::is_some),
            CL_INVALID_OPERATION,
            "no input program is a compiled object or a library for these devices"
        );
        let positions = Vec::from_iter(0..devices.len());
        let program = Program::new(context, devices, Origin::Linker);
        linked = handles::retain(&program);
        request.carry_out(&program, &positions, CL_LINK_PROGRAM_FAILURE, |position| {
            let linked = Binary::link(kind, modules[position].clone()?);
            Some(linked.map(|binary| (binary, String::new())))
        })
    });
    status.put_if_wanted(outcome);
    linked
}
