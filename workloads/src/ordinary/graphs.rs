//! Steps of graph algorithms.

use fastrand::Rng;

use super::Launch;
use super::inputs::{FLOATS, Pattern, floats, many, side};

pub(super) fn bfs(nodes: usize, rng: &mut Rng) -> Launch {
    const LEVEL: i32 = 2;
    const UNREACHED: i32 = -1;
    let graph = Pattern::new(nodes, rng);
    let before = many(nodes, || rng.i32(-3..=LEVEL).max(UNREACHED));
    let frontier: Vec<_> = before.iter().map(|&it| u8::from(it == LEVEL)).collect();
    let mut after = before.clone();
    let mut reached = 0_u32;
    for node in (0..nodes).filter(|&node| before[node] == LEVEL) {
        for &neighbour in &graph.columns[graph.row(node)] {
            if after[neighbour as usize] == UNREACHED {
                after[neighbour as usize] = LEVEL + 1;
                reached += 1;
            }
        }
    }
    Launch::line(nodes, 256)
        .input(&graph.starts)
        .input(&graph.columns)
        .input(&frontier)
        .updated(&before, &after)
        .updated(&[0], &[reached])
        .value(LEVEL)
}

pub(super) fn pagerank(nodes: usize, rng: &mut Rng) -> Launch {
    let damping = 0.85_f32;
    let graph = Pattern::new(nodes, rng);
    let mut degrees = vec![0; nodes];
    for &source in &graph.columns {
        degrees[source as usize] += 1;
    }
    let ranks = floats(nodes, 0.15..2.0, rng);
    let share = |&source: &u32| ranks[source as usize] / degrees[source as usize] as f32;
    let next: Vec<_> = (0..nodes)
        .map(|node| graph.columns[graph.row(node)].iter().map(share).sum())
        .map(|sum: f32| 1.0 - damping + damping * sum)
        .collect();
    Launch::line(nodes, 128)
        .input(&graph.starts)
        .input(&graph.columns)
        .input::<i32>(&degrees)
        .input(&ranks)
        .output(&next)
        .compared_as(FLOATS)
        .value(damping)
}

pub(super) fn floyd(work_items: usize, rng: &mut Rng) -> Launch {
    const THROUGH: usize = 5;
    let n = side(work_items);
    let mut before = many(n * n, || rng.u32(1..1000));
    before.iter_mut().step_by(n + 1).for_each(|own| *own = 0);
    let after: Vec<_> = (0..n * n)
        .map(|i| before[i].min(before[i / n * n + THROUGH] + before[THROUGH * n + i % n]))
        .collect();
    Launch::square(n)
        .updated(&before, &after)
        .count(n)
        .count(THROUGH)
}
