//! Kernel objects, and what they tell of themselves.

use std::ffi::c_char;

use hsa_runtime::{AddressSpace, Declaration};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::MAX_GROUP_ITEMS;

use super::argument::image_access;
use crate::cl::*;
use crate::ffi::{In, Out, call, create, list, query, text, unknown_query, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Kernel, Program};
use crate::status::{Status, ensure};

pub(crate) extern "C" fn create_kernel(
    program: Handle,
    name: In<c_char>,
    status: Out<Status>,
) -> Handle {
    create("clCreateKernel", status, || {
        let kernel = Kernel::new(
            &program.get::<Program>("program")?,
            &name.text("kernel_name")?,
        )?;
        Ok(handles::retain(&kernel))
    })
}

pub(crate) extern "C" fn create_kernels_in_program(
    program: Handle,
    room: u32,
    out: Pointer,
    count: Out<u32>,
) -> Status {
    call("clCreateKernelsInProgram", || {
        let program = program.get::<Program>("program")?;
        let executable = program.any_executable()?;
        // Those that differ between devices are left out.
        let names = executable.kernel_names().into_iter();
        let kernels = Vec::from_iter(names.filter_map(|name| Kernel::new(&program, name).ok()));
        if !out.is_null() {
            ensure!(
                room as usize >= kernels.len(),
                CL_INVALID_VALUE,
                "the program has {} kernels, but `num_kernels` is {room}",
                kernels.len()
            );
            let handles = list(&Vec::from_iter(kernels.iter().map(handles::retain)));
            out.span(handles.len(), "kernels")?.write(&handles);
        }
        count.put_if_wanted(kernels.len() as u32);
        Ok(())
    })
}

pub(crate) extern "C" fn clone_kernel(kernel: Handle, status: Out<Status>) -> Handle {
    create("clCloneKernel", status, || {
        Ok(handles::retain(
            &kernel.get::<Kernel>("kernel")?.duplicate(),
        ))
    })
}

/// Kernels reach all memory without being told of it.
pub(crate) extern "C" fn set_kernel_exec_info(
    kernel: Handle,
    name: u32,
    bytes: usize,
    source: Pointer,
) -> Status {
    call("clSetKernelExecInfo", || {
        kernel
            .get::<Kernel>("kernel")?
            .program
            .context
            .note_shared_memory();
        let suits = match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS => bytes.is_multiple_of(size_of::<Pointer>()),
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => bytes == size_of::<u32>(),
            _ => {
                return Err(CL_INVALID_VALUE.because(format_args!(
                    "`param_name` is {name:#x}, which is no setting of a kernel"
                )));
            }
        };
        ensure!(
            suits,
            CL_INVALID_VALUE,
            "`param_value_size` is {bytes}, which does not suit the setting {name:#x}"
        );
        ensure!(
            bytes == 0 || !source.is_null(),
            CL_INVALID_VALUE,
            "`param_value` is null"
        );
        Ok(())
    })
}

pub(crate) extern "C" fn get_kernel_info(
    kernel: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetKernelInfo", room, out, size, || {
        let kernel = kernel.get::<Kernel>("kernel")?;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => text(kernel.name()),
            CL_KERNEL_NUM_ARGS => value(kernel.signature().parameters().len() as u32),
            CL_KERNEL_REFERENCE_COUNT => value(kernel.references()),
            CL_KERNEL_CONTEXT => value(kernel.program.context.handle()),
            CL_KERNEL_PROGRAM => value(kernel.program.handle()),
            CL_KERNEL_ATTRIBUTES => text(kernel.attributes()),
            _ => return Err(unknown_query(name)),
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
    query("clGetKernelWorkGroupInfo", room, out, size, || {
        let kernel = kernel.get::<Kernel>("kernel")?;
        let device = match kernel.program.devices[..] {
            [only] if device.is_null() => only,
            _ => kernel.program.context.device(device)?,
        };
        let (_, code) = kernel
            .code_on(device)
            .map_err(|it| it.with_status(CL_INVALID_DEVICE))?;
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
            _ => return Err(unknown_query(name)),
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
    query("clGetKernelArgInfo", room, out, size, || {
        let kernel = kernel.get::<Kernel>("kernel")?;
        let parameter = kernel.parameter(index)?;
        ensure!(
            !kernel.program.hides_arguments(),
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
            "the program was built without -cl-kernel-arg-info"
        );
        let declared = parameter
            .declaration()
            .filter(|it| !it.type_name.is_empty());
        let declared = declared.ok_or_else(|| {
            let argument = kernel.describe_argument(index as usize);
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE.because(format_args!(
                "the program does not record the type of {argument}"
            ))
        })?;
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
            _ => return Err(unknown_query(name)),
        })
    })
}
