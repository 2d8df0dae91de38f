//! `bench` and `info`, and the options that choose a system.

use crate::Folder;

#[test]
fn bench_checks_every_workload_at_the_papers_size() {
    let table = Folder::new().run("bench");
    for workload in workloads::ALL {
        let row = table.lines().find(|row| row.starts_with(workload.name()));
        assert_eq!(row.unwrap().split_whitespace().nth(2), Some("ok"));
    }
    assert!(table.contains("512x512") && table.contains("lane utilisation"));
}

#[test]
fn bench_runs_on_every_preset() {
    for preset in hsa_runtime::Platform::preset_names() {
        let report =
            Folder::new().json(&format!("bench vec-add gauss-3x3 --size 40,9 -p {preset}"));
        assert_eq!(report["platform"]["name"], preset);
        assert_eq!(report["workloads"][0]["wavefronts"], 3);
        assert_eq!(report["workloads"][1]["result"], "ok");
    }
}

#[test]
fn a_failed_workload_fails_the_command() {
    let (table, errors) = Folder::new().output("bench vec-add --group 4096", 1);
    assert!(table.contains("failed") && errors.starts_with("error: vec-add: "));
}

#[test]
fn info_shows_the_platform_in_force() {
    let folder = Folder::new();
    let platform = folder.run("info --platform sidewinder-4 --set cores=3 --toml");
    let folder = folder.with("mine.toml", platform);
    let agent = &folder.json("info --platform mine.toml")["agents"][0];
    assert_eq!(agent["nyuzi"]["cores"], 3);
    assert_eq!(agent["limits"]["wavefront_items"], 16);
    assert!(folder.run("info").contains("Platform default, fast mode"));
}

#[test]
fn wrong_choices_are_named() {
    let folder = Folder::new().with("bad.toml", "version = 1\ncores ==");
    folder.refuses("bench vec-sub", 2, "vec-add");
    folder.refuses("bench mat-mul --size 8192,8192,8192", 1, "limit of 2^33");
    folder.refuses("info --mode slow", 2, "`fast` and `timed`");
    folder.refuses("info --platform nope", 1, "sidewinder-8");
    folder.refuses("info --platform bad.toml", 1, "line 2");
    folder.refuses("info --set cores=0", 1, "cores");
}
