//! What a sweep runs: workloads, a user's kernel, or a whole program.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use analysis::sweep::{Measurement, Point, Space, Subject};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hsa_runtime::{CodeObject, Dispatch, FinalizeOptions, Mode, Runtime, Statistics};
use workloads::Workload;

use super::choices::{Choices, ConditionOptions};
use super::program::SweptProgram;
use crate::commands::finalize::Sources;
use crate::commands::run::binding::Value;
use crate::commands::run::call::{Call, CallOptions};
use crate::options::Extent;
use crate::program::Program;
use crate::report;
use crate::sampling::SamplingOptions;

#[derive(Args)]
pub(super) struct SubjectOptions {
    /// Another size for the workloads, as in `bench`
    #[arg(long, value_name = "X[,Y,Z]", conflicts_with = "grid")]
    size: Option<Extent>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    call: CallOptions,
    #[command(flatten)]
    conditions: ConditionOptions,
    /// An OpenCL or HSA program to run at each point, and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
    #[command(flatten)]
    sampling: SamplingOptions,
}

pub(super) struct Subjects<'a> {
    options: &'a SubjectOptions,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Workloads(Vec<Workload>),
    /// Read before the first run, so that editing its files meanwhile changes nothing.
    Kernel(Box<UserKernel>),
    Program(SweptProgram<'a>),
}

/// What a kernel's code depends on: the platform's options, and the point's macros.
type Build = (FinalizeOptions, Vec<String>);

struct UserKernel {
    /// Code for each kind of point in the sweep.
    builds: Vec<(Build, CodeObject)>,
    /// Never dispatched. Each run gets a copy.
    call: Call,
}

impl SubjectOptions {
    /// In the first release, `--` could only come before a kernel's files or the names of workloads.
    pub(super) fn sort_out_words(&mut self) {
        let is_workload = |word: &OsString| workload(Path::new(word)).is_ok();
        if self.call.grid.is_some() || self.program.iter().all(is_workload) {
            self.sources
                .files
                .extend(self.program.drain(..).map(Into::into));
        }
    }

    pub(super) fn load(&self, space: &Space) -> Result<Subjects<'_>> {
        let is_program = !self.program.is_empty();
        ensure!(
            is_program || self.sampling.variables().is_empty(),
            "--sample and --time-kernel are for a program, which comes after `--`"
        );
        let kind = match self.call.grid {
            _ if is_program => Kind::Program(self.whole_program()?),
            Some(_) => Kind::Kernel(Box::new(self.kernel(space)?)),
            None => Kind::Workloads(self.workloads()?),
        };
        for point in space.buildable_points() {
            let choices = self.conditions.at(&point)?;
            ensure!(
                choices.group.is_none() || self.call.group.is_none(),
                "--group sets what is also varied"
            );
            match &kind {
                Kind::Workloads(_) => {
                    ensure!(choices.macros.is_empty(), "the workloads have no macros")
                }
                Kind::Program(program) => program.check(&choices)?,
                Kind::Kernel(_) => {}
            }
        }
        Ok(Subjects {
            options: self,
            kind,
        })
    }

    fn concerns_own_kernel(&self) -> bool {
        self.call.concerns_own_kernel()
            || self.sources.exact_addresses
            || self.sources.preprocessor.relaxed_math
            || !self.sources.skip_pass.is_empty()
    }

    fn whole_program(&self) -> Result<SweptProgram<'_>> {
        let sources = &self.sources;
        ensure!(
            !(self.concerns_own_kernel() || sources.no_vectorize || self.size.is_some())
                && sources.files.is_empty()
                && sources.preprocessor.includes.is_empty(),
            "a program brings its own kernels; of the options for a kernel it takes only --group and --define"
        );
        Ok(SweptProgram {
            program: Program(self.program.clone()),
            sampling: &self.sampling,
            group: self.call.group.as_ref().map(|Extent(sides)| &sides[..]),
            macros: &sources.preprocessor.defines,
        })
    }

    fn workloads(&self) -> Result<Vec<Workload>> {
        let mut workloads = match &self.sources.files[..] {
            [] => workloads::ALL.to_vec(),
            names => names.iter().map(|it| workload(it)).collect::<Result<_>>()?,
        };
        ensure!(
            !self.concerns_own_kernel(),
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
        let mut builds: Vec<(Build, CodeObject)> = Vec::new();
        let mut call = None;
        for point in space.buildable_points() {
            let options = (
                point.platform.finalize_options(),
                self.conditions.at(&point)?.macros,
            );
            if builds.iter().any(|(built, _)| *built == options) {
                continue;
            }
            let mut compiler = self.sources.preprocessor.compiler();
            for definition in &options.1 {
                let has_source = files.iter().any(|it| crate::files::extension(it) == "cl");
                ensure!(
                    has_source,
                    "only OpenCL C has macros, so {definition} would change nothing"
                );
                compiler.define(definition);
            }
            let code = self.sources.compile_with(&point.platform, compiler)?;
            // A code object may suit only some of the floating-point units.
            if !matches!(call, Some(Ok(_))) {
                let builder = Runtime::builder().platform(point.platform).mode(Mode::Fast);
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
    pub(super) fn is_program(&self) -> bool {
        matches!(self.kind, Kind::Program(_))
    }

    pub(super) fn describe(&self) -> Result<Vec<Subject>> {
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
        choices += &self.options.conditions.describe();
        Ok(match &self.kind {
            Kind::Program(program) => vec![program.describe()?],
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
        })
    }

    /// A program leaves its output in `folder` if it fails.
    pub(super) fn measure(
        &self,
        (run, index, point): (usize, usize, &Point),
        folder: &Path,
        timeout: Option<Duration>,
    ) -> Result<Measurement, String> {
        let message = |error: anyhow::Error| format!("{error:#}");
        let choices = self.options.conditions.at(point).map_err(message)?;
        match &self.kind {
            Kind::Workloads(workloads) => point.time(|runtime| {
                run_workload(workloads[index], runtime, &choices, timeout).map_err(message)
            }),
            Kind::Kernel(user) => point.time(|runtime| {
                user.run(&self.options.call, runtime, &choices, timeout)
                    .map_err(message)
            }),
            Kind::Program(program) => program
                .measure(run, &point.platform, &choices, folder, timeout)
                .map_err(message),
        }
    }
}

fn run_workload(
    workload: Workload,
    runtime: &Runtime,
    choices: &Choices,
    timeout: Option<Duration>,
) -> Result<Statistics> {
    let workload = choices
        .group
        .as_ref()
        .map_or(workload, |it| workload.with_group(it));
    let mut job = workload.prepare(runtime)?;
    let mut statistics = Statistics::default();
    for (acquire, release) in choices.dispatches() {
        job.set_fences(acquire, release);
        statistics = wait(&job.enqueue()?, timeout)?;
    }
    job.check()?;
    Ok(statistics)
}

impl UserKernel {
    fn run(
        &self,
        options: &CallOptions,
        runtime: &Runtime,
        choices: &Choices,
        timeout: Option<Duration>,
    ) -> Result<Statistics> {
        let wanted = (
            runtime.platform().finalize_options(),
            choices.macros.clone(),
        );
        let build = self.builds.iter().find(|(built, _)| *built == wanted);
        let (_, code) = build.context("there is no code for this platform")?;
        let executable = runtime.agent().load(code)?;
        let kernel = options.choose_kernel(&executable)?;
        let copy = |value: &Value| value.copy_to(runtime, &executable);
        let values: Vec<_> = self.call.values.iter().map(copy).collect::<Result<_>>()?;
        let arguments: Vec<_> = values.iter().map(Value::argument).collect();
        let grid = choices
            .group
            .as_ref()
            .map_or(options.grid(), |it| options.grid().with_group(it));
        let queue = runtime.agent().queue()?;
        let mut statistics = Statistics::default();
        for (acquire, release) in choices.dispatches() {
            let launch = kernel
                .prepare(grid, &arguments)?
                .with_fences(acquire, release);
            statistics = wait(&queue.launch(launch)?, timeout)?;
        }
        Ok(statistics)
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
