//! Contexts.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use host::Mutex;

use crate::callbacks::{self, Destructors};
use crate::cl::*;
use crate::device::Device;
use crate::ffi::{Properties, text};
use crate::handles::{Handle, Identity};
use crate::memory::Pointer;
use crate::status::{Result, ensure};
use crate::system::{Allocation, System};

pub(crate) type ErrorCallback =
    extern "C" fn(message: *const c_char, details: Pointer, bytes: usize, user_data: Pointer);

pub(crate) struct Context {
    pub(super) identity: Identity,
    pub(crate) system: Arc<System>,
    pub(crate) devices: Vec<&'static Device>,
    pub(crate) properties: Properties,
    on_error: Option<(ErrorCallback, Pointer)>,
    /// What `clSVMAlloc` has given out, by its start.
    pub(crate) shared_memory: Mutex<BTreeMap<Pointer, Allocation>>,
    pub(crate) destructors: Destructors,
}

impl Context {
    pub(crate) fn new(
        devices: Vec<&'static Device>,
        properties: Properties,
        on_error: Option<(ErrorCallback, Pointer)>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            system: System::get()?,
            identity: Identity::new(),
            devices,
            properties,
            on_error,
            shared_memory: Mutex::default(),
            destructors: Destructors::default(),
        }))
    }

    /// One of its devices.
    pub(crate) fn device(&self, handle: Handle) -> Result<&'static Device> {
        let found = self.devices.iter().find(|it| it.handle == handle);
        if let Some(device) = found {
            return Ok(device);
        }
        let index = Device::get(handle)?.index;
        Err(CL_INVALID_DEVICE.because(format_args!(
            "device nyuzi{index} is not one of the context's"
        )))
    }

    /// Fails unless the parameter `name`, whose context is `other`, is of this one, which is `owner`'s.
    pub(crate) fn check_same(&self, owner: &str, other: &Self, name: impl Display) -> Result {
        ensure!(
            std::ptr::eq(self, other),
            CL_INVALID_CONTEXT,
            "`{name}` and `{owner}` belong to different contexts"
        );
        Ok(())
    }

    /// Tells the user and the program why a command has failed.
    pub(crate) fn report(&self, message: &str) {
        capi_support::complain(message);
        if let Some((on_error, user_data)) = self.on_error {
            let message = text(message);
            callbacks::run(move || {
                on_error(message.as_ptr().cast(), Pointer::default(), 0, user_data);
            });
        }
    }

    /// From now on kernels may reach memory that the host uses without commands.
    pub(crate) fn note_shared_memory(&self) {
        self.system.shares_memory.store(true, Ordering::Relaxed);
    }

    /// It ignores a pointer that `clSVMAlloc` has not given.
    pub(crate) fn free_shared_memory(&self, pointer: Pointer) {
        let freed = self.shared_memory.lock().remove(&pointer);
        drop(freed);
    }

    /// How many bytes from `pointer` on `clSVMAlloc` has given, if it has given that one.
    pub(crate) fn shared_bytes_from(&self, pointer: Pointer) -> Option<u64> {
        let allocations = self.shared_memory.lock();
        let (_, before) = allocations.range(..=pointer).next_back()?;
        let left = before.span.addresses().end.checked_sub(pointer.address());
        left.filter(|&it| it > 0)
    }
}
