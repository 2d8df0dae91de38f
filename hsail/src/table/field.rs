//! The fields of an instruction, and the BRIG formats that store them.

use crate::model::*;

/// A modifier or type of an instruction. The parser, printer, reader and writer all handle its
/// value by its code in BRIG.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Type,
    SourceType,
    CoordinateType,
    Segment,
    Ftz,
    Rounding,
    Packing,
    Compare,
    Operation,
    Order,
    Scope,
    Alignment,
    Width,
    Class,
    Const,
    NoNull,
    Geometry,
    ImageQuery,
    SamplerQuery,
}

const WAVE_SIZE_WIDTH: u16 = 33;
const ALL_WIDTH: u16 = 34;

/// BRIG stores a power of two as its logarithm plus one, and "none" as zero.
pub(crate) fn power_code(value: u32) -> u16 {
    value.checked_ilog2().map_or(0, |log| log as u16 + 1)
}

pub(crate) fn alignment_from_code(code: u16) -> Option<u32> {
    (1..=power_code(crate::limits::ALIGNMENT))
        .contains(&code)
        .then(|| 1 << (code - 1))
}

fn width_code(width: Width) -> u16 {
    match width {
        Width::None => 0,
        Width::Lanes(lanes) => power_code(lanes),
        Width::WaveSize => WAVE_SIZE_WIDTH,
        Width::All => ALL_WIDTH,
    }
}

fn width_from_code(code: u16) -> Option<Width> {
    Some(match code {
        0 => Width::None,
        1..WAVE_SIZE_WIDTH => Width::Lanes(1 << (code - 1)),
        WAVE_SIZE_WIDTH => Width::WaveSize,
        ALL_WIDTH => Width::All,
        _ => return None,
    })
}

/// Generates the accessors of [`Field`] from the places of keyword and flag fields.
macro_rules! accessors {
    (keywords { $($field:ident: $ty:ident at $($place:ident).+,)* }
     flags { $($flag:ident: $word:literal at $flag_place:ident,)* }) => {
        impl Field {
            pub(crate) fn code(self, instruction: &Instruction) -> u16 {
                match self {
                    $(Self::$field => instruction.$($place).+.code(),)*
                    $(Self::$flag => instruction.$flag_place.into(),)*
                    Self::Alignment => power_code(instruction.alignment),
                    Self::Width => width_code(instruction.width),
                    Self::Class => instruction.equivalence_class.into(),
                }
            }

            /// Fails if no value has this code.
            pub(crate) fn set(self, instruction: &mut Instruction, code: u16) -> Option<()> {
                match self {
                    $(Self::$field => instruction.$($place).+ = $ty::from_code(code)?,)*
                    $(Self::$flag => instruction.$flag_place = (code < 2).then_some(code == 1)?,)*
                    Self::Alignment => instruction.alignment = alignment_from_code(code)?,
                    Self::Width => instruction.width = width_from_code(code)?,
                    Self::Class => instruction.equivalence_class = code.try_into().ok()?,
                }
                Some(())
            }

            /// The code of the value that `word` spells, unless the field takes an argument.
            pub(crate) fn code_of(self, word: &str) -> Option<u16> {
                match self {
                    $(Self::$field => $ty::from_name(word).map($ty::code),)*
                    $(Self::$flag => (word == $word).then_some(1),)*
                    Self::Alignment | Self::Width | Self::Class => None,
                }
            }

            /// The spelling of the value, without any argument.
            pub(crate) fn word(self, instruction: &Instruction) -> &'static str {
                match self {
                    $(Self::$field => instruction.$($place).+.name(),)*
                    $(Self::$flag => $word,)*
                    Self::Alignment => "align",
                    Self::Width => "width",
                    Self::Class => "equiv",
                }
            }
        }
    };
}

accessors! {
    keywords {
        Type: Type at ty,
        SourceType: Type at source_type,
        CoordinateType: Type at image.coordinate_type,
        Segment: Segment at segment,
        Rounding: Rounding at rounding,
        Packing: Packing at packing,
        Compare: Compare at compare,
        Operation: AtomicOperation at operation,
        Order: MemoryOrder at order,
        Scope: MemoryScope at scope,
        Geometry: Geometry at image.geometry,
        ImageQuery: ImageQuery at image.image_query,
        SamplerQuery: SamplerQuery at image.sampler_query,
    }
    flags {
        Ftz: "ftz" at ftz,
        Const: "const" at is_const,
        NoNull: "nonull" at no_null,
    }
}

impl Field {
    /// What messages call the field.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::SourceType => "source type",
            Self::CoordinateType => "coordinate type",
            Self::Segment => "segment",
            Self::Ftz => "ftz",
            Self::Rounding => "rounding mode",
            Self::Packing => "packing",
            Self::Compare => "comparison",
            Self::Operation => "operation",
            Self::Order => "memory order",
            Self::Scope => "memory scope",
            Self::Alignment => "alignment",
            Self::Width => "width",
            Self::Class => "equivalence class",
            Self::Const => "const",
            Self::NoNull => "nonull",
            Self::Geometry => "geometry",
            Self::ImageQuery | Self::SamplerQuery => "property",
        }
    }

    pub(crate) fn is_type(self) -> bool {
        matches!(self, Self::Type | Self::SourceType | Self::CoordinateType)
    }

    /// Whether a mnemonic that can have this field must have it.
    pub(crate) fn is_required(self) -> bool {
        use Field::*;
        self.is_type()
            || matches!(
                self,
                Compare | Operation | Order | Scope | Geometry | ImageQuery | SamplerQuery
            )
    }

    /// The code of the value that holds when the mnemonic names none.
    pub(crate) fn implied(self, instruction: &Instruction) -> u16 {
        let form = super::form(instruction.opcode);
        match self {
            Self::Segment if form.mnemonic.contains(&self) => Segment::Flat.code(),
            Self::Segment => form.segments[0].code(),
            Self::Alignment => power_code(1),
            Self::Width => width_code(form.width),
            Self::Rounding => super::implied_rounding(instruction).code(),
            _ => 0,
        }
    }
}

/// The layout of an instruction in BRIG, numbered as its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Addr = 0x2000,
    Atomic,
    Basic,
    Br,
    Cmp,
    Cvt,
    Image,
    Lane,
    Mem,
    MemFence,
    Mod,
    QueryImage,
    QuerySampler,
    Queue,
    Seg,
    SegCvt,
    Signal,
    SourceType,
}

impl Format {
    /// What follows the opcode, type and operands: two bytes for a type, one for anything else.
    pub(crate) fn fields(self) -> &'static [Field] {
        use Field::*;
        match self {
            Self::Addr | Self::Seg => &[Segment],
            Self::Atomic => &[Segment, Order, Scope, Operation, Class],
            Self::Basic => &[],
            Self::Br => &[Width],
            Self::Cmp => &[SourceType, Ftz, Compare, Packing],
            Self::Cvt => &[SourceType, Ftz, Rounding],
            Self::Image => &[SourceType, CoordinateType, Geometry, Class],
            Self::Lane => &[SourceType, Width],
            Self::Mem => &[Segment, Alignment, Class, Width, Const],
            // The scopes of the global and group segments, which must agree.
            Self::MemFence => &[Order, Scope, Scope],
            Self::Mod => &[Ftz, Rounding, Packing],
            Self::QueryImage => &[SourceType, Geometry, ImageQuery],
            Self::QuerySampler => &[SamplerQuery],
            Self::Queue => &[Segment, Order],
            Self::SegCvt => &[SourceType, Segment, NoNull],
            Self::Signal => &[SourceType, Order, Operation],
            Self::SourceType => &[SourceType],
        }
    }
}
