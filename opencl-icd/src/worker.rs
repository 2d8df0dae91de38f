//! Runs a device's jobs one at a time, in the order in which they come.
//!
//! Waking a thread takes longer than a small kernel. So a thread that waits for a command runs the
//! jobs itself, and the worker's own thread is for those that nobody waits for yet. While jobs keep
//! coming, that thread looks for them at short intervals and need not be woken.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, MutexGuard, PoisonError};
use std::time::Duration;

use host::Mutex;

use crate::aql_queue::AqlQueue;
use crate::callbacks::CallbackThread;

/// The longest that a job lies unnoticed if the program neither waits nor flushes.
const POLL_INTERVAL: Duration = Duration::from_micros(200);

pub(crate) type Job = Box<dyn FnOnce(&mut AqlQueue) + Send>;

pub(crate) struct Worker {
    state: Mutex<State>,
    has_work: Condvar,
    /// Is there if each enqueuing call runs all jobs that are ready. Tells that one has ended.
    has_ended_job: Option<Condvar>,
    callbacks: &'static CallbackThread,
}

struct State {
    jobs: VecDeque<Job>,
    /// The thread that runs a job has it meanwhile.
    queue: Option<AqlQueue>,
    /// Whether a job has come since the worker's thread last looked.
    has_news: bool,
    /// Whether that thread sleeps until it is woken.
    is_parked: bool,
}

impl Worker {
    pub(crate) fn start(
        queue: AqlQueue,
        callbacks: &'static CallbackThread,
        is_synchronous: bool,
    ) -> io::Result<Arc<Self>> {
        let state = State {
            jobs: VecDeque::new(),
            queue: Some(queue),
            has_news: false,
            is_parked: false,
        };
        let worker = Arc::new(Self {
            state: Mutex::new(state),
            has_work: Condvar::new(),
            has_ended_job: is_synchronous.then(Condvar::new),
            callbacks,
        });
        let own = Arc::clone(&worker);
        host::spawn("cl-worker", move || own.serve())?;
        Ok(worker)
    }

    pub(crate) fn submit(&self, job: Job) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        state.has_news = true;
        if state.is_parked {
            self.wake_for_jobs(state);
        }
    }

    /// Has the next job start now.
    pub(crate) fn flush(&self) {
        self.wake_for_jobs(self.state.lock());
    }

    /// Runs jobs on the calling thread until `is_done`, or until none can be started. Other
    /// queues' jobs may come first, as they would on the worker's thread.
    pub(crate) fn help(&self, is_done: impl Fn() -> bool) {
        self.wake_for_jobs(self.run_jobs(self.state.lock(), is_done));
    }

    /// If it is synchronous, runs the jobs that are ready and waits for their ends.
    pub(crate) fn keep_pace(&self) {
        let Some(has_ended_job) = &self.has_ended_job else {
            return;
        };
        let mut state = self.run_jobs(self.state.lock(), || false);
        while state.queue.is_none() {
            let woken = has_ended_job.wait(state);
            state = self.run_jobs(woken.unwrap_or_else(PoisonError::into_inner), || false);
        }
    }

    /// Whoever is running a job goes on to the next, or calls this.
    fn wake_for_jobs(&self, mut state: MutexGuard<'_, State>) {
        if state.queue.is_some() && !state.jobs.is_empty() {
            state.is_parked = false;
            drop(state);
            self.has_work.notify_one();
        }
    }

    fn run_jobs<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        is_done: impl Fn() -> bool,
    ) -> MutexGuard<'a, State> {
        while !state.jobs.is_empty()
            && !is_done()
            && let Some(mut queue) = state.queue.take()
        {
            let job = state.jobs.pop_front().expect("there is one");
            drop(state);
            self.callbacks.takes_over(|| job(&mut queue));
            state = self.state.lock();
            state.queue = Some(queue);
            if let Some(has_ended_job) = &self.has_ended_job {
                has_ended_job.notify_all();
            }
        }
        state
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            state = self.run_jobs(state, || false);
            state.is_parked = !std::mem::take(&mut state.has_news);
            state = if state.is_parked {
                let woken = self.has_work.wait(state);
                woken.unwrap_or_else(PoisonError::into_inner)
            } else {
                let woken = self.has_work.wait_timeout(state, POLL_INTERVAL);
                woken.unwrap_or_else(PoisonError::into_inner).0
            };
        }
    }
}
