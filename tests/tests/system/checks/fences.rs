//! Missing fences between host and kernel are found in either mode.

use hsa_runtime::aql::FenceScope::{self, Agent, System};
use hsa_runtime::{Buffer, Check, Checks, Kernel, Mode, Queue, Runtime, args};

use super::{ITEMS, compile, grid, start};

struct Copier {
    runtime: Runtime,
    kernel: Kernel,
    queue: Queue,
    from: Buffer<u32>,
    to: Buffer<u32>,
}

impl Copier {
    fn run(&self, acquire: FenceScope, release: FenceScope) {
        let launch = self
            .kernel
            .prepare(grid(), &args![&self.from, &self.to])
            .unwrap();
        let dispatch = self.queue.launch(launch.with_fences(acquire, release));
        dispatch.unwrap().wait().unwrap();
    }
}

/// Asserts what a host program that uses a copying kernel is told.
#[track_caller]
fn assert_finds(expected: Option<(Check, &str)>, program: impl Fn(&mut Copier)) {
    for mode in [Mode::Fast, Mode::Timed] {
        let runtime = start(Checks::ALL, mode);
        let mut copier = Copier {
            kernel: compile(
                &runtime,
                "ld_global_u32 $s3, [$d2]; st_global_u32 $s3, [$d3];",
            ),
            queue: runtime.agent().queue().unwrap(),
            from: runtime.buffer_from(&[7; ITEMS as usize]).unwrap(),
            to: runtime.buffer(ITEMS as usize).unwrap(),
            runtime,
        };
        program(&mut copier);
        let findings = copier.runtime.findings();
        let found = findings
            .iter()
            .map(|it| (it.kind, it.buffer.as_deref().unwrap()));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{mode}");
    }
}

#[test]
fn a_first_dispatch_needs_an_acquire() {
    assert_finds(Some((Check::Acquire, "%a")), |it| it.run(Agent, System));
}

#[test]
fn a_change_by_the_host_needs_an_acquire() {
    assert_finds(Some((Check::Acquire, "%a")), |it| {
        it.run(System, System);
        it.from.write(9, &[8]);
        it.run(Agent, System);
    });
}

#[test]
fn a_read_by_the_host_needs_a_release() {
    assert_finds(Some((Check::Release, "%b")), |it| {
        it.run(System, Agent);
        it.to.get(3);
    });
}

#[test]
fn a_chain_needs_system_fences_only_at_its_ends() {
    assert_finds(None, |it| {
        it.run(System, Agent);
        it.from.to_vec();
        std::mem::swap(&mut it.from, &mut it.to);
        it.run(Agent, Agent);
        it.run(Agent, System);
        it.run(Agent, System);
        assert_eq!(it.to.to_vec(), [7; ITEMS as usize]);
    });
}

#[test]
fn a_barrier_packet_may_do_the_fences() {
    assert_finds(None, |it| {
        let fence = || {
            it.queue
                .wait_for(&it.queue.barrier_and([]).unwrap())
                .unwrap()
        };
        fence();
        it.run(Agent, Agent);
        fence();
        assert_eq!(it.to.to_vec(), [7; ITEMS as usize]);
    });
}
