//! `advise`, with real measurements.

use crate::Folder;

const LOG: &str = "\
{\"application\":\"tdfir\",\"size\":[64,2,8],\"seconds\":1e-5,\"offloaded\":true}\r
\r
{\"application\":\"symm\",\"size\":[32,16],\"seconds\":0.002,\"offloaded\":false}\r
{\"application\":\"dft\",\"si";

#[test]
fn a_change_is_proposed_above_the_threshold_and_written_only_on_request() {
    let folder = Folder::new().with("log", LOG);
    let advise = "advise log --platform ultrazed-2 --set fpu=ieee";
    let report = folder.json(advise);
    assert_eq!(report["proposal"]["application"], "symm");
    let trials = report["trials"].as_array().unwrap();
    // Two cores with that unit do not fit the board, so each application has one core with three caches.
    assert_eq!(trials.len(), 6);
    assert!(
        trials
            .iter()
            .all(|it| it["nyuzi"]["cores"].as_u64() == Some(1))
    );
    let (refusal, note) = folder.output(&format!("{advise} --threshold 1e6 -o next.toml"), 0);
    assert!(note.starts_with("next.toml is not written"), "{note}");
    assert!(refusal.ends_with("Proposal: change nothing\n"), "{refusal}");
    assert_eq!(folder.file_count(), 1);
    assert_eq!(
        folder.output(&format!("{advise} -o next.toml"), 0).1,
        "Wrote next.toml\n"
    );
    let next = folder.json("info --platform next.toml");
    assert_eq!(next["platform"]["nyuzi"][0], report["proposal"]["nyuzi"]);
}

#[test]
fn bad_logs_and_options_are_refused() {
    let folder = (Folder::new().with("log", LOG).with("empty", "\n"))
        .with("broken", format!("{LOG}\n"))
        .with("strange", LOG.replace("tdfir", "ledger"))
        .with("huge", LOG.replace("32,16", "99999,99999"));
    folder.refuses("advise missing", 1, "missing: No such file");
    folder.refuses("advise empty", 1, "no requests");
    folder.refuses("advise broken", 1, "broken, line 4: invalid JSON");
    folder.refuses("advise strange", 1, "cannot measure \"ledger\"");
    let retired = r#"{"application":"ledger","size":1,"seconds":1,"offloaded":true}"#;
    let folder = folder.with("retired", format!("{retired}\n{LOG}"));
    assert!(
        folder
            .run("advise retired -p ultrazed-1 --applications 1")
            .contains("no workload")
    );
    folder.refuses("advise huge", 1, "beyond the limit");
    folder.refuses("advise log --threshold nan", 1, "above 0");
    folder.refuses("advise log -o log", 1, "cannot write log");
    folder.refuses("advise log --board zed", 2, "the boards are");
}

#[test]
fn whole_numbers_of_a_log_may_be_written_as_floats() {
    let line = |version: &str, size: &str| {
        format!(
            r#"{{"version":{version},"application":"dft","size":{size},"seconds":0.002,"offloaded":false}}"#
        )
    };
    let advice = |log: String| Folder::new().with("log.jsonl", log).run("advise log.jsonl");
    assert_eq!(advice(line("1.0", "[16.0]")), advice(line("1", "16")));
    let folder = Folder::new().with("log.jsonl", line("1", "16.5"));
    folder.refuses("advise log.jsonl", 1, "whole number");
}
