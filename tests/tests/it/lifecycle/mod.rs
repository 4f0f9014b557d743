//! Random interleavings of all that can happen to a request, on the real gate and store and on a model of them.

mod model;
mod real;
mod steps;

use std::cell::RefCell;
use std::collections::BTreeSet;

use airlock_proto::request::State;
use proptest::prelude::*;

use self::model::Model;
use self::real::Bench;
use crate::chance::runner;

#[test]
fn the_gate_does_what_the_model_does() {
    let (bench, reached) = (RefCell::new(Bench::new()), RefCell::new(BTreeSet::new()));
    let outcome = runner(100).run(&steps::story(), |story| {
        let mut bench = bench.borrow_mut();
        let (mut real, mut model) = (bench.start(), Model::default());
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
