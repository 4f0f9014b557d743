//! Random interleavings of all that can happen to a request, on the real gate and store and on a model of them.

mod model;
mod real;
mod steps;

use std::cell::RefCell;
use std::collections::BTreeSet;

use airlock_proto::request::State;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::model::Model;
use self::real::Bench;

#[test]
fn the_gate_does_what_the_model_does() {
    let bench = RefCell::new(Bench::new());
    let reached = RefCell::new(BTreeSet::new());
    let outcome = runner().run(&steps::story(), |story| {
        let mut bench = bench.borrow_mut();
        let mut real = bench.start();
        let mut model = Model::default();
        for (number, wish) in story.into_iter().enumerate() {
            let Some(step) = model.aim(wish) else {
                continue;
            };
            let effect = model.take(step);
            prop_assert_eq!(real.take(step), effect, "step {}: {:?}", number, step);
            prop_assert_eq!(
                real.standing(),
                model.standing(),
                "after step {}: {:?}",
                number,
                step
            );
        }
        prop_assert_eq!(real.receipts(), model.receipts());
        reached.borrow_mut().extend(model.reached());
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{error:?}"));

    let reached = reached.into_inner();
    let missed: Vec<_> = State::NAMES
        .iter()
        .chain(model::TURNS)
        .filter(|turn| !reached.contains(**turn))
        .collect();
    assert!(missed.is_empty(), "no story came to {missed:?}");
}

/// `AIRLOCK_SEED` chooses other stories, and `AIRLOCK_SCALE` multiplies their number.
fn runner() -> TestRunner {
    let setting =
        |name| std::env::var(name).map_or(1, |value| value.trim().parse::<u64>().unwrap());
    TestRunner::new(Config {
        cases: 100 * u32::try_from(setting("AIRLOCK_SCALE")).unwrap(),
        rng_seed: RngSeed::Fixed(setting("AIRLOCK_SEED")),
        failure_persistence: None,
        max_shrink_time: 20_000,
        ..Config::default()
    })
}
