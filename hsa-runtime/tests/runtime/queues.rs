//! Waiting, cancelling, barriers and the raw ring buffer.

use std::sync::atomic::Ordering;
use std::time::Duration;

use hsa_runtime::aql::Producers;
use hsa_runtime::{Error, Progress, Signal, args};

use crate::support::*;

#[test]
fn an_endless_kernel_can_be_watched_and_cancelled() {
    let (runtime, queue, endless) = set_up(true, ENDLESS);
    let fill = compile(&runtime, true, FILL).kernel("fill").unwrap();
    let out = runtime.buffer::<u32>(100).unwrap();
    let stuck = queue.enqueue(&endless, 64, &[]).unwrap();
    let skipped = queue.enqueue(&fill, 100, &args![&out, 0, 1]).unwrap();
    let next = queue.enqueue(&fill, 50, &args![&out, 0, 2]).unwrap();
    assert!(stuck.wait_timeout(Duration::from_millis(5)).is_none());
    let counts = |progress: Progress| (progress.finished, progress.total);
    assert_eq!(counts(stuck.progress()), (0, 64));

    skipped.cancel();
    stuck.cancel();
    assert!(matches!(stuck.wait(), Err(Error::Cancelled)));
    assert!(matches!(skipped.wait(), Err(Error::Cancelled)));
    next.wait_timeout(Duration::MAX).unwrap().unwrap();
    assert_eq!(counts(next.progress()), (50, 50));
    assert_eq!(out.to_vec(), [[2; 50], [0; 50]].concat());
}

#[test]
fn progress_grows_while_a_long_dispatch_runs() {
    let (_runtime, queue, kernel) = set_up(true, "prog kernel &k() { ret; };");
    let dispatch = queue.enqueue(&kernel, [u32::MAX, 1 << 16], &[]).unwrap();
    while dispatch.progress().finished == 0 {
        assert!(dispatch.wait_timeout(Duration::from_millis(1)).is_none());
    }
    queue.inactivate();
    assert_refused(dispatch.wait(), "no longer active");
}

#[test]
fn a_barrier_orders_the_queues_of_two_agents() {
    let runtime = start(&["count=2", "cores=1"]);
    let fill = compile(&runtime, true, FILL).kernel("fill").unwrap();
    let [first, second] = [0, 1].map(|index| runtime.agents()[index].queue().unwrap());
    let (out, gate) = (runtime.buffer::<u32>(3).unwrap(), Signal::new(1));
    first.barrier_or([&gate]).unwrap();
    let earlier = first.enqueue(&fill, 3, &args![&out, 0, 1]).unwrap();
    second.barrier_and([earlier.completion_signal()]).unwrap();
    drop(earlier);
    let later = second.enqueue(&fill, 1, &args![&out, 1, 2]).unwrap();
    assert!(later.wait_timeout(Duration::from_millis(5)).is_none());
    gate.store(0);
    later.wait().unwrap();
    assert_eq!(out.to_vec(), [1, 2, 1]);
}

#[test]
fn a_packet_written_by_hand_runs() {
    let (runtime, _, fill) = set_up(true, FILL);
    let queue = runtime.agent().queue_with(4, Producers::Single).unwrap();
    let (out, done) = (runtime.buffer::<u32>(2).unwrap(), Signal::new(1));
    let launch = fill.prepare(2, &args![&out, 0, 6]).unwrap();
    let mut packet = launch.packet();
    packet.completion_signal = done.handle();

    let ring = queue.ring();
    let index = ring.write_index().fetch_add(1, Ordering::Relaxed);
    ring.write(index, packet);
    ring.doorbell().store(index as i64);
    queue.wait_for(&done).unwrap();
    assert_eq!((ring.read_index(), out.to_vec()), (1, vec![6, 6]));
}

#[test]
fn threads_share_a_small_queue() {
    let (runtime, _, fill) = set_up(true, FILL);
    let queue = runtime.agent().queue_with(8, Producers::Multiple).unwrap();
    let out = runtime.buffer::<u32>(400).unwrap();
    let produce = |first: u32| {
        let enqueue = |index| queue.enqueue(&fill, 1, &args![&out, index, index]).unwrap();
        for dispatch in (first..first + 100).map(enqueue).collect::<Vec<_>>() {
            dispatch.wait().unwrap();
        }
    };
    std::thread::scope(|scope| {
        for first in [0, 100, 200, 300] {
            scope.spawn(move || produce(first));
        }
    });
    assert!(out.to_vec().into_iter().eq(0..400));
}
