//! Programs, and what has been built of them for each device.

use std::sync::Arc;

use host::Mutex;

use super::Context;
use crate::build::{Binary, Executable, Options, Step};
use crate::cl::*;
use crate::device::Device;
use crate::handles::{Handle, Identity};
use crate::status::{Result, ensure, guard};

pub(crate) struct Program {
    pub(super) identity: Identity,
    pub(crate) context: Arc<Context>,
    pub(crate) origin: Origin,
    pub(crate) devices: Vec<&'static Device>,
    /// One for each of its devices.
    builds: Mutex<Vec<Build>>,
    /// Each of its kernel objects has a clone.
    pub(super) kernel_count: Arc<()>,
}

pub(crate) enum Origin {
    Source(Vec<u8>),
    Spirv {
        given: Vec<u8>,
        /// With the values that the program has set for its specialization constants.
        specialized: Mutex<Vec<u8>>,
    },
    /// One for each of its devices.
    Binaries(Vec<Arc<Binary>>),
    Linker,
}

#[derive(Clone)]
pub(crate) struct Build {
    pub(crate) status: i32,
    pub(crate) options: Vec<u8>,
    pub(crate) log: String,
    pub(crate) binary: Option<Arc<Binary>>,
    pub(crate) executable: Option<Arc<Executable>>,
}

impl Build {
    pub(crate) fn new(status: i32, options: &[u8]) -> Self {
        Self {
            status,
            options: options.to_vec(),
            log: String::new(),
            binary: None,
            executable: None,
        }
    }
}

impl Program {
    pub(crate) fn new(
        context: Arc<Context>,
        devices: Vec<&'static Device>,
        origin: Origin,
    ) -> Arc<Self> {
        let mut builds = vec![Build::new(CL_BUILD_NONE, b""); devices.len()];
        if let Origin::Binaries(binaries) = &origin {
            for (build, binary) in builds.iter_mut().zip(binaries) {
                build.binary = Some(Arc::clone(binary));
            }
        }
        Arc::new(Self {
            identity: Identity::new(),
            context,
            origin,
            devices,
            builds: Mutex::new(builds),
            kernel_count: Arc::default(),
        })
    }

    /// Where a device is among its own.
    pub(crate) fn position(&self, device: Handle) -> Result<usize> {
        let position = self.devices.iter().position(|it| it.handle == device);
        if let Some(position) = position {
            return Ok(position);
        }
        let index = Device::get(device)?.index;
        Err(CL_INVALID_DEVICE.because(format_args!(
            "device nyuzi{index} is not one of the program's"
        )))
    }

    pub(crate) fn builds(&self) -> Vec<Build> {
        self.builds.lock().clone()
    }

    /// Whether it was built from source without asking for its arguments' information.
    pub(crate) fn hides_arguments(&self) -> bool {
        let asks = |build: &Build| {
            Options::parse(&build.options, Step::Build).is_ok_and(|it| it.keeps_argument_info)
        };
        matches!(self.origin, Origin::Source(_)) && !self.builds.lock().iter().any(asks)
    }

    /// The executable of the first device that has one.
    pub(crate) fn any_executable(&self) -> Result<Arc<Executable>> {
        let builds = self.builds.lock();
        let found = builds.iter().find_map(|it| it.executable.clone());
        found.ok_or_else(|| {
            let has_failed = builds.iter().any(|it| it.status == CL_BUILD_ERROR);
            CL_INVALID_PROGRAM_EXECUTABLE.because(if has_failed {
                "the program's last build has failed"
            } else {
                "the program has not been built into an executable"
            })
        })
    }

    /// Replaces the builds at some positions by what `build` makes, which runs under no lock.
    /// Says whether all have succeeded.
    pub(crate) fn rebuild(
        &self,
        positions: &[usize],
        options: &[u8],
        build: impl Fn(usize) -> Build,
    ) -> Result<bool> {
        let mut builds = self.builds.lock();
        let is_idle = |&at: &usize| builds[at].status != CL_BUILD_IN_PROGRESS;
        let has_kernels = Arc::strong_count(&self.kernel_count) > 1;
        ensure!(
            !has_kernels,
            CL_INVALID_OPERATION,
            "the program still has kernel objects"
        );
        ensure!(
            positions.iter().all(is_idle),
            CL_INVALID_OPERATION,
            "another build of the program has not ended"
        );
        for &position in positions {
            builds[position] = Build::new(CL_BUILD_IN_PROGRESS, options);
        }
        drop(builds);
        let mut all_succeeded = true;
        for &position in positions {
            let built = guard(|| Ok(build(position)));
            let built = built.unwrap_or_else(|_| Build::new(CL_BUILD_ERROR, options));
            all_succeeded &= built.status != CL_BUILD_ERROR;
            self.builds.lock()[position] = built;
        }
        Ok(all_succeeded)
    }
}
