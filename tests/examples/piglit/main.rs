//! Runs piglit's OpenCL program-execution tests, by the inputs and outputs in their comments.
//!
//! `cargo run --release -p tests --example piglit -- CACHE PATH...` takes files and folders of tests.
//! The folder `CACHE` keeps their SPIR-V for later runs.

mod argument;
mod description;

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use argument::Given;
use description::{Description, Section};
use hsa_runtime::{Argument, Executable, Grid, Runtime};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const TIMEOUT: Duration = Duration::from_secs(120);

fn find(path: &Path, found: &mut Vec<PathBuf>) -> Result {
    if path.is_dir() {
        for entry in path.read_dir()? {
            find(&entry?.path(), found)?;
        }
    } else if path
        .extension()
        .is_some_and(|it| it == "cl" || it == "program_test")
    {
        found.push(path.to_owned());
    }
    Ok(())
}

fn compile(runtime: &Runtime, cache: &Path, path: &Path, config: &Section) -> Result<Executable> {
    let path = config
        .get("program_source_file")
        .map_or(path.to_owned(), |name| path.with_file_name(name));
    let (source, options) = (fs::read(&path)?, config.get("build_options").unwrap_or(""));
    let mut hasher = DefaultHasher::new();
    (&source, options).hash(&mut hasher);
    let cached = cache.join(format!("{:016x}.spv", hasher.finish()));
    if !cached.exists() {
        let mut compiler = opencl::Compiler::new();
        for definition in options.split("-D").skip(1) {
            compiler.define(definition.trim());
        }
        fs::write(
            &cached,
            compiler.to_spirv(&path.to_string_lossy(), &source)?,
        )?;
    }
    Ok(runtime
        .agent()
        .compile(&cached.to_string_lossy(), fs::read(&cached)?)?)
}

fn run(runtime: &Runtime, executable: &Executable, test: &Section) -> Result {
    let kernel = executable.kernel(test.get("kernel_name").ok_or("it names no kernel")?)?;
    let dimensions = test.get("dimensions").unwrap_or("1").parse()?;
    let sizes = |key| -> Result<Option<Vec<u32>>> {
        let parse = |text: &str| {
            text.split_whitespace()
                .take(dimensions)
                .map(str::parse)
                .collect::<std::result::Result<_, _>>()
        };
        Ok(test.get(key).map(parse).transpose()?)
    };
    if sizes("global_offset")?.is_some_and(|offset| offset.iter().any(|&it| it != 0)) {
        return Err("an HSA grid has no offset".into());
    }
    let size = sizes("global_size")?.unwrap_or(vec![1; dimensions]);
    // Some tests leave the work-group open, but race on a `local` variable unless it has one work-item.
    let group = sizes("local_size")?.or((kernel.group_bytes() > 0).then(|| vec![1; dimensions]));
    let grid = group.map_or(Grid::new(&size), |group| {
        Grid::new(&size).with_group(&group)
    });

    let parse = |key| test.all(key).map(Given::parse).collect::<Result<Vec<_>>>();
    let (inputs, outputs) = (parse("arg_in")?, parse("arg_out")?);
    let (mut buffers, mut givens) = (Vec::new(), Vec::new());
    for index in 0..kernel.parameters().len() {
        let given = inputs
            .iter()
            .chain(&outputs)
            .find(|it| it.index == index)
            .ok_or("an argument is missing")?;
        // An output starts out wrong, so that a result that is never written shows.
        let is_input = inputs.iter().any(|it| it.index == index);
        let bytes = Vec::from_iter(
            given
                .bytes()
                .into_iter()
                .map(|byte| if is_input { byte } else { !byte }),
        );
        buffers.push(runtime.buffer_from(&bytes)?);
        givens.push(given);
    }
    let argument = |index: usize| match (givens[index], kernel.parameters()[index].bytes()) {
        (given, _) if !given.is_buffer => Argument::bytes(given.bytes()),
        (given, 4) => Argument::group_memory(given.bytes().len() as u32),
        (given, _) if given.is_null() => 0_u64.into(),
        _ => (&buffers[index]).into(),
    };
    let (arguments, queue) = (
        Vec::from_iter((0..givens.len()).map(argument)),
        runtime.agent().queue()?,
    );
    queue
        .enqueue(&kernel, grid, &arguments)?
        .wait_timeout(TIMEOUT)
        .ok_or("it does not end")??;
    outputs
        .iter()
        .try_for_each(|output| output.check(&buffers[output.index].to_vec()))
}

fn main() -> Result {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("warn"));
    let mut arguments = env::args_os().skip(1).map(PathBuf::from);
    let cache = arguments
        .next()
        .ok_or("give a folder for the cache, and then piglit's tests")?;
    fs::create_dir_all(&cache)?;
    let mut paths = Vec::new();
    arguments.try_for_each(|path| find(&path, &mut paths))?;
    paths.sort();

    let runtime = Runtime::builder().host_threads(1).start()?;
    let (mut files, mut tests, mut skipped) = ([0, 0], [0, 0], 0);
    for path in &paths {
        let (name, description) = (
            path.file_name().unwrap_or_default().display(),
            Description::parse(&String::from_utf8_lossy(&fs::read(path)?)),
        );
        if let Some(reason) = description.reason_to_skip() {
            println!("skipped {name}: {reason}");
            skipped += 1;
            continue;
        }
        let (executable, failures) = (
            compile(&runtime, &cache, path, &description.config),
            tests[1],
        );
        for test in &description.tests {
            let outcome = executable
                .as_ref()
                .map_err(|_| "it does not compile".into())
                .and_then(|it| run(&runtime, it, test));
            tests[usize::from(outcome.is_err())] += 1;
            if let (Ok(_), Err(error)) = (&executable, outcome) {
                println!("FAILED {name}: {}: {error}", test.get("name").unwrap_or(""));
            }
        }
        let has_failed = executable.is_err() || tests[1] > failures;
        match executable {
            Err(error) => println!(
                "FAILED {name}, all {} tests: {error}",
                description.tests.len()
            ),
            Ok(_) if !has_failed => println!("ok {name}"),
            Ok(_) => {}
        }
        files[usize::from(has_failed)] += 1;
    }
    println!(
        "files: {} passed, {} failed, {skipped} skipped",
        files[0], files[1]
    );
    println!("tests: {} passed, {} failed", tests[0], tests[1]);
    Ok(())
}
