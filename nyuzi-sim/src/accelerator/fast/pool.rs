//! Host threads that run crews beside the caller. Without work they sleep.

use std::iter;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use axi::Smmu;
use crossbeam::channel::{Receiver, Sender, unbounded};
use nyuzi_isa::Fpu;

use super::crew::Crew;
use crate::Translation;
use crate::controller::Dispatch;
use crate::fast::Engine;

/// Threads end a slice within about this time of each other, and waking one takes longer.
const PATIENCE: Duration = Duration::from_micros(30);

/// Waits for a message that is about to come, and sleeps only if it does not.
fn expect<T>(receiver: &Receiver<T>) -> Option<T> {
    let end = Instant::now() + PATIENCE;
    while receiver.is_empty() && Instant::now() < end {
        std::hint::spin_loop();
    }
    receiver.recv().ok()
}

/// One slice of a crew's work.
struct Shift {
    crew: Box<Crew>,
    dispatch: Arc<Dispatch>,
    deadline: Instant,
}

impl Shift {
    fn work(mut self, engine: &mut Engine, smmu: &Smmu) -> Box<Crew> {
        self.crew.work(engine, &self.dispatch, smmu, self.deadline);
        self.crew
    }
}

pub(super) struct Pool {
    smmu: Arc<Smmu>,
    /// `None` tells a thread to end.
    shifts: (Sender<Option<Shift>>, Receiver<Option<Shift>>),
    returns: Receiver<thread::Result<Box<Crew>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    /// Starts up to `count` threads. The caller does the work of any that the host refuses.
    pub(super) fn new(count: u32, fpu: Fpu, translation: Translation, smmu: &Arc<Smmu>) -> Self {
        let shifts = unbounded::<Option<Shift>>();
        let (give_back, returns) = unbounded();
        let spawn = |index| {
            let (shifts, give_back, smmu) = (shifts.1.clone(), give_back.clone(), Arc::clone(smmu));
            let serve = move || {
                let mut engine = Engine::new(fpu, translation);
                while let Some(Some(shift)) = expect(&shifts) {
                    let crew =
                        panic::catch_unwind(AssertUnwindSafe(|| shift.work(&mut engine, &smmu)));
                    if give_back.send(crew).is_err() {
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
            shifts,
            returns,
            threads,
        }
    }

    /// Has all unfinished `crews` work side by side, and waits for them.
    #[allow(clippy::vec_box, reason = "crews travel between threads")]
    pub(super) fn work(
        &self,
        crews: &mut Vec<Box<Crew>>,
        engine: &mut Engine,
        dispatch: &Arc<Dispatch>,
        deadline: Instant,
    ) {
        let total = crews.len();
        let mut shifts = (crews.extract_if(.., |crew| !crew.is_done())).map(|crew| Shift {
            crew,
            dispatch: Arc::clone(dispatch),
            deadline,
        });
        let mut own = shifts.next();
        for shift in shifts {
            self.shifts
                .0
                .send(Some(shift))
                .expect("the pool holds a receiver");
        }
        // The caller also takes over the shifts that no thread has woken up for.
        while let Some(shift) = own.take().or_else(|| self.shifts.1.try_recv().ok()?) {
            crews.insert(0, shift.work(engine, &self.smmu));
        }
        for crew in iter::from_fn(|| expect(&self.returns)).take(total - crews.len()) {
            crews.push(crew.unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for _ in &self.threads {
            let _ = self.shifts.0.send(None);
        }
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
