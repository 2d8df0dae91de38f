//! The functions that a kernel reaches, and how each is called. This is the one inliner's policy.
//!
//! | [`CallKind`] | Its code | Used for |
//! |---|---|---|
//! | inline | is lifted again for each call | most functions |
//! | routine | is in the code object once, and really called | a function whose copies would be too large |
//! | shared body | is in the kernel once. A call jumps to it, and its end is a switch among its callers | recursion, and a large function that cannot be a routine |
//!
//! Two calls of one shared body make a cycle, inside which lanes do not wait for one another. So a
//! caller that *needs its lanes together*, for a barrier or a cross-lane instruction, shares no body
//! among its calls.

use hsail::source_info::Fact;
use hsail::{Instruction, Linkage, Opcode, Operand, Segment, Statement, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::components;
use crate::program::{ExecutableRef, InModule, Program};

/// The most HSAIL instructions that inlining one function may add. Inlined, a function keeps what
/// is known of its arguments: that a pointer is a kernel's argument, and that an index is strided.
const INLINE_BUDGET: usize = 4000;
/// The same for a function that follows no pointer, and so loses little by being called.
const ARITHMETIC_INLINE_BUDGET: usize = 500;
/// The longest chain of functions inlined into one another.
const INLINE_DEPTH: usize = 32;
/// The most words of arguments, and of results, that a routine has registers for.
pub(crate) const MAX_ROUTINE_WORDS: u64 = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum CallKind {
    #[default]
    Inline,
    Routine,
    SharedBody,
}

/// What a function does, itself or in a callee.
#[derive(Clone, Copy, Default)]
struct Traits {
    needs_lanes_together: bool,
    follows_pointers: bool,
    /// A private variable of module scope, which the kernel might otherwise keep in a register.
    names_module_private: bool,
    /// It may park, or it jumps to a shared body.
    is_tied_to_kernel: bool,
}

impl Traits {
    fn include(&mut self, other: Self) {
        self.needs_lanes_together |= other.needs_lanes_together;
        self.follows_pointers |= other.follows_pointers;
        self.names_module_private |= other.names_module_private;
        self.is_tied_to_kernel |= other.is_tied_to_kernel;
    }
}

#[derive(Default)]
struct Node {
    /// One for each call.
    callees: Vec<ExecutableRef>,
    calls: usize,
    /// Functions that can call one another have the same.
    component: usize,
    kind: CallKind,
    traits: Traits,
    /// Its instructions and the depth of its calls, counting what is inlined in it.
    size: usize,
    depth: usize,
}

pub(crate) struct CallGraph {
    nodes: FxHashMap<ExecutableRef, Node>,
    /// The kernel and its functions, callees first.
    pub(crate) executables: Vec<ExecutableRef>,
    /// Whether recursion or `alloca` can make the stack grow.
    pub(crate) has_dynamic_stack: bool,
}

impl CallGraph {
    /// `allows_routine` tells whether a function may be one.
    pub(crate) fn of(
        program: &Program<'_>,
        kernel: ExecutableRef,
        allows_routine: impl Fn(ExecutableRef) -> bool,
    ) -> Self {
        let (nodes, found) = discover(program, kernel);
        let groups = components(&found, |caller| nodes[&caller].callees.iter().copied());
        let is_recursive = |members: &Vec<ExecutableRef>| {
            members.len() > 1 || nodes[&members[0]].callees.contains(&members[0])
        };
        let recursive: Vec<bool> = groups.iter().map(is_recursive).collect();
        let mut instructions = found.iter().flat_map(|&it| program.instructions(it));
        let allocates = instructions.any(|it| it.opcode == Opcode::Alloca);
        let mut graph = Self {
            nodes,
            executables: groups.concat(),
            has_dynamic_stack: allocates || recursive.contains(&true),
        };
        // A routine's frame has a fixed offset.
        let allows_routines = !graph.has_dynamic_stack;
        for (component, members) in groups.iter().enumerate() {
            let traits = graph.traits_of(program, members);
            for &member in members {
                let (size, depth) = graph.size_and_depth(program, member);
                let node = graph.nodes.entry(member).or_default();
                node.component = component;
                node.traits = traits;
                node.size = size;
                node.depth = depth;
                node.kind = if recursive[component] {
                    CallKind::SharedBody
                } else {
                    let is_allowed = allows_routines && allows_routine(member);
                    node.choose_kind(is_allowed && fits_registers(program, member))
                };
            }
        }
        graph
    }

    /// Those of functions that can call one another. Their other callees have been seen.
    fn traits_of(&self, program: &Program<'_>, members: &[ExecutableRef]) -> Traits {
        let mut traits = Traits::default();
        for &member in members {
            for statement in &program.executable(member).body {
                traits.include(traits_of_statement(program, member, statement));
            }
            for callee in self.callees(member).iter().map(|it| &self.nodes[it]) {
                traits.include(callee.traits);
                traits.is_tied_to_kernel |= callee.kind == CallKind::SharedBody;
            }
        }
        traits
    }

    fn size_and_depth(&self, program: &Program<'_>, function: ExecutableRef) -> (usize, usize) {
        let mut size = program.instructions(function).count();
        let mut depth = 1;
        let callees = self.callees(function).iter().map(|it| &self.nodes[it]);
        for callee in callees.filter(|callee| callee.kind == CallKind::Inline) {
            size += callee.size;
            depth = depth.max(1 + callee.depth);
        }
        (size, depth)
    }

    pub(crate) fn callees(&self, caller: ExecutableRef) -> &[ExecutableRef] {
        &self.nodes[&caller].callees
    }

    pub(crate) fn kind(&self, function: ExecutableRef) -> CallKind {
        self.nodes[&function].kind
    }

    pub(crate) fn is_inlined(&self, function: ExecutableRef) -> bool {
        self.kind(function) == CallKind::Inline
    }

    /// Callees first.
    pub(crate) fn routines(&self) -> impl Iterator<Item = ExecutableRef> {
        let all = self.executables.iter().copied();
        all.filter(|&function| self.kind(function) == CallKind::Routine)
    }

    pub(crate) fn names_module_private(&self, function: ExecutableRef) -> bool {
        self.nodes[&function].traits.names_module_private
    }

    pub(crate) fn needs_lanes_together(&self, owner: ExecutableRef) -> bool {
        self.nodes[&owner].traits.needs_lanes_together
    }

    /// Its instructions, counting those of the functions inlined in it.
    pub(crate) fn size(&self, owner: ExecutableRef) -> usize {
        self.nodes[&owner].size
    }

    /// Whether `callee` may call `caller` again before it returns.
    pub(crate) fn may_reenter(&self, caller: ExecutableRef, callee: ExecutableRef) -> bool {
        self.nodes[&caller].component == self.nodes[&callee].component
    }
}

impl Node {
    fn choose_kind(&self, may_be_routine: bool) -> CallKind {
        let Some(further_copies) = self.calls.checked_sub(1) else {
            return CallKind::Inline;
        };
        let traits = self.traits;
        let may_be_routine =
            may_be_routine && !traits.is_tied_to_kernel && !traits.needs_lanes_together;
        let is_arithmetic = !traits.follows_pointers && !traits.names_module_private;
        let budget = if may_be_routine && is_arithmetic {
            ARITHMETIC_INLINE_BUDGET
        } else {
            INLINE_BUDGET
        };
        if self.size * further_copies <= budget && self.depth <= INLINE_DEPTH {
            CallKind::Inline
        } else if may_be_routine {
            CallKind::Routine
        } else {
            CallKind::SharedBody
        }
    }
}

/// The calls among all that the kernel reaches, and those in the order in which they were found.
fn discover(
    program: &Program<'_>,
    kernel: ExecutableRef,
) -> (FxHashMap<ExecutableRef, Node>, Vec<ExecutableRef>) {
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
            if node.calls == 1 {
                found.push(callee);
            }
        }
        nodes.entry(caller).or_default().callees = callees;
        next += 1;
    }
    (nodes, found)
}

/// Whether a function's arguments and its result can be passed as words in registers.
fn fits_registers(program: &Program<'_>, function: ExecutableRef) -> bool {
    let fit = |formals: &[VariableId]| {
        let mut words = 0;
        for formal in formals
            .iter()
            .map(|&id| program.variable(function.sibling(id)))
        {
            let bytes = formal.byte_size();
            let is_whole_words = bytes > 0 && bytes.is_multiple_of(4) && formal.alignment >= 4;
            if formal.dim.is_some() && !is_whole_words {
                return false;
            }
            words += bytes.div_ceil(4);
        }
        words <= MAX_ROUTINE_WORDS
    };
    let function = program.executable(function);
    function.is_definition && fit(&function.inputs) && fit(&function.outputs)
}

fn traits_of_statement(
    program: &Program<'_>,
    owner: ExecutableRef,
    statement: &Statement,
) -> Traits {
    let mut traits = Traits::default();
    match statement {
        Statement::Instruction(instruction) => {
            traits.needs_lanes_together = involves_other_lanes(instruction);
            traits.is_tied_to_kernel = may_poll(instruction);
            for operand in &instruction.operands {
                let Operand::Address(address) = operand else {
                    continue;
                };
                let variable = address
                    .variable
                    .map(|id| program.variable(owner.sibling(id)));
                traits.follows_pointers |= variable.is_none();
                traits.names_module_private |= variable.is_some_and(|it| {
                    it.segment == Segment::Private
                        && matches!(it.linkage, Linkage::Module | Linkage::Program)
                });
            }
        }
        Statement::Annotation(annotation) => {
            traits.is_tied_to_kernel = Fact::from_annotation(annotation) == Some(Fact::Volatile);
        }
        _ => {}
    }
    traits
}

fn may_poll(instruction: &Instruction) -> bool {
    use Opcode::*;
    matches!(
        instruction.opcode,
        Atomic
            | Signal
            | AddQueueWriteIndex
            | CasQueueWriteIndex
            | LdQueueWriteIndex
            | LdQueueReadIndex
    )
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
