//! What a sweep runs: workloads, or a user's kernel.

use std::path::Path;
use std::time::Duration;

use analysis::sweep::{Space, Subject};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hsa_runtime::{CodeObject, Dispatch, FinalizeOptions, Mode, Runtime, Statistics};
use workloads::Workload;

use crate::commands::finalize::Sources;
use crate::commands::run::binding::Value;
use crate::commands::run::call::{Call, CallOptions};
use crate::options::Extent;
use crate::report;

#[derive(Args)]
pub(super) struct SubjectOptions {
    /// Another size for the workloads, as in `bench`
    #[arg(long, value_name = "X[,Y,Z]", conflicts_with = "grid")]
    size: Option<Extent>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    call: CallOptions,
}

pub(super) struct Subjects<'a> {
    options: &'a SubjectOptions,
    kind: Kind,
}

enum Kind {
    Workloads(Vec<Workload>),
    /// Read before the first run, so that editing its files meanwhile changes nothing.
    Kernel(Box<UserKernel>),
}

struct UserKernel {
    /// Code for each kind of accelerator in the sweep.
    builds: Vec<(FinalizeOptions, CodeObject)>,
    /// Never dispatched. Each run gets a copy.
    call: Call,
}

impl SubjectOptions {
    pub(super) fn load(&self, space: &Space) -> Result<Subjects<'_>> {
        let kind = match self.call.grid {
            Some(_) => Kind::Kernel(Box::new(self.kernel(space)?)),
            None => Kind::Workloads(self.workloads()?),
        };
        Ok(Subjects {
            options: self,
            kind,
        })
    }

    fn workloads(&self) -> Result<Vec<Workload>> {
        let mut workloads = match &self.sources.files[..] {
            [] => workloads::ALL.to_vec(),
            names => names.iter().map(|it| workload(it)).collect::<Result<_>>()?,
        };
        ensure!(
            !self.call.concerns_own_kernel()
                && !self.sources.exact_addresses
                && !self.sources.preprocessor.relaxed_math
                && self.sources.skip_pass.is_empty(),
            "--arg, --kernel, --group-memory, --skip-pass, --relaxed-math and --exact-addresses are for a kernel with a --grid"
        );
        for workload in &mut workloads {
            *workload = workload.with_vectorization(!self.sources.no_vectorize);
            if let Some(Extent(size)) = &self.size {
                *workload = workload.with_size(size);
            }
            if let Some(Extent(group)) = &self.call.group {
                *workload = workload.with_group(group);
            }
        }
        Ok(workloads)
    }

    fn kernel(&self, space: &Space) -> Result<UserKernel> {
        let files = &self.sources.files;
        ensure!(!files.is_empty(), "--grid needs a kernel's file");
        if let Some(name) = files.iter().find(|it| !it.exists() && workload(it).is_ok()) {
            bail!("{} is a workload; use --size, not --grid", name.display());
        }
        self.sources.protect_includes()?;
        let mut builds: Vec<(_, CodeObject)> = Vec::new();
        let mut call = None;
        for platform in space.platforms() {
            let options = platform.nyuzi[0].finalize_options();
            if builds.iter().any(|(built, _)| *built == options) {
                continue;
            }
            let code = self.sources.compile(&platform, false)?;
            // A code object may suit only some of the floating-point units.
            if !matches!(call, Some(Ok(_))) {
                let builder = Runtime::builder().platform(platform).mode(Mode::Fast);
                let runtime = builder.host_threads(1).start()?;
                let executable = runtime.agent().load(&code).map_err(anyhow::Error::from);
                call = Some(executable.and_then(|it| self.call.bind(&runtime, &it)));
            }
            builds.push((options, code));
        }
        let call = call.context("every point is impossible")??;
        Ok(UserKernel { builds, call })
    }
}

fn workload(name: &Path) -> Result<Workload> {
    let shown = name.display().to_string();
    workloads::named(&shown).with_context(|| {
        if name.exists() {
            return format!("{shown} needs a --grid");
        }
        let names: Vec<_> = workloads::every().map(|it| it.name()).collect();
        format!(
            "`{shown}` is no file and no workload ({})",
            names.join(", ")
        )
    })
}

impl Subjects<'_> {
    pub(super) fn describe(&self) -> Vec<Subject> {
        let SubjectOptions { sources, call, .. } = self.options;
        let mut choices = String::new();
        if let Some(Extent(group)) = &call.group {
            choices += &format!(", work-group {}", report::extent(group));
        }
        if let Some(bytes) = call.group_memory {
            choices += &format!(", group memory {bytes}");
        }
        if let Some(bytes) = call.stack {
            choices += &format!(", stack {bytes}");
        }
        if sources.no_vectorize {
            choices += ", scalar";
        }
        match &self.kind {
            Kind::Workloads(workloads) => {
                let describe = |workload: &Workload| {
                    let details = format!("size {}{choices}", report::extent(workload.size()));
                    Subject::new(workload.name(), &details, [workload.source()])
                };
                workloads.iter().map(describe).collect()
            }
            Kind::Kernel(user) => {
                let details = format!("grid {}{choices}", report::extent(call.extent()));
                let code = user.builds.iter().map(|(_, code)| code.image[..].into());
                let contents = code.chain(user.call.values.iter().map(Value::contents));
                let name = user.call.kernel.name().trim_start_matches('&');
                vec![Subject::new(name, &details, contents)]
            }
        }
    }

    pub(super) fn measure(
        &self,
        index: usize,
        runtime: &Runtime,
        timeout: Option<Duration>,
    ) -> Result<Statistics, String> {
        let run = || match &self.kind {
            Kind::Workloads(workloads) => {
                let job = workloads[index].prepare(runtime)?;
                let statistics = wait(&job.enqueue()?, timeout)?;
                job.check()?;
                Ok(statistics)
            }
            Kind::Kernel(user) => user.run(&self.options.call, runtime, timeout),
        };
        run().map_err(|error| format!("{error:#}"))
    }
}

impl UserKernel {
    fn run(
        &self,
        options: &CallOptions,
        runtime: &Runtime,
        timeout: Option<Duration>,
    ) -> Result<Statistics> {
        let wanted = runtime.platform().nyuzi[0].finalize_options();
        let build = self.builds.iter().find(|(built, _)| *built == wanted);
        let (_, code) = build.context("there is no code for this platform")?;
        let executable = runtime.agent().load(code)?;
        let kernel = options.choose_kernel(&executable)?;
        let copy = |value: &Value| value.copy_to(runtime, &executable);
        let values: Vec<_> = self.call.values.iter().map(copy).collect::<Result<_>>()?;
        let arguments: Vec<_> = values.iter().map(Value::argument).collect();
        let queue = runtime.agent().queue()?;
        wait(
            &queue.enqueue(&kernel, options.grid(), &arguments)?,
            timeout,
        )
    }
}

fn wait(dispatch: &Dispatch, timeout: Option<Duration>) -> Result<Statistics> {
    let timeout = timeout.unwrap_or(Duration::MAX);
    match dispatch.wait_timeout(timeout) {
        Some(Err(hsa_runtime::Error::Fault(mut fault))) => {
            // A host address would make the table differ from one process to the next.
            fault.address = None;
            bail!("{fault}")
        }
        Some(outcome) => Ok(outcome?),
        None => {
            dispatch.cancel();
            bail!("it had not ended after {} s", timeout.as_secs_f64())
        }
    }
}
