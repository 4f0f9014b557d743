//! Seeded randomness, so that a failure can be played again and a run can be made longer.

use proptest::test_runner::{Config, RngSeed, TestRunner};

pub fn setting(name: &str, default: u64) -> u64 {
    let read = |value: String| {
        value
            .trim()
            .parse()
            .unwrap_or_else(|_| panic!("{name} is not a number"))
    };
    std::env::var(name).map_or(default, read)
}

pub fn seed() -> u64 {
    setting("AIRLOCK_SEED", 1)
}

/// `AIRLOCK_SCALE` multiplies the cases.
pub fn runner(cases: u32) -> TestRunner {
    let cases = cases * u32::try_from(setting("AIRLOCK_SCALE", 1)).unwrap();
    let rng_seed = RngSeed::Fixed(seed());
    TestRunner::new(Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_time: 20_000,
        ..Config::default()
    })
}
