//! Checks any number of random kernels against the reference evaluator.
//!
//! `cargo run --release -p tests --example random_kernels -- FIRST_SEED COUNT`
//!
//! Each failure gets a line. The first is then shrunk and printed in full, so a count of 1 shows any
//! one seed's. With `LARGE_FUNCTIONS=1`, functions are too large to be inlined.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::{env, panic};

use tests::random::Checker;

fn main() -> ExitCode {
    env_logger::init();
    let numbers: Result<Vec<u64>, _> = env::args().skip(1).map(|text| text.parse()).collect();
    let Ok(&[first, count]) = numbers.as_deref() else {
        eprintln!("usage: random_kernels FIRST_SEED COUNT");
        return ExitCode::from(2);
    };

    let mut checker = match env::var_os("LARGE_FUNCTIONS") {
        Some(_) => Checker::with_large_functions(),
        None => Checker::default(),
    };
    let (mut first_failure, mut passed) = (None, 0);
    for seed in (0..count).map(|index| first.wrapping_add(index)) {
        if io::stderr().is_terminal() {
            eprint!("seed {seed}\r");
        }
        match checker.check(seed) {
            Ok(()) => passed += 1,
            Err(failure) => {
                println!("{}", failure.summary());
                first_failure.get_or_insert(failure);
            }
        }
    }
    if let Some(failure) = &mut first_failure {
        // A panic has been shown once, and shrinking would repeat it hundreds of times.
        panic::set_hook(Box::new(|_| {}));
        checker.shrink(failure);
        println!("\nshrunk from {failure}");
    }
    println!("{passed} of {count} kernels agree with the reference");
    ExitCode::from(u8::from(passed < count))
}
