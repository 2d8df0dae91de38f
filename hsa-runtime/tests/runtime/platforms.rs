//! Platform files, presets, overrides and modes.

use hsa_runtime::{Fpu, Mode, Platform, Runtime};

use crate::support::*;

#[test]
fn the_presets_are_the_papers_builds_and_round_trip() {
    let expected = [
        ("default", 8, 32, 256, 100.0, Fpu::Ieee),
        ("ultrazed-1", 1, 32, 256, 150.0, Fpu::None),
        ("ultrazed-2", 2, 4, 16, 100.0, Fpu::None),
        ("sidewinder-4", 4, 16, 128, 150.0, Fpu::None),
        ("sidewinder-8", 8, 32, 256, 100.0, Fpu::None),
        ("testbench-1", 1, 16, 128, 50.0, Fpu::Rtl),
        ("testbench-2", 2, 4, 16, 50.0, Fpu::Rtl),
        ("testbench-4", 4, 16, 128, 50.0, Fpu::Rtl),
        ("7v3", 8, 32, 256, 100.0, Fpu::Ieee),
        ("ku3", 8, 32, 256, 100.0, Fpu::Ieee),
        ("ku115", 8, 32, 256, 100.0, Fpu::Ieee),
        ("hbm", 8, 32, 256, 100.0, Fpu::Ieee),
        ("ddr4", 8, 32, 256, 100.0, Fpu::Ieee),
    ];
    assert!(Platform::preset_names().eq(expected.map(|row| row.0)));
    for row in expected {
        let platform = Platform::load(row.0).unwrap();
        let (name, n) = (platform.name.as_str(), platform.nyuzi[0]);
        assert_eq!((name, n.cores, n.l1_kib, n.l2_kib, n.clock_mhz, n.fpu), row);
        assert_eq!(
            Platform::from_toml("copy", &platform.to_toml()).unwrap(),
            platform
        );
    }
}

#[test]
fn a_short_file_from_another_editor_loads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my board.toml");
    let text = b"\xef\xbb\xbfversion = 1\r\n# gr\xfcn\r\n[nyuzi]\r\ncores = 2\r\n";
    std::fs::write(&path, text).unwrap();
    let expected = Platform::default().with_overrides(["name=my board", "description=", "cores=2"]);
    assert_eq!(Platform::load(&path).unwrap(), expected.unwrap());
    assert_refused(Platform::load(folder.path()), "platform ");
    assert_refused(
        Platform::load("sidewinder"),
        "nor a preset (default, ultrazed-1,",
    );
}

#[test]
fn mistakes_in_a_file_are_named() {
    let cases = [
        ("", "must begin with `version = 1`"),
        ("version = 2\nnew = 1", "it has version 2"),
        ("version = 1\n[bus", "line 2"),
        ("version = 1\n[[nyuzi]]\ncore = 2", "unknown field `core`"),
        ("version = 1\n[[nyuzi]]\ncores = -1", "nyuzi.cores"),
        (
            "version = 1\nnyuzi = []",
            "accelerators must be from 1 to 64, not 0",
        ),
        (
            "version = 1\n[[nyuzi]]\n[[nyuzi]]\ncores = 0",
            "in nyuzi.1, cores must be",
        ),
    ];
    for (text, expected) in cases {
        assert_refused(Platform::from_toml("p.toml", text), expected);
    }
}

#[test]
fn overrides_reach_one_accelerator_or_all() {
    let two = Platform::from_toml("two", "version = 1\n[[nyuzi]]\n[[nyuzi]]\ncount = 2").unwrap();
    // Eight threads suit the hardware only once the later overrides have been applied.
    let settings = [
        "threads=8",
        "nyuzi.cores = 2",
        "nyuzi.1.cores=4",
        "fpu=\"rtl\"",
        "name=7",
    ];
    let platform = two.with_overrides(settings).unwrap();
    assert_eq!(platform.name, "7");
    let runtime = Runtime::builder()
        .platform(platform)
        .mode(Mode::Fast)
        .start()
        .unwrap();
    let hardware = runtime.agents().iter().map(|agent| agent.nyuzi().unwrap());
    let found: Vec<_> = hardware
        .map(|each| (each.cores, each.threads, each.fpu))
        .collect();
    assert_eq!(
        found,
        [(2, 8, Fpu::Rtl), (4, 8, Fpu::Rtl), (4, 8, Fpu::Rtl)]
    );
}

#[test]
fn bad_overrides_and_impossible_hardware_get_a_reason() {
    let cases = [
        ("cores", "KEY=VALUE"),
        ("core=2", "no `core`; its keys are activate_ns,"),
        ("nyuzi.1.cores=2", "no `nyuzi.1.cores`"),
        ("version=2", "no `version`"),
        ("cores=many", "expected u32"),
        ("fpu=soft", "expected one of `ieee`, `rtl`, `none`"),
        ("cores=4000000000", "cores must be from 1 to 16"),
        ("cores=16", "more than the 32 threads"),
        ("l1_ways=2", "livelock"),
        ("l1_ways=4", "128 sets"),
        ("l2_kib=100", "a power of two, not 100"),
        ("clock_mhz=nan", "not NaN"),
        ("memory.latency_ns=-1", "memory.latency_ns must be"),
    ];
    for (setting, expected) in cases {
        assert_refused(Platform::default().with_overrides([setting]), expected);
    }
}

#[test]
fn a_file_may_borrow_a_presets_memory_and_add_cores() {
    let text = "version = 1\n[memory]\nlike = 'hbm'\nchannels = 8\n[histogram]\nports = 2";
    let settings = [
        "name=p",
        "description=",
        "channels=8",
        "memory=hbm",
        "histogram.ports=2",
    ];
    let expected = Platform::default().with_overrides(settings).unwrap();
    assert_eq!(Platform::from_toml("p", text).unwrap(), expected);
    assert_eq!(
        (expected.memory.row_bytes, expected.histogram.len()),
        (1024, 1)
    );
    assert_refused(
        Platform::from_toml("p", &text.replace("hbm", "hmc")),
        "`hmc` is none",
    );
}

#[test]
fn damaged_files_never_panic() {
    let good = Platform::default().to_toml().into_bytes();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut bytes = good.clone();
        bytes[random.usize(..good.len())] = random.choice(*b"0919-.e[]\"=\n#\xff").unwrap();
        refused += usize::from(Platform::from_toml("p", &String::from_utf8_lossy(&bytes)).is_err());
    }
    assert!((1000..2000).contains(&refused), "{refused}");
}

#[test]
fn a_mode_is_known_by_its_name() {
    let builder = Runtime::builder().platform(Platform::default());
    let result = builder.mode("Timed".parse().unwrap()).start();
    assert_eq!(result.unwrap().mode(), Mode::Timed);
    assert_refused("slow".parse::<Mode>(), "unknown mode `slow`");
}
