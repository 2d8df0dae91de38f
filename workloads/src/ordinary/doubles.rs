//! Double precision, which Nyuzi computes in software.

use fastrand::Rng;

use super::Launch;
use super::inputs::{DOUBLES, doubles};

pub(super) fn ddot(work_items: usize, rng: &mut Rng) -> Launch {
    const GROUP: usize = 64;
    let n = 8 * work_items;
    let x = doubles(n, -1.0..1.0, rng);
    let y = doubles(n, -1.0..1.0, rng);
    let mut sums = vec![0.0; work_items / GROUP];
    for i in 0..n {
        sums[i % work_items / GROUP] += x[i] * y[i];
    }
    Launch::line(work_items, GROUP)
        .input(&x)
        .input(&y)
        .output(&sums)
        .compared_as(DOUBLES)
        .local::<f64>(GROUP)
        .count(n)
}

pub(super) fn lorenz(work_items: usize, rng: &mut Rng) -> Launch {
    const STEPS: usize = 2;
    let h = 0.01;
    let slope = |[x, y, z]: [f64; 3]| [10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z];
    let moved = |p: [f64; 3], time: f64, k: [f64; 3]| [0, 1, 2].map(|i| p[i] + time * k[i]);
    let step = |p: [f64; 3]| {
        let k1 = slope(p);
        let k2 = slope(moved(p, h / 2.0, k1));
        let k3 = slope(moved(p, h / 2.0, k2));
        let k4 = slope(moved(p, h, k3));
        let sum = [0, 1, 2].map(|i| k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
        moved(p, h / 6.0, sum)
    };
    let before = doubles(3 * work_items, -20.0..20.0, rng);
    let after: Vec<_> = (before.chunks(3))
        .flat_map(|p| (0..STEPS).fold([p[0], p[1], p[2]], |p, _| step(p)))
        .collect();
    Launch::line(work_items, 64)
        .updated(&before, &after)
        .compared_as(DOUBLES)
        .value(h)
        .count(STEPS)
}

pub(super) fn arrhenius(work_items: usize, rng: &mut Rng) -> Launch {
    let exponent = 1.6;
    let activation = 1200.0;
    let temperatures = doubles(work_items, 300.0..2500.0, rng);
    let at_each = |f: &dyn Fn(f64) -> f64| temperatures.iter().map(|&t| f(t)).collect::<Vec<_>>();
    Launch::line(work_items, 64)
        .input(&temperatures)
        .output(&at_each(&|t| t.powf(exponent) * (-activation / t).exp()))
        .compared_as(DOUBLES)
        .output(&at_each(&|t| 2.5 * t.ln() - activation / t))
        .compared_as(DOUBLES)
        .output(&at_each(&|t| (3.0 * t).sqrt()))
        .value(exponent)
        .value(activation)
}
