//! Checks that a function is well formed at its [`Level`]:
//!
//! - each value is defined once, and its definition dominates its uses;
//! - edges give their targets as many arguments as they have parameters, of the same types;
//! - each operation is legal at the level, and has the types of arguments and result that it needs;
//! - from [`Level::Words`] on, no value is wide;
//! - at [`Level::Vector`], conditions of branches and the operands of scalar accesses are uniform.
//!
//! It does not check promises, such as an alignment, nor that a call fits its routine.

use cranelift_entity::SecondaryMap;

use super::{Block, Function, Graph, Level, Op, Reach, Type, Value, varying_values};

pub(crate) fn verify(function: &Function, level: Level) -> Result<(), String> {
    let graph = Graph::of(function);
    check_definitions(function, &graph)?;
    for &block in graph.order() {
        let data = &function[block];
        for &value in data.params.iter().chain(&data.insts) {
            check_inst(function, value, level)
                .map_err(|problem| format!("`{}` {problem}", function.display_inst(value)))?;
        }
        check_terminator(function, block)?;
    }
    if level == Level::Vector {
        check_uniformity(function, &graph)?;
    }
    Ok(())
}

fn check_definitions(function: &Function, graph: &Graph) -> Result<(), String> {
    let mut defined_in: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    for &block in graph.order() {
        let check_use = |defined_in: &SecondaryMap<_, Option<Block>>, value: Value| {
            let dominates = defined_in[value].is_some_and(|it| graph.dominates(it, block));
            if dominates || function[value].op.is_literal() {
                Ok(())
            } else {
                Err(format!("{value} does not dominate its use in {block}"))
            }
        };
        let data = &function[block];
        for &value in data.params.iter().chain(&data.insts) {
            for &arg in &function[value].args {
                check_use(&defined_in, arg)?;
            }
            if defined_in[value].replace(block).is_some() {
                return Err(format!("{value} is defined twice"));
            }
        }
        for value in data.terminator.values() {
            check_use(&defined_in, value)?;
        }
    }
    Ok(())
}

fn types_of(function: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| function[value].ty).collect()
}

fn check_terminator(function: &Function, block: Block) -> Result<(), String> {
    let terminator = &function[block].terminator;
    for edge in terminator.edges() {
        if types_of(function, &edge.args) != types_of(function, &function[edge.target].params) {
            return Err(format!("{block} gives {} wrong arguments", edge.target));
        }
    }
    match terminator.condition() {
        Some(condition) if function[condition].ty != Type::Bool => {
            Err(format!("{block} branches on a number"))
        }
        _ => Ok(()),
    }
}

fn check_inst(function: &Function, value: Value, level: Level) -> Result<(), String> {
    let inst = &function[value];
    let args = types_of(function, &inst.args);
    let has_wide = inst.ty == Type::Wide || args.contains(&Type::Wide);
    if !inst.op.levels().contains(&level) || (has_wide && level >= Level::Words) {
        return Err(format!("is not legal at the level {level:?}"));
    }
    if !is_well_typed(inst.op, &args, inst.ty, level) {
        return Err("has wrong types".to_owned());
    }
    Ok(())
}

fn is_well_typed(op: Op, args: &[Type], ty: Type, level: Level) -> bool {
    use Type::{Bool, Results, Void, Wide, Word};
    let is_number = matches!(ty, Word | Wide);
    let is_vectorized = level == Level::Vector;
    // A set of lanes may be a truth value or its ballot, as both lie alike in a scalar register.
    match (op, args, ty) {
        (Op::Const(_) | Op::Undefined | Op::Param, [], Bool | Word | Wide) => true,
        (Op::And | Op::Or | Op::Xor, _, Bool | Word | Wide) => args == [ty, ty],
        (Op::Add | Op::Sub | Op::Mul, ..) => is_number && args == [ty, ty],
        (Op::Shl | Op::Shr | Op::Sar, ..) => is_number && args == [ty, Word],
        (Op::Select, _, Bool | Word | Wide) => args == [Bool, ty, ty],
        (Op::Math(math), ..) => args == math.argument_types() && ty == math.result_type(),
        (Op::Custom(_), [Word] | [Word, Word] | [Word, Word, Word], Word) => true,
        (Op::Query(query), [], _) => ty == query.ty(),
        (Op::Atomic(_, Reach::Signal), [Wide, Wide, Wide], Wide | Void) => true,
        (
            Op::Atomic(_, Reach::Group | Reach::Agent | Reach::System),
            &[Word, operand, expected],
            _,
        ) => matches!(operand, Word | Wide) && expected == operand && (ty == operand || ty == Void),
        (Op::Call(_), [Bool, words @ ..], Results) if is_vectorized => {
            words.iter().all(|&word| word == Word)
        }
        (Op::Call(_), words, Results) => !is_vectorized && words.iter().all(|&word| word == Word),
        (Op::Wavefront(_), [], Word) => !is_vectorized,
        (Op::Wavefront(_), [Word], Word) => is_vectorized,
        (
            Op::MulHighSigned
            | Op::MulHighUnsigned
            | Op::FloatAdd
            | Op::FloatSub
            | Op::FloatMul
            | Op::ReadLane
            | Op::Shuffle
            | Op::Translate,
            [Word, Word],
            Word,
        )
        | (
            Op::SignExtend(_)
            | Op::MultipleOf(_)
            | Op::WavefrontMask
            | Op::IntToFloat
            | Op::FloatToInt
            | Op::ReciprocalEstimate
            | Op::ConstantLoad
            | Op::Load(_),
            [Word],
            Word,
        )
        | (
            Op::CoreId
            | Op::ReadFlags
            | Op::ArgumentTarget(..)
            | Op::Input(_)
            | Op::CallerMask
            | Op::LaneId
            | Op::Dispatch(_),
            [],
            Word,
        )
        | (
            Op::Barrier
            | Op::Release
            | Op::Acquire
            | Op::Poll
            | Op::BeginWait
            | Op::KeepWaiting
            | Op::AllActive
            | Op::Park(_)
            | Op::MemoryBarrier,
            [],
            Void,
        )
        | (Op::RaiseFlags | Op::ClearFlags | Op::Output(_) | Op::IoWrite(_), [Word], Void)
        | (Op::LeadingZeros | Op::TrailingZeros, [Word | Wide], Word)
        | (Op::Compare(..), [Word, Word] | [Wide, Wide], Bool)
        | (Op::Clock, [], Wide)
        | (Op::Probe, [Word, Bool] | [Word, Bool, Word] | [Word, Bool, Word, Word], Void)
        | (Op::ProbeRow(_), [Word, Word], Void)
        | (Op::ProbeAnswered, [], Word)
        | (Op::ProbeAnswer(_), [Word], Word)
        | (Op::Pair, [Word, Word], Wide)
        | (Op::Low | Op::High | Op::Resolve(_), [Wide], Word)
        | (Op::Argument(_), [Wide], Wide)
        | (Op::Pointer, [Wide, Word], Wide)
        | (Op::Result(_), [Results], Word)
        | (Op::Active, [], Bool)
        | (Op::SetActive, [Bool], Void)
        | (Op::NoteWavefront | Op::Yield, [Word], Void)
        | (Op::Ballot, [Bool], Word)
        | (Op::LaneMask, [Word], Bool)
        | (Op::IoRead(_), [] | [Bool | Word], Word)
        | (Op::Abort(_), [Bool | Word], Void)
        | (Op::Store(_), [Word, Word], Void)
        | (Op::ScalarLoad(_) | Op::LoadReserved | Op::Gather, [Word, Bool | Word], Word)
        | (Op::ScalarStore(_) | Op::Scatter, [Word, Word, Bool | Word], Void)
        | (Op::StoreConditional, [Word, Word, Bool | Word], Word)
        | (Op::BlockLoad(_), [Word, Bool | Word, Word, Bool, Word], Word)
        | (Op::BlockStore(_), [Word, Bool | Word, Word, Bool, Word], Void) => true,
        _ => false,
    }
}

/// The arguments that must lie in scalar registers.
fn scalar_operands(op: Op, args: &[Value]) -> &[Value] {
    match op {
        Op::ScalarStore(_) | Op::StoreConditional => &args[..2],
        Op::ScalarLoad(_)
        | Op::LoadReserved
        | Op::ConstantLoad
        | Op::BlockLoad(_)
        | Op::BlockStore(_)
        | Op::IoWrite(_)
        | Op::NoteWavefront
        | Op::MultipleOf(_)
        | Op::LaneMask => &args[..1],
        Op::ReadLane => &args[1..],
        _ => &[],
    }
}

fn check_uniformity(function: &Function, graph: &Graph) -> Result<(), String> {
    let varies = varying_values(function, graph.order());
    for &block in graph.order() {
        let data = &function[block];
        for &value in &data.insts {
            let inst = &function[value];
            let operands = scalar_operands(inst.op, &inst.args);
            if let Some(operand) = operands.iter().find(|&&operand| varies[operand]) {
                let text = function.display_inst(value);
                return Err(format!("`{text}` needs {operand} to be uniform"));
            }
        }
        if data.terminator.condition().is_some_and(|it| varies[it]) {
            return Err(format!("{block} has a divergent branch"));
        }
    }
    Ok(())
}
