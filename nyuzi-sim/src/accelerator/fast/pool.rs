//! Host threads that run workers beside the caller. Without work they sleep.

use std::iter;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use axi::Smmu;
use crossbeam::channel::{Receiver, Sender, unbounded};
use nyuzi_isa::Fpu;

use super::worker::Worker;
use crate::Translation;
use crate::controller::Dispatch;
use crate::fast::Engine;
use crate::semantics::custom::Units;

/// Threads end a slice within about this time of each other, and waking one takes longer.
const SPIN_TIME: Duration = Duration::from_micros(30);

/// Waits for a message that is about to come, and sleeps only if it does not.
fn spin_then_receive<T>(receiver: &Receiver<T>) -> Option<T> {
    let end = Instant::now() + SPIN_TIME;
    while receiver.is_empty() && Instant::now() < end {
        std::hint::spin_loop();
    }
    receiver.recv().ok()
}

/// One slice of a worker's work.
struct Task {
    worker: Box<Worker>,
    dispatch: Arc<Dispatch>,
    deadline: Instant,
}

impl Task {
    fn work(mut self, engine: &mut Engine, smmu: &Smmu) -> Box<Worker> {
        self.worker
            .work(engine, &self.dispatch, smmu, self.deadline);
        self.worker
    }
}

pub(super) struct Pool {
    smmu: Arc<Smmu>,
    /// `None` tells a thread to end.
    submit: Sender<Option<Task>>,
    tasks: Receiver<Option<Task>>,
    done: Receiver<thread::Result<Box<Worker>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    /// Starts up to `count` threads. The caller does the work of any that the host refuses.
    pub(super) fn new(
        count: u32,
        fpu: Fpu,
        units: &Units,
        jit_mode: Translation,
        smmu: &Arc<Smmu>,
    ) -> Self {
        let (submit, tasks) = unbounded::<Option<Task>>();
        let (report_done, done) = unbounded();
        let spawn = |index| {
            let tasks = tasks.clone();
            let report_done = report_done.clone();
            let smmu = Arc::clone(smmu);
            let units = Arc::clone(units);
            let serve = move || {
                let mut engine = Engine::new(fpu, units, jit_mode);
                while let Some(Some(task)) = spin_then_receive(&tasks) {
                    let worker =
                        panic::catch_unwind(AssertUnwindSafe(|| task.work(&mut engine, &smmu)));
                    if report_done.send(worker).is_err() {
                        break;
                    }
                }
            };
            let spawned = host::spawn(&format!("nyuzi-{index}"), serve);
            spawned
                .inspect_err(|error| log::warn!("cannot start a host thread: {error}"))
                .ok()
        };
        let threads = (1..=count).map_while(spawn).collect();
        Self {
            smmu: Arc::clone(smmu),
            submit,
            tasks,
            done,
            threads,
        }
    }

    /// Has all unfinished `workers` work side by side, and waits for them.
    #[allow(clippy::vec_box, reason = "workers travel between threads")]
    pub(super) fn work(
        &self,
        workers: &mut Vec<Box<Worker>>,
        engine: &mut Engine,
        dispatch: &Arc<Dispatch>,
        deadline: Instant,
    ) {
        let total = workers.len();
        let mut tasks = (workers.extract_if(.., |worker| !worker.is_done())).map(|worker| Task {
            worker,
            dispatch: Arc::clone(dispatch),
            deadline,
        });
        let mut own = tasks.next();
        for task in tasks {
            self.submit
                .send(Some(task))
                .expect("the pool holds a receiver");
        }
        // The caller also takes over the tasks that no thread has woken up for.
        while let Some(task) = own.take().or_else(|| self.tasks.try_recv().ok()?) {
            workers.insert(0, task.work(engine, &self.smmu));
        }
        for worker in iter::from_fn(|| spin_then_receive(&self.done)).take(total - workers.len()) {
            workers.push(worker.unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for _ in &self.threads {
            let _ = self.submit.send(None);
        }
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
