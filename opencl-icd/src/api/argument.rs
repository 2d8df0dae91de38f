//! Setting a kernel's arguments.

use std::fmt::{self, Display};
use std::sync::{Arc, Weak};

use hsa_runtime::{AddressSpace, Parameter};

use crate::cl::*;
use crate::ffi::{call, value};
use crate::handles::{Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Buffer, Context, Kernel, Sampler, Value, address_space, flag_names};
use crate::status::{Result, Status, ensure};

/// What a reason calls the handle that an argument is set to.
const HANDLE: &str = "*arg_value";

/// An argument as the program gives it. It prints as its place in the kernel.
struct Given<'a> {
    kernel: &'a Kernel,
    index: usize,
    bytes: usize,
    source: Pointer,
}

impl Display for Given<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.kernel.describe_argument(self.index))
    }
}

impl Given<'_> {
    fn value(&self, parameter: &Parameter) -> Result<Value<Weak<Buffer>>> {
        match address_space(parameter) {
            _ if let Some(access) = image_access(parameter) => self.image(access),
            _ if parameter.type_name() == "samp" => self.sampler(),
            AddressSpace::Global | AddressSpace::Constant => self.buffer(),
            AddressSpace::Local => self.local_memory(),
            _ => self.plain(parameter.bytes()),
        }
    }

    fn plain(&self, wanted: usize) -> Result<Value<Weak<Buffer>>> {
        ensure!(
            !self.source.is_null(),
            CL_INVALID_ARG_VALUE,
            "{self} needs a value, but `arg_value` is null"
        );
        ensure!(
            self.bytes == wanted,
            CL_INVALID_ARG_SIZE,
            "{self} has {wanted} bytes, but the size given is {}",
            self.bytes
        );
        Ok(Value::Bytes(self.contents()?))
    }

    fn local_memory(&self) -> Result<Value<Weak<Buffer>>> {
        ensure!(
            self.source.is_null(),
            CL_INVALID_ARG_VALUE,
            "{self} is local memory, so `arg_value` must be null"
        );
        ensure!(
            self.bytes != 0,
            CL_INVALID_ARG_SIZE,
            "{self} is local memory, but the size given is 0"
        );
        Ok(Value::LocalMemory(self.bytes))
    }

    fn buffer(&self) -> Result<Value<Weak<Buffer>>> {
        self.check_handle_size::<Buffer>()?;
        let mut handle = Handle::default();
        if !self.source.is_null() {
            handle = bytemuck::pod_read_unaligned(&self.contents()?);
        }
        if handle.is_null() {
            return Ok(Value::Bytes(value(Pointer::default())));
        }
        let buffer = handle.get::<Buffer>(HANDLE).map_err(|it| it.about(self))?;
        self.check_context(&buffer.context, CL_INVALID_MEM_OBJECT)?;
        buffer
            .check_not_image(HANDLE)
            .map_err(|it| it.about(self))?;
        Ok(Value::Buffer(Arc::downgrade(&buffer)))
    }

    fn image(&self, access: u32) -> Result<Value<Weak<Buffer>>> {
        let image = self.object::<Buffer>(CL_INVALID_ARG_VALUE)?;
        self.check_context(&image.context, CL_INVALID_MEM_OBJECT)?;
        image.layout(HANDLE).map_err(|it| it.about(self))?;
        let (qualifier, forbidding) = match access {
            CL_KERNEL_ARG_ACCESS_READ_ONLY => ("read_only", CL_MEM_WRITE_ONLY),
            CL_KERNEL_ARG_ACCESS_WRITE_ONLY => ("write_only", CL_MEM_READ_ONLY),
            _ => ("read_write", CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY),
        };
        ensure!(
            image.flags & forbidding == 0,
            CL_INVALID_ARG_VALUE,
            "{self} is `{qualifier}`, but the image has {}",
            flag_names(image.flags & forbidding)
        );
        Ok(Value::Buffer(Arc::downgrade(&image)))
    }

    fn sampler(&self) -> Result<Value<Weak<Buffer>>> {
        let sampler = self.object::<Sampler>(CL_INVALID_SAMPLER)?;
        self.check_context(&sampler.context, CL_INVALID_SAMPLER)?;
        Ok(Value::Bytes(value(sampler.value)))
    }

    /// The object whose handle it is. `if_null` is the error if there is no argument.
    fn object<T: Object>(&self, if_null: Status) -> Result<Arc<T>> {
        self.check_handle_size::<T>()?;
        let contents = self.contents().map_err(|it| it.with_status(if_null))?;
        let handle: Handle = bytemuck::pod_read_unaligned(&contents);
        handle.get(HANDLE).map_err(|it| it.about(self))
    }

    fn contents(&self) -> Result<Vec<u8>> {
        let span = self.source.span(self.bytes, "arg_value");
        Ok(span.map_err(|it| it.about(self))?.to_vec())
    }

    fn check_handle_size<T: Object>(&self) -> Result {
        let (kind, wanted, bytes) = (T::KIND, size_of::<Handle>(), self.bytes);
        ensure!(
            bytes == wanted,
            CL_INVALID_ARG_SIZE,
            "{self} is {kind}, whose handle has {wanted} bytes, but the size given is {bytes}"
        );
        Ok(())
    }

    fn check_context(&self, context: &Context, refusal: Status) -> Result {
        let outcome = self
            .kernel
            .program
            .context
            .check_same("kernel", context, HANDLE);
        outcome.map_err(|it| it.with_status(refusal).about(self))
    }
}

/// What a kernel may do with a parameter that is an image.
pub(super) fn image_access(parameter: &Parameter) -> Option<u32> {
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
    call("clSetKernelArg", || {
        let kernel = kernel.get::<Kernel>("kernel")?;
        let parameter = kernel.parameter(index)?;
        let index = index as usize;
        let given = Given {
            kernel: &kernel,
            index,
            bytes,
            source,
        };
        let argument = given.value(parameter)?;
        kernel.arguments.lock()[index] = Some(argument);
        Ok(())
    })
}

pub(crate) extern "C" fn set_kernel_arg_svm_pointer(
    kernel: Handle,
    index: u32,
    pointer: Pointer,
) -> Status {
    call("clSetKernelArgSVMPointer", || {
        let kernel = kernel.get::<Kernel>("kernel")?;
        let space = address_space(kernel.parameter(index)?);
        ensure!(
            matches!(space, AddressSpace::Global | AddressSpace::Constant),
            CL_INVALID_ARG_VALUE,
            "{} is no pointer to global or constant memory",
            kernel.describe_argument(index as usize)
        );
        kernel.program.context.note_shared_memory();
        kernel.arguments.lock()[index as usize] = Some(Value::Bytes(value(pointer)));
        Ok(())
    })
}
