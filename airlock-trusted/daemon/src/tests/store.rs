//! What the store refuses, whatever the gate asks of it.

use airlock_proto::batch::BatchId;
use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::AttemptCode;
use jiff::Timestamp;

use super::fixture::{ADD, InProcess, Scratch, collaborator};
use crate::actions::AnyPlan;
use crate::model::{Actor, Automatic, Facts, LocalEnd, Outcome, Plan, StepOf};
use crate::store::{Authority, Record, Store, StoreError};

fn with_pending_request() -> (Scratch, Store, RequestId) {
    let scratch = Scratch::new();
    let id = InProcess::open(&scratch)
        .create(ADD, collaborator("bob"))
        .0
        .id;
    let store = scratch.store();
    (scratch, store, id)
}

fn load(store: &Store, id: RequestId) -> Record {
    store.load(id).unwrap().unwrap()
}

fn authorise(scratch: &Scratch, store: &mut Store, record: &mut Record) -> Result<(), StoreError> {
    let plan = AnyPlan::from(Plan::new(
        &scratch.home,
        "/bin/true".as_ref(),
        Vec::new(),
        1,
    ));
    store
        .authorise(
            record,
            plan,
            &Default::default(),
            Authority::Automatic(Automatic::by_rule(None)),
            false,
            Timestamp::now(),
        )
        .map(drop)
}

fn reviewer() -> Actor {
    Source::Cli.into()
}

#[track_caller]
fn assert_illegal(result: Result<(), StoreError>) {
    assert!(
        matches!(result, Err(StoreError::IllegalTransition { .. })),
        "{result:?}"
    );
}

#[test]
fn a_request_that_never_ran_can_not_succeed_or_be_closed() {
    let (_scratch, store, id) = with_pending_request();
    let mut record = load(&store, id);
    let now = Timestamp::now();

    for state in [
        State::Executed,
        State::ManuallyExecuted,
        State::Closed,
        State::Approved,
        State::Pending,
    ] {
        assert_illegal(record.end(state, &reviewer(), None, now));
    }
    assert_illegal(record.end_attempt(Outcome::default(), Source::Executor, now));
    assert_illegal(record.end_with_result(LocalEnd::cancelled(Source::Requester), now));

    assert_eq!(record.state(), State::Pending);
}

#[test]
fn a_running_request_gets_no_second_permit_and_ends_only_with_its_attempt() {
    let (scratch, mut store, id) = with_pending_request();
    let mut record = load(&store, id);
    let now = Timestamp::now();
    authorise(&scratch, &mut store, &mut record).unwrap();

    assert_illegal(authorise(&scratch, &mut store, &mut record));
    for state in [
        State::Denied,
        State::Cancelled,
        State::Expired,
        State::Closed,
    ] {
        assert_illegal(record.end(state, &reviewer(), None, now));
    }

    record
        .end_attempt(Outcome::failed(AttemptCode::Timeout), Source::Executor, now)
        .unwrap();
    assert_illegal(record.end_attempt(Outcome::default(), Source::Executor, now));
    assert_illegal(record.end(State::Denied, &reviewer(), None, now));
}

#[test]
fn a_denied_request_gets_no_permit_even_through_a_copy_from_before_the_denial() {
    let (scratch, mut store, id) = with_pending_request();
    let mut outdated = load(&store, id);
    let mut record = load(&store, id);
    record
        .end(State::Denied, &reviewer(), None, Timestamp::now())
        .unwrap();
    store.save(&mut record).unwrap();

    assert_illegal(authorise(&scratch, &mut store, &mut record));
    assert_illegal(authorise(&scratch, &mut store, &mut outdated));

    assert_eq!(load(&store, id).state(), State::Denied);
    assert_eq!(store.receipts(id).unwrap().len(), 2);
}

#[test]
fn a_step_gets_no_permit_until_the_one_before_it_is_executed() {
    let (scratch, mut store, id) = with_pending_request();
    let batch = BatchId::random();
    let mut steps = [1, 2].map(|number| {
        let step = StepOf {
            batch,
            number,
            count: 2,
            independent: false,
        };
        Record::new(Facts {
            id: step.id(),
            step: Some(step),
            ..load(&store, id).facts().clone()
        })
    });
    store.save_all(&mut steps).unwrap();
    let [first, second] = &mut steps;

    assert_illegal(authorise(&scratch, &mut store, second));
    authorise(&scratch, &mut store, first).unwrap();
    assert_illegal(authorise(&scratch, &mut store, second));

    first
        .end_attempt(Outcome::default(), Source::Executor, Timestamp::now())
        .unwrap();
    store.save(first).unwrap();
    authorise(&scratch, &mut store, second).unwrap();
}

#[test]
fn an_edit_between_a_load_and_a_save_is_noticed_by_the_next_load() {
    let (scratch, mut store, id) = with_pending_request();
    let mut record = load(&store, id);
    scratch.edit_database("UPDATE requests SET agent = 'another'");
    authorise(&scratch, &mut store, &mut record).unwrap();

    assert!(matches!(store.load(id), Err(StoreError::Tampered(_))));
}

#[test]
fn a_trigger_in_the_database_never_runs() {
    let (scratch, mut store, id) = with_pending_request();
    scratch.edit_database(
        "CREATE TRIGGER lose AFTER INSERT ON ledger \
         BEGIN DELETE FROM ledger WHERE seq = new.seq; END",
    );
    let mut record = load(&store, id);
    authorise(&scratch, &mut store, &mut record).unwrap();

    let (newest, _) = store.receipts(id).unwrap().pop().unwrap();
    assert_eq!(newest.state(), Some(State::Approved));
}
