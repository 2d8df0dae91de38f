//! Transcendental functions and iteration, in single precision.

use std::f32::consts::PI;

use fastrand::Rng;

use super::Launch;
use super::inputs::{FLOATS, floats, side};

/// Abramowitz and Stegun's approximation, as in the kernel.
fn normal_cdf(d: f64) -> f64 {
    const TERMS: [f64; 5] = [
        1.330274429,
        -1.821255978,
        1.781477937,
        -0.356563782,
        0.31938153,
    ];
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let series = TERMS.iter().fold(0.0, |sum, term| (sum + term) * k);
    let tail = 0.39894228 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

pub(super) fn black_scholes(work_items: usize, rng: &mut Rng) -> Launch {
    let rate = 0.02;
    let volatility = 0.3;
    let spots = floats(work_items, 1.0..10.0, rng);
    let strikes = floats(work_items, 1.0..10.0, rng);
    let years = floats(work_items, 0.25..10.0, rng);
    let prices = |i: usize| {
        let [s, x, t] = [spots[i], strikes[i], years[i]].map(f64::from);
        let deviation = volatility * t.sqrt();
        let d1 = ((s / x).ln() + (rate + 0.5 * volatility * volatility) * t) / deviation;
        let discounted = x * (-rate * t).exp();
        let call = s * normal_cdf(d1) - discounted * normal_cdf(d1 - deviation);
        (call as f32, (call + discounted - s) as f32)
    };
    let (calls, puts): (Vec<_>, Vec<_>) = (0..work_items).map(prices).unzip();
    Launch::line(work_items, 256)
        .input(&spots)
        .input(&strikes)
        .input(&years)
        .output(&calls)
        .compared_as(FLOATS)
        .output(&puts)
        .compared_as(FLOATS)
        .value(rate as f32)
        .value(volatility as f32)
}

pub(super) fn haversine(work_items: usize, rng: &mut Rng) -> Launch {
    let origin = [48.1_f32, 11.6];
    let places = floats(2 * work_items, -80.0..80.0, rng);
    let radians = |degrees: f32| f64::from(degrees).to_radians();
    let angle = |place: &[f32]| {
        let from = origin.map(radians);
        let to = [place[0], place[1]].map(radians);
        let haversine = |axis: usize| ((to[axis] - from[axis]) / 2.0).sin().powi(2);
        let a = haversine(0) + from[0].cos() * to[0].cos() * haversine(1);
        (2.0 * a.sqrt().asin()) as f32
    };
    let angles: Vec<_> = places.chunks(2).map(angle).collect();
    Launch::line(work_items, 256)
        .input(&places)
        .output(&angles)
        .compared_as(FLOATS)
        .value(origin)
}

pub(super) fn fft_pass(work_items: usize, rng: &mut Rng) -> Launch {
    const SPAN: usize = 64;
    let points = floats(4 * work_items, -1.0..1.0, rng);
    let (evens, odds) = points.as_chunks::<2>().0.split_at(work_items);
    let mut joined = vec![[0.0; 2]; 2 * work_items];
    for (i, (even, [re, im])) in evens.iter().zip(odds).enumerate() {
        let k = i % SPAN;
        let (sine, cosine) = (-PI * k as f32 / SPAN as f32).sin_cos();
        let odd = [re * cosine - im * sine, re * sine + im * cosine];
        joined[2 * i - k] = [even[0] + odd[0], even[1] + odd[1]];
        joined[2 * i - k + SPAN] = [even[0] - odd[0], even[1] - odd[1]];
    }
    Launch::line(work_items, 256)
        .input(&points)
        .output(&joined)
        .compared_as(FLOATS)
        .count(SPAN)
}

pub(super) fn dense_layer(work_items: usize, rng: &mut Rng) -> Launch {
    const INPUTS: usize = 24;
    let neurons = side(work_items);
    let samples = floats(neurons * INPUTS, -1.0..1.0, rng);
    let weights = floats(INPUTS * neurons, -1.0..1.0, rng);
    let biases = floats(neurons, -1.0..1.0, rng);
    let gelu = |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044715 * x * x * x)).tanh());
    let mut activations = Vec::new();
    for sample in samples.chunks(INPUTS) {
        for (neuron, bias) in biases.iter().enumerate() {
            let terms = (0..INPUTS).map(|k| sample[k] * weights[k * neurons + neuron]);
            activations.push(gelu(bias + terms.sum::<f32>()));
        }
    }
    Launch::square(neurons)
        .input(&samples)
        .input(&weights)
        .input(&biases)
        .output(&activations)
        .compared_as(FLOATS)
        .count(INPUTS)
}

pub(super) fn mandelbrot(work_items: usize, _: &mut Rng) -> Launch {
    const LIMIT: u16 = 100;
    let side = side(work_items);
    let step = 3.0 / side as f32;
    let escape_time = |pixel: usize| {
        let cx = (pixel % side) as f32 * step - 2.0;
        let cy = (pixel / side) as f32 * step - 1.5;
        let [mut x, mut y] = [0.0_f32; 2];
        let mut n = 0;
        while n < LIMIT && x * x + y * y <= 4.0 {
            [x, y] = [x * x - y * y + cx, 2.0 * x * y + cy];
            n += 1;
        }
        n
    };
    let counts: Vec<_> = (0..side * side).map(escape_time).collect();
    Launch::square(side)
        .output(&counts)
        .value(step)
        .count(LIMIT.into())
}
