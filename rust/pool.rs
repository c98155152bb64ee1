//! Threads: a private pool that survives `fork`, and jobs that can be stopped.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::problem::Error;

/// Shorter work stays on the caller's thread: waking the pool would cost more than it saves.
const SHARE_ABOVE_NANOS: f64 = 150e3;
/// With one thread, only work long enough to be worth interrupting leaves the caller's.
const WATCH_ABOVE_NANOS: f64 = 10e6;
const POLL: Duration = Duration::from_millis(20);

/// Runs the stages of one call, and carries the request to stop them.
pub struct Runner<'a> {
    threads: usize,
    interrupted: &'a (dyn Fn() -> bool + Sync),
    stop: AtomicBool,
}

impl<'a> Runner<'a> {
    /// `interrupted` is polled on the calling thread while long stages run.
    pub fn new(threads: usize, interrupted: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { threads: threads.max(1), interrupted, stop: AtomicBool::new(false) }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// Whether stages should return at once, leaving their results unfinished.
    pub(crate) fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub(crate) fn outcome<R>(&self, result: R) -> Result<R, Error> {
        if self.stopped() { Err(Error::Interrupted) } else { Ok(result) }
    }

    /// Runs `stage`, which should take one thread about `nanos`.
    pub(crate) fn run<R: Send>(&self, nanos: f64, stage: impl FnOnce() -> R + Send) -> R {
        let threshold = if self.threads > 1 { SHARE_ABOVE_NANOS } else { WATCH_ABOVE_NANOS };
        if nanos < threshold || in_pool() {
            return stage();
        }
        let Some(pool) = Pool::of_this_thread(self.threads) else { return stage() };
        let (sender, receiver) = sync_channel(1);
        let result = pool.workers().in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(stage())));
            loop {
                match receiver.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Timeout) => self.poll(),
                    finished => break finished,
                }
            }
        });
        result.expect("the scope has already passed on a stage's panic")
    }

    fn poll(&self) {
        if !self.stopped() && (self.interrupted)() {
            self.stop.store(true, Ordering::Relaxed);
        }
    }
}

/// Each calling thread has its own workers, so no call waits for another, and no lock is
/// shared that a `fork` could leave held.
struct Pool {
    process: u32,
    workers: Option<ThreadPool>,
}

impl Pool {
    /// `None` if the system refuses to start threads.
    fn of_this_thread(threads: usize) -> Option<Rc<Self>> {
        thread_local!(static POOL: RefCell<Option<Rc<Pool>>> = const { RefCell::new(None) });
        let process = std::process::id();
        let fits = |pool: &Rc<Self>| {
            pool.process == process && pool.workers().current_num_threads() == threads
        };
        POOL.with_borrow_mut(|slot| {
            if !slot.as_ref().is_some_and(fits) {
                let builder = ThreadPoolBuilder::new().thread_name(|i| format!("itlrs-{i}"));
                let workers = Some(builder.num_threads(threads).build().ok()?);
                *slot = Some(Rc::new(Self { process, workers }));
            }
            slot.clone()
        })
    }

    fn workers(&self) -> &ThreadPool {
        self.workers.as_ref().expect("workers are taken only on drop")
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A forked child has none of the workers, and telling them to end could block.
        if self.process != std::process::id() {
            std::mem::forget(self.workers.take());
        }
    }
}

/// Outside a pool rayon would start its global one, which hangs after a `fork`.
fn in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// Runs both, at once if inside [`Runner::run`]'s pool.
pub fn join(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    if in_pool() {
        rayon::join(first, second);
    } else {
        first();
        second();
    }
}

/// Maps `items` in order, in parallel if inside [`Runner::run`]'s pool.
pub fn map<I: Send, R: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> R + Sync + Send,
) -> Vec<R> {
    if in_pool() {
        Vec::from_iter(items).into_par_iter().with_max_len(1).map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}
