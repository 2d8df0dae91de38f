//! Which images there can be, and making them. The opaque layout is the linear one without gaps.

use hsa_runtime::Error;
use hsa_runtime::image::{Access, ChannelOrder, ChannelType, Format, Geometry, Layout};

use super::{is_supported, require_support};
use crate::ffi::{Handle, In, Memory, Out, from_code};
use crate::objects::image::{Image, explain};
use crate::status::{Result, Status};
use crate::system::{System, call};

/// `HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR`.
const LINEAR: u32 = 1;

/// `hsa_ext_image_format_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct RawFormat {
    channel_type: u32,
    channel_order: u32,
}

/// `hsa_ext_image_descriptor_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor {
    geometry: u32,
    /// Width, height and depth.
    sides: [usize; 3],
    layers: usize,
    format: RawFormat,
}

/// `hsa_ext_image_data_info_t`.
#[repr(C)]
struct DataInfo {
    bytes: usize,
    alignment: usize,
}

/// Those of version 1.0, and then those with a layout.
pub(super) fn functions() -> [*const (); 7] {
    [
        hsa_ext_image_get_capability::hsa_ext_image_get_capability as _,
        hsa_ext_image_data_get_info::hsa_ext_image_data_get_info as _,
        hsa_ext_image_create::hsa_ext_image_create as _,
        hsa_ext_image_destroy::hsa_ext_image_destroy as _,
        hsa_ext_image_get_capability_with_layout::hsa_ext_image_get_capability_with_layout as _,
        hsa_ext_image_data_get_info_with_layout::hsa_ext_image_data_get_info_with_layout as _,
        hsa_ext_image_create_with_layout::hsa_ext_image_create_with_layout as _,
    ]
}

impl RawFormat {
    fn supported(self) -> Option<Format> {
        let order = from_code(self.channel_order, ChannelOrder::from_code).ok()?;
        let channel_type = from_code(self.channel_type, ChannelType::from_code).ok()?;
        Format::new(order, channel_type).ok()
    }
}

impl Descriptor {
    /// Programs give 0 or 1 for what the geometry lacks, so that is ignored.
    fn layout(self, [row_pitch, slice_pitch]: [usize; 2]) -> Result<Layout> {
        let geometry = from_code(self.geometry, Geometry::from_code)?;
        let format = self.format.supported();
        let format = format.ok_or(Status::IMAGE_FORMAT_UNSUPPORTED)?;
        let mut size = self.sides[..geometry.dimensions()].to_vec();
        size.resize(geometry.coordinates(), self.layers);
        let layout = Layout::new(geometry, &size, format);
        (layout.and_then(|it| it.with_pitches(row_pitch, slice_pitch))).map_err(explain)
    }
}

/// From `hsa_access_permission_t`.
fn access(permission: u32) -> Result<Access> {
    match permission {
        1 => Ok(Access::Read),
        2 => Ok(Access::Write),
        3 => Ok(Access::ReadWrite),
        _ => Err(Status::INVALID_ARGUMENT),
    }
}

fn checked_layout(
    system: &System,
    agent: Handle,
    descriptor: &In<Descriptor>,
    data_layout: u32,
    pitches: [usize; 2],
) -> Result<Layout> {
    let has_images = is_supported(system, agent)?;
    let descriptor = descriptor.value()?;
    Status::INVALID_ARGUMENT.unless(data_layout == LINEAR)?;
    Status::IMAGE_FORMAT_UNSUPPORTED.unless(has_images)?;
    descriptor.layout(pitches)
}

export!(
    fn hsa_ext_image_get_capability(
        agent: Handle,
        geometry: u32,
        format: In<RawFormat>,
        mask: Out<u32>,
    ) -> Status {
        hsa_ext_image_get_capability_with_layout(agent, geometry, format, LINEAR, mask)
    }

    fn hsa_ext_image_get_capability_with_layout(
        agent: Handle,
        geometry: u32,
        format: In<RawFormat>,
        data_layout: u32,
        mask: Out<u32>,
    ) -> Status {
        /// Read-only, write-only and read-write, all with one layout.
        const CAPABILITIES: u32 = 0x1 | 0x2 | 0x4 | 0x10;
        call(|system| {
            let has_images = is_supported(system, agent)?;
            let geometry = from_code(geometry, Geometry::from_code)?;
            Status::INVALID_ARGUMENT.unless(data_layout == LINEAR)?;
            let suits = (format.value()?.supported()).is_some_and(|it| it.suits(geometry));
            mask.put(if has_images && suits { CAPABILITIES } else { 0 })
        })
    }

    fn hsa_ext_image_data_get_info(
        agent: Handle,
        descriptor: In<Descriptor>,
        permission: u32,
        info: Out<DataInfo>,
    ) -> Status {
        hsa_ext_image_data_get_info_with_layout(agent, descriptor, permission, LINEAR, 0, 0, info)
    }

    fn hsa_ext_image_data_get_info_with_layout(
        agent: Handle,
        descriptor: In<Descriptor>,
        permission: u32,
        data_layout: u32,
        row_pitch: usize,
        slice_pitch: usize,
        info: Out<DataInfo>,
    ) -> Status {
        call(|system| {
            let pitches = [row_pitch, slice_pitch];
            let layout = checked_layout(system, agent, &descriptor, data_layout, pitches)?;
            access(permission)?;
            info.put(DataInfo {
                bytes: layout.bytes(),
                alignment: layout.format().alignment(),
            })
        })
    }

    fn hsa_ext_image_create(
        agent: Handle,
        descriptor: In<Descriptor>,
        data: Memory,
        permission: u32,
        image: Out<Handle>,
    ) -> Status {
        hsa_ext_image_create_with_layout(agent, descriptor, data, permission, LINEAR, 0, 0, image)
    }

    fn hsa_ext_image_create_with_layout(
        agent: Handle,
        descriptor: In<Descriptor>,
        data: Memory,
        permission: u32,
        data_layout: u32,
        row_pitch: usize,
        slice_pitch: usize,
        image: Out<Handle>,
    ) -> Status {
        call(|system| {
            let pitches = [row_pitch, slice_pitch];
            let layout = checked_layout(system, agent, &descriptor, data_layout, pitches)?;
            image.check()?;
            let handle = (system.runtime).image_at(data.address()?, layout, access(permission)?);
            let handle = handle.map_err(|error| match error {
                Error::Image(error) => explain(error),
                _ => Status::OUT_OF_RESOURCES.because(error),
            })?;
            image.put(system.images.add_as(handle.value(), Image { handle, data }))
        })
    }

    fn hsa_ext_image_destroy(agent: Handle, image: Handle) -> Status {
        call(|system| {
            require_support(system, agent)?;
            system.images.remove(image)
        })
    }
);
