//! What all `clEnqueue...` functions have in common.

use std::fmt::Display;
use std::sync::Arc;

use crate::aql_queue::AqlQueue;
use crate::checks::Mover;
use crate::cl::*;
use crate::ffi::{In, Out, optional_list};
use crate::handles::{self, Handle};
use crate::objects::{Buffer, Event, Order, Queue, Work};
use crate::status::{Failure, Result};

/// A command whose queue and wait list are valid, and which is not enqueued yet.
pub(super) struct Command {
    pub(super) queue: Arc<Queue>,
    pub(super) wait_list: Vec<Arc<Event>>,
    pub(super) order: Order,
    is_blocking: bool,
    event: Out<Handle>,
}

impl Command {
    pub(super) fn new(
        queue: Handle,
        waits: u32,
        wait_list: &In<Handle>,
        event: Out<Handle>,
    ) -> Result<Self> {
        let queue = queue.get::<Queue>("command_queue")?;
        let in_wait_list = |failure: Failure| failure.with_status(CL_INVALID_EVENT_WAIT_LIST);
        let awaited = |(index, handle): (usize, &Handle)| {
            let name = format_args!("event_wait_list[{index}]");
            let event = handle.get::<Event>(name).map_err(in_wait_list)?;
            queue
                .context
                .check_same("command_queue", &event.context, name)?;
            Ok(event)
        };
        let wait_list = optional_list(waits, wait_list, "event_wait_list").map_err(in_wait_list)?;
        Ok(Self {
            wait_list: wait_list
                .iter()
                .enumerate()
                .map(awaited)
                .collect::<Result<_>>()?,
            queue,
            order: Order::default(),
            is_blocking: false,
            event,
        })
    }

    /// Takes a `cl_bool`.
    pub(super) fn blocking(mut self, is_blocking: u32) -> Self {
        self.is_blocking = is_blocking != 0;
        self
    }

    /// A buffer of the queue's context.
    pub(super) fn buffer(&self, handle: Handle, name: &str) -> Result<Arc<Buffer>> {
        let buffer = self.memory_object(handle, name)?;
        buffer.check_not_image(name)?;
        Ok(buffer)
    }

    /// A buffer or an image of the queue's context.
    pub(super) fn memory_object(&self, handle: Handle, name: impl Display) -> Result<Arc<Buffer>> {
        let buffer = handle.get::<Buffer>(&name)?;
        self.queue
            .context
            .check_same("command_queue", &buffer.context, name)?;
        Ok(buffer)
    }

    pub(super) fn enqueue(self, command_type: u32, work: Work) -> Result {
        let event = (self.queue).enqueue(command_type, self.order, &self.wait_list, work);
        self.queue.worker().keep_pace();
        if self.is_blocking {
            event.wait()?;
        }
        if !self.event.is_null() {
            self.event.put(handles::retain(&event), "event")?;
        }
        Ok(())
    }

    /// For work that the host does. It keeps `buffers` alive until then.
    pub(super) fn enqueue_on_host<const N: usize>(
        self,
        command_type: u32,
        buffers: [Arc<Buffer>; N],
        work: impl FnOnce(&mut Mover) -> Result + Send + 'static,
    ) -> Result {
        let only_reads = [
            CL_COMMAND_READ_BUFFER,
            CL_COMMAND_READ_BUFFER_RECT,
            CL_COMMAND_READ_IMAGE,
        ];
        let system = Arc::clone(&self.queue.context.system);
        let work = move |aql: &mut AqlQueue, standing| {
            let flush = aql.before_host_access();
            let flush = flush.map_err(|error| CL_OUT_OF_RESOURCES.because(error).printed())?;
            if !only_reads.contains(&command_type) {
                aql.note_host_write();
            }
            let mut mover = Mover::new(system.runtime.checker(), &buffers);
            let outcome = work(&mut mover);
            mover.finish(function_of(command_type), standing);
            system.announce_findings();
            outcome.map(|()| flush)
        };
        self.enqueue(command_type, Box::new(work))
    }

    /// For a command that only has its place in the order of events.
    pub(super) fn enqueue_idle(self, command_type: u32) -> Result {
        self.enqueue(command_type, Box::new(|_, _| Ok(None)))
    }
}

/// The function that enqueues a command of the host, as the checks name it.
fn function_of(command_type: u32) -> &'static str {
    match command_type {
        CL_COMMAND_READ_BUFFER => "clEnqueueReadBuffer",
        CL_COMMAND_WRITE_BUFFER => "clEnqueueWriteBuffer",
        CL_COMMAND_COPY_BUFFER => "clEnqueueCopyBuffer",
        CL_COMMAND_FILL_BUFFER => "clEnqueueFillBuffer",
        CL_COMMAND_MAP_BUFFER => "clEnqueueMapBuffer",
        CL_COMMAND_READ_BUFFER_RECT => "clEnqueueReadBufferRect",
        CL_COMMAND_WRITE_BUFFER_RECT => "clEnqueueWriteBufferRect",
        CL_COMMAND_COPY_BUFFER_RECT => "clEnqueueCopyBufferRect",
        CL_COMMAND_READ_IMAGE => "clEnqueueReadImage",
        CL_COMMAND_WRITE_IMAGE => "clEnqueueWriteImage",
        CL_COMMAND_COPY_IMAGE => "clEnqueueCopyImage",
        CL_COMMAND_FILL_IMAGE => "clEnqueueFillImage",
        CL_COMMAND_MAP_IMAGE => "clEnqueueMapImage",
        CL_COMMAND_COPY_IMAGE_TO_BUFFER => "clEnqueueCopyImageToBuffer",
        CL_COMMAND_COPY_BUFFER_TO_IMAGE => "clEnqueueCopyBufferToImage",
        CL_COMMAND_UNMAP_MEM_OBJECT => "clEnqueueUnmapMemObject",
        _ => "a command on shared virtual memory",
    }
}
