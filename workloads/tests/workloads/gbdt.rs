//! Histograms against the plain reference.

use hsa_runtime::{Mode, Platform, Runtime};
use workloads::gbdt::{Dataset, Fixed, Histogrammer};

fn check(runtime: &Runtime, bins: u32, rows: u32, features: u32) {
    let mut rng = fastrand::Rng::with_seed(bins.into());
    let dataset = Dataset::random(bins, rows, features, 1).unwrap();
    let mut draw = |scale: f32| Vec::from_iter((0..rows).map(|_| (rng.f32() - 0.3) * scale));
    let [gradients, hessians] = [1e4, 1.0].map(|scale| Fixed::new(&draw(scale)).unwrap());
    let mut histogrammer = Histogrammer::new(runtime, &dataset).unwrap();
    let mut all: Vec<_> = (0..rows).collect();
    rng.shuffle(&mut all);
    for leaf in [
        &all[..],
        &all[..rows as usize / 3],
        &all[..17],
        &all[..1],
        &[],
    ] {
        let done = histogrammer.construct(leaf, &gradients, &hessians).unwrap();
        let case = (runtime.agents().len(), bins, leaf.len());
        assert!(
            done.bins == dataset.reference(leaf, &gradients, &hessians).unwrap(),
            "{case:?}"
        );
        assert_eq!(
            (done.parts.len(), done.merge.is_some()),
            (case.0, case.0 > 1)
        );
    }
}

#[test]
fn histograms_are_exact_for_every_bin_count_and_number_of_accelerators() {
    for (mode, rows, features) in [(Mode::Fast, 70_001, 3), (Mode::Timed, 300, 1)] {
        for count in [1, 2, 3, 4, 8] {
            let platform = Platform::preset("sidewinder-4").unwrap();
            let platform = platform.with_overrides([format!("count={count}")]).unwrap();
            let builder = Runtime::builder().platform(platform);
            let runtime = builder.mode(mode).start().unwrap();
            for bins in [16, 64, 256] {
                check(&runtime, bins, rows, features);
            }
        }
    }
}

#[test]
fn bad_data_is_refused() {
    let refusal = |result: Result<Dataset, _>| {
        result
            .map(drop)
            .map_err(|it: workloads::Error| it.to_string())
            .unwrap_err()
    };
    assert!(refusal(Dataset::new(32, 1, vec![0])).contains("not 32"));
    assert!(refusal(Dataset::new(16, 1, vec![16])).contains("no bin 16"));
    assert!(refusal(Dataset::new(16, 2, vec![0; 3])).contains("2 rows"));
    let dataset = Dataset::new(16, 2, vec![0; 2]).unwrap();
    let values = Fixed::new(&[1.0]).unwrap();
    let mut histogrammer = Histogrammer::new(&Runtime::new().unwrap(), &dataset).unwrap();
    for leaf in [&[2][..], &[1], &[0, 0, 0]] {
        assert!(histogrammer.construct(leaf, &values, &values).is_err());
    }
}
