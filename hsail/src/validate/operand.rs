//! Each operand against its position in the instruction table.

use super::Verdict;
use crate::model::*;
use crate::table::{Slot, control_operands, vector_lengths};

pub(super) fn check_operand(
    module: &Module,
    instruction: &Instruction,
    index: usize,
    slot: Slot,
) -> Verdict {
    let operand = &instruction.operands[index];
    let is_function = |&id: &ExecutableId| module[id].kind.is_function();
    let fits = match (slot, operand) {
        (Slot::Address, Operand::Address(address)) => {
            return check_address(module, instruction, address);
        }
        (Slot::Label, Operand::Label(_)) | (Slot::Arguments, Operand::Variables(_)) => true,
        (Slot::Labels, Operand::Labels(labels)) => !labels.is_empty(),
        (Slot::Fbarrier | Slot::FbarrierOrRegister, Operand::Variable(id)) => {
            module[*id].is_fbarrier
        }
        (Slot::Function, Operand::Executable(id)) => is_function(id),
        (Slot::Functions, Operand::Executables(ids)) => {
            !ids.is_empty() && ids.iter().all(is_function)
        }
        (Slot::Signature, Operand::Executable(id)) => module[*id].kind == ExecutableKind::Signature,
        _ => match slot.ty(instruction) {
            Some(ty) => return check_values(instruction, index, slot, ty),
            None => false,
        },
    };
    ensure!(fits, "expected {}", slot.description());
    Ok(())
}

fn check_values(instruction: &Instruction, index: usize, slot: Slot, ty: Type) -> Verdict {
    let operand = &instruction.operands[index];
    let elements = operand.elements();
    let lengths = vector_lengths(instruction, index);
    if !lengths.contains(&elements.len()) {
        ensure!(
            *lengths.end() > 1,
            "expected {}, not a vector",
            slot.description()
        );
        return Err(format!("expected a vector of {} elements", lengths.end()));
    }
    for (position, element) in elements.iter().enumerate() {
        check_value(element, slot, ty)?;
        ensure!(
            !matches!(slot, Slot::Destination(_)) || !elements[..position].contains(element),
            "a destination names a register twice"
        );
    }
    Ok(())
}

fn check_value(operand: &Operand, slot: Slot, ty: Type) -> Verdict {
    match (operand, slot) {
        (Operand::Constant(constant), Slot::UpTo(most)) => {
            ensure!(
                constant.bits <= most.into(),
                "expected a constant from 0 to {most}"
            );
            check_constant(*constant, ty)
        }
        (
            Operand::Constant(constant),
            Slot::Value(_) | Slot::RegisterOrConstant(_) | Slot::Immediate,
        ) => check_constant(*constant, ty),
        (Operand::WaveSize, Slot::Value(_) | Slot::Immediate) => {
            ensure!(
                ty.takes_integer(),
                "WAVESIZE is an integer, and cannot stand for {ty}"
            );
            Ok(())
        }
        (Operand::Register(register), _) if !matches!(slot, Slot::UpTo(_) | Slot::Immediate) => {
            let kind = RegisterKind::holding(ty);
            ensure!(
                register.kind == kind,
                "{ty} needs a ${kind} register, not {register}"
            );
            Ok(())
        }
        _ => Err(format!("expected {}", slot.description())),
    }
}

fn check_constant(constant: Constant, ty: Type) -> Verdict {
    ensure!(
        constant.ty == ty.for_constant(),
        "expected a constant of type {ty}, found one of type {}",
        constant.ty
    );
    ensure!(
        ty != Type::B1 || constant.bits <= 1,
        "a b1 constant is 0 or 1"
    );
    ensure!(
        !ty.is_opaque() || constant.bits == 0,
        "the only signal constant is 0"
    );
    Ok(())
}

fn check_address(module: &Module, instruction: &Instruction, address: &Address) -> Verdict {
    let segment = instruction.segment;
    let bits = module.machine_model.address_bits(segment);
    if let Some(register) = address.register {
        ensure!(
            register.kind.bits() == bits,
            "a {segment} address has {bits} bits in the {} machine model, and {register} has {}",
            module.machine_model,
            register.kind.bits()
        );
    }
    ensure!(
        address.offset.unbounded_shr(bits) == 0,
        "the offset has more than {bits} bits"
    );
    let Some(id) = address.variable else {
        ensure!(
            !matches!(segment, Segment::Arg | Segment::Spill),
            "an address in the {segment} segment names a variable"
        );
        return Ok(());
    };
    let Variable { name, ty, .. } = &module[id];
    ensure!(
        !module[id].is_fbarrier,
        "`{name}` is an fbarrier, whose address only `ldf` gives"
    );
    ensure!(
        module[id].segment == segment,
        "`{name}` is in the {} segment, but the instruction uses the {segment} segment",
        module[id].segment
    );
    if matches!(instruction.opcode, Opcode::Ld | Opcode::St) {
        ensure!(
            *ty == instruction.ty || !ty.is_opaque() && !instruction.ty.is_opaque(),
            "`{name}` has type {ty}, and cannot be accessed as {}",
            instruction.ty
        );
    }
    check_bounds(instruction, address, &module[id])
}

fn check_bounds(instruction: &Instruction, address: &Address, variable: &Variable) -> Verdict {
    let count = match instruction.opcode.archetype() {
        Opcode::Ld | Opcode::St => instruction.operands[0].elements().len(),
        Opcode::Atomic | Opcode::AtomicNoRet => 1,
        _ => return Ok(()),
    };
    // One kernel argument may serve as the base for those after it.
    if address.register.is_some() || variable.dim == Some(0) || variable.segment == Segment::Kernarg
    {
        return Ok(());
    }
    let length = count as u64 * u64::from(instruction.ty.bytes());
    let size = variable.byte_size();
    ensure!(
        address
            .offset
            .checked_add(length)
            .is_some_and(|end| end <= size),
        "{length} bytes at offset {} lie outside `{}`, which has {size}",
        address.offset,
        variable.name
    );
    Ok(())
}

pub(super) fn check_control(control: &Control) -> Verdict {
    let kind = control.kind;
    let wanted = control_operands(control.kind);
    ensure!(
        control.operands.len() == wanted.count,
        "`{kind}` takes {} values, not {}",
        wanted.count,
        control.operands.len()
    );
    for operand in &control.operands {
        match operand {
            Operand::Constant(constant) => {
                check_constant(*constant, wanted.ty)?;
                ensure!(
                    wanted.values.contains(&constant.bits),
                    "`{kind}` cannot be {}",
                    constant.bits
                );
            }
            Operand::WaveSize if wanted.takes_wave_size => {}
            _ => return Err(format!("`{kind}` takes constants")),
        }
    }
    Ok(())
}

/// Checks what a call passes against what a function or signature takes.
pub(super) fn check_arguments(
    module: &Module,
    actuals: &[VariableId],
    formals: &[VariableId],
    callee: &str,
) -> Verdict {
    ensure!(
        actuals.len() == formals.len(),
        "`{callee}` takes {} arguments here, not {}",
        formals.len(),
        actuals.len()
    );
    for (&actual, &formal) in actuals.iter().zip(formals) {
        let actual = &module[actual];
        let formal = &module[formal];
        let name = &actual.name;
        ensure!(
            actual.ty == formal.ty,
            "`{name}` has type {}, but `{callee}` takes {}",
            actual.ty,
            formal.ty
        );
        let is_open = formal.dim == Some(0) && actual.dim.is_some();
        ensure!(
            actual.dim == formal.dim || is_open,
            "`{name}` is {}, but `{callee}` takes {}",
            shape(actual),
            shape(formal)
        );
        ensure!(
            actual.alignment == formal.alignment,
            "`{name}` has alignment {}, but `{callee}` takes {}",
            actual.alignment,
            formal.alignment
        );
    }
    Ok(())
}

fn shape(variable: &Variable) -> String {
    match variable.dim {
        None => "a single value".to_owned(),
        Some(0) => "an array".to_owned(),
        Some(length) => format!("an array of {length}"),
    }
}
