//! The instruction table. Encoder, decoder, assembler, printer and engines all read it.

/// The execution pipeline that an instruction goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pipe {
    /// One stage: integer arithmetic and branches.
    Integer,
    /// Two stages: memory, control registers and cache control.
    Memory,
    /// Five stages: floating point and integer multiplies.
    Float,
}

impl Pipe {
    /// Cycles from an instruction's issue until one that needs its result can issue.
    ///
    /// Nothing is forwarded, so that is the pipe's stages and four more: selection, operand fetch,
    /// writeback, and clearing the scoreboard.
    #[inline]
    pub const fn latency(self) -> u32 {
        match self {
            Self::Integer => 5,
            Self::Memory => 6,
            Self::Float => 9,
        }
    }
}

/// What an arithmetic instruction reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Reads `b` and writes a register as wide as its format.
    Unary,
    /// Reads `a` and `b` and writes a register as wide as `a`.
    Binary,
    /// Reads `a` and `b` and writes a scalar with one bit for each lane.
    Compare,
    /// Reads `a` and `b` and writes one lane's value to a scalar.
    Extract,
}

impl Kind {
    /// Whether the result is a scalar even if the operands are vectors.
    #[inline]
    pub const fn writes_scalar(self) -> bool {
        matches!(self, Self::Compare | Self::Extract)
    }
}

/// Work that is compiled once for each opcode, which it gets as a constant.
pub trait PerOpcode {
    /// What it gives.
    type Output;

    /// Does it for the opcode with this number.
    fn run<const CODE: u8>(self) -> Self::Output;
}

macro_rules! opcodes {
    ($($code:literal $name:ident $mnemonic:literal $kind:ident $pipe:ident $meaning:literal;)*) => {
        /// An arithmetic operation on `a` and `b`. The discriminant is its number in the encoding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Opcode {
            $(#[doc = $meaning] $name = $code,)*
        }

        impl Opcode {
            /// Every opcode.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The opcode with this number, if one is assigned.
            pub const fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// Its name in assembly.
            pub const fn mnemonic(self) -> &'static str {
                match self { $(Self::$name => $mnemonic,)* }
            }

            /// What it reads and writes.
            #[inline]
            pub const fn kind(self) -> Kind {
                match self { $(Self::$name => Kind::$kind,)* }
            }

            /// The pipeline that it goes through.
            pub const fn pipe(self) -> Pipe {
                match self { $(Self::$name => Pipe::$pipe,)* }
            }
        }

        /// Does the version of `work` that was compiled for `opcode`.
        #[inline(always)]
        pub fn specialise<W: PerOpcode>(opcode: Opcode, work: W) -> W::Output {
            match opcode { $(Opcode::$name => work.run::<$code>(),)* }
        }
    };
}

opcodes! {
    0x00 Or         "or"         Binary  Integer "`a | b`";
    0x01 And        "and"        Binary  Integer "`a & b`";
    0x03 Xor        "xor"        Binary  Integer "`a ^ b`";
    0x05 AddI       "add_i"      Binary  Integer "`a + b`, wrapping";
    0x06 SubI       "sub_i"      Binary  Integer "`a - b`, wrapping";
    0x07 MullI      "mull_i"     Binary  Float   "The low word of `a * b`";
    0x08 MulhU      "mulh_u"     Binary  Float   "The high word of `a * b`, unsigned";
    0x09 Ashr       "ashr"       Binary  Integer "`a >> (b & 31)`, signed";
    0x0a Shr        "shr"        Binary  Integer "`a >> (b & 31)`, unsigned";
    0x0b Shl        "shl"        Binary  Integer "`a << (b & 31)`";
    0x0c Clz        "clz"        Unary   Integer "The leading zeros of `b`";
    0x0d Shuffle    "shuffle"    Binary  Integer "Lane `i` is `a[b[i] & 15]`";
    0x0e Ctz        "ctz"        Unary   Integer "The trailing zeros of `b`";
    0x0f Move       "move"       Unary   Integer "`b`";
    0x10 CmpEqI     "cmpeq_i"    Compare Integer "`a == b`";
    0x11 CmpNeI     "cmpne_i"    Compare Integer "`a != b`";
    0x12 CmpGtI     "cmpgt_i"    Compare Integer "`a > b`, signed";
    0x13 CmpGeI     "cmpge_i"    Compare Integer "`a >= b`, signed";
    0x14 CmpLtI     "cmplt_i"    Compare Integer "`a < b`, signed";
    0x15 CmpLeI     "cmple_i"    Compare Integer "`a <= b`, signed";
    0x16 CmpGtU     "cmpgt_u"    Compare Integer "`a > b`, unsigned";
    0x17 CmpGeU     "cmpge_u"    Compare Integer "`a >= b`, unsigned";
    0x18 CmpLtU     "cmplt_u"    Compare Integer "`a < b`, unsigned";
    0x19 CmpLeU     "cmple_u"    Compare Integer "`a <= b`, unsigned";
    0x1a GetLane    "getlane"    Extract Integer "`a[b & 15]`; of a vector `b`, lane 15 counts";
    0x1b Ftoi       "ftoi"       Unary   Float   "The float `b`, truncated to an integer";
    0x1c Reciprocal "reciprocal" Unary   Integer "A 6-bit estimate of `1 / b`";
    0x1d Sext8      "sext_8"     Unary   Integer "The low byte of `b`, sign-extended";
    0x1e Sext16     "sext_16"    Unary   Integer "The low half of `b`, sign-extended";
    0x1f MulhI      "mulh_i"     Binary  Float   "The high word of `a * b`, signed";
    0x20 AddF       "add_f"      Binary  Float   "`a + b` of floats";
    0x21 SubF       "sub_f"      Binary  Float   "`a - b` of floats";
    0x22 MulF       "mul_f"      Binary  Float   "`a * b` of floats";
    0x2a Itof       "itof"       Unary   Float   "The signed integer `b` as a float";
    0x2c CmpGtF     "cmpgt_f"    Compare Float   "`a > b` of floats";
    0x2d CmpGeF     "cmpge_f"    Compare Float   "`a >= b` of floats";
    0x2e CmpLtF     "cmplt_f"    Compare Float   "`a < b` of floats";
    0x2f CmpLeF     "cmple_f"    Compare Float   "`a <= b` of floats";
    0x30 CmpEqF     "cmpeq_f"    Compare Float   "`a == b` of floats";
    0x31 CmpNeF     "cmpne_f"    Compare Float   "`a != b` of floats";
}

impl Opcode {
    /// Whether `b` may be a constant. The immediate format has five bits for the opcode.
    pub const fn takes_immediate(self) -> bool {
        (self as u8) < 0x20
    }

    /// Whether it traps on a processor built with [`Fpu::None`](crate::Fpu::None).
    pub const fn needs_fpu(self) -> bool {
        !self.takes_immediate() || matches!(self, Self::Ftoi | Self::Reciprocal)
    }
}

macro_rules! accesses {
    ($($name:ident $align:literal $load:literal $load_code:literal
       $store:literal $store_code:literal $meaning:literal;)*) => {
        /// What a load or store moves.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Access {
            $(#[doc = $meaning] $name,)*
        }

        impl Access {
            /// Every access.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The bytes moved at each address, of which the address must be a multiple.
            #[inline]
            pub const fn bytes(self) -> u32 {
                match self { $(Self::$name => $align,)* }
            }

            /// The mnemonic and the number of its unmasked load or store.
            pub(crate) const fn row(self, is_load: bool) -> (&'static str, u32) {
                match self {
                    $(Self::$name if is_load => ($load, $load_code),
                      Self::$name => ($store, $store_code),)*
                }
            }

            /// The access whose unmasked load has this number.
            pub(crate) const fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($load_code => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

accesses! {
    U8     1  "load_u8"   0  "store_8"    1  "A byte, zero-extended. Byte stores decode as this.";
    S8     1  "load_s8"   1  "store_8"    1  "A byte, sign-extended.";
    U16    2  "load_u16"  2  "store_16"   3  "A half, zero-extended. Half stores decode as this.";
    S16    2  "load_s16"  3  "store_16"   3  "A half, sign-extended.";
    Word   4  "load_32"   4  "store_32"   4  "A word.";
    Sync   4  "load_sync" 5  "store_sync" 5  "A word, with a reservation on its line.";
    Block  64 "load_v"    7  "store_v"    7  "A vector, at a scalar address.";
    Gather 4  "load_gath" 13 "store_scat" 13 "A word for each lane, at a vector of addresses.";
}

impl Access {
    /// Whether it moves a vector. Only these can be masked.
    pub const fn is_vector(self) -> bool {
        matches!(self, Self::Block | Self::Gather)
    }
}

macro_rules! cache_operations {
    ($($code:literal $name:ident $mnemonic:literal $operands:literal $privileged:literal
       $meaning:literal;)*) => {
        /// An operation on the caches or the TLBs. The discriminant is its number in the encoding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum CacheOperation {
            $(#[doc = $meaning] $name = $code,)*
        }

        impl CacheOperation {
            /// Every operation, in the order of their numbers.
            pub const ALL: [Self; 8] = [$(Self::$name),*];

            /// Its name in assembly.
            pub const fn mnemonic(self) -> &'static str {
                match self { $(Self::$name => $mnemonic,)* }
            }

            /// How many registers it reads: the address first, then the TLB entry.
            pub const fn operand_count(self) -> usize {
                match self { $(Self::$name => $operands,)* }
            }

            /// Whether it traps outside supervisor mode.
            pub const fn is_privileged(self) -> bool {
                match self { $(Self::$name => $privileged,)* }
            }
        }
    };
}

cache_operations! {
    0 DtlbInsert  "dtlbinsert"  2 true  "Adds an entry to the data TLB.";
    1 DInvalidate "dinvalidate" 1 true  "Drops a line from L2 and every L1D, even if it is dirty.";
    2 DFlush      "dflush"      1 false "Writes a dirty line to memory.";
    3 IInvalidate "iinvalidate" 1 false "Drops a set from every L1I.";
    4 Membar      "membar"      0 false "Waits for the thread's pending store or cache operation.";
    5 TlbInval    "tlbinval"    1 true  "Drops a page from both TLBs.";
    6 TlbInvalAll "tlbinvalall" 0 true  "Empties both TLBs.";
    7 ItlbInsert  "itlbinsert"  2 true  "Adds an entry to the instruction TLB.";
}
