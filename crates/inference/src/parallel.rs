//! Work for all cores.

use std::sync::{Mutex, PoisonError};

/// Shares `jobs` among the threads that multiply matrices. Those spin between two products, so a
/// second pool would have to fight them for the cores.
pub(crate) fn in_parallel<T>(jobs: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    candle_core::utils::barrier_pool().execute(|_| std::iter::from_fn(next).for_each(&work));
}
