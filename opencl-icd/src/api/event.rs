//! Events.

use std::sync::Arc;

use crate::callbacks;
use crate::cl::*;
use crate::ffi::{In, Out, call, create, query, required_list, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Context, Event};
use crate::status::{Result, Status};

type EventCallback = extern "C" fn(event: Handle, status: i32, user_data: Pointer);

/// At least one event, all of one context.
pub(super) fn events(count: u32, handles: &In<Handle>) -> Result<Vec<Arc<Event>>> {
    let events = required_list(count, handles)?.iter().map(|it| it.get());
    let events: Vec<Arc<Event>> = events.collect::<Result<_>>()?;
    for event in &events {
        event.context.check_same(&events[0].context)?;
    }
    Ok(events)
}

pub(crate) extern "C" fn wait_for_events(count: u32, handles: In<Handle>) -> Status {
    call(|| {
        // It waits for the others even if one has failed.
        let outcomes = Vec::from_iter(events(count, &handles)?.iter().map(|it| it.wait()));
        outcomes.into_iter().collect()
    })
}

pub(crate) extern "C" fn create_user_event(context: Handle, status: Out<Status>) -> Handle {
    create(status, || {
        Ok(handles::retain(&Event::of_user(context.get::<Context>()?)))
    })
}

pub(crate) extern "C" fn set_user_event_status(event: Handle, status: i32) -> Status {
    call(|| {
        let event = event.get::<Event>()?;
        CL_INVALID_EVENT.unless(event.queue.is_none())?;
        CL_INVALID_VALUE.unless(status <= CL_COMPLETE)?;
        let system = &event.context.system;
        CL_INVALID_OPERATION.unless(event.advance(status, system.clock.now()))?;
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
    call(|| {
        let event = event.get::<Event>()?;
        let notify = notify.ok_or(CL_INVALID_VALUE)?;
        CL_INVALID_VALUE.unless(matches!(awaited, CL_COMPLETE | CL_RUNNING | CL_SUBMITTED))?;
        // The event's handle is valid in the callback, even if the program has released it.
        let held = Arc::clone(&event);
        event.watch(awaited, move |status, _| {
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
    query(room, out, size, || {
        let event = event.get::<Event>()?;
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
            _ => return Err(CL_INVALID_VALUE),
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
    query(room, out, size, || {
        let event = event.get::<Event>()?;
        let status = match name {
            CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
            CL_PROFILING_COMMAND_START => CL_RUNNING,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
            _ => return Err(CL_INVALID_VALUE),
        };
        let flags = event.queue.as_ref().map_or(0, |it| it.flags);
        let is_profiled = flags & CL_QUEUE_PROFILING_ENABLE != 0;
        CL_PROFILING_INFO_NOT_AVAILABLE.unless(is_profiled && event.status() == CL_COMPLETE)?;
        Ok(value(event.time_of(status)))
    })
}
