//! The images that initialize a code object's variables.

use axi::{Allocation, Permissions};
use hsail::{ChannelOrder, ChannelType, Geometry};
use nyuzi_isa::code_object::InitialImage;

use super::{Access, Format, Handle, Layout};
use crate::error::{Error, Result};
use crate::memory::Memory;

/// Makes a zeroed image, and puts its handle into the variable. The result keeps the image alive.
pub(crate) fn create_initial(
    memory: &Memory,
    image: &InitialImage,
    variable: &Allocation,
) -> Result<(Handle, Allocation)> {
    let damaged = || Error::InvalidCodeObject(format!("it has the impossible image {image:?}"));
    let access = match image.type_name.as_str() {
        "roimg" => Access::Read,
        "woimg" => Access::Write,
        "rwimg" => Access::ReadWrite,
        _ => return Err(damaged()),
    };
    let geometry = Geometry::from_name(&image.geometry).ok_or_else(damaged)?;
    let order = ChannelOrder::from_name(&image.channel_order).ok_or_else(damaged)?;
    let channel_type = ChannelType::from_name(&image.channel_type).ok_or_else(damaged)?;
    if image.offset.saturating_add(size_of::<u64>() as u64) > variable.bytes() as u64 {
        return Err(damaged());
    }
    let size = Vec::from_iter(image.size.iter().map(|&side| side as usize));
    let layout = Layout::new(geometry, &size, Format::new(order, channel_type)?)?;
    let data = memory.allocate(layout.bytes(), Permissions::READ_WRITE)?;
    let handle = Handle::new(memory, layout, data.host_address(), access)?;
    variable.write(image.offset as usize, &handle.value().to_le_bytes());
    Ok((handle, data))
}
