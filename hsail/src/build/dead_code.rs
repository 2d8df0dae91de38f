//! Drops unused values, branches to the next statement, and locations and labels that serve nothing.
//!
//! A front end may then emit whatever is convenient, such as all elements of a vector of which one
//! is used. One backward sweep finds all but the dead cycles.

use super::body::{Body, Entry};

pub(super) fn remove(body: &mut Body) {
    let mut reads = vec![0_usize; body.register_count];
    let mut branches = vec![0_usize; body.label_count];
    for entry in &body.entries {
        if let Entry::Operation(operation) = entry {
            for register in operation.registers_read() {
                reads[register.index] += 1;
            }
            if let Some(label) = operation.branch_target() {
                branches[label.0] += 1;
            }
        }
    }

    let mut kept = Vec::new();
    for entry in body.entries.drain(..).rev() {
        match (&entry, kept.last()) {
            (Entry::Operation(it), _)
                if it.is_pure && it.results.iter().all(|result| reads[result.index] == 0) =>
            {
                for register in it.registers_read() {
                    reads[register.index] -= 1;
                }
            }
            (Entry::Operation(it), Some(&Entry::Label(next)))
                if it.branch_target() == Some(next) =>
            {
                branches[next.0] -= 1;
            }
            (Entry::Location(_), Some(Entry::Location(_))) => {}
            _ => kept.push(entry),
        }
    }
    kept.retain(|entry| !matches!(entry, Entry::Label(label) if branches[label.0] == 0));
    kept.reverse();
    body.entries = kept;
}
