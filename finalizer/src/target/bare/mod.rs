//! What code does for itself on a stock Nyuzi. [`nyuzi_isa::convention::bare`] has the agreement with
//! the firmware.

mod emulator;
mod numbered;

use nyuzi_isa::convention::bare::{self, Geometry};

use super::queries::of_dispatch;
use super::{read, write};
use crate::ir::{Block, Builder, Function, Heat, Op, Order, Reach, Type, Val};
use crate::library::atomics::update_word;
pub(crate) use emulator::suit_emulator;
pub(super) use numbered::Numbered;

/// Fails if a lifted function needs the controller.
pub(super) fn check(function: &Function) -> Result<(), String> {
    for inst in function.reachable_insts() {
        let lacking = match inst.op {
            Op::Atomic(_, Reach::Signal) => "signals",
            Op::Clock => "the system's clock",
            Op::ReadFlags | Op::RaiseFlags | Op::ClearFlags => "floating-point exception flags",
            _ => continue,
        };
        return Err(format!("it uses {lacking}, which a stock Nyuzi lacks"));
    }
    Ok(())
}

/// Loops over the wavefronts that the context has, and claims more while there are any. Gives the
/// present one, and the block that goes on to the next.
pub(super) fn claim_wavefronts<'b>(
    b: &'b Builder,
    geometry: Geometry,
    has_group: bool,
    done: Block,
) -> (Numbered<'b>, Block) {
    let [next, end] = [bare::NEXT, bare::END].map(|word| b.var_of(read(b, word)));
    let [test, step, leave] = [Heat::Hot; 3].map(|heat| b.block(heat));
    let go_on_if = |condition: Val<'_>, otherwise: Block| {
        let onward = b.block(Heat::Hot);
        b.branch(condition, onward, otherwise);
        b.switch_to(onward);
    };
    b.jump(test);

    b.switch_to(step);
    let stride = match has_group {
        true => geometry.wavefronts_per_group(),
        false => 1,
    };
    b.set(next, b.get(next) + stride);
    b.jump(test);

    b.switch_to(leave);
    write(bare::NEXT, b.get(next));
    write(bare::END, b.get(end));
    b.jump(done);

    b.switch_to(test);
    b.if_then(b.get(next).eq(b.get(end)), Heat::Aside, || {
        let count = of_dispatch(b, bare::CLAIM);
        go_on_if(count.ne(0), leave);
        let unclaimed = of_dispatch(b, bare::UNCLAIMED);
        let first = update_word(unclaimed, b.word(1), |first| first + count);
        let all = geometry.wavefronts() as u32;
        b.set(next, first);
        b.set(end, (first + count).min(all, Order::Unsigned));
        go_on_if(first.lt(all), leave);
    });
    let wavefront = Numbered::new(b.get(next), geometry);
    // All whole work-groups have the same entry, and none is empty.
    if has_group {
        return (wavefront, step);
    }
    let check = |wavefront: Numbered<'b>| {
        if wavefront.may_be_partial() {
            go_on_if(wavefront.exists(), step);
        }
        if geometry.common_shape().is_none() {
            let entry_for = |shape| of_dispatch(b, bare::ENTRIES + 4 * shape as u32);
            let entry = wavefront.by_shape(entry_for);
            let elsewhere = b.block(Heat::Aside);
            go_on_if(entry.eq(read(b, bare::ENTRY)), elsewhere);
            let onward = b.current_block();
            b.switch_to(elsewhere);
            write(bare::ENTRY, entry);
            b.jump(leave);
            b.switch_to(onward);
        }
    };
    (wavefront.by_size_of_group(check), step)
}

/// Runs `body` while no other thread has the lock that goes with a uniform address.
pub(super) fn with_lock_of<'b>(
    address: Val<'b>,
    lanes: Val<'b>,
    body: impl FnOnce() -> Val<'b>,
) -> Val<'b> {
    let b = address.builder();
    let lock = (address & (bare::LOCK_BYTES - 8)) + bare::LOCKS;
    b.repeat(|| {
        let was_taken = b.op(Op::LoadReserved, Type::Word, &[lock, lanes]);
        let has_stored = b.op(Op::StoreConditional, Type::Word, &[lock, b.word(1), lanes]);
        was_taken.ge(has_stored)
    });
    let result = body();
    // A thread's stores reach the L2 in their order, so this needs no `membar` before it.
    b.op(Op::ScalarStore(4), Type::Void, &[lock, b.word(0), lanes]);
    result
}
