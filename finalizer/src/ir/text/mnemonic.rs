//! The spelling of operations. One table serves both the printer and the parser.

use hsail::Geometry;
use nyuzi_isa::convention::AtomicOperation;

use crate::ir::{
    Abort, Access, Behavior, Direction, FloatOp, Format, Heat, ImageAccess, ImageAction, Integer,
    Kind, LaneLayout, Level, Math, Number, Op, Order, ProbeShape, Query, Reach, Relation, Routine,
    Type,
};

/// Something that is spelled as one or more of a mnemonic's dotted parts.
pub(crate) trait Spelled: Sized {
    fn write(self, parts: &mut Vec<String>);

    #[cfg(test)]
    fn read(parts: &mut std::str::Split<'_, char>) -> Option<Self>;
}

pub(crate) fn spell(item: impl Spelled) -> String {
    let mut parts = Vec::new();
    item.write(&mut parts);
    parts.join(".")
}

#[cfg(test)]
pub(crate) fn read<T: Spelled>(text: &str) -> Result<T, String> {
    let mut parts = text.split('.');
    match T::read(&mut parts) {
        Some(item) if parts.next().is_none() => Ok(item),
        _ => Err(format!("`{text}` is unknown")),
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Spelled for $number {
            fn write(self, parts: &mut Vec<String>) {
                parts.push(self.to_string());
            }

            #[cfg(test)]
            fn read(parts: &mut std::str::Split<'_, char>) -> Option<Self> {
                parts.next()?.parse().ok()
            }
        }
    )*};
}

macro_rules! structs {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl Spelled for $name {
            fn write(self, parts: &mut Vec<String>) {
                $(self.$field.write(parts);)*
            }

            #[cfg(test)]
            fn read(parts: &mut std::str::Split<'_, char>) -> Option<Self> {
                Some(Self { $($field: Spelled::read(parts)?),* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident $(($($field:ident),*))? = $word:literal,)* })*) => {$(
        impl Spelled for $name {
            fn write(self, parts: &mut Vec<String>) {
                match self {
                    $(Self::$variant $(($($field),*))? => {
                        parts.push($word.to_owned());
                        $($($field.write(parts);)*)?
                    })*
                }
            }

            #[cfg(test)]
            fn read(parts: &mut std::str::Split<'_, char>) -> Option<Self> {
                match parts.next()? {
                    $($word => {
                        $($(let $field = Spelled::read(parts)?;)*)?
                        Some(Self::$variant $(($($field),*))?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64);

structs! {
    ImageAccess { action, geometry, component }
    ProbeShape { value_words, given_rows, answered_rows }
    LaneLayout { stride, reach, anchor }
}

/// `4.4`, or `4.4.volatile`.
impl Spelled for Access {
    fn write(self, parts: &mut Vec<String>) {
        self.bytes.write(parts);
        self.align.write(parts);
        parts.extend(self.is_volatile.then(|| "volatile".to_owned()));
    }

    #[cfg(test)]
    fn read(parts: &mut std::str::Split<'_, char>) -> Option<Self> {
        Some(Self {
            bytes: Spelled::read(parts)?,
            align: Spelled::read(parts)?,
            is_volatile: match parts.next() {
                Some(word) => (word == "volatile").then_some(true)?,
                None => false,
            },
        })
    }
}

/// As in HSAIL: `s32`, `u8`.
impl Spelled for Integer {
    fn write(self, parts: &mut Vec<String>) {
        let letter = if self.is_signed { 's' } else { 'u' };
        parts.push(format!("{letter}{}", self.bits));
    }

    #[cfg(test)]
    fn read(parts: &mut std::str::Split<'_, char>) -> Option<Self> {
        let part = parts.next()?;
        Some(Self {
            is_signed: part.starts_with('s'),
            bits: part.strip_prefix(['s', 'u'])?.parse().ok()?,
        })
    }
}

enums! {
    Kind { Kernel = "kernel", ScalarKernel = "scalar_kernel", Routine = "routine", }
    Level { Lifted = "lifted", Lowered = "lowered", Words = "words", Vector = "vector", }
    Heat { Hot = "hot", Aside = "aside", Cold = "cold", }
    Type { Void = "void", Bool = "bool", Word = "word", Wide = "wide", Results = "results", }
    Relation { Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", }
    Order { Signed = "signed", Unsigned = "unsigned", Float = "float", }
    Direction { NearestEven = "near", Zero = "zero", Up = "up", Down = "down", }
    Format { Half = "f16", Single = "f32", Double = "f64", }
    Reach { Group = "group", Agent = "agent", System = "system", Signal = "signal", }
    Behavior { Pure = "pure", Uniform = "uniform", Varying = "varying", }
    Routine {
        Math(math) = "math",
        RareMath(math) = "rare_math",
        Function(index, behavior) = "function",
        Image(access) = "image",
        Probe(shape) = "probe",
    }
    ImageAction {
        Load = "load",
        Store = "store",
        Sample(coordinate) = "sample",
        SampleWith(coordinate, modes) = "sample_with",
    }
    Geometry {
        OneD = "1d",
        TwoD = "2d",
        ThreeD = "3d",
        OneDArray = "1da",
        TwoDArray = "2da",
        OneDBuffer = "1db",
        TwoDDepth = "2ddepth",
        TwoDArrayDepth = "2dadepth",
    }
    Number { Signed = "s32", Unsigned = "u32", Float = "f32", }
    Abort {
        DebugTrap = "debug_trap",
        StackOverflow = "stack_overflow",
        BadCall = "bad_call",
        Exception = "exception",
        BadImage = "bad_image",
        BadSampler = "bad_sampler",
    }
    AtomicOperation {
        Load = "load",
        Exchange = "exchange",
        CompareExchange = "compare_exchange",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        MinSigned = "min_signed",
        MinUnsigned = "min_unsigned",
        MaxSigned = "max_signed",
        MaxUnsigned = "max_unsigned",
        WrapIncrement = "wrap_increment",
        WrapDecrement = "wrap_decrement",
    }
    FloatOp {
        Add(direction) = "add",
        Subtract(direction) = "sub",
        Multiply(direction) = "mul",
        Divide(direction) = "div",
        SquareRoot(direction) = "sqrt",
        MultiplyAdd(direction) = "fma",
        Fraction(direction) = "fract",
        Integral(direction) = "integral",
        Min = "min",
        Max = "max",
        Compare(relation) = "cmp",
        ReciprocalSquareRoot = "rsqrt",
        Exp2 = "exp2",
        Log2 = "log2",
        Sine = "sin",
        Cosine = "cos",
        FromFloat(format, direction) = "from_float",
        FromInteger(integer, direction) = "from_integer",
        ToInteger(integer, direction) = "to_integer",
        Truncate = "truncate",
    }
    Math {
        Divide(integer) = "div",
        Remainder(integer) = "rem",
        Float(format, op) = "float",
        Relaxed(op) = "relaxed",
        RoundingFlags(format, op) = "rounding_flags",
        FlushingFlags(format, op) = "flushing_flags",
    }
    Query {
        AbsoluteId(dimension) = "absolute_id",
        LocalId(dimension) = "local_id",
        FlatId = "flat_id",
        GroupId(dimension) = "group_id",
        CurrentGroupSize(dimension) = "current_group_size",
        GroupSize(dimension) = "group_size",
        GridSize(dimension) = "grid_size",
        GroupCount(dimension) = "group_count",
        Dimensions = "dimensions",
        PacketId = "packet_id",
        CompletionSignal = "completion_signal",
        ContextId = "context_id",
        ContextCount = "context_count",
        CoreCount = "core_count",
        KernargBase = "kernarg_base",
        KernargHost = "kernarg_host",
        ImageBase = "image_base",
        GroupBase = "group_base",
        GroupBytes = "group_bytes",
        PrivateBase = "private_base",
        PrivateBytes = "private_bytes",
    }
    Op {
        Const(bits) = "const",
        Undefined = "undefined",
        Param = "param",
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        MulHighUnsigned = "mul_high_unsigned",
        MulHighSigned = "mul_high_signed",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        Shr = "shr",
        Sar = "sar",
        LeadingZeros = "leading_zeros",
        TrailingZeros = "trailing_zeros",
        SignExtend(bits) = "sign_extend",
        Compare(relation, order) = "cmp",
        MultipleOf(factor) = "multiple_of",
        Select = "select",
        Math(math) = "math",
        Query(query) = "query",
        CoreId = "core_id",
        Clock = "clock",
        Barrier = "barrier",
        Release = "release",
        Acquire = "acquire",
        Atomic(operation, reach) = "atomic",
        Poll = "poll",
        Yield = "yield",
        BeginWait = "begin_wait",
        KeepWaiting = "keep_waiting",
        ReadFlags = "read_flags",
        RaiseFlags = "raise_flags",
        ClearFlags = "clear_flags",
        Probe = "probe",
        ProbeAnswered = "probe_answered",
        ProbeRow(row) = "probe_row",
        ProbeAnswer(row) = "probe_answer",
        FloatAdd = "unit_add",
        FloatSub = "unit_sub",
        FloatMul = "unit_mul",
        IntToFloat = "unit_int_to_float",
        FloatToInt = "unit_float_to_int",
        ReciprocalEstimate = "unit_reciprocal",
        Custom(code) = "custom",
        Pair = "pair",
        Low = "low",
        High = "high",
        Argument(offset) = "argument",
        Pointer = "pointer",
        Resolve(align) = "resolve",
        ArgumentTarget(offset, align) = "argument_target",
        Translate = "translate",
        Call(routine) = "call",
        Result(index) = "result",
        Input(index) = "input",
        Output(index) = "output",
        CallerMask = "caller_mask",
        LaneId = "lane_id",
        Active = "active",
        AllActive = "all_active",
        SetActive = "set_active",
        NoteWavefront = "note_wavefront",
        WavefrontMask = "wavefront_mask",
        Ballot = "ballot",
        LaneMask = "lane_mask",
        ReadLane = "read_lane",
        Shuffle = "shuffle",
        Dispatch(offset) = "dispatch",
        Wavefront(offset) = "wavefront",
        IoRead(offset) = "io_read",
        IoWrite(offset) = "io_write",
        Park(offset) = "park",
        Abort(why) = "abort",
        MemoryBarrier = "memory_barrier",
        ConstantLoad = "constant_load",
        Load(access) = "load",
        Store(access) = "store",
        ScalarLoad(bytes) = "scalar_load",
        ScalarStore(bytes) = "scalar_store",
        LoadReserved = "load_reserved",
        StoreConditional = "store_conditional",
        BlockLoad(layout) = "block_load",
        BlockStore(layout) = "block_store",
        Gather = "gather",
        Scatter = "scatter",
    }
}
