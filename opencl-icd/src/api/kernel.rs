//! Kernel objects and their arguments.

use std::ffi::c_char;
use std::sync::{Arc, Weak};

use hsa_runtime::{AddressSpace, Declaration, Parameter};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::MAX_GROUP_ITEMS;

use crate::cl::*;
use crate::ffi::{In, Out, call, create, list, put_if_wanted, query, text, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Buffer, Kernel, Program, Sampler, Value, address_space};
use crate::status::{Result, Status};

pub(crate) extern "C" fn create_kernel(
    program: Handle,
    name: In<c_char>,
    status: Out<Status>,
) -> Handle {
    create(status, || {
        let kernel = Kernel::new(&program.get::<Program>()?, &name.get()?)?;
        Ok(handles::retain(&kernel))
    })
}

pub(crate) extern "C" fn create_kernels_in_program(
    program: Handle,
    room: u32,
    out: Pointer,
    count: Out<u32>,
) -> Status {
    call(|| {
        let program = program.get::<Program>()?;
        let executable = program.any_executable()?;
        // Those that differ between devices are left out.
        let names = executable.kernel_names().into_iter();
        let kernels = Vec::from_iter(names.filter_map(|name| Kernel::new(&program, name).ok()));
        if !out.is_null() {
            CL_INVALID_VALUE.unless(room as usize >= kernels.len())?;
            let handles = list(&Vec::from_iter(kernels.iter().map(handles::retain)));
            out.span(handles.len())?.write(&handles);
        }
        put_if_wanted(&count, kernels.len() as u32);
        Ok(())
    })
}

pub(crate) extern "C" fn clone_kernel(kernel: Handle, status: Out<Status>) -> Handle {
    create(status, || {
        Ok(handles::retain(&kernel.get::<Kernel>()?.duplicate()))
    })
}

fn buffer_argument(kernel: &Kernel, bytes: usize, source: Pointer) -> Result<Value<Weak<Buffer>>> {
    CL_INVALID_ARG_SIZE.unless(bytes == size_of::<Handle>())?;
    let mut handle = Handle::default();
    if !source.is_null() {
        handle = bytemuck::pod_read_unaligned(&source.span(bytes)?.to_vec());
    }
    if handle.is_null() {
        return Ok(Value::Bytes(value(Pointer::default())));
    }
    let buffer = handle.get::<Buffer>()?;
    let is_own = Arc::ptr_eq(&buffer.context, &kernel.program.context);
    CL_INVALID_MEM_OBJECT.unless(is_own && buffer.image.is_none())?;
    Ok(Value::Buffer(Arc::downgrade(&buffer)))
}

/// The object whose handle an argument is. `if_null` is the error if there is no argument.
fn object_at<T: Object>(bytes: usize, source: Pointer, if_null: Status) -> Result<Arc<T>> {
    CL_INVALID_ARG_SIZE.unless(bytes == size_of::<Handle>())?;
    let handle = source.span(bytes).or(Err(if_null))?.to_vec();
    bytemuck::pod_read_unaligned::<Handle>(&handle).get()
}

fn image_argument(
    kernel: &Kernel,
    access: u32,
    bytes: usize,
    source: Pointer,
) -> Result<Value<Weak<Buffer>>> {
    let image = object_at::<Buffer>(bytes, source, CL_INVALID_ARG_VALUE)?;
    let is_own = Arc::ptr_eq(&image.context, &kernel.program.context);
    CL_INVALID_MEM_OBJECT.unless(is_own && image.image.is_some())?;
    let forbidding = match access {
        CL_KERNEL_ARG_ACCESS_READ_ONLY => CL_MEM_WRITE_ONLY,
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY => CL_MEM_READ_ONLY,
        _ => CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
    };
    CL_INVALID_ARG_VALUE.unless(image.flags & forbidding == 0)?;
    Ok(Value::Buffer(Arc::downgrade(&image)))
}

/// What a kernel may do with a parameter that is an image.
fn image_access(parameter: &Parameter) -> Option<u32> {
    match parameter.type_name() {
        "roimg" => Some(CL_KERNEL_ARG_ACCESS_READ_ONLY),
        "woimg" => Some(CL_KERNEL_ARG_ACCESS_WRITE_ONLY),
        "rwimg" => Some(CL_KERNEL_ARG_ACCESS_READ_WRITE),
        _ => None,
    }
}

pub(crate) extern "C" fn set_kernel_arg(
    kernel: Handle,
    index: u32,
    bytes: usize,
    source: Pointer,
) -> Status {
    call(|| {
        let kernel = kernel.get::<Kernel>()?;
        let parameter = kernel.parameter(index)?;
        let argument = match address_space(parameter) {
            _ if let Some(access) = image_access(parameter) => {
                image_argument(&kernel, access, bytes, source)?
            }
            _ if parameter.type_name() == "samp" => {
                let sampler = object_at::<Sampler>(bytes, source, CL_INVALID_SAMPLER)?;
                CL_INVALID_SAMPLER
                    .unless(Arc::ptr_eq(&sampler.context, &kernel.program.context))?;
                Value::Bytes(value(sampler.value))
            }
            AddressSpace::Global | AddressSpace::Constant => {
                buffer_argument(&kernel, bytes, source)?
            }
            AddressSpace::Local => {
                CL_INVALID_ARG_VALUE.unless(source.is_null())?;
                CL_INVALID_ARG_SIZE.unless(bytes != 0)?;
                Value::LocalMemory(bytes)
            }
            _ => {
                CL_INVALID_ARG_VALUE.unless(!source.is_null())?;
                CL_INVALID_ARG_SIZE.unless(bytes == parameter.bytes())?;
                Value::Bytes(source.span(bytes)?.to_vec())
            }
        };
        kernel.arguments.lock()[index as usize] = Some(argument);
        Ok(())
    })
}

pub(crate) extern "C" fn set_kernel_arg_svm_pointer(
    kernel: Handle,
    index: u32,
    pointer: Pointer,
) -> Status {
    call(|| {
        let kernel = kernel.get::<Kernel>()?;
        let space = address_space(kernel.parameter(index)?);
        CL_INVALID_ARG_VALUE.unless(matches!(
            space,
            AddressSpace::Global | AddressSpace::Constant
        ))?;
        kernel.program.context.note_shared_memory();
        kernel.arguments.lock()[index as usize] = Some(Value::Bytes(value(pointer)));
        Ok(())
    })
}

/// Kernels reach all memory without being told of it.
pub(crate) extern "C" fn set_kernel_exec_info(
    kernel: Handle,
    name: u32,
    bytes: usize,
    source: Pointer,
) -> Status {
    call(|| {
        kernel.get::<Kernel>()?.program.context.note_shared_memory();
        CL_INVALID_VALUE.unless(match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS => bytes.is_multiple_of(size_of::<Pointer>()),
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => bytes == size_of::<u32>(),
            _ => false,
        })?;
        CL_INVALID_VALUE.unless(bytes == 0 || !source.is_null())
    })
}

pub(crate) extern "C" fn get_kernel_info(
    kernel: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query(room, out, size, || {
        let kernel = kernel.get::<Kernel>()?;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => text(kernel.name()),
            CL_KERNEL_NUM_ARGS => value(kernel.signature().parameters().len() as u32),
            CL_KERNEL_REFERENCE_COUNT => value(kernel.references()),
            CL_KERNEL_CONTEXT => value(kernel.program.context.handle()),
            CL_KERNEL_PROGRAM => value(kernel.program.handle()),
            CL_KERNEL_ATTRIBUTES => text(kernel.attributes()),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub(crate) extern "C" fn get_kernel_work_group_info(
    kernel: Handle,
    device: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query(room, out, size, || {
        let kernel = kernel.get::<Kernel>()?;
        let device = match kernel.program.devices[..] {
            [only] if device.is_null() => only,
            _ => kernel.program.context.device(device)?,
        };
        let (_, code) = kernel.code_on(device).or(Err(CL_INVALID_DEVICE))?;
        let required = code.required_group().unwrap_or_default();
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => value(MAX_GROUP_ITEMS as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => list(&required.map(|it| it as usize)),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => value(LANES),
            CL_KERNEL_LOCAL_MEM_SIZE => value(
                kernel
                    .local_argument_bytes()
                    .saturating_add(code.group_bytes().into()),
            ),
            CL_KERNEL_PRIVATE_MEM_SIZE => value(u64::from(code.private_bytes())),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

fn type_qualifiers(declared: &Declaration) -> u64 {
    let is_constant = declared.address_space == AddressSpace::Constant;
    let qualifiers = [
        (declared.is_const || is_constant, CL_KERNEL_ARG_TYPE_CONST),
        (declared.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
        (declared.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
    ];
    qualifiers.iter().filter(|it| it.0).map(|it| it.1).sum()
}

pub(crate) extern "C" fn get_kernel_arg_info(
    kernel: Handle,
    index: u32,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query(room, out, size, || {
        let kernel = kernel.get::<Kernel>()?;
        let parameter = kernel.parameter(index)?;
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE.unless(!kernel.program.hides_arguments())?;
        let declared = parameter
            .declaration()
            .filter(|it| !it.type_name.is_empty());
        let declared = declared.ok_or(CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        Ok(match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => value(match declared.address_space {
                _ if image_access(parameter).is_some() => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                AddressSpace::Global => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                AddressSpace::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                AddressSpace::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => {
                value(image_access(parameter).unwrap_or(CL_KERNEL_ARG_ACCESS_NONE))
            }
            CL_KERNEL_ARG_TYPE_NAME => text(&declared.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => value(type_qualifiers(declared)),
            CL_KERNEL_ARG_NAME => text(parameter.name().trim_start_matches('%')),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
