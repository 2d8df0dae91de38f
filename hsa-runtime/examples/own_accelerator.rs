//! Adds an accelerator of one's own: a core that copies memory.

use hsa_runtime::accelerator::BuiltinParameter::{U32, U64};
use hsa_runtime::accelerator::{
    BuiltinKernel, Bus, Fault, Function, Memory, Port, StreamCore, Task,
};
use hsa_runtime::{Clock, Mode, Runtime, args};

const COPY: BuiltinKernel = BuiltinKernel::new(
    "copy",
    u64::from_be_bytes(*b"COPYCOPY"),
    &[U64("source"), U64("target"), U32("length")],
);

const BURST_BYTES: u64 = 1024;

struct Copier;

impl Function for Copier {
    fn kernels(&self) -> &[BuiltinKernel] {
        &[COPY]
    }

    fn start(
        &self,
        _: &BuiltinKernel,
        arguments: &[u64],
        bus: &Bus,
    ) -> Result<Box<dyn Task>, Fault> {
        Ok(Box::new(Transfer {
            source: arguments[0],
            target: arguments[1],
            left: arguments[2],
            port: bus.port(16, None),
            cycle: 0,
        }))
    }
}

struct Transfer {
    source: u64,
    target: u64,
    left: u64,
    port: Port,
    cycle: u64,
}

impl Task for Transfer {
    fn run(&mut self, until: u64, memory: &mut Memory) -> Result<Option<u64>, Fault> {
        while self.left > 0 && self.cycle < until {
            let length = self.left.min(BURST_BYTES);
            let mut burst = vec![0; length as usize];
            let arrived = memory.read(&mut self.port, self.cycle, self.source, &mut burst)?;
            self.cycle = memory.write(&mut self.port, arrived, self.target, &burst)?;
            self.source += length;
            self.target += length;
            self.left -= length;
        }
        Ok((self.left == 0).then_some(self.cycle))
    }
}

fn main() -> hsa_runtime::Result<()> {
    for mode in [Mode::Fast, Mode::Timed] {
        let runtime = Runtime::builder()
            .mode(mode)
            .accelerator("copier", |socket| {
                StreamCore::new(Copier, Clock::from_mhz(250.0), socket)
            })
            .start()?;
        let (agent, copy) = runtime.builtin_kernel("copy")?;
        let source = runtime.buffer_from(&Vec::from_iter(0..10_000_u32))?;
        let mut target = runtime.buffer::<u32>(source.len())?;
        let arguments = args![&source, &mut target, 40_000_u32];
        let statistics = agent.queue()?.dispatch(&copy, 1, &arguments)?;
        assert_eq!(target.to_vec(), source.to_vec());
        if let Some(timing) = statistics.timing {
            println!("{} took {timing}", agent.name());
        }
    }
    Ok(())
}
