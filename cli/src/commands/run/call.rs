//! The options that say how a kernel is dispatched.

use anyhow::{Context, Result};
use clap::Args;
use hsa_runtime::{Executable, Grid, Kernel, Runtime};

use super::binding::{self, Binder, Value};
use super::syntax::Given;
use crate::array::{Array, DataFile};
use crate::options::{Extent, number};

#[derive(Args)]
pub(crate) struct CallOptions {
    /// The kernel to run, if there are several
    #[arg(short, long, value_name = "NAME")]
    pub(super) kernel: Option<String>,
    /// The work-items in each dimension
    #[arg(short, long, value_name = "X[,Y,Z]")]
    pub(crate) grid: Option<Extent>,
    /// The size of a work-group [default: what the kernel requires, or up to 256 work-items]
    #[arg(long, alias = "workgroup", value_name = "X[,Y,Z]")]
    pub(crate) group: Option<Extent>,
    /// Dynamic group memory, after the kernel's own
    #[arg(long, value_name = "BYTES", value_parser = number)]
    pub(crate) group_memory: Option<u32>,
    /// More stack for each work-item, for recursion and alloca
    #[arg(long, value_name = "BYTES", value_parser = number)]
    pub(crate) stack: Option<u32>,
    /// The kernel's next argument, or the named one; see below
    #[arg(
        short,
        long = "arg",
        value_name = "[NAME=]VALUE",
        allow_hyphen_values = true
    )]
    arguments: Vec<Given>,
}

impl CallOptions {
    pub(crate) fn extent(&self) -> &[u32] {
        self.grid.as_ref().map_or(&[1], |Extent(sizes)| sizes)
    }

    pub(crate) fn grid(&self) -> Grid {
        let grid = Grid::new(self.extent())
            .with_dynamic_group_bytes(self.group_memory.unwrap_or(0))
            .with_stack_bytes(self.stack.unwrap_or(0));
        self.group.as_ref().map_or(grid, |g| grid.with_group(&g.0))
    }

    /// Whether it has anything that a workload decides for itself.
    pub(crate) fn concerns_own_kernel(&self) -> bool {
        self.kernel.is_some()
            || self.group_memory.or(self.stack).is_some()
            || !self.arguments.is_empty()
    }

    pub(crate) fn choose_kernel(&self, executable: &Executable) -> Result<Kernel> {
        super::choose_kernel(executable, self.kernel.as_deref(), "--kernel")
    }

    pub(crate) fn bind(&self, runtime: &Runtime, executable: &Executable) -> Result<Call> {
        let kernel = self.choose_kernel(executable)?;
        let binder = Binder {
            runtime,
            executable,
            kernel: &kernel,
            grid: self.extent(),
        };
        let values = binder.bind(&self.arguments, "one --arg")?;
        Ok(Call { kernel, values })
    }

    /// The file that the argument for the named parameter is read from, if any.
    pub(super) fn file_of(&self, kernel: &Kernel, name: &str) -> Result<Option<&DataFile>> {
        let sources = binding::arrange(kernel, &self.arguments, "one --arg")?;
        Ok(sources[binding::position(kernel, name)?].file())
    }
}

/// A kernel with a value for each of its parameters.
pub(crate) struct Call {
    pub(crate) kernel: Kernel,
    pub(crate) values: Vec<Value>,
}

impl Call {
    pub(super) fn array(&self, name: &str) -> Result<&Array> {
        let array = self.values[binding::position(&self.kernel, name)?].array();
        array.with_context(|| format!("argument `{name}` is not a buffer"))
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = (&str, &Array)> {
        let pairs = self.kernel.parameters().iter().zip(&self.values);
        pairs.filter_map(|(parameter, value)| Some((parameter.name(), value.array()?)))
    }
}
