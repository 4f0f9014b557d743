//! What a restore does to the requests that were open when the backup was made.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_proto::reviewer::{AttemptCode, Phase};
use jiff::Timestamp;

use crate::model::{Actor, LocalEnd, Outcome};
use crate::store::{Store, StoreError};

const NOTE: &str = "Airlock was restored from a backup. This request may have been decided, and run, since that was made.";

#[derive(Default)]
pub struct EndedByRestore {
    pub cancelled: usize,
    pub closed: usize,
}

/// Ends them all, so that nothing which was decided after the backup can run a second time.
pub fn end_after_restore(store: &mut Store, now: Timestamp) -> Result<EndedByRestore, StoreError> {
    let by = Actor::from(Source::Recovery);
    let mut ended = EndedByRestore::default();
    store.append(by.entry("restored", now))?;
    for id in store.open_ids()? {
        let mut record = match store.load(id) {
            Ok(Some(record)) => record,
            Err(error) if error.row_fault().is_none() => return Err(error),
            // The gate sets such a row aside, and it never runs.
            Ok(None) | Err(_) => continue,
        };
        let state = if record.state() == State::Pending {
            ended.cancelled += 1;
            State::Cancelled
        } else {
            ended.closed += 1;
            State::Closed
        };
        if record.ends_with_session() {
            record.end_with_result(LocalEnd::cancelled(Source::Recovery), now)?;
        } else {
            if record.phase() == Phase::Running {
                record.end_attempt(
                    Outcome::failed(AttemptCode::Interrupted),
                    Source::Recovery,
                    now,
                )?;
            }
            record.end(state, &by, Some(NOTE.to_owned()), now)?;
        }
        store.save(&mut record)?;
    }
    Ok(ended)
}
