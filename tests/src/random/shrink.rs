//! Makes a failing program smaller while it keeps failing.

use std::mem;
use std::time::Instant;

use super::program::{Program, Statement};
use super::types::Operand;

/// The smallest variation of `program`, found by `deadline`, for which `fails` holds. Many
/// variations have no defined result, and `fails` must turn those down.
pub(super) fn shrink(
    mut program: Program,
    deadline: Instant,
    mut fails: impl FnMut(&Program) -> bool,
) -> Program {
    let passes = [
        remove_padding,
        remove_statements,
        shrink_grid,
        make_constants,
    ];
    loop {
        let mut changed = false;
        for pass in passes {
            pass(&mut program, &mut |program, candidate| {
                let accepted = Instant::now() < deadline && fails(&candidate);
                if accepted {
                    *program = candidate;
                    changed = true;
                }
                accepted
            });
        }
        if !changed {
            return program;
        }
    }
}

/// Replaces the program by the candidate if that still fails, and says whether it did.
type Attempt<'a> = &'a mut dyn FnMut(&mut Program, Program) -> bool;

fn remove_padding(program: &mut Program, attempt: Attempt) {
    for function in 0..program.functions.len() {
        let mut candidate = program.clone();
        if mem::take(&mut candidate.functions[function].is_padded) {
            attempt(program, candidate);
        }
    }
}

/// Works backwards, so that a value's uses go before its definition is tried.
fn remove_statements(program: &mut Program, attempt: Attempt) {
    for length in [128, 32, 8, 3, 1] {
        let mut end = program.statements.len();
        while end > 0 {
            let start = end.saturating_sub(length);
            let mut candidate = program.clone();
            let may_go = |statement: &mut Statement| !matches!(statement, Statement::Function(_));
            if candidate.statements.extract_if(start..end, may_go).count() > 0 {
                attempt(program, candidate);
            }
            end = start;
        }
    }
}

fn shrink_grid(program: &mut Program, attempt: Attempt) {
    for axis in 0..program.grid.dimensions {
        let size = program.grid.size[axis];
        for smaller in [1, 2, program.grid.group[axis], size / 2, size - 1] {
            let mut candidate = program.clone();
            candidate.grid.size[axis] = smaller;
            if (1..size).contains(&smaller) && attempt(program, candidate) {
                break;
            }
        }
    }
}

/// Replaces source registers by constants, which frees their definitions for removal.
fn make_constants(program: &mut Program, attempt: Attempt) {
    for statement in (0..program.statements.len()).rev() {
        for position in 0..4 {
            let mut candidate = program.clone();
            if let Statement::Compute(_, _, sources) | Statement::Store(_, sources) =
                &mut candidate.statements[statement]
                && let Some(source @ Operand::Register(_)) = sources.get_mut(position)
            {
                *source = Operand::Constant(1);
                attempt(program, candidate);
            }
        }
    }
}
