//! The types and modifiers of an instruction.

use std::fmt::Display;

use super::Verdict;
use crate::error::alternatives;
use crate::model::*;
use crate::table::{Field, Format, TypeSet, form, implied_rounding, mask_type, slots};

pub(crate) fn check_mnemonic(module: &Module, instruction: &Instruction) -> Verdict {
    check_fields(instruction)?;

    check_type_pair(instruction)?;
    check_address_sizes(module.machine_model, instruction)?;
    match form(instruction.opcode).format {
        Format::Mod | Format::Cmp | Format::Cvt => check_arithmetic(module.profile, instruction),
        Format::Mem => check_access(instruction),
        Format::Atomic | Format::Signal => {
            check_operation(instruction)?;
            check_ordering(instruction)
        }
        Format::MemFence | Format::Queue => check_ordering(instruction),
        Format::Image | Format::QueryImage => check_image(instruction),
        _ => {
            ensure!(
                instruction.opcode != Opcode::Icall || module.profile == Profile::Full,
                "the base profile has no `icall`"
            );
            Ok(())
        }
    }
}

/// Checks that `field` has one of the values allowed.
fn one_of<T: PartialEq + Display>(
    instruction: &Instruction,
    field: Field,
    found: T,
    allowed: &[T],
) -> Verdict {
    if allowed.contains(&found) {
        Ok(())
    } else {
        Err(refusal(instruction, field, allowed))
    }
}

#[cold]
fn refusal<T: Display>(
    instruction: &Instruction,
    field: Field,
    allowed: impl IntoIterator<Item = T>,
) -> String {
    let opcode = instruction.opcode;
    let what = field.description();
    match (alternatives(allowed).as_str(), field.word(instruction)) {
        ("", _) => format!("this `{opcode}` takes no {what}"),
        (allowed, "") => format!("this `{opcode}` needs the {what} {allowed}"),
        (allowed, found) => format!("this `{opcode}` takes the {what} {allowed}, not {found}"),
    }
}

fn check_fields(instruction: &Instruction) -> Verdict {
    let form = form(instruction.opcode);
    let within = |field, ty, allowed: TypeSet| {
        if allowed.contains(ty) {
            Ok(())
        } else {
            Err(refusal(instruction, field, allowed.iter()))
        }
    };
    within(Field::Type, instruction.ty, form.types)?;
    within(
        Field::SourceType,
        instruction.source_type,
        form.source_types,
    )?;
    for field in form.format.fields() {
        ensure!(
            form.mnemonic.contains(field) || field.code(instruction) == field.implied(instruction),
            "`{}` takes no {}",
            instruction.opcode,
            field.description()
        );
    }
    ensure!(
        (instruction.width == Width::None) == (form.width == Width::None),
        "`{}` lacks its width",
        instruction.opcode
    );
    one_of(
        instruction,
        Field::Segment,
        instruction.segment,
        form.segments,
    )
}

/// The rules that tie an instruction's two types together.
fn check_type_pair(instruction: &Instruction) -> Verdict {
    let Instruction {
        opcode,
        ty,
        source_type: source,
        ..
    } = *instruction;
    let holds_element = |value: Type, packed: Type| match packed.element() {
        Type::U8 | Type::U16 => value == Type::U32,
        Type::S8 | Type::S16 => value == Type::S32,
        element => value == element,
    };
    let fits = match opcode {
        Opcode::Combine | Opcode::Expand => ty != source,
        Opcode::Pack => holds_element(source, ty),
        Opcode::Unpack => holds_element(ty, source),
        Opcode::Cmp => mask_type(source).map_or(!ty.is_packed(), |mask| ty == mask),
        Opcode::Cvt => {
            let same_size_integers =
                ty.is_integer() && source.is_integer() && ty.bits() == source.bits();
            ensure!(
                ty != source && !same_size_integers,
                "`cvt` from {source} to {ty} changes no bits; use `mov`"
            );
            true
        }
        _ => true,
    };
    ensure!(fits, "`{opcode}` cannot make {ty} from {source}");
    Ok(())
}

/// The types that must be as wide as an address.
fn check_address_sizes(model: MachineModel, instruction: &Instruction) -> Verdict {
    let Instruction {
        opcode,
        ty,
        source_type,
        segment,
        ..
    } = *instruction;
    let sized = |ty: Type, segment| {
        let bits = model.address_bits(segment);
        ensure!(
            ty.bits() == bits,
            "in the {model} machine model this `{opcode}` needs a {bits}-bit type, not {ty}"
        );
        Ok(())
    };
    match opcode {
        Opcode::Lda | Opcode::NullPtr => sized(ty, segment),
        Opcode::SegmentP => sized(source_type, Segment::Flat),
        Opcode::Ftos => sized(ty, segment).and(sized(source_type, Segment::Flat)),
        Opcode::Stof => sized(ty, Segment::Flat).and(sized(source_type, segment)),
        Opcode::Signal | Opcode::SignalNoRet | Opcode::Icall | Opcode::KernargBasePtr => {
            sized(ty, Segment::Flat)
        }
        _ => Ok(()),
    }
}

fn check_arithmetic(profile: Profile, instruction: &Instruction) -> Verdict {
    let opcode = instruction.opcode;
    let operated = if instruction.source_type == Type::None {
        instruction.ty
    } else {
        instruction.source_type
    };
    let flushes = form(opcode).flushes && operated.is_float();
    ensure!(
        flushes || !instruction.ftz,
        "`{opcode}` of {operated} takes no ftz"
    );
    ensure!(
        profile == Profile::Full || flushes == instruction.ftz,
        "in the base profile this `{opcode}` needs ftz"
    );
    one_of(
        instruction,
        Field::Packing,
        instruction.packing,
        packings(instruction, operated),
    )?;
    if opcode == Opcode::Cmp && !operated.is_float() {
        let count = if operated.is_bits() { 2 } else { 6 };
        one_of(
            instruction,
            Field::Compare,
            instruction.compare,
            &Compare::ALL[..count],
        )?;
    }
    check_rounding(profile, instruction)
}

fn packings(instruction: &Instruction, operated: Type) -> &'static [Packing] {
    use Packing::*;
    match instruction.opcode {
        _ if !operated.is_packed() => &[None],
        Opcode::Cmp => &[Pp],
        _ if slots(instruction).len() == 2 => &[P, S],
        opcode if form(opcode).saturates && operated.is_integer() => {
            &[Pp, Ps, Sp, Ss, PpSat, PsSat, SpSat, SsSat]
        }
        _ => &[Pp, Ps, Sp, Ss],
    }
}

fn check_rounding(profile: Profile, instruction: &Instruction) -> Verdict {
    use Rounding::*;
    let rounding = instruction.rounding;
    let allowed: &[Rounding] = match implied_rounding(instruction) {
        None => &[None],
        Default => &[Default, NearEven, Zero, Up, Down],
        _ => &Rounding::ALL[IntegerNearEven as usize..],
    };
    one_of(instruction, Field::Rounding, rounding, allowed)?;
    let in_base =
        matches!(rounding, None | Default) || rounding.is_integer() && rounding.direction() == Zero;
    ensure!(
        in_base || profile == Profile::Full,
        "the base profile has no rounding mode `{rounding}`"
    );
    Ok(())
}

fn check_access(instruction: &Instruction) -> Verdict {
    use Segment::{Arg, Flat, Global, Readonly};
    let segment = instruction.segment;
    ensure!(
        !instruction.is_const || matches!(segment, Flat | Global | Readonly),
        "a load from the {segment} segment cannot be `const`"
    );
    ensure!(
        instruction.opcode != Opcode::St || !instruction.ty.needs_images() || segment == Arg,
        "images and samplers can be stored only in the arg segment"
    );
    Ok(())
}

fn check_operation(instruction: &Instruction) -> Verdict {
    use AtomicOperation::*;
    let Instruction {
        opcode,
        operation,
        ty,
        ..
    } = *instruction;
    let returns = matches!(opcode, Opcode::Atomic | Opcode::Signal);
    let in_memory = matches!(opcode, Opcode::Atomic | Opcode::AtomicNoRet);
    let (exists, type_fits, kind) = match operation {
        _ if matches!(opcode, Opcode::GcnAtomic | Opcode::GcnAtomicNoRet) => (
            matches!(operation, Add | Max | Min),
            operation != Add || ty == Type::F32,
            "the f32",
        ),
        And | Or | Xor => (true, ty.is_bits(), "a bit"),
        Ld | Cas | Exch => (returns, ty.is_bits(), "a bit"),
        St => (!returns, ty.is_bits(), "a bit"),
        Add | Sub => (true, ty.is_integer(), "a signed or unsigned"),
        Max | Min => (in_memory, ty.is_integer(), "a signed or unsigned"),
        WrapDec | WrapInc => (in_memory, ty.is_unsigned(), "an unsigned"),
        _ => (opcode == Opcode::Signal, ty.is_signed(), "a signed"),
    };
    ensure!(exists, "`{opcode}` has no operation `{operation}`");
    ensure!(
        type_fits,
        "`{opcode}_{operation}` takes {kind} type, not {ty}"
    );
    Ok(())
}

fn check_ordering(instruction: &Instruction) -> Verdict {
    use MemoryOrder::{Acquire, AcquireRelease, Relaxed, Release};
    use MemoryScope::{Agent, System, Wavefront, WorkGroup};
    use Opcode::*;
    let only_reads = instruction.operation == AtomicOperation::Ld
        || instruction.operation >= AtomicOperation::WaitEq;
    let orders: &[MemoryOrder] = match instruction.opcode {
        MemFence => &[Acquire, Release, AcquireRelease],
        LdQueueReadIndex | LdQueueWriteIndex => &[Relaxed, Acquire],
        StQueueReadIndex | StQueueWriteIndex => &[Relaxed, Release],
        _ if only_reads => &[Relaxed, Acquire],
        _ if instruction.operation == AtomicOperation::St => &[Relaxed, Release],
        _ => &[Relaxed, Acquire, Release, AcquireRelease],
    };
    let scopes: &[MemoryScope] = match instruction.opcode.archetype() {
        Atomic | AtomicNoRet if instruction.segment == Segment::Group => &[Wavefront, WorkGroup],
        Atomic | AtomicNoRet | MemFence => &[Wavefront, WorkGroup, Agent, System],
        _ => &[MemoryScope::None],
    };
    one_of(instruction, Field::Order, instruction.order, orders)?;
    one_of(instruction, Field::Scope, instruction.scope, scopes)
}

fn check_image(instruction: &Instruction) -> Verdict {
    let ImageModifiers {
        geometry,
        coordinate_type,
        image_query,
        ..
    } = instruction.image;
    let coordinate_types: &[Type] = match instruction.opcode.archetype() {
        Opcode::QueryImage => {
            let of_levels = image_query == ImageQuery::MipLevels;
            ensure!(
                of_levels == (instruction.opcode == Opcode::MipmapQueryImage),
                "`{}` cannot ask for `{image_query}`",
                instruction.opcode
            );
            let exists = if of_levels {
                !geometry.is_depth() && geometry != Geometry::OneDBuffer
            } else {
                geometry.extents().get(image_query as usize) != Some(&false)
            };
            ensure!(exists, "a {geometry} image has no `{image_query}`");
            return Ok(());
        }
        Opcode::RdImage => {
            ensure!(
                geometry != Geometry::OneDBuffer,
                "`rdimage` cannot read a {geometry} image"
            );
            &[Type::S32, Type::F32]
        }
        _ => &[Type::U32],
    };
    one_of(
        instruction,
        Field::CoordinateType,
        coordinate_type,
        coordinate_types,
    )
}
