//! Barrier packets and the barrier bit.

use axi::FenceScope;
use packet_processor::{BarrierPacket, Signal};

use crate::mock::*;

#[test]
fn the_barrier_bit_waits_for_earlier_packets() {
    let system = System::new();
    let [gate, first, second] = ones();
    let queue = system.queue();
    let mut packet = dispatch(QUICK, &second);
    packet.header = packet.header.with_barrier();
    queue.submit(gated(&gate, &first)).unwrap();
    queue.submit(packet).unwrap();
    system.settle();
    assert_eq!(second.load(), 1);
    gate.store(0);
    reaches(&second, 0);
    assert_eq!(first.load(), 0);
}

#[test]
fn barrier_and_remembers_each_signal_that_it_has_seen_at_zero() {
    let system = System::new();
    let [a, b, barrier, behind] = ones();
    let queue = system.queue();
    queue
        .submit(BarrierPacket::and([&a, &b]).completing(&barrier))
        .unwrap();
    queue.submit(dispatch(QUICK, &behind)).unwrap();
    a.store(0);
    system.settle();
    assert_eq!((barrier.load(), behind.load()), (1, 1));
    a.store(5);
    // Long enough for the processor to sleep, as no doorbell follows.
    std::thread::sleep(std::time::Duration::from_millis(20));
    b.subtract(1);
    reaches(&behind, 0);
    assert_eq!(barrier.load(), 0);
}

#[test]
fn barrier_or_needs_one_signal_and_null_is_none() {
    let system = System::new();
    let [a, b, barrier, never] = ones();
    let queue = system.queue();
    queue
        .submit(BarrierPacket::or([&a, &b]).completing(&barrier))
        .unwrap();
    queue
        .submit(BarrierPacket::or([]).completing(&never))
        .unwrap();
    system.settle();
    assert_eq!(barrier.load(), 1);
    b.store(0);
    reaches(&barrier, 0);
    system.settle();
    assert_eq!(never.load(), 1);
}

#[test]
fn a_barrier_may_wait_for_a_running_dispatch_of_its_own_queue() {
    let system = System::new();
    let [gate, kernel, barrier] = ones();
    let queue = system.queue();
    queue.submit(gated(&gate, &kernel)).unwrap();
    queue
        .submit(BarrierPacket::and([&kernel]).completing(&barrier))
        .unwrap();
    system.settle();
    gate.store(0);
    reaches(&barrier, 0);
    assert_eq!((kernel.load(), queue.ring().read_index()), (0, 2));
}

#[test]
fn a_barriers_fences_reach_the_accelerator() {
    let system = System::new();
    let done = Signal::new(1);
    let mut packet = BarrierPacket::and([]).completing(&done);
    packet.header = packet
        .header
        .with_fences(FenceScope::System, FenceScope::Agent);
    let queue = system.queue();
    queue.submit(packet).unwrap();
    reaches(&done, 0);
    let command = system.started(0)[0];
    assert!(command.is_empty());
    assert_eq!(
        (command.acquire, command.release),
        (FenceScope::System, FenceScope::Agent)
    );
}

#[test]
fn random_chains_across_queues_and_accelerators_keep_their_order() {
    const LINKS: usize = 100;
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let system = System::with(2, random.u32(1..6));
        let queues: Vec<_> = (0..6)
            .map(|index| system.queue_on(index % 2, 256))
            .collect();
        let signals: [Signal; LINKS + 1] = ones();
        let mut expected = [Vec::new(), Vec::new()];
        for (kernel, pair) in (100..).zip(signals.windows(2)) {
            let chosen = random.usize(..queues.len());
            queues[chosen]
                .submit(BarrierPacket::and([&pair[0]]))
                .unwrap();
            queues[chosen].submit(dispatch(kernel, &pair[1])).unwrap();
            expected[chosen % 2].push(kernel);
        }
        signals[0].store(0);
        reaches(&signals[LINKS], 0);
        for (accelerator, expected) in expected.iter().enumerate() {
            let commands = system.started(accelerator).into_iter();
            let kernels = commands
                .filter(|each| !each.is_empty())
                .map(|each| each.kernel);
            assert_eq!(&kernels.collect::<Vec<_>>(), expected, "seed {seed}");
        }
    }
}
