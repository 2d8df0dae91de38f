//! Checks every offset and size of a code object once, so that a loader may trust them.

use std::ops::Range;

use super::{CodeObject, Kernel, Variable};
use crate::FormatError;
use crate::convention::{FaultSite, KernelDescriptor, SEGMENT_ALIGNMENT, VariableSlot};
use crate::error::ensure_intact;

impl CodeObject {
    /// Checks that the metadata describes the image.
    ///
    /// Descriptors, fault sites and variable slots lie aligned before the code; entries lie inside
    /// it; arguments and initializers fit their owners; alignments are powers of two up to
    /// [`SEGMENT_ALIGNMENT`].
    pub fn validate(&self) -> Result<(), FormatError> {
        let metadata = &self.metadata;
        ensure_intact!(
            u32::try_from(self.image.len()).is_ok()
                && self.holds_code(metadata.code_offset..self.image.len() as u32),
            "its code does not lie in whole words inside its image"
        );
        let labels = metadata.labels.iter().map(|label| label.0);
        let mut offsets = labels.chain(metadata.lines.iter().map(|line| line.0));
        ensure_intact!(
            offsets.all(|offset| offset as usize <= self.image.len()),
            "a label or a line lies outside its image"
        );
        ensure_intact!(metadata.source_map.is_intact(), "its source map is damaged");
        ensure_intact!(
            (metadata.image_table_slot).is_none_or(|slot| self.records::<u32>(slot, 1).is_some()),
            "the slot for the table of images lies outside its constants"
        );
        for kernel in &metadata.kernels {
            self.validate_kernel(kernel)?;
        }
        let mut variables = metadata.variables.iter();
        variables.try_for_each(|variable| self.validate_variable(variable))
    }

    /// A kernel's descriptor, if the image has one where the metadata says.
    pub fn descriptor(&self, kernel: &Kernel) -> Option<KernelDescriptor> {
        let bytes = self.records::<KernelDescriptor>(kernel.descriptor_offset, 1)?;
        Some(bytemuck::pod_read_unaligned(bytes))
    }

    /// The bytes of `count` records, if they lie aligned before the code.
    fn records<T>(&self, offset: u32, count: u32) -> Option<&[u8]> {
        let constants = self.image.get(..self.metadata.code_offset as usize)?;
        let bytes = size_of::<T>().checked_mul(count as usize)?;
        let records = constants.get(offset as usize..)?.get(..bytes)?;
        let is_aligned = (offset as usize).is_multiple_of(align_of::<T>());
        is_aligned.then_some(records)
    }

    fn holds_code(&self, Range { start, end }: Range<u32>) -> bool {
        let bounds = [self.metadata.code_offset, start, end];
        bounds.is_sorted() && end as usize <= self.image.len() && (start | end).is_multiple_of(4)
    }

    fn validate_kernel(&self, kernel: &Kernel) -> Result<(), FormatError> {
        let name = kernel.symbol.name.escape_debug();
        let descriptor = self.descriptor(kernel).unwrap_or_default();
        ensure_intact!(
            descriptor.magic == KernelDescriptor::MAGIC
                && descriptor.offset == kernel.descriptor_offset,
            "kernel {name} has no descriptor"
        );
        ensure_intact!(
            (descriptor.group_bytes, descriptor.private_bytes)
                == (kernel.group_bytes, kernel.private_bytes)
                && descriptor.kernarg_bytes <= kernel.kernarg_bytes
                && kernel.kernarg_bytes - descriptor.kernarg_bytes < 16,
            "the sizes of kernel {name} differ from those in its descriptor"
        );
        let is_entry = |&entry: &u32| self.holds_code(entry..entry.saturating_add(4));
        ensure_intact!(
            self.holds_code(kernel.code.clone()) && descriptor.entries.iter().all(is_entry),
            "kernel {name} lies outside the code"
        );
        if descriptor.flags & KernelDescriptor::HAS_SECOND != 0 {
            let both = self.records::<KernelDescriptor>(kernel.descriptor_offset, 2);
            let both = both.map(bytemuck::pod_read_unaligned::<[KernelDescriptor; 2]>);
            ensure_intact!(
                both.is_some_and(|[_, second]| second.entries.iter().all(is_entry)),
                "the second descriptor of kernel {name} is damaged"
            );
        }
        let sites = self.records::<FaultSite>(descriptor.sites_offset, descriptor.site_count);
        ensure_intact!(
            sites.is_some(),
            "the fault sites of kernel {name} lie outside the image"
        );
        ensure_intact!(
            is_alignment(kernel.kernarg_alignment),
            "the arguments of kernel {name} have an impossible alignment"
        );
        for argument in &kernel.arguments {
            let end = argument.offset.checked_add(argument.bytes);
            ensure_intact!(
                end.is_some_and(|end| end <= kernel.kernarg_bytes),
                "argument {} lies outside those of kernel {name}",
                argument.name.escape_debug()
            );
        }
        Ok(())
    }

    fn validate_variable(&self, variable: &Variable) -> Result<(), FormatError> {
        let name = variable.symbol.name.escape_debug();
        let slot = self.records::<VariableSlot>(variable.slot_offset, 1);
        ensure_intact!(slot.is_some(), "variable {name} has no slot in the image");
        ensure_intact!(
            variable.initializer.len() as u64 <= variable.bytes,
            "variable {name} is smaller than its initializer"
        );
        ensure_intact!(
            is_alignment(variable.alignment),
            "variable {name} has an impossible alignment"
        );
        Ok(())
    }
}

fn is_alignment(bytes: u32) -> bool {
    bytes.is_power_of_two() && bytes <= SEGMENT_ALIGNMENT
}
