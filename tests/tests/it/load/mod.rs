//! Tests the daemon with much to do, with no room, and beside things that hang.

mod full_disk;
mod growth;
mod hanging;
mod patterns;
mod quota;

use std::thread;

use airlock_proto::reviewer::Command;
use airlock_tests::Gate;

/// Counts the calls of an agent that are answered while as many of these commands are under way as the daemon has
/// threads. If the commands held the agent up, there would be next to none.
fn calls_answered_during(gate: &Gate, command: impl Fn() -> Command) -> usize {
    let mut agent = gate.requester();
    let mut reviewers = [gate.reviewer(), gate.reviewer()];
    thread::scope(|scope| {
        let waiting = reviewers.each_mut().map(|reviewer| {
            let call = reviewer.send(command());
            scope.spawn(move || reviewer.try_answer(call).unwrap().unwrap())
        });
        let mut answered = 0;
        while !waiting.iter().any(|thread| thread.is_finished()) {
            agent.status();
            answered += 1;
        }
        answered
    })
}
