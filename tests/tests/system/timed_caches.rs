//! In timed mode the caches hold data, so fences matter.

use hsa_runtime::aql::FenceScope::{self, Agent, None as Unfenced, System};
use hsa_runtime::{Argument, Buffer, Executable, Queue, Runtime, args};

use crate::common::{compile, start_timed};

const BYTES: usize = 200;

struct Bench {
    runtime: Runtime,
    executable: Executable,
    queue: Queue,
}

impl Bench {
    fn new() -> Self {
        let runtime = start_timed("sidewinder-4", &[]);
        Self {
            executable: compile(&runtime, "fences.hsail"),
            queue: runtime.agent().queue().unwrap(),
            runtime,
        }
    }

    fn filled(&self, value: u8) -> Buffer<u8> {
        self.runtime.buffer_from(&[value; BYTES]).unwrap()
    }

    fn run(&self, name: &str, items: usize, arguments: &[Argument], fences: [FenceScope; 2]) {
        let kernel = self.executable.kernel(name).unwrap();
        let launch = kernel.prepare(items as u32, arguments).unwrap();
        let dispatch = self.queue.launch(launch.with_fences(fences[0], fences[1]));
        dispatch.unwrap().wait().unwrap();
    }

    /// What the host finds after a kernel has copied 2s over 1s, which it had read before.
    fn second_copy(&self, name: &str, fences: [FenceScope; 2]) -> Vec<u8> {
        let (mut source, mut target) = (self.filled(1), self.filled(0));
        self.run("copy", BYTES, &args![&source, &target], [System; 2]);
        source.fill(2);
        target.fill(0);
        self.run(name, BYTES, &args![&source, &target], fences);
        target.to_vec()
    }

    /// A barrier packet has system-scope fences.
    fn flush(&self) {
        let signal = self.queue.barrier_and([]).unwrap();
        self.queue.wait_for(&signal).unwrap();
    }
}

#[test]
fn without_a_release_the_host_reads_stale_data() {
    for scope in [Unfenced, Agent] {
        assert_eq!(
            Bench::new().second_copy("copy", [System, scope]),
            [0; BYTES]
        );
    }
}

#[test]
fn without_an_acquire_the_kernel_reads_stale_data() {
    for scope in [Unfenced, Agent] {
        assert_eq!(
            Bench::new().second_copy("copy", [scope, System]),
            [1; BYTES]
        );
    }
}

#[test]
fn with_both_fences_nobody_reads_stale_data() {
    let bench = Bench::new();
    assert_eq!(bench.second_copy("copy", [System; 2]), [2; BYTES]);
    let by_the_kernel = bench.second_copy("copy_between_fences", [Unfenced; 2]);
    assert_eq!(by_the_kernel, [2; BYTES]);
}

#[test]
fn kernels_of_one_agent_see_each_others_stores_and_their_own_arguments() {
    let bench = Bench::new();
    let [first, second, third] = [1, 2, 3].map(|value| bench.filled(value));
    bench.run("copy", BYTES, &args![&first, &second], [System, Agent]);
    bench.run("copy", BYTES, &args![&second, &third], [Agent, System]);
    assert_eq!(third.to_vec(), [1; BYTES]);
}

#[test]
fn host_bytes_in_the_same_line_survive_a_flush() {
    let bench = Bench::new();
    let (source, mut target) = (bench.filled(7), bench.filled(0));
    bench.run(
        "copy",
        70,
        &args![&source, target.at(21)],
        [System, Unfenced],
    );
    target.fill(9);
    bench.flush();
    assert_eq!(
        target.to_vec(),
        [&[9; 21][..], &[7; 70], &[9; 109]].concat()
    );
}

#[test]
fn an_atomic_of_system_scope_sees_and_replaces_the_cached_line() {
    let bench = Bench::new();
    let words = bench.runtime.buffer_from(&[100_u32, 0]).unwrap();
    bench.run("add_on_both_sides", 1, &args![&words], [System, Unfenced]);
    assert_eq!(words.to_vec(), [111, 0]);
    bench.flush();
    assert_eq!(words.to_vec(), [111, 111]);
}

#[test]
fn a_freed_buffers_lines_are_neither_read_nor_written_back() {
    let bench = Bench::new();
    let addresses = |buffers: &[Buffer<u8>; 2]| buffers.each_ref().map(Buffer::device_address);
    let old = [1, 2].map(|value| bench.filled(value));
    bench.run("copy", BYTES, &args![&old[0], &old[1]], [System, Unfenced]);
    let (result, freed) = (bench.filled(0), addresses(&old));
    drop(old);
    let new = [3, 4].map(|value| bench.filled(value));
    assert_eq!(addresses(&new), freed);
    bench.run("copy", BYTES, &args![&new[0], &result], [Unfenced, System]);
    assert_eq!(result.to_vec(), [3; BYTES]);
    assert_eq!(new[1].to_vec(), [4; BYTES]);
}

#[test]
fn code_loaded_where_other_code_was_needs_no_fence() {
    let Bench { runtime, queue, .. } = Bench::new();
    let word = runtime.buffer::<u32>(1).unwrap();
    for value in 1..4 {
        let source = format!(
            "module &m:1:0:$full:$large:$default;
             prog kernel &store(kernarg_u64 %word) {{
                 ld_kernarg_u64 $d0, [%word];
                 st_global_u32 {value}, [$d0];
                 ret;
             }};"
        );
        let executable = runtime.agent().compile("store.hsail", source).unwrap();
        let launch = executable.kernels()[0].prepare(1, &args![&word]).unwrap();
        let dispatch = queue.launch(launch.with_fences(Unfenced, System));
        dispatch.unwrap().wait().unwrap();
        assert_eq!(word.to_vec(), [value]);
    }
}

#[test]
fn the_seed_changes_cycles_but_no_result() {
    let run = |seed: &str| {
        let runtime = start_timed("testbench-2", &[seed]);
        let job = workloads::named("tdfir").unwrap().with_size(&[256, 2, 8]);
        job.run(&runtime).unwrap().timing.unwrap().cycles()
    };
    assert_eq!(run("seed=1"), run("seed=1"));
    assert!(["seed=1", "seed=2"].map(run) != [run("seed=0"); 2]);
}

/// As in the C library, whose programs may free their memory at any time.
#[test]
fn an_agent_scope_release_is_free_where_the_process_is_shared() {
    let bench = Bench::new();
    // SAFETY: the kernel touches only its two buffers.
    #[allow(unsafe_code, reason = "sharing the process is what is tested")]
    unsafe { bench.runtime.share_process_memory() }.unwrap();
    let (source, target) = (bench.filled(1), bench.filled(0));
    let kernel = bench.executable.kernel("copy").unwrap();
    let release_time = |scope| {
        let launch = kernel.prepare(BYTES as u32, &args![&source, &target]);
        let dispatch = bench
            .queue
            .launch(launch.unwrap().with_fences(Agent, scope));
        dispatch
            .unwrap()
            .wait()
            .unwrap()
            .timing
            .unwrap()
            .release
            .picoseconds()
    };
    assert_eq!(release_time(Agent), 0);
    assert_eq!(target.to_vec(), [1; BYTES]);
    assert!(release_time(System) > 0);
}

/// Registers hold halves of host addresses, which differ from run to run.
#[test]
fn a_host_address_in_a_disabled_lane_changes_no_cycle() {
    let cycles = [0x7f00_u32, 0x7f40, 0x7e80, 0x5580].map(|junk| {
        let runtime = start_timed("testbench-1", &["l1_kib=4"]);
        let kernel = compile(&runtime, "idle_lanes.hsail")
            .kernel("idle_lanes")
            .unwrap();
        let data = runtime.buffer::<u32>(1 << 16).unwrap();
        let launch = kernel.prepare(4096, &args![&data, junk]).unwrap();
        let queue = runtime.agent().queue().unwrap();
        let statistics = queue.launch(launch).unwrap().wait().unwrap();
        statistics.timing.unwrap().total()
    });
    assert_eq!(cycles, [cycles[0]; 4]);
}
