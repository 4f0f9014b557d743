//! Lets one thread wait for a value that another thread changes.

use std::fmt::Debug;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long any one wait may take. It only turns a hang into a failure, so it is generous.
pub const DEADLINE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Watched<T>(Arc<(Mutex<T>, Condvar)>);

impl<T> Clone for Watched<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Debug> Watched<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new((Mutex::new(value), Condvar::new())))
    }

    /// Reads or changes the value, and wakes whoever waits on it.
    pub fn with<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.lock());
        self.0.1.notify_all();
        result
    }

    #[track_caller]
    pub fn wait<R>(&self, what: &str, mut found: impl FnMut(&mut T) -> Option<R>) -> R {
        let start = Instant::now();
        let mut value = self.lock();
        loop {
            if let Some(result) = found(&mut value) {
                return result;
            }
            let Some(left) = DEADLINE.checked_sub(start.elapsed()) else {
                panic!("gave up waiting for {what}; there is only:\n{value:?}");
            };
            value = self
                .0
                .1
                .wait_timeout(value, left)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }

    // A poisoned lock is ignored, because a failed test still has to read the logs and stop its
    // processes.
    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
