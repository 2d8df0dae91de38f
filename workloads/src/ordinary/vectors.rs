//! OpenCL's vector types.

use fastrand::Rng;

use super::Launch;
use super::inputs::{FLOATS, floats, many};

pub(super) fn nbody(work_items: usize, rng: &mut Rng) -> Launch {
    const BODIES: usize = 32;
    let softening = 0.1_f32;
    let probes = floats(4 * work_items, 0.0..1.0, rng);
    let bodies = floats(4 * BODIES, 0.0..1.0, rng);
    let acceleration = |probe: &[f32]| {
        let mut sum = [0.0; 4];
        for body in bodies.chunks(4) {
            let d = [0, 1, 2].map(|axis| f64::from(body[axis] - probe[axis]));
            let square = d.iter().map(|d| d * d).sum::<f64>() + f64::from(softening);
            for (sum, d) in sum.iter_mut().zip(d) {
                *sum += d * f64::from(body[3]) / square.powf(1.5);
            }
        }
        sum.map(|sum| sum as f32)
    };
    let accelerations: Vec<_> = probes.chunks(4).flat_map(acceleration).collect();
    Launch::line(work_items, 64)
        .input(&probes)
        .input(&bodies)
        .output(&accelerations)
        .compared_as(FLOATS)
        .count(BODIES)
        .value(softening)
}

pub(super) fn blend(work_items: usize, rng: &mut Rng) -> Launch {
    const BRIGHTNESS: i32 = 20;
    let front = many(work_items, || rng.u32(..).to_le_bytes());
    let back = many(work_items, || rng.u32(..).to_le_bytes());
    let pixel = |(a, b): (&[u8; 4], &[u8; 4])| {
        let alpha = i32::from(a[3]);
        let channel = |c: usize| {
            let mixed = (i32::from(a[c]) * alpha + i32::from(b[c]) * (255 - alpha) + 127) / 255;
            (mixed + BRIGHTNESS).min(255) as u8
        };
        [channel(0), channel(1), channel(2), 255]
    };
    let blended: Vec<_> = front.iter().zip(&back).map(pixel).collect();
    Launch::line(work_items, 256)
        .input(&front)
        .input(&back)
        .output(&blended)
        .value(BRIGHTNESS)
}

pub(super) fn project(work_items: usize, rng: &mut Rng) -> Launch {
    let points = floats(3 * work_items, 0.0..1.0, rng);
    let matrix = floats(16, 0.5..2.0, rng);
    let projection = |p: &[f32]| {
        let dot = |row: &[f32]| row[0] * p[0] + row[1] * p[1] + row[2] * p[2] + row[3];
        [0, 4, 8].map(|start| dot(&matrix[start..]) / dot(&matrix[12..]))
    };
    let projected: Vec<_> = points.chunks(3).flat_map(projection).collect();
    Launch::line(work_items, 256)
        .input(&points)
        .input(&matrix)
        .output(&projected)
        .compared_as(FLOATS)
}
