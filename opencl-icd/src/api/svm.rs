//! Shared virtual memory. Kernels reach all memory of the process, so any pointer will do for one.

use std::sync::Arc;

use super::buffer::check_flags;
use super::command::Command;
use super::transfer::{check_map_flags, check_migration_flags, copying, filling};
use crate::cl::*;
use crate::device::MAX_BUFFER_BYTES;
use crate::ffi::{In, Out, call, create, optional_list, required_list};
use crate::handles::{Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Context, KERNEL_ACCESS};
use crate::status::{Status, ensure};

/// Allocations begin on a page.
const MAX_ALIGNMENT: u32 = 4096;

type FreeCallback =
    extern "C" fn(queue: Handle, count: u32, pointers: *mut Pointer, user_data: Pointer);

pub(crate) extern "C" fn svm_alloc(
    context: Handle,
    flags: u64,
    bytes: usize,
    alignment: u32,
) -> Pointer {
    create("clSVMAlloc", Out::null(), || {
        let context = context.get::<Context>("context")?;
        check_flags(flags, KERNEL_ACCESS | CL_MEM_SVM_FINE_GRAIN_BUFFER)?;
        ensure!(
            (1..=MAX_BUFFER_BYTES).contains(&bytes),
            CL_INVALID_VALUE,
            "`size` is {bytes}, but must be from 1 to {MAX_BUFFER_BYTES}"
        );
        ensure!(
            alignment.count_ones() <= 1 && alignment <= MAX_ALIGNMENT,
            CL_INVALID_VALUE,
            "`alignment` is {alignment}, but must be 0 or a power of two up to {MAX_ALIGNMENT}"
        );
        let allocation = context.system.allocate(bytes)?;
        context.note_shared_memory();
        let start = allocation.span.start();
        context.shared_memory.lock().insert(start, allocation);
        Ok(start)
    })
}

pub(crate) extern "C" fn svm_free(context: Handle, pointer: Pointer) {
    call("clSVMFree", || {
        context
            .get::<Context>("context")
            .map(|it| it.free_shared_memory(pointer))
    });
}

pub(crate) extern "C" fn enqueue_svm_free(
    queue: Handle,
    count: u32,
    pointers: In<Pointer>,
    free: Option<FreeCallback>,
    user_data: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueSVMFree", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let mut pointers = optional_list(count, &pointers, "svm_pointers")?.to_vec();
        let queue = Arc::clone(&command.queue);
        command.enqueue_on_host(CL_COMMAND_SVM_FREE, [], move |_| {
            match free {
                // The callback is the command's work, so it must be done before the event completes.
                Some(free) => host::with_callers_floats(|| {
                    free(queue.handle(), count, pointers.as_mut_ptr(), user_data)
                }),
                None => pointers
                    .iter()
                    .for_each(|&it| queue.context.free_shared_memory(it)),
            }
            Ok(())
        })
    })
}

pub(crate) extern "C" fn enqueue_svm_memcpy(
    queue: Handle,
    is_blocking: u32,
    target: Pointer,
    source: Pointer,
    bytes: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueSVMMemcpy", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let target = target.span(bytes, "dst_ptr")?;
        let source = source.span(bytes, "src_ptr")?;
        ensure!(
            !source.overlaps(target),
            CL_MEM_COPY_OVERLAP,
            "the {bytes} bytes at `src_ptr` and those at `dst_ptr` overlap"
        );
        command.enqueue_on_host(CL_COMMAND_SVM_MEMCPY, [], copying(target, source))
    })
}

pub(crate) extern "C" fn enqueue_svm_mem_fill(
    queue: Handle,
    target: Pointer,
    pattern: Pointer,
    pattern_bytes: usize,
    bytes: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueSVMMemFill", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let work = filling(target.span(bytes, "svm_ptr")?, pattern, pattern_bytes)?;
        ensure!(
            target.address().is_multiple_of(pattern_bytes as u64),
            CL_INVALID_VALUE,
            "`svm_ptr` is not aligned to the pattern's {pattern_bytes} bytes"
        );
        command.enqueue_on_host(CL_COMMAND_SVM_MEMFILL, [], work)
    })
}

pub(crate) extern "C" fn enqueue_svm_map(
    queue: Handle,
    is_blocking: u32,
    flags: u64,
    pointer: Pointer,
    bytes: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueSVMMap", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        check_map_flags(flags)?;
        ensure!(!pointer.is_null(), CL_INVALID_VALUE, "`svm_ptr` is null");
        ensure!(bytes != 0, CL_INVALID_VALUE, "`size` is 0");
        command.enqueue_idle(CL_COMMAND_SVM_MAP)
    })
}

pub(crate) extern "C" fn enqueue_svm_unmap(
    queue: Handle,
    pointer: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueSVMUnmap", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        ensure!(!pointer.is_null(), CL_INVALID_VALUE, "`svm_ptr` is null");
        command.enqueue_idle(CL_COMMAND_SVM_UNMAP)
    })
}

pub(crate) extern "C" fn enqueue_svm_migrate_mem(
    queue: Handle,
    count: u32,
    pointers: In<Pointer>,
    _sizes: In<usize>,
    flags: u64,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueSVMMigrateMem", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let pointers = required_list(count, &pointers, "svm_pointers")?;
        for (index, pointer) in pointers.iter().enumerate() {
            ensure!(
                !pointer.is_null(),
                CL_INVALID_VALUE,
                "`svm_pointers[{index}]` is null"
            );
        }
        check_migration_flags(flags)?;
        command.enqueue_idle(CL_COMMAND_SVM_MIGRATE_MEM)
    })
}
