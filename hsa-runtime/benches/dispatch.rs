//! The cost of dispatching a kernel that does nothing: `cargo bench -p hsa-runtime`.
//!
//! The yardstick is a round trip between two threads that spin on an atomic, which is the least
//! that any packet processor on a thread of its own can take.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hsa_runtime::{Condition, Error, Runtime, Signal};

const EMPTY: &str = "module &m:1:0:$full:$large:$default; prog kernel &empty() { ret; };";
const ROUNDS: usize = 20_000;

fn main() -> Result<(), Error> {
    let runtime = Runtime::new()?;
    let kernel = runtime
        .agent()
        .compile("empty.hsail", EMPTY)?
        .kernel("empty")?;
    let queue = runtime.agent().queue()?;
    let launch = kernel.prepare(1, &[])?;
    let (done, mut packet) = (Signal::new(0), launch.packet());
    packet.completion_signal = done.handle();
    let batch = |packets: i64| {
        done.store(packets);
        (0..packets).try_for_each(|_| queue.submit(packet).map(drop))?;
        done.wait(Condition::Equal(0));
        Ok(())
    };

    let floor = thread_round_trip()?;
    let show = |what: &str, micros: f64| {
        println!("{what:<36}{micros:8.2} µs {:6.1} x", micros / floor);
    };
    show("two spinning threads, round trip", floor);
    show(
        "raw packet, round trip",
        median_micros(ROUNDS, || batch(1))?,
    );
    let dispatch = || queue.dispatch(&kernel, 1, &[]).map(drop);
    show(
        "Queue::dispatch, round trip",
        median_micros(ROUNDS, dispatch)?,
    );
    show(
        "raw packet, in batches of 1000",
        median_micros(100, || batch(1000))? / 1000.0,
    );
    Ok(())
}

fn thread_round_trip() -> Result<f64, Error> {
    let count = AtomicU64::new(0);
    let take_turn = |parity| {
        let mut spins = 0_u32;
        while count.load(Ordering::Acquire) % 2 != parity {
            spins += 1;
            // On a busy machine the other thread may be waiting for this processor.
            if spins.is_multiple_of(1000) {
                std::thread::sleep(Duration::from_nanos(1));
            }
            std::hint::spin_loop();
        }
        count.fetch_add(1, Ordering::Release);
        Ok(())
    };
    std::thread::scope(|scope| {
        scope.spawn(|| (0..ROUNDS).try_for_each(|_| take_turn(1)));
        median_micros(ROUNDS, || take_turn(0))
    })
}

fn median_micros(rounds: usize, mut run: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
    let mut times = Vec::with_capacity(rounds);
    for _ in 0..rounds {
        let start = Instant::now();
        run()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[rounds / 2].as_secs_f64() * 1e6)
}
