//! Signals and signal groups. Every operation has the strongest memory order, whichever it names.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use capi_support::complain;
use hsa_runtime::{Condition, Signal};

use crate::ffi::{Handle, In, Out, required};
use crate::status::{Result, Status};
use crate::system::{System, call};

/// These operations have no status, so they complain of a bad handle.
fn look_up(handle: Handle) -> Option<Signal> {
    let signal = Signal::from_handle(handle);
    if signal.is_none() {
        let mut reason = format!("{handle:#x} is not the handle of a living signal");
        if host::Process::has_forked() {
            reason += &format!("; one from before the fork {}", host::FORKED);
        }
        complain(reason);
    }
    signal
}

/// Gives 0 for a bad handle.
fn with_signal(handle: Handle, operation: impl FnOnce(&Signal) -> i64) -> i64 {
    look_up(handle).map_or(0, |signal| operation(&signal))
}

fn update(handle: Handle, operation: impl FnOnce(&AtomicI64) -> i64) -> i64 {
    with_signal(handle, |signal| signal.update(operation))
}

fn condition(kind: u32, value: i64) -> Option<Condition> {
    let kinds = [
        Condition::Equal,
        Condition::NotEqual,
        Condition::Less,
        Condition::AtLeast,
    ];
    Some(kinds.get(kind as usize)?(value))
}

/// What a wait on a bad handle gives: 0, but in the child of a `fork` the nearest value that meets
/// the condition. Programs wait in a loop, which would never end on an inherited signal.
fn value_without_signal(condition: Option<Condition>) -> i64 {
    match condition.filter(|_| host::Process::has_forked()) {
        None => 0,
        Some(Condition::Equal(value)) => value,
        Some(Condition::NotEqual(value)) => -i64::from(value == 0),
        Some(Condition::Less(value)) => value.saturating_sub(1).min(0),
        Some(Condition::AtLeast(value)) => value.max(0),
    }
}

fn wait(handle: Handle, condition: Option<Condition>, ticks: u64, state: u32) -> i64 {
    const ACTIVE: u32 = 1;
    const TICK_NANOS: u64 = 1_000_000_000 / axi::TIMESTAMP_HERTZ;
    let Some(signal) = look_up(handle) else {
        return value_without_signal(condition);
    };
    let timeout = Duration::from_nanos(ticks.saturating_mul(TICK_NANOS));
    let met = condition.and_then(|condition| match state {
        ACTIVE => signal.wait_actively(condition, timeout),
        _ => signal.wait_timeout(condition, timeout),
    });
    met.unwrap_or_else(|| signal.load())
}

fn check_distinct(handles: &[Handle]) -> Result {
    Status::INVALID_ARGUMENT.unless(BTreeSet::from_iter(handles).len() == handles.len())
}

/// The handle and value of a signal of the group that meets its condition.
fn wait_any(
    system: &System,
    group: Handle,
    kinds: &In<u32>,
    values: &In<i64>,
) -> Result<(Handle, i64)> {
    let signals = system.signal_groups.get(group)?;
    let wanted = (kinds.slice(signals.len())?.iter()).zip(values.slice(signals.len())?);
    let conditions = (signals.iter().zip(wanted))
        .map(|(signal, (&kind, &value))| Some((signal, condition(kind, value)?)));
    let conditions: Vec<_> = required(conditions.collect())?;
    let (index, value) = Signal::wait_any(&conditions, None).ok_or(Status::ERROR)?;
    Ok((signals[index].handle(), value))
}

export_as! {
    hsa_signal_group_wait_any_relaxed hsa_signal_group_wait_any_scacquire:
    (group: Handle, kinds: In<u32>, values: In<i64>, _state: u32, which: Out<Handle>, seen: Out<i64>)
    -> Status {
        call(|system| {
            which.check().and(seen.check())?;
            let (signal, value) = wait_any(system, group, &kinds, &values)?;
            which.put(signal).and(seen.put(value))
        })
    }
}

export_as! {
    hsa_signal_wait_relaxed hsa_signal_wait_acquire hsa_signal_wait_scacquire:
    (signal: Handle, kind: u32, value: i64, ticks: u64, state: u32) -> i64 {
        wait(signal, condition(kind, value), ticks, state)
    }
}

export_as! {
    hsa_signal_load_relaxed hsa_signal_load_acquire hsa_signal_load_scacquire:
    (signal: Handle) -> i64 { with_signal(signal, Signal::load) }
}

export_as! {
    hsa_signal_store_relaxed hsa_signal_store_release hsa_signal_store_screlease:
    (signal: Handle, value: i64) -> () { with_signal(signal, |it| { it.store(value); value }); }
}

export_as! {
    hsa_signal_silent_store_relaxed hsa_signal_silent_store_screlease:
    (signal: Handle, value: i64) -> () {
        with_signal(signal, |it| { it.store_silently(value); value });
    }
}

export_as! {
    hsa_signal_exchange_relaxed hsa_signal_exchange_acquire hsa_signal_exchange_scacquire
    hsa_signal_exchange_release hsa_signal_exchange_screlease hsa_signal_exchange_acq_rel
    hsa_signal_exchange_scacq_screl:
    (signal: Handle, value: i64) -> i64 { update(signal, |it| it.swap(value, SeqCst)) }
}

export_as! {
    hsa_signal_cas_relaxed hsa_signal_cas_acquire hsa_signal_cas_scacquire hsa_signal_cas_release
    hsa_signal_cas_screlease hsa_signal_cas_acq_rel hsa_signal_cas_scacq_screl:
    (signal: Handle, expected: i64, value: i64) -> i64 {
        let swap = |it: &AtomicI64| it.compare_exchange(expected, value, SeqCst, SeqCst);
        update(signal, |it| swap(it).unwrap_or_else(|seen| seen))
    }
}

export_as! {
    hsa_signal_add_relaxed hsa_signal_add_acquire hsa_signal_add_scacquire hsa_signal_add_release
    hsa_signal_add_screlease hsa_signal_add_acq_rel hsa_signal_add_scacq_screl:
    (signal: Handle, value: i64) -> () { update(signal, |it| it.fetch_add(value, SeqCst)); }
}

export_as! {
    hsa_signal_subtract_relaxed hsa_signal_subtract_acquire hsa_signal_subtract_scacquire
    hsa_signal_subtract_release hsa_signal_subtract_screlease hsa_signal_subtract_acq_rel
    hsa_signal_subtract_scacq_screl:
    (signal: Handle, value: i64) -> () { update(signal, |it| it.fetch_sub(value, SeqCst)); }
}

export_as! {
    hsa_signal_and_relaxed hsa_signal_and_acquire hsa_signal_and_scacquire hsa_signal_and_release
    hsa_signal_and_screlease hsa_signal_and_acq_rel hsa_signal_and_scacq_screl:
    (signal: Handle, value: i64) -> () { update(signal, |it| it.fetch_and(value, SeqCst)); }
}

export_as! {
    hsa_signal_or_relaxed hsa_signal_or_acquire hsa_signal_or_scacquire hsa_signal_or_release
    hsa_signal_or_screlease hsa_signal_or_acq_rel hsa_signal_or_scacq_screl:
    (signal: Handle, value: i64) -> () { update(signal, |it| it.fetch_or(value, SeqCst)); }
}

export_as! {
    hsa_signal_xor_relaxed hsa_signal_xor_acquire hsa_signal_xor_scacquire hsa_signal_xor_release
    hsa_signal_xor_screlease hsa_signal_xor_acq_rel hsa_signal_xor_scacq_screl:
    (signal: Handle, value: i64) -> () { update(signal, |it| it.fetch_xor(value, SeqCst)); }
}

export!(
    fn hsa_signal_create(
        value: i64,
        consumer_count: u32,
        consumers: In<Handle>,
        handle: Out<Handle>,
    ) -> Status {
        call(|system| {
            handle.check()?;
            check_distinct(consumers.slice(consumer_count as usize)?)?;
            let signal = Signal::new(value);
            handle.put(system.signals.add_as(signal.handle(), signal))
        })
    }

    fn hsa_signal_destroy(signal: Handle) -> Status {
        call(|system| {
            Status::INVALID_ARGUMENT.unless(signal != 0)?;
            system.signals.remove(signal)
        })
    }

    fn hsa_signal_group_create(
        signal_count: u32,
        signals: In<Handle>,
        consumer_count: u32,
        consumers: In<Handle>,
        group: Out<Handle>,
    ) -> Status {
        call(|system| {
            group.check()?;
            Status::INVALID_ARGUMENT.unless(signal_count != 0 && consumer_count != 0)?;
            for &agent in consumers.slice(consumer_count as usize)? {
                system.agent_index(agent)?;
            }
            let signals = signals.slice(signal_count as usize)?.iter();
            let signals: Option<_> = signals.map(|&it| Signal::from_handle(it)).collect();
            group.put(
                system
                    .signal_groups
                    .add(signals.ok_or(Status::INVALID_SIGNAL)?),
            )
        })
    }

    fn hsa_signal_group_destroy(group: Handle) -> Status {
        call(|system| system.signal_groups.remove(group))
    }
);
