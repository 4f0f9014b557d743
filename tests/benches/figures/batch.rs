//! Measures an approved batch of twenty labels against the same twenty calls of `gh`.

use airlock_proto::batch::BatchView;
use airlock_proto::message::{Answer, Ask};
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{Bound, Command};
use airlock_tests::Gate;
use airlock_tests::github::{GitHub, Issue};
use serde_json::json;

use crate::client::{raise_limits, run_bare};
use crate::timing::{compare_after, target, timed};

const STEPS: usize = 20;

pub fn run() {
    let github = GitHub::start();
    github.repo("acme/app", |repo| {
        for _ in 0..STEPS {
            repo.open(Issue::default());
        }
    });
    let gate = Gate::start_with(|config| {
        github.configure(config);
        raise_limits(config);
    });
    let mut reviewer = gate.reviewer();
    let plans: Vec<_> = (ask_to_label(&gate, "bare").requests.iter())
        .map(|step| reviewer.open(step.id).plan.unwrap())
        .collect();
    let mut bare = || timed(|| plans.iter().for_each(|plan| run_bare(&gate, plan)));

    let mut round = 0;
    let mut approved = || {
        round += 1;
        let batch = ask_to_label(&gate, &format!("round-{round}"));
        let requests = (batch.requests.iter())
            .map(|step| Bound {
                id: step.id,
                binding: reviewer.read(step.id),
            })
            .collect();
        let mut agent = gate.requester();
        let mut watcher = gate.requester();
        watcher.call(Ask::Watch).unwrap();
        let took = timed(|| {
            reviewer.call(Command::approve_together(requests)).unwrap();
            for step in &batch.requests {
                while agent.get(step.id).state != State::Executed {
                    assert!(matches!(watcher.receive(), Some(Answer::Event(_))));
                }
            }
        });
        // Wait for the verifier, so that its work is not timed as part of the next round.
        for step in agent.get_batch(batch.id, 50).requests {
            assert_eq!(step.verification, Some(Verdict::Confirmed));
        }
        took
    };
    let medians = compare_after(
        2,
        15,
        &mut [
            ("20 gh calls, one after another", &mut bare),
            ("decision to 20 executed", &mut approved),
        ],
    );
    target(medians[1], medians[0].mul_f64(1.2));
}

fn ask_to_label(gate: &Gate, label: &str) -> BatchView {
    let step = |number| {
        let arguments = json!({"repo": "acme/app", "number": number, "labels": [label]});
        ("github.add_labels", arguments)
    };
    let steps: Vec<_> = (1..=STEPS).map(step).collect();
    let options = json!({"independent": true});
    gate.requester().create_batch(&steps, options).unwrap()
}
