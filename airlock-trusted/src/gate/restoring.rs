//! What a restore does to the requests that were open when the backup was made.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use jiff::Timestamp;

use super::local_requests::cancellation;
use crate::store::{Actor, Store, StoreError};
use airlock_proto::reviewer::AttemptCode;

const NOTE: &str = "Airlock was restored from a backup. This request may have been decided, and run, since that was made.";

#[derive(Default)]
pub struct Ended {
    pub cancelled: usize,
    pub closed: usize,
}

/// Ends them all, so that nothing which was decided after the backup can run a second time.
pub fn end_after_restore(store: &mut Store, now: Timestamp) -> Result<Ended, StoreError> {
    let (by, mut ended) = (Actor::from(Source::Recovery), Ended::default());
    store.append(by.entry("restored", now))?;
    for id in store.open_ids()? {
        let mut record = match store.load(id) {
            Ok(Some(record)) => record,
            // The gate sets a damaged row aside, and it never runs.
            Ok(None) | Err(StoreError::Tampered(_)) => continue,
            Err(error) => return Err(error),
        };
        let (state, count) = match record.state() {
            State::Pending => (State::Cancelled, &mut ended.cancelled),
            _ => (State::Closed, &mut ended.closed),
        };
        *count += 1;
        if record.is_local() {
            record.end_locally(cancellation(Source::Recovery), now);
        } else {
            record.end_attempt(Some(AttemptCode::Interrupted), None, Source::Recovery, now);
            record.end(state, &by, Some(NOTE.to_owned()), now);
        }
        store.save(&mut record)?;
    }
    Ok(ended)
}
