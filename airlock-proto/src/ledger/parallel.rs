//! Spreads signature checks over all cores, one batch at a time so that memory use stays bounded.

use std::num::NonZero;
use std::thread;

use crate::limits::MIB;

/// A batch is full when it holds this many bytes, or [`ENTRIES`] entries.
pub const BYTES: usize = 2 * MIB;
pub const ENTRIES: usize = 4096;

/// Runs `work` on every item in parallel, and returns the results in the batch's order.
pub fn on_all_cores<T: Sync, R: Send>(batch: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let chunk_size = batch.len().div_ceil(cores).max(1);
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for chunk in batch.chunks(chunk_size) {
            workers.push(scope.spawn(|| chunk.iter().map(&work).collect::<Vec<R>>()));
        }
        let mut results = Vec::new();
        for worker in workers {
            match worker.join() {
                Ok(chunk_results) => results.extend(chunk_results),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        results
    })
}
