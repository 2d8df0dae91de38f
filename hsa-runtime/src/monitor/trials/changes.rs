//! The changes of a platform that are worth trying.

use nyuzi_isa::Fpu;

use crate::platform::{IoBus, Platform};

/// Overrides that go together, and the platform that they make.
pub(super) struct Change {
    pub(super) settings: String,
    pub(super) platform: Platform,
}

/// One step up in each field, where that can be built. `uses_software_float` tells whether another
/// floating-point unit could matter.
pub(super) fn of(platform: &Platform, uses_software_float: bool) -> Vec<Change> {
    let nyuzi = platform.nyuzi[0];
    // Each is the choices for one change, of which the first that can be built is taken.
    let mut steps: Vec<Vec<String>> = Vec::new();
    let more_cores = (nyuzi.cores + 1..=2 * nyuzi.cores).rev();
    steps.push(more_cores.map(|cores| format!("cores={cores}")).collect());
    // The L1 needs a way for each thread, and a way has at most 4 KiB.
    let or_with_ways = |setting: String| {
        vec![
            setting.clone(),
            format!("{setting} l1_ways={}", 2 * nyuzi.l1_ways),
        ]
    };
    steps.push(or_with_ways(format!("threads={}", 2 * nyuzi.threads)));
    steps.push(or_with_ways(format!("l1_kib={}", 2 * nyuzi.l1_kib)));
    let mut settings = vec![
        format!("l2_kib={}", 4 * nyuzi.l2_kib),
        format!("outstanding={}", 4 * platform.bus.outstanding),
        format!("data_bits={}", 2 * platform.bus.data_bits),
        format!("latency_ns={}", platform.memory.latency_ns / 2.0),
    ];
    if nyuzi.io_bus == IoBus::Blocking {
        settings.push("io_bus=pipelined".into());
    }
    if uses_software_float {
        let others: &[&str] = match nyuzi.fpu {
            Fpu::None => &["fpu=rtl", "fpu=rtl relaxed_math=true", "fpu=ieee"],
            Fpu::Rtl => &["relaxed_math=true", "fpu=ieee"],
            Fpu::Ieee => &["relaxed_math=true"],
        };
        settings.extend(others.iter().map(|&it| it.to_owned()));
        // One that the platform has already would be there twice, which cannot be built.
        let present = platform.units_setting();
        let joint = if platform.units.is_empty() { "" } else { "+" };
        settings.extend(["fma", "div+sqrt"].map(|more| format!("{present}{joint}{more}")));
    }
    steps.extend(settings.into_iter().map(|it| vec![it]));

    let build = |settings: String| {
        let changed = platform.clone().with_overrides(settings.split(' ')).ok()?;
        (changed != *platform).then_some(Change {
            settings,
            platform: changed,
        })
    };
    let first_buildable = |choices: Vec<String>| choices.into_iter().find_map(build);
    steps.into_iter().filter_map(first_buildable).collect()
}

#[test]
fn only_what_can_be_built_is_tried() {
    let tried = |preset, uses_software_float| {
        let changes = of(&Platform::preset(preset).unwrap(), uses_software_float);
        let settings = changes.into_iter().map(|it| it.settings);
        settings.collect::<Vec<_>>().join(", ")
    };
    // It has all the threads and all the L1 that a Nyuzi can.
    assert_eq!(
        tried("default", false),
        "l2_kib=1024, outstanding=4, data_bits=256, latency_ns=100"
    );
    // Its bus and its memory are fixed.
    let of_testbench = tried("testbench-1", true);
    let expected = "cores=2, threads=8 l1_ways=8, l1_kib=32 l1_ways=8, l2_kib=512, outstanding=4, \
                    io_bus=pipelined, relaxed_math=true, fpu=ieee";
    assert!(of_testbench.starts_with(expected), "{of_testbench}");
}
