//! Gives `firmware.s` its constants, and puts it at address 0.

use nyuzi_isa::convention::{Abort, bare, register};
use nyuzi_isa::{LINE_BYTES, TrapCause, control};

use super::blocks::Contexts;
use super::data::Data;
use super::memory::Memory;
use super::schedule::Sharing;
use crate::error::Result;

const SOURCE: &str = include_str!("firmware.s");

/// The room for the words that tell why a kernel has failed.
const CAUSE_BYTES: usize = 128;

/// The words of a context's block that only the firmware uses.
pub(super) mod field {
    /// What the context waits for.
    pub(in crate::export) const STATE: u32 = 0x120;
    /// The state of one that has not run yet.
    pub(in crate::export) const NEW: u32 = 4;
    /// The address of the thread's next block, or 0.
    pub(in crate::export) const FOLLOWER: u32 = 0x124;
    /// Which of a work-group's wavefronts it runs.
    pub(in crate::export) const PLACE: u32 = 0x128;
    /// The address of the two lines at which its team meets.
    pub(in crate::export) const MEETING: u32 = 0x12c;
    /// In a thread's first block, the flattened id of its work-group.
    pub(in crate::export) const GROUP: u32 = 0x130;
}

/// Where a context goes when it leaves the kernel's code.
#[derive(Clone, Copy)]
pub(super) struct Handlers {
    pub(super) exit: u32,
    pub(super) barrier: u32,
    pub(super) yielding: u32,
}

pub(super) fn install(
    memory: &mut Memory,
    contexts: &Contexts,
    printer: Option<&Contexts>,
    data: &Data,
) -> Result<()> {
    let schedule = &contexts.schedule;
    let running = memory.put("the count of threads", &schedule.threads.to_le_bytes())?;
    let team_size = match schedule.sharing {
        Sharing::Claims(_) => 0,
        Sharing::Teams(size) => size,
    };
    let of_dispatch = [
        ("ALL_THREADS", contexts.threads),
        ("TEAM_SIZE", team_size),
        ("TEAMS", schedule.threads / schedule.team_size()),
        ("GROUPS", contexts.geometry.groups() as u32),
        ("PLACES", contexts.geometry.wavefronts_per_group()),
        ("BLOCKS", contexts.address),
        ("BYTES_PER_THREAD", contexts.bytes_per_thread()),
        ("PRINTER", printer.map_or(0, |it| it.address)),
        ("RUNNING", running),
        ("STARTED_AT", memory.zeros("the time of the start", 4, 1)?),
        ("HAS_FAILED", memory.zeros("the note of a failure", 4, 1)?),
        ("CAUSES", memory.put("the causes of failures", &causes())?),
        ("CYCLES", data.cycles),
        ("RESULTS", data.results.start),
        ("RESULTS_END", data.results.end),
    ];
    let constants = of_dispatch.iter().chain(CONSTANTS);
    let mut source = String::from_iter(constants.map(|(name, it)| format!("{name} = {it:#x}\n")));
    source += SOURCE;
    let image = nyuzi_isa::assemble("firmware.s", source.as_bytes());
    let image = image.expect("only the constants of the firmware vary");
    let code = &image.segments[0].bytes;
    assert!(
        code.len() <= bare::LOCKS as usize,
        "the firmware has outgrown its room"
    );
    memory.write(0, code);
    memory.add_labels(0, &image.labels);

    let label = |name: &str| {
        let found = image.labels.iter().find(|(_, label)| label == name);
        found.expect("the firmware has this label").0
    };
    let handlers = Handlers {
        exit: label("exited"),
        barrier: label("at_barrier"),
        yielding: label("yielded"),
    };
    contexts.connect(memory, handlers);
    if let Some(printer) = printer {
        let exit = label("flush");
        printer.connect(memory, Handlers { exit, ..handlers });
    }
    Ok(())
}

/// The start of the message for each number of a `syscall`. That for 0 serves all other traps.
fn causes() -> Vec<u8> {
    let causes = ["trap"].into_iter().chain((1..).map_while(Abort::describe));
    let padded = |cause| {
        let mut text = format!("error: the kernel failed: {cause}, at address 0x").into_bytes();
        text.resize(CAUSE_BYTES, 0);
        text
    };
    causes.flat_map(padded).collect()
}

const CONSTANTS: &[(&str, u32)] = &[
    ("THREAD_ID", control::THREAD_ID as u32),
    ("TRAP_HANDLER", control::TRAP_HANDLER as u32),
    ("TRAP_PC", control::TRAP_PC as u32),
    ("TRAP_CAUSE", control::TRAP_CAUSE as u32),
    ("CYCLE_COUNT", control::CYCLE_COUNT as u32),
    ("SCRATCH_0", control::SCRATCH_0 as u32),
    ("SCRATCH_1", control::SCRATCH_1 as u32),
    ("SYSCALL_NUMBER", control::SYSCALL_NUMBER as u32),
    ("SUSPEND_THREADS", control::SUSPEND_THREADS as u32),
    ("RESUME_THREADS", control::RESUME_THREADS as u32),
    ("SYSCALL", TrapCause::Syscall as u32),
    ("LINE_BYTES", LINE_BYTES),
    ("CAUSE_BYTES", CAUSE_BYTES as u32),
    ("RESUME_AT", register::RESUME_AT),
    ("NEXT", bare::NEXT),
    ("END", bare::END),
    ("ENTRY", bare::ENTRY),
    ("STATE", field::STATE),
    ("NEW", field::NEW),
    ("FOLLOWER", field::FOLLOWER),
    ("PLACE", field::PLACE),
    ("MEETING", field::MEETING),
    ("GROUP", field::GROUP),
];
