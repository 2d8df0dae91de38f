//! The words that qualify modules, symbols and instructions.

keywords! {
    /// The feature set that a module needs.
    Profile {
        Base = 0 => "base",
        Full = 1 => "full",
    }
}

keywords! {
    /// Whether global and flat addresses have 32 bits (small) or 64 (large).
    MachineModel {
        Small = 0 => "small",
        Large = 1 => "large",
    }
}

keywords! {
    /// An address space. Only instructions of the extension `amd:gcn` use `Region`.
    #[derive(Default)]
    Segment {
        #[default] None = 0 => "",
        Flat = 1 => "flat",
        Global = 2 => "global",
        Readonly = 3 => "readonly",
        Kernarg = 4 => "kernarg",
        Group = 5 => "group",
        Private = 6 => "private",
        Spill = 7 => "spill",
        Arg = 8 => "arg",
        Region = 128 => "region",
    }
}

keywords! {
    /// How far a name is visible. Arguments of declarations and signatures have none.
    #[derive(Default)]
    Linkage {
        #[default] None = 0 => "",
        Program = 1 => "program",
        Module = 2 => "module",
        Function = 3 => "function",
        Arg = 4 => "arg",
    }
}

keywords! {
    /// Who owns the storage of a variable.
    #[derive(Default)]
    Allocation {
        #[default] None = 0 => "",
        Program = 1 => "program",
        Agent = 2 => "agent",
        Automatic = 3 => "automatic",
    }
}

keywords! {
    /// A rounding mode. `Default` is that of the module; the `Integer` modes convert floats to integers.
    #[derive(Default)]
    Rounding {
        #[default] None = 0 => "",
        Default = 1 => "default",
        NearEven = 2 => "near",
        Zero = 3 => "zero",
        Up = 4 => "up",
        Down = 5 => "down",
        IntegerNearEven = 6 => "neari",
        IntegerZero = 7 => "zeroi",
        IntegerUp = 8 => "upi",
        IntegerDown = 9 => "downi",
        IntegerNearEvenSat = 10 => "neari_sat",
        IntegerZeroSat = 11 => "zeroi_sat",
        IntegerUpSat = 12 => "upi_sat",
        IntegerDownSat = 13 => "downi_sat",
        IntegerSignalingNearEven = 14 => "sneari",
        IntegerSignalingZero = 15 => "szeroi",
        IntegerSignalingUp = 16 => "supi",
        IntegerSignalingDown = 17 => "sdowni",
        IntegerSignalingNearEvenSat = 18 => "sneari_sat",
        IntegerSignalingZeroSat = 19 => "szeroi_sat",
        IntegerSignalingUpSat = 20 => "supi_sat",
        IntegerSignalingDownSat = 21 => "sdowni_sat",
    }
}

keywords! {
    /// For each source, whether all its elements take part (`p`) or only the lowest (`s`).
    #[derive(Default)]
    Packing {
        #[default] None = 0 => "",
        Pp = 1 => "pp",
        Ps = 2 => "ps",
        Sp = 3 => "sp",
        Ss = 4 => "ss",
        S = 5 => "s",
        P = 6 => "p",
        PpSat = 7 => "pp_sat",
        PsSat = 8 => "ps_sat",
        SpSat = 9 => "sp_sat",
        SsSat = 10 => "ss_sat",
        SSat = 11 => "s_sat",
        PSat = 12 => "p_sat",
    }
}

keywords! {
    /// The relation of a `cmp`. A final `u` is true for NaNs; a leading `s` signals on quiet ones.
    #[derive(Default)]
    Compare {
        #[default] Eq = 0 => "eq",
        Ne = 1 => "ne",
        Lt = 2 => "lt",
        Le = 3 => "le",
        Gt = 4 => "gt",
        Ge = 5 => "ge",
        Equ = 6 => "equ",
        Neu = 7 => "neu",
        Ltu = 8 => "ltu",
        Leu = 9 => "leu",
        Gtu = 10 => "gtu",
        Geu = 11 => "geu",
        Num = 12 => "num",
        Nan = 13 => "nan",
        Seq = 14 => "seq",
        Sne = 15 => "sne",
        Slt = 16 => "slt",
        Sle = 17 => "sle",
        Sgt = 18 => "sgt",
        Sge = 19 => "sge",
        Sgeu = 20 => "sgeu",
        Sequ = 21 => "sequ",
        Sneu = 22 => "sneu",
        Sltu = 23 => "sltu",
        Sleu = 24 => "sleu",
        Snum = 25 => "snum",
        Snan = 26 => "snan",
        Sgtu = 27 => "sgtu",
    }
}

keywords! {
    /// The operation of an atomic or signal instruction.
    #[derive(Default)]
    AtomicOperation {
        #[default] Add = 0 => "add",
        And = 1 => "and",
        Cas = 2 => "cas",
        Exch = 3 => "exch",
        Ld = 4 => "ld",
        Max = 5 => "max",
        Min = 6 => "min",
        Or = 7 => "or",
        St = 8 => "st",
        Sub = 9 => "sub",
        WrapDec = 10 => "wrapdec",
        WrapInc = 11 => "wrapinc",
        Xor = 12 => "xor",
        WaitEq = 13 => "wait_eq",
        WaitNe = 14 => "wait_ne",
        WaitLt = 15 => "wait_lt",
        WaitGte = 16 => "wait_gte",
        WaitTimeoutEq = 17 => "waittimeout_eq",
        WaitTimeoutNe = 18 => "waittimeout_ne",
        WaitTimeoutLt = 19 => "waittimeout_lt",
        WaitTimeoutGte = 20 => "waittimeout_gte",
    }
}

keywords! {
    /// How an access is ordered against others.
    #[derive(Default)]
    MemoryOrder {
        #[default] None = 0 => "",
        Relaxed = 1 => "rlx",
        Acquire = 2 => "scacq",
        Release = 3 => "screl",
        AcquireRelease = 4 => "scar",
    }
}

keywords! {
    /// The work-items that an ordering concerns.
    #[derive(Default)]
    MemoryScope {
        #[default] None = 0 => "",
        WorkItem = 1 => "wi",
        Wavefront = 2 => "wave",
        WorkGroup = 3 => "wg",
        Agent = 4 => "agent",
        System = 5 => "system",
    }
}

keywords! {
    /// A control directive.
    ControlKind {
        EnableBreakExceptions = 1 => "enablebreakexceptions",
        EnableDetectExceptions = 2 => "enabledetectexceptions",
        MaxDynamicGroupSize = 3 => "maxdynamicgroupsize",
        MaxFlatGridSize = 4 => "maxflatgridsize",
        MaxFlatWorkGroupSize = 5 => "maxflatworkgroupsize",
        RequiredDim = 6 => "requireddim",
        RequiredGridSize = 7 => "requiredgridsize",
        RequiredWorkGroupSize = 8 => "requiredworkgroupsize",
        RequireNoPartialWorkGroups = 9 => "requirenopartialworkgroups",
    }
}

/// How many consecutive work-items are promised to behave alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Width {
    /// The opcode has no width.
    #[default]
    None,
    /// `width(n)`, a power of two.
    Lanes(u32),
    /// `width(WAVESIZE)`
    WaveSize,
    /// `width(all)`: the whole work-group.
    All,
}

impl MachineModel {
    /// The size of an address in `segment`: 32 or 64.
    pub fn address_bits(self, segment: Segment) -> u32 {
        use Segment::{Flat, Global, Kernarg, Readonly};
        match (self, segment) {
            (Self::Large, Flat | Global | Readonly | Kernarg) => 64,
            _ => 32,
        }
    }
}

impl Rounding {
    /// `NearEven`, `Zero`, `Up` or `Down` for an integer mode; any other mode is unchanged.
    pub fn direction(self) -> Self {
        match self.integer_index() {
            Some(index) => [Self::NearEven, Self::Zero, Self::Up, Self::Down][index % 4],
            None => self,
        }
    }

    /// Whether this mode converts a float to an integer.
    pub fn is_integer(self) -> bool {
        self.integer_index().is_some()
    }

    /// Whether results out of range are clamped, and NaN gives zero.
    pub fn saturates(self) -> bool {
        self.integer_index().is_some_and(|index| index & 4 != 0)
    }

    /// Whether an inexact conversion to an integer raises the exception.
    pub fn is_signaling(self) -> bool {
        self.integer_index().is_some_and(|index| index & 8 != 0)
    }

    fn integer_index(self) -> Option<usize> {
        (self as usize).checked_sub(Self::IntegerNearEven as usize)
    }
}

impl Packing {
    /// Whether results are clamped to the range of the element type.
    pub fn saturates(self) -> bool {
        self.name().ends_with("_sat")
    }

    /// Whether only the lowest element of source 0 or 1 takes part.
    pub fn is_scalar(self, source: usize) -> bool {
        self.name().as_bytes().get(source) == Some(&b's')
    }
}
