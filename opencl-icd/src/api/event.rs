//! Events.

use std::sync::Arc;

use crate::callbacks;
use crate::cl::*;
use crate::ffi::{In, Out, call, create, query, required_list, unknown_query, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Context, Event};
use crate::status::{Result, Status, ensure};

type EventCallback = extern "C" fn(event: Handle, status: i32, user_data: Pointer);

/// At least one event, all of one context.
pub(super) fn events(count: u32, handles: &In<Handle>) -> Result<Vec<Arc<Event>>> {
    let events =
        Handle::get_all::<Event>(required_list(count, handles, "event_list")?, "event_list")?;
    for (index, event) in events.iter().enumerate() {
        let name = format_args!("event_list[{index}]");
        events[0]
            .context
            .check_same("event_list[0]", &event.context, name)?;
    }
    Ok(events)
}

pub(crate) extern "C" fn wait_for_events(count: u32, handles: In<Handle>) -> Status {
    call("clWaitForEvents", || {
        // It waits for the others even if one has failed.
        let outcomes = Vec::from_iter(events(count, &handles)?.iter().map(|it| it.wait()));
        for (index, outcome) in outcomes.into_iter().enumerate() {
            outcome.map_err(|it| it.about(format_args!("`event_list[{index}]`")))?;
        }
        Ok(())
    })
}

pub(crate) extern "C" fn create_user_event(context: Handle, status: Out<Status>) -> Handle {
    create("clCreateUserEvent", status, || {
        Ok(handles::retain(&Event::of_user(
            context.get::<Context>("context")?,
        )))
    })
}

pub(crate) extern "C" fn set_user_event_status(event: Handle, status: i32) -> Status {
    call("clSetUserEventStatus", || {
        let event = event.get::<Event>("event")?;
        ensure!(
            event.queue.is_none(),
            CL_INVALID_EVENT,
            "`event` must be a user event, but is that of a command"
        );
        ensure!(
            status <= CL_COMPLETE,
            CL_INVALID_VALUE,
            "`execution_status` is {status}, but must be CL_COMPLETE or negative"
        );
        let system = &event.context.system;
        event.follow(system.host_order.known());
        let is_first = event.advance(status, system.clock.now());
        ensure!(
            is_first,
            CL_INVALID_OPERATION,
            "the event's status has been set before"
        );
        system.callbacks.catch_up();
        Ok(())
    })
}

pub(crate) extern "C" fn set_event_callback(
    event: Handle,
    awaited: i32,
    notify: Option<EventCallback>,
    user_data: Pointer,
) -> Status {
    call("clSetEventCallback", || {
        let event = event.get::<Event>("event")?;
        let notify = notify.ok_or_else(|| CL_INVALID_VALUE.because("`pfn_notify` is null"))?;
        ensure!(
            matches!(awaited, CL_COMPLETE | CL_RUNNING | CL_SUBMITTED),
            CL_INVALID_VALUE,
            "status {awaited} is none of CL_SUBMITTED, CL_RUNNING and CL_COMPLETE"
        );
        // The event's handle is valid in the callback, even if the program has released it.
        let held = Arc::clone(&event);
        event.watch(awaited, move |status, _| {
            if awaited == CL_COMPLETE {
                held.context.system.host_order.learn(held.past());
            }
            callbacks::run(move || notify(held.handle(), status, user_data));
        });
        Ok(())
    })
}

pub(crate) extern "C" fn get_event_info(
    event: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetEventInfo", room, out, size, || {
        let event = event.get::<Event>("event")?;
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => value(
                event
                    .queue
                    .as_ref()
                    .map(|it| it.handle())
                    .unwrap_or_default(),
            ),
            CL_EVENT_CONTEXT => value(event.context.handle()),
            CL_EVENT_COMMAND_TYPE => value(event.command_type),
            CL_EVENT_COMMAND_EXECUTION_STATUS => value(event.status()),
            CL_EVENT_REFERENCE_COUNT => value(event.references()),
            _ => return Err(unknown_query(name)),
        })
    })
}

pub(crate) extern "C" fn get_event_profiling_info(
    event: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetEventProfilingInfo", room, out, size, || {
        let event = event.get::<Event>("event")?;
        let status = match name {
            CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
            CL_PROFILING_COMMAND_START => CL_RUNNING,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
            _ => return Err(unknown_query(name)),
        };
        let Some(queue) = &event.queue else {
            return Err(CL_PROFILING_INFO_NOT_AVAILABLE.because("a user event has no times"));
        };
        ensure!(
            queue.flags & CL_QUEUE_PROFILING_ENABLE != 0,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event's queue was made without CL_QUEUE_PROFILING_ENABLE"
        );
        let reached = event.status();
        ensure!(
            reached <= CL_COMPLETE,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event's command has not ended yet"
        );
        ensure!(
            reached == CL_COMPLETE,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event's command has ended with {}",
            Status(reached)
        );
        Ok(value(event.time_of(status)))
    })
}
