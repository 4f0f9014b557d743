//! Gets a request for each of a command's calls: the one that an earlier run made, or a new one.
//!
//! New ones are asked for as one batch. Each call is remembered by itself, because a later run may
//! need only some of them.

use airlock_proto::batch::Step;
use airlock_proto::digest::Digest;
use airlock_proto::limits::BATCH_STEPS;
use airlock_proto::message::ErrorCode;
use airlock_proto::request::{RequestView, State};
use airlock_proto::text::time;
use serde_json::Map;

use super::asker::{Call, Order};
use super::outcome::has_run;
use super::unfinished::{Earlier, Unfinished, new_key};
use super::waiting::Waiting;
use crate::cli::output::print_notice;
use crate::link::{Link, LinkError, needs_another_request};

pub struct Sequence<'a> {
    pub link: &'a Link,
    pub unfinished: &'a Unfinished,
    pub reason: &'a str,
    pub order: Order,
    /// Each call, with the digest under which it is remembered.
    pub calls: Vec<(&'a Call, Digest)>,
    /// There is an entry for each call, which is filled once it has a request.
    pub requests: Vec<Option<RequestView>>,
}

impl Sequence<'_> {
    pub async fn run(&mut self, wait_seconds: Option<u32>) -> Result<(), LinkError> {
        let waiting = Waiting::begin(self.link, wait_seconds);
        self.recover_lost_reply().await?;
        self.take_up().await?;
        if self.order == Order::Independent {
            let asked = self.ask_for_all().await;
            waiting.wait(&mut self.requests, self.order).await;
            return asked;
        }
        loop {
            waiting.wait(&mut self.requests, self.order).await;
            if !self.requests.iter().flatten().all(has_run) {
                self.withdraw_stranded_steps().await;
                return Ok(());
            }
            if !self.ask_for_more().await? {
                return Ok(());
            }
        }
    }

    /// A run that was killed before the daemon's reply knows only its key. The same call with that
    /// key gives the ids.
    async fn recover_lost_reply(&self) -> Result<(), LinkError> {
        let keys: Vec<(usize, String)> = (self.calls.iter().enumerate())
            .filter_map(
                |(index, (_, digest))| match self.unfinished.find(*digest)? {
                    Earlier::Key(key) => Some((index, key)),
                    Earlier::Request(_) => None,
                },
            )
            .collect();
        for same_call in keys.chunk_by(|(_, one), (_, other)| one == other) {
            let indexes: Vec<usize> = same_call.iter().map(|(index, _)| *index).collect();
            match self.send(&indexes, &same_call[0].1).await {
                // That run asked for other steps than this one needs.
                Err(LinkError::Refused(refusal))
                    if refusal.code == ErrorCode::IdempotencyConflict => {}
                sent => drop(sent?),
            }
        }
        Ok(())
    }

    /// Finds the requests that an earlier run made, and keeps those that still count.
    async fn take_up(&mut self) -> Result<(), LinkError> {
        let mut follows_new_call = false;
        let mut has_found_any_done = false;
        for ((_, digest), slot) in self.calls.iter().zip(&mut self.requests) {
            let earlier = earlier_request(self.link, self.unfinished.find(*digest)).await?;
            // An open request can't be made to wait for a step that is yet to be asked for.
            *slot = earlier.filter(|request| has_run(request) || !follows_new_call);
            follows_new_call |= slot.is_none() && self.order == Order::InTurn;
            if let Some(request) = slot.as_ref().filter(|request| has_run(request)) {
                has_found_any_done = true;
                print_notice(&format!(
                    "{}, asked for at {}, has already done this, so it is not done again: {}",
                    request.id,
                    time(request.created_at),
                    request.summary
                ));
            }
        }
        if has_found_any_done {
            print_notice("Once this command has succeeded, running it again asks anew.");
        }
        Ok(())
    }

    async fn ask_for_all(&mut self) -> Result<(), LinkError> {
        while self.ask_for_more().await? {}
        Ok(())
    }

    /// Asks for as many calls as a batch holds. Returns false if none was left.
    async fn ask_for_more(&mut self) -> Result<bool, LinkError> {
        let indexes: Vec<usize> = (0..self.calls.len())
            .filter(|index| self.requests[*index].is_none())
            .take(*BATCH_STEPS.end())
            .collect();
        if indexes.is_empty() {
            return Ok(false);
        }
        // The key is saved first, because a harness may kill this process at any moment.
        let key = new_key();
        for index in &indexes {
            self.unfinished
                .remember(self.calls[*index].1, &Earlier::Key(key.clone()));
        }
        let sent = self.send(&indexes, &key).await;
        if let Err(LinkError::Refused(_) | LinkError::Down { .. } | LinkError::NoBatches) = sent {
            for index in &indexes {
                self.unfinished.forget(self.calls[*index].1);
            }
        }
        for (index, request) in indexes.into_iter().zip(sent?) {
            self.requests[index] = Some(request);
        }
        Ok(true)
    }

    /// Makes one request or one batch of these calls, and remembers the id of each.
    async fn send(&self, indexes: &[usize], key: &str) -> Result<Vec<RequestView>, LinkError> {
        let mut options = Map::new();
        options.insert("reason".to_owned(), self.reason.into());
        options.insert("idempotency_key".to_owned(), key.into());
        let step = |index: &usize| {
            let (call, _) = self.calls[*index];
            Step {
                action: call.action.to_owned(),
                arguments: call.arguments.clone(),
                source: None,
            }
        };
        let created = if let [only] = indexes {
            let Step {
                action, arguments, ..
            } = step(only);
            options.extend(arguments);
            self.link.create(action, options).await?
        } else {
            let is_independent = self.order == Order::Independent;
            options.insert("independent".to_owned(), is_independent.into());
            self.link
                .create_batch(indexes.iter().map(step).collect(), options)
                .await?
        };
        let requests = created.view.requests();
        for (index, request) in indexes.iter().zip(requests) {
            self.unfinished
                .remember(self.calls[*index].1, &Earlier::Request(request.id));
        }
        Ok(requests.to_vec())
    }

    /// The steps behind one that needs another request would stay open for a minute, and meanwhile
    /// refuse the corrected command as a repeat.
    async fn withdraw_stranded_steps(&mut self) {
        let mut not_run = self
            .requests
            .iter_mut()
            .flatten()
            .filter(|request| !has_run(request));
        let Some(failed) = not_run
            .next()
            .filter(|request| needs_another_request(request))
        else {
            return;
        };
        let batch = failed.place.map(|place| place.batch);
        for later in not_run {
            if later.place.is_some_and(|place| Some(place.batch) == batch)
                && let Ok(withdrawn) = self.link.cancel(later.id).await
            {
                *later = withdrawn;
            }
        }
    }
}

/// Returns the request as it is now, unless it no longer counts.
async fn earlier_request(
    link: &Link,
    earlier: Option<Earlier>,
) -> Result<Option<RequestView>, LinkError> {
    let Some(Earlier::Request(id)) = earlier else {
        return Ok(None);
    };
    let mut request = match link.get(id, 0).await {
        Err(LinkError::Refused(refusal)) if refusal.code == ErrorCode::UnknownRequest => {
            return Ok(None);
        }
        found => found?,
    };
    if has_run(&request)
        && let Ok(checked) = link.verify(id).await
    {
        request = checked;
    }
    let still_counts = !request.changed_since && !ended_without_effect(&request);
    Ok(still_counts.then_some(request))
}

/// A denied request doesn't count as one of these, because the agent has yet to read its note.
fn ended_without_effect(request: &RequestView) -> bool {
    let was_refused = request
        .cause
        .is_some_and(|cause| cause.shows_nothing_was_done());
    match request.state {
        State::Expired | State::Cancelled => true,
        State::Closed => was_refused && !has_run(request),
        _ => false,
    }
}
