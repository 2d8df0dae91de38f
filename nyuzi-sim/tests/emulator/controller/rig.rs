//! An accelerator that runs kernels written in assembly.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axi::{Accelerator, Allocation, ExecutionCommand, Permissions, Report, Smmu, Tag};
use nyuzi_isa::convention::{KernelDescriptor, register};
use nyuzi_sim::{Config, Nyuzi, Translation};

use crate::{assemble, words};

/// The size of [`Rig::data`].
const DATA_BYTES: usize = 1 << 20;

macro_rules! named {
    ($($name:ident)*) => { [$((stringify!($name), register::$name)),*] };
}

/// Wraps the code for one wavefront into a kernel.
///
/// That code finds its mask in `s0`, the registers at `s20`, the arguments at `s21`, its shape in
/// `s23` and the lane numbers in `v31`. Only `s20` and `s21` survive `park`. An instruction with the
/// label `site` is on line 42, and serves the lanes of `s2` with consecutive words from `s3` on.
fn kernel_source(body: &str, flags: u32) -> String {
    let registers = named!(
        GRID_SIZE KERNARG IMAGE STACK_TOP STACK_LIMIT CONTEXT_ID CONTEXT_LIMIT ABSOLUTE_ID LOCAL_ID
        GROUP_ID GROUP_COUNT CURRENT_GROUP_SIZE FLAT_ID ROW_RECIPROCAL GROUP_SEGMENT NEXT_WAVEFRONT EXIT
        RESUME_AT BARRIER YIELD OTHERS_WAITING HOST_ADDRESS TRANSLATE TRY_TRANSLATE WINDOW_START
        WINDOW_BYTES PACKET_ID COMPLETION_SIGNAL
    );
    let names = registers
        .map(|(name, offset)| format!(".equ {name}, {offset}\n"))
        .concat();
    let magic = KernelDescriptor::MAGIC;
    let source = format!(
        "{names}
         .macro set_up; move s20, -4096; load_32 s21, KERNARG(s20); load_32 s22, IMAGE(s20); .endm
         .macro park how
             lea s1, .Lresume\\@; add_i s1, s1, s22; store_32 s1, RESUME_AT(s20)
             membar; load_32 s1, \\how(s20); b s1
         .Lresume\\@: set_up
         .endm
         .long {magic}, 0, aligned, row, any, 256, 0, 64, 4, {flags}, sites, (sites_end - sites) / 16
         .p2align 6; .long 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
         aligned: move s23, 0; b 1f; row: move s23, 1; b 1f; any: move s23, 2
         1: set_up; load_v v31, 64(s22)
         next: load_32 s0, NEXT_WAVEFRONT(s20); bz s0, exit
         {body}
         b next
         exit: membar; load_32 s0, EXIT(s20); b s0"
    );
    let sites = if body.contains("site:") {
        ".long next, 1, 0xffff, 0; .long site, 42; .byte 2, 3; .short 4; .long 0"
    } else {
        ""
    };
    format!("{source}; sites: {sites}; sites_end:").replace(';', "\n")
}

pub(super) struct Rig {
    pub(super) smmu: Arc<Smmu>,
    pub(super) nyuzi: Nyuzi,
    /// Every kernel gets this as its arguments.
    pub(super) data: Allocation,
}

impl Rig {
    pub(super) fn new(host_threads: usize) -> Self {
        Self::with_jit(host_threads, Translation::Eager)
    }

    pub(super) fn with_jit(host_threads: usize, translation: Translation) -> Self {
        let smmu = Smmu::new();
        let mut config = Config::default();
        config.translation = Some(translation);
        config.host_threads = NonZeroUsize::new(host_threads);
        Self {
            nyuzi: Nyuzi::new(config, Arc::clone(&smmu)).unwrap(),
            data: smmu.allocate(DATA_BYTES, Permissions::READ_WRITE).unwrap(),
            smmu,
        }
    }

    pub(super) fn load(&self, body: &str) -> Allocation {
        let flags = if body.contains("park") {
            KernelDescriptor::PARKS
        } else {
            0
        };
        let code = &assemble(&kernel_source(body, flags)).segments[0].bytes;
        let kernel = self
            .smmu
            .allocate(code.len(), Permissions::READ_EXECUTE)
            .unwrap();
        kernel.write(0, code);
        kernel
    }

    pub(super) fn command(
        &self,
        kernel: &Allocation,
        grid: [u32; 3],
        group: [u32; 3],
    ) -> ExecutionCommand {
        ExecutionCommand::new(kernel.host_address(), self.data.host_address(), grid, group)
    }

    /// Waits for the next command to finish.
    pub(super) fn wait(&mut self) -> (Tag, Report) {
        for _ in 0..20_000 {
            if self.nyuzi.interrupt() {
                return (
                    Tag(self.nyuzi.read(axi::register::DONE)),
                    self.nyuzi.take_report(),
                );
            }
            self.nyuzi.advance();
        }
        panic!("no command finishes");
    }

    pub(super) fn submit(&mut self, command: &ExecutionCommand) -> Report {
        command.send(Tag(0), &mut self.nyuzi);
        self.wait().1
    }

    /// Runs a kernel over a one-dimensional grid.
    pub(super) fn run(&mut self, body: &str, grid: u32, group: u32) -> Report {
        let kernel = self.load(body);
        self.submit(&self.command(&kernel, [grid, 1, 1], [group, 1, 1]))
    }

    /// The first words of the data, which are then zeroed.
    pub(super) fn take_words(&self, count: usize) -> Vec<u32> {
        let mut bytes = vec![0; count * 4];
        self.data.read(0, &mut bytes);
        self.data.write(0, &vec![0; count * 4]);
        words(&bytes)
    }
}
