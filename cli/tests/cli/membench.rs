//! `membench`, and the fixed-function cores on the command line.

use crate::Folder;

/// The columns of each experiment's table.
fn measure<const N: usize>(experiments: [&str; N], options: &str) -> [Vec<Vec<f64>>; N] {
    let report = Folder::new().json(&format!("membench {} {options}", experiments.join(" ")));
    experiments.map(|name| {
        let mut tables = report["experiments"].as_array().unwrap().iter();
        let table = tables.find(|table| table["name"] == name).unwrap();
        let column = |index| {
            let rows = table["rows"].as_array().unwrap().iter();
            Vec::from_iter(rows.filter_map(|row| row["values"][index].as_f64()))
        };
        let count = table["columns"].as_array().unwrap().len();
        (0..count).map(column).collect()
    })
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    let error = found / expected - 1.0;
    assert!(error.abs() <= share, "{found} is not {expected}");
}

#[test]
fn hbm_has_the_papers_latency_throughput_and_order_of_patterns() {
    let names = ["pages", "latency", "throughput", "random", "database"];
    let [pages, latency, throughput, random, database] = measure(names, "-p hbm");
    assert!(pages[0].is_sorted_by(|a, b| a < b), "{pages:?}");
    assert_near(latency[0][0], 58.0, 0.0);
    assert_near(latency[1][0], 60.6, 0.05);
    assert_near(throughput[0][0], 421.7, 0.05);
    for table in [random, database] {
        assert_eq!(table.len(), 2, "ours and the paper's");
        let falls = |column: &Vec<f64>| column.is_sorted_by(|a, b| a > b);
        assert!(table.iter().all(falls), "{table:?}");
    }
}

#[test]
fn throughput_follows_unit_outstanding_stride_and_channels() {
    let names = ["unit", "outstanding", "stride", "channels", "engines"];
    let [unit, outstanding, stride, channels, engines] = measure(names, "-p hbm --channels 2");
    assert!(unit[0][..4].is_sorted_by(|a, b| 1.8 * a < *b), "{unit:?}");
    for (&measured, &equation) in outstanding[0].iter().zip(&outstanding[1]) {
        assert_near(measured, equation, 0.2);
    }
    // Between the end of bursts and the start of bank conflicts it is level.
    assert!(stride[0].is_sorted_by(|a, b| 1.03 * a > *b), "{stride:?}");
    assert!(stride[0][0] > 10.0 * stride[0][10], "{stride:?}");
    assert_near(engines[0][1], 2.0 * engines[0][0], 0.05);
    // Two engines on one channel also take each other's rows.
    assert!(channels[0][1] > 2.0 * channels[0][0], "{channels:?}");
}

#[test]
fn any_platform_may_take_another_memory() {
    let [own] = measure(["throughput"], "-p sidewinder-4");
    let [hbm] = measure(
        ["throughput"],
        "-p sidewinder-4 --set memory=hbm --channels 8",
    );
    assert_near(hbm[0][0], 8.0 * own[0][0], 0.05);
    let [testbench] = measure(["throughput"], "-p testbench-1");
    assert!((0.1..0.2).contains(&testbench[0][0]), "{testbench:?}");
}

#[test]
fn tables_and_plots_repeat() {
    let folder = Folder::new();
    let line = "membench kernels mapping -p ddr4 --plots out/plots";
    let text = folder.run(line);
    assert!(
        text.contains("row-column-bank") && !text.contains("paper"),
        "{text}"
    );
    assert_eq!(folder.run(line), text);
    let svg = String::from_utf8(folder.read("out/plots/mapping.svg")).unwrap();
    assert!(svg.starts_with("<svg") && svg.contains("bank-row-column"));
}

#[test]
fn wrong_choices_are_named() {
    let folder = Folder::new().with("file", "");
    for (line, status, cause) in [
        ("membench speed", 2, "latency"),
        ("membench --unit 3 --plots new", 1, "unit_bytes must be"),
        ("membench --channels 0", 1, "must be from 1"),
        ("membench --pattern chase --write", 1, "only by reading"),
        ("membench --plots file", 1, "cannot make the folder"),
        ("membench --set memory=sram", 1, "hbm"),
        ("info -p ku3 --set ports=5", 1, "ports must be from 1 to 4"),
        ("bench histogram-stream --size 9", 1, "histogram.count=1"),
        ("bench histogram --size 9,300", 1, "levels"),
    ] {
        folder.refuses(line, status, cause);
    }
}

#[test]
fn a_built_in_kernel_runs_on_the_users_data() {
    let folder = Folder::new().with("bytes", [2, 0, 2]);
    let bins = folder.run(
        "run --builtin histogram --set histogram.count=1 \
         --arg bytes --arg zeros:u32:256 --arg 3 --print bins",
    );
    assert!(bins.starts_with("1 0 2 0 "), "{bins}");
    assert!(folder.run("info -p ku3").contains("&histogram(u64 %data,"));
}
