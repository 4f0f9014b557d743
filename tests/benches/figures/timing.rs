//! Times a baseline and its contenders in turn, so that other load on the machine affects all
//! alike.

use std::time::{Duration, Instant};

const WARM_UP_ROUNDS: usize = 20;

/// Runs one round and returns how long its measured part took.
pub type Round<'a> = &'a mut dyn FnMut() -> Duration;

pub fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

/// Returns the median time of each contender. The first contender is the baseline.
pub fn compare(rounds: usize, contenders: &mut [(&str, Round<'_>)]) -> Vec<Duration> {
    compare_after(WARM_UP_ROUNDS, rounds, contenders)
}

/// Like [`compare`], for rounds so long that fewer of them warm everything up.
pub fn compare_after(
    warm_up: usize,
    rounds: usize,
    contenders: &mut [(&str, Round<'_>)],
) -> Vec<Duration> {
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..warm_up + rounds {
        for ((_, contender), times) in contenders.iter_mut().zip(&mut times) {
            times.extend(Some(contender()).filter(|_| round >= warm_up));
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    for ((name, _), own) in contenders.iter().zip(&times) {
        let median = own[rounds / 2];
        let slow = own[rounds * 95 / 100];
        let ratio = median.div_duration_f64(times[0][rounds / 2]);
        println!("  {name:32} median {median:>9.2?}   p95 {slow:>9.2?}   {ratio:.2} × baseline");
    }
    times.iter().map(|times| times[rounds / 2]).collect()
}

pub fn target(measured: Duration, allowed: Duration) {
    println!(
        "  allowed: {allowed:.2?}, so the target is {}",
        if measured <= allowed { "met" } else { "MISSED" }
    );
}
