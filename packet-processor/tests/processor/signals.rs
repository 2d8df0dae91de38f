//! Signals by themselves.

use std::time::Duration;

use packet_processor::{Condition, Signal};

use crate::mock::*;

#[test]
fn a_wait_returns_the_value_that_meets_its_condition_or_times_out() {
    let signal = Signal::new(-3);
    let wait = |condition| signal.wait_timeout(condition, Duration::from_millis(1));
    use Condition::*;
    assert_eq!(
        [Equal(-3), NotEqual(0), Less(-2), AtLeast(-3)].map(wait),
        [Some(-3); 4]
    );
    assert_eq!(
        [Equal(3), NotEqual(-3), Less(-3), AtLeast(-2)].map(wait),
        [None; 4]
    );
}

#[test]
fn one_change_wakes_all_sleepers() {
    let [idle, signal] = ones();
    std::thread::scope(|scope| {
        let either = [
            (&idle, Condition::Equal(0)),
            (&signal, Condition::AtLeast(9)),
        ];
        let group = scope.spawn(move || Signal::wait_any(&either, Some(PATIENCE)));
        for _ in 0..3 {
            scope.spawn(|| reaches(&signal, 10));
        }
        std::thread::sleep(Duration::from_millis(20));
        assert_eq!(signal.add(9), 1);
        assert_eq!(group.join().unwrap(), Some((1, 10)));
    });
}

#[test]
fn only_a_living_signals_handle_leads_to_it() {
    let signal = Signal::new(41);
    Signal::from_handle(signal.handle()).unwrap().add(1);
    assert_eq!(signal.load(), 42);
    assert!(Signal::from_handle(0).is_none());
    assert!(Signal::from_handle(signal.handle() + 8).is_none());
}

#[test]
fn an_active_wait_ends_with_its_condition_or_its_time() {
    let signal = Signal::new(100_000);
    let zero = Condition::Equal(0);
    assert_eq!(signal.wait_actively(zero, Duration::from_millis(1)), None);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while signal.subtract(1) > 2 {}
            std::thread::sleep(Duration::from_millis(5));
            signal.subtract(1);
        });
        assert_eq!(signal.wait_actively(zero, Duration::MAX), Some(0));
    });
}
