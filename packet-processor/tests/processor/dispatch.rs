//! Kernel dispatch packets and the ring buffer.

use std::mem::offset_of;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axi::{ExecutionCommand, FenceScope};
use packet_processor::{BarrierPacket, KernelDispatchPacket, Packet, QueueError, Ring, Signal};

use crate::mock::*;

#[test]
fn a_packet_arrives_as_an_execution_command() {
    let system = System::new();
    let done = Signal::new(1);
    let queue = system.queue();
    run(&queue);
    let mut packet = dispatch(0x1234_5678_9abc, &done);
    packet.header = packet
        .header
        .with_fences(FenceScope::Agent, FenceScope::None);
    packet.setup = 0x8000 | 2;
    packet.grid_size = [7, 5, 9];
    packet.workgroup_size = [64, 2, 0];
    packet.group_segment_size = 128;
    packet.private_segment_size = 32;
    packet.kernarg_address = 0xfedc_ba98_7650;
    queue.submit(packet).unwrap();
    reaches(&done, 0);
    assert_eq!(queue.ring().read_index(), 2);

    let mut expected =
        ExecutionCommand::new(0x1234_5678_9abc, 0xfedc_ba98_7650, [7, 5, 1], [64, 2, 1]);
    expected.dimensions = 2;
    expected.packet_id = 1;
    expected.group_bytes = 128;
    expected.private_bytes = 32;
    expected.acquire = FenceScope::Agent;
    expected.release = FenceScope::None;
    expected.completion_signal = done.handle();
    assert_eq!(system.started(0)[1], expected);
}

#[test]
fn a_grid_with_a_zero_extent_only_fences() {
    let system = System::new();
    let done = Signal::new(1);
    let mut packet = dispatch(FAULTY, &done);
    packet.grid_size = [100, 1, 0];
    packet.workgroup_size = [0, 0, 0];
    let queue = system.queue();
    queue.submit(packet).unwrap();
    reaches(&done, 0);
    let command = system.started(0)[0];
    assert!(command.is_empty() && command.release == FenceScope::System);
}

#[test]
fn a_slot_that_is_empty_or_zeroed_holds_up_those_behind_it() {
    let system = System::new();
    let done = Signal::new(2);
    let queue = system.queue();
    let first = queue.reserve().unwrap();
    queue.submit(dispatch(QUICK, &done)).unwrap();
    system.settle();
    queue.publish(first, Packet([0; 16]));
    system.settle();
    assert_eq!(
        (done.load(), queue.ring().read_index(), queue.error()),
        (2, 0, None)
    );
    queue.publish(first, dispatch(QUICK, &done));
    reaches(&done, 0);
}

#[test]
fn a_whole_ring_that_launches_at_once_launches_only_once() {
    let system = System::with(1, 64);
    let queue = system.queue();
    let size = queue.ring().size();
    let gate = Signal::new(1);
    let done = Signal::new(size.into());
    let indices: Vec<_> = (0..size).map(|_| queue.reserve().unwrap()).collect();
    for &index in indices.iter().rev() {
        queue.publish(index, gated(&gate, &done));
    }
    eventually(|| queue.ring().read_index() >= size.into());
    assert_eq!(queue.ring().read_index(), size.into());
    assert_eq!(system.started(0).len(), size as usize);
    gate.store(0);
    reaches(&done, 0);
}

#[test]
fn packets_that_finish_out_of_order_leave_the_ring_intact() {
    let system = System::new();
    let [gate, slow] = ones();
    let queue = system.queue();
    queue.submit(gated(&gate, &slow)).unwrap();
    (0..20).for_each(|_| run(&queue));
    assert_eq!((slow.load(), queue.ring().read_index()), (1, 21));
    gate.store(0);
    reaches(&slow, 0);
}

#[test]
fn each_packet_of_many_producers_runs_once_and_in_its_producers_order() {
    const PRODUCERS: u64 = 8;
    const EACH: u64 = 2000;
    let system = System::new();
    let done = Signal::new((PRODUCERS * EACH) as i64);
    let queue = system.queue();
    let produce = |producer: u64| {
        for number in 0..EACH {
            let mut packet = dispatch(QUICK, &done);
            packet.kernarg_address = number * PRODUCERS + producer;
            queue.submit(packet).unwrap();
        }
    };
    std::thread::scope(|scope| {
        for producer in 0..PRODUCERS {
            scope.spawn(move || produce(producer));
        }
    });
    reaches(&done, 0);
    let mut counts = [0; PRODUCERS as usize];
    for (id, command) in (0..).zip(system.started(0)) {
        let count = &mut counts[(command.kernarg % PRODUCERS) as usize];
        assert_eq!(
            (command.packet_id, command.kernarg / PRODUCERS),
            (id, *count)
        );
        *count += 1;
    }
    assert_eq!(counts, [EACH; PRODUCERS as usize]);
}

#[test]
fn no_doorbell_is_lost_while_the_processor_falls_asleep() {
    let system = System::new();
    let queue = system.queue();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        std::thread::sleep(Duration::from_micros(random.u64(..150)));
        run(&queue);
    }
    assert_eq!(system.started(0).len(), 500);
}

#[test]
fn one_queues_endless_kernels_do_not_shut_out_another() {
    let system = System::with(1, 4);
    let [gate] = ones();
    let queue = system.queue();
    let done = Signal::new(8);
    for _ in 0..8 {
        queue.submit(gated(&gate, &done)).unwrap();
    }
    system.settle();
    assert_eq!(done.load(), 8);
    gate.store(0);
    reaches(&done, 0);
}

#[test]
fn queues_take_turns_on_an_accelerator_that_holds_one_command() {
    let system = System::with(1, 1);
    let [gate] = ones();
    let queues = [system.queue(), system.queue()];
    let done = Signal::new(9);
    queues[0].submit(gated(&gate, &done)).unwrap();
    eventually(|| system.started(0).len() == 1);
    for _ in 0..4 {
        for (kernel, queue) in (10..).zip(&queues) {
            queue.submit(dispatch(kernel, &done)).unwrap();
        }
    }
    gate.store(0);
    reaches(&done, 0);
    let kernels: Vec<_> = system.started(0)[1..]
        .iter()
        .map(|command| command.kernel)
        .collect();
    assert_eq!(kernels, [11, 10, 11, 10, 11, 10, 11, 10]);
}

#[test]
fn a_cancelled_packet_completes_whether_running_or_waiting() {
    let system = System::new();
    let [gate] = ones();
    let queue = system.queue();
    let done = Signal::new(2);
    let mut packet = gated(&gate, &done);
    packet.header = packet.header.with_barrier();
    let ids = [(); 2].map(|()| queue.submit(packet).unwrap());
    system.settle();
    ids.into_iter().rev().for_each(|id| queue.cancel(id));
    reaches(&done, 0);
    run(&queue);
}

#[test]
fn inactivating_abandons_packets_and_frees_blocked_producers() {
    let system = System::with(1, 1);
    let [gate, done] = ones();
    let queue = system.queue();
    std::thread::scope(|scope| {
        let producer =
            scope.spawn(|| (0..20).try_for_each(|_| queue.submit(gated(&gate, &done)).map(drop)));
        eventually(|| queue.ring().write_index().load(Ordering::Relaxed) == 10);
        queue.inactivate();
        assert_eq!(producer.join().unwrap(), Err(QueueError::Inactive));
    });
    system.settle();
    assert_eq!(done.load(), 1);
}

#[test]
fn queues_stop_when_their_processor_is_dropped_or_breaks() {
    let queue = System::new().queue();
    assert_eq!(queue.error(), Some(&QueueError::Inactive));

    let system = System::new();
    let done = Signal::new(1);
    let queue = system.queue();
    queue.submit(dispatch(PANICKING, &done)).unwrap();
    eventually(|| queue.error() == Some(&QueueError::Inactive));
    let later = system.queue();
    eventually(|| later.error() == Some(&QueueError::Inactive));
}

#[test]
#[allow(unsafe_code)]
fn memory_is_laid_out_as_in_the_c_header() {
    assert_eq!(offset_of!(KernelDispatchPacket, grid_size), 12);
    assert_eq!(offset_of!(KernelDispatchPacket, kernel_object), 32);
    assert_eq!(offset_of!(KernelDispatchPacket, completion_signal), 56);
    assert_eq!(offset_of!(BarrierPacket, dependencies), 8);
    assert_eq!(offset_of!(BarrierPacket, completion_signal), 56);

    let system = System::new();
    let queue = system.queue_on(0, 4);
    let ring: &Ring = queue.ring();
    // SAFETY: a ring begins with the 40 bytes of an `hsa_queue_t`, which never change.
    let [kind, base, doorbell, size, id]: [u64; 5] = unsafe { *std::ptr::from_ref(ring).cast() };
    assert_eq!((kind, size, base % 64), (1 << 32, 8, 0));
    assert_eq!((doorbell, id), (ring.doorbell().handle(), ring.id()));
    // SAFETY: that is where its eight slots lie, and no packet has been submitted.
    let slots: [[u32; 16]; 8] = unsafe { *std::ptr::with_exposed_provenance(base as usize) };
    assert!(
        slots
            .iter()
            .all(|slot| slot[0] == 1 && slot[1..] == [0; 15])
    );
}
