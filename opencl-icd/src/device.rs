//! The platform and its devices, which exist without a runtime or any thread.

use std::sync::LazyLock;

use capi_support::startup;
use hsa_runtime::platform::Nyuzi;
use hsa_runtime::{Instruments, OnDeadlock};

use crate::cl::*;
use crate::handles::Handle;
use crate::status::{Result, ensure};

/// What all buffers together may take.
pub(crate) const GLOBAL_BYTES: usize = 2 << 30;
pub(crate) const MAX_BUFFER_BYTES: usize = 1 << 30;
/// The size of `long16`, the largest type.
pub(crate) const BASE_ALIGNMENT: usize = 128;

pub(crate) static PLATFORM: LazyLock<Platform> = LazyLock::new(Platform::from_env);

pub(crate) struct Platform {
    pub(crate) handle: Handle,
    /// None if the environment asks for what cannot be.
    pub(crate) devices: Vec<Device>,
    pub(crate) hardware: hsa_runtime::Platform,
    pub(crate) instruments: Instruments,
    /// What every program is compiled with, after its own options.
    pub(crate) build_options: String,
    /// The work-group for launches that name none, if the driver is not to choose.
    pub(crate) group: Option<Vec<u32>>,
}

/// A Nyuzi accelerator.
pub(crate) struct Device {
    pub(crate) handle: Handle,
    /// That of its agent too.
    pub(crate) index: usize,
    pub(crate) hardware: Nyuzi,
}

impl Platform {
    fn from_env() -> Self {
        let mut platform = Self {
            handle: Handle::allocate(),
            devices: Vec::new(),
            hardware: hsa_runtime::Platform::default(),
            instruments: Instruments::default(),
            build_options: startup::variable(startup::BUILD_OPTIONS).unwrap_or_default(),
            group: None,
        };
        if let Err(reason) = platform.configure() {
            capi_support::complain(format!("there is no OpenCL device: {reason}"));
        }
        platform
    }

    fn configure(&mut self) -> Result<(), String> {
        self.hardware = startup::platform()?;
        self.group = startup::variable(startup::GROUP)
            .map(|it| sides(&it))
            .transpose()?;
        self.instruments = Instruments::from_env().map_err(|error| error.to_string())?;
        // The devices have no atomics in common with the host, so it cannot help a waiting kernel.
        self.instruments.on_deadlock = OnDeadlock::Fail;
        let device = |(index, &hardware)| Device {
            handle: Handle::allocate(),
            index,
            hardware,
        };
        self.devices = self
            .hardware
            .accelerators()
            .enumerate()
            .map(device)
            .collect();
        Ok(())
    }

    /// Null stands for this platform too.
    pub(crate) fn check(&self, handle: Handle) -> Result {
        ensure!(
            handle.is_null() || handle == self.handle,
            CL_INVALID_PLATFORM,
            "`platform` is not this driver's platform"
        );
        Ok(())
    }

    pub(crate) fn devices_of_type(&self, wanted: u64) -> Result<&[Device]> {
        const TYPES: u64 = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
        // Some programs set all 64 bits.
        let is_all = wanted & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL;
        ensure!(
            is_all || wanted != 0 && wanted & !TYPES == 0,
            CL_INVALID_DEVICE_TYPE,
            "`device_type` is {wanted:#x}, which is no set of device types"
        );
        ensure!(
            !self.devices.is_empty(),
            CL_DEVICE_NOT_FOUND,
            "the platform has no devices"
        );
        if wanted & CL_DEVICE_TYPE_GPU != 0 {
            Ok(&self.devices)
        } else if wanted & CL_DEVICE_TYPE_DEFAULT != 0 {
            Ok(&self.devices[..1])
        } else {
            Err(CL_DEVICE_NOT_FOUND.because(format_args!(
                "`device_type` is {wanted:#x}, but all devices are GPUs"
            )))
        }
    }
}

fn sides(text: &str) -> Result<Vec<u32>, String> {
    let sides = text
        .split([',', 'x'])
        .map(|it| it.trim().parse().ok().filter(|&side| side > 0));
    let sides = sides
        .collect::<Option<Vec<u32>>>()
        .filter(|it| it.len() <= 3);
    sides.ok_or_else(|| {
        format!(
            "{}: `{text}` is no size such as 64 or 16x16",
            startup::GROUP
        )
    })
}

impl Device {
    pub(crate) fn get(handle: Handle) -> Result<&'static Self> {
        let found = PLATFORM.devices.iter().find(|it| it.handle == handle);
        found.ok_or_else(|| {
            let found = handle.description();
            CL_INVALID_DEVICE.because(format_args!(
                "a device is needed, but what is given is {found}"
            ))
        })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}
