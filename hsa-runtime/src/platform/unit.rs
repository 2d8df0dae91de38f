//! Custom instructions: the units that a platform adds to each of its cores.

use nyuzi_isa::{CustomOpcode, Pipe};
use nyuzi_sim::custom::LaneFunction;
use serde::{Deserialize, Serialize};

use super::{Platform, price};

/// A unit in each Nyuzi core, which runs one custom instruction in all lanes.
///
/// ```
/// use hsa_runtime::platform::{Platform, Unit};
///
/// let mut unit = Unit::new("hamming", 0x32, 2, |a, b, _| (a ^ b).count_ones());
/// unit.latency = 6;
/// unit.luts = 1100;
/// let mut platform = Platform::default().with_overrides(["units=fma"])?;
/// platform.units.push(unit);
/// platform.validate()?;
/// # Ok::<(), hsa_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Described")]
#[non_exhaustive]
pub struct Unit {
    /// The instruction's mnemonic, and the name by which kernels call it.
    pub name: String,
    /// Its number in the encoding: 0x26 to 0x29, 0x2b, 0x32 to 0x3d or 0x3f, unless it is built in.
    pub opcode: u8,
    /// From 1 to 3 words.
    pub operands: u8,
    /// Cycles from its start until an instruction that needs its result can issue. The integer pipe
    /// has the least, 5, and the float pipe has 9.
    pub latency: u32,
    /// Cycles from one start to the next: 1 if it is fully pipelined.
    pub interval: u32,
    /// The look-up tables that it adds to a core. With 0, it has no price.
    pub luts: u32,
    /// The flip-flops that it adds.
    pub flip_flops: u32,
    /// The block RAMs of 36 Kibit.
    pub block_rams: u32,
    /// The multiplier slices.
    pub dsps: u32,
    #[serde(skip_serializing)]
    pub(super) function: Option<LaneFunction>,
}

impl Unit {
    /// A unit with the timing of the float pipe, and no price.
    ///
    /// `function` gives the result in one lane. It also gets arbitrary words, for operands that the
    /// unit lacks and in lanes that are not active, so it must not panic for any.
    pub fn new(name: &str, opcode: u8, operands: u8, function: fn(u32, u32, u32) -> u32) -> Self {
        let mut unit = Self::plain(CustomOpcode::new(name, opcode, operands));
        unit.set_function(function);
        unit
    }

    /// Gives a unit from a platform's file its meaning, as for [`Self::new`].
    pub fn set_function(&mut self, function: fn(u32, u32, u32) -> u32) {
        self.function = Some(LaneFunction(function));
    }

    fn plain(opcode: CustomOpcode) -> Self {
        Self {
            name: opcode.name,
            opcode: opcode.code,
            operands: opcode.operands,
            latency: Pipe::Float.latency(),
            interval: 1,
            luts: 0,
            flip_flops: 0,
            block_rams: 0,
            dsps: 0,
            function: None,
        }
    }

    pub(super) fn built_in(name: &str) -> Result<Self, String> {
        let found = CustomOpcode::built_in()
            .into_iter()
            .find(|it| it.name == name);
        let opcode = found
            .ok_or_else(|| format!("the built-in units are fma, div and sqrt, and not `{name}`"))?;
        // These two load their operands in one cycle, and then make two bits in each.
        let (latency, interval) = match opcode.code {
            CustomOpcode::DIV | CustomOpcode::SQRT => (20, 14),
            _ => (Pipe::Float.latency(), 1),
        };
        let size = price::of_built_in_unit(opcode.code);
        Ok(Self {
            latency,
            interval,
            luts: size.luts as u32,
            flip_flops: size.flip_flops as u32,
            dsps: size.dsps as u32,
            ..Self::plain(opcode)
        })
    }

    fn custom_opcode(&self) -> CustomOpcode {
        CustomOpcode::new(&self.name, self.opcode, self.operands)
    }

    /// The finalizer relies on what the built-in ones do, so that cannot be changed.
    fn meaning(&self) -> Option<LaneFunction> {
        LaneFunction::built_in(self.opcode).or(self.function)
    }
}

/// A unit as a file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Described {
    name: String,
    opcode: Option<u8>,
    operands: Option<u8>,
    latency: Option<u32>,
    interval: Option<u32>,
    luts: Option<u32>,
    flip_flops: Option<u32>,
    block_rams: Option<u32>,
    dsps: Option<u32>,
}

impl TryFrom<Described> for Unit {
    type Error = String;

    fn try_from(given: Described) -> Result<Self, String> {
        let usual = match (Self::built_in(&given.name), given.opcode, given.operands) {
            (Ok(built_in), ..) => built_in,
            (_, Some(code), Some(operands)) => {
                Self::plain(CustomOpcode::new(&given.name, code, operands))
            }
            (Err(problem), ..) => {
                return Err(format!("{problem}; any other needs an opcode and operands"));
            }
        };
        Ok(Self {
            opcode: given.opcode.unwrap_or(usual.opcode),
            operands: given.operands.unwrap_or(usual.operands),
            latency: given.latency.unwrap_or(usual.latency),
            interval: given.interval.unwrap_or(usual.interval),
            luts: given.luts.unwrap_or(usual.luts),
            flip_flops: given.flip_flops.unwrap_or(usual.flip_flops),
            block_rams: given.block_rams.unwrap_or(usual.block_rams),
            dsps: given.dsps.unwrap_or(usual.dsps),
            ..usual
        })
    }
}

impl Platform {
    /// The instructions of its units, for the assembler and the disassembler.
    pub fn custom_opcodes(&self) -> Vec<CustomOpcode> {
        self.units.iter().map(Unit::custom_opcode).collect()
    }

    /// The setting that gives it just its units.
    pub(crate) fn units_setting(&self) -> String {
        let names = Vec::from_iter(self.units.iter().map(|it| it.name.as_str()));
        format!("units={}", names.join("+"))
    }

    /// Keeps or adds the units in a list such as `fma+div`, and drops all others.
    pub(super) fn choose_units(&mut self, list: &str) -> Result<(), String> {
        let names = list
            .split('+')
            .map(str::trim)
            .filter(|name| !["", "none"].contains(name));
        let unit = |name: &str| match self.units.iter().find(|it| it.name == name) {
            Some(unit) => Ok(unit.clone()),
            None => Unit::built_in(name),
        };
        self.units = names.map(unit).collect::<Result<_, _>>()?;
        Ok(())
    }

    pub(super) fn emulated_units(&self) -> Vec<nyuzi_sim::custom::Unit> {
        let emulated = |unit: &Unit| {
            Some(nyuzi_sim::custom::Unit {
                code: unit.opcode,
                latency: unit.latency,
                interval: unit.interval,
                function: unit.meaning()?,
            })
        };
        self.units.iter().filter_map(emulated).collect()
    }

    /// A file can describe any unit, but only a program can say what it computes.
    pub(crate) fn check_units_can_run(&self) -> Result<(), String> {
        match self.units.iter().find(|it| it.meaning().is_none()) {
            Some(Unit { name, .. }) => Err(format!(
                "the unit `{name}` is not built in, so a Rust program must give it a function"
            )),
            None => Ok(()),
        }
    }
}
