//! The ordinary case of each kind of instruction.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, fence};

use axi::IO_BASE;
use nyuzi_isa::{Access, LANES, LINE_BYTES, Opcode, Scalar};

use super::op::{Action, Flow, Frame, Op};
use crate::fast::memory::GuestPointer;
use crate::fast::simd::Simd;
use crate::semantics::alu;
use crate::semantics::float::{FloatUnit, Ieee, Rtl};
use crate::semantics::{ALL_LANES, Registers, enabled_lanes, extend};

/// Declares an [`Action`] as `Name[type parameter](const parameters) |arguments| body`.
macro_rules! action {
    ($(#[$doc:meta])* $name:ident $([$type:ident: $bound:ident])? ($($flag:ident: $flag_type:ty),*)
     |$simd:pat_param, $registers:pat_param, $frame:pat_param, $op:pat_param| $body:block) => {
        $(#[$doc])*
        pub(super) struct $name<$($type,)? $(const $flag: $flag_type),*> $((PhantomData<$type>))?;

        impl<$($type: $bound,)? $(const $flag: $flag_type),*> Action
            for $name<$($type,)? $($flag),*>
        {
            #[inline(always)]
            fn attempt(
                $simd: impl Simd,
                $registers: &mut Registers,
                $frame: &mut Frame<'_>,
                $op: &Op,
            ) -> Option<Flow> $body
        }
    };
}

/// What an arithmetic handler knows of its opcode when it is compiled.
pub(super) trait Operation {
    type Unit: FloatUnit;
    fn opcode(op: &Op) -> Opcode;
}

/// The opcode with this number, on the IEEE unit if it needs one.
pub(super) struct Known<const CODE: u8>;

impl<const CODE: u8> Operation for Known<CODE> {
    type Unit = Ieee;

    #[inline(always)]
    fn opcode(_: &Op) -> Opcode {
        const { Opcode::from_code(CODE as u32).unwrap() }
    }
}

/// Any opcode, on the RTL's unit.
pub(super) struct OnRtlUnit;

impl Operation for OnRtlUnit {
    type Unit = Rtl;

    #[inline(always)]
    fn opcode(op: &Op) -> Opcode {
        op.opcode
    }
}

#[inline(always)]
fn mask<const MASKED: bool>(registers: &Registers, op: &Op) -> u16 {
    if MASKED {
        registers.scalars[usize::from(op.mask.0) % 32] as u16
    } else {
        ALL_LANES
    }
}

/// Finishes a vector instruction.
#[inline(always)]
fn count<const MASKED: bool>(frame: &mut Frame<'_>, mask: u16) -> Option<Flow> {
    if MASKED {
        frame.count_mask(mask);
    }
    Some(Flow::Next)
}

#[inline(always)]
fn address(registers: &Registers, op: &Op) -> u32 {
    op.a.scalar(registers).wrapping_add(op.constant)
}

/// Where a store goes, unless it may have to end a reservation.
#[inline(always)]
fn unreserved<'a>(frame: &Frame<'a>, address: u32, bytes: u32) -> Option<GuestPointer<'a, true>> {
    if frame.reserved.may_hold(address) {
        return None;
    }
    GuestPointer::to_store(frame.view, address, bytes)
}

action! {
    ScalarArithmetic[O: Operation](IMMEDIATE: bool) |_, registers, _, op| {
        let b = if IMMEDIATE { op.constant } else { op.b.scalar(registers) };
        let result = alu::scalar::<O::Unit>(O::opcode(op), op.a.scalar(registers), b);
        op.data.set_scalar(registers, result);
        Some(Flow::Next)
    }
}

action! {
    VectorArithmetic[O: Operation](BROADCAST: bool, MASKED: bool) |simd, registers, frame, op| {
        let mask = mask::<MASKED>(registers, op);
        let broadcast = [op.b.scalar(registers) | op.constant; LANES];
        let b = if BROADCAST { &broadcast } else { op.b.vector(registers) };
        let opcode = O::opcode(op);
        let a = op.a.vector(registers);
        if opcode.kind().writes_scalar() {
            op.data.set_scalar(registers, alu::reduce::<O::Unit>(simd, opcode, a, b));
        } else {
            let mut result = alu::vector::<O::Unit>(simd, opcode, a, b);
            if MASKED {
                result = alu::blend(mask, &result, op.data.vector(registers));
            }
            op.data.set_vector(registers, result);
        }
        count::<MASKED>(frame, mask)
    }
}

action! {
    /// `ACCESS` is an index into [`Access::ALL`].
    Load(ACCESS: usize) |_, registers, frame, op| {
        let access = const { Access::ALL[ACCESS] };
        let address = address(registers, op);
        let value = if access == Access::Word && address >= IO_BASE {
            let answer = frame.io.read_inline(address)?;
            frame.set_wavefront_lanes(answer.lanes, op);
            op.hint.set(address);
            answer.value
        } else {
            extend(access, GuestPointer::to_load(frame.view, address, access.bytes())?.load())
        };
        op.data.set_scalar(registers, value);
        Some(Flow::Next)
    }
}

action! {
    Store(BYTES: u32) |_, registers, frame, op| {
        let address = address(registers, op);
        let value = op.data.scalar(registers);
        if BYTES == 4 && address >= IO_BASE {
            frame.io.write_inline(address, value)?;
            op.hint.set(address);
        } else {
            unreserved(frame, address, BYTES)?.store(value);
        }
        Some(Flow::Next)
    }
}

action! {
    LoadSync() |_, registers, frame, op| {
        let address = address(registers, op);
        let value = GuestPointer::to_load(frame.view, address, 4)?.load();
        fence(Ordering::Acquire);
        frame.reserved.reserve(address, value);
        op.data.set_scalar(registers, value);
        Some(Flow::Next)
    }
}

action! {
    StoreSync() |_, registers, frame, op| {
        let address = address(registers, op);
        let value = op.data.scalar(registers);
        let word = frame.view.word(address)?;
        let old = frame.reserved.redeem(address)?;
        let outcome = word.compare_exchange(old, value, Ordering::AcqRel, Ordering::Acquire);
        op.data.set_scalar(registers, outcome.is_ok().into());
        Some(Flow::Next)
    }
}

action! {
    LoadBlock(MASKED: bool) |simd, registers, frame, op| {
        let mask = mask::<MASKED>(registers, op);
        let line = GuestPointer::to_load(frame.view, address(registers, op), LINE_BYTES)?;
        let mut lanes = line.load_line(simd);
        if MASKED {
            lanes = alu::blend(mask, &lanes, op.data.vector(registers));
        }
        op.data.set_vector(registers, lanes);
        count::<MASKED>(frame, mask)
    }
}

action! {
    StoreBlock(MASKED: bool) |simd, registers, frame, op| {
        let mask = mask::<MASKED>(registers, op);
        let line = unreserved(frame, address(registers, op), LINE_BYTES)?;
        line.store_line(simd, op.data.vector(registers), mask);
        count::<MASKED>(frame, mask)
    }
}

action! {
    Gather(MASKED: bool) |_, registers, frame, op| {
        let mask = mask::<MASKED>(registers, op);
        let mut lanes = *op.data.vector(registers);
        for lane in enabled_lanes(mask) {
            let address = op.a.vector(registers)[lane].wrapping_add(op.constant);
            lanes[lane] = GuestPointer::to_load(frame.view, address, 4)?.load();
        }
        op.data.set_vector(registers, lanes);
        count::<MASKED>(frame, mask)
    }
}

action! {
    Scatter(MASKED: bool) |_, registers, frame, op| {
        let mask = mask::<MASKED>(registers, op);
        let mut places = [None; LANES];
        for lane in enabled_lanes(mask) {
            let address = op.a.vector(registers)[lane].wrapping_add(op.constant);
            places[lane] = Some(unreserved(frame, address, 4)?);
        }
        for (place, &value) in places.iter().zip(op.data.vector(registers)) {
            if let Some(place) = place {
                place.store(value);
            }
        }
        count::<MASKED>(frame, mask)
    }
}

action! {
    BranchIf(ZERO: bool) |_, registers, _, op| {
        let taken = (op.a.scalar(registers) == 0) == ZERO;
        Some(if taken { Flow::Jump(op.constant) } else { Flow::Next })
    }
}

action! {
    /// The target is `b | constant`. An indirect jump has the constant 0, and a direct
    /// one has a `b` that reads as 0.
    Jump(LINKS: bool) |_, registers, _, op| {
        let target = op.b.scalar(registers) | op.constant;
        op.hint.set(target);
        if LINKS {
            registers.scalars[usize::from(Scalar::RA.0)] = op.pc.wrapping_add(4);
        }
        Some(Flow::Jump(target))
    }
}

action! {
    Nop() |_, _, _, _| {
        Some(Flow::Next)
    }
}

action! {
    Membar() |_, _, frame, _| {
        if !frame.runs_alone {
            fence(Ordering::SeqCst);
        }
        Some(Flow::Next)
    }
}

action! {
    Unusual() |_, _, _, _| {
        None
    }
}
