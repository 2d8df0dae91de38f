//! Samplers. A handle holds all of one, so the library only keeps track of which are living.

use std::sync::atomic::{AtomicU32, Ordering};

use finalizer::image_table::MODE_BITS;
use hsa_runtime::image::{Addressing, Coordinates, Filter, Sampler};

use super::{is_supported, require_support};
use crate::ffi::{Handle, In, Out, from_code};
use crate::objects::image::explain;
use crate::status::Status;
use crate::system::call;

/// `hsa_ext_sampler_descriptor_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor {
    coordinates: u32,
    filter: u32,
    addressing: u32,
}

pub(super) fn functions() -> [*const (); 2] {
    [
        hsa_ext_sampler_create::hsa_ext_sampler_create as _,
        hsa_ext_sampler_destroy::hsa_ext_sampler_destroy as _,
    ]
}

export!(
    fn hsa_ext_sampler_create(
        agent: Handle,
        descriptor: In<Descriptor>,
        handle: Out<Handle>,
    ) -> Status {
        /// Tells equal samplers apart, in the bits of a handle that kernels ignore.
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        call(|system| {
            let has_images = is_supported(system, agent)?;
            let descriptor = descriptor.value()?;
            handle.check()?;
            let sampler = Sampler::new(
                from_code(descriptor.coordinates, Coordinates::from_code)?,
                from_code(descriptor.filter, Filter::from_code)?,
                from_code(descriptor.addressing, Addressing::from_code)?,
            );
            Status::SAMPLER_DESCRIPTOR_UNSUPPORTED.unless(has_images)?;
            let serial = SERIAL.fetch_add(1, Ordering::Relaxed) << MODE_BITS;
            let value = sampler.map_err(explain)?.handle() | u64::from(serial);
            handle.put(system.samplers.add_as(value, ()))
        })
    }

    fn hsa_ext_sampler_destroy(agent: Handle, sampler: Handle) -> Status {
        call(|system| {
            require_support(system, agent)?;
            system.samplers.remove(sampler)
        })
    }
);
