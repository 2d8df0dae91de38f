//! Creating programs, and asking about them.

use std::ffi::c_char;
use std::sync::Arc;

use host::Mutex;
use opencl::unstable::{Refusal, specialize};

use super::context::device_handles;
use crate::build::Binary;
use crate::cl::*;
use crate::device::Device;
use crate::ffi::{
    In, Out, boolean, call, check_room, create, list, query, required_list, text, unknown_query,
    value,
};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Context, Origin, Program};
use crate::status::{Failure, Result, Status, ensure};

fn for_all_devices(context: Arc<Context>, origin: Origin) -> Handle {
    let devices = context.devices.clone();
    handles::retain(&Program::new(context, devices, origin))
}

pub(super) fn devices_of(context: &Context, handles: &[Handle]) -> Result<Vec<&'static Device>> {
    handles.iter().map(|&it| context.device(it)).collect()
}

pub(crate) extern "C" fn create_program_with_source(
    context: Handle,
    count: u32,
    strings: In<In<c_char>>,
    lengths: In<usize>,
    status: Out<Status>,
) -> Handle {
    create("clCreateProgramWithSource", status, || {
        let context = context.get::<Context>("context")?;
        let lengths = lengths.slice(
            if lengths.is_null() { 0 } else { count as usize },
            "lengths",
        )?;
        let mut source = Vec::new();
        for (index, string) in required_list(count, &strings, "strings")?
            .iter()
            .enumerate()
        {
            let name = format_args!("strings[{index}]");
            let bytes = match lengths.get(index) {
                None | Some(0) => string
                    .bytes()
                    .ok_or_else(|| CL_INVALID_VALUE.because(format_args!("`{name}` is null")))?,
                Some(&length) => bytemuck::cast_slice(string.slice(length, name)?),
            };
            // Many programs count the terminator, or give the size of a larger array.
            source.extend(bytes.iter().take_while(|&&byte| byte != 0));
        }
        Ok(for_all_devices(context, Origin::Source(source)))
    })
}

pub(crate) extern "C" fn create_program_with_il(
    context: Handle,
    module: In<u8>,
    bytes: usize,
    status: Out<Status>,
) -> Handle {
    create("clCreateProgramWithIL", status, || {
        let context = context.get::<Context>("context")?;
        let module = module.slice(bytes, "il")?;
        ensure!(
            opencl::is_spirv(module),
            CL_INVALID_VALUE,
            "the {bytes} bytes at `il` are not SPIR-V"
        );
        ensure!(
            bytes.is_multiple_of(4),
            CL_INVALID_VALUE,
            "`length` is {bytes}, but SPIR-V has words of 4 bytes"
        );
        let origin = Origin::Spirv {
            given: module.to_vec(),
            specialized: Mutex::new(module.to_vec()),
        };
        Ok(for_all_devices(context, origin))
    })
}

pub(crate) extern "C" fn create_program_with_binary(
    context: Handle,
    count: u32,
    devices: In<Handle>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Pointer,
    status: Out<Status>,
) -> Handle {
    create("clCreateProgramWithBinary", status, || {
        let context = context.get::<Context>("context")?;
        let devices = devices_of(&context, required_list(count, &devices, "device_list")?)?;
        let open = |(index, (binary, &bytes)): (usize, (&In<u8>, &usize))| {
            ensure!(bytes != 0, CL_INVALID_VALUE, "`lengths[{index}]` is 0");
            let binary =
                Binary::from_bytes(binary.slice(bytes, format_args!("binaries[{index}]"))?);
            binary.map(Arc::new).ok_or_else(|| {
                CL_INVALID_BINARY.because(format_args!(
                    "`binaries[{index}]` is damaged, or not from this version of the driver"
                ))
            })
        };
        let given = required_list(count, &binaries, "binaries")?.iter();
        let opened = Vec::from_iter(
            given
                .zip(required_list(count, &lengths, "lengths")?)
                .enumerate()
                .map(open),
        );
        if !statuses.is_null() {
            let code = |it: &Result<_>| it.as_ref().err().map_or(CL_SUCCESS, Failure::status).0;
            let codes = list(&Vec::from_iter(opened.iter().map(code)));
            statuses.span(codes.len(), "binary_status")?.write(&codes);
        }
        let origin = Origin::Binaries(opened.into_iter().collect::<Result<_>>()?);
        Ok(handles::retain(&Program::new(context, devices, origin)))
    })
}

/// The devices have none, so no name is valid.
pub(crate) extern "C" fn create_program_with_built_in_kernels(
    context: Handle,
    count: u32,
    devices: In<Handle>,
    _names: In<c_char>,
    status: Out<Status>,
) -> Handle {
    create("clCreateProgramWithBuiltInKernels", status, || {
        devices_of(
            &*context.get::<Context>("context")?,
            required_list(count, &devices, "device_list")?,
        )?;
        Err(CL_INVALID_VALUE.because("the devices have no built-in kernels"))
    })
}

pub(crate) extern "C" fn set_program_specialization_constant(
    program: Handle,
    id: u32,
    bytes: usize,
    value: In<u8>,
) -> Status {
    call("clSetProgramSpecializationConstant", || {
        let program = program.get::<Program>("program")?;
        let Origin::Spirv { specialized, .. } = &program.origin else {
            return Err(CL_INVALID_PROGRAM.because("the program was not made from SPIR-V"));
        };
        let mut module = specialized.lock();
        *module =
            specialize(&module, id, value.slice(bytes, "spec_value")?).map_err(|refusal| {
                match refusal {
                    Refusal::UnknownId => CL_INVALID_SPEC_ID.because(format_args!(
                        "the program has no specialization constant {id}"
                    )),
                    Refusal::WrongSize => CL_INVALID_VALUE.because(format_args!(
                        "specialization constant {id} does not have {bytes} bytes"
                    )),
                }
            })?;
        Ok(())
    })
}

/// One for each device, which is empty if nothing has been built for it.
fn binaries(program: &Program) -> Vec<Vec<u8>> {
    let builds = program.builds().into_iter();
    builds
        .map(|it| it.binary.map_or_else(Vec::new, |it| it.to_bytes()))
        .collect()
}

/// This query alone reads its value, which says where each binary goes.
fn give_binaries(program: &Program, room: usize, out: Pointer, size: Out<usize>) -> Result {
    let bytes = program.devices.len() * size_of::<Pointer>();
    if !out.is_null() {
        check_room(room, bytes)?;
        let targets = out.span(bytes, "param_value")?.to_vec();
        for (target, binary) in targets.chunks(size_of::<Pointer>()).zip(binaries(program)) {
            let target: Pointer = bytemuck::pod_read_unaligned(target);
            if !target.is_null() {
                target.span(binary.len(), "*param_value")?.write(&binary);
            }
        }
    }
    size.put_if_wanted(bytes);
    Ok(())
}

pub(crate) extern "C" fn get_program_info(
    program: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    if name == CL_PROGRAM_BINARIES {
        return call("clGetProgramInfo", || {
            give_binaries(&*program.get::<Program>("program")?, room, out, size)
        });
    }
    query("clGetProgramInfo", room, out, size, || {
        let program = program.get::<Program>("program")?;
        Ok(match (name, &program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => value(program.references()),
            (CL_PROGRAM_CONTEXT, _) => value(program.context.handle()),
            (CL_PROGRAM_NUM_DEVICES, _) => value(program.devices.len() as u32),
            (CL_PROGRAM_DEVICES, _) => device_handles(&program.devices),
            (CL_PROGRAM_SOURCE, Origin::Source(source)) => text(source),
            (CL_PROGRAM_SOURCE, _) => text(""),
            (CL_PROGRAM_IL, Origin::Spirv { given, .. }) => given.clone(),
            (CL_PROGRAM_IL, _) => Vec::new(),
            (CL_PROGRAM_BINARY_SIZES, _) => {
                list(&Vec::from_iter(binaries(&program).iter().map(Vec::len)))
            }
            (CL_PROGRAM_NUM_KERNELS, _) => value(program.any_executable()?.kernel_names().len()),
            (CL_PROGRAM_KERNEL_NAMES, _) => {
                text(program.any_executable()?.kernel_names().join(";"))
            }
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
                boolean(false)
            }
            _ => return Err(unknown_query(name)),
        })
    })
}

pub(crate) extern "C" fn get_program_build_info(
    program: Handle,
    device: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetProgramBuildInfo", room, out, size, || {
        let program = program.get::<Program>("program")?;
        let build = program.builds().swap_remove(program.position(device)?);
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => value(build.status),
            CL_PROGRAM_BUILD_OPTIONS => text(build.options),
            CL_PROGRAM_BUILD_LOG => text(build.log),
            CL_PROGRAM_BINARY_TYPE => value(
                build
                    .binary
                    .map_or(CL_PROGRAM_BINARY_TYPE_NONE, |it| it.kind as u32),
            ),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => value(0_usize),
            _ => return Err(unknown_query(name)),
        })
    })
}
