//! What a memory object has besides if it is an image, and samplers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hsa_runtime::Error;
use hsa_runtime::image::{self, Access, ImageError, Layout};

use super::Context;
use crate::cl::*;
use crate::ffi::Properties;
use crate::handles::Identity;
use crate::memory::Span;
use crate::status::Result;

pub(crate) struct Image {
    handle: image::Handle,
    is_unused: AtomicBool,
}

pub(crate) struct Sampler {
    pub(super) identity: Identity,
    pub(crate) context: Arc<Context>,
    /// Whether coordinates are normalized, the addressing mode and the filter, as they were given.
    pub(crate) modes: [u32; 3],
    pub(crate) properties: Properties,
    /// What a kernel is given.
    pub(crate) value: u64,
}

impl Image {
    /// `clSetKernelArg` sees to it that kernels keep to the object's flags.
    pub(super) fn new(context: &Context, span: Span, layout: Layout) -> Result<Self> {
        let runtime = &context.system.runtime;
        let handle = runtime.image_at(span.start().address(), layout, Access::ReadWrite);
        let handle = handle.map_err(|error| match error {
            Error::Image(ImageError::Data(_)) => CL_INVALID_HOST_PTR.because(error).printed(),
            _ => CL_OUT_OF_RESOURCES.because(error).printed(),
        })?;
        let is_unused = AtomicBool::new(true);
        Ok(Self { handle, is_unused })
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.handle.layout()
    }

    /// What a kernel is given.
    pub(super) fn value(&self) -> u64 {
        self.handle.value()
    }

    /// Notes that a kernel is about to use it, and tells whether that is the first. The caches may
    /// then hold the descriptor of an earlier image in its place.
    pub(super) fn note_use(&self) -> bool {
        self.is_unused.swap(false, Ordering::Relaxed)
    }
}

impl Sampler {
    pub(crate) fn new(
        context: Arc<Context>,
        modes: [u32; 3],
        properties: Properties,
    ) -> Result<Self> {
        use image::{Addressing, Coordinates, Filter};
        let [is_normalized, addressing, filter] = modes;
        let coordinates = Coordinates::ALL.get(is_normalized as usize);
        let coordinates = *coordinates.ok_or_else(|| {
            CL_INVALID_VALUE.because(format_args!(
                "the choice of normalized coordinates is {is_normalized}, but must be 0 or 1"
            ))
        })?;
        let addressing = *enumerated(
            Addressing::ALL,
            CL_ADDRESS_NONE,
            addressing,
            "addressing mode",
        )?;
        let filter = *enumerated(Filter::ALL, CL_FILTER_NEAREST, filter, "filter mode")?;
        // OpenCL leaves it undefined to repeat without normalized coordinates.
        let sampler = image::Sampler::new(coordinates, filter, addressing)
            .or_else(|_| image::Sampler::new(coordinates, filter, Addressing::Undefined));
        Ok(Self {
            identity: Identity::new(),
            context,
            modes,
            properties,
            value: sampler
                .map_err(|error| CL_INVALID_VALUE.because(error))?
                .handle(),
        })
    }
}

/// One of `values`, which OpenCL numbers from `first` on.
pub(crate) fn enumerated<'a, T>(
    values: &'a [T],
    first: u32,
    code: u32,
    kind: &str,
) -> Result<&'a T> {
    let index = code.wrapping_sub(first) as usize;
    values
        .get(index)
        .ok_or_else(|| CL_INVALID_VALUE.because(format_args!("{code:#x} is no {kind}")))
}
