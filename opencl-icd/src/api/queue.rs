//! Command queues, markers and barriers.

use super::command::Command;
use super::device::QUEUE_FLAGS;
use super::event::events;
use crate::cl::*;
use crate::ffi::{In, Out, Properties, call, create, list, query, unknown_query, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Context, Order, Queue};
use crate::status::{Result, Status, ensure};

fn new_queue(
    context: Handle,
    device: Handle,
    flags: u64,
    properties: Properties,
) -> Result<Handle> {
    let context = context.get::<Context>("context")?;
    let device = context.device(device)?;
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let unknown = flags & !(QUEUE_FLAGS | on_device);
    ensure!(
        unknown == 0,
        CL_INVALID_VALUE,
        "the queue's properties have the unknown bits {unknown:#x}"
    );
    ensure!(
        flags & on_device == 0,
        CL_INVALID_QUEUE_PROPERTIES,
        "the devices do not support queues on the device"
    );
    ensure!(
        properties.get(CL_QUEUE_SIZE).is_none(),
        CL_INVALID_VALUE,
        "only a queue on the device can be given CL_QUEUE_SIZE"
    );
    Ok(handles::retain(&Queue::new(
        context, device, flags, properties,
    )))
}

pub(crate) extern "C" fn create_command_queue(
    context: Handle,
    device: Handle,
    flags: u64,
    status: Out<Status>,
) -> Handle {
    create("clCreateCommandQueue", status, || {
        new_queue(context, device, flags, Properties::default())
    })
}

fn new_queue_with_properties(
    context: Handle,
    device: Handle,
    properties: &In<u64>,
) -> Result<Handle> {
    let known = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE];
    let properties = Properties::read(properties, &known, CL_INVALID_VALUE)?;
    let flags = properties.get(CL_QUEUE_PROPERTIES).unwrap_or(0);
    new_queue(context, device, flags, properties)
}

pub(crate) extern "C" fn create_command_queue_with_properties(
    context: Handle,
    device: Handle,
    properties: In<u64>,
    status: Out<Status>,
) -> Handle {
    create("clCreateCommandQueueWithProperties", status, || {
        new_queue_with_properties(context, device, &properties)
    })
}

pub(crate) extern "C" fn create_command_queue_with_properties_khr(
    context: Handle,
    device: Handle,
    properties: In<u64>,
    status: Out<Status>,
) -> Handle {
    create("clCreateCommandQueueWithPropertiesKHR", status, || {
        new_queue_with_properties(context, device, &properties)
    })
}

pub(crate) extern "C" fn get_command_queue_info(
    queue: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetCommandQueueInfo", room, out, size, || {
        let queue = queue.get::<Queue>("command_queue")?;
        Ok(match name {
            CL_QUEUE_CONTEXT => value(queue.context.handle()),
            CL_QUEUE_DEVICE => value(queue.device.handle),
            CL_QUEUE_REFERENCE_COUNT => value(queue.references()),
            CL_QUEUE_PROPERTIES => value(queue.flags),
            CL_QUEUE_PROPERTIES_ARRAY => list(&queue.properties.0),
            CL_QUEUE_DEVICE_DEFAULT => value(Handle::default()),
            CL_QUEUE_SIZE => {
                return Err(CL_INVALID_COMMAND_QUEUE
                    .because("only a queue on the device has CL_QUEUE_SIZE"));
            }
            _ => return Err(unknown_query(name)),
        })
    })
}

/// Commands start soon without this. It saves them the rest of the worker's sleep.
pub(crate) extern "C" fn flush(queue: Handle) -> Status {
    call("clFlush", || {
        queue
            .get::<Queue>("command_queue")
            .map(|it| it.worker().flush())
    })
}

pub(crate) extern "C" fn finish(queue: Handle) -> Status {
    call("clFinish", || {
        queue.get::<Queue>("command_queue").map(|it| it.finish())
    })
}

fn synchronize(mut command: Command, command_type: u32) -> Result {
    command.order = Order {
        follows_all: command.wait_list.is_empty(),
        is_barrier: command_type == CL_COMMAND_BARRIER,
    };
    command.enqueue_idle(command_type)
}

pub(crate) extern "C" fn enqueue_marker_with_wait_list(
    queue: Handle,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueMarkerWithWaitList", || {
        synchronize(
            Command::new(queue, waits, &wait_list, event)?,
            CL_COMMAND_MARKER,
        )
    })
}

pub(crate) extern "C" fn enqueue_barrier_with_wait_list(
    queue: Handle,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueBarrierWithWaitList", || {
        synchronize(
            Command::new(queue, waits, &wait_list, event)?,
            CL_COMMAND_BARRIER,
        )
    })
}

pub(crate) extern "C" fn enqueue_marker(queue: Handle, event: Out<Handle>) -> Status {
    call("clEnqueueMarker", || {
        let has_event = !event.is_null();
        let command = Command::new(queue, 0, &In::null(), event)?;
        ensure!(has_event, CL_INVALID_VALUE, "`event` is null");
        synchronize(command, CL_COMMAND_MARKER)
    })
}

pub(crate) extern "C" fn enqueue_barrier(queue: Handle) -> Status {
    call("clEnqueueBarrier", || {
        let command = Command::new(queue, 0, &In::null(), Out::null())?;
        synchronize(command, CL_COMMAND_BARRIER)
    })
}

pub(crate) extern "C" fn enqueue_wait_for_events(
    queue: Handle,
    count: u32,
    awaited: In<Handle>,
) -> Status {
    call("clEnqueueWaitForEvents", || {
        let mut command = Command::new(queue, 0, &In::null(), Out::null())?;
        command.wait_list = events(count, &awaited)?;
        (command.queue.context).check_same(
            "command_queue",
            &command.wait_list[0].context,
            "event_list[0]",
        )?;
        synchronize(command, CL_COMMAND_BARRIER)
    })
}
