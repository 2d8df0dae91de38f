//! Signals and signal groups. Every operation has the strongest memory order, whichever it names.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use hsa_runtime::{Condition, Signal};

use crate::ffi::{Handle, In, Out, required};
use crate::status::{Result, Status, complain};
use crate::system::{System, call};

/// These operations have no status, so with a bad handle they complain and give 0.
fn with_signal(handle: Handle, operation: impl FnOnce(&Signal) -> i64) -> i64 {
    let Some(signal) = Signal::from_handle(handle) else {
        complain(format!("{handle:#x} is not the handle of a living signal"));
        return 0;
    };
    operation(&signal)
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

fn wait(signal: &Signal, condition: Option<Condition>, ticks: u64, state: u32) -> i64 {
    const ACTIVE: u32 = 1;
    const TICK_NANOS: u64 = 1_000_000_000 / axi::TIMESTAMP_HERTZ;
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

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(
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

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(signal: Handle) -> Status {
    call(|system| {
        Status::INVALID_ARGUMENT.unless(signal != 0)?;
        system.signals.remove(signal)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_group_create(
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
            system.agent(agent)?;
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

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_group_destroy(group: Handle) -> Status {
    call(|system| system.signal_groups.remove(group))
}

versioned! {
    hsa_signal_create hsa_signal_destroy hsa_signal_group_create hsa_signal_group_destroy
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
    (group: Handle, kinds: In<u32>, values: In<i64>, _: u32, which: Out<Handle>, seen: Out<i64>)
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
        with_signal(signal, |signal| wait(signal, condition(kind, value), ticks, state))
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
