//! A bad access fails its dispatch, says who made it and where, and harms nothing else.

use hsa_runtime::{
    Address, Argument, Buffer, Error, Executable, FaultKind, Grid, KernelFault, Queue, Runtime,
    args,
};

use crate::common::{compile, start};

const PAGE_WORDS: u32 = 1024;
/// Each kernel of `faults.hsail`, with the bytes between the addresses of neighbouring work-items.
const KERNELS: [(&str, u32); 6] = [
    ("load_uniform", 0),
    ("load_consecutive", 4),
    ("load_scattered", 68),
    ("store_uniform", 0),
    ("store_consecutive", 4),
    ("store_scattered", 68),
];

struct Bench {
    runtime: Runtime,
    executable: Executable,
    queue: Queue,
    /// One page, with nothing mapped right after it.
    page: Buffer<u32>,
}

impl Bench {
    fn new() -> Self {
        let runtime = start("default");
        Self {
            executable: compile(&runtime, "faults.hsail"),
            queue: runtime.agent().queue().unwrap(),
            page: runtime.buffer(PAGE_WORDS as usize).unwrap(),
            runtime,
        }
    }

    /// Lets the work-items from `first` to `last` make their access.
    fn run(&self, name: &str, base: Argument, first: u32, last: u32) -> Result<Vec<u32>, Error> {
        let kernel = self.executable.kernel(name)?;
        let sink = self.runtime.buffer::<u32>(last as usize + 1)?;
        let grid = Grid::new([last + 1]).with_group([64]);
        self.queue
            .dispatch(&kernel, grid, &args![base, first, &sink])?;
        Ok(sink.to_vec())
    }

    /// Asserts that work-item `last` faults at `address`, and that the queue still works afterwards.
    #[track_caller]
    fn assert_faults(&self, name: &str, base: Argument, [first, last]: [u32; 2], address: u64) {
        let fault: KernelFault = match self.run(name, base, first, last) {
            Err(Error::Fault(fault)) => *fault,
            other => panic!("{name} should fault, but gave {other:?}"),
        };
        assert_eq!(fault.kind, FaultKind::Memory, "{fault}");
        assert_eq!(fault.work_item, Some([last, 0, 0]), "{fault}");
        assert_eq!(fault.address, Some(Address::Host(address)), "{fault}");
        let message = fault.to_string();
        for part in [
            format!("&{name}"),
            format!("({last}, 0, 0)"),
            format!("{address:x}"),
        ] {
            assert!(message.contains(&part), "`{message}` lacks `{part}`");
        }

        self.run("store_consecutive", self.page.at(0), 0, 99)
            .unwrap();
        let loaded = self
            .run("load_consecutive", self.page.at(0), 0, 99)
            .unwrap();
        assert_eq!(loaded, Vec::from_iter(0..100));
    }

    fn end_of_page(&self) -> u64 {
        self.page.host_address() + u64::from(PAGE_WORDS) * 4
    }
}

#[test]
fn the_one_work_item_that_runs_off_a_buffer_is_named() {
    let bench = Bench::new();
    for (name, step) in KERNELS.into_iter().filter(|&(_, step)| step > 0) {
        // The first lane of a wavefront, a middle one and the last.
        for culprit in [32, 37, 47] {
            let base = bench.page.at((PAGE_WORDS - culprit * step / 4) as usize);
            bench.assert_faults(name, base, [0, culprit], bench.end_of_page());
        }
    }
}

#[test]
fn a_uniform_address_is_blamed_on_an_active_work_item() {
    let bench = Bench::new();
    for name in ["load_uniform", "store_uniform"] {
        for culprit in [0, 5, 200] {
            let base = bench.page.at(PAGE_WORDS as usize);
            bench.assert_faults(name, base, [culprit; 2], bench.end_of_page());
        }
    }
}

#[test]
fn null_and_wild_pointers_fault_at_their_own_address() {
    let bench = Bench::new();
    // The last one agrees with a real buffer in its low 32 bits.
    for base in [0, 0x1234_5678_9000, bench.page.host_address() ^ 1 << 44] {
        for (name, step) in KERNELS {
            for culprit in [0, 21] {
                let address = base + u64::from(culprit * step);
                bench.assert_faults(name, base.into(), [culprit; 2], address);
            }
        }
    }
}

#[test]
fn a_null_pointer_that_nobody_follows_is_harmless() {
    let bench = Bench::new();
    for (name, _) in KERNELS {
        assert_eq!(
            bench.run(name, 0_u64.into(), 100, 99).unwrap(),
            [0; 100],
            "{name}"
        );
    }
}

#[test]
fn idle_lanes_beyond_either_end_of_a_buffer_do_not_fault() {
    let bench = Bench::new();
    for (name, step) in KERNELS.into_iter().filter(|&(_, step)| step > 0) {
        let near_the_end = bench.page.at((PAGE_WORDS - 1 - 20 * step / 4) as usize);
        bench.run(name, near_the_end, 0, 20).unwrap();
    }
    // A base outside the buffer needs the exact translation of each address.
    for (name, step) in KERNELS {
        let before_the_start = bench.page.host_address() - u64::from(5 * step);
        bench.run(name, before_the_start.into(), 5, 5).unwrap();
    }
}

/// Only the culprit has a wild offset, or else it is the only work-item that is active.
#[test]
fn a_fault_in_group_or_private_memory_names_its_work_item() {
    let runtime = start("default");
    let queue = runtime.agent().queue().unwrap();
    let sink = runtime.buffer::<u32>(1).unwrap();
    let addresses = [
        "cmov_b32 $s2, $c0, 0x4000000, 0;",
        "mov_b32 $s2, 0x4000000; not_b1 $c0, $c0; cbr_b1 $c0, @end;",
        "mad_u32 $s2, $s0, 4, 0x4000000; not_b1 $c0, $c0; cbr_b1 $c0, @end;",
    ];
    let accesses = [
        "ld_#_u32 $s3, [%array][$s2];",
        "ld_#_align(4)_u32 $s3, [%array][$s2];",
        "ld_#_u8 $s3, [%array][$s2];",
        "st_#_align(4)_u32 $s0, [%array][$s2];",
        "st_#_u8 $s0, [%array][$s2];",
        "atomic_add_group_rlx_wg_u32 $s3, [%shared][$s2], 1;",
    ];
    for segment in ["group", "private"] {
        for (address, access) in addresses
            .iter()
            .flat_map(|it| accesses.map(|access| (it, access)))
        {
            let access = access.replace('#', segment);
            let text = format!(
                "module &m:1:0:$full:$large:$default;
                prog kernel &k(kernarg_u64 %sink, kernarg_u32 %culprit) {{
                    {segment}_u32 %array[4]; group_u32 %shared[4];
                    workitemabsid_u32 $s0, 0; ld_kernarg_u32 $s1, [%culprit]; mov_b32 $s3, 0;
                    cmp_eq_b1_u32 $c0, $s0, $s1; {address}
                    {access}
                    ld_kernarg_u64 $d0, [%sink]; st_global_u32 $s3, [$d0];
                    @end: ret;
                }};"
            );
            let executable = runtime.agent().compile("k.hsail", &text).unwrap();
            for culprit in [0_u32, 21, 111] {
                let (kernel, grid) = (&executable.kernels()[0], Grid::new([128]).with_group([64]));
                let Err(Error::Fault(fault)) = queue.dispatch(kernel, grid, &args![&sink, culprit])
                else {
                    panic!("this should fault:\n{text}");
                };
                let place = (fault.work_item, fault.line);
                assert_eq!(place, (Some([culprit, 0, 0]), Some(6)), "{fault}\n{text}");
            }
        }
    }
}
