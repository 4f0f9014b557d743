//! Checks many signatures at once, in memory that doesn't grow with the ledger.

use std::num::NonZero;
use std::thread;

use crate::limits::MIB;

/// A batch is full at either.
pub const BYTES: usize = 2 * MIB;
pub const ENTRIES: usize = 4096;

/// The results, in the batch's order.
pub fn on_all_cores<T: Sync, R: Send>(batch: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let share = batch
        .len()
        .div_ceil(thread::available_parallelism().map_or(1, NonZero::get))
        .max(1);
    thread::scope(|scope| {
        let workers: Vec<_> = batch
            .chunks(share)
            .map(|share| scope.spawn(|| Vec::from_iter(share.iter().map(&work))))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}
