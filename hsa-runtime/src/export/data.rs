//! The variables, the arguments and what they point to.

use std::ops::Range;
use std::sync::Arc;

use axi::Allocation;
use finalizer::image_table::Descriptor;
use nyuzi_isa::convention::VariableSlot;

use super::ExportedBuffer;
use super::memory::Memory;
use super::placed::Placed;
use crate::code::is_printf_buffer;
use crate::dispatch::Launch;
use crate::error::{Error, Result};
use crate::memory::SRGB;

pub(super) struct Data {
    pub(super) buffers: Vec<ExportedBuffer>,
    pub(super) printf_buffer: Option<u32>,
    /// The address of the word for the kernel's cycles.
    pub(super) cycles: u32,
    /// What must be in memory at the end, and not just in the L2 cache.
    pub(super) results: Range<u32>,
}

pub(super) fn place(memory: &mut Memory, kernel: &Placed, launch: &Launch<'_>) -> Result<Data> {
    let resources = &launch.resources;
    if !resources.signals.is_empty() {
        let problem = "an argument is a signal, and a stock Nyuzi has no signals";
        return Err(Error::Export(problem.into()));
    }
    let printf_buffer = place_variables(memory, kernel)?;
    let bytes = resources.kernel.kernarg_bytes() as usize;
    resources
        .kernarg
        .read(memory.bytes_at(kernel.kernarg, bytes));
    let mut images = ImageTable::new(memory, kernel, resources.images.len())?;
    let mut handles = resources.images.iter();

    let cycles = memory.zeros("the count of cycles", 4, 1)?;
    let mut placed: Vec<(&Arc<Allocation>, u32)> = Vec::new();
    let mut buffers = Vec::new();
    for (index, allocation) in &resources.buffers {
        let parameter = &resources.kernel.parameters()[*index];
        let earlier = placed.iter().find(|it| Arc::ptr_eq(it.0, allocation));
        let address = match earlier {
            Some(&(_, address)) => address,
            None => copy(memory, parameter.name(), allocation)?,
        };
        placed.push((allocation, address));
        buffers.push(ExportedBuffer {
            name: parameter.name().into(),
            address,
            bytes: allocation.bytes() as u32,
        });

        // Only the low word of an address or of an image's handle changes.
        let argument = kernel.kernarg + parameter.offset() as u32;
        let old: u32 = bytemuck::pod_read_unaligned(memory.bytes_at(argument, 4));
        let moved = |low: u32, base: u64| address + low.wrapping_sub(base as u32);
        if parameter.type_name().ends_with("img")
            && let Some(handle) = handles.next()
        {
            let descriptor = handle.descriptor();
            let pixels = moved(descriptor.host_address[0], allocation.host_address());
            let index = images.add(memory, descriptor, pixels);
            memory.write_words(argument, &[index]);
        } else if kernel.metadata.large_model {
            memory.write_words(argument, &[moved(old, allocation.host_address()), 0]);
        } else {
            memory.write_words(argument, &[moved(old, allocation.device_address().into())]);
        }
    }
    Ok(Data {
        buffers,
        printf_buffer,
        cycles,
        results: cycles..memory.end(),
    })
}

fn copy(memory: &mut Memory, name: &str, allocation: &Allocation) -> Result<u32> {
    let bytes = allocation.bytes();
    let address = memory.zeros(&format!("the buffer for {name}"), bytes as u64, 1)?;
    allocation.read(0, memory.bytes_at(address, bytes));
    Ok(address)
}

/// Gives the address of the buffer of `printf`, which all modules share.
pub(super) fn place_variables(memory: &mut Memory, code: &Placed) -> Result<Option<u32>> {
    let mut printf_buffer = None;
    for variable in &code.metadata.variables {
        let name = &variable.symbol.name;
        if !variable.is_definition {
            return Err(Error::Export(format!("{name} is left to a host to define")));
        }
        if !variable.images.is_empty() {
            return Err(Error::Export(format!(
                "{name} begins with images, which a loader makes"
            )));
        }
        let address = match printf_buffer.filter(|_| is_printf_buffer(variable)) {
            Some(address) => address,
            None => memory.zeros(name, variable.bytes, variable.alignment)?,
        };
        memory.write(address, &variable.initializer);
        if is_printf_buffer(variable) {
            printf_buffer = Some(address);
        }
        let slot = VariableSlot {
            host_address: address.into(),
            device_address: address,
            reserved: 0,
        };
        memory.write(
            code.address + variable.slot_offset,
            bytemuck::bytes_of(&slot),
        );
    }
    Ok(printf_buffer)
}

/// The descriptors of just the images among the arguments.
struct ImageTable {
    address: u32,
    srgb_tables: u32,
    count: u32,
}

impl ImageTable {
    fn new(memory: &mut Memory, code: &Placed, capacity: usize) -> Result<Self> {
        let bytes = (capacity * size_of::<Descriptor>()) as u64;
        let address = memory.zeros("the table of images", bytes, 1)?;
        let mut srgb_tables = 0;
        if let Some(slot) = code.metadata.image_table_slot {
            memory.write_words(code.address + slot, &[address]);
            srgb_tables = memory.put("the sRGB tables", bytemuck::bytes_of(&*SRGB))?;
        }
        Ok(Self {
            address,
            srgb_tables,
            count: 0,
        })
    }

    /// Gives the descriptor's index.
    fn add(&mut self, memory: &mut Memory, descriptor: Descriptor, pixels: u32) -> u32 {
        let moved = Descriptor {
            device_address: pixels,
            host_address: [pixels, 0],
            srgb_tables: self.srgb_tables,
            ..descriptor
        };
        let index = self.count;
        let place = self.address + index * size_of::<Descriptor>() as u32;
        memory.write(place, bytemuck::bytes_of(&moved));
        self.count += 1;
        index
    }
}
