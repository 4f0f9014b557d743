//! What an agent may see of its own requests, and withdrawing one.

use airlock_proto::ledger::{Envelope, Source};
use airlock_proto::limits::{MIB, PAGE_SIZE};
use airlock_proto::message::{Attested, ErrorCode, Refusal};
use airlock_proto::request::{Approvals, RequestId, RequestView, State};
use airlock_proto::reviewer::Phase;
use serde_json::{Map, Value};

use super::agent_advice::next;
use super::kept_results::Delivery;
use super::{Gate, Session};
use crate::model::LocalEnd;
use crate::store::{Filter, Record};

impl Gate {
    pub fn pending_count(&self, agent: &str) -> usize {
        self.queue.count(agent, Phase::Deciding) + self.queue.count(agent, Phase::Queued)
    }

    pub fn phase(&self, id: RequestId) -> Phase {
        self.queue.phase(id)
    }

    /// Whether a call that waits for this request should go on waiting.
    /// It stops at the end of any attempt after the first `attempts_reported`, so that the agent hears the cause.
    pub fn is_awaited(&self, session: &Session, id: RequestId, attempts_reported: usize) -> bool {
        self.queue.get(id).is_some_and(|request| {
            let has_news =
                request.phase == Phase::Attention && request.attempt_count > attempts_reported;
            request.agent == *session.agent && !has_news
        })
    }

    /// How many attempts a request has had, if the last has ended and the request is still open.
    pub fn failed_attempts(&self, id: RequestId) -> Option<usize> {
        let request = self.queue.get(id)?;
        (request.phase == Phase::Attention).then_some(request.attempt_count)
    }

    pub fn get(
        &mut self,
        session: &Session,
        id: RequestId,
        reviewer_online: bool,
    ) -> Result<Attested, Refusal> {
        let record = self.load_own(session, id)?;
        let result = self.results.get(&record, session);
        self.attest(&record, session, result, reviewer_online)
    }

    /// Gives what the agent sees of a request, with its output if the reply has room for that.
    pub(super) fn attest(
        &self,
        record: &Record,
        session: &Session,
        result: Option<Map<String, Value>>,
        reviewer_online: bool,
    ) -> Result<Attested, Refusal> {
        let view = self.view(record, session, result, reviewer_online);
        Ok(Attested::new(view, self.store.receipt(record)?))
    }

    /// A page ends early where large receipts would overfill a frame.
    pub fn list(
        &mut self,
        session: &Session,
        state: Option<State>,
        limit: u32,
        cursor: Option<&str>,
        reviewer_online: bool,
    ) -> Result<(Vec<Attested>, Option<String>), Refusal> {
        let invalid = |problem: &str| ErrorCode::InvalidArguments.because(problem);
        if !PAGE_SIZE.contains(&limit.into()) {
            return Err(invalid(&format!(
                "`limit` must be from {} to {}.",
                PAGE_SIZE.start(),
                PAGE_SIZE.end()
            )));
        }
        let before = cursor.map(|cursor| cursor.trim().parse()).transpose();
        let before = before.map_err(|_| {
            invalid("`cursor` is not one that was given out. Pass `next_cursor` as it came, or leave it out.")
        })?;
        let page = self.store.page(
            &Filter {
                agent: Some(&session.agent),
                state,
                before,
                ..Filter::default()
            },
            limit,
        )?;

        let mut requests = Vec::new();
        let mut bytes = 0;
        let mut last = None;
        for (id, position) in page.ids {
            if bytes > MIB {
                return Ok((requests, last));
            }
            last = Some(position.to_string());
            if let Some(record) = self
                .load_intact(id)?
                .filter(|record| record.facts().agent == *session.agent)
            {
                let receipt = self.store.receipt(&record)?;
                bytes += receipt.payload_len();
                requests.push(Attested::new(
                    self.view(&record, session, None, reviewer_online),
                    receipt,
                ));
            }
        }
        Ok((requests, last.filter(|_| page.more)))
    }

    pub fn receipts(&mut self, session: &Session, id: RequestId) -> Result<Vec<Envelope>, Refusal> {
        self.load_own(session, id)?;
        Ok(self
            .store
            .receipts(id)?
            .into_iter()
            .map(|(_, envelope)| envelope)
            .collect())
    }

    /// Withdraws a request that has done nothing, or stops a local one. Gives whether it is being stopped.
    pub fn cancel(&mut self, session: &Session, id: RequestId) -> Result<bool, Refusal> {
        let mut record = self.load_own(session, id)?;
        match record.state() {
            State::Pending if record.ends_with_session() => {
                record.end_with_result(LocalEnd::cancelled(Source::Requester), self.now())?
            }
            State::Pending => record.end(
                State::Cancelled,
                &Source::Requester.into(),
                None,
                self.now(),
            )?,
            State::Approved if !record.may_have_taken_effect() => {
                record.end(State::Closed, &Source::Requester.into(), None, self.now())?
            }
            _ => return Ok(self.stop_signal(id).inspect(|stop| stop.cancel()).is_some()),
        }
        self.save(&mut record)?;
        Ok(false)
    }

    /// Loads one of this agent's requests. Another agent's looks like one that doesn't exist.
    pub(super) fn load_own(&mut self, session: &Session, id: RequestId) -> Result<Record, Refusal> {
        self.load(id)?
            .filter(|record| record.facts().agent == *session.agent)
            .ok_or_else(|| {
                ErrorCode::UnknownRequest.because(format!(
                    "This agent has no request {id}. List its requests to find the id."
                ))
            })
    }

    /// The count of a request that waits for several approvals. The agent learns no names.
    pub(super) fn approvals(&self, record: &Record) -> Option<Approvals> {
        let tally = self.tally(record).filter(|tally| tally.need > 1)?;
        Some(Approvals {
            have: tally.have,
            need: tally.need,
        })
    }

    fn view(
        &self,
        record: &Record,
        session: &Session,
        result: Option<Map<String, Value>>,
        reviewer_online: bool,
    ) -> RequestView {
        let delivery = match result {
            Some(_) => Delivery::Included,
            None if self.results.has(record, session) => Delivery::LeftOut,
            None => Delivery::Missing,
        };
        // A local action's code is stored, so every session gets that.
        let result = result.or_else(|| {
            let code = record.result_code()?.as_str();
            Some(Map::from_iter([("code".to_owned(), code.into())]))
        });
        let facts = record.facts();
        let summary = record.summary();
        let approvals = self.approvals(record);
        RequestView {
            place: summary.place,
            queued: summary.queued,
            approvals,
            id: facts.id,
            action: facts.action.clone(),
            digest: facts.digest,
            state: record.state(),
            created_at: facts.created_at,
            expires_at: facts.expires_at,
            next: next(record, delivery, reviewer_online, approvals),
            warning: facts.prepared.advice().map(str::to_owned),
            note: record.note().map(str::to_owned),
            summary: facts.summary.clone(),
            verification: record.finding().map(|finding| finding.verdict),
            reference: record.finding().and_then(|finding| finding.reference),
            changed_since: record
                .finding()
                .is_some_and(|finding| finding.changed_since),
            cause: record.cause(),
            cause_field: record
                .attempts()
                .last()
                .and_then(|attempt| attempt.details.cause_field.clone()),
            nothing_was_done: record.cause().is_some() && !summary.may_have_taken_effect,
            result,
        }
    }
}
