//! Buffers, and images as buffers with a layout. Host and devices share their memory, so a map copies nothing.

use std::sync::Arc;

use host::Mutex;
use hsa_runtime::Argument;
use hsa_runtime::checking::Grant;
use hsa_runtime::image::Layout;

use super::Context;
use super::flags::flag_names;
use super::image::Image;
use crate::callbacks::Destructors;
use crate::cl::*;
use crate::ffi::Properties;
use crate::handles::Identity;
use crate::memory::{Pointer, Span};
use crate::status::{Result, ensure};
use crate::system::Allocation;

pub(crate) struct Buffer {
    pub(super) identity: Identity,
    pub(crate) flags: u64,
    pub(crate) properties: Properties,
    pub(crate) span: Span,
    pub(crate) image: Option<Image>,
    /// What its maps have given, until each is unmapped.
    pub(crate) mappings: Mutex<Vec<Mapping>>,
    /// Each mapping of it or of its sub-buffers has a clone.
    mapping_count: Arc<()>,
    /// Before what it keeps alive, whose destructors come later.
    pub(crate) destructors: Destructors,
    storage: Storage,
    pub(crate) context: Arc<Context>,
}

pub(crate) struct Mapping {
    pub(crate) start: Pointer,
    /// The memory that it covers, for the checks.
    pub(crate) rows: Vec<Span>,
    pub(crate) is_for_writing: bool,
    _counted: Arc<()>,
}

enum Storage {
    Own(Allocation),
    /// The program's memory.
    Host,
    Part {
        parent: Arc<Buffer>,
        origin: usize,
    },
}

impl Storage {
    fn new(context: &Context, flags: u64, bytes: usize, host: Pointer) -> Result<(Span, Self)> {
        if flags & CL_MEM_USE_HOST_PTR != 0 {
            return Ok((host.span(bytes, "host_ptr")?, Self::Host));
        }
        let allocation = context.system.allocate(bytes)?;
        Ok((allocation.span, Self::Own(allocation)))
    }
}

impl Buffer {
    /// `host` is null unless the flags ask for it.
    pub(crate) fn new(
        context: Arc<Context>,
        flags: u64,
        properties: Properties,
        bytes: usize,
        host: Pointer,
    ) -> Result<Arc<Self>> {
        let (span, storage) = Storage::new(&context, flags, bytes, host)?;
        if flags & CL_MEM_COPY_HOST_PTR != 0 {
            span.copy_from(host.span(bytes, "host_ptr")?);
        }
        if let Some(checker) = context.system.runtime.checker() {
            let has_values = flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR) != 0;
            checker.mark_written(span.addresses(), has_values);
        }
        Ok(Self::with(context, flags, properties, span, None, storage))
    }

    /// It copies nothing from `host`.
    pub(crate) fn new_image(
        context: Arc<Context>,
        flags: u64,
        properties: Properties,
        layout: Layout,
        host: Pointer,
    ) -> Result<Arc<Self>> {
        let (span, storage) = Storage::new(&context, flags, layout.bytes(), host)?;
        let image = Some(Image::new(&context, span, layout)?);
        Ok(Self::with(context, flags, properties, span, image, storage))
    }

    pub(crate) fn sub_buffer(self: Arc<Self>, flags: u64, origin: usize, span: Span) -> Arc<Self> {
        let context = Arc::clone(&self.context);
        let parent = self;
        let storage = Storage::Part { parent, origin };
        Self::with(context, flags, Properties::default(), span, None, storage)
    }

    /// An image in `span`, which is the start of its memory.
    pub(crate) fn into_image(
        self: Arc<Self>,
        flags: u64,
        properties: Properties,
        span: Span,
        layout: Layout,
    ) -> Result<Arc<Self>> {
        let context = Arc::clone(&self.context);
        let image = Some(Image::new(&context, span, layout)?);
        let parent = self;
        let storage = Storage::Part { parent, origin: 0 };
        Ok(Self::with(context, flags, properties, span, image, storage))
    }

    fn with(
        context: Arc<Context>,
        flags: u64,
        properties: Properties,
        span: Span,
        image: Option<Image>,
        storage: Storage,
    ) -> Arc<Self> {
        let buffer = Self {
            identity: Identity::new(),
            flags,
            properties,
            span,
            image,
            mappings: Mutex::default(),
            mapping_count: Arc::default(),
            destructors: Destructors::default(),
            storage,
            context,
        };
        if buffer.has_own_bounds() {
            (buffer.context.system).declare_host_object(span.addresses(), true);
        }
        Arc::new(buffer)
    }

    /// Whether the checks know its bounds only because it tells them.
    fn has_own_bounds(&self) -> bool {
        matches!(self.storage, Storage::Host)
    }

    /// For a sub-buffer or an image in a buffer, its parent and its origin there.
    pub(crate) fn parent(&self) -> Option<(&Self, usize)> {
        match &self.storage {
            Storage::Part { parent, origin } => Some((parent, *origin)),
            _ => None,
        }
    }

    fn whole(&self) -> &Self {
        self.parent().map_or(self, |(parent, _)| parent.whole())
    }

    pub(crate) fn new_mapping(
        &self,
        start: Pointer,
        rows: Vec<Span>,
        is_for_writing: bool,
    ) -> Mapping {
        Mapping {
            start,
            rows,
            is_for_writing,
            _counted: Arc::clone(&self.whole().mapping_count),
        }
    }

    /// What the checks are to let a kernel do with it.
    pub(crate) fn grant(&self, argument: &str) -> Grant {
        Grant {
            argument: argument.trim_start_matches('%').into(),
            addresses: self.span.addresses(),
            is_part: self.span.addresses() != self.whole().span.addresses(),
            may_read: self.flags & CL_MEM_WRITE_ONLY == 0,
            may_write: self.flags & CL_MEM_READ_ONLY == 0,
        }
    }

    /// Whether the program has a pointer into its memory. Some use one while kernels come and go.
    pub(crate) fn is_open_to_host(&self) -> bool {
        let whole = self.whole();
        matches!(whole.storage, Storage::Host) || Arc::strong_count(&whole.mapping_count) > 1
    }

    /// Fails unless it is an image, as the parameter `name` must be.
    pub(crate) fn layout(&self, name: &str) -> Result<&Layout> {
        let image = self.image.as_ref().ok_or_else(|| {
            CL_INVALID_MEM_OBJECT
                .because(format_args!("`{name}` must be an image, but is a buffer"))
        })?;
        Ok(image.layout())
    }

    /// A kernel's pointer to it, or its handle if it is an image.
    pub(crate) fn argument(&self) -> Argument<'_> {
        if let Some(image) = &self.image {
            return Argument::bytes(image.value().to_le_bytes());
        }
        let (whole, origin) = self.parent().unwrap_or((self, 0));
        match &whole.storage {
            Storage::Own(allocation) => allocation.block.argument(origin),
            _ => self.span.start().address().into(),
        }
    }

    /// Fails if it is an image, which the parameter `name` must not be.
    pub(crate) fn check_not_image(&self, name: &str) -> Result {
        ensure!(
            self.image.is_none(),
            CL_INVALID_MEM_OBJECT,
            "`{name}` must be a buffer, but is an image"
        );
        Ok(())
    }

    pub(crate) fn check_host_reads(&self) -> Result {
        self.check_host_may("read", CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    pub(crate) fn check_host_writes(&self) -> Result {
        self.check_host_may("write", CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    fn check_host_may(&self, access: &str, forbidding: u64) -> Result {
        let forbidden = self.flags & forbidding;
        ensure!(
            forbidden == 0,
            CL_INVALID_OPERATION,
            "the host may not {access} a memory object that has {}",
            flag_names(forbidden)
        );
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.has_own_bounds() {
            (self.context.system).declare_host_object(self.span.addresses(), false);
        }
        let checker = self.context.system.runtime.checker();
        if let Some(checker) = checker.filter(|_| self.parent().is_none()) {
            checker.forget_buffer(self.span.addresses());
        }
    }
}
