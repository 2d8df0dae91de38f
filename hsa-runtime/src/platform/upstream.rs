//! How a platform compares with upstream's RTL, jbush001/NyuziProcessor.

use nyuzi_isa::{Fpu, LINE_BYTES};

use super::{IoBus, Platform};

impl Platform {
    /// The values for `hardware/core/config.svh` that come nearest to its first accelerator. This is
    /// plumbing for the command, and may change in any release.
    #[doc(hidden)]
    pub fn upstream_configuration(&self) -> [(&'static str, u32); 9] {
        let nyuzi = &self.nyuzi[0];
        let sets = |kib: u32, ways: u32| kib * (1024 / LINE_BYTES) / ways;
        let l1_sets = sets(nyuzi.l1_kib, nyuzi.l1_ways);
        [
            ("NUM_CORES", nyuzi.cores),
            ("THREADS_PER_CORE", nyuzi.threads),
            ("L1D_WAYS", nyuzi.l1_ways),
            ("L1D_SETS", l1_sets),
            ("L1I_WAYS", nyuzi.l1_ways),
            ("L1I_SETS", l1_sets),
            ("L2_WAYS", nyuzi.l2_ways),
            ("L2_SETS", sets(nyuzi.l2_kib, nyuzi.l2_ways)),
            ("AXI_DATA_WIDTH", self.bus.data_bits),
        ]
    }

    /// Its settings that describe hardware which exists in no RTL, such as `fpu=ieee`. It is unstable.
    #[doc(hidden)]
    pub fn settings_without_rtl(&self) -> Vec<String> {
        let mut settings = Vec::new();
        if self.nyuzi.iter().any(|it| it.fpu == Fpu::Ieee) {
            settings.push("fpu=ieee".into());
        }
        if !self.units.is_empty() {
            settings.push(self.units_setting());
        }
        if self.bus.outstanding > 1 {
            settings.push(format!("outstanding={}", self.bus.outstanding));
        }
        settings
    }

    /// Its settings that upstream cannot build, each with the reason. It is unstable.
    #[doc(hidden)]
    pub fn settings_beyond_upstream(&self) -> Vec<(String, &'static str)> {
        let nyuzi = &self.nyuzi[0];
        let in_no_rtl = self.settings_without_rtl().into_iter();
        let mut settings = Vec::from_iter(in_no_rtl.map(|it| (it, "exists in no RTL")));
        let mut note = |applies: bool, setting: String, reason| {
            settings.extend(applies.then_some((setting, reason)));
        };
        let papers = "is a change of the paper's, which upstream lacks";
        note(nyuzi.fpu == Fpu::None, "fpu=none".into(), papers);
        note(
            nyuzi.io_bus == IoBus::Pipelined,
            "io_bus=pipelined".into(),
            papers,
        );
        note(
            nyuzi.threads < 2,
            "threads=1".into(),
            "upstream needs at least 2",
        );
        let accelerators = self.accelerators().count();
        let has_one = "upstream has one processor, and no other accelerator";
        note(accelerators > 1, format!("count={accelerators}"), has_one);
        note(
            self.histogram.iter().any(|it| it.count > 0),
            "histogram".into(),
            has_one,
        );
        note(
            self.traffic.iter().any(|it| it.count > 0),
            "traffic".into(),
            has_one,
        );
        settings
    }
}
