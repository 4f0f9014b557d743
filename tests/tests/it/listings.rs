//! Tests the content and the paging of the lists of requests and of ledger entries.

use airlock_proto::message::{Ask, Reply};
use airlock_proto::request::State;
use airlock_proto::reviewer::{self, Command};
use airlock_tests::Gate;

#[test]
fn an_agents_page_holds_the_state_that_it_asked_for_and_no_trace_of_another_agent() {
    let gate = Gate::start_with(|config| _ = config.agent("other", "actions = ['github.*']"));
    let mut agent = gate.requester();
    gate.requester_of("other").ask_to_add("ann");
    let [pending, withdrawn] = ["bob", "cy"].map(|user| agent.ask_to_add(user));
    agent.cancel(withdrawn);

    let page = agent.call(Ask::List {
        state: Some(State::Pending),
        limit: 1,
        cursor: None,
    });

    let Ok(Reply::Requests {
        mut requests,
        next_cursor,
    }) = page
    else {
        panic!("{page:?}")
    };
    assert_eq!(
        (
            requests.pop().unwrap().check(&gate.key()).unwrap().id,
            next_cursor
        ),
        (pending, None)
    );
}

#[test]
fn a_reviewer_is_shown_every_entry_and_transition_and_every_page_of_the_history() {
    let gate = Gate::start();
    let mut reviewer = gate.reviewer();
    let [older, newer] = ["ann", "bob"].map(|user| gate.requester().ask_to_add(user));

    let states: Vec<_> = reviewer
        .execute(older)
        .transitions
        .iter()
        .map(|transition| transition.state)
        .collect();
    assert_eq!(states, [State::Pending, State::Approved, State::Executed]);

    for (request, entries) in [(None, gate.ledger()), (Some(older), gate.entries(older))] {
        let Ok(reviewer::Reply::Log(log)) = reviewer.call(Command::Log {
            request,
            limit: 100,
        }) else {
            panic!("no log")
        };
        assert_eq!(log, entries);
    }
    let mut before = None;
    for id in [newer, older] {
        let page = reviewer.call(Command::History {
            search: String::new(),
            before,
            limit: 1,
        });
        let Ok(reviewer::Reply::History { requests, next }) = page else {
            panic!("{page:?}")
        };
        assert_eq!(requests[0].id, id);
        before = next;
    }
    assert_eq!(before, None);
}
