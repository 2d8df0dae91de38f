//! An ordinary kernel or one of the paper's five, as a launch whose buffers can be compared.

use anyhow::Result;
use hsa_runtime::{Argument as Given, Buffer, CodeObject, Grid, Kernel, Program, Runtime};
use workloads::ordinary::{self, Argument, Comparison};

pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) program: Program,
    pub(crate) grid: Grid,
    pub(crate) arguments: Vec<Argument>,
}

impl Case {
    /// The ordinary kernels whose names contain one of `names`, or all. They need `clang`.
    pub(crate) fn ordinary(names: &[String], work_items: Option<u32>) -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for benchmark in ordinary::ALL
            .iter()
            .filter(|it| is_chosen(it.name(), names))
        {
            let launch = benchmark.launch(work_items.unwrap_or(benchmark.usual_work_items()))?;
            let mut program = Program::new();
            program.add_module(&format!("{}.cl", benchmark.name()), benchmark.source())?;
            cases.push(Self {
                name: benchmark.name(),
                program,
                grid: Grid::new(&launch.grid).with_group(&launch.group),
                arguments: launch.arguments,
            });
        }
        Ok(cases)
    }

    /// The same for the paper's, with random data.
    pub(crate) fn of_paper(names: &[String], work_items: Option<u32>) -> Result<Vec<Self>> {
        let side = work_items.map_or(250, u32::isqrt);
        let mut rng = fastrand::Rng::with_seed(1);
        let mut buffer = |bytes: u32| Argument::Buffer {
            before: (0..bytes).map(|_| rng.u8(..)).collect(),
            after: None,
            comparison: Comparison::Exact(1),
        };
        let mut cases = Vec::new();
        for workload in workloads::ALL
            .iter()
            .filter(|it| is_chosen(it.name(), names))
        {
            let square = Grid::new([side, side]).with_group([128, 1]);
            let (grid, buffers, element_bytes, sides) = match workload.name() {
                "vec-add" => (Grid::new([side * side]), 3, 4, 0),
                "mat-mul" => (square, 3, 4, 2),
                _ => (square, 2, 1, 2),
            };
            let buffers = (0..buffers).map(|_| buffer(side * side * element_bytes));
            let sides = (0..sides).map(|_| Argument::Value(side.to_le_bytes().into()));
            let mut program = Program::new();
            program.add_module(workload.name(), workload.source())?;
            cases.push(Self {
                name: workload.name(),
                program,
                grid,
                arguments: buffers.chain(sides).collect(),
            });
        }
        Ok(cases)
    }

    /// Finalizes it for a runtime, and fills its buffers there.
    pub(crate) fn load(&self, runtime: &Runtime) -> Result<Loaded<'_>> {
        let code = self.program.finalize(&runtime.agent().finalize_options())?;
        let mut buffers = Vec::new();
        for argument in &self.arguments {
            if let Argument::Buffer { before, .. } = argument {
                buffers.push(runtime.buffer_from(before)?);
            }
        }
        Ok(Loaded {
            case: self,
            kernel: runtime.agent().load(&code)?.kernels()[0].clone(),
            code,
            buffers,
        })
    }
}

fn is_chosen(name: &str, names: &[String]) -> bool {
    names.is_empty() || names.iter().any(|it| name.contains(it))
}

pub(crate) struct Loaded<'a> {
    case: &'a Case,
    pub(crate) code: CodeObject,
    kernel: Kernel,
    pub(crate) buffers: Vec<Buffer<u8>>,
}

impl Loaded<'_> {
    pub(crate) fn launch(&self) -> Result<hsa_runtime::Launch<'_>> {
        let mut buffers = self.buffers.iter();
        let give = |argument: &Argument| match argument {
            Argument::Value(bytes) => Some(Given::bytes(&bytes[..])),
            Argument::Local(bytes) => Some(Given::group_memory(*bytes)),
            _ => buffers.next().map(Given::from),
        };
        let arguments = Vec::from_iter(self.case.arguments.iter().filter_map(give));
        Ok(self.kernel.prepare(self.case.grid, &arguments)?)
    }
}
