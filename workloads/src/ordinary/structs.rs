//! Structs in buffers, in arguments and in private memory.

use fastrand::Rng;

use super::inputs::{FLOATS, floats, many, side};
use super::{Comparison, Launch};

pub(super) fn particles(work_items: usize, rng: &mut Rng) -> Launch {
    let world = [0.01_f32, 9.81, 0.8];
    let [dt, gravity, restitution] = world;
    let advance = |&particle: &[f32; 5]| {
        let [x, mut y, vx, mut vy, life] = particle;
        if life <= 0.0 {
            return particle;
        }
        if y < 0.0 {
            y = -y;
            vy *= -restitution;
        }
        vy -= gravity * dt;
        [x + vx * dt, y + vy * dt, vx, vy, life - dt]
    };
    let before = floats(5 * work_items, -1.0..5.0, rng);
    let after: Vec<_> = before.as_chunks().0.iter().flat_map(advance).collect();
    Launch::line(work_items, 256)
        .updated(&before, &after)
        .compared_as(FLOATS)
        .value(world)
}

pub(super) fn ray_cast(work_items: usize, rng: &mut Rng) -> Launch {
    const BACKGROUND: f64 = 10.0;
    let side = side(work_items);
    // A centre of four floats, a radius, and padding.
    let spheres = many(12, || {
        let [x, y, z, radius] = [(); 4].map(|()| rng.f32());
        [
            4.0 * x - 2.0,
            4.0 * y - 2.0,
            4.0 + z,
            0.0,
            0.4 + radius / 2.0,
            0.0,
            0.0,
            0.0,
        ]
    });
    let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let depth = |pixel: usize| {
        let [x, y] = [pixel % side, pixel / side].map(|it| it as f64 / side as f64 - 0.5);
        let direction = [x, y, 1.0].map(|it| it / (x * x + y * y + 1.0).sqrt());
        let mut nearest = BACKGROUND;
        for sphere in &spheres {
            let [x, y, z, _, radius, ..] = sphere.map(f64::from);
            let along = dot([x, y, z], direction);
            let square = radius * radius - dot([x, y, z], [x, y, z]) + along * along;
            if square >= 0.0 {
                let opacity = (4.0 * square).min(1.0);
                nearest = nearest.min(BACKGROUND + (along - square.sqrt() - BACKGROUND) * opacity);
            }
        }
        nearest as f32
    };
    let depths: Vec<_> = (0..side * side).map(depth).collect();
    Launch::square(side)
        .input(&spheres)
        .output(&depths)
        // The difference of squares loses digits.
        .compared_as(Comparison::Floats(2e-4))
        .count(spheres.len())
}
