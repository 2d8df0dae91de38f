//! When something that serves one transaction at a time is taken.

use std::collections::VecDeque;
use std::ops::Range;

use crate::time::Time;

/// Masters are simulated in turns, so one may ask for a time that another has passed, but never
/// for one from before this many bookings.
const REMEMBERED: usize = 512;

/// Bookings in order of time. It arbitrates: each request gets the first gap that is long enough.
#[derive(Clone, Debug, Default)]
pub(super) struct Calendar(VecDeque<Range<Time>>);

impl Calendar {
    /// The first moment from `earliest` on at which `length` is free.
    pub(super) fn first_gap(&self, earliest: Time, length: Time) -> Time {
        self.find(earliest, length).0
    }

    /// That moment, and the index of the first booking after it.
    fn find(&self, earliest: Time, length: Time) -> (Time, usize) {
        let mut index = match self.0.back() {
            Some(last) if last.end > earliest => self.0.partition_point(|b| b.end <= earliest),
            _ => self.0.len(),
        };
        let mut start = earliest;
        while let Some(next) = self.0.get(index).filter(|next| next.start < start + length) {
            start = next.end;
            index += 1;
        }
        (start, index)
    }

    /// Books the [first gap](Self::first_gap), and tells when that begins.
    pub(super) fn book(&mut self, earliest: Time, length: Time) -> Time {
        let (start, index) = self.find(earliest, length);
        match index.checked_sub(1).map(|before| &mut self.0[before]) {
            Some(before) if before.end == start => before.end += length,
            _ => self.0.insert(index, start..start + length),
        }
        if self.0.len() > REMEMBERED {
            self.0.pop_front();
        }
        start
    }
}

#[test]
fn bookings_take_the_first_free_gap() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut calendar = Calendar::default();
    let mut taken = [false; 4000];
    for _ in 0..300 {
        let earliest = rng.usize(..2000);
        let length = rng.usize(1..8);
        let is_free = |&start: &usize| !taken[start..][..length].contains(&true);
        let expected = (earliest..).find(is_free).unwrap();
        taken[expected..][..length].fill(true);
        let time = |picoseconds| Time::from_picoseconds(picoseconds as u64);
        assert_eq!(calendar.book(time(earliest), time(length)), time(expected));
    }
}
