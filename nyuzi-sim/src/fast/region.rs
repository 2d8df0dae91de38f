//! Compiled code, joined to the interpreter that it calls on.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use axi::MemoryView;

use super::interpret::op::{Frame, Ops};
use super::interpret::predecode::Predecoder;
use super::jit::{
    CompileError, Compiled, Interpreter, Progress, Site, Stop, Target, Workspace, compile,
};
use super::memory::GuestPointer;
use crate::controller::Preview;
use crate::semantics::{Counts, Registers, Reserved};

struct Source {
    pc: u32,
    word: u32,
    /// A block of the call-out that begins here, once the code has asked for it.
    ops: OnceCell<Ops>,
}

pub(super) struct Region {
    code: Compiled,
    /// One for each site.
    sources: Vec<Source>,
    predecoder: Predecoder,
    /// One more than the highest of the regions that it replaces.
    pub(super) generation: u64,
    /// The instructions that had run of it before its compilation, and that have run since.
    profiled: u64,
    executed: Cell<u64>,
    /// The epoch in which memory was last seen to hold its words. None once it has not.
    validated_in: Cell<Option<u32>>,
}

impl Region {
    pub(super) fn new(
        sites: &[Site],
        words: Vec<u32>,
        predecoder: Predecoder,
        target: Target,
        generation: u64,
        epoch: u32,
    ) -> Result<Self, CompileError> {
        let sources = sites.iter().zip(words).map(|(site, word)| Source {
            pc: site.pc,
            word,
            ops: OnceCell::new(),
        });
        let code = compile(sites, predecoder.fpu, target)?;
        log::debug!(
            "compiled {} instructions into {} bytes",
            sites.len(),
            code.bytes()
        );
        Ok(Self {
            code,
            sources: sources.collect(),
            predecoder,
            generation,
            profiled: sites.iter().map(|site| site.runs).sum(),
            executed: Cell::new(0),
            validated_in: Cell::new(Some(epoch)),
        })
    }

    /// Each site at which it can be entered, with its address.
    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, u32)> {
        self.code
            .entries()
            .map(|site| (site, self.sources[site].pc))
    }

    pub(super) fn bytes(&self) -> usize {
        self.code.bytes() + size_of_val(&*self.sources)
    }

    /// How many times as much has run of it by now as had by its compilation.
    pub(super) fn growth(&self) -> f64 {
        1.0 + self.executed.get() as f64 / self.profiled.max(1) as f64
    }

    pub(super) fn validate(&self, epoch: u32, view: &MemoryView<'_>) -> bool {
        if self.validated_in.get().is_some_and(|last| last != epoch) {
            let is_there = |source: &Source| {
                GuestPointer::to_fetch(view, source.pc)
                    .is_some_and(|pointer| pointer.load() == source.word)
            };
            self.validated_in
                .set(self.sources.iter().all(is_there).then_some(epoch));
        }
        self.validated_in.get().is_some()
    }

    #[inline]
    pub(super) fn run(
        &self,
        site: usize,
        registers: &mut Registers,
        frame: &mut Frame<'_>,
        workspace: &mut Workspace,
        budget: u32,
    ) -> Stop {
        let before = frame.counts;
        let view = frame.view;
        let mut progress = Progress {
            counts: before,
            budget,
            enabled_lanes: 0,
            reserved: frame.reserved,
            runs_alone: frame.runs_alone,
        };
        let helper = &mut Helper {
            region: self,
            frame,
        };
        let stop = (self.code).run(site, registers, workspace, view, helper, &mut progress);
        frame.counts = progress.counts;
        frame.reserved = progress.reserved;
        frame.count_lanes(progress.enabled_lanes);
        (self.executed)
            .update(|executed| executed + frame.counts.instructions() - before.instructions());
        stop
    }
}

struct Helper<'a, 'frame> {
    region: &'a Region,
    frame: &'a mut Frame<'frame>,
}

impl Interpreter for Helper<'_, '_> {
    fn interpret(
        &mut self,
        sites: Range<usize>,
        registers: &mut Registers,
        counts: Counts,
        reserved: &Reserved,
    ) -> u32 {
        let sources = &self.region.sources[sites];
        let ops = sources[0].ops.get_or_init(|| {
            let words = sources.iter().map(|source| source.word);
            self.region.predecoder.block(sources[0].pc, words).0
        });
        self.frame.counts = counts;
        self.frame.reserved.lines = reserved.lines;
        ops.run(registers, self.frame).counts.instructions() as u32
    }

    fn preview(&mut self, preview: &mut Preview) -> Option<()> {
        self.frame.io.preview(preview)
    }

    fn skip_to(&mut self, groups: u32, wavefront: u32) {
        self.frame.io.skip_to(groups, wavefront);
    }
}
