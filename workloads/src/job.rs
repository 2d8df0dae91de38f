//! A workload in a runtime's memory.

use hsa_runtime::aql::FenceScope;
use hsa_runtime::{Agent, Argument, Buffer, Dispatch, Grid, Kernel, Queue, Runtime};

use crate::instance::Instance;
use crate::{Error, Workload};

const SEED: u64 = 1;

const CLEAR: &str = include_str!("../kernels/clear.hsail");

/// Bytes on each side of the output that the kernel must leave alone.
const GUARD_BYTES: usize = 1024;

/// A workload that is ready to run, any number of times.
pub struct Job {
    queue: Queue,
    kernel: Kernel,
    /// What runs before it, if it adds to its output.
    clear: Option<Kernel>,
    grid: Grid,
    /// Its acquire and its release.
    fences: (FenceScope, FenceScope),
    instance: Instance,
    inputs: Vec<Buffer<u8>>,
    guard: Vec<u8>,
    /// The output between its two guards.
    output: Buffer<u8>,
}

impl Job {
    pub(crate) fn new(
        workload: &Workload,
        runtime: &Runtime,
        agent: &Agent,
        kernel: Kernel,
    ) -> Result<Self, Error> {
        let mut rng = fastrand::Rng::with_seed(SEED);
        let instance = (workload.instance)(workload.size, &mut rng)?;
        let clear = || agent.compile("clear.hsail", CLEAR)?.kernel("clear");
        let inputs = instance.inputs.iter().map(|data| runtime.buffer_from(data));
        let guard = crate::instance::random(GUARD_BYTES, &mut rng);
        // Every byte starts wrong, so that a result that is never written shows.
        let unwritten: Vec<u8> = instance.expected.iter().map(|byte| !byte).collect();
        let grid = Grid::new(&instance.grid).with_group(&workload.group[..instance.grid.len()]);
        Ok(Self {
            queue: agent.queue()?,
            kernel,
            clear: instance.accumulates.then(clear).transpose()?,
            grid: instance.own_grid.unwrap_or(grid),
            fences: (FenceScope::System, FenceScope::System),
            inputs: inputs.collect::<Result<_, _>>()?,
            output: runtime.buffer_from(&[&guard[..], &unwritten, &guard].concat())?,
            guard,
            instance,
        })
    }

    /// The size of its inputs and its output together.
    pub fn bytes(&self) -> usize {
        self.inputs.iter().map(Buffer::len).sum::<usize>() + self.instance.expected.len()
    }

    /// Has it run on another grid, for a kernel that divides the work differently.
    #[must_use]
    pub fn with_grid(self, grid: Grid) -> Self {
        Self { grid, ..self }
    }

    /// Replaces the system-scope fences of its later dispatches.
    pub fn set_fences(&mut self, acquire: FenceScope, release: FenceScope) {
        self.fences = (acquire, release);
    }

    /// Starts its kernel.
    pub fn enqueue(&self) -> Result<Dispatch<'_>, Error> {
        let (acquire, release) = self.fences;
        if let Some(clear) = &self.clear {
            let words = self.instance.expected.len() as u32 / 4;
            let launch = clear.prepare(words, &[self.output.at(GUARD_BYTES)])?;
            (self.queue.launch(launch.with_fences(acquire, release))?).wait()?;
        }
        let mut arguments: Vec<_> = self.inputs.iter().map(Argument::from).collect();
        arguments.push(self.output.at(GUARD_BYTES));
        arguments.extend(self.instance.scalars.iter().copied().map(Argument::from));
        let launch = self.kernel.prepare(self.grid, &arguments)?;
        Ok(self.queue.launch(launch.with_fences(acquire, release))?)
    }

    /// Checks that the output equals the reference's, and that inputs and guards are as they were.
    pub fn check(&self) -> Result<(), Error> {
        if self.fences.1 != FenceScope::System {
            self.queue.release_to_system()?;
        }
        let memory = self.output.to_vec();
        let end = memory.len() - GUARD_BYTES;
        for start in [0, end] {
            let mut pairs = memory[start..].iter().zip(&self.guard);
            if let Some(offset) = pairs.position(|(found, guard)| found != guard) {
                let offset = (start + offset) as isize - GUARD_BYTES as isize;
                return Err(Error::WroteOutside(offset));
            }
        }
        let mut inputs = self.inputs.iter().zip(&self.instance.inputs);
        if let Some(index) = inputs.position(|(buffer, data)| buffer.to_vec() != *data) {
            return Err(Error::ChangedInput(index));
        }
        compare(&memory[GUARD_BYTES..end], &self.instance)
    }
}

fn compare(output: &[u8], instance: &Instance) -> Result<(), Error> {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |sum, &b| sum << 8 | u64::from(b));
    let [found, expected] =
        [output, &instance.expected].map(|bytes| bytes.chunks(instance.element_bytes).map(number));
    let float = |bits: u64| f32::from_bits(bits as u32);
    let agree = |(a, b)| match instance.tolerance {
        Some(tolerance) => (float(a) - float(b)).abs() <= tolerance,
        None => a == b,
    };
    let pairs = found.zip(expected).enumerate();
    let mut wrong = pairs.filter(|&(_, pair)| !agree(pair));
    match wrong.next() {
        None => Ok(()),
        Some((index, (found, expected))) => Err(Error::WrongResult {
            count: 1 + wrong.count(),
            index,
            found,
            expected,
        }),
    }
}

#[test]
fn the_check_sees_every_kind_of_damage() {
    let runtime = Runtime::new().unwrap();
    let workload = crate::linear::VEC_ADD.with_size(&[5]);
    let after = |damage: fn(&mut Job)| {
        let mut job = workload.prepare(&runtime).unwrap();
        let unrun = job.check();
        assert!(matches!(unrun, Err(Error::WrongResult { count: 5, .. })));
        job.enqueue().unwrap().wait().unwrap();
        job.check().unwrap();
        damage(&mut job);
        job.check().unwrap_err()
    };
    let before_start = after(|job| job.output.write(GUARD_BYTES - 4, &[0; 4]));
    assert!(matches!(before_start, Error::WroteOutside(-4)));
    let past_end = after(|job| job.output.write(GUARD_BYTES + 20, &[0; 4]));
    assert!(matches!(past_end, Error::WroteOutside(20)));
    let inside = after(|job| job.output.write(GUARD_BYTES + 8, &[0; 4]));
    assert!(matches!(inside, Error::WrongResult { index: 2, .. }));
    let input = after(|job| job.inputs[1].fill(0));
    assert!(matches!(input, Error::ChangedInput(1)));
}
