//! Which runs are the best trade-offs between size and time.

use hsa_runtime::profiling::TIME_ERROR;

/// Sizes that differ by less than this factor may differ only through the estimates' error.
const SIZE_ERROR: f64 = 1.02;

/// A run's size and its time, if it takes part.
pub(super) type Costs = Option<(f64, f64)>;

/// The indices of the Pareto front, from the smallest to the fastest.
pub(super) fn undominated(costs: &[Costs]) -> Vec<usize> {
    let known = |(index, costs): (usize, &Option<_>)| Some((index, (*costs)?));
    let mut front: Vec<(_, (f64, f64))> = costs.iter().enumerate().filter_map(known).collect();
    front.sort_by(|(_, a), (_, b)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut fastest = (f64::NAN, f64::INFINITY);
    front.retain(|&(_, costs)| {
        if costs.1 < fastest.1 {
            fastest = costs;
        }
        costs == fastest
    });
    front.into_iter().map(|(index, _)| index).collect()
}

/// The indices of those on the front whose lead is beyond the errors, and of their equals: runs of
/// the same size whose times differ within the error.
pub(super) fn best(costs: &[Costs]) -> Vec<usize> {
    let mut front = Vec::from_iter(undominated(costs).into_iter().filter_map(|it| costs[it]));
    // Paying for a gain within the error buys nothing,
    front.dedup_by(|larger, smaller| larger.1 * TIME_ERROR >= smaller.1);
    // and nor does waiting for a saving within it.
    front.reverse();
    front.dedup_by(|smaller, larger| smaller.0 * SIZE_ERROR >= larger.0);
    let is_best = |(size, time): (f64, f64)| {
        (front.iter()).any(|best| size == best.0 && time <= best.1 * TIME_ERROR)
    };
    (0..costs.len())
        .filter(|&index| costs[index].is_some_and(is_best))
        .collect()
}

#[test]
fn no_run_is_best_through_a_difference_within_the_error() {
    let best_of = |costs: &[(f64, f64)]| best(&Vec::from_iter(costs.iter().copied().map(Some)));
    assert_eq!(
        best_of(&[(10.0, 100.0), (20.0, 99.0), (30.0, 50.0)]),
        [0, 2]
    );
    assert_eq!(best_of(&[(10.0, 100.0), (10.1, 50.0)]), [1]);
    assert_eq!(
        best_of(&[(10.0, 100.0), (10.0, 99.0), (10.0, 120.0)]),
        [0, 1]
    );
    // Small steps add up.
    assert_eq!(
        best_of(&[(10.0, 100.0), (20.0, 98.5), (30.0, 97.0)]),
        [0, 2]
    );
}

#[test]
fn the_front_is_what_its_definition_says() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let count = rng.usize(0..20);
        // Few distinct values make many ties.
        let mut cost = || f64::from(rng.u8(0..6));
        let mut point = |_| (cost() > 0.0).then(|| (cost(), cost()));
        let costs: Vec<_> = (0..count).map(&mut point).collect();
        let beats = |a: (f64, f64), b: (f64, f64)| a.0 <= b.0 && a.1 <= b.1 && a != b;
        let is_unbeaten = |own| !costs.iter().flatten().any(|&other| beats(other, own));
        let expected = (0..count).filter(|&index| costs[index].is_some_and(is_unbeaten));
        let mut front = undominated(&costs);
        front.sort_unstable();
        assert_eq!(front, expected.collect::<Vec<_>>(), "{costs:?}");
    }
}
