//! `nyuzi-hsa sweep`

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::Folder;

const VEC_ADD: &str = include_str!("../../../workloads/kernels/vec_add.hsail");

/// Twelve runs, of which the four with nine cores are impossible.
const SMALL: &str = "sweep vec-add gauss-3x3 --size 256,4 --vary cores=1,2,9 --vary l2_kib=8..16x2";

const OWN: &str = "sweep k.hsail --grid 64 --arg u32:a.bin --arg random:u32 --arg zeros:u32";

const ENDLESS: &str = "module &m:1:0:$full:$large:$default;
                       prog kernel &endless() { @again: br @again; };";

impl Folder {
    /// The standard error of a sweep that succeeds.
    #[track_caller]
    fn sweep(&self, line: &str) -> String {
        self.output(line, 0).1
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn outputs(&self, folder: &str) -> [String; 4] {
        ["results.csv", "results.json", "plot.svg", "results.html"]
            .map(|it| self.text(&format!("{folder}/{it}")))
    }

    fn runs(&self, folder: &str) -> Value {
        let json = self.read(&format!("{folder}/results.json"));
        serde_json::from_slice::<Value>(&json).unwrap()["runs"].take()
    }

    /// Starts a sweep, and returns once so many of its runs have ended.
    fn started(&self, line: &str, runs: usize) -> Running {
        let mut child = self.command(line).stderr(Stdio::piped()).spawn().unwrap();
        let progress = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert_eq!(progress.take(runs).count(), runs);
        Running(child)
    }
}

/// A process that is killed at the end of its scope.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn with_own_kernel() -> Folder {
    Folder::new()
        .with("k.hsail", VEC_ADD)
        .with("a.bin", [1; 256])
}

#[test]
fn points_have_the_figures_of_bench_and_impossible_ones_their_reason() {
    let folder = Folder::new();
    let (table, progress) = folder.output(&format!("{SMALL} -o out"), 0);
    assert!(progress.contains("[12/12]"), "{progress}");
    let reason = "vec-add cores=9 l2_kib=8: impossible: 9 cores of 4 threads";
    assert!(
        table.contains(reason) && table.contains("are estimates"),
        "{table}"
    );
    let runs = folder.runs("out");
    assert_eq!(runs[8]["values"], json!({ "cores": 2, "l2_kib": 8 }));
    let bench = "bench gauss-3x3 --size 256,4 --mode timed --set cores=2 --set l2_kib=8";
    let timing = folder.json(bench)["workloads"][0]["timing"].take();
    assert_eq!(runs[8]["cycles"], timing["cycles"]);
    assert_eq!(runs[8]["seconds"], timing["seconds"]);
    // Nothing beats the smallest. Sizes rise from there, so a best run is the fastest so far.
    let mut fewest = u64::MAX;
    for run in &runs.as_array().unwrap()[6..10] {
        let cycles = run["cycles"].as_u64().unwrap();
        assert_eq!(run["best"], cycles < fewest, "{table}");
        fewest = fewest.min(cycles);
    }
    assert!(runs[10]["status"] == "impossible" && runs[10]["best"] == false);
}

#[test]
fn a_users_kernel_has_the_figures_of_run() {
    let folder = with_own_kernel();
    // Eight threads are impossible with the platform's own eight cores, but not with these.
    folder.sweep(&format!(
        "{OWN} --set threads=8 --vary cores=1,2 --vary fpu=ieee,none -o out"
    ));
    let run = OWN.replace("sweep", "run");
    let run = format!("{run} --mode timed --set threads=8 --set cores=2 --set fpu=none");
    let cycles = folder.json(&run)["timing"]["cycles"].as_u64().unwrap();
    assert_eq!(folder.runs("out")[3]["cycles"], cycles);
}

#[test]
fn no_point_is_best_through_what_has_no_price_or_does_not_fit() {
    let board = "version = 1\nname = 'Mine'\nluts = 100000\nflip_flops = 99999\nblock_rams = 400\ndsps = 400";
    let folder = Folder::new()
        .with("mine.toml", board)
        .with("old.toml", "version = 1");
    let line =
        "sweep gauss-5x5 --size 256,16 --set fpu=none --vary cores=1,2,4 --vary latency_ns=100,400";
    let (table, _) = folder.output(&format!("{line} --board mine.toml -o out"), 0);
    let best = folder
        .runs("out")
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["best"] == true)
        .collect::<Vec<_>>();
    assert_eq!(best, [true, true, true, true, false, false], "{table}");
    assert!(
        table.contains("latency_ns") && table.contains("no price"),
        "{table}"
    );
    let page = folder.text("out/results.html");
    assert!(
        page.contains("the limit of the Mine") && !page.contains("<script"),
        "{page}"
    );
    folder.refuses(&format!("{line} --board old.toml -o other"), 1, "luts");
}

#[test]
fn a_kernel_can_have_other_fences_warm_caches_and_other_groups() {
    let folder = with_own_kernel();
    let choices = "--vary fences=system,agent --vary caches=cold,warm --vary group=16,64";
    folder.sweep(&format!("{OWN} {choices} -o out"));
    let runs = folder.runs("out");
    let cycles = |index: usize| runs[index]["cycles"].as_u64().unwrap();
    assert!(cycles(4) < cycles(0) && cycles(6) < cycles(4), "{runs}");
    let run = format!("{} --group 16 --mode timed", OWN.replace("sweep", "run"));
    assert_eq!(folder.json(&run)["timing"]["cycles"], cycles(0));
}

#[test]
fn a_killed_sweep_resumes_to_the_same_files() {
    let folder = Folder::new();
    let line = "sweep gauss-3x3 --size 64,16 --vary cores=1..4 --vary l2_kib=8..64x2";
    folder.sweep(&format!("{line} -o unbroken"));
    drop(folder.started(&format!("{line} -o broken --host-threads 1"), 8));
    // Wherever the kill fell, leave half of the runs, and a line that breaks off.
    let name = "broken/journal-1-of-1.jsonl";
    let journal = folder.text(name);
    let kept: String = journal.split_inclusive('\n').take(1 + 8).collect();
    let folder = folder.with(name, kept + r#"{"run":8,"status":"ok","pico"#);
    let progress = folder.sweep(&format!("{line} -o broken"));
    assert!(progress.starts_with("Resuming with 8 of 16"), "{progress}");
    assert_eq!(progress.matches("/16] ").count(), 8, "{progress}");
    assert_eq!(folder.outputs("broken"), folder.outputs("unbroken"));
    let progress = folder.sweep(&format!("{line} -o broken"));
    assert!(
        progress.starts_with("Resuming with 16 of 16 runs done\n") && !progress.contains("/16] ")
    );
    assert_eq!(folder.outputs("broken"), folder.outputs("unbroken"));
}

#[test]
fn shards_merge_to_the_same_files() {
    let folder = Folder::new();
    folder.sweep(&format!("{SMALL} -o whole"));
    folder.sweep(&format!("{SMALL} -o a --shard 3/3"));
    folder.sweep(&format!("{SMALL} -o a --shard 1/3"));
    let (_, error) = folder.output("sweep --merge a", 1);
    assert!(error.contains("4 of 12 runs are missing"), "{error}");
    assert_eq!(folder.runs("a")[1]["status"], "missing");

    // The job script, as Slurm starts it for the middle task of --array=0-2.
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_nyuzi-hsa"));
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::split_paths(&path);
    let path = std::env::join_paths([program.parent().unwrap().into()].into_iter().chain(path));
    let task = [("MIN", "0"), ("ID", "1"), ("MAX", "2")];
    let output = std::process::Command::new("bash")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/sweep.sbatch"))
        .args(SMALL.split(' ').skip(1).chain(["-o", "b", "-p", "default"]))
        .envs(task.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value)))
        .env("PATH", path.unwrap())
        .current_dir(&folder.0)
        .output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");

    folder.run("sweep --merge a b -o joined");
    assert_eq!(folder.outputs("joined"), folder.outputs("whole"));
    folder.run("sweep --merge whole/results.json -o copy");
    assert_eq!(folder.outputs("copy"), folder.outputs("whole"));
}

#[test]
fn another_sweeps_results_are_left_alone() {
    let folder = with_own_kernel();
    let line = format!("{OWN} --vary cores=1 -o out");
    folder.sweep(&line);
    let stored = |it: &Folder| (it.outputs("out"), it.text("out/journal-1-of-1.jsonl"));
    let before = stored(&folder);
    for (old, new, cause) in [
        (
            "cores=1",
            "cores=1,2",
            "it varies `cores=1`, not `cores=1,2`",
        ),
        ("-o", "-p ultrazed-1 -o", "its platform is `default`"),
        ("-o", "--set l2_kib=8 -o", "it sets"),
        ("-o", "--group 16 --shard 2/2 -o", "work-group 16"),
        ("--grid 64", "--grid 32", "grid 64"),
        ("random:u32", "random:u32:64:9", "other code or arguments"),
    ] {
        folder.refuses(&line.replace(old, new), 1, cause);
    }
    let folder = folder.with("a.bin", [2; 256]);
    folder.refuses(&line, 1, "other code or arguments");
    let edited = VEC_ADD.replace("add_u32", "sub_u32");
    let folder = folder.with("a.bin", [1; 256]).with("k.hsail", edited);
    folder.refuses(&line, 1, "other code or arguments");
    folder.sweep(&line.replace("-o out", "-o other"));
    folder.refuses("sweep --merge out other", 1, "different sweep");
    folder.refuses("sweep --merge other -o out", 1, "different sweep");
    assert_eq!(stored(&folder), before);
    let folder = folder.with("results.csv", "mine");
    folder.refuses(&line.replace("-o out", "-o ."), 1, "would be replaced");
}

#[test]
fn failed_runs_are_reported_and_tried_again() {
    let folder = with_own_kernel().with("endless.hsail", ENDLESS);
    let endless = "sweep endless.hsail --grid 1 --vary cores=9,1 -o endless --host-threads 1";
    let running = folder.started(endless, 1);
    folder.refuses(endless, 1, "another process");
    drop(running);
    for _ in 0..2 {
        let (_, stderr) = folder.output(&format!("{endless} --timeout 0.05"), 1);
        assert!(
            stderr.contains("[2/2] endless cores=1: failed: it had not ended"),
            "{stderr}"
        );
        assert!(stderr.ends_with("error: 1 of 2 runs failed\n"), "{stderr}");
    }
    let faulty = "sweep k.hsail --grid 4096 --arg zeros:u8:4 --arg zeros:u8:4 --arg zeros:u8:4";
    for out in ["first", "second"] {
        let (table, _) = folder.output(&format!("{faulty} --vary cores=1 -o {out}"), 1);
        assert!(table.contains("failed: kernel &vec_add failed"), "{table}");
    }
    assert_eq!(folder.outputs("first"), folder.outputs("second"));
}

#[test]
fn names_stay_text() {
    let platform = r#"version = 1
                      name = "=1+1,\"<script>alert(1)</script>\u0001""#;
    let folder = Folder::new().with("p.toml", platform);
    folder.sweep("sweep vec-add --size 16 -p p.toml --vary description=<script>,=2+2 -o out");
    let [csv, _, svg, page] = folder.outputs("out");
    let name = "vec-add,\"'=1+1,\"\"<script>alert(1)</script>\u{1}\"";
    assert!(csv.contains(&format!("{name},\"'=2+2\",ok,")), "{csv}");
    assert!(svg.contains("=1+1,&quot;&lt;script&gt;alert(1)"), "{svg}");
    assert!(svg.contains("description=&lt;script&gt;"), "{svg}");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    assert!(!svg.contains("<script") && !svg.contains('\u{1}'));
}

/// These files stay as they are in every later release.
#[test]
fn results_of_version_1_open() {
    let results = include_str!("sweep-1.json");
    let journal = include_str!("sweep-1.jsonl");
    let folder = Folder::new()
        .with("a.json", results)
        .with("a.jsonl", journal);
    let stored = serde_json::from_str::<Value>(results).unwrap()["runs"].take();
    for source in ["a.json", "a.jsonl"] {
        let runs = folder.json(&format!("sweep --merge {source} -o from-{source}"))["runs"].take();
        for (index, run) in stored.as_array().unwrap().iter().enumerate() {
            for (key, value) in run.as_object().unwrap() {
                assert_eq!(runs[index][key], *value, "{source} {key}");
            }
        }
    }
    let newer = results.replace(r#""version": 1"#, r#""version": 999"#);
    let folder = folder
        .with("newer.json", newer)
        .with("cut.json", &results[..99]);
    folder.refuses("sweep --merge newer.json -o out", 1, "version 999");
    folder.refuses("sweep --merge cut.json -o out", 1, "holds no sweep's");
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    let folder = with_own_kernel();
    fs::create_dir(folder.0.path().join("empty")).unwrap();
    for (options, status, cause) in [
        ("--vary core=1,2", 1, "has no `core`"),
        ("--vary fpu=none,fast", 1, "fpu=fast"),
        ("--vary cores=4..1", 2, "ends before"),
        ("--vary cores=9..12", 1, "every point is impossible"),
        ("--vary cores=1 --vary nyuzi.cores=2", 1, "same field"),
        (
            "--vary cas_ns=1..999 --vary latency_ns=1..999",
            1,
            "more than",
        ),
        ("--vary cores=1 --shard 0/2", 2, "from 1 to N"),
        ("--vary cores=1 --timeout 0", 2, "positive"),
        ("--vary cores=1 k.hsail", 1, "needs a --grid"),
        ("--vary cores=1 vec-sub", 1, "no workload"),
        ("--vary cores=1 vec-add --grid 4", 1, "use --size"),
        ("--vary cores=1 vec-add --arg 4", 1, "with a --grid"),
        ("--vary cores=1 k.hsail --grid 4", 1, "takes 3 arguments"),
        ("--merge empty", 1, "holds no sweep's results"),
        ("vec-add", 2, "--vary"),
    ] {
        folder.refuses(&format!("sweep -o out {options}"), status, cause);
    }
}

#[test]
fn an_array_with_gaps_needs_the_number_of_shards() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("/bin/echo", folder.path("nyuzi-hsa")).unwrap();
    let run_task_7 = |shards: &str| {
        let task = [("MIN", "3"), ("MAX", "7"), ("COUNT", "2"), ("ID", "7")];
        let path = format!("{}:{}", folder.path("").display(), env!("PATH"));
        let output = std::process::Command::new("bash")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/sweep.sbatch"))
            .envs(task.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value)))
            .envs([("PATH", path.as_str()), ("NYUZI_HSA_SHARDS", shards)])
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat());
        (output.status.success(), text.unwrap())
    };
    let (succeeds, text) = run_task_7("16");
    assert!(
        succeeds && text.starts_with("sweep --shard 7/16 "),
        "{text}"
    );
    let (succeeds, text) = run_task_7("");
    assert!(!succeeds && text.contains("set NYUZI_HSA_SHARDS"), "{text}");
}
