//! Runs exported dispatches.

use hsa_runtime::{CodeObject, Launch, Mode, Result, Runtime};

/// No test's image needs as many, unless it hangs.
const MAX_INSTRUCTIONS: u64 = 300_000_000;

/// What an exported image has left.
pub struct Outcome {
    /// In the order of the arguments.
    pub buffers: Vec<Vec<u8>>,
    /// The kernel's cycles, as the image has counted them.
    pub cycles: u32,
    /// What it has printed.
    pub console: String,
}

/// Exports a launch, and runs the image on the runtime's platform without its controller.
///
/// # Panics
/// If the image faults with no handler, or does not end.
pub fn run(
    runtime: &Runtime,
    code: &CodeObject,
    launch: &Launch<'_>,
    mode: Mode,
) -> Result<Outcome> {
    let export = runtime.export(code, launch)?;
    let mut machine = runtime.platform().bare_machine(mode).unwrap();
    machine.load(&export.image).unwrap();
    let mut console = Vec::new();
    let summary = machine.run(&mut console, MAX_INSTRUCTIONS).unwrap();
    assert!(summary.halted, "the image does not end");
    let read = |address, bytes| machine.read_memory(address, bytes).unwrap();
    let buffers = export.buffers.iter().map(|it| read(it.address, it.bytes));
    Ok(Outcome {
        buffers: buffers.collect(),
        cycles: u32::from_le_bytes(read(export.cycles_address, 4).try_into().unwrap()),
        console: String::from_utf8_lossy(&console).into_owned(),
    })
}
