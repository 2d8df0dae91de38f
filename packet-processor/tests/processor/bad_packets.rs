//! A bad packet stops its own queue and harms nothing else.

use packet_processor::{
    BarrierPacket, CreateQueueError, Header, KernelDispatchPacket, MAX_QUEUE_SIZE, Packet,
    Producers, QueueError, Status,
};

use crate::mock::*;

type Damage = fn(&mut KernelDispatchPacket);

const CASES: [(Damage, Status); 14] = [
    (|packet| packet.setup = 0, Status::IncompatibleArguments),
    (
        |packet| packet.workgroup_size[0] = 0,
        Status::IncompatibleArguments,
    ),
    (
        |packet| packet.workgroup_size[0] = 257,
        Status::IncompatibleArguments,
    ),
    (
        |packet| packet.workgroup_size[2] = u16::MAX,
        Status::IncompatibleArguments,
    ),
    (
        |packet| (packet.setup, packet.workgroup_size) = (3, [8; 3]),
        Status::IncompatibleArguments,
    ),
    (
        |packet| (packet.setup, packet.grid_size) = (3, [u32::MAX; 3]),
        Status::IncompatibleArguments,
    ),
    (|packet| packet.kernel_object = 0, Status::InvalidCodeObject),
    (
        |packet| packet.group_segment_size = u32::MAX,
        Status::InvalidAllocation,
    ),
    (
        |packet| packet.private_segment_size = 257,
        Status::InvalidAllocation,
    ),
    (
        |packet| packet.header = Header(255),
        Status::InvalidPacketFormat,
    ),
    (
        |packet| packet.header = Header(4),
        Status::InvalidPacketFormat,
    ),
    (
        |packet| packet.header.0 |= 3 << 9,
        Status::InvalidPacketFormat,
    ),
    (
        |packet| packet.completion_signal = 64,
        Status::InvalidSignal,
    ),
    (|packet| packet.kernel_object = FAULTY, Status::Exception),
];

#[test]
fn each_stops_its_queue_with_the_specified_status() {
    let system = System::new();
    let bystander = system.queue();
    for (case, (damage, status)) in CASES.into_iter().enumerate() {
        let queue = system.queue();
        let [gate, before, bad, after] = ones();
        let mut packet = dispatch(QUICK, &bad);
        let mut next = dispatch(QUICK, &after);
        damage(&mut packet);
        next.header = next.header.with_barrier();
        queue.submit(gated(&gate, &before)).unwrap();
        let ids = [(); 2].map(|()| queue.reserve().unwrap());
        queue.publish(ids[1], next);
        queue.publish(ids[0], packet);

        let error = system.next_failure();
        assert_eq!(error.status(), status, "case {case}: {error}");
        assert!(matches!(error, QueueError::Packet { id: 1, .. }));
        assert_eq!(queue.submit(next), Err(error));
        gate.store(0);
        reaches(&before, 0);
        run(&bystander);
        assert_eq!((bad.load(), after.load()), (1, 1));
    }
}

#[test]
fn a_barrier_with_a_dead_signal_is_refused() {
    let system = System::new();
    let mut packet = BarrierPacket::or([]);
    packet.dependencies[4] = 0x1000;
    let queue = system.queue();
    queue.submit(packet).unwrap();
    let message = system.next_failure().to_string();
    assert_eq!(
        message,
        "the queue stopped at packet 0: 0x1000 is not the handle of a living signal"
    );
}

#[test]
fn random_bits_never_harm_another_queue() {
    let system = System::new();
    let bystander = system.queue();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        // Without bit 2, no packet names the kernel that breaks the mock.
        let mut words = [(); 16].map(|()| random.u32(..) >> random.u32(..32) & !4);
        words[0] = words[0] & !0xff | random.u32(..7);
        let queue = system.queue();
        queue.submit(Packet(words)).unwrap();
        run(&bystander);
        run(&bystander);
    }
    assert_eq!(bystander.error(), None);
}

#[test]
fn impossible_queues_are_refused() {
    let system = System::new();
    let create = |accelerator, size| {
        system
            .processor
            .create_queue(accelerator, size, Producers::Single, ())
            .err()
    };
    for size in [0, 12, MAX_QUEUE_SIZE * 2] {
        assert_eq!(create(0, size), Some(CreateQueueError::Size(size)));
    }
    assert_eq!(create(1, 8), Some(CreateQueueError::Accelerator(1)));
    let queue = system.queue_on(0, MAX_QUEUE_SIZE);
    run(&queue);
}
