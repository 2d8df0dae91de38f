//! Strongly connected components, by Tarjan's method.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The components among `nodes`, each before those that lead to it. Other successors are ignored.
pub(crate) fn components<N, I>(nodes: &[N], successors: impl Fn(N) -> I) -> Vec<Vec<N>>
where
    N: Copy + Eq + Hash,
    I: Iterator<Item = N>,
{
    const UNSEEN: usize = usize::MAX - 1;
    const DONE: usize = usize::MAX;
    // For each node on `open`, the lowest place there that it is known to reach.
    let mut lowest: FxHashMap<N, usize> = nodes.iter().map(|&node| (node, UNSEEN)).collect();
    let mut components = Vec::new();
    let mut open = Vec::new();
    let mut path = Vec::new();
    for &root in nodes {
        let mut entering = (lowest[&root] == UNSEEN).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                lowest.insert(node, open.len());
                path.push((node, open.len(), successors(node)));
                open.push(node);
            }
            let Some((node, place, remaining)) = path.last_mut() else {
                break;
            };
            let node = *node;
            let place = *place;
            if let Some(next) = remaining.next() {
                entering = (lowest.get(&next) == Some(&UNSEEN)).then_some(next);
                continue;
            }
            path.pop();
            let reached = successors(node).filter_map(|next| lowest.get(&next));
            let reached = reached.copied().fold(place, usize::min);
            lowest.insert(node, reached);
            if reached == place {
                let component = open.split_off(place);
                lowest.extend(component.iter().map(|&member| (member, DONE)));
                components.push(component);
            }
        }
    }
    components
}
