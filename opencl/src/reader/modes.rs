//! Capabilities and execution modes. Each is honoured, or refused by its name.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode};

use super::{Id, Module};
use crate::error::Result;

pub(super) fn check_capability(code: u32) -> Result {
    use Capability::*;
    match Capability::from_u32(code) {
        Some(
            Addresses
            | Linkage
            | Kernel
            | Vector16
            | Float16Buffer
            | Float16
            | Float64
            | Int8
            | Int16
            | Int64
            | Int64Atomics
            | ArbitraryPrecisionIntegersALTERA
            | LongCompositesINTEL
            | BitInstructions
            | DenormPreserve
            | SignedZeroInfNanPreserve
            | RoundingModeRTE,
        ) => Ok(()),
        // These only allow hints.
        Some(
            ExpectAssumeKHR
            | OptNoneEXT
            | UnstructuredLoopControlsINTEL
            | FPFastMathModeINTEL
            | DebugInfoModuleINTEL,
        ) => Ok(()),
        // These only allow instructions, types and variables. What is not supported of them is
        // refused where a kernel uses it, which tells the user more.
        Some(
            Groups | GenericPointer | ImageBasic | ImageReadWrite | ImageMipmap | LiteralSampler
            | Sampled1D | Image1D | SampledBuffer | ImageBuffer,
        ) => Ok(()),
        Some(other) => Err(unsupported!("the capability {other:?}")),
        None => Err(unsupported!("the capability numbered {code}")),
    }
}

impl Module<'_> {
    pub(super) fn read_execution_modes(&mut self) -> Result {
        use ExecutionMode::*;
        for instruction in std::mem::take(&mut self.execution_modes) {
            let [function, code] = instruction.take()?;
            let size = match ExecutionMode::from_u32(code) {
                Some(LocalSize) => {
                    let [_, _, size @ ..] = instruction.take::<5>()?;
                    size
                }
                Some(LocalSizeId) => self.group_size(instruction.from(2))?,
                Some(LocalSizeHint | LocalSizeHintId | VecTypeHint) => continue,
                // Arithmetic is always like this.
                Some(
                    ContractionOff | DenormPreserve | SignedZeroInfNanPreserve | RoundingModeRTE,
                ) => continue,
                Some(other) => return Err(unsupported!("the execution mode {other:?}")),
                None => return Err(unsupported!("the execution mode numbered {code}")),
            };
            self.group_sizes.insert(function, size);
        }
        // A constant that is declared to be the size overrides every kernel's own.
        let is_size =
            |id| self.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
        let mut globals = self.globals.iter();
        if let Some((_, constant)) =
            globals.find(|(id, it)| it.op != spirv::Op::Variable && is_size(**id))
        {
            let size = self.group_size(constant.from(2))?;
            self.group_sizes = self.kernels.iter().map(|&(_, id)| (id, size)).collect();
        }
        Ok(())
    }

    fn group_size(&self, constants: &[Id]) -> Result<[u32; 3]> {
        let side = |id| {
            let side = self.number(id)?;
            u32::try_from(side).map_err(|_| unsupported!("a work-group with a side of {side}"))
        };
        match *constants {
            [x, y, z] => Ok([side(x)?, side(y)?, side(z)?]),
            _ => Err(invalid!(
                "the size of a work-group must have three constants"
            )),
        }
    }
}
