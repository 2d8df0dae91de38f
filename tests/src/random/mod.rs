//! Random kernels, checked against a reference evaluator that shares no code with the finalizer.
//!
//! A seed gives a program in a small representation of its own. That is printed as HSAIL and run on
//! the device, and also evaluated directly; the two must leave the same bytes in memory.
//!
//! To cover another instruction, add it to `operation.rs` if it only computes a value, and otherwise
//! as a statement to `program.rs`, `print.rs` and `evaluate.rs`. Then give it a production in
//! `generate`.

mod atomic;
mod device;
mod evaluate;
mod generate;
mod memory;
mod operation;
mod print;
mod program;
mod shrink;
mod types;

use std::fmt;
use std::mem::{self, Discriminant};
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use hsa_runtime::Error;

use self::device::Devices;
use self::evaluate::{Undefined, evaluate};
use self::generate::generate;
use self::memory::Byte;
use self::program::{Program, little_endian};

/// A kernel that runs this long is taken to hang. They need milliseconds.
const TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_WHILE_SHRINKING: Duration = Duration::from_millis(300);
const TIME_FOR_SHRINKING: Duration = Duration::from_secs(20);

/// The HSAIL text of the kernel with this seed.
pub fn hsail(seed: u64) -> String {
    generate(seed).to_string()
}

/// Runs random kernels on the device and compares their results with the reference's.
#[derive(Default)]
pub struct Checker {
    devices: Devices,
}

/// A kernel that went wrong. It prints as its seed, the problem, its HSAIL and its launch.
pub struct Failure {
    seed: u64,
    program: Program,
    problem: Problem,
}

enum Problem {
    Error(Error),
    Panic(String),
    WrongResult(String),
}

impl Checker {
    /// A checker that gives the runtime BRIG from another assembler, rather than text.
    pub fn with_assembler(assembler: fn(&str) -> Vec<u8>) -> Self {
        let mut checker = Self::default();
        checker.devices.assembler = Some(assembler);
        checker
    }

    /// A checker whose platform has these overrides.
    pub fn with_settings(settings: &'static [&'static str]) -> Self {
        let mut checker = Self::default();
        checker.devices.settings = settings;
        checker
    }

    /// Has it export each kernel, and run the image.
    #[must_use]
    pub fn exporting(mut self) -> Self {
        self.devices.exports = true;
        self
    }

    /// A checker that pads each function beyond what the finalizer inlines twice, so that it is
    /// really called.
    pub fn with_large_functions() -> Self {
        Self::with_assembler(|text| {
            let padding = format!("{} ret; }};", "nop; ".repeat(4001));
            let (functions, kernel) = text.split_at(text.rfind("kernel &").unwrap_or(0));
            (functions.replace("\n};", &padding) + kernel).into()
        })
    }

    /// Has the finalizer leave these passes out from now on.
    pub fn skip_passes(&mut self, names: &[&str]) {
        self.devices.skipped_passes = names.iter().map(|&name| name.to_owned()).collect();
    }

    /// Checks the kernel with this seed.
    ///
    /// # Panics
    /// If the generator made a kernel whose result is undefined.
    pub fn check(&mut self, seed: u64) -> Result<(), Box<Failure>> {
        let program = generate(seed);
        match self.problem(&program, TIMEOUT) {
            Ok(None) => Ok(()),
            Ok(Some(problem)) => Err(Box::new(Failure {
                seed,
                program,
                problem,
            })),
            Err(cause) => panic!("seed {seed} gives an undefined kernel: {cause:?}\n{program}"),
        }
    }

    /// Cuts a failing kernel down while it fails in the same way.
    pub fn shrink(&mut self, failure: &mut Failure) {
        let deadline = Instant::now() + TIME_FOR_SHRINKING;
        failure.program = shrink::shrink(failure.program.clone(), deadline, |candidate| match self
            .problem(candidate, TIMEOUT_WHILE_SHRINKING)
        {
            Ok(Some(problem)) if problem.kind() == failure.problem.kind() => {
                failure.problem = problem;
                true
            }
            _ => false,
        });
    }

    fn problem(
        &mut self,
        program: &Program,
        timeout: Duration,
    ) -> Result<Option<Problem>, Undefined> {
        let expected = evaluate(program)?;
        let run = AssertUnwindSafe(|| self.devices.run(program, timeout));
        Ok(match panic::catch_unwind(run) {
            Ok(Ok([input, _])) if input != program.initial_bytes(Program::INPUT) => {
                Some(Problem::WrongResult("the kernel wrote to %input".into()))
            }
            Ok(Ok([_, output])) => {
                first_difference(program, &expected, &output).map(Problem::WrongResult)
            }
            Ok(Err(error)) => Some(Problem::Error(error)),
            Err(payload) => {
                let formatted = payload.downcast_ref::<String>().map(String::as_str);
                let message = formatted.or(payload.downcast_ref::<&str>().copied());
                Some(Problem::Panic(message.unwrap_or_default().into()))
            }
        })
    }
}

/// Describes the first element of the output that is wrong, with the store that should have made it.
fn first_difference(program: &Program, expected: &[Byte], actual: &[u8]) -> Option<String> {
    let values: Vec<u8> = expected.iter().filter_map(|byte| byte.value).collect();
    let is_wrong = |&offset: &usize| values[offset] != actual[offset];
    let first = (0..values.len()).find(is_wrong)?;
    let (size, source) = match expected[first].writer {
        None => (1, "no work-item stores there".to_owned()),
        Some(visit) => {
            let index = visit.statement as usize;
            let statement = &program.statements[index];
            let access = statement.access().expect("only accesses write");
            let (line, text) = (program.line_of(index), program.statement(statement));
            let source = format!(
                "work-item {} stores it at line {line}, `{text}`",
                visit.item
            );
            (access.element.bytes() as usize, source)
        }
    };
    let start = first - first % size;
    let [got, wanted] = [actual, &values].map(|bytes| little_endian(&bytes[start..start + size]));
    let count = (0..values.len()).filter(is_wrong).count();
    Some(format!(
        "%output+{start} is {got:#x}, not {wanted:#x}; {source}; {count} bytes differ"
    ))
}

impl Problem {
    fn kind(&self) -> (Discriminant<Self>, Option<Discriminant<Error>>) {
        let error = match self {
            Self::Error(error) => Some(mem::discriminant(error)),
            _ => None,
        };
        (mem::discriminant(self), error)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(Error::Cancelled) => f.write_str("the kernel does not end"),
            Self::Error(error) => error.fmt(f),
            Self::Panic(message) => write!(f, "panic: {message}"),
            Self::WrongResult(description) => f.write_str(description),
        }
    }
}

impl Failure {
    /// One line with the seed, the kernel's length and the problem.
    pub fn summary(&self) -> String {
        let problem = self.problem.to_string();
        let first_line = problem.lines().next().unwrap_or_default();
        let length = self.program.statements.len();
        format!("seed {} ({length} statements): {first_line}", self.seed)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {}: {}\n", self.seed, self.problem)?;
        write!(f, "{}{}", self.program, self.program.launch())
    }
}

#[cfg(test)]
mod tests {
    use super::operation::Opcode;
    use super::program::{Query, Statement};
    use super::*;

    fn uses(program: &Program, opcode: Opcode) -> bool {
        let matches = |statement: &Statement| matches!(statement, Statement::Compute(operation, ..) if operation.opcode == opcode);
        program.statements.iter().any(matches)
    }

    #[test]
    fn generated_kernels_have_defined_results() {
        for seed in 1_000_000..1_000_300 {
            assert_eq!(evaluate(&generate(seed)).err(), None, "seed {seed}");
        }
    }

    #[test]
    fn the_reference_notices_races() {
        let mut program = (0..)
            .map(generate)
            .find(|program| program.grid.items() > 1)
            .unwrap();
        for statement in &mut program.statements {
            if let Statement::Query(query @ Query::WorkItemFlatAbsId, _) = statement {
                *query = Query::WorkGroupId(2);
            }
        }
        assert_eq!(evaluate(&program).err(), Some(Undefined::Race));
    }

    #[test]
    fn shrinking_leaves_little_but_the_culprit() {
        let fails = |program: &Program| uses(program, Opcode::MulHi) && evaluate(program).is_ok();
        let program = (0..).map(generate).find(fails).unwrap();
        let small = shrink::shrink(program, Instant::now() + Duration::from_secs(600), fails);
        assert!(
            fails(&small) && small.statements.len() == 1 + small.functions.len(),
            "{small}"
        );
    }

    #[test]
    fn a_difference_names_its_store_and_line() {
        let program = generate(0);
        let expected = evaluate(&program).unwrap();
        let mut actual: Vec<u8> = expected.iter().filter_map(|byte| byte.value).collect();
        assert_eq!(first_difference(&program, &expected, &actual), None);

        let offset = expected
            .iter()
            .position(|byte| byte.writer.is_some())
            .unwrap();
        actual[offset] ^= 1;
        let store = expected[offset].writer.unwrap().statement as usize;
        let (line, text) = (program.line_of(store), program.to_string());
        let quoted = text.lines().nth(line - 1).unwrap().trim_matches([' ', ';']);
        let report = first_difference(&program, &expected, &actual).unwrap();
        assert!(
            report.contains(&format!("line {line}, `{quoted}`")),
            "{report}"
        );
    }
}
