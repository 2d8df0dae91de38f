//! Splits a leaf among accelerators, and merges their histograms.

use hsa_runtime::{Agent, Buffer, Dispatch, Kernel, Queue, Runtime, Signal, Statistics, args};

use super::{Bin, Dataset, Fixed, GBDT};
use crate::Error;

const MERGE: &str = include_str!("../../kernels/gbdt_merge.hsail");

/// A [`Dataset`] in a runtime's memory, with the kernels on all its Nyuzi accelerators.
pub struct Histogrammer {
    dataset: Dataset,
    workers: Vec<Worker>,
    merge: Kernel,
    values: Buffer<u8>,
    indices: Buffer<u32>,
    gradients: Buffer<i32>,
    hessians: Buffer<i32>,
    /// Each accelerator's histograms. Merging leaves their sum in place of the first's.
    parts: Buffer<Bin>,
}

struct Worker {
    queue: Queue,
    kernel: Kernel,
    threads: u32,
}

/// A leaf's histograms, and what they took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Construction {
    /// All bins of the first feature, then all of the second, and so on.
    pub bins: Vec<Bin>,
    /// Each accelerator's dispatch.
    pub parts: Vec<Statistics>,
    /// The last dispatch, which a single accelerator does not need.
    pub merge: Option<Statistics>,
}

fn load(agent: &Agent, source: &str) -> Result<Kernel, Error> {
    Ok(agent.compile(GBDT.name, source)?.kernels()[0].clone())
}

impl Histogrammer {
    /// Copies the data set, and finalizes the kernels.
    pub fn new(runtime: &Runtime, dataset: &Dataset) -> Result<Self, Error> {
        let mut workers = Vec::new();
        for agent in runtime.agents() {
            let Some(nyuzi) = agent.nyuzi() else { continue };
            workers.push(Worker {
                queue: agent.queue()?,
                kernel: load(agent, GBDT.source)?,
                threads: nyuzi.cores * nyuzi.threads,
            });
        }
        let rows = dataset.rows as usize;
        Ok(Self {
            dataset: dataset.clone(),
            merge: load(runtime.agent(), MERGE)?,
            values: runtime.buffer_from(&dataset.values)?,
            indices: runtime.buffer(rows)?,
            gradients: runtime.buffer(rows)?,
            hessians: runtime.buffer(rows)?,
            parts: runtime.buffer(workers.len() * dataset.total_bins())?,
            workers,
        })
    }

    /// The histograms of the rows in `leaf`. `gradients` and `hessians` are those of all rows.
    pub fn construct(
        &mut self,
        leaf: &[u32],
        gradients: &Fixed,
        hessians: &Fixed,
    ) -> Result<Construction, Error> {
        self.dataset.check_leaf(leaf)?;
        self.indices.write(0, leaf);
        self.gradients.write(0, &gradients.gather(leaf)?);
        self.hessians.write(0, &hessians.gather(leaf)?);
        // With all packets held until the last is in, the host's pace does not show in the times.
        let gate = Signal::new(1);
        let enqueued = self.enqueue(leaf.len() as u32, &gate);
        gate.store(0);
        let ends: Vec<_> = enqueued?.into_iter().map(Dispatch::wait).collect();
        let mut parts = ends.into_iter().collect::<Result<Vec<_>, _>>()?;
        let merge = parts.split_off(self.workers.len()).pop();
        let mut bins = vec![Bin::default(); self.dataset.total_bins()];
        self.parts.read(0, &mut bins);
        Ok(Construction { bins, parts, merge })
    }

    fn enqueue(&self, samples: u32, gate: &Signal) -> Result<Vec<Dispatch<'_>>, Error> {
        let dataset = &self.dataset;
        let count = self.workers.len() as u32;
        // Whole wavefronts keep each accelerator's loads aligned.
        let share = samples.div_ceil(count).next_multiple_of(16);
        let mut dispatches = Vec::new();
        for (index, worker) in (0..).zip(&self.workers) {
            let [first, end] = [index, index + 1].map(|it: u32| samples.min(it * share));
            let part = self.parts.at(index as usize * dataset.total_bins());
            let arguments = args![
                &self.values,
                &self.indices,
                &self.gradients,
                &self.hessians,
                part,
                dataset.rows,
                dataset.bins,
                first,
                end
            ];
            let grid = dataset.grid(end - first, worker.threads);
            if count > 1 {
                worker.queue.barrier_and([gate])?;
            }
            dispatches.push(worker.queue.enqueue(&worker.kernel, grid, &arguments)?);
        }
        if count > 1 {
            let queue = &self.workers[0].queue;
            for others in dispatches[1..].chunks(5) {
                let signal = |index: usize| others[index % others.len()].completion_signal();
                queue.barrier_and([0, 1, 2, 3, 4].map(signal))?;
            }
            let words = 3 * dataset.total_bins() as u32;
            dispatches.push(queue.enqueue(&self.merge, words, &args![&self.parts, count])?);
        }
        Ok(dispatches)
    }
}
