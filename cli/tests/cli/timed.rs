//! What the commands report in timed mode.

use serde_json::Value;

use crate::Folder;

fn sum(object: &Value, number: impl Fn(&Value) -> Option<f64>) -> f64 {
    let values = object.as_object().unwrap().values();
    values.map(|value| number(value).unwrap()).sum()
}

#[test]
fn a_report_adds_up_and_repeats_in_another_process() {
    let line = "bench gauss-3x3 --size 70,20 --mode timed -p sidewinder-4";
    let [first, second] = [(); 2].map(|()| Folder::new().json(line)["workloads"][0].take());
    let timing = &first["timing"];
    assert_eq!(*timing, second["timing"]);
    let seconds = sum(&timing["phases"], |phase| phase["seconds"].as_f64());
    assert!((seconds - timing["seconds"].as_f64().unwrap()).abs() < 1e-13);
    let execution = timing["phases"]["execution"]["cycles"].as_f64().unwrap();
    assert_eq!(
        sum(&timing["thread_cycles"], Value::as_f64),
        16.0 * execution
    );
    let text = Folder::new().run(line);
    for heading in ["acquire", "L2 misses", "bytes written", "data miss"] {
        assert!(text.contains(heading), "{text}");
    }
}

#[test]
fn the_papers_times_stand_beside_ours() {
    let folder = Folder::new();
    let table = folder.run("bench vec-add --paper");
    for paper in ["10.60 ms", "4.830 ms", "1.870 ms", "1.900 ms"] {
        assert!(table.contains(paper), "{table}");
    }
    assert_eq!(table.matches("ours / paper").count(), 4, "{table}");
    let one = folder.run("bench vec-add --mode timed -p sidewinder-4");
    assert!(one.contains("paper") && one.contains("1.870 ms"), "{one}");
    folder.refuses("bench --paper --mode fast", 1, "compares times");
}

#[test]
fn scalar_code_takes_longer() {
    let cycles = |option: &str| {
        let line = format!("bench gauss-3x3 --size 64,16 --mode timed -p ultrazed-1 {option}");
        Folder::new().json(&line)["workloads"][0]["timing"]["cycles"].as_u64()
    };
    assert!(cycles("--no-vectorize").unwrap() > 2 * cycles("").unwrap());
}

#[test]
fn exec_counts_cycles_and_dumps_what_the_caches_hold() {
    let program = "li s0, 0x1000; move s1, 7; store_32 s1, (s0); membar
                   move s0, -1; setcr s0, 20; b .";
    let folder = Folder::new().with("store.s", program);
    let line = "exec store.s --mode timed -p testbench-1 --dump word,0x1000,4";
    let (console, figures) = folder.output(line, 0);
    assert!(
        console.is_empty() && figures.contains("cycles"),
        "{figures}"
    );
    assert_eq!(folder.read("word"), [7, 0, 0, 0]);
    let cycles = folder.json(line)["timing"]["cycles"].as_u64().unwrap();
    assert!((50..500).contains(&cycles), "{cycles}");
}

#[test]
fn impossible_hardware_is_refused_with_the_reason() {
    let folder = Folder::new();
    folder.refuses("bench --mode timed --set l1_ways=2", 1, "livelock");
    folder.refuses("info -p testbench-1 --set banks=8", 1, "model=dram");
}
