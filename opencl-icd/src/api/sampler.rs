//! Samplers.

use std::sync::Arc;

use crate::cl::*;
use crate::ffi::{In, Out, Properties, create, list, query, unknown_query, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Context, Sampler};
use crate::status::Status;

/// In the order of [`Sampler::modes`].
const MODES: [u32; 3] = [
    CL_SAMPLER_NORMALIZED_COORDS,
    CL_SAMPLER_ADDRESSING_MODE,
    CL_SAMPLER_FILTER_MODE,
];

pub(crate) extern "C" fn create_sampler(
    context: Handle,
    is_normalized: u32,
    addressing: u32,
    filter: u32,
    status: Out<Status>,
) -> Handle {
    create("clCreateSampler", status, || {
        let modes = [is_normalized, addressing, filter];
        let sampler = Sampler::new(context.get("context")?, modes, Properties::default())?;
        Ok(handles::retain(&Arc::new(sampler)))
    })
}

pub(crate) extern "C" fn create_sampler_with_properties(
    context: Handle,
    properties: In<u64>,
    status: Out<Status>,
) -> Handle {
    create("clCreateSamplerWithProperties", status, || {
        let context = context.get::<Context>("context")?;
        let properties = Properties::read(&properties, &MODES, CL_INVALID_VALUE)?;
        let mut modes = [1, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
        for (mode, name) in modes.iter_mut().zip(MODES) {
            let given = properties.get(name).unwrap_or((*mode).into());
            *mode = given.try_into().map_err(|_| {
                CL_INVALID_VALUE
                    .because(format_args!("the property {name:#x} cannot be {given:#x}"))
            })?;
        }
        let sampler = Sampler::new(context, modes, properties)?;
        Ok(handles::retain(&Arc::new(sampler)))
    })
}

pub(crate) extern "C" fn get_sampler_info(
    sampler: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetSamplerInfo", room, out, size, || {
        let sampler = sampler.get::<Sampler>("sampler")?;
        let mode = MODES.iter().position(|&it| it == name);
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => value(sampler.references()),
            CL_SAMPLER_CONTEXT => value(sampler.context.handle()),
            CL_SAMPLER_PROPERTIES => list(&sampler.properties.0),
            _ => value(sampler.modes[mode.ok_or_else(|| unknown_query(name))?]),
        })
    })
}
