//! Running kernels that talk to the host, wait for one another and enqueue work.

use std::time::Duration;

use hsa_runtime::aql::Packet;
use hsa_runtime::{Condition, Dispatch, Signal, args};

use crate::common::{compile, start};

/// With one core, a waiting kernel must give its threads up.
const PLATFORMS: [&str; 2] = ["default", "ultrazed-1"];
/// What takes this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
fn finish(dispatch: Dispatch) {
    dispatch.wait_timeout(PATIENCE).expect("it ends").unwrap();
}

#[test]
fn a_running_kernel_answers_the_host() {
    for platform in PLATFORMS {
        let runtime = start(platform);
        let kernel = compile(&runtime, "cooperation.hsail")
            .kernel("square_on_request")
            .unwrap();
        let (question, answer) = (Signal::new(0), Signal::new(0));
        let queue = runtime.agent().queue().unwrap();
        let running = queue
            .enqueue(&kernel, 1, &args![&question, &answer, 20_u32])
            .unwrap();
        for number in (1..=20).map(|round| round * 100_003) {
            question.store(number);
            assert_eq!(
                answer.wait_timeout(Condition::NotEqual(0), PATIENCE),
                Some(number * number)
            );
            answer.store(0);
        }
        finish(running);
    }
}

#[test]
fn a_kernel_waits_for_a_later_one_of_another_queue() {
    const COUNT: u32 = 500;
    for platform in PLATFORMS {
        let runtime = start(platform);
        let executable = compile(&runtime, "cooperation.hsail");
        let [consume, produce] = ["consume", "produce"].map(|it| executable.kernel(it).unwrap());
        let [first, second] = [(); 2].map(|()| runtime.agent().queue().unwrap());
        let values = runtime.buffer::<u64>(COUNT as usize).unwrap();
        let (pending, started) = (Signal::new(COUNT.into()), Signal::new(0));

        let consumer = first
            .enqueue(&consume, COUNT, &args![&values, &pending, &started])
            .unwrap();
        // More wavefronts are waiting by then than either platform has threads, or as many.
        started
            .wait_timeout(Condition::Equal(COUNT.into()), PATIENCE)
            .expect("all start");
        finish(
            second
                .enqueue(&produce, COUNT, &args![&values, &pending])
                .unwrap(),
        );
        finish(consumer);
        assert_eq!(
            values.to_vec(),
            Vec::from_iter((0..COUNT.into()).map(|id: u64| 3 * id + 1))
        );
    }
}

#[test]
fn a_kernel_enqueues_kernels_and_waits_for_them() {
    const CHILDREN: usize = 20;
    for platform in PLATFORMS {
        let runtime = start(platform);
        #[allow(unsafe_code)]
        // SAFETY: beyond their buffers, the kernels touch only the ring of a queue that outlives them.
        unsafe { runtime.share_process_memory() }.unwrap();
        let executable = compile(&runtime, "cooperation.hsail");
        let [enqueue, produce] = ["enqueue", "produce"].map(|it| executable.kernel(it).unwrap());
        let [target, queue] = [(); 2].map(|()| runtime.agent().queue().unwrap());
        let values = runtime.buffer::<u64>(CHILDREN * CHILDREN).unwrap();
        let (work_items, done) = (Signal::new(0), Signal::new(CHILDREN as i64));

        // Child n has n + 1 work-items, and row n of the values.
        let child = |n: usize| {
            produce
                .prepare(n as u32 + 1, &args![values.at(n * CHILDREN), &work_items])
                .unwrap()
        };
        let launches = Vec::from_iter((0..CHILDREN).map(child));
        let packets = launches.iter().map(|launch| {
            let mut packet = launch.packet();
            packet.completion_signal = done.handle();
            Packet::from(packet).0
        });
        let packets = runtime.buffer_from(&Vec::from_iter(packets)).unwrap();
        let ring = std::ptr::from_ref(target.ring()).expose_provenance() as u64;
        finish(
            queue
                .enqueue(&enqueue, CHILDREN as u32, &args![ring, &packets, &done])
                .unwrap(),
        );

        let row = |n: u64| (0..CHILDREN as u64).map(move |id| if id <= n { 3 * id } else { 0 });
        assert_eq!(
            values.to_vec(),
            Vec::from_iter((0..CHILDREN as u64).flat_map(row))
        );
        assert_eq!(work_items.load(), -(1..=CHILDREN as i64).sum::<i64>());
    }
}
