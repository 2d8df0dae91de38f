//! A context that has a whole work-group, and goes through its wavefronts by itself.
//!
//! The controller then describes the group's first wavefront, and the code counts on from there.

use nyuzi_isa::LANES;
use nyuzi_isa::convention::{Shape, register};

use super::queries::{along, of_dispatch, of_wavefront};
use crate::ir::{Behavior, Builder, Function, Op, Type, Val};

/// What may be assumed of the work-groups.
#[derive(Clone, Copy)]
pub(crate) struct GroupLayout {
    /// That of every wavefront. With [`Shape::AlignedRow`], all of them are full.
    pub(crate) shape: Shape,
    /// Whether their height and depth are 1.
    pub(crate) is_one_row: bool,
}

pub(crate) fn is_barrier(op: Op) -> bool {
    op == Op::Park(register::BARRIER)
}

/// Whether `op` works only if the controller knows which wavefront runs it.
pub(crate) fn needs_own_context(op: Op) -> bool {
    match op {
        Op::Park(_) => !is_barrier(op),
        Op::Call(routine) => routine.behavior() == Behavior::Varying,
        _ => matches!(
            op,
            Op::Dispatch(register::CONTEXT_ID) | Op::IoWrite(register::PROBE)
        ),
    }
}

/// Whether `op` reads something of which each wavefront of a group has its own.
pub(crate) fn is_of_wavefront(op: Op) -> bool {
    matches!(
        op,
        Op::Wavefront(register::ABSOLUTE_ID..register::GROUP_ID | register::FLAT_ID)
            | Op::Dispatch(register::STACK_LIMIT)
    )
}

/// Whether `op` gives lane 0's local x id.
pub(crate) fn is_local_x(op: Op) -> bool {
    op == Op::Wavefront(register::LOCAL_ID)
}

pub(crate) struct Wavefront<'b> {
    /// Lane 0's. For [`Shape::Any`], whose ids all follow from the flat one, they stay 0.
    local_id: [Val<'b>; 3],
    flat_id: Val<'b>,
    /// The address of its part of the stack, which begins with its private memory.
    pub(crate) stack: Val<'b>,
}

impl<'b> Wavefront<'b> {
    pub(crate) fn first(b: &'b Builder) -> Self {
        Self {
            local_id: [b.word(0); 3],
            flat_id: b.word(0),
            stack: of_dispatch(b, register::STACK_LIMIT),
        }
    }

    /// What `op` gives, if it [is of the wavefront](is_of_wavefront).
    pub(crate) fn answer(&self, op: Op) -> Option<Val<'b>> {
        let local = |offset: u32, of_x: u32| self.local_id[(offset - of_x) as usize / 4];
        Some(match op {
            Op::Wavefront(offset @ register::ABSOLUTE_ID..register::LOCAL_ID) => {
                of_wavefront(self.stack.builder(), offset) + local(offset, register::ABSOLUTE_ID)
            }
            Op::Wavefront(offset @ register::LOCAL_ID..register::GROUP_ID) => {
                local(offset, register::LOCAL_ID)
            }
            Op::Wavefront(register::FLAT_ID) => self.flat_id,
            Op::Dispatch(register::STACK_LIMIT) => self.stack,
            _ => return None,
        })
    }
}

/// Outside the loops over wavefronts, all lanes are active.
pub(crate) fn begin_group(b: &Builder) {
    b.switch_to(Function::ENTRY);
    b.effect(Op::SetActive, &[b.truth(true)]);
    b.effect(Op::NoteWavefront, &[b.word(0)]);
}

/// Builds `body` once, in a loop over the wavefronts. Each has `stack_bytes` of the stack.
/// `end_of_row` turns the group's width into the x id from which on wavefronts may be left out.
pub(crate) fn for_each_wavefront<'b>(
    b: &'b Builder,
    layout: GroupLayout,
    stack_bytes: u32,
    end_of_row: impl FnOnce(Val<'b>) -> Val<'b>,
    body: impl FnOnce(&Wavefront<'b>),
) {
    let size = |dimension| of_wavefront(b, along(register::CURRENT_GROUP_SIZE, dimension));
    let [width, height, depth] = [0, 1, 2].map(size);
    let zero = b.word(0);
    let run = |local_id: [Val<'b>; 3], flat_id: Val<'b>| {
        b.effect(Op::NoteWavefront, &[flat_id]);
        let first = Wavefront::first(b);
        body(&Wavefront {
            local_id,
            flat_id,
            stack: first.stack + flat_id * (stack_bytes / LANES as u32),
        });
    };
    let step = LANES as u32;
    let end = end_of_row(width);
    if layout.shape == Shape::AlignedRow && !layout.is_one_row {
        // The rows are innermost, as most such groups are just one wavefront wide.
        count(depth, 1, |z| {
            count(end, step, |x| {
                count(height, 1, |y| run([x, y, z], (z * height + y) * width + x));
            });
        });
    } else if layout.shape == Shape::AlignedRow {
        count(end, step, |x| run([x, zero, zero], x));
    } else {
        let items = width * height * depth;
        count(
            if layout.is_one_row { end } else { items },
            step,
            |flat_id| {
                b.effect(Op::SetActive, &[(flat_id + b.lane_id()).lt(items)]);
                let x = if layout.is_one_row { flat_id } else { zero };
                run([x, zero, zero], flat_id);
            },
        );
        b.effect(Op::SetActive, &[b.truth(true)]);
    }
}

/// Runs `body` for 0, and for each further multiple of `step` below `end`.
fn count<'b>(end: Val<'b>, step: u32, body: impl FnOnce(Val<'b>)) {
    let b = end.builder();
    let counter = b.var(Type::Word);
    b.set(counter, b.word(0));
    b.repeat(|| {
        let now = b.get(counter);
        body(now);
        let next = now + step;
        b.set(counter, next);
        next.lt_signed(end)
    });
}
