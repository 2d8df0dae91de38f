//! The functions that a kernel reaches, and how each is called.
//!
//! Most are copied into their callers. One that is recursive, or too large to copy, is *shared*: its
//! body is in the kernel once, a call jumps to it, and its end is a switch among the places that it
//! was called from. The vectorizer then treats calls like any other control flow.
//!
//! Two calls of one body make a cycle, inside which lanes do not wait for one another. So a caller
//! that *needs its lanes together*, for a barrier or a cross-lane instruction, shares no body among
//! its calls.

use hsail::{Instruction, Opcode, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::components;
use crate::program::{ExecutableRef, InModule, Program};

/// The most HSAIL instructions that the copies of one function may add.
const COPY_BUDGET: usize = 4000;
/// The longest chain of functions copied into one another.
const COPY_DEPTH: usize = 32;

#[derive(Default)]
struct Node {
    /// One for each call.
    callees: Vec<ExecutableRef>,
    calls: usize,
    /// Functions that can call one another have the same.
    component: usize,
    is_shared: bool,
    needs_lanes_together: bool,
    /// Its instructions and the depth of its calls, counting the copies in it.
    size: usize,
    depth: usize,
}

pub(crate) struct CallGraph {
    nodes: FxHashMap<ExecutableRef, Node>,
    /// The kernel and its functions, callees first.
    pub(crate) executables: Vec<ExecutableRef>,
    pub(crate) is_recursive: bool,
}

impl CallGraph {
    pub(crate) fn of(program: &Program<'_>, kernel: ExecutableRef) -> Self {
        let mut nodes = FxHashMap::from_iter([(kernel, Node::default())]);
        let mut found = vec![kernel];
        let mut next = 0;
        while let Some(&caller) = found.get(next) {
            let calls = program
                .instructions(caller)
                .flat_map(|call| without_repeats(targets(program, caller.module, call)));
            let callees: Vec<_> = calls.flatten().collect();
            for &callee in &callees {
                let node = nodes.entry(callee).or_default();
                node.calls += 1;
                found.extend((node.calls == 1).then_some(callee));
            }
            nodes.entry(caller).or_default().callees = callees;
            next += 1;
        }
        let groups = components(&found, |caller| nodes[&caller].callees.iter().copied());
        let mut graph = Self {
            nodes,
            executables: groups.concat(),
            is_recursive: false,
        };
        for (component, members) in groups.iter().enumerate() {
            let needs_lanes_together = members.iter().any(|&member| {
                let mut callees = graph.callees(member).iter();
                program.instructions(member).any(involves_other_lanes)
                    || callees.any(|&callee| graph.needs_lanes_together(callee))
            });
            for &member in members {
                graph.decide(program, member, component, members.len() > 1);
                graph.nodes.entry(member).or_default().needs_lanes_together = needs_lanes_together;
            }
        }
        graph
    }

    fn decide(
        &mut self,
        program: &Program<'_>,
        function: ExecutableRef,
        component: usize,
        is_in_cycle: bool,
    ) {
        let copies = || {
            self.callees(function)
                .iter()
                .map(|callee| &self.nodes[callee])
                .filter(|callee| !callee.is_shared)
        };
        let size =
            program.instructions(function).count() + copies().map(|copy| copy.size).sum::<usize>();
        let depth = 1 + copies().map(|copy| copy.depth).max().unwrap_or(0);
        let is_recursive = is_in_cycle || self.callees(function).contains(&function);
        self.is_recursive |= is_recursive;
        let node = self.nodes.entry(function).or_default();
        let is_too_large =
            node.calls > 0 && (size * (node.calls - 1) > COPY_BUDGET || depth > COPY_DEPTH);
        (node.component, node.size, node.depth) = (component, size, depth);
        node.is_shared = is_recursive || is_too_large;
    }

    pub(crate) fn callees(&self, caller: ExecutableRef) -> &[ExecutableRef] {
        &self.nodes[&caller].callees
    }

    pub(crate) fn is_shared(&self, function: ExecutableRef) -> bool {
        self.nodes[&function].is_shared
    }

    pub(crate) fn needs_lanes_together(&self, owner: ExecutableRef) -> bool {
        self.nodes[&owner].needs_lanes_together
    }

    /// Its instructions, counting those of the functions copied into it.
    pub(crate) fn size(&self, owner: ExecutableRef) -> usize {
        self.nodes[&owner].size
    }

    /// Whether `callee` may call `caller` again before it returns.
    pub(crate) fn may_reenter(&self, caller: ExecutableRef, callee: ExecutableRef) -> bool {
        self.nodes[&caller].component == self.nodes[&callee].component
    }
}

fn involves_other_lanes(instruction: &Instruction) -> bool {
    use Opcode::*;
    matches!(
        instruction.opcode,
        Barrier
            | WaveBarrier
            | InitFbar
            | JoinFbar
            | WaitFbar
            | ArriveFbar
            | LeaveFbar
            | ActiveLaneCount
            | ActiveLaneId
            | ActiveLaneMask
            | ActiveLanePermute
    )
}

/// A function that a table names several times is still called from one place.
pub(crate) fn without_repeats(
    targets: impl IntoIterator<Item = Option<ExecutableRef>>,
) -> Vec<Option<ExecutableRef>> {
    let mut seen = FxHashSet::default();
    targets.into_iter().filter(|&it| seen.insert(it)).collect()
}

/// The functions that an instruction chooses among, in the order of its index or of their handles.
/// An indirect function that does not fit the call leaves a gap.
pub(crate) fn targets(
    program: &Program<'_>,
    module: usize,
    call: &Instruction,
) -> Vec<Option<ExecutableRef>> {
    let resolve = |&id| Some(program.resolve_function(InModule { module, id }));
    match (call.opcode, call.operands.as_slice()) {
        (Opcode::Call, [_, Operand::Executable(id), _]) => vec![resolve(id)],
        (Opcode::Scall, [.., Operand::Executables(ids)]) => ids.iter().map(resolve).collect(),
        (Opcode::Icall, [.., Operand::Executable(id)]) => {
            let signature = InModule { module, id: *id };
            let fitting = |function| {
                program
                    .have_same_signature(function, signature)
                    .then_some(function)
            };
            program.indirect_functions().map(fitting).collect()
        }
        _ => Vec::new(),
    }
}
