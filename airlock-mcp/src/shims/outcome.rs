//! Says what became of the calls that a stand-in made together, and what to do next.

use airlock_proto::batch::AnyId;
use airlock_proto::request::{RequestView, State, Verdict};

use super::asker::{Order, WAIT_VARIABLE};
use super::not_done::NotDone;
use crate::cli::output::{next_for_shell, print_notice};
use crate::link::needs_another_request;

pub struct Outcome {
    /// There is an entry for each call. It is `None` if that was not asked for.
    pub requests: Vec<Option<RequestView>>,
    pub order: Order,
    /// Why the next calls could not be asked for.
    pub error: Option<NotDone>,
    /// Whether the same command would find the open requests again, even after they have run.
    pub is_remembered: bool,
}

impl Outcome {
    /// Whether there is a request that may still run.
    pub fn is_worth_waiting_for(&self) -> bool {
        self.obstacles()
            .iter()
            .any(|request| !request.state.is_final() && !needs_another_request(request))
    }

    /// Prints the account of everything that has not run to standard error.
    pub fn report(&self) {
        for alike in self.obstacles().chunk_by(|one, other| is_alike(one, other)) {
            for request in alike {
                let approvals = request.approvals.map(|count| format!(", with {count}"));
                let approvals = approvals.unwrap_or_default();
                print_notice(&format!(
                    "{} is {}{approvals}: {}",
                    request.id, request.state, request.summary
                ));
            }
            explain(alike[0]);
        }
        if let Some(error) = &self.error {
            error.report();
        }
        if self.is_worth_waiting_for() && self.is_remembered {
            print_notice(&format!(
                "Running the same command again takes up what it asked for, and asks for nothing twice. {WAIT_VARIABLE}=600 makes it wait longer."
            ));
        } else if self.is_worth_waiting_for() {
            print_notice(
                "Don't run this command again: no folder here could be written to, so it would not know what has run.",
            );
        }
    }

    /// Returns the requests that have not run, without those that only wait for an earlier one.
    fn obstacles(&self) -> Vec<&RequestView> {
        let not_run = self
            .requests
            .iter()
            .flatten()
            .filter(|request| !has_run(request));
        match self.order {
            Order::InTurn => not_run.take(1).collect(),
            Order::Independent => not_run.collect(),
        }
    }
}

/// A write whose reply was lost has run too, once the verifier has seen its effect.
pub fn has_run(request: &RequestView) -> bool {
    match request.verification {
        Some(Verdict::Confirmed) => request.state.is_final(),
        Some(Verdict::Contradicted) => false,
        Some(Verdict::Unknown) | None => request.state == State::Executed,
    }
}

/// Returns the batch of a request that waits for a decision or its turn, and otherwise its own id.
pub fn id_to_wait_for(request: &RequestView) -> AnyId {
    match request.place {
        Some(place) if request.state == State::Pending => AnyId::Batch(place.batch),
        _ => AnyId::Request(request.id),
    }
}

fn advice(request: &RequestView) -> String {
    next_for_shell(&request.next, id_to_wait_for(request))
}

/// Whether one explanation serves for both.
fn is_alike(one: &RequestView, other: &RequestView) -> bool {
    one.cause == other.cause && one.note == other.note && advice(one) == advice(other)
}

fn explain(request: &RequestView) {
    if let Some(cause) = request.cause {
        print_notice(&format!("cause: {cause}"));
    }
    if let Some(note) = &request.note {
        print_notice(&format!("the reviewer's note: {note}"));
    }
    print_notice(&advice(request));
}
