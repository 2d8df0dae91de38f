//! `nyuzi-hsa test`

mod case;
mod suite;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use crate::instruments::{Gathered, InstrumentOptions};
use crate::options::SystemOptions;
use crate::report;

#[derive(Args)]
#[command(after_help = "\
NAME.test.toml describes tests of the kernels in NAME.hsail or NAME.cl:

  version = 1

  [[case]]
  name = \"adds\"
  grid = 3
  args = { a = \"list:u32:1,2,3\", b = \"list:u32:10,20,30\", sum = \"zeros:u32\" }
  expect.sum = [11, 22, 33]

The values of `args` are those of `nyuzi-hsa run --arg`. A case may also have `files`, `kernel`,
`group`, `group_memory`, `exact_addresses`, `tolerance` and `timeout`, and `error` for `expect`.
With `finding = \"race\"` it runs under the checks, and passes if they find that and nothing else.")]
pub(crate) struct Test {
    /// Folders to search for *.test.toml, or such files
    #[arg(required = true, value_name = "FOLDER|FILE")]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    system: SystemOptions,
    #[command(flatten)]
    instruments: InstrumentOptions,
}

/// What became of a case, or of a file that could not be read.
struct Verdict {
    file: String,
    case: Option<String>,
    problem: Option<String>,
}

impl Test {
    pub(crate) fn execute(self) -> Result<()> {
        let mut files = Vec::new();
        for path in &self.paths {
            let found = suite::find(path)?;
            ensure!(
                !found.is_empty(),
                "{} has no *{} file",
                path.display(),
                suite::SUFFIX
            );
            files.extend(found);
        }
        let chosen = self.instruments.choose()?;
        chosen.check_outputs(&files)?;
        chosen.clear_findings()?;
        let runtime = self.system.start_watched(&chosen.instruments)?;
        let mut verdicts = Vec::new();
        for file in &files {
            let setting = case::Setting::new(&runtime, &self.system, &chosen.instruments, file);
            verdicts.extend(self.run_file(setting, file)?);
        }
        let failed = verdicts.iter().filter(|it| it.problem.is_some()).count();
        let passed = verdicts.len() - failed;
        if self.json {
            let cases: Vec<_> = verdicts.iter().map(Verdict::to_json).collect();
            let fields = json!({ "passed": passed, "failed": failed, "cases": cases });
            report::print_json(runtime.platform(), runtime.mode(), fields)?;
        } else {
            report::print(&format!("\n{passed} passed, {failed} failed\n"))?;
        }
        ensure!(failed == 0, "{failed} of {} tests failed", verdicts.len());
        let gathered = Gathered::of(&runtime);
        gathered.verdict()?;
        chosen.present(&gathered, !self.json)
    }

    fn run_file(&self, mut setting: case::Setting, file: &Path) -> Result<Vec<Verdict>> {
        let judge = |case: Option<&str>, outcome: Result<()>| {
            let verdict = Verdict {
                file: file.display().to_string(),
                case: case.map(str::to_owned),
                problem: outcome.err().map(|error| format!("{error:#}")),
            };
            if !self.json {
                report::print(&verdict.to_text())?;
            }
            Ok(verdict)
        };
        match suite::read(file) {
            Ok(cases) => (cases.iter())
                .map(|case| judge(Some(&case.name), case.check(&mut setting)))
                .collect(),
            Err(error) => Ok(vec![judge(None, Err(error))?]),
        }
    }
}

impl Verdict {
    fn to_text(&self) -> String {
        let word = if self.problem.is_some() {
            "FAILED"
        } else {
            "ok"
        };
        let case = self
            .case
            .as_ref()
            .map_or_else(String::new, |name| format!(": {name}"));
        let lines = self.problem.iter().flat_map(|problem| problem.lines());
        let details: String = lines.map(|line| format!("        {line}\n")).collect();
        format!("{word:<8}{}{case}\n{details}", self.file)
    }

    fn to_json(&self) -> serde_json::Value {
        json!({
            "file": self.file,
            "name": self.case,
            "passed": self.problem.is_none(),
            "problem": self.problem,
        })
    }
}
